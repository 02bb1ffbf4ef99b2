/* past.h - what has held a job so far, and which later jobs have passed it.
 *
 * The engine's WaitRecord is stored with each attempt. Those of jobs that are still waiting are
 * saved together, so a crash loses their latest part, and that time is then called unrecorded.
 */
#pragma once

#include "server/state.h"

/* Of a job that the engine has just started, as it is stored. */
json_t *past_of_start(const Server *server, JobRef ref);

/* `waited`, `passed_by`, `passed_by_more` and `passed_count`, for a reply to `why`. */
json_t *past_to_json(Server *server, const Record *subject);

void past_save(Server *server); /* before a commit */
void past_restore(Server *server);
