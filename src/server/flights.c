#include "server/flights.h"

#include "server/arming.h"
#include "server/cluster.h"
#include "server/end_command.h"
#include "server/landing.h"
#include "server/launch.h"
#include "server/log.h"
#include "server/node.h"
#include "server/values.h"

typedef struct Flight Flight;

typedef enum { PART_UNSENT, PART_SENT, PART_STARTED, PART_GONE } Stage;

/* It is among its node's `parts` until it is gone. */
typedef struct {
    Flight *flight;
    Node *node;
    Stage stage;
    int32_t stuck_pid;
} Part;

struct Flight {
    AttemptId id;
    JobRef ref;
    Role role;     /* of its first part */
    Ticket ticket; /* that its next order waits for */
    GQueue *queue; /* in which it waits to be released, or null */
    GList link;
    bool in_order, is_unconfirmed;
    bool is_ending; /* a part has gone, or is about to */
    int32_t count, unstarted_helpers, left;
    Ending *endings;
    Part parts[];
};

typedef struct {
    AttemptId id;
    JobRef ref;
    Ticket ticket;
} Update;

/* A runner keeps the order of the launches that it is given. Between nodes that is done here: an
 * in_order launch waits while one before it may still be on its way to an exec elsewhere. */
struct Flights {
    GHashTable *by_id; /* owns those that have not ended */
    GQueue unsent, unsent_in_order;
    int unconfirmed;
    const Node *confirming; /* the node of all those; null if it takes more than one */
    bool is_order_upset;    /* one has been taken back, so those after it must not pass it */
    GQueue updates;
    GQueue ended; /* owns them */
    bool any_ended;
};

static void flight_free(void *data)
{
    Flight *flight = data;
    for (int32_t i = 0; i < flight->count; i++)
        g_free(flight->endings[i].text);
    g_free(flight->endings);
    g_free(flight);
}

Flights *flights_new()
{
    Flights *flights = g_new0(Flights, 1);
    flights->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, flight_free, nullptr);
    return flights;
}

void flights_free(Flights *flights)
{
    g_queue_clear_full(&flights->updates, g_free);
    g_queue_clear_full(&flights->ended, flight_free);
    g_hash_table_unref(flights->by_id);
    g_free(flights);
}

/* ---- New flights ---- */

static Flight *flight_new(Server *server, AttemptId id, JobRef ref, Role role, int32_t count)
{
    Flight *flight = g_malloc0(sizeof *flight + (size_t)count * sizeof(Part));
    *flight = (Flight){id,
                       ref,
                       role,
                       ledger_ticket(server->ledger),
                       .link.data = flight,
                       .endings = g_new0(Ending, count)};
    g_hash_table_add(server->flights->by_id, flight);
    return flight;
}

static void add_part(Flight *flight, Node *node, Stage stage)
{
    Part *part = &flight->parts[flight->count];
    *part = (Part){flight, node, .stage = stage};
    flight->unstarted_helpers = flight->count++;
    flight->left++;
    g_hash_table_insert(node->parts, GSIZE_TO_POINTER(flight->id), part);
}

static Flight *flight_of_job(Server *server, const Record *job, Stage stage)
{
    const Attempt *attempt = record_last_attempt(job);
    json_t *seats = attempt->seats;
    Flight *flight = flight_new(server, attempt->id, job->ref, ROLE_JOB, job->shape->nodes);
    for (void *at = json_object_iter(seats); at; at = json_object_iter_next(seats, at))
        add_part(flight, node_named(server, json_object_iter_key(at)), stage);
    return flight;
}

static void enqueue(Flight *flight, GQueue *queue)
{
    flight->queue = queue;
    g_queue_push_tail_link(queue, &flight->link);
}

static void dequeue(Flight *flight)
{
    if (flight->queue)
        g_queue_unlink(g_steal_pointer(&flight->queue), &flight->link);
}

static void await_confirmation(Flights *flights, Flight *flight)
{
    const Node *node = flight->count == 1 ? flight->parts[0].node : nullptr;
    flights->confirming = flights->unconfirmed == 0 || flights->confirming == node ? node : nullptr;
    flights->unconfirmed++;
    flight->is_unconfirmed = true;
}

static void confirm(Flights *flights, Flight *flight)
{
    flights->unconfirmed -= flight->is_unconfirmed;
    flight->is_unconfirmed = false;
}

void flights_add(Server *server, const Record *job, Ticket ticket, bool in_order)
{
    Flight *flight = flight_of_job(server, job, PART_UNSENT);
    flight->ticket = ticket;
    flight->in_order = in_order;
    enqueue(flight, in_order ? &server->flights->unsent_in_order : &server->flights->unsent);
}

