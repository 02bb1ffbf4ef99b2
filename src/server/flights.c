#include "server/flights.h"

#include "server/arming.h"
#include "server/cluster.h"
#include "server/end_command.h"
#include "server/launch.h"
#include "server/log.h"
#include "server/node.h"
#include "server/values.h"
#include "server/waits.h"

typedef struct {
    AttemptId id;
    JobRef ref;
    Ticket ticket; /* that its next order waits for */
    bool is_end_command, in_order;
    int32_t stuck_pid;
} Flight;

struct Flights {
    GHashTable *by_id; /* owns those that have not ended */
    GQueue unsent;
    GQueue updates;    /* copies, which it owns */
    GQueue ended;      /* owns them */
    char *incarnation; /* of the runner that launches have gone to; NULL until it is read */
};

Flights *flights_new(void)
{
    Flights *flights = g_new0(Flights, 1);
    flights->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return flights;
}

void flights_free(Flights *flights)
{
    g_queue_clear(&flights->unsent);
    g_queue_clear_full(&flights->updates, g_free);
    g_queue_clear_full(&flights->ended, g_free);
    g_hash_table_unref(flights->by_id);
    g_free(flights->incarnation);
    g_free(flights);
}

static void enlist(Flights *flights, Flight flight, bool is_sent)
{
    Flight *kept = g_memdup2(&flight, sizeof flight);
    g_hash_table_add(flights->by_id, kept);
    if (!is_sent)
        g_queue_push_tail(&flights->unsent, kept);
}

void flights_add(Server *server, const Record *job, Ticket ticket, bool in_order)
{
    enlist(server->flights,
           (Flight){record_last_attempt(job)->id, job->ref, ticket, .in_order = in_order}, false);
}

void flights_add_end_command(Server *server, const Record *job)
{
    enlist(server->flights,
           (Flight){(AttemptId)job->end_command, job->ref, ledger_ticket(server->ledger),
                    .is_end_command = true},
           false);
}

void flights_adopt(Server *server, JobRef ref, AttemptId attempt, bool is_end_command)
{
    enlist(server->flights, (Flight){attempt, ref, .is_end_command = is_end_command}, true);
}

/* ---- What becomes of an attempt ---- */

static void forget_when_saved(Server *server, AttemptId id)
{
    Flight ended = {id, .ticket = ledger_ticket(server->ledger)};
    g_hash_table_remove(server->flights->by_id, &id);
    g_queue_push_tail(&server->flights->ended, g_memdup2(&ended, sizeof ended));
}

/* It never ran, and leaves no trace. */
static void take_back(Server *server, const Flight *flight)
{
    if (flight->is_end_command) {
        end_command_done(server, flight->ref.id, flight->id, false);
    } else {
        Record *job = ledger_edit(server->ledger, flight->ref);
        record_drop_attempt(job);
        job->state = JOB_QUEUED;
        engine_requeue(server->engine, flight->ref);
    }
    forget_when_saved(server, flight->id);
}

static void note_start(Server *server, JobRef ref, Time at)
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

static void note_stuck(Server *server, Flight *flight, const Report *report)
{
    g_autofree char *name = g_utf8_make_valid(report->text, -1);
    char *note = g_strdup_printf("its process %d (%s) on node " LOCAL_NODE
                                 " will not die, so what it holds is not given out",
                                 report->pid, name);
    log_line("job %s: %s", job_ref_text(flight->ref).text, note);
    flight->stuck_pid = report->pid;
    record_set_note(ledger_edit(server->ledger, flight->ref), note);
}

