#include "cluster/elastic.h"

#include "cluster/credential.h"
#include "cluster/shell.h"
#include "server/cluster.h"
#include "server/log.h"
#include "server/node.h"
#include "server/reservations.h"

#include <inttypes.h>

constexpr Duration RETRY_AFTER = 30 * SECOND; /* when the provider has refused */
#define END_PREFIX "end-of-"                  /* and a node's name: its window */
constexpr Duration END_DRIFT = 5 * SECOND;    /* two reckonings of one end may differ by so much */
enum { FORECAST_COST_SHARE = 20 };

struct Elastic {
    Server *server;
    Dismissal *dismiss;
    void *data;
    json_t *asked;        /* by name, until when each is awaited; stored */
    GAsyncQueue *refused; /* the names of those that the provider would not give */
    Time forecast_at;
};

Elastic *elastic_new(Server *server, Dismissal *dismiss, void *data)
{
    json_t *asked = ledger_stored_fact(server->ledger, "asked for");
    Elastic *elastic = g_new(Elastic, 1);
    *elastic = (Elastic){server, dismiss, data, asked ? asked : json_object(),
                         .refused = g_async_queue_new_full(g_free)};
    return elastic;
}

void elastic_free(Elastic *elastic)
{
    json_decref(elastic->asked);
    g_async_queue_unref(elastic->refused);
    g_free(elastic);
}

static void await_until(Elastic *elastic, const char *name, Time until)
{
    json_object_set_new(elastic->asked, name, json_integer(until));
    ledger_put_fact(elastic->server->ledger, "asked for", json_deep_copy(elastic->asked));
}

/* ---- A node's end ---- */

static Time stated_end(const Engine *engine, const char *window)
{
    g_autoptr(GPtrArray) all = engine_reservations(engine);
    for (guint i = 0; i < all->len; i++)
        if (g_str_equal(((const Reservation *)all->pdata[i])->name, window))
            return ((const Reservation *)all->pdata[i])->start;
    return TIME_NEVER;
}

static void state_end(const Node *node, Time end)
{
    Engine *engine = node->server->engine;
    char *name = node->name;
    g_autofree char *window = g_strconcat(END_PREFIX, name, nullptr);
    Time stated = stated_end(engine, window);
    if (ABS(stated - end) <= END_DRIFT)
        return;
    engine_unreserve(engine, window, nullptr);
    if (end != TIME_NEVER)
        engine_reserve(engine,
                       &(Reservation){window, end, TIME_MAX, .nodes = (char *[]){name, nullptr}},
                       true, nullptr);
    reservations_save(node->server);
}

void elastic_note_arrival(Elastic *elastic, Node *node, Duration left)
{
    Server *server = elastic->server;
    Time now = server_now(server);
    state_end(node, left == NO_LIMIT ? TIME_NEVER : now + left);
    if (json_object_get(elastic->asked, node->name)) /* it is absent until its runner answers */
        await_until(elastic, node->name, now + RETRY_AFTER);
    node->used_at = now;
}

/* ---- Asking ---- */

typedef struct {
    char *name, *command;
    char **environment;
    GAsyncQueue *refused;
} Loan;

static void run_provider(void *data)
{
    Loan *loan = data;
    g_autofree char *complaint = shell_complaint(loan->command, loan->environment);
    if (!complaint)
        return;
    log_line("node %s could not be asked for: %s", loan->name, complaint);
    g_async_queue_push(loan->refused, g_strdup(loan->name));
}

static void on_provider_done(void *data)
{
    g_autofree Loan *loan = data;
    g_free(loan->name);
    g_free(loan->command);
    g_strfreev(loan->environment);
    g_async_queue_unref(loan->refused);
}

/* By so much an agent goes before its provider would kill it. */
static Duration margin(Duration walltime)
{
    return MIN(walltime / 20, MINUTE);
}

