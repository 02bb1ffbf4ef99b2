/* exec.c - `rota exec`: inside a job, runs a command on its nodes. A process here for each rank. */
#include "cli/command.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "cli/view.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_UNREACHED = 255, PER_NODE_MAX = 4096 };

static json_t *list_of(char **words)
{
    json_t *list = json_array();
    for (; *words; words++)
        json_array_append_new(list, text_to_json(*words));
    return list;
}

static int run_there(const char *node, char **command, bool passes_surroundings, GError **error)
{
    g_autofree char *id = own_job_id(error);
    g_autofree char *step = g_uuid_string_random();
    g_autofree char *directory = g_get_current_dir();
    g_autoptr(Client) client = client_open_patiently();
    g_autoptr(json_t) start =
        json_pack("{so so* so*}", "command", list_of(command), "environment",
                  passes_surroundings ? list_of(environ) : nullptr, "directory",
                  passes_surroundings ? text_to_json(directory) : nullptr);
    for (int64_t have[2] = {};;) {
        g_autoptr(json_t) answer =
            remote_call(client, "exec",
                        json_pack("{ss ss ss so sO*}", "id", id, "node", node, "step", step, "have",
                                  remote_have(have), "start", have[0] || have[1] ? nullptr : start),
                        error);
        if (!answer || !remote_print(answer, have, error))
            return EXIT_UNREACHED;
        if (json_object_get(answer, "status"))
            return (int)integer_at(answer, "status");
    }
}

static const char *own_node()
{
    return g_getenv("ROTA_NODE") ? g_getenv("ROTA_NODE") : "local";
}

[[noreturn]] static void run_rank(const char *node, char **command, bool passes_surroundings)
{
    g_autoptr(GError) error = nullptr;
    int status = 127;
    if (!g_str_equal(node, own_node()))
        status = run_there(node, command, passes_surroundings, &error);
    else if (execvp(*command, command) < 0)
        say("cannot run %s: %s", *command, g_strerror(errno));
    if (error)
        say("%s", error->message);
    _exit(status);
}

static void set_number(const char *name, int64_t number)
{
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, number);
    g_setenv(name, digits, TRUE);
}

/* Returns the highest exit status. */
static int run_ranks(char **nodes, int64_t per_node, char **command)
{
    int64_t ranks = g_strv_length(nodes) * per_node;
    int highest = 0;
    set_number("ROTA_RANKS", ranks);
    for (int64_t rank = 0; rank < ranks && highest == 0; rank++) {
        set_number("ROTA_RANK", rank);
        pid_t child = fork();
        if (child == 0)
            run_rank(nodes[rank / per_node], command, true);
        if (child < 0) {
            say("cannot start rank %" G_GINT64_FORMAT ": %s", rank, g_strerror(errno));
            highest = EXIT_UNREACHED;
        }
    }
    for (int status; wait(&status) > 0;)
        highest = MAX(highest, shell_status(status));
    return highest;
}

static bool run_exec(Call *call, GError **error)
{
    int64_t per_node = 1;
    bool is_rsh = call_has(call, "rsh");
    if (is_rsh && (call->operand_count < 2 || call->options->len > 1))
        return fail_usage(error, "--rsh takes a node and a command, and no other option");
    g_autofree char *id = call_integer(call, "per-node", 1, PER_NODE_MAX, &per_node, error)
                              ? own_job_id(error)
                              : nullptr;
    if (!id)
        return false;
    g_autofree char *line = g_strjoinv(" ", call->operands + is_rsh);
    char *through_shell[] = {"/bin/sh", "-c", line, nullptr};
    if (is_rsh)
        run_rank(call->operands[0], through_shell, false);
    const char *names = call_has(call, "on")     ? call_value(call, "on")
                        : g_getenv("ROTA_NODES") ? g_getenv("ROTA_NODES")
                                                 : own_node();
    g_auto(GStrv) nodes = g_strsplit(names, ",", -1);
    if (!*nodes)
        return fail_usage(error, "--on needs the name of a node");
    call->failure_status =
        run_ranks(nodes, per_node, call_has(call, "shell") ? through_shell : call->operands);
    return call->failure_status == 0;
}

const Command exec_command = {
    .name = "exec",
    .operands = "-- COMMAND [ARGUMENT...]",
    .summary = "inside a job, run a command on each of its nodes",
    .details = "Each rank has this directory and environment, with ROTA_RANK and ROTA_RANKS, and\n"
               "runs within the job's limits. The exit status is the highest of theirs.\n\n"
               "  rota submit -N 3 -c 8 -- rota exec --per-node 8 -- ./simulate",
    .options =
        (const Option[]){
            {"on", 0, "NODE,...", "only on these of the job's nodes"},
            {"per-node", 0, "N", "start so many ranks on each"},
            {"shell", 0, nullptr, "join the words, and give them to /bin/sh"},
            {"rsh", 0, nullptr, "behave as ssh NODE COMMAND does, for mpirun"},
            {},
        },
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .takes_command_line = true,
    .run = run_exec,
};
