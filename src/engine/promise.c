#include "engine/promise.h"

#include "engine/booking.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/order/quick.h"
#include "engine/plan.h"

#include <string.h>

Time promise_floor(const Engine *engine, const Class *class, const GList *previous)
{
    if (!previous || !promise_keeps_class_order(class))
        return engine->now;
    return MAX(engine->now, ((const Booking *)previous->data)->start);
}

void promise_list(Engine *engine, Booking *booking)
{
    Class *class = booking->job->class;
    booking->job->booking = booking;
    g_queue_push_tail_link(&engine->promises, &booking->in_order);
    g_queue_push_tail_link(&class->promised, &booking->in_class);
    heap_push(&engine->due, &booking->link, booking->start);
    class->lane->budget->promised += !booking->seized;
}

void promise_unlist(Engine *engine, Booking *booking)
{
    Class *class = booking->job->class;
    booking->job->booking = nullptr;
    g_queue_unlink(&engine->promises, &booking->in_order);
    g_queue_unlink(&class->promised, &booking->in_class);
    heap_remove(&engine->due, &booking->link);
    class->lane->budget->promised -= !booking->seized;
    class_mark_newcomer(class, class->line.count > 0); /* its equals may no longer have to wait */
}

void promise_report_change(Engine *engine, const Job *job)
{
    if (engine->report_rebookings && job_has_promise(job))
        engine_emit(engine, (Action){.kind = ACTION_REBOOK, .ref = job_ref(job)});
}

void promise_withdraw(Engine *engine, Booking *booking)
{
    if (!engine->repair_due)
        booking_give_back(engine, booking);
    booking_hold(engine, booking, false);
    promise_report_change(engine, booking->job);
    promise_unlist(engine, booking);
    engine_room_freed(engine);
    g_free(booking);
}

/* Puts a booking that is out of the calendar back in, on engine->seats. */
static void place(Engine *engine, Booking *booking, Time start, Time end)
{
    booking->start = start;
    booking->end = end;
    memcpy(booking->seats, engine->seats, (size_t)booking->job->class->demand.nodes * sizeof(Seat));
    booking_take(engine, booking);
    heap_rekey(&engine->due, &booking->link, start);
}

static void move_earlier(Engine *engine, Booking *booking, Time start)
{
    booking_give_back(engine, booking);
    place(engine, booking, start, booking_end(engine, booking->job->class, booking, start));
    engine->room_version++;
}

static bool leaves_margin(const Booking *booking)
{
    return booking->job->class->lane->policy->order == ORDER_QUICK;
}

/* Moves a booking that has not been promised a time later, so that quick jobs can pass it. */
static void leave_margin(Engine *engine, Booking *booking)
{
    const Class *class = booking->job->class;
    Duration margin = quick_margin(engine, booking->job, booking->start);
    if (margin == 0 || booking->in_class.next)
        return;
    booking_give_back(engine, booking);
    Time start = booking_find(engine, class, nullptr, booking->start + margin);
    /* Not if something else is booked there, and the promise would be far off. */
    if (start <= booking->start + 2 * margin)
        place(engine, booking, start, booking_end(engine, class, nullptr, start));
    else
        booking_take(engine, booking);
    engine->room_version++;
}

/* Names the time, if the promise has none and one can be vouched for. */
static bool give_time(Engine *engine, Booking *booking)
{
    if (booking->promised != TIME_NEVER || booking->start >= TIME_FAR || engine->overdue > 0 ||
        booking->seized)
        return false;
    if (leaves_margin(booking) && booking->start > engine->now)
        leave_margin(engine, booking);
    booking->promised = booking->start + engine->settings->launch_slack;
    return true;
}

static void announce(Engine *engine, const Booking *booking)
{
    engine_emit(engine, (Action){.kind = ACTION_PROMISE,
                                 .ref = job_ref(booking->job),
                                 .promise = booking->promised});
}

/* Keeps the room at a holder's earliest start, for this pass, from all but quick jobs. */
static void plan_sooner(Engine *engine, const Booking *booking, Time sooner)
{
    /* From the promised time on, the promise itself keeps out whatever starts now. */
    if (sooner != TIME_NEVER)
        plan_make(engine, booking->job, sooner,
                  MIN(sooner + booking->job->class->length, booking->start));
}

void promise_make(Engine *engine, Job *job, Time start)
{
    Booking *booking =
        booking_new(job, engine->seats, start, booking_end(engine, job->class, nullptr, start));
    booking->serial = ++engine->serial;
    booking_take(engine, booking);
    promise_list(engine, booking);
    give_time(engine, booking);
    if (booking->start > start)
        plan_sooner(engine, booking, booking_find(engine, job->class, booking, start));
    announce(engine, booking);
}

void promise_seize(Engine *engine, Booking *booking)
{
    Job *job = booking->job;
    if (job->booking) {
        g_autofree Booking *room = booking;
        booking = job->booking;
        booking_give_back(engine, room);
        memcpy(engine->seats, room->seats, (size_t)job->class->demand.nodes * sizeof(Seat));
        place(engine, booking, room->start, room->end);
        promise_report_change(engine, job);
    } else {
        booking->seized = true;
        booking->serial = ++engine->serial;
        class_line_remove(job->class, job);
        promise_list(engine, booking);
    }
    booking_hold(engine, booking, true);
}

static void start(Engine *engine, Booking *booking)
{
    booking->on_promise = !booking->seized;
    promise_unlist(engine, booking);
    job_step_out(engine, booking->job);
    booking_start(engine, booking);
}

/* TIME_NEVER if it cannot start any sooner than it is booked. */
static Time sooner_start(Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    Time floor = promise_floor(engine, class, booking->in_class.prev);
    if (floor > booking->start)
        floor =
            engine->now; /* they were booked out of order, and the other may be waiting for it */
    /* A filler may start in room that is kept for a place, though it may not be booked there. */
    if (engine->places > 0 && floor == engine->now && booking_fits_now(engine, class, booking))
        return engine->now;
    return booking_find(engine, class, booking, floor);
}

static void sweep(Engine *engine)
{
    for (const GList *link = engine->promises.head; link; link = link->next) {
        Booking *booking = link->data;
        if (booking->start <= engine->now ||
            (leaves_margin(booking) && booking->promised != TIME_NEVER))
            continue;
        Time sooner = sooner_start(engine, booking);
        if (sooner != TIME_NEVER)
            move_earlier(engine, booking, sooner);
        if (sooner == engine->now)
            continue;
        if (give_time(engine, booking))
            announce(engine, booking);
        else if (sooner != TIME_NEVER)
            promise_report_change(engine, booking->job);
    }
}

void promises_keep(Engine *engine)
{
    if (engine->sweep_due)
        sweep(engine);
    engine->sweep_due = false;
    while (heap_least_key(&engine->due) <= engine->now) {
        Booking *booking = HEAP_ITEM(heap_least(&engine->due), Booking, link);
        start(engine, booking);
    }
}

void promises_plan(Engine *engine, const Lane *lane)
{
    for (const GList *link = engine->promises.head, *next; link; link = next) {
        next = link->next;
        Booking *booking = link->data;
        const Class *class = booking->job->class;
        if (class->lane != lane || booking->promised == TIME_NEVER ||
            booking->serial > engine->serial_before_pass)
            continue;
        Time sooner = sooner_start(engine, booking);
        if (sooner == engine->now) {
            move_earlier(engine, booking, sooner);
            start(engine, booking);
        } else {
            plan_sooner(engine, booking, sooner);
        }
    }
}
