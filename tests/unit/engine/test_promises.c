/* How a promise is made, what may pass it, and what ends it. */
#include "steps.h"

/* Three of four cpus are busy until 100, and job 2 is promised all four then. */
enum { RUNNING = 1, WIDE = 2 };

static Scenario *with_a_promise(const char *yaml)
{
    Scenario *s = scenario_new(yaml);
    submit(s, (Ask){.cpus = 3, .limit = 100});
    submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 50});
    run_until(s, 0);
    assert_promised(s, WIDE, 100);
    return s;
}

static void test_a_job_passes_only_if_it_cannot_delay_the_promise()
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) "policy: easy");
    JobId too_long = submit(s, (Ask){.limit = 101});
    run_until(s, 0);
    assert_waits_for(s, too_long, CAUSE_PROMISE, "promised to job 2");
    g_assert_cmpstr(blockers_of(s, too_long), ==, "2");
    g_assert_cmpint(limit_to_start_now(s, too_long), ==, 100);
    assert_waits_for(s, WIDE, CAUSE_RESOURCES, "4 cpus, and only 1 is free");
    g_assert_cmpstr(blockers_of(s, WIDE), ==, "1");

    JobId fits = submit(s, (Ask){.limit = 100});
    run_until_idle(s);
    assert_started(s, fits, 0);
    assert_started(s, WIDE, 100);
    assert_started(s, too_long, 150);
}

static int start_of_wide_job_amid_small_ones(const char *policy)
{
    g_autofree char *yaml = g_strconcat(ONE_NODE(4) "policy: ", policy, nullptr);
    g_autoptr(Scenario) s = scenario_new(yaml);
    Ask small = {.limit = 100};
    submit_stream(s, small, 25, 100);
    run_up_to(s, 100);
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 100});
    submit_stream(s, small, 25, 5000);
    run_until_idle(s);
    g_assert_cmpint(s->breaches, ==, 0);
    return started_at(s, wide);
}

static void test_a_stream_of_small_jobs_does_not_starve_a_wide_one()
{
    /* The last small job ahead of it runs from 75 to 175. */
    g_assert_cmpint(start_of_wide_job_amid_small_ones("easy"), ==, 175);
    g_assert_cmpint(start_of_wide_job_amid_small_ones("conservative"), ==, 175);
    g_assert_cmpint(start_of_wide_job_amid_small_ones("fairshare"), ==, 175);
    g_assert_cmpint(start_of_wide_job_amid_small_ones("fcfs"), ==, 175);
    g_assert_cmpint(start_of_wide_job_amid_small_ones("balanced"), <, 1000);
    g_assert_cmpint(start_of_wide_job_amid_small_ones("firstfit"), >, 5000);
}

static void test_a_wait_for_a_gpu_does_not_hold_up_spare_cpus()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n1, cpus: 8, gpus: 1}]\npolicy: easy");
    submit(s, (Ask){.gpus = 1, .limit = 100});
    JobId first = submit(s, (Ask){.cpus = 2, .gpus = 1, .limit = 100});
    JobId spare = submit(s, (Ask){.cpus = 6, .limit = DAYS(1)});
    JobId missed = submit(s, (Ask){.cpus = 1, .limit = DAYS(1)});
    run_until(s, 0);
    assert_waits_for(s, first, CAUSE_RESOURCES, "GPU");

    run_until_idle(s);
    assert_started(s, spare, 0);
    assert_started(s, first, 100);
    assert_started(s, missed, 200);
}

static void test_a_promise_holds_licences_too()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 4) "policy: easy\nresources: {matlab: 2}");
    submit(s, (Ask){.counter = {"matlab", 1}, .limit = 100});
    JobId both = submit(s, (Ask){.counter = {"matlab", 2}, .limit = 100});
    JobId one = submit(s, (Ask){.counter = {"matlab", 1}, .limit = 101});
    JobId none = submit(s, (Ask){.limit = 101});
    run_until_idle(s);
    assert_started(s, none, 0);
    assert_started(s, both, 100);
    assert_started(s, one, 200);
}

static void test_room_is_booked_on_concrete_nodes()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 4) "policy: easy");
    submit(s, (Ask){.cpus = 3, .limit = 100});
    submit(s, (Ask){.cpus = 3, .limit = 200});
    JobId pair = submit(s, (Ask){.cpus = 2, .limit = 10});
    run_until(s, 0);
    assert_promised(s, pair, 100); /* two cpus are free, but not on one node */
}

