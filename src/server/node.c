#include "server/node.h"

#include "model/ads.h"
#include "runner/link.h"
#include "server/flights.h"
#include "server/log.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#define READY_WITHIN (90 * SECOND) /* a cold GPU driver may take a minute */
#define RETRY_AFTER (SECOND / 10)
enum { SYSTEM_RUNNER_TRIES = 50 }; /* it is started beside the daemon, and may be the slower */

static const char *keep(Node *node, const char *text)
{
    return g_string_chunk_insert(node->strings, text);
}

/* What comes in the same read as the greeting counts as part of it. */
static void on_greeting(const Report *report, void *data)
{
    Node *node = data;
    Report copy = *report;
    if (report->kind == REPORT_GPU) {
        GpuInfo gpu = {keep(node, copy.gpu.uuid), keep(node, copy.gpu.name), copy.gpu.mem};
        g_array_append_val(node->gpus, gpu);
    } else if (report->kind == REPORT_READY) {
        node->info = copy.node;
        node->info.incarnation = keep(node, copy.node.incarnation);
        node->info.memory_by = keep(node, copy.node.memory_by);
        node->info.cpus_by = keep(node, copy.node.cpus_by);
        node->info.kill_by = keep(node, copy.node.kill_by);
        node->is_ready = true;
    } else {
        if (report->kind == REPORT_KNOWN || report->kind == REPORT_STARTED)
            g_hash_table_insert(node->known, GSIZE_TO_POINTER(copy.attempt),
                                GSIZE_TO_POINTER(report->kind == REPORT_STARTED ? copy.at : 0));
        copy.text = keep(node, copy.text ? copy.text : "");
        g_array_append_val(node->backlog, copy);
    }
}

static void on_report(const Report *report, void *data)
{
    Node *node = data;
    node->heard_end |= report->kind == REPORT_ENDED;
    flights_hear(node->server, report);
}

static void disconnect(Node *node)
{
    g_clear_pointer(&node->readable, event_free);
    g_clear_pointer(&node->writable, event_free);
    g_clear_pointer(&node->link, runner_link_free);
    node->is_ready = false;
}

ON_EVENT(on_readable)
{
    Node *node = data;
    Server *server = node->server;
    g_autoptr(GError) error = NULL;
    bool was_ready = node->is_ready;
    node->heard_end = false;
    engine_advance(server->engine, server_now(server));
    if (!runner_link_receive(node->link, was_ready ? on_report : on_greeting, node, &error)) {
        log_line("%s", error->message);
        disconnect(node);
        flights_recall(server);
        timer_set(node->retry, was_ready ? 0 : SECOND);
    } else if (!was_ready && node->is_ready) {
        log_line("the runner is back");
        flights_reconcile(server);
    } else if (!node->heard_end) {
        return;
    }
    server_turn(server);
}

ON_EVENT(on_writable)
{
    node_flush(data);
}

static bool connect_to_runner(Node *node, GError **error)
{
    node->link = runner_link_open(node->server->instance->folder, node->program, error);
    if (!node->link)
        return false;
    int fd = runner_link_fd(node->link);
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    node->pid = peer.pid;
    node->info.incarnation = node->info.memory_by = node->info.cpus_by = node->info.kill_by = "";
    g_array_set_size(node->gpus, 0);
    g_array_set_size(node->backlog, 0);
    g_hash_table_remove_all(node->known);
    g_string_chunk_clear(node->strings);
    node->readable = event_new(node->server->loop, fd, EV_READ | EV_PERSIST, on_readable, node);
    node->writable = event_new(node->server->loop, fd, EV_WRITE, on_writable, node);
    event_add(node->readable, NULL);
    return true;
}

ON_EVENT(on_retry)
{
    Node *node = data;
    if (!connect_to_runner(node, NULL))
        timer_set(node->retry, node->program ? SECOND : RETRY_AFTER);
}

