/* sacct.c - Slurm's history, as `sacct -P` prints it: fields between bars, none of them quoted.
 *
 * So a bar in a job's name looks like one more field. A line's surplus goes to the columns of free
 * text, and if that leaves open where a field that we need stands, the line is refused.
 */
#include "formats/history/history.h"
#include "formats/workload_format.h"

#define ADVISED_FIELDS                                                                             \
    "JobIDRaw,JobID,User,Group,Account,Partition,Submit,Eligible,Start,End,ElapsedRaw,"            \
    "TimelimitRaw,NNodes,ReqCPUS,AllocCPUS,ReqMem,AllocTRES,State,ExitCode,JobName"
#define XDMOD_FIELDS                                                                               \
    "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,"   \
    "Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,"     \
    "JobName"

/* What a file with no header may have. Each is told by where its submit time stands. */
static const char *const usual_layouts[] = {ADVISED_FIELDS, XDMOD_FIELDS};

/* They are read in this order, so a later one replaces an earlier that gives the same figure. */
// clang-format off
#define COLUMNS(X)                                                                                 \
    X(JobIDRaw) X(JobID) X(UID) X(User) X(Account) X(Partition) X(Submit) X(Eligible) X(Start)     \
    X(End) X(Elapsed) X(ElapsedRaw) X(Timelimit) X(TimelimitRaw) X(ReqNodes) X(AllocNodes)         \
    X(NNodes) X(ReqCPUS) X(NCPUS) X(AllocCPUS) X(ReqMem) X(ReqTRES) X(AllocTRES) X(State) X(JobName)
// clang-format on

#define AS_CONSTANT(name) Column##name,
#define AS_TEXT(name) #name,
typedef enum { COLUMNS(AS_CONSTANT) COLUMN_COUNT } SacctColumn;
static const char *const column_names[] = {COLUMNS(AS_TEXT)};

static const char *const free_text_columns[] = {
    "jobname", "workdir", "comment",   "admincomment", "systemcomment", "submitline", "constraints",
    "wckey",   "extra",   "container", "stdin",        "stdout",        "stderr",     nullptr};

/* What stands for a time or a limit that is not known. */
static const char *const unset_words[] = {"Unknown",         "None",    "UNLIMITED",
                                          "Partition_Limit", "INVALID", nullptr};

static const Reason step_left_out = {
    "step", "lines were of job steps, which their jobs cover, and were left out", false};

enum { ABSENT = -1 };

typedef struct {
    int places[COLUMN_COUNT];  /* from 0, or ABSENT */
    int width;                 /* 0 until the layout is known */
    int first_free, last_free; /* places of free text, or ABSENT */
    char separator[2];
    GPtrArray *fields; /* of the line in hand */
    GTimeZone *zone;
} Sacct;

/* ---- The layout ---- */

static void set_layout(Sacct *sacct, const char *header, const char *separator)
{
    g_autofree char *lower = g_ascii_strdown(header, -1);
    g_auto(GStrv) names = g_strsplit(lower, separator, -1);
    sacct->width = (int)g_strv_length(names);
    sacct->first_free = sacct->last_free = ABSENT;
    for (SacctColumn column = 0; column < COLUMN_COUNT; column++)
        sacct->places[column] = ABSENT;
    for (int place = 0; place < sacct->width; place++) {
        const char *name = g_strstrip(names[place]);
        for (SacctColumn column = 0; column < COLUMN_COUNT; column++)
            if (g_ascii_strcasecmp(name, column_names[column]) == 0)
                sacct->places[column] = place;
        if (g_strv_contains(free_text_columns, name)) {
            sacct->first_free = sacct->first_free == ABSENT ? place : sacct->first_free;
            sacct->last_free = place;
        }
    }
}

static bool has_any(const Sacct *sacct, SacctColumn first, SacctColumn last)
{
    for (SacctColumn column = first; column <= last; column++)
        if (sacct->places[column] != ABSENT)
            return true;
    return false;
}