static void test_only_the_first_blocked_jobs_are_promised()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy\nbackfill_depth: 2");
    submit_many(s, 4, (Ask){.limit = 100});
    run_until(s, 0);
    assert_promised(s, 2, 100);
    assert_promised(s, 3, 200);
    assert_promised(s, 4, NOT_YET);
    g_assert_cmpint(engine_queue_status(s->engine, "main").promises, ==, 2);

    run_until(s, 100);
    assert_promised(s, 4, 300);
    g_assert_cmpint(engine_queue_status(s->engine, "main").promises, ==, 2);
}

static int start_of_second_in_line(const char *yaml)
{
    g_autoptr(Scenario) s = scenario_new(yaml);
    submit(s, (Ask){.cpus = 3, .limit = 100});
    submit(s, (Ask){.cpus = 2, .limit = 100});
    JobId second = submit(s, (Ask){.cpus = 4, .limit = 100});
    submit(s, (Ask){.cpus = 1, .limit = 500});
    run_until_idle(s);
    return started_at(s, second);
}

static void test_easy_guards_one_job_and_conservative_all()
{
    g_assert_cmpint(start_of_second_in_line(ONE_NODE(4) "policy: easy"), ==, 500);
    g_assert_cmpint(start_of_second_in_line(ONE_NODE(4) "policy: conservative"), ==, 200);
}

static void test_freed_room_moves_a_booking_earlier_on_any_node()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 4) "policy: easy");
    submit(s, (Ask){.cpus = 4, .limit = 100});
    submit(s, (Ask){.cpus = 2, .limit = 500, .runtime = 10});
    submit(s, (Ask){.cpus = 2, .limit = 50});
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 100});
    run_until(s, 0);
    assert_planned(s, wide, 100);

    run_until(s, 10);
    assert_planned(s, wide, 50);
    g_assert_cmpint(status_of(s, JOB_REF(wide)).promised_start, ==, 100 * SECOND);
    run_until_idle(s);
    assert_started(s, wide, 50);
    g_assert_cmpuint(record_of(s, JOB_REF(wide))->seats[0].node, ==, 1);
}

static void test_bookings_are_swept_in_the_order_they_were_made()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(1) "policy: easy\nbackfill_depth: 2\nformula: walltime");
    submit(s, (Ask){.limit = 100, .runtime = 20});
    run_until(s, 0);
    JobId first = submit(s, (Ask){.limit = 10});
    run_until(s, 5);
    JobId better = submit(s, (Ask){.limit = 50});
    run_until_idle(s);
    assert_started(s, first, 20);
    assert_started(s, better, 30);
}

static void test_a_freed_promise_is_handed_out_before_backfilling()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) "policy: easy");
    submit(s, (Ask){.cpus = 4, .limit = 100});
    submit(s, (Ask){.cpus = 3, .limit = 100});
    JobId next = submit(s, (Ask){.cpus = 4, .limit = 100});
    JobId small = submit(s, (Ask){.limit = 500});
    run_until_idle(s);
    assert_promised(s, next, 200);
    assert_started(s, next, 200);
    assert_started(s, small, 300);
}

static void test_a_better_job_is_booked_behind_the_promise_and_inherits_it()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) "policy: easy\nformula: ncpus");
    submit(s, (Ask){.cpus = 3, .limit = 100});
    JobId holder = submit(s, (Ask){.cpus = 2, .limit = 100});
    run_until(s, 10);
    JobId best = submit(s, (Ask){.cpus = 4, .limit = 100});
    JobId lower = submit(s, (Ask){.cpus = 1, .limit = 500});
    run_until(s, 10);
    g_assert_false(has_promise(s, best));
    assert_planned(s, best, 200);
    assert_waits_for(s, lower, CAUSE_ORDER, "could delay job 3");

    run_until_idle(s);
    assert_started(s, holder, 100);
    assert_promised(s, best, 200);
    assert_started(s, lower, 300);
}

static void test_a_plan_may_move_later()
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) "policy: easy\nformula: walltime");
    JobId good = submit(s, (Ask){.cpus = 4, .limit = 200});
    submit(s, (Ask){.limit = 101});
    run_until(s, 0);
    assert_planned(s, good, 150);
    submit(s, (Ask){.cpus = 4, .limit = 300});
    run_until_idle(s);
    assert_started(s, WIDE, 100);
    assert_started(s, good, 450);
}

#define URGENT "policy: easy\nqueues: [{name: main}, {name: urgent, priority: 100}]\n"

