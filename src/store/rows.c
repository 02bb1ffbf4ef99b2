#include "store/rows.h"

typedef struct {
    Record record;
    Shape shape;
    json_t *counters;
    int32_t attempt_count;
} RecordRow;

#define RECORD(name, type, member) {name, COLUMN_##type, offsetof(RecordRow, member)}

static const Column record_columns[] = {
    RECORD("id", INT64, record.ref.id),
    RECORD("element", INT64, record.ref.index),
    RECORD("name", TEXT, record.name),
    RECORD("user", BORROWED, shape.user),
    RECORD("account", BORROWED, shape.account),
    RECORD("queue", BORROWED, shape.queue),
    RECORD("reservation", BORROWED, shape.reservation),
    RECORD("cpus", INT64, shape.cpus),
    RECORD("mem", INT64, shape.mem),
    RECORD("gpus", INT32, shape.gpus),
    RECORD("gpu_mem", INT64, shape.gpu_mem),
    RECORD("nodes", INT32, shape.nodes),
    RECORD("time_limit", BOUND, shape.limit),
    RECORD("priority", INT32, shape.priority),
    RECORD("submitted_from", INT64, shape.submitted_from),
    RECORD("counters", JSON, counters),
    RECORD("require", BORROWED, shape.require),
    RECORD("rank", BORROWED, shape.rank),
    RECORD("attrs", BORROWED, shape.attrs),
    RECORD("holds", INT64, shape.holds),
    RECORD("deadline", INT64, shape.deadline),
    RECORD("on_promise", BOOL, record.on_promise),
    RECORD("preempted", BOOL, record.preempted),
    RECORD("killed_at", INT64, record.killed_at),
    RECORD("suspended_at", INT64, record.suspended_at),
    RECORD("paused", INT64, record.paused),
    RECORD("state", STATE, record.state),
    RECORD("held", BOOL, record.held),
    RECORD("blocked", BOOL, record.blocked),
    RECORD("cancelled", BOOL, record.cancelled),
    RECORD("may_retry", BOOL, record.may_retry),
    RECORD("has_end_command", BOOL, record.has_end_command),
    RECORD("retries_used", INT32, record.retries_used),
    RECORD("attempts", INT32, attempt_count),
    RECORD("submitted", INT64, record.submitted),
    RECORD("not_before", INT64, record.not_before),
    RECORD("started", BOUND, record.started),
    RECORD("ended", BOUND, record.ended),
    RECORD("end_serial", INT64, record.end_serial),
    RECORD("end_command", INT64, record.end_command),
    RECORD("note", TEXT, record.note),
    RECORD("array_first", INT64, record.array.first),
    RECORD("array_step", INT32, record.array.step),
    RECORD("array_count", INT32, record.array.count),
    RECORD("array_max_running", INT32, record.array.max_running),
    RECORD("rest", STATE, record.rest),
    RECORD("counts", JSON, record.counts),
    RECORD("promised", BOUND, record.promised),
    RECORD("promise_serial", INT64, record.promise_serial),
    RECORD("booked", BOUND, record.booked),
    RECORD("booked_seats", JSON, record.booked_seats),
    {},
};

typedef struct {
    JobRef ref;
    int32_t number; /* from 0. Rows past the record's count are left over, and mean nothing */
    Attempt attempt;
} AttemptRow;

#define ATTEMPT(name, type, member) {name, COLUMN_##type, offsetof(AttemptRow, member)}

static const Column attempt_columns[] = {
    ATTEMPT("id", INT64, ref.id),
    ATTEMPT("element", INT64, ref.index),
    ATTEMPT("number", INT32, number),
    ATTEMPT("attempt", INT64, attempt.id),
    ATTEMPT("state", STATE, attempt.state),
    ATTEMPT("exit_code", INT32, attempt.exit_code),
    ATTEMPT("signal", INT32, attempt.signal),
    ATTEMPT("started", BOUND, attempt.started),
    ATTEMPT("ended", BOUND, attempt.ended),
    ATTEMPT("cpu_time", INT64, attempt.cpu_time),
    ATTEMPT("peak_mem", INT64, attempt.peak_mem),
    ATTEMPT("seats", JSON, attempt.seats),
    ATTEMPT("waited", JSON, attempt.waited),
    ATTEMPT("gpus", TEXT, attempt.gpus),
    ATTEMPT("note", TEXT, attempt.note),
    {},
};

static const Column request_columns[] = {
    {"id", COLUMN_INT64, offsetof(StoredRequest, id)},
    {"uid", COLUMN_INT64, offsetof(StoredRequest, uid)},
    {"gid", COLUMN_INT64, offsetof(StoredRequest, gid)},
    {"key", COLUMN_TEXT, offsetof(StoredRequest, key)},
    {"body", COLUMN_TEXT, offsetof(StoredRequest, body)},
    {"surroundings", COLUMN_TEXT, offsetof(StoredRequest, surroundings)},
    {"script", COLUMN_TEXT, offsetof(StoredRequest, script)},
    {},
};

typedef struct {
    int64_t id; /* always 0: there is one row */
    Serials serials;
} SerialsRow;

static const Column serials_columns[] = {
    {"id", COLUMN_INT64, offsetof(SerialsRow, id)},
    {"last_commit", COLUMN_INT64, offsetof(SerialsRow, serials.commit)},
    {"last_job", COLUMN_INT64, offsetof(SerialsRow, serials.job)},
    {"last_attempt", COLUMN_INT64, offsetof(SerialsRow, serials.attempt)},
    {"last_end", COLUMN_INT64, offsetof(SerialsRow, serials.end)},
    {},
};

