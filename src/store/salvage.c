#include "store/salvage.h"

#include "store/file.h"
#include "store/rows.h"
#include "store/schema.h"
#include "store/sqlite.h"

#include <errno.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

enum {
    UNKNOWN_SERIALS_MARGIN = 1000000, /* ids are skipped when nothing says which were used */
    RANGES_NAMED = 20,
};

/* Each is walked by an integer key, so that the walk can go on past a page that cannot be read. */
static const struct {
    const char *name, *key;
    bool records_launches;
} tables[] = {
    {"facts", "rowid", true},      {"jobs", "id", false},     {"elements", "id", true},
    {"attempts", "id", false},     {"texts", "rowid", false}, {"requests", "id", false},
    {"dependencies", "id", false}, {"outcomes", "id", false},
};

static const char drop_incomplete_jobs[] =
    "DELETE FROM requests WHERE id NOT IN (SELECT id FROM jobs)"
    "  OR surroundings NOT IN (SELECT digest FROM texts)"
    "  OR (script IS NOT NULL AND script NOT IN (SELECT digest FROM texts));"
    "DELETE FROM jobs WHERE id NOT IN (SELECT id FROM requests);"
    "DELETE FROM elements WHERE id NOT IN (SELECT id FROM jobs);"
    "DELETE FROM attempts WHERE id NOT IN (SELECT id FROM jobs);"
    "DELETE FROM dependencies WHERE id NOT IN (SELECT id FROM jobs);";

static sqlite3_stmt *prepare(Database *database, const char *sql)
{
    sqlite3_stmt *statement = nullptr;
    sqlite3_prepare_v2(sqlite_handle(database), sql, -1, &statement, nullptr);
    return statement;
}

static sqlite3_stmt *prepare_insert(Database *database, const char *table, int column_count)
{
    g_autoptr(GString) sql = g_string_new(nullptr);
    g_string_printf(sql, "INSERT INTO %s VALUES (?", table);
    for (int i = 1; i < column_count; i++)
        g_string_append(sql, ", ?");
    return prepare(database, g_string_append_c(sql, ')')->str);
}

/* The new table's constraints turn away rows that are unsound. True if every row came over. */
static bool copy_table(Database *old, Database *new, const char *table, const char *key,
                       int64_t last_key)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT *, %s FROM %s WHERE %s >= ? ORDER BY %s", key, table, key, key);
    g_autoptr(sqlite3_stmt) select = prepare(old, sql);
    if (!select)
        return false;
    int column_count = sqlite3_column_count(select) - 1;
    g_autoptr(sqlite3_stmt) insert = prepare_insert(new, table, column_count);

    bool whole = true;
    for (int64_t from = 0; from <= last_key; from++) {
        sqlite3_reset(select);
        sqlite3_bind_int64(select, 1, from);
        int step;
        while ((step = sqlite3_step(select)) == SQLITE_ROW) {
            for (int i = 0; i < column_count; i++)
                sqlite3_bind_value(insert, i + 1, sqlite3_column_value(select, i));
            whole &= sqlite3_step(insert) == SQLITE_DONE;
            sqlite3_reset(insert);
            from = CLAMP(sqlite3_column_int64(select, column_count), from, last_key);
        }
        if (step == SQLITE_DONE)
            return whole;
        whole = false;
    }
    return false;
}

/* Drops the jobs that cannot be read back, and names each id of which nothing is left. */
static char *describe_losses(Database *new, const RowSql *sql, int64_t last_job)
{
    static const char has_outcome[] = "SELECT 1 FROM outcomes WHERE id = ? "
                                      "AND substr(letters, ? + 1, 1) != '-'";
    g_autoptr(GString) ranges = g_string_new(nullptr);
    int64_t range_count = 0, first_lost = 0;
    for (int64_t id = 1; id <= last_job + 1; id++) {
        g_autoptr(Record) record = nullptr;
        if (!rows_read_record(new, sql, JOB_REF(id), &record))
            database_write(new, "DELETE FROM jobs WHERE id = ?", "i", id);
        database_query(new, has_outcome, "ii", id / OUTCOMES_PER_ROW, id % OUTCOMES_PER_ROW);
        bool is_lost = id <= last_job && !record && database_step(new) != STEP_ROW;
        if (is_lost && !first_lost)
            first_lost = id;
        if (is_lost || !first_lost)
            continue;
        if (++range_count <= RANGES_NAMED) {
            g_string_append_printf(ranges, "%s%" G_GINT64_FORMAT, range_count > 1 ? ", " : "",
                                   first_lost);
            if (id - 1 > first_lost)
                g_string_append_printf(ranges, "-%" G_GINT64_FORMAT, id - 1);
        }
        first_lost = 0;
    }
    if (range_count == 0)
        return g_strdup("no job was lost");
    return g_strdup_printf("these jobs were lost: %s%s", ranges->str,
                           range_count > RANGES_NAMED ? " and more" : "");
}

