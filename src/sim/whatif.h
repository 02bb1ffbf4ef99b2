/* whatif.h - the queue's future under a change, beside its future without it. */
#pragma once

#include "sim/future.h"

/* Each part may be missing. */
typedef struct {
    Settings *settings;
    char **drain, **resume; /* nodes, by name */
    int64_t fewer_nodes;    /* so many of the last that are in use are drained */
    const GArray *cancel;   /* JobRef */
    const Shape *job;       /* to be submitted; it has not been admitted yet */
    ArrayRange array;
    const char *const *groups; /* of its owner */
    Duration steady;           /* for both futures: see Play's steady_until */
} Change;

/* A start is TIME_NEVER if the job would never start. */
typedef struct {
    JobRef ref;
    const char *user;
    int64_t cpus;
    Time before, after;
} Shift;

/* Over the jobs that start in both futures, but for `never`. Waits are counted from now. */
typedef struct {
    double total_wait;
    Duration longest_wait;
    int64_t never;
} Waiting;

typedef struct {
    const char *user; /* null for everybody */
    int64_t jobs, in_both;
    int64_t sooner, later;
    Waiting before, after;
} Impact;

typedef struct {
    Time now;
    GArray *shifts; /* Shift of each job and element that was compared, by id */
    Impact all;
    GArray *users;    /* Impact, by name */
    int64_t unplayed; /* jobs that are left out, because the allowance ran out first */
    Time job_start;   /* of the extra job; TIME_NEVER if there is none, or it did not start */
    bool is_complete;
    int64_t promises_broken; /* by the change */
    int64_t preemptions_before, preemptions_after;
    GStringChunk *names;
} Comparison;

/* Uses the snapshot up. Each future has an allowance of its own. */
Comparison *whatif_compare(Engine *snapshot, const Change *change, const Allowance allowances[2],
                           GError **error);
void comparison_free(Comparison *comparison); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* Keeps of the shifts only the `most` largest each way, largest first, and one for each array. */
void comparison_keep_largest(Comparison *comparison, guint most);

/* How much later the job starts: 0 if under a second either way, and vast if one is never. */
Duration shift_delay(const Shift *shift);

/* Appends `count` copies of the node `like`, or else of the first, to settings that no engine
 * holds.
 */
bool whatif_add_nodes(Settings *settings, const char *like, int64_t count, GError **error);
