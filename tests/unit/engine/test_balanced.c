/* The default policy: its forecasts, who may pass a promise, and fairness between users. */
#include "engine/order/history.h"
#include "scenario.h"

#define FOUR_CPUS "nodes: [{name: n, cpus: 4}]\n"
enum { AN_HOUR = 3600, TEN_DAYS = 240 * AN_HOUR };

/* ---- Forecasts ---- */

typedef struct {
    History history;
    Pace pace;
} Past;

static double forecast(const Past *past, Ask ask)
{
    Shape shape = ask_shape(&ask);
    return history_forecast(&past->history, &past->pace, &shape, &(Evidence){}) / SECOND;
}

static void record(Past *past, int times, Ask ask)
{
    Shape shape = ask_shape(&ask);
    for (int i = 0; i < times; i++)
        history_record(&past->history, &past->pace, &shape, ask.runtime * SECOND,
                       forecast(past, ask) * SECOND);
}

static void test_forecast_follows_runs_of_the_same_limit()
{
    Past past = {};
    g_assert_cmpfloat(forecast(&past, (Ask){.limit = 800}), ==, 100);
    for (int i = 0; i < 20; i++) {
        record(&past, 1, (Ask){.limit = 800, .runtime = 20});
        record(&past, 1, (Ask){.limit = 900, .runtime = 400});
    }
    g_assert_cmpfloat(forecast(&past, (Ask){.limit = 800}), <, 100);
    g_assert_cmpfloat(forecast(&past, (Ask){.limit = 900}), >, 350);
    g_assert_cmpfloat(forecast(&past, (Ask){.limit = 5}), ==, 5);
}

static void test_forecast_without_limit_or_history_is_the_typical_run()
{
    Past others = {};
    record(&others, 1, (Ask){.runtime = 10});
    record(&others, 1, (Ask){.runtime = 30});
    g_assert_cmpfloat_with_epsilon(forecast(&(Past){.pace = others.pace}, (Ask){}), 20, 1e-9);
}

static void test_decoys_do_not_hide_long_runs()
{
    Ask decoy = {.limit = 10000, .runtime = 1}, real = {.limit = 10000, .runtime = 9000};
    Past past = {.pace = {.mean = 5000.0 * SECOND, .count = 3000}};
    record(&past, HISTORY_LENGTH, decoy);
    g_assert_cmpfloat(forecast(&past, real), <, 200);
    for (int round = 0; round < 3; round++) {
        record(&past, 1, real);
        record(&past, HISTORY_LENGTH, decoy);
    }
    g_assert_cmpfloat(forecast(&past, real), >, 3000);
}

/* ---- Passing a promise ---- */

/* One cpu is idle until 1000, when the job that is returned could have all four. */
static JobId block_a_wide_job(Scenario *s)
{
    submit(s, (Ask){.user = "ann", .cpus = 3, .limit = 1000});
    run_until(s, 0);
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 800});
    run_until(s, 0);
    return wide;
}

static void test_margin_is_not_waited_for()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    JobId wide = block_a_wide_job(s);
    run_until_idle(s);
    g_assert_cmpint(promised_at(s, wide), ==, 1000 + 1000 + 4 * 100);
    g_assert_cmpint(started_at(s, wide), ==, 1000);
}

static void test_margin_is_at_most_three_waits()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    submit(s, (Ask){.cpus = 4, .limit = 10});
    run_until(s, 0);
    JobId long_job = submit(s, (Ask){.limit = TEN_DAYS});
    run_until_idle(s);
    g_assert_cmpint(promised_at(s, long_job), ==, 40);
}

static void test_quick_job_passes_the_plan()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    JobId wide = block_a_wide_job(s);
    run_until(s, 900);
    JobId quick = submit(s, (Ask){.user = "cy", .limit = 400, .runtime = 150});
    run_until_idle(s);
    g_assert_cmpint(started_at(s, quick), ==, 900);
    g_assert_cmpint(started_at(s, wide), ==, 1050);
}

