#include "cli/job_view.h"

#include "base/text.h"
#include "cli/output.h"
#include "protocol/phrases.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

JobState state_of(const json_t *job)
{
    JobState state = JOB_QUEUED;
    job_state_parse(string_at(job, "state"), &state, nullptr);
    return state;
}

/* Before each phrase of a cell but the first. */
static GString *next_phrase(GString *out, const char *separator)
{
    return g_string_append(out, out->len > 0 ? separator : "");
}

void word_job_id(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    word_plain(out, job, key, clock);
    const char *range = string_at(job, "array");
    if (range)
        g_string_append_printf(out, "[%s]", range);
}

void word_job_cpus(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    if (integer_at(job, "nodes") > 1)
        g_string_append_printf(out, "%" PRId64 "x", integer_at(job, "nodes"));
    word_plain(out, job, key, clock);
}

static void word_run_time(GString *out, const json_t *job, const char *, const Clock *clock)
{
    Time started = time_at(job, "started");
    if (started != TIME_NEVER)
        g_string_append(out, span_text(MIN(time_at(job, "ended"), clock->now) - started).text);
}

void word_job_time(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    if (state_of(job) >= JOB_STARTING)
        word_run_time(out, job, key, clock);
    /* An array's limit is each element's, and says nothing of the time since the first began. */
    if (time_at(job, key) != NO_LIMIT && !(out->len > 0 && string_at(job, "array"))) {
        g_string_append(out, out->len > 0 ? "/" : "-/");
        word_duration(out, job, key, clock);
    }
}

void word_job_cpu_time(GString *out, const json_t *job, const char *key, const Clock *)
{
    const json_t *attempts = json_object_get(job, "attempts");
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(attempts); i++)
        seconds += json_number_value(json_object_get(json_array_get(attempts, i), key));
    if (json_array_size(attempts) > 0)
        g_string_append(out, span_text((Duration)(seconds * SECOND)).text);
}

void word_job_peak_mem(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    const json_t *attempts = json_object_get(job, "attempts"), *largest = nullptr;
    for (size_t i = 0; i < json_array_size(attempts); i++)
        if (integer_at(json_array_get(attempts, i), key) > integer_at(largest, key))
            largest = json_array_get(attempts, i);
    word_size(out, largest, key, clock);
}

static void word_counts(GString *out, const json_t *job, const char *key, const Clock *)
{
    const json_t *counts = json_object_get(job, key);
    for (JobState state = 0; counts && state < JOB_STATE_COUNT; state++) {
        int64_t count = integer_at(counts, job_state_name(state));
        if (count > 0)
            g_string_append_printf(next_phrase(out, ", "), "%" PRId64 " %s", count,
                                   job_state_name(state));
    }
}

void word_job_news(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    word_counts(out, job, "counts", clock);
    const char *cause = string_at(job, "cause");
    if (cause) {
        g_string_append(next_phrase(out, "; "), cause_phrase(cause));
        bool promised = time_at(job, "promised_start") != TIME_NEVER;
        if (promised || time_at(job, "planned_start") != TIME_NEVER)
            g_string_append(out, promised                         ? "; promised "
                                 : flag_at(job, "rough_estimate") ? "; roughly "
                                                                  : "; estimated ");
        word_instant(out, job, promised ? "promised_start" : "planned_start", clock);
    }
    if (string_at(job, key))
        g_string_append(next_phrase(out, "; "), string_at(job, key));
    else if (integer_at(job, "exit_code") != 0 && state_of(job) == JOB_FAILED)
        g_string_append_printf(next_phrase(out, "; "), "exit code %" PRId64,
                               integer_at(job, "exit_code"));
}

void word_job_start(GString *out, const json_t *job, const char *, const Clock *clock)
{
    Time promised = time_at(job, "promised_start"), planned = time_at(job, "planned_start");
    if (promised != TIME_NEVER) {
        g_string_append(out, "promised by ");
        word_moment(out, job, "promised_start", clock);
    } else if (planned != TIME_NEVER) {
        g_string_append(out,
                        flag_at(job, "rough_estimate") ? "roughly estimated at " : "estimated at ");
        word_moment(out, job, "planned_start", clock);
        g_string_append(out, ", which is not a promise");
    }
    if (promised != TIME_NEVER && planned < promised - MINUTE) {
        g_string_append(out, "; planned for ");
        word_instant(out, job, "planned_start", clock);
    }
}

