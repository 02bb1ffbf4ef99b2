#include "world.h"

#include <stdio.h>
#include <string.h>

#define GIB (INT64_C(1) << 30)

static const char *const orders[] = {
    "policy: fcfs",
    "policy: firstfit",
    "policy: firstfit\nmax_starve: 2m",
    "policy: easy",
    "policy: conservative",
    "policy: fairshare\nmax_starve: 3m",
    "policy: balanced",
    "policy: easy\nformula: ncpus * walltime + eligible_time",
    "policy: easy\nformula: fairshare_factor + job_priority",
    "policy: fairshare\nsort: [ncpus high, walltime low]",
    "policy: fairshare\npromises: false",
    "policy: matchmaker",
    "policy: matchmaker\npreempt: [rank, priority, queue]",
    "policy: drf",
    "policy: fair\nfair_share_timeout: 10s",
    "policy: endtime\nmax_boost: 2m",
    "policy: deadline",
    "policy: easy\nformula: held_mem / time_left",
};
static const char *const preemptions[] = {"", "", "", "preempt: [queue]",
                                          "preempt: [rank, priority, queue]"};
static const char *const victim_terms[] = {"",
                                           "",
                                           "preempt_notice: 3s\n",
                                           "retirement: 15s\n",
                                           "when_preempted: suspend\n",
                                           "when_preempted: suspend\n",
                                           "when_preempted: cancel\n"};
static const char *const node_wishes[] = {"",
                                          "",
                                          "",
                                          ", rank: 'Owner == \"cy\"'",
                                          ", rank: RequestCpus",
                                          ", require: 'Owner != \"bob\"'",
                                          ", attrs: {Fast: true}"};
static const char *const job_wishes[] = {"Fast =?= true", "Cpus >= 4", "Name != \"n0\""};
static const char *const depths[] = {"", "", "backfill_depth: 1", "backfill_depth: 3",
                                     "backfill_depth: all"};
static const char *const users[] = {"ann", "bob", "cy"};
static const char *const queues[] = {"main", "main", "main",   "urgent",
                                     "own",  "deep", "tree.a", "tree.b"};

static int between(const World *world, int least, int most)
{
    return g_rand_int_range(world->random, least, most + 1);
}

static bool one_in(const World *world, int odds)
{
    return between(world, 1, odds) == 1;
}

#define PICK(world, list) ((list)[between(world, 0, G_N_ELEMENTS(list) - 1)])

static char *random_cluster(World *world)
{
    GString *yaml = g_string_new("nodes:\n");
    world->node_count = between(world, 1, 5);
    for (int i = 0; i < world->node_count; i++) {
        g_string_append_printf(yaml, "- {name: n%d, cpus: %d", i, between(world, 2, 8));
        g_string_append_printf(yaml, ", mem: %dG", between(world, 4, 16));
        if (one_in(world, 2))
            g_string_append_printf(yaml, ", gpus: %d, gpu_mem: 8G", between(world, 1, 3));
        g_string_append(yaml, PICK(world, node_wishes));
        g_string_append(yaml, one_in(world, 3) ? ", resources: {disk: 2}}\n" : "}\n");
    }
    g_string_append_printf(yaml, "users: {bob: {max_running: %d}}\n", between(world, 1, 4));
    g_string_append(yaml, "resources: {licence: 3}\n"
                          "shares: {ann: 2, lab: {shares: 1, members: {bob: 1}}}\n"
                          "half_life: 5m\nmax_filler_time: 30s\n"
                          "queues:\n- {name: main}\n- {name: urgent, priority: 5, max_cpus: 8}\n"
                          "- {name: own, formula: -walltime}\n- {name: deep, backfill_depth: 2}\n");
    if (one_in(world, 3))
        g_string_append(yaml, "- {name: tree, weight: 2, max_cpus: 12, queues: [{name: b, policy: "
                              "fifo}, {name: a, min_cpus: 4, min_share_timeout: 5s}]}\n");
    g_string_append(yaml, PICK(world, victim_terms));
    if (one_in(world, 3))
        g_string_append(yaml, "kill_grace: 2s\nlaunch_slack: 1s\n");
    return g_string_free(yaml, FALSE);
}

