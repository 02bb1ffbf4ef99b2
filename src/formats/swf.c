/* swf.c - the Standard Workload Format: a job a line, as numbers between blanks, -1 for unknown.
 *
 * The cleaning rules are in docs/simulation.md. Those that rest on the machine are the simulator's.
 */
#include "formats/decimal.h"
#include "formats/workload_format.h"

/* Numbered as in the format's description. */
enum {
    FIELD_ID = 1,
    FIELD_SUBMIT = 2,
    FIELD_WAIT = 3,
    FIELD_RUNTIME = 4,
    FIELD_ALLOCATED = 5,
    FIELD_REQUESTED = 8,
    FIELD_ESTIMATE = 9,
    FIELD_USER = 12,
    FIELDS_NEEDED = FIELD_ESTIMATE,
};

/* The fields that are read as numbers. */
static const char *const number_names[FIELDS_NEEDED + 1] = {
    [FIELD_ID] = "job number",
    [FIELD_SUBMIT] = "submit time",
    [FIELD_WAIT] = "wait time",
    [FIELD_RUNTIME] = "run time",
    [FIELD_ALLOCATED] = "allocated processors",
    [FIELD_REQUESTED] = "requested processors",
    [FIELD_ESTIMATE] = "requested time",
};

static const Reason no_width = {"no_width", "had no processor count", true};
static const Reason width_assumed = {
    "width_assumed", "had no request for processors, and take what they got for one", false};
static const Reason limit_assumed = {"limit_assumed",
                                     "had no time limit, and take their run time for one", false};
static const Reason limit_capped = {"limit_capped", "had a limit cut to 100 years", false};
static const Reason fraction_cut = {"fraction_cut", "had a fraction cut off a number", false};

typedef struct {
    int64_t numbers[FIELDS_NEEDED + 1];
    const char *user;
    bool has_fraction;
} Record;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static char *skip_field(char *text)
{
    while (is_visible(*text))
        text++;
    return text;
}

/* Returns the end of the field, or null if it is not a number. strtoll() would take as long as
 * scheduling the job does. */
static char *read_number(char *text, int64_t *number, bool *has_fraction)
{
    enum { DIGITS_MAX = 18 };
    bool negative = *text == '-';
    text += negative || *text == '+';
    const char *first_digit = text;
    uint64_t value = 0;
    while (is_digit(*text))
        value = value * 10 + (uint64_t)(*text++ - '0');
    if (text == first_digit || text - first_digit > DIGITS_MAX)
        return nullptr;
    if (*text == '.')
        while (is_digit(*++text))
            *has_fraction |= *text != '0';
    *number = negative ? -(int64_t)value : (int64_t)value;
    return is_visible(*text) ? nullptr : text;
}

/* Cuts the line after the user, which the record borrows. */
static bool read_record(char *text, Record *record, GError **error)
{
    for (int field = 1; field <= FIELDS_NEEDED; field++) {
        if (!*text)
            return fail(error, ROTA_ERROR_INVALID,
                        "a job needs %d fields, and this line has %d: write -1 for what is "
                        "unknown, or start the line with ';' to leave it out",
                        FIELDS_NEEDED, field - 1);
        char *end = number_names[field]
                        ? read_number(text, &record->numbers[field], &record->has_fraction)
                        : skip_field(text);
        if (!end)
            return fail(error, ROTA_ERROR_INVALID,
                        "field %d, the %s, is '%.*s': write a number like 3600, with blanks "
                        "between fields, or start the line with ';' to leave it out",
                        field, number_names[field], (int)MIN(40, skip_field(text) - text), text);
        text = skip_blanks(end);
    }
    for (int field = FIELDS_NEEDED + 1; field < FIELD_USER; field++)
        text = skip_blanks(skip_field(text));
    *skip_field(text) = '\0';
    record->user = *text && !g_str_equal(text, "-1") ? text : WORKLOAD_UNKNOWN_USER;
    return true;
}

static bool add_record(Workload *workload, const Record *record, GError **error)
{
    const int64_t *field = record->numbers;
    int64_t width = field[FIELD_REQUESTED] > 0 ? field[FIELD_REQUESTED] : field[FIELD_ALLOCATED];
    int64_t limit = field[FIELD_ESTIMATE] > 0 ? field[FIELD_ESTIMATE] : field[FIELD_RUNTIME];
    const Reason *dropped = field[FIELD_RUNTIME] <= 0 ? &workload_no_runtime
                            : width <= 0              ? &no_width
                            : field[FIELD_SUBMIT] < 0 ? &workload_no_submit
                                                      : nullptr;
    if (dropped) {
        tally_add(&workload->tally, dropped, 1);
        return true;
    }
    if (field[FIELD_SUBMIT] > TIME_MAX / SECOND)
        return fail(error, ROTA_ERROR_INVALID,
                    "the submit time is past 1,000 years: write it in seconds");
    if (field[FIELD_REQUESTED] <= 0)
        tally_add(&workload->tally, &width_assumed, 1);
    if (field[FIELD_ESTIMATE] <= 0)
        tally_add(&workload->tally, &limit_assumed, 1);
    if (limit > DURATION_MAX / SECOND)
        tally_add(&workload->tally, &limit_capped, 1);
    if (record->has_fraction)
        tally_add(&workload->tally, &fraction_cut, 1);

    Shape shape = SHAPE_DEFAULT;
    shape.user = record->user;
    shape.cpus = width;
    shape.limit = MIN(limit, DURATION_MAX / SECOND) * SECOND;
    char id[DECIMAL_SIZE];
    *decimal_write(id, field[FIELD_ID]) = '\0';
    WorkloadJob job = {
        .id = id,
        .submit = field[FIELD_SUBMIT] * SECOND,
        .recorded_wait = field[FIELD_WAIT] < 0 ? NOT_RECORDED
                                               : MIN(field[FIELD_WAIT], TIME_MAX / SECOND) * SECOND,
        .runtime = MIN(field[FIELD_RUNTIME], TIME_MAX / SECOND) * SECOND,
    };
    return workload_add(workload, job, &shape, error);
}

/* "; MaxProcs: 128". The first that gives a number counts. */
static void read_header(Workload *workload, char *comment)
{
    static const char key[] = "MaxProcs";
    comment = skip_blanks(comment);
    if (workload->cpus <= 0 && g_ascii_strncasecmp(comment, key, strlen(key)) == 0) {
        const char *colon = skip_blanks(comment + strlen(key));
        int64_t cpus = *colon == ':' ? g_ascii_strtoll(colon + 1, nullptr, 10) : 0;
        workload->cpus = MAX(0, cpus);
    }
}

static bool recognises(const char *first_line)
{
    return *first_line == ';' || *first_line == '-' || is_digit(*first_line);
}

static bool read_line(Reading *reading, const Line *line, GError **error)
{
    Workload *workload = reading->workload;
    char *text = skip_blanks(line->text);
    workload->is_log = true;
    if (*text == ';') {
        read_header(workload, text + 1);
        return true;
    }
    Record record = {};
    return (read_record(text, &record, error) && add_record(workload, &record, error)) ||
           line_reader_blame(reading->lines, error);
}

const WorkloadFormat swf_format = {
    .description = "SWF, with numbers between blanks and ';' before any other line",
    .recognises = recognises,
    .read_line = read_line,
};