void flights_adopt(Server *server, const Record *job)
{
    Flight *flight = flight_of_job(server, job, PART_SENT);
    if (job->state == JOB_STARTING)
        await_confirmation(server->flights, flight);
}

void flights_add_end_command(const Record *job, Node *node, bool is_adopted)
{
    Server *server = node->server;
    Flight *flight = flight_new(server, (AttemptId)job->end_command, job->ref, ROLE_END_COMMAND, 1);
    add_part(flight, node, is_adopted ? PART_SENT : PART_UNSENT);
    if (!is_adopted)
        enqueue(flight, &server->flights->unsent);
}

AttemptId flights_add_reader(const Record *job, Node *node)
{
    Server *server = node->server;
    ledger_touch(server->ledger);
    Flight *flight = flight_new(server, (AttemptId)++ledger_serials(server->ledger)->attempt,
                                job->ref, ROLE_READER, 1);
    add_part(flight, node, PART_UNSENT);
    enqueue(flight, &server->flights->unsent);
    return flight->id;
}

/* ---- Ends. An ended flight stays in memory until the next flights_send(), at least. ---- */

static void land(Server *server, Flight *flight)
{
    Flights *flights = server->flights;
    const Ending *first = &flight->endings[0];
    bool was_stuck = false;
    for (int32_t i = 0; i < flight->count; i++)
        was_stuck |= flight->parts[i].stuck_pid != 0;
    if (flight->role == ROLE_JOB)
        landing_note_end(server, flight->ref, flight->endings, flight->count, was_stuck);
    if (flight->role == ROLE_END_COMMAND) {
        if (!first->never_ran && first->outcome.state != JOB_SUCCEEDED)
            log_line("job %s: its end command %s%s%s", job_ref_text(flight->ref).text,
                     job_state_name(first->outcome.state), first->text ? ": " : "",
                     first->text ? first->text : "");
        end_command_done(server, flight->ref.id, flight->id, !first->never_ran);
    }
    confirm(flights, flight);
    flights->is_order_upset |= flight->in_order && first->never_ran;
    flights->any_ended = true;
    flight->ticket = ledger_ticket(server->ledger);
    g_hash_table_steal(flights->by_id, &flight->id);
    g_queue_push_tail(&flights->ended, flight);
}

static void strike_out(Part *part, Ending ending, const char *text)
{
    Flight *flight = part->flight;
    ending.node = part->node->name;
    ending.text = text && *text ? g_strdup(text) : nullptr;
    flight->endings[part - flight->parts] = ending;
    flight->left--;
    part->stage = PART_GONE;
    part->node->used_at = server_now(part->node->server);
    g_hash_table_remove(part->node->parts, GSIZE_TO_POINTER(flight->id));
}

static void tell(const Part *part, const Record *job)
{
    const Flight *flight = part->flight;
    if (part->stage == PART_UNSENT || part->stage == PART_GONE || flight->role != ROLE_JOB)
        return;
    Duration notice = MAX(job->killed_at - server_now(part->node->server), 0);
    OrderKind kind = job->preempted                        ? ORDER_PREEMPT
                     : job->cancelled || flight->is_ending ? ORDER_CANCEL
                                                           : ORDER_SET_TIME;
    Order order = {kind, flight->id, {.time = job->shape->limit, .grace = notice}};
    node_send(part->node, &order, nullptr);
    order.kind = job->suspended_at ? ORDER_SUSPEND : ORDER_RESUME;
    if (kind == ORDER_SET_TIME)
        node_send(part->node, &order, nullptr);
}

/* No more of it is launched, and what has been is ended. */
static void wind_up(Server *server, Flight *flight)
{
    bool is_news = !flight->is_ending;
    flight->is_ending = true;
    dequeue(flight);
    g_autoptr(Record) job =
        is_news && flight->left > 0 ? ledger_record(server->ledger, flight->ref) : nullptr;
    for (Part *part = flight->parts; is_news && part < flight->parts + flight->count; part++) {
        if (part->stage == PART_UNSENT)
            strike_out(part, (Ending){.never_ran = true}, nullptr);
        else if (job)
            tell(part, job);
    }
    if (flight->left == 0)
        land(server, flight);
}

static void end_part(Part *part, Ending ending, const char *text)
{
    strike_out(part, ending, text);
    wind_up(part->node->server, part->flight);
}

static void write_off(Part *part, JobState state, const char *text)
{
    Ending ending = {.outcome = {state, .exit_code = -1}, .at = server_now(part->node->server)};
    end_part(part, ending, text);
}

/* ---- Orders ---- */