static char *random_settings(const World *world)
{
    const char *order = PICK(world, orders);
    const char *preemption = strstr(order, "preempt") ? "" : PICK(world, preemptions);
    return g_strdup_printf("%s%s\n%s\n%s\n", world->cluster, order, preemption,
                           PICK(world, depths));
}

static JobRef random_job(const World *world)
{
    JobId id = (JobId)between(world, MAX(1, (int)world->s->entries->len - 15),
                              (int)world->s->entries->len);
    const ArrayRange *array = &entry_of(world->s, id)->array;
    if (array->count > 0 && one_in(world, 2))
        return (JobRef){id, array_index_at(array, between(world, 0, array->count - 1))};
    return JOB_REF(id);
}

static void add_dependencies(const World *world, Ask *ask)
{
    for (int i = 0; i < PARENTS_MAX && world->s->entries->len > 0 && one_in(world, 5); i++) {
        JobRef parent = random_job(world);
        bool each = ask->array && entry_of(world->s, parent.id)->array.count > 0;
        ask->after[i] = each ? (Dependency){AFTER_EACH, JOB_REF(parent.id)}
                             : (Dependency){between(world, AFTER_SUCCESS, AFTER_FAILURE), parent};
    }
}

static void add_extras(const World *world, Ask *ask)
{
    if (one_in(world, 4))
        ask->mem = between(world, 1, 8) * GIB;
    if (one_in(world, 4))
        ask->gpus = between(world, 1, 2);
    if (ask->gpus && one_in(world, 2))
        ask->gpu_mem = between(world, 2, 5) * GIB;
    if (one_in(world, 6))
        ask->counter = (Counter){one_in(world, 2) ? "licence" : "disk", 2};
    if (one_in(world, 6))
        ask->array = (const char *[]){"1-5", "1-5", "1-5%2", "1-5%chain"}[between(world, 0, 3)];
    if (one_in(world, 8))
        ask->priority = between(world, -1, 2);
    if (one_in(world, 12))
        ask->begin = (int)(world->s->now / SECOND) + between(world, 1, 60);
    if (one_in(world, 8))
        ask->reservation = one_in(world, 2) ? "r0" : "r1";
    if (one_in(world, 10) && world->s->entries->len > 0)
        ask->inside = random_job(world).id;
    if (one_in(world, 8))
        ask->require = PICK(world, job_wishes);
    if (one_in(world, 8))
        ask->rank = PICK(world, job_wishes);
    if (ask->array && one_in(world, 2))
        ask->holds = between(world, 1, 8) * GIB;
    if (one_in(world, 6))
        ask->deadline = (int)(world->s->now / SECOND) + between(world, 1, 300);
    ask->fails = one_in(world, 6);
    ask->retries = between(world, 0, 1);
    ask->held = one_in(world, 30);
}

static void submit_random(const World *world)
{
    Ask ask = {.user = PICK(world, users)};
    ask.queue = PICK(world, queues);
    ask.cpus = 1 << between(world, 0, 2);
    ask.nodes = one_in(world, 4) ? between(world, 2, 3) : 1;
    ask.limit = one_in(world, 6) ? 0 : 20 * between(world, 1, 5);
    ask.runtime = between(world, 1, ask.limit ? ask.limit : 200);
    if (ask.limit && one_in(world, 3))
        ask.runtime = ask.limit + (world->is_rough && one_in(world, 6) ? between(world, 1, 70) : 0);
    add_extras(world, &ask);
    if (world->traits & WORLD_PUNCTUAL) {
        ask.limit = ask.limit ? ask.limit : 200;
        ask.runtime = 0;
        ask.fails = false;
    }
    add_dependencies(world, &ask);
    for (int copies = one_in(world, 4) ? 3 : 1; copies > 0; copies--)
        try_submit(world->s, ask, nullptr);
}

static void edit_random(const World *world, bool force)
{
    JobRef ref = random_job(world);
    JobStatus status;
    if (!engine_status(world->s->engine, ref, &status) || ref.index != NO_INDEX)
        return;
    const Ask *ask = &entry_of(world->s, ref.id)->ask;
    Shape shape = *status.shape;
    if (status.state != JOB_RUNNING)
        shape.cpus = MAX(1, shape.cpus / 2);
    else if (shape.limit != NO_LIMIT && ask->runtime && !ask->array && !ask->reservation)
        shape.limit += 30 * SECOND;
    engine_edit(world->s->engine, ref, &shape, ask->begin * SECOND, force, nullptr);
}

