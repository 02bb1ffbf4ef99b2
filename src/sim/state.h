/* state.h - a simulation under way: shared by sim.c and attempt.c, and of no use outside them.
 *
 * The engine's id of a job is its place in the workload, from 1.
 */
#pragma once

#include "engine/engine.h"
#include "sim/sim.h"

typedef struct {
    Replay *replay;
    Engine *engine;
    Time now;
    JobState *outcomes; /* of each job, or array as a whole */
    Time *first_starts; /* 1 + that of each array with `holds`; else 0 */

    Heap running;           /* Row, by its end; not those that are suspended */
    Heap reports;           /* of progress, by when the next is due */
    HeapLink *report_links; /* one for each row */
    GHashTable *seats;      /* a running Row to a GBytes of its Seats; null if no node ever fails */

    uint32_t started; /* rows, and not yet added to `progress` */
    atomic_ullong *progress;
} Sim;

static inline const WorkloadJob *job_of(const Sim *sim, JobId id)
{
    return workload_job(sim->replay->workload, id - 1);
}

static inline Row *row_of(const Sim *sim, JobRef ref)
{
    const WorkloadJob *job = job_of(sim, ref.id);
    Row *first = &sim->replay->rows[job->first_row];
    return ref.index == NO_INDEX ? first : first + array_position(&job->details->array, ref.index);
}

/* What the engine has decided. */
void attempt_start(Sim *sim, const Action *action);
void attempt_preempt(Sim *sim, const Action *action);
void attempt_suspend(Sim *sim, Row *row);
void attempt_resume(Sim *sim, Row *row);

/* What it is told: the ends and the reports that are due now, and the loss of a node's jobs. */
void attempts_end(Sim *sim);
void attempts_report(Sim *sim);
void attempts_lose(Sim *sim, uint32_t node);
