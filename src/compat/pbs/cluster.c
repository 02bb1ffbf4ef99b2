/* cluster.c - `qstat -Q`, `qstat -B` and pbsnodes. */
#include "cli/output.h"
#include "cli/view.h"
#include "compat/nodes.h"
#include "compat/pbs/pbs.h"

#include <stdio.h>

/* How things of one kind are shown: in full, or as rows below a header. */
typedef struct {
    const char *json_key, *heading;
    int indent;
    const Attribute *attributes;
    const char *header;
    void (*print_row)(const json_t *object); /* null if they are always shown in full */
} Kind;

/* Each object has its name in `title`. */
static int report(const Invocation *call, const Kind *kind, const json_t *objects, GError **error)
{
    bool is_json;
    if (!pbs_wants_json(call, &is_json, error))
        return PBS_USAGE;
    bool as_rows = kind->print_row && !is_json && !has_switch(call, "f");
    g_autoptr(json_t) members = json_object();
    if (as_rows)
        puts(kind->header);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        g_autoptr(json_t) attributes = pbs_attributes(kind->attributes, object);
        if (as_rows) {
            kind->print_row(object);
        } else if (is_json) {
            put(members, string_at(object, "title"), pbs_nested(attributes));
        } else {
            print_line("%s%s", kind->heading, string_at(object, "title"));
            pbs_print_attributes(attributes, kind->indent);
        }
    }
    if (is_json)
        pbs_print_json(kind->json_key, members);
    return 0;
}

/* ---- Queues and the server. Held jobs count as queued. ---- */

#define STATE_COUNT                                                                                \
    "Transit:0 Queued:{waiting} Held:0 Waiting:0 Running:{running} Exiting:0 Begun:0"

static void print_counts(const json_t *object)
{
    bool is_queue = json_object_get(object, "default");
    print_line("%-16s     0 %5d%s %5d %5d     0     0     0     0 %s", string_at(object, "title"),
               (int)integer_at(object, "total"), is_queue ? " yes yes" : "",
               (int)integer_at(object, "waiting"), (int)integer_at(object, "running"),
               is_queue ? "Exec" : "Active");
}

static const Kind queue_kind = {
    "Queue",
    "Queue: ",
    4,
    (const Attribute[]){
        {"queue_type", "Execution"},
        {"Priority", "{priority}"},
        {"total_jobs", "{total}"},
        {"state_count", STATE_COUNT},
        {"resources_max.walltime", "{max_time:hours}"},
        {"resources_default.walltime", "{default_time:hours}"},
        {"enabled", "True"},
        {"started", "True"},
        {},
    },
    "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type\n"
    "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----",
    print_counts,
};

static const Kind server_kind = {
    "Server",
    "Server: ",
    4,
    (const Attribute[]){
        {"server_state", "Active"},
        {"scheduling", "True"},
        {"total_jobs", "{total}"},
        {"state_count", STATE_COUNT},
        {"job_history_enable", "True"},
        {"pbs_version", PBS_VERSION},
        {},
    },
    "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status\n"
    "---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------",
    print_counts,
};

static json_t *with_total(json_t *object, const char *title)
{
    put_string(object, "title", title);
    put(object, "total",
        json_integer(integer_at(object, "waiting") + integer_at(object, "running")));
    return object;
}

int pbs_report_queues(Invocation *call, GError **error)
{
    g_autoptr(json_t) queues = invocation_ask(call, "queues", nullptr, error);
    if (!queues)
        return 1;
    g_autoptr(json_t) chosen = json_array();
    for (size_t i = 0; i < json_array_size(queues); i++) {
        json_t *queue = json_array_get(queues, i);
        const char *name = string_at(queue, "name");
        if (!*call->operands || g_strv_contains((const char *const *)call->operands, name))
            json_array_append(chosen, with_total(queue, name));
    }
    if (json_array_size(chosen) >= g_strv_length(call->operands))
        return report(call, &queue_kind, chosen, error);
    say("Unknown queue");
    return PBS_UNKNOWN_QUEUE;
}

int pbs_report_server(Invocation *call, GError **error)
{
    json_t *status = invocation_ask(call, "status", nullptr, error);
    g_autoptr(json_t) servers = status ? json_pack("[o]", with_total(status, PBS_SERVER)) : nullptr;
    return servers ? report(call, &server_kind, servers, error) : 1;
}

/* ---- Nodes ---- */

static const Kind node_kind = {
    "nodes",
    "",
    5,
    (const Attribute[]){
        {"Mom", "{host}"},
        {"ntype", "PBS"},
        {"state", "{status}"},
        {"pcpus", "{cpus}"},
        {"np", "{torque_cpus}"},
        {"jobs", "{job_list}"},
        {"resources_available.host", "{host}"},
        {"resources_available.mem", "{mem:pbs}"},
        {"resources_available.ncpus", "{cpus}"},
        {"resources_available.ngpus", "{gpus}"},
        {"resources_available.vnode", "{host}"},
        {"resources_assigned.mem", "{used_mem:pbs}"},
        {"resources_assigned.ncpus", "{used_cpus}"},
        {"resources_assigned.ngpus", "{used_gpus}"},
        {"comment", "{reason}"},
        {},
    },
};