static void test_slow_job_does_not_pass_the_plan()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    JobId wide = block_a_wide_job(s);
    run_until(s, 990);
    JobId slow = submit(s, (Ask){.user = "cy", .limit = 1400}); /* it would keep the promise */
    run_until_idle(s);
    g_assert_cmpint(started_at(s, wide), ==, 1000);
    g_assert_cmpint(started_at(s, slow), ==, 1800);
}

static void test_quick_job_does_not_pass_the_promise()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    JobId wide = block_a_wide_job(s);
    JobId quick = submit(s, (Ask){.user = "cy", .limit = 2401, .runtime = 1});
    JobId fits = submit(s, (Ask){.user = "di", .limit = 2400, .runtime = 1});
    run_until_idle(s);
    g_assert_cmpint(started_at(s, fits), ==, 0);
    g_assert_cmpint(started_at(s, quick), >, started_at(s, wide));
}

static void test_heavy_user_does_not_pass_others()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    JobId wide = block_a_wide_job(s);
    run_until(s, 900);
    JobId quick = submit(s, (Ask){.user = "ann", .limit = 400, .runtime = 150});
    run_until_idle(s);
    g_assert_cmpint(started_at(s, wide), ==, 1000);
    g_assert_cmpint(started_at(s, quick), ==, 1800);
}

static void test_new_promise_is_planned_at_once()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    submit(s, (Ask){.cpus = 3, .limit = 1000});
    run_until(s, 0);
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 800});
    submit(s, (Ask){.limit = 2000});
    run_until(s, 0);
    JobStatus status;
    g_assert_true(engine_status(s->engine, JOB_REF(wide), &status));
    g_assert_cmpint(status.planned_start, ==, 1000 * SECOND);
    g_assert_cmpuint(s->running->len, ==, 1);
}

static void test_lone_user_passes_own_long_job()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    submit(s, (Ask){.cpus = 4, .limit = 60});
    run_until(s, 0);
    JobId long_job = submit(s, (Ask){.cpus = 4, .limit = AN_HOUR});
    run_until(s, 1);
    JobId quick = submit(s, (Ask){.cpus = 4, .limit = 10});
    run_until_idle(s);
    g_assert_cmpint(started_at(s, quick), ==, 60);
    g_assert_cmpint(started_at(s, long_job), ==, 70);
}

/* ---- Fairness ---- */

/* Cpus come free one at a time, every quarter of an hour. */
static void queue_backlog(Scenario *s, int users, int kinds)
{
    static const char *const names[] = {"ann", "bob", "cy"};
    for (int i = 1; i < 4; i++)
        submit(s, (Ask){.limit = i * AN_HOUR / 4});
    run_until(s, 0);
    for (int i = 0; i < 2000; i++)
        submit(s,
               (Ask){.user = names[i % users], .limit = AN_HOUR + i % kinds, .runtime = AN_HOUR});
}

/* At which freeing a job of di's starts. */
static int freeings_until_start(Scenario *s, int arrival, int limit)
{
    run_up_to(s, arrival);
    JobId job = submit(s, (Ask){.user = "di", .limit = limit, .runtime = AN_HOUR});
    run_until(s, arrival + 4 * AN_HOUR);
    g_assert_cmpint(started_at(s, job), !=, NOT_YET);
    return (started_at(s, job) - arrival) / (AN_HOUR / 4) + 1;
}

/* After her first job she is a light user, but no longer a newcomer. */
static void assert_light_user_served_within(Scenario *s, int freeings)
{
    const int limits[] = {0, AN_HOUR, 5 * AN_HOUR, TEN_DAYS};
    for (int i = 0; i < 8; i++) {
        int arrival = TEN_DAYS + i * 5 * AN_HOUR + i % 2; /* on a freeing, or just after */
        g_assert_cmpint(freeings_until_start(s, arrival, limits[i / 2]), <=, freeings);
    }
}

static void test_backlog_yields_by_the_second_freeing(gconstpointer kinds)
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    queue_backlog(s, 1, GPOINTER_TO_INT(kinds));
    assert_light_user_served_within(s, 2);
}

static void test_two_backlogs_yield_within_three_hours()
{
    g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
    queue_backlog(s, 2, 1);
    assert_light_user_served_within(s, 12);
}

