/* launch.h - what a job is given to run with: its words, variables, paths and limits. */
#pragma once

#include "runner/message.h"
#include "server/state.h"

typedef enum {
    ROLE_JOB,
    ROLE_HELPER, /* holds a job's place on a node other than its first, and serves `rota exec` */
    ROLE_END_COMMAND,
    ROLE_READER, /* of the job's output, for `rota logs` */
} Role;

/* One thing to launch for a job. */
typedef struct {
    Node *node;
    AttemptId attempt;
    Role role;
    int32_t rank; /* of the node, among the job's */
    bool in_order;
} Errand;

bool launch_send(const Errand *errand, const Record *job, GError **error);

/* Absolute. `pattern` is the request's output or error; null gives the default. For a whole array
 * `%a` stays as it is. */
char *launch_output_path(const Request *request, const char *pattern, JobRef ref, size_t attempt);
