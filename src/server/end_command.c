#include "server/end_command.h"

#include "server/flights.h"
#include "server/node.h"

enum { END_COMMANDS_AT_ONCE = 8 };

void end_command_queue(Server *server, Record *job)
{
    job->end_command = END_COMMAND_DUE;
    g_queue_push_tail(&server->due_end_commands, GSIZE_TO_POINTER(job->ref.id));
}

/* This machine if it runs jobs, else the job's own first node, else any. */
static Node *choose_node(const Server *server, const Record *job)
{
    if (!server_has_cluster(server) || (server->node->is_listed && server->node->is_ready))
        return server->node;
    const Attempt *attempt = record_last_attempt(job);
    Node *node = attempt ? node_find(server, attempt_first_node(attempt)) : nullptr;
    for (uint32_t i = 0; !(node && node->is_ready) && i < server->listed->len; i++)
        node = node_at(server, i);
    return node && node->is_ready ? node : nullptr;
}

/* Where it is sent is stored with it, unless that is this machine. */
static void note_node(Server *server, AttemptId attempt, const char *name)
{
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT, attempt);
    if (name ? json_object_set_new(server->end_command_nodes, key, json_string(name)) == 0
             : json_object_del(server->end_command_nodes, key) == 0)
        ledger_put_fact(server->ledger, "end commands", json_deep_copy(server->end_command_nodes));
}

void end_commands_start(Server *server)
{
    GQueue *due = &server->due_end_commands;
    for (; due->head && server->running_end_commands < END_COMMANDS_AT_ONCE;
         g_queue_pop_head(due)) {
        JobRef ref = JOB_REF(GPOINTER_TO_SIZE(due->head->data));
        g_autoptr(Record) stored = ledger_record(server->ledger, ref);
        if (!stored || stored->end_command != END_COMMAND_DUE)
            continue;
        Node *node = choose_node(server, stored);
        if (!node)
            return;
        Record *job = ledger_edit(server->ledger, ref);
        job->end_command = ++ledger_serials(server->ledger)->attempt;
        server->running_end_commands++;
        if (node != server->node)
            note_node(server, (AttemptId)job->end_command, node->name);
        flights_add_end_command(job, node, false);
    }
}

void end_command_done(Server *server, JobId id, AttemptId attempt, bool was_launched)
{
    server->running_end_commands--;
    note_node(server, attempt, nullptr);
    Record *job = ledger_edit(server->ledger, JOB_REF(id));
    if (!job || job->end_command != (int64_t)attempt)
        return; /* it has been rerun since */
    job->end_command = 0;
    if (!was_launched)
        end_command_queue(server, job);
}

void end_commands_recover(Server *server)
{
    json_t *nodes = ledger_stored_fact(server->ledger, "end commands");
    server->end_command_nodes = nodes ? nodes : json_object();
    g_autoptr(GArray) ids = ledger_search(server->ledger, SEARCH_END_COMMANDS, 0, 0, NO_LIMIT);
    for (guint i = 0; i < ids->len; i++) {
        Record *job = ledger_edit(server->ledger, JOB_REF(g_array_index(ids, JobId, i)));
        if (job->end_command == END_COMMAND_DUE) {
            end_command_queue(server, job);
        } else {
            server->running_end_commands++;
            g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT, job->end_command);
            const char *name = string_at(nodes, key);
            flights_add_end_command(job, name ? node_named(server, name) : server->node, true);
        }
    }
}
