#include "engine/preempt/suspend.h"

#include "engine/booking.h"
#include "engine/job.h"

/* What is left of the job, as a class that asks for cpus on its own nodes. Free its choices. */
static Class remainder_of(const Engine *engine, const Booking *booking)
{
    Class rest = *booking->job->class;
    uint32_t *nodes = g_new(uint32_t, rest.demand.nodes);
    for (int32_t i = 0; i < rest.demand.nodes; i++)
        nodes[i] = booking->seats[i].node;
    rest.demand = booking_cpus_only(booking);
    rest.demand.choices = nodes;
    rest.demand.choice_count = (uint32_t)rest.demand.nodes;
    rest.demand.is_seated = true;
    rest.never_fits = false;
    if (rest.length != LENGTH_ENDLESS)
        rest.length = MAX(1, rest.length - booking_run_time(engine, booking));
    return rest;
}

bool suspend_book_resumption(Engine *engine, Booking *booking)
{
    Class rest = remainder_of(engine, booking);
    booking_give_back(engine, booking);
    Time resumes = booking_find(engine, &rest, nullptr, engine->now);
    /* If its node has shrunk under it, it can only run on as the others there do. */
    resumes = resumes == TIME_NEVER ? engine->now : resumes;
    booking->resumes = MAX(resumes, 1);
    booking->end = booking_end(engine, &rest, nullptr, resumes);
    g_free((uint32_t *)rest.demand.choices);
    return booking_take(engine, booking) == OVER_NOTHING;
}

static void set_suspended(Engine *engine, Booking *booking, bool suspended)
{
    booking_count(engine, booking, -1);
    booking->suspended = suspended;
    booking_count(engine, booking, 1);
}

void suspend_begin(Engine *engine, Booking *booking)
{
    booking->suspended_at = engine->now;
    set_suspended(engine, booking, true);
    g_ptr_array_add(engine->suspended, booking);
}

static void hasten(Engine *engine, Booking *booking)
{
    Class rest = remainder_of(engine, booking);
    g_autofree Booking *own =
        booking_new(booking->job, booking->seats, booking->resumes, booking->end);
    Time sooner = booking_fits_now(engine, &rest, own)
                      ? engine->now
                      : booking_find(engine, &rest, own, engine->now);
    if (sooner != TIME_NEVER) {
        booking_give_back(engine, booking);
        booking->resumes = MAX(sooner, 1);
        booking->end = booking_end(engine, &rest, own, sooner);
        booking_take(engine, booking);
        heap_rekey(&engine->running, &booking->link, booking->end);
        engine->room_version++;
    }
    g_free((uint32_t *)rest.demand.choices);
}

static void resume(Engine *engine, Booking *booking)
{
    booking_give_back(engine, booking);
    booking->start += engine->now - booking->suspended_at;
    booking->resumes = 0;
    booking_take(engine, booking);
    set_suspended(engine, booking, false);
    engine_emit(engine, (Action){.kind = ACTION_RESUME, .ref = job_ref(booking->job)});
}

void suspend_resume_due(Engine *engine)
{
    for (guint i = 0; i < engine->suspended->len;) {
        Booking *booking = engine->suspended->pdata[i];
        if (engine->sweep_due && booking->resumes > engine->now)
            hasten(engine, booking);
        if (booking->resumes <= engine->now)
            resume(engine, g_ptr_array_steal_index(engine->suspended, i));
        else
            i++;
    }
}

Time suspend_next_resumption(const Engine *engine)
{
    Time next = TIME_NEVER;
    for (guint i = 0; i < engine->suspended->len; i++)
        next = MIN(next, ((const Booking *)engine->suspended->pdata[i])->resumes);
    return next;
}

static bool cpus_are_overdrawn(const Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    for (int32_t i = 0; i < class->demand.nodes; i++)
        if (calendar_free_at(class->lane->calendar, booking->seats[i].node, RESOURCE_CPUS,
                             MAX(engine->now, booking->resumes)) < 0)
            return true;
    return false;
}

bool suspend_repair(Engine *engine)
{
    bool sound = true;
    for (guint i = 0; i < engine->suspended->len; i++) {
        Booking *booking = engine->suspended->pdata[i];
        if (booking->resumes == booking->end || cpus_are_overdrawn(engine, booking)) {
            sound &= suspend_book_resumption(engine, booking);
            heap_rekey(&engine->running, &booking->link, booking->end);
        }
    }
    return sound;
}
