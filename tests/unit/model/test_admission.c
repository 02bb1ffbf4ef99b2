#include "../formats/expect.h"

#include "model/admission.h"

#define ONE_NODE "nodes: [{cpus: 72, mem: 64G}]\n"

/* ann, of the group physics, submits `job`. `expected` is the request as admitted, or a pattern
 * for the refusal. */
static void expect_with(const SettingsOptions *options, const char *yaml, const char *job,
                        const char *expected)
{
    g_autoptr(Settings) settings = settings_with(yaml, options, nullptr);
    g_autoptr(Request) request = request_of(job);
    request_set_user(request, "ann");
    g_autoptr(json_t) before = request_to_json(request, FIELDS_ALL);
    g_autoptr(GError) error = nullptr;
    Admission *admission = admission_new(settings);
    bool admitted = admit_request(admission, request, (const char *[]){"physics", nullptr}, &error);
    admission_free(admission);
    g_assert_cmpint(admitted, ==, error == nullptr);
    if (*expected == '{') {
        g_assert_no_error(error);
        assert_request(request, FIELDS_SHAPE, expected);
    } else {
        assert_message(error, expected);
        g_autoptr(json_t) after = request_to_json(request, FIELDS_ALL);
        g_assert_true(json_equal(before, after));
    }
}

static void expect(const char *yaml, const char *job, const char *expected)
{
    expect_with(nullptr, yaml, job, expected);
}

static void test_a_job_larger_than_any_node_is_refused_with_both_figures()
{
    expect(ONE_NODE, "{'cpus': 72}", "{'cpus': 72, 'queue': 'main'}");
    expect(ONE_NODE, "{'cpus': 73}", "the job asks for 73 cpus, and the largest node has 72");
    expect(ONE_NODE, "{'gpus': 1}", "the job asks for 1 GPU, and the largest node has 0");
    expect("nodes: [{cpus: 1, mem: 62.8G}]", "{'mem': '64G'}",
           "the job asks for 64G of memory, and the largest node has 62.8G");
    expect(ONE_NODE, "{'mem': 68719476737}",
           "* 68719476737 bytes of memory, and the largest node has 68719476736");
}

static void test_unlike_nodes_are_not_added_up()
{
    const char *yaml = "nodes: [{name: wide, count: 3, cpus: 64, mem: 8G},"
                       "        {name: fat, cpus: 4, mem: 1T}]";
    expect(yaml, "{'cpus': 8, 'mem': '16G'}",
           "no single node has all *: it asks for 16G of memory, and nodes with 8 cpus have at "
           "most 8G");
    expect(yaml, "{'cpus': 4, 'nodes': 4}", "{'cpus': 4, 'nodes': 4, 'queue': 'main'}");
    expect(yaml, "{'cpus': 5, 'nodes': 4}",
           "the job asks for 4 nodes with 5 cpus each, and there are only 3");
}

static void test_a_share_of_a_card_must_fit_a_card()
{
    const char *yaml = "nodes: [{cpus: 8, gpus: 2, gpu_mem: 24G}]";
    expect(yaml, "{'gpu_mem': 1024}", "{'gpus': 1, 'gpu_mem': 1024, 'queue': 'main'}");
    expect(yaml, "{'gpu_mem': '32G'}", "* 32G of memory on a GPU, and the largest card has 24G");
    expect("nodes: [{cpus: 8, gpus: 2}]", "{'gpu_mem': '1G'}", "*leave out --gpu-mem");
}

static void test_counters_are_the_nodes_or_the_clusters()
{
    const char *yaml = "resources: {matlab: 4}\n"
                       "nodes: [{count: 2, cpus: 8, resources: {scratch: 2}}]";
    expect(yaml, "{'nodes': 2, 'resource': {'matlab': 4, 'scratch': 2, 'dropped': 0}}",
           "{'nodes': 2, 'resource': {'matlab': 4, 'scratch': 2}, 'queue': 'main'}");
    expect(yaml, "{'resource': 'matlab=5'}", "* 5 of 'matlab', and the cluster has 4");
    expect(yaml, "{'resource': 'scratch=3'}", "* 3 of 'scratch', and the largest node has 2");
    expect(yaml, "{'resource': 'matlba=1'}", "unknown resource 'matlba': did you mean 'matlab'?");
}

