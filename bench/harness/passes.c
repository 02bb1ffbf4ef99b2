/* Times the engine's passes on a large cluster with a deep queue, under the preset that it is
 * given. Prints milliseconds of cpu time for the pass that fills the cluster, the jobs that it
 * starts, and the median and 99th percentile of the passes after it. */
#include "engine/engine.h"
#include "formats/settings_file.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { NODES = 10000, USERS = 100, CLASSES = 1000, JOBS = 1000000, PASSES = 2000 };

typedef struct {
    Time at;
    JobRef ref;
} End;

typedef struct {
    Engine *engine;
    GRand *random;
    GSequence *ends;
    GHashTable *running; /* a job's id to its place in `ends` */
    Time now;
} Cluster;

static Shape class_shape(int number, char **users)
{
    static const int cpus[] = {1, 2, 4, 8, 8, 16, 16, 32, 32, 32};
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)number);
    Shape shape = SHAPE_DEFAULT;
    shape.user = users[number % USERS];
    shape.queue = "main";
    shape.cpus = cpus[g_rand_int_range(random, 0, G_N_ELEMENTS(cpus))];
    shape.mem = shape.cpus * g_rand_int_range(random, 1, 5) << 30;
    shape.nodes = shape.cpus == 32 ? 1 << g_rand_int_range(random, 0, 7) : 1;
    shape.limit = g_rand_int_range(random, 10, 24 * 60) * MINUTE;
    return shape;
}

static gint by_time(gconstpointer a, gconstpointer b, gpointer)
{
    Time one = ((const End *)a)->at, other = ((const End *)b)->at;
    return (one > other) - (one < other);
}

static void end_at(Cluster *cluster, JobRef ref, Time at)
{
    End end = {at, ref};
    g_hash_table_insert(
        cluster->running, GSIZE_TO_POINTER(ref.id),
        g_sequence_insert_sorted(cluster->ends, g_memdup2(&end, sizeof end), by_time, nullptr));
}

static void take_actions(Cluster *cluster)
{
    g_autoptr(GArray) victims = g_array_new(FALSE, FALSE, sizeof(JobRef));
    for (Action action; engine_next_action(cluster->engine, &action);) {
        if (action.kind == ACTION_START)
            end_at(cluster, action.ref,
                   cluster->now +
                       g_rand_int_range(cluster->random, 1, (gint32)action.shape->limit));
        else if (action.kind == ACTION_PREEMPT)
            g_array_append_val(victims, action.ref);
    }
    for (guint i = 0; i < victims->len; i++) {
        JobRef ref = g_array_index(victims, JobRef, i);
        g_sequence_remove(g_hash_table_lookup(cluster->running, GSIZE_TO_POINTER(ref.id)));
        engine_requeue(cluster->engine, ref);
    }
}

static double cpu_milliseconds()
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void fill_queue(const Cluster *cluster)
{
    g_auto(GStrv) users = g_new0(char *, USERS + 1);
    g_autofree Shape *shapes = g_new(Shape, CLASSES);
    for (int i = 0; i < USERS; i++)
        users[i] = g_strdup_printf("user%d", i);
    for (int i = 0; i < CLASSES; i++)
        shapes[i] = class_shape(i, users);
    for (JobId id = 1; id <= JOBS; id++)
        engine_submit(
            cluster->engine,
            &(Submission){.id = id,
                          .shape = &shapes[g_rand_int_range(cluster->random, 0, CLASSES)]});
}

/* The next job ends, unless the engine wants a pass before that. */
static void advance(Cluster *cluster, Time wake)
{
    GSequenceIter *first = g_sequence_get_begin_iter(cluster->ends);
    End end = *(End *)g_sequence_get(first);
    cluster->now = MIN(wake, end.at);
    engine_advance(cluster->engine, cluster->now);
    if (end.at == cluster->now) {
        g_sequence_remove(first);
        engine_end(cluster->engine, end.ref, JOB_SUCCEEDED, 0);
    }
}

static gint by_value(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    g_autofree char *yaml =
        g_strdup_printf("nodes: [{name: n, count: %d, cpus: 32, mem: 128G}]\npolicy: %s", NODES,
                        argc == 2 ? argv[1] : "?");
    g_autoptr(GError) error = nullptr;
    g_autoptr(Settings) settings =
        settings_parse("bench", yaml, strlen(yaml), nullptr, nullptr, &error);
    if (!settings) {
        fprintf(stderr, "usage: passes PRESET\n%s\n", error->message);
        return 2;
    }
    Cluster cluster = {engine_new(settings, 0), g_rand_new_with_seed(1), g_sequence_new(g_free),
                       g_hash_table_new(nullptr, nullptr), 0};
    fill_queue(&cluster);

    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    int started = 0;
    for (int i = 0; i <= PASSES; i++) {
        double began = cpu_milliseconds();
        Time wake = engine_pass(cluster.engine);
        double took = cpu_milliseconds() - began;
        g_array_append_val(times, took);
        take_actions(&cluster);
        if (i == 0)
            started = g_sequence_get_length(cluster.ends);
        advance(&cluster, wake);
    }
    double filling = g_array_index(times, double, 0);
    g_array_sort(g_array_remove_index(times, 0), by_value);
    printf("%.0f %d %.2f %.2f\n", filling, started, g_array_index(times, double, PASSES / 2),
           g_array_index(times, double, PASSES * 99 / 100));
    return 0;
}
