/* Situations from OpenPBS's functional tests, each named after the test that it restates. Where
 * rota decides otherwise, docs/pbs.md says why.
 */
#include "steps.h"

/* strict_ordering with a depth, without one, and off. */
#define STRICT "policy: easy\n"
#define STRICT_DEPTH_0 "policy: fcfs\n"
#define NOT_STRICT "policy: firstfit\n"

/* test_backfilling */
static void test_a_short_job_backfills()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) STRICT);
    submit(s, (Ask){.limit = 3600});
    submit(s, (Ask){.cpus = 2, .limit = 3600});
    submit(s, (Ask){.limit = 1800});
    run_until(s, 0);
    assert_order(s, "1 3");
    assert_promised(s, 2, 3600);
}

/* test_t1 of pbs_strict_ordering.py */
static void test_depth_0_blocks_everything()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) STRICT_DEPTH_0);
    submit(s, (Ask){.cpus = 2, .limit = 9999});
    submit(s, (Ask){.cpus = 3, .limit = 9999});
    submit(s, (Ask){.cpus = 2, .limit = 9999});
    run_until(s, 0);
    assert_order(s, "1");
    assert_waits_for(s, 3, CAUSE_ORDER, "job 2");
}

/* test_zero_backfill_depth_on_queue */
static void test_a_queues_depth_of_0_blocks_it_and_1_does_not()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(2) STRICT "queues: [{name: workq, backfill_depth: 0, when_blocked: stop}]");
    submit(s, (Ask){});
    submit(s, (Ask){.cpus = 2});
    submit(s, (Ask){});
    run_until(s, 0);
    assert_order(s, "1");
    assert_waits_for(s, 3, CAUSE_ORDER, "job 2");

    g_autoptr(Scenario) one =
        scenario_new(ONE_NODE(2) STRICT "queues: [{name: workq, backfill_depth: 1}]");
    submit(one, (Ask){.limit = 100});
    submit(one, (Ask){.cpus = 2});
    submit(one, (Ask){.limit = 50});
    run_until(one, 0);
    assert_order(one, "1 3");
    assert_promised(one, 2, 100);
}

/* test_t2 of pbs_strict_ordering.py */
static void test_queue_depths_override_a_site_depth_of_0()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(5) STRICT_DEPTH_0 "queues: [{name: qa, backfill_depth: 2},"
                                                " {name: qb, backfill_depth: 1},"
                                                " {name: qc, backfill_depth: 0}]");
    submit_many(s, 3, (Ask){.queue = "qa", .cpus = 2});
    submit(s, (Ask){.queue = "qb"});
    submit(s, (Ask){.queue = "qc"});
    run_until(s, 0);
    assert_order(s, "1 2 4");
    g_assert_true(has_promise(s, 3));
}

/* test_topjob_fail. Such a job is refused, so only a reload can leave one waiting. */
static void test_a_job_that_cannot_be_placed_takes_no_promise()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 2) STRICT);
    submit(s, (Ask){.nodes = 2, .limit = 3600});
    submit(s, (Ask){.cpus = 2, .limit = 3600});
    submit(s, (Ask){.limit = 3600});
    g_assert_true(reload(s, NODES(2, 1) STRICT, false));
    assert_refused(refusal_of(s, (Ask){.cpus = 2}), "2 cpus, and the largest node has 1");
    run_until(s, 0);
    assert_order(s, "1");
    assert_waits_for(s, 2, CAUSE_REQUIREMENTS, "cannot fit");
    assert_promised(s, 3, 3600);
}

