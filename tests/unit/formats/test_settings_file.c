#include "expect.h"

static const char site[] =
    "nodes:\n"
    "  - &big {name: \"n[01-16]\", cpus: 64, mem: 256G, gpus: 4, attrs: {Arch: X86_64}}\n"
    "  - {<<: *big, name: lab, count: 2, cpus: 8, resources: {tape: 1, disk: 2}}\n"
    "queues:\n"
    "  - {name: main}\n"
    "  - {name: urgent, priority: 100, max_time: 2h, formula: ncpus * walltime + eligible_time}\n"
    "  - {promises: no, name: own, policy: conservative, sort: [ncpus high, walltime LOW]}\n"
    "backfill_depth: 3\n"
    "policy: fairshare\n"
    "default_time: 1h\n"
    "half_life: 12h\n"
    "shares: {ann: 2, physics: {members: {cy: 1.5, lab: {members: [dee]}}, shares: 3}}\n"
    "share_by: account\n"
    "usage: ncpus + 8 * ngpus\n"
    "users: {bob: {max_running: 50, max_gpus: none}, '*': {max_cpus: 8, max_gpus: 1}}\n"
    "submit_hook: {command: \"/bin/check 'a b'\", timeout: 2s}\n"
    "keep_history: {age: none, count: 10}\n"
    "submit_rules: [{if: ncpus > 1, set: {time: 1h, mem: mem * 2, queue: own, account: lab}}]\n"
    "http: {listen: \"127.0.0.1:8470\"}\n";

static const NodeSpec *node_at(const Settings *settings, guint index)
{
    g_assert_cmpuint(index, <, settings->nodes->len);
    return &g_array_index(settings->nodes, NodeSpec, index);
}

static void assert_fault(const char *yaml, const char *message)
{
    g_autoptr(GError) error = nullptr;
    g_assert_null(settings_parse("f", yaml, strlen(yaml), nullptr, nullptr, &error));
    assert_message(error, message);
}

static void test_nodes_are_expanded()
{
    g_autoptr(Settings) settings = settings_with(site, nullptr, nullptr);
    g_assert_cmpuint(settings->nodes->len, ==, 18);
    g_assert_cmpstr(node_at(settings, 8)->name, ==, "n09");
    const NodeSpec *lab = node_at(settings, 17);
    g_assert_cmpstr(lab->name, ==, "lab2");
    g_assert_true(lab->cpus == 8 && lab->mem == 256 * GIB && lab->gpus == 4);
    g_assert_cmpint(counter_amount(lab->counters, (size_t)lab->counter_count, "disk"), ==, 2);

    g_autoptr(Settings) racks =
        settings_with("nodes: [{name: 'r[9-10]n[1,03-04].x', cpus: 1}]", nullptr, nullptr);
    const char *names[] = {"r9n1.x", "r9n03.x", "r9n04.x", "r10n1.x", "r10n03.x", "r10n04.x"};
    g_assert_cmpuint(racks->nodes->len, ==, G_N_ELEMENTS(names));
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        g_assert_cmpstr(node_at(racks, i)->name, ==, names[i]);
    g_assert_cmpint(node_at(racks, 0)->mem, ==, NO_LIMIT);
}

static void test_overrides_apply_whatever_the_order_of_keys()
{
    g_autoptr(Settings) settings = settings_with(site, nullptr, nullptr);
    const QueueSpec *first = settings_queue(settings, nullptr);
    g_assert_cmpstr(first->name, ==, "main");
    g_assert_true(first->policy.share == SHARE_FAIR && first->policy.backfill_depth == 3);
    g_assert_true(first->default_time == HOUR && !first->own_order && !first->own_depth);

    const QueueSpec *urgent = settings_queue(settings, "urgent");
    g_assert_true(urgent->priority == 100 && urgent->max_time == 2 * HOUR);
    g_assert_true(urgent->policy.formula && urgent->own_order && !urgent->own_depth);

    const Policy *own = &settings_queue(settings, "own")->policy;
    g_assert_true(own->share == SHARE_NONE && own->backfill_depth == DEPTH_ALL && !own->promises);
    g_assert_true(own->sort_count == 2 && own->sort[0].high_first && !own->sort[1].high_first);
    g_assert_cmpstr(formula_source(own->sort[1].value), ==, "walltime");

    g_autoptr(Settings) ranked =
        settings_with("formula: ncpus\npolicy: balanced", nullptr, nullptr);
    g_assert_cmpint(settings_queue(ranked, nullptr)->policy.order, ==, ORDER_SUBMIT);
}

