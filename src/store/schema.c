#include "store/schema.h"

/* Times are milliseconds. A row's last column is a text with a check on it, so that the integrity
 * check notices zeros that run into the row from its end. */
#define WORD(name) name " TEXT NOT NULL CHECK (" name " GLOB '[a-z]*[dgty]')"
#define JSON(name) name " TEXT NOT NULL CHECK (json_valid(" name "))"

#define RECORD_COLUMNS_1                                                                           \
    "element INTEGER NOT NULL, name TEXT NOT NULL, \"user\" TEXT NOT NULL, account TEXT,"          \
    "queue TEXT NOT NULL, reservation TEXT, cpus INTEGER CHECK (cpus > 0), mem INTEGER,"           \
    "gpus INTEGER, gpu_mem INTEGER, nodes INTEGER CHECK (nodes > 0), time_limit INTEGER,"          \
    "priority INTEGER, submitted_from INTEGER, counters TEXT,"                                     \
    "require TEXT, rank TEXT, attrs TEXT, holds INTEGER, deadline INTEGER,"                        \
    "on_promise INTEGER, preempted INTEGER, killed_at INTEGER, suspended_at INTEGER, paused "      \
    "INTEGER,"                                                                                     \
    "held INTEGER, blocked INTEGER, cancelled INTEGER, may_retry INTEGER,"                         \
    "has_end_command INTEGER, retries_used INTEGER, attempts INTEGER,"                             \
    "submitted INTEGER, not_before INTEGER, started INTEGER, ended INTEGER,"                       \
    "end_serial INTEGER, end_command INTEGER, note TEXT,"                                          \
    "array_first INTEGER, array_step INTEGER, array_count INTEGER, array_max_running INTEGER,"     \
    "counts TEXT, promised INTEGER, promise_serial INTEGER, booked INTEGER, booked_seats "         \
    "TEXT," WORD("rest") "," WORD("state")

/* clang-format off */
static const char first_version[] =
    "CREATE TABLE serials (id INTEGER PRIMARY KEY, last_commit INTEGER, last_job INTEGER,"
    "  last_attempt INTEGER, last_end INTEGER) STRICT;"
    "CREATE TABLE facts (name TEXT NOT NULL UNIQUE," JSON("body") ") STRICT;"

    "CREATE TABLE jobs (id INTEGER PRIMARY KEY," RECORD_COLUMNS_1 ") STRICT;"
    "CREATE INDEX jobs_by_end ON jobs (end_serial);"
    "CREATE INDEX jobs_with_end_command ON jobs (id) WHERE end_command != 0;"
    "CREATE TABLE elements (id INTEGER," RECORD_COLUMNS_1 ","
    "  PRIMARY KEY (id, element)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE attempts (id INTEGER, element INTEGER, number INTEGER, attempt INTEGER,"
    "  exit_code INTEGER, signal INTEGER, started INTEGER, ended INTEGER, cpu_time INTEGER,"
    "  peak_mem INTEGER, seats TEXT, waited TEXT, gpus TEXT, note TEXT," WORD("state") ","
    "  PRIMARY KEY (id, element, number)) STRICT, WITHOUT ROWID;"

    "CREATE TABLE texts (digest TEXT NOT NULL UNIQUE," JSON("body") ") STRICT;"
    "CREATE TABLE requests (id INTEGER PRIMARY KEY, uid INTEGER, gid INTEGER, key TEXT,"
    "  surroundings TEXT NOT NULL, script TEXT," JSON("body") ") STRICT;"
    "CREATE INDEX requests_by_key ON requests (uid, key) WHERE key IS NOT NULL;"
    "CREATE INDEX requests_by_surroundings ON requests (surroundings);"
    "CREATE INDEX requests_by_script ON requests (script) WHERE script IS NOT NULL;"
    "CREATE TRIGGER unused_texts_go AFTER DELETE ON requests BEGIN"
    "  DELETE FROM texts WHERE digest IN (old.surroundings, old.script)"
    "    AND NOT EXISTS (SELECT 1 FROM requests WHERE surroundings = digest)"
    "    AND NOT EXISTS (SELECT 1 FROM requests WHERE script = digest);"
    "END;"

    "CREATE TABLE dependencies (id INTEGER, child INTEGER,"
    "  PRIMARY KEY (id, child)) STRICT, WITHOUT ROWID;"
    "CREATE TABLE outcomes (id INTEGER PRIMARY KEY,"
    "  letters TEXT NOT NULL CHECK (length(letters) = 256)) STRICT;";
/* clang-format on */

const char *const schema_steps[] = {first_version, nullptr};

bool schema_is_known(int64_t version, const char *const *steps, GError **error)
{
    guint latest = g_strv_length((char **)steps);
    return (version >= 0 && version <= latest) ||
           fail(error, ROTA_ERROR_REFUSED,
                "it was written by a newer rota (schema %" G_GINT64_FORMAT
                ", and this one knows up to %u); upgrade rota, or restore an older backup",
                version, latest);
}

bool schema_upgrade(Database *database, const char *const *steps, GError **error)
{
    int64_t version = 0, latest = g_strv_length((char **)steps);
    if (!database_number(database, database->driver->get_version, &version, error) ||
        !schema_is_known(version, steps, error))
        return false;
    if (version == latest)
        return true;

    g_autoptr(GString) script = g_string_new("BEGIN;");
    for (; version < latest; version++) {
        g_autofree char *step = database->driver->adapt_schema(steps[version]);
        g_string_append(script, step);
    }
    g_string_append_printf(script, "%s%" G_GINT64_FORMAT "; COMMIT;", database->driver->set_version,
                           latest);
    if (database_run(database, script->str, error))
        return true;
    database_run(database, "ROLLBACK", nullptr);
    return false;
}
