/* postgres.h - a connection to PostgreSQL. Private to the store.
 *
 * Statements are written as for SQLite, with `?` or `?N`, and are prepared once.
 */
#pragma once

#include "base/error.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

enum { PARAMETERS_MAX = 96 };

typedef struct {
    int count;
    bool is_text[PARAMETERS_MAX];
    const char *values[PARAMETERS_MAX]; /* NULL for null; numbers are in decimal */
} Parameters;

typedef struct Postgres Postgres;

Postgres *postgres_open(const char *url, GError **error);
void postgres_close(Postgres *postgres); /* accepts NULL */

/* From now on, the loss of the connection calls `on_loss`, on whichever thread notices. If it is
 * to be `kept_busy`, a thread says something on it twice a second. */
void postgres_watch(Postgres *postgres, void (*on_loss)(const char *why), bool kept_busy);

/* Each gives NULL or false on failure, and this says why. */
const char *postgres_trouble(const Postgres *postgres);

PGresult *postgres_run(Postgres *postgres, const char *script);

/* `sql` must outlive the connection. */
PGresult *postgres_query(Postgres *postgres, const char *sql, const Parameters *parameters);

/* Between these two, statements are sent without waiting for each. The end succeeds, and commits,
 * only if all of them did and `keep` is true. */
bool postgres_begin(Postgres *postgres);
bool postgres_send(Postgres *postgres, const char *sql, const Parameters *parameters);
bool postgres_end(Postgres *postgres, bool keep);
