#include "server/telemetry.h"

#include "server/call.h"

#include <inttypes.h>

enum { BUCKETS = 10 };

/* Upper bounds, in seconds. */
static const double work_bounds[BUCKETS] = {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 10};
static const double wait_bounds[BUCKETS] = {0.1, 1, 10, 60, 300, 1800, 3600, 14400, 86400, 604800};

typedef struct {
    const double *bounds;
    int64_t up_to[BUCKETS], count;
    double sum;
} Histogram;

struct Telemetry {
    Histogram passes, commits, waits;
    gint64 commit_began;
    int64_t failed_commits, started, preempted, promises_made, promises_kept, promises_broken;
    int64_t ended[JOB_STATE_COUNT];
};

Telemetry *telemetry_new()
{
    Telemetry *telemetry = g_new0(Telemetry, 1);
    telemetry->passes.bounds = telemetry->commits.bounds = work_bounds;
    telemetry->waits.bounds = wait_bounds;
    return telemetry;
}

static void observe(Histogram *histogram, double seconds)
{
    for (int i = 0; i < BUCKETS; i++)
        histogram->up_to[i] += seconds <= histogram->bounds[i];
    histogram->count++;
    histogram->sum += seconds;
}

static double seconds_since(gint64 began)
{
    return (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC;
}

Time telemetry_pass(Server *server)
{
    gint64 began = g_get_monotonic_time();
    Time wake = engine_pass(server->engine);
    observe(&server->telemetry->passes, seconds_since(began));
    return wake;
}

void telemetry_commit_begins(Server *server)
{
    server->telemetry->commit_began = g_get_monotonic_time();
}

void telemetry_commit_ends(Server *server, bool has_failed)
{
    observe(&server->telemetry->commits, seconds_since(server->telemetry->commit_began));
    server->telemetry->failed_commits += has_failed;
}

void telemetry_note_action(Server *server, const Record *job, const Action *action)
{
    Telemetry *telemetry = server->telemetry;
    ActionKind kind = action->kind;
    if (kind == ACTION_START && record_attempt_count(job) == 0)
        observe(&telemetry->waits, (double)MAX(server_now(server) - job->submitted, 0) / SECOND);
    if (kind == ACTION_FINISH && job->array.count == 0 && !job_state_is_final(job->state))
        telemetry->ended[action->state]++;
    telemetry->started += kind == ACTION_START;
    telemetry->preempted += kind == ACTION_PREEMPT || kind == ACTION_SUSPEND;
    telemetry->promises_made += kind == ACTION_PROMISE;
    telemetry->promises_kept += kind == ACTION_START && action->on_promise;
    telemetry->promises_broken += kind == ACTION_BREAK;
}

/* ---- The text ---- */

static void put_heading(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP rota_%s %s.\n# TYPE rota_%s %s\n", name, help, name, type);
}

static void put_single(GString *out, const char *name, double value, const char *help)
{
    put_heading(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
    g_string_append_printf(out, "rota_%s %.15g\n", name, value);
}

static void put_labelled(GString *out, const char *name, const char *label, const char *text,
                         int64_t value)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_append_printf(out, "rota_%s{%s=\"%s\"} %" PRId64 "\n", name, label, escaped->str,
                           value);
}

static void put_histogram(GString *out, const char *name, const Histogram *histogram,
                          const char *help)
{
    put_heading(out, name, "histogram", help);
    for (int i = 0; i < BUCKETS; i++)
        g_string_append_printf(out, "rota_%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                               histogram->bounds[i], histogram->up_to[i]);
    g_string_append_printf(out,
                           "rota_%s_bucket{le=\"+Inf\"} %" PRId64 "\nrota_%s_sum %.15g\n"
                           "rota_%s_count %" PRId64 "\n",
                           name, histogram->count, name, histogram->sum, name, histogram->count);
}

static void put_queues(GString *out, Server *server)
{
    static const struct {
        const char *name, *help;
    } gauges[] = {
        {"jobs_waiting", "Jobs and array elements that have not started"},
        {"jobs_running", "Jobs and array elements that are running"},
        {"jobs_promised", "Waiting jobs that hold a promise"},
    };
    const GArray *queues = server->settings->queues;
    for (size_t which = 0; which < G_N_ELEMENTS(gauges); which++) {
        put_heading(out, gauges[which].name, "gauge", gauges[which].help);
        for (guint i = 0; i < queues->len; i++) {
            const QueueSpec *queue = &g_array_index(queues, QueueSpec, i);
            if (queue->has_children)
                continue;
            QueueStatus status = engine_queue_status(server->engine, queue->name);
            const int64_t values[] = {status.waiting, status.running, status.promises};
            put_labelled(out, gauges[which].name, "queue", queue->name, values[which]);
        }
    }
}

static void put_nodes(GString *out, const Server *server)
{
    double all[AMOUNT_COUNT] = {}, used[AMOUNT_COUNT] = {};
    int64_t count = server->settings->nodes->len, out_of_use = 0;
    for (uint32_t i = 0; i < count; i++) {
        const NodeSpec *node = server_node(server, i);
        NodeStatus status = engine_node_status(server->engine, i);
        out_of_use += status.drained;
        all[AMOUNT_CPUS] += (double)node->cpus;
        all[AMOUNT_MEM] += node->mem == NO_LIMIT ? 0 : (double)node->mem;
        all[AMOUNT_GPUS] += node->gpus;
        used[AMOUNT_CPUS] += (double)status.cpus;
        used[AMOUNT_MEM] += (double)status.mem;
        used[AMOUNT_GPUS] += __builtin_popcountll(status.cards);
    }
    put_heading(out, "nodes", "gauge", "Nodes that take jobs, and those drained or down");
    put_labelled(out, "nodes", "state", "up", count - out_of_use);
    put_labelled(out, "nodes", "state", "out_of_use", out_of_use);
    put_single(out, "cpus", all[AMOUNT_CPUS], "Cpus of all nodes");
    put_single(out, "cpus_used", used[AMOUNT_CPUS], "Cpus granted to running jobs");
    put_single(out, "memory_bytes", all[AMOUNT_MEM], "Memory of all nodes");
    put_single(out, "memory_used_bytes", used[AMOUNT_MEM], "Memory granted to running jobs");
    put_single(out, "gpus", all[AMOUNT_GPUS], "GPUs of all nodes");
    put_single(out, "gpus_used", used[AMOUNT_GPUS], "GPUs that running jobs hold or share");
    put_single(out, "utilization_ratio", used[AMOUNT_CPUS] / MAX(all[AMOUNT_CPUS], 1),
               "The share of all cpus that is granted");
}

static void put_counts(GString *out, const Telemetry *telemetry)
{
    const struct {
        const char *name;
        int64_t value;
        const char *help;
    } counters[] = {
        {"attempts_started_total", telemetry->started, "Starts, with retries"},
        {"preemptions_total", telemetry->preempted, "Running jobs ended or suspended for others"},
        {"promises_made_total", telemetry->promises_made, "Promises given"},
        {"promises_kept_total", telemetry->promises_kept, "Jobs that started on their promise"},
        {"promises_broken_total", telemetry->promises_broken, "Promises that could not be kept"},
        {"commit_failures_total", telemetry->failed_commits, "Writes that the store refused"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        put_single(out, counters[i].name, (double)counters[i].value, counters[i].help);
    put_heading(out, "jobs_ended_total", "counter", "Jobs and array elements that have ended");
    for (JobState state = JOB_SUCCEEDED; state < JOB_STATE_COUNT; state++)
        put_labelled(out, "jobs_ended_total", "state", job_state_name(state),
                     telemetry->ended[state]);
    put_histogram(out, "job_wait_seconds", &telemetry->waits, "From submission to the first start");
    put_histogram(out, "pass_seconds", &telemetry->passes, "How long scheduling passes took");
    put_histogram(out, "commit_seconds", &telemetry->commits, "How long commits took");
}

json_t *method_metrics(Call *call, GError **error)
{
    Server *server = call->server;
    if (!call_params(call, error, "{}"))
        return nullptr;
    g_autoptr(GString) out = g_string_new(nullptr);
    put_single(out, "start_time_seconds", (double)(server->started + server->clock_step) / SECOND,
               "When the daemon started, in Unix time");
    put_single(out, "scheduling", !server_standstill(server), "1, unless no job can be started");
    put_queues(out, server);
    put_nodes(out, server);
    put_counts(out, server->telemetry);
    return json_string(out->str);
}
