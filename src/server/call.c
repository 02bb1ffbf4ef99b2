#include "server/call.h"

#include "protocol/rpc.h"
#include "server/audit.h"
#include "server/backup.h"
#include "server/batch.h"
#include "server/jobs.h"
#include "server/node.h"
#include "server/values.h"

typedef enum {
    ACCESS_ANYONE, /* though only those who control a job see it in full */
    ACCESS_USER,   /* anyone as whom the instance runs jobs */
    ACCESS_OWNER,  /* of each job in `ids`, or an administrator */
    ACCESS_ADMIN,
} Access;

static const char *const access_names[] = {"anyone", "user", "owner", "administrator"};

typedef enum {
    EFFECT_NONE,
    EFFECT_ON_NODE, /* nothing to save, but it acts on a job's processes or files */
    EFFECT_CHANGES, /* if it cannot be saved, it stays in force and is saved later */
    EFFECT_ADDS,    /* if it cannot be saved, it is undone */
} Effect;

struct Method {
    const char *name;
    Handler *handler;
    Access access;
    Effect effect;
    const char *summary;
};

static Handler method_methods;

static const Method methods[] = {
    {"submit", method_submit, ACCESS_USER, EFFECT_ADDS, "queue jobs, all or none"},
    {"list", method_list, ACCESS_ANYONE, EFFECT_NONE, "a page of jobs, by id"},
    {"history", method_history, ACCESS_ANYONE, EFFECT_NONE, "a page of finished jobs"},
    {"show", method_show, ACCESS_ANYONE, EFFECT_NONE, "one job in full"},
    {"why", method_why, ACCESS_ANYONE, EFFECT_NONE, "why a job waits, and until when"},
    {"whatif", method_whatif, ACCESS_ANYONE, EFFECT_NONE, "the queue's future under a change"},
    {"wait", method_wait, ACCESS_ANYONE, EFFECT_NONE, "answer when jobs have ended or started"},
    {"cancel", method_cancel, ACCESS_OWNER, EFFECT_CHANGES, "end jobs"},
    {"hold", method_hold, ACCESS_OWNER, EFFECT_CHANGES, "keep jobs from starting"},
    {"release", method_release, ACCESS_OWNER, EFFECT_CHANGES, "let held jobs start"},
    {"edit", method_edit, ACCESS_OWNER, EFFECT_CHANGES, "change what jobs ask for"},
    {"rerun", method_rerun, ACCESS_OWNER, EFFECT_CHANGES, "queue ended jobs again"},
    {"progress", method_progress, ACCESS_OWNER, EFFECT_CHANGES, "say how far running jobs are"},
    {"tail", method_tail, ACCESS_ANYONE, EFFECT_ON_NODE, "a job's output, from its node"},
    {"exec", method_exec, ACCESS_ANYONE, EFFECT_ON_NODE, "run a command on a job's node"},
    {"attend", method_attend, ACCESS_ANYONE, EFFECT_ON_NODE, "await work for a job's helper"},
    {"reply", method_reply, ACCESS_ANYONE, EFFECT_ON_NODE, "give that helper's answer"},
    {"nodes", method_nodes, ACCESS_ANYONE, EFFECT_NONE, "the nodes and their use"},
    {"queues", method_queues, ACCESS_ANYONE, EFFECT_NONE, "the queues and their policies"},
    {"shares", method_shares, ACCESS_ANYONE, EFFECT_NONE, "the fair-share tree"},
    {"reservations", method_reservations, ACCESS_ANYONE, EFFECT_NONE, "the room set aside"},
    {"reserve", method_reserve, ACCESS_ADMIN, EFFECT_CHANGES, "set room aside for a time"},
    {"unreserve", method_unreserve, ACCESS_ADMIN, EFFECT_CHANGES, "give a reservation up"},
    {"drain", method_drain, ACCESS_ADMIN, EFFECT_CHANGES, "start no more jobs on nodes"},
    {"resume", method_resume, ACCESS_ADMIN, EFFECT_CHANGES, "return nodes to use"},
    {"status", method_status, ACCESS_ANYONE, EFFECT_NONE, "the daemon and its troubles"},
    {"calendar", method_calendar, ACCESS_ANYONE, EFFECT_NONE, "who has which nodes when"},
    {"output", method_output, ACCESS_ANYONE, EFFECT_NONE, "a piece of one's own job's output"},
    {"metrics", method_metrics, ACCESS_ANYONE, EFFECT_NONE, "figures for Prometheus"},
    {"tokens", method_tokens, ACCESS_ANYONE, EFFECT_NONE, "the caller's tokens for HTTP"},
    {"create_token", method_create_token, ACCESS_ANYONE, EFFECT_CHANGES, "make a token"},
    {"revoke_token", method_revoke_token, ACCESS_ANYONE, EFFECT_CHANGES, "end a token"},
    {"web", method_web, ACCESS_ANYONE, EFFECT_CHANGES, "a link that logs in to the page"},
    {"definitions", method_definitions, ACCESS_ANYONE, EFFECT_NONE, "the caller's job definitions"},
    {"define", method_define, ACCESS_USER, EFFECT_CHANGES, "add a revision of a job definition"},
    {"undefine", method_undefine, ACCESS_USER, EFFECT_CHANGES, "make a revision inactive"},
    {"audit", method_audit, ACCESS_ADMIN, EFFECT_NONE, "what administrators have done"},
    {"methods", method_methods, ACCESS_ANYONE, EFFECT_NONE, "this table"},
    {"reload", method_reload, ACCESS_ADMIN, EFFECT_CHANGES, "read the settings again"},
    {"backup", method_backup, ACCESS_ADMIN, EFFECT_NONE, "copy the database"},
    {"stop", method_stop, ACCESS_ADMIN, EFFECT_NONE, "stop the daemon, and leave jobs running"},
};

