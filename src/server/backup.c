#include "server/backup.h"

#include "base/host.h"
#include "server/call.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Call *call;
    const Store *store;
    GError *error;
} Copy;

static char *backup_folder(const Server *server)
{
    return g_build_filename(server->instance->folder, "outbox", nullptr);
}

void backup_discard(char **path)
{
    if (*path)
        unlink(*path);
    g_clear_pointer(path, g_free);
}

void backups_clear(const Server *server)
{
    g_autofree char *folder = backup_folder(server);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        char *path = g_build_filename(folder, name, nullptr);
        backup_discard(&path);
    }
}

static void write_copy(void *data)
{
    Copy *copy = data;
    const char *path = copy->call->session->backup;
    if (store_backup(copy->store, path, &copy->error) && copy->call->server->instance->is_system)
        chmod(path, 0644);
}

static void on_copied(void *data)
{
    g_autofree Copy *copy = data;
    g_autoptr(GError) error = copy->error;
    g_prefix_error(&error, "cannot copy the database: ");
    call_finish(copy->call,
                error ? nullptr
                      : json_pack("{so}", "path", text_to_json(copy->call->session->backup)),
                error);
}

json_t *method_backup(Call *call, GError **error)
{
    Server *server = call->server;
    if (!call_params(call, error, "{}"))
        return nullptr;
    g_autofree char *folder = backup_folder(server);
    if (g_mkdir_with_parents(folder, 0700) < 0 || chmod(folder, 0711) < 0) {
        set_error(error, ROTA_ERROR_SYSTEM, "%s: %s", folder, g_strerror(errno));
        return nullptr;
    }
    backup_discard(&call->session->backup);
    g_autofree char *secret = random_hex(32);
    call->session->backup = g_strdup_printf("%s/%s.db", folder, secret);
    Copy copy = {call, ledger_store(server->ledger), nullptr};
    background_run(server->background, write_copy, on_copied, g_memdup2(&copy, sizeof copy));
    return nullptr;
}