static void note_end(Server *server, const Flight *flight, const Outcome *outcome, Time at,
                     const char *text)
{
    if (flight->is_end_command) {
        if (outcome->state != JOB_SUCCEEDED)
            log_line("job %s: its end command %s%s%s", job_ref_text(flight->ref).text,
                     job_state_name(outcome->state), *text ? ": " : "", text);
        end_command_done(server, flight->ref.id, flight->id, true);
        forget_when_saved(server, flight->id);
        return;
    }
    if (outcome->state == JOB_FAILED) /* a launch that failed has had its turn */
        note_start(server, flight->ref, at);
    Record *job = ledger_edit(server->ledger, flight->ref);
    Attempt *attempt = record_last_attempt(job);
    bool ran = attempt->started != TIME_NEVER;
    attempt->state = outcome->state;
    attempt->exit_code = outcome->exit_code;
    attempt->signal = outcome->signal;
    attempt->ended = ran ? MAX(at, attempt->started) : at;
    attempt->cpu_time = outcome->cpu_time;
    attempt->peak_mem = outcome->peak_mem;
    bool was_preempted = job->preempted && outcome->state == JOB_CANCELLED;
    if (!was_preempted) {
        g_free(attempt->note);
        attempt->note = *text ? g_utf8_make_valid(text, -1) : NULL;
    }
    if (flight->stuck_pid || job->suspended_at)
        record_set_note(job, NULL);
    if (ran) {
        server->unsaved_run_time += attempt->ended - attempt->started + 1;
        arming_note_end(server, job, attempt->ended - attempt->started);
    }
    if (was_preempted && !job->cancelled) {
        job->state = JOB_QUEUED;
        engine_requeue(server->engine, flight->ref);
    } else {
        engine_end(server->engine, flight->ref, outcome->state, outcome->exit_code);
    }
    forget_when_saved(server, flight->id);
}

static void write_off(Server *server, const Flight *flight, JobState state, const char *text)
{
    note_end(server, flight, &(Outcome){state, .exit_code = -1}, server_now(server), text);
}

void flights_hear(Server *server, const Report *report)
{
    Flight *flight = g_hash_table_lookup(server->flights->by_id, &report->attempt);
    Time at = server->booted + report->at;
    if (report->kind == REPORT_ENDED && !flight) {
        forget_when_saved(server, report->attempt);
    } else if (report->kind == REPORT_ENDED && report->outcome.node_fault &&
               !flight->is_end_command) {
        take_back(server, flight);
        cluster_note_launch(server, report->text);
    } else if (report->kind == REPORT_ENDED) {
        note_end(server, flight, &report->outcome, at, report->text);
    } else if (!flight || flight->is_end_command) {
        return;
    } else if (report->kind == REPORT_STARTED) {
        note_start(server, flight->ref, at);
        cluster_note_launch(server, NULL);
    } else if (report->kind == REPORT_STUCK) {
        note_stuck(server, flight, report);
    }
}

/* ---- Orders ---- */

/* False if it ended instead. */
static bool send_launch(Server *server, Flight *flight)
{
    g_autoptr(Record) job = ledger_record(server->ledger, flight->ref);
    g_autoptr(GError) error = NULL;
    bool is_sent = false;
    Order order = {ORDER_LAUNCH, flight->id, {.in_order = flight->in_order}};
    if (flight->is_end_command ? !job || job->end_command != (int64_t)flight->id
                               : job->cancelled || job->preempted)
        take_back(server, flight);
    else if (!launch_send(server, job, flight->is_end_command, &order, &error))
        write_off(server, flight, JOB_FAILED, error->message);
    else
        is_sent = true;
    if (is_sent && !flight->is_end_command && job->suspended_at)
        flights_update(server, job);
    return is_sent;
}

bool flights_send(Server *server)
{
    Flights *flights = server->flights;
    bool any_ended = false;
    for (Flight *next; server->node->is_ready && (next = g_queue_peek_head(&flights->unsent)) &&
                       ledger_demand(server->ledger, next->ticket);)
        any_ended |= !send_launch(server, g_queue_pop_head(&flights->unsent));
    for (Flight *next; (next = g_queue_peek_head(&flights->updates)) &&
                       ledger_demand(server->ledger, next->ticket);) {
        g_autoptr(Record) job = ledger_record(server->ledger, next->ref);
        if (g_hash_table_contains(flights->by_id, &next->id))
            flights_update(server, job);
        g_free(g_queue_pop_head(&flights->updates));
    }
    for (Flight *next; (next = g_queue_peek_head(&flights->ended)) &&
                       ledger_is_saved(server->ledger, next->ticket);) {
        node_send(server->node, &(Order){.kind = ORDER_FORGET, .attempt = next->id}, NULL);
        g_free(g_queue_pop_head(&flights->ended));
    }
    node_flush(server->node);
    return any_ended;
}

