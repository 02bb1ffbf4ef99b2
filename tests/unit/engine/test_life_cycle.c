/* Arrays, dependencies, retries, holds, edits and reruns. */
#include "steps.h"

#define EASY(cpus) ONE_NODE(cpus) "policy: easy\n"
#define ELEMENT(id, index) ((JobRef){(id), (index)})
#define AFTER(kind, id) .after = {{(kind), JOB_REF(id)}}

static int element_started_at(const Scenario *s, JobId id, int64_t index)
{
    return (int)(record_of(s, ELEMENT(id, index))->started / SECOND);
}

/* ---- Arrays ---- */

static void test_an_array_is_limited_by_its_count_and_not_its_indexes()
{
    g_autoptr(Scenario) s = scenario_new(EASY(2));
    JobId array = submit(s, (Ask){.array = "50000001-50000007:3", .limit = 10});
    run_until_idle(s);
    assert_order(s, "1.50000001 1.50000004 1.50000007");
    assert_state(s, JOB_REF(array), JOB_SUCCEEDED);

    ArrayRange range;
    g_autoptr(GError) error = nullptr;
    g_assert_false(array_range_parse("0-10000000", &range, &error));
    assert_refused(error->message, "10000001 elements, and the most is 10000000");
}

static void test_an_array_runs_no_more_than_its_throttle()
{
    g_autoptr(Scenario) s = scenario_new(EASY(4));
    JobId array = submit(s, (Ask){.array = "1-5%2", .limit = 10});
    JobId other = submit(s, (Ask){.cpus = 2, .limit = 100});
    run_until(s, 10);
    const int32_t *counts = status_of(s, JOB_REF(array)).counts;
    g_assert_cmpint(counts[JOB_SUCCEEDED], ==, 2);
    g_assert_cmpint(counts[JOB_RUNNING], ==, 2);
    g_assert_cmpint(counts[JOB_QUEUED], ==, 1);
    assert_waits_for(s, array, CAUSE_QUOTA, "elements at once (%");
    run_until_idle(s);
    assert_started(s, other, 0);
    g_assert_cmpint(element_started_at(s, array, 5), ==, 20);
}

static void test_an_array_backfills_all_the_elements_that_fit()
{
    for (char **policy = NAMES("firstfit", "easy", "fairshare", "balanced"); *policy; policy++) {
        g_autofree char *yaml = g_strconcat(ONE_NODE(8) "policy: ", *policy, nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        submit(s, (Ask){.cpus = 3, .limit = 100});
        run_until(s, 0);
        submit(s, (Ask){.cpus = 8, .limit = 100});
        run_until(s, 0);
        submit(s, (Ask){.array = "1-9", .limit = 10});
        run_until(s, 0);
        assert_order(s, "1 3.1 3.2 3.3 3.4 3.5");
    }
}

static void test_an_array_keeps_its_rank_from_one_element_to_the_next()
{
    g_autoptr(Scenario) s = scenario_new(EASY(3) "formula: walltime");
    submit_many(s, 3, (Ask){.limit = 10});
    submit(s, (Ask){.array = "1-4", .limit = 20});
    run_until(s, 0);
    assert_order(s, "4.1 4.2 4.3");
}

static void test_an_array_holds_one_promise_at_any_depth()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: conservative");
    submit(s, (Ask){.array = "1-9", .limit = 10});
    run_until(s, 0);
    g_assert_cmpint(engine_queue_status(s->engine, "main").promises, ==, 1);
    g_assert_cmpint(status_of(s, ELEMENT(1, 2)).promised_start, ==, 10 * SECOND);
}

static void test_one_element_can_be_held_or_cancelled()
{
    g_autoptr(Scenario) s = scenario_new(EASY(1));
    JobId array = submit(s, (Ask){.array = "1-5", .limit = 10});
    hold(s, ELEMENT(array, 2));
    cancel(s, ELEMENT(array, 4));
    run_until(s, 100);
    assert_state(s, JOB_REF(array), JOB_HELD);
    release(s, ELEMENT(array, 2));
    run_until_idle(s);
    assert_order(s, "1.1 1.3 1.5 1.2");
    assert_state(s, JOB_REF(array), JOB_CANCELLED);
}

