#include "server/http/openapi.h"

#include "model/request_fields.h"
#include "server/http/routes.h"

/* ---- Schemas ---- */

/* Each key is followed by its type, with [] for a list and ? if it may be null. A type with a
 * capital is another row. */
static const struct {
    const char *name, *keys;
} results[] = {
    {"Job", "id:string? name:string user:string account:string? queue:string state:State "
            "priority:integer nodes:integer cpus:integer mem:integer? gpus:integer time:number? "
            "submitted:number started:number? ended:number? planned_start:number? "
            "promised_start:number? estimated_start:number? rough_estimate:boolean "
            "estimated_end:number? deadline:number? exit_code:integer? "
            "cause:string? note:string? suspended:boolean attempts:Attempt[] array:string "
            "counts:object"},
    {"Attempt", "number:integer state:State exit_code:integer? signal:integer? started:number? "
                "ended:number? nodes:string[] gpus:string[] cpu_time:number? peak_mem:integer? "
                "note:string?"},
    {"JobPage", "jobs:Job[] cursor:integer[]?"},
    {"Submitted", "id:string ids:string[] repeated:string[] warnings:string[] jobs:Job[]"},
    {"Changed", "done:string[] errors:Refusal[]"},
    {"Refusal", "id:string code:integer message:string"},
    {"Output", "text:string offset:integer next:integer size:integer ended:boolean"},
    {"Error", "error:Fault"},
    {"Fault", "message:string data:object"},
};

static json_t *schema_of(const char *type)
{
    g_autofree char *inner = g_strndup(type, strlen(type) - (g_str_has_suffix(type, "]") ? 2 : 1));
    if (g_str_has_suffix(type, "[]"))
        return json_pack("{ss so}", "type", "array", "items", schema_of(inner));
    if (g_str_has_suffix(type, "?")) {
        json_t *schema = schema_of(inner);
        json_object_set_new(schema, "nullable", json_true());
        return schema;
    }
    return g_ascii_isupper(*type)
               ? json_pack("{so}", "$ref", json_sprintf("#/components/schemas/%s", type))
               : json_pack("{ss}", "type", type);
}

static json_t *object_schema(json_t *properties)
{
    return json_pack("{ss so}", "type", "object", "properties", properties);
}

static json_t *result_schema(const char *keys)
{
    json_t *properties = json_object();
    g_auto(GStrv) words = g_strsplit_set(keys, " :", -1);
    for (char **word = words; *word; word += 2)
        json_object_set_new(properties, word[0], schema_of(word[1]));
    return object_schema(properties);
}

/* Any field may also be text, as it would be typed after its option. */
static json_t *field_schema(const FieldSpec *field)
{
    static const char *const types[] = {
        [KIND_FLAG] = "boolean",       [KIND_WHOLE] = "integer",   [KIND_SIZE] = "integer",
        [KIND_DURATION] = "number",    [KIND_INSTANT] = "number",  [KIND_OCTAL] = "integer",
        [KIND_ATTRIBUTES] = "object",  [KIND_COUNTERS] = "object", [KIND_JOBS] = "string[]",
        [KIND_CAUSES] = "string[]",    [KIND_WORDS] = "string[]",  [KIND_RLIMITS] = "object",
        [KIND_ENVIRONMENT] = "object",
    };
    const char *type = field->kind < G_N_ELEMENTS(types) ? types[field->kind] : nullptr;
    json_t *schema = type && field->option && field->kind != KIND_FLAG && field->kind != KIND_WHOLE
                         ? json_pack("{s[oo]}", "oneOf", schema_of(type), schema_of("string"))
                         : schema_of(type ? type : "string");
    json_object_update_new(schema, json_pack("{ss*}", "description", field->help));
    return schema;
}

static json_t *all_schemas()
{
    json_t *fields = json_object(), *states = json_array();
    for (Field field = 0; field < FIELD_COUNT; field++)
        json_object_set_new(fields, field_specs[field].key, field_schema(&field_specs[field]));
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        json_array_append_new(states, json_string(job_state_name(state)));
    json_t *schemas = json_pack("{so s{ss so}}", "Request", object_schema(fields), "State", "type",
                                "string", "enum", states);
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
        json_object_set_new(schemas, results[i].name, result_schema(results[i].keys));
    return schemas;
}

/* ---- Operations ---- */

static json_t *parameter_schema(const Parameter *parameter)
{
    static const char *const types[] = {
        [TYPE_TEXT] = "string",     [TYPE_FLAG] = "boolean",       [TYPE_INTEGER] = "integer",
        [TYPE_NUMBER] = "number",   [TYPE_TEXTS] = "string[]",     [TYPE_INTEGERS] = "integer[]",
        [TYPE_REQUEST] = "Request", [TYPE_REQUESTS] = "Request[]", [TYPE_OBJECT] = "object",
    };
    return schema_of(types[parameter->type]);
}

static json_t *describe_parameter(const Parameter *parameter, const char *place, bool is_required)
{
    return json_pack("{ss ss sb ss so}", "name", parameter->name, "in", place, "required",
                     is_required, "description", parameter->meaning, "schema",
                     parameter_schema(parameter));
}

