#include "server/http/api.h"

#include "protocol/rpc.h"
#include "server/http/events.h"
#include "server/http/openapi.h"
#include "server/http/routes.h"
#include "server/tokens.h"

#include <pwd.h>

enum { UNAUTHORIZED = 401, FORBIDDEN = 403, CONFLICT = 409, TOO_MANY = 429 };

static const int status_of_error[] = {
    [ROTA_ERROR_INVALID] = HTTP_BADREQUEST, [ROTA_ERROR_REFUSED] = CONFLICT,
    [ROTA_ERROR_NOT_FOUND] = HTTP_NOTFOUND, [ROTA_ERROR_DENIED] = FORBIDDEN,
    [ROTA_ERROR_SYSTEM] = HTTP_SERVUNAVAIL,
};

enum { SMALL_BODY = 64 << 10, JOBS_PER_PART = 1000 };

/* An exchange's state. */
typedef struct {
    Exchange *exchange;
    RouteForm form;
    char *method;
    char *after; /* the last event that the client has */
    struct evbuffer *text;
    json_error_t fault;
    json_t *body, *params, *in_path;
    size_t sent; /* how many of a submission's jobs */
} Errand;

static void errand_free(void *data)
{
    g_autofree Errand *errand = data;
    g_free(errand->method);
    g_free(errand->after);
    evbuffer_free(errand->text);
    json_decref(errand->body);
    json_decref(errand->params);
    json_decref(errand->in_path);
}

/* ---- Replies ---- */

static void refuse_with(Exchange *exchange, int status, const char *message, json_t *data)
{
    g_autofree char *text = g_utf8_make_valid(message, -1);
    exchange_reply_json(exchange, status,
                        json_pack("{s{ss sO*}}", "error", "message", text, "data", data));
}

void api_refuse(Exchange *exchange, int status, const char *message)
{
    refuse_with(exchange, status, message, nullptr);
}

static void refuse_for(Exchange *exchange, const GError *error, json_t *data)
{
    int status = error->domain == ROTA_ERROR  ? status_of_error[error->code]
                 : error->domain == RPC_FAULT ? HTTP_NOTFOUND
                                              : HTTP_INTERNAL;
    refuse_with(exchange, status, error->message, data);
}

static void on_result(Exchange *exchange, json_t *taken, const GError *error, json_t *data)
{
    g_autoptr(json_t) result = taken;
    RouteForm form = ((const Errand *)exchange->state)->form;
    const json_t *refusal = json_array_get(json_object_get(result, "errors"), 0);
    const json_t *ids = json_object_get(result, "ids");
    if (form == FORM_SUBMIT && json_array_size(ids) == 1)
        json_object_set(result, "id", json_array_get(ids, 0));

    if (error)
        refuse_for(exchange, error, data);
    else if (refusal && (form == FORM_ONE_JOB || form == FORM_EDIT))
        api_refuse(exchange, status_of_error[rpc_error_of(integer_at(refusal, "code"))],
                   string_at(refusal, "message"));
    else if (form == FORM_TEXT)
        exchange_reply(exchange, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                       json_string_value(result));
    else if (form == FORM_FILE)
        exchange_reply_file(exchange, exchange->session.backup);
    else if (form == FORM_OPENAPI)
        exchange_reply_json(exchange, HTTP_OK, openapi_describe(result));
    else
        exchange_reply_json(exchange, HTTP_OK, json_incref(result));
}

static void on_may_follow(Exchange *exchange, json_t *result, const GError *error, json_t *data)
{
    json_decref(result);
    Errand *errand = g_steal_pointer(&exchange->state);
    exchange->free_state = nullptr;
    if (error)
        refuse_for(exchange, error, data);
    else if (exchange->request)
        events_serve(exchange, errand->after);
    else
        exchange_free(exchange);
    errand_free(errand);
}

/* ---- A submission goes in parts, between which the loop does other work ---- */

static CallSequel on_part_taken;