static void test_cancelling_an_array_ends_what_runs_and_what_waits()
{
    g_autoptr(Scenario) s = scenario_new(EASY(1));
    JobId array = submit(s, (Ask){.array = "1-4", .limit = 10});
    run_until(s, 15);
    cancel(s, JOB_REF(array));
    run_until_idle(s);
    assert_state(s, ELEMENT(array, 1), JOB_SUCCEEDED);
    for (int index = 2; index <= 4; index++)
        assert_state(s, ELEMENT(array, index), JOB_CANCELLED);
    assert_order(s, "1.1 1.2");
}

/* ---- Dependencies ---- */

typedef enum { SUCCEEDS, FAILS, IS_CANCELLED } Fate;

static JobState end_of_child(DependencyKind kind, Fate fate, bool parent_is_gone)
{
    g_autoptr(Scenario) s = scenario_new(EASY(2));
    JobId parent = submit(s, (Ask){.limit = 10, .fails = fate == FAILS});
    Ask child = {.limit = 10, AFTER(kind, parent)};
    if (!parent_is_gone) {
        submit(s, child);
        run_until(s, 5);
        assert_state(s, JOB_REF(2), JOB_BLOCKED);
        assert_waits_for(s, 2, CAUSE_DEPENDENCY, "job 1");
    }
    if (fate == IS_CANCELLED)
        cancel(s, JOB_REF(parent));
    run_until_idle(s);
    if (parent_is_gone)
        submit(s, child);
    run_until_idle(s);
    return state_of(s, JOB_REF(2));
}

static void test_a_child_goes_by_its_parents_outcome_even_once_that_is_gone()
{
    static const bool runs[][3] = {
        [AFTER_SUCCESS] = {[SUCCEEDS] = true},
        [AFTER_ANY] = {true, true, true},
        [AFTER_FAILURE] = {[FAILS] = true},
    };
    for (DependencyKind kind = AFTER_SUCCESS; kind <= AFTER_FAILURE; kind++) {
        for (Fate fate = SUCCEEDS; fate <= IS_CANCELLED; fate++) {
            JobState expected = runs[kind][fate] ? JOB_SUCCEEDED : JOB_SKIPPED;
            g_assert_cmpint(end_of_child(kind, fate, false), ==, expected);
            g_assert_cmpint(end_of_child(kind, fate, true), ==, expected);
        }
    }
}

static void test_a_dependent_job_takes_no_promise_but_keeps_its_place()
{
    g_autoptr(Scenario) s = scenario_new(EASY(1));
    JobId parent = submit(s, (Ask){.limit = 10});
    JobId child = submit(s, (Ask){.limit = 10, AFTER(AFTER_SUCCESS, parent)});
    submit_many(s, 2, (Ask){.user = "bob", .limit = 10});
    run_until(s, 0);
    g_assert_false(has_promise(s, child));
    run_until_idle(s);
    assert_order(s, "1 3 2 4");
}

static void test_a_child_waits_for_all_its_parents()
{
    g_autoptr(Scenario) s = scenario_new(EASY(8));
    JobId array = submit(s, (Ask){.array = "1-3%1", .limit = 10});
    JobId other = submit(s, (Ask){.limit = 15, .fails = true});
    JobId of_all = submit(s, (Ask){.limit = 1, AFTER(AFTER_SUCCESS, array)});
    JobId of_two = submit(
        s, (Ask){.limit = 1,
                 .after = {{AFTER_SUCCESS, ELEMENT(array, 1)}, {AFTER_FAILURE, JOB_REF(other)}}});
    run_until(s, 0);
    g_assert_cmpstr(blockers_of(s, of_two), ==, "1.1 2");
    run_until_idle(s);
    assert_started(s, of_two, 15);
    assert_started(s, of_all, 30);
}

static void test_after_each_pairs_elements_by_index()
{
    g_autoptr(Scenario) s = scenario_new(EASY(8));
    JobId parent = submit(s, (Ask){.array = "1-4%1", .limit = 10, .fails = true}); /* odd ones */
    Ask child = {.array = "1-4", .limit = 1, AFTER(AFTER_EACH, parent)};
    JobId early = submit(s, child);
    run_until(s, 25);
    JobId midway = submit(s, child);
    run_until(s, 100);
    JobId late = submit(s, child);
    run_until_idle(s);
    g_assert_cmpint(element_started_at(s, early, 2), ==, 20);
    g_assert_cmpint(element_started_at(s, midway, 2), ==, 25);
    g_assert_cmpint(element_started_at(s, midway, 4), ==, 40);
    for (JobId id = early; id <= late; id++)
        for (int index = 1; index <= 4; index++)
            assert_state(s, ELEMENT(id, index), index % 2 ? JOB_SKIPPED : JOB_SUCCEEDED);
}