static json_t *content_of(const char *type, json_t *schema)
{
    return json_pack("{s{so}}", type, "schema", schema);
}

static void add_parameters(json_t *operation, const Route *route, const Signature *signature)
{
    json_t *list = json_array(), *properties = json_object();
    g_autoptr(json_t) required = json_array();
    bool has_body = g_str_equal(route->verb, "POST"), is_for_job = strstr(route->path, "{id}");
    g_auto(GStrv) names = g_strsplit(signature ? signature->parameters : "", " ", -1);
    for (char **name = names; *name; name++) {
        bool is_required = g_str_has_suffix(*name, "!");
        g_strchomp(g_strdelimit(*name, "!", ' '));
        const Parameter *parameter =
            parameter_find(is_for_job && g_str_equal(*name, "ids") ? "id" : *name);
        g_autofree char *braced = g_strdup_printf("{%s}", parameter->name);
        if (strstr(route->path, braced)) {
            json_array_append_new(list, describe_parameter(parameter, "path", true));
        } else if (has_body) {
            json_t *schema = json_pack("{s[o] ss}", "allOf", parameter_schema(parameter),
                                       "description", parameter->meaning);
            json_object_set_new(properties, *name, schema);
            if (is_required)
                json_array_append_new(required, json_string(*name));
        } else if (parameter->type != TYPE_REQUEST && !(is_for_job && g_str_equal(*name, "all"))) {
            json_array_append_new(list, describe_parameter(parameter, "query", is_required));
        }
    }
    g_autoptr(json_t) body = object_schema(properties);
    if (json_array_size(required) > 0)
        json_object_set(body, "required", required);
    json_object_set_new(operation, "parameters", list);
    if (!has_body && route->form != FORM_EDIT)
        return;
    json_t *schema =
        route->form == FORM_EDIT ? schema_of("Request")
        : route->form == FORM_SUBMIT
            ? json_pack("{s[ooO]}", "anyOf", schema_of("Request"), schema_of("Request[]"), body)
            : json_incref(body);
    json_object_set_new(operation, "requestBody",
                        json_pack("{so}", "content", content_of("application/json", schema)));
}

static json_t *describe_reply(const Route *route, const Signature *signature)
{
    switch (route->form) {
    case FORM_TEXT:
        return content_of("text/plain", schema_of("string"));
    case FORM_EVENTS:
        return content_of("text/event-stream", schema_of("string"));
    case FORM_FILE:
        return content_of("application/octet-stream",
                          json_pack("{ss ss}", "type", "string", "format", "binary"));
    default:
        return content_of("application/json", signature && signature->result
                                                  ? schema_of(signature->result)
                                                  : json_object());
    }
}

static void add_operation(json_t *paths, const Route *route, const json_t *method)
{
    const Signature *signature = signature_find(route->method);
    g_autofree char *verb = g_ascii_strdown(route->verb, -1);
    g_autoptr(GString) id = g_string_new(route->path);
    g_string_replace(id, "/v1", "", 1);
    g_string_replace(id, "{", "by_", 0);
    g_string_replace(id, "}", "", 0);
    g_strdelimit(g_string_prepend(id, verb)->str, "/.", '_');
    json_t *summary = route->form == FORM_EVENTS ? json_string("changes to jobs, as they happen")
                      : route->form == FORM_OPENAPI
                          ? json_string("this description")
                          : json_incref(json_object_get(method, "summary"));
    json_t *operation = json_pack(
        "{ss so ss sO s{s{ss so} s{ss so}}}", "operationId", id->str, "summary", summary,
        "x-method", route->method, "x-access", json_object_get(method, "access"), "responses",
        "200", "description", "Done.", "content", describe_reply(route, signature), "default",
        "description", "Refused: 400, 401, 403, 404, 409, 429 or 503.", "content",
        content_of("application/json", schema_of("Error")));
    add_parameters(operation, route, signature);
    json_object_update_missing_new(paths, json_pack("{s{}}", route->path));
    json_object_set_new(json_object_get(paths, route->path), verb, operation);
}

json_t *openapi_describe(const json_t *methods)
{
    json_t *paths = json_object();
    for (size_t i = 0; i < json_array_size(methods); i++) {
        const json_t *method = json_array_get(methods, i);
        const char *name = string_at(method, "name");
        for (const Route *route = routes; route->path; route++)
            if (g_str_equal(route->method, name))
                add_operation(paths, route, method);
        g_autofree char *path = g_strconcat(METHODS_PATH, name, nullptr);
        add_operation(paths, &(Route){"POST", path, name, FORM_PLAIN}, method);
    }
    return json_pack("{ss s{ss ss} s[{ss}] s[{s[]}] so s{s{s{ss ss}} so}}", "openapi", "3.0.3",
                     "info", "title", "rota", "version", ROTA_VERSION, "servers", "url", "/",
                     "security", "token", "paths", paths, "components", "securitySchemes", "token",
                     "type", "http", "scheme", "bearer", "schemas", all_schemas());
}
