/* postgres.h - a Database on a PostgreSQL server. Private to the store. */
#pragma once

#include "store/database.h"

Database *postgres_open(const char *url, GError **error);

/* Takes the advisory lock that makes this the one connection that writes, if that is free. A holder
 * that has said nothing for three seconds is cut off, so that a later try can succeed. */
bool postgres_try_lead(Database *database, bool *leads, GError **error);

/* From now on the loss of the connection calls `on_loss`, on whichever thread notices. One that
 * leads gets a thread that keeps it from falling silent, and may then be used only to commit. */
void postgres_watch(Database *database, void (*on_loss)(const char *why));
