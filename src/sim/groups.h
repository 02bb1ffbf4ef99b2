/* groups.h - a replay's waits by width, length and user.
 *
 * Groups come from the workload alone, so that they are the same under any settings.
 */
#pragma once

#include "sim/metrics.h"

typedef enum { BY_WIDTH, BY_LENGTH, BY_USER, AXIS_COUNT } Axis;

typedef struct {
    GPtrArray *names;            /* of all groups, axis after axis; users with most jobs first */
    guint first[AXIS_COUNT + 1]; /* where each axis begins in `names` */
    guint *user_of_shape, *width_of_shape; /* places in `names` */
} Grouping;

Grouping *grouping_new(const Workload *workload);
void grouping_free(Grouping *grouping); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grouping, grouping_free)

typedef struct {
    int64_t jobs;
    double mean_wait, max_wait, mean_bounded_slowdown;
    double cpu_time, share; /* cpu-seconds, and their part of all */
    Account account;        /* of a user only */
} GroupMetrics;

/* One for each of the grouping's names. The replay may be of the workload retimed. */
GroupMetrics *groups_measure(const Grouping *grouping, const Replay *replay);
