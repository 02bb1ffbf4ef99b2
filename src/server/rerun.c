/* rerun.c - the method `rerun`: ended jobs wait again, with those that were skipped for them.
 *
 * Jobs go back in order of id, so that each finds its parents in the engine. One that still has a
 * failed parent is skipped again at once, and its own children are left alone.
 */
#include "server/actions.h"
#include "server/call.h"
#include "server/jobs.h"
#include "server/values.h"

#define STATE_BIT(state) (1U << (state))
#define ANY_END (UINT32_MAX << JOB_SUCCEEDED)

static void reopen(Server *server, JobRef ref)
{
    Record *job = ledger_edit(server->ledger, ref);
    job->state = JOB_QUEUED;
    job->held = false;
    job->retries_used = 0;
    job->end_serial = 0;
    job->ended = job->promised = TIME_NEVER;
    job->end_command = 0;
    g_clear_pointer(&job->counts, json_decref);
    record_set_note(job, nullptr);
}

/* The engine would start an element whose counterpart has failed, if it were asked to. */
static bool counterparts_allow(Server *server, const Request *request, int64_t index)
{
    const GArray *parents = request->after[AFTER_EACH];
    for (guint i = 0; parents && i < parents->len; i++) {
        JobState state = JOB_CANCELLED;
        jobs_state(server, (JobRef){g_array_index(parents, JobRef, i).id, index}, &state);
        if (state > JOB_SUCCEEDED)
            return false;
    }
    return true;
}

/* The elements in `states` wait again; only that of `ref`, if it has an index. */
static void reopen_elements(Server *server, const Record *array, JobRef ref, uint32_t states)
{
    g_auto(LoadedRequest) loaded = {};
    if (!request_load(server->loader, ref.id, &loaded, nullptr))
        return;
    bool has_ended = job_state_is_final(array->state), is_whole = ref.index == NO_INDEX;
    g_autofree uint8_t *recorded = ledger_element_states(server->ledger, array, JOB_STATE_COUNT);
    /* Elements that ended as one come back as one. */
    bool rest_reopens = has_ended && is_whole && states & STATE_BIT(array->rest);
    int32_t first = is_whole ? 0 : array_position(&array->array, ref.index);
    for (int32_t position = first; position < (is_whole ? array->array.count : first + 1);
         position++) {
        JobRef element = {ref.id, array_index_at(&array->array, position)};
        JobState state = recorded[position];
        JobStatus status;
        if (state == JOB_STATE_COUNT && rest_reopens)
            continue;
        if (state == JOB_STATE_COUNT)
            state = engine_status(server->engine, element, &status) ? status.state : array->rest;
        if (!(states & STATE_BIT(state)) ||
            !counterparts_allow(server, loaded.request, element.index))
            continue;
        reopen(server, element);
        if (!has_ended)
            engine_rerun_element(server->engine, element, nullptr);
        ledger_edit(server->ledger, element)->held = !has_ended && array->held;
    }
    if (rest_reopens)
        ledger_edit(server->ledger, array->ref)->rest = JOB_QUEUED;
}

static bool has_unfinished_part(Server *server, const Record *array)
{
    g_autoptr(GArray) open = jobs_open_elements(server, array);
    return open->len > 0 || !job_state_is_final(ledger_edit(server->ledger, array->ref)->rest);
}

/* Whether it is unfinished afterwards. */
static bool requeue(Server *server, JobRef ref, uint32_t states)
{
    g_autoptr(Record) whole = ledger_record(server->ledger, JOB_REF(ref.id));
    if (!whole || (whole->array.count == 0 && !(states & STATE_BIT(whole->state))))
        return false;
    if (whole->array.count > 0)
        reopen_elements(server, whole, ref, states);
    if (job_state_is_final(whole->state) &&
        (whole->array.count == 0 || has_unfinished_part(server, whole))) {
        reopen(server, whole->ref);
        g_autoptr(Record) reopened = ledger_record(server->ledger, whole->ref);
        jobs_reenter(server, reopened, nullptr);
    }
    actions_carry_out(server);
    JobState state = JOB_LOST;
    return jobs_state(server, ref, &state) && !job_state_is_final(state);
}

static int compare_ids(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static void add_children(Server *server, JobId id, GTree *pending)
{
    g_autoptr(GArray) children =
        ledger_search(server->ledger, SEARCH_CHILDREN, (int64_t)id, 0, NO_LIMIT);
    for (guint i = 0; i < children->len; i++)
        g_tree_insert(pending, GSIZE_TO_POINTER(g_array_index(children, JobId, i)), nullptr);
}

static bool has_skipped_part(Server *server, JobId id)
{
    JobStatus status;
    if (engine_status(server->engine, JOB_REF(id), &status))
        return status.counts && status.counts[JOB_SKIPPED] > 0;
    g_autoptr(Record) job = ledger_record(server->ledger, JOB_REF(id));
    return job &&
           (job->state == JOB_SKIPPED || json_object_get(job->counts, job_state_name(JOB_SKIPPED)));
}

static void revive(Server *server, GTree *pending, GHashTable *revived, json_t *done)
{
    for (GTreeNode *first; (first = g_tree_node_first(pending));) {
        void *key = g_tree_node_key(first);
        JobId id = GPOINTER_TO_SIZE(key);
        g_tree_remove(pending, key);
        if (!has_skipped_part(server, id) || !requeue(server, JOB_REF(id), STATE_BIT(JOB_SKIPPED)))
            continue;
        if (g_hash_table_add(revived, key))
            json_array_append_new(done, ref_to_json(JOB_REF(id)));
        add_children(server, id, pending);
    }
}

static bool rerun(Server *server, JobRef ref, GError **error)
{
    g_autoptr(Record) job = ledger_record(server->ledger, ref);
    JobState state = JOB_QUEUED;
    jobs_state(server, ref, &state);
    if (!job_state_is_final(state))
        return fail(error, ROTA_ERROR_REFUSED, "job %s has not ended, so it cannot be rerun",
                    job_ref_text(ref).text);
    JobStatus whole;
    if (!engine_status(server->engine, JOB_REF(ref.id), &whole) &&
        !engine_accepts(server->engine, job->shape, error)) {
        g_prefix_error(error, "job %s: ", job_ref_text(ref).text);
        return false;
    }
    return requeue(server, ref,
                   state == JOB_SUCCEEDED ? ANY_END : ANY_END & ~STATE_BIT(JOB_SUCCEEDED)) ||
           fail(error, ROTA_ERROR_REFUSED,
                "job %s depends on a job that did not end as it must: rerun that one",
                job_ref_text(ref).text);
}

json_t *method_rerun(Call *call, GError **error)
{
    if (!call_params(call, error, "{}"))
        return nullptr;
    json_t *done = json_array();
    g_autoptr(GTree) pending = g_tree_new(compare_ids);
    g_autoptr(GHashTable) revived = g_hash_table_new(nullptr, nullptr);
    g_array_sort(call->jobs, job_ref_compare);
    for (guint i = 0; i < call->jobs->len; i++) {
        JobRef ref = g_array_index(call->jobs, JobRef, i);
        g_autoptr(GError) refusal = nullptr;
        if (!rerun(call->server, ref, &refusal)) {
            call_refuse_job(call, ref, refusal);
            continue;
        }
        g_hash_table_add(revived, GSIZE_TO_POINTER(ref.id));
        json_array_append_new(done, ref_to_json(ref));
        add_children(call->server, ref.id, pending);
    }
    revive(call->server, pending, revived, done);
    return json_pack("{so sO}", "done", done, "errors", call->refusals);
}
