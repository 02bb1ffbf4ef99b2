/* control.h - what users and dependencies do to jobs. On a whole array, each acts on all of it. */
#pragma once

#include "engine/state.h"

/* Gives a final state to the job, unless it runs. Call dependency_deliver() afterwards. */
void control_end_waiting(Engine *engine, Job *job, JobState state, JobRef culprit);

/* Works out again the state of a job that is neither running nor eligible. */
void control_reconsider(Engine *engine, Job *job);

/* The job or element, set apart if need be. null if it is unknown or has ended. */
Job *control_resolve(Engine *engine, JobRef ref, GError **error);

/* The job itself, or a whole array's elements that are apart and then the array. Unref it. */
GPtrArray *control_parts(Job *job);
