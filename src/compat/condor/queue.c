/* queue.c - condor_q and condor_history. */
#include "base/host.h"
#include "cli/output.h"
#include "cli/view.h"
#include "client/listing.h"
#include "compat/condor/job_ad.h"
#include "compat/condor/recipe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static char letter_of(const json_t *job)
{
    return "SIRXCH"[flag_at(job, "suspended") ? 0 : status_of(job)];
}

static bool is_left_in_queue(Invocation *call, Details *details, const json_t *job)
{
    g_autoptr(json_t) recipe = status_of(job) == STATUS_COMPLETED
                                   ? details_recipe(details, call, condor_id_of(job))
                                   : nullptr;
    return g_strcmp0(recipe_get(recipe, "LeaveJobInQueue"), "true") == 0;
}

/* ---- condor_q's tables ---- */

static void print_banner()
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *when = g_date_time_format(now, "%m/%d/%y %T");
    printf("\n\n-- Schedd: %s : <127.0.0.1:0?... @ %s\n", g_get_host_name(), when);
}

static void print_jobs(const GPtrArray *jobs)
{
    puts(" ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD");
    for (guint i = 0; i < jobs->len; i++) {
        const json_t *job = jobs->pdata[i];
        CondorId id = condor_id_of(job);
        print_line("%4" PRId64 ".%-3" PRId64 " %-14s %s %12s %-2c %-3" PRId64 "  0.0 %s",
                   id.cluster, id.process, string_at(job, "user"),
                   condor_date_text(time_at(job, "submitted")).text,
                   condor_span_text(job_run_time(job)).text, letter_of(job),
                   integer_at(job, "priority"), string_at(job, "name"));
    }
}

static ShortText count_text(int64_t count)
{
    ShortText out = {"_"};
    if (count > 0)
        g_snprintf(out.text, sizeof out.text, "%" PRId64, count);
    return out;
}

static bool note_size(const json_t *job, void *sizes)
{
    json_int_t done = 0, total = 0;
    const char *state;
    json_t *count;
    json_object_foreach(json_object_get(job, "counts"), state, count)
    {
        total += json_integer_value(count);
        done += status_is_final(status_named(state)) ? json_integer_value(count) : 0;
    }
    if (total > 0)
        json_object_set_new(sizes, string_at(job, "id"), json_pack("[II]", done, total));
    return true;
}

/* How many jobs of each array are done, and how many it has in all, by its id. */
static json_t *array_sizes(Invocation *call, const GPtrArray *jobs)
{
    json_t *sizes = json_object();
    Client *client = jobs->len > 0 ? invocation_client(call, nullptr) : nullptr;
    if (client)
        listing_jobs(client, "list", json_pack("{s[ss]}", "fields", "id", "counts"), note_size,
                     sizes, nullptr);
    return sizes;
}

static void print_batches(Invocation *call, const GPtrArray *jobs)
{
    g_autoptr(json_t) sizes = array_sizes(call, jobs);
    puts("OWNER    BATCH_NAME      SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS");
    for (guint first = 0, end; first < jobs->len; first = end) {
        const json_t *job = jobs->pdata[first];
        CondorId id = condor_id_of(job), last = id;
        int64_t counts[STATUS_HELD + 1] = {};
        for (end = first; end < jobs->len && condor_id_of(jobs->pdata[end]).cluster == id.cluster;
             end++) {
            counts[status_of(jobs->pdata[end])]++;
            last = condor_id_of(jobs->pdata[end]);
        }
        g_autofree char *cluster = g_strdup_printf("%" PRId64, id.cluster);
        const json_t *size = json_object_get(sizes, cluster);
        json_int_t done = counts[STATUS_COMPLETED], total = end - first;
        json_unpack((json_t *)size, "[II]", &done, &total);
        g_autofree char *range =
            end - first > 1 ? g_strdup_printf("-%" PRId64, last.process) : g_strdup("");
        print_line("%-8s %-13s %s %6s %6s %6s %6s %6" PRId64 " %s%s", string_at(job, "user"),
                   string_at(job, "name"), condor_date_text(time_at(job, "submitted")).text,
                   count_text(done).text, count_text(counts[STATUS_RUNNING]).text,
                   count_text(counts[STATUS_IDLE]).text, count_text(counts[STATUS_HELD]).text,
                   (int64_t)total, condor_id_text(id).text, range);
    }
}

static void print_totals(const GPtrArray *jobs)
{
    guint counts['Z'] = {};
    for (guint i = 0; i < jobs->len; i++)
        counts[(guchar)letter_of(jobs->pdata[i])]++;
    printf("Total for query: %u jobs; %u completed, 0 removed, %u idle, %u running, %u held, "
           "%u suspended\n\n",
           jobs->len, counts['C'], counts['I'], counts['R'], counts['H'], counts['S']);
}

