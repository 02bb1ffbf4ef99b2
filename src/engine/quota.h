/* quota.h - quotas, and an array's %N, as resources in the calendar.
 *
 * They are booked with the nodes, so an owner's own backfill cannot use up the quota that their
 * promised job will need.
 */
#pragma once

#include "engine/state.h"

GHashTable *quota_table_new();

void demand_claim(Demand *demand, Claim claim);

/* Adds a claim to the class's demand for each quota that covers it. */
void quota_bind(Engine *engine, Class *class);

void quota_count_submission(Class *class, int change);
bool quota_bounds_queued(const Settings *settings); /* whether any max_queued is set */
bool quota_accepts(const Engine *engine, const Shape *shape, GError **error);

static inline bool claim_exceeds_quota(const Claim *claim, Time now)
{
    return claim->quota_of && timeline_free_at(claim->line, now) < claim->amount;
}

/* Whether the jobs that are running leave no quota for one more of the class. */
bool quota_exceeded(const Class *class, Time now);

/* Whether one job alone is over a quota, which can only be because that was lowered. */
bool quota_is_outgrown(const Class *class);

/* A job over quota is not booked, unless the quota is shared and smaller jobs are about to take
 * what is left of it: they could do so for ever. */
bool quota_bars_booking(const Engine *engine, const Class *class);
