/* Maintenance windows, and room that is reserved for some users. */
#include "steps.h"

#define EASY NODES(2, 4) "policy: easy\n"

static void test_a_job_that_would_run_into_maintenance_is_told_what_would_start()
{
    g_autoptr(Scenario) s = scenario_new(EASY "kill_grace: 10s\nlaunch_slack: 1s");
    assert_accepted(
        reserve(s, (Reservation){.name = "upgrade", .start = 5 * DAY, .end = 6 * DAY}, false));
    JobId ten_days = submit(s, (Ask){.limit = DAYS(10)});
    run_until(s, 0);
    assert_waits_for(s, ten_days, CAUSE_RESERVATION, "window 'upgrade', which begins in 5d");
    assert_planned(s, ten_days, DAYS(6));
    int longest = limit_to_start_now(s, ten_days);
    g_assert_cmpint(longest, ==, DAYS(5) - 11);

    JobId too_long = submit(s, (Ask){.limit = longest + 1});
    assert_accepted(edit(s, ten_days, (Ask){.limit = longest}, false));
    run_until_idle(s);
    assert_started(s, ten_days, 0);
    assert_started(s, too_long, DAYS(6));
}

static void test_a_job_with_no_limit_keeps_off_the_nodes_of_a_window()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    Reservation window = {.name = "disk", .start = DAY, .end = 2 * DAY, .nodes = NAMES("n1")};
    assert_accepted(reserve(s, window, false));
    submit_many(s, 2, (Ask){.cpus = 4});
    run_until_idle(s);
    assert_started(s, 1, 0);
    g_assert_cmpuint(record_of(s, JOB_REF(1))->seats[0].node, ==, 1);
    assert_started(s, 2, DAYS(2));
}

static void test_nothing_is_promised_after_a_window_that_never_ends()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    assert_accepted(reserve(s, (Reservation){.name = "end", .start = DAY, .end = TIME_MAX}, false));
    JobId too_long = submit(s, (Ask){.limit = DAYS(2)});
    JobId endless = submit(s, (Ask){.cpus = 1});
    run_until(s, 0);
    assert_waits_for(s, too_long, CAUSE_RESERVATION, "window 'end'");
    assert_waits_for(s, endless, CAUSE_RESERVATION, "window 'end'");
    g_assert_true(engine_drain(s->engine, 0, false, nullptr) &&
                  engine_drain(s->engine, 1, false, nullptr));
}

static void test_a_window_over_a_change_of_clocks_keeps_its_length()
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    Reservation window = {.name = "upgrade"};
    g_assert_true(instant_parse("2027-10-31 02:45:00+02:00", 0, zone, &window.start, nullptr));
    window.end = window.start + 30 * MINUTE;
    g_assert_true(g_str_has_prefix(instant_text(window.end, zone).text, "2027-10-31 02:15:00"));
    g_assert_true(g_str_has_suffix(instant_text(window.end, zone).text, "+01:00"));

    g_autoptr(Scenario) s = scenario_new(EASY);
    int start = (int)(window.start / SECOND);
    assert_accepted(reserve(s, window, false));
    run_until(s, start + 20 * 60); /* the clocks have just gone back */
    JobId job = submit(s, (Ask){.limit = 10});
    run_until(s, start + 20 * 60);
    assert_waits_for(s, job, CAUSE_RESERVATION, "for another 10m");
    run_until_idle(s);
    assert_started(s, job, start + 30 * 60);
}

static Scenario *with_a_class_from_100_to_200()
{
    Scenario *s = scenario_new(ONE_NODE(4) "policy: easy");
    Reservation class = {.name = "class",
                         .start = 100 * SECOND,
                         .end = 200 * SECOND,
                         .users = NAMES("ann"),
                         .cpus = 3};
    assert_accepted(reserve(s, class, false));
    return s;
}

static void test_a_reservation_is_for_its_own_jobs_alone()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    JobId inside = submit(s, (Ask){.reservation = "class", .cpus = 2, .limit = 10});
    JobId beside = submit(s, (Ask){.user = "bob", .limit = 500});
    JobId before = submit(s, (Ask){.user = "bob", .limit = 100});
    JobId across = submit(s, (Ask){.user = "bob", .limit = 101});
    run_until(s, 0);
    assert_waits_for(s, inside, CAUSE_RESERVATION, "begins in 1m40s");
    run_until_idle(s);
    assert_started(s, inside, 100);
    assert_started(s, beside, 0);
    assert_started(s, before, 0);
    assert_started(s, across, 200); /* idle from 110, but not lent */
}

