#include "server/past.h"

#include "server/studies.h"
#include "server/values.h"

#include <inttypes.h>

constexpr Duration SAVE_INTERVAL = MINUTE;
enum { LATER_JOBS_READ = 500, PASSERS_LISTED = 20 };

static const char *const way_names[START_WAY_COUNT] = {
    [START_IN_TURN] = "in_turn", [START_PROMISED] = "promised", [START_BACKFILLED] = "backfilled",
    [START_QUICK] = "quick",     [START_STARVING] = "starving", [START_PREEMPTING] = "preempting",
};

/* ---- As it is stored ---- */

static json_t *record_to_json(const WaitRecord *record)
{
    json_t *object = json_pack("{sI}", "since", (json_int_t)record->since);
    for (CauseCode code = 0; code < CAUSE_COUNT; code++)
        if (record->held[code] != 0)
            json_object_set_new_nocheck(object, cause_code_name(code),
                                        json_integer(record->held[code]));
    if (record->barred_until != 0)
        json_object_set_new_nocheck(
            object, "barred",
            json_pack("[II]", (json_int_t)record->barred_from, (json_int_t)record->barred_until));
    return object;
}

/* The record borrows from `object`. */
static WaitRecord record_from_json(const json_t *object)
{
    const json_t *barred = json_object_get(object, "barred");
    WaitRecord record = {
        .since = integer_at(object, "since"),
        .until = integer_at(object, "until"),
        .barred_from = json_integer_value(json_array_get(barred, 0)),
        .barred_until = json_integer_value(json_array_get(barred, 1)),
        .basis = string_at(object, "basis"),
        .queue_priority = (int32_t)integer_at(object, "queue_priority"),
    };
    for (CauseCode code = 0; code < CAUSE_COUNT; code++)
        record.held[code] = json_integer_value(json_object_get(object, cause_code_name(code)));
    for (StartWay way = 0; way < START_WAY_COUNT; way++)
        if (g_strcmp0(string_at(object, "way"), way_names[way]) == 0)
            record.way = way;
    return record;
}

json_t *past_of_start(const Server *server, JobRef ref)
{
    WaitRecord record;
    if (!engine_wait_record(server->engine, ref, &record))
        return nullptr;
    json_t *object = record_to_json(&record);
    json_object_set_new_nocheck(object, "until", json_integer(record.until));
    json_object_set_new_nocheck(object, "way", json_string_nocheck(way_names[record.way]));
    if (record.basis)
        json_object_set_new_nocheck(object, "basis", json_string_nocheck(record.basis));
    if (record.queue_priority != 0)
        json_object_set_new_nocheck(object, "queue_priority", json_integer(record.queue_priority));
    return object;
}

/* ---- Across a restart ---- */

/* Jobs with the same record, as those of one batch have, are stored under one copy of it. */
static json_t *waiting_records(const Server *server)
{
    g_autoptr(GArray) jobs = engine_survey(server->engine, false);
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    json_t *list = json_array();
    for (guint i = 0; i < jobs->len; i++) {
        const Surveyed *job = &g_array_index(jobs, Surveyed, i);
        JobRef ref = job->step > 0 ? JOB_REF(job->ref.id) : job->ref;
        WaitRecord record;
        if (!engine_wait_record(server->engine, ref, &record))
            continue;
        g_autoptr(GBytes) key = g_bytes_new(&record, offsetof(WaitRecord, way));
        json_t *ids = g_hash_table_lookup(groups, key);
        if (!ids) {
            ids = json_array();
            json_array_append_new(list, json_pack("[oo]", record_to_json(&record), ids));
            g_hash_table_insert(groups, g_steal_pointer(&key), ids);
        }
        json_array_append_new(ids, ref_to_json(ref));
    }
    return list;
}

void past_save(Server *server)
{
    Time now = server_now(server);
    bool is_due = now - server->past_saved >= SAVE_INTERVAL &&
                  engine_job_count(server->engine) <= SHORT_QUEUE_MAX;
    if (server->past_saved == TIME_NEVER || !(is_due || server->is_stopping))
        return;
    server->past_saved = server->is_stopping ? TIME_NEVER : now;
    engine_advance(server->engine, now);
    ledger_put_fact(
        server->ledger, "waits",
        json_pack("{sI so}", "as_of", (json_int_t)now, "groups", waiting_records(server)));
}

/* The start of the wait that ends with the job's attempt number `attempt`, counted from 0. */
static Time wait_began(const Record *job, size_t attempt)
{
    Time ended = attempt > 0 ? g_array_index(job->attempts, Attempt, attempt - 1).ended : 0;
    return ended == TIME_NEVER ? job->submitted : MAX(job->submitted, ended);
}

/* Not if the job has run since, and is waiting anew. */
static bool is_same_wait(Server *server, JobRef ref, Time as_of)
{
    g_autoptr(Record) job = ledger_record(server->ledger, ref);
    return job && wait_began(job, record_attempt_count(job)) <= as_of;
}

void past_restore(Server *server)
{
    g_autoptr(json_t) saved = ledger_stored_fact(server->ledger, "waits");
    g_autoptr(json_t) last_commit = ledger_stored_fact(server->ledger, "time");
    const json_t *groups = json_object_get(saved, "groups");
    Time as_of = integer_at(saved, "as_of");
    bool is_current = json_integer_value(last_commit) <= as_of;
    server->past_saved = server_now(server);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        WaitRecord record = record_from_json(json_array_get(json_array_get(groups, i), 0));
        const json_t *ids = json_array_get(json_array_get(groups, i), 1);
        for (size_t j = 0; j < json_array_size(ids); j++) {
            JobRef ref;
            if (ref_from_json(json_array_get(ids, j), &ref, nullptr) &&
                (is_current || is_same_wait(server, ref, as_of)))
                engine_restore_wait(server->engine, ref, &record);
        }
    }
}

