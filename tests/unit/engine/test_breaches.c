/* What can break a promise, what needs force to, and how the job is then rebooked. */
#include "steps.h"

enum { RUNNING = 1, WIDE = 2 };

/* Job 1 has one of two nodes until 100, and job 2 is promised both then. */
static Scenario *with_a_promise(const char *yaml, int runtime)
{
    Scenario *s = scenario_new(yaml);
    submit(s, (Ask){.cpus = 4, .limit = 100, .runtime = runtime});
    submit(s, (Ask){.nodes = 2, .cpus = 4, .limit = 50});
    run_until(s, 0);
    assert_promised(s, WIDE, 100);
    return s;
}

#define TWO_NODES NODES(2, 4) "policy: easy\n"

static void assert_kept(Scenario *s)
{
    JobId small = submit(s, (Ask){.limit = 500});
    run_until_idle(s);
    assert_started(s, WIDE, 100);
    assert_started(s, small, 150);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void assert_broken_once(const Scenario *s, Breach breach)
{
    g_assert_cmpint(s->breaches, ==, 1);
    g_assert_cmpstr(breach_name(s->last_breach), ==, breach_name(breach));
}

static void test_an_overdue_job_keeps_its_room_and_the_holder_stays_first()
{
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 130);
    JobId undeserving = submit(s, (Ask){.limit = 500});
    for (int now = 100; now < 130; now++) {
        run_until(s, now);
        g_assert_cmpint(engine_node_status(s->engine, 0).cpus, ==, 4);
        g_assert_cmpint(status_of(s, JOB_REF(WIDE)).planned_start, >, s->now);
        g_assert_cmpint(s->wake, <=, s->now + 250);
    }
    run_until_idle(s);
    assert_started(s, WIDE, 130);
    assert_started(s, undeserving, 180);
    assert_broken_once(s, BREACH_OVERRUN);
}

static void test_after_a_minute_an_overdue_job_counts_as_having_no_limit()
{
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, DAYS(1));
    JobId filler = submit(s, (Ask){.limit = HOURS(1)});
    JobId longer = submit(s, (Ask){.limit = HOURS(2)});
    run_until_idle(s);
    assert_started(s, filler, 160);
    assert_started(s, WIDE, DAYS(1));
    assert_started(s, longer, DAYS(1) + 50);
    assert_broken_once(s, BREACH_OVERRUN);
}

static void test_an_overrun_breaks_no_promise_that_other_nodes_can_keep()
{
    g_autoptr(Scenario) s = scenario_new(TWO_NODES);
    submit(s, (Ask){.cpus = 4, .limit = 100, .runtime = 130});
    submit(s, (Ask){.cpus = 4, .limit = 100});
    JobId next = submit(s, (Ask){.cpus = 4, .limit = 50});
    run_until_idle(s);
    assert_started(s, next, 100);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_downtime_is_recorded_and_the_holder_goes_first()
{
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES "formula: walltime", 0);
    JobId better = submit(s, (Ask){.limit = 500});
    stay_down_until(s, 300);
    restart(s);
    run_until_idle(s);
    assert_started(s, WIDE, 300);
    assert_started(s, better, 350);
    assert_broken_once(s, BREACH_DOWNTIME);
}

static void test_a_broken_promise_is_rebooked_around_those_that_stand()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy\nbackfill_depth: 2");
    JobId running = submit(s, (Ask){.limit = 100});
    JobId broken = submit(s, (Ask){.limit = 50});
    JobId standing = submit(s, (Ask){.limit = 60});
    JobId unpromised = submit(s, (Ask){.limit = 70});
    run_until(s, 0);
    assert_promised(s, standing, 150);
    assert_accepted(edit(s, running, (Ask){.limit = 150}, true));
    run_until_idle(s);
    assert_started(s, standing, 150);
    assert_started(s, broken, 210);
    assert_started(s, unpromised, 260);
    assert_broken_once(s, BREACH_FORCED);
}

static void test_an_extension_that_would_break_a_promise_needs_force()
{
    Ask longer = {.cpus = 4, .limit = 101};
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 0);
    assert_refused(edit(s, RUNNING, longer, false), "promised to job 2: add --force");
    g_assert_cmpint(status_of(s, JOB_REF(RUNNING)).shape->limit, ==, 100 * SECOND);
    assert_kept(s);

    g_autoptr(Scenario) forced = with_a_promise(TWO_NODES, 0);
    assert_accepted(edit(forced, RUNNING, longer, true));
    run_until_idle(forced);
    assert_started(forced, WIDE, 101);
    assert_broken_once(forced, BREACH_FORCED);
}

