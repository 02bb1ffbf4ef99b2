#include "base/host.h"
#include "cli/view.h"
#include "compat/slurm/slurm.h"

#include <stdio.h>
#include <unistd.h>

#define FIELD(name, width, value) {name, nullptr, value, 0, false, width}

/* Where names begin alike, the first is what a short form means. */
static const Fact columns[] = {
    FIELD("Account", 10, "{account}"),
    FIELD("AllocCPUS", 10, "{total_cpus}"),
    FIELD("AllocNodes", 10, "{nodes}"),
    FIELD("AllocTRES", 10, "{tres}"),
    FIELD("Cluster", 10, "rota"),
    FIELD("CPUTime", 10, "{cpu_seconds:days}"),
    FIELD("CPUTimeRAW", 10, "{cpu_seconds}"),
    FIELD("DerivedExitCode", 15, "{exit}"),
    FIELD("Elapsed", 10, "{elapsed:days|00:00:00}"),
    FIELD("ElapsedRaw", 10, "{elapsed|0}"),
    FIELD("Eligible", 19, "{submitted:iso}"),
    FIELD("End", 19, "{ended:iso|Unknown}"),
    FIELD("ExitCode", 8, "{exit}"),
    {"GID", nullptr, "{gid}", 0, true, 6},
    {"Group", nullptr, "{group}", 0, true, 9},
    FIELD("JobID", -12, "{job_id}"),
    FIELD("JobIDRaw", -12, "{job_id}"),
    FIELD("JobName", 10, "{name}"),
    FIELD("MaxRSS", 10, "{peak:kib}K"),
    FIELD("NCPUS", 10, "{total_cpus}"),
    FIELD("NNodes", 8, "{nodes}"),
    FIELD("NodeList", 15, "{node_list|None assigned}"),
    FIELD("Partition", 10, "{queue}"),
    FIELD("Priority", 10, "{priority}"),
    FIELD("Reason", 22, "{reason}"),
    FIELD("ReqCPUS", 8, "{total_cpus}"),
    FIELD("ReqMem", 10, "{total_mem:slurm}"),
    FIELD("ReqNodes", 8, "{nodes}"),
    FIELD("ReqTRES", 10, "{tres}"),
    FIELD("Start", 19, "{started:iso|Unknown}"),
    FIELD("State", 10, "{status}"),
    FIELD("Submit", 19, "{submitted:iso}"),
    FIELD("Timelimit", 10, "{time:days|UNLIMITED}"),
    FIELD("TimelimitRaw", 10, "{time:minutes|UNLIMITED}"),
    FIELD("TotalCPU", 10, "{attempt.cpu_time:days|00:00:00}"),
    {"UID", nullptr, "{uid}", 0, true, 6},
    FIELD("User", 9, "{user}"),
    {"WorkDir", nullptr, "{directory}", 0, true, 20},

    /* rota does not keep these. */
    FIELD("AveCPU", 10, ""),
    FIELD("AveRSS", 10, ""),
    FIELD("Comment", 14, ""),
    FIELD("MaxDiskRead", 12, ""),
    FIELD("MaxDiskWrite", 12, ""),
    FIELD("MaxVMSize", 10, ""),
    FIELD("NTasks", 8, ""),
    FIELD("QOS", 10, ""),
    FIELD("SystemCPU", 10, ""),
    FIELD("UserCPU", 10, ""),
    {},
};

typedef struct {
    const Layout *layout;
    const char *states; /* null for any */
    Time since, until;
    bool has_steps;
} Report;

static const char *fields_wanted(const Invocation *call)
{
    return switch_value(call, "o")     ? switch_value(call, "o")
           : has_switch(call, "brief") ? "JobID,State,ExitCode"
           : g_getenv("SACCT_FORMAT")  ? g_getenv("SACCT_FORMAT")
                                       : "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
}

static bool is_parsable(const Invocation *call)
{
    return has_switch(call, "parsable") || has_switch(call, "parsable2");
}

static bool read_fields(Layout *layout, const Invocation *call, GError **error)
{
    const char *delimiter = switch_value(call, "delimiter") ? switch_value(call, "delimiter") : "|";
    g_autofree char *list = g_strstrip(g_strdelimit(g_strdup(fields_wanted(call)), ",", ' '));
    g_auto(GStrv) fields = g_regex_split_simple(" +", list, G_REGEX_RAW, 0);
    for (char **field = fields; *field && **field; field++) {
        char *size = *field;
        const Fact *column = column_find(columns, strsep(&size, "%"), error);
        if (!column)
            return false;
        int width = size ? (int)CLAMP(g_ascii_strtoll(size, nullptr, 10), -INT_MAX, INT_MAX)
                         : column->width;
        if (is_parsable(call))
            layout_add(layout, column, 0, false,
                       field[1] || has_switch(call, "parsable") ? delimiter : "");
        else
            layout_add(layout, column, ABS(width), width > 0, " ");
    }
    layout->marks_cuts = true;
    return true;
}