static void send_part(Errand *errand)
{
    json_t *jobs = json_object_get(errand->params, "jobs"), *params = json_copy(errand->params);
    json_t *part = json_array();
    if (errand->sent > 0)
        json_object_del(params, "defaults");
    for (; errand->sent < json_array_size(jobs) && json_array_size(part) < JOBS_PER_PART;
         errand->sent++) {
        json_array_append(part, json_array_get(jobs, errand->sent));
        json_array_set_new(jobs, errand->sent, json_null()); /* so it is freed with its part */
    }
    bool has_more = errand->sent < json_array_size(jobs);
    json_object_update_new(params, json_pack("{so sb}", "jobs", part, "more", has_more));
    exchange_call_later(errand->exchange, "submit", params, has_more ? on_part_taken : on_result);
}

static void on_part_taken(Exchange *exchange, json_t *result, const GError *error, json_t *data)
{
    json_decref(result);
    if (error)
        refuse_for(exchange, error, data);
    else
        send_part(exchange->state);
}

/* ---- Parameters ---- */

json_t *api_surroundings(const Exchange *exchange)
{
    const Caller *caller = &exchange->session.caller;
    const struct passwd *entry = getpwuid(caller->uid);
    const char *home = !exchange->server->instance->is_system ? g_get_home_dir()
                       : entry                                ? entry->pw_dir
                                                              : "/";
    return json_pack("{so s{so ss ss ss}}", "directory", text_to_json(home), "environment", "HOME",
                     text_to_json(home), "USER", caller->name, "LOGNAME", caller->name, "PATH",
                     "/usr/local/bin:/usr/bin:/bin");
}

static bool complete_submission(const Exchange *exchange, json_t *params, GError **error)
{
    if (json_is_true(json_object_get(params, "more")))
        return fail(error, ROTA_ERROR_INVALID, "over HTTP a batch is one request, without 'more'");
    json_t *defaults = json_object_get(params, "defaults");
    if (json_is_object(defaults))
        json_object_update_missing_new(defaults, api_surroundings(exchange));
    else if (!defaults || json_is_null(defaults))
        json_object_set_new(params, "defaults", api_surroundings(exchange));
    return true;
}

static void parse_body(void *data)
{
    Errand *errand = data;
    size_t length = evbuffer_get_length(errand->text);
    errand->body = length == 0 ? json_object()
                               : json_loadb((const char *)evbuffer_pullup(errand->text, -1), length,
                                            JSON_REJECT_DUPLICATES, &errand->fault);
}

static bool add_body(const Errand *errand, GError **error)
{
    json_t *params = errand->params, *body = errand->body;
    if (!body)
        return fail(error, ROTA_ERROR_INVALID, "the body is not JSON: line %d, column %d: %s",
                    errand->fault.line, errand->fault.column, errand->fault.text);
    if (errand->form == FORM_SUBMIT && !json_object_get(body, "jobs"))
        json_object_set_new(params, "jobs", json_pack(json_is_array(body) ? "O" : "[O]", body));
    else if (errand->form == FORM_EDIT)
        json_object_set(params, "changes", body);
    else if (json_object_update_missing(params, body) < 0)
        return fail(error, ROTA_ERROR_INVALID, "the body must be a JSON object");
    return true;
}

static void on_parsed(void *data)
{
    Errand *errand = data;
    Exchange *exchange = errand->exchange;
    json_t *params = errand->params;
    bool submits = g_str_equal(errand->method, "submit");
    g_autoptr(GError) error = nullptr;
    if (!add_body(errand, &error) || (submits && !complete_submission(exchange, params, &error))) {
        refuse_for(exchange, error, nullptr);
        return;
    }
    json_object_update(params, errand->in_path);
    if (errand->form == FORM_ONE_JOB || errand->form == FORM_EDIT) {
        json_object_set_new(params, "ids", json_pack("[O]", json_object_get(params, "id")));
        json_object_del(params, "id");
    }
    if (submits && json_array_size(json_object_get(params, "jobs")) > JOBS_PER_PART)
        send_part(errand);
    else
        exchange_call(exchange, errand->method, json_incref(params),
                      errand->form == FORM_EVENTS ? on_may_follow : on_result);
}