static void test_a_missing_limit_gets_the_default_and_is_never_zero()
{
    expect(ONE_NODE, "{}", "{'queue': 'main'}");
    expect(ONE_NODE "default_time: 1h", "{}", "{'time': 3600, 'queue': 'main'}");
    expect(ONE_NODE "default_time: 1h", "{'time': 5}", "{'time': 5, 'queue': 'main'}");
    expect(ONE_NODE "max_time: 1h", "{'time': 'none'}", "{'time': 3600, 'queue': 'main'}");
    expect(ONE_NODE "max_time: 1h", "{'time': 3601}", "* 1h1s, and queue 'main' allows at most 1h");

    const char *yaml = ONE_NODE "require_time: true\n"
                                "queues: [{name: a}, {name: b, default_time: 1m}]";
    expect(yaml, "{}", "queue 'a' needs a time limit*");
    expect(yaml, "{'queue': 'b'}", "{'time': 60, 'queue': 'b'}");
    expect(ONE_NODE "default_time: 1d\nqueues: [{name: a, max_time: 1m}]", "{}",
           "{'time': 60, 'queue': 'a'}");
}

static void test_shared_memory_goes_with_cpus()
{
    const SettingsOptions shared = {.shared = true};
    const char *yaml = "nodes: [{name: a, cpus: 4, mem: 4M}, {name: b, cpus: 8, mem: 32M}]\n"
                       "queues: [{name: q}, {name: low, max_job_mem: 1K},"
                       "         {name: fixed, default_mem: 2K}]";
    expect_with(&shared, yaml, "{'cpus': 2}", "{'cpus': 2, 'mem': 2097152, 'queue': 'q'}");
    expect_with(&shared, yaml, "{'cpus': 8}", "{'cpus': 8, 'mem': 33554432, 'queue': 'q'}");
    expect_with(&shared, yaml, "{'mem': 0}", "{'mem': 1048576, 'queue': 'q'}");
    expect_with(&shared, yaml, "{'mem': 9}", "{'mem': 9, 'queue': 'q'}");
    expect_with(&shared, yaml, "{'queue': 'low'}", "{'mem': 1024, 'queue': 'low'}");
    expect_with(&shared, yaml, "{'queue': 'fixed'}", "{'mem': 2048, 'queue': 'fixed'}");
    expect(yaml, "{'cpus': 2}", "{'cpus': 2, 'queue': 'q'}");
}

