/* Fair share: usage, the tree, and promises that usage cannot move. */
#include "steps.h"

#define FAIR(cpus) ONE_NODE(cpus) "policy: fairshare\n"

/* The small jobs' owner has used more when job 3 arrives, and less from about 700 on. */
static Scenario *with_a_wide_job_whose_owner_falls_behind(const char *yaml)
{
    Scenario *s = scenario_new(yaml);
    give_usage(s, "bob", 4000);
    submit(s, (Ask){.cpus = 4, .limit = 10000});
    submit(s, (Ask){.user = "bob", .limit = 2000});
    run_until(s, 0);
    submit(s, (Ask){.cpus = 4, .limit = 100});
    submit_stream(s, (Ask){.user = "bob", .limit = 3000}, 500, 6000);
    run_until_idle(s);
    return s;
}

static void test_growing_usage_does_not_move_a_promise()
{
    g_autoptr(Scenario) s = with_a_wide_job_whose_owner_falls_behind(FAIR(8));
    assert_promised(s, 3, 2000);
    assert_started(s, 3, 2000);

    g_autoptr(Scenario) without =
        with_a_wide_job_whose_owner_falls_behind(FAIR(8) "promises: false");
    assert_promised(without, 3, NOT_YET);
    g_assert_cmpint(started_at(without, 3), >=, 10000);
}

static void test_running_jobs_are_charged_as_they_run()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(4) "half_life: 36500d");
    submit(s, (Ask){.cpus = 3, .limit = 1000, .runtime = 100});
    run_until(s, 0);
    g_assert_cmpfloat(share_of(s, "ann").usage, ==, 0);
    run_until(s, 40);
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 120, 0.01);
    run_until(s, 500);
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 300, 0.01);
}

static void test_usage_halves_in_each_half_life()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(1) "half_life: 1h");
    give_usage(s, "ann", 1000);
    run_until(s, 1800);
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 1000 / G_SQRT2, 1e-6);
    run_until(s, HOURS(3));
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 125, 1e-6);

    /* A cpu that is always busy comes to a steady usage, however long it has been. */
    submit(s, (Ask){});
    run_until(s, DAYS(1000));
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 3600 / G_LN2, 1e-6);
}

static void test_the_site_says_what_is_charged()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n1, cpus: 4, gpus: 2}]\n"
                                         "usage: ncpus + 10 * ngpus\nhalf_life: 36500d");
    submit(s, (Ask){.cpus = 3, .gpus = 2, .limit = 100});
    run_until_idle(s);
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 2300, 0.01);
}

static void test_usage_survives_a_restart_and_a_reload()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(4) "half_life: 36500d");
    submit(s, (Ask){.cpus = 2, .limit = 300});
    run_until(s, 100);
    restart(s);
    run_until(s, 200);
    g_assert_true(reload(s, FAIR(4) "half_life: 36500d\nshares: {lab: {members: [ann]}}", false));
    run_until_idle(s);
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").usage, 600, 0.01);
    g_assert_cmpfloat_with_epsilon(share_of(s, "lab").usage, 600, 0.01);
}

static void test_the_most_deserving_is_worked_out_again_after_each_start()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(9) "shares: {ann: 2, bob: 1}");
    submit_many(s, 9, (Ask){.limit = 100});
    submit_many(s, 9, (Ask){.user = "bob", .limit = 100});
    run_until(s, 0);
    g_assert_cmpint(running_for(s, "ann"), ==, 6);
    g_assert_cmpint(running_for(s, "bob"), ==, 3);
}

static void test_a_start_with_no_limit_is_charged_an_hour_for_the_pass()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(6));
    submit_many(s, 6, (Ask){});
    submit_many(s, 6, (Ask){.user = "bob", .limit = 1000});
    run_until(s, 0);
    assert_order(s, "1 7 8 9 10 2"); /* bob passes 3600 with his fourth */
}

static void test_over_time_the_machine_is_split_by_shares()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(4) "shares: {ann: 3, bob: 1}");
    JobId anns = submit(s, (Ask){.array = "1-500", .limit = 100});
    JobId bobs = submit(s, (Ask){.user = "bob", .array = "1-500", .limit = 100});
    run_until(s, 10000);
    g_assert_cmpfloat_with_epsilon(status_of(s, JOB_REF(anns)).counts[JOB_SUCCEEDED], 300, 3);
    g_assert_cmpfloat_with_epsilon(status_of(s, JOB_REF(bobs)).counts[JOB_SUCCEEDED], 100, 3);
}

