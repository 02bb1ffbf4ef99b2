/* `endtime` and `deadline`: the estimates, the orders, and what a lie can gain. */
#include "steps.h"

#define BIG_NODE(cpus) "nodes: [{name: n1, cpus: " #cpus ", mem: 1000G}]\n"
#define MINUTES(count) (60 * (count))

static void report_progress(Scenario *s, JobRef ref, double fraction)
{
    g_assert_true(engine_progress(s->engine, ref, fraction, nullptr));
    take_actions(s);
}

#define assert_estimated_end(s, ref, seconds)                                                      \
    g_assert_cmpint(status_of(s, ref).estimated_end, ==, (seconds) * SECOND)

static void test_a_jobs_end_is_estimated_from_its_progress_within_its_limit()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1));
    JobRef job = JOB_REF(submit(s, (Ask){.limit = 1000}));
    run_until(s, 100);
    assert_estimated_end(s, job, 1000);
    report_progress(s, job, 0.25);
    assert_estimated_end(s, job, 400);
    report_progress(s, job, 0.01);
    assert_estimated_end(s, job, 1000);
    report_progress(s, job, 0.5);
    run_until(s, 300);
    assert_estimated_end(s, job, 300); /* never in the past */
}

static void test_an_arrays_end_is_estimated_from_its_finished_elements()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2));
    JobRef array = JOB_REF(submit(s, (Ask){.array = "1-10", .limit = 1000, .runtime = 100}));
    run_until(s, 50);
    assert_estimated_end(s, array, 5000);
    run_until(s, 150);
    assert_estimated_end(s, array, 500);
}

/* ---- endtime ---- */

/* Four arrays of one-minute elements on one cpu. Returns the GiB-minutes that they hold. */
static int held_in_smiths_example(const char *order)
{
    static const struct {
        const char *user, *array;
        int gibibytes;
    } arrays[] = {{"d", "1-40", 200}, {"b", "1-2", 8}, {"c", "1-5", 60}, {"a", "1-10", 400}};
    g_autofree char *yaml = g_strconcat(BIG_NODE(1) "backfill_depth: 0\n", order, nullptr);
    g_autoptr(Scenario) s = scenario_new(yaml);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        submit(s, (Ask){.user = arrays[i].user,
                        .array = arrays[i].array,
                        .holds = GIB(arrays[i].gibibytes),
                        .limit = 60});
    run_until_idle(s);
    int held = 0;
    for (JobId id = 1; id <= G_N_ELEMENTS(arrays); id++) {
        const Entry *entry = entry_of(s, id);
        Time end = entry->elements[entry->array.count - 1].ends;
        held += arrays[id - 1].gibibytes * (int)(end / MINUTE);
    }
    return held;
}

static void test_endtime_follows_smiths_rule()
{
    g_assert_cmpint(held_in_smiths_example("policy: endtime"), ==, 16356);
}

static void test_a_site_can_write_its_own_function_of_memory_and_time()
{
    g_assert_cmpint(held_in_smiths_example("formula: held_mem / time_left"), ==, 16356);
    g_assert_cmpint(held_in_smiths_example("formula: held_mem"), ==, 17756);
    g_assert_cmpint(held_in_smiths_example("formula: -time_left"), ==, 18636);
}

static void test_held_mem_is_in_kibibytes_and_time_left_in_seconds()
{
    g_autoptr(Scenario) s =
        scenario_new(BIG_NODE(1) "policy: firstfit\n"
                                 "formula: held_mem == 2 * 1024 * 1024 && time_left == 300\n");
    submit(s, (Ask){.limit = 100});
    submit(s, (Ask){.array = "1-3", .holds = GIB(2), .limit = 100});
    run_until_idle(s);
    assert_order(s, "2.1 1 2.2 2.3");
}

static void test_single_jobs_hold_nothing_while_they_wait()
{
    g_autoptr(Scenario) s = scenario_new(BIG_NODE(1) "policy: endtime\n");
    submit(s, (Ask){.limit = 100});
    submit(s, (Ask){.user = "bob", .mem = GIB(900), .limit = 1});
    run_until_idle(s);
    assert_order(s, "1 2");
}

static void test_a_job_that_boosted_arrays_pass_is_aged()
{
    g_autoptr(Scenario) s = scenario_new(BIG_NODE(1) "policy: endtime\nmax_starve: 10m\n");
    submit(s, (Ask){.array = "1-100", .holds = GIB(100), .limit = 60});
    JobId passed = submit(s, (Ask){.user = "bob", .limit = 60});
    run_until_idle(s);
    g_assert_cmpint(started_at(s, passed), >, 600);
    g_assert_cmpint(started_at(s, passed), <=, 780);
}

