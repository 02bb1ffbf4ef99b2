#include "server/server.h"

#include "formats/settings_file.h"
#include "server/actions.h"
#include "server/arming.h"
#include "server/backup.h"
#include "server/chores.h"
#include "server/cluster.h"
#include "server/end_command.h"
#include "server/flights.h"
#include "server/forecast.h"
#include "server/http/http.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/node.h"
#include "server/past.h"
#include "server/recorder.h"
#include "server/recovery.h"
#include "server/telemetry.h"
#include "server/tokens.h"
#include "server/waits.h"

#include <signal.h>

const char *server_standstill(const Server *server)
{
    return server->is_stopping              ? "the daemon is stopping"
           : ledger_failure(server->ledger) ? "the daemon cannot write to its disk"
           : !server->node->is_ready        ? "the runner, which starts jobs, is not running"
                                            : NULL;
}

void server_read_clocks(Server *server)
{
    Duration step = wall_time_at_boot() - server->booted;
    engine_advance(server->engine, server_now(server));
    if (ABS(step - server->clock_step) < SECOND)
        return;
    log_line("the clock was set %s by %s; limits and promises follow elapsed time",
             step > server->clock_step ? "forward" : "back",
             duration_text(ABS(step - server->clock_step) / SECOND * SECOND).text);
    server->clock_step = step;
}

void server_turn(Server *server)
{
    Time now = server_now(server);
    engine_advance(server->engine, now);
    do {
        actions_carry_out(server);
        server->wake = TIME_NEVER;
        if (!server_standstill(server)) {
            server->wake = telemetry_pass(server);
            actions_carry_out(server);
            end_commands_start(server);
        }
    } while (flights_send(server));
    recorder_flush(server->recorder);
    if (server->wake == TIME_NEVER)
        event_del(server->alarm);
    else
        timer_set(server->alarm, MAX(server->wake - now, 1));
}

ON_EVENT(on_alarm)
{
    server_turn(data);
}

static void before_commit(void *data)
{
    recovery_save(data);
    arming_save(data);
    past_save(data);
    http_commit_begins(((Server *)data)->http);
    telemetry_commit_begins(data);
}

static void after_commit(void *data, const GError *failure)
{
    Server *server = data;
    bool had_failed = server->has_failed;
    server->has_failed = failure != NULL;
    telemetry_commit_ends(server, failure);
    http_commit_ends(server->http, failure);
    if (failure)
        recovery_undo_submissions(server);
    arming_follow_up(server);
    if (flights_send(server) || (had_failed && !failure))
        server_turn(server);
}

/* ---- Settings ---- */

static Settings *load_settings(const Server *server, GPtrArray *warnings, GError **error)
{
    const char *path = server->instance->settings;
    NodeSpec machine = node_as_detected(server->node);
    SettingsOptions options = {.machine = &machine, .shared = server->instance->is_system};
    bool is_there = g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
    return settings_load(is_there ? path : NULL, &options, warnings, error);
}

bool server_reload(Server *server, bool force, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Settings) settings = load_settings(server, warnings, error);
    if (!settings || (server->engine && !engine_configure(server->engine, settings, force, error)))
        return false;
    admission_free(server->admission);
    settings_unref(server->settings);
    g_clear_pointer(&server->settings_warnings, g_ptr_array_unref);
    server->admission = admission_new(settings);
    server->settings = g_steal_pointer(&settings);
    server->settings_warnings = g_steal_pointer(&warnings);
    if (server->engine)
        cluster_apply(server);
    if (server->http)
        http_configure(server->http);
    return true;
}

GPtrArray *server_warnings(Server *server)
{
    GPtrArray *warnings =
        g_ptr_array_copy(server->settings_warnings, (GCopyFunc)(void *)g_strdup, NULL);
    cluster_add_warnings(server, warnings);
    recorder_add_warnings(server, warnings);
    if (http_trouble(server->http))
        g_ptr_array_add(warnings, g_strdup(http_trouble(server->http)));
    if (server->damage.report)
        g_ptr_array_add(warnings, g_strdup(server->damage.report));
    const GError *failure = ledger_failure(server->ledger);
    if (server_standstill(server))
        g_ptr_array_add(warnings,
                        g_strdup_printf("no job can start: %s%s%s", server_standstill(server),
                                        failure ? ": " : "", failure ? failure->message : ""));
    return warnings;
}

