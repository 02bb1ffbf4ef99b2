/* user_file.h - what the readers of whole files, such as settings and scripts, have in common. */
#pragma once

#include "base/error.h"

/* All of a file or pipe, or of standard input for "-". Stops reading once it is past `most`. */
GString *user_file_read(const char *path, size_t most, GError **error);

/* Adds a string for g_free() to `warnings`, which may be null. */
void add_warning(GPtrArray *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);
