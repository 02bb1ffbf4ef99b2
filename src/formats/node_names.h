/* node_names.h - names with ranges in them, such as "r[1-2]n[01-04,07]". */
#pragma once

#include "base/error.h"

/* Adds each name as a string for g_free(). `room` is how many more nodes there may be. */
bool node_names_expand(const char *pattern, size_t room, GPtrArray *names, GError **error);
