#include "server/waits.h"

#include "server/jobs.h"
#include "server/values.h"
#include "server/view.h"

enum { UNSUCCESSFUL_MAX = 1000 };

typedef struct {
    Call *call;
    bool is_for_all;
    JobState goal; /* or any state after it */
    JobId inside;
    GArray *refs; /* JobRef */
    guint next;
    JobId watched;
    Time deadline;
    struct event *review;
    json_t *unsuccessful;
} Wait;

struct Waits {
    GHashTable *watchers; /* JobId to a GPtrArray of Wait */
    GPtrArray *for_all;
};

Waits *waits_new()
{
    Waits *waits = g_new(Waits, 1);
    waits->watchers =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_ptr_array_unref);
    waits->for_all = g_ptr_array_new();
    return waits;
}

static void wait_free(void *data)
{
    Wait *wait = data;
    event_free(wait->review);
    g_clear_pointer(&wait->refs, g_array_unref);
    json_decref(wait->unsuccessful);
    g_free(wait);
}

void waits_free(Waits *waits)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, waits->watchers);
    for (GPtrArray *watchers; g_hash_table_iter_next(&iter, nullptr, (void **)&watchers);)
        g_ptr_array_set_free_func(watchers, wait_free);
    g_hash_table_unref(waits->watchers);
    g_ptr_array_unref(waits->for_all);
    g_free(waits);
}

/* 0 watches none. */
static void watch(Wait *wait, JobId id)
{
    GHashTable *table = wait->call->server->waits->watchers;
    GPtrArray *watchers = g_hash_table_lookup(table, GSIZE_TO_POINTER(wait->watched));
    if (watchers && g_ptr_array_remove_fast(watchers, wait) && watchers->len == 0)
        g_hash_table_remove(table, GSIZE_TO_POINTER(wait->watched));
    wait->watched = id;
    if (!id)
        return;
    if (!(watchers = g_hash_table_lookup(table, GSIZE_TO_POINTER(id))))
        g_hash_table_insert(table, GSIZE_TO_POINTER(id), watchers = g_ptr_array_new());
    g_ptr_array_add(watchers, wait);
}

static void review_soon(const GPtrArray *waits)
{
    for (guint i = 0; waits && i < waits->len; i++)
        event_active(((Wait *)waits->pdata[i])->review, 0, 0);
}

void waits_notice(Server *server, JobId id)
{
    review_soon(g_hash_table_lookup(server->waits->watchers, GSIZE_TO_POINTER(id)));
}

void waits_notice_hold(Server *server)
{
    review_soon(server->waits->for_all);
}

static void add_unsuccessful(Wait *wait, JobRef ref, JobState state, const Record *job)
{
    if (json_array_size(wait->unsuccessful) == UNSUCCESSFUL_MAX)
        return;
    json_array_append_new(wait->unsuccessful,
                          job ? view_job(wait->call, job, VIEW_ALL_KEYS)
                              : json_pack("{so ss sn}", "id", ref_to_json(ref), "state",
                                          job_state_name(state), "exit_code"));
}

void waits_notice_end(Server *server, const Record *job)
{
    waits_notice(server, job->ref.id);
    const GPtrArray *for_all = server->waits->for_all;
    for (guint i = 0; job->state != JOB_SUCCEEDED && i < for_all->len; i++) {
        Wait *wait = for_all->pdata[i];
        if (job->ref.index == NO_INDEX &&
            g_str_equal(wait->call->session->caller.name, job->shape->user))
            add_unsuccessful(wait, job->ref, job->state, job);
    }
}

/* Takes `held`. */
static void answer(Wait *wait, bool timed_out, json_t *held)
{
    Call *call = wait->call;
    for (guint i = 0; !wait->is_for_all && i < wait->refs->len; i++) {
        JobRef ref = g_array_index(wait->refs, JobRef, i);
        JobState state = JOB_LOST;
        jobs_state(call->server, ref, &state);
        if (state <= JOB_SUCCEEDED)
            continue;
        g_autoptr(Record) job = ledger_record(call->server->ledger, ref);
        add_unsuccessful(wait, ref, state, job);
    }
    bool succeeded = !timed_out && json_array_size(wait->unsuccessful) + json_array_size(held) == 0;
    json_t *result =
        json_pack("{sb sb sO so}", "succeeded", succeeded, "timed_out", timed_out, "unsuccessful",
                  wait->unsuccessful, "held", held ? held : json_array());
    watch(wait, 0);
    g_ptr_array_remove_fast(call->server->waits->for_all, wait);
    wait_free(wait);
    call_finish(call, result, nullptr);
}

/* ---- What is left to wait for ---- */

static bool can_move_by_itself(const JobStatus *status)
{
    return status->counts ? status->counts[JOB_QUEUED] + status->counts[JOB_RUNNING] > 0
                          : status->state >= JOB_QUEUED;
}

static bool has_reached_goal(const Wait *wait, JobRef ref)
{
    Server *server = wait->call->server;
    JobStatus status;
    if (!engine_status(server->engine, ref, &status) || job_state_is_final(status.state))
        return true;
    g_autoptr(Record) job =
        wait->goal == JOB_RUNNING ? ledger_record(server->ledger, ref) : nullptr;
    return job && (job->array.count > 0 ? job->started != TIME_NEVER : job->state == JOB_RUNNING);
}

