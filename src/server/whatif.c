/* whatif.c - the method `whatif`. It reads the question on the loop, and does all else off it. */
#include "sim/whatif.h"

#include "formats/request_json.h"
#include "formats/settings_amend.h"
#include "formats/settings_file.h"
#include "server/studies.h"
#include "server/values.h"

#include <string.h>

constexpr Duration TIME_FOR_EACH_FUTURE = 3 * SECOND;
constexpr Duration STEADY_MAX = 365 * DAY;
enum { ASSIGNMENTS_MAX = 64, LISTED_MAX = 1000 };

typedef struct {
    Study study;
    /* The question: */
    char *settings_text, *settings_name;
    char **assignments, **drain, **resume, **groups;
    char *like;
    json_int_t more_nodes, fewer_nodes, listed;
    GArray *cancel;
    Request *job;
    Duration steady;
    /* The answer: */
    GPtrArray *warnings;
    Comparison *comparison;
    GError *error;
} Question;

static void question_free(Question *it)
{
    g_free(it->settings_text);
    g_free(it->settings_name);
    g_strfreev(it->assignments);
    g_strfreev(it->drain);
    g_strfreev(it->resume);
    g_strfreev(it->groups);
    g_free(it->like);
    g_clear_pointer(&it->cancel, g_array_unref);
    request_free(it->job);
    g_ptr_array_unref(it->warnings);
    comparison_free(it->comparison);
    g_clear_error(&it->error);
    g_free(it);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Question, question_free)

/* ---- Off the loop ---- */

/* An amended text is nobody's file, so a place in it would mislead. */
static void drop_place(char *message)
{
    const char *rest = strstr(message, ": ");
    if (rest)
        memmove(message, rest + 2, strlen(rest + 2) + 1);
}

static Settings *amended_settings(Question *it, const Settings *present, GError **error)
{
    SettingsOptions options = {.machine = present->machine, .shared = present->shared};
    g_autofree char *text = g_strdup(it->settings_text ? it->settings_text : present->source);
    g_autoptr(Settings) settings =
        settings_parse(it->settings_name, text, strlen(text), &options,
                       it->settings_text ? it->warnings : nullptr, error);
    if (!settings || !it->assignments || !*it->assignments)
        return g_steal_pointer(&settings);
    for (char **each = it->assignments; *each; each++) {
        g_autofree char *before = g_steal_pointer(&text);
        if (!(text = settings_amend(before, *each, error))) {
            g_prefix_error(error, "%s: ", *each);
            return nullptr;
        }
    }
    g_ptr_array_set_size(it->warnings, 0);
    Settings *amended = settings_parse("", text, strlen(text), &options, it->warnings, error);
    for (guint i = 0; i < it->warnings->len; i++)
        drop_place(it->warnings->pdata[i]);
    if (amended)
        return amended;
    g_autofree char *all = g_strjoinv(", ", it->assignments);
    drop_place((*error)->message);
    g_prefix_error(error, "%s: ", all);
    return nullptr;
}

static bool admits_otherwise(const Settings *changed, const Settings *present)
{
    for (guint i = 0; i < changed->queues->len; i++) {
        const QueueSpec *queue = &g_array_index(changed->queues, QueueSpec, i);
        const QueueSpec *old = settings_queue(present, queue->name);
        if (old &&
            (old->default_time != queue->default_time || old->max_time != queue->max_time ||
             old->require_time != queue->require_time || old->default_mem != queue->default_mem))
            return true;
    }
    return changed->submit_rules->len != present->submit_rules->len;
}

static void work(Study *study)
{
    Question *it = (Question *)study;
    bool is_new = it->settings_text || it->assignments || it->more_nodes != 0;
    g_autoptr(Settings) settings =
        is_new ? amended_settings(it, engine_settings(study->snapshot), &it->error) : nullptr;
    if (is_new && (!settings || !whatif_add_nodes(settings, it->like, it->more_nodes, &it->error)))
        return;
    if (settings && admits_otherwise(settings, engine_settings(study->snapshot)))
        g_ptr_array_add(it->warnings,
                        g_strdup("defaults, limits on one job and submit rules apply as a job is "
                                 "submitted, so they do not touch those that are already queued"));
    Change change = {
        .settings = settings,
        .drain = it->drain,
        .resume = it->resume,
        .fewer_nodes = it->fewer_nodes,
        .cancel = it->cancel,
        .job = it->job ? &it->job->shape : nullptr,
        .array = it->job ? it->job->array : (ArrayRange){},
        .groups = (const char *const *)it->groups,
        .steady = it->steady,
    };
    CpuBudget budgets[2];
    Allowance allowances[2] = {study_allowance(study, &budgets[0], TIME_FOR_EACH_FUTURE),
                               study_allowance(study, &budgets[1], TIME_FOR_EACH_FUTURE)};
    it->comparison = whatif_compare(study->snapshot, &change, allowances, &it->error);
    if (it->comparison)
        comparison_keep_largest(it->comparison, (guint)it->listed);
}

/* ---- The reply ---- */

static json_t *waiting_to_json(const Waiting *waiting, int64_t count)
{
    return json_pack(
        "{so so sI}", "mean_wait",
        duration_to_json(count > 0 ? (Duration)(waiting->total_wait / (double)count) : NO_LIMIT),
        "max_wait", duration_to_json(count > 0 ? waiting->longest_wait : NO_LIMIT), "never",
        (json_int_t)waiting->never);
}

static json_t *impact_to_json(const Impact *it)
{
    return json_pack("{so* sI sI sI so so}", "user", it->user ? text_to_json(it->user) : nullptr,
                     "jobs", (json_int_t)it->jobs, "sooner", (json_int_t)it->sooner, "later",
                     (json_int_t)it->later, "before", waiting_to_json(&it->before, it->in_both),
                     "after", waiting_to_json(&it->after, it->in_both));
}

