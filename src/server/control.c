/* control.c - the methods `cancel`, `hold`, `release` and `progress`. */
#include "server/actions.h"
#include "server/call.h"
#include "server/jobs.h"
#include "server/values.h"
#include "server/waits.h"

enum { REASON_LENGTH_MAX = 1024 };

typedef bool Change(Server *server, const Record *job, const void *data, GError **error);

static json_t *change_each(Call *call, Change *change, const void *data)
{
    json_t *done = json_array();
    for (guint i = 0; i < call->jobs->len; i++) {
        JobRef ref = g_array_index(call->jobs, JobRef, i);
        g_autoptr(Record) job = ledger_record(call->server->ledger, ref);
        g_autoptr(GError) refusal = nullptr;
        if (change(call->server, job, data, &refusal))
            json_array_append_new(done, ref_to_json(ref));
        else
            call_refuse_job(call, ref, refusal);
        actions_carry_out(call->server);
    }
    return json_pack("{so sO}", "done", done, "errors", call->refusals);
}

typedef struct {
    const char *reason; /* or null */
    int only_waiting;
} Cancellation;

/* The job, and of an array each unfinished element that has a record. */
static GArray *open_parts(Server *server, const Record *job)
{
    GArray *refs = jobs_open_elements(server, job);
    return g_array_append_val(refs, job->ref);
}

static bool cancel(Server *server, const Record *job, const void *data, GError **error)
{
    const Cancellation *terms = data;
    /* Cancelling a chain skips the later jobs before their turn comes, which is as good. */
    if (job->state == JOB_CANCELLED || job->state == JOB_SKIPPED)
        return true;
    JobState state;
    if (terms->only_waiting && jobs_state(server, job->ref, &state) && state == JOB_RUNNING)
        return fail(error, ROTA_ERROR_REFUSED, "job %s is running", job_ref_text(job->ref).text);
    if (!jobs_check_unfinished(job, error) || !engine_cancel(server->engine, job->ref, error))
        return false;
    g_autoptr(GArray) refs = terms->reason ? open_parts(server, job) : nullptr;
    for (guint i = 0; refs && i < refs->len; i++)
        record_set_note(ledger_edit(server->ledger, g_array_index(refs, JobRef, i)),
                        g_strdup(terms->reason));
    actions_carry_out(server);
    Record *array = job->array.count > 0 ? ledger_edit(server->ledger, job->ref) : nullptr;
    if (array && !job_state_is_final(array->rest))
        array->rest = JOB_CANCELLED;
    return true;
}

static bool set_held(Server *server, const Record *job, const void *data, GError **error)
{
    bool held = *(const bool *)data;
    if (!jobs_check_unfinished(job, error) ||
        !(held ? engine_hold : engine_release)(server->engine, job->ref, error))
        return false;
    g_autoptr(GArray) refs = open_parts(server, job);
    for (guint i = 0; i < refs->len; i++)
        ledger_edit(server->ledger, g_array_index(refs, JobRef, i))->held = held;
    return true;
}

static bool set_progress(Server *server, const Record *job, const void *fraction, GError **error)
{
    return engine_progress(server->engine, job->ref, *(const double *)fraction, error);
}

json_t *method_cancel(Call *call, GError **error)
{
    Cancellation terms = {};
    if (!call_params(call, error, "{s?s s?b}", "reason", &terms.reason, "only_waiting",
                     &terms.only_waiting))
        return nullptr;
    if (terms.reason && g_utf8_strlen(terms.reason, -1) > REASON_LENGTH_MAX) {
        set_error(error, ROTA_ERROR_INVALID, "a reason has at most %d characters",
                  REASON_LENGTH_MAX);
        return nullptr;
    }
    return change_each(call, cancel, &terms);
}

json_t *method_hold(Call *call, GError **error)
{
    waits_notice_hold(call->server);
    return call_params(call, error, "{}") ? change_each(call, set_held, &(bool){true}) : nullptr;
}

json_t *method_release(Call *call, GError **error)
{
    return call_params(call, error, "{}") ? change_each(call, set_held, &(bool){false}) : nullptr;
}

json_t *method_progress(Call *call, GError **error)
{
    double fraction = 0;
    return call_params(call, error, "{sF}", "fraction", &fraction)
               ? change_each(call, set_progress, &fraction)
               : nullptr;
}
