/* connection.h - the listener's state and its connections, for the files of this folder.
 *
 * A connection is idle until a whole request has arrived, and may be so only for the timeout. When
 * there are too many, the one that has been idle longest goes. So silent and slow clients cannot
 * keep others out.
 */
#pragma once

#include "server/http/exchange.h"
#include "server/http/http.h"

typedef struct Events Events;

struct Http {
    Server *server;
    struct evhttp *evhttp;
    struct evhttp_bound_socket *socket; /* null while it is off */
    struct ssl_ctx_st *tls;             /* or null */
    char *address;                      /* as it was asked for */
    char *url, *trouble;
    char *page;             /* null until it is first asked for */
    bool is_wanted_by_page; /* `rota web` has turned it on */
    HttpFrontEnd *front_end;

    GHashTable *connections; /* evhttp_connection to HttpConnection */
    GQueue idle;             /* HttpConnection, longest first */
    GQueue arrivals;         /* the bufferevent of each that is not among `connections` yet */
    struct event *adopt, *accept_again;
    GHashTable *exchanges;
    Events *events; /* null until it first listens */
};

typedef struct HttpConnection {
    Http *http;
    struct evhttp_connection *evhttp;
    GList in_idle; /* its data is null unless it is idle */
    struct event *deadline, *hang_up;
    Exchange *exchange; /* or null */
    void (*on_drained)(Exchange *exchange);
    bool is_last; /* it closes after its reply */
} HttpConnection;

void connections_begin(Http *http);

/* Each closes now, or after its reply if it has a call under way. */
void connections_retire(Http *http);
void connections_end(Http *http);

/* For the request that has just arrived whole, and then once its reply is on its way. */
HttpConnection *connection_engage(Http *http, struct evhttp_request *request, Exchange *exchange);
void connection_release(HttpConnection *connection);

/* In exchange.c. */
void exchange_begin(struct evhttp_request *request, void *data); /* `data` is the Http */
void exchange_lose_client(Exchange *exchange);
