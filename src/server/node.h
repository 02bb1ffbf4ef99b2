/* node.h - a machine: the link to its runner, and what the runner has found there.
 *
 * This machine's link is a socket, and when it fails another is opened. Every other node is handed
 * its links by src/cluster. Reports go to flights.h. A Node lasts as long as the server.
 */
#pragma once

#include "runner/message.h"
#include "server/state.h"

#define NO_RUNNER "the runner, which starts jobs, is not running"
#define NO_CLUSTER                                                                                 \
    "with no `cluster` set, only the node `" LOCAL_NODE "`, this machine, can run jobs"

struct Node {
    Server *server;
    char *name;
    bool is_listed; /* among the settings' nodes, and then at `index` */
    uint32_t index;

    struct RunnerLink *link;
    struct event *readable, *writable;
    struct event *retry; /* of this machine, if it has a runner */
    bool is_ready;       /* the runner has said all that it knows */
    bool is_unflushed, heard_end;
    pid_t pid;
    Time booted;           /* the daemon's time at which its clock began */
    char *folder, *client; /* its instance, and the path of `rota` there */
    char *incarnation;     /* of the runner that launches have gone to; null until it is read */
    char *identity;        /* of the agent that was last heard from, if it may still be there */
    GHashTable *parts;     /* AttemptId to its share of that attempt; see flights.c */
    Time used_at;          /* when the last of those went */

    /* Why it is down; each is null unless it applies. */
    const char *absence;
    char *illness, *down_reason;
    Time down_until;
    int launch_faults; /* in a row */

    /* What the runner said when the link was opened. */
    GStringChunk *strings;
    NodeInfo info;
    GArray *gpus;      /* GpuInfo */
    GArray *backlog;   /* Report */
    GHashTable *known; /* AttemptId to the Report.at of its start, or 0 */
};

void nodes_begin(Server *server);
void nodes_list(Server *server); /* after the settings have been read */
void nodes_flush(Server *server);
void nodes_stop_hearing(Server *server); /* leaves reports with the runners, for the next daemon */
void nodes_free(Server *server);

Node *node_find(const Server *server, const char *name); /* or null */
Node *node_named(Server *server, const char *name);      /* made if need be */

static inline Node *node_at(const Server *server, uint32_t index)
{
    return server->listed->pdata[index];
}

/* For this machine. Blocks until the runner is ready; the caller then uses flights_reconcile(). */
bool node_open(Node *node, GError **error);

/* For the others. A node whose agent was there when the last daemon went is expected back, and
 * keeps its promises meanwhile. */
void node_restore(Node *node);
void node_set_identity(Node *node, const char *identity);
void node_attach(Node *node, int fd); /* takes a socket that leads to its runner */
void node_detach(Node *node);

/* Whether its runner would know every launch that was sent. Until node_note_runner(). */
bool node_has_same_runner(Node *node);
void node_note_runner(Node *node, const char *incarnation);

/* For the settings. Cards may be shared up to the memory of the smallest. */
NodeSpec node_as_detected(const Node *node);

/* The UUIDs joined by commas; the number of a card that only the settings know. null for none. */
char *node_card_names(const Node *node, uint64_t cards);

/* Dropped unless there is a link. Orders leave with the next nodes_flush(); but one to forget
 * waits for company if it has a network to cross. */
bool node_send(Node *node, const Order *order, GError **error);