/* The next job that holds the wait up, or 0. A wait for all passes over those that cannot move. */
static JobId advance(Wait *wait)
{
    for (; wait->next < wait->refs->len; wait->next++) {
        JobRef ref = g_array_index(wait->refs, JobRef, wait->next);
        JobStatus status;
        if (!has_reached_goal(wait, ref) &&
            !(wait->is_for_all && engine_status(wait->call->server->engine, ref, &status) &&
              !can_move_by_itself(&status)))
            return ref.id;
    }
    return 0;
}

static void collect_own_jobs(Wait *wait)
{
    Server *server = wait->call->server;
    g_autoptr(GArray) ids = ledger_search(server->ledger, SEARCH_UNFINISHED, 0, 0, NO_LIMIT);
    g_array_set_size(wait->refs, 0);
    wait->next = 0;
    for (guint i = 0; i < ids->len; i++) {
        JobRef ref = JOB_REF(g_array_index(ids, JobId, i));
        JobStatus status;
        if (ref.id != wait->inside && engine_status(server->engine, ref, &status) &&
            g_str_equal(status.shape->user, wait->call->session->caller.name))
            g_array_append_val(wait->refs, ref);
    }
}

static bool is_stalled(const Wait *wait, JobRef ref, GHashTable *stalled)
{
    Server *server = wait->call->server;
    JobStatus status;
    if (!engine_status(server->engine, ref, &status))
        return false;
    if (status.counts ? status.counts[JOB_HELD] > 0 : status.state == JOB_HELD)
        return true;
    g_autoptr(Explanation) why = engine_explain(server->engine, ref);
    for (guint i = 0; i < why->blockers->len; i++) {
        JobRef parent = g_array_index(why->blockers, JobRef, i);
        if (parent.id == wait->inside ||
            g_hash_table_contains(stalled, GSIZE_TO_POINTER(parent.id)) ||
            (engine_status(server->engine, parent, &status) && status.state == JOB_HELD))
            return true;
    }
    return false;
}

/* When only held and blocked jobs are left: one that waits for somebody else's job, or 0. */
static JobId find_live_dependant(const Wait *wait, json_t *held)
{
    g_autoptr(GHashTable) stalled = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < wait->refs->len; i++) {
        JobRef ref = g_array_index(wait->refs, JobRef, i);
        if (has_reached_goal(wait, ref))
            continue;
        if (!is_stalled(wait, ref, stalled))
            return ref.id;
        g_hash_table_add(stalled, GSIZE_TO_POINTER(ref.id));
        json_array_append_new(held, ref_to_json(ref));
    }
    return 0;
}

static void review(Wait *wait)
{
    g_autoptr(json_t) held = json_array();
    JobId next = advance(wait);
    if (!next && wait->is_for_all) {
        collect_own_jobs(wait);
        next = advance(wait);
        next = next ? next : find_live_dependant(wait, held);
    }
    Time now = server_now(wait->call->server);
    if (!next || now >= wait->deadline) {
        answer(wait, next != 0, next ? nullptr : g_steal_pointer(&held));
        return;
    }
    watch(wait, next);
    if (wait->deadline != TIME_NEVER)
        timer_set(wait->review, wait->deadline - now);
}

ON_EVENT(on_review)
{
    review(data);
}

static void abandon(Call *call)
{
    answer(call->pending, true, nullptr);
}

/* ---- The method ---- */

static bool read_wait(Call *call, Wait *wait, GError **error)
{
    json_t *ids = nullptr, *inside = nullptr;
    const char *until = "end";
    double timeout = (double)DURATION_MAX;
    int all = false;
    if (!call_params(call, error, "{s?o s?b s?s s?F s?o}", "ids", &ids, "all", &all, "until",
                     &until, "timeout", &timeout, "inside", &inside))
        return false;
    if (all == (ids != nullptr))
        return fail(error, ROTA_ERROR_INVALID, "wait takes either 'ids' or 'all'");
    if (!g_str_equal(until, "end") && !g_str_equal(until, "start"))
        return fail(error, ROTA_ERROR_INVALID, "'until' is \"start\" or \"end\"");
    JobRef maker = {};
    wait->inside = inside && ref_from_json(inside, &maker, nullptr) ? maker.id : 0;
    wait->is_for_all = all;
    wait->goal = g_str_equal(until, "start") ? JOB_RUNNING : JOB_SUCCEEDED;
    wait->deadline = timeout * SECOND < (double)DURATION_MAX
                         ? server_now(call->server) + (Duration)(MAX(timeout, 0) * SECOND)
                         : TIME_NEVER;
    wait->refs = all ? g_array_new(FALSE, FALSE, sizeof(JobRef)) : refs_from_json(ids, error);
    for (guint i = 0; wait->refs && i < wait->refs->len; i++) {
        JobRef ref = g_array_index(wait->refs, JobRef, i);
        JobState state;
        if (!jobs_state(call->server, ref, &state)) {
            record_free(jobs_find(call->server, ref, error));
            return false;
        }
    }
    return wait->refs != nullptr;
}

json_t *method_wait(Call *call, GError **error)
{
    Wait *wait = g_new(Wait, 1);
    *wait = (Wait){call, .review = evtimer_new(call->server->loop, on_review, wait),
                   .unsuccessful = json_array()};
    if (!read_wait(call, wait, error)) {
        wait_free(wait);
        return nullptr;
    }
    if (wait->is_for_all)
        g_ptr_array_add(call->server->waits->for_all, wait);
    call->pending = wait;
    call->abandon = abandon;
    review(wait);
    return nullptr;
}
