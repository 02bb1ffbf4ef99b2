/* logs.c - `rota logs`: a job's output, as it is or as it comes. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/tail.h"
#include "client/client.h"

static bool copy_more(void *tails, GError **error)
{
    return tails_copy(tails, false, error);
}

static bool follow(Client *client, const char *id, Tails *tails, GError **error)
{
    Sideline sideline = {.fds = {tails->changes_fd, -1},
                         .tick_ms = TAIL_TICK_MS,
                         .attend = copy_more,
                         .on_absence = say_daemon_is_away,
                         .data = tails};
    g_autoptr(json_t) reply =
        client_await(client, "wait", json_pack("{s[s]}", "ids", id), &sideline, error);
    return reply && tails_copy(tails, true, error);
}

static bool print_log(Client *client, const json_t *job, bool follows, GError **error)
{
    const char *id = string_at(job, "id");
    g_autofree char *output = bytes_from_json(json_object_get(job, "output"), nullptr, nullptr);
    g_autofree char *errors = bytes_from_json(json_object_get(job, "error"), nullptr, nullptr);
    if (!output)
        return fail(error, ROTA_ERROR_DENIED, "job %s is %s's, so its output is not yours to read",
                    id, string_at(job, "user"));
    bool has_started = time_at(job, "started") != TIME_NEVER;
    bool has_ended = job_state_is_final(state_of(job));
    if (!has_started && (has_ended || !follows)) {
        say(has_ended ? "job %s never started, so it has no output"
                      : "job %s has not started yet: with -f, this would wait for it",
            id);
        return true;
    }
    g_auto(Tails) tails = tails_make(output, errors, follows);
    tails_set_job(&tails, client_instance(client), id);
    if (!tails_copy(&tails, true, error) ||
        (follows && !has_ended && !follow(client, id, &tails, error)))
        return false;
    if (tails.output.fd < 0 && !tails.is_remote && has_ended)
        return fail(error, ROTA_ERROR_NOT_FOUND, "the output of job %s is no longer at %s", id,
                    output);
    return true;
}

/* Elements come one after another; if they all write to one file, that is printed once. */
static bool print_array_logs(Client *client, const json_t *array, bool follows, GError **error)
{
    JobRef ref;
    ArrayRange range;
    if (!job_ref_parse(string_at(array, "id"), &ref, error) ||
        !array_range_parse(string_at(array, "array"), &range, error))
        return false;
    if (!follows && time_at(array, "started") == TIME_NEVER)
        return print_log(client, array, follows, error);
    for (int32_t position = 0; position < range.count; position++) {
        ref.index = array_index_at(&range, position);
        g_autoptr(json_t) element =
            client_call(client, "show", json_pack("{ss}", "id", job_ref_text(ref).text), error);
        if (!element)
            return false;
        if (json_equal(json_object_get(element, "output"), json_object_get(array, "output")))
            return print_log(client, array, follows, error);
        if (!follows && state_of(element) == JOB_QUEUED &&
            time_at(element, "started") == TIME_NEVER)
            return print_log(client, element, follows, error); /* nor have those after it */
        if (!print_log(client, element, follows, error))
            return false;
    }
    return true;
}

static bool run_logs(Call *call, GError **error)
{
    g_autoptr(json_t) params = id_params(call, error);
    g_autoptr(Client) client = params ? client_open(error) : nullptr;
    g_autoptr(json_t) job =
        client ? client_call(client, "show", json_incref(params), error) : nullptr;
    if (!job)
        return false;
    bool follows = call_has(call, "follow");
    return string_at(job, "array") && json_object_get(job, "output")
               ? print_array_logs(client, job, follows, error)
               : print_log(client, job, follows, error);
}

const Command logs_command = {
    .name = "logs",
    .operands = "ID",
    .summary = "print a job's output",
    .details = "Of an array, it prints each element's in turn; 7.3 names one element.",
    .options =
        (const Option[]){
            {"follow", 'f', nullptr, "go on printing until the job ends"},
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_logs,
};
