/* bench-phantoms CREDENTIAL...: agents that speak the real protocol, each over its own connection,
 * but whose jobs succeed at once with no process. It runs until it is killed. */
#include "cluster/uplink.h"
#include "runner/wire.h"

#include <sys/resource.h>
#include <sys/socket.h>

typedef struct {
    struct event_base *loop;
    Channel *channel;
    struct event *readable, *writable;
} Phantom;

static void hang_up(Phantom *phantom)
{
    g_clear_pointer(&phantom->readable, event_free);
    g_clear_pointer(&phantom->writable, event_free);
    g_clear_pointer(&phantom->channel, channel_free);
}

ON_EVENT(flush)
{
    Phantom *phantom = data;
    if (channel_flush(phantom->channel))
        event_add(phantom->writable, nullptr);
}

ON_EVENT(on_orders)
{
    Phantom *phantom = data;
    if (!channel_fill(phantom->channel)) {
        hang_up(phantom);
        return;
    }
    Order order;
    for (Bytes body; channel_next(phantom->channel, &body, nullptr);) {
        if (!wire_get_order(body, &order, nullptr) || order.kind != ORDER_LAUNCH)
            continue;
        Report report = {REPORT_STARTED, order.attempt, time_since_boot(), .pid = 1};
        wire_put_report(phantom->channel->out, &report);
        report.kind = REPORT_ENDED;
        report.outcome.state = JOB_SUCCEEDED;
        wire_put_report(phantom->channel->out, &report);
    }
    flush(-1, 0, phantom);
}

static int on_welcome(void *data, bool)
{
    Phantom *phantom = data;
    int ends[2];
    hang_up(phantom);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        g_error("too many agents for one process");
    phantom->channel = channel_new(ends[0]);
    phantom->readable = event_new(phantom->loop, ends[0], EV_READ | EV_PERSIST, on_orders, phantom);
    phantom->writable = event_new(phantom->loop, ends[0], EV_WRITE, flush, phantom);
    event_add(phantom->readable, nullptr);
    wire_put_report(phantom->channel->out,
                    &(Report){REPORT_READY, .at = time_since_boot(),
                              .node = {.incarnation = "phantom", .cpus = 1}});
    flush(-1, 0, phantom);
    return ends[1];
}

static void on_leave(void *)
{
}

static bool join(struct event_base *loop, const char *path, GError **error)
{
    g_auto(Credential) credential = {};
    if (!credential_load(path, &credential, error))
        return false;
    json_t *hello =
        json_pack("{ss ss ss}", "identity", path, "folder", "/", "client", "/bin/false");
    Phantom *phantom = g_memdup2(&(Phantom){.loop = loop}, sizeof *phantom);
    return uplink_open(loop, &credential, hello, TIME_NEVER,
                       (UplinkHandlers){on_welcome, on_leave, phantom}, error);
}

int main(int argc, char **argv)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct event_base *loop = event_base_new();
    g_autoptr(GError) error = nullptr;
    for (int i = 1; i < argc; i++) {
        if (!join(loop, argv[i], &error)) {
            g_printerr("bench-phantoms: %s\n", error->message);
            return 1;
        }
        event_base_loop(loop, EVLOOP_NONBLOCK);
    }
    return event_base_dispatch(loop);
}
