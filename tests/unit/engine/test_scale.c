/* Very many jobs, on a small stack and with no referee. Nothing here is timed, but at these sizes
 * recursion would overflow, and quadratic work would take hours.
 */
#include "steps.h"

#include <pthread.h>

enum { MANY = 100000, STACK_SIZE = 256 << 10 };

static const Shape one_cpu = {.user = "ann", .queue = "main", .cpus = 1, .nodes = 1, .limit = HOUR};

typedef struct {
    Engine *engine;
    Time now;
    GArray *running; /* JobRef */
    JobRef last_started;
    int starts, finishes[JOB_STATE_COUNT];
} Run;

static void pass(Run *run)
{
    engine_pass(run->engine);
    for (Action action; engine_next_action(run->engine, &action);) {
        if (action.kind == ACTION_FINISH)
            run->finishes[action.state]++;
        if (action.kind != ACTION_START)
            continue;
        JobRef last = run->last_started;
        g_assert_true(action.ref.id > last.id ||
                      (action.ref.id == last.id && action.ref.index > last.index));
        run->last_started = action.ref;
        run->starts++;
        g_array_append_val(run->running, action.ref);
    }
}

static void end_running(Run *run, JobState outcome)
{
    engine_advance(run->engine, run->now += SECOND);
    for (guint i = 0; i < run->running->len; i++)
        engine_end(run->engine, g_array_index(run->running, JobRef, i), outcome, 0);
    g_array_set_size(run->running, 0);
    pass(run);
}

static void run_all(Run *run)
{
    pass(run);
    while (run->running->len > 0)
        end_running(run, JOB_SUCCEEDED);
}

static void add(Run *run, Submission submission)
{
    submission.shape = &one_cpu;
    engine_submit(run->engine, &submission);
}

static void add_chain(Run *run)
{
    for (JobId id = 1; id <= MANY; id++) {
        Prerequisite previous = {.on = {AFTER_SUCCESS, JOB_REF(id - 1)}};
        add(run, (Submission){.id = id, .after = &previous, .after_count = id > 1});
    }
}

static void a_deep_queue_takes_and_finds_every_job(Run *run)
{
    for (JobId id = 1; id <= MANY; id++) {
        add(run, (Submission){.id = id});
        pass(run);
        JobStatus status;
        g_assert_true(engine_status(run->engine, JOB_REF(id), &status));
        g_assert_cmpint(status.state, ==, id <= 4 ? JOB_RUNNING : JOB_QUEUED);
    }
    g_assert_cmpint(engine_main_cause(run->engine, JOB_REF(MANY)), ==, CAUSE_RESOURCES);
    run_all(run);
    g_assert_cmpint(run->finishes[JOB_SUCCEEDED], ==, MANY);
}

static void a_chain_runs_link_by_link(Run *run)
{
    add_chain(run);
    run_all(run);
    g_assert_cmpint(run->finishes[JOB_SUCCEEDED], ==, MANY);
    g_assert_cmpint(run->now, ==, MANY * SECOND);
}

static void a_failure_skips_a_whole_chain(Run *run)
{
    add_chain(run);
    pass(run);
    end_running(run, JOB_FAILED);
    g_assert_cmpint(run->finishes[JOB_SKIPPED], ==, MANY - 1);
}

static void a_fan_in_starts_after_its_last_parent(Run *run)
{
    g_autofree Prerequisite *parents = g_new(Prerequisite, MANY);
    for (JobId id = 1; id <= MANY; id++) {
        add(run, (Submission){.id = id});
        parents[id - 1] = (Prerequisite){.on = {AFTER_SUCCESS, JOB_REF(id)}};
    }
    add(run, (Submission){.id = MANY + 1, .after = parents, .after_count = MANY});
    pass(run);
    g_autoptr(Explanation) why = engine_explain(run->engine, JOB_REF(MANY + 1));
    g_assert_cmpuint(why->blockers->len, ==, 100);
    run_all(run);
    g_assert_cmpint(run->starts, ==, MANY + 1);
    g_assert_cmpint(run->now, ==, (MANY / 4 + 1) * SECOND);
}

static void ten_million_elements_are_expanded_as_they_start(Run *run)
{
    ArrayRange range;
    g_assert_true(array_range_parse("1-10000000%3", &range, nullptr));
    add(run, (Submission){.id = 1, .array = range});
    Prerequisite each = {.on = {AFTER_EACH, JOB_REF(1)}};
    add(run, (Submission){.id = 2, .array = range, .held = true, .after = &each, .after_count = 1});
    pass(run);
    for (int i = 0; i < 100; i++)
        end_running(run, JOB_SUCCEEDED);
    JobStatus status;
    g_assert_true(engine_status(run->engine, (JobRef){1, 10000000}, &status));
    g_assert_cmpint(status.state, ==, JOB_QUEUED);
    g_assert_true(engine_status(run->engine, JOB_REF(1), &status));
    g_assert_cmpint(status.counts[JOB_QUEUED], ==, 10000000 - 303);

    g_assert_true(engine_cancel(run->engine, JOB_REF(2), nullptr));
    g_assert_true(engine_cancel(run->engine, JOB_REF(1), nullptr));
    end_running(run, JOB_FAILED);
    g_assert_cmpint(run->finishes[JOB_CANCELLED], ==, 3 + 2); /* what ran, and the arrays */
    g_assert_false(engine_status(run->engine, JOB_REF(1), &status));
}

typedef struct {
    const char *path;
    void (*body)(Run *run);
} Case;

static void *play(void *data)
{
    const Case *it = data;
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4));
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(JobRef));
    it->body(&(Run){.engine = s->engine, .running = running});
    return nullptr;
}

static void play_on_a_small_stack(gconstpointer data)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    g_assert_cmpint(pthread_attr_setstacksize(&attributes, STACK_SIZE), ==, 0);
    g_assert_cmpint(pthread_create(&thread, &attributes, play, (void *)data), ==, 0);
    g_assert_cmpint(pthread_join(thread, nullptr), ==, 0);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        {"/scale/deep-queue", a_deep_queue_takes_and_finds_every_job},
        {"/scale/chain", a_chain_runs_link_by_link},
        {"/scale/skipped-chain", a_failure_skips_a_whole_chain},
        {"/scale/fan-in", a_fan_in_starts_after_its_last_parent},
        {"/scale/largest-array", ten_million_elements_are_expanded_as_they_start},
    };
    g_test_init(&argc, &argv, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], play_on_a_small_stack);
    return g_test_run();
}
