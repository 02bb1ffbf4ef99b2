/* search.c - the earliest time at which a demand fits, and on which nodes and cards.
 *
 * Each constraint can name its own earliest start from a given time on. Asking them in turn, each
 * from the latest answer so far, ends at the first time that suits them all.
 */
#include "engine/calendar/layout.h"

#include <string.h>

typedef struct {
    Calendar *calendar;
    const Demand *demand;
    const Search *search;
    uint32_t next;  /* the first of the demand's choices that has not been looked at */
    uint32_t count; /* of the calendar's candidates: those before it that are not ruled out */
} Query;

static inline uint32_t choice(const Demand *demand, uint32_t position)
{
    return demand->choices ? demand->choices[position] : position;
}

static inline Window window_from(const Search *search, Time from, bool own)
{
    Window window = search->window;
    window.from = from;
    if (own)
        window.until = MIN(window.until, search->own_start);
    return window;
}

/* In the far time the places are booked; until then their room must be left over. */
static Time earliest_sparing_places(const Timeline *line, int64_t amount, Window window)
{
    int64_t kept = timeline_kept(line, window.until);
    for (;;) {
        Window near = window;
        near.until = MIN(near.until, TIME_FAR);
        Time start = window.from = timeline_earliest(line, amount + kept, &near);
        if (start == TIME_NEVER || window.length != LENGTH_ENDLESS)
            return start;
        window.from = timeline_earliest(line, amount, &window);
        if (window.from == start || window.from == TIME_NEVER)
            return window.from;
    }
}

static inline Time line_earliest(const Search *search, const Timeline *line, int64_t amount,
                                 Time from, bool own)
{
    Window window = window_from(search, from, own);
    return search->spare_places ? earliest_sparing_places(line, amount, window)
                                : timeline_earliest(line, amount, &window);
}

/* When `wanted` are ready, of at least so many. It is a quickselect, and spoils `tallies`. */
static Time enough_by(Ready *tallies, uint32_t count, int64_t wanted)
{
    while (count > 1) {
        Time pivot = tallies[count / 2].ready;
        int64_t before = 0, by_then = 0;
        for (uint32_t i = 0; i < count; i++) {
            before += tallies[i].ready < pivot ? tallies[i].count : 0;
            by_then += tallies[i].ready <= pivot ? tallies[i].count : 0;
        }
        bool is_sooner = before >= wanted;
        if (!is_sooner && by_then >= wanted)
            return pivot;
        wanted -= is_sooner ? 0 : by_then;
        uint32_t kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            tallies[kept] = tallies[i];
            kept += is_sooner ? tallies[i].ready < pivot : tallies[i].ready > pivot;
        }
        count = kept;
    }
    return tallies[0].ready;
}

static Time card_earliest(const Query *query, uint32_t node, int32_t card, Time from)
{
    const Calendar *calendar = query->calendar;
    return line_earliest(query->search, card_line(calendar, node, card),
                         card_amount(&calendar->nodes[node], query->demand->gpu_mem), from,
                         calendar->own_cards[node] >> card & 1);
}

/* No start before this has enough cards; one at `from` has, if that is the answer. */
static Time cards_bound(const Query *query, uint32_t node, Time from)
{
    int32_t count = query->calendar->nodes[node].gpus;
    if (count < query->demand->gpus)
        return TIME_NEVER;
    Ready cards[GPUS_MAX] = {};
    for (int32_t card = 0; card < count; card++)
        cards[card] = (Ready){card_earliest(query, node, card, from), 1};
    return enough_by(cards, (uint32_t)count, query->demand->gpus);
}

static Time node_earliest(const Query *query, uint32_t node, Time start)
{
    const Calendar *calendar = query->calendar;
    const Demand *demand = query->demand;
    if (calendar->closed[node] && !demand->is_seated)
        return TIME_NEVER;
    int32_t count = demand->need_count + (demand->gpus > 0);
    for (int32_t i = 0, agreed = 0; agreed < count; i = i + 1 < count ? i + 1 : 0) {
        Time next;
        if (i < demand->need_count) {
            const Need *need = &demand->needs[i];
            next = line_earliest(query->search, node_line(calendar, node, need->resource),
                                 need->amount, start, calendar->is_own[node]);
            agreed = next == start ? agreed + 1 : 1;
        } else {
            next = cards_bound(query, node, start);
            agreed = next == start ? agreed + 1 : 0;
        }
        if (next == TIME_NEVER)
            return next;
        start = next;
    }
    return start;
}

