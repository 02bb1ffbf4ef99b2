/* attempt.c - a simulated job from its start to its end, which may be cut short or put off. */
#include "sim/state.h"

#include <signal.h>

static const WorkloadJob *job_of_row(const Sim *sim, const Row *row)
{
    return workload_job(sim->replay->workload, row->job);
}

static uint32_t place_of(const Sim *sim, const Row *row)
{
    return (uint32_t)(row - sim->replay->rows);
}

static JobRef ref_of(const Sim *sim, const Row *row)
{
    const WorkloadJob *job = job_of_row(sim, row);
    return (JobRef){row->job + 1, workload_job_index(job, place_of(sim, row) - job->first_row)};
}

/* For the time since `last_start`. */
static void charge_memory(Sim *sim, const Row *row)
{
    const WorkloadJob *job = job_of_row(sim, row);
    const Shape *shape = replay_shape(sim->replay, job);
    if (shape->mem > 0)
        sim->replay->accounts[job->shape].held_mem_time +=
            (double)shape->mem * shape->nodes * (double)(sim->now - row->last_start) / SECOND;
}

static void keep_stretch(Sim *sim, Row *row, Time end)
{
    Stretch stretch = {place_of(sim, row), row->last_start, end};
    g_array_append_val(sim->replay->earlier_stretches, stretch);
    row->is_split = true;
}

/* ---- Progress ---- */

static Duration report_period(const Sim *sim, const WorkloadJob *job)
{
    return MAX(replay_runtime(sim->replay, job) / 10, 1);
}

static void begin_running(Sim *sim, Row *row)
{
    const WorkloadJob *job = job_of_row(sim, row);
    row->last_start = sim->now;
    heap_push(&sim->running, &row->running, row->end);
    if (job->details && job->details->progress != PROGRESS_UNTOLD)
        heap_push(&sim->reports, &sim->report_links[place_of(sim, row)],
                  sim->now + MIN(report_period(sim, job), MINUTE));
}

static void stop_reporting(Sim *sim, const Row *row)
{
    if (sim->reports.count > 0 && heap_holds(&sim->report_links[place_of(sim, row)]))
        heap_remove(&sim->reports, &sim->report_links[place_of(sim, row)]);
}

void attempts_report(Sim *sim)
{
    while (heap_least_key(&sim->reports) == sim->now) {
        HeapLink *link = heap_least(&sim->reports);
        const Row *row = &sim->replay->rows[link - sim->report_links];
        const WorkloadJob *job = job_of_row(sim, row);
        Duration done = replay_runtime(sim->replay, job) - (row->end - sim->now);
        double told = job->details->progress;
        engine_progress(sim->engine, ref_of(sim, row),
                        told == PROGRESS_TRUE ? (double)done / (double)job->runtime : told,
                        nullptr);
        heap_rekey(&sim->reports, link, sim->now + report_period(sim, job));
    }
}

/* ---- Starting and pausing ---- */

void attempt_start(Sim *sim, const Action *action)
{
    const WorkloadJob *job = job_of(sim, action->ref.id);
    Row *row = row_of(sim, action->ref);
    if (row->attempts++ > 0) {
        keep_stretch(sim, row, row->end);
    } else if (++sim->started == 1024) {
        atomic_fetch_add(sim->progress, sim->started);
        sim->started = 0;
    }
    if (row->completed == 0)
        row->start = sim->now;
    sim->replay->promises_broken += sim->now > row->due;
    row->due = TIME_NEVER;
    row->has_promise = false;

    const Shape *shape = replay_shape(sim->replay, job);
    if (shape->holds > 0 && sim->first_starts[row->job] == 0)
        sim->first_starts[row->job] = sim->now + 1;
    if (sim->seats)
        g_hash_table_insert(sim->seats, row,
                            g_bytes_new(action->seats, (gsize)shape->nodes * sizeof(Seat)));
    row->end = sim->now + replay_runtime(sim->replay, job);
    begin_running(sim, row);
}

