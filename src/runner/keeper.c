#include "runner/keeper.h"

#include "runner/cpus.h"
#include "runner/processes.h"
#include "runner/spawn.h"
#include "runner/system.h"
#include "runner/wire.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr Duration LAUNCH_WITHIN = 60 * SECOND;
constexpr Duration LAUNCH_FREE = SECOND; /* a slower launch comes out of the time limit */
constexpr Duration STUCK_AFTER = 2 * SECOND;

enum {
    STOP_ROUNDS = 3,
    SWEEP_EVERY_MS = 100, /* while an attempt is being ended */
    SAMPLE_FIRST_MS = 50,
    SAMPLE_ENFORCING_MS = 200, /* when nothing else holds it to its memory */
    SAMPLE_AT_EASE_MS = 2000,
    SAMPLE_COST_SHARE = 50, /* a sample takes at most this fraction of the time */
};

typedef struct {
    Channel *runner;
    bool runner_gone;
    int child_signals;
    const Home *home;
    Cgroup *group;
} Keeper;

/* Instants are elapsed_now()'s, and TIME_NEVER for what is not due. */
typedef struct {
    Keeper *keeper;
    AttemptId id;
    int64_t mem;
    Duration time, grace, warn_before;
    int warn_signal; /* 0 once it is sent */
    char *paths;     /* those that a launch can hang on */

    pid_t main_pid; /* 0 once it has exited */
    int verdict;    /* -1 once the exec is decided */
    bool ran;
    Time began, sample_at; /* `began` is later by all the time that it has been frozen */
    bool is_suspended;     /* it is frozen as soon as it has a program */
    Time frozen_at;

    Time kill_at, sweep_at; /* set when it begins to be ended */
    GHashTable *asked;      /* the processes that have had SIGTERM */
    bool told_stuck;

    bool decided; /* `outcome.state` and `text` stand, whatever the exit status */
    Outcome outcome;
    char *text;
    int64_t cpu_microseconds;
} Watch;

static void send_report(const Watch *watch, Report report)
{
    Channel *runner = watch->keeper->runner;
    report.attempt = watch->id;
    report.at = time_since_boot();
    wire_put_report(runner->out, &report);
    while (channel_flush(runner))
        poll(&(struct pollfd){.fd = runner->fd, .events = POLLOUT}, 1, -1);
}

/* The first cause stands. Takes `text`. */
static void decide(Watch *watch, JobState state, char *text)
{
    if (watch->decided) {
        g_free(text);
        return;
    }
    watch->decided = true;
    watch->outcome.state = state;
    watch->text = text;
}

static void decide_out_of_memory(Watch *watch)
{
    decide(watch, JOB_OUT_OF_MEMORY,
           g_strdup_printf("a process was killed for going over the memory limit of %s",
                           size_text(watch->mem).text));
}

static void ask_to_end(Watch *watch, const GArray *pids)
{
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = PID_AT(pids, i);
        if (g_hash_table_add(watch->asked, GINT_TO_POINTER(pid))) {
            kill(pid, SIGTERM);
            kill(pid, SIGCONT);
        }
    }
}

static bool is_ending(const Watch *watch)
{
    return watch->kill_at != TIME_NEVER;
}

static void set_frozen(Watch *watch, bool frozen)
{
    if (frozen == (watch->frozen_at != TIME_NEVER))
        return;
    Time now = elapsed_now();
    watch->began += frozen ? 0 : now - watch->frozen_at;
    watch->frozen_at = frozen ? now : TIME_NEVER;
    if (cgroup_freeze(watch->keeper->group, frozen))
        return;
    /* Again, for those that were forked while the list was made. */
    for (int round = 0; round < (frozen ? STOP_ROUNDS : 1); round++) {
        g_autoptr(GArray) pids = processes_below(getpid());
        processes_signal(pids, frozen ? SIGSTOP : SIGCONT);
    }
}

static void rebind(const Watch *watch, const char *cpu_list)
{
    cgroup_rebind(watch->keeper->group, cpu_list);
    g_autoptr(GArray) pids = processes_below(getpid());
    g_autoptr(GArray) threads = processes_threads(pids);
    for (guint i = 0; i < threads->len; i++)
        cpus_bind(PID_AT(threads, i), cpu_list, nullptr);
}