static void test_a_higher_queue_does_not_delay_a_promise()
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) URGENT);
    JobId urgent = submit(s, (Ask){.queue = "urgent", .limit = 500});
    run_until_idle(s);
    assert_started(s, WIDE, 100);
    assert_started(s, urgent, 150);
}

static void test_without_promises_a_better_job_overtakes()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) URGENT "promises: false");
    submit(s, (Ask){.cpus = 3, .limit = 100});
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 50});
    JobId lower = submit(s, (Ask){.limit = 1000});
    run_until(s, 10);
    g_assert_false(has_promise(s, wide));
    assert_planned(s, wide, 100);

    JobId urgent = submit(s, (Ask){.queue = "urgent", .limit = 500});
    run_until(s, 10);
    assert_planned(s, wide, 510);
    run_until_idle(s);
    assert_started(s, urgent, 10);
    assert_started(s, wide, 510);
    assert_started(s, lower, 560);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_cancelling_frees_the_promise()
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) "policy: easy");
    JobId behind = submit(s, (Ask){.limit = 500});
    run_until(s, 10);
    cancel(s, JOB_REF(WIDE));
    run_until_idle(s);
    assert_started(s, behind, 10);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_holding_gives_up_the_promise()
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) "policy: easy");
    JobId behind = submit(s, (Ask){.limit = 500});
    hold(s, JOB_REF(WIDE));
    run_until(s, 10);
    g_assert_false(has_promise(s, WIDE));
    release(s, JOB_REF(WIDE));
    run_until_idle(s);
    assert_started(s, behind, 0);
    assert_started(s, WIDE, 500);
    g_assert_cmpint(s->breaches, ==, 0);
}

static int start_after_edit(Ask edited)
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) URGENT);
    submit(s, (Ask){.queue = "urgent", .cpus = 4, .limit = 500});
    run_until(s, 10);
    edited.user = "bob";
    assert_accepted(edit(s, WIDE, edited, false));
    run_until_idle(s);
    g_assert_cmpint(s->breaches, ==, 0);
    return started_at(s, WIDE);
}

static void test_an_edit_keeps_the_promise_unless_the_job_grows()
{
    g_assert_cmpint(start_after_edit((Ask){.cpus = 4, .limit = 40}), ==, 100);
    g_assert_cmpint(start_after_edit((Ask){.cpus = 2, .limit = 50}), ==, 100);
    g_assert_cmpint(start_after_edit((Ask){.cpus = 4, .limit = 50, .priority = -5}), ==, 100);
    g_assert_cmpint(start_after_edit((Ask){.cpus = 1, .limit = 50}), ==, 10);
    g_assert_cmpint(start_after_edit((Ask){.cpus = 4, .limit = 51}), ==, 600);
    g_assert_cmpint(start_after_edit((Ask){.cpus = 4, .limit = 50, .mem = 1 << 20}), ==, 600);
}

static void test_a_promise_outlives_any_change_of_policy()
{
    static const char *const changes[] = {
        ONE_NODE(4) "policy: firstfit",
        ONE_NODE(4) "policy: balanced",
        ONE_NODE(4) "policy: easy\nbackfill_depth: 0",
        ONE_NODE(4) "policy: easy\npromises: false\nformula: -ncpus",
        ONE_NODE(4) "policy: fairshare\nshares: {ann: 1, bob: 0}",
        ONE_NODE(4) "policy: easy\nqueues: [{name: other}]",
        ONE_NODE(4) "policy: easy\nusers: {bob: {max_cpus: 1}}",
        ONE_NODE(4) "policy: easy\nmax_job_cpus: 1",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_test_message("%s", changes[i]);
        g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) "policy: easy");
        g_assert_true(reload(s, changes[i], false));
        JobId small = submit(s, (Ask){.limit = 500});
        run_until_idle(s);
        assert_started(s, WIDE, 100);
        assert_started(s, small, 150);
    }
}

static void test_lowering_the_depth_only_stops_new_promises()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy\nbackfill_depth: 3");
    submit_many(s, 5, (Ask){.limit = 100});
    run_until(s, 0);
    g_assert_true(reload(s, ONE_NODE(1) "policy: easy\nbackfill_depth: 1", false));
    run_until(s, 0);
    g_assert_true(has_promise(s, 2) && has_promise(s, 3) && has_promise(s, 4));
    run_until(s, 299);
    g_assert_false(has_promise(s, 5));
    run_until(s, 300);
    assert_promised(s, 5, 400);
}

