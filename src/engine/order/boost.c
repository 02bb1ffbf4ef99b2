/* boost.c - `endtime` and `deadline`: jobs that pass the share axis inside their queue.
 *
 * Both rest on what users say, so both are rationed. A boosted job's run time comes off its owner's
 * allowance, which recovers with the half-life. It is charged in advance and settled at the end, or
 * long jobs could fill the cluster before the first was paid for.
 */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/order/order.h"

#include <math.h>

/* An array keeps its boost until it has run this many times what it had left when that began. */
#define OVERRUN_FACTOR 2

static double faded(const Engine *engine, double amount, Time since)
{
    Duration half_life = CLAMP(engine->settings->half_life, 1, DURATION_MAX);
    return amount == 0 ? 0 : amount * exp2((double)(since - engine->now) / (double)half_life);
}

static double spent(const Engine *engine, const Owner *owner)
{
    return faded(engine, owner->boost_spent, owner->boost_spent_at);
}

static double cluster_time(const Engine *engine, const Class *class, double run_time)
{
    return run_time * (double)class->width / (double)engine->site.cpus;
}

/* Smith's rule: this order holds the least memory for the least time. */
static double endtime_term(Engine *engine, const Job *job)
{
    if (!job->array)
        return INFINITY;
    Outlook outlook = estimate_for_pass(engine, job);
    double work = cluster_time(engine, job->class, outlook.time_left);
    double bound = job->array->record.boost_bound;
    bool has_overrun = bound > 0 && outlook.time_run > bound;
    if (outlook.held == 0 || work == 0 || work > (double)engine->settings->max_boost || has_overrun)
        return INFINITY;
    return -outlook.held / work;
}

static double own_term(Engine *engine, const Job *job)
{
    if (job->class->lane->policy->order == ORDER_ENDTIME)
        return endtime_term(engine, job);
    Time deadline = job->class->shape->deadline;
    bool can_be_met = deadline != 0 && engine->now + estimate_least_span(engine, job) <= deadline;
    return can_be_met ? (double)deadline : INFINITY;
}

static bool has_allowance(const Engine *engine, const Job *job)
{
    return spent(engine, job->class->owner) < (double)engine->settings->max_boost;
}

double boost_term(Engine *engine, const Job *job)
{
    return has_allowance(engine, job) ? own_term(engine, job) : INFINITY;
}

double boost_tie_term(Engine *engine, const Job *job)
{
    return has_allowance(engine, job) ? -INFINITY : own_term(engine, job);
}

static bool others_wait(const Engine *engine, const Class *class)
{
    const Heap *line = &class->lane->line;
    for (uint32_t i = 0; i < line->count; i++)
        if (HEAP_ITEM(line->entries[i].link, Class, in_lane)->owner != class->owner)
            return true;
    for (guint i = 0; i < engine->set_aside->len; i++)
        if (((const Class *)engine->set_aside->pdata[i])->owner != class->owner)
            return true;
    return false;
}

static void charge(const Engine *engine, const Class *class, double run_time)
{
    Owner *owner = class->owner;
    owner->boost_spent = MAX(spent(engine, owner) + cluster_time(engine, class, run_time), 0);
    owner->boost_spent_at = engine->now;
}

/* By what rota has seen or enforces, and not by reported progress. */
static Duration likely_run_time(const Job *job)
{
    const TrackRecord *record = job->array ? &job->array->record : nullptr;
    if (record && record->succeeded > 0)
        return (Duration)(record->time_succeeded / record->succeeded);
    return job->class->shape->limit == NO_LIMIT ? HOUR : job->class->shape->limit;
}

void boost_note_start(Engine *engine, Booking *booking)
{
    const Job *job = booking->job;
    if (isinf(boost_term(engine, job)) || !others_wait(engine, job->class))
        return;
    booking->boost_advance = MAX(likely_run_time(job), 1);
    charge(engine, job->class, (double)booking->boost_advance);
    if (job->array && job->array->record.boost_bound == 0) {
        Outlook outlook = estimate_for_pass(engine, job);
        job->array->record.boost_bound = outlook.time_run + OVERRUN_FACTOR * outlook.time_left;
    }
}

void boost_settle(const Engine *engine, const Booking *booking)
{
    double owed = (double)(booking_run_time(engine, booking) - booking->boost_advance);
    charge(engine, booking->job->class, owed < 0 ? faded(engine, owed, booking->start) : owed);
}
