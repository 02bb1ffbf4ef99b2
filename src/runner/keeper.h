/* keeper.h - a process that sees one attempt at a time through, from launch to its last process.
 *
 * A keeper is a subreaper, so everything that an attempt starts stays below it, with or without
 * cgroups, and the attempt is over exactly when the keeper has no child. It takes orders from the
 * runner and answers with reports, as the runner does with the daemon. When the runner goes it
 * kills its attempt, and exits.
 */
#pragma once

#include "runner/home.h"

#define LEASE_OVER "its node was cut off from the controller for longer than the lease"

/* The life of a process that was forked for it with every signal blocked. Takes `fd`. */
void keeper_run(int fd, const Home *home);
