#include "cli/output.h"
#include "cli/submission.h"
#include "cli/view.h"
#include "compat/batch.h"

#include <stdio.h>

/* These beat a script's lines, and lose to the command line. */
static const char *const variables[][2] = {
    {"SBATCH_ACCOUNT", "account"},
    {"SBATCH_ARRAY_INX", "array"},
    {"SBATCH_CONSTRAINT", "constraint"},
    {"SBATCH_ERROR", "error"},
    {"SBATCH_EXPORT", "export"},
    {"SBATCH_GPUS", "gpus"},
    {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
    {"SBATCH_GRES", "gres"},
    {"SBATCH_INPUT", "input"},
    {"SBATCH_JOB_NAME", "job-name"},
    {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
    {"SBATCH_MEM_PER_NODE", "mem"},
    {"SBATCH_OPEN_MODE", "open-mode"},
    {"SBATCH_OUTPUT", "output"},
    {"SBATCH_PARTITION", "partition"},
    {"SBATCH_RESERVATION", "reservation"},
    {"SBATCH_SIGNAL", "signal"},
    {"SBATCH_TIMELIMIT", "time"},
};

static void read_variables(Invocation *call)
{
    g_auto(Switches) inherited = switches_make(slurm_switches);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i][0]);
        g_autofree char *where = g_strdup_printf("$%s: ", variables[i][0]);
        if (value && *value)
            switches_add(&inherited, variables[i][1], value, where);
    }
    switches_put_first(&call->switches, &inherited);
}

static Request *read_request(Invocation *call, ScriptReading *reading, GError **error)
{
    const char *line = switch_value(call, "wrap");
    reading->name = line ? "wrap" : *call->operands ? nullptr : "sbatch";
    if (!line)
        return batch_script(call, reading, error);
    if (*call->operands) {
        set_error(error, ROTA_ERROR_INVALID, "--wrap takes no script: quote the whole command");
        return nullptr;
    }
    g_autofree char *script = g_strdup_printf("#!/bin/sh\n%s\n", line);
    return script_parse("--wrap", script, strlen(script), reading, error);
}

static const Refusal refusals[] = {
    {"unknown queue", "Invalid partition name specified", 1},
    {"cannot wait for job", "Job dependency problem", 1},
    {"there is no reservation", "Requested reservation is invalid", 1},
    {"largest node", "Requested node configuration is not available", 1},
    {nullptr, nullptr, 1},
};

static int refusal(GError **error)
{
    int status = batch_reword(refusals, error);
    g_prefix_error(error, "Batch job submission failed: ");
    return status;
}

static int try_out(Invocation *call, Request *request, GError **error)
{
    g_autoptr(json_t) reply = invocation_client(call, error)
                                  ? submission_send(call->client, request, true, error)
                                  : nullptr;
    if (!reply)
        return refusal(error);
    const json_t *job = json_array_get(json_object_get(reply, "jobs"), 0);
    g_auto(Clock) clock = clock_read();
    g_autoptr(GString) start = g_string_new(nullptr);
    word_moment(start, job, "planned_start", &clock);
    say("Job to start at %s using %" G_GINT64_FORMAT " processors in partition %s",
        start->len > 0 ? start->str : "an unknown time", shape_total_cpus(&request->shape),
        string_at(job, "queue"));
    return 0;
}

/* The highest exit code; a job that a signal ended counts as 1. */
static int outcome(Invocation *call, const char *id, GError **error)
{
    g_autoptr(json_t) failures = batch_wait(call, id, error);
    int64_t status = 0;
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *attempts = json_object_get(json_array_get(failures, i), "attempts");
        const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
        status =
            MAX(status, integer_at(last, "signal") ? 1 : MAX(integer_at(last, "exit_code"), 1));
    }
    return (int)status;
}

static int run_sbatch(Invocation *call, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    ScriptReading reading = batch_reading(call, &slurm_dialect, warnings);
    read_variables(call);
    g_autoptr(Request) request = read_request(call, &reading, error);
    say_each_warning(warnings);
    if (!request)
        return 1;
    if (has_switch(call, "test-only"))
        return try_out(call, request, error);
    g_autofree char *id = batch_submit(call, request, error);
    if (!id)
        return refusal(error);
    if (!has_switch(call, "quiet"))
        printf("%s%s\n", has_switch(call, "parsable") ? "" : "Submitted batch job ", id);
    return reading.waits ? outcome(call, id, error) : 0;
}

const Tool sbatch_tool = {
    .front_end = "slurm",
    .name = "sbatch",
    .usage = "[OPTION...] [SCRIPT [ARGUMENT...]]",
    .switches = slurm_switches,
    .style = OPTIONS_FIRST,
    .usage_status = 255,
    .run = run_sbatch,
};
