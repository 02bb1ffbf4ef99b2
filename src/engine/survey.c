#include "engine/survey.h"

#include "engine/array.h"
#include "engine/booking.h"
#include "engine/job.h"

static void add_job(GArray *list, const Job *job)
{
    Surveyed entry = {
        .ref = job_ref(job),
        .shape = job->class->shape,
        .state = job->state,
        .count = 1,
        .queue_priority = job->class->lane->priority,
        .not_before = job->not_before,
        .can_fit = !job->class->never_fits,
        .cancelled = job->cancelled,
        .preempted = job->booking && job->booking->preempted,
    };
    if (job_is_whole_array(job)) {
        entry.ref.index = array_index_at(&job->array->range, job->array->lowest_ready);
        entry.count = job->array->together;
        entry.step = job->array->range.step;
    }
    if (entry.count > 0)
        g_array_append_val(list, entry);
}

static void add_waiting(GArray *list, GHashTable *jobs)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, jobs);
    for (gpointer value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        const Job *job = value;
        if (job->state != JOB_RUNNING)
            add_job(list, job);
        if (job_is_whole_array(job))
            add_waiting(list, job->array->apart);
    }
}

GArray *engine_survey(const Engine *engine, bool running)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Surveyed));
    for (uint32_t i = 0; i < engine->running.count && running; i++)
        add_job(list, HEAP_ITEM(engine->running.entries[i].link, Booking, link)->job);
    if (!running)
        add_waiting(list, engine->jobs);
    return list;
}

Time engine_now(const Engine *engine)
{
    return engine->now;
}

int64_t engine_job_count(const Engine *engine)
{
    return g_hash_table_size(engine->jobs);
}

uint64_t engine_pass_count(const Engine *engine)
{
    return engine->passes;
}

Duration engine_assumed_run_time(const Engine *engine, const Shape *shape)
{
    if (shape->limit != NO_LIMIT)
        return shape->limit;
    const Owner *owner = g_hash_table_lookup(engine->owners, shape->user);
    if (!owner || owner->history.count == 0)
        return HOUR;
    return MAX((Duration)history_forecast(&owner->history, &engine->pace, shape, &(Evidence){}), 1);
}

Time engine_assumed_end(const Engine *engine, JobRef ref)
{
    const Job *job = job_find_ref(engine, ref);
    if (job->booking->suspended)
        return TIME_NEVER;
    Time end = estimate_end(engine, job);
    if (end != TIME_NEVER)
        return end;
    Duration age = booking_run_time(engine, job->booking);
    return engine->now + MAX(engine_assumed_run_time(engine, job->class->shape) - age, age);
}
