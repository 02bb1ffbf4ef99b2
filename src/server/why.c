/* why.c - the method `why`. Causes are read on the loop; suggestions are checked off it. */
#include "server/why.h"

#include "server/forecast.h"
#include "server/jobs.h"
#include "server/past.h"
#include "server/values.h"
#include "server/view.h"
#include "sim/advice.h"

#include <math.h>

/* Of cpu time, for checking suggestions. */
constexpr int64_t TIME_FOR_SHORT_QUEUE = 300;
constexpr int64_t TIME_FOR_LONG_QUEUE = 20;
constexpr Duration TIME_IF_THOROUGH = 5 * SECOND;

typedef struct {
    Study study;
    JobRef ref;
    GPtrArray *ideas;
    Duration cpu_time;
    Time now;
    bool is_complete;
    json_t *reply;
} Advice;

json_t *why_cause(CauseCode code, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_pack("{ss ss}", "code", cause_code_name(code), "text", valid);
}

json_t *why_causes(const Call *call, const Record *job, const Explanation *explanation)
{
    json_t *causes = json_array();
    const char *standstill = server_standstill(call->server);
    if (standstill && view_state(call->server, job) == JOB_QUEUED)
        json_array_append_new(causes, why_cause(CAUSE_NODE_DOWN, standstill));
    /* Those sentences quote the job's request. */
    bool is_private = !call_controls(call, job), is_veiled = false;
    for (guint i = 0; explanation && i < explanation->causes->len; i++) {
        const Cause *cause = &g_array_index(explanation->causes, Cause, i);
        bool veils = is_private && cause->code == CAUSE_REQUIREMENTS;
        if (!veils || !is_veiled)
            json_array_append_new(
                causes, why_cause(cause->code, veils ? "not every node suits it" : cause->text));
        is_veiled |= veils;
    }
    return causes;
}

static json_t *standing_to_json(const Explanation *explanation)
{
    const Standing *standing = explanation ? &explanation->standing : nullptr;
    if (!standing || standing->position == 0)
        return json_null();
    json_t *terms = json_array();
    for (guint i = 0; i < standing->terms->len; i++) {
        const Term *term = &g_array_index(standing->terms, Term, i);
        g_autofree char *text = g_utf8_make_valid(term->text, -1);
        json_array_append_new(
            terms,
            json_pack("{ss so ss}", "name", term->name, "value",
                      isfinite(term->value) ? json_real(term->value) : json_null(), "text", text));
    }
    return json_pack("{sI sI ss so}", "position", (json_int_t)standing->position, "of",
                     (json_int_t)standing->of, "by", standing->basis, "terms", terms);
}

static json_t *describe(Call *call, const Record *job, const Explanation *explanation)
{
    g_autoptr(json_t) names =
        json_pack("[sssssssss]", "id", "state", "suspended", "started", "planned_start",
                  "promised_start", "estimated_start", "rough_estimate", "note");
    ViewKeys keys = VIEW_ALL_KEYS;
    view_keys_from_json(names, &keys, nullptr);
    json_t *reply = view_job(call, job, keys);
    json_object_update_new(
        reply,
        json_pack("{so so so s[] sb sb}", "causes", why_causes(call, job, explanation), "blockers",
                  explanation ? refs_to_json(explanation->blockers) : json_array(), "rank",
                  standing_to_json(explanation), "suggestions", "more_to_try", false,
                  "estimate_pending", forecast_is_pending(call->server)));
    json_object_update_new(reply, past_to_json(call->server, job));
    return reply;
}

/* ---- Suggestions ---- */

static void check_ideas(Study *study)
{
    Advice *advice = (Advice *)study;
    CpuBudget budget;
    Allowance allowance = study_allowance(study, &budget, advice->cpu_time);
    advice->now = engine_now(study->snapshot);
    advice->is_complete = advice_check(advice->ideas, study->snapshot, advice->ref, &allowance);
}

