#include "server/cluster.h"

#include "server/call.h"
#include "server/flights.h"
#include "server/log.h"
#include "server/node.h"
#include "server/values.h"

constexpr Duration DOWN_FOR = 30 * SECOND;
enum { LAUNCH_FAULTS_MAX = 3, REASON_LENGTH_MAX = 1000 };

/* Why it is down, or null. */
static const char *node_fault(const Node *node)
{
    return node->absence ? node->absence : node->illness ? node->illness : node->down_reason;
}

static const char *drain_reason(const Node *node)
{
    return string_at(node->server->drained, node->name);
}

static void apply(const Node *node)
{
    Engine *engine = node->server->engine;
    if (node->is_listed && (node_fault(node) || drain_reason(node)))
        engine_drain(engine, node->index, true, nullptr);
    else if (node->is_listed && engine_node_status(engine, node->index).drained)
        engine_resume(engine, node->index);
}

void cluster_apply(Server *server)
{
    for (uint32_t i = 0; i < server->listed->len; i++)
        apply(node_at(server, i));
}

void cluster_restore(Server *server)
{
    json_t *stored = ledger_stored_fact(server->ledger, "drained");
    server->drained = stored ? stored : json_object();
    for (uint32_t i = 0; i < server->listed->len && server_has_cluster(server); i++)
        if (node_at(server, i) != server->node)
            node_restore(node_at(server, i));
    cluster_apply(server);
}

static void note_change(Node *node)
{
    const char *fault = node_fault(node);
    if (fault)
        log_line("node %s is down: %s", node->name, fault);
    apply(node);
    server_turn_soon(node->server);
}

void cluster_set_absence(Node *node, const char *absence)
{
    if (node->absence == absence)
        return;
    node->absence = absence;
    if (absence)
        flights_recall(node->server, node);
    note_change(node);
}

void cluster_set_illness(Node *node, const char *illness)
{
    g_autofree char *text =
        illness ? g_strdup_printf("its health check fails: %s", illness) : nullptr;
    if (g_strcmp0(text, node->illness) == 0)
        return;
    g_free(node->illness);
    node->illness = g_steal_pointer(&text);
    note_change(node);
}

void cluster_note_launch(Node *node, const char *fault)
{
    node->launch_faults = fault ? node->launch_faults + 1 : 0;
    if (node->launch_faults < LAUNCH_FAULTS_MAX || node->down_reason)
        return;
    g_autofree char *text = g_utf8_make_valid(fault, -1);
    node->down_reason = g_strdup_printf("launches keep failing: %s", text);
    node->down_until = server_now(node->server) + DOWN_FOR;
    log_line("node %s is out of use for %s: %s", node->name, duration_text(DOWN_FOR).text,
             node->down_reason);
    apply(node);
}

bool cluster_try_nodes_again(Server *server)
{
    bool any = false;
    for (uint32_t i = 0; i < server->listed->len; i++) {
        Node *node = node_at(server, i);
        if (node->down_reason && server_now(server) >= node->down_until) {
            g_clear_pointer(&node->down_reason, g_free);
            apply(node);
            any = true;
        }
    }
    return any;
}

char *cluster_halt(const Server *server)
{
    const Node *local = server->node;
    const char *reason = drain_reason(local);
    if (server_has_cluster(server)) {
        for (uint32_t i = 0; i < server->listed->len; i++)
            if (!drain_reason(node_at(server, i)) &&
                (!node_fault(node_at(server, i)) || server_node(server, i)->is_elastic))
                return nullptr;
        return g_strdup("every node is down or drained; `rota nodes` says why");
    }
    if (!local->is_listed)
        return g_strdup(NO_CLUSTER ", and the settings have none of that name");
    if (reason)
        return g_strdup_printf("node " LOCAL_NODE " is drained%s%s", *reason ? ": " : "", reason);
    return g_strdup(local->down_reason);
}

/* Of the first node for which the settings promise more than was found. */
static char *find_shortfall(const Server *server)
{
    for (uint32_t i = 0; i < server->listed->len; i++) {
        const Node *node = node_at(server, i);
        const NodeSpec *spec = server_node(server, i);
        if (node->is_ready && (guint)spec->gpus > node->gpus->len)
            return g_strdup_printf("node %s: the settings have %d GPUs but %u were found, so the "
                                   "others are granted by number",
                                   node->name, spec->gpus, node->gpus->len);
        if (node->is_ready && node != server->node && spec->mem != NO_LIMIT &&
            spec->mem > node->info.mem)
            return g_strdup_printf("node %s: the settings have %s of memory but %s were found",
                                   node->name, size_text(spec->mem).text,
                                   size_text(node->info.mem).text);
    }
    return nullptr;
}