/* SIGTERM now and SIGKILL after `grace`, or sooner if that is due already. */
static void begin_end(Watch *watch, Duration grace)
{
    Time now = elapsed_now();
    set_frozen(watch, false);
    if (watch->verdict >= 0)
        grace = 0; /* there is no program yet to save its work */
    if (!is_ending(watch) && grace > 0) {
        g_autoptr(GArray) pids = processes_below(getpid());
        watch->asked = g_hash_table_new(nullptr, nullptr);
        ask_to_end(watch, pids);
    }
    watch->kill_at = MIN(watch->kill_at, now + grace);
    watch->sweep_at = MIN(watch->kill_at, now + SWEEP_EVERY_MS);
}

static void sweep(Watch *watch, Time now)
{
    watch->sweep_at = now + SWEEP_EVERY_MS;
    if (now < watch->kill_at) {
        /* Orphans born since. What a living process starts may be its way of saving its work. */
        g_autoptr(GArray) orphans = processes_children(getpid());
        ask_to_end(watch, orphans);
        watch->sweep_at = MIN(watch->sweep_at, watch->kill_at);
        return;
    }
    g_autoptr(GArray) pids = processes_below(getpid());
    processes_signal(pids, SIGKILL);
    cgroup_kill(watch->keeper->group);
    if (!watch->told_stuck && now >= watch->kill_at + STUCK_AFTER && pids->len > 0) {
        g_autofree char *name = nullptr;
        pid_t pid = processes_first_alive(pids, &name);
        send_report(watch, (Report){.kind = REPORT_STUCK, .pid = pid, .text = name});
        watch->told_stuck = true;
    }
}

static void sample_memory(Watch *watch, Time now)
{
    const Cgroup *group = watch->keeper->group;
    bool enforcing = watch->mem != NO_LIMIT && !cgroup_limits_memory(group);
    g_autoptr(GArray) pids = processes_below(getpid());
    int64_t used = processes_memory(pids, MIN(watch->outcome.peak_mem, watch->mem));
    watch->outcome.peak_mem = MAX(watch->outcome.peak_mem, used);
    if (enforcing && used > watch->mem) {
        decide_out_of_memory(watch);
        begin_end(watch, 0);
    } else if (cgroup_killed_for_memory(group)) {
        decide_out_of_memory(watch);
        begin_end(watch, watch->grace);
    }
    Duration pause = CLAMP((now - watch->began) / 2, SAMPLE_FIRST_MS,
                           enforcing ? SAMPLE_ENFORCING_MS : SAMPLE_AT_EASE_MS);
    Duration cost = MIN(elapsed_now() - now, SECOND / 10);
    watch->sample_at = now + MAX(pause, cost * SAMPLE_COST_SHARE);
}

static Time deadline(const Watch *watch)
{
    if (is_ending(watch) || watch->frozen_at != TIME_NEVER)
        return TIME_NEVER;
    Duration time = watch->ran ? watch->time : MIN(watch->time, LAUNCH_WITHIN - LAUNCH_FREE);
    if (time >= DURATION_MAX)
        return TIME_NEVER;
    /* One more, since both instants are rounded down. */
    return watch->began + time + (watch->ran ? 1 : LAUNCH_FREE);
}

static Time warning_time(const Watch *watch)
{
    Time limit = deadline(watch);
    if (watch->warn_signal == 0 || !watch->ran || limit == TIME_NEVER)
        return TIME_NEVER;
    return limit - watch->warn_before;
}

static void run_out_of_time(Watch *watch)
{
    if (watch->ran)
        decide(watch, JOB_TIMED_OUT,
               g_strdup_printf("it reached its time limit of %s", duration_text(watch->time).text));
    else
        decide(watch, JOB_FAILED,
               g_strdup_printf("its launch hung on one of: %s; is that a FIFO with no reader, or "
                               "a mount that does not answer?",
                               watch->paths));
    begin_end(watch, watch->grace);
}