/* test_zero_resource_pushes_topjob */
static void test_an_idle_node_is_kept_for_the_top_job()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n, count: 5, cpus: 4, gpus: 1}]\n" STRICT
                                         "sort: [job_priority high]");
    const Ask asks[] = {
        {.nodes = 2, .cpus = 4, .limit = 3600},
        {.nodes = 2, .cpus = 4, .limit = 3600},
        {.nodes = 5, .cpus = 4, .limit = 3600, .priority = 1000},
        {.cpus = 4, .limit = 86401},
        {.cpus = 4, .limit = 86401, .gpus = 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(asks); i++) {
        submit(s, asks[i]);
        run_until(s, 0);
    }
    assert_order(s, "1 2");
    assert_promised(s, 3, 3600);
    assert_waits_for(s, 4, CAUSE_PROMISE, "job 3");
    assert_waits_for(s, 5, CAUSE_PROMISE, "job 3");
}

static Scenario *with_an_array_on_its_second_element(const char *yaml)
{
    Scenario *s = scenario_new(yaml);
    submit(s, (Ask){.array = "1-6", .limit = 30});
    submit(s, (Ask){.limit = 30});
    run_until(s, 30);
    assert_order(s, "1.1 1.2");
    return s;
}

/* test_topjob_start_time. In PBS the second job slips with each element; a promise does not. */
static void test_an_array_takes_one_booking()
{
    g_autoptr(Scenario) as_pbs = with_an_array_on_its_second_element(
        ONE_NODE(1) STRICT "backfill_depth: 2\npromises: false");
    assert_planned(as_pbs, 1, 60);
    assert_planned(as_pbs, 2, 90);

    g_autoptr(Scenario) s =
        with_an_array_on_its_second_element(ONE_NODE(1) STRICT "backfill_depth: 2");
    assert_planned(s, 2, 60);
    assert_planned(s, 1, 90);
}

#define TREE                                                                                       \
    "shares:\n"                                                                                    \
    "  g1: {shares: 40, members: {a: 50, b: 50}}\n"                                                \
    "  g2: {shares: 60, members: {c: 60, d: 40}}\n"

static Scenario *with_usage_in_the_tree(const char *yaml)
{
    Scenario *s = scenario_new(yaml);
    give_usage(s, "a", 100);
    give_usage(s, "b", 100);
    give_usage(s, "c", 1);
    give_usage(s, "d", 1000);
    return s;
}

/* test_fairshare_formula. PBS starts each group at a usage of 1, so its g1 has 201 to our 200. */
static void test_the_fairshare_keywords_have_the_same_values()
{
    static const struct {
        const char *name;
        double perc, tree_usage, factor, within;
    } in_pbs[] = {
        {"a", 0.2, 0.1253, 0.6477, 0.001},
        {"b", 0.2, 0.1253, 0.6477, 0.001},
        {"c", 0.36, 0.5004, 0.3816, 0.00005},
        {"d", 0.24, 0.8330, 0.0902, 0.00005},
    };
    g_autoptr(Scenario) s = with_usage_in_the_tree(ONE_NODE(1) TREE);
    for (size_t i = 0; i < G_N_ELEMENTS(in_pbs); i++) {
        ShareStatus ours = share_of(s, in_pbs[i].name);
        g_assert_cmpfloat_with_epsilon(ours.perc, in_pbs[i].perc, 1e-12);
        g_assert_cmpfloat_with_epsilon(ours.tree_usage, in_pbs[i].tree_usage, in_pbs[i].within);
        g_assert_cmpfloat_with_epsilon(ours.factor, in_pbs[i].factor, in_pbs[i].within);
    }
    g_assert_cmpfloat_with_epsilon(share_of(s, "g1").tree_usage, 200.0 / 1201, 1e-12);
    g_assert_cmpfloat_with_epsilon(share_of(s, "g2").tree_usage, 1001.0 / 1201, 1e-12);
}

/* test_fairshare_formula2 to 5 */
static void test_the_tree_and_the_keywords_give_the_same_order()
{
    static const char *const settings[] = {
        ONE_NODE(1) TREE "policy: fairshare",
        ONE_NODE(1) TREE "policy: fairshare\nformula: fairshare_factor",
        ONE_NODE(1) TREE NOT_STRICT "formula: fairshare_factor",
        ONE_NODE(1) TREE NOT_STRICT "formula: pow(2, -(fairshare_tree_usage / fairshare_perc))",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(Scenario) s = with_usage_in_the_tree(settings[i]);
        for (char **user = NAMES("c", "d", "a", "b"); *user; user++)
            submit(s, (Ask){.user = *user, .limit = 1});
        run_until_idle(s);
        assert_order(s, "3 4 1 2");
    }
}