/* Takes `in_path`. */
static void follow(Exchange *exchange, const Route *route, json_t *in_path)
{
    Errand *errand = exchange->state = g_new(Errand, 1);
    *errand = (Errand){.exchange = exchange,
                       .form = route->form,
                       .method = g_strdup(route->method),
                       .text = evbuffer_new(),
                       .params = json_object(),
                       .in_path = in_path};
    exchange->free_state = errand_free;
    g_autoptr(GError) error = nullptr;
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request));
    if (!parameters_from_query(errand->params, query, &error)) {
        refuse_for(exchange, error, nullptr);
        return;
    }
    if (route->form == FORM_EVENTS) {
        const char *last = exchange_header(exchange, "Last-Event-ID");
        errand->after = g_strdup(last ? last : string_at(errand->params, "after"));
        json_object_del(errand->params, "after");
    }
    evbuffer_add_buffer(errand->text, evhttp_request_get_input_buffer(exchange->request));
    if (exchange->body_size > SMALL_BODY) {
        background_run(exchange->server->background, parse_body, on_parsed, errand);
    } else {
        parse_body(errand);
        on_parsed(errand);
    }
}

/* ---- Requests ---- */

static void find_route(Exchange *exchange, const char *verb, const char *path)
{
    g_autoptr(GString) allowed = g_string_new(nullptr);
    if (g_str_has_prefix(path, METHODS_PATH)) {
        g_autofree char *method = g_strdup(path + strlen(METHODS_PATH));
        if (g_str_equal(verb, "POST")) {
            follow(exchange, &(Route){.method = method}, json_object());
            return;
        }
        g_string_assign(allowed, "POST");
    }
    for (const Route *route = routes; route->path; route++) {
        json_t *in_path = route_match(route, path);
        bool is_streamed = route->form == FORM_FILE || route->form == FORM_EVENTS;
        bool is_probe = g_str_equal(verb, "HEAD") && !is_streamed;
        if (in_path && g_str_equal(route->verb, is_probe ? "GET" : verb)) {
            follow(exchange, route, in_path);
            return;
        }
        if (in_path)
            g_string_append_printf(allowed, "%s%s", allowed->len > 0 ? ", " : "", route->verb);
        json_decref(in_path);
    }
    if (allowed->len == 0) {
        api_refuse(exchange, HTTP_NOTFOUND, "there is no such path: /v1/openapi.json lists them");
        return;
    }
    exchange_set_header(exchange, "Allow", allowed->str);
    api_refuse(exchange, HTTP_BADMETHOD, g_string_prepend(allowed, "this path takes ")->str);
}

void api_serve(Exchange *exchange)
{
    const char *verb = exchange_verb(exchange), *path = exchange_path(exchange);
    const char *proof = exchange_header(exchange, "Authorization"), *scheme = "Bearer ";
    bool is_bearer = proof && g_ascii_strncasecmp(proof, scheme, strlen(scheme)) == 0;
    g_autofree char *token =
        is_bearer ? token_of_bearer(exchange->server, proof + strlen(scheme)) : nullptr;
    switch (exchange_log_in(exchange, token)) {
    case LOGIN_DONE:
        find_route(exchange, verb, path);
        break;
    case LOGIN_TOO_BUSY:
        exchange_set_header(exchange, "Retry-After", "1");
        api_refuse(exchange, TOO_MANY, "you have too many requests under way at once");
        break;
    case LOGIN_UNKNOWN:
        exchange_set_header(exchange, "WWW-Authenticate", "Bearer realm=\"rota\"");
        api_refuse(exchange, UNAUTHORIZED,
                   is_bearer ? "that token is unknown, has expired or was revoked"
                             : "send `Authorization: Bearer TOKEN`; 'rota token create' makes one");
        break;
    }
}
