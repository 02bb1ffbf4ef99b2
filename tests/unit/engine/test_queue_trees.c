/* Queues that share by weight, and users who share a queue by what they hold. */
#include "steps.h"

#include "engine/share/apportion.h"

#define ANY INT64_MAX

/* The first five are from Hadoop's TestComputeFairShares. */
static const struct {
    int64_t total;
    size_t count;
    Portion portions[4];
} divisions[] = {
    {45, 4, {{2, 0, ANY, 20}, {1, 0, ANY, 10}, {1, 0, ANY, 10}, {0.5, 0, ANY, 5}}},
    {40, 4, {{1, 0, 100, 13}, {1, 0, 50, 13}, {1, 0, 11, 11}, {1, 0, 3, 3}}},
    {40, 4, {{1, 20, ANY, 20}, {1, 18, ANY, 18}, {1, 0, ANY, 0}, {1, 2, ANY, 2}}},
    {45, 4, {{2, 0, 10, 10}, {1, 0, 11, 11}, {1, 0, 30, 16}, {0.5, 0, 20, 8}}},
    {45, 4, {{2, 20, ANY, 20}, {1, 0, ANY, 5}, {1, 5, ANY, 5}, {0.5, 15, ANY, 15}}},
    {10, 3, {{1, 0, ANY, 4}, {1, 0, ANY, 4}, {1, 0, ANY, 4}}},
    {10, 2, {{1, 8, ANY, 8}, {1, 8, ANY, 8}}},
    {10, 3, {{0, 3, ANY, 3}, {1, 0, 0, 0}, {1, 0, ANY, 7}}},
    {10, 2, {{1, 0, 2, 2}, {1, 0, 3, 3}}},
    {INT32_MAX, 1, {{1, 0, INT32_MAX, INT32_MAX}}},
};

static void test_a_whole_is_divided_as_yarn_divides_it()
{
    for (size_t row = 0; row < G_N_ELEMENTS(divisions); row++) {
        const Portion *expected = divisions[row].portions;
        Portion portions[4];
        for (size_t i = 0; i < divisions[row].count; i++)
            portions[i] = (Portion){expected[i].weight, expected[i].min, expected[i].max, -1};
        apportion(portions, divisions[row].count, divisions[row].total);
        for (size_t i = 0; i < divisions[row].count; i++)
            g_assert_cmpint(portions[i].share, ==, expected[i].share);
    }
}

#define HADOOPS_TREE                                                                               \
    "nodes: [{name: n1, cpus: 10, mem: 16384M}]\npolicy: drf\nqueues:\n- {name: default}\n"        \
    "- {name: A, weight: 8, queues: [{name: a1}, {name: a2}, {name: a3}, {name: a4}]}\n"           \
    "- {name: B, queues: [{name: b1}, {name: b2}]}\n"

#define assert_mebibytes(s, queue, which, count)                                                   \
    g_assert_cmpint(engine_queue_status((s)->engine, queue).which[AMOUNT_MEM] >> 20, ==, count)

static void test_steady_shares_count_every_queue()
{
    g_autoptr(Scenario) s = scenario_new(HADOOPS_TREE);
    assert_mebibytes(s, "default", steady_share, 1638);
    assert_mebibytes(s, "A", steady_share, 13108);
    assert_mebibytes(s, "B", steady_share, 1638);
    assert_mebibytes(s, "A.a4", steady_share, 3277);
    assert_mebibytes(s, "B.b1", steady_share, 819);
    g_assert_cmpint(engine_queue_status(s->engine, "B.b2").steady_share[AMOUNT_CPUS], ==, 1);
}

static void test_fair_shares_count_only_the_queues_with_jobs()
{
    g_autoptr(Scenario) s = scenario_new(HADOOPS_TREE);
    assert_mebibytes(s, "A", fair_share, 0);
    submit(s, (Ask){.queue = "A.a1"});
    run_until(s, 0);
    assert_mebibytes(s, "A.a1", fair_share, 16384);
    submit(s, (Ask){.queue = "A.a2"});
    JobId third = submit(s, (Ask){.queue = "A.a3"});
    run_until(s, 0);
    assert_mebibytes(s, "A.a3", fair_share, 5462);
    end_job(s, third);
    submit(s, (Ask){.queue = "B.b1"});
    submit(s, (Ask){.queue = "default"});
    run_until(s, 0);
    assert_mebibytes(s, "A.a1", fair_share, 6554);
    assert_mebibytes(s, "A.a2", fair_share, 6554);
    assert_mebibytes(s, "A.a3", fair_share, 0);
    assert_mebibytes(s, "B.b1", fair_share, 1638);
    assert_mebibytes(s, "default", fair_share, 1638);
}

