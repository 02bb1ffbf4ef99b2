#include "sim/state.h"

#include "base/table_memory.h"

/* The clock stops here, far past any real log, so that no sum of times can overflow. */
#define HORIZON (1000 * TIME_MAX)

static const Reason cut_at_limit = {"cut_at_limit", "overran their limit, and were cut there",
                                    false};
static const Reason queue_refused = {"queue_refused", "were refused on arrival", true};
static const Reason dependency_failed = {"dependency", "had a dependency that was not met", true};
static const Reason never_started = {"never_started", "were held, or never had their turn", true};

static const Reason preempted = {"preempted", "were preempted and cancelled", false};
static const Reason lost = {"lost", "were lost with their node, and not tried again", false};
static const Reason node_unknown = {
    "node_unknown", "outages were of a node that the machine lacks, and were left out", false};

/* ---- Arrivals ---- */

static void skip(Sim *sim, JobId id, const Reason *reason, const char *why)
{
    const WorkloadJob *job = job_of(sim, id);
    TallyEntry *entry = tally_add(&sim->replay->tally, reason, workload_job_rows(job));
    if (!entry->example)
        entry->example = g_strdup_printf("job %s: %s", job->id, why);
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
            outcomes[i] = sim->replay->rows[parent->first_row + i].state;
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
    submission.retry = details->retry.retries > 0 ? &details->retry : nullptr;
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
    g_autoptr(GError) error = nullptr;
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
        if (action.kind == ACTION_START)
            attempt_start(sim, &action);
        else if (action.kind == ACTION_FINISH)
            finish(sim, &action);
        else if (action.kind == ACTION_PROMISE)
            promise(sim, row_of(sim, action.ref), action.promise);
        else if (action.kind == ACTION_PREEMPT)
            attempt_preempt(sim, &action);
        else if (action.kind == ACTION_SUSPEND)
            attempt_suspend(sim, row_of(sim, action.ref));
        else if (action.kind == ACTION_RESUME)
            attempt_resume(sim, row_of(sim, action.ref));
    }
}

/* ---- Outages ---- */

typedef struct {
    Time at;
    uint32_t node;
    int step; /* 1 as an outage begins, and -1 as it ends */
} NodeEvent;

typedef struct {
    GArray *events; /* NodeEvent, by time */
    guint next;
    int *depths; /* of each node: how many outages it is in */
} Outages;

static int by_time(gconstpointer a, gconstpointer b)
{
    Time first = ((const NodeEvent *)a)->at, second = ((const NodeEvent *)b)->at;
    return (first > second) - (first < second);
}

static GArray *list_node_events(Replay *replay, const GArray *nodes)
{
    const GArray *outages = replay->workload->outages;
    GArray *events = g_array_new(FALSE, FALSE, sizeof(NodeEvent));
    for (guint i = 0; i < outages->len; i++) {
        const Outage *outage = &g_array_index(outages, Outage, i);
        uint32_t node = 0;
        while (node < nodes->len &&
               !g_str_equal(g_array_index(nodes, NodeSpec, node).name, outage->node))
            node++;
        if (node == nodes->len)
            tally_add(&replay->tally, &node_unknown, 1);
        else
            g_array_append_vals(
                events, ((NodeEvent[]){{outage->start, node, 1}, {outage->end, node, -1}}), 2);
    }
    g_array_sort(events, by_time);
    return events;
}

static Time next_node_event(const Outages *outages)
{
    return outages->next < outages->events->len
               ? g_array_index(outages->events, NodeEvent, outages->next).at
               : TIME_NEVER;
}

static void change_nodes(Sim *sim, Outages *outages)
{
    while (next_node_event(outages) == sim->now) {
        NodeEvent event = g_array_index(outages->events, NodeEvent, outages->next++);
        outages->depths[event.node] += event.step;
        if (event.step > 0) {
            engine_drain(sim->engine, event.node, true, nullptr);
            take_actions(sim);
            attempts_lose(sim, event.node);
        } else if (outages->depths[event.node] == 0) {
            engine_resume(sim->engine, event.node);
        }
    }
}

/* ---- The clock ---- */

/* A job that takes no time, or is preempted with no notice, ends in a second round of the same
 * instant. */
