/* submission.h - what `submit` and `run` share: a job from the command line, sent to the daemon. */
#pragma once

#include "cli/command.h"
#include "client/client.h"

/* The job that the operands and options describe, its options laid over its script's. */
Request *submission_request(const Call *call, GError **error);

/* What every job inherits from this process: its directory, environment, umask and limits. */
Request *submission_inheritance(GError **error);

/* The daemon does not know our directory, so a relative one is made absolute here. */
bool submission_anchor(Request *request, const Request *inheritance, GError **error);

/* The parameters of `submit`, with an empty list of `jobs`. */
json_t *submission_params(const Request *defaults, bool dry_run);

/* Submits one job, says the daemon's warnings, and returns its reply. */
json_t *submission_send(Client *client, Request *request, bool dry_run, GError **error);

/* If `error` leaves it open whether jobs were made, says in it what to do. Always false. */
bool submission_explain_doubt(GError **error);
