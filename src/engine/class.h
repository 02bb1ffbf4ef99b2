/* class.h - classes of equal jobs, and the lines in which jobs and classes wait. */
#pragma once

#include "engine/state.h"

GHashTable *class_table_new();
GHashTable *owner_table_new();
Owner *owner_find(Engine *engine, const char *name); /* made on first use */

/* Makes `job` a member of the class for `shape`. It must be in no class. */
void class_join(Engine *engine, Job *job, const Shape *shape);
void class_join_by_memo(Engine *engine, Job *job, const Shape *shape, ShapeMemo *memo);
void class_leave(Engine *engine, Job *job);

/* Classes without members are kept for the next job of their shape, until there are too many. */
void class_drop_idle(Engine *engine);

/* Works out again all that follows from the site, which must be new. */
void class_bind(Engine *engine, Class *class);

/* How the node ranks the class's jobs; NAN if they may not use it. */
static inline double class_node_rank(const Class *class, uint32_t node)
{
    return class->match ? class->match->node_rank[node] : 0;
}

/* Whether a job could run on the node if that were idle. */
bool class_suits_node(const Engine *engine, const Class *class, uint32_t node);

void class_line_add(Class *class, Job *job);
void class_line_remove(Class *class, Job *job);

/* See the lane's `newcomers`. */
void class_mark_newcomer(Class *class, bool is_new);

/* Puts the class in its lane's line, moves it there or takes it out, as its own line requires. */
void class_update_lane(Class *class);

static inline Job *class_head(const Class *class)
{
    return HEAP_ITEM(heap_least(&class->line), Job, link);
}

static inline Time class_clock(const Class *class, Time now)
{
    return MIN(now, class->paused_since) - class->paused;
}

/* Stops the class's clock while it is over quota, and starts it again after. */
void class_update_clock(Class *class, Time now);
