/* generate.h - a made-up workload with the features of real ones that matter to a scheduler.
 *
 * A few users send most jobs. Each has habits: kinds of job with a width that is a power of two, a
 * usual run time, and a round limit well above it. Jobs come in bursts, most of them by day.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef struct {
    uint32_t seed; /* the same recipe always gives the same workload */
    int64_t jobs;
    int64_t cpus;
    double load; /* the work that arrives, as a share of what the cpus can do meanwhile */
} Recipe;

/* As JSON Lines, in submit order. The caller checks the stream for errors. */
void generate_workload(const Recipe *recipe, FILE *out);