/* While it is suspended, `last_start` is when that began, and `end` is as it was then. */
void attempt_suspend(Sim *sim, Row *row)
{
    sim->replay->preemptions++;
    charge_memory(sim, row);
    keep_stretch(sim, row, sim->now);
    row->last_start = sim->now;
    heap_remove(&sim->running, &row->running);
    stop_reporting(sim, row);
}

void attempt_resume(Sim *sim, Row *row)
{
    charge_memory(sim, row);
    row->end += sim->now - row->last_start;
    begin_running(sim, row);
}

/* ---- Ending ---- */

/* All that it will have done by then is in vain. */
static void cut_short(Sim *sim, Row *row, Time end, Ending ending)
{
    const WorkloadJob *job = job_of_row(sim, row);
    Duration done = replay_runtime(sim->replay, job) - (row->end - end);
    sim->replay->work_lost +=
        (double)done / SECOND * (double)shape_total_cpus(replay_shape(sim->replay, job));
    row->end = end;
    row->ending = ending;
    heap_rekey(&sim->running, &row->running, end);
    stop_reporting(sim, row);
}

void attempt_preempt(Sim *sim, const Action *action)
{
    Row *row = row_of(sim, action->ref);
    if (!heap_holds(&row->running))
        attempt_resume(sim, row);
    if (sim->now + action->notice < row->end && row->ending == ENDING_OWN) {
        sim->replay->preemptions++;
        cut_short(sim, row, sim->now + action->notice, ENDING_PREEMPTED);
    }
}

static bool sits_on(GBytes *bytes, uint32_t node)
{
    gsize size;
    const Seat *seats = g_bytes_get_data(bytes, &size);
    for (gsize i = 0; i < size / sizeof(Seat); i++)
        if (seats[i].node == node)
            return true;
    return false;
}

static int in_order_of_rows(gconstpointer a, gconstpointer b)
{
    return (a > b) - (a < b);
}

/* A job that is being preempted has lost its work already, and only goes sooner. */
void attempts_lose(Sim *sim, uint32_t node)
{
    g_autoptr(GList) rows = g_list_sort(g_hash_table_get_keys(sim->seats), in_order_of_rows);
    for (const GList *link = rows; link; link = link->next) {
        Row *row = link->data;
        if (!sits_on(g_hash_table_lookup(sim->seats, row), node))
            continue;
        if (!heap_holds(&row->running))
            attempt_resume(sim, row);
        if (row->ending == ENDING_OWN)
            cut_short(sim, row, sim->now, ENDING_LOST);
        row->end = sim->now;
        heap_rekey(&sim->running, &row->running, sim->now);
    }
    attempts_end(sim);
}

static void end_attempt(Sim *sim, Row *row)
{
    heap_remove(&sim->running, &row->running);
    stop_reporting(sim, row);
    charge_memory(sim, row);
    if (sim->seats)
        g_hash_table_remove(sim->seats, row);

    const WorkloadJob *job = job_of_row(sim, row);
    JobRef ref = ref_of(sim, row);
    int exit_code = job->details ? job->details->exit_code : 0;
    Ending ending = row->ending;
    row->ending = ENDING_OWN;
    row->completed += ending == ENDING_OWN;
    if (ending == ENDING_PREEMPTED)
        engine_requeue(sim->engine, ref);
    else if (ending == ENDING_LOST)
        engine_end(sim->engine, ref, JOB_LOST, -1);
    else if (replay_runtime(sim->replay, job) < job->runtime)
        engine_end(sim->engine, ref, JOB_TIMED_OUT, 128 + SIGTERM);
    else
        engine_end(sim->engine, ref, exit_code == 0 ? JOB_SUCCEEDED : JOB_FAILED, exit_code);
}

void attempts_end(Sim *sim)
{
    while (heap_least_key(&sim->running) == sim->now)
        end_attempt(sim, HEAP_ITEM(heap_least(&sim->running), Row, running));
}
