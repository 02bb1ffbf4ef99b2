/* socket.h - unix stream sockets at paths of any length.
 *
 * Each returns a blocking, close-on-exec descriptor, or -1 with errno set.
 */
#pragma once

#include <sys/types.h>

/* ENOENT and ECONNREFUSED mean that nobody is listening. */
int socket_connect(const char *path);

/* Replaces whatever is at `path`, so the caller must know that it is stale. Nobody can connect
 * before the socket has `mode`. */
int socket_listen(const char *path, mode_t mode);
