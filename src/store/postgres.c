/* Writes are sent in a pipeline, so a commit costs one round trip. Rows come one at a time. */
#include "store/postgres.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

enum { TYPE_INT8 = 20, TYPE_INT4 = 23, TYPE_TEXT = 25, SIGN_OF_LIFE_US = 500000 };

#define LEADER_LOCK "1919906913" /* "rota" */

typedef struct {
    Database base;
    PGconn *connection;
    GHashTable *prepared; /* from the address of a text to the statement's name */
    unsigned last_name;
    bool was_sent; /* the statement that is under way */
    PGresult *row;
    char *trouble;

    bool leads;
    void (*on_loss)(const char *why);
    GMutex turn; /* between a transaction and the thread */
    GCond closing;
    bool is_closing;
    GThread *thread;
} Postgres;

static bool note_trouble(Postgres *postgres, const PGresult *result)
{
    const char *text = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    text = text ? text : PQerrorMessage(postgres->connection);
    g_free(postgres->trouble);
    postgres->trouble = g_strndup(text, strcspn(text, "\n"));
    if (postgres->on_loss && PQstatus(postgres->connection) == CONNECTION_BAD)
        postgres->on_loss(postgres->trouble);
    return false;
}

static char *trouble(Database *database)
{
    return g_strdup(((Postgres *)database)->trouble);
}

static bool is_sound(Postgres *postgres, const PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
           status == PGRES_SINGLE_TUPLE || note_trouble(postgres, result);
}

static bool is_piped(const Postgres *postgres)
{
    return PQpipelineStatus(postgres->connection) != PQ_PIPELINE_OFF;
}

static void end_statement(Postgres *postgres)
{
    do
        g_clear_pointer(&postgres->row, PQclear);
    while (!is_piped(postgres) && (postgres->row = PQgetResult(postgres->connection)));
}

static bool run(Database *database, const char *script)
{
    Postgres *postgres = (Postgres *)database;
    end_statement(postgres);
    g_autoptr(PGresult) result = PQexec(postgres->connection, script);
    return is_sound(postgres, result);
}

/* ---- Statements ---- */

static char *with_dollars(const char *sql)
{
    GString *text = g_string_new(nullptr);
    for (int count = 0; *sql; sql++) {
        g_string_append_c(text, *sql == '?' ? '$' : *sql);
        if (*sql == '?' && !g_ascii_isdigit(sql[1]))
            g_string_append_printf(text, "%d", ++count);
    }
    return g_string_free(text, FALSE);
}

/* Returns its name, or null. The server works out the type of a parameter that is null. */
static const char *prepare(Postgres *postgres, const char *sql, const Cell *cells, int count)
{
    const char *known = g_hash_table_lookup(postgres->prepared, sql);
    if (known)
        return known;
    Oid types[CELLS_MAX];
    for (int i = 0; i < count; i++)
        types[i] = cells[i].kind == CELL_NUMBER ? TYPE_INT8 : cells[i].text ? TYPE_TEXT : 0;
    g_autofree char *text = with_dollars(sql);
    g_autofree char *name = g_strdup_printf("s%u", ++postgres->last_name);
    if (is_piped(postgres)) {
        PQsendPrepare(postgres->connection, name, text, count, types);
    } else {
        g_autoptr(PGresult) result = PQprepare(postgres->connection, name, text, count, types);
        if (!is_sound(postgres, result))
            return nullptr;
    }
    g_hash_table_insert(postgres->prepared, (char *)sql, name);
    return g_steal_pointer(&name);
}

