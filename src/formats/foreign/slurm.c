/* slurm.c - the options of sbatch and srun, and the variables of their jobs. */
#include "formats/foreign/job.h"

#include "base/host.h"
#include "expr/value.h"
#include "formats/history/history.h"
#include "formats/node_names.h"
#include "formats/user_file.h"
#include "model/request_fields.h"

#include <inttypes.h>

/* ---- Values ---- */

bool slurm_duration_parse(const char *text, Duration *duration, GError **error)
{
    *duration = NO_LIMIT;
    if (g_regex_match_simple("^(unlimited|infinite|-1)$", text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return true;
    g_auto(GStrv) sides = g_strsplit(text, "-", 2);
    bool has_days = *sides && sides[1];
    const char *clock = has_days ? sides[1] : text;
    int colons = (strchr(clock, ':') != nullptr) + (strchr(clock, ':') != strrchr(clock, ':'));
    const Duration units[2][3] = {{MINUTE, SECOND, SECOND}, {HOUR, MINUTE, SECOND}};
    Duration days = 0, rest;
    if (!foreign_clock(clock, units[has_days][colons], &rest) ||
        (has_days && !foreign_clock(sides[0], DAY, &days)))
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.100s' is not a time: write minutes, HH:MM:SS or DAYS-HH:MM:SS", text);
    if (days + rest > 0)
        *duration = divide_up(days + rest, MINUTE) * MINUTE;
    return true;
}

bool slurm_instant_parse(const char *text, Time now, Time *instant, GError **error)
{
    static const char initials[] = "smhdw";
    static const Duration units[] = {SECOND, MINUTE, HOUR, DAY, 7 * DAY};
    g_auto(GStrv) parts = g_regex_split_simple(
        "^now([-+][0-9]{1,8})(?:(?=(.))(?:sec(?:ond)?|min(?:ute)?|hour|day|week)s?)?$", text,
        G_REGEX_RAW, 0);
    if (g_strv_length(parts) > 1) {
        Duration unit =
            parts[2] && *parts[2] ? units[strchr(initials, *parts[2]) - initials] : SECOND;
        *instant = now + g_ascii_strtoll(parts[1], nullptr, 10) * unit;
        return true;
    }
    if (g_str_equal(text, "midnight") || g_str_equal(text, "tomorrow"))
        text = "00:00";
    if (g_str_equal(text, "noon"))
        text = "12:00";
    if (g_regex_match_simple("^[0-9]{2}:", text, G_REGEX_RAW, 0))
        return foreign_time_of_day(text, now, instant, error);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    return instant_parse(text, now, zone, instant, error);
}

GPtrArray *slurm_hosts_parse(const char *list, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) patterns = g_regex_split_simple(",(?![^[]*\\])", list, G_REGEX_RAW, 0);
    for (char **pattern = patterns; *pattern; pattern++)
        if (!node_names_expand(*pattern, NODES_MAX - hosts->len, hosts, error))
            return nullptr;
    return g_steal_pointer(&hosts);
}

/* ---- Options ---- */

static bool set_time(ForeignJob *job, const Given *given, GError **error)
{
    Duration limit;
    return slurm_duration_parse(given->value, &limit, error) &&
           field_set_number(job->request, FIELD_TIME, limit, error);
}

static bool set_instant(ForeignJob *job, const Given *given, GError **error)
{
    Time instant;
    return slurm_instant_parse(given->value, job->now, &instant, error) &&
           field_set_number(job->request, (Field)given->spec->target, instant, error);
}

static bool set_nodes(ForeignJob *job, const Given *given, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(given->value, "-", 2);
    return whole_parse(*ends ? *ends : "", 1, NODES_MAX, &job->nodes, error) &&
           (!ends[1] || whole_parse(ends[1], job->nodes, NODES_MAX, &job->most_nodes, error));
}

/* The three kinds displace each other. */
static bool set_mem(ForeignJob *job, const Given *given, GError **error)
{
    int64_t bytes = 0;
    if (!*given->value)
        return fail(error, ROTA_ERROR_INVALID, "write a size, such as 4G");
    if (!history_size(given->value, MEBIBYTE, &bytes, error))
        return false;
    job->mem_per_node = job->mem_per_cpu = job->mem_per_gpu = 0;
    JOB_MEMBER(int64_t, job, given) = divide_up(bytes, MEBIBYTE) * MEBIBYTE;
    job->all_mem = bytes == 0;
    return true;
}

/* "2", "a100:2" or "a100". */
static bool read_gpus(ForeignJob *job, const Given *given, const char *text, GError **error)
{
    const char *colon = strrchr(text, ':');
    bool is_count = !text[strspn(text, G_CSET_DIGITS)];
    if (!is_count)
        add_warning(job->warnings,
                    "%sthe type of GPU in '%.100s' is ignored: choose nodes with #ROTA --require",
                    given->where, given->value);
    const char *count = colon ? colon + 1 : is_count ? text : "1";
    return whole_parse(count, 0, GPUS_MAX, &JOB_MEMBER(int64_t, job, given), error);
}

static bool set_gpus(ForeignJob *job, const Given *given, GError **error)
{
    return read_gpus(job, given, given->value, error);
}

static bool set_gres(ForeignJob *job, const Given *given, GError **error)
{
    g_auto(GStrv) items = g_strsplit(given->value, ",", -1);
    for (char **item = items; *item; item++) {
        const char *name = *item + (g_str_has_prefix(*item, "gres") && (*item)[4] ? 5 : 0);
        if (g_str_equal(name, "gpu") || g_str_has_prefix(name, "gpu:")) {
            if (!read_gpus(job, given, name[3] ? name + 4 : "1", error))
                return false;
        } else if (g_ascii_strcasecmp(*item, "none") != 0) {
            add_warning(job->warnings, "%sthe resource '%.100s' is ignored: it is a site's own",
                        given->where, *item);
        }
    }
    return true;
}

/* Sites name their file systems as licences with no count. */
static bool set_licenses(ForeignJob *job, const Given *given, GError **error)
{
    g_auto(GStrv) items = g_strsplit(given->value, ",", -1);
    for (char **item = items; *item; item++) {
        if (!strchr(*item, ':'))
            add_warning(job->warnings,
                        "%sthe licence '%.100s' is ignored: add :1 to take one of a counter",
                        given->where, *item);
        else if (!request_set(job->request, FIELD_RESOURCE, g_strdelimit(*item, ":", '='), 0,
                              error))
            return false;
    }
    return true;
}

static bool set_dependency(ForeignJob *job, const Given *given, GError **error)
{
    return foreign_depend(job, given->value, error);
}

static bool set_export(ForeignJob *job, const Given *given, GError **)
{
    foreign_export(job, given->value);
    job->inherits = false;
    for (guint i = 0; i < job->exports->len; i++)
        job->inherits |= g_ascii_strcasecmp(job->exports->pdata[i], "ALL") == 0;
    if (job->inherits && job->exports->len == 1)
        g_ptr_array_set_size(job->exports, 0);
    else if (job->exports->len == 0)
        g_ptr_array_add(job->exports, g_strdup("NONE"));
    return true;
}

/* rota sends it to the processes that handle it, which serves with "B:" and without. */
static bool set_signal(ForeignJob *job, const Given *given, GError **error)
{
    const char *colon = strchr(given->value, ':');
    const char *signal = colon ? colon + 1 : given->value;
    g_autofree char *text = g_strconcat(signal, strchr(signal, '@') ? "s" : "@60s", nullptr);
    return request_set(job->request, FIELD_SIGNAL, text, 0, error);
}

static bool set_nice(ForeignJob *job, const Given *given, GError **error)
{
    int64_t nice;
    return whole_parse(given->value ? given->value : "100", -PRIORITY_MAX, PRIORITY_MAX, &nice,
                       error) &&
           (nice == 0 || field_set_number(job->request, FIELD_PRIORITY, -nice, error));
}

static bool set_requeue(ForeignJob *job, const Given *given, GError **error)
{
    return foreign_rerunnable(job, given->spec->target, error);
}

static bool set_open_mode(ForeignJob *job, const Given *given, GError **error)
{
    job->appends = *given->value == 'a';
    return job->appends || *given->value == 't' ||
           fail(error, ROTA_ERROR_INVALID, "write append or truncate");
}

static bool set_hosts(ForeignJob *job, const Given *given, GError **error)
{
    g_autoptr(GPtrArray) hosts = slurm_hosts_parse(given->value, error);
    bool wanted = given->spec->target;
    if (hosts && wanted && !job->nodes)
        job->nodes = hosts->len;
    return hosts && (hosts->len == 0 || foreign_require_hosts(job, hosts, wanted, error));
}

static gboolean word_feature(const GMatchInfo *match, GString *out, void *)
{
    g_autofree char *token = g_match_info_fetch(match, 0);
    g_autofree char *quoted = value_to_text(value_string(token));
    if (strchr("&,|", *token))
        g_string_append(out, *token == '|' ? " || " : " && ");
    else if (strchr("[]", *token))
        g_string_append_c(out, *token == '[' ? '(' : ')');
    else if (*token != '*')
        g_string_append_printf(out, "stringListIMember(%s, TARGET.Features)", quoted);
    return FALSE;
}

static bool set_constraint(ForeignJob *job, const Given *given, GError **error)
{
    if (!*given->value)
        return true;
    g_autoptr(GRegex) token =
        g_regex_new("[][&,|]|\\*[0-9]*|[^][&,|()*]+", G_REGEX_RAW, 0, nullptr);
    g_autofree char *test =
        g_regex_replace_eval(token, given->value, -1, 0, 0, word_feature, nullptr, nullptr);
    g_autofree char *clause = g_strdup_printf("(isUndefined(TARGET.Features) || (%s))", test);
    add_warning(job->warnings, "%s--constraint rules out only nodes that list their Features",
                given->where);
    return foreign_require(job, clause, error);
}

#define NO_MAIL .ignored = NO_MAIL_REASON
#define NO_LAYOUT .ignored = "rota chooses a job's cpus and nodes itself"
#define NO_SUCH .ignored = "rota has no such thing"
#define NO_IDENTITY .refused = "a job runs as the user and group that submit it"

const Switch slurm_switches[] = {
    {"account", 'A', VALUE, foreign_field, FIELD_ACCOUNT},
    {"array", 'a', VALUE, foreign_array},
    {"begin", 'b', VALUE, set_instant, FIELD_BEGIN},
    {"chdir", 'D', VALUE, foreign_field, FIELD_DIRECTORY},
    {"constraint", 'C', VALUE, set_constraint},
    {"cpus-per-gpu", 0, VALUE, foreign_count, JOB_AT(cpus_per_gpu)},
    {"cpus-per-task", 'c', VALUE, foreign_count, JOB_AT(cpus_per_task)},
    {"deadline", 0, VALUE, set_instant, FIELD_DEADLINE},
    {"dependency", 'd', VALUE, set_dependency},
    {"error", 'e', VALUE, foreign_text, JOB_AT(error)},
    {"exclude", 'x', VALUE, set_hosts, false},
    {"exclusive", 0, MAYBE_VALUE, foreign_flag, JOB_AT(all_cpus)},
    {"export", 0, VALUE, set_export},
    {"gpus", 'G', VALUE, set_gpus, JOB_AT(gpus_total)},
    {"gpus-per-node", 0, VALUE, set_gpus, JOB_AT(gpus_per_node)},
    {"gpus-per-task", 0, VALUE, set_gpus, JOB_AT(gpus_per_task)},
    {"gres", 0, VALUE, set_gres, JOB_AT(gpus_per_node)},
    {"hold", 'H', NO_VALUE, foreign_field, FIELD_HOLD},
    {"input", 'i', VALUE, foreign_text, JOB_AT(input)},
    {"job-name", 'J', VALUE, foreign_field, FIELD_NAME},
    {"licenses", 'L', VALUE, set_licenses},
    {"mem", 0, VALUE, set_mem, JOB_AT(mem_per_node)},
    {"mem-per-cpu", 0, VALUE, set_mem, JOB_AT(mem_per_cpu)},
    {"mem-per-gpu", 0, VALUE, set_mem, JOB_AT(mem_per_gpu)},
    {"mincpus", 0, VALUE, foreign_count, JOB_AT(least_cpus)},
    {"nice", 0, MAYBE_VALUE, set_nice},
    {"no-requeue", 0, NO_VALUE, set_requeue, false},
    {"nodelist", 'w', VALUE, set_hosts, true},
    {"nodes", 'N', VALUE, set_nodes},
    {"ntasks", 'n', VALUE, foreign_count, JOB_AT(tasks)},
    {"ntasks-per-gpu", 0, VALUE, foreign_count, JOB_AT(tasks_per_gpu)},
    {"ntasks-per-node", 0, VALUE, foreign_count, JOB_AT(tasks_per_node)},
    {"open-mode", 0, VALUE, set_open_mode},
    {"output", 'o', VALUE, foreign_text, JOB_AT(output)},
    {"partition", 'p', VALUE, foreign_field, FIELD_QUEUE},
    {"priority", 0, VALUE, foreign_field, FIELD_PRIORITY},
    {"requeue", 0, NO_VALUE, set_requeue, true},
    {"reservation", 0, VALUE, foreign_field, FIELD_RESERVATION},
    {"signal", 0, VALUE, set_signal},
    {"tasks-per-node", 0, VALUE, foreign_count, JOB_AT(tasks_per_node)},
    {"time", 't', VALUE, set_time},
    {"wait", 'W', NO_VALUE, foreign_flag, JOB_AT(waits)},
    {"workdir", 0, VALUE, foreign_field, FIELD_DIRECTORY},

    /* For the commands themselves. */
    {"ignore-pbs"},
    {"kill-on-bad-exit", 'K', MAYBE_VALUE},
    {"label", 'l'},
    {"mpi", 0, VALUE},
    {"parsable"},
    {"quiet", 'Q'},
    {"test-only"},
    {"wrap", 0, VALUE},

    /* These ask for what rota does anyway. */
    {"exact"},
    {"external-launcher"},
    {"overlap"},
    {"preserve-env", 'E'},
    {"unbuffered", 'u'},
    {"wait-all-nodes", 0, VALUE},

    {"mail-type", 0, VALUE, NO_MAIL},
    {"mail-user", 0, VALUE, NO_MAIL},
    {"contiguous", NO_LAYOUT},
    {"core-spec", 'S', VALUE, NO_LAYOUT},
    {"cores-per-socket", 0, VALUE, NO_LAYOUT},
    {"cpu-bind", 0, VALUE, NO_LAYOUT},
    {"cpu_bind", 0, VALUE, NO_LAYOUT},
    {"distribution", 'm', VALUE, NO_LAYOUT},
    {"extra-node-info", 'B', VALUE, NO_LAYOUT},
    {"accel-bind", 0, VALUE, NO_LAYOUT},
    {"gpu-bind", 0, VALUE, NO_LAYOUT},
    {"gres-flags", 0, VALUE, NO_LAYOUT},
    {"hint", 0, VALUE, NO_LAYOUT},
    {"mem-bind", 0, VALUE, NO_LAYOUT},
    {"ntasks-per-core", 0, VALUE, NO_LAYOUT},
    {"ntasks-per-socket", 0, VALUE, NO_LAYOUT},
    {"overcommit", 'O', NO_LAYOUT},
    {"oversubscribe", 's', NO_LAYOUT},
    {"prefer", 0, VALUE, NO_LAYOUT},
    {"segment", 0, VALUE, NO_LAYOUT},
    {"share", NO_LAYOUT},
    {"sockets-per-node", 0, VALUE, NO_LAYOUT},
    {"spread-job", NO_LAYOUT},
    {"switches", 0, VALUE, NO_LAYOUT},
    {"thread-spec", 0, VALUE, NO_LAYOUT},
    {"threads-per-core", 0, VALUE, NO_LAYOUT},
    {"use-min-nodes", NO_LAYOUT},
    {"acctg-freq", 0, VALUE, NO_SUCH},
    {"clusters", 'M', VALUE, NO_SUCH},
    {"comment", 0, VALUE, NO_SUCH},
    {"cpu-freq", 0, VALUE, NO_SUCH},
    {"extra", 0, VALUE, NO_SUCH},
    {"gpu_cmode", 0, VALUE, NO_SUCH},
    {"gpu-freq", 0, VALUE, NO_SUCH},
    {"network", 0, VALUE, NO_SUCH},
    {"no-kill", 'k', MAYBE_VALUE, NO_SUCH},
    {"profile", 0, VALUE, NO_SUCH},
    {"qos", 'q', VALUE, NO_SUCH},
    {"reboot", NO_SUCH},
    {"time-min", 0, VALUE, NO_SUCH},
    {"tmp", 0, VALUE, NO_SUCH},
    {"verbose", 'v', NO_SUCH},
    {"wckey", 0, VALUE, NO_SUCH},
    {"get-user-env", 0, MAYBE_VALUE, .ignored = "no login profile is read; try #!/bin/bash -l"},
    {"kill-on-invalid-dep", 0, VALUE, .ignored = "a job whose dependency fails always ends"},
    {"propagate", 0, MAYBE_VALUE, .ignored = "a job gets all of its submitter's limits"},

    {"gid", 0, VALUE, NO_IDENTITY},
    {"uid", 0, VALUE, NO_IDENTITY},
    {"bb", 0, VALUE, .refused = "rota has no burst buffers; copy the files in the script"},
    {"container", 0, VALUE, .refused = "start the container in the script, or use #ROTA --image"},
    {"container-image", 0, VALUE, .refused = "start the container in the script"},
    {"export-file", 0, VALUE, .refused = "name the variables with --export"},
    {"gpus-per-socket", 0, VALUE, .refused = "give --gpus-per-node"},
    {"jobid", 0, VALUE, .refused = "run srun inside the job"},
    {"multi-prog", .refused = "choose the program by $SLURM_PROCID in a script"},
    {"nodefile", 'F', VALUE, .refused = "name the nodes with --nodelist"},
    {"tres-per-task", 0, VALUE, .refused = "give --cpus-per-task or --gpus-per-task"},
    {"pty", .refused = "rota's jobs have no terminal"},
    {"x11", 0, MAYBE_VALUE, .refused = "rota's jobs have no display"},
    {},
};

/* ---- What depends on the queue as it is now ---- */

/* Of a list of partitions, the first that exists. */
static bool choose_queue(ForeignJob *job, GError **error)
{
    const char *list = job->request->shape.queue;
    if (!job->ask || !list || !strchr(list, ','))
        return true;
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    g_autoptr(json_t) queues = job->ask("queues", nullptr, error);
    for (char **name = names; *name; name++)
        for (size_t i = 0; i < json_array_size(queues); i++)
            if (g_str_equal(*name,
                            json_string_value(json_object_get(json_array_get(queues, i), "name"))))
                return request_set(job->request, FIELD_QUEUE, *name, 0, error);
    return queues != nullptr;
}

static bool follow_namesakes(ForeignJob *job, GError **error)
{
    g_autoptr(json_t) params =
        json_pack("{ss s[ss]}", "user", own_user_name(), "fields", "id", "name");
    for (bool more = job->singleton && job->ask; more;) {
        g_autoptr(json_t) page = job->ask("list", json_incref(params), error);
        const json_t *others = json_object_get(page, "jobs");
        for (size_t i = 0; i < json_array_size(others); i++) {
            const char *id, *name;
            if (json_unpack(json_array_get(others, i), "{ss ss}", "id", &id, "name", &name) == 0 &&
                g_strcmp0(name, job->request->name) == 0 &&
                !request_set(job->request, FIELD_AFTER_ANY, id, 0, error))
                return false;
        }
        if (!page)
            return false;
        more = !json_is_null(json_object_get(page, "cursor"));
        json_object_set(params, "cursor", json_object_get(page, "cursor"));
    }
    return true;
}

/* ---- Variables ---- */

static void add_number(ForeignJob *job, const char *name, int64_t number)
{
    if (number > 0)
        foreign_late_variable(job, name, "%" PRId64, number);
}

/* Such as "3(x2),2": `total` spread as evenly as it goes. */
static void add_per_node(ForeignJob *job, const char *name, int64_t total)
{
    int64_t nodes = job->request->shape.nodes;
    const int64_t groups[2][2] = {{total / nodes + 1, total % nodes},
                                  {total / nodes, nodes - total % nodes}};
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t i = 0; i < 2; i++) {
        if (groups[i][1] > 0)
            g_string_append_printf(text, "%s%" PRId64, text->len ? "," : "", groups[i][0]);
        if (groups[i][1] > 1)
            g_string_append_printf(text, "(x%" PRId64 ")", groups[i][1]);
    }
    foreign_variable(job, name, text->str);
}

