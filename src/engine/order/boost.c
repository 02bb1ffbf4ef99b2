/* boost.c - `endtime` and `deadline`: jobs that pass the share axis inside their queue.
 *
 * Both rest on what users say, so both are rationed. A boosted job's run time comes off its owner's
 * allowance, which recovers with the half-life.
 */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/order/order.h"

#include <math.h>

/* An array keeps its boost until it has run this many times what it had left when that began. */
#define OVERRUN_FACTOR 2

static double spent(const Engine *engine, const Owner *owner)
{
    Duration half_life = CLAMP(engine->settings->half_life, 1, DURATION_MAX);
    if (owner->boost_spent == 0)
        return 0;
    return owner->boost_spent *
           exp2((double)(owner->boost_spent_at - engine->now) / (double)half_life);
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

double boost_own_term(Engine *engine, const Job *job)
{
    if (job->class->lane->policy->order == ORDER_ENDTIME)
        return endtime_term(engine, job);
    Time deadline = job->class->shape->deadline;
    bool can_be_met = deadline != 0 && engine->now + estimate_least_span(engine, job) <= deadline;
    return can_be_met ? (double)deadline : INFINITY;
}

double boost_term(Engine *engine, const Job *job)
{
    bool has_allowance = spent(engine, job->class->owner) < (double)engine->settings->max_boost;
    return has_allowance ? boost_own_term(engine, job) : INFINITY;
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

void boost_note_start(Engine *engine, Booking *booking)
{
    const Job *job = booking->job;
    booking->boosted = isfinite(boost_term(engine, job)) && others_wait(engine, job->class);
    if (booking->boosted && job->array && job->array->record.boost_bound == 0) {
        Outlook outlook = estimate_for_pass(engine, job);
        job->array->record.boost_bound = outlook.time_run + OVERRUN_FACTOR * outlook.time_left;
    }
}

void boost_charge(const Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    class->owner->boost_spent =
        spent(engine, class->owner) +
        cluster_time(engine, class, (double)booking_run_time(engine, booking));
    class->owner->boost_spent_at = engine->now;
}
