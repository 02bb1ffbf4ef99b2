#include "store/record.h"

Record *record_new(JobRef ref, const Shape *shape, const char *name, Time submitted)
{
    Record *record = g_new(Record, 1);
    *record = (Record){
        .ref = ref,
        .shape = shape_copy(shape),
        .name = g_strdup(name),
        .state = JOB_QUEUED,
        .rest = JOB_QUEUED,
        .submitted = submitted,
        .started = TIME_NEVER,
        .ended = TIME_NEVER,
        .promised = TIME_NEVER,
    };
    return record;
}

Record *record_copy(const Record *record)
{
    Record *copy = g_memdup2(record, sizeof *record);
    copy->shape = shape_copy(record->shape);
    copy->name = g_strdup(record->name);
    copy->note = g_strdup(record->note);
    json_incref(copy->counts);
    json_incref(copy->booked_seats);
    copy->attempts = nullptr;
    for (size_t i = 0; i < record_attempt_count(record); i++) {
        Attempt *attempt = record_add_attempt(copy);
        *attempt = g_array_index(record->attempts, Attempt, i);
        json_incref(attempt->seats);
        json_incref(attempt->waited);
        attempt->gpus = g_strdup(attempt->gpus);
        attempt->note = g_strdup(attempt->note);
    }
    return copy;
}

void record_free(Record *record)
{
    if (!record)
        return;
    g_free(record->shape);
    g_free(record->name);
    g_free(record->note);
    json_decref(record->counts);
    json_decref(record->booked_seats);
    g_clear_pointer(&record->attempts, g_array_unref);
    g_free(record);
}

void record_set_shape(Record *record, const Shape *shape)
{
    Shape *copy = shape_copy(shape);
    g_free(record->shape);
    record->shape = copy;
}

void record_set_note(Record *record, char *note)
{
    g_free(record->note);
    record->note = note;
}

size_t record_attempt_count(const Record *record)
{
    return record->attempts ? record->attempts->len : 0;
}

Attempt *record_last_attempt(const Record *record)
{
    size_t count = record_attempt_count(record);
    return count > 0 ? &g_array_index(record->attempts, Attempt, count - 1) : nullptr;
}

static void attempt_clear(void *data)
{
    Attempt *attempt = data;
    json_decref(attempt->seats);
    json_decref(attempt->waited);
    g_free(attempt->gpus);
    g_free(attempt->note);
}

Attempt *record_add_attempt(Record *record)
{
    if (!record->attempts) {
        record->attempts = g_array_new(FALSE, TRUE, sizeof(Attempt));
        g_array_set_clear_func(record->attempts, attempt_clear);
    }
    g_array_set_size(record->attempts, record->attempts->len + 1);
    return &g_array_index(record->attempts, Attempt, record->attempts->len - 1);
}

void record_drop_attempt(Record *record)
{
    g_array_remove_index(record->attempts, record->attempts->len - 1);
}

int32_t record_exit_code(const Record *record)
{
    const Attempt *attempt = record_last_attempt(record);
    return attempt && record->state != JOB_SKIPPED ? attempt->exit_code : -1;
}

Attempt *record_begin_attempt(Record *record, uint64_t id, json_t *seats)
{
    record->state = JOB_STARTING;
    record->preempted = false;
    record->suspended_at = record->paused = 0;
    record_drop_booking(record);
    Attempt *attempt = record_add_attempt(record);
    *attempt =
        (Attempt){id, JOB_STARTING, -1, .started = TIME_NEVER, .ended = TIME_NEVER, .seats = seats};
    return attempt;
}

void record_drop_booking(Record *record)
{
    record->promise_serial = record->booked = 0;
    g_clear_pointer(&record->booked_seats, json_decref);
}

StoredRequest *stored_request_copy(const StoredRequest *request)
{
    StoredRequest *copy = g_memdup2(request, sizeof *request);
    copy->key = g_strdup(request->key);
    copy->body = g_strdup(request->body);
    copy->surroundings = g_strdup(request->surroundings);
    copy->script = g_strdup(request->script);
    copy->parents = request->parents ? g_array_ref(request->parents) : nullptr;
    return copy;
}

void stored_request_free(StoredRequest *request)
{
    if (!request)
        return;
    g_free(request->key);
    g_free(request->body);
    g_free(request->surroundings);
    g_free(request->script);
    g_clear_pointer(&request->parents, g_array_unref);
    g_free(request);
}

guint job_ref_hash(gconstpointer ref)
{
    const JobRef *job = ref;
    return (guint)(job->id * 2654435761U + (uint64_t)job->index);
}

gboolean job_ref_equal(gconstpointer a, gconstpointer b)
{
    const JobRef *one = a, *other = b;
    return one->id == other->id && one->index == other->index;
}

static void drop_json(void *value)
{
    json_decref(value);
}

void changes_init(Changes *changes)
{
    GDestroyNotify free_record = (GDestroyNotify)record_free;
    *changes = (Changes){
        .jobs = g_hash_table_new_full(job_ref_hash, job_ref_equal, nullptr, free_record),
        .elements = g_hash_table_new_full(job_ref_hash, job_ref_equal, nullptr, free_record),
        .requests = g_hash_table_new_full(g_int64_hash, g_int64_equal, nullptr,
                                          (GDestroyNotify)stored_request_free),
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, drop_json),
        .cleared = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, nullptr),
    };
}

void changes_clear(Changes *changes)
{
    g_hash_table_unref(changes->jobs);
    g_hash_table_unref(changes->elements);
    g_hash_table_unref(changes->requests);
    g_hash_table_unref(changes->texts);
    g_hash_table_unref(changes->facts);
    g_hash_table_unref(changes->cleared);
}
