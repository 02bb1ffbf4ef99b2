/* rotad - the daemon of one instance. */
#include "protocol/socket.h"
#include "server/log.h"
#include "server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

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
    g_autofree char *path = g_build_filename(instance->state, "lock", NULL);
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
static int detach(void)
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
    if (log < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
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

static char *runner_beside_us(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    g_autofree char *folder = self ? g_path_get_dirname(self) : NULL;
    return folder ? g_build_filename(folder, "rota-runner", NULL) : NULL;
}

static bool serve(const Instance *instance, int *parent, GError **error)
{
    bool has_rival = false;
    if (!make_folders(instance, error) || !take_lock(instance, &has_rival, error))
        return false;
    if (has_rival)
        return *parent >= 0 ||
               fail(error, ROTA_ERROR_REFUSED, "%s has a daemon already", instance->folder);
    g_autofree char *runner = runner_beside_us(error);
    if (!runner || (*parent >= 0 && !write_to_log(instance, error)))
        return false;
    g_autoptr(Server) server = server_new(instance, instance->is_system ? NULL : runner, error);
    if (!server)
        return false;
    log_line("rotad " ROTA_VERSION " is serving %s, as process %d", instance->folder, getpid());
    g_autoptr(GPtrArray) warnings = server_warnings(server);
    for (guint i = 0; i < warnings->len; i++)
        log_line("warning: %s", (const char *)warnings->pdata[i]);
    tell_parent(parent, "");
    server_run(server);
    log_line("stopped");
    return true;
}

/* A write that cannot be made must fail and not kill, and each client takes a descriptor. */
static bool prepare_process(GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return chdir("/") == 0 || fail_at(error, "/");
}

int main(int argc, char **argv)
{
    gboolean detaches = false, is_system = false;
    const GOptionEntry entries[] = {
        {"detach", 0, 0, G_OPTION_ARG_NONE, &detaches,
         "Go into the background, log to a file, and return once a daemon is listening", NULL},
        {"system", 0, 0, G_OPTION_ARG_NONE, &is_system,
         "Serve every user, through a rota-runner that root has started", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "The daemon of rota. `rota` starts a personal one by "
                                          "itself; ROTA_HOME chooses the instance.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1) {
        g_printerr("rotad: %s\n", error ? error->message : "it takes only options; see --help");
        return 2;
    }
    g_autoptr(Instance) instance = is_system ? instance_for_system() : instance_find();
    int parent = detaches ? detach() : -1;
    bool succeeded = prepare_process(&error) && serve(instance, &parent, &error);
    if (!succeeded && parent < 0)
        g_printerr("rotad: %s\n", error->message);
    tell_parent(&parent, succeeded ? "" : error->message);
    return !succeeded;
}
