/* sql.h - SQLite connections, and rows to and from structures. Private to the store. */
#pragma once

#include "store/record.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

typedef struct {
    sqlite3 *handle;
    GHashTable *statements; /* by the address of their text */
} Database;

/* Closing never folds the log into the file, so a damaged pair stays as it was found. */
Database *database_open(const char *path, GError **error);
void database_close(Database *database); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* Fails with the connection's last error. */
bool database_fail(Database *database, GError **error);

bool database_run(Database *database, const char *sql, GError **error);

/* The first value that `sql` gives; 0 if it gives no row. */
bool database_number(Database *database, const char *sql, int64_t *number, GError **error);

/* Prepared once and reset for each use; `sql` must outlive the connection. Each letter of `types`
 * binds an argument: `i` an int64_t, `t` text that outlives the use. NULL if it cannot be prepared,
 * which SQLite's own calls then report as a failure. */
sqlite3_stmt *database_statement(Database *database, const char *sql, const char *types, ...);

/* Runs a statement that gives no rows. */
bool statement_done(sqlite3_stmt *statement);

typedef enum {
    COLUMN_INT64,
    COLUMN_INT32,
    COLUMN_BOOL,
    COLUMN_BOUND,    /* an int64_t; TIME_NEVER and NO_LIMIT are NULL */
    COLUMN_STATE,    /* a JobState, by name */
    COLUMN_TEXT,     /* read as a copy */
    COLUMN_BORROWED, /* text that is read as a pointer into the statement's row */
    COLUMN_JSON,
} ColumnType;

/* A list of columns ends with a NULL name. */
typedef struct {
    const char *name;
    ColumnType type;
    size_t offset;
} Column;

/* "SELECT a, b FROM table WHERE condition" and "REPLACE INTO table (a, b) VALUES (?, ?)". */
char *columns_select(const Column *columns, const char *table, const char *condition);
char *columns_replace(const Column *columns, const char *table);

void columns_bind(const Column *columns, sqlite3_stmt *statement, const void *row);

/* Fills in every column, and is false if one makes no sense. */
bool columns_read(const Column *columns, sqlite3_stmt *statement, void *row);
