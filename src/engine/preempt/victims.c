#include "engine/preempt/victims.h"

#include "engine/booking.h"
#include "engine/class.h"

#include <math.h>
#include <stdlib.h>

/* A running job on one of its nodes. */
typedef struct {
    Booking *booking;
    uint32_t node;
    double loss;
} Candidate;

/* The candidates on one node. */
typedef struct {
    Candidate *first, *end;
    HeapLink link;   /* by the least work that it may cost to make room there */
    bool is_weighed; /* and that is what it does cost */
} Option;

static bool is_to_be_suspended(const Engine *engine, const Booking *victim)
{
    return victim->job->class->queue->preemption.fate == VICTIM_SUSPEND &&
           !booking_is_unlaunched(engine, victim);
}

Duration victim_notice(const Engine *engine, const Booking *victim)
{
    Duration notice = victim->job->class->queue->preemption.notice;
    return notice == NO_LIMIT ? engine->settings->kill_grace : notice;
}

/* Once launched never now, for only engine_requeue() says that it has gone. */
static Time gone_by(const Engine *engine, const Booking *victim)
{
    if (booking_is_unlaunched(engine, victim))
        return engine->now;
    return engine->now + MAX(1, victim_notice(engine, victim) + engine->settings->launch_slack);
}

static double loss_of(const Engine *engine, const Booking *victim)
{
    if (booking_is_unlaunched(engine, victim))
        return 0;
    double lost = is_to_be_suspended(engine, victim) ? 0 : (double)booking_run_time(engine, victim);
    return (double)victim->job->class->width * (lost + 1);
}

static int by_loss(const void *first, const void *second)
{
    const Candidate *a = first, *b = second;
    if (a->loss != b->loss)
        return a->loss < b->loss ? -1 : 1;
    return a->booking->job->place > b->booking->job->place ? -1 : 1;
}

bool hunt_begin(Hunt *hunt, Engine *engine, const Grounds *grounds)
{
    *hunt = (Hunt){engine, *grounds, engine->now, engine->now, 0, nullptr, nullptr};
    for (uint32_t i = 0; i < engine->running.count; i++) {
        Booking *booking = HEAP_ITEM(engine->running.entries[i].link, Booking, link);
        bool goes_by_node = grounds->class->match || booking->job->class->match;
        bool is_in_reach = false, is_allowed = false;
        for (int32_t j = 0; j < booking->job->class->demand.nodes; j++) {
            uint32_t node = booking->seats[j].node;
            if (j == 0 || goes_by_node)
                is_allowed = grounds_allow(engine, grounds, booking, node);
            if (!is_allowed && !goes_by_node)
                break;
            if (!is_allowed || engine->drained[node])
                continue;
            if (!hunt->candidates)
                hunt->candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
            Candidate candidate = {booking, node, loss_of(engine, booking)};
            g_array_append_val(hunt->candidates, candidate);
            is_in_reach = true;
        }
        hunt->cpus_in_reach += is_in_reach ? booking->job->class->width : 0;
        if (is_in_reach && !is_to_be_suspended(engine, booking))
            hunt->latest = MAX(hunt->latest, gone_by(engine, booking));
    }
    if (!hunt->candidates)
        return false;
    hunt->victims = g_array_new(FALSE, FALSE, sizeof(Victim));
    return true;
}

void hunt_end(Hunt *hunt)
{
    g_array_unref(hunt->candidates);
    g_array_unref(hunt->victims);
}

static void lift(Hunt *hunt, Booking *booking)
{
    Victim victim = {booking, booking->end};
    g_array_append_val(hunt->victims, victim);
    booking_give_back(hunt->engine, booking);
    booking_hold(hunt->engine, booking, false);
    booking->preempted = !is_to_be_suspended(hunt->engine, booking);
    if (booking->preempted)
        booking->end = MIN(booking->end, gone_by(hunt->engine, booking));
    else
        booking->resumes = booking->end;
    booking_take(hunt->engine, booking);
}

