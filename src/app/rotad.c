/* rotad - the daemon of one instance, or the agent of one node. */
#include "cluster/agent.h"
#include "cluster/controller.h"
#include "cluster/setup.h"
#include "cluster/standby.h"
#include "compat/aws/aws.h"
#include "protocol/socket.h"
#include "server/log.h"
#include "server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <mimalloc.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#if MI_MALLOC_VERSION < 211
#define PURGE_DELAY mi_option_decommit_delay
#else
#define PURGE_DELAY mi_option_purge_delay
#endif

enum { RIVAL_PAUSE_US = 10000 };

static bool fail_at(GError **error, const char *path)
{
    return fail(error, ROTA_ERROR_SYSTEM, "%s: %s", path, g_strerror(errno));
}

static bool make_folders(const Instance *instance, GError **error)
{
    umask(022);
    if (g_mkdir_with_parents(instance->folder, instance->is_system ? 0755 : 0700) < 0)
        return fail_at(error, instance->folder);
    if (instance->is_system && !g_file_test(instance->system_mark, G_FILE_TEST_EXISTS) &&
        !g_file_set_contents(instance->system_mark, "", 0, error))
        return false;
    umask(077);
    struct stat state;
    if (g_mkdir_with_parents(instance->state, 0700) < 0 || stat(instance->state, &state) < 0)
        return fail_at(error, instance->state);
    return state.st_uid == getuid() ||
           fail(error, ROTA_ERROR_DENIED, "%s belongs to user %u, who alone may start its daemon",
                instance->state, state.st_uid);
}

/* The lock lasts as long as the process. Whoever has it may be starting or stopping, so this waits
 * until it is ours or the other is listening. */
static bool take_lock(const Instance *instance, bool *has_rival, GError **error)
{
    g_autofree char *path = g_build_filename(instance->state, "lock", nullptr);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return fail_at(error, path);
        int rival = socket_connect(instance->socket);
        if ((*has_rival = rival >= 0)) {
            close(rival);
            return true;
        }
        g_usleep(RIVAL_PAUSE_US);
    }
    return lock >= 0 || fail_at(error, path);
}

/* Returns in a child, with a pipe for one message: empty once it listens, else why it does not.
 * The parent passes that on, and exits. */
static int detach()
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        perror("rotad: cannot fork");
        _exit(1);
    }
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        setsid();
        return ends[1];
    }
    char message[PIPE_BUF + 1] = "";
    bool has_answered = TEMP_FAILURE_RETRY(read(ends[0], message, PIPE_BUF)) > 0;
    if (*message || !has_answered)
        fprintf(stderr, "rotad: %s\n", has_answered ? message : "it crashed; see rotad.log");
    _exit(*message || !has_answered);
}

