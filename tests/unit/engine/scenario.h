/* scenario.h - the real engine in virtual time, with every invariant checked after every pass.
 *
 * Times are in seconds here. The scenario keeps its own record of each job from the engine's
 * actions alone, and the referee judges the engine by those records.
 */
#pragma once

#include "engine/inspect.h"
#include "model/admission.h"

enum { NOT_YET = -1, PARENTS_MAX = 3 };

typedef struct {
    const char *user; /* ann if null */
    const char *account, *queue, *reservation;
    const char *require, *rank, *attrs;
    int cpus, nodes; /* 1 if 0 */
    int gpus, priority;
    int64_t mem, gpu_mem, holds;
    Counter counter;
    int limit;   /* none if 0 */
    int runtime; /* the limit if 0; with neither, until end_job(). It may exceed the limit */
    int begin, deadline, retries;
    bool held, fails;
    const char *array;
    JobId inside;
    Dependency after[PARENTS_MAX];
} Ask;

/* A job, a whole array or an element. */
typedef struct {
    JobRef ref;
    JobState state; /* queued, running or final */
    Seat *seats;
    Shape *shape; /* of its latest attempt */
    Time started, ends;
    Time first_promise, promise; /* TIME_NEVER if none stands */
    bool has_promise, on_promise, cancelled, preempted, suspended;
    Time suspended_at;
    Duration paused, time_left;
    int attempts, retries_used, requeues, displacements, start_order;
} Record;

typedef struct {
    Ask ask;
    Time submitted;
    ArrayRange array;
    Record whole;
    Record *elements;
} Entry;

typedef struct {
    Settings *settings;
    Admission *admission;
    Engine *engine;
    Time now, wake;
    bool pass_due, is_passing;
    GPtrArray *entries; /* by id - 1 */
    GPtrArray *running; /* Record */
    GString *log;       /* of every action */
    int starts, starts_before_pass, breaches, preemptions;
    Breach last_breach;
    bool was_forced; /* so reservations and quotas may be overdrawn */
} Scenario;

Scenario *scenario_new(const char *yaml);
void scenario_free(Scenario *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scenario, scenario_free)

Shape ask_shape(const Ask *ask); /* borrows from the Ask */

JobId try_submit(Scenario *s, Ask ask, GError **error); /* 0 if it is refused */
JobId submit(Scenario *s, Ask ask);
void end_job(Scenario *s, JobId id);
bool reload(Scenario *s, const char *yaml, bool force);

/* Replaces the engine with one that is restored from the records, as a daemon's is. */
void restart(Scenario *s);

/* Takes the actions that a direct call to the engine has left, and notes that a pass is due. */
void take_actions(Scenario *s);

void run_until(Scenario *s, int seconds); /* that instant's ends and pass included */
void run_up_to(Scenario *s, int seconds); /* leaves that instant's pass for after more arrivals */
void run_until_idle(Scenario *s);

static inline Entry *entry_of(const Scenario *s, JobId id)
{
    return s->entries->pdata[id - 1];
}

Record *record_of(const Scenario *s, JobRef ref);
int started_at(const Scenario *s, JobId id);
int promised_at(const Scenario *s, JobId id); /* as first given */
JobState state_of(const Scenario *s, JobRef ref);

/* Asserts that the job has a cause of this kind whose text holds `words`. */
void assert_waits_for(Scenario *s, JobId id, CauseCode code, const char *words);

/* referee.c */
void referee_check_start(const Scenario *s, const Record *record);
void referee_check_victim(const Scenario *s, const Record *record, const Action *action);
void referee_check_state(Scenario *s);
