/* sim.c - `rota sim`, `rota compare` and `rota generate`: the commands that need no daemon to
 * schedule jobs. */
#include "cli/output.h"
#include "cli/trial.h"
#include "model/request.h"
#include "sim/generate.h"
#include "sim/html.h"
#include "sim/report.h"

#include <errno.h>
#include <sys/stat.h>

/* ---- sim ---- */

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static void write_jobs(const Call *, const Trial *trial, FILE *out)
{
    report_jobs(trial->experiment.replay, out);
}

static void write_html(const Call *call, const Trial *trial, FILE *out)
{
    const char *path = call->operands[0], *config = call_value(call, "config");
    g_autofree char *workload =
        g_path_get_basename(g_str_equal(path, "-") ? "standard input" : path);
    g_autofree char *file = config ? g_path_get_basename(config) : nullptr;
    g_autofree char *settings =
        file ? g_strdup_printf("%s (%s)", file, trial->label) : g_strdup(trial->label);
    html_write(trial->experiment.replay, &trial->experiment.metrics, workload, settings, out);
}

/* The options that name a file to write, or - for standard output. */
static const struct {
    const char *option;
    void (*write)(const Call *call, const Trial *trial, FILE *out);
} outputs[] = {{"jobs", write_jobs}, {"html", write_html}};

static bool check_sim_options(const Call *call, GError **error)
{
    const char *preset = call_value(call, "policy");
    const char *workload = g_str_equal(call->operands[0], "-") ? "/dev/stdin" : call->operands[0];
    if (preset && !policy_find(preset, error))
        return blame_usage(error, "policy");
    if (call_has(call, "jobs") &&
        g_strcmp0(call_value(call, "jobs"), call_value(call, "html")) == 0)
        return fail_usage(error,
                          "--jobs and --html would mix their output: give each its own file");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        const char *option = outputs[i].option, *path = call_value(call, option);
        if (g_strcmp0(path, "-") == 0 && call_has(call, "json"))
            return fail_usage(error, "--json and --%s - would mix their output: give --%s a file",
                              option, option);
        if (is_same_file(path, workload) || is_same_file(path, call_value(call, "config")))
            return fail_usage(error, "--%s would overwrite %s, which is read: name another file",
                              option, path);
    }
    return true;
}

static bool write_outputs(const Call *call, const Trial *trial, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++) {
        const char *path = call_value(call, outputs[i].option);
        if (!path)
            continue;
        FILE *out = g_str_equal(path, "-") ? stdout : fopen(path, "we");
        if (out)
            outputs[i].write(call, trial, out);
        bool written = out && !ferror(out);
        if (out != stdout && (!out || fclose(out) != 0 || !written))
            return fail(error, ROTA_ERROR_SYSTEM, "cannot write %s: %s", path, g_strerror(errno));
    }
    return true;
}

static bool writes_to_stdout(const Call *call)
{
    return g_strcmp0(call_value(call, "jobs"), "-") == 0 ||
           g_strcmp0(call_value(call, "html"), "-") == 0;
}

static bool run_sim(Call *call, GError **error)
{
    g_autoptr(Trials) trials = trials_new(call, error);
    if (!trials || !check_sim_options(call, error))
        return false;
    trials->shows_figures = !writes_to_stdout(call);
    if (!trials_add(trials, nullptr, call_value(call, "config"), call_value(call, "policy"),
                    error) ||
        !trials_run(trials, call->operands[0], error))
        return false;

    const Trial *trial = trial_at(trials, 0);
    const Metrics *metrics = &trial->experiment.metrics;
    if (call_has(call, "json"))
        print_json(trial_json(trial));
    else if (trials->shows_figures)
        trials_print(trials, false);
    else if (metrics->skipped > 0 || metrics->jobs == 0)
        say("%" G_GINT64_FORMAT " jobs ran and %" G_GINT64_FORMAT
            " were skipped; to see why, write to a file in place of -",
            metrics->jobs, metrics->skipped);
    return write_outputs(call, trial, error);
}

