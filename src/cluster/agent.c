#include "cluster/agent.h"

#include "cluster/shell.h"
#include "cluster/uplink.h"
#include "protocol/socket.h"
#include "runner/link.h"
#include "server/background.h"
#include "server/caller.h"
#include "server/log.h"

#include <errno.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

constexpr Duration CALLERS_WAIT = 10 * SECOND; /* for a session; after that they are hung up on */

struct Agent {
    const Instance *instance;
    const AgentOptions *options;
    Credential credential;

    struct event_base *loop;
    Background *background;
    Uplink *uplink;
    struct evconnlistener *socket;
    struct event *tick, *interrupt, *terminate;

    GQueue callers; /* the descriptors of those who wait for a session */
    uint32_t last_stream;
    bool has_complained;
    Time check_at; /* of its health: 0 before the first, and TIME_NEVER during one */
};

/* ---- Health ---- */

typedef struct {
    Agent *agent;
    char *command, *fault;
} Check;

static void run_check(void *data)
{
    Check *check = data;
    g_auto(GStrv) variables =
        g_environ_setenv(g_get_environ(), "ROTA_NODE", check->agent->credential.name, TRUE);
    check->fault = shell_complaint(check->command, variables);
}

static void on_checked(void *data)
{
    g_autofree Check *check = data;
    Uplink *uplink = check->agent->uplink;
    g_free(check->command);
    uplink_set_fault(uplink, check->fault);
    check->agent->check_at = time_since_boot() + integer_at(uplink->terms, "check_every");
}

/* The first is awaited, so that no job comes before it. */
static void check_health(Agent *agent)
{
    const char *command = string_at(agent->uplink->terms, "check");
    if (!command)
        uplink_set_fault(agent->uplink, nullptr);
    if (!command || time_since_boot() < agent->check_at)
        return;
    Check *check = g_memdup2(&(Check){agent, g_strdup(command), nullptr}, sizeof *check);
    bool is_first = agent->check_at == 0;
    agent->check_at = TIME_NEVER;
    if (is_first) {
        run_check(check);
        on_checked(check);
    } else {
        background_run(agent->background, run_check, on_checked, check);
    }
}

/* ---- Callers ---- */

static void vouch_for(Agent *agent, int fd)
{
    Tunnel *tunnel = &agent->uplink->tunnel;
    g_auto(Caller) caller = {};
    if (!agent->uplink->is_welcome || !caller_identify(&caller, fd)) {
        close(fd);
        return;
    }
    json_t *groups = json_array();
    for (guint i = 0; i < caller.gids->len; i++)
        json_array_append_new(groups, json_integer(g_array_index(caller.gids, gid_t, i)));
    agent->last_stream = agent->last_stream % UINT32_MAX + 1;
    tunnel_send(tunnel, PACKET_OPEN, agent->last_stream,
                json_pack("{sI sI ss so}", "uid", (json_int_t)caller.uid, "gid",
                          (json_int_t)caller.gid, "name", caller.name, "groups", groups));
    tunnel_add_stream(tunnel, agent->last_stream, fd);
}

static bool is_cut_off(const Agent *agent)
{
    return !agent->uplink->is_welcome && time_since_boot() - agent->uplink->heard > CALLERS_WAIT;
}

static void serve_callers(Agent *agent)
{
    while (agent->callers.head && (agent->uplink->is_welcome || is_cut_off(agent)))
        vouch_for(agent, GPOINTER_TO_INT(g_queue_pop_head(&agent->callers)));
}

static void on_accept(struct evconnlistener *, evutil_socket_t fd, struct sockaddr *, int,
                      void *data)
{
    Agent *agent = data;
    g_queue_push_tail(&agent->callers, GINT_TO_POINTER(fd));
    serve_callers(agent);
}

