#include "runner/link.h"

#include "protocol/socket.h"
#include "runner/wire.h"

#include <errno.h>

/* A runner that is on its way out keeps its lock for a moment. */
enum { START_TRIES = 100, START_PAUSE_US = 50000 };

struct RunnerLink {
    Channel *channel;
};

/* The program returns once it listens, or has found that another holds the lock. */
static bool start_runner(const char *folder, const char *program, GError **error)
{
    const char *argv[] = {program, "--personal", "--", folder, nullptr};
    g_autofree char *complaint = nullptr;
    g_autoptr(GError) cause = nullptr;
    int status;
    if (!g_spawn_sync(nullptr, (char **)argv, nullptr, G_SPAWN_STDOUT_TO_DEV_NULL, nullptr, nullptr,
                      nullptr, &complaint, &status, &cause))
        return fail(error, ROTA_ERROR_SYSTEM, "cannot start the runner: %s", cause->message);
    return g_spawn_check_wait_status(status, &cause) ||
           fail(error, ROTA_ERROR_SYSTEM, "cannot start the runner: %s",
                *complaint ? g_strchomp(complaint) : cause->message);
}

RunnerLink *runner_link_open(const char *folder, const char *program, GError **error)
{
    g_autofree char *path = g_build_filename(folder, RUNNER_SOCKET, nullptr);
    int fd;
    for (int tries = 0; (fd = socket_connect(path)) < 0; tries++) {
        if (!program || tries == START_TRIES || (errno != ENOENT && errno != ECONNREFUSED)) {
            set_error(error, ROTA_ERROR_SYSTEM, "cannot reach the runner at %s: %s", path,
                      g_strerror(errno));
            return nullptr;
        }
        if (tries > 0)
            g_usleep(START_PAUSE_US);
        if (!start_runner(folder, program, error))
            return nullptr;
    }
    return runner_link_new(fd);
}

RunnerLink *runner_link_new(int fd)
{
    RunnerLink *link = g_new(RunnerLink, 1);
    link->channel = channel_new(fd);
    return link;
}

void runner_link_free(RunnerLink *link)
{
    if (link)
        channel_free(link->channel);
    g_free(link);
}

int runner_link_fd(const RunnerLink *link)
{
    return link->channel->fd;
}

bool runner_link_send(RunnerLink *link, const Order *order, GError **error)
{
    return wire_put_order(link->channel->out, order, error);
}

bool runner_link_flush(RunnerLink *link)
{
    return channel_flush(link->channel);
}

bool runner_link_receive(RunnerLink *link, ReportHandler *handler, void *data, GError **error)
{
    if (!channel_fill(link->channel))
        return fail(error, ROTA_ERROR_SYSTEM, "the runner has closed the connection");

    GError *cause = nullptr;
    Bytes body;
    Report report;
    while (channel_next(link->channel, &body, &cause) && wire_get_report(body, &report, &cause))
        handler(&report, data);
    if (!cause)
        return true;
    g_propagate_prefixed_error(error, cause, "the runner: ");
    return false;
}
