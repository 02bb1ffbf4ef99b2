/* grounds.h - whether a waiting job may displace a running one.
 *
 * Each ground alone settles: a queue that gives up a job keeps what it is owed, and a job that has
 * been displaced displaces none by priority, and by rank only one-node jobs. Together they could
 * still go round, as when a node's rank undoes what a queue's share has taken. So a job that has
 * taken room SEIZURES_MAX times has only its queue's priority left, and that goes one way.
 */
#pragma once

#include "engine/state.h"

enum { SEIZURES_MAX = 3 };

static inline bool grounds_has_timeout(const QueueSpec *queue)
{
    return queue->preemption.min_share_timeout != NO_LIMIT ||
           queue->preemption.fair_share_timeout != NO_LIMIT;
}

/* Brings the queues' fair shares and clocks of starvation up to date. Not while
 * lanes are served. */
void grounds_apportion(Engine *engine);

/* What holds for all waiting jobs in one round of preemption. It rules most of them out quickly. */
typedef struct {
    double worst_priority; /* among the users who hold more than their slice; 0 if none does */
    Duration review;       /* how soon priorities may have drifted enough to matter */
} Contest;

Contest grounds_survey(const Engine *engine);

/* What a waiting job has in its favour. */
typedef struct {
    const Class *class;
    uint32_t preempt_for; /* PreemptFor */
    bool is_owed[OWED_COUNT];
    bool was_displaced;
} Grounds;

/* False if it has nothing. These two lower engine->preempt_wake if time may change their answer. */
bool grounds_of(Engine *engine, const Contest *contest, const Job *job, Grounds *grounds);
bool grounds_allow(Engine *engine, const Grounds *grounds, const Booking *victim, uint32_t node);