static void launch_part(Part *part, const Record *job)
{
    const Flight *flight = part->flight;
    int32_t rank = (int32_t)(part - flight->parts);
    if (part->stage != PART_UNSENT || !part->node->is_ready || flight->queue ||
        (rank == 0 && flight->unstarted_helpers > 0))
        return;
    g_autoptr(GError) error = nullptr;
    Errand errand = {part->node, flight->id, rank > 0 ? ROLE_HELPER : flight->role, rank,
                     flight->in_order};
    if (!job || (flight->role == ROLE_END_COMMAND && job->end_command != (int64_t)flight->id) ||
        (flight->role == ROLE_JOB && (job->cancelled || job->preempted))) {
        end_part(part, (Ending){.never_ran = true}, nullptr);
    } else if (!launch_send(&errand, job, &error)) {
        write_off(part, JOB_FAILED, error->message);
    } else {
        part->stage = PART_SENT;
        if (job->suspended_at)
            tell(part, job);
    }
}

/* A part whose node is between two links is launched when that is ready, or is recalled. */
static void release(Server *server, Flight *flight)
{
    g_autoptr(Record) job = ledger_record(server->ledger, flight->ref);
    dequeue(flight);
    if (flight->in_order)
        await_confirmation(server->flights, flight);
    for (int32_t i = 0; i < flight->count; i++)
        launch_part(&flight->parts[i], job);
}

static bool has_turn(const Flights *flights, const Flight *flight)
{
    const Node *node = flight->parts[0].node;
    return !flight->in_order || flights->unconfirmed == 0 ||
           (flight->count == 1 && flights->confirming == node && node->is_ready);
}

static void release_due(Server *server, GQueue *queue)
{
    for (Flight *next; (next = g_queue_peek_head(queue)) &&
                       ledger_demand(server->ledger, next->ticket) &&
                       has_turn(server->flights, next);)
        release(server, next);
}

bool flights_send(Server *server)
{
    Flights *flights = server->flights;
    flights->any_ended = false;
    while (flights->is_order_upset && flights->unsent_in_order.head)
        wind_up(server, flights->unsent_in_order.head->data);
    flights->is_order_upset = false;
    release_due(server, &flights->unsent_in_order);
    release_due(server, &flights->unsent);
    for (Update *next; (next = g_queue_peek_head(&flights->updates)) &&
                       ledger_demand(server->ledger, next->ticket);) {
        g_autoptr(Record) job = ledger_record(server->ledger, next->ref);
        if (g_hash_table_contains(flights->by_id, &next->id))
            flights_update(server, job);
        g_free(g_queue_pop_head(&flights->updates));
    }
    for (Flight *next; (next = g_queue_peek_head(&flights->ended)) &&
                       ledger_is_saved(server->ledger, next->ticket);) {
        for (int32_t i = 0; i < next->count; i++)
            node_send(next->parts[i].node, &(Order){.kind = ORDER_FORGET, next->id}, nullptr);
        flight_free(g_queue_pop_head(&flights->ended));
    }
    nodes_flush(server);
    return flights->any_ended;
}

static int compare_parts(const void *a, const void *b)
{
    AttemptId one = ((const Part *)a)->flight->id, other = ((const Part *)b)->flight->id;
    return (one > other) - (one < other);
}

/* In the order of the decisions. */
static GList *parts_on(const Node *node)
{
    return g_list_sort(g_hash_table_get_values(node->parts), compare_parts);
}

void flights_recall(Server *server, const Node *node)
{
    Flights *flights = server->flights;
    if (node) {
        g_autoptr(GList) parts = parts_on(node);
        for (const GList *link = parts; link; link = link->next)
            if (((Part *)link->data)->stage == PART_UNSENT)
                wind_up(server, ((Part *)link->data)->flight);
        return;
    }
    arming_cancel(server);
    while (flights->unsent.head)
        wind_up(server, flights->unsent.head->data);
    while (flights->unsent_in_order.head)
        wind_up(server, flights->unsent_in_order.head->data);
}

void flights_update(Server *server, const Record *job)
{
    const Flight *flight =
        g_hash_table_lookup(server->flights->by_id, &record_last_attempt(job)->id);
    for (int32_t i = 0; flight && i < flight->count; i++)
        tell(&flight->parts[i], job);
}

void flights_update_when_saved(Server *server, const Record *job)
{
    Update update = {record_last_attempt(job)->id, job->ref, ledger_ticket(server->ledger)};
    g_queue_push_tail(&server->flights->updates, g_memdup2(&update, sizeof update));
}

/* ---- Reports ---- */

static Time time_of(const Node *node, const Report *report)
{
    return MIN(node->booted + CLAMP(report->at, 0, TIME_MAX), server_now(node->server));
}

