#include "runner/spawn.h"

#include "runner/cpus.h"
#include "runner/image.h"
#include "runner/system.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* All but spawn_start() runs in the child, which ends in exec or _exit and so frees nothing. */

static bool become_user(const Launch *launch, GError **error)
{
    if (launch->uid == geteuid() && (launch->uid != 0 || launch->gid == getegid()))
        return true;
    const struct passwd *user = getpwuid(launch->uid);
    if ((user ? initgroups(user->pw_name, launch->gid) : setgroups(0, nullptr)) < 0 ||
        setgid(launch->gid) < 0 || setuid(launch->uid) < 0 ||
        getuid() != launch->uid) /* -1 would mean "leave it as it is" */
        return fail_errno(error, "cannot become user %u", launch->uid);
    return true;
}

/* Failures here are the node's. */
static bool take_place(const Spawn *spawn, GError **error)
{
    const Launch *launch = spawn->launch;
    setsid();
    if (!cgroup_enter(spawn->group, error) ||
        (*launch->cpu_list && !cpus_bind(0, launch->cpu_list, error)) ||
        !become_user(launch, error))
        return false;
    return !spawn->script || access(spawn->script, R_OK) == 0 ||
           fail_errno(error, "user %u cannot read the script's copy %s", launch->uid,
                      spawn->script);
}

static bool redirect(int stream, const char *path, mode_t mode, GError **error)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
    int fd = open(path, flags, mode);
    if (fd < 0 && errno == ENOENT) {
        g_autofree char *folder = g_path_get_dirname(path);
        if (g_mkdir_with_parents(folder, 0777) == 0)
            fd = open(path, flags, mode);
    }
    if (fd >= 0 && dup2(fd, stream) >= 0)
        return true;
    int cause = errno;
    g_autofree char *whole = g_canonicalize_filename(path, nullptr);
    errno = cause;
    return fail_errno(error, "cannot write the output %s", whole);
}

static bool open_files(const Launch *launch, GError **error)
{
    mode_t mode = launch->private_output ? 0600 : 0666;
    umask(launch->umask);
    if (chdir(launch->directory) < 0)
        return fail_errno(error, "cannot enter the directory %s", launch->directory);
    /* First, so that a path like /dev/stderr cannot name the runner's log. */
    dup2(STDIN_FILENO, STDERR_FILENO);
    if (*launch->output && !redirect(STDOUT_FILENO, launch->output, mode, error))
        return false;
    dup2(STDOUT_FILENO, STDERR_FILENO);
    return !*launch->errors || redirect(STDERR_FILENO, launch->errors, mode, error);
}

static void append_strings(GPtrArray *list, Bytes strings)
{
    for (size_t at = 0; at < strings.size; at += strlen(strings.data + at) + 1)
        g_ptr_array_add(list, (char *)strings.data + at);
}

static guint name_hash(const void *variable)
{
    guint hash = 5381;
    for (const char *at = variable; *at && *at != '='; at++)
        hash = hash * 33 + (guchar)*at;
    return hash;
}

static gboolean name_equal(const void *one, const void *other)
{
    return strncmp(one, other, strcspn(one, "=") + 1) == 0;
}

static char **make_environment(const Spawn *spawn)
{
    GPtrArray *all = g_ptr_array_new();
    append_strings(all, spawn->launch->environment);
    g_ptr_array_add(all, g_strconcat("CUDA_VISIBLE_DEVICES=", spawn->launch->gpus, nullptr));
    g_ptr_array_add(all, (char *)spawn->tag);
    g_ptr_array_add(all, nullptr);

    /* Keeps the last of each name, packed towards the end. */
    GHashTable *seen = g_hash_table_new(name_hash, name_equal);
    char **variables = (char **)all->pdata;
    guint first = all->len - 1;
    for (guint i = first; i-- > 0;)
        if (g_hash_table_add(seen, variables[i]))
            variables[--first] = variables[i];
    return variables + first;
}

/* Reads "#!" as the kernel does. Naming the interpreter ourselves works where the copy lies on a
 * noexec mount, and lets a failure name what is missing. */