static void test_a_shorter_limit_brings_the_booking_forward()
{
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 0);
    assert_accepted(edit(s, RUNNING, (Ask){.cpus = 4, .limit = 60}, false));
    run_until(s, 0);
    assert_planned(s, WIDE, 60);
}

static void test_a_drain_that_would_break_a_promise_needs_force()
{
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 0);
    assert_refused(drain(s, 1, false), "promised to job 2: add --force");
    g_assert_false(engine_node_status(s->engine, 1).drained);
    assert_kept(s);

    g_autoptr(Scenario) forced = with_a_promise(TWO_NODES, 0);
    assert_accepted(drain(forced, 1, true));
    run_until(forced, 200);
    assert_broken_once(forced, BREACH_FORCED);
    assert_waits_for(forced, WIDE, CAUSE_NODE_DOWN, "n2");
    resume(forced, 1);
    run_until_idle(forced);
    assert_started(forced, WIDE, 200);
}

static void test_a_drain_needs_no_force_if_the_promise_can_move()
{
    g_autoptr(Scenario) s = scenario_new(TWO_NODES);
    submit_many(s, 3, (Ask){.cpus = 4, .limit = 100});
    run_until(s, 0);
    assert_accepted(drain(s, 0, false));
    run_until_idle(s);
    assert_started(s, 3, 100);
    g_assert_cmpuint(record_of(s, JOB_REF(3))->seats[0].node, ==, 1);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_a_reservation_that_would_break_a_promise_needs_force()
{
    Reservation window = {.name = "upgrade", .start = 149 * SECOND, .end = 200 * SECOND};
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 0);
    assert_refused(reserve(s, window, false), "promised to job 2: add --force");
    assert_kept(s);

    g_autoptr(Scenario) forced = with_a_promise(TWO_NODES, 0);
    assert_accepted(reserve(forced, window, true));
    run_until_idle(forced);
    assert_started(forced, WIDE, 200);
    assert_broken_once(forced, BREACH_FORCED);
}

static void test_a_reload_that_would_break_a_promise_needs_force()
{
    const char *smaller = ONE_NODE(4) "policy: easy";
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 0);
    g_assert_false(reload(s, smaller, false));
    g_assert_cmpuint(engine_settings(s->engine)->nodes->len, ==, 2);
    assert_kept(s);

    g_autoptr(Scenario) forced = with_a_promise(TWO_NODES, 0);
    g_assert_true(reload(forced, smaller, true));
    run_until(forced, 200);
    assert_broken_once(forced, BREACH_FORCED);
    assert_waits_for(forced, WIDE, CAUSE_REQUIREMENTS, "cannot fit");
    g_assert_true(reload(forced, TWO_NODES, false));
    run_until_idle(forced);
    assert_started(forced, WIDE, 200);
}

static void test_not_even_force_removes_a_node_with_running_jobs()
{
    g_autoptr(Scenario) s = with_a_promise(TWO_NODES, 0);
    g_assert_false(reload(s, "nodes: [{name: n2, cpus: 4}, {name: n3, cpus: 4}]", true));
    assert_kept(s);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("breaches", an_overdue_job_keeps_its_room_and_the_holder_stays_first);
    ADD_TEST("breaches", after_a_minute_an_overdue_job_counts_as_having_no_limit);
    ADD_TEST("breaches", an_overrun_breaks_no_promise_that_other_nodes_can_keep);
    ADD_TEST("breaches", downtime_is_recorded_and_the_holder_goes_first);
    ADD_TEST("breaches", a_broken_promise_is_rebooked_around_those_that_stand);
    ADD_TEST("breaches", an_extension_that_would_break_a_promise_needs_force);
    ADD_TEST("breaches", a_shorter_limit_brings_the_booking_forward);
    ADD_TEST("breaches", a_drain_that_would_break_a_promise_needs_force);
    ADD_TEST("breaches", a_drain_needs_no_force_if_the_promise_can_move);
    ADD_TEST("breaches", a_reservation_that_would_break_a_promise_needs_force);
    ADD_TEST("breaches", a_reload_that_would_break_a_promise_needs_force);
    ADD_TEST("breaches", not_even_force_removes_a_node_with_running_jobs);
    return g_test_run();
}
