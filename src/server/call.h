/* call.h - one request on its way through the method table, whatever carried it here. */
#pragma once

#include "server/caller.h"

typedef struct Batch Batch;
typedef struct Call Call;
typedef struct Method Method;

/* What lasts from one of a client's calls to the next. */
typedef struct {
    Caller caller;
    Batch *batch;         /* a submission that is arriving in parts, or null */
    size_t *batched_size; /* of all such that the caller has, on any connection */
    char *backup;         /* the path of the last copy that was made for it, or null */
    char *token;          /* the id of the token that stands for the caller, or null */
    bool is_read_only;
} Session;

/* The transport fills in the first five, and keeps the call alive until `answer`. */
struct Call {
    Server *server;
    Session *session;
    json_t *params;
    /* Once for each call. It takes `result`, or with an error `data`, which may be null. */
    void (*answer)(Call *call, json_t *result, const GError *error, json_t *data);
    void *transport;

    const Method *method;
    bool is_admin;
    bool is_audited;
    GArray *jobs;     /* for a method that changes jobs: the JobRef of each that the caller may */
    json_t *refusals; /* and {id, code, message} for each of the others */
    json_t *result, *error_data;
    /* If set, the transport calls it when the client has gone, to have the call finished now. */
    void (*abandon)(Call *call);
    void *pending; /* for `abandon` */
};

/* Returns the result, or null with an error. With neither, it will use call_finish() later. */
typedef json_t *Handler(Call *call, GError **error);

/* Checks access, and runs the method. */
void call_start(Call *call, const char *method);

/* Takes `result`, and answers once what it reports is on disk; or answers `error` now. */
void call_finish(Call *call, json_t *result, const GError *error);

/* json_unpack() of the parameters, refusing unknown ones. A null counts as not given. */
bool call_params(Call *call, GError **error, const char *format, ...);

/* Whether the caller may change the job, and see its command, script, environment and paths. */
bool call_controls(const Call *call, const Record *job);
/* Whether they may also read its output and run commands in it: its owner, or root. */
bool call_owns(const Call *call, const Record *job);
#define NOT_YOURS_HERE "job %s is not yours, or not on this node"

/* Adds to the call's `refusals`. */
void call_refuse_job(Call *call, JobRef ref, const GError *error);

void session_clear(Session *session);

Handler method_submit, method_list, method_history, method_show, method_why, method_whatif,
    method_wait;
Handler method_cancel, method_hold, method_release, method_edit, method_rerun;
Handler method_progress, method_tail, method_exec, method_attend, method_reply;
Handler method_nodes, method_queues, method_shares, method_drain, method_resume;
Handler method_reservations, method_reserve, method_unreserve;
Handler method_status, method_reload, method_backup, method_stop;
Handler method_calendar, method_output, method_metrics, method_audit, method_web;
Handler method_tokens, method_create_token, method_revoke_token;
Handler method_definitions, method_define, method_undefine;
