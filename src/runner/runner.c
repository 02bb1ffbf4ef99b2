#include "runner/runner.h"

#include "protocol/socket.h"
#include "runner/crew.h"
#include "runner/gpus.h"
#include "runner/system.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr Duration TICK = SECOND;
constexpr Duration FIRST_DAEMON_WITHIN = 10 * SECOND;

enum { EVENTS_AT_ONCE = 64 };

typedef struct {
    const RunnerOptions *options;
    Home *home;
    Crew *crew;
    GArray *gpus;
    NodeInfo node;
    int epoll, listener, signals;
    Channel *daemon; /* or null */
    bool awaits_room;
    Time needed_until; /* even with nothing to do */
    bool stopping;
} Runner;

/* Jobs inherit from here. Signals are blocked, never ignored, since that is undone in one call. */
static void shed_inheritance()
{
    close_all_but(-1, -1);
    /* The C library will not reset the two signals that it keeps for itself. */
    const uint64_t default_action[8] = {};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, nullptr, NSIG / 8);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    umask(022);

    int null = open("/dev/null", O_RDWR);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    if (null > STDERR_FILENO)
        close(null);
}

/* Forks. The parent exits when the child closes the pipe that this returns: with 0 if it has
 * written to it, or else as the child does. */
static int go_to_background(GError **error)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        fail_errno(error, "cannot fork");
        return -1;
    }
    if (child == 0) {
        setsid();
        close(ends[0]);
        return ends[1];
    }
    close(ends[1]);
    char byte;
    int status = 0;
    if (read(ends[0], &byte, 1) != 1)
        waitpid(child, &status, 0);
    _exit(status != 0);
}

static bool release_parent(const Home *home, int parent, GError **error)
{
    g_autofree char *path = g_build_filename(home->folder, "log", nullptr);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_errno(error, "cannot write %s", path);
    dup2(log, STDERR_FILENO);
    close(log);
    bool told = write(parent, "", 1) == 1 || fail_errno(error, "cannot reach the parent");
    close(parent);
    return told;
}

