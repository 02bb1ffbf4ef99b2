/* preempt.h - taking room from running jobs for waiting ones that have grounds to.
 *
 * The room is booked for the preemptor before a victim is told to go, so nothing else can take it.
 */
#pragma once

#include "engine/state.h"

/* After the lanes have been served. True if they must be served again. */
bool preempt_pass(Engine *engine);
