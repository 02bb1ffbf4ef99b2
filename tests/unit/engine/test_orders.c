/* Who is next: exact order, queues, formulas, sort keys, priorities and help for the starving. */
#include "steps.h"

/* ---- Exact order ---- */

#define FCFS ONE_NODE(4) "policy: fcfs\n"

static void test_under_fcfs_nothing_passes()
{
    g_autoptr(Scenario) s = scenario_new(FCFS);
    submit(s, (Ask){.cpus = 3, .limit = 100});
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 50});
    JobId tiny = submit(s, (Ask){.user = "bob", .limit = 1});
    run_until(s, 0);
    assert_waits_for(s, tiny, CAUSE_ORDER, "job 2 is ahead of it");
    g_assert_cmpint(limit_to_start_now(s, tiny), ==, 0);
    run_until_idle(s);
    assert_started(s, wide, 100);
    assert_started(s, tiny, 150);
}

static void test_fcfs_is_exact_across_users_widths_queues_and_arrays()
{
    g_autoptr(Scenario) s = scenario_new(FCFS "queues: [{name: a}, {name: b}]");
    submit(s, (Ask){.cpus = 2, .limit = 30});
    submit(s, (Ask){.user = "bob", .queue = "b", .cpus = 3, .limit = 10});
    submit(s, (Ask){.array = "1-3", .cpus = 2, .limit = 20});
    submit(s, (Ask){.user = "cy", .queue = "b", .limit = 5});
    submit(s, (Ask){.cpus = 2, .limit = 30});
    run_until_idle(s);
    assert_order(s, "1 2 3.1 3.2 3.3 4 5");
}

static bool asks_for_launch_in_order(const char *yaml)
{
    g_autoptr(Scenario) s = scenario_new(yaml);
    submit(s, (Ask){});
    engine_pass(s->engine);
    Action action;
    g_assert_true(engine_next_action(s->engine, &action));
    g_assert_cmpint(action.kind, ==, ACTION_START);
    return action.in_order;
}

static void test_fcfs_launches_each_job_after_its_predecessors_exec()
{
    g_assert_true(asks_for_launch_in_order(FCFS));
    g_assert_false(asks_for_launch_in_order(ONE_NODE(4) "policy: easy"));
}

static void test_under_fcfs_a_retry_goes_before_every_later_job()
{
    g_autoptr(Scenario) s = scenario_new(FCFS);
    JobId flaky = submit(s, (Ask){.cpus = 4, .runtime = 10, .fails = true, .retries = 2});
    JobId later = submit(s, (Ask){.runtime = 10});
    run_until_idle(s);
    g_assert_cmpint(record_of(s, JOB_REF(flaky))->attempts, ==, 3);
    assert_started(s, later, 30);
}

static void test_under_fcfs_held_dependent_and_deferred_jobs_block_nobody()
{
    g_autoptr(Scenario) s = scenario_new(FCFS);
    JobId parent = submit(s, (Ask){.limit = 100});
    JobId held = submit(s, (Ask){.cpus = 4, .limit = 10, .held = true});
    submit(s, (Ask){.cpus = 4, .limit = 10, .after = {{AFTER_SUCCESS, JOB_REF(parent)}}});
    submit(s, (Ask){.cpus = 4, .limit = 10, .begin = 100});
    JobId free_to_go = submit(s, (Ask){.cpus = 3, .limit = 100});
    submit(s, (Ask){.limit = 10});
    run_until(s, 50);
    assert_started(s, free_to_go, 0);

    release(s, JOB_REF(held));
    run_until_idle(s);
    assert_order(s, "1 5 2 3 4 6"); /* each came back to its own place */
}

static void test_fcfs_refuses_a_priority()
{
    g_autoptr(Scenario) s = scenario_new(FCFS);
    assert_refused(refusal_of(s, (Ask){.priority = 1}), "--priority");
}

static void test_max_running_1_gives_one_after_another()
{
    g_autoptr(Scenario) s = scenario_new(FCFS "max_running: 1");
    submit(s, (Ask){.runtime = 30});
    submit(s, (Ask){.user = "bob", .cpus = 2, .runtime = 20});
    submit(s, (Ask){.runtime = 10});
    run_until_idle(s);
    assert_started(s, 2, 30);
    assert_started(s, 3, 50);
}

