/* step.c - a process here for each task. One that belongs on another node becomes `rota exec`. */
#include "compat/slurm/step.h"

#include "cli/output.h"
#include "model/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SIGNAL = 128 };

typedef struct {
    const Invocation *call;
    const ForeignJob *asked;
    const Seating *seating;
    guint rank, local_rank, node_rank; /* of the task that is being started */
} Step;

static void set_number(const char *variable, int64_t number)
{
    g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, number);
    g_setenv(variable, digits, TRUE);
}

static const char *node_of(const Step *step, guint rank)
{
    return step->seating->nodes[g_array_index(step->seating->seats, guint, rank)];
}

/* --export leaves a task the schedulers' own variables, whatever it says. */
static void set_exports(const ForeignJob *asked)
{
    g_auto(GStrv) wanted = foreign_environment(asked);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; wanted && *name; name++)
        if (!g_regex_match_simple("^(SLURM|ROTA_|CUDA_VISIBLE_DEVICES)", *name, G_REGEX_RAW, 0))
            g_unsetenv(*name);
    for (char **variable = wanted; wanted && *variable; variable++) {
        char *value = *variable;
        const char *name = strsep(&value, "=");
        g_setenv(name, value ? value : "", TRUE);
    }
}

static void set_step_variables(const Step *step)
{
    const GArray *seats = step->seating->seats;
    g_autoptr(GString) hosts = g_string_new(nullptr);
    g_autoptr(GString) counts = g_string_new(nullptr);
    guint nodes = 0;
    for (guint rank = 0, first = 0; rank < seats->len; rank++) {
        if (rank + 1 < seats->len && node_of(step, rank + 1) == node_of(step, rank))
            continue;
        append_listed(hosts, foreign_host(node_of(step, rank)));
        g_string_append_printf(counts, "%s%u", nodes++ ? "," : "", rank + 1 - first);
        first = rank + 1;
    }
    g_setenv("SLURM_STEP_NODELIST", hosts->str, TRUE);
    g_setenv("SLURM_STEP_TASKS_PER_NODE", counts->str, TRUE);
    g_setenv("SLURM_TASKS_PER_NODE", counts->str, TRUE);
    set_number("SLURM_STEP_NUM_NODES", nodes);
    set_number("SLURM_NNODES", nodes);
    set_number("SLURM_STEP_NUM_TASKS", seats->len);
    set_number("SLURM_NTASKS", seats->len);
    set_number("SLURM_NPROCS", seats->len);
    /* Steps are not counted, but programs use the id to keep their files apart. */
    set_number("SLURM_STEP_ID", getpid());
    set_number("SLURM_STEPID", getpid());
    if (step->asked->cpus_per_task)
        set_number("SLURM_CPUS_PER_TASK", step->asked->cpus_per_task);
}

static void set_task_variables(const Step *step)
{
    set_number("SLURM_PROCID", step->rank);
    set_number("SLURM_LOCALID", step->local_rank);
    set_number("SLURM_NODEID", step->node_rank);
    g_setenv("SLURMD_NODENAME", foreign_host(node_of(step, step->rank)), TRUE);
}

/* ---- A task's streams ---- */

static gboolean fill_placeholder(const GMatchInfo *match, GString *path, void *)
{
    static const char letters[] = "jJAaxuNnts";
    static const char *const variables[] = {
        "SLURM_JOB_ID",   "SLURM_JOB_ID",    "ROTA_JOB_ID",  "ROTA_ARRAY_INDEX", "ROTA_JOB_NAME",
        "SLURM_JOB_USER", "SLURMD_NODENAME", "SLURM_NODEID", "SLURM_PROCID",     "SLURM_STEP_ID"};
    g_autofree char *width = g_match_info_fetch(match, 1);
    g_autofree char *letter = g_match_info_fetch(match, 2);
    const char *value =
        *letter == '%' ? "%" : g_getenv(variables[strchr(letters, *letter) - letters]);
    for (size_t length = value ? strlen(value) : 0; length < g_ascii_strtoull(width, nullptr, 10);
         length++)
        g_string_append_c(path, '0');
    g_string_append(path, value ? value : "");
    if (*letter == 'J')
        g_string_append_printf(path, ".%s", g_getenv("SLURM_STEP_ID"));
    return FALSE;
}

static bool redirect(int fd, const char *pattern, int flags, GError **error)
{
    g_autoptr(GRegex) placeholder =
        g_regex_new("%([0-9]?)([jJAaxuNnts%])", G_REGEX_RAW, 0, nullptr);
    g_autofree char *path =
        g_regex_replace_eval(placeholder, g_str_equal(pattern, "none") ? "/dev/null" : pattern, -1,
                             0, 0, fill_placeholder, nullptr, nullptr);
    int opened = open(path, flags | O_CLOEXEC, 0666);
    if (opened < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "cannot open %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        dup2(opened, fd);
    return close(opened) == 0;
}

/* Before any task starts, since several may share a file. */
static bool empty_files(const Step *step, GError **error)
{
    const ForeignJob *asked = step->asked;
    int flags = O_WRONLY | O_CREAT | (asked->appends ? 0 : O_TRUNC);
    return (!asked->output || redirect(-1, asked->output, flags, error)) &&
           (!asked->error || redirect(-1, asked->error, flags, error));
}

static bool open_streams(const Step *step, GError **error)
{
    const ForeignJob *asked = step->asked;
    const char *errors = asked->error ? asked->error : asked->output;
    const char *input =
        asked->input && !g_str_equal(asked->input, "all") && !g_str_equal(asked->input, "0")
            ? asked->input
        : step->rank > 0 ? "none"
                         : nullptr;
    return (!input || redirect(STDIN_FILENO, input, O_RDONLY, error)) &&
           (!asked->output || redirect(STDOUT_FILENO, asked->output, O_WRONLY | O_APPEND, error)) &&
           (!errors || redirect(STDERR_FILENO, errors, O_WRONLY | O_APPEND, error));
}

/* Puts a process between `fd` and what it led to, which writes the task's rank before each line. */
static bool add_labels(const Step *step, int fd, GError **error)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "cannot label the output: %s", g_strerror(errno));
    if (child > 0)
        return dup2(ends[1], fd) >= 0;
    dup2(ends[0], STDIN_FILENO);
    dup2(fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO);
    signal(SIGTERM, SIG_IGN); /* so that a task's last words get out */
    int width = snprintf(nullptr, 0, "%u", step->seating->seats->len - 1);
    char *line = nullptr;
    size_t size = 0;
    for (ssize_t length; (length = getline(&line, &size, stdin)) > 0; fflush(stdout)) {
        printf("%*u: ", width, step->rank);
        fwrite(line, 1, (size_t)length, stdout);
        if (line[length - 1] != '\n')
            putchar('\n');
    }
    _exit(0);
}

