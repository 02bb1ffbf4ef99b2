#include "engine/calendar/layout.h"

constexpr int64_t UNCOUNTED = INT64_C(1) << 61;

static int64_t capacity(const Calendar *calendar, const NodeSpec *node, int32_t resource)
{
    if (resource == RESOURCE_CPUS)
        return node->cpus;
    if (resource == RESOURCE_MEM)
        return MIN(node->mem, UNCOUNTED);
    return counter_amount(node->counters, (size_t)node->counter_count,
                          calendar_resource_name(calendar, resource));
}

static void name_resources(Calendar *calendar)
{
    calendar->resource_names = g_ptr_array_new();
    g_ptr_array_add(calendar->resource_names, "cpus");
    g_ptr_array_add(calendar->resource_names, "memory");
    for (uint32_t node = 0; node < calendar->node_count; node++) {
        const NodeSpec *spec = &calendar->nodes[node];
        for (int32_t i = 0; i < spec->counter_count; i++)
            if (calendar_resource(calendar, spec->counters[i].name) < 0)
                g_ptr_array_add(calendar->resource_names, (char *)spec->counters[i].name);
    }
}

static void forget_spare(Calendar *calendar, uint32_t node)
{
    calendar->spare[node] = calendar->nodes[node].cpus;
    calendar->block_spare[node / BLOCK] =
        MAX(calendar->block_spare[node / BLOCK], calendar->spare[node]);
}

static void review_twin(Calendar *calendar, uint32_t node, Time now)
{
    if (node == 0 || node == calendar->node_count)
        return;
    const NodeSpec *spec = &calendar->nodes[node], *before = spec - 1;
    bool is_twin = spec->cpus == before->cpus && spec->gpus == before->gpus &&
                   spec->gpu_mem == before->gpu_mem;
    for (int32_t i = 0; is_twin && i < (int32_t)calendar->resource_names->len + spec->gpus; i++)
        is_twin =
            timeline_equal(node_line(calendar, node, i), node_line(calendar, node - 1, i), now);
    calendar->is_twin[node] = is_twin;
}

static void review_neighbours(Calendar *calendar, uint32_t node, Time now)
{
    review_twin(calendar, node, now);
    review_twin(calendar, node + 1, now);
}

/* Neighbours that have had the same change are as alike as they were. */
static void review_seats(Calendar *calendar, const Seat *seats, int32_t count, Time now)
{
    for (const Seat *seat = seats, *end = seats + count; seat < end; seat++) {
        review_twin(calendar, seat->node, now);
        while (seat + 1 < end && seat[1].node == seat->node + 1 && seat[1].cards == seat->cards)
            seat++;
        review_twin(calendar, seat->node + 1, now);
    }
}

static Calendar *create(const NodeSpec *nodes, uint32_t count, const bool *closed, bool filled)
{
    Calendar *calendar = g_new(Calendar, 1);
    *calendar = (Calendar){
        .nodes = nodes,
        .closed = closed,
        .node_count = count,
        .first_line = g_new0(uint32_t, count + 1),
        .knows_spare = filled,
        .spare = g_new(int64_t, count),
        .block_spare = g_new0(int64_t, count / BLOCK + 1),
        .is_twin = g_new0(bool, count + 1),
        .is_own = g_new0(bool, count),
        .own_cards = g_new0(uint64_t, count),
        .candidates = g_new(Candidate, count),
        .tallies = g_new(Ready, count),
    };
    name_resources(calendar);
    int32_t resources = (int32_t)calendar->resource_names->len;
    for (uint32_t node = 0; node < count; node++)
        calendar->first_line[node + 1] =
            calendar->first_line[node] + (uint32_t)(resources + nodes[node].gpus);
    calendar->lines = g_new(Timeline, calendar->first_line[count]);

    int64_t cpus = 0, cards = 0;
    for (uint32_t node = 0; node < count; node++) {
        const NodeSpec *spec = &nodes[node];
        for (int32_t i = 0; i < resources; i++)
            timeline_init(node_line(calendar, node, i), filled ? capacity(calendar, spec, i) : 0);
        for (int32_t i = 0; i < spec->gpus; i++)
            timeline_init(card_line(calendar, node, i), filled ? card_amount(spec, 0) : 0);
        forget_spare(calendar, node);
        review_twin(calendar, node, 0);
        cpus += spec->cpus;
        cards += spec->gpus;
    }
    timeline_init(&calendar->total_cpus, filled ? cpus : 0);
    timeline_init(&calendar->total_cards, filled ? cards : 0);
    return calendar;
}

Calendar *calendar_new(const GArray *nodes, const bool *closed)
{
    return create((const NodeSpec *)(const void *)nodes->data, nodes->len, closed, true);
}

Calendar *calendar_new_empty(const Calendar *model)
{
    return create(model->nodes, model->node_count, model->closed, false);
}

