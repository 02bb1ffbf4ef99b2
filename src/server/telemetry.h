/* telemetry.h - counts and timings since the daemon started, and the method `metrics`, which gives
 * them with the state of the queue in Prometheus's text format.
 *
 * Labels name queues and states, never users or jobs, so the number of series is bounded.
 */
#pragma once

#include "server/state.h"

Telemetry *telemetry_new(); /* release it with g_free() */

/* engine_pass(), timed. */
Time telemetry_pass(Server *server);

void telemetry_commit_begins(Server *server);
void telemetry_commit_ends(Server *server, bool has_failed);

/* Before it is carried out. */
void telemetry_note_action(Server *server, const Record *job, const Action *action);