/* test_fairshare_topjob. With a depth of 3, one pass settles the whole order. */
static void test_a_top_job_is_charged_for_the_pass()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(5) "policy: fairshare\nbackfill_depth: 3\nshares: {a: 10, b: 10, c: 10}");
    submit(s, (Ask){.user = "a", .cpus = 5, .runtime = 10});
    run_until(s, 0);
    submit_many(s, 2, (Ask){.user = "b", .cpus = 5, .runtime = 10});
    submit(s, (Ask){.user = "c", .cpus = 5, .runtime = 10});
    run_until(s, 0);
    g_assert_true(has_promise(s, 2) && has_promise(s, 3) && has_promise(s, 4));
    g_assert_cmpfloat(share_of(s, "b").usage, ==, 0);
    run_until_idle(s);
    assert_order(s, "1 2 4 3");
}

static const char *order_of_accounts(double first_usage)
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(1) "policy: fairshare\nshare_by: account\nshares: {X: 10, Y: 25}");
    give_usage(s, "X", first_usage);
    give_usage(s, "Y", first_usage);
    submit(s, (Ask){.account = "X", .limit = 15});
    submit_many(s, 3, (Ask){.account = "Y", .limit = 15});
    run_until_idle(s);
    return start_order(s);
}

/* test_fairshare_acct_name, where everybody starts with the usage of one job. */
static void test_shares_go_by_account()
{
    g_assert_cmpstr(order_of_accounts(15), ==, "2 3 1 4");
    g_assert_cmpstr(order_of_accounts(0), ==, "1 2 3 4");
}

/* test_by_queue */
static void test_queue_priority_comes_first()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(8) NOT_STRICT "queues: [{name: lo, priority: 200}, {name: hi, priority: 400}]");
    submit(s, (Ask){.queue = "lo", .cpus = 1});
    submit(s, (Ask){.queue = "lo", .cpus = 8});
    submit(s, (Ask){.queue = "lo", .cpus = 2});
    submit(s, (Ask){.queue = "hi", .cpus = 1});
    submit_many(s, 2, (Ask){.queue = "hi", .cpus = 8});
    run_until(s, 0);
    assert_order(s, "4 1 3");
}

/* test_round_robin */
static void test_equal_shares_by_queue_give_round_robin()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(9) "policy: fairshare\nshare_by: queue\n"
                                 "queues: [{name: q1}, {name: q2}, {name: q3}]");
    for (char **queue = NAMES("q1", "q2", "q3"); *queue; queue++)
        submit_many(s, 3, (Ask){.queue = *queue});
    run_until(s, 0);
    assert_order(s, "1 4 7 2 5 8 3 6 9");
}

#define FORMULA "ceil(fabs(-ncpus*(mem/100.00)*sqrt(walltime)))"

/* test_job_sort_formula_threshold. A submit rule takes the place of the threshold. */
static void test_a_formula_has_the_same_units()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) NOT_STRICT "formula: " FORMULA "\n"
                                                                "submit_rules: [{if: '" FORMULA
                                                                " <= 7', refuse: too small}]");
    assert_refused(refusal_of(s, (Ask){.mem = 300 << 10, .limit = 4}), "too small");
    assert_refused(refusal_of(s, (Ask){.mem = 350 << 10, .limit = 4}), "too small");
    JobId eight = submit(s, (Ask){.mem = 380 << 10, .limit = 4});
    JobId nine = submit(s, (Ask){.mem = 440 << 10, .limit = 4});
    run_until_idle(s);
    assert_started(s, nine, 0);
    assert_started(s, eight, 4);
}

#define BY_ELIGIBLE_TIME NOT_STRICT "formula: eligible_time\n"

