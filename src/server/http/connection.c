#include "server/http/connection.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>

static const HttpSettings *limits(const Http *http)
{
    return &http->server->settings->http;
}

static void set_idle(HttpConnection *connection, bool is_idle)
{
    GQueue *idle = &connection->http->idle;
    if (connection->in_idle.data)
        g_queue_unlink(idle, &connection->in_idle);
    connection->in_idle.data = is_idle ? connection : nullptr;
    event_del(connection->deadline);
    if (!is_idle)
        return;
    g_queue_push_tail_link(idle, &connection->in_idle);
    timer_set(connection->deadline, limits(connection->http)->timeout);
}

static void on_closed(struct evhttp_connection *evhttp, void *data)
{
    g_autofree HttpConnection *connection = data;
    set_idle(connection, false);
    event_free(connection->deadline);
    event_free(connection->hang_up);
    g_hash_table_remove(connection->http->connections, evhttp);
    if (connection->exchange)
        exchange_lose_client(connection->exchange);
}

ON_EVENT(on_unwanted)
{
    evhttp_connection_free(((HttpConnection *)data)->evhttp);
}

/* A client that has only shut its own side still gets a reply that is on its way. */
ON_EVENT(on_hang_up)
{
    HttpConnection *connection = data;
    if (connection->exchange->call.abandon || connection->exchange->on_hang_up)
        evhttp_connection_free(connection->evhttp);
}

static void adopt(Http *http, struct evhttp_connection *evhttp, evutil_socket_t fd)
{
    struct event_base *loop = http->server->loop;
    HttpConnection *connection = g_new(HttpConnection, 1);
    *connection = (HttpConnection){
        .http = http,
        .evhttp = evhttp,
        .deadline = evtimer_new(loop, on_unwanted, connection),
        .hang_up = event_new(loop, fd, EV_CLOSED, on_hang_up, connection),
    };
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    g_hash_table_insert(http->connections, evhttp, connection);
    evhttp_connection_set_closecb(evhttp, on_closed, connection);
    set_idle(connection, true);
}

/* libevent 2.1 tells of a new connection only by asking for its bufferevent, and then makes the
 * connection the argument of that one's callbacks. */
static void adopt_arrivals(Http *http)
{
    for (struct bufferevent *stream; (stream = g_queue_pop_head(&http->arrivals));) {
        void *evhttp = nullptr;
        bufferevent_getcb(stream, nullptr, nullptr, nullptr, &evhttp);
        if (evhttp)
            adopt(http, evhttp, bufferevent_getfd(stream));
        bufferevent_decref(stream);
    }
}

ON_EVENT(on_arrivals)
{
    Http *http = data;
    adopt_arrivals(http);
    while (g_hash_table_size(http->connections) > limits(http)->max_connections && http->idle.head)
        evhttp_connection_free(((HttpConnection *)http->idle.head->data)->evhttp);
}

static struct bufferevent *make_stream(struct event_base *loop, void *data)
{
    Http *http = data;
    struct bufferevent *stream =
        http->tls ? bufferevent_openssl_socket_new(loop, -1, SSL_new(http->tls),
                                                   BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
                  : bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        g_error("no memory for a connection"); /* else libevent would go on without TLS */
    bufferevent_incref(stream);
    g_queue_push_tail(&http->arrivals, stream);
    event_active(http->adopt, 0, 0);
    return stream;
}

HttpConnection *connection_engage(Http *http, struct evhttp_request *request, Exchange *exchange)
{
    adopt_arrivals(http);
    HttpConnection *connection =
        g_hash_table_lookup(http->connections, evhttp_request_get_connection(request));
    connection->exchange = exchange;
    set_idle(connection, false);
    event_add(connection->hang_up, nullptr);
    return connection;
}

static void on_reply_sent(struct evhttp_request *, void *connection)
{
    set_idle(connection, true);
}

void connection_release(HttpConnection *connection)
{
    struct evhttp_request *request = connection->exchange->request;
    connection->exchange = nullptr;
    event_del(connection->hang_up);
    if (connection->is_last)
        evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
    evhttp_request_set_on_complete_cb(request, on_reply_sent, connection);
}

void connections_begin(Http *http)
{
    http->connections = g_hash_table_new(nullptr, nullptr);
    http->adopt = event_new(http->server->loop, -1, 0, on_arrivals, http);
    evhttp_set_bevcb(http->evhttp, make_stream, http);
}

void connections_retire(Http *http)
{
    adopt_arrivals(http);
    g_autoptr(GList) all = g_hash_table_get_values(http->connections);
    for (const GList *link = all; link; link = link->next) {
        HttpConnection *connection = link->data;
        connection->is_last = true;
        if (!connection->exchange || connection->exchange->on_hang_up)
            evhttp_connection_free(connection->evhttp);
    }
}

void connections_end(Http *http)
{
    adopt_arrivals(http);
    evhttp_free(http->evhttp);
    event_free(http->adopt);
    g_hash_table_unref(http->connections);
}
