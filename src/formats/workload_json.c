/* workload_json.c - workloads in JSON, as lines or as one list. A job is a request with the keys of
 * `own_keys`, or a job as `rota history --json` prints it. Outages may stand among them. */
#include "base/text.h"
#include "formats/decimal.h"
#include "formats/history/history.h"
#include "formats/request_json.h"
#include "formats/workload_format.h"

#include <math.h>

static const char *const own_keys[] = {"id",        "user",     "submit", "runtime",
                                       "exit_code", "progress", nullptr};

static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? nullptr : value;
}

static bool is_whole(const json_t *value)
{
    double number = json_number_value(value);
    return json_is_integer(value) ||
           (json_is_real(value) && number == floor(number) && fabs(number) < 0x1p53);
}

static int64_t whole_value(const json_t *value)
{
    return json_is_integer(value) ? json_integer_value(value) : (int64_t)json_real_value(value);
}

/* An id or a user. Returns `value`'s own text, or `digits`. */
static const char *read_name(const json_t *value, const char *key, char digits[DECIMAL_SIZE],
                             GError **error)
{
    if (is_whole(value)) {
        *decimal_write(digits, whole_value(value)) = '\0';
        return digits;
    }
    if (json_string_length(value) > 0 && json_string_length(value) <= WORD_LENGTH_MAX)
        return json_string_value(value);
    set_error(error, ROTA_ERROR_INVALID,
              "%s: write a whole number, or text of 1 to %d bytes in quotes", key, WORD_LENGTH_MAX);
    return nullptr;
}

static bool read_seconds(const json_t *object, const char *key, int64_t most, int64_t *time,
                         GError **error)
{
    const json_t *value = member(object, key);
    if (!value)
        return fail(error, ROTA_ERROR_INVALID, "%s is missing: add it in seconds, like \"%s\": 60",
                    key, key);
    if (json_is_string(value)) {
        if (duration_parse(json_string_value(value), time, error))
            return true;
        g_prefix_error(error, "%s: ", key);
        return false;
    }
    double seconds = json_number_value(value);
    if (!json_is_number(value) || seconds < 0 || seconds * SECOND > (double)most)
        return fail(error, ROTA_ERROR_INVALID,
                    "%s: write a number of seconds from 0 to %" G_GINT64_FORMAT, key,
                    most / SECOND);
    *time = llround(seconds * SECOND);
    return true;
}

static bool read_exit_code(const json_t *object, int *exit_code, GError **error)
{
    const json_t *value = member(object, "exit_code");
    if (value && (!is_whole(value) || whole_value(value) < 0 || whole_value(value) > 255))
        return fail(error, ROTA_ERROR_INVALID, "exit_code: write a whole number from 0 to 255");
    *exit_code = (int)whole_value(value);
    return true;
}

static bool read_progress(const json_t *object, double *progress, GError **error)
{
    const json_t *value = member(object, "progress");
    *progress = json_is_true(value) ? PROGRESS_TRUE : json_number_value(value);
    return !value || json_is_boolean(value) || (*progress > 0 && *progress <= 1) ||
           fail(error, ROTA_ERROR_INVALID,
                "progress: write true, or the fraction that the job always claims, like 0.99");
}

static bool add_outage(Workload *workload, json_t *object, GError **error)
{
    static const char *const keys[] = {"node_down", "at", "for", nullptr};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!g_strv_contains(keys, json_object_iter_key(at)))
            return fail_unknown(error, "key", json_object_iter_key(at), keys);
    char digits[DECIMAL_SIZE];
    const char *node = read_name(json_object_get(object, "node_down"), "node_down", digits, error);
    Outage outage;
    Duration length = NO_LIMIT;
    if (!node || !read_seconds(object, "at", TIME_MAX, &outage.start, error) ||
        (member(object, "for") && !read_seconds(object, "for", DURATION_MAX, &length, error)))
        return false;
    outage.node = g_string_chunk_insert(workload->strings, node);
    outage.end = length == NO_LIMIT ? TIME_NEVER : outage.start + length;
    g_array_append_val(workload->outages, outage);
    return true;
}

/* Dependencies name the workload's ids, which may be any text, so the request must not see them. */
static bool take_dependencies(Workload *workload, json_t *object, GArray *after, GError **error)
{
    for (int kind = 0; kind < DEPENDENCY_KINDS; kind++) {
        const char *key = field_key(FIELD_AFTER + kind);
        const json_t *parents = member(object, key);
        size_t count = json_is_array(parents) ? json_array_size(parents) : parents != nullptr;
        for (size_t i = 0; i < count; i++) {
            const json_t *parent = json_is_array(parents) ? json_array_get(parents, i) : parents;
            char digits[DECIMAL_SIZE];
            const char *id = read_name(parent, key, digits, error);
            if (!id)
                return false;
            WorkloadDependency dependency = {g_string_chunk_insert(workload->strings, id),
                                             {.kind = kind}};
            g_array_append_val(after, dependency);
        }
        json_object_del(object, key);
    }
    return true;
}

/* null for a job that has none. */
static JobDetails *details_new(const Request *request, const GArray *after, int exit_code,
                               double progress, size_t line)
{
    if (after->len == 0 && exit_code == 0 && progress == PROGRESS_UNTOLD &&
        request->not_before == 0 && !request->hold && request->array.count == 0 &&
        request->retry.retries == 0)
        return nullptr;
    JobDetails *details = g_malloc(sizeof *details + after->len * sizeof *details->after);
    *details = (JobDetails){
        .not_before = request->not_before,
        .array = request->array,
        .retry = request->retry,
        .held = request->hold,
        .exit_code = exit_code,
        .progress = progress,
        .line = line,
        .after_count = after->len,
    };
    for (guint i = 0; i < after->len; i++)
        details->after[i] = g_array_index(after, WorkloadDependency, i);
    return details;
}

