/* env.c - `rota env`: brings in another scheduler's commands, which are kept off the PATH. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"

#include <stdio.h>

static bool run_env(Call *call, GError **error)
{
    static const char *const front_ends[] = {"pbs", "slurm", "condor", nullptr};
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *root = g_canonicalize_filename("../../libexec/rota", self);
    g_autoptr(GString) line = g_string_new("export PATH=");
    for (char **name = call->operands; *name; name++) {
        if (!g_strv_contains(front_ends, *name))
            return fail_unknown(error, "front end", *name, front_ends) ||
                   blame_usage(error, nullptr);
        g_autofree char *folder = g_build_filename(root, *name, nullptr);
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            return fail(error, ROTA_ERROR_SYSTEM, "%s is missing: install rota again", folder);
        append_shell_word(line, folder);
        g_string_append_c(line, ':');
    }
    printf("%s\"$PATH\"\n", line->str);
    return true;
}

const Command env_command = {
    .name = "env",
    .operands = "pbs|slurm|condor...",
    .summary = "print the line that brings in qsub, sbatch or condor_submit",
    .details = "  eval \"$(rota env slurm)\"",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_env,
};