/* ---- Tasks ---- */

static char **task_command(const Step *step)
{
    const char *node = node_of(step, step->rank);
    if (g_str_equal(node, g_getenv("ROTA_NODE") ? g_getenv("ROTA_NODE") : LOCAL_NODE))
        return g_strdupv(step->call->operands);
    g_autofree char *self = g_file_read_link("/proc/self/exe", nullptr);
    g_autofree char *rota = g_canonicalize_filename("../rota", self);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, rota, "exec", "--on", node, "--", nullptr);
    g_strv_builder_addv(words, (const char **)step->call->operands);
    return g_strv_builder_end(words);
}

[[noreturn]] static void become_task(const Step *step)
{
    g_autoptr(GError) error = nullptr;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (!open_streams(step, &error) ||
        (has_switch(step->call, "label") &&
         !(add_labels(step, STDOUT_FILENO, &error) && add_labels(step, STDERR_FILENO, &error)))) {
        say("error: %s", error ? error->message : g_strerror(errno));
        _exit(1);
    }
    char **command = task_command(step);
    execvp(*command, command);
    int cause = errno;
    say("error: execve(): %s: %s", *command, g_strerror(cause));
    _exit(cause);
}

static void turn_to(Step *step, guint rank)
{
    bool is_next_node = rank > 0 && node_of(step, rank) != node_of(step, rank - 1);
    step->local_rank = rank == 0 || is_next_node ? 0 : step->local_rank + 1;
    step->node_rank = rank == 0 ? 0 : step->node_rank + is_next_node;
    step->rank = rank;
    set_task_variables(step);
}

static void end_tasks(const GArray *pids)
{
    for (guint rank = 0; rank < pids->len; rank++)
        if (g_array_index(pids, pid_t, rank) > 0)
            kill(g_array_index(pids, pid_t, rank), SIGTERM);
}

static int await_tasks(const Step *step, GArray *pids)
{
    const Given *kills = switches_find(&step->call->switches, "kill-on-bad-exit");
    int highest = 0;
    for (guint rank, left = pids->len; left > 0;) {
        int outcome;
        pid_t pid = wait(&outcome);
        for (rank = 0; rank < pids->len && g_array_index(pids, pid_t, rank) != pid;)
            rank++;
        if (rank == pids->len)
            continue;
        left--;
        g_array_index(pids, pid_t, rank) = 0;
        const char *host = foreign_host(node_of(step, rank));
        if (WIFSIGNALED(outcome))
            say("error: %s: task %u: %s", host, rank, g_strsignal(WTERMSIG(outcome)));
        else if (outcome != 0)
            say("error: %s: task %u: Exited with exit code %d", host, rank, WEXITSTATUS(outcome));
        if (outcome != 0 && kills && g_strcmp0(kills->value, "0") != 0)
            end_tasks(pids);
        highest = MAX(highest, WIFSIGNALED(outcome) ? EXIT_SIGNAL + WTERMSIG(outcome)
                                                    : WEXITSTATUS(outcome));
    }
    /* What is left are the processes that label, which we inherit. */
    while (has_switch(step->call, "label") && wait(nullptr) > 0)
        continue;
    return highest;
}

int step_run(const Invocation *call, const ForeignJob *asked, GError **error)
{
    g_auto(Seating) seating = {.lock = -1};
    if (!seating_make(&seating, call, asked, error)) {
        g_prefix_error(error, "Unable to create step for job %s: ", g_getenv("ROTA_JOB_ID"));
        return 1;
    }
    const char *directory = asked->request->directory;
    if (directory && chdir(directory) < 0)
        return !fail(error, ROTA_ERROR_SYSTEM, "cannot enter %s: %s", directory, g_strerror(errno));
    Step step = {call, asked, &seating};
    set_exports(asked);
    set_step_variables(&step);
    for (guint rank = 0; rank < seating.seats->len; rank++) {
        turn_to(&step, rank);
        if (!empty_files(&step, error))
            return 1;
    }
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, has_switch(call, "label"));
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint rank = 0; rank < seating.seats->len; rank++) {
        turn_to(&step, rank);
        pid_t pid = fork();
        if (pid < 0) /* those that have started get TERM as we exit */
            return !fail(error, ROTA_ERROR_SYSTEM, "cannot start task %u: %s", rank,
                         g_strerror(errno));
        if (pid == 0)
            become_task(&step);
        g_array_append_val(pids, pid);
    }
    return await_tasks(&step, pids);
}
