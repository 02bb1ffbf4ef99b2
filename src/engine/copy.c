/* copy.c - a second engine in the same state, to be played forward without harm to the first. */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/promise.h"
#include "engine/site.h"

#include <string.h>

static GArray *copy_list(GArray *list)
{
    return list ? g_array_copy(list) : nullptr;
}

static void copy_owners(Engine *copy, const Engine *engine)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->owners);
    for (gpointer value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        const Owner *old = value;
        Owner *owner = owner_find(copy, old->name);
        char *name = owner->name;
        *owner = *old;
        owner->name = name;
        owner->waiting = (GQueue)G_QUEUE_INIT;
        owner->prioritised = 0;
    }
}

/* All but its elements, and its holdings. */
static Array *copy_array(const Array *old, Job *whole)
{
    Array *array = array_new(whole, &old->range, false);
    Array fresh = *array;
    *array = *old;
    array->whole = whole;
    array->cells = memcpy(fresh.cells, old->cells, (size_t)old->range.count);
    array->apart = fresh.apart;
    array->element_children = fresh.element_children;
    array->followers =
        g_array_append_vals(fresh.followers, old->followers->data, old->followers->len);
    array->throttle = fresh.throttle;
    array->holder = nullptr;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, old->element_children);
    for (gpointer position, edges; g_hash_table_iter_next(&iterator, &position, &edges);)
        g_hash_table_insert(array->element_children, position, g_array_copy(edges));
    return array;
}

/* `array` is the copy's, if the job is an element. */
static Job *copy_job(Engine *copy, const Job *old, Array *array)
{
    Job *job = g_memdup2(old, sizeof *old);
    job->booking = nullptr;
    job->wait = nullptr;
    job->link = (HeapLink){};
    job->retry = old->retry ? g_memdup2(old->retry, sizeof *old->retry) : nullptr;
    job->parents = copy_list(old->parents);
    job->children = copy_list(old->children);
    job->array = job_is_whole_array(old) ? copy_array(old->array, job) : array;

    class_join(copy, job, old->class->shape);
    job->class->paused = old->class->paused;
    job->class->paused_since = old->class->paused_since;
    job->class->last_served = old->class->last_served;
    if (old->sleeping)
        heap_push(&copy->sleepers, &job->link, job->not_before);
    else if (heap_holds(&old->link))
        class_line_add(job->class, job);
    return job;
}

static void copy_elements(Engine *copy, const Array *old, Array *array)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, old->apart);
    for (gpointer position, element; g_hash_table_iter_next(&iterator, &position, &element);)
        g_hash_table_insert(array->apart, position, copy_job(copy, element, array));
    if (old->holder)
        array_begin_holding(array);
}

static void copy_jobs(Engine *copy, const Engine *engine)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->jobs);
    for (gpointer id, value; g_hash_table_iter_next(&iterator, &id, &value);) {
        const Job *old = value;
        Job *job = copy_job(copy, old, nullptr);
        g_hash_table_insert(copy->jobs, id, job);
        if (job_is_whole_array(old))
            copy_elements(copy, old->array, job->array);
    }
}

static Booking *copy_booking(const Engine *copy, const Booking *old)
{
    size_t seats = (size_t)old->job->class->demand.nodes * sizeof(Seat);
    Booking *booking = g_memdup2(old, sizeof *old + seats);
    booking->job = job_find_ref(copy, job_ref(old->job));
    booking->link = (HeapLink){};
    booking->in_order = booking->in_class = (GList){.data = booking};
    booking->is_held = false;
    return booking;
}

static void copy_bookings(Engine *copy, const Engine *engine)
{
    for (uint32_t i = 0; i < engine->running.count; i++) {
        Booking *booking =
            copy_booking(copy, HEAP_ITEM(engine->running.entries[i].link, Booking, link));
        booking_take(copy, booking);
        booking_run(copy, booking);
    }
    for (guint i = 0; i < engine->suspended->len; i++) {
        const Booking *old = engine->suspended->pdata[i];
        g_ptr_array_add(copy->suspended, job_find_ref(copy, job_ref(old->job))->booking);
    }
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Booking *old = link->data;
        Booking *booking = copy_booking(copy, old);
        if (!engine->repair_due)
            booking_take(copy, booking);
        promise_list(copy, booking);
        booking_hold(copy, booking, old->is_held);
    }
}

Engine *engine_copy(const Engine *engine)
{
    Engine *copy = engine_new(engine->settings, engine->now);
    memcpy(copy->drained, engine->drained, engine->settings->nodes->len * sizeof(bool));
    for (guint i = 0; i < engine->reservations->len; i++) {
        Reserved reserved = {.reservation = reservation_copy(
                                 g_array_index(engine->reservations, Reserved, i).reservation)};
        g_array_append_val(copy->reservations, reserved);
    }
    if (engine->reservations->len > 0)
        site_rebuild(copy);
    share_tree_inherit(copy->shares, engine->shares);
    queue_tree_inherit(copy->site.queues, engine->site.queues);
    for (guint i = 0; i < engine->site.budgets->len; i++)
        ((Budget *)copy->site.budgets->pdata[i])->helped_last =
            ((const Budget *)engine->site.budgets->pdata[i])->helped_last;
    copy_owners(copy, engine);
    copy_jobs(copy, engine);
    copy_bookings(copy, engine);

    copy->pace = engine->pace;
    copy->overdue = engine->overdue;
    copy->far_clock = engine->far_clock;
    copy->sweep_due = engine->sweep_due;
    copy->repair_due = engine->repair_due;
    copy->passes = engine->passes;
    copy->serial = engine->serial;
    copy->report_rebookings = engine->report_rebookings;
    return copy;
}
