/* controller.h - the leader's side of the cluster: sessions with agents, and leases.
 *
 * A runner kills its jobs when its lease runs out. A lease is counted from the moment at which the
 * agent sent its beat, by the node's own clock, and the controller counts the same length from a
 * later moment before it writes the node's jobs off. A lease is granted only after a commit that
 * began once the beat had arrived; so a new leader, which waits a whole lease from its own start,
 * outwaits every lease of the old one.
 */
#pragma once

#include "server/server.h"

typedef struct Controller Controller;

/* Before server_run(), and null with no error if the settings have no cluster. */
Controller *controller_new(Server *server, GError **error);
void controller_free(Controller *controller); /* after server_run(); accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Controller, controller_free)