static void test_under_fcfs_a_job_over_quota_keeps_its_place()
{
    g_autoptr(Scenario) s = scenario_new(FCFS "users: {ann: {max_running: 1}}");
    submit_many(s, 2, (Ask){.limit = 100});
    JobId other = submit(s, (Ask){.user = "bob", .limit = 100});
    run_until_idle(s);
    assert_started(s, other, 100);
}

static void test_max_starve_does_not_let_jobs_pass_under_fcfs()
{
    g_autoptr(Scenario) s = scenario_new(FCFS "max_starve: 10s");
    submit(s, (Ask){.cpus = 3, .limit = 100});
    submit(s, (Ask){.cpus = 4, .limit = 10});
    run_until(s, 20);
    submit(s, (Ask){.limit = 10});
    run_until_idle(s);
    assert_order(s, "1 2 3");
}

static int start_behind_a_blocked_job(const char *yaml)
{
    g_autoptr(Scenario) s = scenario_new(yaml);
    submit(s, (Ask){.cpus = 3, .limit = 100});
    submit(s, (Ask){.cpus = 4, .limit = 50});
    JobId small = submit(s, (Ask){.limit = 10});
    run_until_idle(s);
    return started_at(s, small);
}

static void test_when_blocked_matters_at_depth_0_only()
{
#define EASY_AT(depth) ONE_NODE(4) "policy: easy\nbackfill_depth: " #depth "\n"
    g_assert_cmpint(start_behind_a_blocked_job(EASY_AT(0) "when_blocked: stop"), ==, 150);
    g_assert_cmpint(start_behind_a_blocked_job(EASY_AT(0) "when_blocked: skip"), ==, 0);
    g_assert_cmpint(start_behind_a_blocked_job(EASY_AT(1) "when_blocked: stop"), ==, 0);
}

/* ---- Queues ---- */

static void test_queue_priority_comes_before_every_order()
{
    static const char *const policies[] = {"fcfs", "easy", "fairshare", "balanced",
                                           "easy\nformula: -walltime"};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autofree char *yaml = g_strconcat(
            ONE_NODE(1) "queues: [{name: low}, {name: high, priority: 1}]\npolicy: ", policies[i],
            nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        give_usage(s, "bob", 1e9);
        submit(s, (Ask){.limit = 10});
        submit_many(s, 2, (Ask){.user = "bob", .queue = "high", .limit = DAYS(1)});
        run_until_idle(s);
        assert_order(s, "2 3 1");
    }
}

static void test_a_queue_with_its_own_depth_has_its_own_promises()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(1) "policy: easy\nqueues: [{name: a}, {name: b}, {name: c, backfill_depth: 2}]");
    submit_many(s, 3, (Ask){.queue = "a", .limit = 10});
    submit_many(s, 3, (Ask){.queue = "b", .limit = 10});
    submit_many(s, 3, (Ask){.queue = "c", .limit = 10});
    run_until(s, 0);
    g_assert_cmpint(engine_queue_status(s->engine, "a").promises, ==, 1);
    g_assert_cmpint(engine_queue_status(s->engine, "b").promises, ==, 0);
    g_assert_cmpint(engine_queue_status(s->engine, "c").promises, ==, 2);
}

static void test_queues_with_their_own_orders_take_turns_by_age()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(1) "policy: firstfit\nqueues: [{name: a}, {name: b, formula: walltime}]");
    submit(s, (Ask){.queue = "a", .limit = 10});
    submit(s, (Ask){.queue = "b", .limit = 10});
    submit(s, (Ask){.queue = "b", .limit = 99});
    submit(s, (Ask){.queue = "a", .limit = 99});
    run_until_idle(s);
    assert_order(s, "1 3 2 4");
}

static void test_jobs_of_a_removed_queue_fall_to_the_first()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(1) "policy: firstfit\nqueues: [{name: main}, {name: high, priority: 1}]");
    submit(s, (Ask){.limit = 10});
    submit(s, (Ask){.queue = "high", .limit = 10});
    g_assert_true(reload(s, ONE_NODE(1) "policy: firstfit\nqueues: [{name: main}]", false));
    run_until_idle(s);
    assert_order(s, "1 2");
}