static void test_a_chain_runs_in_turn_and_a_failure_skips_the_rest()
{
    g_autoptr(Scenario) s = scenario_new(EASY(8));
    JobId sound = submit(s, (Ask){.array = "1-3%chain", .limit = 10});
    JobId broken = submit(s, (Ask){.array = "2-5%chain", .limit = 10, .fails = true, .retries = 1});
    run_until(s, 15);
    restart(s);
    assert_state(s, ELEMENT(sound, 3), JOB_BLOCKED);
    run_until_idle(s);
    g_assert_cmpint(element_started_at(s, sound, 2), ==, 10);
    g_assert_cmpint(element_started_at(s, sound, 3), ==, 20);
    assert_state(s, JOB_REF(sound), JOB_SUCCEEDED);
    assert_state(s, ELEMENT(broken, 2), JOB_SUCCEEDED);
    assert_state(s, ELEMENT(broken, 3), JOB_FAILED);
    assert_state(s, ELEMENT(broken, 4), JOB_SKIPPED);
    assert_state(s, ELEMENT(broken, 5), JOB_SKIPPED);
}

static void assert_next_finish(Engine *engine, JobId id, JobState state, JobId culprit)
{
    Action action;
    g_assert_true(engine_next_action(engine, &action));
    g_assert_cmpint(action.kind, ==, ACTION_FINISH);
    g_assert_cmpuint(action.ref.id, ==, id);
    g_assert_cmpint(action.state, ==, state);
    g_assert_cmpuint(action.culprit.id, ==, culprit);
}

static void test_a_skipped_job_names_its_parent()
{
    g_autoptr(Scenario) s = scenario_new(EASY(1));
    submit(s, (Ask){});
    submit(s, (Ask){AFTER(AFTER_SUCCESS, 1)});
    submit(s, (Ask){AFTER(AFTER_SUCCESS, 2)});
    run_until(s, 0);
    engine_end(s->engine, JOB_REF(1), JOB_TIMED_OUT, 0);
    assert_next_finish(s->engine, 1, JOB_TIMED_OUT, 0);
    assert_next_finish(s->engine, 2, JOB_SKIPPED, 1);
    assert_next_finish(s->engine, 3, JOB_SKIPPED, 2);
}

/* As the daemon reruns a finished job: it hands it to the engine again, under its old id. */
static void submit_again(Scenario *s, JobId id)
{
    Entry *entry = entry_of(s, id);
    entry->ask.fails = false;
    entry->whole.state = JOB_QUEUED;
    entry->whole.attempts = 0;
    Shape shape = ask_shape(&entry->ask);
    g_assert_true(admit_shape(s->admission, &shape, nullptr, nullptr));
    Prerequisite after = {.on = entry->ask.after[0]};
    engine_submit(s->engine, &(Submission){.id = id,
                                           .shape = &shape,
                                           .submitted = s->now,
                                           .after = &after,
                                           .after_count = after.on.parent.id != 0});
    take_actions(s);
}

static void test_a_rerun_revives_skipped_children_in_their_old_places()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: fcfs");
    JobId parent = submit(s, (Ask){.limit = 10, .fails = true});
    JobId child = submit(s, (Ask){.limit = 10, AFTER(AFTER_SUCCESS, parent)});
    submit_many(s, 2, (Ask){.limit = 10});
    run_until(s, 15);
    assert_state(s, JOB_REF(child), JOB_SKIPPED);
    submit_again(s, parent);
    submit_again(s, child);
    assert_state(s, JOB_REF(child), JOB_BLOCKED);
    run_until_idle(s);
    assert_order(s, "3 1 2 4");
}

static void rerun_element(Scenario *s, JobRef ref)
{
    g_assert_true(engine_rerun_element(s->engine, ref, nullptr));
    record_of(s, ref)->state = JOB_QUEUED;
    record_of(s, ref)->attempts = 0;
    take_actions(s);
}

