/* Requirements and ranks on both sides, and the negotiation of `matchmaker`. */
#include "steps.h"

/* ---- Matching ---- */

#define UNLIKE_NODES                                                                               \
    "nodes:\n"                                                                                     \
    "- {name: old, cpus: 2, mem: 4G, attrs: {Generation: 1}}\n"                                    \
    "- {name: lab, cpus: 2, mem: 8G, attrs: {Generation: 3}, require: 'Owner == \"cy\"'}\n"        \
    "- {name: new, cpus: 2, mem: 16G, attrs: {Generation: 2}}\n"

static Scenario *under(const char *nodes, const char *policy)
{
    g_autofree char *yaml = g_strdup_printf("%spolicy: %s\n", nodes, policy);
    return scenario_new(yaml);
}

static void test_both_sides_must_agree_under_every_policy()
{
    for (size_t i = 0; i < preset_count; i++) {
        g_autoptr(Scenario) s = under(UNLIKE_NODES, presets[i].policy.preset);
        Ask ask = {.cpus = 2, .limit = 100, .require = "TARGET.Generation >= 2"};
        JobId first = submit(s, ask), second = submit(s, ask);
        run_until(s, 100);
        ask.user = "cy";
        JobId welcome = submit(s, ask);
        run_until_idle(s);
        assert_node(s, first, "new");
        assert_node(s, second, "new");
        assert_started(s, second, 100);
        assert_node(s, welcome, "lab");
    }
}

static void test_ranks_choose_the_node_under_every_policy()
{
    for (size_t i = 0; i < preset_count; i++) {
        g_autoptr(Scenario) s = under(UNLIKE_NODES, presets[i].policy.preset);
        submit_many(s, 3, (Ask){.user = "cy", .cpus = 2, .limit = 100, .rank = "Memory"});
        run_until(s, 0);
        assert_node(s, 1, "new");
        assert_node(s, 2, "lab");
        assert_node(s, 3, "old");
    }
}

static void test_the_nodes_rank_counts_before_the_jobs_and_ties_go_in_order()
{
    g_autoptr(Scenario) s = scenario_new("nodes:\n"
                                         "- {name: a1, cpus: 1, mem: 1G}\n"
                                         "- {name: b1, cpus: 1, mem: 2G}\n"
                                         "- {name: a2, cpus: 1, mem: 1G}\n"
                                         "- {name: c1, cpus: 1, mem: 2G, attrs: {Rack: 2}}\n"
                                         "- {name: b2, cpus: 1, mem: 2G}\n"
                                         "- {name: own, cpus: 1, mem: 1G, rank: Urgency}\n");
    submit_many(s, 6, (Ask){.rank = "Memory", .attrs = "[Urgency = 2]"});
    run_until(s, 0);
    const char *expected[] = {"own", "b1", "c1", "b2", "a1", "a2"};
    for (JobId id = 1; id <= G_N_ELEMENTS(expected); id++)
        assert_node(s, id, expected[id - 1]);
}

static void test_with_no_preference_a_job_takes_the_first_idle_node()
{
    g_autoptr(Scenario) s = under(NODES(4, 1), "matchmaker");
    submit_many(s, 3, (Ask){.require = "Cpus > 0"});
    run_until(s, 0);
    end_job(s, 2);
    submit_many(s, 2, (Ask){.rank = "\"not a number\""});
    run_until(s, 0);
    assert_node(s, 4, "n2");
    assert_node(s, 5, "n4");
}

static void test_equal_nodes_are_told_apart_by_name()
{
    g_autoptr(Scenario) s = scenario_new(NODES(4, 1));
    submit(s, (Ask){.require = "Machine == \"N3\""});
    submit(s, (Ask){.rank = "TARGET[\"Name\"] == Home", .attrs = "[Home = \"n2\"]"});
    run_until(s, 0);
    assert_node(s, 1, "n3");
    assert_node(s, 2, "n2");
}

