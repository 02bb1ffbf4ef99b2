#include "sim/metrics.h"

#include "base/heap.h"

#define SLOWDOWN_BOUND (10 * SECOND)

typedef struct {
    int64_t wide_jobs;
    double wait, wide_wait, slowdown, cpu_time;
    Duration max_wait;
    Time first_submit, last_end;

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

static void add_row(Sums *sums, const Replay *replay, const Row *row)
{
    const WorkloadJob *job = workload_job(replay->workload, row->job);
    Duration wait = row->start - job->submit;
    double run = (double)replay_runtime(replay, job) * row->attempts;
    int64_t cpus = shape_total_cpus(replay_shape(replay, job));
    sums->wait += (double)wait;
    sums->max_wait = MAX(sums->max_wait, wait);
    keep_if_long(sums, wait);
    if (4 * cpus >= replay->cpus) {
        sums->wide_jobs++;
        sums->wide_wait += (double)wait;
    }
    sums->slowdown += MAX(1, ((double)wait + run) / MAX(run, SLOWDOWN_BOUND));
    sums->cpu_time += run * (double)cpus;
    sums->first_submit = MIN(sums->first_submit, job->submit);
    sums->last_end = MAX(sums->last_end, row->end);
}

static double ratio(double sum, double count)
{
    return count > 0 ? sum / count : 0;
}

Metrics metrics_measure(const Replay *replay)
{
    const Workload *workload = replay->workload;
    Metrics metrics = {.skipped = tally_skipped(&replay->tally)};
    for (uint32_t i = 0; i < workload->rows; i++)
        metrics.jobs += replay->rows[i].attempts > 0;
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
    heap_clear(&sums.tail);
    g_free(sums.tail_links);
    return metrics;
}
