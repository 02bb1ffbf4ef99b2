#include "server/relay.h"

#include "server/call.h"
#include "server/flights.h"
#include "server/jobs.h"
#include "server/node.h"
#include "server/values.h"

constexpr Duration ANSWER_WITHIN = 2 * SECOND;
constexpr Duration IDLE_AFTER = 5 * SECOND;

struct Relay {
    GHashTable *desks; /* by name */
    int64_t last_token;
};

/* Where those who ask meet the helper of one job, node and role. */
typedef struct {
    char *name;
    GQueue askers; /* Visit */
    struct Visit *helper;
    AttemptId reader; /* the last that was launched for it */
} Desk;

/* A call that waits at a desk. */
typedef struct Visit {
    Desk *desk;
    Call *call;
    int64_t token;
    bool is_handed_over;
    struct event *timeout;
} Visit;

static void visit_free(void *data)
{
    Visit *visit = data;
    if (visit)
        event_free(visit->timeout);
    g_free(visit);
}

static void desk_free(void *data)
{
    Desk *desk = data;
    g_queue_clear_full(&desk->askers, visit_free);
    visit_free(desk->helper);
    g_free(desk->name);
    g_free(desk);
}

/* Tokens begin at random, so that no answer to an earlier daemon's question fits one of ours. */
Relay *relay_new()
{
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, desk_free),
                     (int64_t)g_random_int() << 20};
    return relay;
}

void relay_free(Relay *relay)
{
    g_hash_table_unref(relay->desks);
    g_free(relay);
}

static char *desk_name(const Record *job, const Node *node, const char *role)
{
    return g_strjoin(" ", job_ref_text(job->ref).text, node->name, role, nullptr);
}

static Desk *desk_for(Relay *relay, const Record *job, const Node *node, const char *role)
{
    g_autofree char *name = desk_name(job, node, role);
    Desk *desk = g_hash_table_lookup(relay->desks, name);
    if (!desk) {
        desk = g_memdup2(&(Desk){.name = g_steal_pointer(&name)}, sizeof *desk);
        g_hash_table_insert(relay->desks, desk->name, desk);
    }
    return desk;
}

static void send_away(Visit *visit, json_t *result)
{
    Call *call = visit->call;
    if (visit->desk->helper == visit)
        visit->desk->helper = nullptr;
    g_queue_remove(&visit->desk->askers, visit);
    visit_free(visit);
    call_finish(call, result, nullptr);
}

static void give_up(Call *call)
{
    Relay *relay = call->server->relay;
    Desk *desk = ((Visit *)call->pending)->desk;
    send_away(call->pending, json_pack("{sb}", "again", true));
    if (!desk->helper && !desk->askers.head)
        g_hash_table_remove(relay->desks, desk->name);
}

ON_EVENT(on_timeout)
{
    give_up(data);
}

static Visit *visit_new(Desk *desk, Call *call, Duration patience)
{
    Server *server = call->server;
    Visit *visit = g_new(Visit, 1);
    *visit = (Visit){desk, call, ++server->relay->last_token,
                     .timeout = evtimer_new(server->loop, on_timeout, call)};
    timer_set(visit->timeout, patience);
    call->pending = visit;
    call->abandon = give_up;
    return visit;
}

static void hand_over(Desk *desk)
{
    for (const GList *link = desk->askers.head; link && desk->helper; link = link->next) {
        Visit *asker = link->data;
        if (asker->is_handed_over)
            continue;
        asker->is_handed_over = true;
        send_away(desk->helper, json_pack("{sI sO}", "token", (json_int_t)asker->token, "question",
                                          asker->call->params));
    }
}

static json_t *ask(Call *call, Desk *desk)
{
    g_queue_push_tail(&desk->askers, visit_new(desk, call, ANSWER_WITHIN));
    hand_over(desk);
    return nullptr;
}

