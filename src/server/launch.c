#include "server/launch.h"

#include "runner/wire.h"
#include "server/caller.h"
#include "server/node.h"
#include "server/values.h"

#include <inttypes.h>

constexpr Duration END_COMMAND_LIMIT = MINUTE;

/* Never inherited, even where the job has no value of its own. */
static const char *const own_variables[] = {
    "ROTA_JOB_ID=",    "ROTA_ARRAY_INDEX=", "ROTA_JOB_NAME=",     "ROTA_QUEUE=",
    "ROTA_ATTEMPT=",   "ROTA_CPUS=",        "ROTA_MEM=",          "ROTA_JOB_STATE=",
    "ROTA_EXIT_CODE=", "ROTA_NODES=",       "ROTA_HOSTFILE=",     "ROTA_NODE_RANK=",
    "ROTA_RANK=",      "ROTA_RANKS=",       "ROTA_RETRIES_USED=",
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
    g_autoptr(GString) path = append_expanded(g_string_new(nullptr), pattern, ref, attempt);
    return g_path_is_absolute(path->str) ? g_strdup(path->str)
                                         : g_build_filename(request->directory, path->str, nullptr);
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

static void add_variable(GString *variables, const char *prefix, const char *value)
{
    add_string(g_string_append(variables, prefix), value);
}

/* A launch while it is being put together. */
typedef struct {
    const Errand *errand;
    const Record *job;
    const Request *request;
    char *output, *errors;
    GString *arguments, *variables, *hosts;
} Draft;

/* The submitter's ROTA_HOME may be another machine's. A user's own instance needs none. */
static void add_home(const Draft *draft)
{
    const Node *node = draft->errand->node;
    const Instance *instance = node->server->instance;
    bool is_implied = node == node->server->node && !instance->is_system &&
                      !g_str_has_prefix(instance->settings, instance->folder);
    if (server_has_cluster(node->server))
        add_variable(draft->variables, "ROTA_HOME=", is_implied ? "" : node->folder);
}

/* Has Open MPI find the job's nodes, and reach them through `rota exec`. */
static void add_mpi_variables(const Draft *draft, const char *hosts)
{
    static const char *const fixed[] = {"plm=rsh", "ras=^slurm,tm", "plm_rsh_no_tree_spawn=1",
                                        "orte_keep_fqdn_hostnames=1"};
    g_autofree char *agent = g_strconcat(draft->errand->node->client, " exec --rsh", nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        add_variable(draft->variables, "OMPI_MCA_", fixed[i]);
    add_variable(draft->variables, "OMPI_MCA_plm_rsh_agent=", agent);
    add_variable(draft->variables, "OMPI_MCA_orte_default_hostfile=", hosts);
}

static void add_nodes(const Draft *draft)
{
    const Errand *errand = draft->errand;
    json_t *seats = record_last_attempt(draft->job)->seats;
    bool has_file = errand->role == ROLE_JOB && server_has_cluster(errand->node->server);
    g_string_append(draft->variables, "ROTA_NODES=");
    for (void *at = json_object_iter(seats); at; at = json_object_iter_next(seats, at)) {
        const char *name = json_object_iter_key(at);
        g_string_append_c(g_string_append(draft->variables, name),
                          json_object_iter_next(seats, at) ? ',' : '\0');
        for (int64_t cpu = 0; has_file && cpu < draft->job->shape->cpus; cpu++)
            g_string_append_c(g_string_append(draft->hosts, name), '\n');
    }
    add_number(draft->variables, "ROTA_NODE_RANK=", errand->rank);
    if (!has_file)
        return;
    g_autofree char *folder = g_build_filename(errand->node->folder, RUNNER_FOLDER, nullptr);
    g_autofree char *path = runner_hosts_path(folder, errand->attempt);
    add_variable(draft->variables, "ROTA_HOSTFILE=", path);
    if (draft->job->shape->nodes > 1)
        add_mpi_variables(draft, path);
}

static void add_variables(const Draft *draft)
{
    GString *variables = draft->variables;
    const Record *job = draft->job;
    Role role = draft->errand->role;
    g_autofree const char **inherited = environment_list(draft->request->environment);
    for (const char **variable = inherited; *variable; variable++)
        if (!is_own_variable(draft->request, *variable))
            add_string(variables, *variable);
    for (char **own = draft->request->variables; own && *own; own++)
        add_string(append_expanded(variables, *own, job->ref, record_attempt_count(job)), "");
    add_home(draft);
    add_variable(variables, "ROTA_NODE=", draft->errand->node->name);
    add_number(variables, "ROTA_JOB_ID=", (int64_t)job->ref.id);
    add_variable(variables, "ROTA_JOB_NAME=", job->name);
    add_variable(variables, "ROTA_QUEUE=", job->shape->queue);
    if (job->ref.index != NO_INDEX)
        add_number(variables, "ROTA_ARRAY_INDEX=", job->ref.index);
    if (role == ROLE_END_COMMAND) {
        add_variable(variables, "ROTA_JOB_STATE=", job_state_name(job->state));
        if (record_exit_code(job) >= 0)
            add_number(variables, "ROTA_EXIT_CODE=", record_exit_code(job));
    } else if (role != ROLE_READER) {
        add_number(variables, "ROTA_ATTEMPT=", (int64_t)record_attempt_count(job));
        add_number(variables, "ROTA_RETRIES_USED=", job->retries_used);
        add_number(variables, "ROTA_CPUS=", job->shape->cpus);
        if (job->shape->mem > 0)
            add_number(variables, "ROTA_MEM=", job->shape->mem);
        add_nodes(draft);
    }
}

static void add_arguments(const Draft *draft)
{
    const Request *request = draft->request;
    GString *words = draft->arguments;
    Role role = draft->errand->role;
    if (role == ROLE_HELPER || role == ROLE_READER) {
        add_string(words, draft->errand->node->client);
        add_string(words, "attend");
        if (role == ROLE_READER && draft->output)
            add_string(words, draft->output);
        if (role == ROLE_READER && draft->errors && g_strcmp0(draft->errors, draft->output) != 0)
            add_string(words, draft->errors);
    } else if (role == ROLE_END_COMMAND || request->shell) {
        g_autofree char *line =
            role == ROLE_JOB ? g_strjoinv(" ", request->command) : g_strdup(request->on_end);
        add_string(words, "/bin/sh");
        add_string(words, "-c");
        add_string(words, line);
    } else {
        if (request->script)
            add_string(words, "script");
        for (char **word = request->script ? request->arguments : request->command; word && *word;
             word++)
            add_string(words, *word);
    }
}

static void set_rlimits(Launch *launch, const Rlimits *rlimits)
{
    for (int32_t resource = 0; rlimits && resource < RLIM_NLIMITS; resource++)
        if (rlimits->given >> resource & 1)
            launch->limits[launch->limit_count++] =
                (ResourceLimit){resource, rlimits->soft[resource], RLIM_INFINITY};
}

/* A node that is set to have more cpus than there are binds no job. */
static void set_share(const Draft *draft, Launch *launch)
{
    const Node *node = draft->errand->node;
    const Shape *shape = draft->job->shape;
    bool binds = node->is_listed && server_node(node->server, node->index)->cpus <= node->info.cpus;
    launch->cpus = binds ? (int32_t)shape->cpus : 0;
    launch->time = shape->limit;
}

static void set_work(const Draft *draft, Launch *launch)
{
    const Request *request = draft->request;
    if (request->script)
        launch->script.data = g_bytes_get_data(request->script, &launch->script.size);
    launch->hosts = (Bytes){draft->hosts->str, draft->hosts->len};
    launch->in_order = draft->errand->in_order;
    launch->warn_signal = request->signal.number;
    launch->warn_before = request->signal.before;
}

static bool send_draft(const Draft *draft, const StoredRequest *stored, GError **error)
{
    const Errand *errand = draft->errand;
    const Request *request = draft->request;
    const Record *job = draft->job;
    const Server *server = errand->node->server;
    Role role = errand->role;
    bool has_seat = role == ROLE_JOB || role == ROLE_HELPER;
    bool writes = role == ROLE_JOB || role == ROLE_END_COMMAND;
    const json_t *seat =
        has_seat ? json_object_get(record_last_attempt(job)->seats, errand->node->name) : nullptr;
    g_autofree char *gpus = node_card_names(errand->node, (uint64_t)json_integer_value(seat));
    g_autofree char *image = request->image && role == ROLE_JOB
                                 ? g_canonicalize_filename(request->image, request->directory)
                                 : nullptr;
    Launch launch = {
        .arguments = {draft->arguments->str, draft->arguments->len},
        .environment = {draft->variables->str, draft->variables->len},
        .directory = role == ROLE_READER ? "/" : request->directory,
        .output = writes ? draft->output : nullptr,
        .errors = writes ? draft->errors : nullptr,
        .image = image,
        .prologue = role == ROLE_JOB ? request->prologue : nullptr,
        .gpus = gpus,
        .uid = (uint32_t)stored->uid,
        .gid = (uint32_t)stored->gid,
        .umask = (uint32_t)request->umask,
        .private_output = server->instance->is_system || is_scratch_file(draft->output),
        .mem = job->shape->mem > 0 && role != ROLE_READER ? job->shape->mem : NO_LIMIT,
        .time = role == ROLE_READER ? NO_LIMIT : END_COMMAND_LIMIT,
        .grace = server->settings->kill_grace,
    };
    set_rlimits(&launch, request->rlimits);
    if (has_seat)
        set_share(draft, &launch);
    if (role == ROLE_JOB)
        set_work(draft, &launch);
    return node_send(errand->node, &(Order){ORDER_LAUNCH, errand->attempt, launch}, error);
}

bool launch_send(const Errand *errand, const Record *job, GError **error)
{
    Server *server = errand->node->server;
    g_auto(LoadedRequest) loaded = {};
    if (!request_load(server->loader, job->ref.id, &loaded, error) ||
        !instance_runs_as(server, (uid_t)loaded.stored->uid, error))
        return false;
    const Request *request = loaded.request;
    size_t attempt = record_attempt_count(job);
    bool has_files = job->array.count == 0; /* not so the end command of an array */
    g_autofree char *output =
        has_files ? launch_output_path(request, request->output, job->ref, attempt) : nullptr;
    g_autofree char *errors = has_files && request->error
                                  ? launch_output_path(request, request->error, job->ref, attempt)
                                  : nullptr;
    g_autoptr(GString) arguments = g_string_new(nullptr), hosts = g_string_new(nullptr);
    g_autoptr(GString) variables = g_string_sized_new(4096);
    Draft draft = {errand, job, request, output, errors, arguments, variables, hosts};
    add_arguments(&draft);
    add_variables(&draft);
    return send_draft(&draft, loaded.stored, error);
}
