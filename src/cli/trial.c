#include "cli/trial.h"

#include "base/json.h"
#include "cli/output.h"
#include "formats/settings_file.h"
#include "model/request.h"
#include "sim/report.h"

#include <unistd.h>

static void trial_free(gpointer data)
{
    Trial *trial = data;
    replay_free(trial->replay);
    settings_unref(trial->machine.settings);
    g_free(trial);
}

Trials *trials_new(const Call *call, GError **error)
{
    int64_t pool_cpus = 0;
    if (!call_integer(call, "cpus", 1, CPUS_MAX, &pool_cpus, error))
        return NULL;
    Trials *trials = g_new(Trials, 1);
    *trials = (Trials){pool_cpus, .trials = g_ptr_array_new_with_free_func(trial_free)};
    return trials;
}

void trials_free(Trials *trials)
{
    if (!trials)
        return;
    g_ptr_array_unref(trials->trials);
    workload_free(trials->workload);
    g_free(trials);
}

bool trials_add(Trials *trials, const char *label, const char *settings_path, const char *preset,
                GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    Settings *settings =
        settings_load(settings_path, &(SettingsOptions){.preset = preset}, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        say("%s", (const char *)warnings->pdata[i]);
    if (!settings)
        return false;
    if (settings->submit_hook)
        say("%s: submit_hook is not run in a simulation", settings_path);
    Trial *trial = g_new0(Trial, 1);
    trial->label = label ? label : settings->policy.preset;
    trial->machine.settings = settings;
    g_ptr_array_add(trials->trials, trial);
    return true;
}

static bool choose_machine(const Trials *trials, Trial *trial, const char *path, GError **error)
{
    if (trials->pool_cpus == 0 && trial->machine.settings->nodes->len > 0)
        return true;
    int64_t cpus = trials->pool_cpus > 0 ? trials->pool_cpus : trials->workload->cpus;
    if (cpus == 0 || cpus > CPUS_MAX)
        return fail(error, ROTA_ERROR_INVALID,
                    "%s does not say how large the machine is%s: give --cpus N, or a settings file "
                    "with nodes",
                    path, trials->workload->flat_widths ? " (it has no usable MaxProcs line)" : "");
    trial->machine = machine_pool(trial->machine.settings, cpus);
    return true;
}

/* ---- The progress bar. It has a thread of its own, so that a replay never reads a clock. ---- */

typedef struct {
    const GPtrArray *trials;
    atomic_uint percent_read;
    atomic_uint rows; /* of the workload; 0 until it is read */
    GAsyncQueue *stop;
} Bar;

static unsigned percent_replayed(const GPtrArray *trials, unsigned rows)
{
    uint64_t started = 0;
    for (guint i = 0; i < trials->len; i++)
        started += atomic_load(&((Trial *)trials->pdata[i])->progress);
    return (unsigned)(100 * started / rows / MAX(1, trials->len));
}

static gpointer draw_bar(gpointer data)
{
    enum { WIDTH = 40, FIRST_DELAY = 500000, PERIOD = 100000 /* microseconds */ };
    Bar *bar = data;
    if (g_async_queue_timeout_pop(bar->stop, FIRST_DELAY))
        return NULL;
    do {
        unsigned rows = atomic_load(&bar->rows);
        unsigned percent =
            rows > 0 ? percent_replayed(bar->trials, rows) : atomic_load(&bar->percent_read);
        g_autofree char *filled = g_strnfill(percent * WIDTH / 100, '#');
        fprintf(stderr, "\r%-9s [%-*s] %3u%%", rows > 0 ? "replaying" : "reading", WIDTH, filled,
                percent);
    } while (!g_async_queue_timeout_pop(bar->stop, PERIOD));
    fputs("\r\033[K", stderr);
    return NULL;
}

/* ---- Running ---- */

typedef struct {
    const Trials *trials;
    atomic_uint next;
} Work;

static gpointer work_off(gpointer data)
{
    Work *work = data;
    for (guint i; (i = atomic_fetch_add(&work->next, 1)) < work->trials->trials->len;) {
        Trial *trial = work->trials->trials->pdata[i];
        trial->replay = sim_run(work->trials->workload, &trial->machine, &trial->progress);
        trial->metrics = metrics_measure(trial->replay);
    }
    return NULL;
}

/* The caller's thread takes part, so a single trial starts none. */
static void run_side_by_side(const Trials *trials)
{
    Work work = {.trials = trials};
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = 1; i < MIN(trials->trials->len, g_get_num_processors()); i++)
        g_ptr_array_add(threads, g_thread_new("replay", work_off, &work));
    work_off(&work);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
}

static bool read_and_replay(Trials *trials, const char *workload_path, Bar *bar, GError **error)
{
    trials->workload = workload_read(workload_path, &bar->percent_read, error);
    if (!trials->workload)
        return false;
    const char *name = g_str_equal(workload_path, "-") ? "standard input" : workload_path;
    for (guint i = 0; i < trials->trials->len; i++)
        if (!choose_machine(trials, trials->trials->pdata[i], name, error))
            return false;
    atomic_store(&bar->rows, trials->workload->rows);
    run_side_by_side(trials);
    return true;
}

bool trials_run(Trials *trials, const char *workload_path, GError **error)
{
    g_autoptr(GAsyncQueue) stop = g_async_queue_new();
    Bar bar = {.trials = trials->trials, .stop = stop};
    bool is_typed = g_str_equal(workload_path, "-") && isatty(STDIN_FILENO);
    GThread *drawing =
        isatty(STDERR_FILENO) && !is_typed ? g_thread_new("progress", draw_bar, &bar) : NULL;
    bool done = read_and_replay(trials, workload_path, &bar, error);
    if (drawing) {
        g_async_queue_push(stop, &bar);
        g_thread_join(drawing);
    }
    return done;
}

json_t *trial_json(const Trial *trial)
{
    json_t *report = json_pack("{so ss}", "name", text_to_json(trial->label), "policy",
                               trial->machine.settings->policy.preset);
    json_object_update_new(report, report_json(trial->replay, &trial->metrics));
    return report;
}
