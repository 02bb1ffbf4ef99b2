/* launch.h - what a job is given to run with: its words, variables, paths and limits. */
#pragma once

#include "runner/message.h"
#include "server/state.h"

/* Completes `order` for the job's latest attempt or its end command, and sends it. */
bool launch_send(Server *server, const Record *job, bool is_end_command, Order *order,
                 GError **error);

/* Absolute. `pattern` is the request's output or error; NULL gives the default. For a whole array
 * `%a` stays as it is. */
char *launch_output_path(const Request *request, const char *pattern, JobRef ref, size_t attempt);
