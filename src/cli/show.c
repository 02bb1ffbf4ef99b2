/* show.c - `rota show`: all about one job. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "client/client.h"

#include <stdio.h>

static bool run_show(Call *call, GError **error)
{
    if (call_has(call, "environment") && !call_has(call, "json"))
        return fail_usage(error, "--environment goes with --json");
    json_t *params = id_params(call, error);
    if (!params)
        return false;
    put_flag(params, call, "environment");
    g_autoptr(json_t) job = client_call_once("show", params, error);
    if (!job)
        return false;
    if (call_has(call, "json")) {
        print_json(json_incref(job));
    } else if (call_has(call, "script")) {
        size_t length = 0;
        g_autofree char *script = bytes_from_json(json_object_get(job, "script"), &length, nullptr);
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
            {"script", 0, nullptr, "print its script as it was submitted"},
            {"environment", 0, nullptr, "with --json, include its environment"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_show,
};
