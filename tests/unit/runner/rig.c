#include "rig.h"

#include "runner/system.h"

#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (60 * SECOND)

static void pause_within(Time began)
{
    g_assert_cmpint(elapsed_now() - began, <, PATIENCE);
    g_usleep(5000);
}

const char *built(const char *variable)
{
    const char *path = g_getenv(variable);
    if (!path)
        g_error("%s is not set; run this through meson test", variable);
    return path;
}

Rig *rig_new(const char *cgroups)
{
    Rig *rig = g_new0(Rig, 1);
    g_autofree char *folder = g_dir_make_tmp("rota-runner-XXXXXX", nullptr);
    rig->folder = realpath(folder, nullptr);
    g_assert_cmpint(chmod(folder, 0755), ==, 0);
    rig->cgroups = cgroups;
    rig->environment = g_environ_setenv(g_get_environ(), "ONLY_THE_RUNNERS", "1", true);
    rig->runner_uid = geteuid();
    rig->gpus = g_string_new("");
    return rig;
}

Rig *rig_started(const char *cgroups)
{
    Rig *rig = rig_new(cgroups);
    rig_start_runner(rig);
    return rig;
}

/* With bad habits, none of which may reach a job. */
[[noreturn]] static void exec_runner(const Rig *rig)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    dup2(STDERR_FILENO, 99);
    if (rig->open_files > 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){rig->open_files, rig->open_files});
    int program = open(built("ROTA_RUNNER"), O_RDONLY); /* another user may not get to it */
    if (rig->runner_uid != geteuid() &&
        (setgroups(0, nullptr) < 0 || setgid(rig->runner_uid) < 0 || setuid(rig->runner_uid) < 0))
        _exit(126);
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* for a test that fails */
    const char *argv[] = {"rota-runner", "--cgroups", rig->cgroups, rig->folder, nullptr};
    fexecve(program, (char **)argv, rig->environment);
    _exit(127);
}

void rig_start_runner(Rig *rig)
{
    rig->runner = fork();
    if (rig->runner == 0)
        exec_runner(rig);
    rig_connect(rig, nullptr);
}

int rig_stop_runner(Rig *rig, int signal)
{
    int status;
    kill(rig->runner, signal);
    g_assert_cmpint(waitpid(rig->runner, &status, 0), ==, rig->runner);
    rig->runner = 0;
    rig_disconnect(rig);
    return status;
}

