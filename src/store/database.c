#include "store/database.h"

void database_close(Database *database)
{
    if (database)
        database->driver->close(database);
}

bool database_fail(Database *database, GError **error)
{
    g_autofree char *trouble = database->driver->trouble(database);
    return fail(error, ROTA_ERROR_SYSTEM, "%s", trouble ? trouble : "a row makes no sense");
}

bool database_run(Database *database, const char *script, GError **error)
{
    return database->driver->run(database, script) || database_fail(database, error);
}

static void start_with(Database *database, const char *sql, const char *types, va_list arguments)
{
    Cell cells[CELLS_MAX];
    int count = 0;
    for (; types[count]; count++)
        cells[count] = types[count] == 'i' ? number_cell(va_arg(arguments, int64_t))
                                           : text_cell(va_arg(arguments, const char *));
    database->driver->start(database, sql, cells, count);
}

void database_query(Database *database, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    start_with(database, sql, types, arguments);
    va_end(arguments);
}

Step database_step(Database *database)
{
    return database->driver->step(database);
}

int database_row(Database *database, Cell cells[CELLS_MAX])
{
    return database->driver->read(database, cells);
}

bool database_number(Database *database, const char *sql, int64_t *number, GError **error)
{
    Cell cells[CELLS_MAX];
    database_query(database, sql, "");
    Step step = database_step(database);
    *number = step == STEP_ROW && database_row(database, cells) ? cells[0].number : 0;
    while (step == STEP_ROW)
        step = database_step(database);
    return step == STEP_DONE || database_fail(database, error);
}

bool database_begin(Database *database)
{
    return database->driver->begin(database);
}

bool database_write(Database *database, const char *sql, const char *types, ...)
{
    va_list arguments;
    va_start(arguments, types);
    start_with(database, sql, types, arguments);
    va_end(arguments);
    return database_step(database) == STEP_DONE;
}

bool database_write_cells(Database *database, const char *sql, const Cell *cells, int count)
{
    database->driver->start(database, sql, cells, count);
    return database_step(database) == STEP_DONE;
}

bool database_end(Database *database, bool keep, GError **error)
{
    return database->driver->end(database, keep) || database_fail(database, error);
}