/* Each of the queues gets a user of its name, with more jobs than the cluster can run. */
static Scenario *saturated(const char *yaml, char **queues)
{
    Scenario *s = scenario_new(yaml);
    for (; *queues; queues++)
        submit(s, (Ask){.user = *queues, .queue = *queues, .array = "1-200", .limit = 100});
    run_until(s, 0);
    return s;
}

static void test_running_jobs_follow_weights_minimums_and_maximums()
{
    g_autoptr(Scenario) capped = saturated(
        ONE_NODE(45) "queues: [{name: a, weight: 2, max_cpus: 10}, {name: b, max_cpus: 11}, "
                     "{name: c, max_cpus: 30}, {name: d, weight: 0.5, max_cpus: 20}]\n",
        NAMES("a", "b", "c", "d"));
    assert_running(capped, "a", 10);
    assert_running(capped, "b", 11);
    assert_running(capped, "c", 16);
    assert_running(capped, "d", 8);

    g_autoptr(Scenario) floored = saturated(
        ONE_NODE(45) "policy: drf\nqueues: [{name: a, weight: 2, min_cpus: 20}, {name: b}, "
                     "{name: c, min_cpus: 5}, {name: d, weight: 0.5, min_cpus: 15}]\n",
        NAMES("a", "b", "c", "d"));
    run_until(floored, 300);
    assert_running(floored, "a", 20);
    assert_running(floored, "b", 5);
    assert_running(floored, "c", 5);
    assert_running(floored, "d", 15);
}

static void test_what_a_queue_leaves_goes_to_its_siblings_first()
{
    g_autoptr(Scenario) s = saturated(
        ONE_NODE(24) "policy: drf\nqueues: [{name: other}, {name: lab, weight: 3, queues: "
                     "[{name: idle, weight: 5}, {name: x, weight: 2}, {name: y}]}]\n",
        NAMES("other", "lab.x", "lab.y"));
    assert_running(s, "other", 6);
    assert_running(s, "lab.x", 12);
    assert_running(s, "lab.y", 6);
}

/* Jobs end one at a time, so each start is that of a promised job. */
static void test_weights_hold_between_queues_with_promises_of_their_own()
{
    for (char **policy = NAMES("fifo", "fair", "deadline", "balanced"); *policy; policy++) {
        g_autofree char *yaml = g_strdup_printf(
            ONE_NODE(12) "queues: [{name: a, weight: 5, policy: %s}, {name: b, policy: drf}]\n",
            *policy);
        g_autoptr(Scenario) s = scenario_new(yaml);
        for (int limit = 10; limit <= 120; limit += 10)
            submit(s, (Ask){.user = "cy", .limit = limit});
        run_until(s, 0);
        submit(s, (Ask){.queue = "a", .array = "1-100", .limit = 120});
        submit(s, (Ask){.user = "bob", .queue = "b", .array = "1-100", .limit = 120});
        run_until(s, 600);
        g_assert_cmpint(running_for(s, "bob"), >=, 1);
        g_assert_cmpint(running_for(s, "bob"), <=, 3);
    }
}

static void test_a_queue_of_no_weight_gets_only_what_is_left()
{
    g_autoptr(Scenario) s = saturated(
        ONE_NODE(8) "policy: drf\nqueues: [{name: spare, weight: 0}, {name: a, max_cpus: 6}]\n",
        NAMES("spare", "a"));
    assert_running(s, "spare", 2);
}

static void test_past_usage_counts_for_nothing()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(8) "policy: drf\n");
    give_usage(s, "ann", 1e9);
    submit(s, (Ask){.array = "1-8"});
    submit(s, (Ask){.user = "bob", .array = "1-8"});
    run_until(s, 0);
    assert_running(s, "ann", 4);
}

/* From the paper on dominant resource fairness, by Ghodsi and others. */
static Scenario *with_the_textbook_users(const char *more, const char *a, const char *b)
{
    g_autofree char *yaml = g_strconcat("nodes: [{name: n1, cpus: 9, mem: 18G}]\n", more, nullptr);
    Scenario *s = scenario_new(yaml);
    submit_many(s, 9, (Ask){.user = "a", .queue = a, .cpus = 1, .mem = GIB(4), .limit = 100});
    submit_many(s, 9, (Ask){.user = "b", .queue = b, .cpus = 3, .mem = GIB(1), .limit = 100});
    run_until(s, 0);
    return s;
}

