/* job.h - the words for a job's life: its name, states, arrays, dependencies and retries. */
#pragma once

#include "model/shape.h"

/* A job or a whole array ("7"), or one element of an array ("7.3"). */
typedef struct {
    JobId id;
    int64_t index;
} JobRef;

constexpr int64_t NO_INDEX = -1;
#define JOB_REF(job_id) ((JobRef){(job_id), NO_INDEX})

bool job_ref_parse(const char *text, JobRef *ref, GError **error);
int job_ref_compare(gconstpointer a, gconstpointer b); /* each points to a JobRef */
ShortText job_ref_text(JobRef ref);

typedef enum {
    JOB_HELD,
    JOB_BLOCKED, /* on a dependency */
    JOB_QUEUED,
    JOB_STARTING, /* placed, but its exec is not confirmed; the engine counts it as running */
    JOB_RUNNING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_TIMED_OUT,
    JOB_OUT_OF_MEMORY,
    JOB_CANCELLED,
    JOB_SKIPPED, /* a dependency can no longer be met */
    JOB_LOST,
    JOB_STATE_COUNT,
} JobState;

static inline bool job_state_is_final(JobState state)
{
    return state >= JOB_SUCCEEDED;
}

const char *job_state_name(JobState state);
bool job_state_parse(const char *name, JobState *state, GError **error);

enum {
    ARRAY_COUNT_MAX = 10000000,
    CHAIN_COUNT_MAX = 10000, /* one failure skips all the rest, one by one */
    ARRAY_CHAIN = -1,        /* as `max_running`: each element needs the one before to succeed */
};

/* The elements first, first + step, ... A count of 0 means that the job is not an array. */
typedef struct {
    int64_t first;
    int32_t step;
    int32_t count;
    int32_t max_running; /* the N of %N; 0 for no bound; or ARRAY_CHAIN */
} ArrayRange;

/* "1-100", "0-99:3", "1-100%10", "1-100%chain" or "7". */
bool array_range_parse(const char *text, ArrayRange *range, GError **error);

static inline int64_t array_index_at(const ArrayRange *range, int32_t position)
{
    return range->first + (int64_t)position * range->step;
}

/* Where `index` stands in the range, from 0; -1 if it is not in it. */
int32_t array_position(const ArrayRange *range, int64_t index);

/* The state of a whole array, from the number of its elements in each. Once all have ended it has
 * succeeded only if they all did. */
JobState array_state(const int32_t counts[JOB_STATE_COUNT]);

typedef enum {
    AFTER_SUCCESS,
    AFTER_ANY,
    AFTER_FAILURE, /* it ran and did not succeed: not cancelled or skipped */
    AFTER_EACH,    /* each element after the success of the parent's element of the same index */
} DependencyKind;

typedef struct {
    DependencyKind kind;
    JobRef parent;
} Dependency;

/* Whether a parent's final state lets the child run. If not, the child is skipped. */
bool dependency_met(DependencyKind kind, JobState outcome);

/* With no state and no exit code named, every failure is retried. A cancelled job never is. */
typedef struct {
    int32_t retries;
    uint32_t states;        /* bit 1 << JobState */
    uint64_t exit_codes[4]; /* bit code % 64 of word code / 64 */
} RetryRules;

/* `retries_used` is 0 when the first attempt ends. */
bool retry_wanted(const RetryRules *rules, int32_t retries_used, JobState outcome, int exit_code);
