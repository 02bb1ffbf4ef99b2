/* sqlite.h - a Database in a file. Private to the store. */
#pragma once

#include "store/database.h"

#include <sqlite3.h>

/* Closing never folds the log into the file, so a damaged pair stays as it was found. */
Database *sqlite_open(const char *path, GError **error);

sqlite3 *sqlite_handle(Database *database);