static void print_summary(const json_t *node)
{
    g_autoptr(json_t) row = json_copy((json_t *)node);
    put_filled(row, "mem", "{free_mem:pbs}/{mem:pbs}");
    put_filled(row, "cpus", "{free_cpus}/{cpus}");
    put_filled(row, "gpus", "{free_gpus}/{gpus}");
    put_filled(row, "job_list", "{job_list|--}");
    print_line("%-15s %-15s %6d %12s %7s %7s %s", string_at(row, "host"), string_at(row, "status"),
               (int)integer_at(row, "jobs"), string_at(row, "mem"), string_at(row, "cpus"),
               string_at(row, "gpus"), string_at(row, "job_list"));
}

static const Kind summary_kind = {
    "nodes",
    "",
    5,
    (const Attribute[]){
        {"State", "{status}"},
        {"Total Jobs", "{jobs}"},
        {"Running Jobs", "{jobs}"},
        {"mem f/t", "{free_mem:pbs}/{mem:pbs}"},
        {"ncpus f/t", "{free_cpus}/{cpus}"},
        {"ngpus f/t", "{free_gpus}/{gpus}"},
        {},
    },
    "                                                mem   ncpus   ngpus\n"
    "vnode           state            njobs          f/t     f/t     f/t jobs\n"
    "--------------- --------------- ------ ------------ ------- ------- -------",
    print_summary,
};

static void note_job(json_t *job, void *lists)
{
    pbs_describe_job(job);
    g_auto(GStrv) hosts =
        g_strsplit(string_at(job, "hosts") ? string_at(job, "hosts") : "", ",", -1);
    for (char **host = hosts; *host; host++) {
        const char *before = string_at(lists, *host);
        put(lists, *host,
            json_sprintf("%s%s%s/0", before ? before : "", before ? ", " : "",
                         string_at(job, "job_id")));
    }
}

static bool describe_nodes(Invocation *call, json_t *nodes, GError **error)
{
    g_autoptr(json_t) lists = json_object();
    JobSearch search = {.ended_since = TIME_NEVER,
                        .arrays = ELEMENTS_ONLY,
                        .only_running = true,
                        .take = note_job,
                        .data = lists};
    if (!jobs_search(call, &search, error))
        return false;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        const char *state = string_at(node, "state");
        put_same(node, "title", "host");
        put_string(node, "job_list", string_at(lists, string_at(node, "host")));
        put_string(node, "status",
                   g_str_equal(state, "drained")   ? "offline"
                   : !g_str_equal(state, "up")     ? "down"
                   : integer_at(node, "free_cpus") ? "free"
                                                   : "job-busy");
        if (is_torque())
            put_same(node, "torque_cpus", "cpus");
    }
    return true;
}

static int set_offline(Invocation *call, const json_t *nodes, GError **error)
{
    json_t *names = json_array();
    for (size_t i = 0; i < json_array_size(nodes); i++)
        json_array_append(names, json_object_get(json_array_get(nodes, i), "name"));
    json_t *params = json_pack("{so}", "nodes", names);
    if (has_switch(call, "o"))
        put_string(params, "reason", switch_value(call, "C"));
    g_autoptr(json_t) reply =
        invocation_ask(call, has_switch(call, "o") ? "drain" : "resume", params, error);
    return !reply;
}

static int list_troubled(const json_t *nodes)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (!g_str_equal(string_at(node, "state"), "up"))
            print_line("%-20s %-20s %s", string_at(node, "host"), string_at(node, "status"),
                       string_at(node, "reason") ? string_at(node, "reason") : "");
    }
    return 0;
}

static int run_pbsnodes(Invocation *call, GError **error)
{
    bool is_change = has_switch(call, "o") || has_switch(call, "r") || has_switch(call, "c");
    if ((is_change && !*call->operands) || (has_switch(call, "C") && !has_switch(call, "o"))) {
        set_error(error, ROTA_ERROR_INVALID, "write -o [-C REASON] NODE..., or -r NODE...");
        return PBS_USAGE;
    }
    g_autoptr(json_t) all = nodes_fetch(call, error);
    g_autoptr(json_t) nodes = *call->operands ? json_array() : json_incref(all);
    for (char **name = call->operands; all && *name; name++)
        if (json_array_append(nodes, nodes_find(all, *name, error)) < 0)
            return 1;
    if (all && is_change)
        return set_offline(call, nodes, error);
    if (!all || !describe_nodes(call, nodes, error))
        return 1;
    if (has_switch(call, "l"))
        return list_troubled(nodes);
    return report(call, has_switch(call, "S") ? &summary_kind : &node_kind, nodes, error);
}

const Tool pbsnodes_tool = {
    .front_end = "pbs",
    .name = "pbsnodes",
    .usage = "[-a] [-Sj] [-F json] [NODE...] | -l | -o [-C REASON] NODE... | -r NODE...",
    .switches = (const Switch[]){{nullptr, 'a'},
                                 {nullptr, 'C', VALUE},
                                 {nullptr, 'c'},
                                 {nullptr, 'F', VALUE},
                                 {nullptr, 'j'},
                                 {nullptr, 'l'},
                                 {nullptr, 'o'},
                                 {nullptr, 'r'},
                                 {nullptr, 'S'},
                                 {nullptr, 'v'},
                                 {}},
    .style = OPTIONS_ANYWHERE,
    .usage_status = PBS_USAGE,
    .run = run_pbsnodes,
};