static Booking *put_back(Hunt *hunt, guint index)
{
    Victim victim = g_array_index(hunt->victims, Victim, index);
    g_array_remove_index(hunt->victims, index);
    booking_give_back(hunt->engine, victim.booking);
    victim.booking->preempted = false;
    victim.booking->resumes = 0;
    victim.booking->end = victim.old_end;
    booking_take(hunt->engine, victim.booking);
    booking_hold(hunt->engine, victim.booking, true);
    return victim.booking;
}

static void put_back_since(Hunt *hunt, guint mark)
{
    while (hunt->victims->len > mark)
        put_back(hunt, hunt->victims->len - 1);
}

void hunt_put_all_back(Hunt *hunt)
{
    put_back_since(hunt, 0);
}

static bool fits(const Hunt *hunt, const Class *class)
{
    return booking_find_by(hunt->engine, class, hunt->from, hunt->latest) != TIME_NEVER;
}

/* Each one that is lifted changes what the next one's owner holds, so grounds are asked again. */
static bool try_lift(Hunt *hunt, const Candidate *candidate)
{
    bool allowed = grounds_allow(hunt->engine, &hunt->grounds, candidate->booking, candidate->node);
    if (allowed)
        lift(hunt, candidate->booking);
    return allowed;
}

/* Puts back those lifted since `mark` that are not needed after all. Returns the others' loss. */
static double spare_needless(Hunt *hunt, const Class *class, guint mark)
{
    double loss = 0;
    for (guint i = hunt->victims->len; i-- > mark;) {
        Booking *booking = put_back(hunt, i);
        if (!fits(hunt, class)) {
            lift(hunt, booking);
            loss += loss_of(hunt->engine, booking);
        }
    }
    return loss;
}

static double lift_cheapest(Hunt *hunt, const Class *on_node, const Option *option)
{
    guint mark = hunt->victims->len;
    for (const Candidate *next = option->first; !fits(hunt, on_node); next++) {
        if (next == option->end) {
            put_back_since(hunt, mark);
            return INFINITY;
        }
        try_lift(hunt, next);
    }
    return spare_needless(hunt, on_node, mark);
}

/* Makes room for one of the preemptor's seats: by the cheapest jobs, unless one alone loses less.
 * Returns the loss, which is infinite if it cannot be done. */
static double clear_node(Hunt *hunt, const Option *option)
{
    Class on_node = *hunt->grounds.class;
    on_node.demand.nodes = 1;
    on_node.demand.claim_count = 0;
    on_node.demand.choices = &option->first->node;
    on_node.demand.choice_count = 1;

    qsort(option->first, (size_t)(option->end - option->first), sizeof(Candidate), by_loss);
    guint mark = hunt->victims->len;
    double loss = lift_cheapest(hunt, &on_node, option);
    if (hunt->victims->len - mark < 2)
        return loss;
    put_back_since(hunt, mark);
    for (const Candidate *one = option->first; one < option->end && one->loss < loss; one++) {
        if (try_lift(hunt, one) && fits(hunt, &on_node))
            return one->loss;
        put_back_since(hunt, mark);
    }
    return lift_cheapest(hunt, &on_node, option);
}

static int64_t loss_key(double loss)
{
    return (int64_t)MIN(loss, 0x1p62);
}

static bool is_earlier_node(const HeapLink *a, const HeapLink *b)
{
    return a < b;
}