static void test_shares_quotas_and_the_daemons_keys()
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Settings) settings = settings_with(site, nullptr, warnings);
    g_autoptr(GString) tree = g_string_new(nullptr);
    for (guint i = 1; i < settings->shares->len; i++) {
        const ShareSpec *share = &g_array_index(settings->shares, ShareSpec, i);
        g_string_append_printf(tree, "%s=%g in %d; ", share->name, share->shares, share->parent);
    }
    g_assert_cmpstr(tree->str, ==,
                    "ann=2 in 0; physics=3 in 0; cy=1.5 in 2; lab=1 in 2; dee=1 in 4; ");
    g_assert_true(settings->share_by == SHARE_BY_ACCOUNT && settings->half_life == 12 * HOUR);

    const Quota *bob = settings_quota(settings->user_quotas, "bob");
    g_assert_true(bob->max_running == 50 && bob->max_cpus == 8 && bob->max_gpus == NO_LIMIT);
    g_assert_cmpint(settings_quota(settings->user_quotas, "ann")->max_gpus, ==, 1);

    g_assert_cmpstrv(settings->submit_hook, ((const char *[]){"/bin/check", "a b", nullptr}));
    g_assert_true(settings->history_age == NO_LIMIT && settings->history_count == 10);
    g_assert_true(g_str_equal(settings->http.host, "127.0.0.1") && settings->http.port == 8470);
    g_assert_cmpuint(warnings->len, ==, 0);
}

static void test_a_daemon_starts_from_its_machine()
{
    const NodeSpec machine = {.cpus = 16, .mem = 8 * GIB, .gpus = 2};
    const SettingsOptions live = {.machine = &machine};
    g_autoptr(Settings) none = settings_load(nullptr, &live, nullptr, nullptr);
    g_assert_cmpstr(node_at(none, 0)->name, ==, "local");
    g_assert_true(none->kill_grace == 10 * SECOND && none->launch_slack == SECOND);

    g_autoptr(Settings) some = settings_with(
        "nodes: [{name: local, cpus: 4}, {name: far, cpus: 1}]\nkill_grace: 0s", &live, nullptr);
    g_assert_true(node_at(some, 0)->cpus == 4 && node_at(some, 0)->mem == 8 * GIB);
    g_assert_true(node_at(some, 1)->gpus == 0 && some->kill_grace == 0);

    g_autoptr(Settings) simulated =
        settings_with("---\n# nothing\nnodes:\nqueues:\n", nullptr, nullptr);
    g_assert_true(simulated->nodes->len == 0 && simulated->queues->len == 1);
    g_assert_true(simulated->kill_grace == 0 && simulated->launch_slack == 0);
}

static void test_a_key_that_is_overruled_is_warned_about()
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Settings) settings =
        settings_with("policy: fairshare\nwhen_blocked: stop\ndefault_time: 1h\nrequire_time: true",
                      &(SettingsOptions){.preset = "easy"}, warnings);
    g_assert_cmpstr(settings_queue(settings, nullptr)->policy.preset, ==, "easy");
    g_assert_cmpuint(warnings->len, ==, 3);
    assert_matches(warnings->pdata[0], "*:2:15: 'when_blocked' has no effect unless*");
    assert_matches(warnings->pdata[1], "*:2:15: this 'when_blocked' still applies*'easy'");
    assert_matches(warnings->pdata[2], "*:3:15: 'default_time' has no effect*");
}

