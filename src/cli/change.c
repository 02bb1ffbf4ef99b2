/* change.c - `rota cancel`, `hold`, `release`, `rerun` and `edit`: each changes what jobs it can,
 * and fails if there was one that it could not. */
#include "base/host.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/listing.h"
#include "formats/request_json.h"

enum { IDS_PER_PART = 1000 };

static bool report(const Call *call, json_t *reply)
{
    const json_t *errors = json_object_get(reply, "errors");
    for (size_t i = 0; i < json_array_size(errors); i++)
        say("%s", string_at(json_array_get(errors, i), "message"));
    if (reply && call_has(call, "json"))
        print_json(json_incref(reply));
    return reply && json_array_size(errors) == 0;
}

typedef struct {
    char **states;
    json_t *ids;
} Choice;

/* An array counts if any of its elements does. */
static bool choose_job(const json_t *job, void *data)
{
    const Choice *choice = data;
    bool is_chosen = false;
    for (char **state = choice->states; *state; state++)
        is_chosen |= g_str_equal(*state, string_at(job, "state")) ||
                     integer_at(json_object_get(job, "counts"), *state) > 0;
    return !is_chosen || json_array_append(choice->ids, json_object_get(job, "id")) == 0;
}

/* What `--all` stands for: the caller's jobs in `states`. */
static bool put_own_ids(Client *client, json_t *params, const char *states, GError **error)
{
    g_auto(GStrv) names = g_strsplit(states, ",", -1);
    Choice choice = {names, json_array()};
    json_object_set_new(params, "ids", choice.ids);
    json_t *query =
        json_pack("{ss so}", "user", own_user_name(), "fields", members_of("id,state,counts"));
    return listing_jobs(client, "list", query, choose_job, &choice, error);
}

/* In parts, between which the daemon serves others. Jobs are taken out of the queue from its end,
 * so that none starts in the place of one that has gone, and are let in from its head. */
static json_t *call_in_parts(Client *client, const char *method, const json_t *ids, GError **error)
{
    g_autoptr(json_t) whole = json_pack("{s[] s[]}", "done", "errors");
    size_t parts = (json_array_size(ids) + IDS_PER_PART - 1) / IDS_PER_PART;
    for (size_t turn = 0; turn < parts; turn++) {
        size_t first = IDS_PER_PART * (g_str_equal(method, "release") ? turn : parts - 1 - turn);
        json_t *part = json_array();
        for (size_t i = first; i < MIN(first + IDS_PER_PART, json_array_size(ids)); i++)
            json_array_append(part, json_array_get(ids, i));
        g_autoptr(json_t) reply =
            client_call(client, method, json_pack("{so}", "ids", part), error);
        if (!reply)
            return nullptr;
        json_array_extend(json_object_get(whole, "done"), json_object_get(reply, "done"));
        json_array_extend(json_object_get(whole, "errors"), json_object_get(reply, "errors"));
    }
    return g_steal_pointer(&whole);
}

/* The command's name is the method's. */
static bool change_jobs(const Call *call, const char *states_of_all, GError **error)
{
    g_autoptr(json_t) params = json_object();
    g_autoptr(Client) client = put_ids_or_all(params, call, error) ? client_open(error) : nullptr;
    if (!client || (call_has(call, "all") && !put_own_ids(client, params, states_of_all, error)))
        return false;
    g_autoptr(json_t) reply =
        call_in_parts(client, call->command->name, json_object_get(params, "ids"), error);
    return report(call, reply);
}

static bool run_cancel(Call *call, GError **error)
{
    return change_jobs(call, "held,blocked,queued,starting,running", error);
}

static bool run_hold(Call *call, GError **error)
{
    return change_jobs(call, "blocked,queued", error);
}

static bool run_release(Call *call, GError **error)
{
    return change_jobs(call, "held", error);
}

static bool run_rerun(Call *call, GError **error)
{
    g_autoptr(json_t) params = json_object();
    if (!put_ids(params, call, error))
        return false;
    g_autoptr(json_t) reply = client_call_once("rerun", json_incref(params), error);
    g_autoptr(GString) queued = g_string_new(nullptr);
    word_plain(queued, reply, "done", nullptr);
    if (queued->len > 0 && !call_has(call, "json"))
        say("queued again: %.200s%s", queued->str, queued->len > 200 ? "..." : "");
    return report(call, reply);
}

