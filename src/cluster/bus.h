/* bus.h - a connection to NATS, brought onto the loop.
 *
 * It connects and reconnects by itself. What is published meanwhile is dropped, as core NATS may
 * drop any message; but one sender's messages keep their order.
 */
#pragma once

#include "cluster/credential.h"
#include "server/timer.h"

typedef struct Bus Bus;

typedef struct {
    void (*on_message)(void *data, const char *subject, const char *bytes, size_t size);
    void (*on_connect)(void *data); /* each time */
    void *data;
} BusHandlers;

/* `subjects` ends with null. */
Bus *bus_open(struct event_base *loop, const Credential *credential, const char *const *subjects,
              BusHandlers handlers, GError **error);
void bus_close(Bus *bus); /* accepts null; once in a process */

void bus_publish(Bus *bus, const char *subject, const void *bytes, size_t size);

/* Why it is not connected, or null. */
char *bus_trouble(Bus *bus);
