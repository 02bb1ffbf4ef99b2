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
#include "server/relay.h"
#include "server/telemetry.h"
#include "server/tokens.h"
#include "server/waits.h"

#include <signal.h>

const char *server_standstill(const Server *server)
{
    return server->is_stopping              ? "the daemon is stopping"
           : ledger_failure(server->ledger) ? "the daemon cannot write to its disk"
           : !server->node->is_ready && !server_has_cluster(server) ? NO_RUNNER
                                                                    : nullptr;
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

void server_turn_soon(Server *server)
{
    actions_carry_out(server); /* no commit may hold half of an attempt's end */
    timer_set(server->alarm, 0);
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
    server->has_failed = failure != nullptr;
    telemetry_commit_ends(server, failure);
    http_commit_ends(server->http, failure);
    if (failure)
        recovery_undo_submissions(server);
    arming_follow_up(server);
    if (flights_send(server) || (had_failed && !failure))
        server_turn(server);
}

/* ---- Settings ---- */

static Settings *load_settings(const Instance *instance, NodeSpec machine, GPtrArray *warnings,
                               GError **error)
{
    const char *path = instance->settings;
    SettingsOptions options = {.machine = &machine, .shared = instance->is_system};
    bool is_there = g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
    return settings_load(is_there ? path : nullptr, &options, warnings, error);
}

Settings *server_preview_settings(const Instance *instance, GError **error)
{
    return load_settings(instance, (NodeSpec){.cpus = 1, .mem = NO_LIMIT}, nullptr, error);
}

/* A controller that runs no job itself needs no runner. */
static bool needs_runner(const Settings *settings)
{
    return !settings || !settings->cluster.nats || settings_have_node(settings, LOCAL_NODE);
}

static bool can_take_over(const Server *server, const Settings *settings, GError **error)
{
    const Settings *old = server->settings;
    const char *key = g_strcmp0(old->store, settings->store) != 0                 ? "store"
                      : g_strcmp0(old->cluster.nats, settings->cluster.nats) != 0 ? "cluster: nats"
                      : needs_runner(settings) && !server->node->retry ? "the node " LOCAL_NODE
                                                                       : nullptr;
    return !key || fail(error, ROTA_ERROR_REFUSED,
                        "a change of `%s` takes a restart of the daemon, which jobs outlive", key);
}

bool server_reload(Server *server, bool force, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Settings) settings =
        load_settings(server->instance, node_as_detected(server->node), warnings, error);
    if (!settings ||
        (server->engine && !(can_take_over(server, settings, error) &&
                             engine_configure(server->engine, settings, force, error))))
        return false;
    admission_free(server->admission);
    settings_unref(server->settings);
    g_clear_pointer(&server->settings_warnings, g_ptr_array_unref);
    server->admission = admission_new(settings);
    server->settings = g_steal_pointer(&settings);
    server->settings_warnings = g_steal_pointer(&warnings);
    nodes_list(server);
    if (server->engine)
        cluster_apply(server);
    if (server->http)
        http_configure(server->http);
    return true;
}

GPtrArray *server_warnings(Server *server)
{
    GPtrArray *warnings =
        g_ptr_array_copy(server->settings_warnings, (GCopyFunc)(void *)g_strdup, nullptr);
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
    nodes_stop_hearing(server);
    flights_recall(server, nullptr);
    server_turn(server);
    ledger_touch(server->ledger);
    ledger_when_saved(server->ledger, on_last_commit, server);
}

static void on_signal(evutil_socket_t number, short, void *data)
{
    Server *server = data;
    g_autoptr(GError) error = nullptr;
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
        event_add(event, nullptr);
        g_ptr_array_add(server->signals, event);
    }
}

/* A standby may have waited for long. */
static bool fits_store(const Settings *settings, const Lead *lead, GError **error)
{
    return (settings->store != nullptr) == (lead != nullptr) ||
           fail(error, ROTA_ERROR_REFUSED, "`store` was changed as the daemon was starting");
}

/* One controller cannot see what another's own runner is doing, and would run it again. */
static bool claim_local_node(Server *server, GError **error)
{
    if (!server->settings->store)
        return true;
    g_autoptr(json_t) owner = ledger_stored_fact(server->ledger, "local");
    g_autofree char *place = g_strconcat(g_get_host_name(), ":", server->instance->folder, nullptr);
    g_autofree char *ours = g_utf8_make_valid(place, -1);
    bool has_local = needs_runner(server->settings);
    if (has_local && json_is_string(owner) && !g_str_equal(json_string_value(owner), ours))
        return fail(error, ROTA_ERROR_REFUSED,
                    "the node " LOCAL_NODE " of this store is %s. For several controllers, take it "
                    "out of `nodes` and run agents; one start without it also lets it move",
                    json_string_value(owner));
    ledger_put_fact(server->ledger, "local", has_local ? json_string(ours) : json_null());
    return true;
}

Server *server_new(const Instance *instance, const char *runner_program, Lead *lead, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);
    server->instance = instance;
    server->loop = event_base_new();
    server->booted = wall_time_at_boot();
    server->started = server_now(server);
    server->background = background_new(server->loop);
    server->runner = runner_program;
    nodes_begin(server);
    server->relay = relay_new();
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
    g_autoptr(Settings) preview = server_preview_settings(instance, nullptr);
    if ((needs_runner(preview) && !node_open(server->node, error)) ||
        !server_reload(server, false, error) || !fits_store(server->settings, lead, error) ||
        !(server->ledger = ledger_open(instance->state, lead, server->loop, server->background,
                                       hooks, &server->damage, error)))
        return nullptr;
    server->loader = request_loader_new(server->ledger);
    if (!claim_local_node(server, error) || !recovery_restore(server, error) ||
        !(server->listener = listener_new(server, error)))
        return nullptr;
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
    relay_free(server->relay);
    flights_free(server->flights);
    nodes_free(server);
    arming_free(server->arming);
    engine_free(server->engine);
    studies_free(server->studies);
    forecaster_free(server->forecaster);
    recorder_free(server->recorder);
    admission_free(server->admission);
    settings_unref(server->settings);
    g_clear_pointer(&server->settings_warnings, g_ptr_array_unref);
    g_queue_clear(&server->due_end_commands);
    json_decref(server->end_command_nodes);
    json_decref(server->drained);
    g_free(server->bus_trouble);
    g_free(server->damage.report);
    g_ptr_array_unref(server->signals);
    event_free(server->alarm);
    event_free(server->chores);
    event_base_free(server->loop);
    g_free(server);
}
