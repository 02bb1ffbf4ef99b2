/* store.h - durable state. Nothing here says how it is kept.
 *
 * One thread may write while another reads. Reads see the commits made before the first read since
 * store_rest(). A read that fails looks like one that found nothing, and sets store_fault().
 */
#pragma once

#include "store/record.h"

typedef struct Store Store;

typedef struct {
    char *report;    /* null if all was sound; else what was lost and where the old file is kept */
    bool may_repeat; /* a job that is recorded as waiting may have run */
} Damage;

/* The right to write to a store that several controllers share. It is held on the connection that
 * commits, so whoever has lost it cannot commit. Then `on_loss` is called, on any thread, and must
 * not return: the last commit may or may not have been made. */
typedef struct Lead Lead;
typedef void LossHandler(const char *why);

Lead *lead_new(const char *url, LossHandler *on_loss);
void lead_free(Lead *lead); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lead, lead_free)

/* False with no error while somebody else leads. */
bool lead_try(Lead *lead, GError **error);

/* Creates, upgrades or salvages the store in `folder` as needed; or, given a `lead` that has been
 * won, opens the shared one and moves there what `folder` has. `serials` is at least what any
 * commit has held, even one that was lost. */
Store *store_open(const char *folder, Lead *lead, Serials *serials, Damage *damage, GError **error);
void store_close(Store *store); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* All or nothing. On success the changes will outlast a loss of power. */
bool store_commit(Store *store, const Changes *changes, GError **error);

/* Writes a consistent copy to a new file. Any thread may call it, at any time. */
bool store_backup(const Store *store, const char *path, GError **error);

/* ---- Reading. Results are the caller's, and are null or 0 if there is no such thing. ---- */

Record *store_record(Store *store, JobRef ref);
StoredRequest *store_request(Store *store, JobId id);
char *store_text(Store *store, const char *digest);
json_t *store_fact(Store *store, const char *name);
JobId store_job_with_key(Store *store, int64_t uid, const char *key);

/* How a job ended that has since been cleared away. */
bool store_outcome(Store *store, JobId id, JobState *state);

/* Sets the entry of `states` at the position of each element of `array` that has a record. */
void store_element_states(Store *store, const Record *array, uint8_t *states);

typedef enum {
    SEARCH_ALL,          /* ids above `a`, rising */
    SEARCH_UNFINISHED,   /* the same */
    SEARCH_NEWEST,       /* ids below `a`, falling */
    SEARCH_HISTORY,      /* ids below `a`, falling, of finished jobs and of all arrays */
    SEARCH_CHILDREN,     /* the jobs that depend on job `a` */
    SEARCH_ENDED_SINCE,  /* jobs with an end serial above `a`, in its order */
    SEARCH_END_COMMANDS, /* jobs whose end command has not finished */
    /* Jobs with an end serial up to `a` or an end before `b`, oldest first; but not an array on
     * which an unfinished job depends. */
    SEARCH_EXPIRED,
    SEARCH_COUNT,
} Search;

/* Up to `limit` JobIds; never null. */
GArray *store_search(Store *store, Search search, int64_t a, int64_t b, int64_t limit);

/* Ends a run of reads. Call it before waiting for anything. */
void store_rest(Store *store);

/* The first read that failed, or null. The next store_open() then salvages. */
const GError *store_fault(const Store *store);
