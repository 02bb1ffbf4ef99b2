/* control.c - the methods `cancel`, `hold` and `release`. */
#include "server/actions.h"
#include "server/call.h"
#include "server/jobs.h"
#include "server/values.h"
#include "server/waits.h"

typedef bool Change(Server *server, const Record *job, GError **error);

static json_t *change_each(Call *call, Change *change, GError **error)
{
    if (!call_params(call, error, "{}"))
        return NULL;
    json_t *done = json_array();
    for (guint i = 0; i < call->jobs->len; i++) {
        JobRef ref = g_array_index(call->jobs, JobRef, i);
        g_autoptr(Record) job = ledger_record(call->server->ledger, ref);
        g_autoptr(GError) refusal = NULL;
        if (change(call->server, job, &refusal))
            json_array_append_new(done, ref_to_json(ref));
        else
            call_refuse_job(call, ref, refusal);
        actions_carry_out(call->server);
    }
    return json_pack("{so sO}", "done", done, "errors", call->refusals);
}

static bool cancel(Server *server, const Record *job, GError **error)
{
    /* Cancelling a chain skips the later jobs before their turn comes, which is as good. */
    if (job->state == JOB_CANCELLED || job->state == JOB_SKIPPED)
        return true;
    if (!jobs_check_unfinished(job, error) || !engine_cancel(server->engine, job->ref, error))
        return false;
    actions_carry_out(server);
    Record *array = job->array.count > 0 ? ledger_edit(server->ledger, job->ref) : NULL;
    if (array && !job_state_is_final(array->rest))
        array->rest = JOB_CANCELLED;
    return true;
}

static bool set_held(Server *server, const Record *job, bool held, GError **error)
{
    if (!jobs_check_unfinished(job, error) ||
        !(held ? engine_hold : engine_release)(server->engine, job->ref, error))
        return false;
    g_autoptr(GArray) refs = jobs_open_elements(server, job);
    g_array_append_val(refs, job->ref);
    for (guint i = 0; i < refs->len; i++)
        ledger_edit(server->ledger, g_array_index(refs, JobRef, i))->held = held;
    return true;
}

static bool hold(Server *server, const Record *job, GError **error)
{
    return set_held(server, job, true, error);
}

static bool release(Server *server, const Record *job, GError **error)
{
    return set_held(server, job, false, error);
}

json_t *method_cancel(Call *call, GError **error)
{
    return change_each(call, cancel, error);
}

json_t *method_hold(Call *call, GError **error)
{
    waits_notice_hold(call->server);
    return change_each(call, hold, error);
}

json_t *method_release(Call *call, GError **error)
{
    return change_each(call, release, error);
}
