#include "engine/preempt/preempt.h"

#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/job.h"
#include "engine/lane.h"
#include "engine/order/order.h"
#include "engine/plan.h"
#include "engine/preempt/suspend.h"
#include "engine/preempt/victims.h"
#include "engine/promise.h"
#include "engine/quota.h"
#include "engine/reasons/waits.h"

#include <string.h>

static bool book_resumptions(const Hunt *hunt)
{
    for (guint i = 0; i < hunt->victims->len; i++) {
        Booking *victim = g_array_index(hunt->victims, Victim, i).booking;
        if (victim->resumes && !suspend_book_resumption(hunt->engine, victim))
            return false;
    }
    return true;
}

/* A job that this very pass started goes back in line as if it had not been. */
static void retract(Engine *engine, Job *job)
{
    Action *start = engine->actions + engine->action_count - 1;
    while (start->kind != ACTION_START || start->seats != job->booking->seats)
        start--;
    memmove(start, start + 1,
            (size_t)(engine->actions + --engine->action_count - start) * sizeof *start);
    booking_stop(engine, job);
    waits_retract_start(engine, job);
    job_step_in(engine, job);
}

static void displace(Engine *engine, Booking *victim, JobRef preemptor)
{
    Job *job = victim->job;
    Action action = {.kind = ACTION_SUSPEND, .ref = job_ref(job), .culprit = preemptor};
    job->displaced = true;
    if (booking_is_unlaunched(engine, victim)) {
        retract(engine, job);
        return;
    }
    heap_rekey(&engine->running, &victim->link, victim->end);
    if (victim->resumes) {
        suspend_begin(engine, victim);
    } else {
        job->cancelled = job->class->queue->preemption.fate == VICTIM_CANCEL;
        action.kind = ACTION_PREEMPT;
        action.notice = victim_notice(engine, victim);
        action.state = job->cancelled ? JOB_CANCELLED : JOB_QUEUED;
    }
    engine_emit(engine, action);
}

/* The job's own promise, if it has one, is out of the calendar. */
static bool seize(Hunt *hunt, Job *job)
{
    Engine *engine = hunt->engine;
    Time start = hunt_lift_victims(hunt);
    if (start == TIME_NEVER)
        return false;
    Booking *room =
        booking_new(job, engine->seats, start, booking_end(engine, job->class, nullptr, start));
    booking_take(engine, room);
    if (!book_resumptions(hunt)) {
        booking_give_back(engine, room);
        g_free(room);
        hunt_put_all_back(hunt);
        return false;
    }
    room->job = array_next_of(engine, job);
    room->job->seizures += room->job->seizures < SEIZURES_MAX;
    for (guint i = 0; i < hunt->victims->len; i++)
        displace(engine, g_array_index(hunt->victims, Victim, i).booking, job_ref(room->job));
    promise_seize(engine, room);
    engine_room_freed(engine);
    engine->rank_version++;
    return true;
}

static bool is_over_own_quota(const Engine *engine, const Demand *demand)
{
    for (int32_t i = 0; i < demand->claim_count; i++)
        if (!demand->claims[i].is_shared && claim_exceeds_quota(&demand->claims[i], engine->now))
            return true;
    return false;
}

static bool may_go_next(const Engine *engine, const Job *job)
{
    JobRef stopper = job->class->lane->stopper;
    const Job *first = stopper.id != 0 ? job_find_ref(engine, stopper) : job;
    return first == job && !job->class->never_fits &&
           !is_over_own_quota(engine, &job->class->demand);
}

static bool try_preempt(Engine *engine, const Contest *contest, Job *job)
{
    Grounds grounds;
    Hunt hunt;
    if (!grounds_of(engine, contest, job, &grounds) || !may_go_next(engine, job) ||
        !hunt_begin(&hunt, engine, &grounds))
        return false;
    plans_lift(engine);
    Booking *promise = job->booking;
    hunt.from = promise_floor(engine, job->class,
                              promise ? promise->in_class.prev : job->class->promised.tail);
    bool would_gain = hunt.from <= hunt.latest && (!promise || promise->start > hunt.latest);
    if (would_gain && promise)
        booking_give_back(engine, promise);
    bool seized = would_gain && seize(&hunt, job);
    if (would_gain && promise && !seized)
        booking_take(engine, promise);
    hunt_end(&hunt);
    return seized;
}

/* The best comes last. */
static gint worse_first(gconstpointer first, gconstpointer second)
{
    const Class *a = *(Class *const *)first, *b = *(Class *const *)second;
    if (a->lane->priority != b->lane->priority)
        return a->lane->priority < b->lane->priority ? -1 : 1;
    if (a->owner == b->owner && a->shape->priority != b->shape->priority)
        return a->shape->priority < b->shape->priority ? -1 : 1;
    return lane_class_precedes(a, b) ? 1 : -1;
}

static void sort_contenders(Engine *engine, GPtrArray *classes)
{
    for (guint i = 0; i < classes->len; i++) {
        Class *class = classes->pdata[i];
        order_rank(engine, class_head(class), STAGE_TOP, &class->rank);
        class->ranked_at = 0;
    }
    g_ptr_array_sort(classes, worse_first);
}

static GPtrArray *find_contenders(Engine *engine, const Contest *contest)
{
    GPtrArray *classes = g_ptr_array_new();
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Heap *line = &((const Lane *)engine->site.lanes->pdata[i])->line;
        for (uint32_t j = 0; j < line->count; j++) {
            Class *class = HEAP_ITEM(line->entries[j].link, Class, in_lane);
            Grounds grounds;
            if (grounds_of(engine, contest, class_head(class), &grounds))
                g_ptr_array_add(classes, class);
        }
    }
    return classes;
}

int preempt_pass(Engine *engine, int most)
{
    if (engine->site.weighs_queues)
        grounds_apportion(engine);
    Contest contest = grounds_survey(engine);
    int left = most;
    for (const GList *link = engine->promises.head; link && left > 0; link = link->next) {
        const Booking *promise = link->data;
        left -=
            !promise->seized && !promise->is_held && try_preempt(engine, &contest, promise->job);
    }

    g_autoptr(GPtrArray) classes = find_contenders(engine, &contest);
    sort_contenders(engine, classes);
    while (classes->len > 0 && left > 0) {
        Class *best = classes->pdata[classes->len - 1];
        bool seized = try_preempt(engine, &contest, class_head(best));
        if (!seized || best->line.count == 0)
            g_ptr_array_set_size(classes, (gint)classes->len - 1);
        if (seized)
            sort_contenders(engine, classes);
        left -= seized;
    }
    if (left == 0)
        engine->preempt_wake = engine->now + 1;
    return most - left;
}
