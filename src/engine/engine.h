/* engine.h - the scheduler's decisions: events in, actions out.
 *
 * Pure and deterministic: no clock, I/O, thread or global. The caller sets the time, reports what
 * happened (all ends, then all arrivals), asks for one pass, and carries out the actions.
 *
 *     engine_advance(engine, now);
 *     engine_end(...); engine_submit(...);
 *     Time wake = engine_pass(engine);
 *     for (Action action; engine_next_action(engine, &action);) ...
 *
 * The engine knows unfinished jobs only. See inspect.h for questions, and restore.h for rebuilding
 * it from a store.
 */
#pragma once

#include "model/job.h"
#include "model/reservation.h"
#include "model/settings.h"

typedef struct Engine Engine;

/* One of a job's nodes. */
typedef struct {
    uint32_t node;  /* index into the settings' nodes */
    uint64_t cards; /* bit i: the node's GPU i */
} Seat;

Engine *engine_new(Settings *settings, Time now); /* takes its own reference */
void engine_free(Engine *engine);                 /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_free)

/* A snapshot, which shares only the settings and so may go to another thread. It lacks the actions
 * that have not been taken, and needs a pass before it is asked about plans or reasons. */
Engine *engine_copy(const Engine *engine);

/* Time never goes back: an earlier `now` is ignored. */
void engine_advance(Engine *engine, Time now);

/* ---- Jobs ---- */

typedef struct {
    Dependency on;
    /* What the engine cannot know, because the parent has left it. Ignored while it is there. */
    JobState outcome;
    const uint8_t *element_outcomes; /* AFTER_EACH: a JobState for each of the child's positions */
} Prerequisite;

/* For a caller that submits one shape many times: it saves the engine looking that up. Zero it,
 * and keep it with the shape, for one engine. */
typedef struct {
    void *class;
    uint64_t epoch;
} ShapeMemo;

/* The engine copies what it keeps. */
typedef struct {
    JobId id;           /* also the job's place in submit order; below 2^39 */
    const Shape *shape; /* after admission */
    ShapeMemo *memo;    /* or null */
    bool held;
    Time submitted;
    Time not_before; /* 0 for at once */
    ArrayRange array;
    const RetryRules *retry; /* or null */
    int32_t retries_used;    /* above 0 only for a job that is restored */
    /* An AFTER_EACH parent is an array with the same indexes as this one. */
    const Prerequisite *after;
    size_t after_count;
} Submission;

/* The refusals that rest on the engine's state: max_queued, and the reservation that a job names.
 * Call it after admission; engine_submit() itself refuses nothing. */
bool engine_accepts(const Engine *engine, const Shape *shape, GError **error);

void engine_submit(Engine *engine, const Submission *submission);

/* Takes back a job that no pass has seen and none depends on, with no action: for a batch that is
 * all or nothing, in reverse order. */
void engine_withdraw(Engine *engine, JobId id);

/* A started job or element is gone, with all its processes. Leads to ACTION_RETRY or _FINISH. */
void engine_end(Engine *engine, JobRef ref, JobState outcome, int exit_code);

/* A started job or element is gone because of ACTION_PREEMPT, or never ran through its node's
 * fault. It waits again in its old place and spends no retry, unless it is to be cancelled. */
void engine_requeue(Engine *engine, JobRef ref);

/* A running job or element says what part of its work it has done, from 0 to 1. */
bool engine_progress(Engine *engine, JobRef ref, double fraction, GError **error);

/* What waits finishes as cancelled. What runs gets ACTION_KILL, and keeps its room until
 * engine_end(). These fail on an unknown job, or on one in a state that does not allow it. */
bool engine_cancel(Engine *engine, JobRef ref, GError **error);
bool engine_hold(Engine *engine, JobRef ref, GError **error);
bool engine_release(Engine *engine, JobRef ref, GError **error);

/* A waiting job or array takes the new shape and keeps its place; it keeps its promise too unless
 * it grew. Of a running job only the limit may change, and an extension that would break a promise
 * or enter a reservation needs `force`. */
