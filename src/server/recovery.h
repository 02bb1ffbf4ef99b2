/* recovery.h - an engine from the ledger, and what of the engine is saved for that. */
#pragma once

#include "server/state.h"

/* Makes the engine as it was at the last commit, and tells it what the runner has seen since. */
bool recovery_restore(Server *server, GError **error);

/* Adds the time, and usage if enough has changed, to the commit that is about to be made. */
void recovery_save(Server *server);

/* After a failed commit: takes out the jobs whose submitters are about to be refused. */
void recovery_undo_submissions(Server *server);
