/* experiment.h - replays on all cores, with error bars.
 *
 * A schedule is chaotic: a job that arrives a second later can move thousands of others. So a
 * workload is also replayed with its arrivals slightly shaken, which shows how much of a figure is
 * luck. Every experiment gets the same shakes, and results do not depend on the number of cores.
 */
#pragma once

#include "sim/groups.h"

enum { SHAKES_DEFAULT = 8 };

/* What is tried unless others are named: presets that suit any workload, and preempt nothing. */
#define USUAL_PRESETS "balanced", "fcfs", "firstfit", "easy", "conservative", "fairshare", "drf"

typedef struct {
    /* What to replay; all borrowed. */
    const Workload *workload;
    const Machine *machine;
    const Grouping *grouping; /* or null */
    int shakes;
    bool keeps_replay;

    /* Of the workload as it is. */
    Replay *replay; /* if it is kept */
    Metrics metrics;
    GroupMetrics *groups; /* if there is a grouping */

    /* Over that replay and the shaken ones; only their `figures` are set. */
    Metrics mean, deviation;
    double *group_deviations; /* of each group's mean wait */
} Experiment;

/* Adds to `progress` as sim_run() does. */
void experiments_run(Experiment *const *experiments, size_t count, atomic_ullong *progress);
void experiment_clear(Experiment *experiment);

/* Each job comes later by a random time of up to a minute, and up to a hundredth of the mean run
 * time. It still comes after its parents and its owner's earlier jobs. */
Workload *workload_shaken(const Workload *workload, uint32_t seed);