static void test_a_job_over_any_ceiling_is_refused()
{
    static const char *const cases[][2] = {
        {"max_job_cpus: 7", "* 8 cpus in all, and the most for one job in queue main is 7"},
        {"max_job_nodes: 1", "* 2 nodes, and queue 'main' allows at most 1"},
        {"max_mem: 3G", "* 4G of memory in all, and the quota of all jobs together is 3G"},
        {"queues: [{name: q, max_gpus: 0}]", "* 2 GPUs in all, and the quota of queue q is 0"},
        {"queues: [{name: q, per_user: {max_cpus: 7}}]", "*each user's quota in queue q is 7"},
        {"users: {ann: {max_running: 1}, '*': {max_cpus: 7}}", "*the quota of user ann is 7"},
        {"accounts: {lab: {max_cpus: 7}}", "*the quota of account lab is 7"},
        {"users: {bob: {max_cpus: 1}}\nmax_cpus: 8",
         "{'cpus': 4, 'mem': 2147483648, 'gpus': 1, 'nodes': 2, 'queue': 'main', "
         "'account': 'lab'}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *yaml =
            g_strconcat("nodes: [{count: 2, cpus: 8, gpus: 1}]\n", cases[i][0], nullptr);
        expect(yaml, "{'cpus': 4, 'nodes': 2, 'mem': '2G', 'gpus': 1, 'account': 'lab'}",
               cases[i][1]);
    }
}

static void test_queues_choose_who_and_what_they_take()
{
    const char *yaml = ONE_NODE "queues: [{name: own, allowed: ann},"
                                "         {name: group, allowed: [bob, '@physics']},"
                                "         {name: other, allowed: [physics, '@ann']},"
                                "         {name: shut, allowed: []}, {name: exact, policy: fcfs}]";
    expect(yaml, "{'priority': 1}", "{'queue': 'own', 'priority': 1}");
    expect(yaml, "{'queue': 'group'}", "{'queue': 'group'}");
    expect(yaml, "{'queue': 'other'}", "ann may not submit to queue 'other', *physics, @ann");
    expect(yaml, "{'queue': 'shut'}", "*open to nobody");
    expect(yaml, "{'queue': 'exact', 'priority': -1}", "*takes no --priority");
    expect(yaml, "{'queue': 'gruop'}", "unknown queue 'gruop': did you mean 'group'?");
}

static void test_rules_run_in_order_before_the_limits()
{
    const char *yaml =
        ONE_NODE "queues: [{name: main, max_time: 1h}, {name: long-run}]\n"
                 "submit_rules:\n"
                 "  - {if: ncpus > 8 && walltime == 0, refuse: '100% of wide jobs need --time'}\n"
                 "  - {if: walltime == 0, set: {time: ncpus * 1800, mem: 1M}}\n"
                 "  - {if: walltime > 3600, set: {queue: long-run, account: user}}\n";
    expect(yaml, "{'cpus': 9}", "100% of wide jobs need --time");
    expect(yaml, "{'cpus': 2}", "{'cpus': 2, 'mem': 1048576, 'time': 3600, 'queue': 'main'}");
    expect(yaml, "{'time': '2h'}", "{'time': 7200, 'queue': 'long-run', 'account': 'ann'}");
    expect(yaml, "{'cpus': 3, 'account': 'lab'}",
           "{'cpus': 3, 'mem': 1048576, 'time': 5400, 'queue': 'long-run', 'account': 'ann'}");
    expect(ONE_NODE "submit_rules: [{set: {time: walltime * 2}}]", "{}", "{'queue': 'main'}");
}

static void test_a_rule_that_goes_wrong_lets_nothing_through()
{
    expect(ONE_NODE "submit_rules: [{if: user > 1, refuse: never}]", "{}",
           "the submit rule 'user > 1' is neither true nor false*");
    expect(ONE_NODE "submit_rules: [{set: {cpus: ncpus - 1}}]", "{}",
           "a submit rule cannot set cpus to 'ncpus - 1' for this job: it must be from 1 to *");
    expect(ONE_NODE "submit_rules: [{set: {queue: user}}]", "{}", "*unknown queue 'ann'*");
    expect(ONE_NODE "queues: [{name: a}, {name: b, allowed: bob}]\n"
                    "submit_rules: [{set: {queue: b}}]",
           "{}", "ann may not submit to queue 'b'*");
}

static void test_a_warning_signal_needs_time_to_come()
{
    expect(ONE_NODE, "{'signal': 'USR1@2m'}", "*add --time");
    expect(ONE_NODE, "{'signal': 'USR1@2m', 'time': 120}", "*before the job starts");
    expect(ONE_NODE "default_time: 3m", "{'signal': 'USR1@2m'}", "{'time': 180, 'queue': 'main'}");
}

static void test_verdicts_agree_with_counting_the_nodes()
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Settings) settings = settings_new();
        Shape shape = SHAPE_DEFAULT;
        shape.user = "ann";
        shape.cpus = g_rand_int_range(random, 1, 5);
        shape.mem = g_rand_int_range(random, 0, 4);
        shape.gpus = g_rand_int_range(random, 0, 3);
        shape.nodes = g_rand_int_range(random, 1, 4);
        int suitable = 0;
        for (int i = g_rand_int_range(random, 0, 12); i > 0; i--) {
            NodeSpec node = {.name = "n",
                             .cpus = g_rand_int_range(random, 1, 4),
                             .mem = g_rand_int_range(random, 1, 4),
                             .gpus = g_rand_int_range(random, 0, 3)};
            g_array_append_val(settings->nodes, node);
            suitable += node.cpus >= shape.cpus && node.mem >= shape.mem && node.gpus >= shape.gpus;
        }
        g_autoptr(Admission) admission = admission_new(settings);
        g_autoptr(GError) error = nullptr;
        g_assert_cmpint(admit_shape(admission, &shape, nullptr, &error), ==,
                        suitable >= shape.nodes);
    }
}

