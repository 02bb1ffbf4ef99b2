#include "compat/condor/event_log.h"

#include "cli/view.h"
#include "compat/condor/recipe.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

char *condor_address()
{
    return g_strdup_printf("<127.0.0.1:0?alias=%s>", g_get_host_name());
}

static bool fail_log(const char *path, GError **error)
{
    return fail(error, ROTA_ERROR_SYSTEM, "cannot write the log %s: %s", path, g_strerror(errno));
}

/* The lock lasts until it is closed. Where there are no locks, each event is still one append. */
static FILE *open_log(const char *path, GError **error)
{
    FILE *log = fopen(path, "a+e");
    if (log)
        flock(fileno(log), LOCK_EX);
    else
        fail_log(path, error);
    return log;
}

static bool append_event(FILE *log, CondorId id, EventCode code, const char *text)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *when = g_date_time_format(now, "%F %T");
    fprintf(log, "%03d (%03" PRId64 ".%03" PRId64 ".000) %s %s\n...\n", code, id.cluster,
            id.process, when, text);
    return fflush(log) == 0;
}

bool event_write(const json_t *recipe, CondorId id, EventCode code, GError **error,
                 const char *format, ...)
{
    const char *path = recipe_get(recipe, "UserLog");
    if (!path)
        return true;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(FILE) log = open_log(path, error);
    return log && (append_event(log, id, code, text) || fail_log(path, error));
}

/* The processes of the cluster whose last event is there. A number may have been used before. */
static GHashTable *read_ended(FILE *log, int64_t cluster)
{
    GHashTable *ended = g_hash_table_new(nullptr, nullptr);
    g_autofree char *line = nullptr;
    g_autofree char *start = g_strdup_printf(" (%03" PRId64 ".", cluster);
    if (fseek(log, 0, SEEK_SET) < 0)
        return ended;
    for (size_t room = 0; getline(&line, &room, log) > 0;) {
        const char *rest = line + strspn(line, "0123456789");
        if (rest == line || !g_str_has_prefix(rest, start))
            continue;
        int64_t code = g_ascii_strtoll(line, nullptr, 10);
        void *process = GSIZE_TO_POINTER(g_ascii_strtoull(rest + strlen(start), nullptr, 10));
        if (code == EVENT_TERMINATED || code == EVENT_ABORTED)
            g_hash_table_add(ended, process);
        else
            g_hash_table_remove(ended, process);
    }
    return ended;
}

static bool complete_log(const char *path, const GPtrArray *jobs, GError **error)
{
    g_autoptr(FILE) log = open_log(path, error);
    if (!log)
        return false;
    g_autoptr(GHashTable) ended = read_ended(log, condor_id_of(jobs->pdata[0]).cluster);
    for (guint i = 0; i < jobs->len; i++) {
        CondorId id = condor_id_of(jobs->pdata[i]);
        const char *state = string_at(jobs->pdata[i], "state");
        g_autofree char *text =
            g_str_equal(state, "cancelled")
                ? g_strdup("Job was aborted.\n\tvia condor_rm or rota cancel")
                : g_strdup_printf("Job was aborted.\n\tit ended as %s: see 'rota show %s'", state,
                                  string_at(jobs->pdata[i], "id"));
        if (!g_hash_table_contains(ended, GSIZE_TO_POINTER(id.process)) &&
            !append_event(log, id, EVENT_ABORTED, text))
            return fail_log(path, error);
    }
    return true;
}

bool event_logs_complete(Invocation *call, int64_t cluster, GError **error)
{
    g_autofree char *operand = g_strdup_printf("%" PRId64, cluster);
    g_autoptr(json_t) jobs = condor_jobs(call, (char *[]){operand, nullptr}, nullptr, true, error);
    g_autoptr(GHashTable) by_log =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_auto(Details) details = {};
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        if (!status_is_final(status_of(job)) || g_str_equal(string_at(job, "state"), "succeeded"))
            continue;
        g_autoptr(json_t) recipe = details_recipe(&details, call, condor_id_of(job));
        const char *path = recipe_get(recipe, "UserLog");
        if (path && !g_hash_table_contains(by_log, path))
            g_hash_table_insert(by_log, g_strdup(path), g_ptr_array_new());
        if (path)
            g_ptr_array_add(g_hash_table_lookup(by_log, path), job);
    }
    GHashTableIter logs;
    g_hash_table_iter_init(&logs, by_log);
    bool sound = jobs != nullptr;
    for (void *path, *its_jobs; g_hash_table_iter_next(&logs, &path, &its_jobs);)
        sound &= complete_log(path, its_jobs, sound ? error : nullptr);
    return sound;
}
