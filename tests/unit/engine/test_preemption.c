/* Who may displace whom, which victims are chosen, and what becomes of them and of their room. */
#include "steps.h"

#define MATCHMAKER "policy: matchmaker\n"
#define URGENT_QUEUE(terms)                                                                        \
    "queues: [{name: main, " terms "}, {name: urgent, priority: 9, preempt: [queue]}]\n"
#define BY_QUEUE(terms) "policy: firstfit\n" URGENT_QUEUE(terms)

#define assert_preemptions(s, count) g_assert_cmpint((s)->preemptions, ==, count)
#define assert_displaced(s, id, count)                                                             \
    g_assert_cmpint(record_of(s, JOB_REF(id))->displacements, ==, count)

/* Submits a job, and lets all happen that does at that instant. */
static JobId arrive(Scenario *s, int at, Ask ask)
{
    run_up_to(s, at);
    JobId id = submit(s, ask);
    run_until(s, at);
    return id;
}

static void test_only_matchmaker_preempts_unless_it_is_set()
{
    for (size_t i = 0; i < preset_count; i++) {
        const char *preset = presets[i].policy.preset;
        g_autofree char *yaml =
            g_strdup_printf("nodes: [{name: n1, cpus: 1, rank: 'Owner == \"bob\"'}]\npolicy: %s\n"
                            "queues: [{name: main}, {name: urgent, priority: 9, min_cpus: 1}]\n",
                            preset);
        g_autoptr(Scenario) s = scenario_new(yaml);
        arrive(s, 0, (Ask){.limit = DAYS(2)});
        arrive(s, DAYS(1), (Ask){.user = "bob", .queue = "urgent", .limit = 10});
        run_until_idle(s);
        assert_preemptions(s, g_str_equal(preset, "matchmaker"));
    }
}

/* ---- By user priority ---- */

static Scenario *with_a_holder_whose_factor_is(const char *factor, const char *more)
{
    g_autofree char *yaml = g_strdup_printf(
        NODES(10, 1) MATCHMAKER "users: {ann: {priority_factor: %s}}\n%s", factor, more);
    Scenario *s = scenario_new(yaml);
    arrive(s, 0, (Ask){.array = "1-10"});
    arrive(s, 1, (Ask){.user = "bob", .array = "1-10"});
    return s;
}

static void test_a_priority_21_percent_better_preempts_and_19_does_not()
{
    g_autoptr(Scenario) enough = with_a_holder_whose_factor_is("1.21", "");
    assert_preemptions(enough, 5);
    assert_running(enough, "bob", 5);
    g_autoptr(Scenario) too_little = with_a_holder_whose_factor_is("1.19", "");
    assert_preemptions(too_little, 0);
}

static void test_a_site_can_write_its_own_rule()
{
    const char *rule = "preempt_when: RemoteUserPrio > 1.1 * SubmitterUserPrio && "
                       "TotalJobRunTime >= 600\n";
    g_autoptr(Scenario) s = with_a_holder_whose_factor_is("1.11", rule);
    run_until(s, 599);
    assert_preemptions(s, 0);
    run_until(s, 660);
    g_assert_cmpint(running_for(s, "bob"), >=, 5);
}

/* ann's real priority passes 0.6 after 1,319 s on ten cpus. */
static void test_priorities_that_drift_apart_preempt_with_no_other_event()
{
    g_autoptr(Scenario) s = with_a_holder_whose_factor_is("1", "");
    run_until(s, 1318);
    assert_preemptions(s, 0);
    run_until(s, 1380);
    assert_running(s, "bob", 5);
}

/* bob's slice grows as the priority of ann, who holds more, gets worse. */
static void test_a_slice_that_grows_is_taken_with_no_other_event()
{
    g_autoptr(Scenario) s = scenario_new(NODES(10, 1) MATCHMAKER);
    give_usage(s, "bob", 1e6);
    arrive(s, 0, (Ask){.array = "1-9"});
    arrive(s, 1, (Ask){.user = "bob", .array = "1-9"});
    assert_running(s, "bob", 1);
    run_until(s, DAYS(3));
    g_assert_cmpint(running_for(s, "bob"), >=, 5);
}

