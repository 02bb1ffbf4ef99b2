#include "engine/repair.h"

#include "engine/booking.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/plan.h"
#include "engine/preempt/suspend.h"
#include "engine/promise.h"
#include "engine/reserve.h"
#include "engine/site.h"

#include <string.h>

/* A job past its booking is expected to go at any moment, until it is plainly stuck. Then it
 * counts as having no limit, so that the room around it is used. */
constexpr Duration OVERDUE_STEP = SECOND / 4;
constexpr Duration STUCK_AFTER = MINUTE;

const char *breach_name(Breach breach)
{
    static const char *const names[] = {
        [BREACH_OVERRUN] = "overrun",
        [BREACH_DOWNTIME] = "downtime",
        [BREACH_FORCED] = "forced",
    };
    return names[breach];
}

void repair_begin(Engine *engine)
{
    plans_lift(engine);
    for (const GList *link = engine->promises.head; link && !engine->repair_due; link = link->next)
        booking_give_back(engine, link->data);
    engine->repair_due = true;
}

static bool is_missed(const Engine *engine, Time start)
{
    return start < engine->now - engine->settings->launch_slack;
}

static bool seats_are_open(const Engine *engine, const Booking *booking)
{
    for (int32_t i = 0; i < booking->job->class->demand.nodes; i++) {
        const Seat *seat = &booking->seats[i];
        if (seat->node == NO_NODE || engine->drained[seat->node] ||
            !class_suits_node(engine, booking->job->class, seat->node))
            return false;
        int32_t cards = g_array_index(engine->settings->nodes, NodeSpec, seat->node).gpus;
        if (cards < GPUS_MAX && seat->cards >> cards != 0)
            return false;
    }
    return true;
}

static bool put_back(Engine *engine, const Booking *booking, Breach breach)
{
    if (booking->start == TIME_NEVER || is_missed(engine, booking->start) ||
        booking->job->class->never_fits || !seats_are_open(engine, booking))
        return false;
    /* A promise outlives a change of quotas, but must wait for a job that overruns on its own. */
    Overdraft fatal = breach == BREACH_OVERRUN ? OVER_ROOM | OVER_QUOTA : OVER_ROOM;
    if (!(booking_take(engine, booking) & fatal))
        return true;
    booking_give_back(engine, booking);
    return false;
}

/* A promise that had to move, and where it can go: null if nowhere. */
typedef struct {
    Booking *old;
    Booking *new;
} Move;

static Booking *rebook(Engine *engine, const Booking *old)
{
    const Class *class = old->job->class;
    Time start = booking_find(engine, class, nullptr, engine->now);
    if (start == TIME_NEVER)
        return nullptr;
    Booking *new =
        booking_new(old->job, engine->seats, start, booking_end(engine, class, nullptr, start));
    booking_take(engine, new);
    return new;
}

static bool breaks(const Move *move, Breach breach)
{
    if (move->old->seized || !move->new)
        return !move->old->seized;
    if (move->old->promised != TIME_NEVER)
        return move->new->start > move->old->promised;
    /* A place that is forced elsewhere comes after other jobs than those it named. */
    return breach == BREACH_FORCED && move->old->start != TIME_NEVER &&
           move->new->start >= TIME_FAR;
}

static void carry_out(Engine *engine, const Move *move, Breach breach)
{
    Booking *booking = move->old;
    Job *job = booking->job;
    if (breaks(move, breach)) {
        engine_emit(engine, (Action){.kind = ACTION_BREAK,
                                     .ref = job_ref(job),
                                     .promise = booking->promised,
                                     .breach = breach,
                                     .on_promise = move->new != nullptr});
        booking->promised = TIME_NEVER;
    }
    if (!move->new) {
        promise_withdraw(engine, booking);
        class_line_add(job->class, job);
        return;
    }
    booking->start = move->new->start;
    booking->end = move->new->end;
    memcpy(booking->seats, move->new->seats, (size_t)job->class->demand.nodes * sizeof(Seat));
    heap_rekey(&engine->due, &booking->link, booking->start);
    promise_report_change(engine, job);
}

static void clear_move(gpointer move)
{
    g_free(((Move *)move)->new);
}

static void take_all_out(Engine *engine, const GArray *moves)
{
    guint next = 0;
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Booking *booking = link->data;
        if (next < moves->len && g_array_index(moves, Move, next).old == booking)
            booking = g_array_index(moves, Move, next++).new;
        if (booking)
            booking_give_back(engine, booking);
    }
}

bool repair_finish(Engine *engine, Breach breach, bool force, GError **error)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    g_array_set_clear_func(moves, clear_move);
    for (const GList *link = engine->promises.head; link; link = link->next) {
        Move move = {link->data, nullptr};
        if (!put_back(engine, move.old, breach))
            g_array_append_val(moves, move);
    }
    const Move *broken = nullptr;
    for (guint i = 0; i < moves->len; i++) {
        Move *move = &g_array_index(moves, Move, i);
        move->new = rebook(engine, move->old);
        if (!broken && breaks(move, breach))
            broken = move;
    }
    if (broken && !force) {
        take_all_out(engine, moves);
        return fail(error, ROTA_ERROR_REFUSED,
                    "that would break the start promised to job %s: add --force to do it anyway",
                    job_ref_text(job_ref(broken->old->job)).text);
    }
    for (guint i = 0; i < moves->len; i++)
        carry_out(engine, &g_array_index(moves, Move, i), breach);
    engine->repair_due = false;
    engine_room_freed(engine);
    return true;
}

static void extend_overdue(Engine *engine, Booking *booking)
{
    if (booking->overdue_since == TIME_NEVER) {
        booking->overdue_since = engine->now;
        engine->overdue++;
    }
    booking->end = engine->now + OVERDUE_STEP;
    if (engine->now - booking->overdue_since >= STUCK_AFTER) {
        booking->end = ++engine->far_clock;
        booking->overdue_since = TIME_NEVER;
        engine->overdue--;
    }
    heap_rekey(&engine->running, &booking->link, booking->end);
    booking_take(engine, booking);
}

void repair_before_pass(Engine *engine)
{
    bool overrun = heap_least_key(&engine->running) <= engine->now;
    bool downtime = engine->repair_due || is_missed(engine, heap_least_key(&engine->due));
    Breach breach = overrun ? BREACH_OVERRUN : BREACH_DOWNTIME;
    if (overrun || downtime || engine->site.reservations_are_short) {
        repair_begin(engine);
        while (heap_least_key(&engine->running) <= engine->now)
            extend_overdue(engine, HEAP_ITEM(heap_least(&engine->running), Booking, link));
        if (engine->site.reservations_are_short || (overrun && reserve_pass_on_overdrafts(engine)))
            site_rebuild(engine);
        repair_finish(engine, breach, true, nullptr);
    }
    if (engine->suspended->len > 0 && !suspend_repair(engine)) {
        repair_begin(engine);
        repair_finish(engine, breach, true, nullptr);
    }
}