/* Fills `options`, one for each node, with stretches of `by_node`, and returns those in use. */
static Heap list_options(const Hunt *hunt, Option *options, Candidate *by_node)
{
    guint node_count = hunt->engine->settings->nodes->len;
    const Candidate *all = &g_array_index(hunt->candidates, Candidate, 0);
    g_autofree guint *counts = g_new0(guint, node_count);
    for (guint i = 0; i < hunt->candidates->len; i++)
        counts[all[i].node]++;
    for (guint node = 0; node < node_count; by_node += counts[node++])
        options[node] = (Option){.first = by_node, .end = by_node};
    for (guint i = 0; i < hunt->candidates->len; i++)
        *options[all[i].node].end++ = all[i];

    Heap heap = {.wins_tie = is_earlier_node};
    for (Option *option = options; option < options + node_count; option++) {
        double least = INFINITY;
        for (const Candidate *candidate = option->first; candidate < option->end; candidate++)
            least = MIN(least, candidate->loss);
        if (option->first < option->end)
            heap_push(&heap, &option->link, loss_key(least));
    }
    return heap;
}

/* Clears the cheapest nodes until the preemptor fits. Weighing one is dear, so that is put off
 * until its cheapest job alone would beat all others. */
static bool clear_nodes(Hunt *hunt)
{
    g_autofree Option *options = g_new(Option, hunt->engine->settings->nodes->len);
    g_autofree Candidate *by_node = g_new(Candidate, hunt->candidates->len);
    Heap heap = list_options(hunt, options, by_node);
    bool done = fits(hunt, hunt->grounds.class);
    while (!done && heap.count > 0) {
        Option *option = HEAP_ITEM(heap_least(&heap), Option, link);
        heap_remove(&heap, &option->link);
        guint mark = hunt->victims->len;
        double loss = clear_node(hunt, option);
        if (isinf(loss) || hunt->victims->len == mark)
            continue;
        if (option->is_weighed || loss_key(loss) <= heap_least_key(&heap)) {
            done = fits(hunt, hunt->grounds.class);
            continue;
        }
        put_back_since(hunt, mark);
        option->is_weighed = true;
        heap_push(&heap, &option->link, loss_key(loss));
    }
    heap_clear(&heap);
    return done;
}

static bool claim_fits(const Hunt *hunt, const Claim *claim)
{
    Window window = {hunt->from, hunt->latest, hunt->grounds.class->length, TIME_NEVER};
    return timeline_earliest(claim->line, claim->amount, &window) != TIME_NEVER;
}

static bool would_free(const Hunt *hunt, const Booking *booking, const Claim *claim)
{
    const Demand *demand = &booking->job->class->demand;
    for (int32_t i = 0; i < demand->claim_count; i++)
        if (demand->claims[i].line == claim->line)
            return !is_to_be_suspended(hunt->engine, booking);
    return false;
}

/* Frees what lies on no one node: a licence, or a quota that the victims share
 * with the preemptor. */
static bool clear_claim(Hunt *hunt, const Claim *claim)
{
    if (claim_fits(hunt, claim))
        return true;
    if (claim->quota_of && !claim->is_shared)
        return false;
    g_array_sort(hunt->candidates, by_loss);
    for (guint i = 0; i < hunt->candidates->len && !claim_fits(hunt, claim); i++) {
        const Candidate *next = &g_array_index(hunt->candidates, Candidate, i);
        if (would_free(hunt, next->booking, claim))
            try_lift(hunt, next);
    }
    return claim_fits(hunt, claim);
}

static bool enough_cpus_are_in_reach(const Hunt *hunt)
{
    const Class *class = hunt->grounds.class;
    int64_t free = MAX(calendar_cpus_free(class->lane->calendar, hunt->from),
                       calendar_cpus_free(class->lane->calendar, hunt->latest));
    return class->width - hunt->cpus_in_reach <= free;
}

Time hunt_lift_victims(Hunt *hunt)
{
    const Class *class = hunt->grounds.class;
    bool is_possible = enough_cpus_are_in_reach(hunt);
    for (int32_t i = 0; i < class->demand.claim_count && is_possible; i++)
        is_possible = clear_claim(hunt, &class->demand.claims[i]);
    if (!is_possible || !clear_nodes(hunt)) {
        hunt_put_all_back(hunt);
        return TIME_NEVER;
    }
    spare_needless(hunt, class, 0);
    return booking_find_by(hunt->engine, class, hunt->from, hunt->latest);
}