/* c, at 1100, runs on all 12 slots when a (500) and b (1000) arrive with 20 jobs each. */
static Scenario *with_twelve_busy_slots(const char *node_keys, const char *more)
{
    g_autofree char *yaml =
        g_strdup_printf("nodes: [{count: 12, cpus: 1, %s}]\n" MATCHMAKER "%s\n"
                        "users: {a: {priority_factor: 1000}, b: {priority_factor: 2000}, "
                        "c: {priority_factor: 2200}}\n",
                        node_keys, more);
    Scenario *s = scenario_new(yaml);
    arrive(s, 0, (Ask){.user = "c", .array = "1-12"});
    run_up_to(s, 1);
    submit_many(s, 20, (Ask){.user = "a"});
    submit_many(s, 20, (Ask){.user = "b"});
    run_until(s, 1);
    return s;
}

static void test_with_htcondors_default_rule_nothing_is_taken()
{
    g_autoptr(Scenario) s = with_twelve_busy_slots("", "preempt_when: false");
    assert_running(s, "c", 12);
}

/* HTCondor gave a all 12. */
static void test_a_better_priority_takes_its_slice_and_no_more()
{
    g_autoptr(Scenario) s = with_twelve_busy_slots("", "");
    assert_running(s, "a", 6);
    assert_running(s, "b", 0);
    assert_running(s, "c", 6);
}

static void test_nothing_is_taken_before_the_retirement_time()
{
    g_autoptr(Scenario) s = with_twelve_busy_slots("", "retirement: 3600s");
    run_until(s, 3599);
    assert_preemptions(s, 0);
    run_until(s, 3600);
    g_assert_cmpint(running_for(s, "a"), >=, 6);
}

/* ---- By rank ---- */

static void test_a_nodes_rank_goes_past_the_slice()
{
    g_autoptr(Scenario) s = with_twelve_busy_slots("rank: 'Owner == \"b\"'", "");
    assert_running(s, "b", 12);
    assert_preemptions(s, 12);
}

static void test_a_rank_must_be_higher_and_may_displace_the_same_user()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n1, cpus: 1, rank: Boost}]\n" MATCHMAKER);
    arrive(s, 0, (Ask){.attrs = "[Boost = 1]"});
    arrive(s, 1, (Ask){.attrs = "[Boost = 1.0]"});
    assert_preemptions(s, 0);
    assert_started(s, arrive(s, 2, (Ask){.attrs = "[Boost = 2]"}), 2);
}

#define OWNED_NODES                                                                                \
    "nodes: [{name: anns, cpus: 1, rank: 'Owner == \"ann\"'},"                                     \
    " {name: bobs, cpus: 1, rank: 'Owner == \"bob\"'}]\n" MATCHMAKER

static void test_priority_does_not_displace_a_job_that_the_node_prefers()
{
    g_autoptr(Scenario) s = scenario_new(OWNED_NODES "users: {ann: {priority_factor: 100}}\n");
    arrive(s, 0, (Ask){.array = "1-2"});
    arrive(s, 1, (Ask){.user = "cy", .require = "Name == \"anns\""});
    run_until(s, HOURS(1));
    assert_preemptions(s, 0);
}

static void test_an_owner_who_is_displaced_elsewhere_takes_her_own_node()
{
    g_autoptr(Scenario) s = scenario_new(OWNED_NODES);
    JobId guest = arrive(s, 0, (Ask){.user = "cy"});
    JobId anns = arrive(s, 1, (Ask){.user = "ann"});
    assert_node(s, anns, "bobs"); /* an idle node comes before a preemption */
    arrive(s, 2, (Ask){.user = "bob"});
    assert_node(s, anns, "anns");
    assert_started(s, anns, 2);
    assert_state(s, JOB_REF(guest), JOB_QUEUED);
}

static void test_wide_jobs_that_different_nodes_prefer_do_not_loop()
{
    g_autoptr(Scenario) s = scenario_new(OWNED_NODES);
    arrive(s, 0, (Ask){.nodes = 2, .limit = 100});
    arrive(s, 1, (Ask){.user = "bob", .nodes = 2, .limit = 100});
    run_until_idle(s);
    assert_preemptions(s, 1);
}

