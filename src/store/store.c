/* The store on SQLite: one connection writes and checkpoints, and another reads.
 *
 * SQLite takes a damaged log for one that was never committed, and drops it in silence. So after
 * each commit its serials are also written, unsynced, to a witness file. That file can only lag; if
 * it is ahead of the database, commits were lost, and it still says which ids were given out.
 */
#include "store/store.h"

#include "store/rows.h"
#include "store/salvage.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct Store {
    char *path;
    char *suspect_path; /* exists once a read has failed */
    int witness;
    RowSql *sql;
    Database *writer, *reader;
    GError *fault;
};

/* ---- Opening ---- */

typedef struct {
    Serials serials;
    int64_t check;
} Witness;

static int64_t witness_check(const Serials *serials)
{
    return ~(serials->commit ^ serials->job ^ serials->attempt ^ serials->end);
}

static Serials witness_read(const Store *store)
{
    Witness witness;
    bool sound = pread(store->witness, &witness, sizeof witness, 0) == sizeof witness &&
                 witness.check == witness_check(&witness.serials);
    return sound ? witness.serials : (Serials){0};
}

static void witness_write(const Store *store, const Serials *serials)
{
    Witness witness = {*serials, witness_check(serials)};
    /* A witness that lags does no harm. */
    G_GNUC_UNUSED ssize_t written = pwrite(store->witness, &witness, sizeof witness, 0);
}

/* Fails only if the database cannot be judged, or is not ours to judge. */
static bool examine(Store *store, const Serials *witnessed, bool *sound, GError **error)
{
    g_autoptr(Database) database = database_open(store->path, error);
    if (!database)
        return false;
    int64_t version = 0, faults = 0, commit = 0;
    database_number(database, "PRAGMA user_version", &version, NULL);
    if (!schema_is_known(version, schema_steps, error))
        return false;
    if (!database_number(database, "SELECT integrity_check != 'ok' FROM pragma_integrity_check(1)",
                         &faults, NULL)) {
        int code = sqlite3_errcode(database->handle);
        if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB && code != SQLITE_ERROR)
            return database_fail(database, error);
        faults = 1;
    }
    database_number(database, "SELECT last_commit FROM serials", &commit, NULL);
    *sound = faults == 0 && commit >= witnessed->commit &&
             !g_file_test(store->suspect_path, G_FILE_TEST_EXISTS);
    return true;
}

static bool connect_both(Store *store, Serials *serials, GError **error)
{
    static const char setup[] = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                                "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
                                "PRAGMA journal_size_limit = 8388608;";
    return (store->writer = database_open(store->path, error)) &&
           database_run(store->writer, setup, error) &&
           schema_upgrade(store->writer, schema_steps, error) &&
           (store->reader = database_open(store->path, error)) &&
           (rows_read_serials(store->reader, store->sql, serials) ||
            database_fail(store->reader, error));
}

static bool open_files(Store *store, const char *folder, Serials *serials, Damage *damage,
                       GError **error)
{
    g_autofree char *witness_path = g_build_filename(folder, "rota.witness", NULL);
    store->witness = open(witness_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->witness < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "%s", g_strerror(errno));

    Serials witnessed = witness_read(store);
    bool sound = false;
    if (!examine(store, &witnessed, &sound, error) ||
        (!sound && !salvage(store->path, &witnessed, damage, error)))
        return false;
    unlink(store->suspect_path);
    return connect_both(store, serials, error);
}

