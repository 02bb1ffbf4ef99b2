#include "engine/agenda.h"

#include "engine/job.h"
#include "engine/plan.h"

static void add(GArray *agenda, AgendaKind kind, const Job *job, const Seat *seats, Time start)
{
    AgendaEntry entry = {
        .kind = kind,
        .ref = job_ref(job),
        .shape = job->class->shape,
        .seats = seats,
        .start = start < TIME_FAR ? start : TIME_NEVER,
        .promised = job->booking ? job->booking->promised : TIME_NEVER,
    };
    g_array_append_val(agenda, entry);
}

GArray *engine_agenda(const Engine *engine)
{
    GArray *agenda = g_array_new(FALSE, FALSE, sizeof(AgendaEntry));
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Booking *booking = link->data;
        add(agenda, booking->seized ? AGENDA_PLANNED : AGENDA_PROMISED, booking->job,
            booking->seats, booking->start);
    }
    for (guint i = 0; i < engine->plans->len; i++) {
        const Plan *plan = &g_array_index(engine->plans, Plan, i);
        if (!plan->job->booking || plan->job->booking->start != plan->start)
            add(agenda, AGENDA_PLANNED, plan->job, plan_seats(engine, plan), plan->start);
    }
    for (size_t i = 0; i < engine->running.count; i++) {
        const Booking *booking = HEAP_ITEM(engine->running.entries[i].link, Booking, link);
        add(agenda, AGENDA_RUNNING, booking->job, booking->seats, booking->start);
    }
    return agenda;
}
