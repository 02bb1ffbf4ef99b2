/* recovery.h - an engine from the ledger, and what of the engine is saved for that. */
#pragma once

#include "server/state.h"

/* Makes the engine as it was at the last commit, and tells it what the runner has seen since. */
bool recovery_restore(Server *server, GError **error);

/* Puts a second engine, made from the ledger, in the server. Returns the first, which the caller
 * puts back before the loop runs again. This takes time in proportion to the queue. */
Engine *recovery_swap_in_copy(Server *server);

/* Adds the time, and usage if enough has changed, to the commit that is about to be made. */
void recovery_save(Server *server);

/* After a failed commit: takes out the jobs whose submitters are about to be refused. */
void recovery_undo_submissions(Server *server);
