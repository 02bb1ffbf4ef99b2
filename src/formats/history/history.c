#include "formats/history/history.h"

#include "formats/workload_format.h"
#include "model/request.h"

const Reason history_never_ran = {"never_ran", "left the queue without running", true};
const Reason history_unfinished = {"unfinished", "had not ended when the log was made", true};
static const Reason ends_early = {"ends_before_start", "ended before they started", true};
static const Reason starts_early = {
    "starts_before_submit", "started before their submit time, and count as not having waited",
    false};
static const Reason one_cpu = {"width_assumed", "had no processor count, and take one a node",
                               false};

static const char *or_null(const char *text)
{
    return text && *text ? text : nullptr;
}

static Duration runtime_of(const PastJob *past)
{
    return past->runtime == NOT_RECORDED ? past->end - past->start : past->runtime;
}

const Reason *history_unusable(const PastJob *past)
{
    if (past->unfinished)
        return &history_unfinished;
    if (past->start == 0)
        return &history_never_ran;
    if (past->end == 0 && past->runtime == NOT_RECORDED)
        return &workload_no_runtime;
    if (past->submit == 0)
        return &workload_no_submit;
    return runtime_of(past) < 0 ? &ends_early : nullptr;
}

/* Nodes are kept only if they got equal parts. Else the replay finds a split of its own. */
static Shape shape_of(const PastJob *past)
{
    int64_t nodes = CLAMP(past->nodes, 1, NODES_MAX), cpus = past->cpus > 0 ? past->cpus : nodes;
    if (cpus % nodes != 0 || past->gpus % nodes != 0)
        nodes = 1;
    Shape shape = SHAPE_DEFAULT;
    shape.user = or_null(past->user) ? past->user : WORKLOAD_UNKNOWN_USER;
    shape.account = or_null(past->account);
    shape.queue = or_null(past->queue);
    shape.nodes = (int32_t)nodes;
    shape.cpus = cpus / nodes;
    shape.mem = past->mem / nodes;
    shape.gpus = (int32_t)MIN(past->gpus / nodes, G_MAXINT32);
    shape.limit = past->limit > 0 ? past->limit : NO_LIMIT;
    return shape;
}

bool history_add(Workload *workload, const PastJob *past, GError **error)
{
    workload->is_log = workload->is_history = true;
    const Reason *unusable = history_unusable(past);
    const Reason *reason = unusable                     ? unusable
                           : past->start < past->submit ? &starts_early
                                                        : nullptr;
    if (reason) {
        TallyEntry *entry = tally_add(&workload->tally, reason, 1);
        if (!entry->example)
            entry->example = g_strdup_printf("such as job %.100s", past->id);
    }
    if (unusable)
        return true;
    if (past->cpus == 0)
        tally_add(&workload->tally, &one_cpu, 1);

    WorkloadJob job = {
        .id = past->id,
        .name = or_null(past->name),
        .submit = past->submit,
        .recorded_wait = MAX(0, past->start - past->submit),
        .runtime = MIN(runtime_of(past), DURATION_MAX),
    };
    Time eligible = MIN(past->eligible, past->start);
    if (past->failed || eligible > past->submit) {
        job.details = g_new0(JobDetails, 1);
        job.details->not_before = eligible > past->submit ? eligible : 0;
        job.details->exit_code = past->failed;
    }
    Shape shape = shape_of(past);
    return workload_add(workload, job, &shape, error);
}

/* ---- Values ---- */

static bool read_multiple(const char *text, int64_t unit, int64_t most, int64_t *value)
{
    int64_t number;
    if (!g_ascii_string_to_signed(text, 10, 0, most / unit, &number, nullptr))
        return false;
    *value = number * unit;
    return true;
}

bool history_count(const char *text, int64_t *count, GError **error)
{
    return !*text || read_multiple(text, 1, G_MAXINT32, count) ||
           fail(error, ROTA_ERROR_INVALID, "'%.40s' is not a count", text);
}

bool history_instant(const char *text, Time *instant, GError **error)
{
    return !*text || read_multiple(text, SECOND, TIME_MAX, instant) ||
           fail(error, ROTA_ERROR_INVALID, "'%.40s' is not a time in Unix seconds", text);
}

bool history_duration(const char *text, Duration bare_unit, Duration *duration, GError **error)
{
    if (!*text || read_multiple(text, bare_unit, DURATION_MAX, duration))
        return true;
    bool lacks_hours = strchr(text, ':') && strchr(text, ':') == strrchr(text, ':');
    g_autofree char *whole = lacks_hours ? g_strconcat("0:", text, nullptr) : nullptr;
    return duration_parse(whole ? whole : text, duration, error);
}

bool history_size(const char *text, int64_t bare_unit, int64_t *bytes, GError **error)
{
    return !*text || read_multiple(text, bare_unit, BYTES_MAX, bytes) ||
           size_parse(text, bytes, error);
}
