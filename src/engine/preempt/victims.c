#include "engine/preempt/victims.h"

#include "engine/booking.h"
#include "engine/class.h"

#include <math.h>

/* A running job on one of its nodes. */
typedef struct {
    Booking *booking;
    uint32_t node;
    double loss;
} Candidate;

/* The candidates on one node, and the least work that it costs to make room there. */
typedef struct {
    const Candidate *first, *end;
    double loss;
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

static gint by_node_and_loss(gconstpointer first, gconstpointer second)
{
    const Candidate *a = first, *b = second;
    if (a->node != b->node)
        return a->node < b->node ? -1 : 1;
    if (a->loss != b->loss)
        return a->loss < b->loss ? -1 : 1;
    return a->booking->job->place > b->booking->job->place ? -1 : 1;
}

bool hunt_begin(Hunt *hunt, Engine *engine, const Grounds *grounds)
{
    *hunt = (Hunt){engine, *grounds, engine->now, engine->now, NULL, NULL};
    for (uint32_t i = 0; i < engine->running.count; i++) {
        Booking *booking = HEAP_ITEM(engine->running.entries[i].link, Booking, link);
        for (int32_t j = 0; j < booking->job->class->demand.nodes; j++) {
            uint32_t node = booking->seats[j].node;
            if (engine->drained[node] || !grounds_allow(engine, grounds, booking, node))
                continue;
            if (!hunt->candidates)
                hunt->candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
            Candidate candidate = {booking, node, loss_of(engine, booking)};
            g_array_append_val(hunt->candidates, candidate);
            if (!is_to_be_suspended(engine, booking))
                hunt->latest = MAX(hunt->latest, gone_by(engine, booking));
        }
    }
    if (!hunt->candidates)
        return false;
    g_array_sort(hunt->candidates, by_node_and_loss);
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

static gint by_loss(gconstpointer a, gconstpointer b)
{
    double one = ((const Option *)a)->loss, other = ((const Option *)b)->loss;
    return (one > other) - (one < other);
}

static GArray *weigh_options(Hunt *hunt)
{
    GArray *options = g_array_new(FALSE, FALSE, sizeof(Option));
    const Candidate *next = &g_array_index(hunt->candidates, Candidate, 0);
    const Candidate *end = next + hunt->candidates->len;
    while (next < end) {
        Option option = {next, next, 0};
        while (option.end < end && option.end->node == next->node)
            option.end++;
        option.loss = clear_node(hunt, &option);
        hunt_put_all_back(hunt);
        if (isfinite(option.loss))
            g_array_append_val(options, option);
        next = option.end;
    }
    g_array_sort(options, by_loss);
    return options;
}

Time hunt_lift_victims(Hunt *hunt)
{
    const Class *class = hunt->grounds.class;
    g_autoptr(GArray) options = weigh_options(hunt);
    for (guint i = 0; !fits(hunt, class); i++) {
        if (i == options->len) {
            hunt_put_all_back(hunt);
            return TIME_NEVER;
        }
        clear_node(hunt, &g_array_index(options, Option, i));
    }
    spare_needless(hunt, class, 0);
    return booking_find_by(hunt->engine, class, hunt->from, hunt->latest);
}