static void hear_start(Part *part, Time at)
{
    Flight *flight = part->flight;
    Server *server = part->node->server;
    part->stage = PART_STARTED;
    cluster_note_launch(part->node, nullptr);
    if (part == flight->parts) {
        confirm(server->flights, flight);
        landing_note_start(server, flight->ref, at);
    } else if (--flight->unstarted_helpers == 0) {
        g_autoptr(Record) job = ledger_record(server->ledger, flight->ref);
        launch_part(flight->parts, job);
    }
}

/* Its end has been stored already, or it was a reader of an earlier daemon's. */
static void forget_stranger(Node *node, AttemptId id)
{
    Server *server = node->server;
    if (g_hash_table_contains(server->flights->by_id, &id))
        return;
    Flight *flight = flight_new(server, id, JOB_REF(0), ROLE_READER, 1);
    add_part(flight, node, PART_UNSENT);
    wind_up(server, flight);
}

void flights_hear(Node *node, const Report *report)
{
    Part *part = g_hash_table_lookup(node->parts, GSIZE_TO_POINTER(report->attempt));
    if (!part && report->kind == REPORT_ENDED)
        forget_stranger(node, report->attempt);
    if (!part || part->stage == PART_UNSENT)
        return;
    bool is_job = part->flight->role == ROLE_JOB;
    if (report->kind == REPORT_ENDED) {
        bool is_nodes_fault = is_job && report->outcome.node_fault && part->stage == PART_SENT;
        end_part(part,
                 (Ending){.never_ran = is_nodes_fault, report->outcome, time_of(node, report)},
                 report->text);
        if (is_nodes_fault)
            cluster_note_launch(node, report->text);
    } else if (is_job && report->kind == REPORT_STARTED && part->stage == PART_SENT) {
        hear_start(part, time_of(node, report));
    } else if (is_job && report->kind == REPORT_STUCK) {
        part->stuck_pid = report->pid;
        landing_note_stuck(node, part->flight->ref, report);
    }
}

/* ---- A new link, or none ---- */

static int compare_reports(const void *a, const void *b)
{
    Time one = ((const Report *)a)->at, other = ((const Report *)b)->at;
    return (one > other) - (one < other);
}

static void settle(Part *part, bool is_same_runner)
{
    const Flight *flight = part->flight;
    g_autoptr(Record) job = ledger_record(part->node->server->ledger, flight->ref);
    bool was_running = flight->role == ROLE_JOB && job->state == JOB_RUNNING;
    if (part->stage == PART_UNSENT)
        launch_part(part, job);
    else if (g_hash_table_contains(part->node->known, GSIZE_TO_POINTER(flight->id)))
        tell(part, job);
    else if (is_same_runner && !was_running)
        end_part(part, (Ending){.never_ran = true}, nullptr);
    else
        write_off(part, JOB_LOST,
                  was_running ? "the machine or its runner went down while it ran"
                              : "the machine or its runner went down as it was about to start, "
                                "and it may have run");
}

void flights_reconcile(Node *node)
{
    Server *server = node->server;
    Serials *serials = ledger_serials(server->ledger);
    bool is_same_runner = node_has_same_runner(node);
    g_array_sort(node->backlog, compare_reports);
    for (guint i = 0; i < node->backlog->len; i++) {
        const Report *report = &g_array_index(node->backlog, Report, i);
        /* A database that was put back from a backup knows less than the runner. */
        if (node == server->node)
            serials->attempt = MAX(serials->attempt, (int64_t)report->attempt);
        engine_advance(server->engine, time_of(node, report));
        flights_hear(node, report);
    }
    g_autoptr(GList) parts = parts_on(node);
    for (const GList *link = parts; link; link = link->next)
        settle(link->data, is_same_runner);
    node_note_runner(node, node->info.incarnation);
}

void flights_lose(Node *node)
{
    flights_recall(node->server, node);
    g_autoptr(GList) parts = parts_on(node);
    for (const GList *link = parts; link; link = link->next)
        write_off(link->data, JOB_LOST, "its node did not answer for longer than the lease");
}

void flights_doubt_runners(Server *server)
{
    if (!server_has_cluster(server))
        return;
    Serials *serials = ledger_serials(server->ledger);
    serials->attempt = MAX(serials->attempt, g_get_real_time());
    for (uint32_t i = 0; i < server->listed->len && server->damage.may_repeat; i++)
        if (node_at(server, i) != server->node)
            node_note_runner(node_at(server, i), "unknown");
}

json_t *flights_stuck(const Node *node)
{
    json_t *list = json_array();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, node->parts);
    for (Part *part; g_hash_table_iter_next(&iter, nullptr, (void **)&part);)
        if (part->stuck_pid)
            json_array_append_new(list, json_pack("{so si}", "job", ref_to_json(part->flight->ref),
                                                  "pid", part->stuck_pid));
    return list;
}