static void test_ads_have_htcondors_names_and_units()
{
    g_autoptr(Scenario) s = scenario_new(
        "nodes: [{name: n1, cpus: 8, mem: 2G, gpus: 2, resources: {disk: 5}, require: '"
        "Owner == \"ann\" && AcctGroup == \"lab\" && RequestCpus == 3 && RequestMemory == 1024 && "
        "RequestGpus == 1 && RequestDisk == 4 && JobPrio == 7'}]\n");
    Ask ask = {.account = "lab", .cpus = 3, .mem = GIB(1), .gpus = 1, .priority = 7};
    ask.counter = (Counter){"disk", 4};
    ask.require = "Cpus == 8 && Memory == 2048 && Gpus == 2 && Disk == 5 && OpSys == \"LINUX\" && "
                  "isUndefined(time())";
    submit_many(s, 2, ask);
    run_until(s, 10);
    end_job(s, 1);
    run_until(s, 10);
    assert_started(s, 2, 10);
}

static void test_a_job_that_matches_no_node_is_refused_with_the_clause()
{
    g_autoptr(Scenario) s = scenario_new(UNLIKE_NODES);
    const char *refusal = refusal_of(s, (Ask){.require = "Cpus > 1 && Generation > 2"});
    assert_refused(refusal, "its requirement `Generation > 2` rules out old, new");
    assert_refused(refusal, "the node's requirement `Owner == \"cy\"` rules out lab");
    assert_refused(refusal_of(s, (Ask){.require = "Generatoin > 0"}), "attribute that is not set");
    assert_refused(refusal_of(s, (Ask){.nodes = 3}), "asks for 3 nodes, and only 2 match");
    assert_refused(refusal_of(s, (Ask){.attrs = "[owner = \"cy\"]"}), "Owner is set by rota");
}

static void test_a_promise_is_for_a_node_that_matches()
{
    g_autoptr(Scenario) s = under(UNLIKE_NODES, "easy");
    submit(s, (Ask){.limit = 500, .require = "Generation == 2"});
    JobId picky = submit(s, (Ask){.cpus = 2, .limit = 100, .require = "Generation == 2"});
    JobId in_the_way = submit(s, (Ask){.limit = 600, .require = "Generation == 2"});
    JobId elsewhere = submit(s, (Ask){.limit = 600, .rank = "Generation"});
    run_until_idle(s);
    assert_promised(s, picky, 500);
    assert_started(s, picky, 500);
    assert_started(s, in_the_way, 600);
    assert_started(s, elsewhere, 0);
    assert_node(s, elsewhere, "old");
}

static void test_a_reload_matches_waiting_jobs_again()
{
    g_autoptr(Scenario) s =
        scenario_new("nodes: [{name: a, cpus: 1, attrs: {Fast: true}}, {name: b, cpus: 1}]\n");
    submit_many(s, 2, (Ask){.require = "Fast"});
    run_until(s, 10);
    g_assert_true(
        reload(s, "nodes: [{name: a, cpus: 1}, {name: b, cpus: 1, attrs: {Fast: true}}]\n", false));
    run_until(s, 10);
    assert_started(s, 2, 10);
    assert_node(s, 2, "b");
}

/* ---- The negotiation ---- */

static const char *const users[] = {"a", "b", "c"};

/* One cycle on an empty pool. */
typedef struct {
    const char *name;
    int nodes, node_cpus, job_cpus;
    int priorities[3];
    int jobs_of_a, nodes_for_a; /* plenty, and all, if 0 */
    int started[3];
} Cycle;