static void add_array_variables(ForeignJob *job)
{
    const ArrayRange *array = &job->request->array;
    foreign_late_variable(job, "SLURM_ARRAY_JOB_ID", "$ROTA_JOB_ID");
    foreign_late_variable(job, "SLURM_ARRAY_TASK_ID", "$ROTA_ARRAY_INDEX");
    foreign_late_variable(job, "SLURM_ARRAY_TASK_MIN", "%" PRId64, array->first);
    foreign_late_variable(job, "SLURM_ARRAY_TASK_MAX", "%" PRId64,
                          array_index_at(array, array->count - 1));
    add_number(job, "SLURM_ARRAY_TASK_COUNT", job->indices ? job->index_count : array->count);
    add_number(job, "SLURM_ARRAY_TASK_STEP", array->step);
}

static void add_variables(ForeignJob *job)
{
    static const char *const late[][2] = {
        {"SLURM_JOB_ID", "$ROTA_JOB_ID${ROTA_ARRAY_INDEX:+_$ROTA_ARRAY_INDEX}"},
        {"SLURM_JOBID", "$SLURM_JOB_ID"},
        {"SLURM_JOB_NAME", "$ROTA_JOB_NAME"},
        {"SLURM_JOB_PARTITION", "$ROTA_QUEUE"},
        {"SLURM_JOB_NODELIST", "$rota_hosts"},
        {"SLURM_NODELIST", "$rota_hosts"},
        {"SLURMD_NODENAME", "$rota_host"},
        {"SLURM_CPUS_ON_NODE", "$ROTA_CPUS"},
        {"SLURM_JOB_UID", "$UID"},
        {"SLURM_CLUSTER_NAME", "rota"},
        {"SLURM_PROCID", "0"},
        {"SLURM_LOCALID", "0"},
        {"SLURM_NODEID", "0"},
    };
    const Shape *shape = &job->request->shape;
    /* Those of a job that submitted this one. */
    g_string_append(job->prologue, "unset ${!SLURM_ARRAY_*} ${!SLURM_MEM_PER_*} ${!SLURM_GPUS*} "
                                   "${!SLURM_NTASKS*} ${!SLURM_STEP*} SLURM_NPROCS "
                                   "SLURM_CPUS_PER_TASK SLURM_JOB_ACCOUNT\n");
    for (size_t i = 0; i < G_N_ELEMENTS(late); i++)
        foreign_late_variable(job, late[i][0], "%s", late[i][1]);
    g_autofree char *here = g_get_current_dir();
    foreign_variable(job, "SLURM_SUBMIT_DIR", here);
    foreign_variable(job, "SLURM_SUBMIT_HOST", g_get_host_name());
    foreign_variable(job, "SLURM_JOB_USER", own_user_name());
    foreign_variable(job, "SLURM_JOB_ACCOUNT", shape->account);

    int64_t tasks = job->tasks ? job->tasks : job->tasks_per_node * shape->nodes;
    int64_t cpus = shape->cpus * shape->nodes;
    add_number(job, "SLURM_JOB_NUM_NODES", shape->nodes);
    add_number(job, "SLURM_NNODES", shape->nodes);
    add_number(job, "SLURM_NTASKS", tasks);
    add_number(job, "SLURM_NPROCS", tasks);
    add_number(job, "SLURM_NTASKS_PER_NODE", job->tasks_per_node);
    add_number(job, "SLURM_CPUS_PER_TASK", job->cpus_per_task);
    add_number(job, "SLURM_MEM_PER_NODE", job->mem_per_node / MEBIBYTE);
    add_number(job, "SLURM_MEM_PER_CPU", job->mem_per_cpu / MEBIBYTE);
    add_number(job, "SLURM_GPUS", job->gpus_total);
    add_number(job, "SLURM_GPUS_ON_NODE", shape->gpus);
    add_per_node(job, "SLURM_TASKS_PER_NODE", tasks ? tasks : cpus / MAX(job->cpus_per_task, 1));
    add_per_node(job, "SLURM_JOB_CPUS_PER_NODE", cpus);
    if (job->request->array.count > 0)
        add_array_variables(job);
}

