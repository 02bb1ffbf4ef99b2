/* One connection writes, and another reads. */
#include "store/store.h"

#include "store/file.h"
#include "store/move.h"
#include "store/postgres.h"
#include "store/rows.h"
#include "store/schema.h"
#include "store/sqlite.h"

#include <unistd.h>

struct Lead {
    char *url;
    Database *connection;
    LossHandler *on_loss;
};

struct Store {
    char *folder;
    char *url;  /* null for SQLite */
    char *name; /* for messages, and so with no password */
    int witness;
    RowSql *sql;
    Database *writer, *reader;
    bool is_reading;
    GError *fault;
};

/* ---- Opening ---- */

Lead *lead_new(const char *url, LossHandler *on_loss)
{
    return g_memdup2(&(Lead){g_strdup(url), nullptr, on_loss}, sizeof(Lead));
}

void lead_free(Lead *lead)
{
    if (!lead)
        return;
    database_close(lead->connection);
    g_free(lead->url);
    g_free(lead);
}

bool lead_try(Lead *lead, GError **error)
{
    bool leads = false;
    if (!lead->connection)
        lead->connection = postgres_open(lead->url, error);
    if (lead->connection && !postgres_try_lead(lead->connection, &leads, error))
        g_clear_pointer(&lead->connection, database_close);
    return leads && lead->connection;
}

static bool open_server(Store *store, Lead *lead, Damage *damage, GError **error)
{
    store->url = g_strdup(lead->url);
    store->name = g_strdup("PostgreSQL");
    store->writer = g_steal_pointer(&lead->connection);
    if (!schema_upgrade(store->writer, schema_steps, error) ||
        !move_from_file(store->folder, store->writer, damage, error) ||
        !(store->reader = postgres_open(store->url, error)))
        return false;
    postgres_watch(store->writer, lead->on_loss);
    postgres_watch(store->reader, lead->on_loss);
    return true;
}

static bool open_file(Store *store, Damage *damage, GError **error)
{
    store->name = g_build_filename(store->folder, FILE_NAME, nullptr);
    return (store->writer = file_open(store->folder, &store->witness, damage, error)) &&
           (store->reader = sqlite_open(store->name, error));
}

static Database *reader(Store *store);

