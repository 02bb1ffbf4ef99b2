#include "client/client.h"

#include "protocol/rpc.h"
#include "protocol/socket.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10, RETRY_MS = 100, QUIET_RETRIES = 20 };

struct Client {
    Instance *instance;
    int fd; /* -1 while the daemon is away */
    GString *received;
    size_t taken; /* the length of the line at the front of `received` that was handed out */
};

GQuark client_error_quark()
{
    return g_quark_from_static_string("rota-client-error");
}

static void disconnect(Client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    client->taken = 0;
    g_string_truncate(client->received, 0);
}

static bool connect_to_daemon(Client *client, GError **error)
{
    const Instance *instance = client->instance;
    client->fd = socket_connect(instance->socket);
    if (client->fd >= 0)
        return true;
    if (errno != ENOENT && errno != ECONNREFUSED)
        return fail(error, ROTA_ERROR_SYSTEM, "cannot reach the daemon at %s: %s", instance->socket,
                    g_strerror(errno));
    g_set_error(
        error, CLIENT_ERROR, errno == ENOENT ? CLIENT_ERROR_STOPPED : CLIENT_ERROR_CRASHED,
        instance->is_agent    ? "this node's agent in %s is not running: 'rotad agent' starts it"
        : instance->is_system ? "the system's daemon in %s is not running: ask an "
                                "administrator to start it"
                              : "no daemon is running in %s: 'rota server start' starts one",
        instance->folder);
    return false;
}

static void unblock_signals(void *)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

/* Of several that start at once, rotad lets one live, and each returns when that one listens. */
static bool start_daemon(GError **error)
{
    g_autofree char *program = program_beside_us("rotad", error);
    if (!program)
        return false;
    g_autofree char *complaint = nullptr;
    int status = 0;
    /* GLib closes our other descriptors, so a pipe that we are part of is not held open. */
    if (!g_spawn_sync(nullptr, (char *[]){program, "--detach", nullptr}, nullptr,
                      G_SPAWN_STDOUT_TO_DEV_NULL, unblock_signals, nullptr, nullptr, &complaint,
                      &status, error))
        return false;
    if (status == 0)
        return true;
    const char *cause = g_str_has_prefix(complaint, "rotad: ") ? complaint + 7 : complaint;
    g_strchomp(complaint);
    return fail(error, ROTA_ERROR_SYSTEM, "the daemon did not start%s%s", *cause ? ": " : "",
                cause);
}

static bool is_ours_to_start(const Client *client)
{
    return !client->instance->is_system && !client->instance->is_agent;
}

static Client *open_client(bool may_start, GError **error)
{
    g_autoptr(Client) client = g_new(Client, 1);
    *client = (Client){.instance = instance_find(), .received = g_string_new(nullptr)};
    g_autoptr(GError) absence = nullptr;
    if (connect_to_daemon(client, &absence))
        return g_steal_pointer(&client);
    if (!may_start || absence->domain != CLIENT_ERROR || !is_ours_to_start(client)) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return nullptr;
    }
    return start_daemon(error) && connect_to_daemon(client, error) ? g_steal_pointer(&client)
                                                                   : nullptr;
}

Client *client_open(GError **error)
{
    return open_client(true, error);
}

Client *client_open_if_running(GError **error)
{
    return open_client(false, error);
}

void client_free(Client *client)
{
    if (!client)
        return;
    disconnect(client);
    g_string_free(client->received, TRUE);
    instance_free(client->instance);
    g_free(client);
}

const Instance *client_instance(const Client *client)
{
    return client->instance;
}

static bool cut_off(Client *client, GError **error)
{
    disconnect(client);
    g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_CUT_OFF,
                client->instance->is_agent
                    ? "this node has lost touch with the controller; its agent's log is %s"
                    : "the daemon went away before it answered; its log is %s",
                client->instance->log);
    return false;
}