static bool read_header(Sacct *sacct, const char *text, GError **error)
{
    /* Those of --delimiter that fields hold no more often than they hold bars. */
    const char *separator = strpbrk(text, "|;\t\x1f");
    if (separator)
        sacct->separator[0] = *separator;
    set_layout(sacct, text, sacct->separator);
    if (separator && !has_any(sacct, 0, COLUMN_COUNT - 1))
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.40s' is neither a job nor a header as sacct writes it: remove any title, "
                    "notes and quotes",
                    text);
    bool has_cpus = has_any(sacct, ColumnReqCPUS, ColumnAllocCPUS) ||
                    has_any(sacct, ColumnReqTRES, ColumnAllocTRES);
    const char *lacking = !separator                                     ? "bars between its fields"
                          : !has_any(sacct, ColumnJobIDRaw, ColumnJobID) ? "JobID"
                          : sacct->places[ColumnSubmit] == ABSENT        ? "Submit"
                          : sacct->places[ColumnStart] == ABSENT         ? "Start"
                          : !has_any(sacct, ColumnEnd, ColumnElapsedRaw) ? "End or Elapsed"
                          : !has_cpus                                    ? "AllocCPUS"
                                                                         : nullptr;
    return !lacking ||
           fail(error, ROTA_ERROR_INVALID,
                "the header lacks %s: run sacct -a -X -P -S START -o " ADVISED_FIELDS, lacking);
}

/* Any job has a submit time, and so a field that starts with four digits. */
static bool is_header(const char *text)
{
    return !strpbrk(text, "0123456789");
}

static bool read_instant(const Sacct *sacct, const char *text, Time *instant, GError **error)
{
    if (history_instant(text, instant, nullptr))
        return true;
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(text, sacct->zone);
    int64_t seconds = parsed ? g_date_time_to_unix(parsed) : -1;
    *instant = seconds * SECOND;
    return (seconds >= 0 && *instant <= TIME_MAX) ||
           fail(error, ROTA_ERROR_INVALID,
                "'%.40s' is not a time like 2027-03-01T08:00:00: run sacct with "
                "SLURM_TIME_FORMAT=%%s",
                text);
}

static bool guess_layout(Sacct *sacct, const char *text, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(text, "|", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_layouts); i++) {
        set_layout(sacct, usual_layouts[i], ",");
        Time submit = 0;
        if ((int)g_strv_length(fields) >= sacct->width &&
            read_instant(sacct, g_strstrip(fields[sacct->places[ColumnSubmit]]), &submit,
                         nullptr) &&
            submit > 0) {
            /* `sacct -p` ends each line with a bar. */
            sacct->width +=
                (int)g_strv_length(fields) > sacct->width && g_str_has_suffix(text, "|");
            return true;
        }
    }
    return fail(error, ROTA_ERROR_INVALID,
                "there is no header, and the fields or dates are not the usual ones: put the "
                "fields' names on a first line, like JobID|User|Submit|Start|End|AllocCPUS");
}

/* ---- A line's fields ---- */

/* Points `values` into the line, which is cut up. What is absent is empty. */
static bool split_line(Sacct *sacct, char *text, char *values[COLUMN_COUNT], GError **error)
{
    g_ptr_array_set_size(sacct->fields, 0);
    for (char *field; (field = strsep(&text, sacct->separator));)
        g_ptr_array_add(sacct->fields, field);
    char **fields = (char **)sacct->fields->pdata;
    int surplus = (int)sacct->fields->len - sacct->width;
    bool is_clear = surplus == 0 || (surplus > 0 && sacct->first_free != ABSENT);
    for (SacctColumn column = 0; column < COLUMN_COUNT && is_clear; column++) {
        int place = sacct->places[column];
        bool is_among_free = surplus > 0 && place >= sacct->first_free && place <= sacct->last_free;
        if (is_among_free && sacct->first_free == sacct->last_free) {
            for (int i = 1; i <= surplus; i++)
                fields[place + i][-1] = *sacct->separator;
        } else if (is_among_free) {
            is_clear = column == ColumnJobName; /* a job can do without its name */
            place = ABSENT;
        }
        values[column] =
            place == ABSENT
                ? ""
                : g_strstrip(fields[place > sacct->last_free ? place + surplus : place]);
    }
    return is_clear ||
           fail(error, ROTA_ERROR_INVALID, "this line has %u fields, not %d: %s",
                sacct->fields->len, sacct->width,
                surplus < 0
                    ? "mend or remove it"
                    : "if one holds a '|', run sacct with JobName last, and no other free text");
}

