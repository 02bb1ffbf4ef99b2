/* Quotas hold jobs back and are booked like resources; limits on one job refuse it. */
#include "steps.h"

#define EASY ONE_NODE(8) "policy: easy\n"

static void test_each_quota_holds_back_the_jobs_that_it_counts()
{
    static const struct {
        const char *yaml, *reason;
        bool binds_others;
    } cases[] = {
        {"max_running: 1", "the site may run 1 job at a time (max_running), and job 1 is running",
         true},
        {"users: {ann: {max_running: 1}}", "user ann may run 1 job at a time", false},
        {"users: {'*': {max_cpus: 3}}",
         "user ann may use 3 cpus at a time (max_cpus): job 1 uses 2 cpus", false},
        {"users: {ann: {max_mem: 1G}}", "user ann may use 1G of memory", false},
        {"users: {ann: {max_gpus: 1}}", "user ann may use 1 GPU at", false},
        {"accounts: {lab: {max_running: 1}}", "account lab may run", false},
        {"queues: [{name: main, max_cpus: 2}]", "queue main may use 2 cpus", true},
        {"queues: [{name: main, per_user: {max_running: 1}}]", "user ann in queue main", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml =
            g_strconcat("nodes: [{name: n1, cpus: 8, gpus: 4}]\n", cases[i].yaml, nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        submit_many(s, 2,
                    (Ask){.account = "lab", .cpus = 2, .mem = 1 << 30, .gpus = 1, .limit = 100});
        run_until(s, 0);
        JobId other = submit(s, (Ask){.user = "bob", .limit = 100});
        run_until(s, 0);
        assert_waits_for(s, 2, CAUSE_QUOTA, cases[i].reason);
        assert_started(s, other, cases[i].binds_others ? NOT_YET : 0);
        run_until_idle(s);
        assert_state(s, JOB_REF(2), JOB_SUCCEEDED);
    }
}

static void test_a_job_over_quota_takes_no_promise()
{
    g_autoptr(Scenario) s = scenario_new(EASY "users: {ann: {max_running: 1}}");
    submit(s, (Ask){.limit = 100});
    JobId over = submit(s, (Ask){.limit = 100});
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 8, .limit = 100});
    run_until(s, 0);
    g_assert_false(has_promise(s, over));
    assert_promised(s, wide, 100);
}

static void test_an_owners_backfill_cannot_use_up_the_quota_of_their_promised_job()
{
    g_autoptr(Scenario) s = scenario_new(EASY "users: {ann: {max_running: 1}}");
    submit(s, (Ask){.user = "bob", .cpus = 6, .limit = 100});
    JobId promised = submit(s, (Ask){.cpus = 4, .limit = 100});
    JobId own = submit(s, (Ask){.limit = 500});
    JobId others = submit(s, (Ask){.user = "cy", .limit = 500});
    run_until(s, 0);
    assert_waits_for(s, own, CAUSE_PROMISE, "job 2");
    JobId own_short = submit(s, (Ask){.limit = 100});
    run_until_idle(s);
    assert_started(s, others, 0);
    assert_started(s, own_short, 0);
    assert_started(s, promised, 100);
    assert_started(s, own, 200);
}

static void test_promises_of_one_owner_queue_up_within_the_quota()
{
    g_autoptr(Scenario) s =
        scenario_new(EASY "backfill_depth: all\nusers: {ann: {max_running: 2}}");
    submit(s, (Ask){.user = "bob", .cpus = 8, .limit = 100});
    submit_many(s, 3, (Ask){.limit = 50});
    run_until(s, 0);
    assert_promised(s, 3, 100);
    assert_promised(s, 4, 150);
}

static void test_small_jobs_do_not_starve_a_wide_one_of_a_shared_quota()
{
    g_autoptr(Scenario) s = scenario_new(EASY "queues: [{name: main, max_cpus: 4}]");
    Ask small = {.limit = 100};
    submit_stream(s, small, 25, 100);
    run_up_to(s, 100);
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 100});
    submit_stream(s, small, 25, 5000);
    run_until_idle(s);
    assert_started(s, wide, 175);
}

