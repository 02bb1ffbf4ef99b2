#include "server/launch.h"

#include "server/caller.h"
#include "server/node.h"
#include "server/values.h"

#include <inttypes.h>

#define END_COMMAND_LIMIT MINUTE

/* Never inherited, even where the job has no value of its own. */
static const char *const own_variables[] = {
    "ROTA_JOB_ID=", "ROTA_ARRAY_INDEX=", "ROTA_JOB_NAME=",  "ROTA_QUEUE=",     "ROTA_ATTEMPT=",
    "ROTA_CPUS=",   "ROTA_MEM=",         "ROTA_JOB_STATE=", "ROTA_EXIT_CODE=",
};

static GString *append_expanded(GString *text, const char *pattern, JobRef ref, size_t attempt)
{
    for (const char *at = pattern; *at; at++) {
        int64_t number = at[0] != '%'   ? NO_INDEX
                         : at[1] == 'j' ? (int64_t)ref.id
                         : at[1] == 'a' ? ref.index
                         : at[1] == 'r' ? (int64_t)MAX(attempt, 1)
                                        : NO_INDEX;
        if (number == NO_INDEX) {
            g_string_append_c(text, *at);
        } else {
            g_string_append_printf(text, "%" PRId64, number);
            at++;
        }
    }
    return text;
}

char *launch_output_path(const Request *request, const char *pattern, JobRef ref, size_t attempt)
{
    if (!pattern)
        pattern = request->array.count > 0 ? "rota-%j.%a.out" : "rota-%j.out";
    g_autoptr(GString) path = append_expanded(g_string_new(NULL), pattern, ref, attempt);
    return g_path_is_absolute(path->str) ? g_strdup(path->str)
                                         : g_build_filename(request->directory, path->str, NULL);
}

static void add_string(GString *strings, const char *text)
{
    g_string_append_len(strings, text, (gssize)strlen(text) + 1);
}

static void add_number(GString *variables, const char *prefix, int64_t value)
{
    char digits[24];
    g_snprintf(digits, sizeof digits, "%" PRId64, value);
    add_string(g_string_append(variables, prefix), digits);
}

static bool is_own_variable(const Request *request, const char *variable)
{
    for (char **own = request->variables; own && *own; own++)
        if (strncmp(variable, *own, strcspn(*own, "=") + 1) == 0)
            return true;
    for (size_t i = 0; *variable == 'R' && i < G_N_ELEMENTS(own_variables); i++)
        if (g_str_has_prefix(variable, own_variables[i]))
            return true;
    return false;
}

static GString *make_environment(const Request *request, const Record *job, bool is_end_command)
{
    GString *variables = g_string_sized_new(4096);
    g_autofree const char **inherited = environment_list(request->environment);
    for (const char **variable = inherited; *variable; variable++)
        if (!is_own_variable(request, *variable))
            add_string(variables, *variable);
    for (char **own = request->variables; own && *own; own++)
        add_string(append_expanded(variables, *own, job->ref, record_attempt_count(job)), "");
    add_number(variables, "ROTA_JOB_ID=", (int64_t)job->ref.id);
    add_string(g_string_append(variables, "ROTA_JOB_NAME="), job->name);
    add_string(g_string_append(variables, "ROTA_QUEUE="), job->shape->queue);
    if (is_end_command) {
        add_string(g_string_append(variables, "ROTA_JOB_STATE="), job_state_name(job->state));
        if (record_exit_code(job) >= 0)
            add_number(variables, "ROTA_EXIT_CODE=", record_exit_code(job));
        return variables;
    }
    if (job->ref.index != NO_INDEX)
        add_number(variables, "ROTA_ARRAY_INDEX=", job->ref.index);
    add_number(variables, "ROTA_ATTEMPT=", (int64_t)record_attempt_count(job));
    add_number(variables, "ROTA_CPUS=", job->shape->cpus);
    if (job->shape->mem > 0)
        add_number(variables, "ROTA_MEM=", job->shape->mem);
    return variables;
}

static GString *make_arguments(const Request *request, bool is_end_command)
{
    GString *words = g_string_new(NULL);
    if (is_end_command || request->shell) {
        g_autofree char *line =
            is_end_command ? g_strdup(request->on_end) : g_strjoinv(" ", request->command);
        add_string(words, "/bin/sh");
        add_string(words, "-c");
        add_string(words, line);
        return words;
    }
    if (request->script)
        add_string(words, "script");
    for (char **word = request->script ? request->arguments : request->command; word && *word;
         word++)
        add_string(words, *word);
    return words;
}

static void set_rlimits(Launch *launch, const Rlimits *rlimits)
{
    for (int32_t resource = 0; rlimits && resource < RLIM_NLIMITS; resource++)
        if (rlimits->given >> resource & 1)
            launch->limits[launch->limit_count++] =
                (ResourceLimit){resource, rlimits->soft[resource], RLIM_INFINITY};
}

/* A node that is set to have more cpus than there are binds no job. */
static bool binds_cpus(const Server *server)
{
    uint32_t local = 0;
    return node_index_find(server, LOCAL_NODE, &local) &&
           server_node(server, local)->cpus <= server->node->info.cpus;
}

static void set_work(const Server *server, Launch *launch, const Request *request,
                     const Record *job)
{
    if (request->script)
        launch->script.data = g_bytes_get_data(request->script, &launch->script.size);
    launch->gpus = record_last_attempt(job)->gpus;
    launch->cpus = binds_cpus(server) ? (int32_t)job->shape->cpus : 0;
    launch->time = job->shape->limit;
    launch->warn_signal = request->signal.number;
    launch->warn_before = request->signal.before;
}

bool launch_send(Server *server, const Record *job, bool is_end_command, Order *order,
                 GError **error)
{
    g_auto(LoadedRequest) loaded = {0};
    if (!request_load(server->loader, job->ref.id, &loaded, error) ||
        !instance_runs_as(server, (uid_t)loaded.stored->uid, error))
        return false;
    const Request *request = loaded.request;
    g_autoptr(GString) arguments = make_arguments(request, is_end_command);
    g_autoptr(GString) environment = make_environment(request, job, is_end_command);
    size_t attempt = record_attempt_count(job);
    bool has_files = job->array.count == 0; /* not so the end command of an array */
    g_autofree char *output =
        has_files ? launch_output_path(request, request->output, job->ref, attempt) : NULL;
    g_autofree char *errors = has_files && request->error
                                  ? launch_output_path(request, request->error, job->ref, attempt)
                                  : NULL;
    g_autofree char *image = request->image && !is_end_command
                                 ? g_canonicalize_filename(request->image, request->directory)
                                 : NULL;
    order->launch = (Launch){
        .in_order = order->launch.in_order,
        .arguments = {arguments->str, arguments->len},
        .environment = {environment->str, environment->len},
        .directory = request->directory,
        .output = output,
        .errors = errors,
        .image = image,
        .prologue = is_end_command ? NULL : request->prologue,
        .uid = (uint32_t)loaded.stored->uid,
        .gid = (uint32_t)loaded.stored->gid,
        .umask = (uint32_t)request->umask,
        .private_output = server->instance->is_system,
        .mem = job->shape->mem > 0 ? job->shape->mem : NO_LIMIT,
        .time = END_COMMAND_LIMIT,
        .grace = server->settings->kill_grace,
    };
    set_rlimits(&order->launch, request->rlimits);
    if (!is_end_command)
        set_work(server, &order->launch, request, job);
    return node_send(server->node, order, error);
}
