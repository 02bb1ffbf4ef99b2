/* batch.h - what qsub and sbatch share. */
#pragma once

#include "compat/tool.h"
#include "formats/script.h"

/* The way to read a script for this call, whose options win over the script's. */
ScriptReading batch_reading(Invocation *call, const Dialect *dialect, GPtrArray *warnings);

/* The script that the first operand names, or standard input; the others are its arguments. */
Request *batch_script(const Invocation *call, ScriptReading *reading, GError **error);

/* Returns the job's id. */
char *batch_submit(Invocation *call, Request *request, GError **error);

/* A row with no `ours` ends a table, and has the status for any other error. */
typedef struct {
    const char *ours, *theirs; /* words of the daemon's message, and what clients look for */
    int status;
} Refusal;

/* Puts their words before ours, and returns the exit status. */
int batch_reword(const Refusal *refusals, GError **error);

/* Returns, once the job has ended, it or those of its elements that did not succeed. */
json_t *batch_wait(Invocation *call, const char *id, GError **error);
