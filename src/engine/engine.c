/* engine.c - the engine's own life, and the two events that every job has: arriving and ending. */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/dependency.h"
#include "engine/job.h"
#include "engine/quota.h"
#include "engine/reasons/waits.h"
#include "engine/reserve.h"
#include "engine/site.h"

/* Promises that fall due together start in the order in which they were made. */
static bool made_earlier(const HeapLink *a, const HeapLink *b)
{
    return HEAP_ITEM(a, Booking, link)->serial < HEAP_ITEM(b, Booking, link)->serial;
}

Engine *engine_new(Settings *settings, Time now)
{
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){
        .now = now,
        .settings = settings_ref(settings),
        .drained = g_new0(bool, settings->nodes->len + 1),
        .reservations = reserve_list_new(),
        .jobs = job_table_new(),
        .classes = class_table_new(),
        .owners = owner_table_new(),
        .notices = dependency_notices_new(),
        .due.wins_tie = made_earlier,
        .suspended = g_ptr_array_new(),
        .preempt_wake = TIME_NEVER,
        .plans = g_array_new(FALSE, FALSE, sizeof(Plan)),
        .plan_seats = g_array_new(FALSE, FALSE, sizeof(Seat)),
        .far_clock = TIME_FAR,
        .room_version = 1,
        .rank_version = 1,
        .set_aside = g_ptr_array_new(),
    };
    site_rebuild(engine);
    return engine;
}

void engine_free(Engine *engine)
{
    if (!engine)
        return;
    g_hash_table_unref(engine->jobs);
    g_hash_table_unref(engine->classes);
    g_hash_table_unref(engine->owners);
    g_array_unref(engine->reservations);
    g_array_unref(engine->notices);
    g_ptr_array_unref(engine->suspended);
    g_array_unref(engine->plans);
    g_array_unref(engine->plan_seats);
    g_ptr_array_unref(engine->set_aside);
    heap_clear(&engine->sleepers);
    heap_clear(&engine->running);
    heap_clear(&engine->due);
    site_clear(&engine->site);
    share_tree_free(engine->shares);
    settings_unref(engine->settings);
    g_free(engine->drained);
    g_free(engine->seats);
    g_free(engine->actions);
    g_free(engine);
}

void engine_set_witness(Engine *engine, Witness *witness, void *data)
{
    engine->witness = witness;
    engine->witness_data = data;
    WITNESS(engine, INPUT_NEW, .time = engine->now, .settings = engine->settings);
}

void engine_advance(Engine *engine, Time now)
{
    if (now <= engine->now)
        return;
    WITNESS(engine, INPUT_ADVANCE, .time = now);
    if (engine->waits.is_on)
        waits_judge(engine, now);
    engine->now = now;
    if (engine_records_past(engine))
        share_tree_advance(engine->shares, now);
}

bool engine_accepts(const Engine *engine, const Shape *shape, GError **error)
{
    return quota_accepts(engine, shape, error) &&
           (!shape->reservation || reserve_accepts(engine, shape, error));
}

static bool follows_an_array(const Submission *submission)
{
    for (size_t i = 0; i < submission->after_count; i++)
        if (submission->after[i].on.kind == AFTER_EACH)
            return true;
    return false;
}

void engine_submit(Engine *engine, const Submission *submission)
{
    WITNESS(engine, INPUT_SUBMIT, .submission = submission);
    Time eligible_from = MAX(submission->submitted, submission->not_before);
    Job *job = g_new(Job, 1);
    *job = (Job){
        .id = submission->id,
        .place = (int64_t)submission->id << POSITION_BITS,
        .position = NO_POSITION,
        .not_before = submission->not_before,
        .eligible = submission->held ? 0 : MAX(engine->now - eligible_from, 0),
        .held = submission->held,
        .retries_used = submission->retries_used,
        .serial = ++engine->serial,
    };
    if (submission->retry && submission->retry->retries > 0)
        job->retry = g_memdup2(submission->retry, sizeof *job->retry);
    if (submission->array.count > 0)
        job->array = array_new(job, &submission->array, follows_an_array(submission));
    bool is_new = g_hash_table_insert(engine->jobs, GSIZE_TO_POINTER(job->id), job);
    g_assert(is_new);
    if (submission->memo && !job->array)
        class_join_by_memo(engine, job, submission->shape, submission->memo);
    else
        class_join(engine, job, submission->shape);
    if (submission->after_count > 0)
        dependency_attach(engine, job, submission->after, submission->after_count);
    else
        job_step_in(engine, job);
}

