#include "server/actions.h"

#include "engine/restore.h"
#include "server/arming.h"
#include "server/end_command.h"
#include "server/flights.h"
#include "server/jobs.h"
#include "server/log.h"
#include "server/node.h"
#include "server/past.h"
#include "server/telemetry.h"
#include "server/values.h"
#include "server/waits.h"

static void start(Server *server, Record *job, const Action *action)
{
    if (!shape_equal(job->shape, action->shape))
        record_set_shape(job, action->shape);
    job->promised = action->promise;
    job->on_promise = action->on_promise;
    Ticket ticket = ledger_ticket(server->ledger);
    AttemptId id = arming_take(server, job, &ticket);
    if (!id)
        id = (AttemptId)++ledger_serials(server->ledger)->attempt;
    Attempt *attempt =
        record_begin_attempt(job, id, seats_to_json(server, action->seats, action->shape->nodes));
    attempt->waited = past_of_start(server, job->ref);
    attempt->gpus = node_card_names(node_at(server, action->seats[0].node), action->seats[0].cards);
    flights_add(server, job, ticket, action->in_order);
}

static json_t *count_elements(Server *server, const Record *array)
{
    g_autofree uint8_t *states = ledger_element_states(server->ledger, array, (uint8_t)array->rest);
    int32_t counts[JOB_STATE_COUNT] = {};
    for (int32_t i = 0; i < array->array.count; i++)
        counts[states[i]]++;
    return state_counts_to_json(counts);
}

static void note_why_it_ended(Server *server, Record *job, const Action *action)
{
    const Attempt *attempt = record_last_attempt(job);
    bool was_running = job->state == JOB_STARTING || job->state == JOB_RUNNING;
    job->ended = was_running ? attempt->ended : server_now(server);
    JobState outcome = JOB_CANCELLED;
    if (action->state == JOB_SKIPPED && action->culprit.id &&
        jobs_state(server, action->culprit, &outcome))
        record_set_note(
            job,
            g_strdup_printf("it depends on job %s, which %s%s", job_ref_text(action->culprit).text,
                            job_state_is_final(outcome) ? "ended as " : "was cut short",
                            job_state_is_final(outcome) ? job_state_name(outcome) : ""));
    else if (was_running && attempt->note)
        record_set_note(job, g_strdup(attempt->note));
}

static void finish(Server *server, Record *job, const Action *action)
{
    if (job_state_is_final(job->state))
        return; /* the engine has worked out again what was stored */
    note_why_it_ended(server, job, action);
    job->state = action->state;
    job->cancelled = false;
    record_drop_booking(job);
    if (job->array.count > 0) {
        job->rest = job_state_is_final(job->rest) ? job->rest : action->rest;
        json_decref(job->counts);
        job->counts = count_elements(server, job);
    }
    if (job->ref.index == NO_INDEX)
        job->end_serial = ++ledger_serials(server->ledger)->end;
    if (job->has_end_command)
        end_command_queue(server, job);
    waits_notice_end(server, job);
}

static void store_promise(Server *server, Record *job)
{
    Promise promise;
    if (job->state != JOB_QUEUED)
        return;
    record_drop_booking(job);
    job->promised = TIME_NEVER;
    if (!engine_promise(server->engine, job->ref, &promise))
        return;
    job->promised = promise.promised;
    job->promise_serial = promise.serial;
    job->booked = promise.booked;
    if (promise.booked != TIME_NEVER)
        job->booked_seats = seats_to_json(server, promise.seats, job->shape->nodes);
}

static void note_breach(Record *job, const Action *action)
{
    const char *cause = action->breach == BREACH_OVERRUN    ? "a job outlived its limit"
                        : action->breach == BREACH_DOWNTIME ? "no job could be started at the time"
                                                            : "force was used, or a node was lost";
    record_set_note(job, g_strdup_printf("a promise to it was broken (%s): %s",
                                         breach_name(action->breach), cause));
    log_line("job %s: %s", job_ref_text(job->ref).text, job->note);
}

static void preempt(Server *server, Record *job, const Action *action)
{
    Attempt *attempt = record_last_attempt(job);
    job->preempted = true;
    job->cancelled = action->state == JOB_CANCELLED;
    job->killed_at = server_now(server) + action->notice;
    g_free(attempt->note);
    attempt->note =
        g_strdup_printf("it was preempted for job %s", job_ref_text(action->culprit).text);
    flights_update_when_saved(server, job);
}

static void set_suspended(Server *server, Record *job, const Action *action)
{
    Time now = server_now(server);
    bool suspends = action->kind == ACTION_SUSPEND;
    job->paused += job->suspended_at ? now - job->suspended_at : 0;
    job->suspended_at = suspends ? now : 0;
    record_set_note(job, suspends ? g_strdup_printf("it is suspended for job %s",
                                                    job_ref_text(action->culprit).text)
                                  : nullptr);
    flights_update(server, job);
}

static void carry_out(Server *server, Record *job, const Action *action)
{
    telemetry_note_action(server, job, action);
    switch (action->kind) {
    case ACTION_START:
        start(server, job, action);
        break;
    case ACTION_PREEMPT:
        preempt(server, job, action);
        break;
    case ACTION_SUSPEND:
    case ACTION_RESUME:
        set_suspended(server, job, action);
        break;
    case ACTION_KILL:
        job->cancelled = true;
        flights_update(server, job);
        break;
    case ACTION_RETRY:
        job->state = JOB_QUEUED;
        job->retries_used++;
        job->promised = TIME_NEVER;
        waits_notice(server, job->ref.id);
        break;
    case ACTION_FINISH:
        finish(server, job, action);
        break;
    case ACTION_UNBLOCK:
        job->blocked = false;
        break;
    case ACTION_BREAK:
        note_breach(job, action);
        break;
    case ACTION_PROMISE:
    case ACTION_REBOOK:
        store_promise(server, job);
        break;
    }
}

void actions_carry_out(Server *server)
{
    for (Action action; engine_next_action(server->engine, &action);)
        carry_out(server, ledger_edit(server->ledger, action.ref), &action);
}