Store *store_open(const char *folder, Serials *serials, Damage *damage, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_build_filename(folder, "rota.db", NULL);
    store->suspect_path = g_strconcat(store->path, ".suspect", NULL);
    store->sql = row_sql_new();
    *damage = (Damage){0};
    if (!open_files(store, folder, serials, damage, error)) {
        g_prefix_error(error, "%s: ", store->path);
        return NULL;
    }
    return g_steal_pointer(&store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    database_close(store->reader);
    if (store->writer) /* leave one file, for whoever copies the folder */
        sqlite3_db_config(store->writer->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    database_close(store->writer);
    if (store->witness >= 0)
        close(store->witness);
    row_sql_free(store->sql);
    g_clear_error(&store->fault);
    g_free(store->path);
    g_free(store->suspect_path);
    g_free(store);
}

/* ---- Writing ---- */

/* A request begins with its id. */
static int compare_ids(const void *a, const void *b)
{
    JobId one = **(const JobId *const *)a, other = **(const JobId *const *)b;
    return (one > other) - (one < other);
}

static int compare_elements(const void *a, const void *b)
{
    return job_ref_compare(&(*(const Record *const *)a)->ref, &(*(const Record *const *)b)->ref);
}

/* Rows that go in by rising key fill each page once. */
static GPtrArray *sorted_values(GHashTable *table, GCompareFunc compare)
{
    GPtrArray *values = g_ptr_array_sized_new(g_hash_table_size(table));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, table);
    for (void *value; g_hash_table_iter_next(&iter, NULL, &value);)
        g_ptr_array_add(values, value);
    g_ptr_array_sort(values, compare);
    return values;
}

static bool write_records(Store *store, GHashTable *table)
{
    g_autoptr(GPtrArray) records = sorted_values(table, compare_elements);
    for (guint i = 0; i < records->len; i++)
        if (!rows_write_record(store->writer, store->sql, records->pdata[i]))
            return false;
    return true;
}

static bool write_requests(Store *store, GHashTable *table)
{
    static const char add_dependency[] =
        "INSERT OR IGNORE INTO dependencies SELECT id, ?2 FROM jobs WHERE id = ?1";
    g_autoptr(GPtrArray) requests = sorted_values(table, compare_ids);
    for (guint i = 0; i < requests->len; i++) {
        const StoredRequest *request = requests->pdata[i];
        if (!rows_write_request(store->writer, store->sql, request))
            return false;
        for (guint p = 0; request->parents && p < request->parents->len; p++)
            if (!statement_done(database_statement(store->writer, add_dependency, "ii",
                                                   g_array_index(request->parents, JobId, p),
                                                   request->id)))
                return false;
    }
    return true;
}

static bool write_text(Database *database, const void *digest, const void *text)
{
    static const char sql[] = "INSERT INTO texts SELECT ?1, ?2 "
                              "WHERE NOT EXISTS (SELECT 1 FROM texts WHERE digest = ?1)";
    return statement_done(database_statement(database, sql, "tt", digest, text));
}

static bool write_fact(Database *database, const void *name, const void *fact)
{
    static const char sql[] =
        "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2";
    g_autofree char *text = json_dumps(fact, JSON_COMPACT | JSON_ENCODE_ANY);
    return statement_done(database_statement(database, sql, "tt", name, text));
}

static bool clear_job(Database *database, const void *job, const void *outcome)
{
    static const char *const deletions[] = {
        "DELETE FROM jobs WHERE id = ?",         "DELETE FROM elements WHERE id = ?",
        "DELETE FROM attempts WHERE id = ?",     "DELETE FROM requests WHERE id = ?",
        "DELETE FROM dependencies WHERE id = ?",
    };
    static const char add_row[] =
        "INSERT OR IGNORE INTO outcomes VALUES (?, printf('%.*c', ?, '-'))";
    static const char set_letter[] = "UPDATE outcomes SET letters = substr(letters, 1, ?2) || "
                                     "char(?3) || substr(letters, ?2 + 2) WHERE id = ?1";
    int64_t id = *(const int64_t *)job, row = id / OUTCOMES_PER_ROW;
    int64_t letter = (unsigned char)OUTCOME_LETTERS[GPOINTER_TO_INT(outcome)];
    for (size_t i = 0; i < G_N_ELEMENTS(deletions); i++)
        if (!statement_done(database_statement(database, deletions[i], "i", id)))
            return false;
    return statement_done(
               database_statement(database, add_row, "ii", row, (int64_t)OUTCOMES_PER_ROW)) &&
           statement_done(
               database_statement(database, set_letter, "iii", row, id % OUTCOMES_PER_ROW, letter));
}

static bool write_each(Database *database, GHashTable *table,
                       bool (*write_one)(Database *, const void *, const void *))
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, table);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);)
        if (!write_one(database, key, value))
            return false;
    return true;
}

