/* ledger.h - the store as it will be once every change so far is committed.
 *
 * Changes gather in an open batch while the batch before it is written off the loop. Reads look in
 * both and then in the store, so only what runs or has just changed is in memory. Commits succeed
 * in order: one that fails is folded back into the open batch, and tried again.
 *
 * A read that the store cannot answer ends the daemon, before anything is decided on it. The next
 * start salvages.
 */
#pragma once

#include "server/background.h"
#include "store/store.h"

typedef struct Ledger Ledger;

/* Names a commit. */
typedef int64_t Ticket;

/* `failure` is null if the commit succeeded. */
typedef void CommitHandler(void *data, const GError *failure);

typedef struct {
    void (*before_commit)(void *data); /* the last chance to add to it */
    CommitHandler *after_commit;       /* before those who wait for it */
    void *data;
} LedgerHooks;

Ledger *ledger_open(const char *folder, Lead *lead, struct event_base *loop, Background *background,
                    LedgerHooks hooks, Damage *damage, GError **error);
void ledger_close(Ledger *ledger); /* once `background` is idle; drops what is not committed */

/* For what needs no view of uncommitted changes. Any thread may give it to store_backup(). */
const Store *ledger_store(const Ledger *ledger);

/* ---- Reading. Results are the caller's; null or 0 if there is no such thing. ---- */

/* An element without a record of its own gets one that is made from its array's. */
Record *ledger_record(Ledger *ledger, JobRef ref);
StoredRequest *ledger_request(Ledger *ledger, JobId id);
char *ledger_text(Ledger *ledger, const char *digest);
json_t *ledger_stored_fact(Ledger *ledger, const char *name); /* as last committed */
JobId ledger_job_with_key(Ledger *ledger, int64_t uid, const char *key);
bool ledger_outcome(Ledger *ledger, JobId id, JobState *state); /* of a job that was cleared */

/* By position, the JobState of each element that has a record, and `absent` for the others. */
uint8_t *ledger_element_states(Ledger *ledger, const Record *array, uint8_t absent);

/* What the next commit will hold. */
const Changes *ledger_open_changes(const Ledger *ledger);

/* It finds only what has been committed. */
GArray *ledger_search(Ledger *ledger, Search search, int64_t a, int64_t b, int64_t limit);

/* ---- Changing. Each change is committed soon, or at once if somebody waits for it. ---- */

/* The record to change in place, until the loop next runs; null if there is none. */
Record *ledger_edit(Ledger *ledger, JobRef ref);

/* Each takes what it is given, but for names and digests. */
void ledger_put_record(Ledger *ledger, Record *record);
void ledger_put_request(Ledger *ledger, StoredRequest *request);
void ledger_put_text(Ledger *ledger, const char *digest, char *text);
void ledger_put_fact(Ledger *ledger, const char *name, json_t *fact);

/* Leaves only the outcome of a job, unless it ended later or has uncommitted changes. */
bool ledger_clear_job(Ledger *ledger, JobId id, Time ended_by);

/* Forgets the jobs after `last`, none of which may be in a commit that is under way or done. */
void ledger_drop_jobs_after(Ledger *ledger, JobId last);

/* The caller raises them as it gives them out, along with the change that uses them. */
Serials *ledger_serials(Ledger *ledger);
JobId ledger_last_saved_job(const Ledger *ledger);

/* Asks for a commit although nothing has changed yet: `before_commit` has something to add. */
void ledger_touch(Ledger *ledger);

/* ---- Waiting ---- */

/* The commit that holds, or will hold, every change so far. */
Ticket ledger_ticket(const Ledger *ledger);

/* If it is not, it will be as soon as possible. */
bool ledger_demand(Ledger *ledger, Ticket ticket);
bool ledger_is_saved(const Ledger *ledger, Ticket ticket);

/* Calls `handler` once every change so far is on disk, which may be now, or a commit has failed. */
void ledger_when_saved(Ledger *ledger, CommitHandler *handler, void *data);

const GError *ledger_failure(const Ledger *ledger); /* of the last commit, or null */
