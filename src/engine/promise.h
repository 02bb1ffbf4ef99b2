/* promise.h - bookings that stay until their job starts, and never move later. */
#pragma once

#include "engine/state.h"

/* Equal jobs start in order, so none may pass a promised one of its class. When every job has a
 * promise that rule is dropped, as textbook conservative backfilling drops it. */
static inline bool promise_keeps_class_order(const Class *class)
{
    return class->lane->budget->depth != DEPTH_ALL;
}

static inline bool job_has_promise(const Job *job)
{
    return job->booking && job->state != JOB_RUNNING && !job->booking->seized;
}

/* The earliest that a job may be booked behind `previous`, a link of its class's promises. */
Time promise_floor(const Engine *engine, const Class *class, const GList *previous);

/* Promises engine->seats at `start` to a job that has left its class's line. */
void promise_make(Engine *engine, Job *job, Time start);

/* Gives a booking that is in the calendar to a job that has preempted others for it. If the job
 * has a promise, which must be out of the calendar, that moves there instead. Takes `booking`. */
void promise_seize(Engine *engine, Booking *booking);

/* Lists a booking as its job's promise, or no longer; the calendar is left alone. */
void promise_list(Engine *engine, Booking *booking);
void promise_unlist(Engine *engine, Booking *booking);

/* Gives the room back and frees the booking. */
void promise_withdraw(Engine *engine, Booking *booking);

/* Reports that a promise has changed, if that was asked for. */
void promise_report_change(Engine *engine, const Job *job);

/* Moves promises as early as they can go if room was freed, and starts those that are due. */
void promises_keep(Engine *engine);

/* For a lane whose promises leave a margin: starts each holder that fits now, and plans the
 * earliest start of the others. */
void promises_plan(Engine *engine, const Lane *lane);
