#include "server/view.h"

#include "base/text.h"
#include "formats/request_json.h"
#include "server/forecast.h"
#include "server/jobs.h"
#include "server/launch.h"
#include "server/values.h"
#include "server/why.h"

/* What the keys are worked out from. */
typedef struct {
    const Server *server;
    const Record *job;
    JobStatus status;
    bool is_waiting; /* it, or some of its elements */
    bool in_full;
    Estimate estimate;
} Subject;

/* null leaves the key out. */
typedef json_t *Getter(const Subject *subject);

static Subject look_at(const Server *server, const Record *job)
{
    Subject subject = {.server = server, .job = job};
    JobStatus *status = &subject.status;
    if (job_state_is_final(job->state) || !engine_status(server->engine, job->ref, status))
        *status = (JobStatus){job->state, .promised_start = TIME_NEVER, .planned_start = TIME_NEVER,
                              .estimated_end = TIME_NEVER};
    const int32_t *counts = status->counts;
    subject.is_waiting = counts ? counts[JOB_HELD] + counts[JOB_BLOCKED] + counts[JOB_QUEUED] > 0
                                : status->state <= JOB_QUEUED;
    if (job->state == JOB_STARTING)
        status->state = JOB_STARTING;
    return subject;
}

JobState view_state(const Server *server, const Record *job)
{
    return look_at(server, job).status.state;
}

#define GETTER(name, value)                                                                        \
    static json_t *get_##name(const Subject *subject)                                              \
    {                                                                                              \
        [[maybe_unused]] const Record *job = subject->job;                                         \
        return value;                                                                              \
    }

static json_t *exit_code_to_json(int32_t code)
{
    return code < 0 ? json_null() : json_integer(code);
}

GETTER(id, ref_to_json(job->ref))
GETTER(name, text_to_json(job->name))
GETTER(user, text_to_json(job->shape->user))
GETTER(account, text_to_json(job->shape->account))
GETTER(queue, text_to_json(job->shape->queue))
GETTER(state, json_string_nocheck(job_state_name(subject->status.state)))
GETTER(priority, json_integer(job->shape->priority))
GETTER(nodes, json_integer(job->shape->nodes))
GETTER(cpus, json_integer(job->shape->cpus))
GETTER(mem, job->shape->mem > 0 ? json_integer(job->shape->mem) : json_null())
GETTER(gpus, json_integer(job->shape->gpus))
GETTER(time, duration_to_json(job->shape->limit))
GETTER(deadline,
       instant_to_json(subject->server, job->shape->deadline ? job->shape->deadline : TIME_NEVER))
GETTER(suspended, json_boolean(subject->status.suspended))
GETTER(submitted, instant_to_json(subject->server, job->submitted))
GETTER(started, instant_to_json(subject->server, job->started))
GETTER(ended, instant_to_json(subject->server, job->ended))
GETTER(planned_start, instant_to_json(subject->server, subject->status.planned_start))
GETTER(estimated_start, instant_to_json(subject->server, subject->estimate.start))
GETTER(rough_estimate, json_boolean(subject->estimate.is_rough))
GETTER(promised_start,
       instant_to_json(subject->server, MIN(subject->status.promised_start,
                                            subject->is_waiting ? TIME_NEVER : job->promised)))
GETTER(exit_code, exit_code_to_json(job_state_is_final(job->state) ? record_exit_code(job) : -1))

static json_t *get_estimated_end(const Subject *subject)
{
    const Record *job = subject->job;
    Time start = subject->status.planned_start;
    if (subject->status.estimated_end != TIME_NEVER)
        return instant_to_json(subject->server, subject->status.estimated_end);
    bool is_known = start != TIME_NEVER && job->shape->limit != NO_LIMIT && job->array.count == 0;
    return instant_to_json(subject->server, is_known ? start + job->shape->limit : TIME_NEVER);
}

static json_t *get_cause(const Subject *subject)
{
    const Server *server = subject->server;
    if (!subject->is_waiting)
        return json_null();
    bool is_halted = subject->status.state == JOB_QUEUED && server_standstill(server);
    return json_string_nocheck(cause_code_name(
        is_halted ? CAUSE_NODE_DOWN : engine_main_cause(server->engine, subject->job->ref)));
}

/* The note on an attempt that failed may name its program and paths. */
static json_t *get_note(const Subject *subject)
{
    const Record *job = subject->job;
    if (!job->note && subject->status.has_promise && subject->status.promised_start == TIME_NEVER)
        return json_string("its place is held, but no start can be named while a job in its way "
                           "has no time limit or is past it");
    return text_to_json(subject->in_full || job->state != JOB_FAILED ? job->note : nullptr);
}

static json_t *attempt_to_json(const Subject *subject, const Attempt *attempt, size_t number)
{
    json_t *nodes = json_array();
    for (void *at = json_object_iter(attempt->seats); at;
         at = json_object_iter_next(attempt->seats, at))
        json_array_append_new(nodes, json_string(json_object_iter_key(at)));
    g_auto(GStrv) gpus = g_strsplit(attempt->gpus ? attempt->gpus : "", ",", -1);
    bool is_measured = job_state_is_final(attempt->state) && attempt->state != JOB_LOST;
    return json_pack(
        "{sI ss so so so so so so so so so}", "number", (json_int_t)number, "state",
        job_state_name(attempt->state), "exit_code", exit_code_to_json(attempt->exit_code),
        "signal", attempt->signal ? json_integer(attempt->signal) : json_null(), "started",
        instant_to_json(subject->server, attempt->started), "ended",
        instant_to_json(subject->server, attempt->ended), "nodes", nodes, "gpus",
        words_to_json(gpus), "cpu_time",
        duration_to_json(is_measured ? attempt->cpu_time : NO_LIMIT), "peak_mem",
        bound_to_json(is_measured ? attempt->peak_mem : NO_LIMIT), "note",
        text_to_json(subject->in_full || attempt->state != JOB_FAILED ? attempt->note : nullptr));
}