static void test_an_element_and_its_follower_can_be_rerun()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: fcfs");
    JobId parent = submit(s, (Ask){.array = "1-3", .limit = 10, .fails = true});
    JobId child = submit(s, (Ask){.array = "1-3", .limit = 10, AFTER(AFTER_EACH, parent)});
    run_until(s, 15);
    g_assert_false(engine_rerun_element(s->engine, ELEMENT(parent, 2), nullptr));
    entry_of(s, parent)->ask.fails = false;
    rerun_element(s, ELEMENT(parent, 1));
    rerun_element(s, ELEMENT(child, 1));
    assert_state(s, ELEMENT(child, 1), JOB_BLOCKED);
    run_until_idle(s);
    assert_order(s, "1.2 1.1 1.3 2.1 2.2 2.3");
    assert_state(s, JOB_REF(child), JOB_SUCCEEDED);
}

/* ---- Retries ---- */

static void test_a_retry_keeps_its_place_behind_a_standing_promise()
{
    g_autoptr(Scenario) s = scenario_new(EASY(1));
    JobId flaky = submit(s, (Ask){.limit = 10, .fails = true, .retries = 1});
    submit_many(s, 2, (Ask){.user = "bob", .limit = 10});
    run_until_idle(s);
    assert_order(s, "2 1 3");
    assert_state(s, JOB_REF(flaky), JOB_FAILED);
    g_assert_cmpint(record_of(s, JOB_REF(flaky))->attempts, ==, 2);
}

static void test_children_wait_for_the_last_attempt()
{
    g_autoptr(Scenario) s = scenario_new(EASY(4));
    JobId flaky = submit(s, (Ask){.limit = 10, .fails = true, .retries = 5});
    JobId on_success = submit(s, (Ask){.limit = 1, AFTER(AFTER_SUCCESS, flaky)});
    JobId on_failure = submit(s, (Ask){.limit = 1, AFTER(AFTER_FAILURE, flaky)});
    run_until(s, 25);
    entry_of(s, flaky)->ask.fails = false;
    run_until_idle(s);
    assert_started(s, on_success, 30);
    assert_state(s, JOB_REF(on_failure), JOB_SKIPPED);
}

static void test_each_element_has_its_own_retries()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: fcfs");
    JobId array = submit(s, (Ask){.array = "1-3", .limit = 10, .fails = true, .retries = 1});
    run_until_idle(s);
    g_assert_cmpint(element_started_at(s, array, 2), ==, 20);
    g_assert_cmpint(element_started_at(s, array, 3), ==, 40);
    assert_state(s, JOB_REF(array), JOB_FAILED);
}

static void test_a_cancelled_job_keeps_its_room_until_it_is_gone_and_is_not_retried()
{
    g_autoptr(Scenario) s = scenario_new(EASY(1));
    JobId job = submit(s, (Ask){.limit = 100, .fails = true, .retries = 3});
    JobId next = submit(s, (Ask){.limit = 10});
    run_until(s, 10);
    cancel(s, JOB_REF(job));
    record_of(s, JOB_REF(job))->ends = 17 * SECOND;
    run_until_idle(s);
    assert_state(s, JOB_REF(job), JOB_CANCELLED);
    assert_started(s, job, 0);
    assert_started(s, next, 17);
}

/* ---- Holds, edits and restarts ---- */

static void test_a_job_says_each_thing_that_keeps_it_out_of_line()
{
    g_autoptr(Scenario) s = scenario_new(EASY(2));
    JobId parent = submit(s, (Ask){.limit = 10});
    JobId job = submit(s, (Ask){.limit = 10, .held = true, .begin = 90, AFTER(AFTER_ANY, parent)});
    run_until(s, 0);
    assert_waits_for(s, job, CAUSE_HELD, "rota release");
    assert_waits_for(s, job, CAUSE_DEPENDENCY, "job 1");
    assert_waits_for(s, job, CAUSE_NOT_BEFORE, "1m30s");
    g_assert_false(engine_hold(s->engine, JOB_REF(parent), nullptr));
    release(s, JOB_REF(job));
    run_until_idle(s);
    assert_started(s, job, 90);
}

static void test_an_edited_job_keeps_its_place()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: fcfs");
    submit_many(s, 4, (Ask){.cpus = 2, .limit = 10});
    run_until(s, 0);
    assert_accepted(edit(s, 3, (Ask){.cpus = 1, .limit = 99}, false));
    assert_refused(edit(s, 1, (Ask){.cpus = 1, .limit = 10}, false), "only its --time");
    run_until_idle(s);
    assert_order(s, "1 2 3 4");
    assert_started(s, 4, 119);
}

