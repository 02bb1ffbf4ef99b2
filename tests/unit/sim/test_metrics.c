/* The figures, on schedules that are dictated: this file stands in for the engine, so that it can
 * also do what the real one never should, and break a promise. */
#include "engine/engine.h"
#include "fixture.h"
#include "sim/metrics.h"

/* The engine below reads its orders from a job's shape: it starts the job `priority` seconds after
 * it arrives, or never if that is negative, and promises a start after `mem` seconds if that is
 * not 0. */
typedef struct {
    Time at;
    Action action;
} Planned;

struct Engine {
    Time now;
    GArray *plan;
};

Engine *engine_new(Settings *, Time now)
{
    Engine engine = {now, g_array_new(FALSE, FALSE, sizeof(Planned))};
    return g_memdup2(&engine, sizeof engine);
}

void engine_free(Engine *engine)
{
    g_array_unref(engine->plan);
    g_free(engine);
}

void engine_run_lean(Engine *)
{
}

void engine_advance(Engine *engine, Time now)
{
    engine->now = now;
}

bool engine_accepts(const Engine *, const Shape *, GError **)
{
    return true;
}

static void plan(Engine *engine, int64_t seconds, Action action)
{
    Planned planned = {engine->now + seconds * SECOND, action};
    g_array_append_val(engine->plan, planned);
}

void engine_submit(Engine *engine, const Submission *submission)
{
    const Shape *shape = submission->shape;
    JobRef ref = JOB_REF(submission->id);
    if (shape->mem > 0) {
        Time promise = engine->now + shape->mem * SECOND;
        plan(engine, 0, (Action){.kind = ACTION_PROMISE, .ref = ref, .promise = TIME_NEVER});
        plan(engine, 0, (Action){.kind = ACTION_PROMISE, .ref = ref, .promise = promise});
        plan(engine, 0, (Action){.kind = ACTION_PROMISE, .ref = ref, .promise = promise + DAY});
    }
    if (shape->priority >= 0)
        plan(engine, shape->priority, (Action){.kind = ACTION_START, .ref = ref});
}

void engine_end(Engine *engine, JobRef ref, JobState outcome, int)
{
    plan(engine, 0, (Action){.kind = ACTION_FINISH, .ref = ref, .state = outcome});
}

/* No case below has a preemption, a report of progress or an outage. */

void engine_requeue(Engine *, JobRef)
{
    g_assert_not_reached();
}

bool engine_progress(Engine *, JobRef, double, GError **)
{
    g_assert_not_reached();
}

bool engine_drain(Engine *, uint32_t, bool, GError **)
{
    g_assert_not_reached();
}

void engine_resume(Engine *, uint32_t)
{
    g_assert_not_reached();
}

Time engine_pass(Engine *engine)
{
    Time wake = TIME_NEVER;
    for (guint i = 0; i < engine->plan->len; i++) {
        Time at = g_array_index(engine->plan, Planned, i).at;
        wake = at > engine->now ? MIN(wake, at) : wake;
    }
    return wake;
}

bool engine_next_action(Engine *engine, Action *action)
{
    for (guint i = 0; i < engine->plan->len; i++) {
        if (g_array_index(engine->plan, Planned, i).at <= engine->now) {
            *action = g_array_index(engine->plan, Planned, i).action;
            g_array_remove_index(engine->plan, i);
            return true;
        }
    }
    return false;
}

typedef struct {
    int submit, runtime, cpus, wait, promised_wait; /* seconds */
} Dictated;

typedef struct {
    Metrics metrics;
    int64_t promises_made, promises_broken;
} Result;

