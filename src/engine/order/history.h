/* history.h - how long a user's jobs have run, and so how long the next will.
 *
 * A forecast only ever orders jobs. Promises rest on limits.
 */
#pragma once

#include "model/shape.h"

enum { HISTORY_LENGTH = 16 };

typedef struct {
    Duration limit;
    int64_t cpus;
    double log_seconds;
} PastRun;

/* A zeroed History is empty. */
typedef struct {
    PastRun runs[HISTORY_LENGTH];
    uint64_t count; /* ever recorded */
} History;

typedef struct {
    uint64_t basis; /* the history's count + 1 when this was worked out; 0 if it never was */
    double seconds;
} Forecast;

void history_record(History *history, const Shape *shape, Duration run_time);

/* Brings `forecast`, which is for `shape`, up to date, and returns its seconds. */
double history_forecast(const History *history, const Shape *shape, Forecast *forecast);
