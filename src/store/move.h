/* move.h - the whole state, from one kind of database to the other. Private to the store. */
#pragma once

#include "store/database.h"
#include "store/store.h"

/* If `folder` has a SQLite database, copies it to `target`, which must be empty, and renames it. */
bool move_from_file(const char *folder, Database *target, Damage *damage, GError **error);

/* Writes what is at `url` to a new SQLite database. */
bool move_to_file(const char *url, const char *path, GError **error);
