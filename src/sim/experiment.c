#include "sim/experiment.h"

#include <math.h>

/* ---- Shaking ---- */

static Duration longest_delay(const Workload *workload)
{
    double runtime = 0;
    for (guint i = 0; i < workload->jobs->len; i++)
        runtime += (double)workload_job(workload, i)->runtime / workload->jobs->len;
    return CLAMP((Duration)(runtime / 100), 1, MINUTE);
}

Workload *workload_shaken(const Workload *workload, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GHashTable) latest_of_user = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree Time *submits = g_new(Time, workload->jobs->len);
    gint32 longest = (gint32)longest_delay(workload);
    for (guint i = 0; i < workload->jobs->len; i++) {
        const WorkloadJob *job = workload_job(workload, i);
        const char *user = ((const Shape *)workload->shapes->pdata[job->shape])->user;
        const Time *latest = g_hash_table_lookup(latest_of_user, user);
        submits[i] = job->submit + g_rand_int_range(random, 0, longest + 1);
        submits[i] = latest ? MAX(submits[i], *latest) : submits[i];
        for (size_t j = 0; job->details && j < job->details->after_count; j++)
            submits[i] = MAX(submits[i], submits[job->details->after[j].on.parent.id - 1]);
        g_hash_table_insert(latest_of_user, (gpointer)user, &submits[i]);
    }
    return workload_retimed(workload, submits);
}

/* ---- Running ---- */

typedef struct {
    Experiment *experiment;
    uint32_t shake; /* 0 for none */
    Metrics metrics;
    GroupMetrics *groups;
} Run;

typedef struct {
    GArray *runs;
    atomic_uint next;
    atomic_ullong *progress;
} Work;

static void perform(Run *run, atomic_ullong *progress)
{
    Experiment *experiment = run->experiment;
    g_autoptr(Workload) shaken =
        run->shake ? workload_shaken(experiment->workload, run->shake) : nullptr;
    g_autoptr(Replay) replay =
        sim_run(shaken ? shaken : experiment->workload, experiment->machine, progress);
    run->metrics = metrics_measure(replay);
    if (experiment->grouping)
        run->groups = groups_measure(experiment->grouping, replay);
    if (experiment->keeps_replay && !shaken)
        experiment->replay = g_steal_pointer(&replay);
}

static gpointer work_off(gpointer data)
{
    Work *work = data;
    for (guint i; (i = atomic_fetch_add(&work->next, 1)) < work->runs->len;)
        perform(&g_array_index(work->runs, Run, i), work->progress);
    return nullptr;
}

/* The caller's thread takes part, so a single run starts none. */
static void work_side_by_side(Work *work)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (guint i = 1; i < MIN(work->runs->len, g_get_num_processors()); i++)
        g_ptr_array_add(threads, g_thread_new("replay", work_off, work));
    work_off(work);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
}

/* Welford's method. */
typedef struct {
    double count, mean, squares;
} Sample;

static void sample_add(Sample *sample, double value)
{
    double step = value - sample->mean;
    sample->mean += step / ++sample->count;
    sample->squares += step * (value - sample->mean);
}

static double sample_deviation(const Sample *sample)
{
    return sample->count > 1 ? sqrt(sample->squares / (sample->count - 1)) : 0;
}

/* Takes the groups of the experiment's runs, of which the first is not shaken. */
static void sum_up(Experiment *experiment, const Run *runs)
{
    experiment->metrics = runs[0].metrics;
    for (const Figure *figure = figures; figure < figures + FIGURE_COUNT; figure++) {
        Sample sample = {};
        for (int i = 0; i <= experiment->shakes; i++)
            sample_add(&sample, figure_of(&runs[i].metrics, figure));
        G_STRUCT_MEMBER(double, &experiment->mean, figure->offset) = sample.mean;
        G_STRUCT_MEMBER(double, &experiment->deviation, figure->offset) = sample_deviation(&sample);
    }
    if (!experiment->grouping)
        return;
    experiment->groups = runs[0].groups;
    experiment->group_deviations = g_new(double, experiment->grouping->names->len);
    for (guint group = 0; group < experiment->grouping->names->len; group++) {
        Sample sample = {};
        for (int i = 0; i <= experiment->shakes; i++)
            sample_add(&sample, runs[i].groups[group].mean_wait);
        experiment->group_deviations[group] = sample_deviation(&sample);
    }
    for (int i = 1; i <= experiment->shakes; i++)
        g_free(runs[i].groups);
}

void experiments_run(Experiment *const *experiments, size_t count, atomic_ullong *progress)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(Run));
    for (size_t i = 0; i < count; i++)
        for (int shake = 0; shake <= experiments[i]->shakes; shake++)
            g_array_append_vals(runs,
                                &(Run){.experiment = experiments[i], .shake = (uint32_t)shake}, 1);
    work_side_by_side(&(Work){.runs = runs, .progress = progress});
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = &g_array_index(runs, Run, i);
        if (run->shake == 0)
            sum_up(run->experiment, run);
    }
}

void experiment_clear(Experiment *experiment)
{
    replay_free(experiment->replay);
    g_free(experiment->groups);
    g_free(experiment->group_deviations);
}