static void word_needs(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    int64_t cpus = integer_at(job, "cpus"), gpus = integer_at(job, "gpus");
    g_string_append_printf(out, "%" PRId64 " cpu%s", cpus, cpus == 1 ? "" : "s");
    if (integer_at(job, "mem") > 0)
        g_string_append_printf(out, ", %s of memory", size_text(integer_at(job, "mem")).text);
    if (gpus > 0)
        g_string_append_printf(out, ", %" PRId64 " GPU%s", gpus, gpus == 1 ? "" : "s");
    if (integer_at(job, key) > 1) {
        g_string_append(out, " on each of ");
        word_plain(out, job, key, clock);
        g_string_append(out, " nodes");
    }
}

static void word_limit(GString *out, const json_t *job, const char *key, const Clock *)
{
    g_string_append(out, duration_text(time_at(job, key)).text);
}

static void word_nonzero(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    if (integer_at(job, key) != 0)
        word_plain(out, job, key, clock);
}

static void word_command(GString *out, const json_t *job, const char *key, const Clock *)
{
    const json_t *words = json_object_get(job, key);
    for (size_t i = 0; i < json_array_size(words); i++) {
        g_autofree char *word = bytes_from_json(json_array_get(words, i), nullptr, nullptr);
        append_shell_word(next_phrase(out, " "), word);
    }
}

static void word_script(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    if (!json_object_get(job, key))
        return;
    g_string_append(out, "its script, as it was when submitted");
    const json_t *request = json_object_get(job, "request");
    if (json_array_size(json_object_get(request, "arguments")) > 0)
        word_command(g_string_append(out, ", with"), request, "arguments", clock);
}

static void word_error_path(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    if (!json_equal(json_object_get(job, key), json_object_get(job, "output")))
        word_plain(out, job, key, clock);
}

static void word_amounts(GString *out, const json_t *request, const char *key, const Clock *)
{
    const char *name = nullptr;
    json_t *amount = nullptr;
    json_object_foreach(json_object_get(request, key), name, amount)
        g_string_append_printf(next_phrase(out, ","), "%s=%lld", name, json_integer_value(amount));
}

/* Each is an option of its own. */
static void append_attributes(GString *out, json_t *attrs)
{
    for (void *at = json_object_iter(attrs); at; at = json_object_iter_next(attrs, at)) {
        const json_t *value = json_object_iter_value(at);
        const char *expression = string_at(value, "expression");
        g_autofree char *literal =
            expression ? nullptr : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        g_autofree char *word =
            g_strconcat(json_object_iter_key(at), "=", expression ? expression : literal, nullptr);
        append_shell_word(g_string_append(next_phrase(out, " "), "--attr "), word);
    }
}

void append_options(GString *out, const json_t *request, FieldSet fields, const Clock *clock)
{
    static Wording *const wordings[FIELD_COMMAND] = {
        [FIELD_MEM] = word_size,         [FIELD_GPU_MEM] = word_size,  [FIELD_TIME] = word_duration,
        [FIELD_RESOURCE] = word_amounts, [FIELD_BEGIN] = word_instant, [FIELD_HOLDS] = word_size,
        [FIELD_DEADLINE] = word_instant,
    };
    for (Field field = 0; field < FIELD_COMMAND; field++) {
        const json_t *value = json_object_get(request, field_key(field));
        if (!(fields & FIELD_BIT(field)) || !value || json_is_false(value))
            continue;
        if (field == FIELD_ATTR) {
            append_attributes(out, json_object_get(request, field_key(field)));
            continue;
        }
        g_string_append_printf(next_phrase(out, " "), "--%s", field_option(field));
        if (json_is_true(value))
            continue;
        g_autoptr(GString) text = g_string_new(nullptr);
        (wordings[field] ? wordings[field] : word_plain)(text, request, field_key(field), clock);
        if (json_is_array(value))
            g_string_replace(text, ", ", ",", 0);
        append_shell_word(g_string_append_c(out, ' '), text->str);
    }
}

