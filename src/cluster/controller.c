#include "cluster/controller.h"

#include "cluster/bus.h"
#include "cluster/elastic.h"
#include "cluster/tunnel.h"
#include "server/cluster.h"
#include "server/flights.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/node.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RENEWALS = 50 }; /* at most, in the time of one lease */

constexpr Duration BEAT_MAX = 5 * SECOND;
constexpr Duration SILENCE_MAX = 20 * SECOND;
constexpr Duration KILLING_TAKES =
    2 * SECOND; /* from the end of a lease, on a node that is very busy */

typedef struct {
    Controller *controller;
    Node *node;
    char *subject;
    Tunnel tunnel;
    json_t *hello; /* until it has been welcomed */
    bool has_refused;
    Time leased;        /* when its lease was last renewed */
    Time safe_after;    /* its lease is over by then */
    Time heard, served; /* the second: while its runner was ready */
} Member;

struct Controller {
    Server *server;
    Bus *bus;
    int64_t term;
    GHashTable *members;               /* by name */
    GArray *pleas;                     /* Plea: those for which no commit has been asked yet */
    struct Confirmation *confirmation; /* the commit that is awaited, or null */
    Time safe_after;                   /* every lease so far is over by then */
    Time earlier_safe_after;           /* every lease of earlier leaders */
    Time ticked, judge_after;
    Elastic *elastic;
    struct event *tick;
};

/* A hello or a beat. */
typedef struct {
    Member *member;
    uint64_t session;
    Time clock;
} Plea;

static Duration silence(const Settings *settings)
{
    return MIN(settings->cluster.lease / 2, SILENCE_MAX);
}

/* With a part for clocks that run at different rates. */
static Duration lease_outwaited(const Settings *settings)
{
    return settings->cluster.lease + settings->cluster.lease / 100 + KILLING_TAKES;
}

static void publish(void *data, const void *bytes, size_t size)
{
    Member *member = data;
    bus_publish(member->controller->bus, member->subject, bytes, size);
}

static void send_reset(const Controller *controller, const char *subject, uint64_t session)
{
    PacketHead head = {PACKET_VERSION, PACKET_RESET, session, .term = controller->term};
    bus_publish(controller->bus, subject, &head, sizeof head);
}

static Member *member_of(Controller *controller, Node *node)
{
    Server *server = controller->server;
    Member *member = g_hash_table_lookup(controller->members, node->name);
    if (member)
        return member;
    member = g_new(Member, 1);
    *member = (Member){
        .controller = controller,
        .node = node,
        .subject = g_strconcat(SUBJECT_DOWN, node->name, nullptr),
        .tunnel = {server->loop, publish, member, .term = controller->term},
        .safe_after = controller->earlier_safe_after,
        .served = server_now(server),
    };
    g_hash_table_insert(controller->members, node->name, member);
    return member;
}

static void end_session(Member *member)
{
    tunnel_end(&member->tunnel);
    g_clear_pointer(&member->hello, json_decref);
    node_detach(member->node);
}

static void member_free(void *data)
{
    Member *member = data;
    end_session(member);
    g_free(member->subject);
    g_free(member);
}

/* Returns our end of a new stream, or -1. */
static int open_stream(Member *member, uint32_t id)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
        log_line("node %s cannot be served: %s", member->node->name, g_strerror(errno));
        tunnel_send(&member->tunnel, PACKET_CLOSE, id, nullptr);
        return -1;
    }
    tunnel_add_stream(&member->tunnel, id, ends[0]);
    return ends[1];
}

/* ---- Leases ---- */

static void attach(Member *member, const json_t *hello)
{
    Node *node = member->node;
    int fd = open_stream(member, RUNNER_STREAM);
    if (fd < 0)
        return;
    node_attach(node, fd);
    const json_t *left = json_object_get(hello, "left");
    elastic_note_arrival(member->controller->elastic, node,
                         left ? CLAMP(json_integer_value(left), 0, DURATION_MAX) : NO_LIMIT);
}

static void answer(Member *member, Time clock)
{
    const Server *server = member->controller->server;
    const ClusterSpec *spec = &server->settings->cluster;
    Node *node = member->node;
    g_autoptr(json_t) hello = g_steal_pointer(&member->hello);
    tunnel_send(&member->tunnel, hello ? PACKET_WELCOME : PACKET_BEAT, 0,
                json_pack("{sI sI sb ss* sI}", "beat", (json_int_t)MIN(spec->lease / 10, BEAT_MAX),
                          "silence", (json_int_t)silence(server->settings), "runs_jobs",
                          node->is_listed, "check", node->is_listed ? spec->health_check : nullptr,
                          "check_every", (json_int_t)spec->health_every));
    if (hello && node->is_listed)
        attach(member, hello);
    if (!node->link || (!hello && server_now(server) - member->leased < spec->lease / RENEWALS))
        return;
    member->leased = server_now(server);
    node_send(node, &(Order){.kind = ORDER_LEASE, .launch.time = clock + spec->lease}, nullptr);
    member->safe_after =
        MAX(member->safe_after, server_now(server) + lease_outwaited(server->settings));
}