static json_t *get_attempts(const Subject *subject)
{
    json_t *list = json_array();
    for (size_t i = 0; i < record_attempt_count(subject->job); i++)
        json_array_append_new(
            list,
            attempt_to_json(subject, &g_array_index(subject->job->attempts, Attempt, i), i + 1));
    return list;
}

static json_t *get_array(const Subject *subject)
{
    if (subject->job->array.count == 0)
        return nullptr;
    Request request = {.given = FIELD_BIT(FIELD_ARRAY), .array = subject->job->array};
    g_autoptr(json_t) object = request_to_json(&request, FIELDS_ALL);
    return json_incref(json_object_get(object, "array"));
}

GETTER(counts, subject->status.counts ? state_counts_to_json(subject->status.counts)
                                      : json_incref(job->counts))

#define KEY(name) {#name, get_##name}

static const struct {
    const char *name;
    Getter *get;
} job_keys[] = {
    KEY(id),
    KEY(name),
    KEY(user),
    KEY(account),
    KEY(queue),
    KEY(state),
    KEY(priority),
    KEY(nodes),
    KEY(cpus),
    KEY(mem),
    KEY(gpus),
    KEY(time),
    KEY(submitted),
    KEY(started),
    KEY(ended),
    KEY(planned_start),
    KEY(promised_start),
    KEY(estimated_start),
    KEY(rough_estimate),
    KEY(estimated_end),
    KEY(exit_code),
    KEY(cause),
    KEY(note),
    KEY(attempts),
    KEY(array),
    KEY(counts),
    KEY(deadline),
    KEY(suspended),
};

bool view_keys_from_json(const json_t *names, ViewKeys *keys, GError **error)
{
    g_auto(GStrv) words = nullptr;
    if (!words_from_json(names, &words, error))
        return false;
    const char *known[G_N_ELEMENTS(job_keys) + 1] = {};
    for (size_t i = 0; words && i < G_N_ELEMENTS(job_keys); i++) {
        known[i] = job_keys[i].name;
        if (!g_strv_contains((const char *const *)words, known[i]))
            *keys &= ~(1U << i);
    }
    for (char **word = words; word && *word; word++)
        if (!g_strv_contains(known, *word))
            return fail_unknown(error, "field", *word, known);
    return true;
}

json_t *view_job(const Call *call, const Record *job, ViewKeys keys)
{
    Subject subject = look_at(call->server, job);
    subject.in_full = call_controls(call, job);
    subject.estimate = forecast_start(call->server, job->ref, &subject.status);
    if (subject.status.planned_start == TIME_NEVER)
        subject.status.planned_start = subject.estimate.start;
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(job_keys); i++) {
        json_t *value = keys >> i & 1 ? job_keys[i].get(&subject) : nullptr;
        if (value)
            json_object_set_new_nocheck(object, job_keys[i].name, value);
    }
    return object;
}

void view_add_request(json_t *object, const Record *job, const Request *request, FieldSet left_out)
{
    json_t *fields = request_to_json(request, FIELDS_ALL & ~left_out);
    size_t attempt = record_attempt_count(job);
    g_autofree char *output = launch_output_path(request, request->output, job->ref, attempt);
    g_autofree char *errors = launch_output_path(
        request, request->error ? request->error : request->output, job->ref, attempt);
    json_object_update_new(
        object, json_pack("{sO* sO* so so so so}", "command", json_object_get(fields, "command"),
                          "script", json_object_get(fields, "script"), "directory",
                          text_to_json(request->directory), "output", text_to_json(output), "error",
                          text_to_json(errors), "request", fields));
}

static json_t *view_in_full(const Call *call, const Record *job, bool with_environment)
{
    json_t *object = view_job(call, job, VIEW_ALL_KEYS);
    g_auto(LoadedRequest) loaded = {};
    if (call_controls(call, job) &&
        request_load(call->server->loader, job->ref.id, &loaded, nullptr))
        view_add_request(object, job, loaded.request,
                         with_environment ? 0 : FIELD_BIT(FIELD_ENVIRONMENT));
    return object;
}

json_t *method_show(Call *call, GError **error)
{
    if (forecast_defers_job(call, method_show))
        return nullptr;
    json_t *id = nullptr;
    int environment = false;
    g_autoptr(Record) job =
        call_params(call, error, "{so s?b}", "id", &id, "environment", &environment)
            ? jobs_find_json(call->server, id, error)
            : nullptr;
    return job ? view_in_full(call, job, environment) : nullptr;
}

json_t *view_dry_run(const Call *call, const Record *job)
{
    Server *server = call->server;
    json_t *object = view_in_full(call, job, false);
    g_autoptr(Explanation) why = engine_explain(server->engine, job->ref);
    JobState state = JOB_QUEUED;
    jobs_state(server, job->ref, &state);
    g_autoptr(json_t) causes = why_causes(call, job, why);
    if (state == JOB_SKIPPED && job->state == JOB_QUEUED)
        json_array_append_new(causes, why_cause(CAUSE_DEPENDENCY,
                                                "a job that it depends on did not end as it "
                                                "must, so it would be skipped"));
    if (state == JOB_RUNNING) {
        json_array_clear(causes);
        json_object_set_new(object, "planned_start", instant_to_json(server, server_now(server)));
        json_object_set_new(object, "state", json_string(job_state_name(JOB_QUEUED)));
    }
    json_object_set_new(object, "id", json_null());
    json_object_set(object, "causes", causes);
    return object;
}