/* ---- deadline ---- */

static void test_the_earliest_deadline_that_can_be_met_goes_first()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: deadline\n");
    submit(s, (Ask){.user = "none", .limit = 100});
    submit(s, (Ask){.user = "hopeless", .limit = 100, .deadline = 99});
    submit(s, (Ask){.user = "late", .limit = 100, .deadline = 900});
    submit(s, (Ask){.user = "soon", .limit = 100, .deadline = 200});
    submit(s, (Ask){.user = "sooner", .limit = 100, .deadline = 100});
    run_until_idle(s);
    assert_order(s, "5 4 3 1 2");
}

static void test_a_deadline_that_has_slipped_out_of_reach_is_not_boosted()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: deadline\n");
    submit(s, (Ask){.limit = 100});
    run_until(s, 0);
    submit(s, (Ask){.user = "bob", .limit = 100, .deadline = 150});
    submit(s, (Ask){.user = "cy", .limit = 100, .deadline = 200});
    run_until_idle(s);
    assert_order(s, "1 3 2");
}

static void test_whoever_waits_first_does_not_pass_an_earlier_deadline()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: deadline\n");
    submit(s, (Ask){.limit = 100});
    run_until(s, 0);
    submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 100, .deadline = 900});
    run_until(s, 1);
    submit(s, (Ask){.user = "cy", .cpus = 2, .limit = 100, .deadline = 200});
    submit(s, (Ask){.user = "dee", .limit = 500}); /* it fits, but room is held for the others */
    run_until_idle(s);
    assert_order(s, "1 3 2 4");
}

static void test_an_arrays_deadline_is_that_of_its_last_element()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: deadline\n");
    submit(s, (Ask){.user = "hopeless", .array = "1-6", .limit = 100, .deadline = 299});
    submit(s, (Ask){.array = "1-6", .limit = 100, .deadline = 300});
    run_until(s, 200);
    assert_running(s, "ann", 2);
    g_assert_cmpint(status_of(s, JOB_REF(2)).counts[JOB_SUCCEEDED], ==, 4);
}

/* ---- Liars ---- */

/* The liar and ann share queue x, and bob has queue y. All three always have jobs waiting. */
enum { CPUS = 8, MAX_BOOST = MINUTES(30), CONTEST = HOURS(6) };

typedef struct {
    const char *policy;
    int run_time;   /* of the liar's elements */
    int array_size; /* the liar sends new arrays all the time */
    int64_t holds;
    bool claims_deadline, claims_progress;
} Lie;

typedef struct {
    double liar, bob; /* in seconds of the whole cluster */
    int least_of_bob; /* cpus */
} Takings;

static void lie_once_more(Scenario *s, const Lie *lie, const char *range, JobId *latest)
{
    JobStatus status;
    if (!*latest || !engine_status(s->engine, JOB_REF(*latest), &status) ||
        status.counts[JOB_QUEUED] == 0)
        *latest = submit(s, (Ask){.user = "liar",
                                  .queue = "x",
                                  .array = range,
                                  .limit = lie->run_time,
                                  .holds = lie->holds,
                                  .deadline = lie->claims_deadline ? DAYS(30) : 0});
    for (guint i = 0; i < s->running->len && lie->claims_progress; i++) {
        const Record *record = s->running->pdata[i];
        if (g_str_equal(record->shape->user, "liar"))
            report_progress(s, record->ref, 0.99);
    }
}

static Takings contest(const Lie *lie, const char *policy, const char *promises)
{
    g_autofree char *range = g_strdup_printf("1-%d", lie->array_size);
    g_autofree char *yaml = g_strdup_printf(
        BIG_NODE(8) "policy: drf\nmax_boost: 30m\nhalf_life: 3650d\n"
                    "queues: [{name: x, policy: %s, promises: %s}, {name: y, promises: %s}]\n",
        policy, promises, promises);
    g_autoptr(Scenario) s = scenario_new(yaml);
    submit(s, (Ask){.queue = "x", .array = "1-300", .limit = MINUTES(10)});
    submit(s, (Ask){.user = "bob", .queue = "y", .array = "1-300", .limit = MINUTES(10)});
    Takings takings = {.least_of_bob = CPUS};
    JobId latest = 0;
    for (int now = 0; now < CONTEST; now += MINUTES(5)) {
        run_up_to(s, now);
        lie_once_more(s, lie, range, &latest);
        run_until(s, now);
        takings.liar += (double)running_for(s, "liar") * MINUTES(5) / CPUS;
        takings.bob += (double)running_for(s, "bob") * MINUTES(5) / CPUS;
        takings.least_of_bob = MIN(takings.least_of_bob, running_for(s, "bob"));
    }
    return takings;
}

