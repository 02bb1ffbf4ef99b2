/* metrics.h - the figures that judge a schedule. Times are in seconds.
 *
 * They cover the jobs and elements that ran. A wait is from the submit time to the first start.
 */
#pragma once

#include "sim/sim.h"

typedef struct {
    int64_t jobs, skipped;
    int64_t wide_jobs; /* of a quarter of the machine or more */
    double mean_wait, p99_wait, max_wait, wide_mean_wait;
    double mean_bounded_slowdown;
    double makespan;    /* from the first submit to the last end */
    double utilization; /* of the cpus over the makespan */
} Metrics;

Metrics metrics_measure(const Replay *replay);