/* ---- For a reply ---- */

/* One wait of one job, by the instants that its record shows. */
typedef struct {
    const Record *job;
    WaitRecord record;
    Time since, until;
} Span;

/* A job may be rerun long after it ended, and only the engine saw when. */
static Time span_began(const Span *span, size_t attempt)
{
    return MAX(wait_began(span->job, attempt), attempt > 0 ? span->record.since : 0);
}

static bool span_of_attempt(const Record *job, size_t number, Span *span)
{
    const Attempt *attempt = &g_array_index(job->attempts, Attempt, number);
    *span = (Span){job, record_from_json(attempt->waited), .until = attempt->started};
    span->since = span_began(span, number);
    span->until = span->until == TIME_NEVER ? span->record.until : span->until;
    return attempt->waited != nullptr;
}

static bool span_so_far(const Server *server, const Record *job, Span *span)
{
    *span = (Span){.job = job};
    bool is_kept = engine_wait_record(server->engine, job->ref, &span->record) ||
                   engine_wait_record(server->engine, JOB_REF(job->ref.id), &span->record);
    span->since = span_began(span, record_attempt_count(job));
    span->until = span->record.until;
    return is_kept;
}

/* An array is represented by its first element. */
static Record *representative(Server *server, JobRef ref)
{
    g_autoptr(Record) job = ledger_record(server->ledger, ref);
    return job && job->array.count > 0
               ? ledger_record(server->ledger, (JobRef){ref.id, job->array.first})
               : g_steal_pointer(&job);
}

static void add_part(json_t *parts, const char *code, Duration time, Duration *left)
{
    time = MIN(time, *left);
    *left -= MAX(time, 0);
    if (time > 0)
        json_array_append_new(parts,
                              json_pack("{ss so}", "code", code, "time", duration_to_json(time)));
}

/* The engine's clock and the runner's differ by moments, which the last parts take up. */
static json_t *waited_to_json(const Server *server, const Span *span)
{
    Duration whole = MAX(span->until - span->since, 0), left = whole;
    json_t *parts = json_array();
    for (CauseCode code = 0; code < CAUSE_COUNT; code++)
        add_part(parts, cause_code_name(code), span->record.held[code], &left);
    add_part(parts, "launch", span->until - span->record.until, &left);
    add_part(parts, "unrecorded", left, &left);
    return json_pack("{so so so}", "since", instant_to_json(server, span->since), "time",
                     duration_to_json(whole), "causes", parts);
}

static json_t *why_it_passed(const Server *server, const Span *own, const Span *other)
{
    static const char *const by_way[START_WAY_COUNT] = {
        [START_IN_TURN] = "it could start, and this job could not",
        [START_PROMISED] = "it had been promised that room",
        [START_BACKFILLED] = "it fitted into a gap, without delaying any job that was booked",
        [START_QUICK] = "it was expected to be short, and broke no promise",
        [START_STARVING] = "it had waited longer than max_starve",
        [START_PREEMPTING] = "it took its room from a running job, by preemption",
    };
    const Shape *ours = own->job->shape, *theirs = other->job->shape;
    const WaitRecord *it = &other->record;
    const QueueSpec *queue = settings_queue(server->settings, ours->queue);
    int32_t priority =
        own->job->state == JOB_QUEUED && queue ? queue->priority : own->record.queue_priority;
    if (it->until >= own->record.barred_from && it->until < own->record.barred_until)
        return json_string("this job was not free to start at the time");
    if (it->queue_priority > priority && it->way != START_PREEMPTING)
        return json_sprintf("its queue, %s, has a higher priority", theirs->queue);
    if (theirs->priority > ours->priority && g_str_equal(theirs->user, ours->user) &&
        g_str_equal(theirs->queue, ours->queue))
        return json_string("their owner gave it a higher --priority");
    if (it->way == START_IN_TURN && it->basis)
        return json_sprintf("of the jobs that could start, it came first by %s", it->basis);
    return json_string(by_way[it->way]);
}

static json_t *passers_to_json(Server *server, const Span *own)
{
    json_t *listed = json_array();
    json_int_t count = 0;
    JobId id = own->job->ref.id + 1, newest = (JobId)ledger_serials(server->ledger)->job;
    for (int read = 0; id <= newest && read < LATER_JOBS_READ; id++, read++) {
        g_autoptr(Record) job = representative(server, JOB_REF(id));
        Span other;
        if (job && job->submitted > own->until)
            id = newest;
        else if (job && record_attempt_count(job) > 0 && span_of_attempt(job, 0, &other) &&
                 other.record.until >= own->since && other.record.until < own->record.until &&
                 count++ < PASSERS_LISTED)
            json_array_append_new(listed, json_pack("{so so so}", "id", ref_to_json(JOB_REF(id)),
                                                    "started", instant_to_json(server, other.until),
                                                    "text", why_it_passed(server, own, &other)));
    }
    return json_pack("{so sI sb}", "passed_by", listed, "passed_count", count, "passed_by_more",
                     id <= newest);
}

json_t *past_to_json(Server *server, const Record *subject)
{
    g_autoptr(Record) job = representative(server, subject->ref);
    size_t attempts = job ? record_attempt_count(job) : 0;
    Span span;
    bool is_known = job && job->state == JOB_QUEUED
                        ? span_so_far(server, job, &span)
                        : attempts > 0 && span_of_attempt(job, attempts - 1, &span);
    if (!is_known)
        return json_pack("{sn s[] si sb}", "waited", "passed_by", "passed_count", 0,
                         "passed_by_more", false);
    json_t *object = passers_to_json(server, &span);
    json_object_set_new(object, "waited", waited_to_json(server, &span));
    return object;
}