/* Raises `serials` to the old database's. True if launches were made that it does not record. */
static bool recover_serials(Database *old, const RowSql *sql, Serials *serials)
{
    Serials stored = {};
    rows_read_serials(old, sql, &stored);
    if (stored.commit > serials->commit)
        *serials = stored;
    if (serials->commit == 0) {
        int64_t highest = 0;
        database_number(old, "SELECT max(id) FROM jobs", &highest, nullptr);
        highest = CLAMP(highest, 0, INT32_MAX) + UNKNOWN_SERIALS_MARGIN;
        *serials = (Serials){1, highest, g_get_real_time(), highest};
    }
    return stored.attempt < serials->attempt;
}

static char *rebuild(const char *path, const char *new_path, Serials *serials, bool *may_repeat,
                     GError **error)
{
    g_autoptr(Database) old = sqlite_open(path, error);
    g_autoptr(Database) new = old ? file_create(new_path, error) : nullptr;
    if (!new || !database_run(new, "BEGIN", error))
        return nullptr;
    /* This lets SQLite read a file that is shorter than its header says. */
    database_run(old, "PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON", nullptr);

    g_autoptr(RowSql) sql = row_sql_new();
    *may_repeat = recover_serials(old, sql, serials);
    int64_t last_key = 2 * serials->job + 100; /* a job brings at most two texts */
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        if (!copy_table(old, new, tables[i].name, tables[i].key, last_key))
            *may_repeat |= tables[i].records_launches && serials->attempt > 0;
        if (sqlite3_get_autocommit(sqlite_handle(new))) {
            set_error(error, ROTA_ERROR_SYSTEM, "the disk is full or failing");
            return nullptr;
        }
    }
    if (!database_run(new, drop_incomplete_jobs, error))
        return nullptr;
    g_autofree char *losses = describe_losses(new, sql, serials->job);
    if (!rows_write_serials(new, sql, serials)) {
        database_fail(new, error);
        return nullptr;
    }
    return database_run(new, "COMMIT", error) ? g_steal_pointer(&losses) : nullptr;
}

/* The old file and its log get second names before anything is taken away. */
static bool swap_in(const char *path, const char *new_path, const char *kept, GError **error)
{
    g_autofree char *log = g_strconcat(path, "-wal", nullptr);
    g_autofree char *kept_log = g_strconcat(kept, "-wal", nullptr);
    g_autofree char *log_index = g_strconcat(path, "-shm", nullptr);
    unlink(log_index);
    if (link(path, kept) < 0 || (rename(log, kept_log) < 0 && errno != ENOENT) ||
        rename(new_path, path) < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "%s: %s", kept, g_strerror(errno));
    return true;
}

bool salvage(const char *path, Serials *witnessed, Damage *damage, GError **error)
{
    g_autofree char *new_path = g_strconcat(path, ".new", nullptr);
    g_autofree char *kept = nullptr;
    for (int number = 1; !kept || g_file_test(kept, G_FILE_TEST_EXISTS); number++) {
        g_free(kept);
        kept = g_strdup_printf("%s.damaged-%d", path, number);
    }
    g_autofree char *losses = rebuild(path, new_path, witnessed, &damage->may_repeat, error);
    if (!losses || !swap_in(path, new_path, kept, error)) {
        g_prefix_error(error, "it is damaged, and cannot be salvaged now: ");
        return false;
    }
    damage->report = g_strdup_printf(
        "the database was damaged or out of date, and is kept as %s; all that was sound has been "
        "salvaged, and %s",
        kept, losses);
    return true;
}