/* Slurm takes a signal that can never be sent, and workflow tools always ask for one. */
static void drop_idle_signal(ForeignJob *job)
{
    Request *request = job->request;
    if (!request->signal.number ||
        (request->shape.limit != NO_LIMIT && request->shape.limit > request->signal.before))
        return;
    add_warning(job->warnings,
                "--signal is ignored: the job has no time limit, or too short a one");
    request->signal = (WarningSignal){};
    request_unset(request, FIELD_SIGNAL);
}

static bool finish(ForeignJob *job, GError **error)
{
    int64_t gpus = job->gpus_total ? job->gpus_total : job->gpus_per_node * MAX(job->nodes, 1);
    if (job->tasks_per_gpu && !job->tasks)
        job->tasks = job->tasks_per_gpu * gpus;
    else if (job->tasks_per_gpu && !gpus)
        job->gpus_total = divide_up(job->tasks, job->tasks_per_gpu);
    job->inherits |= job->exports->len == 0;
    if (!job->output && job->request->script)
        job->output = g_strdup("slurm-%j.out");
    if (!foreign_shape(job, error) || !choose_queue(job, error) || !follow_namesakes(job, error))
        return false;
    drop_idle_signal(job);
    add_variables(job);
    return foreign_seal(job, error);
}

const Dialect slurm_dialect = {"#SBATCH", slurm_switches, nullptr, finish};
