#include "sim/metrics.h"

#include "base/heap.h"
#include "base/text.h"

#include <math.h>

constexpr Duration SLOWDOWN_BOUND = 10 * SECOND;

#define FIGURE(member, label, unit) {#member, label, unit, offsetof(Metrics, member)}
const Figure figures[FIGURE_COUNT] = {
    FIGURE(mean_wait, "mean wait", UNIT_SECONDS),
    FIGURE(p99_wait, "99th percentile wait", UNIT_SECONDS),
    FIGURE(max_wait, "longest wait", UNIT_SECONDS),
    FIGURE(wide_mean_wait, "mean wait of wide jobs", UNIT_SECONDS),
    FIGURE(mean_bounded_slowdown, "mean bounded slowdown", UNIT_RATIO),
    FIGURE(utilization, "utilization", UNIT_SHARE),
    FIGURE(makespan, "makespan", UNIT_SECONDS),
};

const Figure *figure_find(const char *key, GError **error)
{
    const char *keys[FIGURE_COUNT + 1] = {nullptr};
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        keys[i] = figures[i].key;
        if (g_str_equal(keys[i], key))
            return &figures[i];
    }
    fail_unknown(error, "figure", key, keys);
    return nullptr;
}

ShortText figure_text(FigureUnit unit, double value)
{
    if (unit == UNIT_SECONDS) { /* in no more than two units */
        double exact = value * SECOND;
        Duration grain = exact >= DAY      ? HOUR
                         : exact >= HOUR   ? MINUTE
                         : exact >= MINUTE ? SECOND
                                           : 10;
        return duration_text(llround(exact / (double)grain) * grain);
    }
    ShortText out;
    if (unit == UNIT_SHARE)
        g_snprintf(out.text, sizeof out.text, "%.1f%%", 100 * value);
    else if (unit == UNIT_CPU_SECONDS)
        g_snprintf(out.text, sizeof out.text, "%.1f cpu h", value / 3600);
    else if (unit == UNIT_BYTE_SECONDS)
        g_snprintf(out.text, sizeof out.text, "%.1f GiB h", value / 3600 / (1 << 30));
    else
        g_snprintf(out.text, sizeof out.text, "%.*f", unit == UNIT_RATIO ? 2 : 0, value);
    return out;
}

double bounded_slowdown(Duration response, Duration run)
{
    return MAX(1, (double)response / (double)MAX(run, SLOWDOWN_BOUND));
}

void account_add(Account *sum, const Account *account)
{
    sum->held_mem_time += account->held_mem_time;
    sum->deadlines += account->deadlines;
    sum->deadlines_missed += account->deadlines_missed;
}

typedef struct {
    int64_t wide_jobs;
    double wait, wide_wait, slowdown, cpu_time;
    Duration max_wait;
    Time first_submit, last_end;
    Recorded recorded; /* sums, in milliseconds */

    /* The longest waits so far, as many as stand at or above the 99th percentile. */
    Heap tail;
    HeapLink *tail_links;
    uint32_t tail_size;
} Sums;

static void keep_if_long(Sums *sums, Duration wait)
{
    if (sums->tail.count < sums->tail_size) {
        heap_push(&sums->tail, &sums->tail_links[sums->tail.count], wait);
    } else if (wait > heap_least_key(&sums->tail)) {
        HeapLink *link = heap_least(&sums->tail);
        heap_remove(&sums->tail, link);
        heap_push(&sums->tail, link, wait);
    }
}

static void add_recorded(Recorded *sums, Duration real_wait, Duration wait, Duration run)
{
    Duration error = ABS(wait - real_wait);
    sums->jobs++;
    sums->mean_wait += (double)real_wait;
    sums->max_wait = MAX(sums->max_wait, (double)real_wait);
    sums->mean_bounded_slowdown += bounded_slowdown(real_wait + run, run);
    sums->mean_start_error += (double)error;
    sums->within_minute += error <= MINUTE;
    sums->within_hour += error <= HOUR;
}

static void add_row(Sums *sums, const Replay *replay, const Row *row)
{
    const WorkloadJob *job = workload_job(replay->workload, row->job);
    Duration wait = row->start - job->submit;
    Duration run = replay_ran(replay, row);
    int64_t cpus = shape_total_cpus(replay_shape(replay, job));
    sums->wait += (double)wait;
    sums->max_wait = MAX(sums->max_wait, wait);
    keep_if_long(sums, wait);
    if (4 * cpus >= replay->cpus) {
        sums->wide_jobs++;
        sums->wide_wait += (double)wait;
    }
    sums->slowdown += bounded_slowdown(row->end - job->submit, run);
    sums->cpu_time += (double)run * (double)cpus;
    if (job->recorded_wait != NOT_RECORDED)
        add_recorded(&sums->recorded, job->recorded_wait, wait, run);
    sums->first_submit = MIN(sums->first_submit, job->submit);
    sums->last_end = MAX(sums->last_end, row->end);
}

static double ratio(double sum, double count)
{
    return count > 0 ? sum / count : 0;
}

static Recorded recorded_means(const Recorded *sums)
{
    double jobs = (double)sums->jobs;
    return (Recorded){
        .jobs = sums->jobs,
        .mean_wait = ratio(sums->mean_wait, jobs) / SECOND,
        .max_wait = sums->max_wait / SECOND,
        .mean_bounded_slowdown = ratio(sums->mean_bounded_slowdown, jobs),
        .mean_start_error = ratio(sums->mean_start_error, jobs) / SECOND,
        .within_minute = ratio(sums->within_minute, jobs),
        .within_hour = ratio(sums->within_hour, jobs),
    };
}

Metrics metrics_measure(const Replay *replay)
{
    const Workload *workload = replay->workload;
    Metrics metrics = {.jobs = replay->rows_run, .skipped = tally_skipped(&replay->tally)};
    for (guint i = 0; i < workload->shapes->len; i++)
        account_add(&metrics.account, &replay->accounts[i]);
    if (metrics.jobs == 0)
        return metrics;

    Sums sums = {.first_submit = TIME_NEVER, .tail_size = (uint32_t)(metrics.jobs / 100 + 1)};
    sums.tail_links = g_new(HeapLink, sums.tail_size);
    for (uint32_t i = 0; i < workload->rows; i++)
        if (replay->rows[i].attempts > 0)
            add_row(&sums, replay, &replay->rows[i]);
    double span = (double)(sums.last_end - sums.first_submit);
    metrics.wide_jobs = sums.wide_jobs;
    metrics.mean_wait = sums.wait / (double)metrics.jobs / SECOND;
    metrics.p99_wait = (double)heap_least_key(&sums.tail) / SECOND;
    metrics.max_wait = (double)sums.max_wait / SECOND;
    metrics.wide_mean_wait = ratio(sums.wide_wait, (double)sums.wide_jobs) / SECOND;
    metrics.mean_bounded_slowdown = sums.slowdown / (double)metrics.jobs;
    metrics.makespan = span / SECOND;
    metrics.utilization = ratio(sums.cpu_time, span * (double)replay->cpus);
    metrics.recorded = recorded_means(&sums.recorded);
    heap_clear(&sums.tail);
    g_free(sums.tail_links);
    return metrics;
}