static void test_a_parent_binds_the_queues_beneath_it()
{
    const char *tree = ONE_NODE "queues: [{name: a, max_cpus: 8, queues: [{name: x, max_cpus: 9}]},"
                                "{name: b, allowed: [bob], queues: [{name: x, allowed: [ann]}]}]";
    expect(tree, "{'cpus': 8}", "{'cpus': 8, 'queue': 'a.x'}");
    expect(tree, "{'cpus': 9}", "*the quota of queue a is 8");
    expect(tree, "{'queue': 'b.x'}", "ann may not submit to queue 'b'*");
    expect(tree, "{'queue': 'a'}", "unknown queue 'a'*");
}

static void test_only_an_array_holds()
{
    expect(ONE_NODE, "{'holds': 1, 'array': '1-2'}", "{'queue': 'main', 'holds': 1}");
    expect(ONE_NODE, "{'holds': 1}", "--holds is for an array*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/admission/a-parent-binds-the-queues-beneath-it",
                    test_a_parent_binds_the_queues_beneath_it);
    g_test_add_func("/admission/only-an-array-holds", test_only_an_array_holds);
    g_test_add_func("/admission/a-job-larger-than-any-node-is-refused-with-both-figures",
                    test_a_job_larger_than_any_node_is_refused_with_both_figures);
    g_test_add_func("/admission/unlike-nodes-are-not-added-up", test_unlike_nodes_are_not_added_up);
    g_test_add_func("/admission/a-share-of-a-card-must-fit-a-card",
                    test_a_share_of_a_card_must_fit_a_card);
    g_test_add_func("/admission/counters-are-the-nodes-or-the-clusters",
                    test_counters_are_the_nodes_or_the_clusters);
    g_test_add_func("/admission/a-missing-limit-gets-the-default-and-is-never-zero",
                    test_a_missing_limit_gets_the_default_and_is_never_zero);
    g_test_add_func("/admission/shared-memory-goes-with-cpus", test_shared_memory_goes_with_cpus);
    g_test_add_func("/admission/a-job-over-any-ceiling-is-refused",
                    test_a_job_over_any_ceiling_is_refused);
    g_test_add_func("/admission/queues-choose-who-and-what-they-take",
                    test_queues_choose_who_and_what_they_take);
    g_test_add_func("/admission/rules-run-in-order-before-the-limits",
                    test_rules_run_in_order_before_the_limits);
    g_test_add_func("/admission/a-rule-that-goes-wrong-lets-nothing-through",
                    test_a_rule_that_goes_wrong_lets_nothing_through);
    g_test_add_func("/admission/a-warning-signal-needs-time-to-come",
                    test_a_warning_signal_needs_time_to_come);
    g_test_add_func("/admission/verdicts-agree-with-counting-the-nodes",
                    test_verdicts_agree_with_counting_the_nodes);
    return g_test_run();
}
