#include "store/file.h"

#include "store/salvage.h"
#include "store/schema.h"
#include "store/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    Serials serials;
    int64_t check;
} Witness;

static int64_t witness_check(const Serials *serials)
{
    return ~(serials->commit ^ serials->job ^ serials->attempt ^ serials->end);
}

static Serials witness_read(int fd)
{
    Witness witness;
    bool sound = pread(fd, &witness, sizeof witness, 0) == sizeof witness &&
                 witness.check == witness_check(&witness.serials);
    return sound ? witness.serials : (Serials){};
}

void file_witness(int witness, const Serials *serials)
{
    Witness content = {*serials, witness_check(serials)};
    /* A witness that lags does no harm. */
    [[maybe_unused]] ssize_t written = pwrite(witness, &content, sizeof content, 0);
}

static char *suspect_path(const char *folder)
{
    return g_build_filename(folder, FILE_NAME ".suspect", nullptr);
}

void file_suspect(const char *folder)
{
    g_autofree char *path = suspect_path(folder);
    g_file_set_contents(path, "", 0, nullptr);
}

/* Fails only if the database cannot be judged, or is not ours to judge. */
static bool examine(const char *path, const Serials *witnessed, bool *sound, GError **error)
{
    g_autoptr(Database) database = sqlite_open(path, error);
    if (!database)
        return false;
    int64_t version = 0, faults = 0, commit = 0;
    database_number(database, "PRAGMA user_version", &version, nullptr);
    if (!schema_is_known(version, schema_steps, error))
        return false;
    if (!database_number(database, "SELECT integrity_check != 'ok' FROM pragma_integrity_check(1)",
                         &faults, nullptr)) {
        int code = sqlite3_errcode(sqlite_handle(database));
        if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB && code != SQLITE_ERROR)
            return database_fail(database, error);
        faults = 1;
    }
    database_number(database, "SELECT last_commit FROM serials", &commit, nullptr);
    *sound = faults == 0 && commit >= witnessed->commit;
    return true;
}

static Database *open_with(const char *path, const char *setup, GError **error)
{
    g_autoptr(Database) database = sqlite_open(path, error);
    return database && database_run(database, "PRAGMA auto_vacuum = INCREMENTAL", error) &&
                   database_run(database, setup, error) &&
                   schema_upgrade(database, schema_steps, error)
               ? g_steal_pointer(&database)
               : nullptr;
}

Database *file_create(const char *path, GError **error)
{
    unlink(path);
    return open_with(path, "", error);
}

Database *file_open(const char *folder, int *witness, Damage *damage, GError **error)
{
    static const char setup[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                                "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;";
    g_autofree char *path = g_build_filename(folder, FILE_NAME, nullptr);
    g_autofree char *witness_path = g_build_filename(folder, "rota.witness", nullptr);
    g_autofree char *suspect = suspect_path(folder);
    if ((*witness = open(witness_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0) {
        set_error(error, ROTA_ERROR_SYSTEM, "%s", g_strerror(errno));
        return nullptr;
    }
    Serials witnessed = witness_read(*witness);
    bool sound = false;
    if (!examine(path, &witnessed, &sound, error))
        return nullptr;
    if ((!sound || g_file_test(suspect, G_FILE_TEST_EXISTS)) &&
        !salvage(path, &witnessed, damage, error))
        return nullptr;
    unlink(suspect);
    return open_with(path, setup, error);
}

void file_close(Database *database)
{
    if (database)
        sqlite3_db_config(sqlite_handle(database), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    database_close(database);
}
