/* waits.h - the calls of `wait` that are still to be answered.
 *
 * Each watches one job at a time, and moves on to the next when that has ended. So an end costs
 * the same however many jobs are waited for.
 */
#pragma once

#include "server/state.h"

Waits *waits_new();
void waits_free(Waits *waits); /* answers none: their clients ask the next daemon */

/* The state of the job, or of one of its elements, has changed. */
void waits_notice(Server *server, JobId id);
void waits_notice_end(Server *server, const Record *job);

/* A job has been held, which may leave others with nothing to wait for. */
void waits_notice_hold(Server *server);