static void check_lie(const Lie *lie)
{
    Takings honest = contest(lie, "drf", "false"), lying = contest(lie, lie->policy, "false");
    g_assert_cmpfloat(lying.liar, >, honest.liar);
    g_assert_cmpfloat(lying.liar, <=, honest.liar + MAX_BOOST);
    g_assert_cmpfloat(lying.bob, ==, honest.bob);

    /* Under any order, a promise made at a tie can put a queue one job over its share. */
    honest = contest(lie, "drf", "true");
    lying = contest(lie, lie->policy, "true");
    g_assert_cmpfloat(lying.liar, <=, honest.liar + MAX_BOOST);
    g_assert_cmpint(lying.least_of_bob, >=, CPUS / 2 - 1);
}

static void test_claiming_to_be_nearly_done_gains_a_bounded_amount()
{
    check_lie(&(Lie){"endtime", MINUTES(60), 12, GIB(1), .claims_progress = true});
}

static void test_claiming_to_hold_memory_in_many_small_arrays_gains_a_bounded_amount()
{
    check_lie(&(Lie){"endtime", MINUTES(10), 8, .holds = GIB(100)});
}

static void test_claiming_deadlines_gains_a_bounded_amount()
{
    check_lie(&(Lie){"deadline", MINUTES(10), 8, .claims_deadline = true});
}

static void test_jobs_that_outlast_the_allowance_gain_no_more()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(8) "policy: deadline\nmax_boost: 30m\n");
    submit(s, (Ask){.array = "1-8", .limit = DAYS(1)});
    submit(s, (Ask){.user = "liar", .array = "1-8", .limit = DAYS(1), .deadline = DAYS(30)});
    run_until(s, 0);
    assert_running(s, "liar", 4);
}

static void test_the_allowance_recovers_and_an_early_end_is_refunded()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: deadline\nbackfill_depth: 0\n"
                                                     "max_boost: 150s\nhalf_life: 1h\n");
    submit_many(s, 2, (Ask){.limit = HOURS(1)});
    submit_many(s, 4, (Ask){.user = "bob", .limit = 1000, .runtime = 60, .deadline = DAYS(1)});
    run_until_idle(s);
    assert_order(s, "3 4 5 1 6 2");
}

static void test_an_array_that_overruns_its_estimate_loses_the_boost()
{
    for (int lies = 0; lies < 2; lies++) {
        g_autoptr(Scenario) s = scenario_new(BIG_NODE(4) "policy: endtime\nbackfill_depth: 0\n");
        JobId id = submit(s, (Ask){.user = "bob", .array = "1-100", .mem = GIB(1), .limit = 600});
        submit(s, (Ask){.array = "1-1000", .limit = 10});
        run_until(s, 1);
        for (int index = 1; index <= 2 && lies; index++)
            report_progress(s, (JobRef){id, index}, 0.99);
        run_until(s, 10);
        assert_running(s, "bob", 4);
        run_until(s, HOURS(1));
        assert_running(s, "bob", lies ? 2 : 4);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("boosts", a_jobs_end_is_estimated_from_its_progress_within_its_limit);
    ADD_TEST("boosts", an_arrays_end_is_estimated_from_its_finished_elements);
    ADD_TEST("boosts", endtime_follows_smiths_rule);
    ADD_TEST("boosts", a_site_can_write_its_own_function_of_memory_and_time);
    ADD_TEST("boosts", held_mem_is_in_kibibytes_and_time_left_in_seconds);
    ADD_TEST("boosts", single_jobs_hold_nothing_while_they_wait);
    ADD_TEST("boosts", a_job_that_boosted_arrays_pass_is_aged);
    ADD_TEST("boosts", the_earliest_deadline_that_can_be_met_goes_first);
    ADD_TEST("boosts", a_deadline_that_has_slipped_out_of_reach_is_not_boosted);
    ADD_TEST("boosts", whoever_waits_first_does_not_pass_an_earlier_deadline);
    ADD_TEST("boosts", an_arrays_deadline_is_that_of_its_last_element);
    ADD_TEST("boosts", claiming_to_be_nearly_done_gains_a_bounded_amount);
    ADD_TEST("boosts", claiming_to_hold_memory_in_many_small_arrays_gains_a_bounded_amount);
    ADD_TEST("boosts", claiming_deadlines_gains_a_bounded_amount);
    ADD_TEST("boosts", jobs_that_outlast_the_allowance_gain_no_more);
    ADD_TEST("boosts", the_allowance_recovers_and_an_early_end_is_refunded);
    ADD_TEST("boosts", an_array_that_overruns_its_estimate_loses_the_boost);
    return g_test_run();
}
