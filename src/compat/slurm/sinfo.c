/* sinfo.c - every queue is a partition that holds all the nodes. */
#include "cli/view.h"
#include "compat/nodes.h"
#include "compat/slurm/slurm.h"

#include <stdio.h>

/* A row is of the nodes that agree in every column but those that read `sum`. */
static const Fact columns[] = {
    {"Available", "AVAIL", "up", 'a'},
    {"CPUs", "CPUS", "{cpus}", 'c'},
    {"CPUsLoad", "CPU_LOAD", "N/A", 'O'},
    {"CPUsState", "CPUS(A/I/O/T)",
     "{sum.cpus.busy|0}/{sum.cpus.idle|0}/{sum.cpus.other|0}/{sum.cpus.all}", 'C'},
    {"AllocMem", "ALLOCMEM", "{used_mem:mib}"},
    {"DefaultTime", "DEFAULTTIME", "{queue.default_time:brief|n/a}", 'L'},
    {"Disk", "TMP_DISK", "0", 'd'},
    {"Features", "AVAIL_FEATURES", "{features|(null)}", 'f'},
    {"FreeMem", "FREE_MEM", "{free_mem:mib}", 'e'},
    {"Gres", "GRES", "{gres|(null)}", 'G'},
    {"GresUsed", "GRES_USED", "gpu:{used_gpus}"},
    {"Memory", "MEMORY", "{mem:mib}", 'm'},
    {"NodeAddr", "NODE_ADDR", "{host}", 'o'},
    {"NodeAI", "NODES(A/I)", "{sum.nodes.busy|0}/{sum.nodes.idle|0}", 'A'},
    {"NodeAIOT", "NODES(A/I/O/T)",
     "{sum.nodes.busy|0}/{sum.nodes.idle|0}/{sum.nodes.other|0}/{sum.nodes.all}", 'F'},
    {"NodeHost", "HOSTNAMES", "{host}", 'n'},
    {"NodeList", "NODELIST", "{sum.hosts}", 'N'},
    {"Nodes", "NODES", "{sum.nodes.all}", 'D'},
    {"Partition", "PARTITION", "{queue.name}{queue.mark|}", 'P'},
    {"PartitionName", "PARTITION", "{queue.name}", 'R'},
    {"Reason", "REASON", "{reason|none}", 'E'},
    {"SocketCoreThread", "S:C:T", "{cpus}:1:1", 'z'},
    {"StateCompact", "STATE", "{code}", 't'},
    {"StateLong", "STATE", "{status}", 'T'},
    {"Time", "TIMELIMIT", "{queue.max_time:brief|infinite}", 'l'},
    {"Weight", "WEIGHT", "1", 'w'},
    {},
};

static void add_to(json_t *sums, const char *key, int64_t amount)
{
    put(sums, key, json_integer(integer_at(sums, key) + amount));
}

static void count_node(json_t *sum, const json_t *node)
{
    json_t *cpus = json_object_get(sum, "cpus"), *nodes = json_object_get(sum, "nodes");
    const char *spare = g_str_equal(string_at(node, "state"), "up") ? "idle" : "other";
    add_to(cpus, "busy", integer_at(node, "used_cpus"));
    add_to(cpus, spare, integer_at(node, "free_cpus"));
    add_to(cpus, "all", integer_at(node, "cpus"));
    add_to(nodes, integer_at(node, "used_cpus") ? "busy" : spare, 1);
    add_to(nodes, "all", 1);
}

/* `rows` are by the text that their nodes have in common. */
static void add_node(json_t *rows, const Layout *layout, json_t *node, bool stands_alone)
{
    g_autoptr(GString) key = g_string_new(stands_alone ? string_at(node, "name") : "");
    for (guint i = 0; i < layout->cells->len; i++) {
        const Fact *column = g_array_index(layout->cells, Cell, i).column;
        if (column)
            template_fill(g_string_append_c(key, '\n'), column->value, node);
    }
    json_t *row = json_object_get(rows, key->str);
    if (!row) {
        row = json_copy(node);
        put(row, "sum", json_pack("{s{} s{} s{}}", "cpus", "nodes", "members"));
        put(rows, key->str, row);
    }
    json_t *sum = json_object_get(row, "sum"), *members = json_object_get(sum, "members");
    if (!json_object_get(members, string_at(node, "host")))
        count_node(sum, node);
    put(members, string_at(node, "host"), json_true());
}