const Command sim_command = {
    .name = "sim",
    .operands = "WORKLOAD",
    .summary = "replay a workload on the real engine, in virtual time",
    .details =
        "WORKLOAD is an SWF log, a PBS or Torque accounting log, JSON Lines, or the output of\n"
        "sacct -P, condor_history -long or rota history --expand --json. It may be gzipped;\n"
        "- is standard input.\n"
        "A line of JSON is a job request with its user, submit time and run time:\n\n"
        "  {\"id\": 1, \"user\": \"ann\", \"submit\": 0, \"runtime\": 95, \"cpus\": 4, "
        "\"time\": 120}\n\n"
        "Examples:\n"
        "  rota sim KTH-SP2.swf.gz --policy easy\n"
        "  rota sim jobs.jsonl --config rota.yaml --jobs starts.csv",
    .options =
        (const Option[]){
            {"config", 0, "FILE", "settings, as in rota.yaml"},
            {"policy", 0, "NAME", "a preset, in place of the settings' policy"},
            OPTION_POOL,
            {"jobs", 0, "OUT.csv", "write a row for each job that ran; - is standard output"},
            {"html", 0, "OUT.html",
             "write a page with the schedule and charts; it needs no network"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_sim,
};

/* ---- compare ---- */

/* A preset's name wins over a file of that name, which can be written ./NAME. */
static bool add_contender(Trials *trials, const Call *call, const char *name, GError **error)
{
    bool is_file = strpbrk(name, "./") || g_file_test(name, G_FILE_TEST_EXISTS);
    if (is_file && !policy_find(name, nullptr))
        return trials_add(trials, name, name, nullptr, error);
    if (!policy_find(name, error))
        return blame_usage(error, nullptr);
    return trials_add(trials, name, call_value(call, "config"), name, error);
}

/* Settings that refuse the awkward jobs would otherwise look best. */
static void warn_of_unlike_jobs(const Trials *trials)
{
    int64_t most = 0;
    for (guint i = 0; i < trials->trials->len; i++)
        most = MAX(most, trial_at(trials, i)->experiment.metrics.jobs);
    for (guint i = 0; i < trials->trials->len; i++) {
        const Trial *trial = trial_at(trials, i);
        if (trial->experiment.metrics.jobs < most)
            say("warning: %s ran %" G_GINT64_FORMAT " of the %" G_GINT64_FORMAT
                " jobs that another ran, so their figures are not alike; 'rota sim' says why jobs "
                "were skipped",
                trial->label, trial->experiment.metrics.jobs, most);
    }
}

static bool run_compare(Call *call, GError **error)
{
    g_autoptr(Trials) trials = trials_new(call, error);
    int64_t shakes = SHAKES_DEFAULT;
    if (!trials || !call_integer(call, "shakes", 0, 1000, &shakes, error))
        return false;
    trials->shakes = (int)shakes;
    bool has_preset = call->operand_count == 1;
    for (int i = 1; i < call->operand_count; i++) {
        if (!add_contender(trials, call, call->operands[i], error))
            return false;
        has_preset |= policy_find(call->operands[i], nullptr) != nullptr;
    }
    if (call_has(call, "config") && !has_preset)
        return fail_usage(error, "--config is for presets, and none is named: list the file with "
                                 "the others to compare it");
    static const char *const usual[] = {USUAL_PRESETS};
    for (size_t i = 0; call->operand_count == 1 && i < G_N_ELEMENTS(usual); i++)
        if (!add_contender(trials, call, usual[i], error))
            return false;
    if (!trials_run(trials, call->operands[0], error))
        return false;

    if (call_has(call, "json")) {
        json_t *reports = json_array();
        for (guint i = 0; i < trials->trials->len; i++)
            json_array_append_new(reports, trial_json(trials->trials->pdata[i]));
        print_json(reports);
    } else {
        trials_print(trials, true);
    }
    warn_of_unlike_jobs(trials);
    return true;
}

const Command compare_command = {
    .name = "compare",
    .operands = "WORKLOAD [PRESET|SETTINGS...]",
    .summary = "replay a workload under several policies, side by side",
    .details = "With none named, it compares the seven presets that suit any workload.\n\n"
               "Examples:\n"
               "  rota compare KTH-SP2.swf.gz fcfs easy balanced\n"
               "  rota compare jobs.jsonl today.yaml proposed.yaml",
    .options =
        (const Option[]){
            {"config", 0, "FILE", "the settings under which the presets run"},
            OPTION_POOL,
            {"shakes", 0, "N", "replays with shaken arrivals, for error bars (default: 8)"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_compare,
};

/* ---- generate ---- */

static bool read_load(const char *text, double *load, GError **error)
{
    char *end;
    *load = g_ascii_strtod(text, &end);
    return (!*end && *load >= 0.01 && *load <= 10) ||
           fail_usage(error, "--load: '%s' is not a number from 0.01 to 10, like 0.85", text);
}

static bool run_generate(Call *call, GError **error)
{
    Recipe recipe = {.jobs = 5000, .cpus = 128, .load = 0.8};
    int64_t seed = 1;
    const char *load = call_value(call, "load");
    if (!call_integer(call, "seed", 0, G_MAXUINT32, &seed, error) ||
        !call_integer(call, "jobs", 1, WORKLOAD_ROWS_MAX, &recipe.jobs, error) ||
        !call_integer(call, "cpus", 1, CPUS_MAX, &recipe.cpus, error) ||
        (load && !read_load(load, &recipe.load, error)))
        return false;
    recipe.seed = (uint32_t)seed;
    generate_workload(&recipe, stdout);
    return true;
}

const Command generate_command = {
    .name = "generate",
    .summary = "make up a workload, as JSON Lines",
    .details = "Example:\n"
               "  rota generate --cpus 64 --load 0.9 | rota compare - --cpus 64",
    .options =
        (const Option[]){
            {"seed", 0, "N", "the same seed gives the same workload (default: 1)"},
            {"jobs", 0, "N", "how many (default: 5000)"},
            {"cpus", 'c', "N", "the size of the machine that it is for (default: 128)"},
            {"load", 0, "F", "the work that arrives, as a share of capacity (default: 0.8)"},
            {},
        },
    .run = run_generate,
};
