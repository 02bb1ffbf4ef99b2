#include "server/node.h"

#include "model/ads.h"
#include "runner/link.h"
#include "server/cluster.h"
#include "server/flights.h"
#include "server/log.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/utsname.h>

constexpr Duration READY_WITHIN = 90 * SECOND; /* a cold GPU driver may take a minute */
constexpr Duration RETRY_AFTER = SECOND / 10;
enum { SYSTEM_RUNNER_TRIES = 50 }; /* it is started beside the daemon, and may be the slower */

static const char *keep(Node *node, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert(node->strings, valid);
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
    flights_hear(node, report);
}

void node_detach(Node *node)
{
    g_clear_pointer(&node->readable, event_free);
    g_clear_pointer(&node->writable, event_free);
    g_clear_pointer(&node->link, runner_link_free);
    node->is_ready = false;
}

static void lose_own_runner(Node *node, const GError *error, bool was_ready)
{
    log_line("%s", error->message);
    timer_set(node->retry, was_ready ? 0 : SECOND);
    if (server_has_cluster(node->server))
        cluster_set_absence(node, NO_RUNNER);
    else
        flights_recall(node->server, nullptr);
}

ON_EVENT(on_readable)
{
    Node *node = data;
    Server *server = node->server;
    g_autoptr(GError) error = nullptr;
    bool was_ready = node->is_ready, is_here = node == server->node;
    node->heard_end = false;
    engine_advance(server->engine, server_now(server));
    if (!runner_link_receive(node->link, was_ready ? on_report : on_greeting, node, &error)) {
        node_detach(node);
        if (is_here)
            lose_own_runner(node, error, was_ready);
    } else if (!was_ready && node->is_ready) {
        if (is_here)
            log_line("the runner is back");
        flights_reconcile(node);
        cluster_set_absence(node, nullptr);
    } else if (!node->heard_end && !flights_send(server)) {
        return;
    }
    if (is_here)
        server_turn(server);
    else
        server_turn_soon(server);
}

static void flush(Node *node)
{
    if (node->link && runner_link_flush(node->link))
        event_add(node->writable, nullptr);
}

ON_EVENT(on_writable)
{
    flush(data);
}

static void take_link(Node *node, RunnerLink *link)
{
    int fd = runner_link_fd(link);
    node->link = link;
    node->info.incarnation = node->info.memory_by = node->info.cpus_by = node->info.kill_by = "";
    g_array_set_size(node->gpus, 0);
    g_array_set_size(node->backlog, 0);
    g_hash_table_remove_all(node->known);
    g_string_chunk_clear(node->strings);
    node->readable = event_new(node->server->loop, fd, EV_READ | EV_PERSIST, on_readable, node);
    node->writable = event_new(node->server->loop, fd, EV_WRITE, on_writable, node);
    event_add(node->readable, nullptr);
}

void node_attach(Node *node, int fd)
{
    node_detach(node);
    take_link(node, runner_link_new(fd));
}

/* ---- This machine ---- */