static bool run_edit(Call *call, GError **error)
{
    g_autoptr(json_t) params = json_object();
    g_autoptr(Request) changes = request_from_options(call, error);
    if (!changes || !put_ids(params, call, error))
        return false;
    if (!changes->given)
        return fail_usage(error, "nothing to change: give an option, such as --time 2h");
    json_object_set_new(params, "changes", request_to_json(changes, FIELDS_ALL));
    put_flag(params, call, "force");
    g_autoptr(json_t) reply = client_call_once("edit", json_incref(params), error);
    return report(call, reply);
}

static bool run_progress(Call *call, GError **error)
{
    const char *job = g_getenv("ROTA_JOB_ID"), *index = g_getenv("ROTA_ARRAY_INDEX");
    char *end = nullptr;
    double fraction = g_ascii_strtod(call->operands[0], &end);
    fraction /= g_str_equal(end, "%") ? 100 : 1;
    if (end == call->operands[0] || (*end && !g_str_equal(end, "%")) ||
        !(fraction >= 0 && fraction <= 1))
        return fail_usage(error, "expected a fraction from 0 to 1, such as 0.25 or 25%%");
    if (!job)
        return fail_usage(error, "this is for a job to run, and ROTA_JOB_ID is not set");
    g_autofree char *id = g_strjoin(".", job, index, nullptr);
    json_t *params = json_pack("{s[o] sf}", "ids", text_to_json(id), "fraction", fraction);
    g_autoptr(json_t) reply = client_call_once("progress", params, error);
    return report(call, reply);
}

const Command progress_command = {
    .name = "progress",
    .operands = "FRACTION",
    .summary = "inside a job: say how much of its work is done",
    .details = "Its estimated end follows from this, and so does its array's turn under `endtime`.",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_progress,
};

const Command cancel_command = {
    .name = "cancel",
    .operands = "ID... | --all",
    .summary = "end jobs, with every process that they started",
    .details =
        "A running job gets SIGTERM, and SIGKILL after the grace time. 'rota wait ID' returns\n"
        "once it is gone. 7 names a whole array, and 7.3 one element.",
    .options = (const Option[]){{"all", 'a', nullptr, "all your unfinished jobs"}, OPTION_JSON, {}},
    .most_operands = ANY_NUMBER,
    .run = run_cancel,
};

const Command hold_command = {
    .name = "hold",
    .operands = "ID... | --all",
    .summary = "keep waiting jobs from starting",
    .details = "A held job keeps its place in the queue, but gives up its promise.",
    .options = (const Option[]){{"all", 'a', nullptr, "all your waiting jobs"}, OPTION_JSON, {}},
    .most_operands = ANY_NUMBER,
    .run = run_hold,
};

const Command release_command = {
    .name = "release",
    .operands = "ID... | --all",
    .summary = "let held jobs start",
    .options = (const Option[]){{"all", 'a', nullptr, "all your held jobs"}, OPTION_JSON, {}},
    .most_operands = ANY_NUMBER,
    .run = run_release,
};

const Command rerun_command = {
    .name = "rerun",
    .operands = "ID...",
    .summary = "queue ended jobs again, with those that were skipped for them",
    .details =
        "A job keeps its id, and appends to its output. Of an array, the elements that did not\n"
        "succeed run again, or all if all did.",
    .options = (const Option[]){OPTION_JSON, {}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_rerun,
};

const Command edit_command = {
    .name = "edit",
    .operands = "ID...",
    .summary = "change what jobs ask for",
    .details =
        "A waiting job keeps its place, and its promise unless it grows. Of a running job only\n"
        "the time limit can change, and only an administrator can raise it.\n\n"
        "  rota edit 7 --time 30m --cpus 2",
    .request_fields = FIELDS_SHAPE | FIELD_BIT(FIELD_NAME) | FIELD_BIT(FIELD_BEGIN),
    .options =
        (const Option[]){
            {"force", 0, nullptr, "extend a running job even if that breaks a promise"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_edit,
};