void engine_withdraw(Engine *engine, JobId id)
{
    WITNESS(engine, INPUT_WITHDRAW, .ref = JOB_REF(id));
    Job *job = job_find(engine, id);
    if (job) {
        job_step_out(engine, job);
        job_discard(engine, job);
    }
    while (engine->action_count > engine->actions_taken &&
           engine->actions[engine->action_count - 1].ref.id == id)
        engine->action_count--;
}

static Job *find_running(const Engine *engine, JobRef ref)
{
    Job *job = job_find_ref(engine, ref);
    g_assert(job && job->state == JOB_RUNNING);
    return job;
}

static void finish(Engine *engine, Job *job, JobState state)
{
    job_finish(engine, job, state, JOB_REF(0));
    dependency_deliver(engine);
}

void engine_end(Engine *engine, JobRef ref, JobState outcome, int exit_code)
{
    WITNESS(engine, INPUT_END, .ref = ref, .state = outcome, .number = exit_code);
    Job *job = find_running(engine, ref);
    if (outcome != JOB_LOST && engine_records_past(engine))
        history_record(&job->class->owner->history, &engine->pace, job->class->shape,
                       booking_run_time(engine, job->booking), job->booking->forecast);
    if (job->array)
        estimate_note_end(engine, job->booking, outcome == JOB_SUCCEEDED && !job->cancelled);
    booking_stop(engine, job);

    const RetryRules *retry = job->array ? job->array->whole->retry : job->retry;
    if (job->cancelled || !retry || !retry_wanted(retry, job->retries_used, outcome, exit_code)) {
        /* A job that exits 0 on the signal has still not done its work. */
        finish(engine, job, job->cancelled ? JOB_CANCELLED : outcome);
        return;
    }
    job->retries_used++;
    engine_emit(engine, (Action){.kind = ACTION_RETRY, .ref = ref});
    job_step_in(engine, job);
}

void engine_requeue(Engine *engine, JobRef ref)
{
    WITNESS(engine, INPUT_REQUEUE, .ref = ref);
    Job *job = find_running(engine, ref);
    booking_stop(engine, job);
    if (job->cancelled)
        finish(engine, job, JOB_CANCELLED);
    else
        job_step_in(engine, job);
}

bool engine_progress(Engine *engine, JobRef ref, double fraction, GError **error)
{
    WITNESS(engine, INPUT_PROGRESS, .ref = ref, .amount = fraction);
    const Job *job = job_find_ref(engine, ref);
    if (!job || job->state != JOB_RUNNING)
        return fail(error, ROTA_ERROR_REFUSED, "job %s is not running", job_ref_text(ref).text);
    if (!(fraction >= 0 && fraction <= 1))
        return fail(error, ROTA_ERROR_INVALID, "progress is a fraction from 0 to 1, such as 0.25");
    double whole = (double)booking_run_time(engine, job->booking) / fraction;
    job->booking->projected = fraction > 0 ? (Duration)CLAMP(whole, 1, DURATION_MAX) : 0;
    return true;
}

bool engine_next_action(Engine *engine, Action *action)
{
    if (engine->actions_taken == engine->action_count) {
        engine->actions_taken = engine->action_count = 0;
        return false;
    }
    *action = engine->actions[engine->actions_taken++];
    WITNESS(engine, INPUT_ACTION, .action = action);
    return true;
}

void engine_report_rebookings(Engine *engine)
{
    WITNESS(engine, INPUT_REPORT_REBOOKINGS);
    engine->report_rebookings = true;
}

void engine_run_lean(Engine *engine)
{
    engine->is_lean = true;
}
