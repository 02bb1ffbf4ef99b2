#include "store/sqlite.h"

enum { BUSY_TIMEOUT_MS = 10000 };

typedef struct {
    Database base;
    sqlite3 *handle;
    GHashTable *statements; /* by the address of their text */
    sqlite3_stmt *current;  /* null if it could not be prepared */
    char *undone_by;        /* the error that a rollback has wiped out, until the next statement */
} Sqlite;

sqlite3 *sqlite_handle(Database *database)
{
    return ((Sqlite *)database)->handle;
}

static char *trouble(Database *database)
{
    Sqlite *sqlite = (Sqlite *)database;
    int code = sqlite3_errcode(sqlite->handle);
    if (sqlite->undone_by)
        return g_strdup(sqlite->undone_by);
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return nullptr;
    if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return g_strdup_printf("%s (%s)", sqlite3_errmsg(sqlite->handle),
                               g_strerror(sqlite3_system_errno(sqlite->handle)));
    return g_strdup(code == SQLITE_FULL ? "the disk is full" : sqlite3_errmsg(sqlite->handle));
}

static void end_statement(Sqlite *sqlite)
{
    sqlite3_reset(g_steal_pointer(&sqlite->current));
    g_clear_pointer(&sqlite->undone_by, g_free);
}

static void start(Database *database, const char *sql, const Cell *cells, int count)
{
    Sqlite *sqlite = (Sqlite *)database;
    end_statement(sqlite);
    sqlite3_stmt *statement = g_hash_table_lookup(sqlite->statements, sql);
    if (!statement) {
        if (sqlite3_prepare_v2(sqlite->handle, sql, -1, &statement, nullptr) != SQLITE_OK)
            return;
        g_hash_table_insert(sqlite->statements, (char *)sql, statement);
    }
    for (int i = 0; i < count; i++) {
        if (cells[i].kind == CELL_NUMBER)
            sqlite3_bind_int64(statement, i + 1, cells[i].number);
        else
            sqlite3_bind_text(statement, i + 1, cells[i].text, -1, SQLITE_STATIC);
    }
    sqlite->current = statement;
}

static Step step(Database *database)
{
    int code = sqlite3_step(((Sqlite *)database)->current);
    return code == SQLITE_ROW ? STEP_ROW : code == SQLITE_DONE ? STEP_DONE : STEP_FAILED;
}

static int read_row(Database *database, Cell *cells)
{
    sqlite3_stmt *statement = ((Sqlite *)database)->current;
    int count = MIN(sqlite3_column_count(statement), CELLS_MAX);
    for (int i = 0; i < count; i++) {
        sqlite3_value *value = sqlite3_column_value(statement, i);
        cells[i] = sqlite3_value_type(value) == SQLITE_INTEGER
                       ? number_cell(sqlite3_value_int64(value))
                       : text_cell((const char *)sqlite3_value_text(value));
    }
    return count;
}

static bool run(Database *database, const char *script)
{
    end_statement((Sqlite *)database);
    return sqlite3_exec(sqlite_handle(database), script, nullptr, nullptr, nullptr) == SQLITE_OK;
}

static bool begin(Database *database)
{
    return database_write(database, "BEGIN IMMEDIATE", "");
}

static bool end(Database *database, bool keep)
{
    if (keep && database_write(database, "COMMIT", ""))
        return true;
    char *cause = trouble(database);
    run(database, "ROLLBACK");
    ((Sqlite *)database)->undone_by = cause;
    return false;
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void close_file(Database *database)
{
    Sqlite *sqlite = (Sqlite *)database;
    g_hash_table_unref(sqlite->statements);
    sqlite3_close(sqlite->handle);
    g_free(sqlite->undone_by);
    g_free(sqlite);
}

static const Driver driver = {
    .start = start,
    .step = step,
    .read = read_row,
    .run = run,
    .begin = begin,
    .end = end,
    .trouble = trouble,
    .close = close_file,
    .adapt_schema = g_strdup,
    .get_version = "PRAGMA user_version",
    .set_version = "PRAGMA user_version = ",
};

Database *sqlite_open(const char *path, GError **error)
{
    Sqlite *sqlite = g_new(Sqlite, 1);
    *sqlite = (Sqlite){{&driver},
                       .statements = g_hash_table_new_full(nullptr, nullptr, nullptr, finalize)};
    g_autoptr(Database) database = &sqlite->base;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &sqlite->handle, flags, nullptr) != SQLITE_OK) {
        database_fail(database, error);
        return nullptr;
    }
    sqlite3_busy_timeout(sqlite->handle, BUSY_TIMEOUT_MS);
    sqlite3_db_config(sqlite->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    return g_steal_pointer(&database);
}
