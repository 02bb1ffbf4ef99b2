#include "engine/booking.h"

#include "engine/array.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/order/order.h"
#include "engine/order/quick.h"
#include "engine/reasons/waits.h"

#include <math.h>
#include <string.h>

enum { GENERATIONS_MAX = 16 };

static Time end_if_running(const Job *job)
{
    return job->state == JOB_RUNNING ? job->booking->end : TIME_NEVER;
}

static Time first_running_end(const Job *job)
{
    if (!job->array)
        return end_if_running(job);
    Time end = TIME_NEVER;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, job->array->apart);
    for (gpointer element; g_hash_table_iter_next(&iterator, nullptr, &element);)
        end = MIN(end, end_if_running(element));
    return end;
}

/* A job submitted from inside a long or endless one counts as ending before the places that wait
 * for that one. It can then use their room, or it and its parent would wait for each other. All
 * its ancestors up to that one must be running, so jobs that resubmit themselves gain nothing. */
static Time inherited_end(const Engine *engine, const Class *class)
{
    JobId from = class->shape->submitted_from;
    for (int generation = 0; from && generation < GENERATIONS_MAX; generation++) {
        const Job *ancestor = job_find(engine, from);
        Time end = ancestor ? first_running_end(ancestor) : TIME_NEVER;
        if (end >= TIME_FAR)
            return end;
        from = ancestor->class->shape->submitted_from;
        if (!from && ancestor->class->shape->limit > engine->settings->max_filler_time)
            return TIME_FAR + 1;
    }
    return TIME_NEVER;
}

/* A booking that ends in the far time keeps that end as it moves, or it would lose its order. */
static Time kept_end(const Booking *own)
{
    return own && own->end >= TIME_FAR ? own->end : TIME_NEVER;
}

static Search search_near(const Engine *engine, const Class *class, const Booking *own, Time from,
                          Time latest)
{
    bool endless = class->length == LENGTH_ENDLESS;
    Time until = MIN(inherited_end(engine, class), endless ? kept_end(own) : TIME_NEVER);
    return (Search){
        .now = engine->now,
        .window = {from, latest, class->length, until},
        .spare_places = engine->places > 0,
        .own_seats = own ? own->seats : nullptr,
        .own_start = own ? own->start : TIME_NEVER,
    };
}

static Time find(Engine *engine, const Class *class, const Search *search)
{
    if (class->never_fits || search->window.from > search->window.latest)
        return TIME_NEVER;
    return calendar_find(class->lane->calendar, &class->demand, search, engine->seats);
}

static bool fits_now(Engine *engine, const Class *class, const Booking *own, uint32_t *nodes_full)
{
    Search search = search_near(engine, class, own, engine->now, engine->now);
    search.spare_places &= class->shape->limit > engine->settings->max_filler_time;
    search.nodes_full = nodes_full;
    return find(engine, class, &search) != TIME_NEVER;
}

bool booking_fits_now(Engine *engine, const Class *class, const Booking *own)
{
    return fits_now(engine, class, own, nullptr);
}

bool booking_next_fits_now(Engine *engine, Class *class)
{
    if (class->tried_at != engine->room_version)
        class->nodes_full = 0;
    class->tried_at = engine->room_version;
    return fits_now(engine, class, nullptr, &class->nodes_full);
}

Time booking_find_by(Engine *engine, const Class *class, Time from, Time latest)
{
    Search search = search_near(engine, class, nullptr, from, latest);
    return find(engine, class, &search);
}

Time booking_find(Engine *engine, const Class *class, const Booking *own, Time from)
{
    Time latest = (own ? own->start : TIME_LAST) - 1;
    Search search = search_near(engine, class, own, from, MIN(latest, TIME_FAR - 1));
    Time start = find(engine, class, &search);
    if (start != TIME_NEVER)
        return start;
    /* The far time has an order but no lengths, so a place must outlast all that is booked. */
    search.window = (Window){MAX(from, TIME_FAR), latest, LENGTH_ENDLESS, kept_end(own)};
    search.spare_places = false;
    return find(engine, class, &search);
}

Time booking_end(Engine *engine, const Class *class, const Booking *own, Time start)
{
    if (start < TIME_FAR && class->length != LENGTH_ENDLESS)
        return MIN(start + class->length, own ? own->end : TIME_NEVER);
    Time end = MIN(kept_end(own), start < TIME_FAR ? inherited_end(engine, class) : TIME_NEVER);
    if (end != TIME_NEVER)
        return end;
    /* Later than any other, and such that a restart can rebuild the order from start times. */
    engine->far_clock = MAX(engine->far_clock + 1, TIME_FAR + engine->now);
    return engine->far_clock;
}

