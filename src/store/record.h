/* record.h - what is remembered of jobs, and the changes that one commit makes to it.
 *
 * Each structure owns all that it points to.
 */
#pragma once

#include "base/json.h"
#include "model/job.h"

typedef struct {
    uint64_t id;       /* the runner's name for it */
    JobState state;    /* starting, running, or how it ended */
    int32_t exit_code; /* -1 if it has none */
    int32_t signal;
    Time started, ended; /* or TIME_NEVER */
    Duration cpu_time;
    int64_t peak_mem;
    json_t *seats;  /* each node's name to its Seat's cards */
    json_t *waited; /* what held it until this attempt, or null */
    char *gpus;     /* UUIDs joined by commas, or null */
    char *note;     /* or null */
} Attempt;

constexpr int64_t END_COMMAND_DUE = -1;

/* A job, an array, or an element to which something has happened. Other elements have no record. */
typedef struct {
    JobRef ref;
    Shape *shape;
    char *name;
    /* JOB_QUEUED stands for every kind of waiting, and for an array until it has ended. */
    JobState state;
    bool held;
    bool blocked;   /* its dependencies have not been met yet */
    bool cancelled; /* it was told to stop, and has not ended yet */
    bool may_retry; /* these two save reading its request */
    bool has_end_command;
    int32_t retries_used;
    Time submitted, not_before;
    Time started, ended; /* or TIME_NEVER */
    int64_t end_serial;  /* its place among all ends; 0 until it has ended */
    int64_t end_command; /* 0, END_COMMAND_DUE, or the attempt id under which it runs */
    char *note;          /* or null */
    GArray *attempts;    /* Attempt; null until there is one */

    /* Of the attempt that is under way. */
    bool on_promise, preempted;
    Time killed_at;    /* when its notice runs out, if it is preempted */
    Time suspended_at; /* or 0 */
    Duration paused;   /* in suspensions that are over */

    ArrayRange array;
    JobState rest;  /* of an array: the state of the elements that have no record */
    json_t *counts; /* once it has ended, the number of its elements in each state, by name */

    Time promised;          /* or TIME_NEVER; it stays after the start */
    int64_t promise_serial; /* 0 unless it is waiting on a promise, which the next two describe */
    Time booked;
    json_t *booked_seats;
} Record;

Record *record_new(JobRef ref, const Shape *shape, const char *name, Time submitted);
Record *record_copy(const Record *record);
void record_free(Record *record); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

void record_set_shape(Record *record, const Shape *shape);
void record_set_note(Record *record, char *note); /* takes `note`, which may be null */

size_t record_attempt_count(const Record *record);
Attempt *record_last_attempt(const Record *record); /* or null */
int32_t record_exit_code(const Record *record);     /* of the last attempt; -1 if there is none */
Attempt *record_add_attempt(Record *record);        /* zeroed */
void record_drop_attempt(Record *record);           /* the last */

/* Where its command runs. */
static inline const char *attempt_first_node(const Attempt *attempt)
{
    return attempt->seats ? json_object_iter_key(json_object_iter(attempt->seats)) : "";
}

/* Takes `seats`. The job is then starting, and no longer waits on a promise. */
Attempt *record_begin_attempt(Record *record, uint64_t id, json_t *seats);
void record_drop_booking(Record *record);

/* A job's request, as JSON in three parts. Two are texts that many jobs may share. */
typedef struct {
    JobId id;
    int64_t uid, gid;
    char *key; /* or null; unique for the uid */
    char *body;
    char *surroundings, *script; /* the digests of texts; `script` may be null */
    GArray *parents;             /* JobId, or null; written, but not read back */
} StoredRequest;

StoredRequest *stored_request_copy(const StoredRequest *request);
void stored_request_free(StoredRequest *request); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredRequest, stored_request_free)

/* The last of each that was given out. As committed, they only rise. */
typedef struct {
    int64_t commit, job, attempt, end;
} Serials;

/* Each table's keys belong to it or lie inside its values. */
typedef struct {
    Serials serials;
    GHashTable *jobs, *elements; /* JobRef to Record */
    GHashTable *requests;        /* JobId to StoredRequest */
    GHashTable *texts;           /* digest to text */
    GHashTable *facts;           /* name to json_t: small state of the daemon as a whole */
    GHashTable *cleared;         /* JobId to the JobState that is all that stays of the job */
} Changes;

void changes_init(Changes *changes);
void changes_clear(Changes *changes);

static inline GHashTable *changes_records(const Changes *changes, JobRef ref)
{
    return ref.index == NO_INDEX ? changes->jobs : changes->elements;
}

/* For tables whose keys point to a JobRef. */
guint job_ref_hash(gconstpointer ref);
gboolean job_ref_equal(gconstpointer a, gconstpointer b);
