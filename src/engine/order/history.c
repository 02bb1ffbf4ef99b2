#include "engine/order/history.h"

#include <math.h>

enum {
    PACE_JOBS = 3000, /* about how many of the latest runs make the typical one */
    PACE_FEW = 16,
};

/* The weight of a run is 1 for the latest, if it had the same limit and width. */
constexpr double WEIGHT_PER_LATER_RUN = 0.8;
constexpr double WEIGHT_OF_OTHER_LIMIT = 0.04;
constexpr double WEIGHT_OF_OTHER_WIDTH = 0.25;
constexpr double WEIGHT_OF_GUESS = 0.05;

constexpr double GUESSED_PART_OF_LIMIT = 0.125;

/* A long run moves a user's overrun this far towards its own. A shorter one moves it less, in
 * proportion, so that no number of decoys clears it. */
constexpr double OVERRUN_STEP = 0.25;
constexpr double LONG_RUN = 0.3; /* of the typical one */

static void pace_add(Pace *pace, double run_time)
{
    pace->count = MIN(pace->count + 1, PACE_JOBS);
    pace->mean += (run_time - pace->mean) / pace->count;
}

void pace_expect(Pace *pace, double forecast)
{
    if (pace->count < PACE_FEW)
        pace_add(pace, forecast);
}

void history_record(History *history, Pace *pace, const Shape *shape, Duration run_time,
                    double forecast)
{
    double length = (double)run_time / (LONG_RUN * pace_typical(pace));
    double overrun = MAX((double)run_time - forecast, 0);
    history->overrun += OVERRUN_STEP * MIN(length, 1) * (overrun - history->overrun);
    history->runs[history->count++ % HISTORY_LENGTH] =
        (PastRun){shape->limit, run_time, shape_total_cpus(shape)};
    pace_add(pace, (double)run_time);
}

static Evidence weigh(const History *history, const Shape *shape)
{
    Evidence evidence = {.basis = history->count};
    double recency = 1;
    for (uint64_t age = 0; age < MIN(history->count, HISTORY_LENGTH); age++) {
        const PastRun *run = &history->runs[(history->count - 1 - age) % HISTORY_LENGTH];
        double weight = recency * (run->limit == shape->limit ? 1 : WEIGHT_OF_OTHER_LIMIT) *
                        (run->cpus == shape_total_cpus(shape) ? 1 : WEIGHT_OF_OTHER_WIDTH);
        evidence.squares += weight * (double)run->run_time * (double)run->run_time;
        evidence.weights += weight;
        recency *= WEIGHT_PER_LATER_RUN;
    }
    return evidence;
}

/* A root mean square, which one long run raises far more than a few short ones lower it: to take a
 * long job for a short one is the costly mistake, and the one that a user might invite. */
double history_forecast(const History *history, const Pace *pace, const Shape *shape,
                        Evidence *evidence)
{
    if (evidence->basis != history->count)
        *evidence = weigh(history, shape);
    double limit = (double)MAX(shape->limit, 1);
    double guess = shape->limit == NO_LIMIT ? pace_typical(pace) : GUESSED_PART_OF_LIMIT * limit;
    double forecast = sqrt((evidence->squares + WEIGHT_OF_GUESS * guess * guess) /
                           (evidence->weights + WEIGHT_OF_GUESS));
    return MIN(MAX(forecast, history->overrun), limit);
}
