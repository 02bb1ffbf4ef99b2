/* show.c - `rota show` and `rota why`: all about one job, and why it waits. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "client/client.h"

#include <stdio.h>

static json_t *ask_about_job(const Call *call, const char *method, GError **error)
{
    json_t *params = id_params(call, error);
    if (!params)
        return NULL;
    put_flag(params, call, "environment");
    return client_call_once(method, params, error);
}

static bool run_show(Call *call, GError **error)
{
    if (call_has(call, "environment") && !call_has(call, "json"))
        return fail_usage(error, "--environment goes with --json");
    g_autoptr(json_t) job = ask_about_job(call, "show", error);
    if (!job)
        return false;
    if (call_has(call, "json")) {
        print_json(json_incref(job));
    } else if (call_has(call, "script")) {
        size_t length = 0;
        g_autofree char *script = bytes_from_json(json_object_get(job, "script"), &length, NULL);
        if (!script)
            return fail(error, ROTA_ERROR_NOT_FOUND, "job %s has no script that you may read",
                        string_at(job, "id"));
        fwrite(script, 1, length, stdout);
    } else {
        print_job(job);
    }
    return true;
}

const Command show_command = {
    .name = "show",
    .operands = "ID",
    .summary = "show one job in full, with each attempt",
    .options =
        (const Option[]){
            {"script", 0, NULL, "print its script as it was submitted"},
            {"environment", 0, NULL, "with --json, include its environment"},
            OPTION_JSON,
            {0},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_show,
};

static void word_suggestions(GString *out, const json_t *why, const char *key,
                             const Clock *clock G_GNUC_UNUSED)
{
    const json_t *suggestions = json_object_get(why, key);
    for (size_t i = 0; i < json_array_size(suggestions); i++)
        g_string_append_printf(out, "%s%s", i > 0 ? "; " : "",
                               string_at(json_array_get(suggestions, i), "text"));
}

static const SheetLine why_sheet[] = {
    {"In the way", "blockers", word_plain},
    {"Start", NULL, word_job_start},
    {"Note", "note", word_plain},
    {"Sooner", "suggestions", word_suggestions},
    {0},
};

static bool run_why(Call *call, GError **error)
{
    g_autoptr(json_t) why = ask_about_job(call, "why", error);
    if (!why)
        return false;
    const char *id = string_at(why, "id"), *state = string_at(why, "state");
    if (call_has(call, "json")) {
        print_json(json_incref(why));
    } else if (json_array_size(json_object_get(why, "causes")) == 0) {
        print_line("Job %s is not waiting: its state is %s. 'rota show %s' has more.", id, state,
                   id);
    } else {
        print_line("Job %s is %s%s:", id, state,
                   state_of(why) > JOB_QUEUED ? ", and the rest of it waits" : "");
        print_causes(why);
        print_sheet(why_sheet, why);
    }
    return true;
}

const Command why_command = {
    .name = "why",
    .operands = "ID",
    .summary = "say why a job waits, until when, and what would start it sooner",
    .options = (const Option[]){OPTION_JSON, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_why,
};