static bool watch(const Runner *runner, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(runner->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool begin_listening(Runner *runner, GError **error)
{
    const char *path = runner->home->socket;
    runner->listener = socket_listen(path, 0600);
    if (runner->listener < 0 || lchown(path, runner->options->daemon_uid, -1) < 0)
        return fail_errno(error, "cannot listen at %s", path);
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    runner->signals = signalfd(-1, &handled, SFD_CLOEXEC);
    runner->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (fcntl(runner->listener, F_SETFL, O_NONBLOCK) < 0 || !watch(runner, runner->listener) ||
        !watch(runner, runner->signals))
        return fail_errno(error, "cannot wait for events");
    return true;
}

static void drop_daemon(Runner *runner)
{
    if (!runner->daemon)
        return;
    crew_report_to(runner->crew, nullptr);
    epoll_ctl(runner->epoll, EPOLL_CTL_DEL, runner->daemon->fd, nullptr);
    g_clear_pointer(&runner->daemon, channel_free);
    runner->awaits_room = false;
}

static void greet_daemon(Runner *runner)
{
    GByteArray *out = runner->daemon->out;
    for (guint i = 0; i < runner->gpus->len; i++) {
        const Gpu *gpu = &g_array_index(runner->gpus, Gpu, i);
        wire_put_report(out, &(Report){REPORT_GPU, .gpu = {gpu->uuid, gpu->name, gpu->mem}});
    }
    crew_report_to(runner->crew, out);
    wire_put_report(out, &(Report){REPORT_READY, .at = time_since_boot(), .node = runner->node});
}

static void accept_daemon(Runner *runner)
{
    int fd = accept4(runner->listener, nullptr, nullptr, SOCK_CLOEXEC);
    if (fd < 0) {
        drop_daemon(runner); /* for its descriptor, should they have run out */
        return;
    }
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != runner->options->daemon_uid || !watch(runner, fd)) {
        close(fd);
        return;
    }
    drop_daemon(runner);
    runner->daemon = channel_new(fd);
    runner->needed_until = 0;
    greet_daemon(runner);
}

static void hear_daemon(Runner *runner)
{
    g_autoptr(GError) error = nullptr;
    bool connected = channel_fill(runner->daemon);
    Bytes body;
    Order order;
    while (channel_next(runner->daemon, &body, &error) && wire_get_order(body, &order, &error))
        crew_obey(runner->crew, &order);
    if (error)
        g_message("hanging up on the daemon: %s", error->message);
    if (error || !connected)
        drop_daemon(runner);
}

static void hear_signal(Runner *runner)
{
    struct signalfd_siginfo signal;
    if (read(runner->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGCHLD)
        crew_reap(runner->crew);
    else
        runner->stopping = true;
}

static void handle(Runner *runner, int fd)
{
    if (fd == runner->listener)
        accept_daemon(runner);
    else if (fd == runner->signals)
        hear_signal(runner);
    else if (runner->daemon && fd == runner->daemon->fd)
        hear_daemon(runner);
    else
        crew_serve(runner->crew, fd);
}

static void serve(Runner *runner)
{
    Time tick_at = 0;
    while (!runner->stopping) {
        struct epoll_event events[EVENTS_AT_ONCE];
        Duration lease = crew_keep_lease(runner->crew);
        int count = epoll_wait(runner->epoll, events, EVENTS_AT_ONCE, (int)MIN(lease, TICK));
        for (int i = 0; i < count; i++)
            handle(runner, events[i].data.fd);

        Time now = elapsed_now();
        if (now >= tick_at) {
            crew_tick(runner->crew);
            runner->stopping |= home_is_deleted(runner->home);
            tick_at = now + TICK;
        }
        if (runner->daemon)
            flush_watched(runner->epoll, runner->daemon, &runner->awaits_room);
        else if (runner->options->personal && now >= runner->needed_until &&
                 crew_is_empty(runner->crew))
            runner->stopping = true;
    }
}

static NodeInfo describe_node(const Home *home, const CpuPool *cpus)
{
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t allowed = cgroup_own_memory_limit();
    return (NodeInfo){
        .incarnation = home->incarnation,
        .cpus = cpu_pool_size(cpus),
        .mem = MIN(installed, allowed),
        .memory_by = cgroup_tree_describe(&home->cgroups, CONTROL_MEMORY, "polling"),
        .cpus_by = cgroup_tree_describe(&home->cgroups, CONTROL_CPUS, "affinity"),
        .kill_by = cgroup_tree_describe(&home->cgroups, CONTROL_KILL, "subreaper"),
    };
}

static void run_jobs(Runner *runner, CpuPool *cpus)
{
    g_autoptr(GArray) gpus = gpus_find();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    runner->gpus = gpus;
    runner->node = describe_node(runner->home, cpus);
    runner->crew = crew_new(runner->home, cpus, runner->epoll);
    runner->needed_until = elapsed_now() + FIRST_DAEMON_WITHIN;
    serve(runner);

    if (!home_is_deleted(runner->home)) /* or it may be a new instance's */
        unlink(runner->home->socket);
    close(runner->listener);
    drop_daemon(runner);
    bool clean = crew_is_empty(runner->crew);
    crew_free(runner->crew);
    if (clean)
        home_mark_clean(runner->home);
}

bool runner_run(const RunnerOptions *options, GError **error)
{
    shed_inheritance();
    if (chdir("/") < 0)
        return fail_errno(error, "cannot enter /");
    if (access("/proc/thread-self/children", R_OK) < 0)
        return fail_errno(error, "cannot follow jobs without /proc/thread-self/children");
    int parent = options->personal ? go_to_background(error) : 0;
    if (parent < 0)
        return false;

    g_autoptr(Home) home = home_open(options->instance, error);
    g_autoptr(CpuPool) cpus = home ? cpu_pool_new(error) : nullptr;
    Runner runner = {.options = options, .home = home};
    if (!cpus || !begin_listening(&runner, error) ||
        (options->personal && !release_parent(home, parent, error)) ||
        !home_take_over(home, options->cgroups, error))
        return false;
    run_jobs(&runner, cpus);
    return true;
}