static bool add_object(Workload *workload, json_t *object, size_t line, GError **error)
{
    if (json_object_get(object, "submitted"))
        return history_add_own(workload, object, error);
    if (json_object_get(object, "node_down"))
        return add_outage(workload, object, error);
    g_autoptr(GArray) after = g_array_new(FALSE, FALSE, sizeof(WorkloadDependency));
    if (!take_dependencies(workload, object, after, error))
        return false;

    /* A misspelt key is the better message, so the request has its say before
     * `submit` is missed. */
    WorkloadJob job = {.recorded_wait = NOT_RECORDED};
    read_seconds(object, "submit", TIME_MAX, &job.submit, nullptr);
    g_autoptr(Request) request = request_from_json(object, own_keys, job.submit, error);
    int exit_code;
    double progress;
    if (!request || !read_seconds(object, "submit", TIME_MAX, &job.submit, error) ||
        !read_seconds(object, "runtime", DURATION_MAX, &job.runtime, error) ||
        !read_exit_code(object, &exit_code, error) || !read_progress(object, &progress, error) ||
        !request_check_shape(request, error))
        return false;

    char id_digits[DECIMAL_SIZE], user_digits[DECIMAL_SIZE];
    const json_t *id = member(object, "id"), *user = member(object, "user");
    *decimal_write(id_digits, workload->jobs->len + 1) = '\0';
    job.id = id ? read_name(id, "id", id_digits, error) : id_digits;
    if (!job.id)
        return false;
    Shape shape = request->shape;
    shape.user = user ? read_name(user, "user", user_digits, error) : WORKLOAD_UNKNOWN_USER;
    if (!shape.user)
        return false;
    shape.submitted_from = 0; /* it is an id of a live queue */
    job.name = request->name;
    job.details = details_new(request, after, exit_code, progress, line);
    return workload_add(workload, job, &shape, error);
}

static bool recognises(const char *first_line)
{
    return *first_line == '{';
}

static bool read_line(Reading *reading, const Line *line, GError **error)
{
    g_autoptr(json_t) object = json_line_parse(reading->lines, line, error);
    return object && (add_object(reading->workload, object, line->number, error) ||
                      line_reader_blame(reading->lines, error));
}

const WorkloadFormat json_workload_format = {
    .description = "JSON, with one {...} on each line or in a list",
    .recognises = recognises,
    .read_line = read_line,
};

/* ---- Lists ---- */

/* Skips blanks and byte-order marks, and returns the character after them; NUL at the end. */
static char next_character(LineReader *lines)
{
    for (;;) {
        Line rest = line_reader_peek(lines, 3);
        size_t blanks =
            g_str_has_prefix(rest.text, "\xef\xbb\xbf") ? 3 : strspn(rest.text, " \t\r\n");
        if (blanks == 0)
            return *rest.text;
        line_reader_skip(lines, blanks);
    }
}

static bool take_character(LineReader *lines, char wanted)
{
    if (next_character(lines) != wanted)
        return false;
    line_reader_skip(lines, 1);
    return true;
}

/* jansson reads a value whole, so it is given more and more of the file until that holds one. */
static json_t *take_object(LineReader *lines, GError **error)
{
    if (next_character(lines) != '{') {
        set_error(error, ROTA_ERROR_INVALID, "expected a job, as {...}");
        return nullptr;
    }
    for (size_t least = 4096;; least *= 4) {
        Line rest = line_reader_peek(lines, least);
        json_error_t fault;
        json_t *object = json_loadb(rest.text, rest.length,
                                    JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &fault);
        if (object) {
            line_reader_skip(lines, (size_t)fault.position);
            return object;
        }
        if (rest.length < least || least >= LINE_LENGTH_MAX) {
            line_reader_skip(lines, MIN((size_t)fault.position, rest.length));
            set_error(error, ROTA_ERROR_INVALID, "%s", fault.text);
            return nullptr;
        }
    }
}

static bool read_list(Reading *reading, GError **error)
{
    LineReader *lines = reading->lines;
    if (take_character(lines, ']'))
        return true;
    for (size_t count = 1;; count++) {
        g_autoptr(json_t) object = take_object(lines, error);
        if (!object ||
            !add_object(reading->workload, object, line_reader_peek(lines, 0).number, error)) {
            g_prefix_error(error, "job %zu of the list: ", count);
            return false;
        }
        if (count % 4096 == 0)
            reading_show_progress(reading);
        if (!take_character(lines, ','))
            return take_character(lines, ']') ||
                   fail(error, ROTA_ERROR_INVALID,
                        "expected ',' or ']' after job %zu of the list: is the file cut short?",
                        count);
    }
}

bool json_list_follows(LineReader *lines)
{
    return next_character(lines) == '[';
}

/* Several lists may have been joined end to end. */
bool json_list_read(Reading *reading, GError **error)
{
    LineReader *lines = reading->lines;
    bool done = true;
    while (done && take_character(lines, '['))
        done = read_list(reading, error);
    if (done && line_reader_peek(lines, 1).length > 0)
        done = fail(error, ROTA_ERROR_INVALID, "there is more after the list of jobs: remove it");
    if (!done)
        g_prefix_error(error, "%s:%zu: ", line_reader_name(lines),
                       line_reader_peek(lines, 0).number);
    return done && line_reader_finish(lines, error);
}