static void test_a_reservation_has_its_own_promises()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    JobId outside = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 500});
    run_until(s, 100);
    submit(s, (Ask){.reservation = "class", .cpus = 2, .limit = 30});
    JobId wide = submit(s, (Ask){.reservation = "class", .cpus = 3, .limit = 30});
    JobId small = submit(s, (Ask){.reservation = "class", .limit = 40});
    run_until_idle(s);
    assert_promised(s, outside, 200);
    assert_promised(s, wide, 130);
    assert_started(s, small, 160);
}

static void test_a_job_that_cannot_run_in_its_reservation_is_refused()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    assert_refused(refusal_of(s, (Ask){.reservation = "lab", .limit = 10}), "no reservation 'lab'");
    assert_refused(refusal_of(s, (Ask){.reservation = "class", .user = "bob", .limit = 10}),
                   "not for bob");
    assert_refused(refusal_of(s, (Ask){.reservation = "class", .cpus = 4, .limit = 10}), "larger");
    assert_refused(refusal_of(s, (Ask){.reservation = "class", .limit = 101}), "1m40s at most");
    assert_refused(refusal_of(s, (Ask){.reservation = "class"}), "--time");
}

static void test_jobs_still_waiting_are_cancelled_when_it_ends()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    submit_many(s, 2, (Ask){.reservation = "class", .cpus = 3, .limit = 60});
    run_until(s, 199);
    assert_waits_for(s, 2, CAUSE_RESERVATION, "could outlast");
    run_until(s, 200);
    assert_state(s, JOB_REF(1), JOB_SUCCEEDED);
    assert_state(s, JOB_REF(2), JOB_CANCELLED);
    g_autoptr(GPtrArray) left = engine_reservations(s->engine);
    g_assert_cmpuint(left->len, ==, 0);
}

static void test_deleting_it_frees_the_room_but_lets_running_jobs_finish()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    submit_many(s, 2, (Ask){.reservation = "class", .cpus = 2, .limit = 50});
    JobId outside = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 500});
    run_until(s, 120);
    unreserve(s, "class");
    run_until_idle(s);
    assert_state(s, JOB_REF(1), JOB_SUCCEEDED);
    assert_state(s, JOB_REF(2), JOB_CANCELLED);
    assert_started(s, outside, 150);
}

static void test_it_survives_a_restart_and_a_reload()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    submit_many(s, 2, (Ask){.reservation = "class", .cpus = 3, .limit = 40});
    JobId outside = submit(s, (Ask){.user = "bob", .cpus = 2, .limit = 500});
    run_until(s, 110);
    restart(s);
    run_until(s, 120);
    g_assert_true(reload(s, ONE_NODE(4) "policy: fairshare", false));
    run_until_idle(s);
    assert_started(s, 2, 140);
    assert_started(s, outside, 200);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_room_that_is_taken_cannot_be_reserved()
{
    g_autoptr(Scenario) s = with_a_class_from_100_to_200();
    JobId running = submit(s, (Ask){.cpus = 2, .limit = 50});
    run_until(s, 0);
    Reservation window = {.name = "upgrade", .start = 49 * SECOND, .end = 60 * SECOND};
    assert_refused(reserve(s, window, false), "job 1 may still be running");
    window.start = 50 * SECOND;
    window.end = 101 * SECOND;
    assert_refused(reserve(s, window, false), "already reserved");
    window.end = 100 * SECOND;
    assert_accepted(reserve(s, window, false));
    assert_refused(edit(s, running, (Ask){.cpus = 2, .limit = 51}, false), "--force");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("reservations", a_job_that_would_run_into_maintenance_is_told_what_would_start);
    ADD_TEST("reservations", a_job_with_no_limit_keeps_off_the_nodes_of_a_window);
    ADD_TEST("reservations", nothing_is_promised_after_a_window_that_never_ends);
    ADD_TEST("reservations", a_window_over_a_change_of_clocks_keeps_its_length);
    ADD_TEST("reservations", a_reservation_is_for_its_own_jobs_alone);
    ADD_TEST("reservations", a_reservation_has_its_own_promises);
    ADD_TEST("reservations", a_job_that_cannot_run_in_its_reservation_is_refused);
    ADD_TEST("reservations", jobs_still_waiting_are_cancelled_when_it_ends);
    ADD_TEST("reservations", deleting_it_frees_the_room_but_lets_running_jobs_finish);
    ADD_TEST("reservations", it_survives_a_restart_and_a_reload);
    ADD_TEST("reservations", room_that_is_taken_cannot_be_reserved);
    return g_test_run();
}