static void set_text(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

static void take_report(const Report *report, void *data)
{
    Rig *rig = data;
    Fate *fate = &rig->fates[report->attempt];
    g_assert_false(fate->ended);
    if (report->kind == REPORT_GPU) {
        g_string_append_printf(rig->gpus, "%s|%s|%s\n", report->gpu.uuid, report->gpu.name,
                               size_text(report->gpu.mem).text);
    } else if (report->kind == REPORT_KNOWN) {
        fate->known = true;
    } else if (report->kind == REPORT_READY) {
        set_text(&rig->incarnation, report->node.incarnation);
        set_text(&rig->memory_by, report->node.memory_by);
        set_text(&rig->cpus_by, report->node.cpus_by);
        set_text(&rig->kill_by, report->node.kill_by);
        rig->cpus = report->node.cpus;
        rig->ready = true;
    } else if (report->kind == REPORT_STARTED) {
        fate->starts++;
        fate->start_rank = ++rig->starts;
        fate->started_at = report->at;
        fate->pid = report->pid;
    } else if (report->kind == REPORT_STUCK) {
        fate->stuck = true;
        fate->stuck_pid = report->pid;
    } else {
        fate->ended = true;
        fate->ended_at = report->at;
        fate->outcome = report->outcome;
    }
    g_strlcpy(fate->text, report->text, sizeof fate->text);
}

static void exchange(Rig *rig)
{
    struct pollfd event = {.fd = runner_link_fd(rig->link), .events = POLLIN};
    if (runner_link_flush(rig->link))
        event.events |= POLLOUT;
    g_assert_cmpint(poll(&event, 1, PATIENCE), ==, 1);
    g_autoptr(GError) error = nullptr;
    runner_link_receive(rig->link, take_report, rig, &error);
    g_assert_no_error(error);
}

void rig_until(Rig *rig, const bool *flag)
{
    while (!*flag)
        exchange(rig);
}

void rig_connect(Rig *rig, const char *program)
{
    uid_t own = geteuid();
    g_assert_cmpint(seteuid(rig->runner_uid), ==, 0);
    for (Time began = elapsed_now();
         !(rig->link = runner_link_open(rig->folder, program, nullptr));)
        pause_within(began);
    g_assert_cmpint(seteuid(own), ==, 0);
    rig->ready = false;
    memset(rig->fates, 0, sizeof rig->fates);
    rig_until(rig, &rig->ready);
}

void rig_disconnect(Rig *rig)
{
    g_clear_pointer(&rig->link, runner_link_free);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void rig_remove_folder(const Rig *rig)
{
    nftw(rig->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

char **rig_cgroups(const Rig *rig)
{
    g_autoptr(GKeyFile) record = g_key_file_new();
    g_key_file_load_from_file(record, rig_path(rig, "runner/lock"), G_KEY_FILE_NONE, nullptr);
    return g_key_file_get_string_list(record, "runner 1", "cgroups", nullptr, nullptr);
}

void assert_all_removed(char **paths)
{
    for (char **path = paths; path && *path; path++)
        g_assert_cmpstr(g_file_test(*path, G_FILE_TEST_EXISTS) ? *path : nullptr, ==, nullptr);
}

void rig_free(Rig *rig)
{
    if (rig->runner)
        g_assert_cmpint(rig_stop_runner(rig, SIGTERM), ==, 0);
    rig_disconnect(rig);
    g_auto(GStrv) cgroups = rig_cgroups(rig);
    assert_all_removed(cgroups);
    rig_remove_folder(rig);
    g_free(rig->folder);
    g_strfreev(rig->environment);
    g_free(rig->incarnation);
    g_free(rig->memory_by);
    g_free(rig->cpus_by);
    g_free(rig->kill_by);
    g_string_free(rig->gpus, true);
    g_free(rig);
}

Launch rig_job(const Rig *rig, Bytes arguments)
{
    return (Launch){
        .arguments = arguments,
        .environment = STRINGS("PATH=/usr/bin:/bin"),
        .directory = rig->folder,
        .output = "out",
        .uid = rig->runner_uid,
        .gid = getegid(),
        .umask = 022,
        .mem = NO_LIMIT,
        .time = NO_LIMIT,
        .grace = HOUR,
    };
}

void rig_order(Rig *rig, Order order)
{
    g_assert_true(runner_link_send(rig->link, &order, nullptr));
    runner_link_flush(rig->link);
}

AttemptId rig_launch(Rig *rig, Launch launch)
{
    g_assert_cmpint(rig->last_id + 1, <, RIG_ATTEMPTS_MAX);
    rig_order(rig, (Order){ORDER_LAUNCH, ++rig->last_id, launch});
    return rig->last_id;
}

void rig_cancel(Rig *rig, AttemptId id)
{
    rig_order(rig, (Order){.kind = ORDER_CANCEL, .attempt = id});
}

void rig_forget(Rig *rig, AttemptId id)
{
    rig_order(rig, (Order){.kind = ORDER_FORGET, .attempt = id});
}

void rig_set_time(Rig *rig, AttemptId id, Duration time)
{
    rig_order(rig, (Order){ORDER_SET_TIME, id, {.time = time}});
}

const Fate *rig_await_start(Rig *rig, AttemptId id)
{
    const Fate *fate = &rig->fates[id];
    while (fate->starts == 0 && !fate->ended)
        exchange(rig);
    g_assert_cmpint(fate->starts, ==, 1);
    return fate;
}

const Fate *rig_await_end(Rig *rig, AttemptId id)
{
    rig_until(rig, &rig->fates[id].ended);
    return &rig->fates[id];
}

const Fate *rig_run(Rig *rig, Launch launch)
{
    return rig_await_end(rig, rig_launch(rig, launch));
}

const char *rig_path(const Rig *rig, const char *name)
{
    g_autofree char *path = g_build_filename(rig->folder, name, nullptr);
    return g_intern_string(path);
}

const char *rig_read(const Rig *rig, const char *name)
{
    g_autofree char *text = file_read(rig->folder, name);
    return g_intern_string(text);
}

const char *rig_await_lines(const Rig *rig, const char *name, int count)
{
    for (Time began = elapsed_now();; pause_within(began)) {
        const char *text = rig_read(rig, name);
        int lines = 0;
        for (const char *at = text; at && *at; at++)
            lines += *at == '\n';
        if (lines >= count)
            return text;
    }
}

void rig_write(const Rig *rig, const char *name, const char *text)
{
    g_assert_true(g_file_set_contents_full(rig_path(rig, name), text, -1, 0, 0755, nullptr));
}

static char *status_of(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    return file_read(folder, "status");
}

bool is_alive(pid_t pid)
{
    g_autofree char *status = status_of(pid);
    return status && !strstr(status, "\nState:\tZ");
}

pid_t parent_of(pid_t pid)
{
    g_autofree char *status = status_of(pid);
    pid_t parent = (pid_t)keyed_number(status, "PPid:", 10);
    g_assert_cmpint(parent, >, 1);
    return parent;
}

void await_death(pid_t pid)
{
    for (Time began = elapsed_now(); is_alive(pid);)
        pause_within(began);
}

void assert_all_dead(const char *pids)
{
    int count = 0;
    char *rest = (char *)pids;
    for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0; count++)
        g_assert_false(is_alive(pid));
    g_assert_cmpint(count, >, 0);
}

bool skipped_unless(bool condition, const char *reason)
{
    if (!condition)
        g_test_skip(reason);
    return !condition;
}

bool skipped_without_root()
{
    return skipped_unless(geteuid() == 0, "only root can act as another user");
}

void add_for_each_containment(const char *path, GTestDataFunc test)
{
    static const char *const choices[] = {"none", "v1", "any"};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autofree char *name = g_strdup_printf("%s/cgroups-%s", path, choices[i]);
        g_test_add_data_func(name, choices[i], test);
    }
}
