/* spawn.h - from a launch order to the job's exec.
 *
 * Whatever can hang, or touches a path of the user's, is done in the new process and as the user.
 */
#pragma once

#include "runner/cgroup.h"

/* How a process failed to exec. */
typedef struct {
    bool node_fault;
    int32_t exit_code; /* as a shell's, if the program could not be run; else -1 */
    char text[2048];
} SpawnFailure;

typedef struct {
    const Launch *launch;
    const char *script; /* the path of its copy, or null */
    const char *tag;    /* one more variable, "NAME=value" */
    Cgroup *group;      /* prepared */
} Spawn;

/* Returns the new process, or -1. `*verdict` is a pipe that closes at the exec, or yields one
 * SpawnFailure. The caller's signals must not be ignored, and its input must be /dev/null. */
pid_t spawn_start(const Spawn *spawn, int *verdict, GError **error);
