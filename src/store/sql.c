#include "store/sql.h"

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

Database *database_open(const char *path, GError **error)
{
    g_autoptr(Database) database = g_new0(Database, 1);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &database->handle, flags, NULL) != SQLITE_OK) {
        database_fail(database, error);
        return NULL;
    }
    sqlite3_busy_timeout(database->handle, 10 * SECOND);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return g_steal_pointer(&database);
}

void database_close(Database *database)
{
    if (!database)
        return;
    g_hash_table_unref(database->statements);
    sqlite3_close(database->handle);
    g_free(database);
}

bool database_fail(Database *database, GError **error)
{
    sqlite3 *handle = database->handle;
    int code = sqlite3_errcode(handle);
    if (code == SQLITE_FULL)
        return fail(error, ROTA_ERROR_SYSTEM, "the disk is full");
    if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return fail(error, ROTA_ERROR_SYSTEM, "%s (%s)", sqlite3_errmsg(handle),
                    g_strerror(sqlite3_system_errno(handle)));
    return fail(error, ROTA_ERROR_SYSTEM, "%s", sqlite3_errmsg(handle));
}

bool database_run(Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
           database_fail(database, error);
}

bool database_number(Database *database, const char *sql, int64_t *number, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK)
        return database_fail(database, error);
    int step = sqlite3_step(statement);
    *number = step == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return step == SQLITE_ROW || step == SQLITE_DONE || database_fail(database, error);
}

sqlite3_stmt *database_statement(Database *database, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (statement)
        sqlite3_reset(statement);
    else if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(database->statements, (char *)sql, statement);

    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 'i')
            sqlite3_bind_int64(statement, i + 1, va_arg(arguments, int64_t));
        else
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, char *), -1, SQLITE_STATIC);
    }
    va_end(arguments);
    return statement;
}

bool statement_done(sqlite3_stmt *statement)
{
    return sqlite3_step(statement) == SQLITE_DONE;
}

static char *column_list(const Column *columns, bool as_parameters)
{
    GString *list = g_string_new(NULL);
    for (const Column *column = columns; column->name; column++)
        g_string_append_printf(list, "%s%s", column == columns ? "" : ", ",
                               as_parameters ? "?" : column->name);
    return g_string_free(list, FALSE);
}

char *columns_select(const Column *columns, const char *table, const char *condition)
{
    g_autofree char *names = column_list(columns, false);
    return g_strdup_printf("SELECT %s FROM %s WHERE %s", names, table, condition);
}

char *columns_replace(const Column *columns, const char *table)
{
    g_autofree char *names = column_list(columns, false);
    g_autofree char *parameters = column_list(columns, true);
    return g_strdup_printf("REPLACE INTO %s (%s) VALUES (%s)", table, names, parameters);
}

static void bind_value(sqlite3_stmt *statement, int place, ColumnType type, const void *value)
{
    switch (type) {
    case COLUMN_INT32:
        sqlite3_bind_int(statement, place, *(const int32_t *)value);
        break;
    case COLUMN_BOOL:
        sqlite3_bind_int(statement, place, *(const bool *)value);
        break;
    case COLUMN_INT64:
    case COLUMN_BOUND:
        if (type == COLUMN_BOUND && *(const int64_t *)value == NO_LIMIT)
            sqlite3_bind_null(statement, place);
        else
            sqlite3_bind_int64(statement, place, *(const int64_t *)value);
        break;
    case COLUMN_STATE:
        sqlite3_bind_text(statement, place, job_state_name(*(const JobState *)value), -1,
                          SQLITE_STATIC);
        break;
    case COLUMN_TEXT:
    case COLUMN_BORROWED:
        sqlite3_bind_text(statement, place, *(char *const *)value, -1, SQLITE_STATIC);
        break;
    case COLUMN_JSON: {
        const json_t *json = *(json_t *const *)value;
        sqlite3_bind_text(statement, place, json ? json_dumps(json, JSON_COMPACT) : NULL, -1, free);
    }
    }
}

void columns_bind(const Column *columns, sqlite3_stmt *statement, const void *row)
{
    for (int i = 0; columns[i].name; i++)
        bind_value(statement, i + 1, columns[i].type, (const char *)row + columns[i].offset);
}

static bool read_value(sqlite3_value *source, ColumnType type, void *value)
{
    const char *text = type >= COLUMN_STATE ? (const char *)sqlite3_value_text(source) : NULL;
    switch (type) {
    case COLUMN_INT32:
        *(int32_t *)value = sqlite3_value_int(source);
        break;
    case COLUMN_BOOL:
        *(bool *)value = sqlite3_value_int(source) != 0;
        break;
    case COLUMN_INT64:
    case COLUMN_BOUND:
        *(int64_t *)value =
            sqlite3_value_type(source) == SQLITE_NULL ? NO_LIMIT : sqlite3_value_int64(source);
        break;
    case COLUMN_STATE:
        return text && job_state_parse(text, value, NULL);
    case COLUMN_TEXT:
        *(char **)value = g_strdup(text);
        break;
    case COLUMN_BORROWED:
        *(const char **)value = text;
        break;
    case COLUMN_JSON:
        *(json_t **)value = text ? json_loads(text, 0, NULL) : NULL;
        return !text || *(json_t **)value;
    }
    return true;
}

bool columns_read(const Column *columns, sqlite3_stmt *statement, void *row)
{
    bool sound = true;
    for (int i = 0; columns[i].name; i++)
        sound &= read_value(sqlite3_column_value(statement, i), columns[i].type,
                            (char *)row + columns[i].offset);
    return sound;
}
