#include "cli/trial.h"

#include "base/json.h"
#include "cli/output.h"
#include "formats/settings_file.h"
#include "formats/user_file.h"
#include "model/request.h"
#include "sim/report.h"

static void trial_free(gpointer data)
{
    Trial *trial = data;
    experiment_clear(&trial->experiment);
    g_free(trial->settings_text);
    settings_unref(trial->machine.settings);
    g_free(trial);
}

Trials *trials_new(const Call *call, GError **error)
{
    int64_t pool_cpus = 0;
    if (!call_integer(call, "cpus", 1, CPUS_MAX, &pool_cpus, error))
        return nullptr;
    Trials *trials = g_new(Trials, 1);
    *trials = (Trials){pool_cpus, .shows_figures = true,
                       .trials = g_ptr_array_new_with_free_func(trial_free)};
    return trials;
}

void trials_free(Trials *trials)
{
    if (!trials)
        return;
    g_ptr_array_unref(trials->trials);
    grouping_free(trials->grouping);
    workload_free(trials->workload);
    g_free(trials);
}

bool trials_add(Trials *trials, const char *label, const char *settings_path, const char *preset,
                GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) text = settings_path
                                  ? user_file_read(settings_path, SETTINGS_SIZE_MAX, error)
                                  : g_string_new(nullptr);
    if (!text)
        return false;
    Settings *settings =
        settings_parse(settings_path ? settings_path : "rota.yaml", text->str, text->len,
                       &(SettingsOptions){.preset = preset}, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        say("%s", (const char *)warnings->pdata[i]);
    if (!settings)
        return false;
    if (settings->submit_hook)
        say("%s: submit_hook is not run in a simulation", settings_path);
    Trial *trial = g_new0(Trial, 1);
    trial->label = label ? label : settings->policy.preset;
    trial->machine.settings = settings;
    trial->settings_text = g_strdup(text->str);
    g_ptr_array_add(trials->trials, trial);
    return true;
}

static bool choose_machine(Trials *trials, Trial *trial, const char *path, GError **error)
{
    const Workload *workload = trials->workload;
    if (trials->pool_cpus == 0 && trial->machine.settings->nodes->len > 0)
        return true;
    int64_t cpus = trials->pool_cpus > 0 ? trials->pool_cpus : workload->cpus;
    if (cpus == 0 && workload->is_history)
        cpus = trials->peak_cpus =
            trials->peak_cpus > 0 ? trials->peak_cpus : workload_peak_cpus(workload);
    if (cpus == 0 || cpus > CPUS_MAX)
        return fail(error, ROTA_ERROR_INVALID,
                    "%s does not say how large the machine is%s: give --cpus N, or a settings file "
                    "with nodes",
                    path,
                    workload->is_log && !workload->is_history ? " (it has no usable MaxProcs line)"
                                                              : "");
    trial->machine = machine_pool(trial->machine.settings, cpus);
    return true;
}

bool trials_read(Trials *trials, const char *workload_path, Bar *bar, GError **error)
{
    trials->workload = workload_read(workload_path, &bar->percent_read, error);
    if (!trials->workload)
        return false;
    const char *name = g_str_equal(workload_path, "-") ? "standard input" : workload_path;
    for (guint i = 0; i < trials->trials->len; i++)
        if (!choose_machine(trials, trial_at(trials, i), name, error))
            return false;
    return true;
}

void trials_note_machine(const Trials *trials)
{
    if (trials->peak_cpus > 0)
        say("the machine is a pool of %" G_GINT64_FORMAT
            " cpus, the most that the log shows busy at "
            "once; --cpus or a settings file with nodes sets another",
            trials->peak_cpus);
}

static bool read_and_replay(Trials *trials, const char *workload_path, GError **error)
{
    g_autoptr(Bar) bar = bar_new(workload_path);
    if (!trials_read(trials, workload_path, bar, error))
        return false;
    if (trials->shows_figures)
        trials->grouping = grouping_new(trials->workload);
    guint count = trials->trials->len;
    g_autofree Experiment **experiments = g_new(Experiment *, count);
    for (guint i = 0; i < count; i++) {
        Trial *trial = trial_at(trials, i);
        trial->experiment = (Experiment){trials->workload, &trial->machine, trials->grouping,
                                         trials->shakes, .keeps_replay = true};
        experiments[i] = &trial->experiment;
    }
    atomic_store(&bar->total, (uint64_t)trials->workload->rows * count * (trials->shakes + 1));
    experiments_run(experiments, count, &bar->done);
    return true;
}

bool trials_run(Trials *trials, const char *workload_path, GError **error)
{
    if (!read_and_replay(trials, workload_path, error))
        return false;
    trials_note_machine(trials);
    return true;
}

static json_t *groups_json(const Experiment *experiment, Axis axis)
{
    const Grouping *grouping = experiment->grouping;
    json_t *list = json_array();
    for (guint i = grouping->first[axis]; i < grouping->first[axis + 1]; i++) {
        const GroupMetrics *group = &experiment->groups[i];
        if (group->jobs == 0)
            continue;
        json_t *deviation =
            experiment->shakes > 0 ? json_real(experiment->group_deviations[i]) : json_null();
        json_t *entry = json_pack(
            "{so sI sf so sf sf sf sf}", "name", text_to_json(grouping->names->pdata[i]), "jobs",
            (json_int_t)group->jobs, "mean_wait", group->mean_wait, "mean_wait_deviation",
            deviation, "max_wait", group->max_wait, "mean_bounded_slowdown",
            group->mean_bounded_slowdown, "cpu_time", group->cpu_time, "share", group->share);
        if (axis == BY_USER)
            json_object_update_new(entry, account_json(&group->account));
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *trial_json(const Trial *trial)
{
    static const char *const axis_keys[AXIS_COUNT] = {"by_width", "by_length", "by_user"};
    const Experiment *experiment = &trial->experiment;
    json_t *report = json_pack("{so ss}", "name", text_to_json(trial->label), "policy",
                               trial->machine.settings->policy.preset);
    json_object_update_new(report, report_json(experiment->replay, &experiment->metrics));
    if (experiment->shakes > 0)
        json_object_set_new(report, "deviation", figures_json(&experiment->deviation));
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        json_object_set_new(report, axis_keys[axis], groups_json(experiment, axis));
    return report;
}
