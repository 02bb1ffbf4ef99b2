#include "server/landing.h"

#include "server/arming.h"
#include "server/log.h"
#include "server/node.h"
#include "server/waits.h"

void landing_note_start(Server *server, JobRef ref, Time at)
{
    Record *job = ledger_edit(server->ledger, ref);
    if (job->state != JOB_STARTING)
        return;
    Attempt *attempt = record_last_attempt(job);
    job->state = attempt->state = JOB_RUNNING;
    job->started = attempt->started = at;
    waits_notice(server, ref.id);
    if (ref.index == NO_INDEX)
        return;
    g_autoptr(Record) array = ledger_record(server->ledger, JOB_REF(ref.id));
    if (array->started == TIME_NEVER)
        ledger_edit(server->ledger, array->ref)->started = at;
}

void landing_note_stuck(Node *node, JobRef ref, const Report *report)
{
    g_autofree char *name = g_utf8_make_valid(report->text, -1);
    char *note = g_strdup_printf(
        "its process %d (%s) on node %s will not die, so what it holds is not given out",
        report->pid, name, node->name);
    log_line("job %s: %s", job_ref_text(ref).text, note);
    record_set_note(ledger_edit(node->server->ledger, ref), note);
}

/* The one that speaks for the attempt; null if it never ran. A helper that was not merely told to
 * go explains why the command failed, or was ended. The order of the reports plays no part, since a
 * restart may change that. */
static const Ending *find_decisive(const Ending *endings, int32_t count)
{
    const Ending *command = &endings[0];
    JobState state = command->outcome.state;
    for (const Ending *helper = endings + 1; helper < endings + count; helper++) {
        if (helper->never_ran || helper->outcome.state == JOB_CANCELLED)
            continue;
        if (command->never_ran ? helper->outcome.state == JOB_FAILED
                               : state == JOB_FAILED || state == JOB_CANCELLED)
            return helper;
    }
    return command->never_ran ? nullptr : command;
}

static void fill_in(Attempt *attempt, const Ending *decisive, const Ending *endings, int32_t count)
{
    attempt->state = decisive->outcome.state;
    attempt->exit_code = decisive->outcome.exit_code;
    attempt->signal = decisive->outcome.signal;
    attempt->ended = attempt->started == TIME_NEVER ? 0 : attempt->started;
    attempt->cpu_time = attempt->peak_mem = 0;
    for (const Ending *each = endings; each < endings + count; each++) {
        attempt->ended = MAX(attempt->ended, each->at);
        attempt->cpu_time += CLAMP(each->outcome.cpu_time, 0, DURATION_MAX);
        attempt->peak_mem = MAX(attempt->peak_mem, each->outcome.peak_mem);
    }
}

static char *note_of(const Ending *ending, bool is_helper)
{
    g_autofree char *text = ending->text ? g_utf8_make_valid(ending->text, -1) : nullptr;
    return is_helper
               ? g_strdup_printf("on node %s: %s", ending->node, text ? text : "its helper exited")
               : g_steal_pointer(&text);
}

void landing_note_end(Server *server, JobRef ref, const Ending *endings, int32_t count,
                      bool was_stuck)
{
    const Ending *decisive = find_decisive(endings, count);
    if (decisive && decisive->outcome.state == JOB_FAILED) /* a failed launch has had its turn */
        landing_note_start(server, ref, decisive->at);
    Record *job = ledger_edit(server->ledger, ref);
    if (!decisive) {
        record_drop_attempt(job);
        job->state = JOB_QUEUED;
        engine_requeue(server->engine, ref);
        return;
    }
    Attempt *attempt = record_last_attempt(job);
    fill_in(attempt, decisive, endings, count);
    if (decisive != endings && attempt->state == JOB_SUCCEEDED)
        attempt->state = JOB_FAILED;
    bool was_preempted = job->preempted && attempt->state == JOB_CANCELLED;
    if (!was_preempted) {
        g_free(attempt->note);
        attempt->note = note_of(decisive, decisive != endings);
    }
    if (was_stuck || job->suspended_at)
        record_set_note(job, nullptr);
    if (attempt->started != TIME_NEVER) {
        server->unsaved_run_time += attempt->ended - attempt->started + 1;
        arming_note_end(server, job, attempt->ended - attempt->started);
    }
    if (was_preempted && !job->cancelled) {
        job->state = JOB_QUEUED;
        engine_requeue(server->engine, ref);
    } else {
        engine_end(server->engine, ref, attempt->state, attempt->exit_code);
    }
}