static void test_drf_evens_out_the_dominant_shares_of_users_and_of_queues()
{
    g_autoptr(Scenario) users = with_the_textbook_users("policy: drf\n", nullptr, nullptr);
    assert_running(users, "a", 3);
    assert_running(users, "b", 2);
    g_autoptr(Scenario) queues =
        with_the_textbook_users("policy: drf\nqueues: [{name: x}, {name: y}]\n", "x", "y");
    assert_running(queues, "a", 3);
    assert_running(queues, "b", 2);
}

static void test_fair_evens_out_memory_alone()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n1, cpus: 10, mem: 99G}]\npolicy: fair\n");
    submit(s, (Ask){.array = "1-10", .mem = GIB(4)});
    submit(s, (Ask){.user = "bob", .array = "1-10", .mem = GIB(1)});
    run_until(s, 0);
    assert_running(s, "ann", 2);
    assert_running(s, "bob", 8);
}

static void test_each_queue_orders_its_own_part()
{
    g_autoptr(Scenario) s =
        scenario_new(ONE_NODE(8) "policy: drf\nqueues: [{name: x, policy: fifo}, {name: y}]\n");
    for (char **user = NAMES("x1", "x2", "y1", "y2"); *user; user++)
        submit(s, (Ask){.user = *user, .queue = **user == 'x' ? "x" : "y", .array = "1-8"});
    run_until(s, 0);
    assert_running(s, "x1", 4);
    assert_running(s, "x2", 0);
    assert_running(s, "y1", 2);
    assert_running(s, "y2", 2);
}

static void test_users_share_before_their_arrays_do()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(12) "policy: drf\n");
    submit_many(s, 3, (Ask){.array = "1-12"});
    submit(s, (Ask){.user = "bob", .array = "1-12"});
    run_until(s, 0);
    assert_running(s, "bob", 6);
    for (JobId id = 1; id <= 3; id++)
        g_assert_cmpint(status_of(s, JOB_REF(id)).counts[JOB_RUNNING], ==, 2);
}

static void test_a_priority_factor_divides_a_users_part_on_every_axis()
{
    for (char **policy = NAMES("drf", "fair", "fairshare", "matchmaker"); *policy; policy++) {
        g_autofree char *yaml = g_strconcat(
            ONE_NODE(12) "users: {bob: {priority_factor: 2}}\npolicy: ", *policy, nullptr);
        g_autoptr(Scenario) s = scenario_new(yaml);
        submit(s, (Ask){.array = "1-12"});
        submit(s, (Ask){.user = "bob", .array = "1-12"});
        run_until(s, 0);
        assert_running(s, "bob", 4);
    }
}

static void test_holds_count_against_the_owner_and_not_the_queue()
{
    g_autoptr(Scenario) s = scenario_new("nodes: [{name: n1, cpus: 12, mem: 12G}]\npolicy: drf\n"
                                         "queues: [{name: x}, {name: y}]\n");
    submit(s, (Ask){.queue = "x", .array = "1-12", .holds = GIB(6)});
    submit(s, (Ask){.user = "bob", .queue = "x", .array = "1-12"});
    submit(s, (Ask){.user = "cy", .queue = "y", .array = "1-12"});
    run_until(s, 0);
    assert_running(s, "ann", 1);
    assert_running(s, "bob", 5);
    assert_running(s, "cy", 6);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    ADD_TEST("queue_trees", a_whole_is_divided_as_yarn_divides_it);
    ADD_TEST("queue_trees", steady_shares_count_every_queue);
    ADD_TEST("queue_trees", fair_shares_count_only_the_queues_with_jobs);
    ADD_TEST("queue_trees", running_jobs_follow_weights_minimums_and_maximums);
    ADD_TEST("queue_trees", what_a_queue_leaves_goes_to_its_siblings_first);
    ADD_TEST("queue_trees", weights_hold_between_queues_with_promises_of_their_own);
    ADD_TEST("queue_trees", a_queue_of_no_weight_gets_only_what_is_left);
    ADD_TEST("queue_trees", past_usage_counts_for_nothing);
    ADD_TEST("queue_trees", drf_evens_out_the_dominant_shares_of_users_and_of_queues);
    ADD_TEST("queue_trees", fair_evens_out_memory_alone);
    ADD_TEST("queue_trees", each_queue_orders_its_own_part);
    ADD_TEST("queue_trees", users_share_before_their_arrays_do);
    ADD_TEST("queue_trees", a_priority_factor_divides_a_users_part_on_every_axis);
    ADD_TEST("queue_trees", holds_count_against_the_owner_and_not_the_queue);
    return g_test_run();
}