/* ---- Formulas and sort keys ---- */

#define BY(order) ONE_NODE(1) "policy: firstfit\n" order

static void test_keywords_are_totals_in_seconds_and_kib()
{
    g_autoptr(Scenario) s = scenario_new(
        "nodes: [{name: n, count: 2, cpus: 8, mem: 8G, gpus: 2}]\n"
        "queues: [{name: main, priority: 7}]\n"
        "formula: ncpus == 6 && nodect == 2 && mem == 2048 && ngpus == 2 && walltime == 90 &&"
        " job_priority == 4 && queue_priority == 7 && user == \"bob\" && account == \"lab\"");
    submit(s, (Ask){.limit = 90});
    submit(s, (Ask){.user = "bob",
                    .account = "lab",
                    .nodes = 2,
                    .cpus = 3,
                    .mem = 1 << 20,
                    .gpus = 1,
                    .limit = 90,
                    .priority = 4});
    run_until_idle(s);
    assert_order(s, "2 1");
}

static void test_division_is_real_and_by_zero_gives_0()
{
    g_autoptr(Scenario) s = scenario_new(BY("formula: 1 / walltime - 1 / 25"));
    submit(s, (Ask){.limit = 30});
    submit(s, (Ask){.runtime = 10});
    submit(s, (Ask){.limit = 20});
    submit(s, (Ask){.limit = 10});
    run_until_idle(s);
    assert_order(s, "4 3 2 1");
}

static void test_sort_keys_break_a_formulas_ties_and_age_breaks_theirs()
{
    g_autoptr(Scenario) s =
        scenario_new(BY("formula: walltime > 50\nsort: [mem high, walltime low]"));
    submit(s, (Ask){.limit = 10, .mem = 1 << 30});
    submit(s, (Ask){.limit = 70});
    submit(s, (Ask){.limit = 60, .user = "bob"});
    submit(s, (Ask){.limit = 60});
    submit(s, (Ask){.limit = 80, .mem = 1 << 20});
    run_until_idle(s);
    assert_order(s, "5 3 4 2 1");
}

static void test_eligible_time_lets_a_small_job_catch_up()
{
    g_autoptr(Scenario) s = scenario_new(BY("formula: ncpus * walltime + eligible_time"));
    submit(s, (Ask){.limit = 1000});
    submit(s, (Ask){.limit = 100});
    run_up_to(s, 399);
    submit(s, (Ask){.limit = 500, .user = "bob"});
    run_up_to(s, 401);
    submit(s, (Ask){.limit = 500, .user = "cy"});
    run_until_idle(s);
    assert_order(s, "1 3 2 4");
}

/* Job 1 ends at 1000. Job 2 must have been eligible for 100 s by then. */
static void assert_eligible_for_100(Scenario *s)
{
    run_up_to(s, 899);
    JobId older = submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 10});
    run_up_to(s, 901);
    JobId younger = submit(s, (Ask){.user = "cy", .cpus = 2, .limit = 10});
    run_until_idle(s);
    assert_started(s, older, 1000);
    assert_started(s, 2, 1010);
    assert_started(s, younger, 1020);
}

#define BY_ELIGIBLE_TIME ONE_NODE(2) "policy: firstfit\nformula: eligible_time\n"

static void test_eligible_time_leaves_out_time_held()
{
    g_autoptr(Scenario) s = scenario_new(BY_ELIGIBLE_TIME);
    submit(s, (Ask){.limit = 1000});
    run_up_to(s, 0);
    JobId held = submit(s, (Ask){.cpus = 2, .limit = 10});
    run_until(s, 100);
    hold(s, JOB_REF(held));
    run_up_to(s, 899);
    JobId older = submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 10});
    run_up_to(s, 901);
    JobId younger = submit(s, (Ask){.user = "cy", .cpus = 2, .limit = 10});
    run_up_to(s, 1000);
    release(s, JOB_REF(held));
    run_until_idle(s);
    assert_started(s, older, 1000);
    assert_started(s, held, 1010);
    assert_started(s, younger, 1020);
}

static void test_eligible_time_leaves_out_time_deferred()
{
    g_autoptr(Scenario) s = scenario_new(BY_ELIGIBLE_TIME);
    submit(s, (Ask){.limit = 1000});
    submit(s, (Ask){.cpus = 2, .limit = 10, .begin = 900});
    assert_eligible_for_100(s);
}

