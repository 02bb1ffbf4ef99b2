/* uplink.h - a node's side of its sessions with whichever controller leads. */
#pragma once

#include "cluster/bus.h"
#include "cluster/tunnel.h"

typedef struct {
    /* A session begins. Returns a socket that leads to the runner, or -1. */
    int (*on_welcome)(void *data, bool runs_jobs);
    void (*on_leave)(void *data); /* the node is given back */
    void *data;
} UplinkHandlers;

typedef struct {
    UplinkHandlers handlers;
    Bus *bus;
    char *subject;
    Tunnel tunnel;
    struct event *tick;
    json_t *hello;
    Time end;

    bool is_welcome;
    json_t *terms;     /* the controller's latest, or null */
    char *fault;       /* what the health check says, or null */
    Duration patience; /* with a hello */
    Time heard, beat_at, hello_at;
} Uplink;

/* Takes `hello`, which has `identity`, `folder` and `client`. The node will go at `end`, by
 * time_since_boot(). */
Uplink *uplink_open(struct event_base *loop, const Credential *credential, json_t *hello, Time end,
                    UplinkHandlers handlers, GError **error);
void uplink_close(Uplink *uplink); /* accepts null */

void uplink_set_fault(Uplink *uplink, char *fault); /* takes it */
