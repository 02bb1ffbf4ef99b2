/* pass.c - one pass: keep the promises, help the starving, then serve each lane in its order. */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/lane.h"
#include "engine/order/order.h"
#include "engine/plan.h"
#include "engine/preempt/preempt.h"
#include "engine/preempt/suspend.h"
#include "engine/priority.h"
#include "engine/promise.h"
#include "engine/quota.h"
#include "engine/repair.h"
#include "engine/reserve.h"

static bool fits_now(Engine *engine, Class *class)
{
    if (class->refused_at == engine->room_version ||
        (class->promised.length > 0 && promise_keeps_class_order(class)))
        return false;
    if (class->width <= calendar_cpus_free(class->lane->calendar, engine->now) &&
        booking_next_fits_now(engine, class))
        return true;
    class->refused_at = engine->room_version;
    return false;
}

/* Starts the class's first job if it fits. `turn` is the class whose turn it is. */
static bool try_start(Engine *engine, Class *class, Class *turn)
{
    if (!fits_now(engine, class))
        return false;
    Job *job = array_next_of(engine, class_head(class));
    priority_repay(engine, turn, job);
    job_step_out(engine, job);
    Booking *booking = booking_new(job, engine->seats, engine->now,
                                   booking_end(engine, class, nullptr, engine->now));
    booking_take(engine, booking);
    booking_start(engine, booking);
    return true;
}

/* Books the class's first job, with a promise or else a plan. */
static bool try_book(Engine *engine, Class *class, Class *turn, bool promise)
{
    bool array_is_booked = class->array && class->promised.length > 0;
    Time start = array_is_booked || quota_bars_booking(engine, class)
                     ? TIME_NEVER
                     : booking_find(engine, class, nullptr,
                                    promise_floor(engine, class, class->promised.tail));
    if (start == TIME_NEVER) {
        lane_pass_over(engine, class);
        return false;
    }
    Job *job = array_next_of(engine, class_head(class));
    if (promise)
        priority_repay(engine, turn, job);
    class_line_remove(class, job);
    if (promise) {
        promise_make(engine, job, start);
    } else {
        plan_make(engine, job, start, booking_end(engine, class, nullptr, start));
        class->lane->budget->planned++;
    }
    if (class->array)
        lane_pass_over(engine, class);
    booking_charge(engine, class);
    return true;
}

static bool holder_precedes(Engine *engine, const Booking *booking, const Class *class)
{
    const Lane *holder = booking->job->class->lane, *lane = class->lane;
    if (booking->serial > engine->serial_before_pass)
        return true;
    if (holder->priority != lane->priority)
        return holder->priority > lane->priority;
    int by_weight =
        holder->branch && lane->branch ? branch_compare(holder->branch, lane->branch) : 0;
    if (by_weight != 0)
        return by_weight < 0;
    if (holder != lane || lane->by_place)
        return booking->job->place < class->rank.place;
    Rank rank;
    order_rank(engine, booking->job, STAGE_TOP, &rank);
    return rank_compare(&rank, &class->rank) < 0;
}

/* Whether the best class ranks among the first `backfill_depth` jobs that are blocked. */
static bool is_in_top(Engine *engine, const Class *class)
{
    const Budget *budget = class->lane->budget;
    int32_t ahead = budget->planned;
    for (const GList *link = engine->promises.head; link && ahead < budget->depth;
         link = link->next) {
        const Booking *booking = link->data;
        ahead += !booking->seized && booking->job->class->lane->budget == budget &&
                 holder_precedes(engine, booking, class);
    }
    return ahead < budget->depth;
}

/* Nothing passes the job: in its lane, or in any that follows the site's policy as it does. */
static void stop_at(Engine *engine, Lane *lane, const Job *job)
{
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        Lane *other = engine->site.lanes->pdata[i];
        if (other == lane || (other->budget == lane->budget && other->priority <= lane->priority &&
                              !other->own_order && !lane->own_order)) {
            other->stopper = job_ref(job);
            lane_enter(engine, other, STAGE_DONE);
        }
    }
}

static bool stops_when_blocked(const Lane *lane)
{
    return lane->budget->depth == 0 && lane->policy->when_blocked == BLOCKED_STOP;
}

static void serve(Engine *engine, Class *turn)
{
    Lane *lane = turn->lane;
    bool promise = lane_has_free_promise(lane) && !lane_is_outweighed(engine, lane);
    bool stops = stops_when_blocked(lane);
    if (lane->stage == STAGE_TOP && !promise && !stops && !is_in_top(engine, turn)) {
        lane_enter(engine, lane, STAGE_BACKFILL);
        return;
    }
    Class *class = priority_borrower(turn);
    if (try_start(engine, class, turn))
        return;
    if (lane->stage != STAGE_TOP || class->never_fits || quota_is_outgrown(class))
        lane_pass_over(engine, class);
    else if (stops)
        stop_at(engine, lane, class_head(class));
    else if (try_book(engine, class, turn, promise) && promise)
        lane->budget->helped_last = false;
}

