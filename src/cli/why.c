/* why.c - `rota why`: what holds a job or held it, until when, and what would start it sooner. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "client/client.h"
#include "protocol/phrases.h"

#include <inttypes.h>
#include <stdio.h>

static void word_start(GString *out, const json_t *why, const char *key, const Clock *clock)
{
    word_job_start(out, why, key, clock);
    if (out->len == 0 && state_of(why) != JOB_HELD)
        g_string_append(out, flag_at(why, "estimate_pending")
                                 ? "an estimate is being worked out: ask again in a moment"
                                 : "none can be foreseen unless something changes");
}

static void word_rank(GString *out, const json_t *why, const char *key, const Clock *)
{
    const json_t *rank = json_object_get(why, key), *terms = json_object_get(rank, "terms");
    if (!json_is_object(rank))
        return;
    g_string_append_printf(out, "%" PRId64 " of %" PRId64 ", by %s", integer_at(rank, "position"),
                           integer_at(rank, "of"), string_at(rank, "by"));
    for (size_t i = 0; i < json_array_size(terms); i++)
        g_string_append_printf(out, "%s%s", i == 0 ? ": " : "; ",
                               string_at(json_array_get(terms, i), "text"));
}

static int by_falling_time(const void *a, const void *b)
{
    Duration one = time_at(*(json_t *const *)a, "time");
    Duration other = time_at(*(json_t *const *)b, "time");
    return (one < other) - (one > other);
}

/* Leaves out the parts that would show as nothing. */
static void word_waited(GString *out, const json_t *why, const char *key, const Clock *)
{
    const json_t *waited = json_object_get(why, key), *causes = json_object_get(waited, "causes");
    if (!json_is_object(waited))
        return;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(causes); i++)
        if (time_at(json_array_get(causes, i), "time") >= SECOND / 10)
            g_ptr_array_add(parts, json_array_get(causes, i));
    g_ptr_array_sort(parts, by_falling_time);
    g_string_append(out, span_text(time_at(waited, "time")).text);
    if (parts->len == 1)
        g_string_append_printf(out, " (%s)", cause_phrase(string_at(parts->pdata[0], "code")));
    for (guint i = 0; i < parts->len && parts->len > 1; i++)
        g_string_append_printf(out, "%s%s (%s)", i == 0 ? ": " : ", ",
                               span_text(time_at(parts->pdata[i], "time")).text,
                               cause_phrase(string_at(parts->pdata[i], "code")));
}

static const SheetLine waiting_sheet[] = {
    {"Start", nullptr, word_start}, {"In the way", "blockers", word_plain},
    {"Rank", "rank", word_rank},    {"Waited", "waited", word_waited},
    {"Note", "note", word_plain},   {},
};

static const SheetLine started_sheet[] = {
    {"Started", "started", word_moment},
    {"Promised", "promised_start", word_moment},
    {"Waited", "waited", word_waited},
    {"Note", "note", word_plain},
    {},
};

static void print_passers(const json_t *why)
{
    const json_t *passers = json_object_get(why, "passed_by");
    int64_t count = integer_at(why, "passed_count"), listed = (int64_t)json_array_size(passers);
    if (count == 0)
        return;
    g_auto(Clock) clock = clock_read();
    g_autoptr(GString) when = g_string_new(nullptr);
    printf("\n%s%" PRId64 " later job%s started before it:\n",
           flag_at(why, "passed_by_more") ? "At least " : "", count, count == 1 ? "" : "s");
    for (int64_t i = 0; i < listed; i++) {
        const json_t *job = json_array_get(passers, (size_t)i);
        word_instant(g_string_truncate(when, 0), job, "started", &clock);
        print_line("  - job %s at %s: %s", string_at(job, "id"), when->str, string_at(job, "text"));
    }
    if (count > listed)
        printf("  and %" PRId64 " more\n", count - listed);
}

static void print_suggestions(const json_t *why, bool was_thorough)
{
    const json_t *suggestions = json_object_get(why, "suggestions");
    if (json_array_size(suggestions) > 0)
        puts("\nWhat would start it sooner:");
    for (size_t i = 0; i < json_array_size(suggestions); i++)
        print_line("  - %s", string_at(json_array_get(suggestions, i), "text"));
    if (!flag_at(why, "more_to_try"))
        return;
    putchar('\n');
    if (was_thorough)
        puts("There was not time to try every change that might start it sooner.");
    else
        print_line(
            "The queue is long: 'rota why --thorough %s' tries more ways to start it sooner.",
            string_at(why, "id"));
}

static void print_why(const json_t *why, bool was_thorough)
{
    const char *id = string_at(why, "id"), *state = string_at(why, "state");
    bool has_causes = json_array_size(json_object_get(why, "causes")) > 0;
    bool is_frozen = has_causes && flag_at(why, "suspended");
    if (has_causes)
        print_line("Job %s is %s%s:", id, is_frozen ? "suspended" : state,
                   state_of(why) > JOB_QUEUED && !is_frozen ? ", and the rest of it waits" : "");
    else
        print_line("Job %s is not waiting: its state is %s.", id, state);
    print_causes(why);
    putchar('\n');
    print_sheet(has_causes && !is_frozen ? waiting_sheet : started_sheet, why);
    print_passers(why);
    print_suggestions(why, was_thorough);
}

static bool run_why(Call *call, GError **error)
{
    json_t *params = id_params(call, error);
    if (!params)
        return false;
    put_flag(params, call, "thorough");
    g_autoptr(json_t) why = client_call_once("why", params, error);
    if (why && call_has(call, "json"))
        print_json(json_incref(why));
    else if (why)
        print_why(why, call_has(call, "thorough"));
    return why != nullptr;
}

const Command why_command = {
    .name = "why",
    .operands = "ID",
    .summary = "say why a job waits, until when, and what would start it sooner",
    .details = "Of a job that has started, it says how long each cause held it, and which later\n"
               "jobs passed it. A promised start never moves later. An estimate may: it takes\n"
               "every job to run to its time limit, and nothing else to arrive.",
    .options =
        (const Option[]){
            {"thorough", 0, nullptr, "spend up to 5 seconds on suggestions, in a long queue"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_why,
};