static bool connect_to_runner(Node *node, GError **error)
{
    RunnerLink *link = runner_link_open(node->folder, node->server->runner, error);
    if (!link)
        return false;
    struct ucred peer = {};
    getsockopt(runner_link_fd(link), SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    node->pid = peer.pid;
    take_link(node, link);
    return true;
}

ON_EVENT(on_retry)
{
    Node *node = data;
    if (!connect_to_runner(node, nullptr))
        timer_set(node->retry, node->server->runner ? SECOND : RETRY_AFTER);
}

static bool await_runner(Node *node, GError **error)
{
    for (int tries = node->server->runner ? 1 : SYSTEM_RUNNER_TRIES; tries > 0 && !node->link;
         tries--)
        if (!connect_to_runner(node, tries == 1 ? error : nullptr) && tries > 1)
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
static char *detect_attributes()
{
    struct utsname system;
    uname(&system);
    const char *arch = g_str_equal(system.machine, "x86_64") ? "X86_64" : system.machine;
    g_autofree char *attrs = ads_add_attribute(nullptr, "Arch", arch, nullptr);
    return ads_add_attribute(attrs, "OpSys", "LINUX", nullptr);
}

bool node_open(Node *node, GError **error)
{
    node->retry = evtimer_new(node->server->loop, on_retry, node);
    /* A runner that has just lost its daemon may be on its way out, and hang up. */
    if (node->server->runner && !await_runner(node, nullptr))
        node_detach(node);
    return node->is_ready || await_runner(node, error);
}

NodeSpec node_as_detected(const Node *node)
{
    g_autofree char *attrs = detect_attributes();
    NodeSpec spec = {.attrs = g_intern_string(attrs),
                     .cpus = MAX(node->info.cpus, 1),
                     .mem = node->info.mem,
                     .gpus = (int32_t)MIN(node->gpus->len, GPUS_MAX)};
    for (int32_t i = 0; i < spec.gpus; i++) {
        int64_t mem = g_array_index(node->gpus, GpuInfo, i).mem;
        spec.gpu_mem = i == 0 ? mem : MIN(spec.gpu_mem, mem);
    }
    return spec;
}

/* ---- Any machine ---- */

char *node_card_names(const Node *node, uint64_t cards)
{
    if (cards == 0)
        return nullptr;
    GString *names = g_string_new(nullptr);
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
    if (!node->link)
        return true;
    if (!node->is_unflushed && (order->kind != ORDER_FORGET || node == node->server->node)) {
        node->is_unflushed = true;
        g_queue_push_tail(&node->server->unflushed, node);
    }
    return runner_link_send(node->link, order, error);
}

void nodes_flush(Server *server)
{
    for (Node *node; (node = g_queue_pop_head(&server->unflushed)); flush(node))
        node->is_unflushed = false;
}

/* ---- What is stored of it ---- */

static char *stored_text(const Node *node, const char *what)
{
    g_autofree char *name = g_strconcat(what, " of ", node->name, nullptr);
    g_autoptr(json_t) fact = ledger_stored_fact(node->server->ledger, name);
    return g_strdup(json_string_value(fact));
}

static void store_text_in(Node *node, const char *what, char **member, const char *text)
{
    if (g_strcmp0(*member, text) == 0)
        return;
    g_autofree char *name = g_strconcat(what, " of ", node->name, nullptr);
    g_free(*member);
    *member = g_strdup(text);
    ledger_put_fact(node->server->ledger, name, text ? json_string(text) : json_null());
}

void node_restore(Node *node)
{
    if ((node->identity = stored_text(node, "agent")))
        node->absence = nullptr;
}

void node_set_identity(Node *node, const char *identity)
{
    store_text_in(node, "agent", &node->identity, identity);
}

bool node_has_same_runner(Node *node)
{
    if (!node->incarnation)
        node->incarnation = stored_text(node, "runner");
    return !node->server->damage.may_repeat && node->is_ready &&
           g_strcmp0(node->incarnation, node->info.incarnation) == 0;
}

void node_note_runner(Node *node, const char *incarnation)
{
    store_text_in(node, "runner", &node->incarnation, incarnation);
}

/* ---- All of them ---- */

static void node_free(void *data)
{
    Node *node = data;
    node_detach(node);
    g_clear_pointer(&node->retry, event_free);
    g_hash_table_unref(node->parts);
    g_string_chunk_free(node->strings);
    g_array_unref(node->gpus);
    g_array_unref(node->backlog);
    g_hash_table_unref(node->known);
    char *texts[] = {node->name,     node->folder,  node->client,     node->incarnation,
                     node->identity, node->illness, node->down_reason};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(node);
}

Node *node_find(const Server *server, const char *name)
{
    return g_hash_table_lookup(server->nodes, name);
}

Node *node_named(Server *server, const char *name)
{
    Node *node = node_find(server, name);
    if (node)
        return node;
    node = g_new(Node, 1);
    *node = (Node){
        .server = server,
        .name = g_strdup(name),
        .booted = server->booted,
        .parts = g_hash_table_new(nullptr, nullptr),
        .absence = !server->node                ? nullptr
                   : server_has_cluster(server) ? "its agent has not joined"
                                                : NO_CLUSTER,
        .strings = g_string_chunk_new(128),
        .gpus = g_array_new(FALSE, FALSE, sizeof(GpuInfo)),
        .backlog = g_array_new(FALSE, FALSE, sizeof(Report)),
        .known = g_hash_table_new(nullptr, nullptr),
    };
    g_hash_table_insert(server->nodes, node->name, node);
    return node;
}

void nodes_begin(Server *server)
{
    server->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, node_free);
    server->listed = g_ptr_array_new();
    server->node = node_named(server, LOCAL_NODE);
    server->node->folder = g_strdup(server->instance->folder);
    server->node->client = program_beside_us("rota", nullptr);
}

void nodes_list(Server *server)
{
    while (server->listed->len > 0)
        ((Node *)g_ptr_array_steal_index(server->listed, server->listed->len - 1))->is_listed =
            false;
    for (uint32_t i = 0; i < server->settings->nodes->len; i++) {
        Node *node = node_named(server, server_node(server, i)->name);
        node->is_listed = true;
        node->index = i;
        g_ptr_array_add(server->listed, node);
    }
}

void nodes_stop_hearing(Server *server)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, server->nodes);
    for (Node *node; g_hash_table_iter_next(&iter, nullptr, (void **)&node);) {
        if (node->retry)
            event_del(node->retry);
        if (node->readable)
            event_del(node->readable);
    }
}

void nodes_free(Server *server)
{
    g_queue_clear(&server->unflushed);
    g_ptr_array_unref(server->listed);
    g_hash_table_unref(server->nodes);
}
