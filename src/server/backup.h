/* backup.h - the method `backup`.
 *
 * The daemon cannot give a file to an administrator who is not its own user. So the copy is
 * readable, under a name that cannot be guessed, in a folder that cannot be listed, and only for as
 * long as the connection that asked for it.
 */
#pragma once

#include "server/state.h"

/* Deletes the copy at `*path`, which may be null, and frees the path. */
void backup_discard(char **path);

/* Deletes those that a crash has left. */
void backups_clear(const Server *server);
