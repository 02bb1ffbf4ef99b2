#include "server/cluster.h"

#include "server/call.h"
#include "server/flights.h"
#include "server/log.h"
#include "server/node.h"
#include "server/values.h"

#define DOWN_FOR (30 * SECOND)
enum { LAUNCH_FAULTS_MAX = 3, REASON_LENGTH_MAX = 1000 };

static const char no_agent[] = "only the node `" LOCAL_NODE "`, this machine, can run jobs";

static bool is_local(const NodeSpec *node)
{
    return g_str_equal(node->name, LOCAL_NODE);
}

/* Why it is down, or NULL. */
static const char *node_fault(const Server *server, const NodeSpec *node)
{
    return is_local(node) ? server->down_reason : no_agent;
}

void cluster_apply(Server *server)
{
    for (uint32_t i = 0; i < server->settings->nodes->len; i++) {
        const NodeSpec *node = server_node(server, i);
        if (node_fault(server, node) || json_object_get(server->drained, node->name))
            engine_drain(server->engine, i, true, NULL);
        else if (engine_node_status(server->engine, i).drained)
            engine_resume(server->engine, i);
    }
}

void cluster_restore(Server *server)
{
    json_t *stored = ledger_stored_fact(server->ledger, "drained");
    server->drained = stored ? stored : json_object();
    cluster_apply(server);
}

void cluster_note_launch(Server *server, const char *fault)
{
    server->launch_faults = fault ? server->launch_faults + 1 : 0;
    if (server->launch_faults < LAUNCH_FAULTS_MAX || server->down_reason)
        return;
    g_autofree char *text = g_utf8_make_valid(fault, -1);
    server->down_reason = g_strdup_printf("launches keep failing: %s", text);
    server->down_until = server_now(server) + DOWN_FOR;
    log_line("node " LOCAL_NODE " is out of use for %s: %s", duration_text(DOWN_FOR).text,
             server->down_reason);
    cluster_apply(server);
}

bool cluster_try_node_again(Server *server)
{
    if (!server->down_reason || server_now(server) < server->down_until)
        return false;
    g_clear_pointer(&server->down_reason, g_free);
    cluster_apply(server);
    return true;
}

char *cluster_halt(const Server *server)
{
    uint32_t local;
    const char *reason = json_string_value(json_object_get(server->drained, LOCAL_NODE));
    if (!node_index_find(server, LOCAL_NODE, &local))
        return g_strdup_printf("%s, and the settings have none of that name", no_agent);
    if (reason)
        return g_strdup_printf("node " LOCAL_NODE " is drained%s%s", *reason ? ": " : "", reason);
    return g_strdup(server->down_reason);
}

void cluster_add_warnings(const Server *server, GPtrArray *warnings)
{
    uint32_t local;
    bool has_local = node_index_find(server, LOCAL_NODE, &local);
    g_autofree char *halt = cluster_halt(server);
    if (halt)
        g_ptr_array_add(warnings, g_strdup_printf("no job can start: %s", halt));
    if (has_local && server->settings->nodes->len > 1)
        g_ptr_array_add(warnings, g_strdup_printf("%s, so the others are down", no_agent));
    if (has_local && (guint)server_node(server, local)->gpus > server->node->gpus->len)
        g_ptr_array_add(warnings,
                        g_strdup_printf("the settings have %d GPUs but %u were found, so "
                                        "the others are granted by number",
                                        server_node(server, local)->gpus, server->node->gpus->len));
}

/* ---- Taking nodes out of use, and back ---- */

static GArray *find_nodes(const Server *server, const json_t *list, GError **error)
{
    g_auto(GStrv) names = NULL;
    if (!words_from_json(list, &names, error))
        return NULL;
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (char **name = names; *name; name++) {
        uint32_t node;
        if (!node_index_find(server, *name, &node)) {
            set_error(error, ROTA_ERROR_NOT_FOUND, "there is no node '%s': `rota nodes` lists them",
                      *name);
            return NULL;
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
    json_t *list = NULL;
    const char *reason = "";
    int force = false;
    g_autoptr(GArray) nodes =
        call_params(call, error, "{so s?s s?b}", "nodes", &list, "reason", &reason, "force", &force)
            ? find_nodes(server, list, error)
            : NULL;
    if (!nodes)
        return NULL;
    for (guint i = 0; i < nodes->len; i++) {
        if (!engine_drain(server->engine, g_array_index(nodes, uint32_t, i), force, error)) {
            cluster_apply(server);
            return NULL;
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
    json_t *list = NULL;
    g_autoptr(GArray) nodes =
        call_params(call, error, "{so}", "nodes", &list) ? find_nodes(server, list, error) : NULL;
    if (!nodes)
        return NULL;
    for (guint i = 0; i < nodes->len; i++) {
        const NodeSpec *node = server_node(server, g_array_index(nodes, uint32_t, i));
        json_object_del(server->drained, node->name);
        if (is_local(node))
            g_clear_pointer(&server->down_reason, g_free);
    }
    return save_drained(server);
}

/* ---- Descriptions ---- */

static json_t *describe_machine(const Server *server, const NodeSpec *spec, uint64_t busy)
{
    const Node *node = server->node;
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
    return json_pack("{so so so}", "cards", cards, "enforces", enforces, "stuck",
                     flights_stuck(server));
}

static json_t *describe_node(const Server *server, uint32_t index)
{
    const NodeSpec *node = server_node(server, index);
    NodeStatus status = engine_node_status(server->engine, index);
    const char *drained = json_string_value(json_object_get(server->drained, node->name));
    const char *fault = node_fault(server, node);
    fault = fault ? fault : server_standstill(server);
    json_t *counters = json_object();
    for (int32_t i = 0; i < node->counter_count; i++)
        json_object_set_new(counters, node->counters[i].name,
                            json_integer(node->counters[i].amount));
    json_t *object =
        json_pack("{ss ss ss? sI so si sI sI si si so s[] s[] s[]}", "name", node->name, "state",
                  fault     ? "down"
                  : drained ? "drained"
                            : "up",
                  "reason",
                  fault                 ? fault
                  : drained && *drained ? drained
                                        : NULL,
                  "cpus", (json_int_t)node->cpus, "mem", bound_to_json(node->mem), "gpus",
                  node->gpus, "used_cpus", (json_int_t)status.cpus, "used_mem",
                  (json_int_t)status.mem, "used_gpus", __builtin_popcountll(status.cards), "jobs",
                  status.jobs, "counters", counters, "cards", "enforces", "stuck");
    json_object_update_new(object, json_pack("{so so so}", "attrs", text_to_json(node->attrs),
                                             "require", text_to_json(node->require), "rank",
                                             text_to_json(node->rank)));
    if (is_local(node))
        json_object_update_new(object, describe_machine(server, node, status.cards));
    return object;
}

json_t *method_nodes(Call *call, GError **error)
{
    json_t *list = call_params(call, error, "{}") ? json_array() : NULL;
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
        queue->parent < 0 ? NULL : g_array_index(settings->queues, QueueSpec, queue->parent).name,
        "default", queue == settings_queue(settings, NULL), "priority", queue->priority, "policy",
        queue->policy.preset, "backfill_depth",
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
    json_t *list = call_params(call, error, "{}") ? json_array() : NULL;
    for (guint i = 0; list && i < queues->len; i++)
        json_array_append_new(list,
                              describe_queue(call->server, &g_array_index(queues, QueueSpec, i)));
    return list;
}

json_t *method_shares(Call *call, GError **error)
{
    json_t *list = call_params(call, error, "{}") ? json_array() : NULL;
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
