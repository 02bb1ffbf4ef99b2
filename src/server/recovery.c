#include "server/recovery.h"

#include "engine/restore.h"
#include "server/actions.h"
#include "server/arming.h"
#include "server/cluster.h"
#include "server/end_command.h"
#include "server/flights.h"
#include "server/jobs.h"
#include "server/node.h"
#include "server/past.h"
#include "server/recorder.h"
#include "server/reservations.h"
#include "server/values.h"

constexpr int64_t RUN_TIME_PER_FIGURE = 10; /* so much may go uncharged after a crash */
enum { RUN_TIMES_RESTORED = 2000 };

void recovery_save(Server *server)
{
    Time now = server_now(server);
    ledger_put_fact(server->ledger, "time", json_integer(now));
    if (server->unsaved_run_time <= server->share_count * RUN_TIME_PER_FIGURE &&
        !server->is_stopping)
        return;
    engine_advance(server->engine, now);
    g_autoptr(GArray) shares = engine_shares(server->engine);
    json_t *usage = json_object();
    for (guint i = 0; i < shares->len; i++) {
        const ShareStatus *share = &g_array_index(shares, ShareStatus, i);
        if (share->is_leaf && share->usage > 0)
            json_object_set_new(usage, share->name, json_real(share->usage));
    }
    ledger_put_fact(server->ledger, "usage",
                    json_pack("{sI so}", "as_of", (json_int_t)now, "leaves", usage));
    server->unsaved_run_time = 0;
    server->share_count = shares->len;
}

static Time reported_start(const Server *server, AttemptId attempt)
{
    Time at =
        (Time)GPOINTER_TO_SIZE(g_hash_table_lookup(server->node->known, GSIZE_TO_POINTER(attempt)));
    return at ? server->booted + at : TIME_NEVER;
}

/* The engine goes on from here, so that a job that ended meanwhile is charged only to its end. */
static Time last_known_time(Server *server)
{
    g_autoptr(json_t) saved = ledger_stored_fact(server->ledger, "time");
    Time now = server_now(server), last = saved ? json_integer_value(saved) : now;
    const GArray *backlog = server->node->backlog;
    for (guint i = 0; i < backlog->len; i++)
        if (g_array_index(backlog, Report, i).kind == REPORT_STARTED)
            last = MAX(last, server->booted + g_array_index(backlog, Report, i).at);
    return MIN(last, now);
}

static void hold_in_doubt(Record *job)
{
    job->held = true;
    record_set_note(
        job, g_strdup("it was held after damage to the database, since it may have run already"));
}

static void hold_all_in_doubt(Server *server, JobId id)
{
    Record *job = ledger_edit(server->ledger, JOB_REF(id));
    g_autoptr(GArray) elements = jobs_open_elements(server, job);
    if (job->state == JOB_QUEUED)
        hold_in_doubt(job);
    for (guint i = 0; i < elements->len; i++) {
        Record *element = ledger_edit(server->ledger, g_array_index(elements, JobRef, i));
        if (element->state == JOB_QUEUED)
            hold_in_doubt(element);
    }
}

/* Returns the records of those that may have a booking. */
static GPtrArray *restore_jobs(Server *server)
{
    GPtrArray *booked = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    g_autoptr(GArray) ids = ledger_search(server->ledger, SEARCH_UNFINISHED, 0, 0, NO_LIMIT);
    for (guint i = 0; i < ids->len; i++) {
        JobId id = g_array_index(ids, JobId, i);
        if (server->damage.may_repeat)
            hold_all_in_doubt(server, id);
        g_autoptr(Record) job = ledger_record(server->ledger, JOB_REF(id));
        jobs_reenter(server, job, booked);
        if (job->state != JOB_QUEUED || job->promise_serial)
            g_ptr_array_add(booked, g_steal_pointer(&job));
    }
    return booked;
}