/* Short jobs arrive faster than they can run, from the long job's owner or from another. */
static void test_flood_of_short_jobs_starves_nothing(gconstpointer flooder)
{
    for (int limited = 0; limited <= 1; limited++) {
        g_autoptr(Scenario) s = scenario_new(FOUR_CPUS);
        JobId long_job = 0;
        for (int now = 0; now < 600; now += 2) {
            submit(s, (Ask){.user = flooder, .limit = 20 * limited, .runtime = 10});
            if (now == 100)
                long_job = submit(s, (Ask){.cpus = 4, .limit = AN_HOUR * limited, .runtime = 50});
            run_until(s, now);
        }
        g_assert_cmpint(started_at(s, long_job), !=, NOT_YET);
    }
}

/* ---- A mixed workload ---- */

enum { MIXED_JOBS = 300 };

static Scenario *run_mixed(int unit)
{
    static const char *const users[] = {"ann", "bob", "cy", "di"};
    g_autofree char *yaml = g_strdup_printf(FOUR_CPUS "half_life: %ds\n", 1000 * unit);
    Scenario *s = scenario_new(yaml);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < MIXED_JOBS; i++) {
        int limit = g_rand_boolean(random) ? 8 : 64;
        run_up_to(s, 10 * i * unit);
        Ask ask = {.user = users[g_rand_int_range(random, 0, 4)], .limit = limit * unit};
        ask.cpus = g_rand_int_range(random, 1, 4);
        ask.runtime = g_rand_int_range(random, 1, limit + 1) * unit;
        submit(s, ask);
    }
    run_until_idle(s);
    return s;
}

static void test_order_is_the_same_in_seconds_and_in_hours()
{
    g_autoptr(Scenario) laptop = run_mixed(1);
    g_autoptr(Scenario) cluster = run_mixed(AN_HOUR);
    int overtakings = 0;
    for (JobId id = 1; id <= MIXED_JOBS; id++) {
        g_assert_cmpint(entry_of(laptop, id)->whole.start_order, ==,
                        entry_of(cluster, id)->whole.start_order);
        overtakings += id > 1 && started_at(laptop, id) < started_at(laptop, id - 1);
    }
    g_assert_cmpint(overtakings, >, MIXED_JOBS / 10);
}

static void test_equal_jobs_start_in_submit_order()
{
    g_autoptr(Scenario) s = run_mixed(1);
    for (JobId later = 2; later <= MIXED_JOBS; later++) {
        for (JobId earlier = 1; earlier < later; earlier++) {
            const Record *one = &entry_of(s, earlier)->whole, *other = &entry_of(s, later)->whole;
            if (shape_equal(one->shape, other->shape))
                g_assert_cmpint(one->start_order, <, other->start_order);
        }
    }
}

#define ADD(name) g_test_add_func("/balanced/" #name, test_##name)
#define ADD_WITH(name, label, data)                                                                \
    g_test_add_data_func("/balanced/" #name "/" label, data, test_##name)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD(forecast_follows_runs_of_the_same_limit);
    ADD(forecast_without_limit_or_history_is_the_typical_run);
    ADD(decoys_do_not_hide_long_runs);
    ADD(margin_is_not_waited_for);
    ADD(margin_is_at_most_three_waits);
    ADD(quick_job_passes_the_plan);
    ADD(slow_job_does_not_pass_the_plan);
    ADD(quick_job_does_not_pass_the_promise);
    ADD(heavy_user_does_not_pass_others);
    ADD(new_promise_is_planned_at_once);
    ADD(lone_user_passes_own_long_job);
    ADD_WITH(backlog_yields_by_the_second_freeing, "equal_jobs", GINT_TO_POINTER(1));
    ADD_WITH(backlog_yields_by_the_second_freeing, "varied_jobs", GINT_TO_POINTER(8));
    ADD(two_backlogs_yield_within_three_hours);
    ADD_WITH(flood_of_short_jobs_starves_nothing, "own", "ann");
    ADD_WITH(flood_of_short_jobs_starves_nothing, "anothers", "bob");
    ADD(order_is_the_same_in_seconds_and_in_hours);
    ADD(equal_jobs_start_in_submit_order);
    return g_test_run();
}
