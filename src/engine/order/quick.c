#include "engine/order/quick.h"

#include "engine/booking.h"
#include "engine/job.h"
#include "engine/order/order.h"

#include <math.h>

enum {
    PATIENCE = 10,    /* a wait of this many typical runs doubles a job's urgency */
    USAGE_WEIGHT = 2, /* an owner with all the usage has this much added to each unit of cost */
    WAIT_WEIGHT = 8,  /* what a holder's wait for room counts for, beside its own run time */
    HEAVY_AGEING = 4, /* how fast a heavy owner's jobs regain their claim after a turn */
    MARGIN_RUNS = 4,
    MARGIN_WAITS = 3,
};

/* Of the typical run. It bounds what being short can do for a claim, so that nothing starves. */
constexpr double LEAST_LENGTH = 0.1;

/* An owner with this part of all recent usage takes turns with others, and passes none of them. */
constexpr double HEAVY_PART = 0.4;

static double forecast(const Engine *engine, const Job *job)
{
    Class *class = job->class;
    return history_forecast(&class->owner->history, &engine->pace, class->shape, &class->evidence);
}

static double owner_part(const Engine *engine, const Job *job)
{
    return share_part(engine->shares, job->class->share);
}

static double urgency(const Engine *engine, const Job *job)
{
    return 1 + (double)job_eligible_time(engine, job) / (PATIENCE * pace_typical(&engine->pace));
}

static double cost(const Engine *engine, const Job *job, double run_time)
{
    return run_time * (1 + USAGE_WEIGHT * owner_part(engine, job)) / urgency(engine, job);
}

/* ---- Whose turn it is ---- */

/* Chiefly its wait, which is counted from 1 so that any job beats a claim that was cut to 0. */
static double claim(const Engine *engine, const Job *job)
{
    double length = forecast(engine, job) / pace_typical(&engine->pace) + LEAST_LENGTH;
    return (double)(job_eligible_time(engine, job) + 1) / sqrt(sqrt(length));
}

static void rank_for_turn(const Engine *engine, const Job *job, Rank *rank)
{
    Time last_turn = job->class->owner->last_turn;
    double full = claim(engine, job), fair = full;
    if (last_turn == TIME_NEVER)
        fair = INFINITY;
    else if (owner_part(engine, job) >= HEAVY_PART)
        fair = MIN(full, HEAVY_AGEING * (double)(engine->now - last_turn));
    rank_add(rank, TERM_SCORE, -fair / SECOND);
    rank_add(rank, TERM_SCORE, -full / SECOND); /* so an owner's own jobs keep their order */
}

void quick_rank(const Engine *engine, const Job *job, Stage stage, Rank *rank)
{
    if (stage == STAGE_TOP) {
        rank_for_turn(engine, job, rank);
        return;
    }
    /* Wide jobs fill first: narrow ones break up the room, and will fit elsewhere. */
    rank_add(rank, TERM_SCORE,
             cost(engine, job, forecast(engine, job)) / (double)job->class->width);
}

void quick_note_start(Engine *engine, Booking *booking)
{
    const Class *class = booking->job->class;
    if (class->lane->stage != STAGE_QUICK && class->lane->stage != STAGE_BACKFILL)
        class->owner->last_turn = engine->now;
    booking->forecast = forecast(engine, booking->job);
    if (class->shape->limit != NO_LIMIT)
        pace_expect(&engine->pace, booking->forecast);
}

/* ---- Who may pass the holder of a promise ---- */

static double passing_cost(const Engine *engine, const Job *job, double run_time)
{
    return cost(engine, job, run_time) / sqrt((double)job->class->width);
}

/* The holder's urgency counts twice, so that its lane closes as it waits. */
static double most_cost_to_pass(Engine *engine, const Booking *holder)
{
    const Job *job = holder->job;
    Time sooner = booking_find(engine, job->class, holder, engine->now);
    double wait = (double)(MIN(sooner, holder->start) - engine->now);
    return passing_cost(engine, job, forecast(engine, job) + WAIT_WEIGHT * wait) /
           urgency(engine, job);
}

static QuickBar bar_of(Engine *engine, const Lane *lane)
{
    QuickBar bar = {.is_known = true};
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Booking *holder = link->data;
        const Class *class = holder->job->class;
        if (class->lane != lane || holder->promised == TIME_NEVER)
            continue;
        double most_cost = most_cost_to_pass(engine, holder);
        bool is_first = bar.most_cost == 0;
        bar.owner = is_first || bar.owner == class->owner ? class->owner : nullptr;
        bar.most_cost = is_first ? most_cost : MIN(bar.most_cost, most_cost);
    }
    return bar;
}

bool quick_may_pass(Engine *engine, const Job *job, QuickBar *bar)
{
    if (!bar->is_known)
        *bar = bar_of(engine, job->class->lane);
    return passing_cost(engine, job, forecast(engine, job)) < bar->most_cost &&
           (job->class->owner == bar->owner || owner_part(engine, job) < HEAVY_PART);
}

Duration quick_margin(const Engine *engine, const Job *job, Time planned)
{
    Duration wait = planned - engine->now;
    return MIN(wait + (Duration)(MARGIN_RUNS * forecast(engine, job)), MARGIN_WAITS * wait);
}
