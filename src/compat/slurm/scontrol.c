#include "base/text.h"
#include "cli/job_view.h"
#include "cli/output.h"
#include "compat/nodes.h"
#include "compat/slurm/slurm.h"
#include "formats/request_json.h"

#include <stdio.h>

/* ---- show ---- */

static const char job_sheet[] =
    "JobId={job_id} {array_words|}JobName={name}\n"
    "UserId={user}({uid}) GroupId={group}({gid})\n"
    "Priority={priority} Account={account|(null)} QOS=(null)\n"
    "JobState={status} Reason={reason}\n"
    "Restarts={restarts} BatchFlag=1 ExitCode={exit}\n"
    "RunTime={elapsed:days|00:00:00} TimeLimit={time:days|UNLIMITED}\n"
    "SubmitTime={submitted:iso}\n"
    "StartTime={start:iso|Unknown} EndTime={end:iso|Unknown} Deadline={deadline:iso|N/A}\n"
    "Partition={queue}\n"
    "NodeList={node_list}\n"
    "BatchHost={host}\n"
    "NumNodes={nodes} NumCPUs={total_cpus}\n"
    "TRES={tres}\n"
    "MinMemoryNode={mem:slurm|0}\n"
    "WorkDir={directory|(null)}\n"
    "StdErr={error|(null)}\n"
    "StdOut={output|(null)}";

static const char partition_sheet[] =
    "PartitionName={name}\n"
    "AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL Default={is_default}\n"
    "DefaultTime={default_time:days|NONE} MaxNodes=UNLIMITED MaxTime={max_time:days|UNLIMITED}\n"
    "Nodes={node_list}\n"
    "PriorityTier={priority}\n"
    "State=UP TotalCPUs={cpus} TotalNodes={nodes}\n"
    "TRES=cpu={cpus},node={nodes}";

static const char node_sheet[] = "NodeName={host}\n"
                                 "CPUAlloc={used_cpus} CPUTot={cpus}\n"
                                 "AvailableFeatures={features|(null)}\n"
                                 "Gres={gres|(null)}\n"
                                 "NodeAddr={host} NodeHostName={host}\n"
                                 "RealMemory={mem:mib} AllocMem={used_mem:mib}\n"
                                 "State={status}\n"
                                 "Reason={reason|none}";

static void print_record(const Invocation *call, const char *sheet, const json_t *object)
{
    bool is_one_line = has_switch(call, "oneliner");
    g_autoptr(GString) text = g_string_new(nullptr);
    template_fill(text, sheet, object);
    g_string_replace(text, "\n", is_one_line ? " " : "\n   ", 0);
    printf("%s\n%s", text->str, is_one_line ? "" : "\n");
}

static void print_job_record(json_t *job, void *call)
{
    slurm_describe_job(job);
    if (string_at(job, "index"))
        put_filled(job, "array_words", "ArrayJobId={number} ArrayTaskId={index} ");
    print_record(call, job_sheet, job);
}

static bool show_jobs(Invocation *call, char **words, GError **error)
{
    g_autoptr(json_t) ids = *words ? json_array() : nullptr;
    JobSearch search = {.ids = ids,
                        .ended_since = time_now() - MIN_JOB_AGE * SECOND,
                        .arrays = ELEMENTS_FOLDED,
                        .in_full = true,
                        .take = print_job_record,
                        .data = call};
    if ((ids && !slurm_ids_add(ids, *words, error)) || !jobs_search(call, &search, error))
        return false;
    if (search.known == 0 && ids)
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
    else if (search.known == 0)
        puts("No jobs in the system");
    return search.known > 0 || !ids;
}

static bool show_hostnames(Invocation *, char **words, GError **error)
{
    const char *list = *words ? *words : g_getenv("SLURM_JOB_NODELIST");
    if (!list)
        return fail(error, ROTA_ERROR_INVALID, "host list is empty");
    g_autoptr(GPtrArray) hosts = slurm_hosts_parse(list, error);
    for (guint i = 0; hosts && i < hosts->len; i++)
        print_line("%s", (const char *)hosts->pdata[i]);
    return hosts != nullptr;
}

