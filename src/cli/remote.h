/* remote.h - what both ends of a question to a job's node share. See server/relay.h.
 *
 * A question says how many bytes of output and of errors the asker has, as `have`. The answer has
 * what follows in each, as `data`, and how many the asker has then.
 */
#pragma once

#include "client/client.h"

enum { REMOTE_CHUNK = 256 << 10 }; /* the most of each in one answer */

/* The id of the job or element that we are running in. */
char *own_job_id(GError **error);

/* For use inside a job: it waits for a daemon or an agent that is being restarted. */
Client *client_open_patiently();

/* A call that is made again until it has a real answer, through any restart. Takes `params`. */
json_t *remote_call(Client *client, const char *method, json_t *params, GError **error);

json_t *remote_have(const int64_t have[2]);

/* Copies an answer's data to our own output and errors, and brings `have` up to date. */
bool remote_print(const json_t *answer, int64_t have[2], GError **error);

/* The exit status that a shell gives for a wait status. */
int shell_status(int status);
