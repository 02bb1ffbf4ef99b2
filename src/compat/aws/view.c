#include "compat/aws/view.h"

#include "compat/aws/request.h"

const char *aws_status(JobState state)
{
    static const char *const statuses[JOB_STATE_COUNT] = {
        [JOB_HELD] = "PENDING",      [JOB_BLOCKED] = "PENDING", [JOB_QUEUED] = "RUNNABLE",
        [JOB_STARTING] = "STARTING", [JOB_RUNNING] = "RUNNING", [JOB_SUCCEEDED] = "SUCCEEDED",
    };
    return statuses[state] ? statuses[state] : "FAILED";
}

static JobState state_of(const json_t *job_or_attempt)
{
    JobState state = JOB_LOST;
    job_state_parse(string_at(job_or_attempt, "state"), &state, nullptr);
    return state;
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : nullptr;
}

/* What SubmitJob was given; empty for a job that came another way, or is somebody else's. */
static json_t *origin_of(const json_t *job)
{
    const char *text = string_at(job, "origin");
    g_autoptr(json_t) origin = text ? json_loads(text, 0, nullptr) : nullptr;
    json_t *asked = json_object_get(origin, "aws");
    return json_is_object(asked) ? json_incref(asked) : json_object();
}

static const char *definition_in(const json_t *asked)
{
    return string_at(asked, "jobDefinition") ? string_at(asked, "jobDefinition") : "rota:1";
}

static json_t *outcome_of(const json_t *job, const json_t *asked, const json_t *attempt)
{
    if (!attempt)
        return json_object();
    json_t *code = json_object_get(attempt, "exit_code");
    const char *reason = unless_empty(container_reason_of(state_of(attempt)));
    const char *definition = definition_in(asked);
    return json_pack("{sO* ss* so}", "exitCode", json_is_integer(code) ? code : nullptr, "reason",
                     reason || state_of(attempt) != JOB_FAILED ? reason
                                                               : string_at(attempt, "note"),
                     "logStreamName",
                     json_sprintf("%.*s/default/%s-%d", (int)strcspn(definition, ":"), definition,
                                  string_at(job, "id"), (int)integer_at(attempt, "number")));
}

static const char *status_reason(const json_t *job)
{
    JobState state = state_of(job);
    if (state == JOB_CANCELLED && string_at(job, "note"))
        return string_at(job, "note");
    if (!string_at(job, "array") || state == JOB_SKIPPED)
        return unless_empty(status_reason_of(state));
    return state > JOB_SUCCEEDED ? "Array Child Job failed" : nullptr;
}

static json_t *array_properties(const json_t *job)
{
    JobRef ref = {};
    job_ref_parse(string_at(job, "id"), &ref, nullptr);
    if (ref.index != NO_INDEX)
        return json_pack("{sI}", "index", (json_int_t)ref.index);
    if (!string_at(job, "array"))
        return nullptr;
    json_t *counts = json_pack("{si}", "SUBMITTED", 0);
    json_int_t size = 0;
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        json_int_t count = integer_at(json_object_get(job, "counts"), job_state_name(state));
        json_object_set_new(counts, aws_status(state),
                            json_integer(integer_at(counts, aws_status(state)) + count));
        size += count;
    }
    return json_pack("{sI so}", "size", size, "statusSummary", counts);
}

static json_t *summarise(const Operation *operation, const json_t *job, const json_t *asked)
{
    JobState state = state_of(job);
    bool has_ended = job_state_is_final(state);
    const json_t *attempts = json_object_get(job, "attempts");
    const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
    json_t *id = aws_id_from_rota(string_at(job, "id"));
    return json_pack("{so so ss so ss ss* so* so* so* so* so}", "jobArn",
                     aws_arn(operation, "job", json_string_value(id)), "jobId", id, "jobName",
                     string_at(job, "name"), "jobDefinition",
                     aws_arn(operation, "job-definition", definition_in(asked)), "status",
                     string_at(job, "array") && !has_ended ? "PENDING" : aws_status(state),
                     "statusReason", status_reason(job), "createdAt",
                     aws_instant(json_object_get(job, "submitted")), "startedAt",
                     state >= JOB_RUNNING ? aws_instant(json_object_get(job, "started")) : nullptr,
                     "stoppedAt", has_ended ? aws_instant(json_object_get(job, "ended")) : nullptr,
                     "arrayProperties", array_properties(job), "container",
                     outcome_of(job, asked, state >= JOB_RUNNING ? last : nullptr));
}

json_t *aws_job_summary(const Operation *operation, const json_t *job)
{
    g_autoptr(json_t) asked = origin_of(job);
    return summarise(operation, job, asked);
}

json_t *aws_job_detail(const Operation *operation, const json_t *job)
{
    g_autoptr(json_t) asked = origin_of(job);
    json_t *detail = summarise(operation, job, asked), *ended = json_array();
    const json_t *attempts = json_object_get(job, "attempts");
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        const json_t *attempt = json_array_get(attempts, i);
        if (job_state_is_final(state_of(attempt)))
            json_array_append_new(
                ended, json_pack("{so* so* ss so}", "startedAt",
                                 aws_instant(json_object_get(attempt, "started")), "stoppedAt",
                                 aws_instant(json_object_get(attempt, "ended")), "statusReason",
                                 status_reason_of(state_of(attempt)), "container",
                                 outcome_of(job, asked, attempt)));
    }
    json_object_update_new(detail,
                           json_pack("{so so}", "attempts", ended, "jobQueue",
                                     aws_arn(operation, "job-queue", string_at(job, "queue"))));
    json_object_update_missing(json_object_get(detail, "container"),
                               json_object_get(asked, "container"));
    json_object_update_missing(detail, asked);
    json_object_update_missing_new(detail, json_pack("{s[] s{}}", "dependsOn", "tags"));
    return detail;
}