void cluster_add_warnings(const Server *server, GPtrArray *warnings)
{
    g_autofree char *halt = cluster_halt(server);
    char *shortfall = find_shortfall(server);
    if (halt)
        g_ptr_array_add(warnings, g_strdup_printf("no job can start: %s", halt));
    if (!server_has_cluster(server) && server->node->is_listed && server->listed->len > 1)
        g_ptr_array_add(warnings, g_strdup(NO_CLUSTER ", so the others are down"));
    if (server->bus_trouble)
        g_ptr_array_add(warnings, g_strdup(server->bus_trouble));
    if (shortfall)
        g_ptr_array_add(warnings, shortfall);
}

/* ---- Taking nodes out of use, and back ---- */

static GArray *find_nodes(const Server *server, const json_t *list, GError **error)
{
    g_auto(GStrv) names = nullptr;
    if (!words_from_json(list, &names, error))
        return nullptr;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (char **name = names; *name; name++) {
        uint32_t node;
        if (!node_index_find(server, *name, &node)) {
            set_error(error, ROTA_ERROR_NOT_FOUND, "there is no node '%s': `rota nodes` lists them",
                      *name);
            return nullptr;
        }
        g_array_append_val(nodes, node);
    }
    return g_steal_pointer(&nodes);
}

static json_t *save_drained(Server *server)
{
    cluster_apply(server);
    ledger_put_fact(server->ledger, "drained", json_deep_copy(server->drained));
    return json_object();
}

json_t *method_drain(Call *call, GError **error)
{
    Server *server = call->server;
    json_t *list = nullptr;
    const char *reason = "";
    int force = false;
    g_autoptr(GArray) nodes =
        call_params(call, error, "{so s?s s?b}", "nodes", &list, "reason", &reason, "force", &force)
            ? find_nodes(server, list, error)
            : nullptr;
    if (!nodes)
        return nullptr;
    for (guint i = 0; i < nodes->len; i++) {
        if (!engine_drain(server->engine, g_array_index(nodes, uint32_t, i), force, error)) {
            cluster_apply(server);
            return nullptr;
        }
    }
    g_autofree char *kept =
        g_utf8_make_valid(reason, (gssize)MIN(strlen(reason), REASON_LENGTH_MAX));
    for (guint i = 0; i < nodes->len; i++)
        json_object_set_new(server->drained,
                            server_node(server, g_array_index(nodes, uint32_t, i))->name,
                            json_string(kept));
    return save_drained(server);
}

json_t *method_resume(Call *call, GError **error)
{
    Server *server = call->server;
    json_t *list = nullptr;
    g_autoptr(GArray) nodes = call_params(call, error, "{so}", "nodes", &list)
                                  ? find_nodes(server, list, error)
                                  : nullptr;
    if (!nodes)
        return nullptr;
    for (guint i = 0; i < nodes->len; i++) {
        Node *node = node_at(server, g_array_index(nodes, uint32_t, i));
        json_object_del(server->drained, node->name);
        g_clear_pointer(&node->down_reason, g_free);
    }
    return save_drained(server);
}

/* ---- Descriptions ---- */

static json_t *describe_machine(const Node *node, const NodeSpec *spec, uint64_t busy)
{
    json_t *cards = json_array();
    for (guint i = 0; i < MIN(node->gpus->len, (guint)spec->gpus); i++) {
        const GpuInfo *gpu = &g_array_index(node->gpus, GpuInfo, i);
        json_array_append_new(cards, json_pack("{so so sI sb}", "uuid", text_to_json(gpu->uuid),
                                               "name", text_to_json(gpu->name), "mem",
                                               (json_int_t)gpu->mem, "busy", (int)(busy >> i & 1)));
    }
    json_t *enforces = json_array();
    if (node->is_ready) {
        json_array_append_new(enforces, json_string("time"));
        json_array_append_new(enforces, json_sprintf("memory (%s)", node->info.memory_by));
        if (spec->cpus <= node->info.cpus)
            json_array_append_new(enforces, json_sprintf("cpus (%s)", node->info.cpus_by));
        json_array_append_new(enforces, json_sprintf("kill (%s)", node->info.kill_by));
    }
    json_t *found = json_pack("{si sI si}", "cpus", node->info.cpus, "mem",
                              (json_int_t)node->info.mem, "gpus", node->gpus->len);
    if (!node->is_ready)
        g_clear_pointer(&found, json_decref);
    return json_pack("{so so so so?}", "cards", cards, "enforces", enforces, "stuck",
                     flights_stuck(node), "found", found);
}

