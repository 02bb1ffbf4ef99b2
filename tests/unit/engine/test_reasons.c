/* What is said of a wait: the words, the jobs that are named, the rank, and the record. */
#include "steps.h"

#include <string.h>

static void assert_only_cause(Scenario *s, JobId id, const char *text)
{
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(id));
    g_assert_cmpuint(why->causes->len, ==, 1);
    g_assert_cmpstr(g_array_index(why->causes, Cause, 0).text, ==, text);
}

static void assert_ranked(Scenario *s, JobId id, int position, const char *words)
{
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(id));
    g_autoptr(GString) said = g_string_new(why->standing.basis);
    for (guint i = 0; i < why->standing.terms->len; i++)
        g_string_append_printf(said, "; %s", g_array_index(why->standing.terms, Term, i).text);
    g_test_message("%s", said->str);
    g_assert_cmpint(why->standing.position, ==, position);
    g_assert_nonnull(strstr(said->str, words));
}

static void test_only_those_who_hold_what_is_short_are_in_the_way()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n1, cpus: 8, gpus: 1}]\n"
                                         "resources: {matlab: 1}\npolicy: firstfit");
    submit(s, (Ask){.limit = 50});
    submit(s, (Ask){.gpus = 1, .limit = 100});
    submit(s, (Ask){.counter = {"matlab", 1}, .limit = 100});
    JobId gpu = submit(s, (Ask){.gpus = 1, .limit = 100});
    JobId licence = submit(s, (Ask){.counter = {"matlab", 1}, .limit = 100});
    run_until(s, 0);
    assert_only_cause(s, gpu, "it needs 1 GPU, and none is free: it waits for job 2 to end");
    g_assert_cmpstr(blockers_of(s, gpu), ==, "2");
    assert_waits_for(s, licence, CAUSE_RESOURCES, "it needs 1 matlab, and none is free");
    g_assert_cmpstr(blockers_of(s, licence), ==, "3");
}

static void test_a_quota_has_figures_and_blockers()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(8) "users: {bob: {max_cpus: 4}}");
    JobId array = submit(s, (Ask){.array = "1-5%2", .limit = 100});
    submit(s, (Ask){.user = "bob", .cpus = 3, .limit = 100});
    JobId over = submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 100});
    run_until(s, 0);
    assert_waits_for(s, array, CAUSE_QUOTA,
                     "its array runs at most 2 elements at once (%2), and jobs 1.1 and 1.2 are");
    assert_waits_for(s, over, CAUSE_QUOTA, "job 2 uses 3 cpus, and it needs 2 cpus");
    g_assert_cmpstr(blockers_of(s, over), ==, "2");

    g_assert_true(reload(s, ONE_NODE(8) "users: {bob: {max_cpus: 1}}", false));
    run_until(s, 1);
    assert_waits_for(s, over, CAUSE_QUOTA, "may now have only 1 cpu at a time (max_cpus), and it");
}

static void test_a_job_that_is_past_its_limit_is_named()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy");
    submit(s, (Ask){.limit = 10, .runtime = 1000});
    JobId next = submit(s, (Ask){.limit = 10});
    for (int at = 20; at <= 200; at += 180) {
        run_until(s, at);
        assert_waits_for(s, next, CAUSE_RESOURCES, "job 1 is past its time limit");
    }
}

static void test_held_room_says_who_may_use_it()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: easy");
    submit(s, (Ask){});
    JobId wide = submit(s, (Ask){.cpus = 2, .limit = 10});
    JobId endless = submit(s, (Ask){});
    run_until(s, 0);
    assert_waits_for(s, wide, CAUSE_RESOURCES, "but no time, since job 1 has no time limit");
    assert_only_cause(s, endless,
                      "it has no time limit, so it may not use the room that is held for job 2: "
                      "only jobs with a limit of 1h or less may (max_filler_time)");
}

static void test_a_reservation_is_not_called_a_shortage()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) "policy: firstfit");
    Reservation lab = {"lab", 100 * SECOND, 200 * SECOND, .users = NAMES("ann"), .cpus = 1};
    assert_accepted(reserve(s, lab, false));
    assert_accepted(
        reserve(s, (Reservation){.name = "upgrade", .start = DAY, .end = 2 * DAY}, false));
    submit(s, (Ask){.limit = 50});
    JobId inside = submit(s, (Ask){.reservation = "lab", .limit = 10});
    JobId endless = submit(s, (Ask){});
    run_until(s, 0);
    assert_only_cause(s, inside, "its reservation 'lab' begins in 1m40s");
    assert_waits_for(s, endless, CAUSE_RESERVATION,
                     "it has no time limit, so it could run into maintenance window 'upgrade'");
}

static void test_on_a_full_machine_those_who_go_first_are_named()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: fairshare");
    give_usage(s, "ann", 1000);
    submit(s, (Ask){.limit = 100});
    run_until(s, 0);
    JobId heavy = submit(s, (Ask){.limit = 100});
    submit(s, (Ask){.user = "bob", .limit = 100});
    submit(s, (Ask){.user = "cy", .limit = 100});
    run_until(s, 0);
    assert_waits_for(s, heavy, CAUSE_RESOURCES, "job 1");
    assert_waits_for(s, heavy, CAUSE_PROMISE, "is first promised to job 3");
    assert_waits_for(s, heavy, CAUSE_ORDER, "job 4 comes before it by fair share");
    assert_ranked(s, heavy, 3, "the usage of ann (1000)");
}

