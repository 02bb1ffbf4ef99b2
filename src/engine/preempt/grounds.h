/* grounds.h - whether a waiting job may displace a running one.
 *
 * No loop can form. Nothing displaces a job of a higher queue; a queue that gives up a job keeps
 * what it is owed; and a job that has been displaced never again displaces one by rank or priority.
 */
#pragma once

#include "engine/state.h"

static inline bool grounds_has_timeout(const QueueSpec *queue)
{
    return queue->preemption.min_share_timeout != NO_LIMIT ||
           queue->preemption.fair_share_timeout != NO_LIMIT;
}

/* Brings the queues' fair shares and clocks of starvation up to date. Not while lanes are served.
 */
void grounds_apportion(Engine *engine);

/* What a waiting job has in its favour. */
typedef struct {
    const Class *class;
    uint32_t preempt_for; /* PreemptFor */
    bool is_owed[OWED_COUNT];
} Grounds;

/* False if it has nothing. These two lower engine->preempt_wake if time may change their answer. */
bool grounds_of(Engine *engine, const Job *job, Grounds *grounds);
bool grounds_allow(Engine *engine, const Grounds *grounds, const Booking *victim, uint32_t node);
