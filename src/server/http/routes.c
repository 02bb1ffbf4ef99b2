#include "server/http/routes.h"

const Route routes[] = {
    {"GET", "/v1/jobs", "list", FORM_PLAIN},
    {"POST", "/v1/jobs", "submit", FORM_SUBMIT},
    {"GET", "/v1/jobs/{id}", "show", FORM_PLAIN},
    {"PATCH", "/v1/jobs/{id}", "edit", FORM_EDIT},
    {"DELETE", "/v1/jobs/{id}", "cancel", FORM_ONE_JOB},
    {"GET", "/v1/jobs/{id}/why", "why", FORM_PLAIN},
    {"GET", "/v1/jobs/{id}/output", "output", FORM_PLAIN},
    {"GET", "/v1/jobs/{id}/wait", "wait", FORM_ONE_JOB},
    {"POST", "/v1/jobs/{id}/cancel", "cancel", FORM_ONE_JOB},
    {"POST", "/v1/jobs/{id}/hold", "hold", FORM_ONE_JOB},
    {"POST", "/v1/jobs/{id}/release", "release", FORM_ONE_JOB},
    {"POST", "/v1/jobs/{id}/rerun", "rerun", FORM_ONE_JOB},
    {"GET", "/v1/history", "history", FORM_PLAIN},
    {"GET", "/v1/events", "status", FORM_EVENTS},
    {"GET", "/v1/calendar", "calendar", FORM_PLAIN},
    {"GET", "/v1/nodes", "nodes", FORM_PLAIN},
    {"GET", "/v1/queues", "queues", FORM_PLAIN},
    {"GET", "/v1/shares", "shares", FORM_PLAIN},
    {"GET", "/v1/reservations", "reservations", FORM_PLAIN},
    {"POST", "/v1/reservations", "reserve", FORM_PLAIN},
    {"DELETE", "/v1/reservations/{name}", "unreserve", FORM_PLAIN},
    {"GET", "/v1/tokens", "tokens", FORM_PLAIN},
    {"POST", "/v1/tokens", "create_token", FORM_PLAIN},
    {"DELETE", "/v1/tokens/{token_id}", "revoke_token", FORM_PLAIN},
    {"GET", "/v1/status", "status", FORM_PLAIN},
    {"GET", "/v1/audit", "audit", FORM_PLAIN},
    {"GET", "/v1/backup", "backup", FORM_FILE},
    {"GET", "/v1/methods", "methods", FORM_PLAIN},
    {"GET", "/v1/openapi.json", "methods", FORM_OPENAPI},
    {"GET", "/metrics", "metrics", FORM_TEXT},
    {},
};

#define FILTERS                                                                                    \
    "ids user queue account name states since until expand limit fields cursor origins details"

static const Signature signatures[] = {
    {"submit", "jobs! defaults dry_run", "Submitted"},
    {"list", FILTERS " all newest_first", "JobPage"},
    {"history", FILTERS, "JobPage"},
    {"show", "id! environment", "Job"},
    {"why", "id! thorough suggest", nullptr},
    {"whatif", "settings set add_nodes like remove_nodes drain resume cancel job user steady limit",
     nullptr},
    {"output", "id! errors attempt offset limit raw", "Output"},
    {"wait", "ids all timeout", nullptr},
    {"cancel", "ids! reason only_waiting", "Changed"},
    {"hold", "ids!", "Changed"},
    {"release", "ids!", "Changed"},
    {"rerun", "ids!", "Changed"},
    {"edit", "ids! changes! force", "Changed"},
    {"progress", "ids! fraction!", "Changed"},
    {"calendar", "name offset limit", nullptr},
    {"reserve", "name start end! nodes users cpus mem gpus force", nullptr},
    {"unreserve", "name!", nullptr},
    {"drain", "nodes! reason force", nullptr},
    {"resume", "nodes!", nullptr},
    {"reload", "force", nullptr},
    {"audit", "limit", nullptr},
    {"create_token", "name expires_in read_only transient", nullptr},
    {"revoke_token", "token_id!", nullptr},
    {"define", "name! body!", nullptr},
    {"undefine", "name! revision!", nullptr},
};