static json_t *describe_node(const Server *server, uint32_t index)
{
    const NodeSpec *node = server_node(server, index);
    NodeStatus status = engine_node_status(server->engine, index);
    const char *drained = drain_reason(node_at(server, index));
    const char *fault = node_fault(node_at(server, index));
    fault = fault ? fault : server_standstill(server);
    json_t *counters = json_object();
    for (int32_t i = 0; i < node->counter_count; i++)
        json_object_set_new(counters, node->counters[i].name,
                            json_integer(node->counters[i].amount));
    json_t *object = json_pack(
        "{ss ss ss? sI so si sI sI si si so}", "name", node->name, "state",
        fault     ? "down"
        : drained ? "drained"
                  : "up",
        "reason",
        fault                 ? fault
        : drained && *drained ? drained
                              : nullptr,
        "cpus", (json_int_t)node->cpus, "mem", bound_to_json(node->mem), "gpus", node->gpus,
        "used_cpus", (json_int_t)status.cpus, "used_mem", (json_int_t)status.mem, "used_gpus",
        __builtin_popcountll(status.cards), "jobs", status.jobs, "resources", counters);
    json_object_update_new(object, json_pack("{so so so}", "attrs", text_to_json(node->attrs),
                                             "require", text_to_json(node->require), "rank",
                                             text_to_json(node->rank)));
    json_object_update_new(object, describe_machine(node_at(server, index), node, status.cards));
    return object;
}

json_t *method_nodes(Call *call, GError **error)
{
    json_t *list = call_params(call, error, "{}") ? json_array() : nullptr;
    for (uint32_t i = 0; list && i < call->server->settings->nodes->len; i++)
        json_array_append_new(list, describe_node(call->server, i));
    return list;
}

static json_t *amounts_to_json(const int64_t amounts[AMOUNT_COUNT])
{
    return json_pack("{sI sI sI}", "cpus", (json_int_t)amounts[AMOUNT_CPUS], "mem",
                     (json_int_t)amounts[AMOUNT_MEM], "gpus", (json_int_t)amounts[AMOUNT_GPUS]);
}

static json_t *describe_queue(const Server *server, const QueueSpec *queue)
{
    const Settings *settings = server->settings;
    QueueStatus status = engine_queue_status(server->engine, queue->name);
    int32_t depth = queue->policy.backfill_depth;
    json_t *object = json_pack(
        "{ss ss? sb si ss so so so sI sI sI}", "name", queue->name, "parent",
        queue->parent < 0 ? nullptr
                          : g_array_index(settings->queues, QueueSpec, queue->parent).name,
        "default", queue == settings_queue(settings, nullptr), "priority", queue->priority,
        "policy", queue->policy.preset, "backfill_depth",
        depth == DEPTH_ALL ? json_string("all") : json_integer(depth), "default_time",
        duration_to_json(queue->default_time), "max_time", duration_to_json(queue->max_time),
        "waiting", (json_int_t)status.waiting, "running", (json_int_t)status.running, "promises",
        (json_int_t)status.promises);
    if (settings_weigh_queues(settings))
        json_object_update_new(object, json_pack("{sf so so so so}", "weight", queue->weight, "min",
                                                 amounts_to_json(queue->min), "held",
                                                 amounts_to_json(status.held), "fair_share",
                                                 amounts_to_json(status.fair_share), "steady_share",
                                                 amounts_to_json(status.steady_share)));
    return object;
}

json_t *method_queues(Call *call, GError **error)
{
    const GArray *queues = call->server->settings->queues;
    json_t *list = call_params(call, error, "{}") ? json_array() : nullptr;
    for (guint i = 0; list && i < queues->len; i++)
        json_array_append_new(list,
                              describe_queue(call->server, &g_array_index(queues, QueueSpec, i)));
    return list;
}

json_t *method_shares(Call *call, GError **error)
{
    json_t *list = call_params(call, error, "{}") ? json_array() : nullptr;
    g_autoptr(GArray) shares = engine_shares(call->server->engine);
    for (guint i = 0; list && i < shares->len; i++) {
        const ShareStatus *share = &g_array_index(shares, ShareStatus, i);
        json_array_append_new(
            list,
            json_pack("{ss si sb sf sf sf sf sf so sf}", "name", share->name, "depth", share->depth,
                      "leaf", share->is_leaf, "shares", share->shares, "usage", share->usage,
                      "perc", share->perc, "tree_usage", share->tree_usage, "factor", share->factor,
                      "priority", share->is_leaf ? json_real(share->priority) : json_null(),
                      "priority_factor",
                      settings_priority_factor(call->server->settings, share->name)));
    }
    return list;
}