static void test_eligible_time_leaves_out_time_dependent()
{
    g_autoptr(Scenario) s = scenario_new(BY_ELIGIBLE_TIME);
    JobId parent = submit(s, (Ask){.limit = 900});
    submit(s, (Ask){.cpus = 2, .limit = 10, .after = {{AFTER_ANY, JOB_REF(parent)}}});
    submit(s, (Ask){.limit = 1000});
    assert_eligible_for_100(s);
}

static void test_eligible_time_leaves_out_time_over_quota()
{
    g_autoptr(Scenario) s = scenario_new(BY_ELIGIBLE_TIME "users: {ann: {max_running: 1}}");
    submit(s, (Ask){.limit = 900});
    submit(s, (Ask){.cpus = 2, .limit = 10});
    submit(s, (Ask){.user = "dee", .limit = 1000});
    assert_eligible_for_100(s);
}

static void test_after_a_restart_eligible_time_counts_from_submission()
{
    g_autoptr(Scenario) s = scenario_new(BY_ELIGIBLE_TIME);
    submit(s, (Ask){.limit = 1000});
    JobId once_held = submit(s, (Ask){.cpus = 2, .limit = 10, .held = true});
    run_up_to(s, 100);
    submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 10});
    run_until(s, 500);
    release(s, JOB_REF(once_held));
    restart(s);
    run_until_idle(s);
    assert_order(s, "1 2 3");
}

/* ---- --priority ---- */

static void test_priority_orders_its_owners_jobs_and_nobody_elses()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy");
    submit(s, (Ask){.user = "bob", .limit = 10});
    submit(s, (Ask){.limit = 10});
    submit(s, (Ask){.user = "bob", .limit = 10});
    submit(s, (Ask){.limit = 10, .priority = 1000});
    submit(s, (Ask){.user = "bob", .limit = 10});
    run_until_idle(s);
    assert_order(s, "1 4 3 2 5");
}

static void test_a_negative_priority_lets_the_owners_other_jobs_go_first()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy");
    submit(s, (Ask){.limit = 10, .priority = -1});
    submit(s, (Ask){.user = "bob", .limit = 10});
    submit(s, (Ask){.limit = 10});
    submit(s, (Ask){.limit = 10, .priority = 1});
    run_until_idle(s);
    assert_order(s, "4 2 3 1");
}

static void test_priority_does_not_displace_the_owners_promised_job()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy");
    submit_many(s, 3, (Ask){.limit = 10});
    run_until(s, 0);
    submit(s, (Ask){.limit = 10, .priority = 1});
    run_until_idle(s);
    assert_order(s, "1 2 4 3");
}

static void test_under_a_formula_priority_acts_between_equal_requests_only()
{
    g_autoptr(Scenario) s = scenario_new(BY("formula: -walltime"));
    submit(s, (Ask){.limit = 10});
    submit(s, (Ask){.limit = 99, .priority = 9});
    submit(s, (Ask){.limit = 10, .priority = 1});
    run_until_idle(s);
    assert_order(s, "3 1 2");
}

/* ---- max_starve ---- */

/* Short jobs always rank first here, and two are always waiting. */
static Scenario *with_long_jobs_behind_short_ones(const char *yaml, int count)
{
    Scenario *s = scenario_new(yaml);
    for (int i = 0; i < count; i++)
        submit(s, (Ask){.user = "bob", .queue = "low", .limit = 200 + i});
    submit_many(s, 30, (Ask){.limit = 100});
    run_until_idle(s);
    return s;
}

#define SHORT_FIRST ONE_NODE(1) "policy: easy\nformula: -walltime\nqueues: [{name: low}]\n"
#define HIGH_FIRST ONE_NODE(1) "policy: easy\nqueues: [{name: high, priority: 1}, {name: low}]\n"

static void test_past_max_starve_a_job_gets_the_next_promise()
{
    g_autoptr(Scenario) unhelped = with_long_jobs_behind_short_ones(SHORT_FIRST, 1);
    assert_started(unhelped, 1, 3000);
    g_autoptr(Scenario) s = with_long_jobs_behind_short_ones(SHORT_FIRST "max_starve: 450s", 1);
    assert_promised(s, 1, 600);
    assert_started(s, 1, 600);
}

