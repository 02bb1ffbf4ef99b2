/* script.h - job scripts, and the `#ROTA` lines in them.
 *
 * A directive holds options as they are typed after `rota submit`, quoted as in a shell:
 *
 *     #ROTA --cpus 4 --time 2h   # a comment
 *
 * Directives count down to the first command, and past lines that only set the shell's options.
 * One below that is warned about, since it may be part of another script that this one writes.
 */
#pragma once

#include "model/request.h"

/* A request that holds the script's text and what its directives give; unless they name the job,
 * the file does. Errors and warnings begin with "FILE:LINE: ". Warnings are added to `warnings` as
 * strings for g_free(). The path "-" is standard input. */
Request *script_load(const char *path, Time now, GPtrArray *warnings, GError **error);
Request *script_parse(const char *path, const char *text, size_t length, Time now,
                      GPtrArray *warnings, GError **error);