static void start(Database *database, const char *sql, const Cell *cells, int count)
{
    Postgres *postgres = (Postgres *)database;
    gint64 numbers[CELLS_MAX];
    const char *values[CELLS_MAX];
    int sizes[CELLS_MAX], is_binary[CELLS_MAX];
    g_autoptr(GPtrArray) mended = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < count; i++) {
        numbers[i] = GINT64_TO_BE(cells[i].number);
        sizes[i] = sizeof *numbers;
        is_binary[i] = cells[i].kind == CELL_NUMBER;
        values[i] = is_binary[i] ? (const char *)&numbers[i] : cells[i].text;
        /* A note may quote any path, and the server would refuse the whole commit. */
        if (cells[i].text && !g_utf8_validate(cells[i].text, -1, nullptr))
            g_ptr_array_add(mended, (char *)(values[i] = g_utf8_make_valid(cells[i].text, -1)));
    }
    end_statement(postgres);
    const char *name = prepare(postgres, sql, cells, count);
    postgres->was_sent = name && (PQsendQueryPrepared(postgres->connection, name, count, values,
                                                      sizes, is_binary, 0) ||
                                  note_trouble(postgres, nullptr));
    if (postgres->was_sent && !is_piped(postgres))
        PQsetSingleRowMode(postgres->connection);
}

static Step step(Database *database)
{
    Postgres *postgres = (Postgres *)database;
    if (!postgres->was_sent || is_piped(postgres))
        return postgres->was_sent ? STEP_DONE : STEP_FAILED;
    PQclear(postgres->row);
    postgres->row = PQgetResult(postgres->connection);
    if (!is_sound(postgres, postgres->row)) {
        end_statement(postgres); /* a farewell is followed by the loss of the connection */
        if (PQstatus(postgres->connection) == CONNECTION_BAD)
            note_trouble(postgres, nullptr);
        return STEP_FAILED;
    }
    return PQntuples(postgres->row) > 0 ? STEP_ROW : STEP_DONE;
}

static int read_row(Database *database, Cell *cells)
{
    const PGresult *row = ((Postgres *)database)->row;
    int count = MIN(PQnfields(row), CELLS_MAX);
    for (int i = 0; i < count; i++) {
        const char *text = PQgetisnull(row, 0, i) ? nullptr : PQgetvalue(row, 0, i);
        bool is_number = PQftype(row, i) == TYPE_INT8 || PQftype(row, i) == TYPE_INT4;
        cells[i] =
            text && is_number ? number_cell(g_ascii_strtoll(text, nullptr, 10)) : text_cell(text);
    }
    return count;
}

/* ---- Transactions ---- */

static bool begin(Database *database)
{
    Postgres *postgres = (Postgres *)database;
    g_mutex_lock(&postgres->turn);
    end_statement(postgres);
    return PQenterPipelineMode(postgres->connection) && database_write(database, "BEGIN", "");
}

/* A null follows each statement's result, so two in a row mean that no more will come. */
static bool collect_results(Postgres *postgres)
{
    bool all_sound = true;
    for (int nulls = 0; nulls < 2 && PQstatus(postgres->connection) == CONNECTION_OK;) {
        g_autoptr(PGresult) result = PQgetResult(postgres->connection);
        nulls = result ? 0 : nulls + 1;
        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            return all_sound;
        all_sound = all_sound && (!result || is_sound(postgres, result));
    }
    return note_trouble(postgres, nullptr);
}

static bool end(Database *database, bool keep)
{
    Postgres *postgres = (Postgres *)database;
    keep = keep && database_write(database, "COMMIT", "");
    PQpipelineSync(postgres->connection);
    keep = collect_results(postgres) && keep;
    PQexitPipelineMode(postgres->connection);
    if (!keep) { /* nobody knows which statements were prepared before it failed */
        run(database, "ROLLBACK; DEALLOCATE ALL");
        g_hash_table_remove_all(postgres->prepared);
    }
    g_mutex_unlock(&postgres->turn);
    return keep;
}

/* ---- Leading ---- */

bool postgres_try_lead(Database *database, bool *leads, GError **error)
{
    static const char depose[] =
        "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
        " WHERE locktype = 'advisory' AND granted AND objid = " LEADER_LOCK
        " AND datname = current_database() AND wait_event = 'ClientRead'"
        " AND state_change < clock_timestamp() - interval '3 seconds'";
    int64_t taken = 0;
    if (!database_number(database, "SELECT pg_try_advisory_lock(" LEADER_LOCK ")::int", &taken,
                         error))
        return false;
    *leads = ((Postgres *)database)->leads = taken;
    return database_run(
        database, taken ? "CREATE TABLE IF NOT EXISTS versions (version int)" : depose, error);
}