static bool await_runner(Node *node, GError **error)
{
    for (int tries = node->program ? 1 : SYSTEM_RUNNER_TRIES; tries > 0 && !node->link; tries--)
        if (!connect_to_runner(node, tries == 1 ? error : NULL) && tries > 1)
            g_usleep(RETRY_AFTER * 1000);
    while (node->link && !node->is_ready) {
        struct pollfd news = {.fd = runner_link_fd(node->link), .events = POLLIN};
        if (poll(&news, 1, READY_WITHIN) == 0)
            return fail(error, ROTA_ERROR_SYSTEM,
                        "the runner (process %d) does not answer; it may be waiting for a process "
                        "of an earlier job that will not die",
                        node->pid);
        if (!runner_link_receive(node->link, on_greeting, node, error))
            return false;
    }
    return node->is_ready;
}

/* Spelt as HTCondor does. */
static char *detect_attributes(void)
{
    struct utsname system;
    uname(&system);
    const char *arch = g_str_equal(system.machine, "x86_64") ? "X86_64" : system.machine;
    g_autofree char *attrs = ads_add_attribute(NULL, "Arch", arch, NULL);
    return ads_add_attribute(attrs, "OpSys", "LINUX", NULL);
}

Node *node_open(Server *server, const char *program, GError **error)
{
    Node *node = g_new(Node, 1);
    *node = (Node){
        .server = server,
        .program = program,
        .attrs = detect_attributes(),
        .retry = evtimer_new(server->loop, on_retry, node),
        .strings = g_string_chunk_new(1024),
        .gpus = g_array_new(FALSE, FALSE, sizeof(GpuInfo)),
        .backlog = g_array_new(FALSE, FALSE, sizeof(Report)),
        .known = g_hash_table_new(NULL, NULL),
    };
    /* A runner that has just lost its daemon may be on its way out, and hang up. */
    if (program && !await_runner(node, NULL))
        disconnect(node);
    if (!node->is_ready && !await_runner(node, error))
        g_clear_pointer(&node, node_free);
    return node;
}

void node_free(Node *node)
{
    if (!node)
        return;
    disconnect(node);
    event_free(node->retry);
    g_string_chunk_free(node->strings);
    g_array_unref(node->gpus);
    g_array_unref(node->backlog);
    g_hash_table_unref(node->known);
    g_free(node->attrs);
    g_free(node);
}

NodeSpec node_as_detected(const Node *node)
{
    NodeSpec spec = {.attrs = node->attrs,
                     .cpus = node->info.cpus,
                     .mem = node->info.mem,
                     .gpus = (int32_t)MIN(node->gpus->len, GPUS_MAX)};
    for (int32_t i = 0; i < spec.gpus; i++) {
        int64_t mem = g_array_index(node->gpus, GpuInfo, i).mem;
        spec.gpu_mem = i == 0 ? mem : MIN(spec.gpu_mem, mem);
    }
    return spec;
}

char *node_card_names(const Node *node, uint64_t cards)
{
    if (cards == 0)
        return NULL;
    GString *names = g_string_new(NULL);
    for (guint card = 0; card < GPUS_MAX; card++) {
        if (!(cards >> card & 1))
            continue;
        g_string_append(names, names->len > 0 ? "," : "");
        if (card < node->gpus->len)
            g_string_append(names, g_array_index(node->gpus, GpuInfo, card).uuid);
        else
            g_string_append_printf(names, "%u", card);
    }
    return g_string_free(names, FALSE);
}

bool node_send(Node *node, const Order *order, GError **error)
{
    return !node->is_ready || runner_link_send(node->link, order, error);
}

void node_flush(Node *node)
{
    if (node->link && runner_link_flush(node->link))
        event_add(node->writable, NULL);
}

void node_stop_hearing(Node *node)
{
    event_del(node->retry);
    if (node->readable)
        event_del(node->readable);
}
