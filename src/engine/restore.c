#include "engine/restore.h"

#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/control.h"
#include "engine/dependency.h"
#include "engine/job.h"
#include "engine/preempt/suspend.h"
#include "engine/promise.h"
#include "engine/repair.h"

#include <math.h>

void engine_restore_element(Engine *engine, JobRef ref, JobState state, int32_t retries_used)
{
    WITNESS(engine, INPUT_RESTORE_ELEMENT, .ref = ref, .state = state, .number = retries_used);
    Job *element = control_resolve(engine, ref, nullptr);
    if (!element)
        return; /* it has been skipped again already */
    job_step_out(engine, element);
    if (job_state_is_final(state)) {
        Array *array = element->array;
        int32_t position = element->position;
        job_discard(engine, element);
        array_element_ended(engine, array, position, state, JOB_REF(0));
        dependency_deliver(engine);
        return;
    }
    element->held = state == JOB_HELD;
    element->retries_used = retries_used;
    job_step_in(engine, element);
}

void engine_restore_running(Engine *engine, JobRef ref, const Running *running)
{
    WITNESS(engine, INPUT_RESTORE_RUNNING, .ref = ref, .running = running);
    Time started = running->started;
    Job *job = control_resolve(engine, ref, nullptr);
    g_assert(job && !job_is_whole_array(job) && !job->booking);
    job_step_out(engine, job);
    job->cancelled = running->cancelled;
    g_clear_pointer(&job->wait, g_free);

    /* Endless jobs go back in the order of their starts, whatever the order of these calls. */
    Time far_clock = engine->far_clock;
    Time end = booking_end(engine, job->class, nullptr, started);
    if (engine->far_clock != far_clock)
        end = TIME_FAR + 1 + CLAMP(started, 0, engine->now);
    engine->far_clock = MAX(engine->far_clock, end);

    if (running->preempted)
        end = MIN(end, MAX(running->killed_at + engine->settings->launch_slack, engine->now + 1));
    Booking *booking = booking_new(job, running->seats, started, end);
    booking->on_promise = running->on_promise;
    booking->preempted = running->preempted;
    booking->resumes = running->suspended ? end : 0;
    booking_take(engine, booking);
    booking_run(engine, booking);
    job->displaced = running->preempted || running->suspended;
    if (running->suspended)
        suspend_begin(engine, booking);
}

bool engine_promise(const Engine *engine, JobRef ref, Promise *promise)
{
    const Job *job = job_find_ref(engine, ref);
    if (!job || !job_has_promise(job))
        return false;
    const Booking *booking = job->booking;
    *promise = (Promise){
        .serial = booking->serial,
        .promised = booking->promised,
        .booked = booking->start < TIME_FAR ? booking->start : TIME_NEVER,
        .seats = booking->seats,
    };
    return true;
}

void engine_restore_promise(Engine *engine, JobRef ref, const Promise *promise)
{
    WITNESS(engine, INPUT_RESTORE_PROMISE, .ref = ref, .promise = promise);
    Job *job = control_resolve(engine, ref, nullptr);
    if (!job || !job_is_eligible(job) || job->booking || job->class->never_fits)
        return;
    job = array_next_of(engine, job);
    repair_begin(engine);
    class_line_remove(job->class, job);

    /* A place is found anew, since far times do not outlast the engine that gave them. */
    bool has_room = promise->booked < TIME_FAR && promise->seats;
    for (int32_t i = 0; i < job->class->demand.nodes; i++) {
        bool exists = has_room && promise->seats[i].node < engine->settings->nodes->len;
        engine->seats[i] = exists ? promise->seats[i] : (Seat){.node = NO_NODE};
    }
    Time start = has_room ? promise->booked : TIME_NEVER;
    Booking *booking =
        booking_new(job, engine->seats, start,
                    has_room ? booking_end(engine, job->class, nullptr, start) : start);
    booking->promised = promise->promised;
    booking->serial = promise->serial;
    engine->serial = MAX(engine->serial, promise->serial);
    promise_list(engine, booking);
}

void engine_restore_usage(Engine *engine, const char *name, double usage, Time as_of)
{
    WITNESS(engine, INPUT_RESTORE_USAGE, .name = name, .amount = usage, .time = as_of);
    ShareNode *leaf = share_tree_leaf(engine->shares, name);
    share_add_usage(engine->shares, leaf, usage, as_of);
    for (uint32_t i = 0; i < engine->running.count; i++) {
        const Booking *booking = HEAP_ITEM(engine->running.entries[i].link, Booking, link);
        const Class *class = booking->job->class;
        if (class->share == leaf && !booking->suspended)
            share_add_running(engine->shares, leaf, class->usage_rate, MAX(as_of, booking->start));
    }
}

void engine_restore_run_time(Engine *engine, const Shape *shape, Duration run_time)
{
    WITNESS(engine, INPUT_RESTORE_RUN_TIME, .shape = shape, .time = run_time);
    history_record(&owner_find(engine, shape->user)->history, &engine->pace, shape, run_time,
                   INFINITY);
}