/* The job that is said to rank first is the one that starts first. */
static void test_each_order_gives_its_terms()
{
    static const struct {
        const char *yaml, *words;
    } cases[] = {
        {"formula: 1000 - walltime", "formula `1000 - walltime` is 990, from walltime 10"},
        {"policy: easy\nsort: [walltime low]", "sort `walltime` is 10"},
        {"policy: fairshare", "the usage of bob (0)"},
        {"policy: matchmaker", "bob holds 0 cpus of a slice of"},
        {"policy: drf", "the largest part of the cluster that bob holds"},
        {"policy: fair", "bob holds 0"},
        {"policy: deadline", "its deadline is in 8m10s"},
        {"policy: balanced", "newcomer"},
        {"policy: easy\nqueues: [{name: main}, {name: fast, priority: 7}]", "has priority 7"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml = g_strconcat("nodes: [{name: n1, cpus: 2, mem: 8G}]\n",
                                            "preempt: false\n", cases[i].yaml, nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        submit(s, (Ask){.mem = GIB(1), .limit = 100});
        submit(s, (Ask){.mem = GIB(1), .limit = 300});
        run_until(s, 10);
        JobId worse = submit(s, (Ask){.limit = 100});
        JobId better = submit(s, (Ask){.user = "bob",
                                       .limit = 10,
                                       .deadline = 500,
                                       .queue = strstr(yaml, "fast") ? "fast" : nullptr});
        run_until(s, 10);
        assert_ranked(s, better, 1, cases[i].words);
        assert_ranked(s, worse, 2, "");
        run_until(s, 100);
        assert_started(s, better, 100);
    }
}

static void test_preemption_is_explained_from_both_sides()
{
    const char *site = ONE_NODE(2) "policy: firstfit\npreempt: [queue]\n"
                                   "queues: [{name: main}, {name: fast, priority: 7}]\n";
    for (int suspends = 0; suspends < 2; suspends++) {
        g_autofree char *yaml = g_strconcat(
            site, suspends ? "when_preempted: suspend" : "preempt_notice: 20s", nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        JobId victim = submit(s, (Ask){.limit = 1000});
        run_until(s, 10);
        JobId urgent = submit(s, (Ask){.queue = "fast", .cpus = 2, .limit = 60});
        JobId bystander = submit(s, (Ask){.limit = 1000});
        run_until(s, 10);
        if (suspends) {
            assert_waits_for(s, victim, CAUSE_RESOURCES, "suspended to lend its cpus");
            continue;
        }
        assert_waits_for(s, urgent, CAUSE_RESOURCES, "job 1 has been told to stop");
        assert_waits_for(s, bystander, CAUSE_ORDER, "room is kept for job 2, which has preempted");
    }
}

static void test_each_cause_is_timed()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: easy");
    engine_keep_waits(s->engine);
    JobId parent = submit(s, (Ask){.limit = 30});
    submit(s, (Ask){.limit = 100});
    submit(s, (Ask){.cpus = 2, .limit = 50});
    JobId job = submit(s, (Ask){.limit = 500,
                                .held = true,
                                .begin = 40,
                                .after = {{AFTER_SUCCESS, JOB_REF(parent)}}});
    run_until(s, 10);
    release(s, JOB_REF(job));
    run_until(s, 150);
    assert_started(s, job, 150);

    WaitRecord record;
    g_assert_true(engine_wait_record(s->engine, JOB_REF(job), &record));
    const Duration expected[CAUSE_COUNT] = {[CAUSE_HELD] = 10,
                                            [CAUSE_DEPENDENCY] = 20,
                                            [CAUSE_NOT_BEFORE] = 10,
                                            [CAUSE_PROMISE] = 60,
                                            [CAUSE_RESOURCES] = 50};
    for (CauseCode code = 0; code < CAUSE_COUNT; code++)
        g_assert_cmpint(record.held[code], ==, expected[code] * SECOND);
    g_assert_cmpint(record.barred_from, ==, 0);
    g_assert_cmpint(record.barred_until, ==, 40 * SECOND);
    g_assert_cmpint(record.way, ==, START_PROMISED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("reasons", only_those_who_hold_what_is_short_are_in_the_way);
    ADD_TEST("reasons", a_quota_has_figures_and_blockers);
    ADD_TEST("reasons", a_job_that_is_past_its_limit_is_named);
    ADD_TEST("reasons", held_room_says_who_may_use_it);
    ADD_TEST("reasons", a_reservation_is_not_called_a_shortage);
    ADD_TEST("reasons", on_a_full_machine_those_who_go_first_are_named);
    ADD_TEST("reasons", each_order_gives_its_terms);
    ADD_TEST("reasons", preemption_is_explained_from_both_sides);
    ADD_TEST("reasons", each_cause_is_timed);
    return g_test_run();
}