static const Parameter parameters[] = {
    {"account", TYPE_TEXT, "Only the jobs of this account."},
    {"add_nodes", TYPE_INTEGER, "How many more nodes to suppose."},
    {"all", TYPE_FLAG, "In a listing, ended jobs too. In a wait, all of the caller's jobs."},
    {"attempt", TYPE_INTEGER, "From 1, if the path has %r; by default the last."},
    {"body", TYPE_OBJECT, "What to keep."},
    {"cancel", TYPE_TEXTS, "Jobs to suppose cancelled."},
    {"changes", TYPE_REQUEST, "The fields to change."},
    {"cpus", TYPE_INTEGER, "On each node."},
    {"cursor", TYPE_INTEGERS, "That of the page before, with the same filters."},
    {"defaults", TYPE_REQUEST, "What each request is laid over."},
    {"details", TYPE_FLAG, "With the paths and request of each job that is the caller's to see."},
    {"drain", TYPE_TEXTS, "Nodes to suppose drained."},
    {"dry_run", TYPE_FLAG, "Submit nothing, and say what would happen."},
    {"end", TYPE_NUMBER, "In Unix seconds."},
    {"environment", TYPE_FLAG, "With the job's variables."},
    {"errors", TYPE_FLAG, "The file of errors, if the job has one of its own."},
    {"expand", TYPE_FLAG, "An array's elements in its place."},
    {"expires_in", TYPE_NUMBER, "In seconds; without it the token lasts until it is revoked."},
    {"fields", TYPE_TEXTS, "The keys to give of each job."},
    {"force", TYPE_FLAG, "Even if it breaks a promise."},
    {"fraction", TYPE_NUMBER, "The part of the work that is done, from 0 to 1."},
    {"gpus", TYPE_INTEGER, "On each node."},
    {"id", TYPE_TEXT, "A job, such as 7, or an array's element, such as 7.3."},
    {"ids", TYPE_TEXTS, "Jobs."},
    {"job", TYPE_REQUEST, "A job to suppose submitted."},
    {"jobs", TYPE_REQUESTS, "Queued all or none."},
    {"like", TYPE_TEXT, "The node of which to suppose more, or fewer."},
    {"limit", TYPE_INTEGER, "The most to give."},
    {"mem", TYPE_INTEGER, "Bytes on each node."},
    {"name", TYPE_TEXT, "A name; in a listing, a pattern with * and ?."},
    {"newest_first", TYPE_FLAG, "Highest id first."},
    {"nodes", TYPE_TEXTS, "By name."},
    {"offset", TYPE_INTEGER, "Where to begin; in a file, below 0 counts from its end."},
    {"only_waiting", TYPE_FLAG, "Refuse if it is running."},
    {"origins", TYPE_FLAG, "With the origin of each job that is the caller's to see."},
    {"queue", TYPE_TEXT, "Only the jobs in this queue."},
    {"raw", TYPE_FLAG, "Bytes that are not UTF-8 come as {\"base64\": ...}, and are not replaced."},
    {"read_only", TYPE_FLAG, "The token can change nothing."},
    {"reason", TYPE_TEXT, "Shown beside the nodes or jobs."},
    {"remove_nodes", TYPE_INTEGER, "How many fewer nodes to suppose."},
    {"resume", TYPE_TEXTS, "Nodes to suppose back in use."},
    {"revision", TYPE_INTEGER, "From 1."},
    {"set", TYPE_TEXTS, "Settings to suppose, each as KEY=VALUE."},
    {"settings", TYPE_TEXT, "The text of a rota.yaml to suppose."},
    {"since", TYPE_NUMBER, "Ended, or else submitted, no sooner; in Unix seconds."},
    {"start", TYPE_NUMBER, "In Unix seconds; by default now."},
    {"states", TYPE_TEXTS, "Only the jobs in these states."},
    {"steady", TYPE_NUMBER, "For so many seconds, each job that starts is followed by its like."},
    {"suggest", TYPE_FLAG, "Look for what would start it sooner; true by default."},
    {"thorough", TYPE_FLAG, "Try every kind of suggestion, however long the queue."},
    {"timeout", TYPE_NUMBER, "Answer after so many seconds in any case."},
    {"token_id", TYPE_TEXT, "As the list of tokens gives it."},
    {"transient", TYPE_FLAG, "The token ends when the daemon stops listening at this address."},
    {"until", TYPE_NUMBER, "Ended, or else submitted, no later; in Unix seconds."},
    {"user", TYPE_TEXT, "Only this user's jobs; in a supposition, whose job it is."},
    {"users", TYPE_TEXTS, "Who may run in it; none makes a maintenance window."},
};

