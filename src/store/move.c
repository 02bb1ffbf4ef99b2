#include "store/move.h"

#include "store/file.h"
#include "store/postgres.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Interned, like every text here, since a connection knows a statement by its address. */
static const char *insert_sql(const char *table, int column_count)
{
    g_autoptr(GString) sql = g_string_new(nullptr);
    g_string_printf(sql, "INSERT INTO %s VALUES (?", table);
    for (int i = 1; i < column_count; i++)
        g_string_append(sql, ", ?");
    return g_intern_string(g_string_append_c(sql, ')')->str);
}

static bool copy_table(Database *from, Database *to, const char *table, GError **error)
{
    g_autofree char *select = g_strconcat("SELECT * FROM ", table, nullptr);
    database_query(from, g_intern_string(select), "");
    Step step;
    for (const char *insert = nullptr; (step = database_step(from)) == STEP_ROW;) {
        Cell cells[CELLS_MAX];
        int count = database_row(from, cells);
        insert = insert ? insert : insert_sql(table, count);
        if (!database_write_cells(to, insert, cells, count))
            return database_fail(to, error);
    }
    return step == STEP_DONE || database_fail(from, error);
}

static bool copy_all(Database *from, Database *to, GError **error)
{
    static const char *const tables[] = {"serials",  "facts",        "jobs",
                                         "elements", "attempts",     "texts",
                                         "requests", "dependencies", "outcomes"};
    if (!database_begin(to))
        return database_end(to, false, error);
    bool copied = true;
    for (size_t i = 0; copied && i < G_N_ELEMENTS(tables); i++)
        copied = copy_table(from, to, tables[i], error);
    return database_end(to, copied, copied ? error : nullptr);
}

static bool copy_file(const char *folder, Database *target, Damage *damage, GError **error)
{
    int witness = -1;
    Database *source = file_open(folder, &witness, damage, error);
    bool copied = source && copy_all(source, target, error);
    file_close(source);
    if (witness >= 0)
        close(witness);
    return copied;
}

bool move_from_file(const char *folder, Database *target, Damage *damage, GError **error)
{
    g_autofree char *path = g_build_filename(folder, FILE_NAME, nullptr);
    g_autofree char *moved = g_strconcat(path, ".moved", nullptr);
    int64_t is_used = 0;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    if (!database_number(target, "SELECT count(*) FROM serials", &is_used, error))
        return false;
    if (is_used)
        return fail(error, ROTA_ERROR_REFUSED,
                    "it holds a queue, and so does %s: name an empty database to have that file "
                    "moved there, or else rename the file",
                    path);
    return copy_file(folder, target, damage, error) &&
           (rename(path, moved) == 0 ||
            fail(error, ROTA_ERROR_SYSTEM, "%s: %s", moved, g_strerror(errno)));
}

bool move_to_file(const char *url, const char *path, GError **error)
{
    g_autoptr(Database) source = postgres_open(url, error);
    g_autoptr(Database) target = source ? file_create(path, error) : nullptr;
    return target && database_run(source, "BEGIN ISOLATION LEVEL REPEATABLE READ", error) &&
           copy_all(source, target, error);
}