static bool show_hostlist(Invocation *, char **words, GError **error)
{
    if (!*words)
        return fail(error, ROTA_ERROR_INVALID, "host list is empty");
    g_autofree char *text = slurm_hosts_text(*words);
    print_line("%s", text);
    return true;
}

static bool show_nodes(Invocation *call, char **words, GError **error)
{
    g_autoptr(json_t) nodes = nodes_fetch(call, error);
    g_autoptr(GPtrArray) hosts = nodes ? slurm_hosts_parse(*words ? *words : "", error) : nullptr;
    for (size_t i = 0; hosts && i < (*words ? hosts->len : json_array_size(nodes)); i++) {
        json_t *node =
            *words ? nodes_find(nodes, hosts->pdata[i], error) : json_array_get(nodes, i);
        if (!node)
            return false;
        slurm_describe_node(node);
        g_autofree char *status = g_ascii_strup(string_at(node, "status"), -1);
        put_string(node, "status", status);
        print_record(call, node_sheet, node);
    }
    return hosts != nullptr;
}

static bool show_partitions(Invocation *call, char **words, GError **error)
{
    g_autoptr(json_t) nodes = nodes_fetch(call, error);
    g_autoptr(json_t) queues = nodes ? invocation_ask(call, "queues", nullptr, error) : nullptr;
    g_autoptr(GString) hosts = g_string_new(nullptr);
    json_int_t cpus = 0, shown = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        append_listed(hosts, string_at(json_array_get(nodes, i), "host"));
        cpus += integer_at(json_array_get(nodes, i), "cpus");
    }
    g_autofree char *node_list = slurm_hosts_text(hosts->str);
    for (size_t i = 0; i < json_array_size(queues); i++) {
        json_t *queue = json_array_get(queues, i);
        json_object_update_new(queue, json_pack("{ss ss sI sI}", "is_default",
                                                flag_at(queue, "default") ? "YES" : "NO",
                                                "node_list", node_list, "cpus", cpus, "nodes",
                                                (json_int_t)json_array_size(nodes)));
        if (!is_listed(*words, string_at(queue, "name")))
            continue;
        print_record(call, partition_sheet, queue);
        shown++;
    }
    return queues &&
           (shown > 0 || fail(error, ROTA_ERROR_NOT_FOUND, "Partition %s not found", *words));
}

static bool show_config(Invocation *, char **, GError **)
{
    printf("ClusterName             = rota\n"
           "MaxArraySize            = %d\n"
           "MinJobAge               = %d sec\n"
           "MpiDefault              = none\n"
           "SLURM_VERSION           = " SLURM_VERSION "\n",
           ARRAY_COUNT_MAX, MIN_JOB_AGE);
    return true;
}

/* ---- Changes ---- */

static bool change(Invocation *call, const char *method, char **words, json_t *changes,
                   GError **error)
{
    g_autoptr(json_t) ids = json_array();
    if (!*words)
        return fail(error, ROTA_ERROR_INVALID, "give the id of a job");
    for (char **word = words; *word; word++)
        if (!slurm_ids_add(
                ids,
                *word + (g_ascii_strncasecmp(*word, "job", 3) ? 0 : strcspn(*word, G_CSET_DIGITS)),
                error))
            return false;
    g_autoptr(json_t) faults = jobs_change(call, method, ids, changes, error);
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        say("error: %s%s", string_at(fault, "state") ? "" : "Invalid job id specified: ",
            string_at(fault, "message"));
    }
    return faults && json_array_size(faults) == 0;
}

static bool hold(Invocation *call, char **words, GError **error)
{
    return change(call, "hold", words, nullptr, error);
}

static bool release(Invocation *call, char **words, GError **error)
{
    return change(call, "release", words, nullptr, error);
}

static bool requeue(Invocation *call, char **words, GError **error)
{
    return change(call, "rerun", words, nullptr, error);
}

/* The keys of `update`, and the options of sbatch that they stand for. */
static const char *const update_keys[][2] = {
    {"Account", "account"},   {"Deadline", "deadline"},
    {"JobName", "job-name"},  {"Name", "job-name"},
    {"Nice", "nice"},         {"Partition", "partition"},
    {"Priority", "priority"}, {"StartTime", "begin"},
    {"TimeLimit", "time"},    {"ReservationName", "reservation"},
};

