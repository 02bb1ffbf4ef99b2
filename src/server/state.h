/* state.h - the parts of a Server, for the files of this folder. */
#pragma once

#include "engine/inspect.h"
#include "model/admission.h"
#include "server/requests.h"
#include "server/server.h"

typedef struct Arming Arming;
typedef struct Flights Flights;
typedef struct Forecaster Forecaster;
typedef struct Http Http;
typedef struct Listener Listener;
typedef struct Node Node;
typedef struct Recorder Recorder;
typedef struct Relay Relay;
typedef struct Studies Studies;
typedef struct Telemetry Telemetry;
typedef struct Waits Waits;

struct Server {
    const Instance *instance;
    struct event_base *loop;
    Time booted;         /* by the wall clock as it was when the daemon started */
    Duration clock_step; /* how far the wall clock has been set since */
    Time started;
    bool is_stopping;

    Settings *settings;
    GPtrArray *settings_warnings;
    Admission *admission;
    Engine *engine;
    Time wake; /* when the engine wants its next pass */

    Background *background;
    Ledger *ledger;
    RequestLoader *loader;
    Damage damage;
    bool has_failed;           /* the last commit */
    JobId last_undone;         /* no job up to this one is still to be undone by a failed commit */
    Duration unsaved_run_time; /* of the attempts that have ended since usage was saved */
    int64_t share_count;       /* how many figures that took */

    int64_t ends_at_trim; /* the end serial when memory was last handed back */

    json_t *drained; /* the reason for each node that an administrator has drained, by name */

    const char *runner; /* the program, if it is ours to start */
    Node *node;         /* this machine */
    GHashTable *nodes;  /* by name, all that have been named since the start; owns them */
    GPtrArray *listed;  /* Node, in the order of the settings */
    GQueue unflushed;   /* Node */
    char *bus_trouble;  /* why no agent can be reached, or null */
    Relay *relay;
    Flights *flights;
    Arming *arming;
    GQueue due_end_commands; /* JobId */
    int running_end_commands;
    json_t *end_command_nodes; /* by attempt */
    Waits *waits;
    Studies *studies;
    Forecaster *forecaster;
    Recorder *recorder;
    Time past_saved; /* TIME_NEVER once that has been done for the last time */
    Listener *listener;
    Http *http;
    json_t *tokens;      /* by id */
    json_t *definitions; /* by user, of those who have asked for theirs */
    Telemetry *telemetry;
    int output_reads; /* that are under way */
    GPtrArray *signals;
    struct event *alarm, *chores;
};

static inline Time server_now(const Server *server)
{
    return server->booted + time_since_boot();
}

static inline bool server_has_cluster(const Server *server)
{
    return server->settings->cluster.nats != nullptr;
}

static inline const NodeSpec *server_node(const Server *server, uint32_t index)
{
    return &g_array_index(server->settings->nodes, NodeSpec, index);
}

/* Tells the engine the time, and notices if the wall clock has been set. */
void server_read_clocks(Server *server);

/* Follows whatever may have changed a decision: one pass, and all that comes of it. */
void server_turn(Server *server);

/* The same once the loop has been round, so that news from many nodes shares a pass. */
void server_turn_soon(Server *server);

/* Why no job can be launched at present, or null. No pass is made meanwhile. */
const char *server_standstill(const Server *server);

/* Reads the settings again. If they are refused, the old ones stay. */
bool server_reload(Server *server, bool force, GError **error);

/* Takes no more clients and starts no more jobs; the loop ends once everything is saved. */
void server_stop(Server *server);
