/* tail.h - copies a job's output and errors to ours, as they are written.
 *
 * The kernel says when a file grows. It cannot for one that does not exist yet or is written from
 * another machine, so call tails_copy() every TAIL_TICK_MS as well.
 */
#pragma once

#include "client/client.h"

#include <sys/types.h>

enum { TAIL_TICK_MS = 250 };

typedef struct {
    char *path;  /* null if there is nothing to copy */
    off_t start; /* of what has not been copied */
    int fd;      /* -1 until the file exists */
} Tail;

typedef struct {
    Tail output, errors;
    int changes_fd; /* readable when there may be more; -1 unless it follows */

    char *job;      /* on a cluster, the job whose node is asked for them; else null */
    Client *client; /* for that, or null */
    bool is_remote; /* they have been found there */
} Tails;

/* `errors` may be null, or the same as `output`. */
Tails tails_make(const char *output, const char *errors, bool follow);
void tails_clear(Tails *tails);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tails, tails_clear)

void tails_set_job(Tails *tails, const Instance *instance, const char *id);

/* Copies what is new. A file that does not exist yet has nothing new. Unless it is to copy `all`,
 * it does not wait long for another node. */
bool tails_copy(Tails *tails, bool all, GError **error);

/* For scratch files. */
void tails_remove_remote(Tails *tails);