static void test_a_rule_that_always_holds_does_not_loop()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) MATCHMAKER "preempt_when: true\n");
    arrive(s, 0, (Ask){.limit = 1000});
    arrive(s, 1, (Ask){.user = "bob", .limit = 1000});
    run_until_idle(s);
    assert_preemptions(s, 1);
    assert_started(s, 1, 1001);
}

/* ---- By queue, and what becomes of the victim ---- */

static void test_a_higher_queue_displaces_a_lower_one_and_no_other()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: firstfit\npreempt: [queue]\nqueues: "
                                                     "[{name: a}, {name: b, priority: 1}, "
                                                     "{name: safe, preemptable: false}]\n");
    arrive(s, 0, (Ask){.queue = "a"});
    arrive(s, 1, (Ask){.queue = "safe"});
    assert_started(s, arrive(s, 2, (Ask){.queue = "b"}), 2);
    assert_displaced(s, 1, 1);
    assert_started(s, arrive(s, 3, (Ask){.queue = "b"}), NOT_YET);
}

static void test_a_requeued_victim_keeps_its_place_and_its_retries()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) BY_QUEUE(""));
    JobId victim = arrive(s, 0, (Ask){.limit = 100});
    JobId later = arrive(s, 5, (Ask){.limit = 100});
    arrive(s, 10, (Ask){.queue = "urgent", .limit = 20});
    run_until_idle(s);
    assert_started(s, victim, 30);
    assert_state(s, JOB_REF(victim), JOB_SUCCEEDED);
    assert_started(s, later, 130);
}

static void test_a_victim_may_be_cancelled()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) BY_QUEUE("when_preempted: cancel"));
    arrive(s, 0, (Ask){.limit = 100, .retries = 3});
    assert_started(s, arrive(s, 10, (Ask){.queue = "urgent", .limit = 20}), 10);
    assert_state(s, JOB_REF(1), JOB_CANCELLED);
}

static void test_a_suspended_victim_resumes_before_others_start_and_loses_nothing()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) BY_QUEUE("when_preempted: suspend"));
    arrive(s, 0, (Ask){.limit = 100});
    JobId later = arrive(s, 5, (Ask){.limit = 100});
    arrive(s, 10, (Ask){.queue = "urgent", .limit = 500, .runtime = 20});
    g_assert_true(status_of(s, JOB_REF(1)).suspended);
    run_until_idle(s);
    g_assert_cmpint(record_of(s, JOB_REF(1))->attempts, ==, 1);
    assert_started(s, later, 120);
}

static void test_suspension_frees_no_memory()
{
    g_autoptr(Scenario) s =
        scenario_new("nodes: [{name: n1, cpus: 1, mem: 4G}]\n" BY_QUEUE("when_preempted: suspend"));
    arrive(s, 0, (Ask){.mem = GIB(3), .limit = 100});
    assert_started(s, arrive(s, 1, (Ask){.queue = "urgent", .mem = GIB(2), .limit = 9}), NOT_YET);
    assert_preemptions(s, 0);
    assert_started(s, arrive(s, 2, (Ask){.queue = "urgent", .mem = GIB(1), .limit = 9}), 2);
}

static void test_the_preemptor_waits_for_the_notice_or_less()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 1) BY_QUEUE("preempt_notice: 60s"));
    arrive(s, 0, (Ask){.array = "1-2"});
    JobId patient = arrive(s, 10, (Ask){.queue = "urgent"});
    run_until(s, 100);
    assert_started(s, patient, 70);
    assert_preemptions(s, 1);

    g_autoptr(Scenario) quick = scenario_new(ONE_NODE(1) BY_QUEUE("preempt_notice: 60s"));
    arrive(quick, 0, (Ask){.runtime = 25});
    arrive(quick, 10, (Ask){.queue = "urgent"});
    run_until(quick, 100);
    assert_started(quick, 2, 25);
}

static void test_a_start_that_the_same_pass_would_preempt_never_happens()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) BY_QUEUE(""));
    arrive(s, 0, (Ask){});
    run_up_to(s, 10);
    JobId filler = submit(s, (Ask){.limit = 5});
    assert_started(s, arrive(s, 10, (Ask){.queue = "urgent", .cpus = 2}), 10);
    g_assert_cmpint(record_of(s, JOB_REF(filler))->attempts, ==, 0);
    assert_preemptions(s, 1);
}