static void print_header(const Layout *layout, bool is_ruled)
{
    layout_print(layout, nullptr);
    for (guint i = 0; is_ruled && i < layout->cells->len; i++) {
        g_autofree char *rule = g_strnfill((gsize)g_array_index(layout->cells, Cell, i).width, '-');
        printf("%s %s", rule, i + 1 == layout->cells->len ? "\n" : "");
    }
}

/* Slurm reports what a script used on a row of its own. */
static void print_batch_step(const Layout *layout, json_t *job)
{
    put(job, "job_id", json_sprintf("%s.batch", string_at(job, "job_id")));
    put_string(job, "name", "batch");
    put(job, "peak", json_incref(json_object_get(json_object_get(job, "attempt"), "peak_mem")));
    put_string(job, "time", "");
    json_object_del(job, "user");
    json_object_del(job, "queue");
    json_object_del(job, "total_mem");
    layout_print(layout, job);
}

static void print_rows(json_t *job, void *data)
{
    const Report *report = data;
    slurm_describe_job(job);
    if (!is_listed(report->states, string_at(job, "code")) ||
        time_at(job, "ended") < report->since || time_at(job, "submitted") > report->until)
        return;
    put(job, "cpu_seconds",
        json_integer(integer_at(job, "elapsed") * integer_at(job, "total_cpus")));
    layout_print(report->layout, job);
    if (report->has_steps && json_object_get(job, "attempt"))
        print_batch_step(report->layout, job);
}

/* A time of day is today's here, where sbatch would take the next. */
static bool read_instant(const char *text, Time *instant, GError **error)
{
    if (!text)
        return true;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    const char *clock =
        g_str_equal(text, "midnight") || g_str_equal(text, "today") ? "00:00" : text;
    g_autofree char *dated =
        g_regex_match_simple("^[0-9]{2}:", clock, G_REGEX_RAW, 0)
            ? g_strdup_printf("%.10s %s", instant_text(time_now(), zone).text, clock)
            : g_strdup(text);
    return slurm_instant_parse(dated, time_now(), instant, error);
}

static const char *users_wanted(const Invocation *call)
{
    bool sees_all = has_switch(call, "allusers") || has_switch(call, "jobs") || geteuid() == 0;
    return switch_value(call, "u") ? switch_value(call, "u") : sees_all ? nullptr : own_user_name();
}

static int run_sacct(Invocation *call, GError **error)
{
    for (const Fact *column = columns; has_switch(call, "helpformat"); column++)
        if (!column->name || puts(column->name) < 0)
            return 0;
    const char *list = switch_value(call, "jobs"), *wanted = switch_value(call, "state");
    const char *start = switch_value(call, "starttime");
    g_autoptr(json_t) ids = list ? json_array() : nullptr;
    g_auto(Layout) layout = layout_make();
    g_autofree char *states = wanted ? slurm_states_parse(wanted, error) : nullptr;
    Report report = {&layout, states, 0, TIME_NEVER, !has_switch(call, "allocations")};
    if ((wanted && !states) || (list && !slurm_ids_add(ids, list, error)) ||
        !read_instant(start || list ? start : "midnight", &report.since, error) ||
        !read_instant(switch_value(call, "endtime"), &report.until, error) ||
        !read_fields(&layout, call, error) || !invocation_client(call, error))
        return 1;
    if (!has_switch(call, "noheader"))
        print_header(&layout, !is_parsable(call));
    JobSearch search = {
        .ids = ids,
        .users = users_wanted(call),
        .queues = switch_value(call, "partition"),
        .accounts = switch_value(call, "accounts"),
        .names = switch_value(call, "name"),
        .ended_since = report.since,
        .arrays = has_switch(call, "array") ? ELEMENTS_ONLY : ELEMENTS_FOLDED,
        .in_full = layout.needs_details,
        .take = print_rows,
        .data = &report,
    };
    return !jobs_search(call, &search, error);
}

const Tool sacct_tool = {
    .front_end = "slurm",
    .name = "sacct",
    .usage = "[OPTION...]",
    .switches =
        (const Switch[]){
            {"accounts", 'A', VALUE},
            {"allclusters", 'L'},
            {"allocations", 'X'},
            {"allusers", 'a'},
            {"array"},
            {"brief", 'b'},
            NO_CLUSTERS,
            {"delimiter", 0, VALUE},
            {"endtime", 'E', VALUE},
            {"fields", 'o', VALUE},
            {"format", 'o', VALUE},
            {"helpformat", 'e'},
            {"jobs", 'j', VALUE},
            {"name", 0, VALUE},
            {"noconvert"},
            {"noheader", 'n'},
            {"parsable", 'p'},
            {"parsable2", 'P'},
            {"partition", 'r', VALUE},
            {"starttime", 'S', VALUE},
            {"state", 's', VALUE},
            {"user", 'u', VALUE},
            {"duplicates", 'D', .ignored = "a job's last attempt is shown; 'rota show' has all"},
            {"units", 0, VALUE, .ignored = "each size carries its unit"},
            {"json", .refused = "try 'rota history --json'"},
            {"long", 'l', .refused = "name the fields with --format"},
            {},
        },
    .style = OPTIONS_ANYWHERE,
    .run = run_sacct,
};
