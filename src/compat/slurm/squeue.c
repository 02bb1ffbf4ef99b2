#include "base/host.h"
#include "cli/view.h"
#include "compat/slurm/slurm.h"

#include <stdio.h>

static const Fact columns[] = {
    {"Account", "ACCOUNT", "{account|(null)}", 'a'},
    {"ArrayJobID", "ARRAY_JOB_ID", "{number}", 'F'},
    {"ArrayTaskID", "ARRAY_TASK_ID", "{index|N/A}", 'K'},
    {"BatchHost", "EXEC_HOST", "{host|n/a}", 'B'},
    {"Cluster", "CLUSTER", "rota"},
    {"Deadline", "DEADLINE", "{deadline:iso|N/A}"},
    {"EndTime", "END_TIME", "{end:iso|N/A}", 'e'},
    {"exit_code", "EXIT_CODE", "{exit_code|0}"},
    {"GroupID", "GROUP", "{gid}", 'G', true},
    {"GroupName", "GROUP", "{group}", 'g', true},
    {"JobArrayID", "JOBID", "{job_id}", 'i'},
    {"JobID", "JOBID", "{own_id}", 'A'},
    {"MinCpus", "MIN_CPUS", "{cpus}", 'c'},
    {"MinMemory", "MIN_MEMORY", "{mem:slurm|0}", 'm'},
    {"Name", "NAME", "{name}", 'j'},
    {"NodeList", "NODELIST", "{node_list}", 'N'},
    {"NumCPUs", "CPUS", "{total_cpus}", 'C'},
    {"NumNodes", "NODES", "{nodes}", 'D'},
    {"Partition", "PARTITION", "{queue}", 'P'},
    {"Priority", "PRIORITY", "{priority}", 'p'},
    {"PriorityLong", "PRIORITY", "{priority}", 'Q'},
    {"Reason", "REASON", "{reason}", 'r'},
    {"ReasonList", "NODELIST(REASON)", "{where}", 'R'},
    {"Reservation", "RESERVATION", "{request.reservation|(null)}", 'v', true},
    {"RestartCnt", "RESTART_COUNT", "{restarts}"},
    {"StartTime", "START_TIME", "{start:iso|N/A}", 'S'},
    {"State", "STATE", "{status}", 'T'},
    {"StateCompact", "ST", "{code}", 't'},
    {"STDERR", "STDERR", "{error}", 0, true},
    {"STDOUT", "STDOUT", "{output}", 0, true},
    {"SubmitTime", "SUBMIT_TIME", "{submitted:iso}", 'V'},
    {"TimeLeft", "TIME_LEFT", "{left:brief|UNLIMITED}", 'L'},
    {"TimeLimit", "TIME_LIMIT", "{time:brief|UNLIMITED}", 'l'},
    {"TimeUsed", "TIME", "{elapsed:brief|0:00}", 'M'},
    {"tres-alloc", "TRES_ALLOC", "{tres}"},
    {"tres-per-node", "TRES_PER_NODE", "{gres|N/A}", 'b'},
    {"gres", "TRES_PER_NODE", "{gres|N/A}"},
    {"UserID", "UID", "{uid}", 'U', true},
    {"UserName", "USER", "{user}", 'u'},
    {"WorkDir", "WORK_DIR", "{directory|(null)}", 'Z', true},

    /* rota does not keep these, so they read as they do in Slurm when they are not set. */
    {"Command", "COMMAND", "(null)", 'o'},
    {"Comment", "COMMENT", "(null)", 'k'},
    {"Contiguous", "CONTIGUOUS", "0", 'O'},
    {"Cores", "CORES_PER_SOCKET", "*", 'I'},
    {"CoreSpec", "CORE_SPEC", "N/A", 'X'},
    {"Dependency", "DEPENDENCY", "(null)", 'E'},
    {"ExcNodes", "EXC_NODES", "", 'x'},
    {"Feature", "FEATURES", "(null)", 'f'},
    {"Licenses", "LICENSES", "(null)", 'W'},
    {"MinTmpDisk", "MIN_TMP_DISK", "0", 'd'},
    {"Nice", "NICE", "0", 'y'},
    {"OverSubscribe", "OVER_SUBSCRIBE", "OK", 'h'},
    {"QOS", "QOS", "(null)", 'q'},
    {"ReqNodes", "REQ_NODES", "", 'n'},
    {"SchedNodes", "SCHEDNODES", "(null)", 'Y'},
    {"SCT", "S:C:T", "*:*:*", 'z'},
    {"Sockets", "SOCKETS_PER_NODE", "*", 'H'},
    {"Threads", "THREADS_PER_CORE", "*", 'J'},
    {"WCKey", "WCKEY", "(null)", 'w'},
    {},
};