static void test_a_stored_promise_is_booked_before_anything_starts()
{
    g_autoptr(Scenario) s = with_a_promise(ONE_NODE(4) URGENT);
    stay_down_until(s, 10);
    JobId urgent = submit(s, (Ask){.queue = "urgent", .limit = 500});
    restart(s);
    run_until_idle(s);
    assert_started(s, WIDE, 100);
    assert_started(s, urgent, 150);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_a_promise_allows_for_launching_and_killing()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(4) "policy: easy\nkill_grace: 10s\nlaunch_slack: 1s");
    submit(s, (Ask){.cpus = 2, .limit = 100, .runtime = 111});
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 50});
    run_until(s, 20);
    assert_promised(s, wide, 100 + 10 + 1 + 1);

    JobId too_long = submit(s, (Ask){.limit = 81});
    JobId fits = submit(s, (Ask){.limit = 80});
    run_until_idle(s);
    assert_started(s, fits, 20);
    assert_started(s, wide, 111);
    g_assert_cmpint(started_at(s, too_long), >, 111);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_a_promise_rests_on_limits_and_not_on_predictions()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) "policy: balanced");
    submit_stream(s, (Ask){.limit = DAYS(1), .runtime = 5}, 10, 100);
    run_up_to(s, 100);
    submit(s, (Ask){.cpus = 3, .limit = 100, .user = "cy"});
    run_until(s, 100);
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 100, .user = "bob"});
    run_until(s, 110);
    JobId looks_short = submit(s, (Ask){.limit = DAYS(1)});
    run_until_idle(s);
    g_assert_cmpint(started_at(s, wide), <=, promised_at(s, wide));
    g_assert_cmpint(started_at(s, looks_short), >, started_at(s, wide));
}

static void test_equal_jobs_of_one_owner_start_in_submit_order()
{
    static const char *const policies[] = {
        "easy",     "easy\nbackfill_depth: 3",       "fairshare\nbackfill_depth: 2", "firstfit",
        "balanced", "easy\nformula: -eligible_time",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autofree char *yaml = g_strconcat(NODES(2, 3) "policy: ", policies[i], nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        for (int j = 0; j < 30; j++) {
            run_up_to(s, j * 5);
            submit(s, (Ask){.cpus = 2, .limit = 100, .runtime = 1 + j * 37 % 100});
            submit(s, (Ask){.user = "bob", .cpus = 1 + j % 3, .limit = 20 + j * 13 % 90});
        }
        run_until_idle(s);
        for (JobId id = 3; id < 60; id += 2)
            g_assert_cmpint(record_of(s, JOB_REF(id))->start_order, >,
                            record_of(s, JOB_REF(id - 2))->start_order);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("promises", a_job_passes_only_if_it_cannot_delay_the_promise);
    ADD_TEST("promises", a_stream_of_small_jobs_does_not_starve_a_wide_one);
    ADD_TEST("promises", a_wait_for_a_gpu_does_not_hold_up_spare_cpus);
    ADD_TEST("promises", a_promise_holds_licences_too);
    ADD_TEST("promises", room_is_booked_on_concrete_nodes);
    ADD_TEST("promises", only_the_first_blocked_jobs_are_promised);
    ADD_TEST("promises", easy_guards_one_job_and_conservative_all);
    ADD_TEST("promises", freed_room_moves_a_booking_earlier_on_any_node);
    ADD_TEST("promises", bookings_are_swept_in_the_order_they_were_made);
    ADD_TEST("promises", a_freed_promise_is_handed_out_before_backfilling);
    ADD_TEST("promises", a_better_job_is_booked_behind_the_promise_and_inherits_it);
    ADD_TEST("promises", a_plan_may_move_later);
    ADD_TEST("promises", a_higher_queue_does_not_delay_a_promise);
    ADD_TEST("promises", without_promises_a_better_job_overtakes);
    ADD_TEST("promises", cancelling_frees_the_promise);
    ADD_TEST("promises", holding_gives_up_the_promise);
    ADD_TEST("promises", an_edit_keeps_the_promise_unless_the_job_grows);
    ADD_TEST("promises", a_promise_outlives_any_change_of_policy);
    ADD_TEST("promises", lowering_the_depth_only_stops_new_promises);
    ADD_TEST("promises", a_stored_promise_is_booked_before_anything_starts);
    ADD_TEST("promises", a_promise_allows_for_launching_and_killing);
    ADD_TEST("promises", a_promise_rests_on_limits_and_not_on_predictions);
    ADD_TEST("promises", equal_jobs_of_one_owner_start_in_submit_order);
    return g_test_run();
}
