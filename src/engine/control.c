#include "engine/control.h"

#include "engine/array.h"
#include "engine/dependency.h"
#include "engine/job.h"
#include "engine/plan.h"

GPtrArray *control_parts(Job *job)
{
    GPtrArray *parts =
        job_is_whole_array(job) ? array_elements_apart(job->array) : g_ptr_array_new();
    g_ptr_array_add(parts, job);
    return parts;
}

void control_end_waiting(Engine *engine, Job *job, JobState state, JobRef culprit)
{
    plans_lift(engine);
    if (job_is_whole_array(job)) {
        /* Any step may be the one that ends the array, so nothing of it is read in between. */
        g_autoptr(GPtrArray) elements = array_elements_apart(job->array);
        array_end_rest(engine, job->array, state, culprit);
        for (guint i = 0; i < elements->len; i++)
            control_end_waiting(engine, elements->pdata[i], state, culprit);
    } else if (job->state != JOB_RUNNING) {
        job_step_out(engine, job);
        job_finish(engine, job, state, culprit);
    }
}

void control_reconsider(Engine *engine, Job *job)
{
    g_autoptr(GPtrArray) parts = control_parts(job);
    for (guint i = 0; i < parts->len; i++) {
        Job *part = parts->pdata[i];
        if (part->state != JOB_RUNNING && !job_is_eligible(part)) {
            job_step_out(engine, part);
            job_step_in(engine, part);
        }
    }
}

/* The array that `ref` names an element of, and that element's position. */
static Array *find_element(const Engine *engine, JobRef ref, int32_t *position, GError **error)
{
    const Job *job = job_find(engine, ref.id);
    *position = job && job->array ? array_position(&job->array->range, ref.index) : -1;
    if (*position >= 0)
        return job->array;
    set_error(error, ROTA_ERROR_NOT_FOUND, "there is no unfinished job %s", job_ref_text(ref).text);
    return nullptr;
}

Job *control_resolve(Engine *engine, JobRef ref, GError **error)
{
    plans_lift(engine);
    Job *job = job_find_ref(engine, ref);
    if (job)
        return job;
    int32_t position;
    Array *array = find_element(engine, ref, &position, error);
    if (!array)
        return nullptr;
    if (array_holds_together(array, position))
        return array_set_apart(engine, array, position);
    set_error(error, ROTA_ERROR_REFUSED, "job %s has already ended (%s)", job_ref_text(ref).text,
              job_state_name(array_element_state(array, position)));
    return nullptr;
}

bool engine_cancel(Engine *engine, JobRef ref, GError **error)
{
    WITNESS(engine, INPUT_CANCEL, .ref = ref);
    Job *job = control_resolve(engine, ref, error);
    if (!job)
        return false;
    g_autoptr(GPtrArray) parts = control_parts(job);
    for (guint i = 0; i < parts->len; i++) {
        Job *part = parts->pdata[i];
        if (part->state == JOB_RUNNING && !part->cancelled) {
            part->cancelled = true;
            engine_emit(engine, (Action){.kind = ACTION_KILL, .ref = job_ref(part)});
        }
    }
    control_end_waiting(engine, job, JOB_CANCELLED, JOB_REF(0));
    dependency_deliver(engine);
    return true;
}

static bool set_held(Engine *engine, JobRef ref, bool held, GError **error)
{
    Job *job = control_resolve(engine, ref, error);
    if (!job)
        return false;
    if (job->state == JOB_RUNNING)
        return fail(error, ROTA_ERROR_REFUSED, "job %s is running, so it cannot be %s",
                    job_ref_text(ref).text, held ? "held: cancel it, or let it end" : "released");
    g_autoptr(GPtrArray) parts = control_parts(job);
    for (guint i = 0; i < parts->len; i++) {
        Job *part = parts->pdata[i];
        if (part->held == held)
            continue;
        part->held = held; /* a running element is held if it is retried */
        if (part->state != JOB_RUNNING) {
            job_step_out(engine, part);
            job_step_in(engine, part);
        }
    }
    return true;
}

bool engine_hold(Engine *engine, JobRef ref, GError **error)
{
    WITNESS(engine, INPUT_HOLD, .ref = ref);
    return set_held(engine, ref, true, error);
}

bool engine_release(Engine *engine, JobRef ref, GError **error)
{
    WITNESS(engine, INPUT_RELEASE, .ref = ref);
    return set_held(engine, ref, false, error);
}

bool engine_rerun_element(Engine *engine, JobRef ref, GError **error)
{
    WITNESS(engine, INPUT_RERUN_ELEMENT, .ref = ref);
    int32_t position;
    Array *array = find_element(engine, ref, &position, error);
    if (!array)
        return false;
    if (!job_state_is_final(array_element_state(array, position)))
        return fail(error, ROTA_ERROR_REFUSED, "job %s has not ended, so it cannot be rerun",
                    job_ref_text(ref).text);
    dependency_refollow(engine, array);
    array_set_apart(engine, array, position);
    return true;
}