void flights_recall(Server *server)
{
    arming_cancel(server);
    for (Flight *flight; (flight = g_queue_pop_head(&server->flights->unsent));)
        take_back(server, flight);
}

void flights_update(Server *server, const Record *job)
{
    Order order = {
        job->cancelled ? ORDER_CANCEL : ORDER_SET_TIME,
        record_last_attempt(job)->id,
        {.time = job->shape->limit, .grace = MAX(job->killed_at - server_now(server), 0)}};
    order.kind = job->preempted ? ORDER_PREEMPT : order.kind;
    node_send(server->node, &order, NULL);
    if (order.kind != ORDER_SET_TIME)
        return;
    order.kind = job->suspended_at ? ORDER_SUSPEND : ORDER_RESUME;
    node_send(server->node, &order, NULL);
}

void flights_update_when_saved(Server *server, const Record *job)
{
    Flight update = {record_last_attempt(job)->id, job->ref,
                     .ticket = ledger_ticket(server->ledger)};
    g_queue_push_tail(&server->flights->updates, g_memdup2(&update, sizeof update));
}

/* ---- A new link ---- */

bool flights_have_same_runner(Server *server)
{
    Flights *flights = server->flights;
    if (!flights->incarnation) {
        g_autoptr(json_t) stored = ledger_stored_fact(server->ledger, "runner");
        flights->incarnation = g_strdup(json_is_string(stored) ? json_string_value(stored) : "");
    }
    return !server->damage.may_repeat &&
           g_str_equal(flights->incarnation, server->node->info.incarnation);
}

static int compare_reports(const void *a, const void *b)
{
    Time one = ((const Report *)a)->at, other = ((const Report *)b)->at;
    return (one > other) - (one < other);
}

static void settle(Server *server, const Flight *flight, bool is_same_runner)
{
    g_autoptr(Record) job = ledger_record(server->ledger, flight->ref);
    if (g_hash_table_contains(server->node->known, GSIZE_TO_POINTER(flight->id))) {
        if (!flight->is_end_command)
            flights_update(server, job);
    } else if (is_same_runner && (flight->is_end_command || job->state == JOB_STARTING)) {
        take_back(server, flight);
    } else {
        write_off(server, flight, JOB_LOST,
                  job && job->state == JOB_RUNNING
                      ? "the machine or its runner went down while it ran"
                      : "the machine or its runner went down as it was about to start, and it "
                        "may have run");
    }
}

void flights_reconcile(Server *server)
{
    Flights *flights = server->flights;
    Node *node = server->node;
    Serials *serials = ledger_serials(server->ledger);
    bool is_same_runner = flights_have_same_runner(server);
    g_array_sort(node->backlog, compare_reports);
    for (guint i = 0; i < node->backlog->len; i++) {
        const Report *report = &g_array_index(node->backlog, Report, i);
        /* A database that was put back from a backup knows less than the runner. */
        serials->attempt = MAX(serials->attempt, (int64_t)report->attempt);
        engine_advance(server->engine, server->booted + report->at);
        flights_hear(server, report);
    }
    g_autoptr(GList) left = g_hash_table_get_keys(flights->by_id);
    for (const GList *link = left; link; link = link->next)
        settle(server, link->data, is_same_runner);

    g_free(flights->incarnation);
    flights->incarnation = g_strdup(node->info.incarnation);
    ledger_put_fact(server->ledger, "runner", json_string(flights->incarnation));
}

json_t *flights_stuck(const Server *server)
{
    json_t *list = json_array();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, server->flights->by_id);
    for (Flight *flight; g_hash_table_iter_next(&iter, (void **)&flight, NULL);)
        if (flight->stuck_pid)
            json_array_append_new(list, json_pack("{so si}", "job", ref_to_json(flight->ref), "pid",
                                                  flight->stuck_pid));
    return list;
}
