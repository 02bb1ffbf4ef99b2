/* preempt.h - taking room from running jobs for waiting ones that have grounds to.
 *
 * The room is booked for the preemptor before a victim is told to go, so nothing else can take it.
 */
#pragma once

#include "engine/state.h"

/* Each one looks at every running job. The rest wait for a pass that follows at once. */
enum { PREEMPTORS_IN_A_PASS = 64 };

/* After the lanes have been served: seizes room for `most` jobs at most, and returns for how many.
 * If room_version has risen, the lanes must be served again. */
int preempt_pass(Engine *engine, int most);