static json_t *shifts_to_json(Server *server, const GArray *shifts, int sign)
{
    json_t *list = json_array();
    for (guint i = 0; i < shifts->len; i++) {
        const Shift *it = &g_array_index(shifts, Shift, i);
        if (sign * shift_delay(it) <= 0)
            continue;
        g_autoptr(Record) job = ledger_record(server->ledger, JOB_REF(it->ref.id));
        json_array_append_new(list,
                              json_pack("{so so so sI so so}", "id", ref_to_json(it->ref), "name",
                                        text_to_json(job ? job->name : nullptr), "user",
                                        text_to_json(it->user), "cpus", (json_int_t)it->cpus,
                                        "before", instant_to_json(server, it->before), "after",
                                        instant_to_json(server, it->after)));
    }
    return list;
}

static json_t *comparison_to_json(Server *server, const Question *question)
{
    const Comparison *it = question->comparison;
    json_t *reply = impact_to_json(&it->all), *users = json_array(), *warnings = json_array();
    for (guint i = 0; i < it->users->len; i++)
        json_array_append_new(users, impact_to_json(&g_array_index(it->users, Impact, i)));
    for (guint i = 0; i < question->warnings->len; i++)
        json_array_append_new(warnings, text_to_json(question->warnings->pdata[i]));
    json_object_set_new(json_object_get(reply, "before"), "preemptions",
                        json_integer(it->preemptions_before));
    json_object_set_new(json_object_get(reply, "after"), "preemptions",
                        json_integer(it->preemptions_after));
    json_object_update_new(
        reply,
        json_pack("{so so so so sI sI sb so* so}", "now", instant_to_json(server, it->now), "users",
                  users, "gainers", shifts_to_json(server, it->shifts, -1), "losers",
                  shifts_to_json(server, it->shifts, 1), "promises_broken",
                  (json_int_t)it->promises_broken, "unplayed", (json_int_t)it->unplayed, "complete",
                  it->is_complete, "job",
                  question->job ? json_pack("{so}", "start", instant_to_json(server, it->job_start))
                                : nullptr,
                  "warnings", warnings));
    return reply;
}

static void answer(Study *study)
{
    g_autoptr(Question) it = (Question *)study;
    call_finish(study->call, it->error ? nullptr : comparison_to_json(study->server, it),
                it->error);
}

/* ---- The question ---- */

static bool read_job(Call *call, Question *it, const json_t *job, const char *user, GError **error)
{
    Server *server = call->server;
    const Caller *caller = &call->session->caller;
    bool is_other = user && !g_str_equal(user, caller->name);
    if (is_other && !call->is_admin)
        return fail(error, ROTA_ERROR_DENIED, "only an administrator may try another user's job");
    it->job = request_from_json(job, nullptr, server_now(server) + server->clock_step, error);
    if (!it->job)
        return false;
    if (it->job->given & ~(FIELDS_SHAPE | FIELD_BIT(FIELD_ARRAY)))
        return fail(error, ROTA_ERROR_INVALID,
                    "an extra job takes only what it asks of the cluster, and 'array'");
    request_set_user(it->job, user ? user : caller->name);
    it->groups = is_other ? nullptr : caller_groups(caller, server->settings);
    return request_check_shape(it->job, error);
}

static bool read_question(Call *call, Question *it, GError **error)
{
    json_t *text = nullptr, *set = nullptr, *drain = nullptr, *resume = nullptr, *cancel = nullptr,
           *job = nullptr;
    const char *name = "the settings", *like = nullptr, *user = nullptr;
    double steady = 0;
    if (!call_params(call, error, "{s?o s?s s?o s?I s?s s?I s?o s?o s?o s?o s?s s?F s?I}",
                     "settings", &text, "settings_name", &name, "set", &set, "add_nodes",
                     &it->more_nodes, "like", &like, "remove_nodes", &it->fewer_nodes, "drain",
                     &drain, "resume", &resume, "cancel", &cancel, "job", &job, "user", &user,
                     "steady", &steady, "limit", &it->listed) ||
        (text && !(it->settings_text = bytes_from_json(text, nullptr, error))) ||
        !words_from_json(set, &it->assignments, error) ||
        !words_from_json(drain, &it->drain, error) ||
        !words_from_json(resume, &it->resume, error) ||
        (cancel && !(it->cancel = refs_from_json(cancel, error))) ||
        (job && !read_job(call, it, job, user, error)))
        return false;
    it->settings_name = g_strdup(name);
    it->like = g_strdup(like);
    it->listed = CLAMP(it->listed, 0, LISTED_MAX);
    if (steady < 0 || steady * SECOND > (double)STEADY_MAX)
        return fail(error, ROTA_ERROR_INVALID, "a steady load can last for up to %s",
                    duration_text(STEADY_MAX).text);
    it->steady = (Duration)(steady * SECOND);
    if (json_array_size(set) > ASSIGNMENTS_MAX ||
        (it->settings_text && strlen(it->settings_text) > SETTINGS_SIZE_MAX))
        return fail(error, ROTA_ERROR_REFUSED,
                    "whatif takes settings of at most %s, and %d keys to set",
                    size_text(SETTINGS_SIZE_MAX).text, ASSIGNMENTS_MAX);
    return true;
}

json_t *method_whatif(Call *call, GError **error)
{
    Question *it = g_new(Question, 1);
    *it = (Question){.study = {.server = call->server, .call = call, .work = work, .done = answer},
                     .listed = 10,
                     .warnings = g_ptr_array_new_with_free_func(g_free)};
    if (!read_question(call, it, error) || !studies_begin(DESK_WHATIF, &it->study, error))
        question_free(it);
    return nullptr;
}