bool store_commit(Store *store, const Changes *changes, GError **error)
{
    Database *database = store->writer;
    bool clears = g_hash_table_size(changes->cleared) > 0;
    /* Clearing comes last, so that it sees every new user of a text. */
    if (statement_done(database_statement(database, "BEGIN IMMEDIATE", "")) &&
        write_records(store, changes->jobs) && write_records(store, changes->elements) &&
        write_each(database, changes->texts, write_text) &&
        write_requests(store, changes->requests) &&
        write_each(database, changes->facts, write_fact) &&
        write_each(database, changes->cleared, clear_job) &&
        (!clears || database_run(database, "PRAGMA incremental_vacuum", NULL)) &&
        rows_write_serials(database, store->sql, &changes->serials) &&
        statement_done(database_statement(database, "COMMIT", ""))) {
        witness_write(store, &changes->serials);
        return true;
    }
    database_fail(database, error);
    database_run(database, "ROLLBACK", NULL);
    return false;
}

bool store_backup(const Store *store, const char *path, GError **error)
{
    g_autoptr(Database) database = database_open(store->path, error);
    if (!database)
        return false;
    if (statement_done(database_statement(database, "VACUUM INTO ?", "t", path)))
        return true;
    database_fail(database, error);
    unlink(path);
    return false;
}

/* ---- Reading ---- */

static Database *reader(Store *store)
{
    if (sqlite3_get_autocommit(store->reader->handle))
        statement_done(database_statement(store->reader, "BEGIN", ""));
    return store->reader;
}

void store_rest(Store *store)
{
    sqlite3 *handle = store->reader->handle;
    if (sqlite3_get_autocommit(handle))
        return;
    for (sqlite3_stmt *each = NULL; (each = sqlite3_next_stmt(handle, each));)
        if (sqlite3_stmt_busy(each))
            sqlite3_reset(each);
    statement_done(database_statement(store->reader, "COMMIT", ""));
}

static void expect(Store *store, bool succeeded)
{
    if (succeeded || store->fault)
        return;
    int code = sqlite3_errcode(store->reader->handle);
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        set_error(&store->fault, ROTA_ERROR_SYSTEM, "a row makes no sense");
    else
        database_fail(store->reader, &store->fault);
    g_prefix_error(&store->fault, "%s: ", store->path);
    g_file_set_contents(store->suspect_path, "", 0, NULL);
}

const GError *store_fault(const Store *store)
{
    return store->fault;
}

static bool next_row(Store *store, sqlite3_stmt *statement)
{
    int step = sqlite3_step(statement);
    expect(store, step == SQLITE_ROW || step == SQLITE_DONE);
    return step == SQLITE_ROW;
}

/* It lasts until the next read. */
static const char *first_text(Store *store, sqlite3_stmt *statement)
{
    return next_row(store, statement) ? (const char *)sqlite3_column_text(statement, 0) : NULL;
}

Record *store_record(Store *store, JobRef ref)
{
    Record *record = NULL;
    expect(store, rows_read_record(reader(store), store->sql, ref, &record));
    return record;
}

StoredRequest *store_request(Store *store, JobId id)
{
    StoredRequest *request = NULL;
    expect(store, rows_read_request(reader(store), store->sql, id, &request));
    return request;
}

char *store_text(Store *store, const char *digest)
{
    static const char sql[] = "SELECT body FROM texts WHERE digest = ?";
    return g_strdup(first_text(store, database_statement(reader(store), sql, "t", digest)));
}