static bool begin_listening(Agent *agent, GError **error)
{
    const Instance *instance = agent->instance;
    int fd = socket_listen(instance->socket, instance->is_system ? 0666 : 0600);
    if (fd < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "%s: %s", instance->socket, g_strerror(errno));
    evutil_make_socket_nonblocking(fd);
    agent->socket = evconnlistener_new(agent->loop, on_accept, agent,
                                       LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    return true;
}

/* ---- The controller ---- */

static int on_welcome(void *data, bool runs_jobs)
{
    Agent *agent = data;
    agent->has_complained = false;
    log_line("node %s has joined the controller of term %" G_GINT64_FORMAT, agent->credential.name,
             agent->uplink->tunnel.term);
    check_health(agent);
    serve_callers(agent);
    g_autoptr(GError) error = nullptr;
    g_autoptr(RunnerLink) link =
        runs_jobs ? runner_link_open(agent->instance->folder, agent->options->runner, &error)
                  : nullptr;
    if (error)
        log_line("%s", error->message);
    return link ? fcntl(runner_link_fd(link), F_DUPFD_CLOEXEC, 0) : -1;
}

static void on_leave(void *data)
{
    event_base_loopexit(((Agent *)data)->loop, nullptr);
}

ON_EVENT(on_tick)
{
    Agent *agent = data;
    if (time_since_boot() >= agent->uplink->end ||
        !g_file_test(agent->instance->socket, G_FILE_TEST_EXISTS))
        on_leave(agent);
    if (is_cut_off(agent) && !agent->has_complained) {
        g_autofree char *trouble = bus_trouble(agent->uplink->bus);
        log_line("%s", trouble ? trouble : "no controller has admitted this node; see its log");
        agent->has_complained = true;
    }
    serve_callers(agent);
    check_health(agent);
    timer_set(agent->tick, CLUSTER_TICK);
}

/* ---- Starting and stopping ---- */

static bool load_credential(Agent *agent, GError **error)
{
    const Instance *instance = agent->instance;
    const char *given = agent->options->credential;
    g_autofree char *kept = g_build_filename(instance->state, "credential.json", nullptr);
    g_autofree char *database = g_build_filename(instance->state, "rota.db", nullptr);
    if (g_file_test(database, G_FILE_TEST_EXISTS))
        return fail(error, ROTA_ERROR_REFUSED,
                    "%s has a queue of its own: give the agent another folder, in ROTA_HOME",
                    instance->folder);
    if (!given && !instance->is_agent)
        return fail(error, ROTA_ERROR_INVALID,
                    "name this node's credential, which `rota cluster init` has written");
    if (!credential_load(given ? given : kept, &agent->credential, error))
        return false;
    if (!*agent->credential.name)
        return fail(error, ROTA_ERROR_INVALID, "that credential is the controller's, not a node's");
    return !given || (credential_save(&agent->credential, kept, error) &&
                      g_file_set_contents(instance->agent_mark, "", 0, error));
}

ON_EVENT(on_signal)
{
    on_leave(data);
}

Agent *agent_new(const Instance *instance, const AgentOptions *options, GError **error)
{
    g_autoptr(Agent) agent = g_new0(Agent, 1);
    agent->instance = instance;
    agent->options = options;
    agent->loop = event_base_new();
    agent->background = background_new(agent->loop);
    agent->tick = evtimer_new(agent->loop, on_tick, agent);
    agent->interrupt = evsignal_new(agent->loop, SIGINT, on_signal, agent);
    agent->terminate = evsignal_new(agent->loop, SIGTERM, on_signal, agent);
    event_add(agent->interrupt, nullptr);
    event_add(agent->terminate, nullptr);
    g_autofree char *client = program_beside_us("rota", error);
    if (!client || !load_credential(agent, error) || !begin_listening(agent, error))
        return nullptr;
    g_autofree char *place = g_strconcat(g_get_host_name(), ":", instance->folder, nullptr);
    g_autofree char *identity = g_utf8_make_valid(place, -1);
    agent->uplink = uplink_open(
        agent->loop, &agent->credential,
        json_pack("{ss so so}", "identity", identity, "folder", text_to_json(instance->folder),
                  "client", text_to_json(client)),
        options->lifetime == NO_LIMIT ? TIME_NEVER : time_since_boot() + options->lifetime,
        (UplinkHandlers){on_welcome, on_leave, agent}, error);
    return agent->uplink ? g_steal_pointer(&agent) : nullptr;
}

void agent_run(Agent *agent)
{
    timer_set(agent->tick, CLUSTER_TICK);
    event_base_dispatch(agent->loop);
}

void agent_free(Agent *agent)
{
    if (!agent)
        return;
    if (agent->socket) {
        unlink(agent->instance->socket);
        evconnlistener_free(agent->socket);
    }
    background_free(agent->background);
    uplink_close(agent->uplink);
    g_queue_clear(&agent->callers);
    event_free(agent->tick);
    event_free(agent->interrupt);
    event_free(agent->terminate);
    event_base_free(agent->loop);
    credential_clear(&agent->credential);
    g_free(agent);
}