bool engine_edit(Engine *engine, JobRef ref, const Shape *shape, Time not_before, bool force,
                 GError **error);

/* An element that has ended, of an array that has not, waits again. To rerun a job or array that
 * has left the engine, restore it (restore.h). */
bool engine_rerun_element(Engine *engine, JobRef ref, GError **error);

/* ---- The cluster. Without `force`, each changes nothing rather than break a promise. ---- */

/* Nodes are matched by name; refused if a running job's node is missing. Waiting jobs that no
 * longer fit wait on with that as their cause; those whose queue is gone fall to the default one.
 */
bool engine_configure(Engine *engine, Settings *settings, bool force, GError **error);

/* A drained node takes no new job. */
bool engine_drain(Engine *engine, uint32_t node, bool force, GError **error);
void engine_resume(Engine *engine, uint32_t node);

/* Also needs `force` if a running job may still hold the room. It goes by itself at its end; jobs
 * still waiting for it are then cancelled, as they are by engine_unreserve(). */
bool engine_reserve(Engine *engine, const Reservation *reservation, bool force, GError **error);
bool engine_unreserve(Engine *engine, const char *name, GError **error);

/* ---- Decisions ---- */

/* Starts and books what it can. Returns when it wants the next pass if nothing else happens. */
Time engine_pass(Engine *engine);

typedef enum {
    ACTION_START,   /* run it on `seats`; for an array, `ref` is the element */
    ACTION_KILL,    /* it was cancelled while running */
    ACTION_PREEMPT, /* end it within `notice`, for `culprit`; then engine_requeue() */
    ACTION_SUSPEND, /* freeze it, for `culprit`. It keeps all but its cpus, and its limit waits */
    ACTION_RESUME,
    ACTION_RETRY,   /* its attempt failed, and it waits again in its old place */
    ACTION_FINISH,  /* it has its final `state`. See below for arrays */
    ACTION_UNBLOCK, /* its dependencies are met */
    ACTION_PROMISE, /* it was given `promise`; store engine_promise() of it */
    ACTION_REBOOK, /* its promise was moved earlier or withdrawn; store the same. Only on request */
    ACTION_BREAK,  /* its `promise` cannot be kept, for `breach`; ACTION_PROMISE may follow */
} ActionKind;

typedef enum {
    BREACH_OVERRUN,  /* a job outlived its limit and grace */
    BREACH_DOWNTIME, /* no pass was made in time: the daemon was down or the machine asleep */
    BREACH_FORCED,   /* an administrator's force, or a node that is gone */
} Breach;

const char *breach_name(Breach breach);

/* ACTION_FINISH comes for each element that ends by itself, and last for the array (NO_INDEX).
 * Elements that were never set apart from their array get none when it is cancelled or skipped as
 * a whole: they end with it, as `rest`. */
typedef struct {
    ActionKind kind;
    JobRef ref;
    JobState state;     /* FINISH; PREEMPT: what it will be, queued or cancelled */
    JobState rest;      /* FINISH of an array */
    JobRef culprit;     /* FINISH as skipped: the parent; PREEMPT, SUSPEND: who gets its room */
    Duration notice;    /* PREEMPT: from SIGTERM to SIGKILL */
    Time promise;       /* PROMISE, BREAK, START; TIME_NEVER if none, or if it has no clock time */
    Breach breach;      /* BREAK */
    const Shape *shape; /* START; it and `seats` last until the next event */
    const Seat *seats;  /* START: one for each of the shape's nodes */
    bool on_promise;    /* START: even one with no clock time; BREAK: it is booked again */
    bool in_order;      /* START: launch only when the START before it has been exec'd */
} Action;

/* Actions come in the order in which they were decided. Take them all after each pass. */
bool engine_next_action(Engine *engine, Action *action);

/* Asks for ACTION_REBOOK, which a store needs and a simulation would only pay for. */
void engine_report_rebookings(Engine *engine);

/* Says that the settings will not change and that nobody will ask for engine_shares(). Usage and
 * run times are then recorded only if a policy reads them. Call it before the first job. */
void engine_run_lean(Engine *engine);
