/* listener.h - JSON-RPC lines on the instance's unix socket.
 *
 * A connection has one call at a time, and is not read from while a whole request is waiting or
 * a reply is unsent. Each gets at most one request a turn of the loop. So a client that floods, or
 * never reads, costs a bounded amount of memory and holds nobody up.
 */
#pragma once

#include "server/caller.h"

Listener *listener_new(Server *server, GError **error);

/* Serves a connection that came by another way. Takes `fd`, which must not block, and `caller`. */
void listener_adopt(Listener *listener, int fd, Caller caller);

/* False once its socket has been deleted, as with the whole folder. */
bool listener_is_reachable(const Listener *listener);

/* Removes the socket, which tells clients that the daemon was stopped and did not crash. */
void listener_close_socket(Listener *listener);

/* Once no call is in progress. Connections close when the process ends, so that whoever asked for
 * the stop can tell when that is. */
void listener_free(Listener *listener);