typedef enum { JOBS, ELEMENTS, ATTEMPTS, REQUESTS, SERIALS, TABLE_COUNT } Table;

static const struct {
    const char *name;
    const Column *columns;
    int key_count;
    const char *condition;
} tables[TABLE_COUNT] = {
    [JOBS] = {"jobs", record_columns, 1, "id = ? AND element = ?"},
    [ELEMENTS] = {"elements", record_columns, 2, "id = ? AND element = ?"},
    [ATTEMPTS] = {"attempts", attempt_columns, 3,
                  "id = ? AND element = ? AND number < ? ORDER BY number"},
    [REQUESTS] = {"requests", request_columns, 1, "id = ?"},
    [SERIALS] = {"serials", serials_columns, 1, "id = 0"},
};

struct RowSql {
    char *select[TABLE_COUNT], *upsert[TABLE_COUNT];
};

RowSql *row_sql_new()
{
    RowSql *sql = g_new(RowSql, 1);
    for (Table table = 0; table < TABLE_COUNT; table++) {
        const Column *columns = tables[table].columns;
        sql->select[table] = columns_select(columns, tables[table].name, tables[table].condition);
        sql->upsert[table] = columns_upsert(columns, tables[table].name, tables[table].key_count);
    }
    return sql;
}

void row_sql_free(RowSql *sql)
{
    for (Table table = 0; table < TABLE_COUNT; table++) {
        g_free(sql->select[table]);
        g_free(sql->upsert[table]);
    }
    g_free(sql);
}

static Table record_table(JobRef ref)
{
    return ref.index == NO_INDEX ? JOBS : ELEMENTS;
}

static bool write_row(Database *database, const RowSql *sql, Table table, const void *row)
{
    return columns_write(tables[table].columns, database, sql->upsert[table], row);
}

bool rows_write_record(Database *database, const RowSql *sql, const Record *record)
{
    const Shape *shape = record->shape;
    g_autoptr(json_t) counters = shape->counter_count > 0 ? json_object() : nullptr;
    for (int32_t i = 0; i < shape->counter_count; i++)
        json_object_set_new(counters, shape->counters[i].name,
                            json_integer(shape->counters[i].amount));

    RecordRow row = {*record, *shape, counters, (int32_t)record_attempt_count(record)};
    bool written = write_row(database, sql, record_table(record->ref), &row);
    for (int32_t i = 0; written && i < row.attempt_count; i++) {
        AttemptRow attempt = {record->ref, i, g_array_index(record->attempts, Attempt, i)};
        written = write_row(database, sql, ATTEMPTS, &attempt);
    }
    return written;
}

bool rows_write_request(Database *database, const RowSql *sql, const StoredRequest *request)
{
    return write_row(database, sql, REQUESTS, request);
}

bool rows_write_serials(Database *database, const RowSql *sql, const Serials *serials)
{
    return write_row(database, sql, SERIALS, &(SerialsRow){0, *serials});
}

static Shape *shape_from_row(const RecordRow *row)
{
    Counter counters[COUNTERS_MAX];
    Shape shape = row->shape;
    shape.counters = counters;
    const char *name;
    json_t *amount;
    json_object_foreach(row->counters, name, amount) if (shape.counter_count < COUNTERS_MAX)
        counters[shape.counter_count++] = (Counter){name, json_integer_value(amount)};
    return shape_copy(&shape);
}

static bool read_attempts(Database *database, const RowSql *sql, Record *record, int64_t count)
{
    database_query(database, sql->select[ATTEMPTS], "iii", record->ref.id, record->ref.index,
                   count);
    Step step;
    while ((step = database_step(database)) == STEP_ROW) {
        AttemptRow row = {};
        bool sound = columns_read(attempt_columns, database, &row);
        *record_add_attempt(record) = row.attempt;
        if (!sound)
            return false;
    }
    return step == STEP_DONE;
}

bool rows_read_record(Database *database, const RowSql *sql, JobRef ref, Record **record)
{
    *record = nullptr;
    database_query(database, sql->select[record_table(ref)], "ii", ref.id, ref.index);
    Step step = database_step(database);
    if (step != STEP_ROW)
        return step == STEP_DONE;

    RecordRow row = {};
    bool sound = columns_read(record_columns, database, &row);
    row.record.shape = shape_from_row(&row);
    json_decref(row.counters);
    g_autoptr(Record) found = g_memdup2(&row.record, sizeof row.record);
    if (!sound ||
        (row.attempt_count > 0 && !read_attempts(database, sql, found, row.attempt_count)))
        return false;
    *record = g_steal_pointer(&found);
    return true;
}

bool rows_read_request(Database *database, const RowSql *sql, JobId id, StoredRequest **request)
{
    database_query(database, sql->select[REQUESTS], "i", id);
    Step step = database_step(database);
    *request = step == STEP_ROW ? g_new0(StoredRequest, 1) : nullptr;
    return *request ? columns_read(request_columns, database, *request) : step == STEP_DONE;
}

bool rows_read_serials(Database *database, const RowSql *sql, Serials *serials)
{
    SerialsRow row = {};
    database_query(database, sql->select[SERIALS], "");
    Step step = database_step(database);
    if (step == STEP_ROW)
        columns_read(serials_columns, database, &row);
    *serials = row.serials;
    return step == STEP_ROW || step == STEP_DONE;
}
