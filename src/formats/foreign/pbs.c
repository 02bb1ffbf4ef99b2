/* pbs.c - the options of qsub, in PBS Pro and Torque, and the variables of its jobs. */
#include "formats/foreign/job.h"

#include "base/host.h"
#include "formats/user_file.h"
#include "model/request_fields.h"

#include <inttypes.h>

/* ---- Options ---- */

static bool set_queue(ForeignJob *job, const Given *given, GError **error)
{
    g_autofree char *name = g_strndup(given->value, strcspn(given->value, "@"));
    return !*name || request_set(job->request, FIELD_QUEUE, name, 0, error);
}

/* Some clients write -N=name. */
static bool set_name(ForeignJob *job, const Given *given, GError **error)
{
    return request_set(job->request, FIELD_NAME, given->value + (*given->value == '='), 0, error);
}

static bool set_project(ForeignJob *job, const Given *given, GError **error)
{
    return job->request->shape.account || foreign_field(job, given, error);
}

static bool set_priority(ForeignJob *job, const Given *given, GError **error)
{
    return g_str_equal(given->value, "0") || foreign_field(job, given, error);
}

/* [[[[CC]YY]MM]DD]hhmm[.SS]; what is left out is that of the first such time to come. */
static bool set_begin(ForeignJob *job, const Given *given, GError **error)
{
    const char *text = given->value;
    if (!g_regex_match_simple("^([0-9]{2}){2,6}(\\.[0-9]{2})?$", text, G_REGEX_RAW, 0))
        return fail(error, ROTA_ERROR_INVALID, "'%.100s' is not [[[[CC]YY]MM]DD]hhmm[.SS]", text);
    int dated = (int)strcspn(text, ".") - 4;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) today = g_date_time_new_from_unix_local(job->now / SECOND);
    Time instant = 0;
    for (int later = 0; later < 9 && instant <= job->now; later++) {
        g_autoptr(GDateTime) day = g_date_time_add_full(
            today, later * (dated == 4), later * (dated == 2), later * !dated, 0, 0, 0);
        g_autofree char *date = g_date_time_format(day, "%Y%m%d");
        memcpy(date + 8 - dated, text, (size_t)dated);
        g_autofree char *whole =
            g_strdup_printf("%.4s-%.2s-%.2s %.2s:%.2s:%s", date, date + 4, date + 6, text + dated,
                            text + dated + 2, text[dated + 4] ? text + dated + 5 : "00");
        instant_parse(whole, job->now, zone, &instant, nullptr); /* a month may lack the day */
    }
    if (instant == 0)
        return fail(error, ROTA_ERROR_INVALID, "there is no such time as '%s'", text);
    return field_set_number(job->request, FIELD_BEGIN, instant, error);
}

static bool set_rerun(ForeignJob *job, const Given *given, GError **error)
{
    char answer = g_ascii_tolower(*given->value);
    return (answer == 'y' || answer == 'n' || fail(error, ROTA_ERROR_INVALID, "write y or n")) &&
           foreign_rerunnable(job, answer == 'y', error);
}

static bool set_join(ForeignJob *job, const Given *given, GError **error)
{
    return g_strv_contains((const char *[]){"oe", "eo", "n", nullptr}, given->value)
               ? foreign_text(job, given, error)
               : fail(error, ROTA_ERROR_INVALID, "write oe, eo or n");
}

static bool set_mail(ForeignJob *job, const Given *given, GError **)
{
    if (!g_str_equal(given->value, "n"))
        add_warning(job->warnings, "%s-m is ignored: " NO_MAIL_REASON, given->where);
    return true;
}

static bool add_exports(ForeignJob *job, const Given *given, GError **)
{
    foreign_export(job, given->value);
    return true;
}

static bool set_arguments(ForeignJob *job, const Given *given, GError **error)
{
    g_auto(GStrv) words = nullptr;
    return g_shell_parse_argv(given->value, nullptr, &words, error) &&
           request_set_words(job->request, FIELD_ARGUMENTS, (const char *const *)words, error);
}

static bool set_user(ForeignJob *, const Given *given, GError **error)
{
    g_autofree char *name = g_strndup(given->value, strcspn(given->value, "@,"));
    return g_str_equal(name, own_user_name()) ||
           fail(error, ROTA_ERROR_REFUSED, "it cannot be honoured: a job runs as its submitter");
}

