#include "sim/sim.h"

#include "engine/engine.h"

#include <signal.h>

/* The clock stops here, far past any real log, so that no sum of times can overflow. */
#define HORIZON (1000 * TIME_MAX)

static const Reason cut_at_limit = {"cut_at_limit", "overran their limit, and were cut there",
                                    false};
static const Reason queue_refused = {"queue_refused", "were refused on arrival", true};
static const Reason dependency_failed = {"dependency", "had a dependency that was not met", true};
static const Reason never_started = {"never_started", "were held, or never had their turn", true};

/* The engine's id of a job is its place in the workload, from 1. */
typedef struct {
    Replay *replay;
    Engine *engine;
    Time now;
    Heap running;       /* Row, by its end */
    JobState *outcomes; /* of each job, or array as a whole */
    uint32_t started;   /* and not yet added to `progress` */
    atomic_ullong *progress;
} Sim;

static const WorkloadJob *job_of(const Sim *sim, JobId id)
{
    return workload_job(sim->replay->workload, id - 1);
}

static Row *row_of(const Sim *sim, JobRef ref)
{
    const WorkloadJob *job = job_of(sim, ref.id);
    Row *first = &sim->replay->rows[job->first_row];
    return ref.index == NO_INDEX ? first : first + array_position(&job->details->array, ref.index);
}

/* ---- Events ---- */

static void end_attempt(Sim *sim, Row *row)
{
    heap_remove(&sim->running, &row->running);
    JobRef ref = JOB_REF(row->job + 1);
    const WorkloadJob *job = job_of(sim, ref.id);
    ref.index = workload_job_index(job, (uint32_t)(row - sim->replay->rows) - job->first_row);
    int exit_code = job->details ? job->details->exit_code : 0;
    if (replay_runtime(sim->replay, job) < job->runtime)
        engine_end(sim->engine, ref, JOB_TIMED_OUT, 128 + SIGTERM);
    else
        engine_end(sim->engine, ref, exit_code == 0 ? JOB_SUCCEEDED : JOB_FAILED, exit_code);
}

static void skip(Sim *sim, JobId id, const Reason *reason, const char *why)
{
    const WorkloadJob *job = job_of(sim, id);
    TallyEntry *entry = tally_add(&sim->replay->tally, reason, workload_job_rows(job));
    if (!entry->example)
        entry->example = g_strdup_printf("job %s: %s", job->id, why);
    /* Nothing else in a simulation cancels a job. */
    sim->outcomes[id - 1] = JOB_CANCELLED;
    for (uint32_t i = 0; i < workload_job_rows(job); i++)
        sim->replay->rows[job->first_row + i].state = JOB_CANCELLED;
}

/* What the engine has to be told of a parent that may have left it. `owned` keeps the memory. */
static Prerequisite prerequisite(const Sim *sim, Dependency on, GPtrArray *owned)
{
    Prerequisite after = {.on = on, .outcome = sim->outcomes[on.parent.id - 1]};
    if (on.parent.index != NO_INDEX)
        after.outcome = row_of(sim, on.parent)->state;
    if (on.kind == AFTER_EACH) {
        const WorkloadJob *parent = job_of(sim, on.parent.id);
        uint8_t *outcomes = g_malloc(workload_job_rows(parent));
        for (uint32_t i = 0; i < workload_job_rows(parent); i++)
            outcomes[i] = (uint8_t)sim->replay->rows[parent->first_row + i].state;
        g_ptr_array_add(owned, outcomes);
        after.element_outcomes = outcomes;
    }
    return after;
}

static void submit_with_details(Sim *sim, Submission submission, const JobDetails *details)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    g_autofree Prerequisite *after = g_new(Prerequisite, details->after_count);
    for (size_t i = 0; i < details->after_count; i++)
        after[i] = prerequisite(sim, details->after[i].on, owned);
    submission.after = after;
    submission.after_count = details->after_count;
    submission.held = details->held;
    submission.not_before = details->not_before;
    submission.array = details->array;
    submission.retry = details->retry.retries > 0 ? &details->retry : NULL;
    engine_submit(sim->engine, &submission);
}

