/* salvage.h - a new database from what is sound in a damaged one. Private to the store. */
#pragma once

#include "store/store.h"

/* Replaces the database at `path`, which nobody may have open, and keeps the old one and its log
 * under another name. `witnessed` is what the last commit is known to have held, or zeros; it is
 * raised to what the new database holds. If this fails or is cut short, `path` is as it was. */
bool salvage(const char *path, Serials *witnessed, Damage *damage, GError **error);
