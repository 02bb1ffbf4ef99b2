#include "server/http/connection.h"

#include "server/http/events.h"
#include "server/log.h"
#include "server/tokens.h"

#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

enum { HEADERS_SIZE_MAX = 32 << 10, ANY_VERB = 2 * EVHTTP_REQ_PATCH - 1 };

/* Most likely there is no descriptor left. Clients wait in the backlog until on_accept_again(). */
static void on_accept_error(struct evconnlistener *listener, void *)
{
    log_line("cannot accept an HTTP connection: %s", g_strerror(errno));
    evconnlistener_disable(listener);
}

ON_EVENT(on_accept_again)
{
    Http *http = data;
    if (!http->socket)
        return;
    evconnlistener_enable(evhttp_bound_socket_get_listener(http->socket));
    timer_set(http->accept_again, SECOND);
}

Http *http_new(Server *server)
{
    Http *http = g_new(Http, 1);
    *http = (Http){.server = server,
                   .evhttp = evhttp_new(server->loop),
                   .accept_again = evtimer_new(server->loop, on_accept_again, http),
                   .exchanges = g_hash_table_new(nullptr, nullptr)};
    evhttp_set_gencb(http->evhttp, exchange_begin, http);
    evhttp_set_allowed_methods(http->evhttp, ANY_VERB);
    evhttp_set_max_headers_size(http->evhttp, HEADERS_SIZE_MAX);
    evhttp_set_flags(http->evhttp, EVHTTP_SERVER_LINGERING_CLOSE);
    connections_begin(http);
    return http;
}

void http_free(Http *http)
{
    if (!http)
        return;
    g_autoptr(GList) unanswered = g_hash_table_get_keys(http->exchanges);
    for (const GList *link = unanswered; link; link = link->next) {
        Exchange *exchange = link->data;
        if (exchange->connection)
            exchange->connection->exchange = nullptr;
        exchange_free(exchange);
    }
    connections_end(http);
    event_free(http->accept_again);
    events_free(http->events);
    SSL_CTX_free(http->tls);
    g_hash_table_unref(http->exchanges);
    g_free(http->address);
    g_free(http->url);
    g_free(http->trouble);
    g_free(http->page);
    g_free(http);
}

void server_set_front_end(Server *server, HttpFrontEnd *front_end)
{
    server->http->front_end = front_end;
}

/* ---- Listening ---- */

static bool load_tls(const HttpSettings *settings, SSL_CTX **loaded, GError **error)
{
    if (!settings->certificate)
        return true;
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_default_passwd_cb_userdata(tls, ""); /* or it would ask at a terminal */
    ERR_clear_error();
    const char *culprit = !SSL_CTX_use_certificate_chain_file(tls, settings->certificate)
                              ? settings->certificate
                          : !SSL_CTX_use_PrivateKey_file(tls, settings->key, SSL_FILETYPE_PEM) ||
                                  !SSL_CTX_check_private_key(tls)
                              ? settings->key
                              : nullptr;
    if (!culprit) {
        *loaded = tls;
        return true;
    }
    unsigned long fault = ERR_get_error();
    ERR_clear_error();
    SSL_CTX_free(tls);
    return fail(error, ROTA_ERROR_INVALID, "%s is not a usable PEM file (%s)", culprit,
                ERR_SYSTEM_ERROR(fault) ? g_strerror(ERR_GET_REASON(fault))
                                        : ERR_reason_error_string(fault));
}

static struct evconnlistener *open_socket(Http *http, const char *host, int port, GError **error)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found = nullptr;
    int fault = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *listener =
        fault ? nullptr
              : evconnlistener_new_bind(http->server->loop, nullptr, nullptr, flags, SOMAXCONN,
                                        found->ai_addr, (int)found->ai_addrlen);
    if (!listener)
        set_error(error, ROTA_ERROR_SYSTEM, "cannot listen on %s, port %d: %s", host, port,
                  fault ? gai_strerror(fault) : g_strerror(errno));
    if (found)
        freeaddrinfo(found);
    return listener;
}

