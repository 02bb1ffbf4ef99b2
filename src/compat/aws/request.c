#include "compat/aws/request.h"

#include <math.h>

enum {
    ARRAY_SIZE_MAX = 10000,
    ATTEMPTS_MAX = 10,
    RULES_MAX = 5,
    PARENTS_MAX = 20,
    TIMEOUT_LEAST = 60,
    KILLED = 137,
};

const char *status_reason_of(JobState outcome)
{
    return outcome == JOB_TIMED_OUT      ? "Job attempt duration exceeded timeout"
           : outcome == JOB_SKIPPED      ? "Dependent Job failed"
           : outcome == JOB_LOST         ? "Host EC2 (instance rota) terminated."
           : outcome == JOB_CANCELLED    ? "Cancelled"
           : job_state_is_final(outcome) ? "Essential container in task exited"
                                         : "";
}

const char *container_reason_of(JobState outcome)
{
    return outcome == JOB_OUT_OF_MEMORY ? "OutOfMemoryError: Container killed due to memory usage"
                                        : "";
}

/* ---- The container ---- */

/* "" for the host; null if it is not mapped. */
static const char *root_of(const Settings *settings, const char *image)
{
    GHashTable *roots = settings->aws_images;
    const char *root = roots ? g_hash_table_lookup(roots, image) : nullptr;
    return root || !roots ? root : g_hash_table_lookup(roots, "*");
}

static bool is_empty(const json_t *value)
{
    return json_string_length(value) + json_array_size(value) + json_object_size(value) == 0;
}

bool container_check(json_t *container, const Settings *settings, GError **error)
{
    static const char *const refused[] = {"user",    "volumes", "mountPoints",
                                          "secrets", "ulimits", "linuxParameters"};
    const char *image;
    if (!aws_unpack(container, "containerProperties", error, "{ss}", "image", &image))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        if (!is_empty(json_object_get(container, refused[i])))
            return fail(error, ROTA_ERROR_REFUSED, "rota cannot honour '%s': leave it out",
                        refused[i]);
    return root_of(settings, image) ||
           fail(error, ROTA_ERROR_REFUSED,
                "the image '%.200s' is not mapped: an administrator gives it a root folder, or "
                "`host`, under `aws: {images: ...}` in rota.yaml",
                image);
}

static bool add_environment(json_t *request, const json_t *list, GError **error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name, *value = "";
        if (!aws_unpack(json_array_get(list, i), "environment", error, "{ss s?s}", "name", &name,
                        "value", &value))
            return false;
        if (g_str_has_prefix(name, "AWS_BATCH_"))
            return fail(error, ROTA_ERROR_INVALID, "a variable's name may not begin AWS_BATCH_");
        json_object_set_new(json_object_get(request, "environment"), name, json_string(value));
    }
    return true;
}

static bool add_resource(json_t *request, const char *type, double amount, GError **error)
{
    static const struct {
        const char *type, *key;
        double unit;
    } resources[] = {{"VCPU", "cpus", 1}, {"MEMORY", "mem", 1 << 20}, {"GPU", "gpus", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(resources) && amount >= 0 && amount <= G_MAXINT; i++) {
        if (g_str_equal(type, resources[i].type)) {
            json_object_set_new(request, resources[i].key,
                                json_integer((json_int_t)ceil(amount * resources[i].unit)));
            return true;
        }
    }
    return fail(error, ROTA_ERROR_INVALID,
                "a resource needs the type VCPU, MEMORY or GPU, and a number for its value");
}

static bool add_resources(json_t *request, const json_t *container, GError **error)
{
    const json_t *cpus = json_object_get(container, "vcpus");
    const json_t *memory = json_object_get(container, "memory");
    const json_t *list = json_object_get(container, "resourceRequirements");
    if ((cpus && !add_resource(request, "VCPU", json_number_value(cpus), error)) ||
        (memory && !add_resource(request, "MEMORY", json_number_value(memory), error)))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *type, *value;
        char *end = nullptr;
        if (!aws_unpack(json_array_get(list, i), "resourceRequirements", error, "{ss ss}", "type",
                        &type, "value", &value))
            return false;
        double amount = g_ascii_strtod(value, &end);
        if (!add_resource(request, type, *end || !*value ? -1 : amount, error))
            return false;
    }
    return true;
}