static void print_rows(const Layout *layout, json_t *rows)
{
    const char *key, *host;
    json_t *row, *member;
    json_object_foreach(rows, key, row)
    {
        json_t *sum = json_object_get(row, "sum");
        g_autoptr(GString) hosts = g_string_new(nullptr);
        json_object_foreach(json_object_get(sum, "members"), host, member)
            append_listed(hosts, host);
        g_autofree char *text = slurm_hosts_text(hosts->str);
        put_string(sum, "hosts", text);
        layout_print(layout, row);
    }
}

static int widest(const json_t *objects, const char *key, int least)
{
    for (size_t i = 0; i < json_array_size(objects); i++)
        least = MAX(least, (int)strlen(string_at(json_array_get(objects, i), key)));
    return least;
}

static char *usual_format(const Invocation *call, const json_t *queues, const json_t *nodes)
{
    int queue = widest(queues, "name", 8) + 1, host = widest(nodes, "host", 8) + 1;
    if (g_getenv("SINFO_FORMAT"))
        return g_strdup(g_getenv("SINFO_FORMAT"));
    if (has_switch(call, "list-reasons"))
        return g_strdup("%20E %N");
    if (has_switch(call, "summarize"))
        return g_strdup_printf("%%%dP %%.5a %%.10l %%.16F %%N", queue);
    if (has_switch(call, "Node"))
        return g_strdup_printf("%%%dN %%.6D %%.%dP %s", host, queue,
                               has_switch(call, "long") ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                                                        : "%6t");
    return g_strdup_printf("%%%dP %%.5a %%.10l %%.6D %s %%N", queue,
                           has_switch(call, "long") ? "%.11T" : "%.6t");
}

static bool is_wanted(const Invocation *call, const json_t *node, GPtrArray *hosts)
{
    const char *wanted = switch_value(call, "states");
    g_autofree char *states = wanted ? g_ascii_strdown(wanted, -1) : nullptr;
    return (is_listed(states, string_at(node, "code")) ||
            is_listed(states, string_at(node, "status"))) &&
           (!hosts || g_ptr_array_find_with_equal_func(hosts, string_at(node, "host"), g_str_equal,
                                                       nullptr)) &&
           !(has_switch(call, "list-reasons") && g_str_equal(string_at(node, "state"), "up"));
}

static int run_sinfo(Invocation *call, GError **error)
{
    const char *named = switch_value(call, "nodes");
    g_autoptr(GPtrArray) hosts = named ? slurm_hosts_parse(named, error) : nullptr;
    g_autoptr(json_t) nodes = hosts || !named ? nodes_fetch(call, error) : nullptr;
    g_autoptr(json_t) queues = nodes ? invocation_ask(call, "queues", nullptr, error) : nullptr;
    g_autofree char *usual = usual_format(call, queues, nodes);
    g_auto(Layout) layout = layout_make();
    if (!queues || !layout_read(&layout, columns, call, usual, error))
        return 1;
    g_autoptr(json_t) rows = json_object();
    for (size_t q = 0; q < json_array_size(queues); q++) {
        json_t *queue = json_array_get(queues, q);
        put_string(queue, "mark", flag_at(queue, "default") ? "*" : "");
        if (!is_listed(switch_value(call, "partition"), string_at(queue, "name")))
            continue;
        for (size_t i = 0; i < json_array_size(nodes); i++) {
            json_t *node = json_array_get(nodes, i);
            slurm_describe_node(node);
            put(node, "queue", json_incref(queue));
            if (is_wanted(call, node, hosts))
                add_node(rows, &layout, node, has_switch(call, "Node"));
        }
    }
    if (!has_switch(call, "noheader") && has_switch(call, "long"))
        print_date_line();
    if (!has_switch(call, "noheader"))
        layout_print(&layout, nullptr);
    print_rows(&layout, rows);
    return 0;
}

const Tool sinfo_tool = {
    .front_end = "slurm",
    .name = "sinfo",
    .usage = "[OPTION...]",
    .switches =
        (const Switch[]){
            {"all", 'a'},
            NO_CLUSTERS,
            {"exact", 'e'},
            {"format", 'o', VALUE},
            {"Format", 'O', VALUE},
            {"list-reasons", 'R'},
            {"long", 'l'},
            {"noconvert"},
            {"Node", 'N'},
            {"nodes", 'n', VALUE},
            {"noheader", 'h'},
            {"partition", 'p', VALUE},
            {"states", 't', VALUE},
            {"summarize", 's'},
            {"sort", 'S', VALUE, .ignored = "rows are in the order of the settings"},
            {"json", .refused = "try 'rota nodes --json'"},
            {},
        },
    .style = OPTIONS_ANYWHERE,
    .run = run_sinfo,
};