/* "4G", or "4Gn" for each node and "4Gc" for each cpu. */
static bool read_requested_mem(const char *text, PastJob *past, GError **error)
{
    size_t length = strlen(text);
    char last = text[length - 1];
    int64_t times = last == 'n' ? past->nodes : last == 'c' ? past->cpus : 1, each = 0;
    g_autofree char *size = g_strndup(text, strchr("nc?", last) ? length - 1 : length);
    /* Slurm 17 lets its flag for "each cpu", which is 2^31, show in the number. */
    int64_t flagged = g_ascii_strtoll(size, nullptr, 10) - (INT64_C(1) << 31);
    if (flagged >= 0 && flagged < G_MAXINT32 && g_str_has_suffix(size, "M")) {
        each = flagged << 20;
        times = past->cpus;
    } else if (!history_size(size, 1 << 20, &each, error)) {
        return false;
    }
    times = MAX(times, 1);
    past->mem = MIN(each, BYTES_MAX / times) * times;
    return true;
}

/* "billing=4,cpu=4,gres/gpu=1,mem=8G,node=1" */
static bool read_resources(const char *text, PastJob *past, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        int64_t *count = g_str_equal(key, "cpu")        ? &past->cpus
                         : g_str_equal(key, "node")     ? &past->nodes
                         : g_str_equal(key, "gres/gpu") ? &past->gpus
                                                        : nullptr;
        if (value && count && !history_count(value, count, error))
            return false;
        if (value && g_str_equal(key, "mem") && !history_size(value, 1 << 20, &past->mem, error))
            return false;
    }
    return true;
}

/* Without --noconvert, sacct writes 2048 nodes as "2K". */
static bool read_count(const char *text, int64_t *count, GError **error)
{
    int64_t number = 0;
    bool is_size =
        g_str_has_suffix(text, "K") && size_parse(text, &number, nullptr) && number <= G_MAXINT32;
    if (!is_size && !history_count(text, &number, error))
        return false;
    *count = number > 0 ? number : *count;
    return true;
}

static bool read_value(const Sacct *sacct, SacctColumn column, const char *text, PastJob *past,
                       GError **error)
{
    switch (column) {
    case ColumnSubmit:
        return read_instant(sacct, text, &past->submit, error);
    case ColumnEligible:
        return read_instant(sacct, text, &past->eligible, error);
    case ColumnStart:
        return read_instant(sacct, text, &past->start, error);
    case ColumnEnd:
        return read_instant(sacct, text, &past->end, error);
    case ColumnElapsed:
    case ColumnElapsedRaw:
        return history_duration(text, SECOND, &past->runtime, error);
    case ColumnTimelimit:
    case ColumnTimelimitRaw:
        return history_duration(text, MINUTE, &past->limit, error);
    case ColumnReqNodes:
    case ColumnAllocNodes:
    case ColumnNNodes:
        return read_count(text, &past->nodes, error);
    case ColumnReqCPUS:
    case ColumnNCPUS:
    case ColumnAllocCPUS:
        return read_count(text, &past->cpus, error);
    case ColumnReqMem:
        return read_requested_mem(text, past, error);
    case ColumnReqTRES:
        return past->cpus > 0 || read_resources(text, past, error);
    case ColumnAllocTRES:
        return read_resources(text, past, error);
    default:
        return true;
    }
}

static bool begins_with(const char *text, const char *word)
{
    return g_ascii_strncasecmp(text, word, strlen(word)) == 0;
}

static bool is_set(const char *text)
{
    for (const char *const *word = unset_words; *word; word++)
        if (g_ascii_strcasecmp(text, *word) == 0)
            return false;
    return *text;
}