static json_t *suggestion_to_json(const Server *server, const Idea *idea, Time now)
{
    Duration wait = idea->start - now, unit = wait >= HOUR ? MINUTE : SECOND;
    json_t *text =
        wait == 0 ? json_sprintf("%s it starts now: %s", idea->change, idea->command)
                  : json_sprintf("%s it would start in about %s: %s", idea->change,
                                 duration_text(MAX(wait / unit, 1) * unit).text, idea->command);
    return json_pack("{so so ss}", "text", text, "start", instant_to_json(server, idea->start),
                     "command", idea->command);
}

static void advice_free(Advice *advice)
{
    g_ptr_array_unref(advice->ideas);
    g_free(advice);
}

static void answer(Study *study)
{
    Advice *advice = (Advice *)study;
    for (guint i = 0; i < advice->ideas->len; i++)
        json_array_append_new(
            json_object_get(advice->reply, "suggestions"),
            suggestion_to_json(study->server, advice->ideas->pdata[i], advice->now));
    if (!advice->is_complete)
        json_object_set_new(advice->reply, "more_to_try", json_true());
    call_finish(study->call, advice->reply, nullptr);
    advice_free(advice);
}

static GPtrArray *find_ideas(Server *server, const Record *job, const Explanation *explanation)
{
    g_autoptr(StoredRequest) stored = ledger_request(server->ledger, job->ref.id);
    g_auto(Caller) owner = {};
    g_auto(GStrv) groups = nullptr;
    if (stored) {
        caller_impersonate(&owner, job->shape->user, (uid_t)stored->uid, (gid_t)stored->gid);
        groups = caller_groups(&owner, server->settings);
    }
    return advice_ideas(server->engine, job->ref, explanation, job->not_before, server->admission,
                        (const char *const *)groups);
}

/* True if it will finish the call. */
static bool advise(Call *call, const Record *job, const Explanation *explanation, bool is_thorough,
                   json_t *reply)
{
    Server *server = call->server;
    bool is_hasty = !is_thorough && engine_job_count(server->engine) > SHORT_QUEUE_MAX;
    Advice *advice = g_new(Advice, 1);
    *advice =
        (Advice){.study = {.server = server, .call = call, .work = check_ideas, .done = answer},
                 .ref = job->ref,
                 .ideas = find_ideas(server, job, explanation),
                 .cpu_time = is_thorough ? TIME_IF_THOROUGH
                             : is_hasty  ? TIME_FOR_LONG_QUEUE
                                         : TIME_FOR_SHORT_QUEUE,
                 .reply = reply};
    guint found = advice->ideas->len;
    for (guint i = found; is_hasty && i-- > 0;)
        if (!((const Idea *)advice->ideas->pdata[i])->fits_now)
            g_ptr_array_remove_index(advice->ideas, i);
    guint kept = advice->ideas->len;
    bool is_begun =
        kept > 0 && studies_begin(is_thorough ? DESK_WHATIF : DESK_ADVICE, &advice->study, nullptr);
    json_object_set_new(reply, "more_to_try", json_boolean(found > (is_begun ? kept : 0)));
    if (!is_begun)
        advice_free(advice);
    return is_begun;
}

json_t *method_why(Call *call, GError **error)
{
    if (forecast_defers_job(call, method_why))
        return nullptr;
    Server *server = call->server;
    json_t *id = nullptr;
    int is_thorough = false, suggests = true;
    g_autoptr(Record) job = call_params(call, error, "{so s?b s?b}", "id", &id, "thorough",
                                        &is_thorough, "suggest", &suggests)
                                ? jobs_find_json(server, id, error)
                                : nullptr;
    if (!job)
        return nullptr;
    g_autoptr(Explanation) explanation =
        job_state_is_final(job->state) ? nullptr : engine_explain(server->engine, job->ref);
    json_t *reply = describe(call, job, explanation);
    bool may_help = suggests && explanation && explanation->causes->len > 0 &&
                    call_controls(call, job) && !server_standstill(server);
    return may_help && advise(call, job, explanation, is_thorough, reply) ? nullptr : reply;
}
