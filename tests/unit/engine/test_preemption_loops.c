/* Every ground for preemption at once, on random clusters. The jobs outlast the trial, so once they
 * have all arrived only a loop could keep the preemptions coming. */
#include "steps.h"
#include "world.h"

enum { ARRIVALS = 20, SETTLED = 40 * 60, FIRST_END = 60 * 60 };

#define PICK(random, list) ((list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))])

static const char *const users[] = {"ann", "bob", "cy"};
static const char *const queues[] = {"main", "main", "lab.a", "lab.b", "urgent"};
static const char *const ranks[] = {"0", "Owner == \"ann\"", "Owner == \"bob\"", "RequestCpus",
                                    "-RequestCpus"};
static const char *const rules[] = {"", "", "preempt_when: true"};
static const char *const fates[] = {"", "preempt_notice: 5s", "retirement: 30s",
                                    "when_preempted: suspend"};

static Scenario *random_site(GRand *random)
{
    g_autoptr(GString) yaml = g_string_new(
        "policy: matchmaker\npreempt: [rank, priority, queue]\nhalf_life: 2m\n"
        "resources: {licence: 2}\nmin_share_timeout: 10s\nfair_share_timeout: 20s\n"
        "fair_share_threshold: 1\nqueues:\n- {name: main}\n- {name: urgent, priority: 1}\n"
        "- {name: lab, weight: 2, queues: [{name: a, min_cpus: 3}, {name: b}]}\nnodes:\n");
    for (int node = g_rand_int_range(random, 2, 6); node > 0; node--) {
        int cpus = g_rand_int_range(random, 3, 7);
        g_string_append_printf(yaml, "- {name: n%d, cpus: %d, rank: '%s'}\n", node, cpus,
                               PICK(random, ranks));
    }
    g_string_append_printf(yaml, "backfill_depth: %d\n", g_rand_int_range(random, 0, 3));
    g_string_append_printf(yaml, "%s\n", PICK(random, rules));
    g_string_append_printf(yaml, "%s\n", PICK(random, fates));
    return scenario_new(yaml->str);
}

static Ask random_ask(GRand *random)
{
    Ask ask = {.user = PICK(random, users)};
    ask.queue = PICK(random, queues);
    ask.cpus = g_rand_int_range(random, 1, 4);
    ask.nodes = g_rand_int_range(random, 0, 5) == 0 ? 2 : 1;
    ask.limit = FIRST_END + g_rand_int_range(random, 0, 600);
    if (g_rand_int_range(random, 0, 6) == 0)
        ask.counter = (Counter){"licence", 1};
    return ask;
}

static void test_preemptions_cease_and_promises_hold(gconstpointer seed)
{
    GRand *random = g_rand_new_with_seed(GPOINTER_TO_UINT(seed));
    g_autoptr(Scenario) s = random_site(random);
    for (int i = 0, at = 0; i < ARRIVALS; i++, at += g_rand_int_range(random, 0, 30)) {
        run_up_to(s, at);
        submit(s, random_ask(random));
    }
    g_rand_free(random);
    run_until(s, SETTLED);
    int preemptions = s->preemptions;
    g_test_message("%d preemptions", preemptions);
    run_until(s, FIRST_END - 1);
    g_assert_cmpint(s->preemptions, ==, preemptions);

    run_until_idle(s); /* the referee holds each start against its promise */
    g_assert_cmpint(s->breaches, ==, 0);
    for (JobId id = 1; id <= ARRIVALS; id++)
        assert_state(s, JOB_REF(id), JOB_SUCCEEDED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    add_seed_tests("preemption_loops", "101-140", test_preemptions_cease_and_promises_hold);
    return g_test_run();
}
