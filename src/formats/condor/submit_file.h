/* submit_file.h - an HTCondor submit file as a series of jobs, each a table of macros.
 *
 * What a name such as `executable` means is for the caller to say.
 */
#pragma once

#include "formats/condor/macros.h"

enum { SUBMIT_JOBS_MAX = 100000, SUBMIT_FILE_MAX = 32 << 20 };

typedef struct {
    const char *path;          /* "-" is standard input */
    const char *const *before; /* lines that come before the file's; each list ends with null */
    const char *const *last;   /* lines that come just before each `queue` */
    const char *queue;         /* what follows `queue`, for a file that has none; or null */

    /* Its errors say where the fault is. */
    bool (*take_job)(Macros *macros, void *data, GError **error);
    void *data;
} SubmitFile;

/* Warns of each name that nobody marked as used. */
bool submit_file_read(const SubmitFile *file, GPtrArray *warnings, GError **error);

/* The words of `arguments`, or the NAME=value pairs of `environment`, in either syntax. */
char **condor_split_arguments(const char *text, GError **error);
char **condor_split_environment(const char *text, GError **error);
