#include "engine/inspect.h"

#include "engine/array.h"
#include "engine/booking.h"
#include "engine/job.h"
#include "engine/plan.h"
#include "engine/preempt/grounds.h"
#include "engine/promise.h"

const Settings *engine_settings(const Engine *engine)
{
    return engine->settings;
}

static void describe_booking(const Engine *engine, const Job *job, JobStatus *status)
{
    const Booking *booking = job->booking;
    if (booking)
        status->promised_start = booking->promised;
    if (booking && job->state == JOB_RUNNING) {
        status->seats = booking->seats;
        status->suspended = booking->suspended;
        return;
    }
    const Plan *plan = plan_of(engine, job);
    Time start = plan ? plan->start : booking ? booking->start : TIME_NEVER;
    status->has_promise = job_has_promise(job);
    status->planned_start = start < TIME_FAR ? start : TIME_NEVER;
}

bool engine_status(const Engine *engine, JobRef ref, JobStatus *status)
{
    const Job *whole = job_find(engine, ref.id), *job = job_find_ref(engine, ref);
    if (!whole)
        return false;
    *status = (JobStatus){
        .shape = (job ? job : whole)->class->shape,
        .promised_start = TIME_NEVER,
        .planned_start = TIME_NEVER,
        .estimated_end = job ? estimate_end(engine, job) : TIME_NEVER,
    };
    if (!job) {
        int32_t position = whole->array ? array_position(&whole->array->range, ref.index) : -1;
        if (position >= 0)
            status->state = array_element_state(whole->array, position);
        return position >= 0;
    }
    status->state = job->state;
    if (job_is_whole_array(job)) {
        status->counts = array_count_states(job->array);
        status->state = array_state(status->counts);
        job = array_foremost(job->array);
    }
    describe_booking(engine, job, status);
    return true;
}

Time engine_earliest_end(Engine *engine, JobRef ref)
{
    const Job *job = job_find_ref(engine, ref);
    if (!job)
        return engine->now;
    Time start = job->booking
                     ? job->booking->start
                     : booking_find(engine, job->class, nullptr, MAX(engine->now, job->not_before));
    if (start >= TIME_FAR || (job->array && job->class->running > 0))
        start = MAX(engine->now, job->not_before);
    return start + estimate_least_span(engine, job);
}

NodeStatus engine_node_status(const Engine *engine, uint32_t node)
{
    const NodeUse *use = &engine->site.nodes[node];
    NodeStatus status = {use->cpus, use->mem, 0, use->jobs, engine->drained[node]};
    for (int card = 0; card < GPUS_MAX; card++)
        status.cards |= (uint64_t)(use->card_users[card] > 0) << card;
    return status;
}

QueueStatus engine_queue_status(Engine *engine, const char *queue)
{
    QueueStatus status = {};
    const Branch *branch = queue_tree_find(engine->site.queues, queue);
    if (!branch)
        return status;
    if (engine->site.weighs_queues) {
        grounds_apportion(engine);
        branch_report(branch, &status);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->classes);
    for (gpointer key; g_hash_table_iter_next(&iterator, &key, nullptr);) {
        const Class *class = key;
        if (!branch_covers(branch, queue_tree_branch(engine->site.queues, class->queue)))
            continue;
        status.running += class->running;
        status.waiting += class->members - class->running;
        for (const GList *link = class->promised.head; link; link = link->next)
            status.promises += !((const Booking *)link->data)->seized;
        if (class->array && class->array->whole->class == class)
            status.waiting += class->array->together - 1;
    }
    return status;
}

GArray *engine_shares(Engine *engine)
{
    return share_tree_report(engine->shares);
}

static gint by_start(gconstpointer a, gconstpointer b)
{
    Time one = (*(Reservation *const *)a)->start, other = (*(Reservation *const *)b)->start;
    return (one > other) - (one < other);
}

GPtrArray *engine_reservations(const Engine *engine)
{
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < engine->reservations->len; i++)
        g_ptr_array_add(list, g_array_index(engine->reservations, Reserved, i).reservation);
    g_ptr_array_sort(list, by_start);
    return list;
}
