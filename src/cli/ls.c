/* ls.c - `rota ls` and `rota history`: jobs as a table, or as a JSON array. */
#include "base/host.h"
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "client/listing.h"

#include <stdio.h>
#include <unistd.h>

enum { HISTORY_SHOWN = 50 };

typedef struct {
    const char *method;
    const Item *columns;
    const char *keys; /* those that the columns read: the daemon sends no others */
} Listing;

#define COMMON_KEYS "id,array,name,user,state,cpus,nodes,time,started,ended,counts,note,exit_code"

static const Listing current = {
    "list",
    (const Item[]){
        {"ID", "id", word_job_id, COLUMN_LEFT},
        {"NAME", "name", word_plain, COLUMN_CUT},
        {"USER", "user", word_plain, COLUMN_LEFT},
        {"QUEUE", "queue", word_plain, COLUMN_LEFT},
        {"STATE", "state", word_plain, COLUMN_LEFT},
        {"CPUS", "cpus", word_job_cpus, COLUMN_RIGHT},
        {"TIME", "time", word_job_time, COLUMN_RIGHT},
        {"WHY", "note", word_job_news, COLUMN_WRAP},
        {},
    },
    COMMON_KEYS ",queue,cause,promised_start,planned_start,rough_estimate",
};

static const Listing past = {
    "history",
    (const Item[]){
        {"ID", "id", word_job_id, COLUMN_LEFT},
        {"NAME", "name", word_plain, COLUMN_CUT},
        {"USER", "user", word_plain, COLUMN_LEFT},
        {"STATE", "state", word_plain, COLUMN_LEFT},
        {"ENDED", "ended", word_instant, COLUMN_LEFT},
        {"CPUS", "cpus", word_job_cpus, COLUMN_RIGHT},
        {"TIME", "time", word_job_time, COLUMN_RIGHT},
        {"CPU TIME", "cpu_time", word_job_cpu_time, COLUMN_RIGHT},
        {"MEMORY", "peak_mem", word_job_peak_mem, COLUMN_RIGHT},
        {"WHY", "note", word_job_news, COLUMN_WRAP},
        {},
    },
    COMMON_KEYS ",attempts",
};

static bool put_states(json_t *params, const Call *call, GError **error)
{
    g_autoptr(json_t) names = members_given(call, "state");
    for (size_t i = 0; i < json_array_size(names); i++) {
        JobState state;
        if (!job_state_parse(member_text(names, i), &state, error))
            return blame_usage(error, "state");
    }
    if (names)
        json_object_set(params, "states", names);
    return true;
}

static json_t *filters(const Call *call, GError **error)
{
    g_autoptr(json_t) params = json_object();
    put_text(params, call, "user");
    put_text(params, call, "queue");
    put_text(params, call, "account");
    put_text(params, call, "name");
    put_flag(params, call, "expand");
    if (call_has(call, "mine"))
        json_object_set_new(params, "user", text_to_json(own_user_name()));
    bool done = put_ids(params, call, error) && put_states(params, call, error) &&
                put_instant(params, call, "since", error) &&
                put_instant(params, call, "until", error);
    return done ? g_steal_pointer(&params) : nullptr;
}

typedef struct {
    Rows *rows; /* null for JSON */
    int64_t count, most;
} Printer;

static bool print_json_members(const char *jobs, size_t length, void *data)
{
    Printer *printer = data;
    putchar(printer->count++ == 0 ? '[' : ',');
    return fwrite(jobs, 1, length, stdout) == length;
}

static bool print_one(const json_t *job, void *data)
{
    Printer *printer = data;
    if (printer->count == printer->most) {
        printer->count++;
        return false;
    }
    if (!printer->rows) {
        g_autofree char *text = json_dumps(job, JSON_COMPACT | JSON_REAL_PRECISION(15));
        return print_json_members(text, strlen(text), printer);
    }
    rows_add(printer->rows, job);
    printer->count++;
    return true;
}

