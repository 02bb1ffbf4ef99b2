/* qstat.c - qstat's reports on jobs, and qselect. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "compat/pbs/pbs.h"

#include <stdio.h>

constexpr Duration TORQUE_KEEPS = 5 * MINUTE; /* a job that has ended, in its listings */

/* A negative width puts the text on the right. A row with no value ends a table. */
typedef struct {
    const char *header, *value;
    int width, wide_width;
    const char *above;
} ReportColumn;

static const ReportColumn usual_columns[] = {
    {"Job id", "{job_id}", 17, 30},
    {"Name", "{name}", 16, 15},
    {"User", "{user}", 16, 15},
    {"Time Use", "{attempt.cpu_time:hours|0}", -9, -9},
    {"S", "{code}", 1, 1},
    {"Queue", "{queue}", 16, 15},
    {},
};

static const ReportColumn other_columns[] = {
    {"Job ID", "{job_id}", 15, 30},
    {"Username", "{user}", 8, 15},
    {"Queue", "{queue}", 8, 15},
    {"Jobname", "{name}", 10, 15},
    {"SessID", "--", -6, -8},
    {"NDS", "{nodes}", -3, -4},
    {"TSK", "{total_cpus}", -3, -5},
    {"Memory", "{total_mem:pbs|--}", -6, -6, "Req'd"},
    {"Time", "{time:hhmm|--}", -5, -5, "Req'd"},
    {"S", "{code}", 1, 1},
    {"Time", "{elapsed:hhmm|--}", -5, -5, "Elap"},
    {},
};

typedef struct {
    const Invocation *call;
    const ReportColumn *columns; /* null with -f */
    json_t *collected;           /* for JSON, by id */
    bool is_xml, has_history, has_begun;
    int status;
} Report;

static int width_of(const Report *report, const ReportColumn *column)
{
    return has_switch(report->call, "w") ? column->wide_width : column->width;
}

static void print_header(const Report *report)
{
    if (report->columns == usual_columns && !has_switch(report->call, "w")) {
        puts("Job id            Name             User              Time Use S Queue\n"
             "----------------  ---------------- ----------------  -------- - -----");
        return;
    }
    GString *lines[] = {g_string_new(nullptr), g_string_new(nullptr), g_string_new(nullptr)};
    for (const ReportColumn *column = report->columns; column->value; column++) {
        int width = ABS(width_of(report, column));
        g_autofree char *rule = g_strnfill((gsize)width, '-');
        const char *texts[] = {column->above ? column->above : "", column->header, rule};
        for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
            g_string_append_printf(lines[i], "%-*s ", width, texts[i]);
    }
    if (report->columns == other_columns)
        printf("\n" PBS_SERVER ": \n%s\n", g_strchomp(lines[0]->str));
    printf("%s\n%s\n", g_strchomp(lines[1]->str), g_strchomp(lines[2]->str));
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        g_string_free(lines[i], TRUE);
}

static void print_row(const Report *report, const json_t *job)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const ReportColumn *column = report->columns; column->value; column++) {
        int width = width_of(report, column);
        template_fill(g_string_truncate(text, 0), column->value, job);
        if (width > 0 && g_utf8_strlen(text->str, -1) > width) {
            g_string_truncate(text,
                              (size_t)(g_utf8_offset_to_pointer(text->str, width - 1) - text->str));
            g_string_append_c(text, '*');
        }
        int more_bytes = (int)((glong)text->len - g_utf8_strlen(text->str, -1));
        width += width < 0 ? -more_bytes : more_bytes;
        printf("%s%*s", column > report->columns ? " " : "", -width, text->str);
    }
    const char *lead = has_switch(report->call, "1") ? " " : "\n   ";
    static const char *const extras[][2] = {
        {"n", "{exec_host|--}"}, {"s", "{comment|--}"}, {"T", "{expected:ctime|--}"}};
    for (size_t i = 0; i < G_N_ELEMENTS(extras); i++)
        if (has_switch(report->call, extras[i][0]) && fputs(lead, stdout) >= 0)
            template_print(extras[i][1], job);
    putchar('\n');
}