/* ---- Starting and stopping ---- */

static void on_last_commit(void *data, const GError *failure)
{
    Server *server = data;
    if (failure)
        log_line("the last changes could not be saved: %s", failure->message);
    /* After one more turn of the loop, in which replies over HTTP leave. */
    event_base_loopexit(server->loop, &(struct timeval){0, 1});
}

void server_stop(Server *server)
{
    if (server->is_stopping)
        return;
    server->is_stopping = true;
    event_del(server->chores);
    listener_close_socket(server->listener);
    node_stop_hearing(server->node);
    flights_recall(server);
    server_turn(server);
    ledger_touch(server->ledger);
    ledger_when_saved(server->ledger, on_last_commit, server);
}

static void on_signal(evutil_socket_t number, G_GNUC_UNUSED short what, void *data)
{
    Server *server = data;
    g_autoptr(GError) error = NULL;
    if (number != SIGHUP) {
        server_stop(server);
        return;
    }
    server_read_clocks(server);
    if (server_reload(server, false, &error))
        log_line("the settings were read again");
    else
        log_line("the old settings stay: %s", error->message);
    server_turn(server);
}

static void catch_signals(Server *server)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct event *event = evsignal_new(server->loop, numbers[i], on_signal, server);
        event_add(event, NULL);
        g_ptr_array_add(server->signals, event);
    }
}

Server *server_new(const Instance *instance, const char *runner_program, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);
    server->instance = instance;
    server->loop = event_base_new();
    server->booted = wall_time_at_boot();
    server->started = server_now(server);
    server->background = background_new(server->loop);
    server->flights = flights_new();
    server->arming = arming_new();
    server->waits = waits_new();
    server->studies = studies_new();
    server->forecaster = forecaster_new();
    server->telemetry = telemetry_new();
    server->signals = g_ptr_array_new_with_free_func((GDestroyNotify)event_free);
    server->alarm = evtimer_new(server->loop, on_alarm, server);
    chores_begin(server);
    backups_clear(server);

    /* Whatever is likely to be refused comes before the store, which speaks of damage only once. */
    LedgerHooks hooks = {before_commit, after_commit, server};
    if (!(server->node = node_open(server, runner_program, error)) ||
        !server_reload(server, false, error) ||
        !(server->ledger = ledger_open(instance->state, server->loop, server->background, hooks,
                                       &server->damage, error)))
        return NULL;
    server->loader = request_loader_new(server->ledger);
    if (!recovery_restore(server, error) || !(server->listener = listener_new(server, error)))
        return NULL;
    tokens_restore(server);
    server->http = http_new(server);
    http_configure(server->http);
    catch_signals(server);
    return g_steal_pointer(&server);
}

void server_run(Server *server)
{
    server_turn(server);
    ledger_demand(server->ledger, ledger_ticket(server->ledger));
    event_base_dispatch(server->loop);
}

void server_free(Server *server)
{
    if (!server)
        return;
    background_free(server->background);
    g_clear_pointer(&server->ledger, ledger_close);
    waits_free(server->waits);
    http_free(server->http);
    json_decref(server->tokens);
    json_decref(server->definitions);
    g_free(server->telemetry);
    g_clear_pointer(&server->listener, listener_free);
    g_clear_pointer(&server->loader, request_loader_free);
    node_free(server->node);
    flights_free(server->flights);
    arming_free(server->arming);
    engine_free(server->engine);
    studies_free(server->studies);
    forecaster_free(server->forecaster);
    recorder_free(server->recorder);
    admission_free(server->admission);
    settings_unref(server->settings);
    g_clear_pointer(&server->settings_warnings, g_ptr_array_unref);
    g_queue_clear(&server->due_end_commands);
    json_decref(server->drained);
    g_free(server->down_reason);
    g_free(server->damage.report);
    g_ptr_array_unref(server->signals);
    event_free(server->alarm);
    event_free(server->chores);
    event_base_free(server->loop);
    g_free(server);
}