/* ---- The choice of victims ---- */

static void test_the_victim_is_the_one_that_has_done_least()
{
    g_autoptr(Scenario) s = scenario_new(NODES(3, 4) BY_QUEUE(""));
    arrive(s, 0, (Ask){.cpus = 4});   /* 4 × 1000 by the end */
    arrive(s, 500, (Ask){.cpus = 3}); /* 3 × 500, beside an idle cpu */
    arrive(s, 600, (Ask){.cpus = 4}); /* 4 × 400 */
    arrive(s, 1000, (Ask){.queue = "urgent", .cpus = 4});
    assert_preemptions(s, 1);
    assert_displaced(s, 2, 1);
}

static void test_one_victim_is_taken_where_several_would_lose_more()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) BY_QUEUE(""));
    arrive(s, 0, (Ask){.array = "1-2"}); /* 100 each */
    arrive(s, 30, (Ask){.cpus = 2});     /* 140 */
    arrive(s, 100, (Ask){.queue = "urgent", .cpus = 2});
    assert_preemptions(s, 1);
    assert_displaced(s, 2, 1);
}

static void test_the_node_is_chosen_by_all_that_it_loses()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 2) BY_QUEUE(""));
    arrive(s, 0, (Ask){});
    arrive(s, 99, (Ask){.require = "Name == \"n2\"", .cpus = 2});
    arrive(s, 190, (Ask){}); /* the youngest, but beside the oldest */
    assert_node(s, arrive(s, 200, (Ask){.queue = "urgent", .cpus = 2}), "n2");
    assert_preemptions(s, 1);
}

static void test_nobody_is_displaced_in_vain()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 1) BY_QUEUE(""));
    arrive(s, 0, (Ask){.queue = "urgent", .limit = 100});
    arrive(s, 0, (Ask){.limit = 1000});
    JobId wide = arrive(s, 10, (Ask){.queue = "urgent", .nodes = 2, .limit = 10});
    assert_preemptions(s, 0);
    run_until_idle(s);
    assert_started(s, wide, 100);
}

static void test_a_licence_is_taken_from_the_job_that_has_it()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(8) "resources: {licence: 1}\n" BY_QUEUE(""));
    arrive(s, 0, (Ask){.counter = {"licence", 1}});
    arrive(s, 5, (Ask){});
    assert_started(s, arrive(s, 10, (Ask){.queue = "urgent", .counter = {"licence", 1}}), 10);
    assert_preemptions(s, 1);
    assert_displaced(s, 1, 1);
}

static void test_a_job_over_its_owners_quota_displaces_nobody()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(2) "users: {ann: {max_running: 1}}\n" BY_QUEUE(""));
    arrive(s, 0, (Ask){});
    arrive(s, 0, (Ask){.user = "bob"});
    arrive(s, 10, (Ask){.queue = "urgent"});
    assert_preemptions(s, 0);
}

/* ---- The room, and promises ---- */

/* The first victim leaves at once, and would fit again in the room that it left. */
static void test_the_room_goes_to_the_preemptor()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(2) "policy: firstfit\nqueues: [{name: main}, {name: slow, preempt_notice: 60s}, "
                    "{name: urgent, priority: 9, preempt: [queue]}]\n");
    JobId first = arrive(s, 0, (Ask){.limit = 1000});
    arrive(s, 0, (Ask){.queue = "slow", .limit = 1000});
    JobId wide = arrive(s, 10, (Ask){.queue = "urgent", .cpus = 2, .limit = 100});
    g_assert_false(has_promise(s, wide));
    assert_planned(s, wide, 70);
    arrive(s, 20, (Ask){.queue = "urgent", .user = "bob", .limit = 500});
    run_until_idle(s);
    assert_started(s, wide, 70);
    assert_started(s, first, 170);
    assert_preemptions(s, 2);
}

