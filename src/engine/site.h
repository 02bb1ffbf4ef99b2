/* site.h - all that the engine makes from its settings and reservations. */
#pragma once

#include "engine/state.h"

/* Makes the site afresh, and puts the running jobs in it. Promises must be out of the calendar
 * (repair_begin), and stay out. Returns a running job whose room is overdrawn, or null. */
const Job *site_rebuild(Engine *engine);
void site_clear(Site *site);

/* A job whose reservation is gone counts as an ordinary one. */
Lane *site_lane(const Engine *engine, const QueueSpec *queue, const char *reservation);

/* Adds a lane, with a budget of its own unless one is given. */
Lane *site_add_lane(Site *site, const Policy *policy, int32_t priority, Budget *budget,
                    Calendar *calendar);

/* The index of each node + 1, by name. It borrows the names. */
GHashTable *site_index_nodes(const Settings *settings);
