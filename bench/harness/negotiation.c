/* negotiation.c - times one negotiation, from the admission of its jobs to the last start.
 *
 * usage: bench-negotiation SETTINGS HELD. Before it, one more user fills HELD cpus for a day.
 * Prints how many jobs started, how many were preempted, and the cpu seconds taken.
 */
#include "engine/engine.h"
#include "formats/settings_file.h"
#include "model/admission.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { USERS = 100, CLASSES = 500, JOBS = 100000 };

typedef struct {
    Admission *admission;
    Engine *engine;
    Time now;
    JobId last_id;
    long started, preempted;
} Pool;

static void submit(Pool *pool, Shape shape)
{
    g_autoptr(GError) error = nullptr;
    admit_shape(pool->admission, &shape, nullptr, &error);
    g_assert_no_error(error);
    engine_submit(pool->engine,
                  &(Submission){.id = ++pool->last_id, .shape = &shape, .submitted = pool->now});
}

/* Makes passes until one decides nothing. Victims leave at once. */
static void negotiate(Pool *pool)
{
    g_autoptr(GArray) victims = g_array_new(FALSE, FALSE, sizeof(JobRef));
    do {
        for (guint i = 0; i < victims->len; i++)
            engine_requeue(pool->engine, g_array_index(victims, JobRef, i));
        g_array_set_size(victims, 0);
        engine_pass(pool->engine);
        for (Action action; engine_next_action(pool->engine, &action);) {
            pool->started += action.kind == ACTION_START;
            if (action.kind == ACTION_PREEMPT)
                g_array_append_val(victims, action.ref);
        }
        pool->preempted += victims->len;
    } while (victims->len > 0);
}

/* No two classes have the same requirement. */
static Shape shape_of_class(int class, GStringChunk *strings)
{
    g_autofree char *user = g_strdup_printf("user%d", class % USERS);
    g_autofree char *require =
        g_strdup_printf("TARGET.Arch == \"X86_64\" && TARGET.OpSysMajorVer >= %d && "
                        "TARGET.Disk >= %d && TARGET.Memory >= RequestMemory",
                        7 + class % 3, 100 * class);
    return (Shape){
        .user = g_string_chunk_insert(strings, user),
        .require = g_string_chunk_insert(strings, require),
        .rank = class % 2 ? "TARGET.KFlops" : nullptr,
        .nodes = 1,
        .cpus = 1,
        .mem = (int64_t)(1 + class / USERS) << 29,
        .limit = NO_LIMIT,
    };
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    g_autofree char *yaml = nullptr;
    if (argc != 3 || !g_file_get_contents(argv[1], &yaml, nullptr, nullptr))
        return 2;
    g_autoptr(Settings) settings =
        settings_parse(argv[1], yaml, strlen(yaml), nullptr, nullptr, &error);
    g_assert_no_error(error);
    g_autoptr(Admission) admission = admission_new(settings);
    g_autoptr(Engine) engine = engine_new(settings, 0);
    Pool pool = {.admission = admission, .engine = engine};
    for (long held = strtol(argv[2], nullptr, 10); held > 0; held--)
        submit(&pool, (Shape){.user = "holder", .nodes = 1, .cpus = 1, .limit = NO_LIMIT});
    negotiate(&pool);
    engine_advance(engine, pool.now = DAY);

    GStringChunk *strings = g_string_chunk_new(4096);
    Shape shapes[CLASSES];
    for (int i = 0; i < CLASSES; i++)
        shapes[i] = shape_of_class(i, strings);
    pool.started = 0;
    clock_t began = clock();
    for (int job = 0; job < JOBS; job++)
        submit(&pool, shapes[job % CLASSES]);
    negotiate(&pool);
    printf("%ld %ld %f\n", pool.started, pool.preempted,
           (double)(clock() - began) / CLOCKS_PER_SEC);
    g_string_chunk_free(strings);
    return 0;
}
