/* error.h - the GError domain for everything that a user can get wrong.
 *
 * A message says where, what was wrong and what to do, in lower case with no full stop, so that
 * callers can put a file name in front. Our own bugs are assertions, never errors.
 */
#pragma once

#include <glib.h>

#define ROTA_ERROR (rota_error_quark())

typedef enum {
    ROTA_ERROR_INVALID,   /* malformed input */
    ROTA_ERROR_REFUSED,   /* well formed, but against a limit or a rule */
    ROTA_ERROR_NOT_FOUND, /* no such job, node, queue or reservation */
    ROTA_ERROR_DENIED,    /* not the caller's to see or change */
    ROTA_ERROR_SYSTEM,    /* the disk, the kernel or another process failed */
} RotaError;

GQuark rota_error_quark();

/* Sets `error`, which may be null. */
void set_error(GError **error, RotaError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same as an expression that is false: `return fail(error, ...);`. */
#define fail(error, code, ...) (set_error(error, code, __VA_ARGS__), false)
