/* jobs.c - DescribeJobs, ListJobs, CancelJob and TerminateJob. */
#include "compat/aws/view.h"
#include "protocol/rpc.h"

enum { DESCRIBED_MAX = 100, LISTED_MAX = 1000 };

/* ---- DescribeJobs ---- */

static bool on_described(Operation *operation, json_t *page, GError **)
{
    const json_t *jobs = json_object_get(page, "jobs");
    json_t *details = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++)
        json_array_append_new(details, aws_job_detail(operation, json_array_get(jobs, i)));
    return operation_reply(operation, json_pack("{so}", "jobs", details));
}

bool describe_jobs(Operation *operation, json_t *, GError **error)
{
    const json_t *wanted = json_object_get(operation->body, "jobs");
    if (!json_is_array(wanted) || json_array_size(wanted) > DESCRIBED_MAX)
        return fail(error, ROTA_ERROR_INVALID, "'jobs' must list up to %d ids", DESCRIBED_MAX);
    json_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(wanted); i++)
        json_array_append_new(ids, aws_id_to_rota(json_string_value(json_array_get(wanted, i))));
    return operation_call(operation, "list",
                          json_pack("{so sb sb}", "ids", ids, "all", true, "origins", true),
                          on_described);
}

/* ---- ListJobs ---- */

typedef bool Filter(const json_t *summary, const char *value);

static bool has_name(const json_t *summary, const char *value)
{
    g_autofree char *pattern = g_ascii_strdown(value, -1);
    g_autofree char *name = g_ascii_strdown(string_at(summary, "jobName"), -1);
    return aws_matches(pattern, name);
}

static bool has_definition(const json_t *summary, const char *value)
{
    const char *full_name = aws_name_in(string_at(summary, "jobDefinition"));
    g_autofree char *name = g_strndup(full_name, strcspn(full_name, ":"));
    return aws_matches(value, name) || g_str_equal(aws_name_in(value), full_name);
}

static bool came_before(const json_t *summary, const char *value)
{
    return integer_at(summary, "createdAt") < g_ascii_strtoll(value, nullptr, 10);
}

static bool came_after(const json_t *summary, const char *value)
{
    return integer_at(summary, "createdAt") > g_ascii_strtoll(value, nullptr, 10);
}

static Filter *filter_named(const char *name)
{
    static const struct {
        const char *name;
        Filter *filter;
    } filters[] = {{"JOB_NAME", has_name},
                   {"JOB_DEFINITION", has_definition},
                   {"BEFORE_CREATED_AT", came_before},
                   {"AFTER_CREATED_AT", came_after}};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        if (g_strcmp0(name, filters[i].name) == 0)
            return filters[i].filter;
    return nullptr;
}

static const json_t *filter_of(const Operation *operation)
{
    return json_array_get(json_object_get(operation->body, "filters"), 0);
}

static const char *status_wanted(const Operation *operation)
{
    const char *status = string_at(operation->body, "jobStatus");
    return status ? status : "RUNNING";
}

static bool is_wanted(const Operation *operation, const json_t *summary)
{
    const json_t *filter = filter_of(operation), *values = json_object_get(filter, "values");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *value = json_string_value(json_array_get(values, i));
        if (value && filter_named(string_at(filter, "name"))(summary, value))
            return true;
    }
    return !filter && g_str_equal(string_at(summary, "status"), status_wanted(operation));
}

/* A page of rota's may be short or empty, so they are gathered until AWS's is full. */
static bool gather(Operation *operation, json_t *page, GError **)
{
    json_t *found = json_object_get(operation->notes, "found");
    json_t *params = json_object_get(operation->notes, "params");
    json_t *jobs = json_object_get(page, "jobs"), *cursor = json_object_get(page, "cursor");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        g_autoptr(json_t) summary = aws_job_summary(operation, json_array_get(jobs, i));
        if (is_wanted(operation, summary))
            json_array_append(found, summary);
    }
    json_int_t left = integer_at(operation->notes, "most") - (json_int_t)json_array_size(found);
    if (left > 0 && !json_is_null(cursor) && operation->exchange->request) {
        json_object_update_new(params, json_pack("{sI sO*}", "limit", left, "cursor", cursor));
        return operation_call(operation, "list", json_copy(params), gather);
    }
    g_autofree char *token = json_is_array(cursor) ? json_dumps(cursor, JSON_COMPACT) : nullptr;
    return operation_reply(operation,
                           json_pack("{sO ss*}", "jobSummaryList", found, "nextToken", token));
}

/* Those of rota's states in which a job may have the status; an array is PENDING until it ends. */
static bool add_states(json_t *params, const char *status, GError **error)
{
    json_t *states = json_array();
    bool is_pending = g_str_equal(status, "PENDING") || g_str_equal(status, "SUBMITTED");
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        if (g_str_equal(aws_status(state), status) || (is_pending && !job_state_is_final(state))) {
            json_array_append_new(states, json_string(job_state_name(state)));
            json_object_set_new(params, "all", json_boolean(job_state_is_final(state)));
        }
    }
    json_object_set_new(params, "states", states);
    return json_array_size(states) > 0 ||
           fail(error, ROTA_ERROR_INVALID, "'%.50s' is not a job's status", status);
}