static json_t *method_methods(Call *call, GError **error)
{
    if (!call_params(call, error, "{}"))
        return nullptr;
    json_t *list = json_array();
    for (const Method *method = methods; method < methods + G_N_ELEMENTS(methods); method++)
        json_array_append_new(list,
                              json_pack("{ss ss ss}", "name", method->name, "summary",
                                        method->summary, "access", access_names[method->access]));
    return list;
}

static const Method *find_method(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(methods[i].name, name))
            return &methods[i];
    g_set_error(error, RPC_FAULT, RPC_NO_SUCH_METHOD,
                "this daemon (rota " ROTA_VERSION ") has no method '%.100s'", name);
    return nullptr;
}

/* The caller's node, unless that is a login node or this machine. */
static const Node *mere_worker(const Call *call)
{
    const Node *node = call->session->caller.node;
    return node && !settings_have_login(call->server->settings, node->name) ? node : nullptr;
}

/* Such a node is believed only about its own jobs, and only as far as running them takes. */
static bool check_node(const Call *call, GError **error)
{
    static const char *const for_workers[] = {"exec", "attend", "reply", "progress", nullptr};
    static const char *const for_controllers[] = {"stop", "backup", "web", nullptr};
    const char *method = call->method->name;
    if (mere_worker(call) && !g_strv_contains(for_workers, method))
        return fail(error, ROTA_ERROR_DENIED,
                    "%s is not a login node: use one that is, or add it to `cluster: login`",
                    mere_worker(call)->name);
    return !call->session->caller.node || !g_strv_contains(for_controllers, method) ||
           fail(error, ROTA_ERROR_DENIED, "%s works only on the controller's own machine", method);
}

bool call_controls(const Call *call, const Record *job)
{
    const Node *worker = mere_worker(call);
    const Attempt *attempt = record_last_attempt(job);
    if (worker && !(attempt && json_object_get(attempt->seats, worker->name)))
        return false;
    return call->is_admin || g_str_equal(call->session->caller.name, job->shape->user);
}

bool call_owns(const Call *call, const Record *job)
{
    const Caller *caller = &call->session->caller;
    return call_controls(call, job) &&
           (caller->uid == 0 || g_str_equal(caller->name, job->shape->user));
}

void call_refuse_job(Call *call, JobRef ref, const GError *error)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    json_array_append_new(call->refusals, json_pack("{so si ss}", "id", ref_to_json(ref), "code",
                                                    rpc_code_of(error), "message", message));
}