static bool add_container(json_t *request, json_t *container, const Settings *settings,
                          GError **error)
{
    if (!container_check(container, settings, error))
        return false;
    if (json_array_size(json_object_get(container, "command")) == 0)
        return fail(error, ROTA_ERROR_REFUSED, "give a command: a root folder has none of its own");
    const char *root = root_of(settings, string_at(container, "image"));
    if (*root)
        json_object_set_new(request, "image", text_to_json(root));
    json_object_set(request, "command", json_object_get(container, "command"));
    return add_environment(request, json_object_get(container, "environment"), error) &&
           add_resources(request, container, error);
}

/* ---- Retries ---- */

static bool passes(const json_t *rule, const char *key, const char *text)
{
    return !string_at(rule, key) || aws_matches(string_at(rule, key), text);
}

static bool is_retried(const json_t *rules, JobState outcome, int exit_code)
{
    g_autofree char *code = exit_code < 0 ? g_strdup("") : g_strdup_printf("%d", exit_code);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        if (passes(rule, "onExitCode", code) &&
            passes(rule, "onReason", container_reason_of(outcome)) &&
            passes(rule, "onStatusReason", status_reason_of(outcome)))
            return g_ascii_strcasecmp(string_at(rule, "action"), "RETRY") == 0;
    }
    return true;
}

static bool check_rules(const json_t *rules, GError **error)
{
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *action = string_at(json_array_get(rules, i), "action");
        if (i == RULES_MAX || !action ||
            (g_ascii_strcasecmp(action, "RETRY") != 0 && g_ascii_strcasecmp(action, "EXIT") != 0))
            return fail(error, ROTA_ERROR_INVALID,
                        "evaluateOnExit takes up to %d rules, each with the action RETRY or EXIT",
                        RULES_MAX);
    }
    return true;
}

/* The rules are tried on every way in which an attempt can fail. A timeout is never retried. */
static bool add_retries(json_t *request, json_t *strategy, GError **error)
{
    json_int_t attempts = 1;
    json_t *rules = nullptr;
    if (!aws_unpack(strategy, "retryStrategy", error, "{s?I s?o}", "attempts", &attempts,
                    "evaluateOnExit", &rules) ||
        !check_rules(rules, error))
        return false;
    if (attempts < 1 || attempts > ATTEMPTS_MAX)
        return fail(error, ROTA_ERROR_INVALID, "attempts must be from 1 to %d", ATTEMPTS_MAX);
    g_autoptr(json_t) causes = json_array();
    for (int code = 1; code <= UINT8_MAX; code++)
        if (is_retried(rules, JOB_FAILED, code))
            json_array_append_new(causes, json_integer(code));
    if (is_retried(rules, JOB_OUT_OF_MEMORY, KILLED))
        json_array_append_new(causes, json_string("out_of_memory"));
    if (is_retried(rules, JOB_LOST, -1))
        json_array_append_new(causes, json_string("lost"));
    if (attempts > 1 && json_array_size(causes) > 0)
        json_object_update_new(request,
                               json_pack("{sI sO}", "retries", attempts - 1, "retry_on", causes));
    return true;
}

static bool add_timeout(json_t *request, json_t *timeout, GError **error)
{
    json_int_t seconds = -1;
    if (!aws_unpack(timeout, "timeout", error, "{s?I}", "attemptDurationSeconds", &seconds))
        return false;
    if (json_object_size(timeout) == 0)
        return true;
    json_object_set_new(request, "time", json_integer(seconds));
    return seconds >= TIMEOUT_LEAST ||
           fail(error, ROTA_ERROR_INVALID, "attemptDurationSeconds must be at least %d",
                TIMEOUT_LEAST);
}