void calendar_free(Calendar *calendar)
{
    if (!calendar)
        return;
    for (uint32_t i = 0; i < calendar->first_line[calendar->node_count]; i++)
        timeline_clear(&calendar->lines[i]);
    timeline_clear(&calendar->total_cpus);
    timeline_clear(&calendar->total_cards);
    g_ptr_array_unref(calendar->resource_names);
    g_free(calendar->lines);
    g_free(calendar->first_line);
    g_free(calendar->spare);
    g_free(calendar->block_spare);
    g_free(calendar->candidates);
    g_free(calendar->is_twin);
    g_free(calendar->is_own);
    g_free(calendar->own_cards);
    g_free(calendar->tallies);
    g_free(calendar);
}

int32_t calendar_resource(const Calendar *calendar, const char *counter)
{
    for (int32_t i = RESOURCE_COUNTERS; i < (int32_t)calendar->resource_names->len; i++)
        if (g_str_equal(calendar_resource_name(calendar, i), counter))
            return i;
    return -1;
}

const char *calendar_resource_name(const Calendar *calendar, int32_t resource)
{
    return calendar->resource_names->pdata[resource];
}

bool calendar_node_suits(const Calendar *calendar, uint32_t node, const Demand *demand)
{
    const NodeSpec *spec = &calendar->nodes[node];
    for (int32_t i = 0; i < demand->need_count; i++)
        if (demand->needs[i].amount > capacity(calendar, spec, demand->needs[i].resource))
            return false;
    return demand->gpus <= spec->gpus && demand->gpu_mem <= spec->gpu_mem;
}

static bool add_to_seat(Calendar *calendar, const Demand *demand, Seat seat, Span span, int sign)
{
    bool sound = true;
    for (const Need *need = demand->needs; need < demand->needs + demand->need_count; need++)
        sound &=
            timeline_add(node_line(calendar, seat.node, need->resource), span, sign * need->amount);
    const NodeSpec *spec = &calendar->nodes[seat.node];
    for (int32_t card = 0; demand->gpus > 0 && card < spec->gpus; card++)
        if (seat.cards >> card & 1)
            sound &= timeline_add(card_line(calendar, seat.node, card), span,
                                  sign * card_amount(spec, demand->gpu_mem));
    return sound;
}

static Overdraft add(Calendar *calendar, const Demand *demand, const Seat *seats, Span span,
                     int sign)
{
    Overdraft over = OVER_NOTHING;
    for (int32_t i = 0; i < demand->nodes; i++)
        if (!add_to_seat(calendar, demand, seats[i], span, sign))
            over |= OVER_ROOM;
    calendar->overdrawn |= over != OVER_NOTHING;
    for (int32_t i = 0; i < demand->claim_count; i++)
        if (!timeline_add(demand->claims[i].line, span, sign * demand->claims[i].amount))
            over |= demand->claims[i].quota_of ? OVER_QUOTA : OVER_ROOM;
    if (calendar->node_count != 1) {
        review_seats(calendar, seats, demand->nodes, span.now);
        span.end = MIN(span.end, TIME_FAR); /* else each job with no limit would add a step */
        timeline_add(&calendar->total_cpus, span, sign * demand->needs[0].amount * demand->nodes);
        timeline_add(&calendar->total_cards, span, sign * whole_cards(demand));
    }
    return over;
}

Overdraft calendar_take(Calendar *calendar, const Demand *demand, const Seat *seats, Span span)
{
    return add(calendar, demand, seats, span, -1);
}

void calendar_give_back(Calendar *calendar, const Demand *demand, const Seat *seats, Span span)
{
    add(calendar, demand, seats, span, 1);
    for (int32_t i = 0; i < demand->nodes; i++)
        forget_spare(calendar, seats[i].node);
}

void calendar_review(Calendar *calendar, Time now)
{
    if (!calendar->overdrawn)
        return;
    Window from_now_on = {now, now, LENGTH_ENDLESS, TIME_NEVER};
    for (uint32_t i = 0; i < calendar->first_line[calendar->node_count]; i++)
        if (timeline_earliest(&calendar->lines[i], 0, &from_now_on) == TIME_NEVER)
            return;
    calendar->overdrawn = false;
}

/* null if nothing can be told from them. */
static const Timeline *all_cpus(const Calendar *calendar)
{
    if (calendar->node_count == 1)
        return node_line(calendar, 0, RESOURCE_CPUS);
    return totals_help(calendar) ? &calendar->total_cpus : nullptr;
}

int64_t calendar_cpus_free(const Calendar *calendar, Time now)
{
    return all_cpus(calendar) ? timeline_free_at(all_cpus(calendar), now) : NO_LIMIT;
}

Step calendar_bottleneck(const Calendar *calendar, Time now)
{
    return all_cpus(calendar) ? timeline_lowest(all_cpus(calendar), now) : (Step){now, NO_LIMIT};
}

int64_t calendar_free_at(const Calendar *calendar, uint32_t node, int32_t resource, Time at)
{
    return timeline_free_at(node_line(calendar, node, resource), at);
}

