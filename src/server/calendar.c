/* calendar.c - the method `calendar`: who has which nodes when, for a page of nodes. */
#include "engine/agenda.h"
#include "server/call.h"
#include "server/values.h"

enum { NODES_AT_ONCE = 1000, JOBS_AT_ONCE = 5000 };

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

/* NULL if it has none of the page's nodes. */
static json_t *describe_entry(Server *server, const AgendaEntry *entry, const NodePage *page)
{
    const Shape *shape = entry->shape;
    json_t *nodes = NULL;
    for (int32_t i = 0; i < shape->nodes; i++) {
        if (!page->is_shown[entry->seats[i].node])
            continue;
        nodes = nodes ? nodes : json_array();
        json_array_append_new(nodes, json_string(server_node(server, entry->seats[i].node)->name));
    }
    if (!nodes)
        return NULL;
    g_autoptr(Record) job = ledger_record(server->ledger, JOB_REF(entry->ref.id));
    bool has_end = entry->start != TIME_NEVER && shape->limit != NO_LIMIT;
    return json_pack("{so ss so so so sI so so so}", "id", ref_to_json(entry->ref), "kind",
                     kind_names[entry->kind], "name", text_to_json(job ? job->name : ""), "user",
                     text_to_json(shape->user), "nodes", nodes, "cpus", (json_int_t)shape->cpus,
                     "start", instant_to_json(server, entry->start), "end",
                     instant_to_json(server, has_end ? entry->start + shape->limit : TIME_NEVER),
                     "promised_start", instant_to_json(server, entry->promised));
}

json_t *method_calendar(Call *call, GError **error)
{
    Server *server = call->server;
    g_autofree bool *is_shown = g_new0(bool, server->settings->nodes->len);
    NodePage page = {.pattern = "*", .limit = NODES_AT_ONCE, .is_shown = is_shown};
    if (!call_params(call, error, "{s?s s?I s?I}", "name", &page.pattern, "offset", &page.offset,
                     "limit", &page.limit))
        return NULL;
    json_t *nodes = choose_nodes(server, &page), *jobs = json_array();
    g_autoptr(GArray) agenda = engine_agenda(server->engine);
    guint seen = 0;
    for (; seen < agenda->len && json_array_size(jobs) < JOBS_AT_ONCE; seen++) {
        json_t *job = describe_entry(server, &g_array_index(agenda, AgendaEntry, seen), &page);
        if (job)
            json_array_append_new(jobs, job);
    }
    return json_pack("{so so sI so sb}", "now", instant_to_json(server, server_now(server)),
                     "nodes", nodes, "matching", page.matching, "jobs", jobs, "complete",
                     seen == agenda->len);
}
