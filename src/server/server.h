/* server.h - the daemon: an engine, a ledger, a runner and clients on one loop.
 *
 * It decides nothing about scheduling. It tells the engine what happened, and records and carries
 * out what the engine says. docs/durability.md explains the order in which it does so.
 */
#pragma once

#include "model/settings.h"
#include "protocol/instance.h"
#include "store/store.h"

typedef struct Server Server;

/* The settings as far as they can be known without looking at this machine. */
Settings *server_preview_settings(const Instance *instance, GError **error);

/* Recovers the instance's state and starts to listen. The caller holds the instance's lock, and
 * keeps `instance` alive. `runner_program` is null if somebody else starts the runner, and `lead`
 * if the store is not shared. */
Server *server_new(const Instance *instance, const char *runner_program, Lead *lead,
                   GError **error);
void server_free(Server *server); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)

/* Sentences for whoever runs the instance: doubtful settings, lost data, present trouble. */
GPtrArray *server_warnings(Server *server);

/* Until it is told to stop, or its folder is deleted. Jobs keep running. */
void server_run(Server *server);
