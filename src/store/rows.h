/* rows.h - records and requests to and from their tables. Private to the store.
 *
 * On failure the cause is the connection's last error, or else a row that makes no sense.
 */
#pragma once

#include "store/columns.h"

/* The text of the statements, made once from the lists of columns. */
typedef struct RowSql RowSql;

RowSql *row_sql_new();
void row_sql_free(RowSql *sql);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowSql, row_sql_free)

bool rows_write_record(Database *database, const RowSql *sql, const Record *record);
bool rows_write_request(Database *database, const RowSql *sql, const StoredRequest *request);
bool rows_write_serials(Database *database, const RowSql *sql, const Serials *serials);

/* Each succeeds with null, or with zeros, if there is no such row. */
bool rows_read_record(Database *database, const RowSql *sql, JobRef ref, Record **record);
bool rows_read_request(Database *database, const RowSql *sql, JobId id, StoredRequest **request);
bool rows_read_serials(Database *database, const RowSql *sql, Serials *serials);
