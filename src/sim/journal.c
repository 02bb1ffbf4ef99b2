#include "sim/journal.h"

#include "engine/inspect.h"
#include "formats/request_json.h"

const char *const input_names[INPUT_KIND_COUNT] = {
    [INPUT_NEW] = "new",
    [INPUT_ADVANCE] = "advance",
    [INPUT_SUBMIT] = "submit",
    [INPUT_WITHDRAW] = "withdraw",
    [INPUT_END] = "end",
    [INPUT_REQUEUE] = "requeue",
    [INPUT_PROGRESS] = "progress",
    [INPUT_CANCEL] = "cancel",
    [INPUT_HOLD] = "hold",
    [INPUT_RELEASE] = "release",
    [INPUT_EDIT] = "edit",
    [INPUT_RERUN_ELEMENT] = "rerun_element",
    [INPUT_CONFIGURE] = "configure",
    [INPUT_DRAIN] = "drain",
    [INPUT_RESUME] = "resume",
    [INPUT_RESERVE] = "reserve",
    [INPUT_UNRESERVE] = "unreserve",
    [INPUT_REPORT_REBOOKINGS] = "report_rebookings",
    [INPUT_RESTORE_ELEMENT] = "restore_element",
    [INPUT_RESTORE_RUNNING] = "restore_running",
    [INPUT_RESTORE_PROMISE] = "restore_promise",
    [INPUT_RESTORE_USAGE] = "restore_usage",
    [INPUT_RESTORE_RUN_TIME] = "restore_run_time",
    [INPUT_PASS] = "pass",
    [INPUT_ACTION] = "decision",
};

char *journal_path(const char *state, int age)
{
    return age == 0 ? g_strdup_printf("%s/events.jsonl", state)
                    : g_strdup_printf("%s/events.%d.jsonl", state, age);
}

/* What is 0 is left out. */
static void put_number(json_t *object, const char *key, int64_t number)
{
    if (number != 0)
        json_object_set_new_nocheck(object, key, json_integer(number));
}

static void put_job(json_t *object, const char *key, JobRef ref)
{
    if (ref.id != 0)
        json_object_set_new_nocheck(object, key, json_string_nocheck(job_ref_text(ref).text));
}

static json_t *names_to_json(char *const *names)
{
    json_t *list = names ? json_array() : nullptr;
    for (char *const *name = names; name && *name; name++)
        json_array_append_new(list, text_to_json(*name));
    return list;
}

static json_t *seats_to_json(const Seat *seats, int32_t count)
{
    json_t *list = seats ? json_array() : nullptr;
    for (int32_t i = 0; seats && i < count; i++)
        json_array_append_new(
            list, json_pack("[II]", (json_int_t)seats[i].node, (json_int_t)seats[i].cards));
    return list;
}

static void put_shape(json_t *line, const Shape *shape)
{
    g_autoptr(Request) request = request_new();
    request_set_shape(request, shape);
    json_object_set_new(line, "user", text_to_json(shape->user));
    json_object_set_new(line, "request", request_to_json(request, FIELDS_SHAPE));
    put_number(line, "inside", (int64_t)shape->submitted_from);
}

static void put_settings(json_t *line, const Settings *settings)
{
    const NodeSpec *it = settings->machine;
    json_object_set_new(line, "settings", text_to_json(settings->source));
    put_number(line, "shared", settings->shared);
    if (it)
        json_object_set_new(line, "machine",
                            json_pack("{sI sI si sI ss*}", "cpus", (json_int_t)it->cpus, "mem",
                                      (json_int_t)it->mem, "gpus", it->gpus, "gpu_mem",
                                      (json_int_t)it->gpu_mem, "attrs", it->attrs));
}

static json_t *prerequisite_to_json(const Prerequisite *after, const Submission *child)
{
    json_t *object = json_object();
    put_job(object, "job", after->on.parent);
    put_number(object, "kind", after->on.kind);
    put_number(object, "state", after->outcome);
    if (after->on.kind == AFTER_EACH && after->element_outcomes)
        json_object_set_new(
            object, "elements",
            bytes_to_json((const char *)after->element_outcomes, (size_t)child->array.count));
    return object;
}

