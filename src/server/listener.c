#include "server/listener.h"

#include "protocol/rpc.h"
#include "protocol/socket.h"
#include "server/call.h"
#include "server/log.h"

#include <errno.h>
#include <event2/listener.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    CONNECTIONS_PER_USER = 256, /* on a system instance */
    CONNECTIONS_FROM_NODE = 2048,
};

struct Listener {
    Server *server;
    struct evconnlistener *socket;
    ino_t inode; /* of the socket */
    struct event *accept_again;
    GHashTable *connections;
    GHashTable *users; /* UserLoad */
};

typedef struct {
    int connections;
    size_t batched_size;
} UserLoad;

typedef struct {
    Listener *listener;
    UserLoad *load;
    int fd;
    struct event *readable, *writable, *next_request;
    GString *input, *output;
    size_t scanned; /* so much of `input` has no newline */
    size_t sent;    /* of `output` */
    bool input_ended;
    bool is_gone; /* nobody will read a reply */

    Session session;
    json_t *request; /* of the call in progress, or null */
    Call call;
} Connection;

static void connection_free(void *data)
{
    Connection *connection = data;
    connection->load->connections--;
    event_free(connection->readable);
    event_free(connection->writable);
    event_free(connection->next_request);
    g_string_free(connection->input, TRUE);
    g_string_free(connection->output, TRUE);
    json_decref(connection->request);
    session_clear(&connection->session);
    g_free(connection);
}

/* A buffer that one large message has grown is not kept at that size. */
static void drop_front(GString **buffer, size_t length)
{
    GString *rest = g_string_new_len((*buffer)->str + length, (gssize)((*buffer)->len - length));
    g_string_free(*buffer, TRUE);
    *buffer = rest;
}

static void send_output(Connection *connection)
{
    GString *output = connection->output;
    if (output->len > 0 && !connection->is_gone) {
        ssize_t count = send(connection->fd, output->str + connection->sent,
                             output->len - connection->sent, MSG_NOSIGNAL);
        connection->is_gone = count < 0 && errno != EAGAIN && errno != EINTR;
        connection->sent += (size_t)MAX(count, 0);
    }
    if (connection->sent < output->len && !connection->is_gone) {
        event_add(connection->writable, nullptr);
        return;
    }
    drop_front(&connection->output, output->len);
    connection->sent = 0;
    if (connection->input->len > 0 || connection->input_ended || connection->is_gone)
        timer_set(connection->next_request, 0);
}

static void send_reply(Connection *connection, json_t *reply)
{
    rpc_append_line(connection->output, reply);
    json_decref(reply);
}

static void answer(Call *call, json_t *result, const GError *error, json_t *data)
{
    Connection *connection = call->transport;
    json_t *id = json_object_get(connection->request, "id");
    json_t *reply = error ? rpc_error_new(id, error, data) : rpc_result_new(id, result);
    if (id)
        send_reply(connection, reply);
    else
        json_decref(reply);
    g_clear_pointer(&connection->request, json_decref);
    send_output(connection);
}

static void refuse(Connection *connection, const GError *error)
{
    send_reply(connection, rpc_error_new(nullptr, error, nullptr));
    send_output(connection);
}

static void refuse_and_close(Connection *connection, const char *message)
{
    g_autoptr(GError) error = g_error_new_literal(ROTA_ERROR, ROTA_ERROR_REFUSED, message);
    event_del(connection->readable);
    drop_front(&connection->input, connection->input->len);
    connection->scanned = 0;
    connection->input_ended = true;
    refuse(connection, error);
}

static void start_request(Connection *connection, size_t length)
{
    g_autoptr(GError) error = nullptr;
    connection->request = rpc_request_parse(connection->input->str, length, &error);
    drop_front(&connection->input, MIN(length + 1, connection->input->len));
    connection->scanned = 0;
    if (!connection->request) {
        refuse(connection, error);
        return;
    }
    connection->call = (Call){
        .server = connection->listener->server,
        .session = &connection->session,
        .params = json_object_get(connection->request, "params"),
        .answer = answer,
        .transport = connection,
    };
    call_start(&connection->call, string_at(connection->request, "method"));
}

/* Reads on only while no whole request is waiting. Returns whether one is. */
static bool scan_input(Connection *connection)
{
    const GString *input = connection->input;
    const char *end =
        memchr(input->str + connection->scanned, '\n', input->len - connection->scanned);
    connection->scanned = end ? (size_t)(end - input->str) : input->len;
    bool is_whole = end || (connection->input_ended && input->len > 0) || input->len > RPC_LINE_MAX;
    if (is_whole || connection->input_ended)
        event_del(connection->readable);
    else
        event_add(connection->readable, nullptr);
    return is_whole;
}

