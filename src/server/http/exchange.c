#include "server/http/connection.h"

#include "protocol/rpc.h"
#include "server/http/api.h"
#include "server/http/page.h"
#include "server/tokens.h"

#include <event2/bufferevent.h>
#include <fcntl.h>

/* A large body counts as several exchanges, since it is many times larger once it is parsed. */
enum { EXCHANGES_PER_USER = 256, BODY_PER_EXCHANGE = 64 << 10 };

void exchange_begin(struct evhttp_request *request, void *data)
{
    Http *http = data;
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){
        .server = http->server,
        .request = request,
        .session = {.batched_size = &exchange->batched_size},
        .body_size = evbuffer_get_length(evhttp_request_get_input_buffer(request)),
        .connection = connection_engage(http, request, exchange),
    };
    g_hash_table_add(http->exchanges, exchange);
    exchange_set_header(exchange, "Cache-Control", "no-store");
    exchange_set_header(exchange, "X-Content-Type-Options", "nosniff");
    if (http->server->is_stopping)
        api_refuse(exchange, HTTP_SERVUNAVAIL, "the daemon is stopping");
    else if (!(http->front_end && http->front_end(exchange)) && !page_serve(exchange))
        api_serve(exchange);
}

void exchange_free(Exchange *exchange)
{
    g_hash_table_remove(exchange->server->http->exchanges, exchange);
    if (exchange->free_state)
        exchange->free_state(exchange->state);
    g_clear_pointer(&exchange->later, event_free);
    json_decref(exchange->call.params);
    session_clear(&exchange->session);
    g_free(exchange);
}

void exchange_lose_client(Exchange *exchange)
{
    /* libevent frees a request with its connection, unless it has cut the two apart. */
    if (!evhttp_request_get_connection(exchange->request))
        evhttp_request_free(exchange->request);
    exchange->request = nullptr;
    exchange->connection = nullptr;
    if (exchange->on_hang_up)
        exchange->on_hang_up(exchange);
    else if (exchange->call.abandon)
        exchange->call.abandon(&exchange->call);
}

/* ---- The request ---- */

const char *exchange_verb(const Exchange *exchange)
{
    static const char *const verbs[] = {"GET",     "POST",  "HEAD",    "PUT",  "DELETE",
                                        "OPTIONS", "TRACE", "CONNECT", "PATCH"};
    return verbs[__builtin_ctz(evhttp_request_get_command(exchange->request))];
}

const char *exchange_path(const Exchange *exchange)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange->request));
    return path && *path ? path : "/";
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(exchange->request), name);
}

const char *exchange_body(const Exchange *exchange, size_t *length)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(exchange->request);
    *length = evbuffer_get_length(body);
    return *length > 0 ? (const char *)evbuffer_pullup(body, -1) : "";
}

Login exchange_log_in(Exchange *exchange, const char *token)
{
    if (!token_begin_session(exchange->server, token, &exchange->session))
        return LOGIN_UNKNOWN;
    size_t count = 0;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, exchange->server->http->exchanges);
    for (Exchange *other; g_hash_table_iter_next(&iter, (void **)&other, nullptr);)
        if (other != exchange && other->session.token &&
            other->session.caller.uid == exchange->session.caller.uid)
            count += 1 + other->body_size / BODY_PER_EXCHANGE;
    return count >= EXCHANGES_PER_USER ? LOGIN_TOO_BUSY : LOGIN_DONE;
}

/* ---- Calls ---- */

static void on_answer(Call *call, json_t *result, const GError *error, json_t *data)
{
    Exchange *exchange = call->transport;
    g_autoptr(json_t) held = data;
    exchange->sequel(exchange, result, error, data);
}

void exchange_call(Exchange *exchange, const char *method, json_t *params, CallSequel *sequel)
{
    json_decref(exchange->call.params);
    exchange->sequel = sequel;
    exchange->call = (Call){
        .server = exchange->server,
        .session = &exchange->session,
        .params = params,
        .answer = on_answer,
        .transport = exchange,
    };
    call_start(&exchange->call, method);
}

ON_EVENT(on_later)
{
    Exchange *exchange = data;
    exchange_call(exchange, exchange->later_method, g_steal_pointer(&exchange->call.params),
                  exchange->sequel);
}

void exchange_call_later(Exchange *exchange, const char *method, json_t *params, CallSequel *sequel)
{
    json_decref(exchange->call.params);
    exchange->call.params = params;
    exchange->sequel = sequel;
    exchange->later_method = method;
    if (!exchange->later)
        exchange->later = evtimer_new(exchange->server->loop, on_later, exchange);
    timer_set(exchange->later, 0);
}

/* ---- The reply ---- */

void exchange_set_header(Exchange *exchange, const char *name, const char *value)
{
    if (exchange->request)
        evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

void exchange_reply(Exchange *exchange, int status, const char *type, const char *body)
{
    struct evhttp_request *request = exchange->request;
    if (request) {
        exchange_set_header(exchange, "Content-Type", type);
        if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
            evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
        connection_release(exchange->connection);
        evhttp_send_reply(request, status, status == 429 ? "Too Many Requests" : nullptr, nullptr);
    }
    exchange_free(exchange);
}

void exchange_reply_json(Exchange *exchange, int status, json_t *body)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    rpc_append_line(text, body);
    json_decref(body);
    exchange_reply(exchange, status, "application/json", text->str);
}

void exchange_reply_file(Exchange *exchange, const char *path)
{
    struct evhttp_request *request = exchange->request;
    if (request && evbuffer_add_file(evhttp_request_get_output_buffer(request),
                                     open(path, O_RDONLY | O_CLOEXEC), 0, -1) < 0)
        api_refuse(exchange, HTTP_INTERNAL, "the file cannot be read");
    else
        exchange_reply(exchange, HTTP_OK, "application/octet-stream", "");
}

void exchange_begin_stream(Exchange *exchange, const char *type)
{
    exchange_set_header(exchange, "Content-Type", type);
    exchange_set_header(exchange, "X-Accel-Buffering", "no");
    evhttp_send_reply_start(exchange->request, HTTP_OK, nullptr);
}

bool exchange_is_drained(const Exchange *exchange)
{
    return !exchange->connection->on_drained;
}

static void on_piece_sent(struct evhttp_connection *, void *data)
{
    HttpConnection *connection = data;
    void (*on_drained)(Exchange *) = connection->on_drained;
    connection->on_drained = nullptr;
    if (on_drained)
        on_drained(connection->exchange);
}

void exchange_send(Exchange *exchange, const GString *piece, void (*on_drained)(Exchange *))
{
    struct evbuffer *buffer = evbuffer_new();
    evbuffer_add(buffer, piece->str, piece->len);
    exchange->connection->on_drained = on_drained;
    evhttp_send_reply_chunk_with_cb(exchange->request, buffer, on_piece_sent, exchange->connection);
    evbuffer_free(buffer);
}

void exchange_hang_up(Exchange *exchange)
{
    timer_set(exchange->connection->deadline, 0);
}
