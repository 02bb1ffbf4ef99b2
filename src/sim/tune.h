/* tune.h - searches for settings that do better on a workload, and judges them on jobs that the
 * search has not seen.
 *
 * The workload is cut in three. The search must keep the limits on each of the first two parts,
 * and the last is the judge's. Settings are tried as text, so what is printed is what was replayed.
 */
#pragma once

#include "sim/experiment.h"

/* The figure may be no worse than `bound`. */
typedef struct {
    const Figure *figure;
    double bound;
    bool is_relative; /* the bound is a multiple of the figure under the current settings */
} Limit;

/* "max_wait=2d", "max_wait<=1.2x" or "utilization>=80%". */
bool limit_parse(const char *text, Limit *limit, GError **error);

typedef struct {
    const Workload *workload;
    const char *path, *text; /* of the current settings */
    const Machine *machine;  /* under those */
    const Figure *aim;
    const Limit *limits;
    size_t limit_count;
    int tries; /* the most settings to replay */
} TuneTask;

typedef enum {
    TUNE_BETTER,      /* on the last part too, by more than luck, and within the limits */
    TUNE_NO_BETTER,   /* the search found nothing better than the current settings */
    TUNE_UNCONFIRMED, /* what it found did not hold on the last part */
    TUNE_INFEASIBLE,  /* neither that nor the current settings keep the limits */
} Verdict;

typedef struct {
    Metrics searched;        /* means over the first two parts */
    Metrics mean, deviation; /* on the last */
} Showing;

typedef struct {
    Verdict verdict;
    int tried;
    guint searched_jobs, judged_jobs;
    char *text;    /* the best settings of the search */
    char *changes; /* what sets them apart, as "policy: easy, no formula" */
    Showing current, found;
    const Limit *broken; /* the first that those settings do not keep; or null */
} Tuning;

/* The most that tune_run() adds to `progress`. */
uint64_t tune_work(const TuneTask *task);

Tuning *tune_run(const TuneTask *task, atomic_ullong *progress, GError **error);
void tuning_free(Tuning *tuning); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tuning, tuning_free)
