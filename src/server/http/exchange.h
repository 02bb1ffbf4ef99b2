/* exchange.h - one HTTP request, from when it has all arrived until it is answered.
 *
 * An exchange outlives its connection: if the client goes, answers are dropped. It is freed by its
 * reply, and has at most one call under way.
 */
#pragma once

#include "server/call.h"

#include <event2/buffer.h>
#include <event2/http.h>

typedef struct Exchange Exchange;

/* It takes `result`. `data` is that of the error, or null. */
typedef void CallSequel(Exchange *exchange, json_t *result, const GError *error, json_t *data);

struct Exchange {
    Server *server;
    struct evhttp_request *request; /* null once the client has gone */
    Session session;                /* nobody's until exchange_log_in() */

    void *state; /* the front end's own, which `free_state` frees with the exchange */
    GDestroyNotify free_state;
    void (*on_hang_up)(Exchange *exchange); /* for one that streams; it must free the exchange */

    struct HttpConnection *connection;
    Call call;
    CallSequel *sequel;
    const char *later_method;
    struct event *later;
    size_t batched_size, body_size;
};

/* Another protocol on the same port. It is asked first, and says whether it took the request. */
typedef bool HttpFrontEnd(Exchange *exchange);
void server_set_front_end(Server *server, HttpFrontEnd *front_end);

/* These four are for the first look at a request, before any call. */
const char *exchange_verb(const Exchange *exchange);
const char *exchange_path(const Exchange *exchange);
const char *exchange_header(const Exchange *exchange, const char *name); /* or null */
const char *exchange_body(const Exchange *exchange, size_t *length);

typedef enum { LOGIN_DONE, LOGIN_UNKNOWN, LOGIN_TOO_BUSY } Login;

/* `token` is the id of one that the client has proved to be theirs, or null. */
Login exchange_log_in(Exchange *exchange, const char *token);

/* Takes `params`. The sequel may run before this returns. */
void exchange_call(Exchange *exchange, const char *method, json_t *params, CallSequel *sequel);

/* For work in steps: the loop has a turn first. `method` must last until then. */
void exchange_call_later(Exchange *exchange, const char *method, json_t *params,
                         CallSequel *sequel);

void exchange_set_header(Exchange *exchange, const char *name, const char *value);
void exchange_reply(Exchange *exchange, int status, const char *type, const char *body);
void exchange_reply_json(Exchange *exchange, int status, json_t *body); /* takes `body` */
void exchange_reply_file(Exchange *exchange, const char *path);

/* A reply that comes in pieces. It ends with its connection, by exchange_hang_up() or otherwise. */
void exchange_begin_stream(Exchange *exchange, const char *type);
bool exchange_is_drained(const Exchange *exchange);
void exchange_send(Exchange *exchange, const GString *piece, void (*on_drained)(Exchange *));
void exchange_hang_up(Exchange *exchange);
void exchange_free(Exchange *exchange); /* for `on_hang_up` */
