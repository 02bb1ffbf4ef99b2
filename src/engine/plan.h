/* plan.h - bookings that may move: each pass makes them afresh.
 *
 * They stay in the calendar after the pass, so that reasons can name them. Whatever frees a waiting
 * job, or changes its class or the calendar, lifts them first.
 */
#pragma once

#include "engine/state.h"

/* Books engine->seats for the job. */
void plan_make(Engine *engine, Job *job, Time start, Time end);
void plans_lift(Engine *engine);

static inline const Seat *plan_seats(const Engine *engine, const Plan *plan)
{
    return &g_array_index(engine->plan_seats, Seat, plan->first_seat);
}

/* null if the job has none. */
const Plan *plan_of(const Engine *engine, const Job *job);
