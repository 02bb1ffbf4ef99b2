#include "sim/generate.h"

#include "base/units.h"

#include <inttypes.h>
#include <math.h>

enum { USERS = 24, HABITS = 3 };

constexpr double CRASH_SHARE = 0.1; /* of jobs: they end in their first minute */
constexpr double BURST_SIZE = 3.0;  /* on average */
constexpr double NIGHT_SHARE = 0.2; /* of the rate at the busiest hour */

static const Duration round_limits[] = {15 * MINUTE, 30 * MINUTE, HOUR,      2 * HOUR, 4 * HOUR,
                                        8 * HOUR,    12 * HOUR,   18 * HOUR, DAY};

typedef struct {
    int user;
    int64_t cpus;
    double usual_runtime; /* seconds, as are all times here */
    int64_t limit;
} Habit;

typedef struct {
    const Habit *habit;
    int64_t submit, runtime;
    bool opens_burst;
} MadeJob;

static double log_uniform(GRand *random, double least, double most)
{
    return exp(g_rand_double_range(random, log(least), log(most)));
}

static Habit make_habit(GRand *random, int user, int64_t machine_cpus)
{
    /* Narrow jobs are common, and a few take half the machine or all of it. */
    double wideness = pow(g_rand_double(random), 2);
    Habit habit = {.user = user};
    habit.cpus = INT64_C(1) << (int)(wideness * (floor(log2((double)machine_cpus)) + 0.3));
    habit.usual_runtime = log_uniform(random, 30, 4 * 3600);
    double guess = habit.usual_runtime * log_uniform(random, 2, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(round_limits) && (double)habit.limit < guess; i++)
        habit.limit = round_limits[i] / SECOND;
    return habit;
}

static int64_t draw_runtime(GRand *random, const Habit *habit)
{
    if (g_rand_double(random) < CRASH_SHARE)
        return g_rand_int_range(random, 1, 60);
    return MIN(habit->limit, llround(habit->usual_runtime * log_uniform(random, 0.5, 2)));
}

/* The workload begins at about eight in the morning, six hours before the busiest time. */
static int64_t draw_burst_time(GRand *random, double span)
{
    for (;;) {
        double time = g_rand_double(random) * span;
        double busyness = (1 + sin(2 * G_PI * time * SECOND / DAY)) / 2;
        if (g_rand_double(random) < NIGHT_SHARE + (1 - NIGHT_SHARE) * busyness)
            return (int64_t)time;
    }
}

/* Returns their work, in cpu-seconds. */
static double make_jobs(GRand *random, const Habit *habits, GArray *jobs, int64_t count)
{
    double work = 0;
    MadeJob job = {};
    for (int64_t i = 0; i < count; i++) {
        job.opens_burst = i == 0 || g_rand_double(random) < 1 / BURST_SIZE;
        if (job.opens_burst) {
            int user = (int)log_uniform(random, 1, USERS + 1) - 1; /* Zipf's law, nearly */
            job.habit =
                &habits[MIN(user, USERS - 1) * HABITS + g_rand_int_range(random, 0, HABITS)];
        }
        job.runtime = draw_runtime(random, job.habit);
        work += (double)(job.runtime * job.habit->cpus);
        g_array_append_val(jobs, job);
    }
    return work;
}

static int by_submit(gconstpointer a, gconstpointer b)
{
    int64_t first = ((const MadeJob *)a)->submit, second = ((const MadeJob *)b)->submit;
    return (first > second) - (first < second);
}

void generate_workload(const Recipe *recipe, FILE *out)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(recipe->seed);
    Habit habits[USERS * HABITS];
    for (int i = 0; i < USERS * HABITS; i++)
        habits[i] = make_habit(random, i / HABITS, recipe->cpus);
    /* Whatever the seed, a light user has jobs as wide as can be: they tell policies apart. */
    habits[USERS * HABITS / 2].cpus = INT64_C(1) << (int)log2((double)recipe->cpus);

    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(MadeJob));
    double work = make_jobs(random, habits, jobs, recipe->jobs);
    double span = work / ((double)recipe->cpus * recipe->load);
    int64_t time = 0;
    for (guint i = 0; i < jobs->len; i++) {
        MadeJob *job = &g_array_index(jobs, MadeJob, i);
        time = job->opens_burst ? draw_burst_time(random, span)
                                : time + (int64_t)log_uniform(random, 1, 120);
        job->submit = time;
    }
    g_array_sort(jobs, by_submit);

    for (guint i = 0; i < jobs->len && !ferror(out); i++) {
        const MadeJob *job = &g_array_index(jobs, MadeJob, i);
        fprintf(out,
                "{\"id\": %u, \"user\": \"user%02d\", \"submit\": %" PRId64
                ", \"runtime\": %" PRId64 ", \"cpus\": %" PRId64 ", \"time\": %" PRId64 "}\n",
                i + 1, job->habit->user + 1, job->submit, job->runtime, job->habit->cpus,
                job->habit->limit);
    }
}
