#include "compat/batch.h"

#include "cli/submission.h"
#include "cli/view.h"
#include "client/listing.h"

#include <stdio.h>

ScriptReading batch_reading(Invocation *call, const Dialect *dialect, GPtrArray *warnings)
{
    return (ScriptReading){.now = time_now(),
                           .warnings = warnings,
                           .ask = client_call_once,
                           .dialect = dialect,
                           .switches = &call->switches};
}

Request *batch_script(const Invocation *call, ScriptReading *reading, GError **error)
{
    const char *const *operands = (const char *const *)call->operands;
    g_autoptr(Request) request = script_load(*operands ? *operands : "-", reading, error);
    if (request && *operands && operands[1] &&
        !request_set_words(request, FIELD_ARGUMENTS, operands + 1, error))
        return nullptr;
    return g_steal_pointer(&request);
}

char *batch_submit(Invocation *call, Request *request, GError **error)
{
    g_autoptr(json_t) reply = invocation_client(call, error)
                                  ? submission_send(call->client, request, false, error)
                                  : nullptr;
    return g_strdup(json_string_value(json_array_get(json_object_get(reply, "ids"), 0)));
}

int batch_reword(const Refusal *refusals, GError **error)
{
    while (refusals->ours && !strstr((*error)->message, refusals->ours))
        refusals++;
    if (refusals->theirs)
        g_prefix_error(error, "%s: ", refusals->theirs);
    return refusals->status;
}

static bool keep_failure(const json_t *job, void *failures)
{
    return g_str_equal(string_at(job, "state"), "succeeded") ||
           json_array_append(failures, (json_t *)job) == 0;
}

json_t *batch_wait(Invocation *call, const char *id, GError **error)
{
    fflush(stdout);
    Sideline sideline = {.fds = {-1, -1}, .tick_ms = -1, .on_absence = say_daemon_is_away};
    g_autoptr(json_t) reply =
        client_await(call->client, "wait", json_pack("{s[s]}", "ids", id), &sideline, error);
    g_autoptr(json_t) failures = json_array();
    if (!reply || !listing_jobs(call->client, "list",
                                json_pack("{s[s] sb sb}", "ids", id, "all", true, "expand", true),
                                keep_failure, failures, error))
        return nullptr;
    return g_steal_pointer(&failures);
}