static bool read_update(Switches *switches, const char *key, const char *value, GError **error)
{
    const char *known[G_N_ELEMENTS(update_keys) + 1] = {};
    if (g_ascii_strcasecmp(key, "Nice") == 0 && g_str_equal(value, "0"))
        key = "Priority"; /* to sbatch, --nice=0 asks for nothing */
    for (size_t i = 0; i < G_N_ELEMENTS(update_keys); i++) {
        known[i] = update_keys[i][0];
        if (g_ascii_strcasecmp(key, known[i]) == 0) {
            switches_add(switches, update_keys[i][1], value, "");
            return true;
        }
    }
    return fail_unknown(error, "key", key, known);
}

static bool update(Invocation *call, char **words, GError **error)
{
    g_auto(Switches) switches = switches_make(slurm_switches);
    char *id = nullptr;
    for (char **word = words; *word; word++) {
        char *value = *word;
        const char *key = strsep(&value, "=");
        if (!g_ascii_strcasecmp(key, "JobId") || !g_ascii_strcasecmp(key, "Job"))
            id = value ? value : word[1] ? *++word : nullptr;
        else if (!read_update(&switches, key, value ? value : "", error))
            return false;
    }
    g_autoptr(Request) request = request_new();
    g_auto(ForeignJob) job = foreign_job_make(request, nullptr, time_now(), nullptr, nullptr);
    if (!foreign_job_read(&job, &slurm_dialect, &switches, error))
        return false;
    g_autoptr(json_t) changes = request_to_json(request, FIELDS_ALL);
    return change(call, "edit", (char *[]){id, nullptr}, changes, error);
}

static bool ping(Invocation *call, char **, GError **error)
{
    return invocation_client(call, error) &&
           printf("Slurmctld(primary) at %s is UP\n", g_get_host_name()) > 0;
}

/* ---- Words, which may be cut short ---- */

typedef struct {
    const char *name;
    bool (*run)(Invocation *call, char **words, GError **error);
} Action;

static bool choose(Invocation *call, const Action *actions, char **words, GError **error)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    const char *word = *words ? *words : "";
    char *equals = strchr(word, '=');
    size_t length = strcspn(word, "=");
    for (const Action *action = actions; action->name; action++) {
        if (length > 0 && g_ascii_strncasecmp(action->name, word, length) == 0)
            return action->run(call, equals ? (char *[]){equals + 1, nullptr} : words + 1, error);
        g_strv_builder_add(names, action->name);
    }
    g_auto(GStrv) known = g_strv_builder_end(names);
    return fail_unknown(error, "keyword", word, (const char *const *)known);
}

static bool show(Invocation *call, char **words, GError **error)
{
    static const Action entities[] = {
        {"jobs", show_jobs},           {"jobid", show_jobs},
        {"nodes", show_nodes},         {"partitions", show_partitions},
        {"hostnames", show_hostnames}, {"hostlist", show_hostlist},
        {"config", show_config},       {},
    };
    return choose(call, entities, words, error);
}

static int run_scontrol(Invocation *call, GError **error)
{
    static const Action verbs[] = {
        {"show", show},       {"hold", hold},     {"uhold", hold}, {"release", release},
        {"requeue", requeue}, {"update", update}, {"ping", ping},  {},
    };
    return !choose(call, verbs, call->operands, error);
}

const Tool scontrol_tool = {
    .front_end = "slurm",
    .name = "scontrol",
    .usage = "show job|node|partition|hostnames|hostlist|config [NAME]\n"
             "       scontrol hold|release|requeue ID...\n"
             "       scontrol update JobId=ID KEY=VALUE...",
    .switches =
        (const Switch[]){
            {"all", 'a'}, NO_CLUSTERS, {"details", 'd'}, {"oneliner", 'o'}, {"quiet", 'Q'}, {}},
    .style = OPTIONS_ANYWHERE,
    .run = run_scontrol,
};
