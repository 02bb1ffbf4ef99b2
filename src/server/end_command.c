#include "server/end_command.h"

#include "server/flights.h"

enum { END_COMMANDS_AT_ONCE = 8 };

void end_command_queue(Server *server, Record *job)
{
    job->end_command = END_COMMAND_DUE;
    g_queue_push_tail(&server->due_end_commands, GSIZE_TO_POINTER(job->ref.id));
}

void end_commands_start(Server *server)
{
    while (server->due_end_commands.head && server->running_end_commands < END_COMMANDS_AT_ONCE) {
        JobId id = GPOINTER_TO_SIZE(g_queue_pop_head(&server->due_end_commands));
        Record *job = ledger_edit(server->ledger, JOB_REF(id));
        if (!job || job->end_command != END_COMMAND_DUE)
            continue;
        job->end_command = ++ledger_serials(server->ledger)->attempt;
        server->running_end_commands++;
        flights_add_end_command(server, job);
    }
}

void end_command_done(Server *server, JobId id, AttemptId attempt, bool was_launched)
{
    server->running_end_commands--;
    Record *job = ledger_edit(server->ledger, JOB_REF(id));
    if (!job || job->end_command != (int64_t)attempt)
        return; /* it has been rerun since */
    job->end_command = 0;
    if (!was_launched)
        end_command_queue(server, job);
}

void end_commands_recover(Server *server)
{
    g_autoptr(GArray) ids = ledger_search(server->ledger, SEARCH_END_COMMANDS, 0, 0, NO_LIMIT);
    for (guint i = 0; i < ids->len; i++) {
        Record *job = ledger_edit(server->ledger, JOB_REF(g_array_index(ids, JobId, i)));
        if (job->end_command == END_COMMAND_DUE) {
            end_command_queue(server, job);
        } else {
            server->running_end_commands++;
            flights_adopt(server, job->ref, (AttemptId)job->end_command, true);
        }
    }
}