static void *show_life(void *data)
{
    Postgres *postgres = data;
    g_mutex_lock(&postgres->turn);
    while (!postgres->is_closing) {
        run(data, "SELECT");
        g_cond_wait_until(&postgres->closing, &postgres->turn,
                          g_get_monotonic_time() + SIGN_OF_LIFE_US);
    }
    g_mutex_unlock(&postgres->turn);
    return nullptr;
}

void postgres_watch(Database *database, void (*on_loss)(const char *why))
{
    Postgres *postgres = (Postgres *)database;
    postgres->on_loss = on_loss;
    if (postgres->leads)
        postgres->thread = g_thread_new("rota-lead", show_life, postgres);
}

/* ---- Opening ---- */

/* A step of the schema is written for SQLite. Its checks there are only for finding damage. */
static char *adapt_schema(const char *step)
{
    static const char *const rewrites[][2] = {
        {"\\bINTEGER\\b", "BIGINT"},
        {" STRICT(, WITHOUT ROWID)?", ""},
        {" CHECK \\((json_valid\\(\\w+\\)|\\w+ GLOB '[^']*')\\)", ""},
        {"CREATE TRIGGER (\\w+) (AFTER \\w+ ON \\w+) BEGIN(.*?)END;",
         "CREATE FUNCTION \\1() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN\\3 RETURN NULL; END$$;"
         "CREATE TRIGGER \\1 \\2 FOR EACH ROW EXECUTE FUNCTION \\1();"},
    };
    char *text = g_strdup(step);
    for (size_t i = 0; i < G_N_ELEMENTS(rewrites); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(rewrites[i][0], 0, 0, nullptr);
        g_autofree char *before = text;
        text = g_regex_replace(pattern, before, -1, 0, rewrites[i][1], 0, nullptr);
    }
    return text;
}

static void disconnect(Database *database)
{
    Postgres *postgres = (Postgres *)database;
    g_mutex_lock(&postgres->turn);
    postgres->is_closing = true;
    g_cond_signal(&postgres->closing);
    g_mutex_unlock(&postgres->turn);
    if (postgres->thread)
        g_thread_join(postgres->thread);
    PQclear(postgres->row);
    PQfinish(postgres->connection);
    g_hash_table_unref(postgres->prepared);
    g_free(postgres->trouble);
    g_free(postgres);
}

static const Driver driver = {
    .start = start,
    .step = step,
    .read = read_row,
    .run = run,
    .begin = begin,
    .end = end,
    .trouble = trouble,
    .close = disconnect,
    .adapt_schema = adapt_schema,
    .get_version = "SELECT max(version) FROM versions",
    .set_version = "INSERT INTO versions SELECT ",
};

Database *postgres_open(const char *url, GError **error)
{
    /* The URL may override these. A server that cannot be reached must not hold us for long. */
    const char *keys[] = {"application_name",     "connect_timeout",  "keepalives_idle",
                          "keepalives_interval",  "tcp_user_timeout", "client_encoding",
                          "target_session_attrs", "dbname",           nullptr};
    const char *values[] = {"rotad", "3", "2", "1", "5000", "UTF8", "read-write", url, nullptr};
    /* A plan that was made while a table was small must still do when it is large. */
    static const char setup[] = "SET enable_seqscan = off; SET jit = off;"
                                "SET synchronous_commit = on; SET client_min_messages = error";
    Postgres *postgres = g_new(Postgres, 1);
    *postgres = (Postgres){{&driver},
                           PQconnectdbParams(keys, values, true),
                           .prepared = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)};
    g_autoptr(Database) database = &postgres->base;
    if (PQstatus(postgres->connection) == CONNECTION_OK ? run(database, setup)
                                                        : note_trouble(postgres, nullptr))
        return g_steal_pointer(&database);
    database_fail(database, error);
    return nullptr;
}