/* Serves the lanes of one priority, always the one with the best job. */
static void serve_level(Engine *engine, Lane *const *lanes, guint count)
{
    for (guint i = 0; i < count; i++)
        if (lanes[i]->stopper.id == 0)
            lane_open(engine, lanes[i]);
    for (;;) {
        Class *best = nullptr;
        for (guint i = 0; i < count; i++) {
            Class *class = lane_best(engine, lanes[i]);
            if (class && (!best || lane_class_precedes(class, best)))
                best = class;
        }
        if (!best)
            return;
        serve(engine, best);
    }
}

/* Counted from when the job came to the front of its class: a backlog that moves
 * is not starving. */
static Class *most_starved(const Engine *engine, const Lane *lane)
{
    Class *most = nullptr;
    Duration longest = lane->policy->max_starve;
    for (uint32_t i = 0; i < lane->line.count; i++) {
        Class *class = HEAP_ITEM(lane->line.entries[i].link, Class, in_lane);
        Duration wait = job_time_at_front(engine, class_head(class));
        if (wait > longest ||
            (most && wait == longest && class_head(class)->place < class_head(most)->place)) {
            most = class;
            longest = wait;
        }
    }
    return most;
}

/* Starving jobs get every other promise at most, or enough of them would shut out the policy. */
static void help_starving(Engine *engine, const Lane *lane)
{
    Budget *budget = lane->budget;
    bool promises = lane->policy->promises;
    if (lane->policy->max_starve == NO_LIMIT || budget->depth == DEPTH_ALL ||
        policy_is_exact(lane->policy))
        return;
    while (!budget->helped_last && budget->promised + budget->planned < MAX(budget->depth, 1)) {
        Class *class = most_starved(engine, lane);
        if (!class)
            return;
        if (!try_start(engine, class, class) && try_book(engine, class, class, promises))
            budget->helped_last = promises && budget->depth > 0;
    }
}

static void serve_lanes(Engine *engine)
{
    Lane *const *lanes = (Lane *const *)engine->site.lanes->pdata;
    guint count = engine->site.lanes->len;
    for (guint i = 0; i < count; i++) {
        lanes[i]->stopper.id = 0;
        lanes[i]->budget->planned = 0;
    }
    for (const GList *link = engine->promises.head; link && engine->site.preempts;
         link = link->next) {
        const Booking *booking = link->data;
        if (booking->seized && stops_when_blocked(booking->job->class->lane))
            stop_at(engine, booking->job->class->lane, booking->job);
    }
    for (guint i = 0; i < count; i++)
        help_starving(engine, lanes[i]);
    for (guint first = 0, end = 0; first < count; first = end) {
        while (end < count && lanes[end]->priority == lanes[first]->priority)
            end++;
        serve_level(engine, lanes + first, end - first);
    }
}

/* Puts back in line what was taken out for the pass only. */
static void restore_lines(Engine *engine)
{
    for (guint i = 0; i < engine->plans->len; i++) {
        Job *job = g_array_index(engine->plans, Plan, i).job;
        if (!job->booking)
            class_line_add(job->class, job);
    }
    while (engine->set_aside->len > 0)
        class_update_lane(g_ptr_array_steal_index_fast(engine->set_aside, 0));
}

static void update_class_clocks(const Engine *engine)
{
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Lane *lane = engine->site.lanes->pdata[i];
        if (lane->by_place && lane->policy->max_starve == NO_LIMIT)
            continue; /* nothing reads them */
        for (uint32_t j = 0; j < lane->line.count; j++)
            class_update_clock(HEAP_ITEM(lane->line.entries[j].link, Class, in_lane), engine->now);
    }
}

static Time next_wake(const Engine *engine)
{
    Time wake = MIN(heap_least_key(&engine->due), heap_least_key(&engine->running));
    wake = MIN(wake, MIN(heap_least_key(&engine->sleepers), reserve_next_edge(engine)));
    if (engine->site.preempts || engine->suspended->len > 0)
        wake = MIN(wake, MIN(engine->preempt_wake, suspend_next_resumption(engine)));
    return wake < TIME_FAR ? wake : TIME_NEVER;
}

static void serve_all(Engine *engine)
{
    engine->rank_version++;
    if (engine->suspended->len > 0)
        suspend_resume_due(engine);
    promises_keep(engine);
    serve_lanes(engine);
    restore_lines(engine);
}

Time engine_pass(Engine *engine)
{
    plans_lift(engine);
    reserve_before_pass(engine);
    job_wake_sleepers(engine);
    repair_before_pass(engine);
    calendar_review(engine->site.calendar, engine->now);
    engine->serial_before_pass = engine->serial;
    engine->passes++;
    engine->preempt_wake = TIME_NEVER;
    if (engine->site.has_pie)
        pie_cut(engine);

    serve_all(engine);
    for (int left = PREEMPTORS_IN_A_PASS; engine->site.preempts && left > 0;) {
        uint64_t room_version = engine->room_version;
        int seized = preempt_pass(engine, left);
        if (engine->room_version != room_version)
            serve_all(engine);
        left = seized > 0 ? left - seized : 0;
    }

    share_drop_charges(engine->shares);
    if (engine->site.has_quotas)
        update_class_clocks(engine);
    Time wake = next_wake(engine);
    WITNESS(engine, INPUT_PASS, .time = wake,
            .number = (int64_t)(engine->action_count - engine->actions_taken));
    return wake;
}
