/* condor.c - HTCondor's history, as `condor_history -long` prints it or the schedd keeps it: an ad
 * for each job, as lines of "Name = expression", and then a blank line or one that starts "***". */
#include "expr/expr.h"
#include "formats/history/history.h"
#include "formats/workload_format.h"

#include <math.h>

/* An ad has a hundred more, which are not worth parsing. The last four are those on which the usual
 * RequestMemory rests. */
static const char *const wanted_names[] = {"ClusterId",
                                           "ProcId",
                                           "Owner",
                                           "AcctGroup",
                                           "JobBatchName",
                                           "JobStatus",
                                           "JobUniverse",
                                           "QDate",
                                           "JobStartDate",
                                           "JobCurrentStartDate",
                                           "CompletionDate",
                                           "EnteredCurrentStatus",
                                           "RemoteWallClockTime",
                                           "AllowedExecuteDuration",
                                           "AllowedJobDuration",
                                           "MaxRuntime",
                                           "RequestCpus",
                                           "RequestMemory",
                                           "RequestGPUs",
                                           "MinHosts",
                                           "ExitCode",
                                           "ExitBySignal",
                                           "MemoryUsage",
                                           "ResidentSetSize",
                                           "ImageSize",
                                           "JobVMMemory"};

enum { STATUS_REMOVED = 3, STATUS_COMPLETED = 4 };
enum { UNIVERSE_SCHEDULER = 7, UNIVERSE_LOCAL = 12 };

static const Reason took_no_slot = {"no_slot", "ran on the submit machine, and took no slot", true};

typedef struct {
    Evaluator *evaluator;
    Ad *ad;
} Record;

static Value value_of(const Record *record, const char *name)
{
    const Expr *expr = ad_lookup(record->ad, name);
    return expr ? expr_evaluate(record->evaluator, expr, record->ad, nullptr) : value_undefined();
}

/* In `unit`s; 0 if it has no positive value without a machine's ad. */
static int64_t amount_of(const Record *record, const char *name, int64_t unit, int64_t most)
{
    Value value = value_of(record, name);
    double amount = value_is_number(value) ? ceil(value_number(value) * (double)unit) : 0;
    return amount > 0 ? (int64_t)MIN(amount, (double)most) : 0;
}

static int64_t count_of(const Record *record, const char *name)
{
    return amount_of(record, name, 1, G_MAXINT32);
}

/* The first of two that is set. */
static int64_t time_of(const Record *record, const char *name, const char *otherwise)
{
    int64_t time = amount_of(record, name, SECOND, TIME_MAX);
    return time > 0 || !otherwise ? time : amount_of(record, otherwise, SECOND, TIME_MAX);
}

static char *text_of(const Record *record, const char *name)
{
    Value value = value_of(record, name);
    return value.type == VALUE_STRING ? g_strdup(value.text) : nullptr;
}

static void read_times(const Record *record, PastJob *past)
{
    past->submit = time_of(record, "QDate", nullptr);
    past->start = time_of(record, "JobCurrentStartDate", "JobStartDate");
    past->end = time_of(record, "CompletionDate", "EnteredCurrentStatus");
    /* A job that is held and then removed ends long after it stopped running. */
    Duration ran = time_of(record, "RemoteWallClockTime", nullptr);
    if (ran > 0 && (past->end == 0 || ran < past->end - past->start))
        past->runtime = ran;
    Duration limit = time_of(record, "AllowedExecuteDuration", "AllowedJobDuration");
    limit = limit > 0 ? limit : time_of(record, "MaxRuntime", nullptr);
    past->limit = MIN(limit, DURATION_MAX);
}