static void arrive(Sim *sim, JobId id)
{
    const WorkloadJob *job = job_of(sim, id);
    Fitted *fitted = &g_array_index(sim->replay->fitted, Fitted, job->shape);
    sim->outcomes[id - 1] = JOB_QUEUED;
    for (uint32_t i = 0; i < workload_job_rows(job); i++)
        sim->replay->rows[job->first_row + i] = (Row){.job = (uint32_t)id - 1,
                                                      .promised = TIME_NEVER,
                                                      .due = TIME_NEVER,
                                                      .state = JOB_QUEUED};
    if (!fitted->shape) {
        skip(sim, id, fitted->reason, fitted->refusal);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (!engine_accepts(sim->engine, fitted->shape, &error)) {
        skip(sim, id, &queue_refused, error->message);
        return;
    }
    for (const Reason *const *change = fitted->changes; *change; change++)
        tally_add(&sim->replay->tally, *change, workload_job_rows(job));
    Submission submission = {
        .id = id, .shape = fitted->shape, .memo = &fitted->memo, .submitted = job->submit};
    if (job->details)
        submit_with_details(sim, submission, job->details);
    else
        engine_submit(sim->engine, &submission);
}

/* ---- Actions ---- */

static void start(Sim *sim, JobRef ref)
{
    const WorkloadJob *job = job_of(sim, ref.id);
    Row *row = row_of(sim, ref);
    if (row->attempts++ == 0) {
        row->start = sim->now;
        if (++sim->started == 1024) {
            atomic_fetch_add(sim->progress, sim->started);
            sim->started = 0;
        }
    } else {
        Attempt earlier = {(uint32_t)(row - sim->replay->rows), row->last_start, row->end};
        g_array_append_val(sim->replay->earlier_attempts, earlier);
    }
    row->last_start = sim->now;
    sim->replay->promises_broken += sim->now > row->due;
    row->due = TIME_NEVER;
    row->has_promise = false;

    row->end = sim->now + replay_runtime(sim->replay, job);
    heap_push(&sim->running, &row->running, row->end);
}

static void finish(Sim *sim, const Action *action)
{
    const WorkloadJob *job = job_of(sim, action->ref.id);
    bool is_whole = action->ref.index == NO_INDEX;
    if (is_whole)
        sim->outcomes[action->ref.id - 1] = action->state;
    if (!is_whole || !workload_job_is_array(job)) {
        row_of(sim, action->ref)->state = action->state;
        return;
    }
    Row *rows = &sim->replay->rows[job->first_row];
    for (uint32_t i = 0; i < workload_job_rows(job); i++)
        if (!job_state_is_final(rows[i].state))
            rows[i].state = action->rest;
}

/* A promise is held against the start as it was first given, whatever the engine says later. So
 * ACTION_BREAK is not needed: a breach shows as a late start, or as none. */
static void promise(Sim *sim, Row *row, Time time)
{
    sim->replay->promises_made += !row->has_promise; /* a place may be given its time later */
    row->has_promise = true;
    if (row->due == TIME_NEVER)
        row->due = time;
    if (row->promised == TIME_NEVER)
        row->promised = time;
}

static void take_actions(Sim *sim)
{
    for (Action action; engine_next_action(sim->engine, &action);) {
        if (action.kind == ACTION_START) {
            start(sim, action.ref);
        } else if (action.kind == ACTION_FINISH) {
            finish(sim, &action);
        } else if (action.kind == ACTION_PROMISE) {
            promise(sim, row_of(sim, action.ref), action.promise);
        }
    }
}

/* ---- The clock ---- */

/* A job that takes no time ends in a second round of the same instant. */
static void run_clock(Sim *sim)
{
    const Workload *workload = sim->replay->workload;
    guint arrived = 0;
    for (Time wake = TIME_NEVER;;) {
        Time arrival =
            arrived < workload->jobs->len ? workload_job(workload, arrived)->submit : TIME_NEVER;
        sim->now = MIN(MIN(wake, arrival), heap_least_key(&sim->running));
        if (sim->now > HORIZON)
            return;
        engine_advance(sim->engine, sim->now);
        while (heap_least_key(&sim->running) == sim->now)
            end_attempt(sim, HEAP_ITEM(heap_least(&sim->running), Row, running));
        take_actions(sim); /* an arrival may depend on what has just ended */
        while (arrived < workload->jobs->len &&
               workload_job(workload, arrived)->submit == sim->now) {
            arrive(sim, ++arrived);
            if (job_of(sim, arrived)->details)
                take_actions(sim); /* it may be skipped at once, and be the next one's parent */
        }
        wake = engine_pass(sim->engine);
        take_actions(sim);
    }
}

static void close_accounts(Replay *replay)
{
    for (uint32_t i = 0; i < replay->workload->rows; i++) {
        const Row *row = &replay->rows[i];
        replay->promises_broken += row->due != TIME_NEVER;
        if (row->state == JOB_TIMED_OUT)
            tally_add(&replay->tally, &cut_at_limit, 1);
        else if (row->state == JOB_SKIPPED)
            tally_add(&replay->tally, &dependency_failed, 1);
        else if (row->attempts == 0 && row->state != JOB_CANCELLED)
            tally_add(&replay->tally, &never_started, 1);
    }
}

Replay *sim_run(const Workload *workload, const Machine *machine, atomic_ullong *progress)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){
        .workload = workload,
        .cpus = machine_cpus(machine),
        .fitted = fit_shapes(workload, machine),
        .rows = g_new(Row, workload->rows),
        .earlier_attempts = g_array_new(FALSE, FALSE, sizeof(Attempt)),
    };
    tally_add_all(&replay->tally, &workload->tally);

    Time first_arrival = workload->jobs->len > 0 ? workload_job(workload, 0)->submit : 0;
    g_autoptr(Engine) engine = engine_new(machine->settings, first_arrival);
    engine_run_lean(engine);
    g_autofree JobState *outcomes = g_new(JobState, workload->jobs->len);
    Sim sim = {.replay = replay, .engine = engine, .outcomes = outcomes, .progress = progress};
    run_clock(&sim);
    atomic_fetch_add(progress, sim.started);
    close_accounts(replay);
    heap_clear(&sim.running);
    return replay;
}

void replay_free(Replay *replay)
{
    if (!replay)
        return;
    tally_clear(&replay->tally);
    g_array_unref(replay->earlier_attempts);
    g_free(replay->rows);
    g_array_unref(replay->fitted);
    g_free(replay);
}