static bool write_to_log(const Instance *instance, GError **error)
{
    int log = open(instance->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (log < 0 || null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0)
        return fail_at(error, instance->log);
    close(log);
    close(null);
    return true;
}

static void tell_parent(int *parent, const char *message)
{
    if (*parent >= 0 && write(*parent, message, MIN(strlen(message) + 1, PIPE_BUF)) > 0)
        close(*parent);
    *parent = -1;
}

static void tell_parent_all_is_well(void *parent)
{
    tell_parent(parent, "");
}

/* Nothing in memory can be trusted once the lead has gone, so the process starts afresh. */
static void begin_again(const char *why)
{
    g_autoptr(Instance) instance = instance_find();
    log_line("the connection to PostgreSQL was lost: %s", why);
    g_autofree char *program = program_beside_us("rotad", nullptr);
    if (program)
        execl(program, program, instance->is_system ? "--system" : nullptr, nullptr);
    _exit(1);
}

static bool control(const Instance *instance, const char *runner, int *parent, GError **error)
{
    if (instance->is_agent)
        return fail(error, ROTA_ERROR_REFUSED, "%s is a node of a cluster: run `rotad agent`",
                    instance->folder);
    g_autoptr(Settings) settings = server_preview_settings(instance, nullptr);
    g_autoptr(Lead) lead =
        settings && settings->store ? lead_new(settings->store, begin_again) : nullptr;
    if (lead && !stand_by(instance, lead, tell_parent_all_is_well, parent, error))
        return !*error;
    g_autoptr(Server) server = server_new(instance, runner, lead, error);
    g_autoptr(Controller) controller = server ? controller_new(server, error) : nullptr;
    if (*error)
        return false;
    server_set_front_end(server, aws_serve);
    log_line("rotad " ROTA_VERSION " is serving %s, as process %d", instance->folder, getpid());
    g_autoptr(GPtrArray) warnings = server_warnings(server);
    for (guint i = 0; i < warnings->len; i++)
        log_line("warning: %s", (const char *)warnings->pdata[i]);
    tell_parent(parent, "");
    server_run(server);
    return true;
}

static bool be_agent(const Instance *instance, AgentOptions options, int *parent, GError **error)
{
    g_autoptr(Agent) agent = agent_new(instance, &options, error);
    if (!agent)
        return false;
    log_line("rotad " ROTA_VERSION " is the agent of %s, as process %d", instance->folder,
             getpid());
    tell_parent(parent, "");
    agent_run(agent);
    return true;
}

/* `agent` is null for a daemon. */
static bool serve(const Instance *instance, AgentOptions *agent, int *parent, GError **error)
{
    bool has_rival = false;
    if (!make_folders(instance, error) || !take_lock(instance, &has_rival, error))
        return false;
    if (has_rival)
        return (*parent >= 0 && (agent != nullptr) == instance->is_agent) ||
               fail(error, ROTA_ERROR_REFUSED, "%s has a daemon already", instance->folder);
    g_autofree char *runner = program_beside_us("rota-runner", error);
    if (!runner || (*parent >= 0 && !write_to_log(instance, error)))
        return false;
    const char *own_runner = instance->is_system ? nullptr : runner;
    if (agent)
        agent->runner = own_runner;
    if (!(agent ? be_agent(instance, *agent, parent, error)
                : control(instance, own_runner, parent, error)))
        return false;
    log_line("stopped");
    return true;
}

static bool set_up(const Instance *instance, GError **error)
{
    if (!make_folders(instance, error) || !setup_cluster(instance, error))
        return false;
    g_print("Start NATS, or have it read its settings again with SIGHUP:\n"
            "  nats-server -c %s/nats.conf\n"
            "Copy each node its own file of %s/nodes, and there run:\n"
            "  rotad agent NAME.json --detach\n",
            instance->cluster, instance->cluster);
    return true;
}

/* A write that cannot be made must fail and not kill, and each client takes a descriptor. */
static bool prepare_process(GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    mi_option_set(PURGE_DELAY, 0); /* or an idle daemon keeps all that its last batch needed */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* counting its memory takes a lock each time */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return chdir("/") == 0 || fail_at(error, "/");
}

typedef struct {
    gboolean detaches, is_system;
    bool is_agent, is_init;
    char *credential;
    Duration lifetime;
} Options;

static bool parse_options(int argc, char **argv, Options *options, GError **error)
{
    g_autofree char *lifetime = nullptr;
    const GOptionEntry entries[] = {
        {"detach", 0, 0, G_OPTION_ARG_NONE, &options->detaches,
         "Go into the background, log to a file, and return once a daemon is listening", nullptr},
        {"system", 0, 0, G_OPTION_ARG_NONE, &options->is_system,
         "Serve every user, through a rota-runner that root has started", nullptr},
        {"for", 0, 0, G_OPTION_ARG_STRING, &lifetime,
         "As an agent, leave after so long, and take no job that could run past that", "DURATION"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[agent [CREDENTIAL]]");
    g_option_context_set_summary(
        context,
        "The daemon of rota. `rota` starts a personal one by itself; ROTA_HOME chooses the "
        "instance.\nAs `rotad agent` it makes this machine a node of a cluster. It keeps "
        "the credential\nthat it is first given.");
    g_option_context_add_main_entries(context, entries, nullptr);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    options->is_agent = argc > 1 && g_str_equal(argv[1], "agent");
    options->is_init = argc > 1 && g_str_equal(argv[1], "init");
    int known = 1 + options->is_init + 2 * options->is_agent;
    if (argc > known)
        return fail(error, ROTA_ERROR_INVALID, "did not expect '%s'; see --help", argv[known]);
    if (lifetime && !options->is_agent)
        return fail(error, ROTA_ERROR_INVALID, "--for goes with `rotad agent`");
    options->credential = argc > 2 ? g_canonicalize_filename(argv[2], nullptr) : nullptr;
    return !lifetime || duration_parse(lifetime, &options->lifetime, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    Options options = {.lifetime = NO_LIMIT};
    bool is_understood = parse_options(argc, argv, &options, &error);
    g_autofree char *credential = options.credential;
    if (!is_understood) {
        g_printerr("rotad: %s\n", error->message);
        return 2;
    }
    AgentOptions agent = {.credential = credential, .lifetime = options.lifetime};
    g_autoptr(Instance) instance = options.is_system ? instance_for_system() : instance_find();
    const char *home = g_getenv("ROTA_HOME");
    if (home && *home) /* it may be relative, and begin_again() reads it from another directory */
        g_setenv("ROTA_HOME", instance->folder, TRUE);
    int parent = options.detaches ? detach() : -1;
    bool succeeded =
        options.is_init ? set_up(instance, &error)
                        : prepare_process(&error) &&
                              serve(instance, options.is_agent ? &agent : nullptr, &parent, &error);
    if (!succeeded && parent < 0)
        g_printerr("rotad: %s\n", error->message);
    tell_parent(&parent, succeeded ? "" : error->message);
    return !succeeded;
}