static Record *own_job(const Call *call, const json_t *id, GError **error)
{
    g_autoptr(Record) job = jobs_find_json(call->server, id, error);
    if (job && !call_owns(call, job)) {
        set_error(error, ROTA_ERROR_DENIED, NOT_YOURS_HERE, job_ref_text(job->ref).text);
        return nullptr;
    }
    return g_steal_pointer(&job);
}

static Node *node_of_caller(const Call *call)
{
    Node *node = call->session->caller.node;
    return node ? node : call->server->node;
}

json_t *method_exec(Call *call, GError **error)
{
    json_t *id = nullptr, *any;
    const char *name = nullptr, *step;
    g_autoptr(Record) job = call_params(call, error, "{so ss ss so s?o}", "id", &id, "node", &name,
                                        "step", &step, "have", &any, "start", &any)
                                ? own_job(call, id, error)
                                : nullptr;
    if (!job)
        return nullptr;
    const Attempt *attempt = record_last_attempt(job);
    if (!attempt || job_state_is_final(attempt->state))
        set_error(error, ROTA_ERROR_REFUSED, "job %s is not running", job_ref_text(job->ref).text);
    else if (!json_object_get(attempt->seats, name))
        set_error(error, ROTA_ERROR_NOT_FOUND, "job %s has no node '%.100s'",
                  job_ref_text(job->ref).text, name);
    else if (g_str_equal(attempt_first_node(attempt), name))
        set_error(error, ROTA_ERROR_REFUSED,
                  "%s is the job's first node, where commands can only be started from itself",
                  name);
    else
        ask(call, desk_for(call->server->relay, job, node_named(call->server, name), "exec"));
    return nullptr;
}

json_t *method_tail(Call *call, GError **error)
{
    Server *server = call->server;
    json_t *id = nullptr, *have;
    int removes;
    g_autoptr(Record) job =
        call_params(call, error, "{so so s?b}", "id", &id, "have", &have, "remove", &removes)
            ? own_job(call, id, error)
            : nullptr;
    if (!job)
        return nullptr;
    const Attempt *attempt = record_last_attempt(job);
    Node *node = attempt ? node_find(server, attempt_first_node(attempt)) : nullptr;
    if (!node || node->absence || node == node_of_caller(call))
        return json_pack("{sb}", "here", true);
    Desk *desk = desk_for(server->relay, job, node, "output");
    if (!desk->helper && !g_hash_table_contains(node->parts, GSIZE_TO_POINTER(desk->reader))) {
        desk->reader = flights_add_reader(job, node);
        server_turn_soon(server);
    }
    return ask(call, desk);
}

json_t *method_attend(Call *call, GError **error)
{
    json_t *id = nullptr;
    const char *role = nullptr;
    g_autoptr(Record) job = call_params(call, error, "{so ss}", "id", &id, "role", &role)
                                ? own_job(call, id, error)
                                : nullptr;
    if (!job)
        return nullptr;
    Desk *desk = desk_for(call->server->relay, job, node_of_caller(call), role);
    if (desk->helper)
        return json_pack("{sb}", "again", true);
    desk->helper = visit_new(desk, call, IDLE_AFTER);
    hand_over(desk);
    return nullptr;
}

json_t *method_reply(Call *call, GError **error)
{
    json_t *id = nullptr, *answer = nullptr;
    const char *role = nullptr;
    json_int_t token = 0;
    g_autoptr(Record) job = call_params(call, error, "{so ss sI so}", "id", &id, "role", &role,
                                        "token", &token, "answer", &answer)
                                ? own_job(call, id, error)
                                : nullptr;
    if (!job)
        return nullptr;
    g_autofree char *name = desk_name(job, node_of_caller(call), role);
    const Desk *desk = g_hash_table_lookup(call->server->relay->desks, name);
    for (const GList *link = desk ? desk->askers.head : nullptr; link; link = link->next) {
        if (((Visit *)link->data)->token == token) {
            send_away(link->data, json_incref(answer));
            break;
        }
    }
    return json_object();
}
