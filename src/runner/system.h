/* system.h - the runner's few words for talking to the kernel. */
#pragma once

#include "base/host.h"
#include "base/units.h"

/* For limits: it stands still while the machine sleeps, as jobs do. */
Time elapsed_now();

/* Fails with the message, then ": " and what errno means. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The file `name` in `folder`, for those of /proc and /sys. null or false leave errno set. */
char *file_read(const char *folder, const char *name);
bool file_write(const char *folder, const char *name, const char *text);

/* The number after `key` at the start of a line of `text`, which may be null; else 0. */
uint64_t keyed_number(const char *text, const char *key, int base);

/* Closes every descriptor above standard error but these two, which may be the same. */
void close_all_but(int one, int other);