static void print_queue(Invocation *call, const GPtrArray *jobs)
{
    print_banner();
    if (!has_switch(call, "totals")) {
        if (has_switch(call, "nobatch") || has_switch(call, "run") || has_switch(call, "hold"))
            print_jobs(jobs);
        else
            print_batches(call, jobs);
        putchar('\n');
    }
    print_totals(jobs);
}

static bool has_wanted_status(const Invocation *call, Status status)
{
    static const char *const options[] = {
        [STATUS_IDLE] = "idle", [STATUS_RUNNING] = "run", [STATUS_HELD] = "hold"};
    bool is_narrowed =
        has_switch(call, "idle") || has_switch(call, "run") || has_switch(call, "hold");
    return !is_narrowed || (options[status] && has_switch(call, options[status]));
}

#define ASK_WHY "`rota why ID` gives every cause of a wait"

static int run_queue(Invocation *call, GError **error)
{
    static const Switch own[] = {{"allusers"},
                                 {"global"},
                                 {"nobatch"},
                                 {"batch"},
                                 {"totals"},
                                 {"wide"},
                                 {"run"},
                                 {"idle"},
                                 {"hold"},
                                 {"analyze", .refused = ASK_WHY},
                                 {"better-analyze", .refused = ASK_WHY},
                                 {"name", 0, VALUE, .refused = ONE_POOL},
                                 {"pool", 0, VALUE, .refused = ONE_POOL},
                                 {}};
    g_auto(Report) report = {};
    if (!report_begin(&report, call, own, error))
        return EXIT_FAILURE;
    bool names_ids = *call->operands != nullptr;
    for (char **operand = call->operands; *operand; operand++)
        names_ids &= !selector_parse(*operand).user;
    const char *user = has_switch(call, "allusers") ? nullptr : own_user_name();
    g_autoptr(json_t) jobs = condor_jobs(call, call->operands, user, names_ids, error);
    if (!jobs)
        return EXIT_FAILURE;
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_auto(Details) details = {};
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        if ((!status_is_final(status_of(job)) || is_left_in_queue(call, &details, job)) &&
            has_wanted_status(call, status_of(job)) && report_add_job(&report, call, &details, job))
            g_ptr_array_add(shown, job);
    }
    report_end(&report);
    if (report.form == REPORT_TABLE)
        print_queue(call, shown);
    return EXIT_SUCCESS;
}

const Tool condor_q_tool = {
    .front_end = "condor",
    .name = "condor_q",
    .usage =
        "[-allusers] [-nobatch] [-totals] [-run] [-idle] [-hold] " REPORT_USAGE " [ID|USER...]",
    .run = run_queue,
};

/* ---- condor_history ---- */

static void print_past_job(const json_t *job)
{
    print_line("%-7s %-14s %s %12s %c  %-11s %s", condor_id_text(condor_id_of(job)).text,
               string_at(job, "user"), condor_date_text(time_at(job, "submitted")).text,
               condor_span_text(job_run_time(job)).text, letter_of(job),
               status_of(job) == STATUS_COMPLETED ? condor_date_text(time_at(job, "ended")).text
                                                  : "",
               string_at(job, "name"));
}

typedef struct {
    Report *report;
    Invocation aside; /* for details, while the listing goes on */
    Details details;
} History;

static bool add_past_job(const json_t *job, void *data)
{
    History *history = data;
    Report *report = history->report;
    if (report_add_job(report, &history->aside, &history->details, job) &&
        report->form == REPORT_TABLE)
        print_past_job(job);
    return report->count < report->limit;
}

static int run_history(Invocation *call, GError **error)
{
    static const Switch own[] = {{"wide"}, {"name", 0, VALUE, .refused = ONE_POOL}, {}};
    g_auto(Report) report = {};
    if (!report_begin(&report, call, own, error))
        return EXIT_FAILURE;
    if (report.form == REPORT_TABLE)
        puts(" ID     OWNER          SUBMITTED   RUN_TIME     ST COMPLETED   CMD");
    History history = {.report = &report};
    bool sound = condor_each_job(call, AMONG_FINISHED, call->operands, nullptr, add_past_job,
                                 &history, error);
    report_end(&report);
    details_clear(&history.details);
    client_free(history.aside.client);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Tool condor_history_tool = {
    .front_end = "condor",
    .name = "condor_history",
    .usage = REPORT_USAGE " [ID|USER...]",
    .run = run_history,
};