/* Job 2 is eligible from 0 to 100. Its rival has been so for `seconds` when there is room. */
static const char *order_against_a_rival_of(int seconds)
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) BY_ELIGIBLE_TIME);
    submit(s, (Ask){.runtime = 1000});
    submit(s, (Ask){.cpus = 2, .runtime = 10});
    submit(s, (Ask){.runtime = 10, .after = {{AFTER_ANY, JOB_REF(2)}}});
    run_until(s, 100);
    g_assert_true(reload(
        s, ONE_NODE(3) BY_ELIGIBLE_TIME "users: {'*': {max_cpus: 1}, bob: {max_cpus: 3}}", false));
    run_until(s, 200);
    hold(s, JOB_REF(2));
    run_until(s, 300);
    release(s, JOB_REF(2));
    run_up_to(s, 1000 - seconds);
    assert_waits_for(s, 2, CAUSE_QUOTA, "max_cpus");
    submit(s, (Ask){.user = "bob", .cpus = 3, .runtime = 10});
    run_up_to(s, 1000);
    g_assert_true(reload(s, ONE_NODE(3) BY_ELIGIBLE_TIME, false));
    run_until_idle(s);
    return start_order(s);
}

/* test_after_depend of pbs_eligible_time.py */
static void test_eligible_time_stops_for_dependencies_quotas_and_holds()
{
    g_assert_cmpstr(order_against_a_rival_of(99), ==, "1 2 4 3");
    g_assert_cmpstr(order_against_a_rival_of(101), ==, "1 4 2 3");
}

/* test_topjob2 of pbs_soft_walltime.py, with jobs that end when PBS guesses they will. */
static void test_bookings_rest_on_hard_limits_and_move_up_as_jobs_end()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) STRICT "backfill_depth: 4");
    submit_many(s, 3, (Ask){.limit = 300, .runtime = 150});
    submit_many(s, 2, (Ask){.limit = 300});
    run_until_idle(s);
    static const int estimated_by_pbs[] = {[2] = 150, 300, 450, 750};
    for (int id = 2, by_limits = 300; id <= 5; id++, by_limits += 300) {
        assert_promised(s, id, by_limits);
        assert_started(s, id, estimated_by_pbs[id]);
    }
}

/* test_soft_then_hard */
static void test_a_booking_lasts_to_the_hard_limit_from_the_start()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) STRICT);
    submit_many(s, 2, (Ask){.limit = 16});
    for (int now = 0; now <= 14; now += 7) {
        run_until(s, now);
        assert_planned(s, 2, 16);
    }
    run_until_idle(s);
    assert_started(s, 2, 16);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("pbs", a_short_job_backfills);
    ADD_TEST("pbs", depth_0_blocks_everything);
    ADD_TEST("pbs", a_queues_depth_of_0_blocks_it_and_1_does_not);
    ADD_TEST("pbs", queue_depths_override_a_site_depth_of_0);
    ADD_TEST("pbs", a_job_that_cannot_be_placed_takes_no_promise);
    ADD_TEST("pbs", an_idle_node_is_kept_for_the_top_job);
    ADD_TEST("pbs", an_array_takes_one_booking);
    ADD_TEST("pbs", the_fairshare_keywords_have_the_same_values);
    ADD_TEST("pbs", the_tree_and_the_keywords_give_the_same_order);
    ADD_TEST("pbs", a_top_job_is_charged_for_the_pass);
    ADD_TEST("pbs", shares_go_by_account);
    ADD_TEST("pbs", queue_priority_comes_first);
    ADD_TEST("pbs", equal_shares_by_queue_give_round_robin);
    ADD_TEST("pbs", a_formula_has_the_same_units);
    ADD_TEST("pbs", eligible_time_stops_for_dependencies_quotas_and_holds);
    ADD_TEST("pbs", bookings_rest_on_hard_limits_and_move_up_as_jobs_end);
    ADD_TEST("pbs", a_booking_lasts_to_the_hard_limit_from_the_start);
    return g_test_run();
}
