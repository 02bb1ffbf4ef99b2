#include "server/forecast.h"

#include "server/values.h"

constexpr int64_t CPU_TIME_MAX = 1000;
/* What is assumed of jobs with no limit changes with time. */
constexpr Duration KEPT_IF_UNCHANGED = 10 * SECOND;
constexpr Duration KEPT_IF_LONG = 30 * SECOND;
enum { ELEMENTS_PLAYED_MAX = 50000 };

typedef struct {
    Call *call;
    Handler *handler;
    uint64_t passes; /* when it asked */
} Asker;

typedef struct {
    Study study;
    Future *future;
    Time made;
    int64_t newest_job;
} Forecasting;

struct Forecaster {
    Forecasting *latest; /* or null */
    bool is_working, is_answering;
    GQueue askers;
};

Forecaster *forecaster_new()
{
    return g_new0(Forecaster, 1);
}

static void forecasting_free(Forecasting *forecasting)
{
    future_free(forecasting->future);
    g_free(forecasting);
}

void forecaster_free(Forecaster *forecaster)
{
    g_clear_pointer(&forecaster->latest, forecasting_free);
    g_free(forecaster);
}

static bool is_long(const Server *server)
{
    return engine_job_count(server->engine) > SHORT_QUEUE_MAX;
}

/* Of a long queue, one that is a little behind will do, if it covers nearly every job. */
static bool is_fresh(Server *server, uint64_t passes)
{
    const Forecasting *latest = server->forecaster->latest;
    if (!latest)
        return false;
    Duration age = server_now(server) - latest->made;
    int64_t newcomers = ledger_serials(server->ledger)->job - latest->newest_job;
    return (latest->study.passes >= passes && age < KEPT_IF_UNCHANGED) ||
           (is_long(server) && age < KEPT_IF_LONG &&
            newcomers <= engine_job_count(server->engine) / 100);
}

static Future *estimate_all(Study *study)
{
    CpuBudget budget;
    Allowance allowance = study_allowance(study, &budget, CPU_TIME_MAX);
    return future_estimate_all(study->snapshot,
                               &(Play){&allowance, .most_elements = ELEMENTS_PLAYED_MAX});
}

static void work(Study *study)
{
    ((Forecasting *)study)->future = estimate_all(study);
}

static void refresh(Server *server);

static void done(Study *study)
{
    Server *server = study->server;
    Forecaster *forecaster = server->forecaster;
    g_clear_pointer(&forecaster->latest, forecasting_free);
    forecaster->latest = (Forecasting *)study;
    forecaster->is_working = false;
    for (guint count = forecaster->askers.length; count > 0; count--) {
        const Asker *first = g_queue_peek_head(&forecaster->askers);
        if (first->passes > study->passes && !is_fresh(server, first->passes))
            break;
        g_autofree Asker *asker = g_queue_pop_head(&forecaster->askers);
        g_autoptr(GError) error = nullptr;
        forecaster->is_answering = true;
        json_t *result = asker->handler(asker->call, &error);
        if (result || error)
            call_finish(asker->call, result, error);
    }
    if (forecaster->askers.length > 0)
        refresh(server);
}

static void refresh(Server *server)
{
    if (server->forecaster->is_working)
        return;
    server->forecaster->is_working = true;
    Forecasting *forecasting = g_new(Forecasting, 1);
    *forecasting = (Forecasting){.study = {.server = server, .work = work, .done = done},
                                 .made = server_now(server),
                                 .newest_job = ledger_serials(server->ledger)->job};
    studies_begin(DESK_FORECAST, &forecasting->study, nullptr); /* it is alone at its desk */
}

static bool defers(Call *call, Handler *handler, bool is_wanted, bool may_wait)
{
    Server *server = call->server;
    Forecaster *forecaster = server->forecaster;
    bool has_waited = forecaster->is_answering;
    forecaster->is_answering = false;
    Asker asker = {call, handler, engine_pass_count(server->engine)};
    if (has_waited || !is_wanted || server_standstill(server) || is_fresh(server, asker.passes))
        return false;
    if (may_wait)
        g_queue_push_tail(&forecaster->askers, g_memdup2(&asker, sizeof asker));
    refresh(server);
    return may_wait;
}

