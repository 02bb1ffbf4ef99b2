/* victims.h - which running jobs make way for a waiting one, so that the least work is lost.
 *
 * The calendar is the judge: victims are lifted out of it on trial, until the job fits. So a
 * preemptor fits around promises, reservations and quotas as any other job does.
 */
#pragma once

#include "engine/preempt/grounds.h"

typedef struct {
    Booking *booking;
    Time old_end;
} Victim;

typedef struct {
    Engine *engine;
    Grounds grounds;
    Time from, latest;     /* the preemptor starts in between */
    int64_t cpus_in_reach; /* of all the jobs that may be displaced */
    GArray *candidates;
    GArray *victims; /* Victim: lifted, and marked as preempted or as waiting to resume */
} Hunt;

/* False if no running job may be displaced; there is then nothing to end. */
bool hunt_begin(Hunt *hunt, Engine *engine, const Grounds *grounds);
void hunt_end(Hunt *hunt);

/* Lifts victims, and returns when the preemptor can start, on engine->seats. If it returns
 * TIME_NEVER, none is lifted. */
Time hunt_lift_victims(Hunt *hunt);
void hunt_put_all_back(Hunt *hunt);

Duration victim_notice(const Engine *engine, const Booking *victim);
