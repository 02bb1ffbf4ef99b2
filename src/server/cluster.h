/* cluster.h - which nodes are in use, and the methods that describe nodes, queues and shares.
 *
 * The engine has a node drained if an administrator says so, if its runner is out of reach, if its
 * health check fails, or if launches keep failing on it.
 */
#pragma once

#include "server/state.h"

void cluster_restore(Server *server);

/* Brings the engine into line, after the settings have changed. */
void cluster_apply(Server *server);

/* `fault` is null after a launch that worked, or says how the node made one fail. */
void cluster_note_launch(Node *node, const char *fault);

/* Each takes null for none. `absence` is a constant. */
void cluster_set_absence(Node *node, const char *absence);
void cluster_set_illness(Node *node, const char *illness);

/* True if a node has been down for long enough, and is now back in use. */
bool cluster_try_nodes_again(Server *server);

/* Why no node takes jobs, or null. */
char *cluster_halt(const Server *server);

void cluster_add_warnings(const Server *server, GPtrArray *warnings);