static void print_xml(json_t *members)
{
    const char *name;
    json_t *value;
    json_object_foreach(members, name, value)
    {
        g_autofree char *text =
            json_is_string(value) ? g_markup_escape_text(json_string_value(value), -1) : nullptr;
        printf("<%s>%s", name, text ? text : "");
        if (json_is_integer(value))
            printf("%lld", json_integer_value(value));
        print_xml(value);
        printf("</%s>", name);
    }
}

static void print_in_full(Report *report, const json_t *job)
{
    const char *id = string_at(job, "job_id");
    g_autoptr(json_t) attributes = pbs_attributes(pbs_job_attributes, job);
    if (report->collected) {
        put(report->collected, id, pbs_nested(attributes));
    } else if (report->is_xml) {
        g_autoptr(json_t) nested = pbs_nested(attributes);
        printf("%s<Job><Job_Id>%s</Job_Id>", report->has_begun ? "" : "<Data>", id);
        print_xml(nested);
        fputs("</Job>", stdout);
    } else {
        printf("Job Id: %s\n", id);
        pbs_print_attributes(attributes, 4);
    }
}

/* Each of these options asks for jobs in some states. */
static bool is_wanted(const Invocation *call, const json_t *job)
{
    static const char *const filters[][2] = {{"r", "RBS"}, {"i", "QHW"}, {"H", "FX"}};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        if (has_switch(call, filters[i][0]) && !strstr(filters[i][1], string_at(job, "code")))
            return false;
    return !has_switch(call, "J") || string_at(job, has_switch(call, "t") ? "index" : "array");
}

static void report_job(json_t *job, void *data)
{
    Report *report = data;
    put(job, "is_history", json_boolean(report->has_history));
    pbs_describe_job(job);
    if (g_str_equal(string_at(job, "code"), "F") && !report->has_history) {
        say("%s Job has finished, use -x or -H to obtain historical job information",
            string_at(job, "job_id"));
        report->status = PBS_JOB_FINISHED;
        return;
    }
    if (!is_wanted(report->call, job))
        return;
    if (report->columns && !report->has_begun)
        print_header(report);
    if (report->columns)
        print_row(report, job);
    else
        print_in_full(report, job);
    report->has_begun = true;
}

static bool queue_exists(Invocation *call, const char *name)
{
    g_autoptr(json_t) queues = invocation_ask(call, "queues", nullptr, nullptr);
    for (size_t i = 0; i < json_array_size(queues); i++)
        if (g_str_equal(string_at(json_array_get(queues, i), "name"), name))
            return true;
    return false;
}

/* `operand` is a job's id, "QUEUE", "QUEUE@SERVER" or "@SERVER". */
static bool report_operand(Invocation *call, Report *report, const char *operand, GError **error)
{
    JobRef ref;
    bool is_job = foreign_ref_parse(operand, &ref, nullptr);
    g_autoptr(json_t) ids = is_job ? json_pack("[s]", job_ref_text(ref).text) : nullptr;
    g_autofree char *queue = g_strndup(operand, is_job ? 0 : strcspn(operand, "@"));
    JobSearch search = {
        .ids = ids,
        .users = switch_value(call, "u"),
        .queues = *queue ? queue : nullptr,
        .ended_since = is_torque()           ? time_now() - TORQUE_KEEPS
                       : report->has_history ? 0
                                             : TIME_NEVER,
        .arrays = has_switch(call, "t") ? ARRAYS_AND_ELEMENTS : ARRAYS_WHOLE,
        .in_full = !report->columns,
        .take = report_job,
        .data = report,
    };
    if (!jobs_search(call, &search, error))
        return false;
    if (is_job && search.known == 0) {
        say("Unknown Job Id %s%s", operand, strchr(operand, '.') ? "" : "." PBS_SERVER);
        report->status = PBS_UNKNOWN_JOB;
    } else if (*queue && !queue_exists(call, queue)) {
        say("Unknown queue destination %s", operand);
        report->status = PBS_UNKNOWN_QUEUE;
    }
    return true;
}

