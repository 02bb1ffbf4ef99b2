/* admin.c - the methods `status`, `reload` and `stop`. */
#include "server/call.h"
#include "server/http/http.h"
#include "server/node.h"
#include "server/values.h"

#include <unistd.h>

static json_t *warnings_to_json(Server *server)
{
    g_autoptr(GPtrArray) warnings = server_warnings(server);
    json_t *list = json_array();
    for (guint i = 0; i < warnings->len; i++) {
        g_autofree char *text = g_utf8_make_valid(warnings->pdata[i], -1);
        json_array_append_new(list, json_string(text));
    }
    return list;
}

static json_t *totals_to_json(const Server *server)
{
    json_int_t up = 0, cpus = 0, used_cpus = 0, gpus = 0, used_gpus = 0;
    guint count = server->settings->nodes->len;
    for (uint32_t i = 0; i < count; i++) {
        NodeStatus status = engine_node_status(server->engine, i);
        up += !status.drained;
        cpus += server_node(server, i)->cpus;
        used_cpus += status.cpus;
        gpus += server_node(server, i)->gpus;
        used_gpus += __builtin_popcountll(status.cards);
    }
    return json_pack("{sI sI sI sI sI sI}", "nodes", (json_int_t)count, "nodes_up", up, "cpus",
                     cpus, "used_cpus", used_cpus, "gpus", gpus, "used_gpus", used_gpus);
}

json_t *method_status(Call *call, GError **error)
{
    Server *server = call->server;
    if (!call_params(call, error, "{}"))
        return nullptr;
    json_int_t waiting = 0, running = 0, promises = 0;
    const GArray *queues = server->settings->queues;
    for (guint i = 0; i < queues->len; i++) {
        if (g_array_index(queues, QueueSpec, i).parent >= 0)
            continue; /* it is counted with its parent */
        QueueStatus queue =
            engine_queue_status(server->engine, g_array_index(queues, QueueSpec, i).name);
        waiting += queue.waiting;
        running += queue.running;
        promises += queue.promises;
    }
    const Instance *instance = server->instance;
    return json_pack(
        "{ss sb sb ss? si so ss sb so so so so ss sI sI sI so so}", "caller",
        call->session->caller.name, "admin", call->is_admin, "read_only",
        call->session->is_read_only, "http", http_url(server->http), "pid", getpid(), "runner_pid",
        server->node->is_ready ? json_integer(server->node->pid) : json_null(), "version",
        ROTA_VERSION, "system", instance->is_system, "folder", text_to_json(instance->folder),
        "settings", text_to_json(instance->settings), "started",
        instant_to_json(server, server->started), "now",
        instant_to_json(server, server_now(server)), "policy", server->settings->policy.preset,
        "waiting", waiting, "running", running, "promises", promises, "totals",
        totals_to_json(server), "warnings", warnings_to_json(server));
}

json_t *method_reload(Call *call, GError **error)
{
    int force = false;
    if (!call_params(call, error, "{s?b}", "force", &force) ||
        !server_reload(call->server, force, error))
        return nullptr;
    return json_pack("{so}", "warnings", warnings_to_json(call->server));
}

json_t *method_stop(Call *call, GError **error)
{
    if (!call_params(call, error, "{}"))
        return nullptr;
    server_stop(call->server);
    return json_pack("{si}", "pid", getpid());
}