int32_t calendar_cards_free(const Calendar *calendar, uint32_t node, int64_t gpu_mem, Time at)
{
    const NodeSpec *spec = &calendar->nodes[node];
    int32_t count = 0;
    for (int32_t card = 0; card < spec->gpus; card++)
        count +=
            timeline_free_at(card_line(calendar, node, card), at) >= card_amount(spec, gpu_mem);
    return count;
}

static bool eats_into_kept(const Timeline *line, Time now)
{
    return timeline_free_at(line, now) < timeline_kept(line, TIME_NEVER);
}

bool calendar_encroaches(const Calendar *calendar, const Demand *demand, const Seat *seats,
                         Time now)
{
    bool found = false;
    for (const Seat *seat = seats; seat < seats + demand->nodes; seat++) {
        for (int32_t i = 0; i < demand->need_count; i++)
            found |=
                eats_into_kept(node_line(calendar, seat->node, demand->needs[i].resource), now);
        for (int32_t card = 0; card < calendar->nodes[seat->node].gpus; card++)
            found |= (seat->cards >> card & 1) &&
                     eats_into_kept(card_line(calendar, seat->node, card), now);
    }
    return found;
}

static bool takes_whole_nodes(const Reservation *reservation)
{
    return reservation->cpus == 0 && reservation->mem == 0 && reservation->gpus == 0;
}

/* A reservation of part of a node gets a cpu for each card, and memory in proportion to its cpus,
 * unless it says otherwise: no job could run in it without them. */
static int64_t reserved_amount(const Calendar *calendar, const NodeSpec *node,
                               const Reservation *reservation, int32_t resource)
{
    int64_t all = capacity(calendar, node, resource);
    if (takes_whole_nodes(reservation))
        return all;
    int64_t cpus = reservation->cpus > 0 ? reservation->cpus : MAX(reservation->gpus, 1);
    cpus = MIN(cpus, node->cpus);
    if (resource == RESOURCE_MEM)
        return reservation->mem > 0 ? MIN(reservation->mem, all) : all / node->cpus * cpus;
    return resource == RESOURCE_CPUS ? cpus : 0;
}

static bool transfer(Timeline *from, Timeline *to, Span span, int64_t amount)
{
    if (to)
        timeline_add(to, span, amount);
    return timeline_add(from, span, -amount);
}

bool calendar_set_aside(Calendar *calendar, Calendar *inner, uint32_t node,
                        const Reservation *reservation, Time now)
{
    const NodeSpec *spec = &calendar->nodes[node];
    /* One that lasts for ever also fills the far time, so that nothing is booked after it. */
    Time end = reservation->end >= TIME_MAX ? TIME_LAST : reservation->end;
    Span span = {now, MAX(now, reservation->start), end};
    bool sound = true;
    for (int32_t i = 0; i < (int32_t)calendar->resource_names->len; i++)
        sound &= transfer(node_line(calendar, node, i), inner ? node_line(inner, node, i) : nullptr,
                          span, reserved_amount(calendar, spec, reservation, i));
    transfer(&calendar->total_cpus, inner ? &inner->total_cpus : nullptr, span,
             reserved_amount(calendar, spec, reservation, RESOURCE_CPUS));

    /* From the last card down, since jobs take them from the first up. */
    int32_t wanted =
        takes_whole_nodes(reservation) ? spec->gpus : MIN(reservation->gpus, spec->gpus);
    Window whole_span = {span.start, span.start, span.end - span.start, TIME_NEVER};
    for (int32_t card = spec->gpus - 1; card >= 0 && wanted > 0; card--) {
        Timeline *line = card_line(calendar, node, card);
        if (card >= wanted && timeline_earliest(line, 1, &whole_span) == TIME_NEVER)
            continue;
        sound &= transfer(line, inner ? card_line(inner, node, card) : nullptr, span,
                          card_amount(spec, 0));
        transfer(&calendar->total_cards, inner ? &inner->total_cards : nullptr, span, 1);
        wanted--;
    }
    review_neighbours(calendar, node, now);
    if (inner)
        review_neighbours(inner, node, now);
    calendar->overdrawn |= !sound;
    return sound;
}

bool calendar_pass_on_overdraft(const Calendar *calendar, Calendar *inner, uint32_t node, Span span)
{
    bool found = false;
    for (uint32_t i = calendar->first_line[node]; i < calendar->first_line[node + 1]; i++) {
        for (const Step *step = calendar->lines[i].steps; step->at < span.end; step++) {
            Span part = {span.now, MAX(MAX(step->at, span.start), span.now),
                         MIN(step[1].at, span.end)};
            if (step->free < 0 && part.start < part.end) {
                timeline_add(&inner->lines[i], part, step->free);
                found = true;
            }
        }
    }
    review_neighbours(inner, node, span.now);
    inner->overdrawn |= found;
    return found;
}