static bool add_record(Workload *workload, const Record *record, GError **error)
{
    if (!ad_lookup(record->ad, "ClusterId") || !ad_lookup(record->ad, "QDate"))
        return fail(error, ROTA_ERROR_INVALID,
                    "the ad that ends here lacks ClusterId or QDate: give the whole output of "
                    "condor_history -long");
    int64_t universe = count_of(record, "JobUniverse"), status = count_of(record, "JobStatus");
    if (universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_LOCAL) {
        tally_add(&workload->tally, &took_no_slot, 1);
        return true;
    }
    g_autofree char *id =
        g_strdup_printf("%" G_GINT64_FORMAT ".%" G_GINT64_FORMAT, count_of(record, "ClusterId"),
                        count_of(record, "ProcId"));
    g_autofree char *user = text_of(record, "Owner");
    g_autofree char *account = text_of(record, "AcctGroup");
    g_autofree char *name = text_of(record, "JobBatchName");
    int64_t hosts = count_of(record, "MinHosts");
    hosts = MAX(hosts, 1);
    PastJob past = {
        .id = id,
        .name = name,
        .user = user,
        .account = account,
        .runtime = NOT_RECORDED,
        .nodes = hosts,
        .cpus = hosts * amount_of(record, "RequestCpus", 1, G_MAXINT32 / hosts),
        .mem = hosts * amount_of(record, "RequestMemory", 1 << 20, BYTES_MAX / hosts),
        .gpus = hosts * count_of(record, "RequestGPUs"),
        .unfinished = status > 0 && status != STATUS_REMOVED && status != STATUS_COMPLETED,
        .failed = status == STATUS_REMOVED || count_of(record, "ExitCode") ||
                  count_of(record, "ExitBySignal"),
    };
    read_times(record, &past);
    return history_add(workload, &past, error);
}

/* 0 unless the line begins with a name and an equals sign. */
static size_t name_length(const char *line)
{
    size_t length = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.");
    return line[length + strspn(line + length, " \t")] == '=' ? length : 0;
}

static bool read_attribute(Ad *ad, char *line, GError **error)
{
    size_t length = name_length(line);
    if (length == 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.40s' is not like 'Name = value': mend or remove the line", line);
    const char *value = strchr(line, '=') + 1;
    line[length] = '\0';
    size_t i = 0;
    while (i < G_N_ELEMENTS(wanted_names) && g_ascii_strcasecmp(line, wanted_names[i]) != 0)
        i++;
    if (i == G_N_ELEMENTS(wanted_names))
        return true;
    if (g_ascii_strcasecmp(line, "ClusterId") == 0 && ad_lookup(ad, line))
        return fail(error, ROTA_ERROR_INVALID,
                    "a second ClusterId: ads need a blank line between them");
    /* In this form of ad, a backslash escapes nothing but a quote that is not the last. */
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const char *c = value; *c; c++) {
        g_string_append_c(text, *c);
        if (*c == '\\' && (c[1] != '"' || !strchr(c + 2, '"')))
            g_string_append_c(text, '\\');
    }
    if (ad_set_expression(ad, line, text->str, nullptr, error))
        return true;
    g_prefix_error(error, "%s: ", line);
    return false;
}

static bool recognises(const char *line)
{
    return name_length(line) > 0 && line[name_length(line)] == ' ';
}

static bool ends_ad(const char *line)
{
    return !*line || g_str_has_prefix(line, "***");
}

static bool read_line(Reading *reading, const Line *first, GError **error)
{
    if (ends_ad(skip_blanks(first->text)))
        return true;
    if (!reading->state)
        reading->state = evaluator_new();
    g_autoptr(Ad) ad = ad_new();
    Line line = *first;
    do {
        if (!read_attribute(ad, skip_blanks(line.text), error))
            return line_reader_blame(reading->lines, error);
    } while (line_reader_next(reading->lines, &line) && !ends_ad(skip_blanks(line.text)));
    if (reading->workload->rows % 1024 == 0)
        reading_show_progress(reading);
    return line_reader_finish(reading->lines, error) &&
           (add_record(reading->workload, &(Record){reading->state, ad}, error) ||
            line_reader_blame(reading->lines, error));
}

static void finish(Reading *reading)
{
    evaluator_free(reading->state);
}

const WorkloadFormat condor_history_format = {
    .description = "the output of condor_history -long",
    .recognises = recognises,
    .read_line = read_line,
    .finish = finish,
};
