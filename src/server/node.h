/* node.h - this machine: the link to its runner, and what the runner has found here.
 *
 * When the link fails another is opened. Reports go to flights.h.
 */
#pragma once

#include "runner/message.h"
#include "server/state.h"

struct Node {
    Server *server;
    const char *program; /* of the runner, if it is ours to start */
    struct RunnerLink *link;
    struct event *readable, *writable, *retry;
    bool is_ready; /* the runner has said all that it knows */
    bool heard_end;
    pid_t pid;
    char *attrs; /* as in a NodeSpec */

    /* What the runner said when the link was opened. */
    GStringChunk *strings;
    NodeInfo info;
    GArray *gpus;      /* GpuInfo */
    GArray *backlog;   /* Report */
    GHashTable *known; /* AttemptId to the Report.at of its start, or 0 */
};

/* Blocks until the runner is ready. The caller then uses flights_reconcile(). */
Node *node_open(Server *server, const char *program, GError **error);
void node_free(Node *node); /* accepts NULL */

/* For the settings. Cards may be shared up to the memory of the smallest. */
NodeSpec node_as_detected(const Node *node);

/* The UUIDs joined by commas; the number of a card that only the settings know. NULL for none. */
char *node_card_names(const Node *node, uint64_t cards);

/* Dropped unless the runner is ready. Orders leave with the next flush. */
bool node_send(Node *node, const Order *order, GError **error);
void node_flush(Node *node);

/* Leaves reports with the runner, for the next daemon. */
void node_stop_hearing(Node *node);
