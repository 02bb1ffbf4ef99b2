#include "engine/booking.h"

#include "engine/array.h"
#include "engine/class.h"
#include "engine/job.h"

#include <string.h>

static Time endless_end(const Job *job)
{
    bool endless = job->state == JOB_RUNNING && job->booking->end >= TIME_FAR;
    return endless ? job->booking->end : TIME_NEVER;
}

/* A job submitted from inside an endless one counts as ending with it. It can then use the room
 * kept for whoever waits for its parent, which may in turn be waiting for it. */
static Time inherited_end(const Engine *engine, const Class *class)
{
    JobId from = class->shape->submitted_from;
    const Job *parent = from ? job_find(engine, from) : NULL;
    if (!parent || !parent->array)
        return parent ? endless_end(parent) : TIME_NEVER;
    Time end = TIME_NEVER;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, parent->array->apart);
    for (gpointer element; g_hash_table_iter_next(&iterator, NULL, &element);)
        end = MIN(end, endless_end(element));
    return end;
}

/* A booking that ends in the far time keeps that end as it moves, or it would lose its order. */
static Time kept_end(const Booking *own)
{
    return own && own->end >= TIME_FAR ? own->end : TIME_NEVER;
}

static Time find(Engine *engine, const Class *class, const Booking *own, Window window,
                 bool spare_places)
{
    Search search = {
        .now = engine->now,
        .window = window,
        .spare_places = spare_places,
        .own_seats = own ? own->seats : NULL,
        .own_start = own ? own->start : TIME_NEVER,
    };
    return calendar_find(class->lane->calendar, &class->demand, &search, engine->seats);
}

static Time find_near(Engine *engine, const Class *class, const Booking *own, Time from,
                      Time latest, bool is_filler)
{
    bool endless = class->length == LENGTH_ENDLESS;
    Time until = MIN(inherited_end(engine, class), endless ? kept_end(own) : TIME_NEVER);
    /* An endless job needs no rule to spare places: it would run into them. */
    return find(engine, class, own, (Window){from, latest, class->length, until},
                engine->places > 0 && !endless && !is_filler);
}

bool booking_fits_now(Engine *engine, const Class *class, const Booking *own)
{
    bool is_filler = class->shape->limit <= engine->settings->max_filler_time;
    return !class->never_fits &&
           find_near(engine, class, own, engine->now, engine->now, is_filler) != TIME_NEVER;
}

Time booking_find(Engine *engine, const Class *class, const Booking *own, Time from)
{
    Time latest = own ? own->start - 1 : TIME_LAST;
    if (class->never_fits || from > latest)
        return TIME_NEVER;
    Time start = TIME_NEVER;
    if (from < TIME_FAR)
        start = find_near(engine, class, own, from, MIN(latest, TIME_FAR - 1), false);
    if (start != TIME_NEVER || latest < TIME_FAR)
        return start;
    /* The far time has an order but no lengths, so a place must outlast all that is booked. */
    return find(engine, class, own,
                (Window){MAX(from, TIME_FAR), latest, LENGTH_ENDLESS, kept_end(own)}, false);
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
        .in_order.data = booking,
        .in_class.data = booking,
    };
    memcpy(booking->seats, seats, size);
    return booking;
}

Overdraft booking_take(Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    engine->places += booking->start >= TIME_FAR;
    return calendar_take(class->lane->calendar, &class->demand, booking->seats,
                         (Span){engine->now, booking->start, booking->end});
}

void booking_give_back(Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    engine->places -= booking->start >= TIME_FAR;
    calendar_give_back(class->lane->calendar, &class->demand, booking->seats,
                       (Span){engine->now, booking->start, booking->end});
}

void booking_count(Engine *engine, const Booking *booking, int change)
{
    Class *class = booking->job->class;
    (change > 0 ? share_start : share_stop)(engine->shares, class->share, class->usage_rate);
    for (const Seat *seat = booking->seats; seat < booking->seats + class->demand.nodes; seat++) {
        NodeUse *use = &engine->site.nodes[seat->node];
        use->cpus += change * class->shape->cpus;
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
    share_charge(engine->shares, class->share, class->usage_rate * (double)limit / SECOND);
    engine->rank_version++;
}

void booking_start(Engine *engine, Booking *booking)
{
    Class *class = booking->job->class;
    booking->start = engine->now;
    class->last_served = class_clock(class, engine->now);
    booking_run(engine, booking);
    booking_charge(engine, class);
    engine_emit(engine, (Action){
                            .kind = ACTION_START,
                            .ref = job_ref(booking->job),
                            .promise = booking->promised,
                            .shape = class->shape,
                            .seats = booking->seats,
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
    job->class->running--;
    job->state = JOB_BLOCKED;
    engine_room_freed(engine);
}
