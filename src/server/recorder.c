#include "server/recorder.h"

#include "server/log.h"
#include "sim/journal.h"

#include <errno.h>
#include <glib/gstdio.h>

constexpr int64_t JOURNAL_SIZE_MAX = INT64_C(1) << 30;
enum { JOURNALS_KEPT = 5 };

struct Recorder {
    FILE *file; /* null once it has stopped */
    char *path;
    int64_t size;
    char *fault;
};

static void stop(Recorder *recorder, const char *fault)
{
    if (fault) {
        recorder->fault =
            g_strdup_printf("events are no longer recorded in %s: %s", recorder->path, fault);
        log_line("%s", recorder->fault);
    }
    if (recorder->file)
        fclose(g_steal_pointer(&recorder->file));
}

static void witness(void *data, const Engine *engine, const Input *input)
{
    Recorder *recorder = data;
    if (recorder->file && !engine_settings(engine)->record_events)
        stop(recorder, nullptr);
    if (!recorder->file)
        return;
    g_autoptr(json_t) line = journal_line(engine, input);
    g_autofree char *text = json_dumps(line, JSON_COMPACT);
    int written = fprintf(recorder->file, "%s\n", text);
    recorder->size += written;
    if (written < 0)
        stop(recorder, g_strerror(errno));
    else if (recorder->size > JOURNAL_SIZE_MAX)
        stop(recorder, "it has reached 1G; the daemon's next start begins another");
}

Recorder *recorder_start(Server *server)
{
    if (!server->settings->record_events)
        return nullptr;
    const char *folder = server->instance->state;
    for (int age = JOURNALS_KEPT - 1; age > 0; age--) {
        g_autofree char *from = journal_path(folder, age - 1), *to = journal_path(folder, age);
        g_rename(from, to); /* there may be none of that age */
    }
    Recorder *recorder = g_new0(Recorder, 1);
    recorder->path = journal_path(folder, 0);
    recorder->file = fopen(recorder->path, "we");
    if (recorder->file)
        engine_set_witness(server->engine, witness, recorder);
    else
        stop(recorder, g_strerror(errno));
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    stop(recorder, nullptr);
    g_free(recorder->path);
    g_free(recorder->fault);
    g_free(recorder);
}

void recorder_flush(Recorder *recorder)
{
    if (recorder && recorder->file && fflush(recorder->file) != 0)
        stop(recorder, g_strerror(errno));
}

void recorder_add_warnings(const Server *server, GPtrArray *warnings)
{
    const Recorder *recorder = server->recorder;
    if (recorder && recorder->fault)
        g_ptr_array_add(warnings, g_strdup(recorder->fault));
    else if (server->settings->record_events && !(recorder && recorder->file))
        g_ptr_array_add(warnings,
                        g_strdup("record_events takes effect when the daemon next starts: "
                                 "`rota server stop` leaves jobs running"));
}
