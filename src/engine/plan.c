#include "engine/plan.h"

void plan_make(Engine *engine, Job *job, Time start, Time end)
{
    const Class *class = job->class;
    Plan plan = {job, start, end, engine->plan_seats->len};
    g_array_append_val(engine->plans, plan);
    g_array_append_vals(engine->plan_seats, engine->seats, (guint)class->demand.nodes);
    engine->places += start >= TIME_FAR;
    calendar_take(class->lane->calendar, &class->demand, engine->seats,
                  (Span){engine->now, start, end});
}

void plans_lift(Engine *engine)
{
    if (engine->plans->len == 0)
        return;
    for (guint i = 0; i < engine->plans->len; i++) {
        const Plan *plan = &g_array_index(engine->plans, Plan, i);
        const Class *class = plan->job->class;
        engine->places -= plan->start >= TIME_FAR;
        calendar_give_back(class->lane->calendar, &class->demand, plan_seats(engine, plan),
                           (Span){engine->now, plan->start, plan->end});
    }
    g_array_set_size(engine->plans, 0);
    g_array_set_size(engine->plan_seats, 0);
    engine->room_version++;
}

const Plan *plan_of(const Engine *engine, const Job *job)
{
    for (guint i = 0; i < engine->plans->len; i++)
        if (g_array_index(engine->plans, Plan, i).job == job)
            return &g_array_index(engine->plans, Plan, i);
    return nullptr;
}