const Parameter *parameter_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        if (g_str_equal(parameters[i].name, name))
            return &parameters[i];
    return nullptr;
}

const Signature *signature_find(const char *method)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (g_str_equal(signatures[i].method, method))
            return &signatures[i];
    return nullptr;
}

json_t *route_match(const Route *route, const char *path)
{
    const char *open = strchr(route->path, '{');
    if (!open)
        return g_str_equal(route->path, path) ? json_object() : nullptr;
    const char *close = strchr(open, '}');
    if (strncmp(route->path, path, (size_t)(open - route->path)) != 0)
        return nullptr;
    const char *start = path + (open - route->path), *end = strchrnul(start, '/');
    g_autofree char *name = g_strndup(open + 1, (size_t)(close - open - 1));
    g_autofree char *value = g_uri_unescape_segment(start, end, nullptr);
    return end > start && g_str_equal(end, close + 1) ? json_pack("{ss}", name, value) : nullptr;
}

/* What is not of its type stays text, for the method to refuse. */
static json_t *scalar_from_text(ParameterType type, const char *text)
{
    if (type == TYPE_TEXT || type == TYPE_TEXTS)
        return json_string(text);
    if (type == TYPE_FLAG && strlen(text) <= 1 && strchr("01", *text))
        return json_boolean(*text != '0');
    g_autofree char *lower = g_ascii_strdown(text, -1);
    json_t *value = json_loads(type == TYPE_FLAG ? lower : text, JSON_DECODE_ANY, nullptr);
    return value ? value : json_string(text);
}

/* A list has commas between its members, or its name before each. */
static void add_parameter(json_t *params, const char *name, char *text)
{
    const Parameter *parameter = parameter_find(name);
    ParameterType type = parameter ? parameter->type : TYPE_TEXT;
    if (type != TYPE_TEXTS && type != TYPE_INTEGERS) {
        json_object_set_new(params, name, scalar_from_text(type, text));
        return;
    }
    if (!json_is_array(json_object_get(params, name)))
        json_object_set_new(params, name, json_array());
    g_auto(GStrv) members =
        g_strsplit(type == TYPE_INTEGERS ? g_strdelimit(text, "[]", ' ') : text, ",", -1);
    for (char **member = members; *member; member++)
        json_array_append_new(json_object_get(params, name), scalar_from_text(type, *member));
}

bool parameters_from_query(json_t *params, const char *query, GError **error)
{
    GUriParamsIter iter;
    g_uri_params_iter_init(&iter, query ? query : "", -1, "&", G_URI_PARAMS_WWW_FORM);
    g_autoptr(GError) fault = nullptr;
    for (char *name, *text; g_uri_params_iter_next(&iter, &name, &text, &fault);) {
        add_parameter(params, name, text);
        g_free(name);
        g_free(text);
    }
    return !fault || fail(error, ROTA_ERROR_INVALID, "the query is malformed: %s", fault->message);
}