/* Prints at most `most` jobs, and then `count` is above that if there were more. */
static bool print_jobs(const Call *call, const Listing *listing, json_t *params, int64_t most,
                       int64_t *count, GError **error)
{
    g_autoptr(Client) client = client_open(error);
    if (!client)
        return false;
    g_autoptr(Rows) rows = call_has(call, "json") ? nullptr : rows_new(listing->columns);
    if (rows)
        json_object_set_new(params, "fields", members_of(listing->keys));
    Printer printer = {.rows = rows, .most = most};
    json_incref(params);
    if (rows || most != NO_LIMIT
            ? !listing_jobs(client, listing->method, params, print_one, &printer, error)
            : !listing_pages(client, listing->method, params, print_json_members, &printer, error))
        return false;
    if (rows)
        rows_print(rows);
    else
        puts(printer.count > 0 ? "]" : "[]");
    *count = printer.count;
    return true;
}

static bool run_ls(Call *call, GError **error)
{
    g_autoptr(json_t) params = filters(call, error);
    if (!params)
        return false;
    bool is_filtered = json_object_size(params) > (size_t)call_has(call, "expand");
    bool all = call_has(call, "all") || call_has(call, "state") || call->operand_count > 0;
    json_object_set_new(params, "all", json_boolean(all));
    int64_t count = 0;
    if (!print_jobs(call, &current, params, NO_LIMIT, &count, error))
        return false;
    if (count == 0 && !call_has(call, "json"))
        say(all ? "no job %s"
                : "no unfinished job %s; 'rota ls --all' includes those that have ended",
            is_filtered ? "matches" : "is known");
    return true;
}

static bool run_history(Call *call, GError **error)
{
    g_autoptr(json_t) params = filters(call, error);
    bool is_brief = isatty(STDOUT_FILENO) && !call_has(call, "json") && !call_has(call, "last");
    int64_t most = is_brief ? HISTORY_SHOWN : NO_LIMIT, count = 0;
    if (!params || !call_integer(call, "last", 1, NO_LIMIT, &most, error) ||
        !print_jobs(call, &past, params, most, &count, error))
        return false;
    if (count == 0 && !call_has(call, "json"))
        say("no such job has ended");
    if (count > most && is_brief)
        say("these are the last %d; --last N shows more, and a pipe gets them all", HISTORY_SHOWN);
    return true;
}

// clang-format off
#define FILTER_OPTIONS \
    {"mine", 0, nullptr, "only your own"}, \
    {"user", 'u', "NAME", "only this user's"}, \
    {"queue", 'q', "NAME", "only those in this queue"}, \
    {"account", 0, "NAME", "only those of this account"}, \
    {"name", 'J', "GLOB", "only those whose name matches"}, \
    {"state", 's', "STATES", "only those in these states, such as failed,lost"}, \
    {"since", 0, "WHEN", "ended or, if not, submitted since: -2h, '2027-03-01 08:00'"}, \
    {"until", 0, "WHEN", "the same, but no later than this"}, \
    {"expand", 'x', nullptr, "an array's elements in its place"}
// clang-format on

const Command ls_command = {
    .name = "ls",
    .operands = "[ID...]",
    .summary = "list unfinished jobs, and why they wait",
    .details = "A promised start never moves later; an estimated one may. 'rota why ID' says more.",
    .options =
        (const Option[]){
            {"all", 'a', nullptr, "those that have ended too; ids and --state imply it"},
            FILTER_OPTIONS,
            OPTION_JSON,
            {},
        },
    .most_operands = ANY_NUMBER,
    .run = run_ls,
};

const Command history_command = {
    .name = "history",
    .operands = "[ID...]",
    .summary = "list jobs that have ended, newest first, with what they used",
    .options =
        (const Option[]){
            {"last", 'n', "N", "only the newest N"},
            FILTER_OPTIONS,
            OPTION_JSON,
            {},
        },
    .most_operands = ANY_NUMBER,
    .run = run_history,
};
