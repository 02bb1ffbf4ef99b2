#include "cluster/standby.h"

#include "protocol/rpc.h"
#include "protocol/socket.h"
#include "server/caller.h"
#include "server/log.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TRY_EVERY_MS = 200, REQUEST_SIZE = 4096 };

/* Returns false if it is to stop. A caller gets one short request, and little time for it. */
static bool answer(int fd, const char *reason)
{
    char line[REQUEST_SIZE];
    g_auto(Caller) caller = {};
    ssize_t size = poll(&(struct pollfd){fd, POLLIN, 0}, 1, TRY_EVERY_MS) > 0
                       ? recv(fd, line, sizeof line, MSG_DONTWAIT)
                       : 0;
    g_autoptr(json_t) request = size > 0 ? rpc_request_parse(line, (size_t)size, nullptr) : nullptr;
    const char *method = string_at(request, "method");
    if (size <= 0 || g_strcmp0(method, "wait") == 0)
        return true; /* whoever waits will call again, as after a crash */
    bool stops = g_strcmp0(method, "stop") == 0 && caller_identify(&caller, fd) &&
                 (caller.uid == 0 || caller.uid == getuid());
    g_autoptr(GError) refusal = nullptr;
    set_error(&refusal, ROTA_ERROR_REFUSED, "this controller is standing by: %s", reason);
    json_t *id = json_object_get(request, "id");
    g_autoptr(json_t) reply =
        stops || g_strcmp0(method, "status") == 0
            ? rpc_result_new(id, json_pack("{si sb s[s]}", "pid", getpid(), "standby", true,
                                           "warnings", refusal->message))
            : rpc_error_new(id, refusal, nullptr);
    g_autoptr(GString) text = g_string_new(nullptr);
    rpc_append_line(text, reply);
    send(fd, text->str, text->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    return !stops;
}

/* Returns why it does not lead, or null. */
static char *try_to_lead(Lead *lead)
{
    g_autoptr(GError) error = nullptr;
    if (lead_try(lead, &error))
        return nullptr;
    return error ? g_strconcat("it cannot use PostgreSQL: ", error->message, nullptr)
                 : g_strdup("another one leads, so use that or a login node");
}

static bool answer_until(Time end, int listener, const char *reason)
{
    for (Time now; (now = time_since_boot()) < end;) {
        int fd = poll(&(struct pollfd){listener, POLLIN, 0}, 1, (int)(end - now)) > 0
                     ? accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)
                     : -1;
        if (fd < 0)
            continue;
        if (!answer(fd, reason))
            return false; /* the caller takes the end of the connection for ours */
        close(fd);
    }
    return true;
}

bool stand_by(const Instance *instance, Lead *lead, void (*on_listening)(void *data), void *data,
              GError **error)
{
    g_autofree char *reason = try_to_lead(lead), *logged = nullptr;
    if (!reason)
        return true;
    int listener = socket_listen(instance->socket, instance->is_system ? 0666 : 0600);
    if (listener < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "%s: %s", instance->socket, g_strerror(errno));
    on_listening(data);
    while (reason && g_file_test(instance->socket, G_FILE_TEST_EXISTS)) {
        if (g_strcmp0(reason, logged) != 0)
            log_line("standing by: %s", reason);
        if (!answer_until(time_since_boot() + TRY_EVERY_MS, listener, reason)) {
            unlink(instance->socket);
            break;
        }
        g_free(logged);
        logged = reason;
        reason = try_to_lead(lead);
    }
    close(listener);
    return !reason;
}