static void test_faults_give_line_column_and_remedy()
{
    static const char *const cases[][2] = {
        {"polcy: easy", "f:1:1: unknown key 'polcy': did you mean 'policy'?"},
        {"\xef\xbb\xbfpolicy: esay\r\n", "f:1:9: policy: *did you mean 'easy'?"},
        {"nodes:\r\n  - {name: a, cpu: 4}", "f:2:15: unknown key 'cpu': did you mean 'cpus'?"},
        {"nodes: [{name: a, cpus: 4x}]", "f:1:25: cpus: '4x' is not a whole number*"},
        {"nodes: [{name: a, cpus:4 }]", "f:1:19: *write 'key: value', with a space"},
        {"nodes: [{name: a}]", "f:1:9: node 'a' needs 'cpus'"},
        {"nodes: {name: a}", "f:1:8: nodes: expected a list*"},
        {"nodes: [{name: n[1-2], cpus: 1}]", "f:1:17: not valid YAML*in quotes"},
        {"nodes: [{name: 'n[2-1]', cpus: 1}]", "f:1:16: 'n[2-1]' is not a range*"},
        {"nodes: [{name: 'n[1,1]', cpus: 1}]", "f:1:16: there are two nodes named 'n1'"},
        {"nodes: [{name: 'a b', cpus: 1}]", "f:1:16: 'a b' is not a node's name*"},
        {"resources: {a: 1}\nnodes: [{cpus: 1, resources: {a: 1}}]", "f:2:34: a: the cluster*"},
        {"default_time: 60", "f:1:15: default_time: '60' has no unit*"},
        {"default_time:", "f:1:14: default_time: it has no value"},
        {"default_time: 2h\nmax_time: 1h", "f:1:15: *longer than max_time, which is 1h"},
        {"promises: maybe", "f:1:11: promises: expected true or false"},
        {"policy: easy\n\npolicy: fcfs", "f:3:1: 'policy' is given twice: first on line 1"},
        {"policy: easy\n---\npolicy: fcfs", "f:3:1: a second document*"},
        {"queues:\n\t- name: a", "f:2:1: not valid YAML*not tabs"},
        {"policy:\xc2\xa0x\npromises: no", "f:2:*no-break space*"},
        {"queues: [{name: a}, {name: a}]", "f:1:28: there are two queues named 'a'"},
        {"queues: [{name: a.b}, {name: a, queues: [{name: b}]}]",
         "f:1:49: *two queues named 'a.b'"},
        {"queues: [{name: a, max_cpus: 2, queues: [{name: b, min_cpus: 3}]}]",
         "f:1:62: *max_cpus of queue 'a'"},
        {"queues: [{name: a, weight: -1}]", "f:1:28: weight: expected a number from 0*"},
        {"preempt: true", "f:1:10: preempt: say for what*"},
        {"preempt: [rank, prio]", "f:1:17: *did you mean 'priority'?"},
        {"fair_share_threshold: 50", "*from 0 to 1"},
        {"users: {ann: {priority_factor: 0}}", "f:1:32: priority_factor: expected a number*"},
        {"nodes: [{cpus: 1, require: 'a && )'}]", "f:1:34: *"},
        {"nodes: [{cpus: 1, attrs: {a-b: 1}}]", "f:1:32: a-b: *cannot name an attribute*"},
        {"queues: [{priority: 1}]", "f:1:10: a queue needs a 'name'"},
        {"queues: [{name: a, allowed: 'ann, bob'}]", "f:1:29: *write a list*"},
        {"users: {*: {max_cpus: 1}}", "f:1:10: not valid YAML*in quotes"},
        {"sort: [ncpus]", "f:1:8: a sort key ends with 'high' or 'low'*"},
        {"shares: {a: 1, g: {members: [a]}}", "f:1:30: a name may stand only once*"},
        {"shares: {a: nan}", "f:1:13: a: expected a number from 0*"},
        {"submit_rules: [{if: ncpus > 1}]", "f:1:16: a rule needs either*"},
        {"submit_rules: [{set: {time: 60}}]", "f:1:29: time: '60' has no unit*"},
        {"submit_rules: [{set: {queue: mian}}]", "f:1:30: queue: *did you mean 'main'?"},
        {"submit_hook: {timeout: 1s}", "f:1:14: submit_hook: it needs a 'command'"},
        {"# caf\xc3\xa9\n# caf\xe9 au lait\n", "f:2:*save the file as UTF-8 text"},
        {"easy", "f:1:1: expected 'key: value' pairs, not 'easy'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fault(cases[i][0], cases[i][1]);
}

static void test_a_formulas_fault_is_placed_in_the_file()
{
    assert_fault("formula: ncpus * waltime", "f:1:18: *'walltime'*");
    assert_fault("formula: \"(user == \\\"ann\\\") * waltime\"", "f:1:31: *'walltime'*");
    assert_fault("formula: '(user == \"\xc3\xa9\") * waltime'", "f:1:27: *'walltime'*");
    assert_fault("formula: >  # ncpus\n  ncpus *\n    waltime\n", "f:3:5: *'walltime'*");
    assert_fault("sort:\n  - mem low\n  - 2 * waltime high", "f:3:9: *'walltime'*");
    assert_fault("usage: eligible_time", "f:1:8: *eligible_time*");
}

static void test_what_is_too_large_is_refused()
{
    g_autofree char *deep = g_strnfill(1 << 20, '[');
    assert_fault(deep, "f:1:33: nested more than 32 deep");
    assert_fault("a: &a [*a]", "f:1:8: no anchor &a comes before this alias");
    assert_fault("nodes: [{name: 'a[1-9999]b[1-9999]', cpus: 1}]", "*too many nodes*");

    g_autoptr(GString) laughs = g_string_new("a0: &a0 x\n");
    g_autoptr(GString) shares = g_string_new("shares: ");
    for (int i = 0; i < 40; i++)
        g_string_append_printf(laughs, "a%d: &a%d [*a%d, *a%d]\n", i + 1, i + 1, i, i);
    assert_fault(laughs->str, "*with its aliases written out, the file is over 32M");
    for (int level = 0; level <= SHARE_DEPTH_MAX; level++)
        g_string_append_printf(shares, "\n%*sg%d:\n%*smembers:", 2 * level + 1, "", level,
                               2 * level + 2, "");
    assert_fault(shares->str, "*g8: the most is 8 levels of shares");
}

static void test_a_mangled_file_loads_or_says_where_it_is_wrong()
{
    static const char marks[] = "[]{}:,-*&'\"\n #0a\xff";
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(site);
        for (int edits = g_rand_int_range(random, 1, 3); edits > 0; edits--) {
            int at = g_rand_int_range(random, 0, (int)text->len - 10);
            g_string_erase(text, at, g_rand_int_range(random, 0, 10));
            if (g_rand_boolean(random))
                g_string_insert_c(text, at, marks[g_rand_int_range(random, 0, sizeof marks)]);
        }
        g_autoptr(GError) error = nullptr;
        g_autoptr(Settings) settings =
            settings_parse("f", text->str, text->len, nullptr, nullptr, &error);
        g_assert_true(settings ? !error
                               : g_regex_match_simple("^f:\\d+:\\d+: (?!f:)", error->message,
                                                      G_REGEX_RAW, 0));
    }
}

static void test_nodes_are_ads()
{
    g_autoptr(Settings) settings = settings_with(
        "nodes: [{cpus: 1, attrs: {A: X86, B: 5, C: '5'}, require: KeyboardIdle > 9, rank: 2}]\n"
        "users: {'*': {priority_factor: 3}, ann: {priority_factor: 0.5}, bob: {max_cpus: 1}}",
        nullptr, nullptr);
    g_assert_cmpstr(node_at(settings, 0)->attrs, ==, "[A = \"X86\"; B = 5; C = \"5\"]");
    g_assert_cmpstr(node_at(settings, 0)->require, ==, "KeyboardIdle > 9");
    g_assert_cmpstr(node_at(settings, 0)->rank, ==, "2");
    g_assert_cmpfloat(settings_priority_factor(settings, "ann"), ==, 0.5);
    g_assert_cmpfloat(settings_priority_factor(settings, "bob"), ==, 3);
}

static void test_queues_inherit_down_the_tree()
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Settings) settings = settings_with(
        "preempt: queue\nretirement: 1m\nmin_share_timeout: 0s\nqueues:\n"
        "- queues: [{name: x}, {name: y, policy: matchmaker, preempt: no, when_preempted: "
        "cancel}]\n"
        "  name: a\n  policy: drf\n  weight: 2\n  min_mem: 1G\n  max_cpus: 4\n  priority: 7\n"
        "  max_time: 1h\n  when_preempted: suspend\n"
        "- {name: b, policy: matchmaker, preemptable: no}\n",
        nullptr, warnings);
    g_assert_cmpuint(warnings->len, ==, 0);
    const QueueSpec *a = &g_array_index(settings->queues, QueueSpec, 0), *x = a + 1, *y = a + 2,
                    *b = a + 3;
    g_assert_true(a->has_children && a->weight == 2 && a->min[AMOUNT_MEM] == GIB);
    g_assert_true(x == settings_queue(settings, nullptr) && y == settings_queue(settings, "a.y"));
    g_assert_true(x->parent == 0 && y->parent == 0 && b->parent == -1 && !x->has_children);
    g_assert_true(x->weight == 1 && x->min[AMOUNT_MEM] == 0 && x->quota.max_cpus == NO_LIMIT);
    g_assert_true(x->priority == 7 && x->max_time == HOUR && x->policy.share == SHARE_DOMINANT);
    g_assert_true(x->preemption.fate == VICTIM_SUSPEND && y->preemption.fate == VICTIM_CANCEL);
    g_assert_true(y->preemption.retirement == MINUTE && y->preemption.min_share_timeout == 0);
    g_assert_true(x->policy.preempt_for == PREEMPT_QUEUE && b->policy.preempt_for == PREEMPT_QUEUE);
    g_assert_true(y->policy.preempt_for == 0 && !b->preemption.preemptable);

    g_autoptr(Settings) plain =
        settings_with("queues: [{name: a, policy: matchmaker}]", nullptr, nullptr);
    g_assert_cmpint(settings_queue(plain, "a")->policy.preempt_for, ==,
                    PREEMPT_RANK | PREEMPT_PRIORITY);
}