static void test_a_lowered_quota_lets_running_jobs_finish()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    submit(s, (Ask){.limit = 100});
    submit(s, (Ask){.limit = 200});
    run_until(s, 10);
    s->was_forced = true; /* tells the referee that the quota is overdrawn for a while */
    g_assert_true(reload(s, EASY "users: {ann: {max_running: 1}}", false));
    JobId next = submit(s, (Ask){.limit = 10});
    run_until_idle(s);
    assert_started(s, next, 200);
}

static void test_a_job_that_is_larger_than_a_lowered_quota_blocks_nobody()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(8) "policy: fcfs");
    submit(s, (Ask){.cpus = 2, .limit = 100});
    JobId other = submit(s, (Ask){.user = "bob", .limit = 100});
    g_assert_true(reload(s, ONE_NODE(8) "policy: fcfs\nusers: {ann: {max_cpus: 1}}", false));
    run_until(s, 0);
    assert_started(s, other, 0);
}

static void test_a_raised_quota_acts_at_once()
{
    g_autoptr(Scenario) s = scenario_new(EASY "users: {ann: {max_running: 1}}");
    submit_many(s, 2, (Ask){.limit = 100});
    run_until(s, 10);
    g_assert_true(reload(s, EASY, false));
    run_until_idle(s);
    assert_started(s, 2, 10);
}

static void test_max_queued_counts_unfinished_jobs_and_an_array_as_one()
{
    g_autoptr(Scenario) s = scenario_new(EASY "users: {'*': {max_queued: 2}}");
    submit(s, (Ask){.limit = 10});
    submit(s, (Ask){.array = "1-100", .limit = 100});
    run_until(s, 0);
    assert_refused(refusal_of(s, (Ask){}), "no more than 2 unfinished jobs");
    assert_accepted(refusal_of(s, (Ask){.user = "bob"}));
    run_until(s, 10);
    assert_accepted(refusal_of(s, (Ask){}));
}

static void test_a_job_that_could_never_start_is_refused_with_both_figures()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n, count: 2, cpus: 72, mem: 250G}]\n"
                                         "users: {bob: {max_cpus: 8}}\nmax_time: 2h");
    assert_refused(refusal_of(s, (Ask){.cpus = 73}), "73 cpus, and the largest node has 72");
    assert_refused(refusal_of(s, (Ask){.mem = 256LL << 30}), "256G");
    assert_refused(refusal_of(s, (Ask){.mem = 256LL << 30}), "250G");
    assert_refused(refusal_of(s, (Ask){.user = "bob", .cpus = 9}), "9 cpus in all, and the quota");
    assert_refused(refusal_of(s, (Ask){.limit = HOURS(3)}),
                   "3h, and queue 'main' allows at most 2h");
    assert_accepted(refusal_of(s, (Ask){.nodes = 2, .cpus = 72, .mem = 250LL << 30}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("quotas", each_quota_holds_back_the_jobs_that_it_counts);
    ADD_TEST("quotas", a_job_over_quota_takes_no_promise);
    ADD_TEST("quotas", an_owners_backfill_cannot_use_up_the_quota_of_their_promised_job);
    ADD_TEST("quotas", promises_of_one_owner_queue_up_within_the_quota);
    ADD_TEST("quotas", a_lowered_quota_lets_running_jobs_finish);
    ADD_TEST("quotas", a_raised_quota_acts_at_once);
    ADD_TEST("quotas", max_queued_counts_unfinished_jobs_and_an_array_as_one);
    ADD_TEST("quotas", a_job_that_could_never_start_is_refused_with_both_figures);
    ADD_TEST("quotas", a_job_that_is_larger_than_a_lowered_quota_blocks_nobody);
    ADD_TEST("quotas", small_jobs_do_not_starve_a_wide_one_of_a_shared_quota);
    return g_test_run();
}