static void put_submission(json_t *line, const Submission *it)
{
    put_job(line, "job", JOB_REF(it->id));
    put_shape(line, it->shape);
    put_number(line, "held", it->held);
    put_number(line, "submitted", it->submitted);
    put_number(line, "time", it->not_before);
    put_number(line, "number", it->retries_used);
    if (it->array.count > 0)
        json_object_set_new(line, "array",
                            json_pack("[Iiii]", (json_int_t)it->array.first, it->array.step,
                                      it->array.count, it->array.max_running));
    if (it->retry && it->retry->retries > 0) {
        const uint64_t *codes = it->retry->exit_codes;
        json_object_set_new(line, "retry",
                            json_pack("[iiIIII]", it->retry->retries, (int)it->retry->states,
                                      (json_int_t)codes[0], (json_int_t)codes[1],
                                      (json_int_t)codes[2], (json_int_t)codes[3]));
    }
    json_t *after = it->after_count > 0 ? json_array() : nullptr;
    for (size_t i = 0; i < it->after_count; i++)
        json_array_append_new(after, prerequisite_to_json(&it->after[i], it));
    if (after)
        json_object_set_new(line, "after", after);
}

static json_t *reservation_to_json(const Reservation *it)
{
    return json_pack("{so sI sI so* so* sI sI si}", "name", text_to_json(it->name), "start",
                     (json_int_t)it->start, "end", (json_int_t)it->end, "nodes",
                     names_to_json(it->nodes), "users", names_to_json(it->users), "cpus",
                     (json_int_t)it->cpus, "mem", (json_int_t)it->mem, "gpus", it->gpus);
}

static json_t *action_to_json(const Action *action)
{
    static const char *const names[] = {
        [ACTION_START] = "start",     [ACTION_KILL] = "kill",       [ACTION_PREEMPT] = "preempt",
        [ACTION_SUSPEND] = "suspend", [ACTION_RESUME] = "resume",   [ACTION_RETRY] = "retry",
        [ACTION_FINISH] = "finish",   [ACTION_UNBLOCK] = "unblock", [ACTION_PROMISE] = "promise",
        [ACTION_REBOOK] = "rebook",   [ACTION_BREAK] = "break",
    };
    json_t *line = json_pack("{ss ss}", "event", "decision", "action", names[action->kind]);
    put_job(line, "job", action->ref);
    put_job(line, "culprit", action->culprit);
    put_number(line, "notice", action->notice);
    put_number(line, "promise", action->promise == TIME_NEVER ? 0 : action->promise);
    if (action->kind == ACTION_FINISH || action->kind == ACTION_PREEMPT)
        json_object_set_new(line, "outcome", json_string(job_state_name(action->state)));
    if (action->kind == ACTION_START)
        json_object_set_new(line, "seats", seats_to_json(action->seats, action->shape->nodes));
    return line;
}

static void put_booking(json_t *line, const Engine *engine, const Input *input)
{
    JobStatus status;
    int32_t nodes = engine_status(engine, input->ref, &status) ? status.shape->nodes : 0;
    const Running *it = input->running;
    const Promise *promise = input->promise;
    json_object_update_new(
        line, it ? json_pack("{sI sI so* s[iiii]}", "time", (json_int_t)it->started, "killed_at",
                             (json_int_t)it->killed_at, "seats", seats_to_json(it->seats, nodes),
                             "flags", it->cancelled, it->preempted, it->suspended, it->on_promise)
                 : json_pack("{sI sI sI so*}", "number", (json_int_t)promise->serial, "promised",
                             (json_int_t)promise->promised, "time", (json_int_t)promise->booked,
                             "seats", seats_to_json(promise->seats, nodes)));
}

json_t *journal_line(const Engine *engine, const Input *input)
{
    if (input->action)
        return action_to_json(input->action);
    json_t *line = json_pack("{ss}", "event", input_names[input->kind]);
    put_number(line, "version", input->kind == INPUT_NEW ? JOURNAL_VERSION : 0);
    put_job(line, "job", input->ref);
    put_number(line, "time",
               input->kind == INPUT_PASS && input->time == TIME_NEVER ? 0 : input->time);
    put_number(line, "state", input->state);
    put_number(line, "number", input->number);
    put_number(line, "force", input->force);
    if (input->amount != 0)
        json_object_set_new(line, "amount", json_real(input->amount));
    if (input->name)
        json_object_set_new(line, "name", text_to_json(input->name));
    if (input->shape)
        put_shape(line, input->shape);
    if (input->settings)
        put_settings(line, input->settings);
    if (input->submission)
        put_submission(line, input->submission);
    if (input->reservation)
        json_object_set_new(line, "reservation", reservation_to_json(input->reservation));
    if (input->running || input->promise)
        put_booking(line, engine, input);
    return line;
}