static bool set_attribute(ForeignJob *job, const Given *given, const char *name, const char *value,
                          GError **error)
{
    if (g_str_equal(name, "depend"))
        return foreign_depend(job, value, error);
    if (g_str_equal(name, "umask"))
        return request_set(job->request, FIELD_UMASK, value, 0, error);
    if (g_str_has_prefix(name, "stage") || g_str_equal(name, "sandbox"))
        return fail(error, ROTA_ERROR_REFUSED,
                    "%s cannot be honoured: copy the files in the script", name);
    if (g_str_equal(name, "block"))
        job->waits = g_ascii_tolower(*value) == 't';
    else
        add_warning(job->warnings, "%s-W %.100s is ignored: rota has no such thing", given->where,
                    name);
    return true;
}

static bool set_attributes(ForeignJob *job, const Given *given, GError **error)
{
    g_auto(GStrv) items = g_regex_split_simple(",(?=\\w+=)", given->value, G_REGEX_RAW, 0);
    for (char **item = items; *item; item++) {
        char *value = *item;
        const char *name = strsep(&value, "=");
        if (!set_attribute(job, given, name, value ? value : "", error))
            return false;
    }
    return true;
}

const Switch pbs_switches[] = {
    {nullptr, 'A', VALUE, foreign_field, FIELD_ACCOUNT},
    {nullptr, 'a', VALUE, set_begin},
    {nullptr, 'd', VALUE, foreign_field, FIELD_DIRECTORY},
    {nullptr, 'e', VALUE, foreign_text, JOB_AT(error)},
    {nullptr, 'F', VALUE, set_arguments},
    {nullptr, 'h', NO_VALUE, foreign_field, FIELD_HOLD},
    {nullptr, 'J', VALUE, foreign_array},
    {nullptr, 'j', VALUE, set_join, JOB_AT(join)},
    {nullptr, 'l', VALUE, pbs_add_resources, .adds_up = true},
    {nullptr, 'm', VALUE, set_mail},
    {nullptr, 'N', VALUE, set_name},
    {nullptr, 'n', NO_VALUE, foreign_flag, JOB_AT(all_cpus)},
    {nullptr, 'o', VALUE, foreign_text, JOB_AT(output)},
    {nullptr, 'P', VALUE, set_project, FIELD_ACCOUNT},
    {nullptr, 'p', VALUE, set_priority, FIELD_PRIORITY},
    {nullptr, 'q', VALUE, set_queue},
    {nullptr, 'r', VALUE, set_rerun},
    {nullptr, 'S', VALUE, foreign_text, JOB_AT(shell)},
    {nullptr, 't', VALUE, foreign_array},
    {nullptr, 'u', VALUE, set_user},
    {nullptr, 'V', NO_VALUE, foreign_flag, JOB_AT(inherits)},
    {nullptr, 'v', VALUE, add_exports, .adds_up = true},
    {nullptr, 'W', VALUE, set_attributes, .adds_up = true},
    {nullptr, 'w', VALUE, foreign_field, FIELD_DIRECTORY},
    {nullptr, 'f'}, /* qsub always stays in the foreground */
    {nullptr, 'z'},
    {nullptr, 'c', VALUE, .ignored = "rota takes no checkpoints"},
    {nullptr, 'k', VALUE, .ignored = "output is written straight to its files"},
    {nullptr, 'M', VALUE, .ignored = NO_MAIL_REASON},
    {nullptr, 'R', VALUE, .ignored = "output files are always kept"},
    {nullptr, 'C', VALUE, .refused = "directives begin with #PBS"},
    {nullptr, 'I', .refused = "rota's jobs have no terminal; try 'rota run'"},
    {nullptr, 'L', VALUE, .refused = "ask for cpus and memory with -l"},
    {nullptr, 'X', .refused = "rota's jobs have no display"},
    {},
};

/* ---- Files ---- */

