/* edit.c - the method `edit`. An edited job passes the hook and admission as a new one would. */
#include "formats/request_json.h"
#include "server/actions.h"
#include "server/call.h"
#include "server/flights.h"
#include "server/hook.h"
#include "server/jobs.h"
#include "server/values.h"

#define FIELDS_EDITABLE (FIELDS_SHAPE | FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_BEGIN))

typedef struct {
    Call *call;
    Request *changes;
    int force;
    GPtrArray *requests; /* of each of the call's jobs, with the changes */
} Edit;

static bool edit_running(const Edit *edit, const Record *job, GError **error)
{
    Server *server = edit->call->server;
    Shape shape = *job->shape;
    shape.limit = edit->changes->shape.limit;
    if (edit->changes->given != FIELD_BIT(FIELD_TIME))
        return fail(error, ROTA_ERROR_REFUSED, "job %s is running: only its --time can change",
                    job_ref_text(job->ref).text);
    if (shape.limit > job->shape->limit && !edit->call->is_admin)
        return fail(error, ROTA_ERROR_DENIED,
                    "job %s is running, so only an administrator may give it more time",
                    job_ref_text(job->ref).text);
    if (!engine_edit(server->engine, job->ref, &shape, job->not_before, edit->force, error))
        return false;
    Record *changed = ledger_edit(server->ledger, job->ref);
    record_set_shape(changed, &shape);
    flights_update(server, changed);
    return true;
}

static bool admit_again(Server *server, const Record *job, Request *request,
                        const StoredRequest *stored, GError **error)
{
    g_auto(Caller) owner = {};
    caller_impersonate(&owner, job->shape->user, (uid_t)stored->uid, (gid_t)stored->gid);
    g_auto(GStrv) groups = caller_groups(&owner, server->settings);
    if (!admit_edit(server->admission, request, job->shape, (const char *const *)groups, error))
        return false;
    const Shape *shape = &request->shape;
    bool stays = !shape->reservation && g_str_equal(shape->queue, job->shape->queue) &&
                 g_strcmp0(shape->account, job->shape->account) == 0;
    return stays || engine_accepts(server->engine, shape, error);
}

static bool edit_waiting(const Edit *edit, const Record *job, Request *request, GError **error)
{
    Server *server = edit->call->server;
    g_autoptr(StoredRequest) stored = ledger_request(server->ledger, job->ref.id);
    Time not_before = request_has(edit->changes, FIELD_BEGIN)
                          ? instant_from_wall(server, request->not_before)
                          : job->not_before;
    if (request_has(edit->changes, FIELD_DEADLINE))
        request->shape.deadline = instant_from_wall(server, request->shape.deadline);
    if (!admit_again(server, job, request, stored, error) ||
        !engine_edit(server->engine, job->ref, &request->shape, not_before, edit->force, error)) {
        g_prefix_error(error, "job %s: ", job_ref_text(job->ref).text);
        return false;
    }
    g_autoptr(GArray) refs = jobs_open_elements(server, job);
    g_array_append_val(refs, job->ref);
    for (guint i = 0; i < refs->len; i++) {
        Record *part = ledger_edit(server->ledger, g_array_index(refs, JobRef, i));
        if (part->state != JOB_QUEUED)
            continue;
        record_set_shape(part, &request->shape);
        part->not_before = not_before;
        if (edit->changes->name) {
            g_free(part->name);
            part->name = g_strdup(request->name);
        }
    }
    if (job->ref.index == NO_INDEX) {
        stored_request_update(stored, request);
        ledger_put_request(server->ledger, g_steal_pointer(&stored));
    }
    return true;
}

static json_t *apply_to_each(const Edit *edit)
{
    Call *call = edit->call;
    json_t *done = json_array();
    server_read_clocks(call->server);
    for (guint i = 0; i < call->jobs->len; i++) {
        JobRef ref = g_array_index(call->jobs, JobRef, i);
        g_autoptr(GError) error = nullptr;
        g_autoptr(Record) job = jobs_find(call->server, ref, &error);
        if (job && jobs_check_unfinished(job, &error) &&
            (job->state == JOB_QUEUED ? edit_waiting(edit, job, edit->requests->pdata[i], &error)
                                      : edit_running(edit, job, &error)))
            json_array_append_new(done, ref_to_json(ref));
        else
            call_refuse_job(call, ref, error);
        actions_carry_out(call->server);
    }
    return json_pack("{so sO}", "done", done, "errors", call->refusals);
}

static void edit_free(Edit *edit)
{
    request_free(edit->changes);
    g_ptr_array_unref(edit->requests);
    g_free(edit);
}

static void on_hook_done(void *data, size_t, const GError *refusal)
{
    Edit *edit = data;
    call_finish(edit->call, refusal ? nullptr : apply_to_each(edit), refusal);
    edit_free(edit);
}

static bool read_edit(Edit *edit, GError **error)
{
    Call *call = edit->call;
    Server *server = call->server;
    json_t *changes = nullptr;
    if (!call_params(call, error, "{so s?b}", "changes", &changes, "force", &edit->force) ||
        !(edit->changes =
              request_from_json(changes, nullptr, server_now(server) + server->clock_step, error)))
        return false;
    if (edit->force && !call->is_admin)
        return fail(error, ROTA_ERROR_DENIED, "only an administrator may use --force");
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (request_has(edit->changes, field) && !(FIELDS_EDITABLE & FIELD_BIT(field)))
            return fail(error, ROTA_ERROR_REFUSED, "a job's '%s' cannot be changed",
                        field_key(field));
    for (guint i = 0; i < call->jobs->len; i++) {
        g_autoptr(Record) job = ledger_record(server->ledger, g_array_index(call->jobs, JobRef, i));
        g_auto(LoadedRequest) loaded = {};
        if (!request_load(server->loader, job->ref.id, &loaded, error))
            return false;
        request_set_user(loaded.request, job->shape->user);
        request_set_shape(loaded.request, job->shape);
        loaded.request->shape.submitted_from = job->shape->submitted_from;
        request_override(loaded.request, edit->changes);
        g_ptr_array_add(edit->requests, g_steal_pointer(&loaded.request));
    }
    return true;
}

json_t *method_edit(Call *call, GError **error)
{
    Edit *edit = g_new(Edit, 1);
    *edit = (Edit){call, .requests = g_ptr_array_new_with_free_func((GDestroyNotify)request_free)};
    if (read_edit(edit, error))
        hook_run(call->server, edit->requests, on_hook_done, edit);
    else
        edit_free(edit);
    return nullptr;
}
