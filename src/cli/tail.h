/* tail.h - copies a job's output and errors to ours, as they are written.
 *
 * The kernel says when a file grows. It cannot for one that does not exist yet or is written from
 * another machine, so call tails_copy() every TAIL_TICK_MS as well.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { TAIL_TICK_MS = 250 };

typedef struct {
    char *path;  /* NULL if there is nothing to copy */
    off_t start; /* of what has not been copied */
    int fd;      /* -1 until the file exists */
} Tail;

typedef struct {
    Tail output, errors;
    int changes_fd; /* readable when there may be more; -1 unless it follows */
} Tails;

/* `errors` may be NULL, or the same as `output`. */
Tails tails_make(const char *output, const char *errors, bool follow);
void tails_clear(Tails *tails);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tails, tails_clear)

/* Copies what is new. A file that does not exist yet has nothing new. */
bool tails_copy(Tails *tails, GError **error);
