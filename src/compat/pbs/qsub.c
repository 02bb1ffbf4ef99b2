#include "cli/view.h"
#include "compat/batch.h"
#include "compat/pbs/pbs.h"

#include <stdio.h>

enum { DELETED_BEFORE_RUNNING = 3 };

static const Refusal refusals[] = {
    {"unknown queue", "Unknown queue", PBS_UNKNOWN_QUEUE},
    {"cannot wait for job", "Unknown Job Id", PBS_UNKNOWN_JOB},
    {"the job asks for", "Job violates queue and/or server resource limits", PBS_OVER_LIMITS},
    {nullptr, nullptr, 1},
};

static int outcome(Invocation *call, const char *id, GError **error)
{
    g_autoptr(json_t) failures = batch_wait(call, id, error);
    int64_t status = 0;
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *job = json_array_get(failures, i);
        bool ran = time_at(job, "started") != TIME_NEVER;
        status = MAX(status, ran ? MAX(integer_at(job, "exit_code"), 1) : DELETED_BEFORE_RUNNING);
    }
    return (int)status;
}

static int run_qsub(Invocation *call, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    ScriptReading reading = batch_reading(call, &pbs_dialect, warnings);
    if (!*call->operands || call->has_dashes || g_str_equal(*call->operands, "-"))
        reading.name = "STDIN";
    g_autoptr(Request) request =
        call->has_dashes && *call->operands
            ? script_of_command((const char *const *)call->operands, &reading, error)
            : batch_script(call, &reading, error);
    say_each_warning(warnings);
    if (!request)
        return PBS_USAGE;
    g_autofree char *id = batch_submit(call, request, error);
    if (!id)
        return batch_reword(refusals, error);
    if (!has_switch(call, "z"))
        printf("%s%s." PBS_SERVER "\n", id, request->array.count > 0 ? "[]" : "");
    return reading.waits ? outcome(call, id, error) : 0;
}

const Tool qsub_tool = {
    .front_end = "pbs",
    .name = "qsub",
    .usage = "[OPTION...] [SCRIPT | - | -- PROGRAM [ARGUMENT...]]",
    .switches = pbs_switches,
    .style = OPTIONS_ANYWHERE,
    .usage_status = PBS_USAGE,
    .run = run_qsub,
};