/* The next choice that is not known to lack the cpus just now. */
static uint32_t skip_full(const Query *query, uint32_t position, uint32_t end)
{
    const uint32_t *choices = query->demand->choices;
    const int64_t *spare = query->calendar->spare, *block_spare = query->calendar->block_spare;
    int64_t cpus = query->demand->needs[RESOURCE_CPUS].amount;
    while (choices && position < end && spare[choices[position]] < cpus)
        position++;
    for (uint32_t block = position / BLOCK; !choices && position < end; position = ++block * BLOCK)
        for (; block_spare[block] >= cpus && position < MIN((block + 1) * BLOCK, end); position++)
            if (spare[position] >= cpus)
                return position;
    return MIN(position, end);
}

/* Tells skip_full() what a run of twins has free. */
static void note_spare(const Query *query, uint32_t first, uint32_t count)
{
    Calendar *calendar = query->calendar;
    int64_t before = calendar->spare[first];
    int64_t spare = calendar_free_at(calendar, first, RESOURCE_CPUS, query->search->now);
    if (spare == before)
        return;
    for (uint32_t node = first; node < first + count; node++)
        calendar->spare[node] = spare;
    if (count == 1 && before < calendar->block_spare[first / BLOCK])
        return;
    for (uint32_t block = first / BLOCK; block * BLOCK < first + count; block++) {
        int64_t most = 0;
        for (uint32_t i = block * BLOCK; i < MIN((block + 1) * BLOCK, calendar->node_count); i++)
            most = MAX(most, calendar->spare[i]);
        calendar->block_spare[block] = most;
    }
}

/* How many of the first `most` flags are the same as the first. */
static uint32_t streak(const bool *flags, uint32_t most)
{
    const bool *other = memchr(flags, !*flags, most);
    return other ? (uint32_t)(other - flags) : most;
}

/* How many of the demand's choices, from this one on, must give the same answer. */
static uint32_t run_length(const Query *query, uint32_t node)
{
    const Calendar *calendar = query->calendar;
    bool moves = query->search->own_seats != nullptr;
    if (!calendar->is_twin[node + 1] || query->demand->choices || (moves && query->demand->gpus))
        return 1;
    uint32_t length = 1 + streak(calendar->is_twin + node + 1, calendar->node_count - node);
    length = streak(calendar->closed + node, length);
    return moves ? streak(calendar->is_own + node, length) : length;
}

/* Looks at more nodes, until `wanted` of them can start at `from` or none is left. */
static void add_candidates(Query *query, Time from, int64_t wanted)
{
    Calendar *calendar = query->calendar;
    const Demand *demand = query->demand;
    const Search *search = query->search;
    bool now_or_never = search->window.latest == search->now && !search->own_seats &&
                        calendar->node_count > 1 && calendar->knows_spare;
    uint32_t end = demand->choices ? demand->choice_count : calendar->node_count;
    while (wanted > 0 && query->next < end) {
        uint32_t position = query->next =
            now_or_never ? skip_full(query, query->next, end) : query->next;
        if (position == end)
            return;
        uint32_t node = choice(demand, position), count = run_length(query, node);
        query->next += count;
        Time ready = node_earliest(query, node, from);
        if (ready != TIME_NEVER)
            calendar->candidates[query->count++] = (Candidate){ready, node, position, count};
        else if (now_or_never)
            note_spare(query, node, count);
        wanted -= ready == from ? count : 0;
    }
}

/* No start before this has enough nodes; one at `from` has, if that is the answer. */
static Time nodes_bound(Query *query, Time from)
{
    Calendar *calendar = query->calendar;
    int64_t wanted = query->demand->nodes, ready_at_once = 0, in_all = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < query->count; i++) {
        Candidate candidate = calendar->candidates[i];
        if (candidate.ready < from)
            candidate.ready = node_earliest(query, candidate.node, from);
        ready_at_once += candidate.ready == from ? candidate.count : 0;
        if (candidate.ready != TIME_NEVER)
            calendar->candidates[kept++] = candidate;
    }
    query->count = kept;
    /* A later start chooses among all nodes. */
    add_candidates(query, from, from == query->search->now ? wanted - ready_at_once : INT64_MAX);
    if (query->count == 1)
        return calendar->candidates->count >= wanted ? calendar->candidates->ready : TIME_NEVER;
    for (uint32_t i = 0; i < query->count; i++) {
        calendar->tallies[i] =
            (Ready){calendar->candidates[i].ready, calendar->candidates[i].count};
        in_all += calendar->candidates[i].count;
    }
    return in_all < wanted ? TIME_NEVER : enough_by(calendar->tallies, query->count, wanted);
}