static const ReportColumn *columns_for(const Invocation *call)
{
    for (const char *letter = "auriHnsT"; *letter; letter++)
        if (has_switch(call, (char[]){*letter, '\0'}))
            return other_columns;
    return usual_columns;
}

static int run_qstat(Invocation *call, GError **error)
{
    if (has_switch(call, "Q") || has_switch(call, "q"))
        return pbs_report_queues(call, error);
    if (has_switch(call, "B"))
        return pbs_report_server(call, error);
    bool is_json;
    if (!pbs_wants_json(call, &is_json, error))
        return PBS_USAGE;
    g_autoptr(json_t) collected = is_json ? json_object() : nullptr;
    Report report = {call, .collected = collected, .is_xml = is_torque() && has_switch(call, "x"),
                     .has_history = has_switch(call, "x") || has_switch(call, "H")};
    if (!has_switch(call, "f") && !is_json && !report.is_xml)
        report.columns = columns_for(call);
    char *everything[] = {"", nullptr};
    for (char **operand = *call->operands ? call->operands : everything; *operand; operand++)
        if (!report_operand(call, &report, *operand, error))
            return 1;
    if (is_json)
        pbs_print_json("Jobs", collected);
    else if (report.is_xml && report.has_begun)
        puts("</Data>");
    return report.status;
}

const Tool qstat_tool = {
    .front_end = "pbs",
    .name = "qstat",
    .usage = "[OPTION...] [ID | QUEUE]...",
    .switches =
        (const Switch[]){
            {nullptr, '1'},
            {nullptr, 'a'},
            {nullptr, 'B'},
            {nullptr, 'F', VALUE},
            {nullptr, 'f'},
            {nullptr, 'H'},
            {nullptr, 'i'},
            {nullptr, 'J'},
            {nullptr, 'n'},
            {nullptr, 'Q'},
            {nullptr, 'q'},
            {nullptr, 'r'},
            {nullptr, 's'},
            {nullptr, 'T'},
            {nullptr, 't'},
            {nullptr, 'u', VALUE},
            {nullptr, 'w'},
            {nullptr, 'x'},
            {},
        },
    .style = OPTIONS_ANYWHERE,
    .usage_status = PBS_USAGE,
    .run = run_qstat,
};

static void select_job(json_t *job, void *call)
{
    const char *states = switch_value(call, "s");
    put(job, "is_history", json_boolean(has_switch(call, "x")));
    pbs_describe_job(job);
    if (!states || strstr(states, string_at(job, "code")))
        puts(string_at(job, "job_id"));
}

static int run_qselect(Invocation *call, GError **error)
{
    JobSearch search = {
        .users = switch_value(call, "u"),
        .queues = switch_value(call, "q"),
        .accounts = switch_value(call, "A"),
        .names = switch_value(call, "N"),
        .ended_since = has_switch(call, "x") ? 0 : TIME_NEVER,
        .arrays = has_switch(call, "T") ? ELEMENTS_ONLY : ARRAYS_WHOLE,
        .take = select_job,
        .data = call,
    };
    return !jobs_search(call, &search, error);
}

const Tool qselect_tool = {
    .front_end = "pbs",
    .name = "qselect",
    .usage = "[OPTION...]",
    .switches = (const Switch[]){{nullptr, 'A', VALUE},
                                 {nullptr, 'N', VALUE},
                                 {nullptr, 'q', VALUE},
                                 {nullptr, 's', VALUE},
                                 {nullptr, 'T'},
                                 {nullptr, 'u', VALUE},
                                 {nullptr, 'x'},
                                 {}},
    .usage_status = PBS_USAGE,
    .run = run_qselect,
};
