/* reserve.h - maintenance windows and advance reservations.
 *
 * Each is taken out of the site's calendar. One that has users also gets a calendar and a lane of
 * its own, holding just that room, in which their jobs are scheduled as any others.
 */
#pragma once

#include "engine/state.h"

GArray *reserve_list_new();

/* Puts the reservations into a new site. */
void reserve_build(Engine *engine);

/* Takes from each reservation what jobs outside it are using of its room. True if there was any;
 * only a new site gives that back. */
bool reserve_pass_on_overdrafts(Engine *engine);

const Reserved *reserve_find(const Engine *engine, const char *name);
bool reserve_accepts(const Engine *engine, const Shape *shape, GError **error);

/* Removes those that have ended. */
void reserve_before_pass(Engine *engine);

/* The next time at which one starts or ends. */
Time reserve_next_edge(const Engine *engine);