static void reserve_random(World *world, bool force)
{
    char name[16], node[16];
    snprintf(name, sizeof name, "r%d", world->reservations++ % 3);
    snprintf(node, sizeof node, "n%d", between(world, 0, world->node_count - 1));
    Reservation reservation = {.name = name,
                               .start = world->s->now + between(world, 0, 200) * SECOND};
    reservation.end = reservation.start + between(world, 20, 200) * SECOND;
    reservation.nodes = one_in(world, 4) ? nullptr : (char *[]){node, nullptr};
    reservation.users = one_in(world, 3) ? nullptr : (char *[]){"ann", "bob", nullptr};
    reservation.cpus = between(world, 0, 2);
    if (!engine_reserve(world->s->engine, &reservation, force, nullptr) && one_in(world, 2))
        engine_unreserve(world->s->engine, name, nullptr);
}

static void swap_for_copy(Scenario *s)
{
    g_autoptr(Engine) original = s->engine;
    s->engine = engine_copy(original);
}

static void disturb(World *world)
{
    Scenario *s = world->s;
    bool force = world->is_rough && one_in(world, 2);
    uint32_t node = (uint32_t)between(world, 0, world->node_count - 1);
    g_autofree char *yaml = random_settings(world);
    switch (between(world, 0, 11)) {
    case 0:
        engine_cancel(s->engine, random_job(world), nullptr);
        break;
    case 1:
        engine_hold(s->engine, random_job(world), nullptr);
        break;
    case 2:
        engine_release(s->engine, random_job(world), nullptr);
        break;
    case 3:
        edit_random(world, force);
        break;
    case 4:
        reserve_random(world, force);
        break;
    case 5:
        engine_drain(s->engine, node, force, nullptr);
        break;
    case 6:
        g_assert_true(reload(s, yaml, false) || world->is_rough);
        break;
    case 7:
        if (!(world->traits & WORLD_ONE_ENGINE))
            restart(s);
        break;
    case 8:
        if (!(world->traits & WORLD_PUNCTUAL))
            engine_progress(s->engine, random_job(world), between(world, 0, 10) / 10.0, nullptr);
        break;
    case 9:
        if (!(world->traits & WORLD_ONE_ENGINE))
            swap_for_copy(s);
        break;
    default:
        engine_resume(s->engine, node);
    }
    take_actions(s);
}

World *world_new(guint32 seed, WorldTraits traits)
{
    World *world = g_new(World, 1);
    *world = (World){.random = g_rand_new_with_seed(seed),
                     .is_rough = seed % 4 == 0 && !(traits & WORLD_PUNCTUAL),
                     .traits = traits};
    world->cluster = random_cluster(world);
    g_autofree char *yaml = random_settings(world);
    world->s = scenario_new(yaml);
    world->s->was_forced = world->is_rough;
    return world;
}

void world_free(World *world)
{
    scenario_free(world->s);
    g_free(world->cluster);
    g_rand_free(world->random);
    g_free(world);
}

void world_step(World *world)
{
    Scenario *s = world->s;
    if (one_in(world, 2))
        run_up_to(s, (int)(s->now / SECOND) + between(world, 1, 30));
    if (s->entries->len > 0 && one_in(world, 3))
        disturb(world);
    else
        submit_random(world);
}

void add_seed_tests(const char *topic, const char *usual_seeds, GTestDataFunc test)
{
    ArrayRange seeds;
    const char *wanted = g_getenv("ROTA_SEEDS");
    g_assert_true(array_range_parse(wanted ? wanted : usual_seeds, &seeds, nullptr));
    for (int32_t i = 0; i < seeds.count; i++) {
        guint32 seed = (guint32)array_index_at(&seeds, i);
        g_autofree char *path = g_strdup_printf("/%s/seed-%u", topic, seed);
        g_test_add_data_func(path, GUINT_TO_POINTER(seed), test);
    }
}