/* Where HTCondor 23.9 gave something else, that is in the comment. */
static const Cycle cycles[] = {
    {"inverse_ratio", 70, 1, 1, {500, 1000, 2000}, 0, 0, {40, 20, 10}},
    {"none_idle", 100, 1, 1, {500, 1000, 2000}, 0, 0, {57, 29, 14}},           /* 57, 28, 14 */
    {"leftovers_in_ratio", 100, 1, 1, {500, 1000, 2000}, 10, 0, {10, 60, 30}}, /* 10, 66, 24 */
    {"nearly_equal", 10, 1, 1, {500, 501, 502}, 0, 0, {4, 3, 3}},              /* 3, 3, 3 */
    {"far_apart", 10, 1, 1, {500, 5000, 500000}, 0, 0, {9, 1, 0}},
    {"fewer_slots_than_users", 2, 1, 1, {500, 1000, 2000}, 0, 0, {1, 1, 0}},
    {"weighted_slots", 10, 4, 4, {500, 1000, 2000}, 0, 0, {6, 3, 1}},        /* 5, 2, 1 */
    {"few_slots_match", 50, 1, 1, {500, 1000, 3000}, 0, 5, {5, 34, 11}},     /* 5, 37, 8 */
    {"one_divisible_machine", 1, 14, 1, {500, 1000, 2000}, 0, 0, {8, 4, 2}}, /* 14, 0, 0 */
    /* This one was not measured. */
    {"rounding_up_shuts_nobody_out", 4, 4, 4, {500, 501, 502}, 0, 0, {2, 1, 1}},
};