static bool wants_estimates(const json_t *fields)
{
    for (size_t i = 0; i < json_array_size(fields); i++)
        if (g_strcmp0(json_string_value(json_array_get(fields, i)), "estimated_start") == 0 ||
            g_strcmp0(json_string_value(json_array_get(fields, i)), "planned_start") == 0)
            return true;
    return !json_is_array(fields);
}

bool forecast_defers_listing(Call *call, Handler *handler)
{
    return defers(call, handler,
                  engine_job_count(call->server->engine) > 0 &&
                      !json_is_array(json_object_get(call->params, "cursor")) &&
                      wants_estimates(json_object_get(call->params, "fields")),
                  true);
}

static bool is_queued(const JobStatus *status)
{
    return status->counts ? status->counts[JOB_BLOCKED] + status->counts[JOB_QUEUED] > 0
                          : status->state == JOB_BLOCKED || status->state == JOB_QUEUED;
}

bool forecast_defers_job(Call *call, Handler *handler)
{
    JobRef ref;
    JobStatus status;
    const json_t *id = json_object_get(call->params, "id");
    return defers(call, handler,
                  id && ref_from_json(id, &ref, nullptr) &&
                      engine_status(call->server->engine, ref, &status) && is_queued(&status),
                  !is_long(call->server));
}

Estimate forecast_start(const Server *server, JobRef ref, const JobStatus *status)
{
    const Forecasting *latest = server->forecaster->latest;
    Time now = server_now(server);
    if (!latest || !is_queued(status) || server_standstill(server))
        return (Estimate){.start = TIME_NEVER};
    Estimate estimate = future_start(latest->future, ref);
    if (estimate.start != TIME_NEVER)
        estimate.start = MIN(MAX(estimate.start, now), status->promised_start);
    return estimate;
}

bool forecast_is_pending(const Server *server)
{
    return server->forecaster->is_working && is_long(server);
}

/* ---- Dry runs ---- */

typedef struct {
    Forecasting forecasting;
    GArray *refs;
    json_t *reply;
} DryRun;

static void put_estimate(const Server *server, json_t *job, Estimate estimate)
{
    /* A job that starts at once has its plan, and is not among those that waited. */
    json_t *planned = json_object_get(job, "planned_start");
    json_object_set_new(job, "estimated_start",
                        estimate.start == TIME_NEVER ? json_incref(planned)
                                                     : instant_to_json(server, estimate.start));
    json_object_set_new(job, "rough_estimate", json_boolean(estimate.is_rough));
    if (json_is_null(planned))
        json_object_set(job, "planned_start", json_object_get(job, "estimated_start"));
}

static void dry_run_done(Study *study)
{
    DryRun *run = (DryRun *)study;
    const Future *future = run->forecasting.future;
    for (guint i = 0; i < run->refs->len; i++) {
        json_t *job = json_array_get(json_object_get(run->reply, "jobs"), i);
        bool waits = json_array_size(json_object_get(job, "causes")) > 0;
        put_estimate(study->server, job,
                     future && waits ? future_start(future, g_array_index(run->refs, JobRef, i))
                                     : (Estimate){.start = TIME_NEVER});
    }
    call_finish(study->call, run->reply, nullptr);
    g_array_unref(run->refs);
    forecasting_free(&run->forecasting);
}

void forecast_dry_run(Call *call, Engine *engine, const json_t *ids, json_t *reply)
{
    DryRun *run = g_new(DryRun, 1);
    *run = (DryRun){.forecasting.study = {.server = call->server,
                                          .call = call,
                                          .work = work,
                                          .done = dry_run_done,
                                          .snapshot = engine},
                    .refs = g_array_new(FALSE, FALSE, sizeof(JobRef)),
                    .reply = reply};
    for (size_t i = 0; i < json_array_size(ids); i++) {
        JobRef ref;
        ref_from_json(json_array_get(ids, i), &ref, nullptr);
        g_array_append_val(run->refs, ref);
    }
    for (Action taken; engine_next_action(engine, &taken);)
        continue; /* what they started is running by now */
    if (studies_begin(DESK_WHATIF, &run->forecasting.study, nullptr))
        return;
    engine_free(engine);
    json_array_append_new(json_object_get(reply, "warnings"),
                          json_string("the daemon is too busy to estimate a start just now"));
    dry_run_done(&run->forecasting.study);
}
