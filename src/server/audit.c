#include "server/audit.h"

#include "server/log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BACK = 4 << 20 };

static char *trail_path(const Server *server)
{
    return g_build_filename(server->instance->state, "audit.log", nullptr);
}

void audit_call(const Call *call, const char *method, const json_t *result, const GError *error)
{
    const Session *session = call->session;
    g_autofree char *refusal = error ? g_utf8_make_valid(error->message, -1) : nullptr;
    json_t *fields = json_pack("{ss sI ss* ss sO sO* ss*}", "user", session->caller.name, "uid",
                               (json_int_t)session->caller.uid, "token", session->token, "method",
                               method, "params", call->params, "jobs",
                               json_object_get(result, "done"), "error", refusal);
    log_event("audit", json_incref(fields));
    g_autofree char *line = log_entry("audit", fields);
    g_autofree char *path = trail_path(call->server);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || write(fd, line, strlen(line)) < 0)
        log_line("cannot add to %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
}

json_t *method_audit(Call *call, GError **error)
{
    json_int_t limit = 100;
    if (!call_params(call, error, "{s?I}", "limit", &limit))
        return nullptr;
    g_autofree char *path = trail_path(call->server);
    g_autofree char *tail = g_malloc0(READ_BACK + 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read =
        fd < 0 ? errno == ENOENT
               : pread(fd, tail, READ_BACK, MAX(lseek(fd, 0, SEEK_END) - READ_BACK, 0)) >= 0;
    if (!is_read)
        set_error(error, ROTA_ERROR_SYSTEM, "%s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    if (!is_read)
        return nullptr;

    g_auto(GStrv) lines = g_strsplit(tail, "\n", -1);
    json_t *entries = json_array();
    for (guint i = g_strv_length(lines); i-- > 0 && (json_int_t)json_array_size(entries) < limit;) {
        json_t *entry = json_loads(lines[i], 0, nullptr); /* not one that was cut off */
        if (entry)
            json_array_append_new(entries, entry);
    }
    return entries;
}
