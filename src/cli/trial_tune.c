/* trial_tune.c - `rota tune`. */
#include "base/json.h"
#include "cli/output.h"
#include "cli/trial.h"
#include "sim/report.h"
#include "sim/tune.h"

#define DEFAULT_AIM "mean_bounded_slowdown"
#define DEFAULT_TRIES 60

/* Without these, the best mean is had by starving a few. */
static const char *const default_limits[] = {"max_wait=1.25x", "wide_mean_wait=1.25x"};

static const char *const verdict_names[] = {
    [TUNE_BETTER] = "better",
    [TUNE_NO_BETTER] = "no_better",
    [TUNE_UNCONFIRMED] = "unconfirmed",
    [TUNE_INFEASIBLE] = "infeasible",
};

static bool add_limit(GArray *limits, const char *text, GError **error)
{
    Limit limit;
    if (!limit_parse(text, &limit, error))
        return blame_usage(error, "limit");
    g_array_append_val(limits, limit);
    return true;
}

static bool read_task(const Call *call, TuneTask *task, GArray *limits, GError **error)
{
    const char *aim = call_value(call, "aim");
    if (!(task->aim = figure_find(aim ? aim : DEFAULT_AIM, error)))
        return blame_usage(error, "aim");
    for (guint i = 0; i < call->options->len; i++) {
        const GivenOption *given = &g_array_index(call->options, GivenOption, i);
        if (g_str_equal(given->option->name, "limit") && !add_limit(limits, given->value, error))
            return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(default_limits) && !call_has(call, "limit"); i++)
        add_limit(limits, default_limits[i], nullptr);
    task->limits = (const Limit *)limits->data;
    task->limit_count = limits->len;
    int64_t tries = DEFAULT_TRIES;
    bool done = call_integer(call, "tries", 1, 10000, &tries, error);
    task->tries = (int)tries;
    return done;
}

static char *limit_text(const Limit *limit)
{
    const Figure *figure = limit->figure;
    const char *sign = figure->unit == UNIT_SHARE ? ">=" : "<=";
    return limit->is_relative ? g_strdup_printf("%s%s%gx", figure->key, sign, limit->bound)
                              : g_strdup_printf("%s%s%s", figure->key, sign,
                                                figure_text(figure->unit, limit->bound).text);
}

static char *verdict_text(const Tuning *tuning)
{
    g_autofree char *broken = tuning->broken ? limit_text(tuning->broken) : nullptr;
    g_autofree char *fault =
        broken ? g_strconcat("does not keep ", broken, nullptr) : g_strdup("is not clearly better");
    switch (tuning->verdict) {
    case TUNE_BETTER:
        return g_strdup_printf("Changed: %s", tuning->changes);
    case TUNE_NO_BETTER:
        return g_strdup("Unchanged: no settings that were tried do better within the limits");
    case TUNE_UNCONFIRMED:
        return g_strdup_printf("Unchanged: the best of the search (%s) %s on the last third",
                               tuning->changes, fault);
    default:
        return g_strdup_printf("no settings were found that keep the limits: the nearest (%s) %s; "
                               "loosen a --limit, or add --tries",
                               *tuning->changes ? tuning->changes : "the current ones", fault);
    }
}

static const char *advised_text(const TuneTask *task, const Tuning *tuning)
{
    return tuning->verdict == TUNE_BETTER ? tuning->text : task->text;
}

static json_t *showing_json(const Showing *showing)
{
    return json_pack("{so so so}", "searched", figures_json(&showing->searched), "judged",
                     figures_json(&showing->mean), "deviation", figures_json(&showing->deviation));
}

static json_t *tuning_json(const TuneTask *task, const Tuning *tuning)
{
    json_t *limits = json_array();
    for (size_t i = 0; i < task->limit_count; i++) {
        g_autofree char *limit = limit_text(&task->limits[i]);
        json_array_append_new(limits, json_string(limit));
    }
    const char *settings =
        tuning->verdict == TUNE_INFEASIBLE ? nullptr : advised_text(task, tuning);
    return json_pack("{ss ss so si si si ss so so so}", "verdict", verdict_names[tuning->verdict],
                     "aim", task->aim->key, "limits", limits, "tried", tuning->tried,
                     "searched_jobs", (int)tuning->searched_jobs, "judged_jobs",
                     (int)tuning->judged_jobs, "changes", tuning->changes, "current",
                     showing_json(&tuning->current), "found", showing_json(&tuning->found),
                     "settings", text_to_json(settings));
}

