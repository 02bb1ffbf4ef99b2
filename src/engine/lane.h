/* lane.h - the order in which a pass meets a lane's classes.
 *
 * Only the top of the line is looked at while jobs start or are booked. After that, only the
 * classes that might fit are ranked at all.
 */
#pragma once

#include "engine/state.h"

Lane *lane_new(const Policy *policy, int32_t priority, Budget *budget, Calendar *calendar);
void lane_free(Lane *lane);

void lane_open(Engine *engine, Lane *lane);
void lane_enter(Engine *engine, Lane *lane, Stage stage);

/* The best class of the present stage, or of the next that has one; null when the lane is done. */
Class *lane_best(Engine *engine, Lane *lane);

/* Whether the class is still to be met in the present stage. */
bool lane_awaits(const Lane *lane, const Class *class);

/* The class has had its turn in this pass. */
void lane_pass_over(Engine *engine, Class *class);

/* Of two classes from lane_best() in lanes of one priority. */
bool lane_class_precedes(const Class *a, const Class *b);

/* Whether a queue that counts its promises apart is ahead by weight, and waits for room. A promise
 * to this lane would then take that room, and such queues would take turns whatever their weights.
 */
bool lane_is_outweighed(const Engine *engine, const Lane *lane);

static inline bool lane_has_free_promise(const Lane *lane)
{
    return lane->policy->promises && lane->budget->promised < lane->budget->depth;
}
