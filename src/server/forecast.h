/* forecast.h - the estimated start of every waiting job, worked out when asked for
 * and then kept. */
#pragma once

#include "server/studies.h"

Forecaster *forecaster_new();
void forecaster_free(Forecaster *forecaster); /* once the background is idle */

/* Each is the first thing that a handler does. If it is true, the handler returns nothing now, and
 * is run again when the estimates are fresh. A question about one job never waits for those of a
 * long queue, but sets them going. */
bool forecast_defers_listing(Call *call, Handler *handler);
bool forecast_defers_job(Call *call, Handler *handler);

/* Its `start` is TIME_NEVER if there is none. */
Estimate forecast_start(const Server *server, JobRef ref, const JobStatus *status);

/* Whether jobs may lack an estimate only because it has not been worked out yet. */
bool forecast_is_pending(const Server *server);

/* Takes `engine`, in which a dry run has entered the jobs `ids`, and `reply`, which has
 * them as `jobs`. It finishes the call once their estimates are in. */
void forecast_dry_run(Call *call, Engine *engine, const json_t *ids, json_t *reply);
