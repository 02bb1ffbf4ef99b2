/* host.h - what programs ask of the machine that they run on. The engine uses none of it. */
#pragma once

#include "base/error.h"
#include "base/units.h"

#include <sys/types.h>

/* It goes on through a suspend. Leases rest on every process reading this same clock. */
Duration time_since_boot();

/* A user who has no name goes by their number. */
char *user_name_of(uid_t uid);
const char *own_user_name();

/* Digits that nobody can guess. */
char *random_hex(size_t length);

/* Whole or not at all, and for its owner alone, whatever was at `path` before. */
bool private_file_write(const char *path, const char *data, size_t length, GError **error);
