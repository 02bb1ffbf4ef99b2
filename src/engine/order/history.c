#include "engine/order/history.h"

#include <math.h>

void history_record(History *history, const Shape *shape, Duration run_time)
{
    history->runs[history->count++ % HISTORY_LENGTH] = (PastRun){
        .limit = shape->limit,
        .cpus = shape_total_cpus(shape),
        .log_seconds = log((double)MAX(run_time, 1) / SECOND),
    };
}

double history_forecast(const History *history, const Shape *shape, Forecast *forecast)
{
    if (forecast->basis == history->count + 1)
        return forecast->seconds;
    double limit = (double)(shape->limit == NO_LIMIT ? HOUR : shape->limit) / SECOND;
    double weights = 0.1, sum = weights * log(limit), recency = 1;
    for (uint64_t age = 0; age < MIN(history->count, HISTORY_LENGTH); age++) {
        const PastRun *run = &history->runs[(history->count - 1 - age) % HISTORY_LENGTH];
        double weight = recency * (run->limit == shape->limit ? 1 : 0.1) *
                        (run->cpus == shape_total_cpus(shape) ? 1 : 0.3);
        sum += weight * run->log_seconds;
        weights += weight;
        recency *= 0.7;
    }
    *forecast = (Forecast){history->count + 1, MIN(exp(sum / weights), limit)};
    return forecast->seconds;
}