static void print_cell(const Showing *showing, const Figure *figure)
{
    double mean = figure_of(&showing->mean, figure);
    printf("%10s%s", figure_text(figure->unit, mean).text,
           deviation_text(mean, figure_of(&showing->deviation, figure)).text);
}

/* The findings are comments, so that all of the output is a rota.yaml. */
static void print_tuning(const TuneTask *task, const Tuning *tuning, const char *verdict)
{
    printf("# rota tune: best %s", task->aim->key);
    for (size_t i = 0; i < task->limit_count; i++) {
        g_autofree char *limit = limit_text(&task->limits[i]);
        printf("%s%s", i == 0 ? ", with " : " and ", limit);
    }
    printf("\n# Tried %d settings on the first %u jobs, and judged on the last %u:\n#\n",
           tuning->tried, tuning->searched_jobs, tuning->judged_jobs);
    printf("# %-22s%10s%16s\n", "", "current", "best found");
    for (const Figure *figure = figures; figure < figures + FIGURE_COUNT; figure++) {
        printf("# %-22s", figure->label);
        print_cell(&tuning->current, figure);
        print_cell(&tuning->found, figure);
        putchar('\n');
    }
    const char *text = advised_text(task, tuning);
    printf("#\n# %s\n%s", verdict, g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text);
}

static Tuning *read_and_tune(Trials *trials, TuneTask *task, const char *path, GError **error)
{
    g_autoptr(Bar) bar = bar_new(path);
    if (!trials_read(trials, path, bar, error))
        return nullptr;
    task->workload = trials->workload;
    task->machine = &trial_at(trials, 0)->machine;
    atomic_store(&bar->total, tune_work(task));
    return tune_run(task, &bar->done, error);
}

static bool run_tune(Call *call, GError **error)
{
    g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(Limit));
    g_autoptr(Trials) trials = trials_new(call, error);
    TuneTask task = {};
    const char *path = call_value(call, "config");
    if (!trials || !read_task(call, &task, limits, error) ||
        !trials_add(trials, nullptr, path, nullptr, error))
        return false;
    task.path = path ? path : "rota.yaml";
    task.text = trial_at(trials, 0)->settings_text;
    g_autoptr(Tuning) tuning = read_and_tune(trials, &task, call->operands[0], error);
    if (!tuning)
        return false;
    trials_note_machine(trials);
    if (tally_skipped(&trials->workload->tally) > 0)
        say("%" G_GINT64_FORMAT " of the log's jobs cannot be replayed; rota sim says why",
            tally_skipped(&trials->workload->tally));

    g_autofree char *verdict = verdict_text(tuning);
    if (call_has(call, "json"))
        print_json(tuning_json(&task, tuning));
    else if (tuning->verdict != TUNE_INFEASIBLE)
        print_tuning(&task, tuning, verdict);
    return tuning->verdict != TUNE_INFEASIBLE || fail(error, ROTA_ERROR_REFUSED, "%s", verdict);
}

const Command tune_command = {
    .name = "tune",
    .operands = "WORKLOAD",
    .summary = "search for settings that suit a workload, and print them",
    .details =
        "It searches on the first two thirds of the workload, and changes the settings only\n"
        "if the gain holds on the last third. A FIGURE is mean_wait, p99_wait, max_wait,\n"
        "wide_mean_wait, mean_bounded_slowdown, utilization or makespan. A bound like 1.25x\n"
        "is a multiple of the figure under the current settings.\n\n"
        "Examples:\n"
        "  rota tune accounting.log --config rota.yaml > tuned.yaml\n"
        "  rota tune KTH-SP2.swf.gz --aim mean_wait --limit max_wait=4d",
    .options =
        (const Option[]){
            {"config", 0, "FILE", "the current settings"},
            OPTION_POOL,
            {"aim", 0, "FIGURE", "what to improve (default: " DEFAULT_AIM ")"},
            {"limit", 0, "FIGURE=BOUND",
             "no worse than this; may be repeated (default: max_wait=1.25x, wide_mean_wait=1.25x)"},
            {"tries", 0, "N", "the most settings to try (default: " G_STRINGIFY(DEFAULT_TRIES) ")"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_tune,
};