/* What the borrowed machine runs. Deleting the folder also ends the runner. */
static char *agent_script(const Server *server, const char *name)
{
    Duration walltime = server->settings->cluster.elastic.walltime;
    g_autofree char *program = g_strconcat(server->node->client, "d", nullptr);
    g_autofree char *path =
        g_strdup_printf("%s/" NODE_CREDENTIALS "/%s.json", server->instance->folder, name);
    g_autofree char *quoted_program = g_shell_quote(program);
    g_autofree char *quoted_path = g_shell_quote(path);
    g_autofree char *lifetime =
        g_strdup_printf(" --for %" PRId64 "ms", walltime - margin(walltime));
    return g_strdup_printf("#!/bin/sh\nROTA_HOME=$(mktemp -d) || exit\nexport ROTA_HOME\n"
                           "trap 'rm -rf \"$ROTA_HOME\"' EXIT\ntrap : TERM\n%s agent %s%s\n",
                           quoted_program, quoted_path, walltime == NO_LIMIT ? "" : lifetime);
}

static char *provider_command(const ElasticSpec *spec)
{
    static const char *const commands[] = {
        [PROVIDER_SLURM] = "printf %s \"$ROTA_AGENT\" | sbatch -J \"rota-$ROTA_NODE\" -o /dev/null "
                           "-N 1 -c \"$ROTA_CPUS\" ${ROTA_MEM_MB:+--mem=${ROTA_MEM_MB}M} "
                           "${ROTA_GPUS:+--gres=gpu:$ROTA_GPUS} -t \"$ROTA_WALLTIME\" ",
        [PROVIDER_PBS] =
            "printf %s \"$ROTA_AGENT\" | qsub -N \"rota-$ROTA_NODE\" -j oe -o /dev/null "
            "-l \"select=1:ncpus=$ROTA_CPUS${ROTA_MEM_MB:+:mem=${ROTA_MEM_MB}mb}"
            "${ROTA_GPUS:+:ngpus=$ROTA_GPUS}\" -l \"walltime=$ROTA_WALLTIME\" ",
    };
    return spec->provider == PROVIDER_COMMAND
               ? g_strdup(spec->command)
               : g_strconcat(commands[spec->provider], spec->options, nullptr);
}

/* Takes `value`; null gives an empty variable. */
static char **with(char **environment, const char *name, char *value)
{
    environment = g_environ_setenv(environment, name, value ? value : "", TRUE);
    g_free(value);
    return environment;
}

static void ask_for(Elastic *elastic, const NodeSpec *node)
{
    Server *server = elastic->server;
    const ElasticSpec *spec = &server->settings->cluster.elastic;
    int64_t seconds = spec->walltime / SECOND;
    char **variables = with(g_get_environ(), "ROTA_NODE", g_strdup(node->name));
    variables = with(variables, "ROTA_AGENT", agent_script(server, node->name));
    variables = with(variables, "ROTA_CPUS", g_strdup_printf("%" PRId64, node->cpus));
    variables =
        with(variables, "ROTA_GPUS", node->gpus ? g_strdup_printf("%d", node->gpus) : nullptr);
    variables =
        with(variables, "ROTA_MEM_MB",
             node->mem == NO_LIMIT ? nullptr : g_strdup_printf("%" PRId64, node->mem >> 20));
    variables = with(variables, "ROTA_WALLTIME",
                     spec->walltime == NO_LIMIT
                         ? nullptr
                         : g_strdup_printf("%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600,
                                           seconds / 60 % 60, seconds % 60));
    log_line("asking for node %s", node->name);
    await_until(elastic, node->name, server_now(server) + spec->patience);
    Loan loan = {g_strdup(node->name), provider_command(spec), variables,
                 g_async_queue_ref(elastic->refused)};
    background_run(server->background, run_provider, on_provider_done,
                   g_memdup2(&loan, sizeof loan));
}

