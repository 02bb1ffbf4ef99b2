/* sim.h - replays a workload on the engine, under a virtual clock.
 *
 * It makes no decision: it tells the engine what ends and arrives, and writes down what starts.
 * Reentrant: simulations on several threads may share a Workload.
 */
#pragma once

#include "base/heap.h"
#include "sim/fit.h"

typedef enum { ENDING_OWN, ENDING_PREEMPTED, ENDING_LOST } Ending;

/* What became of a job or element. */
typedef struct {
    Time start;           /* of its first attempt that was not taken away; else of its last */
    Time last_start, end; /* of the last stretch in which it ran */
    Time promised;        /* the first start that it was promised, or TIME_NEVER */
    Time due;             /* the promise that stands while it waits, or TIME_NEVER */
    HeapLink running;
    uint32_t job;         /* its place in the workload */
    int32_t attempts;     /* 0 if it never ran, and then the times mean nothing */
    uint16_t completed;   /* the attempts that were neither preempted nor lost */
    uint8_t state;        /* JobState */
    unsigned ending : 2;  /* Ending, of the attempt under way */
    bool has_promise : 1; /* even one with no time */
    bool is_split : 1;    /* it has earlier stretches */
} Row;

typedef struct {
    uint32_t row;
    Time start, end;
} Stretch;

/* Sums over the jobs of one shape. */
typedef struct {
    double held_mem_time; /* byte-seconds */
    int64_t deadlines, deadlines_missed;
} Account;

typedef struct {
    const Workload *workload; /* borrowed */
    int64_t cpus;
    GArray *fitted;            /* Fitted, for each of the workload's shapes */
    Account *accounts;         /* the same */
    Row *rows;                 /* see WorkloadJob's first_row */
    GArray *earlier_stretches; /* Stretch: runs before a retry, a preemption or a suspension */
    Tally tally;               /* the reader's and the simulation's */
    int64_t rows_run, promises_made, promises_broken, preemptions;
    double work_lost; /* cpu-seconds of attempts that were preempted or lost */
} Replay;

/* Rows are added to `progress` as they start, for another thread to read. */
Replay *sim_run(const Workload *workload, const Machine *machine, atomic_ullong *progress);

void replay_free(Replay *replay); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

/* As admitted; null if it was refused. */
static inline const Shape *replay_shape(const Replay *replay, const WorkloadJob *job)
{
    return g_array_index(replay->fitted, Fitted, job->shape).shape;
}

/* How long each attempt of an admitted job runs. */
static inline Duration replay_runtime(const Replay *replay, const WorkloadJob *job)
{
    return MIN(job->runtime, replay_shape(replay, job)->limit);
}

/* How long a row ran, without the attempts that were taken away and run again. */
static inline Duration replay_ran(const Replay *replay, const Row *row)
{
    const WorkloadJob *job = workload_job(replay->workload, row->job);
    return row->completed > 0 ? replay_runtime(replay, job) * row->completed
                              : row->end - row->start;
}
