/* calendar.c - the method `calendar`: who has which nodes when, for a page of nodes. */
#include "engine/agenda.h"
#include "server/call.h"
#include "server/values.h"

enum { NODES_AT_ONCE = 1000, JOBS_AT_ONCE = 5000, PROMISES_LISTED = 10 };

static const char *const kind_names[] = {
    [AGENDA_RUNNING] = "running", [AGENDA_PROMISED] = "promised", [AGENDA_PLANNED] = "planned"};

typedef struct {
    const char *pattern;
    json_int_t offset, limit;
    json_int_t matching;
    bool *is_shown; /* for each node */
} NodePage;

static json_t *choose_nodes(const Server *server, NodePage *page)
{
    json_t *nodes = json_array();
    for (uint32_t i = 0; i < server->settings->nodes->len; i++) {
        const NodeSpec *node = server_node(server, i);
        if (!g_pattern_match_simple(page->pattern, node->name) || page->matching++ < page->offset ||
            (json_int_t)json_array_size(nodes) >= MIN(page->limit, NODES_AT_ONCE))
            continue;
        page->is_shown[i] = true;
        json_array_append_new(nodes, json_pack("{ss sI sb}", "name", node->name, "cpus",
                                               (json_int_t)node->cpus, "up",
                                               !engine_node_status(server->engine, i).drained));
    }
    return nodes;
}

static json_t *describe_job(Server *server, const AgendaEntry *entry)
{
    g_autoptr(Record) job = ledger_record(server->ledger, JOB_REF(entry->ref.id));
    return json_pack("{so so so sI so}", "id", ref_to_json(entry->ref), "name",
                     text_to_json(job ? job->name : ""), "user", text_to_json(entry->shape->user),
                     "cpus", (json_int_t)entry->shape->cpus, "promised_start",
                     instant_to_json(server, entry->promised));
}

/* null if it has none of the page's nodes. */
static json_t *describe_entry(Server *server, const AgendaEntry *entry, const NodePage *page)
{
    const Shape *shape = entry->shape;
    json_t *nodes = nullptr;
    for (int32_t i = 0; i < shape->nodes; i++) {
        if (!page->is_shown[entry->seats[i].node])
            continue;
        nodes = nodes ? nodes : json_array();
        json_array_append_new(nodes, json_string(server_node(server, entry->seats[i].node)->name));
    }
    if (!nodes)
        return nullptr;
    bool has_end = entry->start != TIME_NEVER && shape->limit != NO_LIMIT;
    json_t *job = describe_job(server, entry);
    json_object_update_new(
        job,
        json_pack("{ss so so so}", "kind", kind_names[entry->kind], "nodes", nodes, "start",
                  instant_to_json(server, entry->start), "end",
                  instant_to_json(server, has_end ? entry->start + shape->limit : TIME_NEVER)));
    return job;
}

static int by_promise(const void *a, const void *b)
{
    Time one = ((const AgendaEntry *)a)->promised, other = ((const AgendaEntry *)b)->promised;
    return (one > other) - (one < other);
}

/* Those that are due first, on any nodes. */
static json_t *describe_promises(Server *server, const GArray *agenda)
{
    g_autoptr(GArray) promises = g_array_new(FALSE, FALSE, sizeof(AgendaEntry));
    for (guint i = 0; i < agenda->len; i++)
        if (g_array_index(agenda, AgendaEntry, i).kind == AGENDA_PROMISED)
            g_array_append_vals(promises, &g_array_index(agenda, AgendaEntry, i), 1);
    g_array_sort(promises, by_promise);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(promises->len, PROMISES_LISTED); i++) {
        const AgendaEntry *entry = &g_array_index(promises, AgendaEntry, i);
        json_t *job = describe_job(server, entry);
        json_object_set_new(job, "nodes", json_integer(entry->shape->nodes));
        json_array_append_new(list, job);
    }
    return list;
}

json_t *method_calendar(Call *call, GError **error)
{
    Server *server = call->server;
    g_autofree bool *is_shown = g_new0(bool, server->settings->nodes->len);
    NodePage page = {.pattern = "*", .limit = NODES_AT_ONCE, .is_shown = is_shown};
    if (!call_params(call, error, "{s?s s?I s?I}", "name", &page.pattern, "offset", &page.offset,
                     "limit", &page.limit))
        return nullptr;
    json_t *nodes = choose_nodes(server, &page), *jobs = json_array();
    g_autoptr(GArray) agenda = engine_agenda(server->engine);
    guint seen = 0;
    for (; seen < agenda->len && json_array_size(jobs) < JOBS_AT_ONCE; seen++) {
        json_t *job = describe_entry(server, &g_array_index(agenda, AgendaEntry, seen), &page);
        if (job)
            json_array_append_new(jobs, job);
    }
    return json_pack("{so so sI so so sb}", "now", instant_to_json(server, server_now(server)),
                     "nodes", nodes, "matching", page.matching, "jobs", jobs, "promises",
                     describe_promises(server, agenda), "complete", seen == agenda->len);
}
