/* job.h - a job's way from submission, through waiting, to its final state.
 *
 * To change what a waiting job waits for: job_step_out(), the change, job_step_in().
 */
#pragma once

#include "engine/state.h"

GHashTable *job_table_new();

static inline Job *job_find(const Engine *engine, JobId id)
{
    return g_hash_table_lookup(engine->jobs, GSIZE_TO_POINTER(id));
}

/* The job, or the element if it has been set apart; else null. */
Job *job_find_ref(const Engine *engine, JobRef ref);

JobRef job_ref(const Job *job);

static inline bool job_is_whole_array(const Job *job)
{
    return job->array && job->position == NO_POSITION;
}

/* Whether nothing but the policy and the room keep it from starting. */
static inline bool job_is_eligible(const Job *job)
{
    return job->state == JOB_QUEUED && !job->sleeping;
}

/* Takes it out of its line and gives up its promise. Its eligible time stops. */
void job_step_out(Engine *engine, Job *job);

/* Works out its state, and puts it where that says. */
void job_step_in(Engine *engine, Job *job);

void job_wake_sleepers(Engine *engine);

/* How long it has been eligible, leaving out time over quota. */
Duration job_eligible_time(const Engine *engine, const Job *job);

/* The part of that since the last job of its class was served. */
Duration job_time_at_front(const Engine *engine, const Job *job);

/* Reports the final state of a job that has stepped out, and frees it. Call
 * dependency_deliver() afterwards. */
void job_finish(Engine *engine, Job *job, JobState state, JobRef culprit);

/* Frees a job that has stepped out, without a word. */
void job_discard(Engine *engine, Job *job);

/* Frees its memory only. */
void job_free(Job *job);