static void test_terms_that_nothing_heeds_are_warned_of()
{
    static const char *const cases[][2] = {
        {"preempt_when: true", "*1:15: 'preempt_when' has no effect unless*"},
        {"queues: [{name: a, preempt_when: true}, {name: b, preempt: priority}]",
         "*'preempt_when'*"},
        {"min_share_timeout: 1m", "*unless a queue has min_cpus*"},
        {"fair_share_threshold: 0.3", "*unless 'fair_share_timeout' is set"},
        {"retirement: 1m", "*unless something preempts"},
        {"max_boost: 1h", "*unless a policy is endtime or deadline"},
        {"accounts: {lab: {priority_factor: 2}}", "*unless share_by is 'account'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
        settings_unref(settings_with(cases[i][0], nullptr, warnings));
        g_assert_cmpuint(warnings->len, ==, 1);
        assert_matches(warnings->pdata[0], cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/settings_file/nodes-are-ads", test_nodes_are_ads);
    g_test_add_func("/settings_file/queues-inherit-down-the-tree",
                    test_queues_inherit_down_the_tree);
    g_test_add_func("/settings_file/terms-that-nothing-heeds-are-warned-of",
                    test_terms_that_nothing_heeds_are_warned_of);
    g_test_add_func("/settings_file/nodes-are-expanded", test_nodes_are_expanded);
    g_test_add_func("/settings_file/overrides-apply-whatever-the-order-of-keys",
                    test_overrides_apply_whatever_the_order_of_keys);
    g_test_add_func("/settings_file/shares-quotas-and-the-daemons-keys",
                    test_shares_quotas_and_the_daemons_keys);
    g_test_add_func("/settings_file/a-daemon-starts-from-its-machine",
                    test_a_daemon_starts_from_its_machine);
    g_test_add_func("/settings_file/a-key-that-is-overruled-is-warned-about",
                    test_a_key_that_is_overruled_is_warned_about);
    g_test_add_func("/settings_file/faults-give-line-column-and-remedy",
                    test_faults_give_line_column_and_remedy);
    g_test_add_func("/settings_file/a-formulas-fault-is-placed-in-the-file",
                    test_a_formulas_fault_is_placed_in_the_file);
    g_test_add_func("/settings_file/what-is-too-large-is-refused",
                    test_what_is_too_large_is_refused);
    g_test_add_func("/settings_file/a-mangled-file-loads-or-says-where-it-is-wrong",
                    test_a_mangled_file_loads_or_says_where_it_is_wrong);
    return g_test_run();
}