static bool is_to_be_had(const Server *server, uint32_t index)
{
    const NodeSpec *spec = server_node(server, index);
    const Node *node = node_at(server, index);
    return spec->is_elastic && node->absence && g_hash_table_size(node->parts) == 0 &&
           !json_object_get(server->drained, spec->name);
}

static bool has_waiting_jobs(Server *server)
{
    const GArray *queues = server->settings->queues;
    for (guint i = 0; i < queues->len; i++)
        if (engine_queue_status(server->engine, g_array_index(queues, QueueSpec, i).name).waiting)
            return true;
    return false;
}

/* Those that have been asked for take part too, so that they are not asked for twice over. */
static void ask_for_what_would_be_used(Elastic *elastic, Time now)
{
    Server *server = elastic->server;
    Duration walltime = server->settings->cluster.elastic.walltime;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, nullptr, TRUE);
    g_autoptr(Engine) copy = nullptr;
    for (uint32_t i = 0; i < server->settings->nodes->len; i++) {
        if (!is_to_be_had(server, i))
            continue;
        copy = copy ? copy : engine_copy(server->engine);
        g_ptr_array_add(names, node_at(server, i)->name);
        engine_resume(copy, i);
    }
    if (!copy)
        return;
    if (walltime != NO_LIMIT) /* less than it will have, so that it does not come in vain */
        engine_reserve(copy,
                       &(Reservation){"end of loans", now + walltime - 2 * margin(walltime),
                                      TIME_MAX, .nodes = (char **)names->pdata},
                       true, nullptr);
    engine_pass(copy);
    for (uint32_t i = 0; i < server->settings->nodes->len; i++) {
        const NodeSpec *node = server_node(server, i);
        if (is_to_be_had(server, i) && engine_node_status(copy, i).jobs > 0 &&
            now >= integer_at(elastic->asked, node->name))
            ask_for(elastic, node);
    }
}

/* ---- Giving back ---- */

/* A node on which a promise rests is kept. */
static void give_back_if_idle(Elastic *elastic, Node *node, Time now)
{
    Server *server = elastic->server;
    if (!node->is_ready || now - node->used_at < server->settings->cluster.elastic.idle ||
        g_hash_table_size(node->parts) > 0 ||
        !engine_drain(server->engine, node->index, false, nullptr))
        return;
    cluster_set_absence(node, "it has been given back");
    await_until(elastic, node->name, 0);
    elastic->dismiss(elastic->data, node);
    server_turn_soon(server);
}

/* Whoever next has the name will say when it goes. */
static void forget_ends_of_the_absent(Server *server, Time now)
{
    g_autoptr(GPtrArray) all = engine_reservations(server->engine);
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        const Reservation *window = all->pdata[i];
        Node *node = g_str_has_prefix(window->name, END_PREFIX)
                         ? node_find(server, window->name + strlen(END_PREFIX))
                         : nullptr;
        if (node && !node->is_ready && now >= window->start)
            cluster_set_absence(node, "its time is up");
        if (node && node->absence && !node->link)
            g_ptr_array_add(gone, node);
    }
    for (guint i = 0; i < gone->len; i++)
        state_end(gone->pdata[i], TIME_NEVER);
}

void elastic_tick(Elastic *elastic)
{
    Server *server = elastic->server;
    Time now = server_now(server);
    forget_ends_of_the_absent(server, now);
    if (server->settings->cluster.elastic.provider == PROVIDER_NONE || server_standstill(server))
        return;
    for (char *name; (name = g_async_queue_try_pop(elastic->refused)); g_free(name))
        await_until(elastic, name, now + RETRY_AFTER);
    for (uint32_t i = 0; i < server->settings->nodes->len; i++)
        if (server_node(server, i)->is_elastic)
            give_back_if_idle(elastic, node_at(server, i), now);
    if (now < elastic->forecast_at || !has_waiting_jobs(server))
        return;
    ask_for_what_would_be_used(elastic, now);
    elastic->forecast_at = now + MAX(SECOND, (server_now(server) - now) * FORECAST_COST_SHARE);
}