/* Does what is due, and returns when more will be. */
static Time run_timers(Watch *watch)
{
    set_frozen(watch, watch->is_suspended && watch->ran && !is_ending(watch));
    Time now = elapsed_now();
    if (now >= warning_time(watch)) {
        g_autoptr(GArray) pids = processes_below(getpid());
        processes_warn(pids, watch->warn_signal);
        watch->warn_signal = 0;
    }
    if (now >= deadline(watch))
        run_out_of_time(watch);
    if (now >= watch->sample_at)
        sample_memory(watch, now);
    if (now >= watch->sweep_at)
        sweep(watch, now);
    return MIN(MIN(warning_time(watch), deadline(watch)), MIN(watch->sample_at, watch->sweep_at));
}

static void read_verdict(Watch *watch)
{
    SpawnFailure failure;
    ssize_t size = read(watch->verdict, &failure, sizeof failure);
    if (size < 0)
        return;
    close(watch->verdict);
    watch->verdict = -1;
    if (size == sizeof failure) {
        watch->outcome.node_fault = failure.node_fault;
        watch->outcome.exit_code = failure.exit_code;
        decide(watch, JOB_FAILED, g_strndup(failure.text, sizeof failure.text));
    } else {
        /* If it was killed by us, the pipe was closed by that, or by an exec a moment before. */
        watch->ran = !is_ending(watch);
        watch->began = MIN(elapsed_now(), watch->began + LAUNCH_FREE);
        watch->sample_at = watch->began + SAMPLE_FIRST_MS;
    }
    if (watch->ran)
        send_report(watch, (Report){.kind = REPORT_STARTED, .pid = watch->main_pid});
}

static void note_exit(Watch *watch, int status)
{
    if (watch->verdict >= 0)
        read_verdict(watch);
    watch->main_pid = 0;
    if (!watch->ran)
        return;
    Outcome *outcome = &watch->outcome;
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->exit_code = WIFSIGNALED(status) ? 128 + outcome->signal : WEXITSTATUS(status);
}

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * G_USEC_PER_SEC + time.tv_usec;
}

/* False once no process is left. */
static bool reap(Watch *watch)
{
    struct signalfd_siginfo pending;
    if (read(watch->keeper->child_signals, &pending, sizeof pending) < 0)
        return true;
    int status;
    struct rusage usage;
    pid_t pid;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        watch->cpu_microseconds += microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
        watch->outcome.peak_mem = MAX(watch->outcome.peak_mem, usage.ru_maxrss * 1024);
        if (pid == watch->main_pid)
            note_exit(watch, status);
    }
    if (pid == 0 && watch->main_pid == 0 && !is_ending(watch))
        begin_end(watch, watch->grace);
    return pid == 0;
}

static bool next_order(Keeper *keeper, Order *order)
{
    Bytes body;
    return channel_next(keeper->runner, &body, nullptr) && wire_get_order(body, order, nullptr);
}

static void obey(Watch *watch)
{
    for (Order order; next_order(watch->keeper, &order);) {
        if (order.attempt != watch->id)
            continue;
        if (order.kind == ORDER_SET_TIME) {
            watch->time = MAX(order.launch.time, 0);
        } else if (order.kind == ORDER_SUSPEND || order.kind == ORDER_RESUME) {
            watch->is_suspended = order.kind == ORDER_SUSPEND;
            if (order.kind == ORDER_RESUME && *order.launch.cpu_list)
                rebind(watch, order.launch.cpu_list);
        } else if (order.kind == ORDER_LEASE) {
            if (watch->main_pid)
                decide(watch, JOB_LOST, g_strdup(LEASE_OVER));
            begin_end(watch, 0);
        } else if (!is_ending(watch)) {
            if (order.kind == ORDER_PREEMPT)
                watch->grace = CLAMP(order.launch.grace, 0, DURATION_MAX);
            if (watch->verdict >= 0)
                read_verdict(watch);
            if (cgroup_killed_for_memory(watch->keeper->group)) /* which may be why it is ended */
                decide_out_of_memory(watch);
            decide(watch, JOB_CANCELLED, nullptr);
            begin_end(watch, watch->grace);
        }
    }
}

static void follow(Watch *watch)
{
    Keeper *keeper = watch->keeper;
    for (;;) {
        obey(watch);
        Duration wait = run_timers(watch) - elapsed_now();
        struct pollfd events[] = {
            {.fd = watch->verdict, .events = POLLIN},
            {.fd = keeper->child_signals, .events = POLLIN},
            {.fd = keeper->runner_gone ? -1 : keeper->runner->fd, .events = POLLIN},
        };
        poll(events, G_N_ELEMENTS(events), (int)CLAMP(wait, 0, HOUR));
        if (events[0].revents)
            read_verdict(watch);
        if (events[1].revents && !reap(watch))
            return;
        if (events[2].revents && !channel_fill(keeper->runner)) {
            keeper->runner_gone = true;
            begin_end(watch, 0);
        }
    }
}

