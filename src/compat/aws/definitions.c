#include "compat/aws/definitions.h"

#include "compat/aws/request.h"
#include "server/definitions.h"

json_t *definition_named(const json_t *definitions, const char *wanted, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(aws_name_in(wanted), ":", 2);
    gint64 revision = 0;
    bool is_sound = parts[0] && (!parts[1] || g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT,
                                                                       &revision, nullptr));
    json_t *entry = is_sound ? definition_find(definitions, parts[0], revision) : nullptr;
    if (!entry)
        set_error(error, ROTA_ERROR_NOT_FOUND, "you have no job definition %.200s", wanted);
    return entry;
}

char *definition_full_name(const json_t *entry)
{
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, string_at(entry, "name"),
                           integer_at(entry, "revision"));
}

static json_t *identify(const Operation *operation, const json_t *entry)
{
    g_autofree char *name = definition_full_name(entry);
    return json_pack("{ss so sI}", "jobDefinitionName", string_at(entry, "name"),
                     "jobDefinitionArn", aws_arn(operation, "job-definition", name), "revision",
                     (json_int_t)integer_at(entry, "revision"));
}

static bool on_registered(Operation *operation, json_t *entry, GError **)
{
    return operation_reply(operation, identify(operation, entry));
}

bool register_job_definition(Operation *operation, json_t *, GError **error)
{
    const char *name, *type;
    if (!aws_unpack(operation->body, "the definition", error, "{ss ss}", "jobDefinitionName", &name,
                    "type", &type) ||
        !aws_check_name(name, "jobDefinitionName", error))
        return false;
    json_t *container = json_object_get(operation->body, "containerProperties");
    if (!g_str_equal(type, "container") || !container)
        return fail(error, ROTA_ERROR_REFUSED,
                    "rota takes definitions of the type 'container', with containerProperties");
    return container_check(container, operation->exchange->server->settings, error) &&
           operation_call(operation, "define",
                          json_pack("{ss sO}", "name", name, "body", operation->body),
                          on_registered);
}

static bool on_deregistered(Operation *operation, json_t *, GError **)
{
    return operation_reply(operation, json_object());
}

bool deregister_job_definition(Operation *operation, json_t *definitions, GError **error)
{
    const char *wanted;
    if (!definitions)
        return operation_call(operation, "definitions", json_object(), deregister_job_definition);
    if (!aws_unpack(operation->body, "the request", error, "{ss}", "jobDefinition", &wanted))
        return false;
    if (!strchr(aws_name_in(wanted), ':'))
        return fail(error, ROTA_ERROR_INVALID, "name the revision too, as NAME:REVISION");
    const json_t *entry = definition_named(definitions, wanted, error);
    return entry && operation_call(operation, "undefine",
                                   json_pack("{sO sO}", "name", json_object_get(entry, "name"),
                                             "revision", json_object_get(entry, "revision")),
                                   on_deregistered);
}

static bool is_among(const json_t *entry, const json_t *wanted)
{
    g_autofree char *full_name = definition_full_name(entry);
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        const char *text = json_string_value(json_array_get(wanted, i));
        if (text && (g_str_equal(aws_name_in(text), full_name) ||
                     g_str_equal(aws_name_in(text), string_at(entry, "name"))))
            return true;
    }
    return json_array_size(wanted) == 0;
}

bool describe_job_definitions(Operation *operation, json_t *definitions, GError **error)
{
    const char *name = nullptr, *status = nullptr;
    json_t *wanted = nullptr;
    if (!definitions)
        return operation_call(operation, "definitions", json_object(), describe_job_definitions);
    if (!aws_unpack(operation->body, "the request", error, "{s?s s?s s?o}", "jobDefinitionName",
                    &name, "status", &status, "jobDefinitions", &wanted))
        return false;
    json_t *found = json_array();
    for (size_t i = json_array_size(definitions); i-- > 0;) {
        const json_t *entry = json_array_get(definitions, i);
        const char *own_status = flag_at(entry, "active") ? "ACTIVE" : "INACTIVE";
        if ((name && !g_str_equal(name, string_at(entry, "name"))) ||
            (status && !g_str_equal(status, own_status)) || !is_among(entry, wanted))
            continue;
        json_t *detail = identify(operation, entry);
        json_object_set_new(detail, "status", json_string(own_status));
        json_object_update_missing_new(detail, json_deep_copy(json_object_get(entry, "body")));
        json_array_append_new(found, detail);
    }
    return operation_reply_page(operation, "jobDefinitions", found, error);
}