static void test_a_job_that_started_on_a_promise_is_safe()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy\n" URGENT_QUEUE(""));
    submit_many(s, 2, (Ask){.limit = 100});
    JobId urgent = arrive(s, 110, (Ask){.queue = "urgent", .limit = 10});
    restart(s);
    run_until_idle(s);
    assert_promised(s, 2, 100);
    assert_started(s, urgent, 200);
    assert_preemptions(s, 0);
}

static void test_a_preemptor_must_fit_around_promises()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy\n" URGENT_QUEUE(""));
    submit_many(s, 2, (Ask){.limit = 100});
    JobId too_long = arrive(s, 10, (Ask){.queue = "urgent", .limit = 91});
    assert_preemptions(s, 0);
    JobId fits = arrive(s, 20, (Ask){.queue = "urgent", .limit = 70});
    run_until_idle(s);
    assert_started(s, fits, 20);
    assert_promised(s, 2, 100);
    assert_started(s, 2, 90);
    assert_started(s, too_long, 190);
}

/* Behind a backlog of equal jobs, each one starts on the promise that the last one freed. */
static void test_a_busy_queue_stays_preemptable_only_without_promises()
{
    const char *const settings[] = {ONE_NODE(4) URGENT_QUEUE(""),
                                    ONE_NODE(4) URGENT_QUEUE("promises: false")};
    for (int without = 0; without < 2; without++) {
        g_autoptr(Scenario) s = scenario_new(settings[without]);
        submit_stream(s, (Ask){.limit = 400}, 10, 300);
        arrive(s, 1000, (Ask){.queue = "urgent", .limit = 10});
        assert_preemptions(s, without);
    }
}

/* ---- For a queue that is kept short ---- */

static void test_a_minimum_is_taken_back_after_its_timeout()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(10) "policy: drf\nqueues: [{name: a, weight: 9}, "
                                  "{name: b, min_cpus: 3, min_share_timeout: 60s}]\n");
    arrive(s, 0, (Ask){.queue = "a", .array = "1-10"});
    arrive(s, 10, (Ask){.user = "bob", .queue = "b", .array = "1-10"});
    run_until(s, 69);
    assert_preemptions(s, 0);
    run_until(s, 70);
    assert_running(s, "bob", 3);
    run_until(s, HOURS(1));
    assert_preemptions(s, 3);
}

static void test_a_fair_share_is_taken_back_up_to_the_threshold()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(12) "policy: drf\nfair_share_timeout: 60s\n"
                                                      "queues: [{name: a}, {name: b}]\n");
    arrive(s, 0, (Ask){.queue = "a", .array = "1-12"});
    arrive(s, 10, (Ask){.user = "bob", .queue = "b", .array = "1-12"});
    run_until(s, 69);
    assert_preemptions(s, 0);
    run_until(s, HOURS(1));
    assert_running(s, "bob", 3);
    assert_preemptions(s, 3);
}

static void test_no_queue_is_taken_below_its_own_fair_share()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(12) "policy: drf\nfair_share_timeout: 1s\nfair_share_threshold: 1\n"
                                  "queues: [{name: a}, {name: b}, {name: c}]\n");
    arrive(s, 0, (Ask){.queue = "a", .array = "1-7"});
    arrive(s, 5, (Ask){.user = "bob", .queue = "b", .array = "1-5"}); /* the younger */
    arrive(s, 10, (Ask){.user = "cy", .queue = "c", .array = "1-12"});
    run_until(s, HOURS(1));
    assert_running(s, "ann", 4);
    assert_running(s, "bob", 4);
    assert_running(s, "cy", 4);
}

static void test_a_minimum_is_taken_from_a_sibling_that_fills_the_parents_maximum()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(20) "policy: drf\nqueues: [{name: other}, {name: lab, max_cpus: 8, queues: "
                     "[{name: a}, {name: b, min_cpus: 2, min_share_timeout: 60s}]}]\n");
    arrive(s, 0, (Ask){.queue = "lab.a", .array = "1-8"});
    arrive(s, 5, (Ask){.user = "cy", .queue = "other", .array = "1-12"});
    arrive(s, 10, (Ask){.user = "bob", .queue = "lab.b", .array = "1-8"});
    run_until(s, HOURS(1));
    assert_running(s, "bob", 2);
    assert_running(s, "cy", 12);
    assert_preemptions(s, 2);
}