Store *store_open(const char *folder, Lead *lead, Serials *serials, Damage *damage, GError **error)
{
    g_autoptr(Store) store = g_new(Store, 1);
    *store = (Store){g_strdup(folder), .witness = -1, .sql = row_sql_new()};
    *damage = (Damage){};
    if (!(lead ? open_server(store, lead, damage, error) : open_file(store, damage, error)) ||
        !(rows_read_serials(reader(store), store->sql, serials) ||
          database_fail(store->reader, error))) {
        g_prefix_error(error, "%s: ", store->name);
        return nullptr;
    }
    store_rest(store);
    return g_steal_pointer(&store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    database_close(store->reader);
    (store->url ? database_close : file_close)(store->writer);
    if (store->witness >= 0)
        close(store->witness);
    row_sql_free(store->sql);
    g_clear_error(&store->fault);
    g_free(store->folder);
    g_free(store->url);
    g_free(store->name);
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
    for (void *value; g_hash_table_iter_next(&iter, nullptr, &value);)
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
        "INSERT INTO dependencies SELECT id, ?2 FROM jobs WHERE id = ?1 ON CONFLICT DO NOTHING";
    g_autoptr(GPtrArray) requests = sorted_values(table, compare_ids);
    for (guint i = 0; i < requests->len; i++) {
        const StoredRequest *request = requests->pdata[i];
        if (!rows_write_request(store->writer, store->sql, request))
            return false;
        for (guint p = 0; request->parents && p < request->parents->len; p++)
            if (!database_write(store->writer, add_dependency, "ii",
                                g_array_index(request->parents, JobId, p), request->id))
                return false;
    }
    return true;
}

static bool write_text(Database *database, const void *digest, const void *text)
{
    static const char sql[] = "INSERT INTO texts SELECT ?1, ?2 "
                              "WHERE NOT EXISTS (SELECT 1 FROM texts WHERE digest = ?1)";
    return database_write(database, sql, "tt", digest, text);
}

static bool write_fact(Database *database, const void *name, const void *fact)
{
    static const char sql[] =
        "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET body = ?2";
    g_autofree char *text = json_dumps(fact, JSON_COMPACT | JSON_ENCODE_ANY);
    return database_write(database, sql, "tt", name, text);
}

static bool clear_job(Database *database, const void *job, const void *outcome)
{
    static const char *const deletions[] = {
        "DELETE FROM jobs WHERE id = ?",         "DELETE FROM elements WHERE id = ?",
        "DELETE FROM attempts WHERE id = ?",     "DELETE FROM requests WHERE id = ?",
        "DELETE FROM dependencies WHERE id = ?",
    };
    static const char set_letter[] =
        "INSERT INTO outcomes VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET letters ="
        " substr(outcomes.letters, 1, CAST(?3 AS INT)) || substr(?2, CAST(?3 AS INT) + 1, 1) ||"
        " substr(outcomes.letters, CAST(?3 AS INT) + 2)";
    int64_t id = *(const int64_t *)job, place = id % OUTCOMES_PER_ROW;
    g_autofree char *letters = g_strnfill(OUTCOMES_PER_ROW, '-');
    letters[place] = OUTCOME_LETTERS[GPOINTER_TO_INT(outcome)];
    for (size_t i = 0; i < G_N_ELEMENTS(deletions); i++)
        if (!database_write(database, deletions[i], "i", id))
            return false;
    return database_write(database, set_letter, "iti", id / OUTCOMES_PER_ROW, letters, place);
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
    bool shrinks = !store->url && g_hash_table_size(changes->cleared) > 0;
    /* Clearing comes last, so that it sees every new user of a text. */
    bool written = database_begin(database) && write_records(store, changes->jobs) &&
                   write_records(store, changes->elements) &&
                   write_each(database, changes->texts, write_text) &&
                   write_requests(store, changes->requests) &&
                   write_each(database, changes->facts, write_fact) &&
                   write_each(database, changes->cleared, clear_job) &&
                   (!shrinks || database_run(database, "PRAGMA incremental_vacuum", nullptr)) &&
                   rows_write_serials(database, store->sql, &changes->serials);
    if (!database_end(database, written, error))
        return false;
    if (!store->url)
        file_witness(store->witness, &changes->serials);
    return true;
}

static bool copy_file(const char *from, const char *to, GError **error)
{
    g_autoptr(Database) database = sqlite_open(from, error);
    return database &&
           (database_write(database, "VACUUM INTO ?", "t", to) || database_fail(database, error));
}

bool store_backup(const Store *store, const char *path, GError **error)
{
    if (store->url ? move_to_file(store->url, path, error) : copy_file(store->name, path, error))
        return true;
    unlink(path);
    return false;
}

/* ---- Reading ---- */

/* In a file, a run of reads shares one lock. On a server that would only add round trips. */
static Database *reader(Store *store)
{
    if (!store->is_reading && !store->url)
        store->is_reading = database_write(store->reader, "BEGIN", "");
    return store->reader;
}

void store_rest(Store *store)
{
    if (store->is_reading)
        database_write(store->reader, "COMMIT", "");
    store->is_reading = false;
}

static void expect(Store *store, bool succeeded)
{
    if (succeeded || store->fault)
        return;
    database_fail(store->reader, &store->fault);
    g_prefix_error(&store->fault, "%s: ", store->name);
    if (!store->url)
        file_suspect(store->folder);
}

const GError *store_fault(const Store *store)
{
    return store->fault;
}

static bool next_row(Store *store, Cell cells[CELLS_MAX])
{
    Step step = database_step(store->reader);
    expect(store, step != STEP_FAILED);
    return step == STEP_ROW && database_row(store->reader, cells) > 0;
}

/* It lasts until the next read. */
static Cell first_cell(Store *store)
{
    Cell cells[CELLS_MAX];
    return next_row(store, cells) ? cells[0] : text_cell(nullptr);
}

Record *store_record(Store *store, JobRef ref)
{
    Record *record = nullptr;
    expect(store, rows_read_record(reader(store), store->sql, ref, &record));
    return record;
}

StoredRequest *store_request(Store *store, JobId id)
{
    StoredRequest *request = nullptr;
    expect(store, rows_read_request(reader(store), store->sql, id, &request));
    return request;
}

char *store_text(Store *store, const char *digest)
{
    static const char sql[] = "SELECT body FROM texts WHERE digest = ?";
    database_query(reader(store), sql, "t", digest);
    return g_strdup(first_cell(store).text);
}

json_t *store_fact(Store *store, const char *name)
{
    static const char sql[] = "SELECT body FROM facts WHERE name = ?";
    database_query(reader(store), sql, "t", name);
    const char *text = first_cell(store).text;
    return text ? json_loads(text, JSON_DECODE_ANY, nullptr) : nullptr;
}

JobId store_job_with_key(Store *store, int64_t uid, const char *key)
{
    static const char sql[] = "SELECT id FROM requests WHERE uid = ? AND key = ?";
    database_query(reader(store), sql, "it", uid, key);
    return (JobId)first_cell(store).number;
}

bool store_outcome(Store *store, JobId id, JobState *state)
{
    static const char sql[] =
        "SELECT substr(letters, CAST(? AS INT) + 1, 1) FROM outcomes WHERE id = ?";
    database_query(reader(store), sql, "ii", id % OUTCOMES_PER_ROW, id / OUTCOMES_PER_ROW);
    const char *letter = first_cell(store).text;
    for (*state = JOB_SUCCEEDED; letter && *state < JOB_STATE_COUNT; ++*state)
        if (OUTCOME_LETTERS[*state] == *letter)
            return true;
    return false;
}

void store_element_states(Store *store, const Record *array, uint8_t *states)
{
    static const char sql[] = "SELECT element, state FROM elements WHERE id = ?";
    database_query(reader(store), sql, "i", array->ref.id);
    for (Cell cells[CELLS_MAX]; next_row(store, cells);) {
        int32_t position = array_position(&array->array, cells[0].number);
        JobState state = JOB_LOST;
        job_state_parse(cells[1].text, &state, nullptr);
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
            "SELECT id FROM jobs WHERE end_serial > CASE WHEN ?1 > 0 THEN ?1 ELSE 0 END"
            " ORDER BY end_serial LIMIT ?3",
        [SEARCH_END_COMMANDS] = "SELECT id FROM jobs WHERE end_command != 0 LIMIT ?3",
        [SEARCH_EXPIRED] =
            "SELECT id FROM (SELECT id, end_serial, ended FROM jobs AS old"
            "  WHERE end_serial > 0 AND end_command = 0 AND NOT (array_count > 0 AND EXISTS ("
            "    SELECT 1 FROM dependencies CROSS JOIN jobs"
            "    WHERE dependencies.id = old.id AND jobs.id = child AND jobs.end_serial = 0))"
            "  ORDER BY end_serial LIMIT ?3) AS oldest WHERE end_serial <= ?1 OR ended < ?2",
    };
    database_query(reader(store), searches[search], "iii", a, b, limit);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(JobId));
    for (Cell cells[CELLS_MAX]; next_row(store, cells);)
        g_array_append_vals(ids, &(JobId){(JobId)cells[0].number}, 1);
    return ids;
}
