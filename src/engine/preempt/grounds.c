#include "engine/preempt/grounds.h"

#include "engine/booking.h"
#include "engine/class.h"
#include "engine/order/order.h"
#include "model/keywords.h"

#include <math.h>

/* Priorities drift all the time, so a refusal on their account is looked at again when one may have
 * changed by this part, but not more often than HTCondor negotiates. */
constexpr double PRIORITY_DRIFT = 0.01;
constexpr Duration SHORTEST_REVIEW = MINUTE;
constexpr double PRIORITY_MARGIN = 1.2;

static Branch *branch_of(const Engine *engine, const Class *class)
{
    return queue_tree_branch(engine->site.queues, class->queue);
}

void grounds_apportion(Engine *engine)
{
    for (guint i = 0; i < engine->settings->queues->len; i++) {
        const Lane *lane = engine->site.lane_of_queue[i];
        if (lane && lane->line.count > 0)
            branch_mark_waiting(
                branch_of(engine, HEAP_ITEM(heap_least(&lane->line), Class, in_lane)));
    }
    for (const GList *link = engine->promises.head; link; link = link->next)
        branch_mark_waiting(branch_of(engine, ((const Booking *)link->data)->job->class));
    queue_tree_apportion(engine->site.queues, engine->now);
}

static bool has_come(Engine *engine, Time time)
{
    if (time > engine->now)
        engine->preempt_wake = MIN(engine->preempt_wake, time);
    return time <= engine->now;
}

static bool has_starved(Engine *engine, const Class *class, Owed owed, Duration timeout)
{
    if (timeout == NO_LIMIT || !class->lane->branch)
        return false;
    Time since = branch_starved_since(class->lane->branch, owed);
    return since != TIME_NEVER && has_come(engine, since + timeout);
}

/* To the nearest job, though a user with nothing may always have one. */
static bool fits_slice(const Engine *engine, const Class *class)
{
    int64_t held = share_held(class->share);
    return held == 0 || (double)held + (double)class->width / 2 <= pie_slice(engine, class->share);
}

static bool is_over_slice(const Engine *engine, const ShareNode *user)
{
    return (double)share_held(user) > pie_slice(engine, user) + PIE_CRUMB;
}

Contest grounds_survey(const Engine *engine)
{
    Contest contest = {0, DURATION_MAX};
    const GList *link = engine->site.has_pie ? share_holders(engine->shares) : nullptr;
    for (; link; link = link->next) {
        if (is_over_slice(engine, link->data))
            contest.worst_priority =
                MAX(contest.worst_priority, share_priority(engine->shares, link->data));
        contest.review =
            MIN(contest.review, share_time_to_drift(engine->shares, link->data, PRIORITY_DRIFT));
    }
    contest.review = MAX(contest.review, SHORTEST_REVIEW);
    return contest;
}

static bool others_hold_cpus(const Engine *engine, const ShareNode *user)
{
    const GList *first = share_holders(engine->shares);
    return first && (first->data != user || first->next);
}

static bool priority_may_tell(Engine *engine, const Contest *contest, const Job *job)
{
    const Class *class = job->class;
    if (job->displaced || !others_hold_cpus(engine, class->share))
        return false;
    bool has_own_rule = class->queue->preemption.when != nullptr;
    has_come(engine, engine->now + (has_own_rule ? SHORTEST_REVIEW : contest->review));
    double to_beat =
        has_own_rule ? 0 : share_priority(engine->shares, class->share) * PRIORITY_MARGIN;
    return contest->worst_priority > to_beat && fits_slice(engine, class);
}

