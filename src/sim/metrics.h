/* metrics.h - the figures that judge a schedule. Times are in seconds.
 *
 * They cover the jobs and elements that ran. A wait is from the submit time to a row's `start`.
 */
#pragma once

#include "sim/sim.h"

/* What really happened to the jobs that ran, where the workload is a log that says. */
typedef struct {
    int64_t jobs;
    double mean_wait, max_wait, mean_bounded_slowdown;
    double mean_start_error;           /* between the replay's start and the real one, either way */
    double within_minute, within_hour; /* the share of jobs whose error is no more than that */
} Recorded;

typedef struct {
    int64_t jobs, skipped;
    int64_t wide_jobs; /* of a quarter of the machine or more */
    double mean_wait, p99_wait, max_wait, wide_mean_wait;
    double mean_bounded_slowdown;
    double makespan;    /* from the first submit to the last end */
    double utilization; /* of the cpus over the makespan */
    Account account;    /* of all shapes */
    Recorded recorded;
} Metrics;

Metrics metrics_measure(const Replay *replay);

/* `response` is from the submit time to the end. */
double bounded_slowdown(Duration response, Duration run);

void account_add(Account *sum, const Account *account);

typedef enum {
    UNIT_COUNT,
    UNIT_SECONDS,
    UNIT_RATIO,
    UNIT_SHARE,
    UNIT_CPU_SECONDS,
    UNIT_BYTE_SECONDS
} FigureUnit;

/* The members of Metrics that say how good a schedule is. Less is better, except of a share. */
typedef struct {
    const char *key, *label;
    FigureUnit unit;
    size_t offset;
} Figure;

enum { FIGURE_COUNT = 7 };
extern const Figure figures[FIGURE_COUNT];

static inline double figure_of(const Metrics *metrics, const Figure *figure)
{
    return G_STRUCT_MEMBER(const double, metrics, figure->offset);
}

const Figure *figure_find(const char *key, GError **error);
ShortText figure_text(FigureUnit unit, double value);
