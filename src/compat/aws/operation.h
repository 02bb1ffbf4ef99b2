/* operation.h - one call of AWS's API, while it is being turned into calls of rota's own. */
#pragma once

#include "server/http/exchange.h"

#define ENVIRONMENT_NAME "rota" /* of the one compute environment */

typedef struct Operation Operation;

/* Each ends by calling a method or by replying; or else it returns false, with `error`. `result`
 * is that of the last method, and is null at first. */
typedef bool Stage(Operation *operation, json_t *result, GError **error);

struct Operation {
    Exchange *exchange;
    bool is_for_logs;
    char *region;
    char *invocation; /* the same in each try of one call, or null */
    json_t *body;
    json_t *notes; /* an object, for one stage to leave things to the next */
    Stage *next;
};

/* These take their JSON, and return true. After a reply the operation is gone. */
bool operation_call(Operation *operation, const char *method, json_t *params, Stage *next);
bool operation_reply(Operation *operation, json_t *reply);

/* As json_unpack(), with an error that says where. */
bool aws_unpack(json_t *object, const char *where, GError **error, const char *format, ...);

/* `kind` is such as "job-queue". */
json_t *aws_arn(const Operation *operation, const char *kind, const char *name);
const char *aws_name_in(const char *name_or_arn);
bool aws_check_name(const char *name, const char *what, GError **error);

/* A pattern is exact, or ends in `*`. */
bool aws_matches(const char *pattern, const char *text);

/* rota's 7.3 is AWS's 7:3. The first gives null for what cannot be an id. */
json_t *aws_id_to_rota(const char *id);
json_t *aws_id_from_rota(const char *id);

/* Milliseconds, or null if `instant` is null. */
json_t *aws_instant(const json_t *instant);

/* The part of `items` that maxResults and nextToken ask for, under `key`. Takes `items`. */
bool operation_reply_page(Operation *operation, const char *key, json_t *items, GError **error);

Stage register_job_definition, deregister_job_definition, describe_job_definitions;
Stage submit_job, describe_jobs, list_jobs, cancel_job, terminate_job;
Stage describe_job_queues, describe_compute_environments, get_log_events;
