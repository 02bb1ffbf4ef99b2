/* srun.c - inside a job, a step. Outside one, a job in the foreground whose command
 * is that step. */
#include "cli/output.h"
#include "cli/run.h"
#include "cli/view.h"
#include "compat/batch.h"
#include "compat/slurm/step.h"

/* These say how tasks are run. The others say what the job is given. */
static const char *const step_options[] = {
    "error", "input", "kill-on-bad-exit", "label", "open-mode", "output", nullptr};

/* A step cannot be given less than its job has of these. */
static const char *const job_limits[] = {"gpus", "gpus-per-node", "gpus-per-task", "gres",
                                         "mem",  "mem-per-cpu",   "time",          nullptr};

static int run_step(Invocation *call, GError **error)
{
    for (const char *const *option = job_limits; *option; option++)
        if (has_switch(call, *option))
            say("warning: --%s is ignored: a step has all of its job's", *option);
    g_autoptr(Request) request = request_new();
    g_auto(ForeignJob) asked = foreign_job_make(request, nullptr, time_now(), nullptr, nullptr);
    if (!foreign_job_read(&asked, &slurm_dialect, &call->switches, error))
        return 1;
    asked.inherits |= asked.exports->len == 0;
    return step_run(call, &asked, error);
}

/* Moves the step's options from the call to the command that the job runs. */
static char **take_step(Invocation *call)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", nullptr);
    g_autofree char *link = g_canonicalize_filename("../../libexec/rota/slurm/srun", self);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, link);
    for (guint i = 0; i < call->switches.given->len;) {
        const Given *given = call->switches.given->pdata[i];
        if (!g_strv_contains(step_options, given->spec->name)) {
            i++;
            continue;
        }
        g_autofree char *word = g_strconcat("--", given->spec->name, given->value ? "=" : nullptr,
                                            given->value, nullptr);
        g_strv_builder_add(words, word);
        g_ptr_array_remove_index(call->switches.given, i);
    }
    g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)call->operands);
    return g_strv_builder_end(words);
}

static int run_job(Invocation *call, GError **error)
{
    g_auto(GStrv) command = take_step(call);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *name = g_path_get_basename(*call->operands);
    ScriptReading reading = batch_reading(call, &slurm_dialect, warnings);
    reading.name = name;
    g_autoptr(Request) request = script_of_command((const char *const *)command, &reading, error);
    say_each_warning(warnings);
    return request ? run_in_foreground(request, error) : 1;
}

static int run_srun(Invocation *call, GError **error)
{
    const char *mpi = switch_value(call, "mpi");
    if (!*call->operands)
        return !fail(error, ROTA_ERROR_INVALID, "No command given to execute");
    if (mpi && !g_str_equal(mpi, "none"))
        return !fail(error, ROTA_ERROR_REFUSED,
                     "--mpi=%.100s cannot be honoured: start the program with mpirun", mpi);
    if (has_switch(call, "array") || has_switch(call, "wrap") || has_switch(call, "test-only"))
        return !fail(error, ROTA_ERROR_INVALID, "--array, --test-only and --wrap are for sbatch");
    return g_getenv("ROTA_JOB_ID") ? run_step(call, error) : run_job(call, error);
}

const Tool srun_tool = {
    .front_end = "slurm",
    .name = "srun",
    .usage = "[OPTION...] COMMAND [ARGUMENT...]",
    .switches = slurm_switches,
    .style = OPTIONS_FIRST,
    .usage_status = 255,
    .run = run_srun,
};