/* Those that no other line of the sheet shows. */
static void word_options(GString *out, const json_t *job, const char *key, const Clock *clock)
{
    FieldSet shown = FIELD_BIT(FIELD_CPUS) | FIELD_BIT(FIELD_MEM) | FIELD_BIT(FIELD_GPUS) |
                     FIELD_BIT(FIELD_NODES) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_QUEUE) |
                     FIELD_BIT(FIELD_ACCOUNT) | FIELD_BIT(FIELD_PRIORITY) | FIELD_BIT(FIELD_NAME) |
                     FIELD_BIT(FIELD_OUTPUT) | FIELD_BIT(FIELD_ERROR) | FIELD_BIT(FIELD_DIRECTORY) |
                     FIELD_BIT(FIELD_ARRAY);
    append_options(out, json_object_get(job, key), ~shown, clock);
}

static const SheetLine job_sheet[] = {
    {"Job", "id", word_plain},
    {"Name", "name", word_plain},
    {"State", "state", word_plain},
    {"Exit code", "exit_code", word_plain},
    {"Note", "note", word_plain},
    {"Array", "array", word_plain},
    {"Elements", "counts", word_counts},
    {"User", "user", word_plain},
    {"Account", "account", word_plain},
    {"Queue", "queue", word_plain},
    {"Priority", "priority", word_nonzero},
    {"Needs", "nodes", word_needs},
    {"Time limit", "time", word_limit},
    {"Runs", "command", word_command},
    {"Runs", "script", word_script},
    {"Options", "request", word_options},
    {"Directory", "directory", word_plain},
    {"Output", "output", word_plain},
    {"Errors", "error", word_error_path},
    {"Submitted", "submitted", word_moment},
    {"Start", nullptr, word_job_start},
    {"Started", "started", word_moment},
    {"Expected end", "estimated_end", word_moment},
    {"Ended", "ended", word_moment},
    {},
};

static const Item attempt_columns[] = {
    {"ATTEMPT", "number", word_plain, COLUMN_RIGHT},
    {"STATE", "state", word_plain, COLUMN_LEFT},
    {"EXIT", "exit_code", word_plain, COLUMN_RIGHT},
    {"STARTED", "started", word_instant, COLUMN_LEFT},
    {"RAN", nullptr, word_run_time, COLUMN_RIGHT},
    {"CPU", "cpu_time", word_duration, COLUMN_RIGHT},
    {"MEMORY", "peak_mem", word_size, COLUMN_RIGHT},
    {"NODES", "nodes", word_plain, COLUMN_WRAP},
    {"GPUS", "gpus", word_plain, COLUMN_WRAP},
    {"NOTE", "note", word_plain, COLUMN_WRAP},
    {},
};

void print_job(const json_t *job)
{
    print_sheet(job_sheet, job);
    const json_t *attempts = json_object_get(job, "attempts");
    if (json_array_size(attempts) > 0) {
        putchar('\n');
        print_table(attempt_columns, attempts);
    }
}

void print_causes(const json_t *reply)
{
    const json_t *causes = json_object_get(reply, "causes");
    for (size_t i = 0; i < json_array_size(causes); i++)
        print_line("  - %s", string_at(json_array_get(causes, i), "text"));
}

void say_outcome(const json_t *job)
{
    static const char *const verbs[JOB_STATE_COUNT] = {
        [JOB_FAILED] = "failed",
        [JOB_TIMED_OUT] = "timed out",
        [JOB_OUT_OF_MEMORY] = "ran out of memory",
        [JOB_CANCELLED] = "was cancelled",
        [JOB_SKIPPED] = "was skipped",
        [JOB_LOST] = "was lost",
    };
    g_autoptr(GString) news = g_string_new(nullptr);
    g_auto(Clock) clock = clock_read();
    word_job_news(news, job, "note", &clock);
    const char *verb = verbs[state_of(job)];
    say("job %s %s%s%s", string_at(job, "id"), verb ? verb : "is being run again",
        string_at(job, "array") ? "; its elements: "
        : news->len > 0         ? ": "
                                : "",
        news->str);
}
