/* recorder.h - with `record_events`, a journal of the engine for each run of the daemon.
 *
 * It is for looking into decisions, and no part of what is durable: it is never synced, and the
 * daemon goes on without it if it cannot be written.
 */
#pragma once

#include "server/state.h"

/* For an engine that is new. null if the settings do not ask for it. */
Recorder *recorder_start(Server *server);
void recorder_free(Recorder *recorder); /* accepts null */

void recorder_flush(Recorder *recorder); /* accepts null */
void recorder_add_warnings(const Server *server, GPtrArray *warnings);
