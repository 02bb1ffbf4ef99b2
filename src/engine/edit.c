/* edit.c - a new shape for a job that is already in the engine. */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/control.h"
#include "engine/job.h"
#include "engine/promise.h"
#include "engine/reasons/waits.h"
#include "engine/repair.h"

static void change_class(Engine *engine, Job *job, const Shape *shape)
{
    class_leave(engine, job);
    class_join(engine, job, shape);
}

/* Whether `changed` can run wherever and whenever `old` could. */
static bool is_no_larger(const Shape *changed, const Shape *old)
{
    for (int32_t i = 0; i < changed->counter_count; i++)
        if (changed->counters[i].amount >
            counter_amount(old->counters, (size_t)old->counter_count, changed->counters[i].name))
            return false;
    return changed->cpus <= old->cpus && changed->mem <= old->mem && changed->gpus <= old->gpus &&
           changed->gpu_mem == old->gpu_mem && changed->nodes <= old->nodes &&
           changed->limit <= old->limit && g_strcmp0(changed->queue, old->queue) == 0 &&
           g_strcmp0(changed->account, old->account) == 0 &&
           g_strcmp0(changed->require, old->require) == 0 &&
           g_strcmp0(changed->attrs, old->attrs) == 0 &&
           g_strcmp0(changed->reservation, old->reservation) == 0;
}

static uint64_t first_cards(uint64_t cards, int32_t count)
{
    uint64_t rest = cards;
    for (int32_t i = 0; i < count; i++)
        rest &= rest - 1;
    return cards & ~rest;
}

static void shrink_promised(Engine *engine, Job *job, const Shape *shape)
{
    Booking *booking = job->booking;
    Duration eligible = job_eligible_time(engine, job);
    repair_begin(engine);
    booking_hold(engine, booking, false);
    g_queue_unlink(&job->class->promised, &booking->in_class);
    change_class(engine, job, shape);
    g_queue_push_tail_link(&job->class->promised, &booking->in_class);
    if (engine->waits.is_on)
        waits_follow(engine, job);
    job->eligible = class_clock(job->class, engine->now) - eligible;

    for (int32_t i = 0; i < shape->nodes; i++)
        booking->seats[i].cards = first_cards(booking->seats[i].cards, shape->gpus);
    if (booking->start < TIME_FAR)
        booking->end = booking_end(engine, job->class, booking, booking->start);
    repair_finish(engine, BREACH_DOWNTIME, true, nullptr);
    promise_report_change(engine, job);
}

static void edit_waiting(Engine *engine, Job *job, const Shape *shape, Time not_before)
{
    job->not_before = not_before;
    if (job->booking && not_before <= engine->now && is_no_larger(shape, job->class->shape)) {
        shrink_promised(engine, job, shape);
        return;
    }
    job_step_out(engine, job);
    change_class(engine, job, shape);
    job_step_in(engine, job);
}

/* False if the longer booking runs into a reservation. */
static bool change_limit(Engine *engine, Job *job, const Shape *shape, Time end)
{
    Booking *booking = job->booking;
    booking_give_back(engine, booking);
    booking_count(engine, booking, -1);
    job->class->running--;
    change_class(engine, job, shape);
    job->class->running++;
    booking->end =
        end != TIME_NEVER ? end : booking_end(engine, job->class, nullptr, booking->start);
    heap_rekey(&engine->running, &booking->link, booking->end);
    booking_count(engine, booking, 1);
    return !(booking_take(engine, booking) & OVER_ROOM);
}

static bool edit_running(Engine *engine, Job *job, const Shape *shape, bool force, GError **error)
{
    g_autofree Shape *old = shape_copy(job->class->shape);
    Time old_end = job->booking->end;
    Shape but_for_limit = *shape;
    but_for_limit.limit = old->limit;
    if (!shape_equal(&but_for_limit, old))
        return fail(error, ROTA_ERROR_REFUSED, "job %s is running: only its --time can change",
                    job_ref_text(job_ref(job)).text);
    if (shape->limit == old->limit)
        return true;
    if (job->booking->preempted || job->booking->suspended)
        return fail(error, ROTA_ERROR_REFUSED,
                    "job %s is making way for another: change its --time afterwards",
                    job_ref_text(job_ref(job)).text);

    if (!force && shape->limit > MAX(old->limit, engine->settings->max_filler_time) &&
        calendar_encroaches(job->class->lane->calendar, &job->class->demand, job->booking->seats,
                            engine->now))
        return fail(
            error, ROTA_ERROR_REFUSED,
            "job %s is in room that is held for another job: add --force to let it stay longer",
            job_ref_text(job_ref(job)).text);

    repair_begin(engine);
    bool fits = change_limit(engine, job, shape, TIME_NEVER) || force || shape->limit < old->limit;
    if (!fits)
        set_error(error, ROTA_ERROR_REFUSED,
                  "job %s would run into a reservation: add --force to let it",
                  job_ref_text(job_ref(job)).text);
    else if (repair_finish(engine, BREACH_FORCED, force, error))
        return true;
    change_limit(engine, job, old, old_end);
    repair_finish(engine, BREACH_DOWNTIME, true, nullptr);
    return false;
}

bool engine_edit(Engine *engine, JobRef ref, const Shape *shape, Time not_before, bool force,
                 GError **error)
{
    WITNESS(engine, INPUT_EDIT, .ref = ref, .shape = shape, .time = not_before, .force = force);
    /* The caller's may be a view of the very class that the job is about to leave. */
    g_autofree Shape *changed = shape_copy(shape);
    Job *job = control_resolve(engine, ref, error);
    if (!job)
        return false;
    if (job->state == JOB_RUNNING)
        return edit_running(engine, job, changed, force, error);
    g_autoptr(GPtrArray) parts = control_parts(job);
    for (guint i = 0; i < parts->len; i++)
        if (((Job *)parts->pdata[i])->state != JOB_RUNNING)
            edit_waiting(engine, parts->pdata[i], changed, not_before);
    if (job_is_whole_array(job) && job->array->holder) {
        array_end_holding(job->array);
        array_begin_holding(job->array);
    }
    return true;
}