static void test_editing_an_array_changes_the_elements_that_wait()
{
    g_autoptr(Scenario) s = scenario_new(EASY(2));
    JobId array = submit(s, (Ask){.array = "1-3%2", .cpus = 2, .limit = 10});
    run_until(s, 5);
    assert_accepted(edit(s, array, (Ask){.cpus = 1, .limit = 10}, false));
    run_until_idle(s);
    g_assert_cmpint(element_started_at(s, array, 2), ==, 10);
    g_assert_cmpint(element_started_at(s, array, 3), ==, 10);
}

static const char *order_of_a_pipeline(const char *policy, int restart_gap)
{
    g_autofree char *yaml = g_strconcat(NODES(2, 2) "policy: ", policy, nullptr);
    g_autoptr(Scenario) s = scenario_new(yaml);
    JobId first = submit(s, (Ask){.array = "1-6%2", .limit = 10, .fails = true, .retries = 1});
    submit(s, (Ask){.user = "bob", .nodes = 2, .cpus = 2, .limit = 25});
    JobId second = submit(s, (Ask){.array = "1-6", .limit = 7, AFTER(AFTER_EACH, first)});
    submit(s, (Ask){.user = "cy", .limit = 30, .begin = 12});
    submit(s, (Ask){.user = "bob", .runtime = 40});
    submit(s, (Ask){.cpus = 2, .limit = 5, AFTER(AFTER_ANY, second)});
    for (int now = 0; restart_gap > 0 && now < 200; now += restart_gap) {
        run_until(s, now);
        restart(s);
    }
    run_until_idle(s);
    g_assert_cmpint(s->breaches, ==, 0);
    assert_state(s, JOB_REF(6), JOB_SUCCEEDED);
    return start_order(s);
}

static void test_restarts_do_not_change_what_happens()
{
    for (char **policy = NAMES("fcfs", "firstfit", "easy", "conservative"); *policy; policy++)
        g_assert_cmpstr(order_of_a_pipeline(*policy, 3), ==, order_of_a_pipeline(*policy, 0));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("life_cycle", an_array_is_limited_by_its_count_and_not_its_indexes);
    ADD_TEST("life_cycle", an_array_runs_no_more_than_its_throttle);
    ADD_TEST("life_cycle", an_array_backfills_all_the_elements_that_fit);
    ADD_TEST("life_cycle", an_array_keeps_its_rank_from_one_element_to_the_next);
    ADD_TEST("life_cycle", an_array_holds_one_promise_at_any_depth);
    ADD_TEST("life_cycle", one_element_can_be_held_or_cancelled);
    ADD_TEST("life_cycle", cancelling_an_array_ends_what_runs_and_what_waits);
    ADD_TEST("life_cycle", a_child_goes_by_its_parents_outcome_even_once_that_is_gone);
    ADD_TEST("life_cycle", a_dependent_job_takes_no_promise_but_keeps_its_place);
    ADD_TEST("life_cycle", a_child_waits_for_all_its_parents);
    ADD_TEST("life_cycle", after_each_pairs_elements_by_index);
    ADD_TEST("life_cycle", a_chain_runs_in_turn_and_a_failure_skips_the_rest);
    ADD_TEST("life_cycle", a_skipped_job_names_its_parent);
    ADD_TEST("life_cycle", a_rerun_revives_skipped_children_in_their_old_places);
    ADD_TEST("life_cycle", an_element_and_its_follower_can_be_rerun);
    ADD_TEST("life_cycle", a_retry_keeps_its_place_behind_a_standing_promise);
    ADD_TEST("life_cycle", children_wait_for_the_last_attempt);
    ADD_TEST("life_cycle", each_element_has_its_own_retries);
    ADD_TEST("life_cycle", a_cancelled_job_keeps_its_room_until_it_is_gone_and_is_not_retried);
    ADD_TEST("life_cycle", a_job_says_each_thing_that_keeps_it_out_of_line);
    ADD_TEST("life_cycle", an_edited_job_keeps_its_place);
    ADD_TEST("life_cycle", editing_an_array_changes_the_elements_that_wait);
    ADD_TEST("life_cycle", restarts_do_not_change_what_happens);
    return g_test_run();
}