static void stop_listening(Http *http)
{
    if (http->socket)
        evhttp_del_accept_socket(http->evhttp, g_steal_pointer(&http->socket));
    g_clear_pointer(&http->address, g_free);
    g_clear_pointer(&http->url, g_free);
    connections_retire(http);
    tokens_end_transient(http->server);
}

static char *make_url(const Http *http, const char *host)
{
    struct sockaddr_in6 own = {}; /* the port is in the same place for either family */
    getsockname(evhttp_bound_socket_get_fd(http->socket), &own, &(socklen_t){sizeof own});
    bool is_any = g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::");
    return g_uri_join(G_URI_FLAGS_NONE, http->tls ? "https" : "http", nullptr,
                      is_any ? g_get_host_name() : host, ntohs(own.sin6_port), "", nullptr,
                      nullptr);
}

static bool apply(Http *http, GError **error)
{
    const HttpSettings *settings = &http->server->settings->http;
    const char *host = settings->host ? settings->host : "127.0.0.1";
    SSL_CTX *tls = nullptr;
    if (!load_tls(settings, &tls, error))
        return false;
    g_autofree char *address = g_strdup_printf("%s %d", host, settings->port);
    if (g_strcmp0(address, http->address) != 0) {
        stop_listening(http);
        struct evconnlistener *listener = open_socket(http, host, settings->port, error);
        if (!listener) {
            SSL_CTX_free(tls);
            return false;
        }
        http->socket = evhttp_bind_listener(http->evhttp, listener);
        http->address = g_steal_pointer(&address);
        evconnlistener_set_error_cb(listener, on_accept_error);
        timer_set(http->accept_again, SECOND);
    } else if (!tls != !http->tls) {
        connections_retire(http);
    }
    SSL_CTX_free(http->tls);
    http->tls = tls;
    g_free(http->url);
    http->url = make_url(http, host);
    evhttp_set_max_body_size(http->evhttp, MIN(settings->max_body, INT_MAX));
    evhttp_set_timeout(http->evhttp, (int)CLAMP(settings->timeout / SECOND, 1, INT_MAX));
    http->events = http->events ? http->events : events_new(http->server);
    log_event("listening", json_pack("{ss}", "url", http->url));
    return true;
}

void http_configure(Http *http)
{
    g_autoptr(GError) error = nullptr;
    g_clear_pointer(&http->trouble, g_free);
    if (!http->server->settings->http.host && !http->is_wanted_by_page)
        stop_listening(http);
    else if (!apply(http, &error))
        http->trouble = g_strdup_printf("HTTP %s: %s", http->socket ? "is as it was" : "is off",
                                        error->message);
}

const char *http_trouble(const Http *http)
{
    return http->trouble;
}

const char *http_url(const Http *http)
{
    return http->url;
}

void http_commit_begins(Http *http)
{
    if (http && http->events)
        events_stage(http->events);
}

void http_commit_ends(Http *http, bool has_failed)
{
    if (http && http->events)
        events_publish(http->events, has_failed);
}

json_t *method_web(Call *call, GError **error)
{
    Http *http = call->server->http;
    if (!call_params(call, error, "{}"))
        return nullptr;
    if (!http->socket && !call->server->instance->is_system) {
        http->is_wanted_by_page = !call->server->settings->http.host;
        http_configure(http);
    }
    if (!http->socket) {
        set_error(error, ROTA_ERROR_REFUSED, "%s",
                  http->trouble ? http->trouble
                                : "HTTP is off on this shared instance: an administrator turns it "
                                  "on with `http: {listen: \"127.0.0.1:8470\"}` in its settings");
        return nullptr;
    }
    g_autofree char *code = token_for_login(call, error);
    return code ? json_pack("{so}", "url", json_sprintf("%s/#login=%s", http->url, code)) : nullptr;
}
