#include "engine/job.h"

#include "engine/array.h"
#include "engine/class.h"
#include "engine/dependency.h"
#include "engine/promise.h"
#include "engine/reasons/waits.h"

void job_free(Job *job)
{
    if (job_is_whole_array(job))
        array_free(job->array);
    if (job->parents)
        g_array_unref(job->parents);
    if (job->children)
        g_array_unref(job->children);
    g_clear_pointer(&job->booking, g_free);
    g_clear_pointer(&job->retry, g_free);
    g_clear_pointer(&job->wait, g_free);
    g_free(job);
}

GHashTable *job_table_new()
{
    return g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)job_free);
}

Job *job_find_ref(const Engine *engine, JobRef ref)
{
    Job *job = job_find(engine, ref.id);
    if (!job || ref.index == NO_INDEX)
        return job;
    return job->array ? array_apart(job->array, array_position(&job->array->range, ref.index))
                      : nullptr;
}

JobRef job_ref(const Job *job)
{
    if (job->position == NO_POSITION)
        return JOB_REF(job->id);
    return (JobRef){job->id, array_index_at(&job->array->range, job->position)};
}

Duration job_eligible_time(const Engine *engine, const Job *job)
{
    return job_is_eligible(job) ? class_clock(job->class, engine->now) - job->eligible
                                : job->eligible;
}

Duration job_time_at_front(const Engine *engine, const Job *job)
{
    const Class *class = job->class;
    Duration eligible = job_eligible_time(engine, job);
    return class->last_served == TIME_NEVER
               ? eligible
               : MIN(eligible, class_clock(class, engine->now) - class->last_served);
}

void job_step_out(Engine *engine, Job *job)
{
    if (job->booking)
        promise_withdraw(engine, job->booking);
    if (job->sleeping)
        heap_remove(&engine->sleepers, &job->link);
    else if (heap_holds(&job->link))
        class_line_remove(job->class, job);
    job->eligible = job_eligible_time(engine, job);
    job->sleeping = false;
    job->state = JOB_BLOCKED;
}

static bool is_blocked(const Job *job)
{
    if (job->unmet > 0 || !job->array)
        return job->unmet > 0;
    return job->position == NO_POSITION ? job->array->ready == 0 : job->array->whole->unmet > 0;
}

void job_step_in(Engine *engine, Job *job)
{
    job->state = job->held ? JOB_HELD : is_blocked(job) ? JOB_BLOCKED : JOB_QUEUED;
    job->sleeping = job->state == JOB_QUEUED && job->not_before > engine->now;
    if (engine->waits.is_on)
        waits_follow(engine, job);
    if (job->state != JOB_QUEUED)
        return;
    if (job->sleeping) {
        heap_push(&engine->sleepers, &job->link, job->not_before);
        return;
    }
    job->eligible = class_clock(job->class, engine->now) - job->eligible;
    class_line_add(job->class, job);
}

void job_wake_sleepers(Engine *engine)
{
    while (heap_least_key(&engine->sleepers) <= engine->now) {
        Job *job = HEAP_ITEM(heap_least(&engine->sleepers), Job, link);
        job_step_out(engine, job);
        job_step_in(engine, job);
    }
}

void job_discard(Engine *engine, Job *job)
{
    if (job_is_whole_array(job))
        array_end_holding(job->array);
    class_leave(engine, job);
    if (job->position == NO_POSITION)
        g_hash_table_remove(engine->jobs, GSIZE_TO_POINTER(job->id));
    else
        g_hash_table_remove(job->array->apart, GINT_TO_POINTER(job->position));
}

void job_finish(Engine *engine, Job *job, JobState state, JobRef culprit)
{
    Array *array = job->array;
    int32_t position = job->position;
    JobRef ref = job_ref(job);
    engine_emit(engine, (Action){
                            .kind = ACTION_FINISH,
                            .ref = ref,
                            .state = state,
                            .rest = array && array->rest_ended ? array->rest : state,
                            .culprit = culprit,
                        });
    if (job->children)
        dependency_announce(engine, job->children, ref, state);
    job_discard(engine, job);
    if (position != NO_POSITION)
        array_element_ended(engine, array, position, state, culprit);
}
