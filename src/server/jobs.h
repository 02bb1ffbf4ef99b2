/* jobs.h - a job as the engine and the ledger know it together, and its way from one
 * to the other. */
#pragma once

#include "server/state.h"

/* The error says whether it never was, or has been cleared away. */
Record *jobs_find(Server *server, JobRef ref, GError **error);
Record *jobs_find_json(Server *server, const json_t *id, GError **error);

bool jobs_check_unfinished(const Record *job, GError **error);

/* Also of a job that has been cleared away. One that is starting counts as running. */
bool jobs_state(Server *server, JobRef ref, JobState *state);

/* Gives a job to the engine. `request` may be null unless it has retries or dependencies that
 * count. Returns whether any of those, other than element to element, is still unmet. */
bool jobs_enter(Server *server, const Record *job, const Request *request);

/* The same from the ledger, with what has become of an array's elements. The records of the
 * unfinished ones are added to `elements`, which may be null. */
void jobs_reenter(Server *server, const Record *job, GPtrArray *elements);

/* The JobRef of each unfinished element that has a record. */
GArray *jobs_open_elements(Server *server, const Record *array);
