/* script.h - job scripts, and the `#ROTA`, `#PBS` and `#SBATCH` lines in them.
 *
 * A directive holds options as they are typed after `rota submit`, quoted as in a shell:
 *
 *     #ROTA --cpus 4 --time 2h   # a comment
 *
 * Directives count down to the first command, and past lines that only set the shell's options.
 * One below that is warned about, since it may be part of another script that this one writes.
 *
 * A script with #PBS or #SBATCH lines runs as that scheduler would run it; #ROTA lines win.
 */
#pragma once

#include "formats/foreign/job.h"

/* Any member but `now` may be left out. */
typedef struct {
    Time now;
    GPtrArray *warnings;    /* gets strings for g_free() */
    Ask *ask;               /* see ForeignJob */
    const Request *options; /* rota's own, from the command line */
    const Dialect *dialect; /* of the command that submits it; else the script's lines decide */
    Switches *switches;     /* that command's options; the script's are put before them */
    const char *name;       /* for a job that is given none; else the file's */
    bool waits;             /* comes back true if the submitter is to wait for the job */
} ScriptReading;

/* A request that holds the script's text and what its directives give. Errors and warnings begin
 * with "FILE:LINE: ". The path "-" is standard input. */
Request *script_load(const char *path, ScriptReading *reading, GError **error);
Request *script_parse(const char *path, const char *text, size_t length, ScriptReading *reading,
                      GError **error);

/* The same for `qsub -- COMMAND` and srun, which have no script. `reading` must have a name. */
Request *script_of_command(const char *const *command, ScriptReading *reading, GError **error);