static Result replay_on_eight_cpus(const Dictated *jobs, size_t count)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const Dictated *job = jobs; job < jobs + count; job++) {
        g_string_append_printf(text, "{\"submit\":%d,\"runtime\":%d,\"cpus\":%d,\"priority\":%d",
                               job->submit, job->runtime, job->cpus, job->wait);
        if (job->promised_wait > 0)
            g_string_append_printf(text, ",\"mem\":%d", job->promised_wait);
        g_string_append(text, "}\n");
    }
    g_autoptr(Workload) workload = workload_from_text(text->str, nullptr);
    g_autoptr(Settings) settings = settings_new();
    Machine machine = machine_pool(settings, 8);
    atomic_ullong progress = 0;
    g_autoptr(Replay) replay = sim_run(workload, &machine, &progress);
    Result result = {metrics_measure(replay), replay->promises_made, replay->promises_broken};
    g_assert_cmpint(progress, ==, result.metrics.jobs);
    return result;
}

static void test_means()
{
    const Dictated jobs[] = {
        {.submit = 0, .runtime = 1, .cpus = 9},
        {.submit = 100, .runtime = 1, .cpus = 1, .wait = 4},
        {.submit = 100, .runtime = 2, .cpus = 2, .wait = 28},
        {.submit = 110, .runtime = 50, .cpus = 8, .wait = 40},
    };
    Metrics metrics = replay_on_eight_cpus(jobs, G_N_ELEMENTS(jobs)).metrics;
    g_assert_cmpint(metrics.jobs, ==, 3);
    g_assert_cmpint(metrics.skipped, ==, 1);
    g_assert_cmpfloat(metrics.mean_wait, ==, 24);
    g_assert_cmpfloat(metrics.max_wait, ==, 40);
    g_assert_cmpfloat(metrics.wide_mean_wait, ==, 34);
    g_assert_cmpfloat_with_epsilon(metrics.mean_bounded_slowdown, (1 + 3 + 1.8) / 3, 1e-12);
    g_assert_cmpfloat(metrics.makespan, ==, 100);
    g_assert_cmpfloat_with_epsilon(metrics.utilization, 405.0 / 800, 1e-12);
}

static void test_percentile_is_the_nearest_rank()
{
    const int cases[][2] = {{1, 1}, {99, 99}, {100, 99}, {101, 100}, {250, 248}, {300, 297}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int count = cases[i][0];
        g_autofree Dictated *jobs = g_new(Dictated, count);
        for (int job = 0; job < count; job++) /* waits of 1 to `count`, shuffled */
            jobs[job] = (Dictated){.runtime = 1, .cpus = 1, .wait = job * 7 % count + 1};
        g_assert_cmpfloat(replay_on_eight_cpus(jobs, count).metrics.p99_wait, ==, cases[i][1]);
    }
}

static void test_no_time_passes()
{
    Metrics metrics = replay_on_eight_cpus(&(Dictated){.cpus = 1}, 1).metrics;
    g_assert_cmpfloat(metrics.utilization, ==, 0);
    g_assert_cmpfloat(metrics.wide_mean_wait, ==, 0);
    g_assert_cmpfloat(replay_on_eight_cpus(&(Dictated){.cpus = 9}, 1).metrics.mean_wait, ==, 0);
}

static void test_a_breach_is_seen_though_the_engine_hides_it()
{
    const Dictated jobs[] = {
        {.cpus = 1, .promised_wait = 10, .wait = 9},
        {.cpus = 1, .promised_wait = 10, .wait = 10},
        {.cpus = 1, .promised_wait = 10, .wait = 11},
        {.cpus = 1, .promised_wait = 10, .wait = -1},
    };
    Result result = replay_on_eight_cpus(jobs, G_N_ELEMENTS(jobs));
    g_assert_cmpint(result.promises_made, ==, 4);
    g_assert_cmpint(result.promises_broken, ==, 2);
    g_assert_cmpint(result.metrics.skipped, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/metrics/means", test_means);
    g_test_add_func("/metrics/percentile", test_percentile_is_the_nearest_rank);
    g_test_add_func("/metrics/no-time-passes", test_no_time_passes);
    g_test_add_func("/metrics/breach", test_a_breach_is_seen_though_the_engine_hides_it);
    return g_test_run();
}