/* Torque expands variables in a path, and scripts written for it count on that. */
static GString *expand_path(const ForeignJob *job, const char *path)
{
    g_autofree char *here = g_get_current_dir();
    const char *const variables[][2] = {
        {"PBS_O_WORKDIR", here},
        {"HOME", g_get_home_dir()},
        {"USER", own_user_name()},
        {"PBS_JOBID", job->request->array.count > 0 ? "\nA[\na]." PBS_SERVER : "\nA." PBS_SERVER},
        {"PBS_JOBNAME", "\nx"},
        {"PBS_ARRAYID", "\na"},
        {"PBS_ARRAY_INDEX", "\na"},
    };
    g_autoptr(GString) text = g_string_new(path);
    if (g_str_has_prefix(path, "~/"))
        g_string_replace(text, "~", "$HOME", 1);
    g_string_replace(text, "^array_index^", "\na", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        g_autofree char *use =
            g_strdup_printf("\\$(\\{%s\\}|%s\\b)", variables[i][0], variables[i][0]);
        g_autoptr(GRegex) uses = g_regex_new(use, G_REGEX_RAW, 0, nullptr);
        g_autofree char *filled =
            g_regex_replace_literal(uses, text->str, -1, 0, variables[i][1], 0, nullptr);
        g_string_assign(text, filled);
    }
    g_autofree char *whole = g_canonicalize_filename(text->str, here);
    GString *pattern = g_string_new(whole);
    g_string_replace(pattern, "%", "%%", 0); /* until now, a newline stood for a pattern's % */
    g_string_replace(pattern, "\n", "%", 0);
    return pattern;
}

/* Turns what -o or -e gave into a pattern. `stream` is 'o' or 'e'. */
static void settle_path(const ForeignJob *job, char **path, char stream)
{
    bool is_array = job->request->array.count > 0;
    const char *given = *path ? *path : ".";
    size_t host = strcspn(given, ":/");
    given += given[host] == ':' ? host + 1 : 0;
    GString *pattern = expand_path(job, given);
    g_autoptr(GString) literal = g_string_new(pattern->str);
    g_string_replace(literal, "%%", "%", 0);
    bool is_folder = g_str_has_suffix(given, "/") || g_file_test(literal->str, G_FILE_TEST_IS_DIR);
    if (!*path || (is_folder && job->is_torque_array))
        g_string_append_printf(pattern, "/%%x.%c%%A%s", stream,
                               is_array && !job->is_torque_array ? ".%a" : "");
    else if (is_folder)
        g_string_append_printf(pattern, "/%%A%s." PBS_SERVER ".%s", is_array ? "[%a]" : "",
                               stream == 'o' ? "OU" : "ER");
    if (job->is_torque_array && !g_str_has_prefix(pattern->str, "/dev/"))
        g_string_append(pattern, "-%a");
    g_free(*path);
    *path = g_string_free(pattern, FALSE);
}

static void settle_files(ForeignJob *job)
{
    settle_path(job, &job->output, 'o');
    settle_path(job, &job->error, 'e');
    if (g_strcmp0(job->join, "oe") == 0)
        g_clear_pointer(&job->error, g_free);
    if (g_strcmp0(job->join, "eo") == 0) {
        g_free(job->output);
        job->output = g_steal_pointer(&job->error);
    }
}

/* ---- Variables ---- */

/* Nothing runs after a job to remove a file, so jobs with the same hosts share one. */
static const char node_file[] =
    "rota_lines=\n"
    "for rota_each in ${rota_hosts//,/ }; do\n"
    "    for ((rota_rank = 0; rota_rank < PBS_NUM_PPN; rota_rank++)); do\n"
    "        rota_lines+=$rota_each$'\\n'\n"
    "    done\n"
    "done\n"
    "rota_each=$rota_hosts\n"
    "((${#rota_each} < 200)) || rota_each=$(cksum <<<\"$rota_each\" | tr ' ' -)\n"
    "export PBS_NODEFILE=${XDG_CACHE_HOME:-$HOME/.cache}/rota/nodes/$rota_each.$PBS_NUM_PPN\n"
    "[[ -f $PBS_NODEFILE ]] || {\n"
    "    mkdir -p \"${PBS_NODEFILE%/*}\" && printf %s \"$rota_lines\" >\"$PBS_NODEFILE.$$\" &&\n"
    "        mv \"$PBS_NODEFILE.$$\" \"$PBS_NODEFILE\"\n"
    "}\n";