/* The same for what lies on no one node. */
static Time cluster_bound(const Query *query, Time start)
{
    const Calendar *calendar = query->calendar;
    const Demand *demand = query->demand;
    bool own = query->search->own_seats != nullptr;
    for (int32_t i = 0; i < demand->claim_count && start != TIME_NEVER; i++)
        start = line_earliest(query->search, demand->claims[i].line, demand->claims[i].amount,
                              start, own);
    if (!totals_help(calendar) || start == TIME_NEVER)
        return start;
    Window window = window_from(query->search, start, own);
    window.from =
        timeline_earliest(&calendar->total_cpus, demand->needs[0].amount * demand->nodes, &window);
    if (window.from == TIME_NEVER || whole_cards(demand) == 0)
        return window.from;
    return timeline_earliest(&calendar->total_cards, whole_cards(demand), &window);
}

/* The fullest cards that will do, so that idle ones stay whole for others. */
static uint64_t choose_cards(const Query *query, uint32_t node, Time start)
{
    uint64_t chosen = 0;
    for (int32_t taken = 0; taken < query->demand->gpus; taken++) {
        int32_t best = 0;
        int64_t least_free = INT64_MAX;
        for (int32_t card = 0; card < query->calendar->nodes[node].gpus; card++) {
            int64_t free =
                timeline_free_at(card_line(query->calendar, node, card), query->search->now);
            if (!(chosen >> card & 1) && free < least_free &&
                card_earliest(query, node, card, start) == start) {
                best = card;
                least_free = free;
            }
        }
        chosen |= UINT64_C(1) << best;
    }
    return chosen;
}

/* The best nodes that will do. A later start takes busy ones before idle ones, so that the idle
 * ones stay open to long jobs meanwhile. */
static void choose_seats(const Query *query, Time start, Seat *seats)
{
    const Calendar *calendar = query->calendar;
    Time now = query->search->now;
    const Seat *end = seats + query->demand->nodes;
    for (int round = start == now; seats < end; round++) {
        for (uint32_t i = 0; i < query->count && seats < end; i++) {
            Candidate *run = &calendar->candidates[i];
            uint32_t node = run->node;
            if (run->ready != start ||
                (round == 0 && calendar_free_at(calendar, node, RESOURCE_CPUS, now) ==
                                   calendar->nodes[node].cpus))
                continue;
            uint64_t cards = choose_cards(query, node, start);
            while (node < run->node + run->count && seats < end)
                *seats++ = (Seat){node++, cards};
            run->ready = TIME_NEVER;
        }
    }
}

static void mark_own(const Query *query, bool own)
{
    const Seat *seats = query->search->own_seats;
    for (int32_t i = 0; seats && i < query->demand->nodes; i++) {
        query->calendar->is_own[seats[i].node] = own;
        query->calendar->own_cards[seats[i].node] = own ? seats[i].cards : 0;
    }
}

Time calendar_find(Calendar *calendar, const Demand *demand, const Search *search, Seat *seats)
{
    Query query = {calendar, demand, search, search->nodes_full ? *search->nodes_full : 0, 0};
    Time start = cluster_bound(&query, search->window.from);
    if (start == TIME_NEVER)
        return start;
    mark_own(&query, true);
    for (Time tried = TIME_NEVER; start != tried && start != TIME_NEVER;) {
        tried = start;
        start = cluster_bound(&query, nodes_bound(&query, tried));
    }
    if (start != TIME_NEVER && seats)
        choose_seats(&query, start, seats);
    mark_own(&query, false);
    if (search->nodes_full)
        *search->nodes_full = query.count > 0 ? calendar->candidates[0].position : query.next;
    return start;
}
