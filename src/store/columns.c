#include "store/columns.h"

/* In `pattern`, each `@` stands for a column's name. */
static char *column_list(const Column *columns, int most, const char *pattern)
{
    GString *list = g_string_new(nullptr);
    for (int i = 0; i < most && columns[i].name; i++) {
        g_string_append(g_string_append(list, i > 0 ? ", " : ""), pattern);
        g_string_replace(list, "@", columns[i].name, 0);
    }
    return g_string_free(list, FALSE);
}

char *columns_select(const Column *columns, const char *table, const char *condition)
{
    g_autofree char *names = column_list(columns, CELLS_MAX, "\"@\"");
    return g_strdup_printf("SELECT %s FROM %s WHERE %s", names, table, condition);
}

char *columns_upsert(const Column *columns, const char *table, int key_count)
{
    g_autofree char *names = column_list(columns, CELLS_MAX, "\"@\"");
    g_autofree char *parameters = column_list(columns, CELLS_MAX, "?");
    g_autofree char *keys = column_list(columns, key_count, "\"@\"");
    g_autofree char *updates =
        column_list(columns + key_count, CELLS_MAX, "\"@\" = excluded.\"@\"");
    return g_strdup_printf("INSERT INTO %s (%s) VALUES (%s) ON CONFLICT (%s) DO UPDATE SET %s",
                           table, names, parameters, keys, updates);
}

/* The text of JSON is the caller's to free. */
static Cell make_cell(ColumnType type, const void *value)
{
    switch (type) {
    case COLUMN_INT32:
        return number_cell(*(const int32_t *)value);
    case COLUMN_BOOL:
        return number_cell(*(const bool *)value);
    case COLUMN_INT64:
    case COLUMN_BOUND:
        return type == COLUMN_BOUND && *(const int64_t *)value == NO_LIMIT
                   ? text_cell(nullptr)
                   : number_cell(*(const int64_t *)value);
    case COLUMN_STATE:
        return text_cell(job_state_name(*(const JobState *)value));
    case COLUMN_JSON:
        return text_cell(*(json_t *const *)value ? json_dumps(*(json_t *const *)value, JSON_COMPACT)
                                                 : nullptr);
    default:
        return text_cell(*(char *const *)value);
    }
}

bool columns_write(const Column *columns, Database *database, const char *sql, const void *row)
{
    Cell cells[CELLS_MAX];
    int count = 0;
    do
        cells[count] = make_cell(columns[count].type, (const char *)row + columns[count].offset);
    while (columns[++count].name);
    bool written = database_write_cells(database, sql, cells, count);
    for (int i = 0; i < count; i++)
        if (columns[i].type == COLUMN_JSON)
            free((char *)cells[i].text);
    return written;
}

static bool read_cell(const Cell *cell, ColumnType type, void *value)
{
    switch (type) {
    case COLUMN_INT32:
        *(int32_t *)value = (int32_t)cell->number;
        break;
    case COLUMN_BOOL:
        *(bool *)value = cell->number != 0;
        break;
    case COLUMN_INT64:
    case COLUMN_BOUND:
        *(int64_t *)value = cell->kind == CELL_NULL ? NO_LIMIT : cell->number;
        break;
    case COLUMN_STATE:
        return cell->text && job_state_parse(cell->text, value, nullptr);
    case COLUMN_TEXT:
        *(char **)value = g_strdup(cell->text);
        break;
    case COLUMN_BORROWED:
        *(const char **)value = cell->text;
        break;
    case COLUMN_JSON:
        *(json_t **)value = cell->text ? json_loads(cell->text, 0, nullptr) : nullptr;
        return !cell->text || *(json_t **)value;
    }
    return true;
}

bool columns_read(const Column *columns, Database *database, void *row)
{
    Cell cells[CELLS_MAX];
    int count = database_row(database, cells);
    bool sound = true;
    for (int i = 0; i < count; i++)
        sound &= read_cell(&cells[i], columns[i].type, (char *)row + columns[i].offset);
    return sound;
}
