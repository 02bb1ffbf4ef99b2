/* restore.h - what a store keeps of the engine, and how a new engine gets it back.
 *
 * In this order, before the first pass: drains and reservations (with force); engine_submit() for
 * each unfinished job by id, each array followed at once by its elements; running jobs; promises
 * in the order of their `serial`; usage and run times.
 */
#pragma once

#include "engine/engine.h"

/* An element that had ended, or was waiting apart from its array: held, or between attempts. */
void engine_restore_element(Engine *engine, JobRef ref, JobState state, int32_t retries_used);

typedef struct {
    Time started; /* later by all the time for which it has been suspended */
    const Seat *seats;
    bool cancelled, preempted, suspended;
    bool on_promise; /* as its ACTION_START said */
    Time killed_at;  /* if it is preempted: when its notice runs out */
} Running;

/* A job or element that is running. It gives no action. */
void engine_restore_running(Engine *engine, JobRef ref, const Running *running);

typedef struct {
    int64_t serial;    /* rises with each promise made */
    Time promised;     /* as given; TIME_NEVER if it holds a place */
    Time booked;       /* where it stands in the calendar */
    const Seat *seats; /* one for each of the shape's nodes; they last until the next event */
} Promise;

/* False if the job is not waiting on a promise. */
bool engine_promise(const Engine *engine, JobRef ref, Promise *promise);

/* If its room is no longer there, the first pass rebooks it, and reports it if it is broken. */
void engine_restore_promise(Engine *engine, JobRef ref, const Promise *promise);

/* The usage of a leaf of engine_shares() as it was at `as_of`. Call it once running jobs are back:
 * they are charged from `as_of`, or from their start if that is later. */
void engine_restore_usage(Engine *engine, const char *name, double usage, Time as_of);

/* Tells the predictor of an attempt that ended before this engine was made; oldest first. */
void engine_restore_run_time(Engine *engine, const Shape *shape, Duration run_time);