static bool restore_running(Server *server, const Record *job, Time now, GError **error)
{
    const Attempt *attempt = record_last_attempt(job);
    JobStatus status;
    if (!attempt || !engine_status(server->engine, job->ref, &status) ||
        job_state_is_final(status.state)) {
        /* Its attempt was lost to damage, or its parent has been rerun and has failed. */
        ledger_edit(server->ledger, job->ref)->state = JOB_QUEUED;
        return true;
    }
    g_autofree Seat *seats = seats_from_json(server, attempt->seats, job->shape->nodes);
    if (!seats)
        return fail(error, ROTA_ERROR_REFUSED,
                    "job %s was running on a node that is no longer in %s: put the node back until "
                    "the job has ended",
                    job_ref_text(job->ref).text, server->instance->settings);
    Time started = reported_start(server, attempt->id);
    started = MIN(started == TIME_NEVER ? attempt->started : started, now);
    Duration paused = job->paused + (job->suspended_at ? MAX(now - job->suspended_at, 0) : 0);
    engine_restore_running(server->engine, job->ref,
                           &(Running){
                               .started = MIN(started + paused, now),
                               .seats = seats,
                               .cancelled = job->cancelled,
                               .preempted = job->preempted,
                               .killed_at = job->killed_at,
                               .suspended = job->suspended_at && !job->preempted,
                               .on_promise = job->on_promise,
                           });
    flights_adopt(server, job);
    return true;
}

static int compare_promises(const void *a, const void *b)
{
    int64_t one = (*(Record *const *)a)->promise_serial;
    int64_t other = (*(Record *const *)b)->promise_serial;
    return (one > other) - (one < other);
}

/* Running jobs have no serial, and so come first. */
static bool restore_bookings(Server *server, GPtrArray *jobs, Time now, GError **error)
{
    g_ptr_array_sort(jobs, compare_promises);
    for (guint i = 0; i < jobs->len; i++) {
        const Record *job = jobs->pdata[i];
        if (job->state != JOB_QUEUED && !restore_running(server, job, now, error))
            return false;
        if (!job->promise_serial)
            continue;
        g_autofree Seat *seats = seats_from_json(server, job->booked_seats, job->shape->nodes);
        engine_restore_promise(server->engine, job->ref,
                               &(Promise){job->promise_serial, job->promised, job->booked, seats});
    }
    return true;
}

static void restore_usage(Server *server, Time now)
{
    g_autoptr(json_t) saved = ledger_stored_fact(server->ledger, "usage");
    Time as_of = MIN(integer_at(saved, "as_of"), now);
    json_t *leaves = json_object_get(saved, "leaves");
    g_autoptr(GArray) shares = engine_shares(server->engine);
    for (guint i = 0; i < shares->len; i++) {
        /* Jobs may have been running for it, although nothing has been saved. */
        const ShareStatus *share = &g_array_index(shares, ShareStatus, i);
        if (share->is_leaf && !json_object_get(leaves, share->name))
            engine_restore_usage(server->engine, share->name, 0, as_of);
    }
    for (void *at = json_object_iter(leaves); at; at = json_object_iter_next(leaves, at))
        engine_restore_usage(server->engine, json_object_iter_key(at),
                             json_number_value(json_object_iter_value(at)), as_of);
}

static void restore_run_times(Server *server)
{
    int64_t since = ledger_serials(server->ledger)->end - RUN_TIMES_RESTORED;
    g_autoptr(GArray) ids = ledger_search(server->ledger, SEARCH_ENDED_SINCE, since, 0, NO_LIMIT);
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(Record) job =
            ledger_record(server->ledger, JOB_REF(g_array_index(ids, JobId, i)));
        const Attempt *attempt = record_last_attempt(job);
        if (attempt && attempt->started <= attempt->ended && attempt->state != JOB_LOST)
            engine_restore_run_time(server->engine, job->shape, attempt->ended - attempt->started);
    }
}

bool recovery_restore(Server *server, GError **error)
{
    Time now = last_known_time(server);
    server->engine = engine_new(server->settings, now);
    engine_keep_waits(server->engine);
    server->recorder = recorder_start(server);
    engine_report_rebookings(server->engine);
    cluster_restore(server);
    reservations_restore(server);
    arming_recover(server);
    g_autoptr(GPtrArray) booked = restore_jobs(server);
    if (!restore_bookings(server, booked, now, error))
        return false;
    restore_usage(server, now);
    restore_run_times(server);
    past_restore(server);
    end_commands_recover(server);
    actions_carry_out(server);
    if (server->node->is_ready)
        flights_reconcile(server->node);
    actions_carry_out(server);
    flights_doubt_runners(server);
    server->damage.may_repeat = false;
    return true;
}

void recovery_undo_submissions(Server *server)
{
    JobId last_kept = ledger_last_saved_job(server->ledger);
    JobId newest = (JobId)ledger_serials(server->ledger)->job;
    flights_recall(server, nullptr);
    for (JobId id = newest; id > MAX(last_kept, server->last_undone); id--)
        engine_cancel(server->engine, JOB_REF(id), nullptr);
    actions_carry_out(server);
    ledger_drop_jobs_after(server->ledger, last_kept);
    server->last_undone = newest;
}
