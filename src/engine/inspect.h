/* inspect.h - questions to the engine. None of them changes a decision. */
#pragma once

#include "engine/engine.h"

const Settings *engine_settings(const Engine *engine);

/* Pointers last until the next event. */
typedef struct {
    JobState state; /* of an array: array_state() */
    const Shape *shape;
    const Seat *seats;   /* where it runs; else null */
    bool has_promise;    /* it is waiting on one */
    Time promised_start; /* as given; TIME_NEVER if none, or if it holds a place and not a time */
    Time planned_start;  /* of its booking, at or before the promise; TIME_NEVER if none */
    Time estimated_end;  /* once it has begun: by progress and ended elements, else its limit */
    bool suspended;
    const int32_t *counts; /* of an array: its elements in each JobState; else null */
} JobStatus;

/* False if the engine does not know the job. An element of an unfinished array is known even when
 * it has ended. */
bool engine_status(const Engine *engine, JobRef ref, JobStatus *status);

/* When the job would end if it started at the first time that running jobs' limits and promises
 * allow, and ran to its own limit. Past its deadline, that cannot be counted on. */
Time engine_earliest_end(Engine *engine, JobRef ref);

/* ---- Why a job waits ---- */

typedef enum {
    CAUSE_RESOURCES,
    CAUSE_ORDER,
    CAUSE_PROMISE,
    CAUSE_RESERVATION,
    CAUSE_QUOTA,
    CAUSE_DEPENDENCY,
    CAUSE_HELD,
    CAUSE_NOT_BEFORE,
    CAUSE_REQUIREMENTS,
    CAUSE_NODE_DOWN,
    CAUSE_COUNT,
} CauseCode;

const char *cause_code_name(CauseCode code);

typedef struct {
    CauseCode code;
    char *text; /* a plain sentence, with times as distances from now */
} Cause;

/* One of the things that a job is ranked by. */
typedef struct {
    const char *name;
    double value; /* it may be infinite */
    char *text;
} Term;

/* Among the jobs that are free to start, by their ranks of this moment. An array counts as one. */
typedef struct {
    int64_t position, of; /* from 1; both 0 unless it is one of them */
    char *basis;          /* "fair share" */
    GArray *terms;        /* Term, the weightiest first; submit order breaks the ties */
} Standing;

/* The most of each with which the job would find room now, if nothing else about it changed; 0
 * where no smaller request would. Room is not yet a start: other rules may still hold it. */
typedef struct {
    Duration limit;
    int64_t cpus, mem, gpus, nodes;
} FitsNow;

typedef struct {
    GArray *causes;   /* Cause, the weightiest first; empty unless it waits or is suspended */
    GArray *blockers; /* JobRef: the jobs in the way, at most 100 */
    Standing standing;
    FitsNow fits_now;
} Explanation;

/* null if the engine does not know the job. It is true of the state that the last pass left. */
Explanation *engine_explain(Engine *engine, JobRef ref);
void explanation_free(Explanation *explanation); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

/* The first cause alone, cheap enough for every row of a listing. The job must be waiting. */
CauseCode engine_main_cause(Engine *engine, JobRef ref);

typedef enum {
    START_IN_TURN, /* it was the best of the jobs that could start */
    START_PROMISED,
    START_BACKFILLED, /* around the bookings of better jobs */
    START_QUICK,      /* as a job that was expected to be short */
    START_STARVING,   /* it had waited past max_starve */
    START_PREEMPTING,
    START_WAY_COUNT,
} StartWay;

/* One wait: from a job's arrival, or the end of its last attempt, to its start or the present. */
typedef struct {
    Time since, until;
    /* How long each was its first cause. They add up to the wait, but for the time before its
     * class was first judged: before the first pass, or among thousands of different requests. */
    Duration held[CAUSE_COUNT];
    /* The latest stretch in which it was held, blocked or before its begin time; else both 0. */
    Time barred_from, barred_until;
    /* Once it has started: */
    StartWay way;
    const char *basis; /* of its rank, as static text; null for submit order */
    int32_t queue_priority;
} WaitRecord;

/* For an engine that has no job yet. Its copies keep none. */
void engine_keep_waits(Engine *engine);

/* False if none is kept: an element has one only from when it is set apart from its array. */
bool engine_wait_record(const Engine *engine, JobRef ref, WaitRecord *record);

/* Adds what an earlier engine had recorded of a job that is still waiting. */
void engine_restore_wait(Engine *engine, JobRef ref, const WaitRecord *record);

/* ---- The cluster ---- */

typedef struct {
    int64_t cpus, mem; /* granted to running jobs */
    uint64_t cards;    /* that a running job holds or shares */
    int32_t jobs;
    bool drained;
} NodeStatus;

NodeStatus engine_node_status(const Engine *engine, uint32_t node);

typedef struct {
    int64_t waiting, running; /* jobs and elements */
    int64_t promises;
    /* These are 0 unless settings_weigh_queues(). */
    int64_t held[AMOUNT_COUNT];
    int64_t fair_share[AMOUNT_COUNT];   /* among the queues that have jobs */
    int64_t steady_share[AMOUNT_COUNT]; /* if all of them had */
} QueueStatus;

/* Of a queue together with those beneath it. */
QueueStatus engine_queue_status(Engine *engine, const char *queue);

typedef struct {
    const char *name;
    int32_t depth; /* 1 for a child of the root */
    bool is_leaf;
    double shares;
    double usage;                    /* decayed, in the usage expression's units times seconds */
    double perc, tree_usage, factor; /* as the fairshare_ keywords */
    double priority;                 /* of a leaf, as `matchmaker` sees it: lower is better */
} ShareStatus;

/* ShareStatus for each node of the tree below the root, parents first. Unref it. */
GArray *engine_shares(Engine *engine);

/* The const Reservation of each that has not ended, by start. Unref it. */
GPtrArray *engine_reservations(const Engine *engine);
