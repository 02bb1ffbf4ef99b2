/* runner.h - the process that starts an instance's jobs, and outlives its daemon.
 *
 *   daemon -- socket -- runner -+- keeper -- an attempt's processes
 *                               +- keeper -- ...
 *
 * The runner passes orders down and reports up, and remembers them (crew.h). It serves one daemon
 * at a time: a new connection from the daemon's user replaces the last.
 */
#pragma once

#include "runner/cgroup.h"

typedef struct {
    const char *instance; /* its folder, absolute */
    uid_t daemon_uid;
    CgroupChoice cgroups;
    bool personal; /* goes into the background once it listens, and exits when it is not needed */
} RunnerOptions;

/* Takes over the process. Returns after SIGTERM or SIGINT, or the deletion of the folder, once the
 * jobs that were left are killed. */
bool runner_run(const RunnerOptions *options, GError **error);
