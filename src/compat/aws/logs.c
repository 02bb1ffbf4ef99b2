/* logs.c - GetLogEvents. A stream is an attempt's output, and a token is a place in it: f/N reads
 * on from byte N, and b/N reads back from there. */
#include "compat/aws/operation.h"

enum { PIECE_SIZE = 256 << 10, EVENTS_MAX = 10000 };

#define GROUP_NAME "/aws/batch/job"

/* The lines in [first, end) of a piece that begins at `offset` in the file. */
typedef struct {
    const char *bytes;
    int64_t offset;
    size_t first, end;
} Lines;

/* Leaves out a line that is cut off at either end, unless that would be all of a whole piece. */
static void trim_cut_lines(Lines *lines, bool is_backward, bool ends_whole)
{
    const char *first = memchr(lines->bytes, '\n', lines->end);
    const char *last = memrchr(lines->bytes, '\n', lines->end);
    if (!ends_whole && (last || lines->end < PIECE_SIZE))
        lines->end = last ? (size_t)(last - lines->bytes) + 1 : 0;
    if (is_backward && lines->offset > 0 && first &&
        (size_t)(first - lines->bytes) + 1 < lines->end)
        lines->first = (size_t)(first - lines->bytes) + 1;
}

static void keep_last(Lines *lines, json_int_t count)
{
    for (size_t at = lines->end; at > lines->first + 1; at--) {
        if (lines->bytes[at - 2] == '\n' && --count == 0) {
            lines->first = at - 1;
            return;
        }
    }
}

/* Moves the end back to where the last of them stops. */
static json_t *take_events(Lines *lines, json_int_t count, json_t *time)
{
    json_t *events = json_array();
    size_t at = lines->first;
    while (at < lines->end && count-- > 0) {
        const char *line = lines->bytes + at, *stop = memchr(line, '\n', lines->end - at);
        size_t length = stop ? (size_t)(stop - line) : lines->end - at;
        g_autofree char *message = g_utf8_make_valid(line, (gssize)length);
        json_array_append_new(events, json_pack("{sO sO ss}", "timestamp", time, "ingestionTime",
                                                time, "message", message));
        at += length + (stop != nullptr);
    }
    lines->end = at;
    return events;
}

static bool is_in_period(const json_t *body, json_int_t time)
{
    return time >= integer_at(body, "startTime") &&
           (!json_is_integer(json_object_get(body, "endTime")) ||
            time < integer_at(body, "endTime"));
}

static bool on_read(Operation *operation, json_t *piece, GError **error)
{
    const json_t *notes = operation->notes;
    json_t *time = json_object_get(notes, "time");
    size_t size = 0;
    g_autofree char *bytes = bytes_from_json(json_object_get(piece, "text"), &size, error);
    if (!bytes)
        return false;
    bool is_backward = flag_at(notes, "backward"), has_stop = json_object_get(notes, "stop");
    Lines lines = {bytes, integer_at(piece, "offset"), 0, size};
    if (has_stop)
        lines.end = MIN(size, (size_t)(integer_at(notes, "stop") - lines.offset));
    trim_cut_lines(&lines, is_backward,
                   has_stop || (flag_at(notes, "ended") &&
                                integer_at(piece, "next") >= integer_at(piece, "size")));
    json_int_t most = integer_at(operation->body, "limit");
    most = most > 0 ? MIN(most, EVENTS_MAX) : EVENTS_MAX;
    if (is_backward)
        keep_last(&lines, most);
    json_t *events = take_events(&lines, most, time);
    if (!is_in_period(operation->body, json_integer_value(time)))
        json_array_clear(events);
    return operation_reply(
        operation,
        json_pack("{so so so}", "events", events, "nextForwardToken",
                  json_sprintf("f/%" G_GINT64_FORMAT, lines.offset + (int64_t)lines.end),
                  "nextBackwardToken",
                  json_sprintf("b/%" G_GINT64_FORMAT, lines.offset + (int64_t)lines.first)));
}

/* Gives the offset to read from, which counts from the end if it is below 0. */
static bool read_token(Operation *operation, gint64 *offset, GError **error)
{
    const char *token = string_at(operation->body, "nextToken");
    bool is_backward = token ? *token == 'b' : !flag_at(operation->body, "startFromHead");
    json_object_set_new(operation->notes, "backward", json_boolean(is_backward));
    *offset = is_backward ? -PIECE_SIZE : 0;
    if (!token)
        return true;
    if (!(g_str_has_prefix(token, "f/") || g_str_has_prefix(token, "b/")) ||
        !g_ascii_string_to_signed(token + 2, 10, 0, BYTES_MAX, offset, nullptr))
        return fail(error, ROTA_ERROR_INVALID, "that nextToken is not from a reply");
    if (is_backward) {
        json_object_set_new(operation->notes, "stop", json_integer(*offset));
        *offset = MAX(*offset - PIECE_SIZE, 0);
    }
    return true;
}

static bool on_shown(Operation *operation, json_t *job, GError **error)
{
    json_int_t number = integer_at(operation->notes, "attempt");
    const json_t *attempt = json_array_get(json_object_get(job, "attempts"), (size_t)number - 1);
    gint64 offset = 0;
    if (json_object_set_new(operation->notes, "time",
                            aws_instant(json_object_get(attempt, "started"))) < 0)
        return fail(error, ROTA_ERROR_NOT_FOUND, "the log stream does not exist yet");
    json_object_set_new(operation->notes, "ended",
                        json_boolean(json_is_number(json_object_get(attempt, "ended"))));
    return read_token(operation, &offset, error) &&
           operation_call(operation, "output",
                          json_pack("{sO sI sI si sb}", "id", json_object_get(job, "id"), "attempt",
                                    number, "offset", (json_int_t)offset, "limit", PIECE_SIZE,
                                    "raw", true),
                          on_read);
}

bool get_log_events(Operation *operation, json_t *, GError **error)
{
    const char *group, *stream;
    if (!aws_unpack(operation->body, "the request", error, "{ss ss}", "logGroupName", &group,
                    "logStreamName", &stream))
        return false;
    g_auto(GStrv) parts =
        g_regex_split_simple("/default/([0-9.]+)-([1-9][0-9]{0,4})$", stream, 0, 0);
    if (!g_str_equal(group, GROUP_NAME) || g_strv_length(parts) < 3)
        return fail(error, ROTA_ERROR_NOT_FOUND,
                    "there is no such log stream: a job names its own, in the group " GROUP_NAME);
    json_object_set_new(operation->notes, "attempt",
                        json_integer(g_ascii_strtoll(parts[2], nullptr, 10)));
    return operation_call(operation, "show", json_pack("{ss}", "id", parts[1]), on_shown);
}
