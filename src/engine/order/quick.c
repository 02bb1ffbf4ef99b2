#include "engine/job.h"
#include "engine/order/order.h"

#include <math.h>

static double forecast(Class *class)
{
    return history_forecast(&class->owner->history, class->shape, &class->forecast);
}

double quick_term(Engine *engine, const Job *job, Stage stage)
{
    Class *class = job->class;
    if (stage == STAGE_TOP)
        return 4 * share_burden(engine->shares, class->share) / (double)engine->site.cpus -
               (double)job_time_at_front(engine, job) / SECOND;
    double wait = (double)job_eligible_time(engine, job) / SECOND;
    return forecast(class) * (double)class->width / sqrt(wait + 600);
}

bool quick_may_pass(Engine *engine, Class *class)
{
    (void)engine;
    return forecast(class) <= 1800;
}

Duration quick_margin(Engine *engine, const Job *job, Time planned)
{
    (void)job;
    return MIN(4 * HOUR, planned - engine->now);
}
