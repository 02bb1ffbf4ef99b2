/* file.h - the SQLite database in an instance's folder, and finding out whether it is whole.
 * Private to the store.
 *
 * SQLite takes a damaged log for one that was never committed, and drops it in silence. So after
 * each commit its serials are also written, unsynced, to a witness file. That file can only lag; if
 * it is ahead of the database, commits were lost, and it still says which ids were given out.
 */
#pragma once

#include "store/database.h"
#include "store/store.h"

#define FILE_NAME "rota.db"

/* Creates, upgrades or salvages it as needed. The caller closes `witness`, unless that is -1. */
Database *file_open(const char *folder, int *witness, Damage *damage, GError **error);

/* Leaves one file and no log, for whoever copies the folder. Accepts null. */
void file_close(Database *database);

void file_witness(int witness, const Serials *serials);

/* Has the next file_open() salvage it. */
void file_suspect(const char *folder);

/* Creates an empty one, with today's schema, at any path. */
Database *file_create(const char *path, GError **error);
