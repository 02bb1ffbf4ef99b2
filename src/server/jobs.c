#include "server/jobs.h"

#include "engine/restore.h"
#include "server/log.h"
#include "server/values.h"

enum { NO_RECORD = JOB_STATE_COUNT };

Record *jobs_find(Server *server, JobRef ref, GError **error)
{
    Record *job = ledger_record(server->ledger, ref);
    JobState outcome;
    if (!job && ledger_outcome(server->ledger, ref.id, &outcome))
        set_error(error, ROTA_ERROR_NOT_FOUND,
                  "job %s has ended (%s) and been cleared away: see keep_history in the settings",
                  job_ref_text(JOB_REF(ref.id)).text, job_state_name(outcome));
    else if (!job)
        set_error(error, ROTA_ERROR_NOT_FOUND, "there is no job %s", job_ref_text(ref).text);
    return job;
}

Record *jobs_find_json(Server *server, const json_t *id, GError **error)
{
    JobRef ref;
    return ref_from_json(id, &ref, error) ? jobs_find(server, ref, error) : nullptr;
}

bool jobs_check_unfinished(const Record *job, GError **error)
{
    return !job_state_is_final(job->state) ||
           fail(error, ROTA_ERROR_REFUSED, "job %s has already ended (%s)",
                job_ref_text(job->ref).text, job_state_name(job->state));
}

bool jobs_state(Server *server, JobRef ref, JobState *state)
{
    JobStatus status;
    if (engine_status(server->engine, ref, &status)) {
        *state = status.state;
        return true;
    }
    g_autoptr(Record) job = ledger_record(server->ledger, ref);
    if (!job)
        return ledger_outcome(server->ledger, ref.id, state) &&
               (ref.index == NO_INDEX || *state == JOB_SUCCEEDED);
    /* Only a job that is skipped as it enters leaves the engine before its record says so. */
    *state = job_state_is_final(job->state) ? job->state : JOB_SKIPPED;
    return true;
}

static Prerequisite prerequisite(Server *server, DependencyKind kind, JobRef parent)
{
    Prerequisite after = {{kind, parent}, JOB_CANCELLED, nullptr};
    if (!jobs_state(server, parent, &after.outcome))
        after.outcome = JOB_CANCELLED; /* it was lost with a damaged database */
    g_autoptr(Record) array = kind == AFTER_EACH && job_state_is_final(after.outcome)
                                  ? ledger_record(server->ledger, parent)
                                  : nullptr;
    if (array && array->counts && after.outcome != JOB_SUCCEEDED)
        after.element_outcomes = ledger_element_states(server->ledger, array, (uint8_t)array->rest);
    return after;
}

static void prerequisite_clear(void *after)
{
    g_free((void *)((Prerequisite *)after)->element_outcomes);
}

bool jobs_enter(Server *server, const Record *job, const Request *request)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(Prerequisite));
    g_array_set_clear_func(list, prerequisite_clear);
    bool is_blocked = false;
    for (int kind = job->blocked ? 0 : AFTER_EACH; request && kind < DEPENDENCY_KINDS; kind++) {
        for (guint i = 0; request->after[kind] && i < request->after[kind]->len; i++) {
            Prerequisite after =
                prerequisite(server, kind, g_array_index(request->after[kind], JobRef, i));
            is_blocked |= kind != AFTER_EACH && !(job_state_is_final(after.outcome) &&
                                                  dependency_met(kind, after.outcome));
            g_array_append_val(list, after);
        }
    }
    engine_submit(server->engine, &(Submission){
                                      .id = job->ref.id,
                                      .shape = job->shape,
                                      .held = job->held,
                                      .submitted = job->submitted,
                                      .not_before = job->not_before,
                                      .array = job->array,
                                      .retry = request ? &request->retry : nullptr,
                                      .retries_used = job->retries_used,
                                      .after = (const Prerequisite *)(void *)list->data,
                                      .after_count = list->len,
                                  });
    return is_blocked;
}

static void restore_open_element(Server *server, const Record *array, const Record *element)
{
    engine_restore_element(server->engine, element->ref, element->held ? JOB_HELD : JOB_QUEUED,
                           element->retries_used);
    if (element->not_before != array->not_before || !shape_equal(element->shape, array->shape))
        engine_edit(server->engine, element->ref, element->shape, element->not_before, true,
                    nullptr);
}

static void restore_elements(Server *server, const Record *array, GPtrArray *elements)
{
    uint8_t absent = job_state_is_final(array->rest) ? (uint8_t)array->rest : NO_RECORD;
    g_autofree uint8_t *states = ledger_element_states(server->ledger, array, absent);
    for (int32_t position = 0; position < array->array.count; position++) {
        JobRef ref = {array->ref.id, array_index_at(&array->array, position)};
        if (states[position] == NO_RECORD)
            continue;
        if (job_state_is_final(states[position])) {
            engine_restore_element(server->engine, ref, states[position], 0);
            continue;
        }
        g_autoptr(Record) element = ledger_record(server->ledger, ref);
        restore_open_element(server, array, element);
        if (elements)
            g_ptr_array_add(elements, g_steal_pointer(&element));
    }
}

void jobs_reenter(Server *server, const Record *job, GPtrArray *elements)
{
    g_auto(LoadedRequest) loaded = {};
    g_autoptr(GError) error = nullptr;
    /* If it cannot be read, the launch will fail and say so. */
    if ((job->blocked || job->may_retry || job->array.count > 0) &&
        !request_load(server->loader, job->ref.id, &loaded, &error))
        log_line("%s", error->message);
    if (!jobs_enter(server, job, loaded.request) && job->blocked)
        ledger_edit(server->ledger, job->ref)->blocked = false;
    if (job->array.count > 0)
        restore_elements(server, job, elements);
}

GArray *jobs_open_elements(Server *server, const Record *array)
{
    GArray *refs = g_array_new(FALSE, FALSE, sizeof(JobRef));
    g_autofree uint8_t *states =
        array->array.count > 0 ? ledger_element_states(server->ledger, array, JOB_LOST) : nullptr;
    for (int32_t position = 0; position < array->array.count; position++) {
        JobRef ref = {array->ref.id, array_index_at(&array->array, position)};
        if (!job_state_is_final(states[position]))
            g_array_append_val(refs, ref);
    }
    return refs;
}