static void serve(Connection *connection)
{
    bool has_request = scan_input(connection);
    if (connection->request) {
        if (connection->is_gone && connection->call.abandon)
            connection->call.abandon(&connection->call);
    } else if (connection->output->len > 0 || connection->listener->server->is_stopping) {
        return;
    } else if (has_request && connection->scanned > RPC_LINE_MAX) {
        refuse_and_close(connection, "a request may be 16M long at most; send jobs in parts");
    } else if (has_request) {
        start_request(connection, connection->scanned);
        scan_input(connection);
    } else if (connection->input_ended || connection->is_gone) {
        int fd = connection->fd;
        g_hash_table_remove(connection->listener->connections, connection);
        close(fd);
    }
}

ON_EVENT(on_next_request)
{
    serve(data);
}

ON_EVENT(on_writable)
{
    send_output(data);
}

ON_EVENT(on_readable)
{
    Connection *connection = data;
    char bytes[READ_SIZE];
    ssize_t count = read(connection->fd, bytes, sizeof bytes);
    if (count > 0) {
        g_string_append_len(connection->input, bytes, count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        /* A client that has only shut its own side still wants its replies. */
        struct pollfd peer = {.fd = connection->fd};
        connection->input_ended = true;
        connection->is_gone |= poll(&peer, 1, 0) > 0;
    }
    serve(connection);
}

/* Each node has its own counts, since a wide job has connections on all of them. */
static UserLoad *user_load(Listener *listener, const Caller *caller)
{
    g_autofree char *name = g_strdup_printf("%u %p", caller->uid, (void *)caller->node);
    UserLoad *load = g_hash_table_lookup(listener->users, name);
    if (!load)
        g_hash_table_insert(listener->users, g_steal_pointer(&name), load = g_new0(UserLoad, 1));
    return load;
}

void listener_adopt(Listener *listener, int fd, Caller caller)
{
    struct event_base *loop = listener->server->loop;
    UserLoad *load = user_load(listener, &caller);
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        .listener = listener,
        .load = load,
        .fd = fd,
        .readable = event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, connection),
        .writable = event_new(loop, fd, EV_WRITE, on_writable, connection),
        .next_request = evtimer_new(loop, on_next_request, connection),
        .input = g_string_new(nullptr),
        .output = g_string_new(nullptr),
        .session = {.caller = caller, .batched_size = &load->batched_size},
    };
    g_hash_table_add(listener->connections, connection);
    /* `rota exec` has a connection for each rank. */
    if (++load->connections > (caller.node ? CONNECTIONS_FROM_NODE : CONNECTIONS_PER_USER) &&
        listener->server->instance->is_system)
        refuse_and_close(connection, "you have as many connections open as are allowed; "
                                     "one `rota wait` can take many ids");
    else
        event_add(connection->readable, nullptr);
}

static void on_accept(struct evconnlistener *, evutil_socket_t fd, struct sockaddr *, int,
                      void *data)
{
    Caller caller;
    if (caller_identify(&caller, fd))
        listener_adopt(data, fd, caller);
    else
        close(fd);
}

/* Most likely there is no descriptor left. Clients wait in the backlog until there is. */
static void on_accept_error(struct evconnlistener *socket, void *data)
{
    Listener *listener = data;
    log_line("cannot accept a connection: %s", g_strerror(errno));
    evconnlistener_disable(socket);
    timer_set(listener->accept_again, SECOND);
}

ON_EVENT(on_accept_again)
{
    Listener *listener = data;
    if (listener->socket)
        evconnlistener_enable(listener->socket);
}

static ino_t inode_at(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? file.st_ino : 0;
}

Listener *listener_new(Server *server, GError **error)
{
    const Instance *instance = server->instance;
    int fd = socket_listen(instance->socket, instance->is_system ? 0666 : 0600);
    if (fd < 0) {
        set_error(error, ROTA_ERROR_SYSTEM, "%s: %s", instance->socket, g_strerror(errno));
        return nullptr;
    }
    evutil_make_socket_nonblocking(fd);
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){
        .server = server,
        .socket = evconnlistener_new(server->loop, on_accept, listener,
                                     LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd),
        .inode = inode_at(instance->socket),
        .accept_again = evtimer_new(server->loop, on_accept_again, listener),
        .connections = g_hash_table_new_full(nullptr, nullptr, connection_free, nullptr),
        .users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    evconnlistener_set_error_cb(listener->socket, on_accept_error);
    return listener;
}

bool listener_is_reachable(const Listener *listener)
{
    return inode_at(listener->server->instance->socket) == listener->inode;
}

void listener_close_socket(Listener *listener)
{
    if (listener_is_reachable(listener))
        unlink(listener->server->instance->socket);
    g_clear_pointer(&listener->socket, evconnlistener_free);
}

void listener_free(Listener *listener)
{
    g_clear_pointer(&listener->socket, evconnlistener_free);
    event_free(listener->accept_again);
    g_hash_table_unref(listener->connections);
    g_hash_table_unref(listener->users);
    g_free(listener);
}