static void add_origin(ForeignJob *job)
{
    static const char *const names[] = {"HOME", "PATH", "SHELL", "LANG", "MAIL", "TZ"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strconcat("PBS_O_", names[i], nullptr);
        foreign_variable(job, name, g_getenv(names[i]));
    }
    g_autofree char *here = g_get_current_dir();
    foreign_variable(job, "PBS_O_WORKDIR", here);
    foreign_variable(job, "PBS_O_HOST", g_get_host_name());
    foreign_variable(job, "PBS_O_LOGNAME", own_user_name());
}

static void add_variables(ForeignJob *job)
{
    static const char *const late[][2] = {
        {"PBS_JOBID", "$ROTA_JOB_ID${ROTA_ARRAY_INDEX:+[$ROTA_ARRAY_INDEX]}." PBS_SERVER},
        {"PBS_JOBNAME", "$ROTA_JOB_NAME"},
        {"PBS_QUEUE", "$ROTA_QUEUE"},
        {"PBS_O_QUEUE", "$ROTA_QUEUE"},
        {"PBS_O_SYSTEM", "Linux"},
        {"PBS_JOBDIR", "$PWD"},
        {"PBS_ENVIRONMENT", "PBS_BATCH"},
        {"PBS_NODENUM", "0"},
        {"PBS_TASKNUM", "1"},
        {"TMPDIR", "${TMPDIR:-/tmp}"},
    };
    const Shape *shape = &job->request->shape;
    g_string_append(job->prologue, "unset ${!PBS_ARRAY*} PBS_ACCOUNT PBS_WALLTIME\n");
    for (size_t i = 0; i < G_N_ELEMENTS(late); i++)
        foreign_late_variable(job, late[i][0], "%s", late[i][1]);
    add_origin(job);
    foreign_variable(job, "PBS_ACCOUNT", shape->account);
    if (job->threads)
        foreign_late_variable(job, "NCPUS", "%" PRId64, job->threads);
    else
        foreign_late_variable(job, "NCPUS", "$((ROTA_CPUS / %" PRId64 "))", job->folded);
    foreign_late_variable(job, "OMP_NUM_THREADS", "$NCPUS");
    int64_t ranks = job->tasks ? shape->cpus : MAX(job->tasks_per_node, 1) * job->folded;
    foreign_late_variable(job, "PBS_NUM_PPN", "%" PRId64, ranks);
    foreign_late_variable(job, "PBS_NUM_NODES", "%" PRId64, (int64_t)shape->nodes);
    foreign_late_variable(job, "PBS_NP", "%" PRId64, ranks * shape->nodes);
    if (shape->limit != NO_LIMIT)
        foreign_late_variable(job, "PBS_WALLTIME", "%" PRId64, shape->limit / SECOND);
    if (job->request->array.count > 0) {
        foreign_late_variable(job, "PBS_ARRAY_INDEX", "$ROTA_ARRAY_INDEX");
        foreign_late_variable(job, "PBS_ARRAYID", "$ROTA_ARRAY_INDEX");
        foreign_late_variable(job, "PBS_ARRAY_ID", "$ROTA_JOB_ID[]." PBS_SERVER);
    }
    g_string_append(job->prologue, node_file);
}

/* rota would give a script with no #! line to /bin/sh, and PBS gives it to the user's shell. */
static void choose_shell(ForeignJob *job)
{
    GBytes *script = job->request->script;
    if (!script ||
        (g_bytes_get_size(script) > 1 && !memcmp(g_bytes_get_data(script, nullptr), "#!", 2)))
        return;
    g_autofree char *named =
        job->shell ? g_strndup(job->shell, strcspn(job->shell, "@,")) : nullptr;
    g_autofree char *shell = named ? g_shell_quote(named) : g_strdup("\"$SHELL\"");
    g_string_append_printf(job->prologue, "set -- %s \"${@:2}\"\n", shell);
}

static bool finish(ForeignJob *job, GError **error)
{
    Request *request = job->request;
    if (!foreign_shape(job, error) ||
        (!request->directory &&
         !request_set(request, FIELD_DIRECTORY, g_get_home_dir(), 0, error)) ||
        (!request_has(request, FIELD_UMASK) && !request_set(request, FIELD_UMASK, "077", 0, error)))
        return false;
    settle_files(job);
    add_variables(job);
    choose_shell(job);
    return foreign_seal(job, error);
}

const Dialect pbs_dialect = {"#PBS", pbs_switches, pbs_read_resources, finish};
