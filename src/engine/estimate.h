/* estimate.h - how much is left of a job or an array, by its ended elements and reported progress.
 *
 * Estimates order jobs and inform users. Promises never rest on them.
 */
#pragma once

#include "engine/state.h"

/* Times are in milliseconds, summed over elements. */
typedef struct {
    double held; /* bytes: its running elements' memory, and its --holds */
    double time_run;
    double time_left;    /* 0 if nothing is known */
    double longest_left; /* of one element */
} Outlook;

/* What an array has shown so far. */
typedef struct {
    double time_run;       /* of its ended attempts */
    double time_succeeded; /* of those that succeeded */
    int32_t succeeded;
    int32_t just_ended; /* since pass number `ended_after` */
    uint64_t ended_after;
    double boost_bound; /* the time_run at which it loses its boost; 0 before it has had one */
    Outlook outlook;    /* as of pass number `seen_in` */
    uint64_t seen_in;
} TrackRecord;

void estimate_note_end(const Engine *engine, const Booking *element, bool succeeded);

/* Of a waiting job; of its whole array if it has one. It stands still during a pass. */
Outlook estimate_for_pass(const Engine *engine, const Job *job);

/* How long a waiting job or array would take with the whole cluster to itself; 0 if unknown. */
Duration estimate_least_span(const Engine *engine, const Job *job);

/* Of what is running, at its present pace; else TIME_NEVER. */
Time estimate_end(const Engine *engine, const Job *job);