static void test_max_starve_works_across_queues()
{
    g_autoptr(Scenario) s = with_long_jobs_behind_short_ones(HIGH_FIRST "max_starve: 450s", 1);
    assert_started(s, 1, 600);
}

static void test_starving_jobs_get_every_other_promise()
{
    g_autoptr(Scenario) s = with_long_jobs_behind_short_ones(SHORT_FIRST "max_starve: 450s", 3);
    assert_started(s, 1, 600);
    assert_started(s, 2, 600 + 200 + 100);
    assert_started(s, 3, 900 + 201 + 100);
}

static void test_a_backlog_that_moves_is_not_starving()
{
    g_autoptr(Scenario) s = scenario_new(SHORT_FIRST "max_starve: 450s");
    submit_many(s, 30, (Ask){.limit = 100});
    run_until(s, 1000);
    submit_many(s, 3, (Ask){.user = "bob", .limit = 10});
    run_until_idle(s);
    assert_started(s, 31, 1200);
    assert_started(s, 33, 1220);
}

static void test_max_starve_protects_a_wide_job_at_depth_0()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: firstfit\nmax_starve: 500s");
    submit(s, (Ask){.limit = 50});
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 100});
    submit_many(s, 40, (Ask){.limit = 100});
    run_until_idle(s);
    assert_promised(s, wide, 600);
    assert_started(s, wide, 600);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("orders", under_fcfs_nothing_passes);
    ADD_TEST("orders", fcfs_is_exact_across_users_widths_queues_and_arrays);
    ADD_TEST("orders", fcfs_launches_each_job_after_its_predecessors_exec);
    ADD_TEST("orders", under_fcfs_a_retry_goes_before_every_later_job);
    ADD_TEST("orders", under_fcfs_held_dependent_and_deferred_jobs_block_nobody);
    ADD_TEST("orders", fcfs_refuses_a_priority);
    ADD_TEST("orders", max_running_1_gives_one_after_another);
    ADD_TEST("orders", under_fcfs_a_job_over_quota_keeps_its_place);
    ADD_TEST("orders", when_blocked_matters_at_depth_0_only);
    ADD_TEST("orders", queue_priority_comes_before_every_order);
    ADD_TEST("orders", a_queue_with_its_own_depth_has_its_own_promises);
    ADD_TEST("orders", queues_with_their_own_orders_take_turns_by_age);
    ADD_TEST("orders", jobs_of_a_removed_queue_fall_to_the_first);
    ADD_TEST("orders", keywords_are_totals_in_seconds_and_kib);
    ADD_TEST("orders", division_is_real_and_by_zero_gives_0);
    ADD_TEST("orders", sort_keys_break_a_formulas_ties_and_age_breaks_theirs);
    ADD_TEST("orders", eligible_time_lets_a_small_job_catch_up);
    ADD_TEST("orders", eligible_time_leaves_out_time_held);
    ADD_TEST("orders", eligible_time_leaves_out_time_deferred);
    ADD_TEST("orders", eligible_time_leaves_out_time_dependent);
    ADD_TEST("orders", eligible_time_leaves_out_time_over_quota);
    ADD_TEST("orders", after_a_restart_eligible_time_counts_from_submission);
    ADD_TEST("orders", priority_orders_its_owners_jobs_and_nobody_elses);
    ADD_TEST("orders", a_negative_priority_lets_the_owners_other_jobs_go_first);
    ADD_TEST("orders", priority_does_not_displace_the_owners_promised_job);
    ADD_TEST("orders", under_a_formula_priority_acts_between_equal_requests_only);
    ADD_TEST("orders", past_max_starve_a_job_gets_the_next_promise);
    ADD_TEST("orders", max_starve_works_across_queues);
    ADD_TEST("orders", starving_jobs_get_every_other_promise);
    ADD_TEST("orders", a_backlog_that_moves_is_not_starving);
    ADD_TEST("orders", max_starve_protects_a_wide_job_at_depth_0);
    ADD_TEST("orders", max_starve_does_not_let_jobs_pass_under_fcfs);
    return g_test_run();
}