static void test_a_parents_minimum_shields_its_children()
{
    g_autoptr(Scenario) s = scenario_new(
        ONE_NODE(10) "policy: drf\nfair_share_timeout: 1s\nfair_share_threshold: 1\nqueues: "
                     "[{name: other}, {name: a}, {name: lab, min_cpus: 6, queues: [{name: x}, "
                     "{name: y}]}]\n");
    arrive(s, 0, (Ask){.queue = "a", .array = "1-4"});
    run_up_to(s, 5);
    submit(s, (Ask){.user = "bob", .queue = "lab.x", .array = "1-5"}); /* over its own share */
    arrive(s, 5, (Ask){.user = "bob", .queue = "lab.y"});
    arrive(s, 10, (Ask){.user = "cy", .queue = "other", .array = "1-10"});
    run_until(s, HOURS(1));
    assert_running(s, "bob", 6);
    assert_running(s, "cy", 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("preemption", only_matchmaker_preempts_unless_it_is_set);
    ADD_TEST("preemption", a_priority_21_percent_better_preempts_and_19_does_not);
    ADD_TEST("preemption", a_site_can_write_its_own_rule);
    ADD_TEST("preemption", priorities_that_drift_apart_preempt_with_no_other_event);
    ADD_TEST("preemption", a_slice_that_grows_is_taken_with_no_other_event);
    ADD_TEST("preemption", with_htcondors_default_rule_nothing_is_taken);
    ADD_TEST("preemption", a_better_priority_takes_its_slice_and_no_more);
    ADD_TEST("preemption", nothing_is_taken_before_the_retirement_time);
    ADD_TEST("preemption", a_nodes_rank_goes_past_the_slice);
    ADD_TEST("preemption", a_rank_must_be_higher_and_may_displace_the_same_user);
    ADD_TEST("preemption", priority_does_not_displace_a_job_that_the_node_prefers);
    ADD_TEST("preemption", an_owner_who_is_displaced_elsewhere_takes_her_own_node);
    ADD_TEST("preemption", wide_jobs_that_different_nodes_prefer_do_not_loop);
    ADD_TEST("preemption", a_rule_that_always_holds_does_not_loop);
    ADD_TEST("preemption", a_higher_queue_displaces_a_lower_one_and_no_other);
    ADD_TEST("preemption", a_requeued_victim_keeps_its_place_and_its_retries);
    ADD_TEST("preemption", a_victim_may_be_cancelled);
    ADD_TEST("preemption", a_suspended_victim_resumes_before_others_start_and_loses_nothing);
    ADD_TEST("preemption", suspension_frees_no_memory);
    ADD_TEST("preemption", the_preemptor_waits_for_the_notice_or_less);
    ADD_TEST("preemption", a_start_that_the_same_pass_would_preempt_never_happens);
    ADD_TEST("preemption", the_victim_is_the_one_that_has_done_least);
    ADD_TEST("preemption", one_victim_is_taken_where_several_would_lose_more);
    ADD_TEST("preemption", the_node_is_chosen_by_all_that_it_loses);
    ADD_TEST("preemption", nobody_is_displaced_in_vain);
    ADD_TEST("preemption", a_licence_is_taken_from_the_job_that_has_it);
    ADD_TEST("preemption", a_job_over_its_owners_quota_displaces_nobody);
    ADD_TEST("preemption", the_room_goes_to_the_preemptor);
    ADD_TEST("preemption", a_job_that_started_on_a_promise_is_safe);
    ADD_TEST("preemption", a_preemptor_must_fit_around_promises);
    ADD_TEST("preemption", a_busy_queue_stays_preemptable_only_without_promises);
    ADD_TEST("preemption", a_minimum_is_taken_back_after_its_timeout);
    ADD_TEST("preemption", a_fair_share_is_taken_back_up_to_the_threshold);
    ADD_TEST("preemption", no_queue_is_taken_below_its_own_fair_share);
    ADD_TEST("preemption", a_minimum_is_taken_from_a_sibling_that_fills_the_parents_maximum);
    ADD_TEST("preemption", a_parents_minimum_shields_its_children);
    return g_test_run();
}