static void run_clock(Sim *sim, Outages *outages)
{
    const Workload *workload = sim->replay->workload;
    guint arrived = 0;
    for (Time wake = TIME_NEVER;;) {
        Time arrival =
            arrived < workload->jobs->len ? workload_job(workload, arrived)->submit : TIME_NEVER;
        Time rare = MIN(next_node_event(outages), heap_least_key(&sim->reports));
        sim->now = MIN(MIN(wake, arrival), MIN(rare, heap_least_key(&sim->running)));
        if (sim->now > HORIZON)
            return;
        engine_advance(sim->engine, sim->now);
        attempts_end(sim);
        if (rare == sim->now) {
            change_nodes(sim, outages);
            attempts_report(sim);
        }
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

/* An array's deadline and what it holds are those of the whole. */
static void close_job(const Sim *sim, guint place, const Shape *asked)
{
    const WorkloadJob *job = workload_job(sim->replay->workload, place);
    const Row *rows = &sim->replay->rows[job->first_row];
    Time end = 0;
    bool all_ran = true;
    for (uint32_t i = 0; i < workload_job_rows(job); i++) {
        end = MAX(end, rows[i].end);
        all_ran &= rows[i].completed > 0;
    }
    Account *account = &sim->replay->accounts[job->shape];
    account->deadlines += asked->deadline > 0;
    account->deadlines_missed += asked->deadline > 0 && (!all_ran || end > asked->deadline);
    if (sim->first_starts[place] > 0)
        account->held_mem_time +=
            (double)asked->holds * (double)(end - (sim->first_starts[place] - 1)) / SECOND;
}

static const Reason *reason_of(const Row *row)
{
    switch (row->state) {
    case JOB_TIMED_OUT:
        return &cut_at_limit;
    case JOB_SKIPPED:
        return &dependency_failed;
    case JOB_LOST:
        return &lost;
    case JOB_CANCELLED: /* if it never ran, it was counted when it was refused */
        return row->attempts > 0 ? &preempted : nullptr;
    default:
        return row->attempts == 0 ? &never_started : nullptr;
    }
}

static bool is_judged_whole(const Shape *asked)
{
    return asked->deadline > 0 || asked->holds > 0;
}

static void close_accounts(const Sim *sim)
{
    Replay *replay = sim->replay;
    const Workload *workload = replay->workload;
    for (const Row *row = replay->rows; row < replay->rows + workload->rows; row++) {
        replay->promises_broken += row->due != TIME_NEVER;
        replay->rows_run += row->attempts > 0;
        if (reason_of(row))
            tally_add(&replay->tally, reason_of(row), 1);
    }
    bool has_any = false;
    for (guint i = 0; i < workload->shapes->len; i++)
        has_any |= is_judged_whole(workload->shapes->pdata[i]);
    for (guint i = 0; has_any && i < workload->jobs->len; i++) {
        const Shape *asked = workload->shapes->pdata[workload_job(workload, i)->shape];
        if (is_judged_whole(asked))
            close_job(sim, i, asked);
    }
}

Replay *sim_run(const Workload *workload, const Machine *machine, atomic_ullong *progress)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){
        .workload = workload,
        .cpus = machine_cpus(machine),
        .fitted = fit_shapes(workload, machine),
        .accounts = g_new0(Account, workload->shapes->len),
        .rows = g_new(Row, workload->rows),
        .earlier_stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)),
    };
    table_memory_advise(replay->rows, workload->rows * sizeof(Row));
    tally_add_all(&replay->tally, &workload->tally);

    g_autoptr(GArray) events = list_node_events(replay, machine->settings->nodes);
    g_autofree int *depths = g_new0(int, machine->settings->nodes->len);
    Outages outages = {.events = events, .depths = depths};

    Time first_arrival = workload->jobs->len > 0 ? workload_job(workload, 0)->submit : 0;
    g_autoptr(Engine) engine =
        engine_new(machine->settings, MIN(first_arrival, next_node_event(&outages)));
    engine_run_lean(engine);
    g_autofree JobState *outcomes = g_new(JobState, workload->jobs->len);
    g_autofree Time *first_starts = g_new0(Time, workload->jobs->len);
    g_autofree HeapLink *report_links = g_new0(HeapLink, workload->rows);
    g_autoptr(GHashTable) seats =
        events->len > 0
            ? g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_bytes_unref)
            : nullptr;
    Sim sim = {.replay = replay,
               .engine = engine,
               .outcomes = outcomes,
               .first_starts = first_starts,
               .report_links = report_links,
               .seats = seats,
               .progress = progress};
    run_clock(&sim, &outages);
    atomic_fetch_add(progress, sim.started);
    close_accounts(&sim);
    heap_clear(&sim.reports);
    heap_clear(&sim.running);
    return replay;
}

void replay_free(Replay *replay)
{
    if (!replay)
        return;
    tally_clear(&replay->tally);
    g_array_unref(replay->earlier_stretches);
    g_free(replay->accounts);
    g_free(replay->rows);
    g_array_unref(replay->fitted);
    g_free(replay);
}