/* The handler never sees `ids`, only the jobs that have passed. */
static bool pick_own_jobs(Call *call, GError **error)
{
    g_autoptr(GArray) refs = refs_from_json(json_object_get(call->params, "ids"), error);
    if (!refs)
        return false;
    json_object_del(call->params, "ids");
    call->jobs = g_array_new(FALSE, FALSE, sizeof(JobRef));
    call->refusals = json_array();
    for (guint i = 0; i < refs->len; i++) {
        JobRef ref = g_array_index(refs, JobRef, i);
        g_autoptr(GError) refusal = nullptr;
        g_autoptr(Record) job = jobs_find(call->server, ref, &refusal);
        if (job && !call_controls(call, job) && mere_worker(call))
            set_error(&refusal, ROTA_ERROR_DENIED, NOT_YOURS_HERE, job_ref_text(ref).text);
        else if (job && !call_controls(call, job))
            set_error(&refusal, ROTA_ERROR_DENIED, "job %s is %s's, and not yours to change",
                      job_ref_text(ref).text, job->shape->user);
        else if (job && !g_str_equal(call->session->caller.name, job->shape->user))
            call->is_audited = true;
        if (refusal)
            call_refuse_job(call, ref, refusal);
        else
            g_array_append_val(call->jobs, ref);
    }
    return true;
}

static bool check_access(Call *call, GError **error)
{
    const Server *server = call->server;
    const Caller *caller = &call->session->caller;
    const char *group = server->settings->admin_group;
    call->is_admin = caller_is_admin(caller, server);
    if (!call->is_admin && !server->instance->is_system)
        return fail(error, ROTA_ERROR_DENIED, "this is another user's personal instance");
    bool is_for_admins = call->method->access == ACCESS_ADMIN;
    if (call->session->is_read_only && (is_for_admins || call->method->effect != EFFECT_NONE))
        return fail(error, ROTA_ERROR_DENIED, "this token may only read");
    call->is_audited = call->is_admin && call->method->handler != method_audit &&
                       (is_for_admins || json_is_true(json_object_get(call->params, "force")));
    switch (call->method->access) {
    case ACCESS_ANYONE:
        return true;
    case ACCESS_USER:
        return instance_runs_as(server, caller->uid, error);
    case ACCESS_OWNER:
        return pick_own_jobs(call, error);
    default:
        return call->is_admin ||
               fail(error, ROTA_ERROR_DENIED, "only an administrator may %s: root%s%s",
                    call->method->name, group ? ", or a member of the group " : "",
                    group ? group : "");
    }
}

void call_start(Call *call, const char *method)
{
    g_autoptr(GError) error = nullptr;
    json_t *result = nullptr;
    call->method = find_method(method, &error);
    if (call->method && check_node(call, &error) && check_access(call, &error)) {
        server_read_clocks(call->server);
        result = call->method->handler(call, &error);
    }
    if (result || error)
        call_finish(call, result, error);
}

static void on_saved(void *data, const GError *failure)
{
    Call *call = data;
    json_t *result = g_steal_pointer(&call->result);
    Effect effect = call->method->effect;
    if (!failure || effect < EFFECT_CHANGES) {
        call->answer(call, result, nullptr, nullptr);
        return;
    }
    json_decref(result);
    if (effect == EFFECT_ADDS)
        g_clear_pointer(&call->session->batch, batch_free);
    g_autoptr(GError) error = nullptr;
    set_error(&error, ROTA_ERROR_SYSTEM, "cannot write to %s: %s; %s",
              call->server->instance->state, failure->message,
              effect == EFFECT_ADDS
                  ? "nothing was submitted, so try again once there is room"
                  : "the change is in force, but a crash before there is room would undo it");
    call->answer(call, nullptr, error, nullptr);
}

void call_finish(Call *call, json_t *result, const GError *error)
{
    call->abandon = nullptr;
    if (call->method && call->is_audited)
        audit_call(call, call->method->name, result, error);
    g_clear_pointer(&call->jobs, g_array_unref);
    g_clear_pointer(&call->refusals, json_decref);
    if (call->method && call->method->effect >= EFFECT_CHANGES)
        server_turn(call->server);
    if (error) {
        call->answer(call, nullptr, error, g_steal_pointer(&call->error_data));
        return;
    }
    call->result = result;
    ledger_when_saved(call->server->ledger, on_saved, call);
}

bool call_params(Call *call, GError **error, const char *format, ...)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(call->params, next, key, value) if (json_is_null(value))
        json_object_del(call->params, key);

    va_list arguments;
    va_start(arguments, format);
    json_error_t fault;
    int status = json_vunpack_ex(call->params, &fault, JSON_STRICT, format, arguments);
    va_end(arguments);
    return status == 0 || fail(error, ROTA_ERROR_INVALID, "wrong parameters for %s: %s",
                               call->method->name, fault.text);
}

void session_clear(Session *session)
{
    g_clear_pointer(&session->batch, batch_free);
    backup_discard(&session->backup);
    g_clear_pointer(&session->token, g_free);
    caller_clear(&session->caller);
}
