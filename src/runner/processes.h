/* processes.h - finding, measuring and signalling processes through /proc.
 *
 * A list is a GArray of pid_t, and a snapshot: use it at once. Below a subreaper a descendant
 * cannot leave the tree, whatever it does with sessions and forks.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#define PID_AT(pids, i) g_array_index(pids, pid_t, i)

GArray *processes_children(pid_t parent);
GArray *processes_below(pid_t ancestor); /* parents first */

GArray *processes_threads(const GArray *pids);

void processes_signal(const GArray *pids, int signal);

/* Sends `signal` to those that are prepared for it, so that it ends nobody by default. */
void processes_warn(const GArray *pids, int signal);

/* The memory that they hold and that cannot be reclaimed as cache. Above `exact_above`, pages that
 * they share are counted once, which takes longer. */
int64_t processes_memory(const GArray *pids, int64_t exact_above);

/* The first that is not a zombie, else the first. `*name` is the caller's to free. */
pid_t processes_first_alive(const GArray *pids, char **name);

/* Kills every process of the machine that has `variable` ("NAME=value") in its environment, and
 * waits until they are gone. False if there was none. */
bool processes_kill_tagged(const char *variable);