bool client_send(Client *client, const char *method, json_t *params, GError **error)
{
    g_autoptr(json_t) request = rpc_request_new(1, method, params);
    g_autoptr(GString) line = g_string_new(nullptr);
    rpc_append_line(line, request);
    if (line->len > RPC_LINE_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the request is over the limit of %d MiB",
                    RPC_LINE_MAX >> 20);
    for (size_t sent = 0; sent < line->len;) {
        ssize_t count = send(client->fd, line->str + sent, line->len - sent, MSG_NOSIGNAL);
        /* A daemon that turns us away says why before it closes, which the receiver will see. */
        if (count < 0 && errno != EINTR)
            break;
        sent += (size_t)MAX(count, 0);
    }
    return true;
}

const char *client_receive(Client *client, size_t *length, GError **error)
{
    GString *text = g_string_erase(client->received, 0, (gssize)client->taken);
    const char *end = memchr(text->str, '\n', text->len);
    while (!end) {
        size_t had = text->len;
        g_string_set_size(text, had + READ_SIZE);
        ssize_t count = TEMP_FAILURE_RETRY(read(client->fd, text->str + had, READ_SIZE));
        if (count <= 0) {
            cut_off(client, error);
            return nullptr;
        }
        g_string_truncate(text, had + (size_t)count);
        end = memchr(text->str + had, '\n', (size_t)count);
    }
    *length = (size_t)(end - text->str);
    client->taken = *length + 1;
    return text->str;
}

static json_t *receive_result(Client *client, GError **error)
{
    size_t length = 0;
    const char *line = client_receive(client, &length, error);
    return line ? rpc_reply_parse(line, length, nullptr, error) : nullptr;
}

json_t *client_call(Client *client, const char *method, json_t *params, GError **error)
{
    return client_send(client, method, params, error) ? receive_result(client, error) : nullptr;
}

json_t *client_call_once(const char *method, json_t *params, GError **error)
{
    g_autoptr(json_t) held = params;
    g_autoptr(Client) client = client_open(error);
    return client ? client_call(client, method, g_steal_pointer(&held), error) : nullptr;
}

/* Sleeps until something happens, and lets the caller attend to its own. */
static bool idle(const Client *client, const Sideline *sideline, int most_ms, bool *answered,
                 GError **error)
{
    struct pollfd fds[] = {{.fd = client->fd, .events = POLLIN},
                           {.fd = sideline->fds[0], .events = POLLIN},
                           {.fd = sideline->fds[1], .events = POLLIN}};
    *answered = poll(fds, G_N_ELEMENTS(fds), most_ms) > 0 && fds[0].revents;
    return !sideline->attend || sideline->attend(sideline->data, error);
}

static bool reconnect(Client *client, const Sideline *sideline, GError **error)
{
    for (int64_t tries = 1;; tries++) {
        bool answered = false;
        if (!idle(client, sideline, RETRY_MS, &answered, error))
            return false;
        g_autoptr(GError) absence = nullptr;
        if (connect_to_daemon(client, &absence))
            return true;
        if (absence->domain != CLIENT_ERROR ||
            !g_file_test(client->instance->folder, G_FILE_TEST_IS_DIR)) {
            g_propagate_error(error, g_steal_pointer(&absence));
            return false;
        }
        if (absence->code == CLIENT_ERROR_CRASHED && is_ours_to_start(client) &&
            !start_daemon(error))
            return false;
        if (tries == QUIET_RETRIES && sideline->on_absence)
            sideline->on_absence();
    }
}

json_t *client_await(Client *client, const char *method, json_t *params, const Sideline *sideline,
                     GError **error)
{
    g_autoptr(json_t) held = params;
    do {
        if (!client_send(client, method, json_incref(held), error))
            return nullptr;
        for (bool answered = false; !answered;)
            if (!idle(client, sideline, sideline->tick_ms, &answered, error))
                return nullptr;
        g_autoptr(GError) failure = nullptr;
        json_t *result = receive_result(client, &failure);
        if (!g_error_matches(failure, CLIENT_ERROR, CLIENT_ERROR_CUT_OFF)) {
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            return result;
        }
    } while (reconnect(client, sideline, error));
    return nullptr;
}