typedef struct Confirmation {
    Controller *controller; /* null once that has gone */
    GArray *pleas;
} Confirmation;

/* A commit that fails shows as much: had the lock gone with it, we would not be here. */
static void on_confirmed(void *data, const GError *)
{
    g_autofree Confirmation *confirmation = data;
    g_autoptr(GArray) pleas = confirmation->pleas;
    Controller *controller = confirmation->controller;
    if (!controller)
        return;
    controller->confirmation = nullptr;
    for (guint i = 0; i < pleas->len; i++) {
        const Plea *plea = &g_array_index(pleas, Plea, i);
        if (plea->session == plea->member->tunnel.session)
            answer(plea->member, plea->clock);
    }
    nodes_flush(controller->server);
}

/* The next leader learns from the same commit how long it has to wait. */
static void confirm_lead(Controller *controller)
{
    Server *server = controller->server;
    if (controller->confirmation || controller->pleas->len == 0 || server->is_stopping)
        return;
    Time now = server_now(server);
    controller->safe_after = MAX(controller->safe_after, now + lease_outwaited(server->settings));
    ledger_put_fact(server->ledger, "lease", json_integer(controller->safe_after - now));
    controller->confirmation = g_new(Confirmation, 1);
    *controller->confirmation = (Confirmation){controller, controller->pleas};
    controller->pleas = g_array_new(FALSE, FALSE, sizeof(Plea));
    ledger_when_saved(server->ledger, on_confirmed, controller->confirmation);
}

static void plead(Member *member, const json_t *body)
{
    Plea plea = {member, member->tunnel.session, CLAMP(integer_at(body, "now"), 0, TIME_MAX)};
    g_array_append_val(member->controller->pleas, plea);
    /* The quickest beat tells the time best, but clocks drift. */
    Time booted = server_now(member->controller->server) - plea.clock;
    member->node->booted = member->hello ? booted : MIN(booted, member->node->booted + 1);
}

/* ---- Packets ---- */

/* A second agent with the same credential knows nothing of the first one's jobs. */
static bool may_join(Member *member, const char *identity)
{
    Node *node = member->node;
    bool is_taken = g_strcmp0(identity, node->identity) != 0 &&
                    (node->is_ready || g_hash_table_size(node->parts) > 0);
    if (is_taken && !member->has_refused)
        log_line("node %s is at %s, so the agent at %s has to wait", node->name, node->identity,
                 identity);
    member->has_refused = is_taken;
    if (!is_taken)
        node_set_identity(node, identity);
    return !is_taken;
}

static void hear_hello(Member *member, const Packet *packet)
{
    g_autoptr(json_t) hello = packet_json(packet);
    const char *identity = string_at(hello, "identity");
    g_autofree char *folder = bytes_from_json(json_object_get(hello, "folder"), nullptr, nullptr);
    g_autofree char *client = bytes_from_json(json_object_get(hello, "client"), nullptr, nullptr);
    if (!identity || !folder || !client || !may_join(member, identity))
        return;
    end_session(member);
    g_free(member->node->folder);
    g_free(member->node->client);
    member->node->folder = g_steal_pointer(&folder);
    member->node->client = g_steal_pointer(&client);
    tunnel_begin(&member->tunnel, packet->head.session);
    tunnel_receive(&member->tunnel, packet);
    member->hello = json_incref(hello);
    member->heard = server_now(member->controller->server);
    plead(member, hello);
    confirm_lead(member->controller);
}

static void hear_beat(Member *member, const Packet *packet)
{
    g_autoptr(json_t) beat = packet_json(packet);
    cluster_set_illness(member->node, string_at(beat, "fault"));
    plead(member, beat);
}

static void hear_caller(Member *member, const Packet *packet)
{
    g_autoptr(json_t) who = packet_json(packet);
    json_int_t uid, gid;
    const char *name;
    json_t *groups;
    if (packet->head.stream == RUNNER_STREAM ||
        json_unpack(who, "{sI sI ss so}", "uid", &uid, "gid", &gid, "name", &name, "groups",
                    &groups) < 0)
        return;
    int fd = open_stream(member, packet->head.stream);
    if (fd < 0)
        return;
    Caller caller = {(uid_t)uid, (gid_t)gid, g_strdup(name),
                     g_array_new(FALSE, FALSE, sizeof(gid_t)), member->node};
    for (size_t i = 0; i < json_array_size(groups); i++)
        g_array_append_vals(caller.gids, &(gid_t){json_integer_value(json_array_get(groups, i))},
                            1);
    listener_adopt(member->controller->server->listener, fd, caller);
}

/* NATS lets only the node's own credential publish on its subject. */
static Member *find_sender(Controller *controller, const char *subject)
{
    const char *name = subject + strlen(SUBJECT_UP);
    Node *node = node_find(controller->server, name);
    bool is_login = settings_have_login(controller->server->settings, name);
    if (g_str_equal(name, LOCAL_NODE) || !(is_login || (node && node->is_listed)))
        return nullptr;
    return member_of(controller, node ? node : node_named(controller->server, name));
}