static bool start(Watch *watch, const Launch *launch, const char *script, const char *hosts,
                  GError **error)
{
    const Keeper *keeper = watch->keeper;
    if ((script && !home_write_file(script, launch->script, launch->uid, error)) ||
        (hosts && !home_write_file(hosts, launch->hosts, launch->uid, error)) ||
        !cgroup_prepare(keeper->group, launch->mem, launch->cpu_list, error))
        return false;
    Spawn spawn = {launch, script, keeper->home->tag, keeper->group};
    watch->main_pid = spawn_start(&spawn, &watch->verdict, error);
    return watch->main_pid > 0;
}

static void conclude(Watch *watch)
{
    const Outcome *outcome = &watch->outcome;
    if (cgroup_killed_for_memory(watch->keeper->group))
        decide_out_of_memory(watch);
    if (outcome->signal != 0)
        decide(watch, JOB_FAILED,
               g_strdup_printf("it was ended by signal %d (%s)", outcome->signal,
                               strsignal(outcome->signal)));
    decide(watch, outcome->exit_code == 0 ? JOB_SUCCEEDED : JOB_FAILED, nullptr);
    watch->outcome.cpu_time = watch->cpu_microseconds / 1000;
    cgroup_release(watch->keeper->group);
    send_report(watch, (Report){.kind = REPORT_ENDED, .outcome = *outcome, .text = watch->text});
}

/* `launch` lasts only until the next order is read. */
static void keep(Keeper *keeper, AttemptId id, const Launch *launch)
{
    Watch watch = {
        .keeper = keeper,
        .id = id,
        .mem = launch->mem,
        .time = MAX(launch->time, 0),
        .grace = CLAMP(launch->grace, 0, DURATION_MAX),
        .warn_before = CLAMP(launch->warn_before, 0, DURATION_MAX),
        .warn_signal =
            launch->warn_signal > 0 && launch->warn_signal < NSIG ? launch->warn_signal : 0,
        .paths = g_strjoin(" ", launch->directory, launch->output, launch->errors, nullptr),
        .verdict = -1,
        .began = elapsed_now(),
        .sample_at = TIME_NEVER,
        .frozen_at = TIME_NEVER,
        .kill_at = TIME_NEVER,
        .sweep_at = TIME_NEVER,
        .outcome.exit_code = -1,
    };
    g_strchomp(watch.paths);
    g_autofree char *script =
        launch->script.size > 0 ? home_script_path(keeper->home, id) : nullptr;
    g_autofree char *hosts =
        launch->hosts.size > 0 ? runner_hosts_path(keeper->home->folder, id) : nullptr;
    g_autoptr(GError) error = nullptr;
    if (start(&watch, launch, script, hosts, &error)) {
        follow(&watch);
    } else {
        watch.outcome.node_fault = true;
        decide(&watch, JOB_FAILED, g_strdup(error->message));
    }
    set_frozen(&watch, false); /* its group serves the next attempt */
    if (script)
        unlink(script);
    if (hosts)
        unlink(hosts);
    conclude(&watch);
    g_clear_pointer(&watch.asked, g_hash_table_unref);
    g_free(watch.paths);
    g_free(watch.text);
}

void keeper_run(int fd, const Home *home)
{
    close_all_but(fd, home->lock);
    prctl(PR_SET_NAME, "rota-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    Keeper keeper = {
        .runner = channel_new(fd),
        .child_signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK),
        .home = home,
        .group = cgroup_new(&home->cgroups),
    };
    while (keeper.child_signals >= 0 && !keeper.runner_gone) {
        Order order;
        if (!next_order(&keeper, &order)) {
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
            keeper.runner_gone = !channel_fill(keeper.runner);
        } else if (order.kind == ORDER_LAUNCH) {
            keep(&keeper, order.attempt, &order.launch);
        }
    }
    cgroup_free(keeper.group);
    channel_free(keeper.runner);
}
