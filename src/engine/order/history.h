/* history.h - how long jobs have run, and so how long the next will.
 *
 * A forecast orders jobs and sizes margins. What makes a promise safe is limits alone.
 * Times are in milliseconds, as doubles.
 */
#pragma once

#include "model/shape.h"

enum { HISTORY_LENGTH = 16 };

typedef struct {
    Duration limit, run_time;
    int64_t cpus;
} PastRun;

/* One user's latest runs. A zeroed History is empty. */
typedef struct {
    PastRun runs[HISTORY_LENGTH];
    uint64_t count; /* ever recorded */
    double overrun; /* by how much their long runs have outlasted their forecasts, of late */
} History;

/* Everybody's recent runs. A zeroed Pace has seen none. */
typedef struct {
    double mean;
    int32_t count; /* that the mean covers */
} Pace;

/* What a History says about one shape, kept until it has a new run. It may start zeroed. */
typedef struct {
    uint64_t basis; /* the history's count when this was worked out */
    double squares, weights;
} Evidence;

/* `forecast` is what was expected of the run when it started; infinite if that is not known. */
void history_record(History *history, Pace *pace, const Shape *shape, Duration run_time,
                    double forecast);

/* Lets the forecast of a job that starts stand in for a run, while there have been few. */
void pace_expect(Pace *pace, double forecast);

/* The site's unit of time: the mean run time of late. It is never 0. */
static inline double pace_typical(const Pace *pace)
{
    return MAX(pace->mean, 1);
}

/* Above 0, and at most the limit. `evidence` belongs to `shape`, and is brought up to date. */
double history_forecast(const History *history, const Pace *pace, const Shape *shape,
                        Evidence *evidence);