static void on_message(void *data, const char *subject, const char *bytes, size_t size)
{
    Controller *controller = data;
    Member *member = controller->server->is_stopping ? nullptr : find_sender(controller, subject);
    Packet packet;
    if (!member || !packet_parse(bytes, size, &packet) || packet.head.session == 0)
        return;
    if (packet.head.kind == PACKET_HELLO) {
        hear_hello(member, &packet);
        return;
    }
    if (packet.head.session == member->tunnel.session && !tunnel_receive(&member->tunnel, &packet))
        end_session(member);
    if (packet.head.session != member->tunnel.session) {
        send_reset(controller, member->subject, packet.head.session);
        return;
    }
    member->heard = server_now(controller->server);
    if (packet.head.kind == PACKET_BEAT)
        hear_beat(member, &packet);
    else if (packet.head.kind == PACKET_OPEN)
        hear_caller(member, &packet);
}

static void on_connect(void *data)
{
    send_reset(data, SUBJECT_ALL, 0);
}

/* ---- Time passing ---- */

static void look_after(Member *member, Time now)
{
    Server *server = member->controller->server;
    Node *node = member->node;
    Duration patience = silence(server->settings);
    if (node->is_ready)
        member->served = member->heard;
    if (member->tunnel.session && now - member->heard > patience)
        end_session(member);
    if (node->is_listed && !node->is_ready && !node->absence && now - member->served > patience)
        cluster_set_absence(node, member->tunnel.session ? "its runner does not answer"
                                                         : "its agent does not answer");
    if (now > member->safe_after && g_hash_table_size(node->parts) > 0) {
        log_line("the lease of node %s has run out, and its jobs are lost", node->name);
        end_session(member);
        cluster_set_absence(node, "its lease has run out");
        flights_lose(node);
        server_turn_soon(server);
    }
    if (node->absence && !member->tunnel.session && g_hash_table_size(node->parts) == 0)
        node_set_identity(node, nullptr);
}

static void dismiss(void *data, Node *node)
{
    Member *member = member_of(data, node);
    tunnel_send(&member->tunnel, PACKET_LEAVE, 0, nullptr);
    end_session(member);
}

ON_EVENT(on_tick)
{
    Controller *controller = data;
    Server *server = controller->server;
    Time now = server_now(server);
    if (server->is_stopping)
        return;
    engine_advance(server->engine, now);
    g_free(server->bus_trouble);
    server->bus_trouble = bus_trouble(controller->bus);
    /* If we have been held up ourselves, the nodes get a hearing before they are judged. */
    if (now - controller->ticked > silence(server->settings) / 2)
        controller->judge_after = now + silence(server->settings) / 2;
    controller->ticked = now;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, server->nodes);
    for (Node *node;
         now >= controller->judge_after && g_hash_table_iter_next(&iter, nullptr, (void **)&node);)
        if (node != server->node)
            look_after(member_of(controller, node), now);
    confirm_lead(controller);
    elastic_tick(controller->elastic);
    timer_set(controller->tick, CLUSTER_TICK);
}

Controller *controller_new(Server *server, GError **error)
{
    if (!server_has_cluster(server))
        return nullptr;
    g_autofree char *path =
        g_build_filename(server->instance->folder, CONTROLLER_CREDENTIAL, nullptr);
    g_auto(Credential) credential = {};
    if (!credential_load(path, &credential, error)) {
        g_prefix_error(error, "the settings have a cluster, so run `rota cluster init`: ");
        return nullptr;
    }
    g_autoptr(json_t) lease = ledger_stored_fact(server->ledger, "lease");
    g_autoptr(Controller) controller = g_new0(Controller, 1);
    controller->server = server;
    controller->ticked = server_now(server);
    controller->term = ledger_serials(server->ledger)->commit;
    controller->members = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, member_free);
    controller->pleas = g_array_new(FALSE, FALSE, sizeof(Plea));
    controller->earlier_safe_after = controller->safe_after =
        server_now(server) + MAX(json_integer_value(lease), lease_outwaited(server->settings));
    controller->elastic = elastic_new(server, dismiss, controller);
    controller->tick = evtimer_new(server->loop, on_tick, controller);
    timer_set(controller->tick, 0);
    controller->bus = bus_open(server->loop, &credential, (const char *[]){SUBJECT_UP ">", nullptr},
                               (BusHandlers){on_message, on_connect, controller}, error);
    return controller->bus ? g_steal_pointer(&controller) : nullptr;
}

void controller_free(Controller *controller)
{
    if (!controller)
        return;
    if (controller->confirmation)
        controller->confirmation->controller = nullptr;
    g_hash_table_unref(controller->members);
    bus_close(controller->bus);
    elastic_free(controller->elastic);
    event_free(controller->tick);
    g_array_unref(controller->pleas);
    g_free(controller);
}
