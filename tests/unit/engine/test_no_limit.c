/* Jobs with no time limit: places instead of times, fillers, and a blocker's children. */
#include "steps.h"

enum { BLOCKER = 1, WIDE = 2 };

/* Job 1 has one of four cpus and no limit, and job 2 waits for all four. */
static Scenario *with_a_place(const char *yaml)
{
    Scenario *s = scenario_new(yaml);
    submit(s, (Ask){});
    run_until(s, 0);
    submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 100});
    run_until(s, 0);
    g_assert_true(has_promise(s, WIDE));
    return s;
}

#define EASY ONE_NODE(4) "policy: easy\n"

static void test_a_missing_limit_is_not_read_as_zero()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    submit(s, (Ask){.cpus = 3, .limit = DAYS(3650)});
    submit(s, (Ask){.cpus = 4, .limit = 100});
    JobId endless = submit(s, (Ask){});
    run_until(s, 0);
    assert_started(s, endless, NOT_YET);
    assert_waits_for(s, endless, CAUSE_PROMISE, "it has no time limit");
}

static void test_it_is_never_overdue()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    g_assert_cmpint(s->wake, ==, TIME_NEVER);
    stay_down_until(s, DAYS(3650));
    run_until(s, DAYS(3650));
    assert_state(s, JOB_REF(BLOCKER), JOB_RUNNING);
    g_assert_true(has_promise(s, WIDE));
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_a_promise_behind_it_names_jobs_and_no_time()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    submit_many(s, 2, (Ask){});
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 100});
    run_until(s, 0);
    g_assert_true(has_promise(s, wide));
    assert_promised(s, wide, NOT_YET);
    assert_planned(s, wide, NOT_YET);
    assert_waits_for(s, wide, CAUSE_RESOURCES, "after jobs 1 and 2");
    g_assert_cmpstr(blockers_of(s, wide), ==, "1 2");
}

static void test_a_promise_has_a_time_if_it_can_go_around_it()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    submit(s, (Ask){});
    submit(s, (Ask){.cpus = 3, .limit = 100});
    JobId next = submit(s, (Ask){.cpus = 3});
    run_until(s, 0);
    assert_promised(s, next, 100);
}

static void test_only_fillers_use_the_held_room()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    JobId endless = submit(s, (Ask){});
    JobId too_long = submit(s, (Ask){.limit = HOURS(1) + 1});
    JobId filler = submit(s, (Ask){.limit = HOURS(1)});
    run_until(s, DAYS(1));
    assert_started(s, filler, 0);
    assert_started(s, endless, NOT_YET);
    assert_waits_for(s, too_long, CAUSE_PROMISE, "job 2");
    g_assert_cmpint(limit_to_start_now(s, too_long), ==, HOURS(1));

    end_job(s, BLOCKER);
    run_until_idle(s);
    assert_started(s, WIDE, DAYS(1));
}

static void test_the_site_sets_the_longest_filler()
{
    g_autoptr(Scenario) s = with_a_place(EASY "max_filler_time: 5m");
    JobId too_long = submit(s, (Ask){.limit = 301});
    JobId filler = submit(s, (Ask){.limit = 300});
    run_until_idle(s);
    assert_started(s, too_long, NOT_YET);
    assert_started(s, filler, 0);
}

static void test_fillers_delay_a_place_by_one_limit_at_most()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    Ask filler = {.limit = HOURS(1)};
    submit_stream(s, filler, 1200, HOURS(5) + 1);
    run_until(s, HOURS(5) + 1);
    end_job(s, BLOCKER);
    submit_stream(s, filler, 1200, HOURS(10));
    run_until_idle(s);
    assert_promised(s, WIDE, HOURS(6));
    assert_started(s, WIDE, HOURS(6));
}

static void test_room_that_the_place_does_not_need_is_open_to_all()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(8) "policy: easy");
    submit(s, (Ask){.cpus = 4});
    JobId wide = submit(s, (Ask){.cpus = 6});
    JobId spare_endless = submit(s, (Ask){});
    JobId spare_long = submit(s, (Ask){.limit = DAYS(7)});
    JobId one_too_many = submit(s, (Ask){.user = "bob"});
    run_until(s, 100);
    assert_started(s, spare_endless, 0);
    assert_started(s, spare_long, 0);
    assert_started(s, one_too_many, NOT_YET);
    end_job(s, 1);
    run_until(s, 100);
    assert_started(s, wide, 100);
}

static void test_a_place_survives_a_restart()
{
    g_autoptr(Scenario) s = with_a_place(EASY "formula: walltime");
    JobId better = submit(s, (Ask){.limit = DAYS(1)});
    stay_down_until(s, 500);
    restart(s);
    run_until(s, 1000);
    end_job(s, BLOCKER);
    run_until_idle(s);
    assert_started(s, WIDE, 1000);
    assert_started(s, better, 1100);
    g_assert_cmpint(s->breaches, ==, 0);
}