/* ---- Arrays and dependencies ---- */

static bool add_parent(json_t *request, json_t *parent, bool is_array, bool *is_chain,
                       GError **error)
{
    const char *id = nullptr, *type = nullptr;
    if (!aws_unpack(parent, "dependsOn", error, "{s?s s?s}", "jobId", &id, "type", &type))
        return false;
    bool is_sequential = g_strcmp0(type, "SEQUENTIAL") == 0;
    if (type && (!is_array || !(is_sequential || g_str_equal(type, "N_TO_N"))))
        return fail(error, ROTA_ERROR_INVALID,
                    "a dependency's type is SEQUENTIAL or N_TO_N, and is only for an array");
    *is_chain |= is_sequential;
    if (is_sequential && !id)
        return true;
    const char *key = type && !is_sequential ? "after_each" : "after";
    if (!json_object_get(request, key))
        json_object_set_new(request, key, json_array());
    return json_array_append_new(json_object_get(request, key), aws_id_to_rota(id)) == 0 ||
           fail(error, ROTA_ERROR_NOT_FOUND, "there is no job '%.200s' to depend on", id ? id : "");
}

static bool add_relations(json_t *request, const json_t *job, GError **error)
{
    const json_t *parents = json_object_get(job, "dependsOn");
    const json_t *given = json_object_get(json_object_get(job, "arrayProperties"), "size");
    json_int_t size = json_integer_value(given);
    bool is_chain = false;
    if (given && (size < 2 || size > ARRAY_SIZE_MAX))
        return fail(error, ROTA_ERROR_INVALID, "an array's size is from 2 to %d", ARRAY_SIZE_MAX);
    if (json_array_size(parents) > PARENTS_MAX)
        return fail(error, ROTA_ERROR_INVALID, "dependsOn takes at most %d jobs", PARENTS_MAX);
    for (size_t i = 0; i < json_array_size(parents); i++)
        if (!add_parent(request, json_array_get(parents, i), given, &is_chain, error))
            return false;
    if (given)
        json_object_set_new(request, "array",
                            json_sprintf("0-%d%s", (int)size - 1, is_chain ? "%chain" : ""));
    return true;
}

bool request_from_aws(json_t *job, const Settings *settings, json_t *request, GError **error)
{
    const char *name, *queue;
    json_t *container, *strategy = nullptr, *timeout = nullptr, *share = nullptr,
                       *priority = nullptr;
    if (!aws_unpack(job, "the job", error, "{ss ss so s?o s?o s?o s?o}", "jobName", &name,
                    "jobQueue", &queue, "container", &container, "retryStrategy", &strategy,
                    "timeout", &timeout, "shareIdentifier", &share, "schedulingPriority",
                    &priority) ||
        !aws_check_name(name, "jobName", error) ||
        !add_container(request, container, settings, error) ||
        !add_relations(request, job, error) ||
        (strategy && !add_retries(request, strategy, error)) ||
        (timeout && !add_timeout(request, timeout, error)))
        return false;
    bool is_array = json_object_get(request, "array");
    queue = aws_name_in(queue);
    json_t *variables = json_pack(
        "[s s s+ s s*]", is_array ? "AWS_BATCH_JOB_ID=%j:%a" : "AWS_BATCH_JOB_ID=%j",
        "AWS_BATCH_JOB_ATTEMPT=%r", "AWS_BATCH_JQ_NAME=", queue,
        "AWS_BATCH_CE_NAME=" ENVIRONMENT_NAME, is_array ? "AWS_BATCH_JOB_ARRAY_INDEX=%a" : nullptr);
    json_object_update_new(
        request, json_pack("{ss ss ss so sO* sO*}", "name", name, "queue", queue, "output",
                           is_array ? "aws-batch/%j.%a-%r.log" : "aws-batch/%j-%r.log", "variables",
                           variables, "account", share, "priority", priority));
    return true;
}