static bool choose_jobs(Operation *operation, json_t *params, GError **error)
{
    const char *queue = string_at(operation->body, "jobQueue");
    const char *array = string_at(operation->body, "arrayJobId");
    if (!queue == !array)
        return fail(error, ROTA_ERROR_INVALID, "give either jobQueue or arrayJobId");
    if (queue && !settings_queue(operation->exchange->server->settings, aws_name_in(queue)))
        return fail(error, ROTA_ERROR_NOT_FOUND, "there is no queue '%.200s'", queue);
    json_object_update_new(params, queue ? json_pack("{ss ss}", "queue", aws_name_in(queue), "user",
                                                     operation->exchange->session.caller.name)
                                         : json_pack("{s[o*] sb sb}", "ids", aws_id_to_rota(array),
                                                     "expand", true, "all", true));
    if (!filter_of(operation))
        return add_states(params, status_wanted(operation), error);
    json_object_update_new(params, json_pack("{sb sb}", "all", true, "newest_first", true));
    return (json_array_size(json_object_get(operation->body, "filters")) == 1 &&
            filter_named(string_at(filter_of(operation), "name"))) ||
           fail(error, ROTA_ERROR_INVALID,
                "give one filter: JOB_NAME, JOB_DEFINITION, BEFORE_CREATED_AT or AFTER_CREATED_AT");
}

bool list_jobs(Operation *operation, json_t *, GError **error)
{
    json_int_t most = LISTED_MAX;
    const char *token = "";
    g_autoptr(json_t) params = json_pack("{sb}", "origins", true);
    if (!aws_unpack(operation->body, "the request", error, "{s?I s?s}", "maxResults", &most,
                    "nextToken", &token) ||
        !choose_jobs(operation, params, error))
        return false;
    if (*token && json_object_set_new(params, "cursor", json_loads(token, 0, nullptr)) < 0)
        return fail(error, ROTA_ERROR_INVALID, "that nextToken is not from a reply");
    json_object_update_new(operation->notes, json_pack("{sO s[] sI}", "params", params, "found",
                                                       "most", CLAMP(most, 1, LISTED_MAX)));
    return gather(operation, nullptr, error);
}

/* ---- CancelJob and TerminateJob ---- */

static bool stop(Operation *operation, json_t *ids, bool only_waiting, Stage *next)
{
    return operation_call(operation, "cancel",
                          json_pack("{so sO sb}", "ids", ids, "reason",
                                    json_object_get(operation->body, "reason"), "only_waiting",
                                    only_waiting),
                          next);
}

static bool stop_whole(Operation *operation, bool only_waiting, Stage *next, GError **error)
{
    const char *id, *reason;
    if (!aws_unpack(operation->body, "the request", error, "{ss ss}", "jobId", &id, "reason",
                    &reason))
        return false;
    json_t *ids = json_pack("[o]", aws_id_to_rota(id));
    return ids ? stop(operation, ids, only_waiting, next)
               : fail(error, ROTA_ERROR_NOT_FOUND, "there is no job '%.200s'", id);
}

/* A job that has ended, or is past cancelling, is no error for AWS. */
static bool check_refusal(const json_t *result, GError **error)
{
    const json_t *refusal = json_array_get(json_object_get(result, "errors"), 0);
    return !refusal || rpc_error_of(integer_at(refusal, "code")) == ROTA_ERROR_REFUSED ||
           fail(error, ROTA_ERROR_DENIED, "%s", string_at(refusal, "message"));
}

static bool on_terminated(Operation *operation, json_t *result, GError **error)
{
    return check_refusal(result, error) && operation_reply(operation, json_object());
}

bool terminate_job(Operation *operation, json_t *, GError **error)
{
    return stop_whole(operation, false, on_terminated, error);
}

static Stage list_waiting_children;

static bool cancel_children(Operation *operation, json_t *page, GError **)
{
    const json_t *jobs = json_object_get(page, "jobs");
    json_t *ids = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++)
        json_array_append(ids, json_object_get(json_array_get(jobs, i), "id"));
    json_object_set(operation->notes, "cursor", json_object_get(page, "cursor"));
    return stop(operation, ids, true, list_waiting_children);
}

/* Of an array that is under way, CancelJob spares only the children that run. */
static bool list_waiting_children(Operation *operation, json_t *result, GError **error)
{
    json_t *cursor = json_object_get(operation->notes, "cursor");
    if (!check_refusal(result, error))
        return false;
    if (json_is_null(cursor))
        return operation_reply(operation, json_object());
    return operation_call(operation, "list",
                          json_pack("{s[o] sb s[sss] s[s] sO*}", "ids",
                                    aws_id_to_rota(string_at(operation->body, "jobId")), "expand",
                                    true, "states", "held", "blocked", "queued", "fields", "id",
                                    "cursor", cursor),
                          cancel_children);
}

bool cancel_job(Operation *operation, json_t *, GError **error)
{
    return stop_whole(operation, true, list_waiting_children, error);
}