static void test_a_blockers_children_use_the_held_room()
{
    static const char *const policies[] = {"easy", "conservative", "fairshare", "balanced"};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autofree char *yaml = g_strconcat(ONE_NODE(4) "policy: ", policies[i], nullptr);
        g_test_message("%s", policies[i]);
        g_autoptr(Scenario) s = with_a_place(yaml);
        JobId stranger = submit(s, (Ask){.runtime = 10});
        run_until(s, 10);
        JobId endless = submit(s, (Ask){.inside = BLOCKER, .cpus = 3, .runtime = 100});
        run_until(s, 20);
        JobId long_one = submit(s, (Ask){.inside = BLOCKER, .limit = HOURS(5)});
        run_until(s, DAYS(1));
        assert_started(s, endless, 10);
        assert_started(s, long_one, 110);
        assert_started(s, stranger, NOT_YET);

        end_job(s, BLOCKER);
        run_until_idle(s);
        assert_started(s, WIDE, DAYS(1));
    }
}

static void test_so_do_its_grandchildren()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    JobId child = submit(s, (Ask){.inside = BLOCKER});
    run_until(s, 10);
    JobId grandchild = submit(s, (Ask){.inside = child});
    run_until(s, 10);
    assert_started(s, grandchild, 10);
}

static void test_so_do_the_children_of_a_child_with_a_limit()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    JobId child = submit(s, (Ask){.inside = BLOCKER, .limit = DAYS(7)});
    run_until(s, 10);
    JobId grandchild = submit(s, (Ask){.inside = child, .limit = HOURS(2)});
    run_until(s, 10);
    assert_started(s, grandchild, 10);
}

static void test_children_lose_that_right_when_their_parent_ends()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    submit_many(s, 6, (Ask){.inside = BLOCKER, .runtime = 100});
    run_until(s, 50);
    end_job(s, BLOCKER);
    run_until_idle(s);
    assert_order(s, "1 3 4 5 2 6 7 8");
    assert_started(s, WIDE, 100);
}

static void test_a_default_limit_gives_the_promise_a_time()
{
    g_autoptr(Scenario) s = with_a_place(EASY "default_time: 1h");
    g_assert_cmpint(status_of(s, JOB_REF(BLOCKER)).shape->limit, ==, HOUR);
    assert_promised(s, WIDE, HOURS(1));
}

static void test_so_does_a_limit_that_is_added_later()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    assert_accepted(edit(s, BLOCKER, (Ask){.limit = 500}, false));
    run_until(s, 0);
    assert_promised(s, WIDE, 500);
}

static void test_a_site_may_require_a_limit()
{
    g_autoptr(Scenario) s = scenario_new(EASY "require_time: true");
    assert_refused(refusal_of(s, (Ask){}), "--time");
    assert_accepted(refusal_of(s, (Ask){.limit = 1}));
}

static void test_a_filler_cannot_be_extended_past_the_longest_filler()
{
    g_autoptr(Scenario) s = with_a_place(EASY);
    JobId filler = submit(s, (Ask){.limit = 60});
    run_until(s, 10);
    assert_accepted(edit(s, filler, (Ask){.limit = HOURS(1)}, false));
    assert_refused(edit(s, filler, (Ask){.limit = DAYS(30)}, false), "--force");
}

static void test_so_do_the_children_of_a_blocker_with_a_limit()
{
    g_autoptr(Scenario) s = scenario_new(EASY);
    submit(s, (Ask){.user = "cy"});
    JobId driver = submit(s, (Ask){.limit = DAYS(7)});
    JobId wide = submit(s, (Ask){.user = "bob", .cpus = 4, .limit = 100});
    run_until(s, 10);
    g_assert_cmpstr(blockers_of(s, wide), ==, "2 1");
    JobId child = submit(s, (Ask){.inside = driver, .limit = HOURS(2)});
    run_until(s, 10);
    assert_started(s, child, 10);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("no_limit", a_missing_limit_is_not_read_as_zero);
    ADD_TEST("no_limit", it_is_never_overdue);
    ADD_TEST("no_limit", a_promise_behind_it_names_jobs_and_no_time);
    ADD_TEST("no_limit", a_promise_has_a_time_if_it_can_go_around_it);
    ADD_TEST("no_limit", only_fillers_use_the_held_room);
    ADD_TEST("no_limit", the_site_sets_the_longest_filler);
    ADD_TEST("no_limit", fillers_delay_a_place_by_one_limit_at_most);
    ADD_TEST("no_limit", a_place_survives_a_restart);
    ADD_TEST("no_limit", a_blockers_children_use_the_held_room);
    ADD_TEST("no_limit", so_do_its_grandchildren);
    ADD_TEST("no_limit", children_lose_that_right_when_their_parent_ends);
    ADD_TEST("no_limit", a_default_limit_gives_the_promise_a_time);
    ADD_TEST("no_limit", so_does_a_limit_that_is_added_later);
    ADD_TEST("no_limit", a_site_may_require_a_limit);
    ADD_TEST("no_limit", a_filler_cannot_be_extended_past_the_longest_filler);
    ADD_TEST("no_limit", room_that_the_place_does_not_need_is_open_to_all);
    ADD_TEST("no_limit", so_do_the_children_of_a_blocker_with_a_limit);
    ADD_TEST("no_limit", so_do_the_children_of_a_child_with_a_limit);
    return g_test_run();
}
