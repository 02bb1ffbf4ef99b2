/* booking.h - finding room for a job, holding it, and running in it.
 *
 * The searches leave the nodes that they found in engine->seats. `own`, which may be null, is the
 * job's present booking: its room counts as free, and only an earlier start is looked for.
 */
#pragma once

#include "engine/state.h"

bool booking_fits_now(Engine *engine, const Class *class, const Booking *own);

/* The same for one job of a class after another: it passes over the nodes that it found full. */
bool booking_next_fits_now(Engine *engine, Class *class);

/* The earliest start from `from` to `latest`, which are clock times; else TIME_NEVER. */
Time booking_find_by(Engine *engine, const Class *class, Time from, Time latest);

/* The earliest start at or after `from`: a clock time if there is one, else a place in the far
 * time, else TIME_NEVER. */
Time booking_find(Engine *engine, const Class *class, const Booking *own, Time from);

/* When a job that starts at `start` gives its room back at the latest. */
Time booking_end(Engine *engine, const Class *class, const Booking *own, Time start);

/* A booking of `seats` that is not in the calendar yet, nor the job's. Release it with g_free(). */
Booking *booking_new(Job *job, const Seat *seats, Time start, Time end);

Overdraft booking_take(Engine *engine, const Booking *booking);
void booking_give_back(Engine *engine, const Booking *booking);

/* The part of a job's demand that it gives up while it is suspended. */
Demand booking_cpus_only(const Booking *booking);

static inline Duration booking_run_time(const Engine *engine, const Booking *booking)
{
    return (booking->suspended ? booking->suspended_at : engine->now) - booking->start;
}

/* Whether it was started in the pass that is under way, so that nobody has heard of it yet. */
static inline bool booking_is_unlaunched(const Engine *engine, const Booking *booking)
{
    return booking->started_in == engine->passes;
}

/* Runs a job that has stepped out, in a booking that is in the calendar. */
void booking_run(Engine *engine, Booking *booking);

/* The same, and says so with an action. */
void booking_start(Engine *engine, Booking *booking);

/* Counts a running job towards its nodes and its owner's usage, or no longer. */
void booking_count(Engine *engine, Booking *booking, int change);

/* Whether the booking counts among what its owner and its queue hold. */
void booking_hold(Engine *engine, Booking *booking, bool held);

/* Gives back a running job's room, and frees its booking. */
void booking_stop(Engine *engine, Job *job);

/* Makes the job's owner less deserving for the rest of this pass. */
void booking_charge(Engine *engine, const Class *class);
