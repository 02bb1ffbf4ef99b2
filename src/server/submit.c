/* submit.c - the method `submit`: a part of a batch is read, shown to the hook, and admitted. */
#include "formats/request_json.h"
#include "server/batch.h"
#include "server/cluster.h"
#include "server/forecast.h"
#include "server/hook.h"
#include "server/values.h"
#include "server/view.h"

enum { DRY_RUN_MAX = 1000, DEADLINES_CHECKED = 20, PART_COUNT_MAX = 100000 };

typedef struct {
    Call *call;
    GPtrArray *requests;
    int more, dry_run;
    JobId inside;
    Engine *trial; /* after a dry run: the copy that took the jobs, and their ids in it */
    json_t *trial_ids;
} Part;

static void blame(Call *call, size_t place)
{
    call->error_data = json_pack("{sI}", "job", (json_int_t)place);
}

/* For jobs that have just entered. */
static json_t *warnings_about(Server *server, const json_t *ids)
{
    json_t *warnings = json_array();
    g_autofree char *halt = cluster_halt(server);
    if (halt || server_standstill(server))
        json_array_append_new(warnings, json_sprintf("no job can start at present: %s",
                                                     halt ? halt : server_standstill(server)));
    for (size_t i = 0; i < MIN(json_array_size(ids), DEADLINES_CHECKED); i++) {
        JobRef ref;
        JobStatus status;
        ref_from_json(json_array_get(ids, i), &ref, nullptr);
        Time deadline = engine_status(server->engine, ref, &status) ? status.shape->deadline : 0;
        if (deadline && engine_earliest_end(server->engine, ref) > deadline)
            json_array_append_new(
                warnings, json_sprintf("job %s may miss its deadline: by its time limit and those "
                                       "of the jobs in its way, it cannot be sure to end by then",
                                       job_ref_text(ref).text));
    }
    return warnings;
}

static json_t *describe_dry_run(Call *call, json_t *ids)
{
    Server *server = call->server;
    json_t *warnings = warnings_about(server, ids);
    engine_pass(server->engine);
    json_t *jobs = json_array();
    for (size_t i = 0; i < json_array_size(ids); i++) {
        JobRef ref;
        ref_from_json(json_array_get(ids, i), &ref, nullptr);
        g_autoptr(Record) job = ledger_record(server->ledger, ref);
        json_array_append_new(jobs, view_dry_run(call, job));
    }
    return json_pack("{so so}", "jobs", jobs, "warnings", warnings);
}

/* A copy of the engine takes the jobs, and the ledger has them only for the moment. */
static json_t *try_out(Part *part, Batch *batch, size_t *culprit, GError **error)
{
    Call *call = part->call;
    Server *server = call->server;
    if (batch_count(batch) > DRY_RUN_MAX) {
        *culprit = DRY_RUN_MAX;
        set_error(error, ROTA_ERROR_REFUSED, "a dry run takes at most %d jobs", DRY_RUN_MAX);
        return nullptr;
    }
    JobId last = (JobId)ledger_serials(server->ledger)->job;
    Engine *live = server->engine;
    server->engine = engine_copy(live);
    g_autoptr(json_t) entered = batch_enter(batch, server, culprit, error);
    json_t *result = entered ? describe_dry_run(call, json_object_get(entered, "ids")) : nullptr;
    batch_erase(server, last);
    part->trial_ids = json_incref(json_object_get(entered, "ids"));
    part->trial = server->engine;
    server->engine = live;
    return result;
}

static json_t *submit_batch(Part *part, GError **error)
{
    Call *call = part->call;
    g_autoptr(Batch) batch = g_steal_pointer(&call->session->batch);
    size_t culprit = 0;
    json_t *result = part->dry_run ? try_out(part, batch, &culprit, error)
                                   : batch_enter(batch, call->server, &culprit, error);
    if (!result)
        blame(call, culprit);
    else if (!part->dry_run)
        json_object_set_new(result, "warnings",
                            warnings_about(call->server, json_object_get(result, "ids")));
    return result;
}

static json_t *admit_part(Part *part, GError **error)
{
    Call *call = part->call;
    Batch *batch = call->session->batch;
    g_auto(GStrv) groups = caller_groups(&call->session->caller, call->server->settings);
    for (guint i = 0; i < part->requests->len; i++) {
        Request *request = part->requests->pdata[i];
        request->shape.submitted_from = part->inside;
        request->given &= ~FIELD_BIT(FIELD_SUBMITTED_FROM);
        if (!batch_add(batch, call->server, request, (const char *const *)groups, error)) {
            blame(call, batch_count(batch));
            return nullptr;
        }
    }
    return part->more ? json_object() : submit_batch(part, error);
}

static void on_hook_done(void *data, size_t passed, const GError *refusal)
{
    g_autofree Part *part = data;
    Call *call = part->call;
    g_autoptr(GError) error = nullptr;
    server_read_clocks(call->server);
    if (refusal)
        blame(call, batch_count(call->session->batch) + passed);
    json_t *result = refusal ? nullptr : admit_part(part, &error);
    if (!result)
        g_clear_pointer(&call->session->batch, batch_free);
    g_ptr_array_unref(part->requests);
    if (result && part->trial)
        forecast_dry_run(call, g_steal_pointer(&part->trial), part->trial_ids, result);
    else
        call_finish(call, result, refusal ? refusal : error);
    engine_free(part->trial);
    json_decref(part->trial_ids);
}

/* A job may use the room that is held behind its maker, so the claim is checked. */
static JobId running_maker(const Call *call, const json_t *inside)
{
    JobRef ref;
    JobStatus status;
    return inside && ref_from_json(inside, &ref, nullptr) &&
                   engine_status(call->server->engine, ref, &status) &&
                   status.state == JOB_RUNNING &&
                   g_str_equal(status.shape->user, call->session->caller.name)
               ? ref.id
               : 0;
}

static bool read_part(Call *call, Part *part, GError **error)
{
    Server *server = call->server;
    Batch *batch = call->session->batch;
    json_t *jobs = nullptr, *defaults = nullptr, *inside = nullptr;
    if (!call_params(call, error, "{so s?o s?b s?b s?o}", "jobs", &jobs, "defaults", &defaults,
                     "more", &part->more, "dry_run", &part->dry_run, "inside", &inside))
        return false;
    if (!json_is_array(jobs) || json_array_size(jobs) > PART_COUNT_MAX)
        return fail(error, ROTA_ERROR_INVALID, "'jobs' must be a list of at most %d requests",
                    PART_COUNT_MAX);
    part->inside = running_maker(call, inside);
    if (defaults) {
        Request *read =
            request_from_json(defaults, nullptr, server_now(server) + server->clock_step, error);
        if (!read)
            return false;
        batch_set_defaults(batch, read);
    }
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        Request *request = batch_read(batch, json_array_get(jobs, i), server, error);
        if (!request) {
            blame(call, batch_count(batch) + i);
            return false;
        }
        g_ptr_array_add(part->requests, request);
    }
    return true;
}

json_t *method_submit(Call *call, GError **error)
{
    Session *session = call->session;
    if (!session->batch)
        session->batch = batch_new(session);
    Part part = {call, .requests = g_ptr_array_new_with_free_func((GDestroyNotify)request_free)};
    if (read_part(call, &part, error)) {
        hook_run(call->server, part.requests, on_hook_done, g_memdup2(&part, sizeof part));
    } else {
        g_ptr_array_unref(part.requests);
        g_clear_pointer(&session->batch, batch_free);
    }
    return nullptr;
}