static void append_interpreter(GPtrArray *argv, Bytes script)
{
    const char *end = memchr(script.data, '\n', script.size);
    char *line = g_strndup(script.data, end ? (size_t)(end - script.data) : script.size);
    char *program = g_str_has_prefix(line, "#!") ? g_strstrip(line + 2) : "";
    g_ptr_array_add(argv, *program ? program : "/bin/sh");
    char *gap = strpbrk(program, " \t");
    if (gap) {
        *gap = '\0';
        g_ptr_array_add(argv, g_strchug(gap + 1));
    }
}

/* Not sh, which would drop the functions that a submitter's bash has exported. */
static void append_prologue(GPtrArray *argv, const char *prologue)
{
    g_ptr_array_add(argv, "/bin/bash");
    g_ptr_array_add(argv, "-c");
    g_ptr_array_add(argv, g_strconcat(prologue, "\nexec -- \"$@\"", nullptr));
    g_ptr_array_add(argv, "rota");
}

static char **make_command(const Spawn *spawn, GError **error)
{
    const Launch *launch = spawn->launch;
    GPtrArray *argv = g_ptr_array_new();
    if (*launch->image && !image_command(launch, spawn->script, argv, error))
        return nullptr;
    if (*launch->prologue)
        append_prologue(argv, launch->prologue);
    if (spawn->script)
        append_interpreter(argv, launch->script);
    guint first = argv->len;
    append_strings(argv, launch->arguments);
    if (argv->len == first)
        g_ptr_array_add(argv, "");
    if (spawn->script)
        argv->pdata[first] = *launch->image ? IMAGE_SCRIPT : (char *)spawn->script;
    g_ptr_array_add(argv, nullptr);
    return (char **)argv->pdata;
}

static void apply_limits(const Launch *launch)
{
    for (int i = 0; i < launch->limit_count; i++) {
        const ResourceLimit *asked = &launch->limits[i];
        struct rlimit limit;
        if (getrlimit(asked->resource, &limit) < 0)
            continue;
        limit.rlim_max = MIN(limit.rlim_max, asked->hard);
        limit.rlim_cur = MIN(limit.rlim_max, asked->soft);
        setrlimit(asked->resource, &limit);
    }
}

/* Returns only on failure, with the exit code for it. */
static int32_t execute(const Spawn *spawn, GError **error)
{
    char **argv = make_command(spawn, error);
    if (!argv)
        return -1;
    environ = make_environment(spawn); /* execvp() searches this one's PATH */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    apply_limits(spawn->launch);
    execvp(argv[0], argv);
    int32_t exit_code = errno == ENOENT ? 127 : 126;
    if (errno == ENOENT && !strchr(argv[0], '/'))
        set_error(error, ROTA_ERROR_NOT_FOUND, "cannot run %s: not found in the job's PATH",
                  argv[0]);
    else
        fail_errno(error, "cannot run %s", argv[0]);
    return exit_code;
}

[[noreturn]] static void run_child(const Spawn *spawn, int verdict)
{
    GError *error = nullptr;
    SpawnFailure failure = {.node_fault = !take_place(spawn, &error), .exit_code = -1};
    if (!failure.node_fault && open_files(spawn->launch, &error)) {
        failure.exit_code = execute(spawn, &error);
        dprintf(STDERR_FILENO, "rota: %s\n", error->message); /* where its owner looks first */
    }
    g_strlcpy(failure.text, error->message, sizeof failure.text);
    _exit(write(verdict, &failure, sizeof failure) < 0 ? 126 : 127);
}

pid_t spawn_start(const Spawn *spawn, int *verdict, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
        fail_errno(error, "cannot start a process");
        return -1;
    }
    pid_t pid = cgroup_fork(spawn->group);
    if (pid == 0) {
        close_all_but(ends[1], ends[1]); /* or /proc/self/fd would lead to the keeper's files */
        run_child(spawn, ends[1]);
    }
    if (pid < 0) {
        fail_errno(error, "cannot start a process");
        close(ends[0]);
    } else {
        *verdict = ends[0];
    }
    close(ends[1]);
    return pid;
}
