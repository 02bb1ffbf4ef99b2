/* cluster.h - which nodes are in use, and the methods that describe nodes, queues and shares.
 *
 * The engine has a node drained if an administrator says so, if it is not this machine, or if
 * launches keep failing on it.
 */
#pragma once

#include "server/state.h"

void cluster_restore(Server *server);

/* Brings the engine into line, after the settings have changed. */
void cluster_apply(Server *server);

/* `fault` is NULL after a launch that worked, or says how the node made one fail. */
void cluster_note_launch(Server *server, const char *fault);

/* True if this machine has been down for long enough, and is now back in use. */
bool cluster_try_node_again(Server *server);

/* Why this machine takes no jobs, or NULL. */
char *cluster_halt(const Server *server);

void cluster_add_warnings(const Server *server, GPtrArray *warnings);