json_t *store_fact(Store *store, const char *name)
{
    static const char sql[] = "SELECT body FROM facts WHERE name = ?";
    const char *text = first_text(store, database_statement(reader(store), sql, "t", name));
    return text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
}

JobId store_job_with_key(Store *store, int64_t uid, const char *key)
{
    static const char sql[] = "SELECT id FROM requests WHERE uid = ? AND key = ?";
    sqlite3_stmt *statement = database_statement(reader(store), sql, "it", uid, key);
    return next_row(store, statement) ? (JobId)sqlite3_column_int64(statement, 0) : 0;
}

bool store_outcome(Store *store, JobId id, JobState *state)
{
    static const char sql[] = "SELECT substr(letters, ? + 1, 1) FROM outcomes WHERE id = ?";
    const char *letter =
        first_text(store, database_statement(reader(store), sql, "ii", id % OUTCOMES_PER_ROW,
                                             id / OUTCOMES_PER_ROW));
    for (*state = JOB_SUCCEEDED; letter && *state < JOB_STATE_COUNT; ++*state)
        if (OUTCOME_LETTERS[*state] == *letter)
            return true;
    return false;
}

void store_element_states(Store *store, const Record *array, uint8_t *states)
{
    static const char sql[] = "SELECT element, state FROM elements WHERE id = ?";
    sqlite3_stmt *statement = database_statement(reader(store), sql, "i", array->ref.id);
    while (next_row(store, statement)) {
        int32_t position = array_position(&array->array, sqlite3_column_int64(statement, 0));
        JobState state = JOB_LOST;
        job_state_parse((const char *)sqlite3_column_text(statement, 1), &state, NULL);
        if (position >= 0)
            states[position] = (uint8_t)state;
    }
}

GArray *store_search(Store *store, Search search, int64_t a, int64_t b, int64_t limit)
{
    static const char *const searches[SEARCH_COUNT] = {
        [SEARCH_ALL] = "SELECT id FROM jobs WHERE id > ?1 ORDER BY id LIMIT ?3",
        [SEARCH_UNFINISHED] =
            "SELECT id FROM jobs WHERE end_serial = 0 AND id > ?1 ORDER BY id LIMIT ?3",
        [SEARCH_NEWEST] = "SELECT id FROM jobs WHERE id < ?1 ORDER BY id DESC LIMIT ?3",
        [SEARCH_HISTORY] = "SELECT id FROM jobs WHERE id < ?1 "
                           "AND (+end_serial > 0 OR array_count > 0) ORDER BY id DESC LIMIT ?3",
        [SEARCH_CHILDREN] = "SELECT child FROM dependencies WHERE id = ?1 LIMIT ?3",
        [SEARCH_ENDED_SINCE] =
            "SELECT id FROM jobs WHERE end_serial > max(?1, 0) ORDER BY end_serial LIMIT ?3",
        [SEARCH_END_COMMANDS] = "SELECT id FROM jobs WHERE end_command != 0 LIMIT ?3",
        [SEARCH_EXPIRED] =
            "SELECT id FROM (SELECT id, end_serial, ended FROM jobs AS old"
            "  WHERE end_serial > 0 AND end_command = 0 AND NOT (array_count > 0 AND EXISTS ("
            "    SELECT 1 FROM dependencies CROSS JOIN jobs ON jobs.id = child"
            "    WHERE dependencies.id = old.id AND jobs.end_serial = 0))"
            "  ORDER BY end_serial LIMIT ?3) WHERE end_serial <= ?1 OR ended < ?2",
    };
    sqlite3_stmt *statement =
        database_statement(reader(store), searches[search], "iii", a, b, limit);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(JobId));
    while (next_row(store, statement)) {
        JobId id = (JobId)sqlite3_column_int64(statement, 0);
        g_array_append_val(ids, id);
    }
    return ids;
}
