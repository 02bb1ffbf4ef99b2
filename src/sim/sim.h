/* sim.h - replays a workload on the engine, under a virtual clock.
 *
 * It makes no decision: it tells the engine what ends and arrives, and writes down what starts.
 * Reentrant: simulations on several threads may share a Workload.
 */
#pragma once

#include "base/heap.h"
#include "sim/fit.h"

/* What became of a job or element. */
typedef struct {
    Time start;           /* of its first attempt */
    Time last_start, end; /* of its last */
    Time promised;        /* the first start that it was promised, or TIME_NEVER */
    Time due;             /* the promise that stands while it waits, or TIME_NEVER */
    HeapLink running;
    uint32_t job;     /* its place in the workload */
    int32_t attempts; /* 0 if it never ran, and then the times mean nothing */
    uint8_t state;    /* JobState */
    bool has_promise; /* even one with no time */
} Row;

typedef struct {
    uint32_t row;
    Time start, end;
} Attempt;

typedef struct {
    const Workload *workload; /* borrowed */
    int64_t cpus;
    GArray *fitted;           /* Fitted, for each of the workload's shapes */
    Row *rows;                /* see WorkloadJob's first_row */
    GArray *earlier_attempts; /* Attempt: those that were not their row's last */
    Tally tally;              /* the reader's and the simulation's */
    int64_t promises_made, promises_broken;
} Replay;

/* Rows are added to `progress` as they start, for another thread to read. */
Replay *sim_run(const Workload *workload, const Machine *machine, atomic_ullong *progress);

void replay_free(Replay *replay); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

/* As admitted; NULL if it was refused. */
static inline const Shape *replay_shape(const Replay *replay, const WorkloadJob *job)
{
    return g_array_index(replay->fitted, Fitted, job->shape).shape;
}

/* How long each attempt of an admitted job runs. */
static inline Duration replay_runtime(const Replay *replay, const WorkloadJob *job)
{
    return MIN(job->runtime, replay_shape(replay, job)->limit);
}