static bool read_job(const Sacct *sacct, char *const *values, PastJob *past, GError **error)
{
    for (SacctColumn column = 0; column < COLUMN_COUNT; column++) {
        if (is_set(values[column]) && !read_value(sacct, column, values[column], past, error)) {
            g_prefix_error(error, "%s: ", column_names[column]);
            return false;
        }
    }
    past->user = *values[ColumnUser] ? values[ColumnUser] : values[ColumnUID];
    past->name = values[ColumnJobName];
    past->account = values[ColumnAccount];
    past->queue = values[ColumnPartition];

    const char *state = values[ColumnState];
    past->failed = *state && !begins_with(state, "COMPLETED");
    past->unfinished = begins_with(state, "PENDING") || begins_with(state, "RUNNING") ||
                       (sacct->places[ColumnEnd] != ABSENT && past->end == 0);
    /* A job that is cancelled in the queue is given its end for a start. */
    if (begins_with(state, "CANCELLED") && (past->runtime == 0 || past->start == past->end))
        past->start = 0;
    return true;
}

/* "7_[1-3,9%2]" stands for elements that share a record. */
static bool add_elements(Workload *workload, PastJob past, const char *open, GError **error)
{
    const Reason *unusable = history_unusable(&past);
    g_autofree char *array = g_strndup(past.id, (gsize)(open - past.id));
    g_autofree char *list = g_strndup(open + 1, strcspn(open + 1, "%]"));
    for (char *rest = list, *part; (part = strsep(&rest, ","));) {
        ArrayRange range = {.count = 1}; /* sacct cuts a long list short */
        if (!array_range_parse(part, &range, unusable ? nullptr : error) && !unusable)
            return false;
        if (unusable)
            tally_add(&workload->tally, unusable, MAX(range.count, 1));
        for (int32_t i = 0; i < range.count && !unusable; i++) {
            g_autofree char *id =
                g_strdup_printf("%s%" G_GINT64_FORMAT, array, array_index_at(&range, i));
            past.id = id;
            if (!history_add(workload, &past, error))
                return false;
        }
    }
    return true;
}

static bool read_record(Workload *workload, Sacct *sacct, char *text, GError **error)
{
    if (is_header(text)) /* on any line, since files get joined end to end */
        return read_header(sacct, text, error);
    char *values[COLUMN_COUNT];
    if ((sacct->width == 0 && !guess_layout(sacct, text, error)) ||
        !split_line(sacct, text, values, error))
        return false;
    PastJob past = PAST_JOB_EMPTY;
    past.id = *values[ColumnJobID] ? values[ColumnJobID] : values[ColumnJobIDRaw];
    if (!g_ascii_isdigit(*past.id))
        return fail(error, ROTA_ERROR_INVALID,
                    "JobID: '%.40s' is not a job's id: mend or remove the line", past.id);
    const char *open = strchr(past.id, '[');
    if (!open && strchr(past.id, '.')) {
        tally_add(&workload->tally, &step_left_out, 1);
        return true;
    }
    return read_job(sacct, values, &past, error) &&
           (open ? add_elements(workload, past, open, error) : history_add(workload, &past, error));
}

static bool recognises(const char *line)
{
    return *line != ';' && (strchr(line, '|') || begins_with(line, "JobID"));
}

static bool read_line(Reading *reading, const Line *line, GError **error)
{
    if (!line->text[strspn(line->text, "| \t")]) /* an empty row */
        return true;
    if (!reading->state) {
        Sacct sacct = {
            .separator = "|", .fields = g_ptr_array_new(), .zone = g_time_zone_new_local()};
        reading->state = g_memdup2(&sacct, sizeof sacct);
    }
    return read_record(reading->workload, reading->state, line->text, error) ||
           line_reader_blame(reading->lines, error);
}

static void finish(Reading *reading)
{
    g_autofree Sacct *sacct = reading->state;
    if (sacct) {
        g_ptr_array_unref(sacct->fields);
        g_time_zone_unref(sacct->zone);
    }
}

const WorkloadFormat sacct_format = {
    .description = "the output of sacct -P",
    .recognises = recognises,
    .read_line = read_line,
    .finish = finish,
};
