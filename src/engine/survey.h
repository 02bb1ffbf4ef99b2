/* survey.h - every job in the engine at once, for whoever plays a snapshot forward. */
#pragma once

#include "engine/inspect.h"

/* A job, an element that is apart from its array, or all the waiting elements that are not. */
typedef struct {
    JobRef ref;         /* of the first, if it stands for several elements */
    const Shape *shape; /* it lasts until the next event */
    JobState state;
    int32_t count, step; /* of the elements that it stands for; else 1 and 0 */
    int32_t queue_priority;
    Time not_before;
    bool can_fit;              /* on the nodes and under the quotas, were they all free */
    bool cancelled, preempted; /* it is running, and has been told to stop */
} Surveyed;

/* Surveyed, in no order: the running jobs, or else all others. Unref it. */
GArray *engine_survey(const Engine *engine, bool running);

Time engine_now(const Engine *engine);

/* Counts an array as one. */
int64_t engine_job_count(const Engine *engine);

/* Rises with each pass, and stays the same in between. */
uint64_t engine_pass_count(const Engine *engine);

/* When a running job is taken to end: at its limit, or as its progress or its array's other
 * elements suggest. With nothing of the kind, it runs as long as its owner's latest jobs did, or an
 * hour if there were none; and at least as long again as it has run. TIME_NEVER while suspended. */
Time engine_assumed_end(const Engine *engine, JobRef ref);

/* The same for the whole run of a job that has not begun. */
Duration engine_assumed_run_time(const Engine *engine, const Shape *shape);