bool grounds_of(Engine *engine, const Contest *contest, const Job *job, Grounds *grounds)
{
    const Class *class = job->class;
    const Preemption *terms = &class->queue->preemption;
    uint32_t preempt_for = class->lane->policy->preempt_for;
    if (job->seizures == SEIZURES_MAX) {
        *grounds = (Grounds){.class = class, .preempt_for = preempt_for & PREEMPT_QUEUE};
        return grounds->preempt_for != 0;
    }
    if (!matchmaker_nodes_rank(engine->site.matchmaker))
        preempt_for &= ~(uint32_t)PREEMPT_RANK;
    if ((preempt_for & PREEMPT_PRIORITY) && !priority_may_tell(engine, contest, job))
        preempt_for &= ~(uint32_t)PREEMPT_PRIORITY;
    *grounds = (Grounds){class,
                         preempt_for,
                         {has_starved(engine, class, OWED_MIN, terms->min_share_timeout),
                          has_starved(engine, class, OWED_FAIR, terms->fair_share_timeout)},
                         job->displaced};
    return preempt_for != 0 || grounds->is_owed[OWED_MIN] || grounds->is_owed[OWED_FAIR];
}

static bool site_prefers(const Engine *engine, const Class *ours, const Booking *victim)
{
    const Class *theirs = victim->job->class;
    double our_priority = share_priority(engine->shares, ours->share);
    double their_priority = share_priority(engine->shares, theirs->share);
    if (!ours->queue->preemption.when)
        return their_priority > our_priority * PRIORITY_MARGIN;
    const FormulaInput inputs[DISPLACING_COUNT] = {
        [DISPLACING_SUBMITTER_PRIO] = {.number = our_priority},
        [DISPLACING_REMOTE_PRIO] = {.number = their_priority},
        [DISPLACING_SUBMITTER_IN_USE] = {.number = (double)share_held(ours->share)},
        [DISPLACING_REMOTE_IN_USE] = {.number = (double)share_held(theirs->share)},
        [DISPLACING_SUBMITTER] = {.text = ours->shape->user},
        [DISPLACING_REMOTE_USER] = {.text = theirs->shape->user},
        [DISPLACING_RUN_TIME] = {.number = (double)booking_run_time(engine, victim) / SECOND},
    };
    double answer = formula_number(ours->queue->preemption.when, inputs);
    return answer != 0 && !isnan(answer);
}

static bool by_priority(const Engine *engine, const Grounds *grounds, const Booking *victim)
{
    const ShareNode *user = victim->job->class->share;
    return (grounds->preempt_for & PREEMPT_PRIORITY) && user != grounds->class->share &&
           is_over_slice(engine, user) && site_prefers(engine, grounds->class, victim);
}

static bool by_share(const Grounds *grounds, const Class *theirs)
{
    for (Owed owed = 0; owed < OWED_COUNT; owed++)
        if (grounds->is_owed[owed] && branch_can_spare(theirs->lane->branch, theirs->shape,
                                                       grounds->class->lane->branch, owed))
            return true;
    return false;
}

static bool is_immune(const Booking *victim, const Class *ours)
{
    const Class *theirs = victim->job->class;
    return victim->on_promise || victim->preempted || victim->resumes || victim->job->cancelled ||
           victim->overdue_since != TIME_NEVER || !theirs->queue->preemption.preemptable ||
           theirs->queue->priority > ours->queue->priority ||
           theirs->lane->calendar != ours->lane->calendar ||
           victim->job->id == ours->shape->submitted_from;
}

bool grounds_allow(Engine *engine, const Grounds *grounds, const Booking *victim, uint32_t node)
{
    const Class *ours = grounds->class, *theirs = victim->job->class;
    double our_rank = class_node_rank(ours, node), their_rank = class_node_rank(theirs, node);
    if (isnan(our_rank) || is_immune(victim, ours))
        return false;
    if (isnan(their_rank))
        their_rank = -INFINITY; /* the settings have changed under it */
    bool allowed = ((grounds->preempt_for & PREEMPT_QUEUE) &&
                    ours->queue->priority > theirs->queue->priority) ||
                   ((grounds->preempt_for & PREEMPT_RANK) && our_rank > their_rank &&
                    (!grounds->was_displaced || theirs->demand.nodes == 1)) ||
                   (our_rank >= their_rank &&
                    (by_share(grounds, theirs) || by_priority(engine, grounds, victim)));
    return allowed && (booking_is_unlaunched(engine, victim) ||
                       has_come(engine, victim->start + theirs->queue->preemption.retirement));
}