typedef struct {
    const Layout *layout;
    const char *states;
    bool has_header;
} Listing;

static void print_header(Listing *listing)
{
    if (listing->has_header)
        layout_print(listing->layout, nullptr);
    listing->has_header = false;
}

static void print_row(json_t *job, void *data)
{
    Listing *listing = data;
    slurm_describe_job(job);
    if (!is_listed(listing->states, string_at(job, "code")))
        return;
    /* What people pass on to scancel. */
    put_same(job, "own_id", flag_at(job, "is_folded") ? "number" : "job_id");
    if (integer_at(job, "gpus"))
        put_filled(job, "gres", "gres:gpu:{gpus}");
    print_header(listing);
    layout_print(listing->layout, job);
}

static const char *usual_format(const Invocation *call)
{
    return g_getenv("SQUEUE_FORMAT")   ? g_getenv("SQUEUE_FORMAT")
           : has_switch(call, "start") ? "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
           : has_switch(call, "long")  ? "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
                                       : "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

static int run_squeue(Invocation *call, GError **error)
{
    const char *wanted = switch_value(call, "states");
    const char *list = switch_value(call, "jobs") ? switch_value(call, "jobs") : *call->operands;
    g_autoptr(json_t) ids = list ? json_array() : nullptr;
    g_auto(Layout) layout = layout_make();
    g_autofree char *states = slurm_states_parse(wanted                      ? wanted
                                                 : has_switch(call, "start") ? "PD"
                                                                             : "PD,R,S",
                                                 error);
    if (!states || (list && !slurm_ids_add(ids, list, error)) ||
        !layout_read(&layout, columns, call, usual_format(call), error))
        return 1;
    Listing listing = {&layout, states, !has_switch(call, "noheader")};
    bool wants_ended = g_regex_match_simple("\\b(CD|F|TO|OOM|CA|NF)\\b", states, 0, 0);
    JobSearch search = {
        .ids = ids,
        .users = has_switch(call, "me") ? own_user_name() : switch_value(call, "u"),
        .queues = switch_value(call, "partition"),
        .accounts = switch_value(call, "account"),
        .names = switch_value(call, "name"),
        .ended_since = wants_ended ? time_now() - MIN_JOB_AGE * SECOND : TIME_NEVER,
        .arrays = has_switch(call, "array") ? ELEMENTS_ONLY : ELEMENTS_FOLDED,
        .in_full = layout.needs_details,
        .take = print_row,
        .data = &listing,
    };
    if (has_switch(call, "long") && listing.has_header)
        print_date_line();
    if (!jobs_search(call, &search, error))
        return 1;
    if (json_array_size(ids) == 1 && search.known == 0) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    print_header(&listing);
    return 0;
}

const Tool squeue_tool = {
    .front_end = "slurm",
    .name = "squeue",
    .usage = "[OPTION...]",
    .switches =
        (const Switch[]){
            {"account", 'A', VALUE},
            {"all", 'a'},
            {"array", 'r'},
            NO_CLUSTERS,
            {"format", 'o', VALUE},
            {"Format", 'O', VALUE},
            {"jobs", 'j', MAYBE_VALUE},
            {"long", 'l'},
            {"me"},
            {"name", 'n', VALUE},
            {"noconvert"},
            {"noheader", 'h'},
            {"partition", 'p', VALUE},
            {"start"},
            {"states", 't', VALUE},
            {"user", 'u', VALUE},
            {"users", 'u', VALUE},
            {"sort", 'S', VALUE, .ignored = "jobs are in the order of their ids"},
            {"iterate", 'i', VALUE, .refused = "try 'rota top'"},
            {"json", .refused = "try 'rota ls --json'"},
            {"steps", 's', MAYBE_VALUE, .refused = "rota keeps no record of steps"},
            {},
        },
    .style = OPTIONS_ANYWHERE,
    .run = run_squeue,
};