Booking *booking_new(Job *job, const Seat *seats, Time start, Time end)
{
    size_t size = (size_t)job->class->demand.nodes * sizeof(Seat);
    Booking *booking = g_malloc(sizeof *booking + size);
    *booking = (Booking){
        .job = job,
        .start = start,
        .end = end,
        .promised = TIME_NEVER,
        .overdue_since = TIME_NEVER,
        .forecast = INFINITY,
        .in_order.data = booking,
        .in_class.data = booking,
    };
    memcpy(booking->seats, seats, size);
    return booking;
}

Demand booking_cpus_only(const Booking *booking)
{
    const Demand *all = &booking->job->class->demand;
    return (Demand){.nodes = all->nodes, .need_count = 1, .needs = {all->needs[RESOURCE_CPUS]}};
}

static bool is_a_place(const Booking *booking)
{
    Time start = MAX(booking->start, booking->resumes);
    return start >= TIME_FAR && start < booking->end;
}

Overdraft booking_take(Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    engine->places += is_a_place(booking);
    if (booking->resumes) {
        Demand cpus = booking_cpus_only(booking);
        calendar_give_back(class->lane->calendar, &cpus, booking->seats,
                           (Span){engine->now, engine->now, booking->resumes});
    }
    return calendar_take(class->lane->calendar, &class->demand, booking->seats,
                         (Span){engine->now, booking->start, booking->end});
}

void booking_give_back(Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    engine->places -= is_a_place(booking);
    calendar_give_back(class->lane->calendar, &class->demand, booking->seats,
                       (Span){engine->now, booking->start, booking->end});
    if (booking->resumes) {
        Demand cpus = booking_cpus_only(booking);
        calendar_take(class->lane->calendar, &cpus, booking->seats,
                      (Span){engine->now, engine->now, booking->resumes});
    }
}

void booking_hold(Engine *engine, Booking *booking, bool held)
{
    if (!engine->site.counts_holdings || booking->is_held == held)
        return;
    const Class *class = booking->job->class;
    int change = held ? 1 : -1;
    booking->is_held = held;
    share_hold(engine->shares, class->share, change * class->width);
    tenant_hold(class->tenant, class->shape, change);
    if (class->array && held)
        array_begin_holding(class->array);
}

void booking_count(Engine *engine, Booking *booking, int change)
{
    Class *class = booking->job->class;
    if (!booking->suspended && engine_records_past(engine))
        (change > 0 ? share_start : share_stop)(engine->shares, class->share, class->usage_rate);
    booking_hold(engine, booking, change > 0 && !booking->suspended && !booking->preempted);
    for (const Seat *seat = booking->seats; seat < booking->seats + class->demand.nodes; seat++) {
        NodeUse *use = &engine->site.nodes[seat->node];
        use->cpus += booking->suspended ? 0 : change * class->shape->cpus;
        use->mem += change * class->shape->mem;
        use->jobs += change;
        for (uint64_t cards = seat->cards; cards; cards &= cards - 1)
            use->card_users[__builtin_ctzll(cards)] += change;
    }
}

void booking_run(Engine *engine, Booking *booking)
{
    Job *job = booking->job;
    job->booking = booking;
    job->state = JOB_RUNNING;
    job->class->running++;
    heap_push(&engine->running, &booking->link, booking->end);
    booking_count(engine, booking, 1);
}

void booking_charge(Engine *engine, const Class *class)
{
    Duration limit = class->shape->limit == NO_LIMIT ? HOUR : class->shape->limit;
    if (engine->site.reads_past)
        share_charge(engine->shares, class->share, class->usage_rate * (double)limit / SECOND);
    engine->rank_version++;
}

void booking_start(Engine *engine, Booking *booking)
{
    Class *class = booking->job->class;
    booking->start = engine->now;
    booking->started_in = engine->passes;
    class->last_served = class_clock(class, engine->now);
    if (order_boosts(class->lane->policy))
        boost_note_start(engine, booking);
    else if (class->lane->policy->order == ORDER_QUICK)
        quick_note_start(engine, booking);
    if (engine->waits.is_on)
        waits_note_start(engine, booking);
    booking_run(engine, booking);
    booking_charge(engine, class);
    engine_emit(engine, (Action){
                            .kind = ACTION_START,
                            .ref = job_ref(booking->job),
                            .promise = booking->promised,
                            .shape = class->shape,
                            .seats = booking->seats,
                            .on_promise = booking->on_promise,
                            .in_order = policy_is_exact(class->lane->policy),
                        });
}

void booking_stop(Engine *engine, Job *job)
{
    g_autofree Booking *booking = g_steal_pointer(&job->booking);
    booking_give_back(engine, booking);
    booking_count(engine, booking, -1);
    heap_remove(&engine->running, &booking->link);
    engine->overdue -= booking->overdue_since != TIME_NEVER;
    if (booking->suspended)
        g_ptr_array_remove(engine->suspended, booking);
    if (booking->boost_advance > 0)
        boost_settle(engine, booking);
    job->class->running--;
    job->state = JOB_BLOCKED;
    engine_room_freed(engine);
}
