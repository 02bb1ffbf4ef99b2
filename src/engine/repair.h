/* repair.h - keeping promises when the ground shifts under them.
 *
 * For any change that takes room away: repair_begin(), the change, repair_finish().
 */
#pragma once

#include "engine/state.h"

constexpr uint32_t NO_NODE = UINT32_MAX; /* in a promise's seat, when the node is gone */

/* Takes all promises out of the calendar. */
void repair_begin(Engine *engine);

/* Puts back those that still fit, then rebooks the others around them. If that would break one and
 * `force` is false, it fails and leaves them all out: undo the change, and call it with force. */
bool repair_finish(Engine *engine, Breach breach, bool force, GError **error);

/* Before a pass: deals with jobs that have outlived their booking, promises whose time was missed,
 * and promises that were restored. */
void repair_before_pass(Engine *engine);