static void test_a_heavy_group_drags_down_its_idle_members()
{
    g_autoptr(Scenario) s =
        scenario_new(FAIR(1) "shares: {physics: {members: [ann, bob]}, maths: {members: [cy]}}");
    give_usage(s, "ann", 1000);
    give_usage(s, "cy", 500);
    submit(s, (Ask){.user = "ann", .limit = 1});
    submit(s, (Ask){.user = "bob", .limit = 1});
    submit(s, (Ask){.user = "cy", .limit = 1});
    run_until_idle(s);
    assert_order(s, "3 2 1");
}

static void test_an_unknown_user_is_a_child_of_the_root()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(8) "shares: {ann: 1}\nunknown_shares: 3");
    submit_many(s, 8, (Ask){.limit = 100});
    submit_many(s, 8, (Ask){.user = "stranger", .limit = 100});
    run_until(s, 0);
    g_assert_cmpint(share_of(s, "stranger").depth, ==, 1);
    g_assert_cmpfloat(share_of(s, "stranger").perc, ==, 0.75);
    g_assert_cmpint(running_for(s, "stranger"), ==, 6);
}

static void test_no_shares_means_last_and_not_never()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(1) "shares: {ann: 0, bob: 1}");
    give_usage(s, "bob", 1e9);
    submit(s, (Ask){.limit = 10});
    submit_many(s, 3, (Ask){.user = "bob", .limit = 10});
    run_until_idle(s);
    assert_order(s, "2 3 4 1");
}

static void test_fairshare_helps_a_job_that_has_starved_for_a_day()
{
    g_autoptr(Scenario) s = scenario_new(FAIR(1) "shares: {ann: 0, bob: 1}");
    JobId last = submit(s, (Ask){.limit = 10});
    submit_many(s, 48, (Ask){.user = "bob", .limit = HOURS(1)});
    run_until_idle(s);
    assert_started(s, last, HOURS(26)); /* the promise that is free at 25 h */
}

static void test_a_formula_replaces_fair_share_and_can_read_it()
{
    static const struct {
        const char *yaml, *order;
    } cases[] = {
        {FAIR(1) "formula: walltime", "1 2"},
        {FAIR(1) "formula: 0", "1 2"},
        {FAIR(1) "formula: walltime + 100 * fairshare_factor", "2 1"},
        {FAIR(1) "sort: [walltime high]", "2 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scenario) s = scenario_new(cases[i].yaml);
        give_usage(s, "ann", 1000);
        submit(s, (Ask){.limit = 20});
        submit(s, (Ask){.user = "bob", .limit = 10});
        run_until_idle(s);
        assert_order(s, cases[i].order);
    }
}

static void test_a_newcomer_passes_a_ten_day_old_backlog()
{
    static const char *const settings[] = {FAIR(4), ONE_NODE(4) "policy: balanced"};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(Scenario) s = scenario_new(settings[i]);
        for (int j = 1; j <= 4; j++) /* so that a cpu is freed every 15 minutes */
            submit(s, (Ask){.limit = HOURS(1), .runtime = j * 900});
        submit_many(s, 2000, (Ask){.limit = HOURS(1)});
        run_until(s, DAYS(10) + 1);
        JobId newcomer = submit(s, (Ask){.user = "bob", .limit = HOURS(1)});
        run_until(s, DAYS(10) + 2 * 900);
        assert_state(s, JOB_REF(newcomer), JOB_RUNNING);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("shares", growing_usage_does_not_move_a_promise);
    ADD_TEST("shares", running_jobs_are_charged_as_they_run);
    ADD_TEST("shares", usage_halves_in_each_half_life);
    ADD_TEST("shares", the_site_says_what_is_charged);
    ADD_TEST("shares", usage_survives_a_restart_and_a_reload);
    ADD_TEST("shares", the_most_deserving_is_worked_out_again_after_each_start);
    ADD_TEST("shares", a_start_with_no_limit_is_charged_an_hour_for_the_pass);
    ADD_TEST("shares", over_time_the_machine_is_split_by_shares);
    ADD_TEST("shares", a_heavy_group_drags_down_its_idle_members);
    ADD_TEST("shares", an_unknown_user_is_a_child_of_the_root);
    ADD_TEST("shares", no_shares_means_last_and_not_never);
    ADD_TEST("shares", fairshare_helps_a_job_that_has_starved_for_a_day);
    ADD_TEST("shares", a_formula_replaces_fair_share_and_can_read_it);
    ADD_TEST("shares", a_newcomer_passes_a_ten_day_old_backlog);
    return g_test_run();
}
