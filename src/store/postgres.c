#include "store/postgres.h"

enum { TYPE_INT8 = 20, TYPE_TEXT = 25, BUSY_EVERY_US = 500000 };

struct Postgres {
    PGconn *connection;
    GHashTable *prepared; /* from the address of a text to the statement's name */
    unsigned last_name;
    char *trouble;
    void (*on_loss)(const char *why);

    GMutex turn; /* between a transaction and the thread */
    GCond closing;
    bool is_closing;
    GThread *thread;
};

static void note_trouble(Postgres *postgres, const char *text)
{
    g_free(postgres->trouble);
    postgres->trouble = g_strndup(text, strcspn(text, "\n"));
    if (postgres->on_loss && PQstatus(postgres->connection) == CONNECTION_BAD)
        postgres->on_loss(postgres->trouble);
}

static PGresult *checked(Postgres *postgres, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return result;
    note_trouble(postgres, PQerrorMessage(postgres->connection));
    PQclear(result);
    return NULL;
}

const char *postgres_trouble(const Postgres *postgres)
{
    return postgres->trouble ? postgres->trouble : "a row makes no sense";
}

PGresult *postgres_run(Postgres *postgres, const char *script)
{
    return checked(postgres, PQexec(postgres->connection, script));
}

Postgres *postgres_open(const char *url, GError **error)
{
    /* The URL may override these. A server that cannot be reached must not hold us for long. */
    const char *keys[] = {"application_name",     "connect_timeout",  "keepalives_idle",
                          "keepalives_interval",  "tcp_user_timeout", "client_encoding",
                          "target_session_attrs", "dbname",           NULL};
    const char *values[] = {"rotad", "3", "2", "1", "5000", "UTF8", "read-write", url, NULL};
    /* A plan that was made while a table was small must still do when it is large. */
    static const char setup[] = "SET enable_seqscan = off; SET jit = off;"
                                "SET synchronous_commit = on; SET client_min_messages = error";
    Postgres *postgres = g_new0(Postgres, 1);
    postgres->connection = PQconnectdbParams(keys, values, true);
    postgres->prepared = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(PGresult) done = PQstatus(postgres->connection) == CONNECTION_OK
                                   ? postgres_run(postgres, setup)
                                   : checked(postgres, NULL);
    if (done)
        return postgres;
    set_error(error, ROTA_ERROR_SYSTEM, "%s", postgres->trouble);
    postgres_close(postgres);
    return NULL;
}

void postgres_close(Postgres *postgres)
{
    if (!postgres)
        return;
    g_mutex_lock(&postgres->turn);
    postgres->is_closing = true;
    g_cond_signal(&postgres->closing);
    g_mutex_unlock(&postgres->turn);
    if (postgres->thread)
        g_thread_join(postgres->thread);
    PQfinish(postgres->connection);
    g_hash_table_unref(postgres->prepared);
    g_free(postgres->trouble);
    g_free(postgres);
}

static void *keep_busy(void *data)
{
    Postgres *postgres = data;
    g_mutex_lock(&postgres->turn);
    while (!postgres->is_closing) {
        PQclear(postgres_run(postgres, "SELECT"));
        g_cond_wait_until(&postgres->closing, &postgres->turn,
                          g_get_monotonic_time() + BUSY_EVERY_US);
    }
    g_mutex_unlock(&postgres->turn);
    return NULL;
}

void postgres_watch(Postgres *postgres, void (*on_loss)(const char *why), bool kept_busy)
{
    postgres->on_loss = on_loss;
    if (kept_busy)
        postgres->thread = g_thread_new("rota-lead", keep_busy, postgres);
}

static char *with_dollars(const char *sql)
{
    GString *text = g_string_new(NULL);
    for (int count = 0; *sql; sql++) {
        g_string_append_c(text, *sql == '?' ? '$' : *sql);
        if (*sql == '?' && !g_ascii_isdigit(sql[1]))
            g_string_append_printf(text, "%d", ++count);
    }
    return g_string_free(text, FALSE);
}

/* Returns its name, or NULL. */
static const char *prepare(Postgres *postgres, const char *sql, const Parameters *parameters)
{
    const char *known = g_hash_table_lookup(postgres->prepared, sql);
    if (known)
        return known;
    PGconn *connection = postgres->connection;
    Oid types[PARAMETERS_MAX];
    for (int i = 0; i < parameters->count; i++)
        types[i] = parameters->is_text[i] ? TYPE_TEXT : TYPE_INT8;
    g_autofree char *text = with_dollars(sql);
    g_autofree char *name = g_strdup_printf("s%u", ++postgres->last_name);
    bool is_piped = PQpipelineStatus(connection) != PQ_PIPELINE_OFF;
    g_autoptr(PGresult) done =
        is_piped ? NULL
                 : checked(postgres, PQprepare(connection, name, text, parameters->count, types));
    if (is_piped ? !PQsendPrepare(connection, name, text, parameters->count, types) : !done)
        return NULL;
    g_hash_table_insert(postgres->prepared, (char *)sql, name);
    return g_steal_pointer(&name);
}

PGresult *postgres_query(Postgres *postgres, const char *sql, const Parameters *parameters)
{
    const char *name = prepare(postgres, sql, parameters);
    return name ? checked(postgres, PQexecPrepared(postgres->connection, name, parameters->count,
                                                   parameters->values, NULL, NULL, 0))
                : NULL;
}

bool postgres_send(Postgres *postgres, const char *sql, const Parameters *parameters)
{
    const char *name = prepare(postgres, sql, parameters);
    return name && PQsendQueryPrepared(postgres->connection, name, parameters->count,
                                       parameters->values, NULL, NULL, 0);
}

bool postgres_begin(Postgres *postgres)
{
    g_mutex_lock(&postgres->turn);
    return PQenterPipelineMode(postgres->connection) &&
           postgres_send(postgres, "BEGIN", &(Parameters){0});
}

/* A NULL follows each statement's result, so two in a row mean that no more will come. */
static bool collect_results(Postgres *postgres)
{
    bool is_sound = true;
    for (int nulls = 0; nulls < 2;) {
        g_autoptr(PGresult) result = PQgetResult(postgres->connection);
        nulls = result ? 0 : nulls + 1;
        if (result && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            return is_sound;
        if (result && is_sound && PQresultStatus(result) != PGRES_COMMAND_OK) {
            note_trouble(postgres, PQresultErrorMessage(result));
            is_sound = false;
        }
        if (PQstatus(postgres->connection) == CONNECTION_BAD)
            break;
    }
    note_trouble(postgres, PQerrorMessage(postgres->connection));
    return false;
}

bool postgres_end(Postgres *postgres, bool keep)
{
    keep = keep && postgres_send(postgres, "COMMIT", &(Parameters){0});
    PQpipelineSync(postgres->connection);
    keep = collect_results(postgres) && keep;
    PQexitPipelineMode(postgres->connection);
    if (!keep) { /* nobody knows which statements were prepared before it failed */
        PQclear(postgres_run(postgres, "ROLLBACK; DEALLOCATE ALL"));
        g_hash_table_remove_all(postgres->prepared);
    }
    g_mutex_unlock(&postgres->turn);
    return keep;
}