static Scenario *pool_for(const Cycle *cycle)
{
    g_autoptr(GString) yaml = g_string_new("policy: matchmaker\nnodes:\n");
    for (int i = 0; i < cycle->nodes; i++)
        g_string_append_printf(yaml, "- {name: n%d, cpus: %d, attrs: {Slot: %d}}\n", i,
                               cycle->node_cpus, i);
    g_string_append(yaml, "users:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++) /* a new user's real priority is 0.5 */
        g_string_append_printf(yaml, "  %s: {priority_factor: %d}\n", users[i],
                               2 * cycle->priorities[i]);
    return scenario_new(yaml->str);
}

static void test_cycle(gconstpointer data)
{
    const Cycle *cycle = data;
    g_autoptr(Scenario) s = pool_for(cycle);
    g_autofree char *few = g_strdup_printf("Slot < %d", cycle->nodes_for_a);
    submit_many(s, 100, (Ask){.user = "c", .cpus = cycle->job_cpus});
    submit_many(s, 100, (Ask){.user = "b", .cpus = cycle->job_cpus});
    submit_many(
        s, cycle->jobs_of_a ? cycle->jobs_of_a : 100,
        (Ask){.user = "a", .cpus = cycle->job_cpus, .require = cycle->nodes_for_a ? few : nullptr});
    run_until(s, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++) {
        g_assert_cmpfloat_with_epsilon(share_of(s, users[i]).priority, cycle->priorities[i], 1e-6);
        assert_running(s, users[i], cycle->started[i]);
    }
    g_assert_cmpint(s->preemptions, ==, 0);
}

static void test_users_go_by_priority_and_their_jobs_by_their_own()
{
    g_autoptr(Scenario) s =
        scenario_new(NODES(6, 1) "policy: matchmaker\nusers: {bob: {priority_factor: 2}}\n");
    submit(s, (Ask){.user = "bob", .priority = 100});
    submit(s, (Ask){.user = "bob", .priority = 200});
    submit_many(s, 2, (Ask){.user = "ann"});
    submit(s, (Ask){.user = "ann", .priority = -1});
    submit(s, (Ask){.user = "ann", .priority = 1});
    run_until(s, 0);
    assert_order(s, "6 3 4 5 2 1");
}

static void test_a_job_that_finds_no_room_is_passed_over_with_no_promise()
{
    g_autoptr(Scenario) s = under(ONE_NODE(4), "matchmaker");
    g_autoptr(Scenario) deep = under(ONE_NODE(4), "matchmaker\nbackfill_depth: 1");
    for (int i = 0; i < 2; i++) {
        submit(i ? deep : s, (Ask){.cpus = 2, .limit = 100});
        submit(i ? deep : s, (Ask){.cpus = 4, .limit = 100});
        submit(i ? deep : s, (Ask){.cpus = 2, .limit = 300});
        run_until_idle(i ? deep : s);
    }
    assert_promised(s, 2, NOT_YET);
    assert_started(s, 2, 300);
    assert_promised(deep, 2, 100);
    assert_started(deep, 2, 100);
}

static void assert_priority_at(Scenario *s, int hours, double priority)
{
    run_until(s, HOURS(hours));
    g_assert_cmpfloat_with_epsilon(share_of(s, "ann").priority, priority, 1e-4);
}

static void test_priority_follows_usage_with_the_half_life()
{
    g_autoptr(Scenario) s = under(ONE_NODE(100), "matchmaker");
    submit(s, (Ask){.cpus = 100, .limit = HOURS(48)});
    assert_priority_at(s, 0, 0.5);
    assert_priority_at(s, 1, 3.3326);
    assert_priority_at(s, 24, 50.25);
    assert_priority_at(s, 48, 75.125);
    assert_priority_at(s, 72, 37.5625);
    assert_priority_at(s, 96, 18.78125);
    assert_priority_at(s, 1000, 0.5);
}

static void test_after_a_day_of_100_cpus_a_newcomer_gets_99()
{
    g_autoptr(Scenario) s = under(ONE_NODE(100), "matchmaker");
    submit(s, (Ask){.cpus = 100, .limit = HOURS(24)});
    run_up_to(s, HOURS(24));
    submit(s, (Ask){.array = "1-100"});
    submit(s, (Ask){.user = "bob", .array = "1-100"});
    run_until(s, HOURS(24));
    assert_running(s, "bob", 99);
    assert_running(s, "ann", 1);
}

static void test_in_the_long_run_usage_goes_as_the_root_of_the_factor()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(12) "policy: matchmaker\npreempt: false\n"
                                                      "half_life: 1h\n"
                                                      "users: {bob: {priority_factor: 4}}\n");
    submit(s, (Ask){.array = "1-1000", .limit = 600});
    submit(s, (Ask){.user = "bob", .array = "1-1000", .limit = 600});
    run_until(s, HOURS(8));
    assert_running(s, "ann", 8);
    assert_running(s, "bob", 4);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(cycles); i++) {
        g_autofree char *path = g_strconcat("/matchmaking/cycle/", cycles[i].name, nullptr);
        g_test_add_data_func(path, &cycles[i], test_cycle);
    }
    ADD_TEST("matchmaking", both_sides_must_agree_under_every_policy);
    ADD_TEST("matchmaking", ranks_choose_the_node_under_every_policy);
    ADD_TEST("matchmaking", the_nodes_rank_counts_before_the_jobs_and_ties_go_in_order);
    ADD_TEST("matchmaking", with_no_preference_a_job_takes_the_first_idle_node);
    ADD_TEST("matchmaking", equal_nodes_are_told_apart_by_name);
    ADD_TEST("matchmaking", ads_have_htcondors_names_and_units);
    ADD_TEST("matchmaking", a_job_that_matches_no_node_is_refused_with_the_clause);
    ADD_TEST("matchmaking", a_promise_is_for_a_node_that_matches);
    ADD_TEST("matchmaking", a_reload_matches_waiting_jobs_again);
    ADD_TEST("matchmaking", users_go_by_priority_and_their_jobs_by_their_own);
    ADD_TEST("matchmaking", a_job_that_finds_no_room_is_passed_over_with_no_promise);
    ADD_TEST("matchmaking", priority_follows_usage_with_the_half_life);
    ADD_TEST("matchmaking", after_a_day_of_100_cpus_a_newcomer_gets_99);
    ADD_TEST("matchmaking", in_the_long_run_usage_goes_as_the_root_of_the_factor);
    return g_test_run();
}
