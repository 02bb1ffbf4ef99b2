/* Random clusters, policies and events. The referee checks every pass; a failure names its seed,
 * and ROTA_SEEDS=FIRST-LAST runs others. */
#include "world.h"

/* Once the disturbances stop, every job must come to an end. */
static void check_queue_drains(const World *world)
{
    Scenario *s = world->s;
    for (int node = 0; node < world->node_count; node++)
        engine_resume(s->engine, (uint32_t)node);
    for (JobId id = 1; id <= s->entries->len; id++)
        engine_release(s->engine, JOB_REF(id), nullptr);
    take_actions(s);
    run_until_idle(s);
    for (JobId id = 1; id <= s->entries->len; id++)
        g_assert_true(job_state_is_final(record_of(s, JOB_REF(id))->state));
    g_test_message("%d starts, %d preemptions, %d breaches", s->starts, s->preemptions,
                   s->breaches);
}

/* Returns the log of all that the engine did. */
static char *play(guint32 seed)
{
    g_autoptr(World) world = world_new(seed, 0);
    for (int step = 0; step < 80; step++)
        world_step(world);
    check_queue_drains(world);
    g_assert_true(world->is_rough || world->s->breaches == 0);
    return g_strdup(world->s->log->str);
}

static void test_seed(gconstpointer data)
{
    guint32 seed = GPOINTER_TO_UINT(data);
    g_autofree char *log = play(seed);
    if (seed % 5 == 0) {
        g_autofree char *again = play(seed);
        g_assert_cmpstr(log, ==, again);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    add_seed_tests("properties", "1-400", test_seed);
    return g_test_run();
}
