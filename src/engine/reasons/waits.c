#include "engine/reasons/waits.h"

#include "engine/array.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/reasons/inquiry.h"

/* Judging a class takes about a microsecond, and one more for each eight nodes or bookings. These
 * keep that to a hundredth of the time that passes, and to a few milliseconds at once. */
enum { CREDIT_PER_MILLISECOND = 10, CREDIT_MAX = 4000, SIZE_PER_CREDIT = 8 };

struct Wait {
    WaitRecord record;  /* less the readings of the meter, as they were when it was joined */
    const Meter *meter; /* null once it has started */
    Time joined;
};

/* For the causes that are a job's own: meters that have always run for one cause. */
static const Meter while_held = {.cause = CAUSE_HELD, .is_set = true};
static const Meter while_blocked = {.cause = CAUSE_DEPENDENCY, .is_set = true};
static const Meter while_early = {.cause = CAUSE_NOT_BEFORE, .is_set = true};

static void add_readings(WaitRecord *record, const Meter *meter, Time now, int sign)
{
    for (CauseCode code = 0; code < CAUSE_COUNT; code++)
        record->held[code] += sign * meter->totals[code];
    if (meter->is_set)
        record->held[meter->cause] += sign * (now - meter->since);
}

static void switch_meter(Wait *wait, const Meter *meter, Time now)
{
    WaitRecord *record = &wait->record;
    const Meter *old = wait->meter;
    if (old)
        add_readings(record, old, now, 1);
    if (now > wait->joined &&
        (old == &while_held || old == &while_blocked || old == &while_early)) {
        if (record->barred_until != wait->joined || record->barred_until == 0)
            record->barred_from = wait->joined;
        record->barred_until = now;
    }
    if (meter)
        add_readings(record, meter, now, -1);
    wait->meter = meter;
    wait->joined = record->until = now;
}

static void judge(Engine *engine, const Job *job)
{
    Meter *meter = job->class->meter;
    if (meter->is_set)
        meter->totals[meter->cause] += engine->now - meter->since;
    meter->cause = engine_main_cause(engine, job_ref(job));
    meter->since = engine->now;
    meter->is_set = true;
}

/* Judges the classes in turn from the `skip`th, and says how many it has met. */
static int64_t judge_some(Engine *engine, int64_t skip, int64_t most)
{
    int64_t met = 0;
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Heap *line = &((const Lane *)engine->site.lanes->pdata[i])->line;
        for (int64_t j = skip; j < line->count && met < most; j++, met++)
            judge(engine, class_head(HEAP_ITEM(line->entries[j].link, Class, in_lane)));
        skip = MAX(skip - line->count, 0);
    }
    for (int64_t j = skip; j < engine->due.count && met < most; j++, met++) {
        const Job *holder = HEAP_ITEM(engine->due.entries[j].link, Booking, link)->job;
        if (holder->class->line.count == 0)
            judge(engine, holder);
    }
    return met;
}

void waits_judge(Engine *engine, Time until)
{
    WaitKeeper *keeper = &engine->waits;
    if (engine->passes == 0)
        return; /* it is being restored, and knows nothing of why its jobs waited meanwhile */
    Duration passing = MIN(until - engine->now, CREDIT_MAX);
    keeper->credit = MIN(keeper->credit + passing * CREDIT_PER_MILLISECOND, CREDIT_MAX);
    int64_t classes = engine->due.count;
    for (guint i = 0; i < engine->site.lanes->len; i++)
        classes += ((const Lane *)engine->site.lanes->pdata[i])->line.count;
    if (keeper->version != engine->rank_version)
        keeper->left = classes;
    keeper->version = engine->rank_version;
    keeper->left = MIN(keeper->left, classes);

    int64_t size = engine->settings->nodes->len + engine->due.count + engine->plans->len;
    int64_t price = 1 + size / SIZE_PER_CREDIT;
    while (keeper->left > 0 && keeper->credit > 0) {
        keeper->next %= classes;
        int64_t met =
            judge_some(engine, keeper->next, MIN(keeper->left, 1 + keeper->credit / price));
        keeper->next += met;
        keeper->left -= met;
        keeper->credit -= met * price;
    }
}

static Wait *begin_wait(const Engine *engine, const Job *job)
{
    Wait *wait = g_new0(Wait, 1);
    wait->record.since = engine->now;
    bool is_new_element = job->position != NO_POSITION && !job->wait &&
                          array_holds_together(job->array, job->position);
    if (is_new_element && job->array->whole->wait)
        *wait = *job->array->whole->wait;
    return wait;
}

void waits_leave(const Engine *engine, Job *job)
{
    if (job->wait && job->wait->meter)
        switch_meter(job->wait, &while_blocked, engine->now);
}

void waits_follow(Engine *engine, Job *job)
{
    if (!job->wait || !job->wait->meter) {
        Wait *wait = begin_wait(engine, job);
        g_free(job->wait);
        job->wait = wait;
    }
    Class *class = job->class;
    if (!class->meter)
        class->meter = g_new0(Meter, 1);
    switch_meter(job->wait,
                 job->state == JOB_HELD      ? &while_held
                 : job->state == JOB_BLOCKED ? &while_blocked
                 : job->sleeping             ? &while_early
                                             : class->meter,
                 engine->now);
}

static StartWay start_way(const Booking *booking)
{
    const Lane *lane = booking->job->class->lane;
    if (booking->seized || booking->on_promise)
        return booking->seized ? START_PREEMPTING : START_PROMISED;
    return lane->stage == STAGE_QUICK      ? START_QUICK
           : lane->stage == STAGE_TOP      ? START_IN_TURN
           : lane->stage == STAGE_BACKFILL ? START_BACKFILLED
                                           : START_STARVING;
}

void waits_note_start(const Engine *engine, const Booking *booking)
{
    Wait *wait = booking->job->wait;
    const Lane *lane = booking->job->class->lane;
    switch_meter(wait, nullptr, engine->now);
    wait->record.way = start_way(booking);
    wait->record.basis = lane->by_place && !lane->branch ? nullptr
                         : lane->by_place                ? "its queue's weight"
                                                         : order_basis(lane->policy);
    wait->record.queue_priority = lane->priority;
}

void waits_retract_start(const Engine *engine, Job *job)
{
    if (job->wait)
        switch_meter(job->wait, &while_blocked, engine->now);
}

void engine_keep_waits(Engine *engine)
{
    engine->waits.is_on = true;
}

bool engine_wait_record(const Engine *engine, JobRef ref, WaitRecord *record)
{
    const Job *job = job_find_ref(engine, ref);
    if (!job || !job->wait)
        return false;
    Wait wait = *job->wait;
    if (wait.meter)
        switch_meter(&wait, nullptr, engine->now);
    *record = wait.record;
    return true;
}

void engine_restore_wait(Engine *engine, JobRef ref, const WaitRecord *record)
{
    const Job *job = job_find_ref(engine, ref);
    if (!job || !job->wait || job->state == JOB_RUNNING)
        return;
    job->wait->record.since = record->since;
    job->wait->record.barred_from = record->barred_from;
    job->wait->record.barred_until = record->barred_until;
    for (CauseCode code = 0; code < CAUSE_COUNT; code++)
        job->wait->record.held[code] += record->held[code];
}
