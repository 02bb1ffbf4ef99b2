/* submit.c - SubmitJob. The job, with its definition folded in, is kept as the request's origin. */
#include "compat/aws/definitions.h"
#include "compat/aws/request.h"
#include "server/http/api.h"

static void copy_keys(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_object_get(from, *keys))
            json_object_set_new(to, *keys, json_deep_copy(json_object_get(from, *keys)));
}

/* An item of `changes` takes the place of the one that has the same value under `key`. */
static void merge_list(json_t *container, const json_t *overrides, const char *name,
                       const char *key)
{
    const json_t *lists[] = {json_object_get(container, name), json_object_get(overrides, name)};
    g_autoptr(json_t) by_key = json_object();
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (size_t i = 0; i < json_array_size(lists[list]); i++) {
            json_t *item = json_array_get(lists[list], i);
            json_object_set(by_key, string_at(item, key) ? string_at(item, key) : "", item);
        }
    }
    json_t *merged = json_array();
    for (void *at = json_object_iter(by_key); at; at = json_object_iter_next(by_key, at))
        json_array_append(merged, json_object_iter_value(at));
    json_object_set_new(container, name, merged);
}

static void fill_in_parameters(json_t *command, const json_t *parameters)
{
    static const char mark[] = "Ref::";
    for (size_t i = 0; i < json_array_size(command); i++) {
        const char *word = json_string_value(json_array_get(command, i));
        json_t *value = word && g_str_has_prefix(word, mark)
                            ? json_object_get(parameters, word + strlen(mark))
                            : nullptr;
        if (value)
            json_array_set(command, i, value);
    }
}

static json_t *fold(const json_t *entry, const json_t *body)
{
    static const char *const shared[] = {"retryStrategy", "timeout", "schedulingPriority", nullptr};
    static const char *const own[] = {
        "jobName", "jobQueue", "arrayProperties", "dependsOn", "tags", "shareIdentifier", nullptr};
    static const char *const replaced[] = {"command", "vcpus", "memory", nullptr};
    g_autoptr(json_t) definition = json_deep_copy(json_object_get(entry, "body"));
    const json_t *overrides = json_object_get(body, "containerOverrides");
    json_t *container = json_object_get(definition, "containerProperties");
    json_t *parameters = json_object();
    json_object_update(parameters, json_object_get(definition, "parameters"));
    json_object_update(parameters, json_object_get(body, "parameters"));
    copy_keys(container, overrides, replaced);
    merge_list(container, overrides, "environment", "name");
    merge_list(container, overrides, "resourceRequirements", "type");
    fill_in_parameters(json_object_get(container, "command"), parameters);

    g_autofree char *name = definition_full_name(entry);
    json_t *job = json_pack("{ss sO* so}", "jobDefinition", name, "container", container,
                            "parameters", parameters);
    copy_keys(job, definition, shared);
    copy_keys(job, body, shared);
    copy_keys(job, body, own);
    json_t *priority = json_object_get(body, "schedulingPriorityOverride");
    if (priority)
        json_object_set(job, "schedulingPriority", priority);
    return job;
}

static bool on_submitted(Operation *operation, json_t *result, GError **)
{
    const char *id = json_string_value(json_array_get(json_object_get(result, "ids"), 0));
    return operation_reply(operation, json_pack("{ss so ss}", "jobId", id, "jobArn",
                                                aws_arn(operation, "job", id), "jobName",
                                                string_at(operation->body, "jobName")));
}

bool submit_job(Operation *operation, json_t *definitions, GError **error)
{
    const char *wanted;
    if (!definitions)
        return operation_call(operation, "definitions", json_object(), submit_job);
    if (!aws_unpack(operation->body, "the job", error, "{ss}", "jobDefinition", &wanted))
        return false;
    const json_t *entry = definition_named(definitions, wanted, error);
    if (!entry)
        return false;
    if (!flag_at(entry, "active"))
        return fail(error, ROTA_ERROR_REFUSED, "the job definition %s is not active", wanted);
    if (json_object_size(json_object_get(operation->body, "nodeOverrides")) > 0)
        return fail(error, ROTA_ERROR_REFUSED, "nodeOverrides are for multinode definitions");

    g_autoptr(json_t) job = fold(entry, operation->body);
    g_autoptr(json_t) request = api_surroundings(operation->exchange);
    if (!request_from_aws(job, operation->exchange->server->settings, request, error))
        return false;
    g_autoptr(json_t) origin = json_pack("{sO}", "aws", job);
    g_autofree char *text = json_dumps(origin, JSON_COMPACT);
    json_object_set_new(request, "origin", json_string(text));
    if (operation->invocation) /* so a call that the client sends again makes one job */
        json_object_set_new(request, "key", json_sprintf("aws-%s", operation->invocation));
    return operation_call(operation, "submit", json_pack("{s[O]}", "jobs", request), on_submitted);
}
