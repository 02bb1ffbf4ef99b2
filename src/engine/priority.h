/* priority.h - a job's own priority, which orders its owner's jobs and nobody else's.
 *
 * A job of higher priority borrows the turn of one of its owner's lower ones, and that one takes
 * the later place. Other users see the same turns taken by the same owners.
 */
#pragma once

#include "engine/state.h"

/* The class that takes `turn`'s turn: itself, unless its owner put another first. */
Class *priority_borrower(Class *turn);

/* After `job` has used the turn. */
void priority_repay(Engine *engine, Class *turn, const Job *job);
