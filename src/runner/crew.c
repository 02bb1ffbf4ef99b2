#include "runner/crew.h"

#include "runner/keeper.h"
#include "runner/processes.h"
#include "runner/system.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr Duration RETIRE_AFTER = 10 * SECOND;

typedef struct Attempt Attempt;

typedef struct {
    pid_t pid;
    Channel *channel; /* null once it has been dismissed, or has hung up */
    bool awaits_room;
    Attempt *attempt;
    Time idle_since;
} Keeper;

struct Attempt {
    AttemptId id;
    GByteArray *orders; /* those for its keeper; null once it has left the line */
    GByteArray *reports;
    char *cpu_list; /* empty while it is suspended */
    int32_t cpus;
    bool suspended;
    Keeper *keeper;
    bool ended;
};

struct Crew {
    const Home *home;
    CpuPool *cpus;
    int epoll;
    struct rlimit first_open_files; /* before it was raised for the keepers' sake */
    GByteArray *listener;
    Time lease_end; /* by time_since_boot() */
    bool is_fenced; /* what ran at that moment has been told to go */

    GTree *attempts;    /* by id; owns them */
    GQueue held;        /* in_order attempts that wait for `launching` */
    Attempt *launching; /* the in_order attempt whose exec is awaited */

    GHashTable *keepers;   /* by pid, until reaped; owns them */
    GHashTable *listening; /* the same, by descriptor */
    GQueue idle;           /* the most recently used first */
    GQueue dead;           /* reaped, while what they kept may still run; owns them */
};

static void attempt_free(void *data)
{
    Attempt *attempt = data;
    g_clear_pointer(&attempt->orders, g_byte_array_unref);
    g_byte_array_unref(attempt->reports);
    g_free(attempt->cpu_list);
    g_free(attempt);
}

static int compare_ids(const void *one, const void *other, void *)
{
    AttemptId a = *(const AttemptId *)one, b = *(const AttemptId *)other;
    return (a > b) - (a < b);
}

Crew *crew_new(const Home *home, CpuPool *cpus, int epoll)
{
    Crew *crew = g_new(Crew, 1);
    *crew = (Crew){
        .home = home,
        .cpus = cpus,
        .epoll = epoll,
        .lease_end = TIME_NEVER,
        .attempts = g_tree_new_full(compare_ids, nullptr, nullptr, attempt_free),
        .keepers = g_hash_table_new(nullptr, nullptr),
        .listening = g_hash_table_new(nullptr, nullptr),
    };
    getrlimit(RLIMIT_NOFILE, &crew->first_open_files);
    rlim_t most = crew->first_open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return crew;
}

void flush_watched(int epoll, Channel *channel, bool *awaits_room)
{
    bool more = channel_flush(channel);
    struct epoll_event event = {.events = EPOLLIN | (more ? EPOLLOUT : 0), .data.fd = channel->fd};
    if (more != *awaits_room)
        epoll_ctl(epoll, EPOLL_CTL_MOD, channel->fd, &event);
    *awaits_room = more;
}

static Keeper *fork_keeper(Crew *crew, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        fail_errno(error, "cannot start a keeper");
        return nullptr;
    }
    struct epoll_event event = {.events = EPOLLIN, .data.fd = ends[0]};
    pid_t pid = epoll_ctl(crew->epoll, EPOLL_CTL_ADD, ends[0], &event) < 0 ? -1 : fork();
    if (pid == 0) {
        setrlimit(RLIMIT_NOFILE, &crew->first_open_files);
        keeper_run(ends[1], crew->home);
        exit(0);
    }
    if (pid < 0)
        fail_errno(error, "cannot start a keeper");
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return nullptr;
    }
    Keeper *keeper = g_new(Keeper, 1);
    *keeper = (Keeper){.pid = pid, .channel = channel_new(ends[0])};
    g_hash_table_insert(crew->keepers, GINT_TO_POINTER(pid), keeper);
    g_hash_table_insert(crew->listening, GINT_TO_POINTER(ends[0]), keeper);
    return keeper;
}

/* It exits on seeing its channel closed. */
static void dismiss(Crew *crew, Keeper *keeper)
{
    if (!keeper->channel)
        return;
    if (!keeper->attempt)
        g_queue_remove(&crew->idle, keeper);
    epoll_ctl(crew->epoll, EPOLL_CTL_DEL, keeper->channel->fd, nullptr);
    g_hash_table_remove(crew->listening, GINT_TO_POINTER(keeper->channel->fd));
    g_clear_pointer(&keeper->channel, channel_free);
}

static void record(Crew *crew, Attempt *attempt, const Report *report)
{
    wire_put_report(attempt->reports, report);
    if (crew->listener)
        wire_put_report(crew->listener, report);
    /* After STUCK too: what has had SIGKILL will never exec. */
    if (crew->launching == attempt)
        crew->launching = nullptr;
    if (report->kind != REPORT_ENDED)
        return;
    attempt->ended = true;
    attempt->keeper = nullptr;
    cpu_pool_return(crew->cpus, attempt->cpu_list);
}

/* Ends an attempt that no keeper can speak for. */
static void write_off(Crew *crew, Attempt *attempt, JobState state, const char *text)
{
    Outcome outcome = {.state = state, .exit_code = -1, .node_fault = state == JOB_FAILED};
    g_clear_pointer(&attempt->orders, g_byte_array_unref);
    record(crew, attempt,
           &(Report){REPORT_ENDED, attempt->id, time_since_boot(), text, .outcome = outcome});
}

static void dispatch(Crew *crew, Attempt *attempt)
{
    g_autoptr(GError) error = nullptr;
    if (time_since_boot() >= crew->lease_end) {
        write_off(crew, attempt, JOB_FAILED, LEASE_OVER);
        return;
    }
    Keeper *keeper = g_queue_pop_head(&crew->idle);
    if (!keeper && !(keeper = fork_keeper(crew, &error))) {
        write_off(crew, attempt, JOB_FAILED, error->message);
        return;
    }
    keeper->attempt = attempt;
    attempt->keeper = keeper;
    g_byte_array_append(keeper->channel->out, attempt->orders->data, attempt->orders->len);
    g_clear_pointer(&attempt->orders, g_byte_array_unref);
    flush_watched(crew->epoll, keeper->channel, &keeper->awaits_room);
}

static void release_held(Crew *crew)
{
    while (!crew->launching && crew->held.head) {
        crew->launching = g_queue_pop_head(&crew->held);
        dispatch(crew, crew->launching);
    }
}

static void accept_launch(Crew *crew, Order order)
{
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){
        .id = order.attempt,
        .orders = g_byte_array_new(),
        .reports = g_byte_array_new(),
        .cpu_list = cpu_pool_take(crew->cpus, order.launch.cpus),
        .cpus = order.launch.cpus,
    };
    g_tree_insert(crew->attempts, &attempt->id, attempt);
    order.launch.cpu_list = attempt->cpu_list;
    g_autoptr(GError) error = nullptr;
    if (!wire_put_order(attempt->orders, &order, &error))
        write_off(crew, attempt, JOB_FAILED, error->message);
    else if (order.launch.in_order)
        g_queue_push_tail(&crew->held, attempt);
    else
        dispatch(crew, attempt);
}

/* Takes its cpus away, or gives it some again. */
static void lend_cpus(Crew *crew, Attempt *attempt, Order *order)
{
    bool suspends = order->kind == ORDER_SUSPEND;
    order->launch.cpu_list = "";
    if (attempt->ended || attempt->suspended == suspends)
        return;
    attempt->suspended = suspends;
    cpu_pool_return(crew->cpus, attempt->cpu_list);
    g_free(attempt->cpu_list);
    order->launch.cpu_list = attempt->cpu_list =
        cpu_pool_take(crew->cpus, suspends ? 0 : attempt->cpus);
}

static gboolean fence(void *, void *value, void *data)
{
    const Crew *crew = data;
    const Attempt *attempt = value;
    Keeper *keeper = attempt->keeper;
    if (keeper && keeper->channel) {
        wire_put_order(keeper->channel->out, &(Order){.kind = ORDER_LEASE, attempt->id}, nullptr);
        flush_watched(crew->epoll, keeper->channel, &keeper->awaits_room);
    }
    return false;
}

Duration crew_keep_lease(Crew *crew)
{
    Duration left = crew->lease_end - time_since_boot();
    if (left <= 0 && !crew->is_fenced)
        g_tree_foreach(crew->attempts, fence, crew);
    crew->is_fenced = left <= 0;
    return crew->is_fenced ? NO_LIMIT : left;
}

void crew_obey(Crew *crew, Order *order)
{
    if (order->kind == ORDER_LEASE) {
        crew_keep_lease(crew); /* one that comes too late saves nothing */
        crew->lease_end = MAX(order->launch.time, 0);
        crew_keep_lease(crew);
        return;
    }
    Attempt *attempt = g_tree_lookup(crew->attempts, &order->attempt);
    if (attempt && (order->kind == ORDER_SUSPEND || order->kind == ORDER_RESUME))
        lend_cpus(crew, attempt, order);
    Keeper *keeper = attempt ? attempt->keeper : nullptr;
    if (!attempt) {
        if (order->kind == ORDER_LAUNCH)
            accept_launch(crew, *order);
    } else if (order->kind == ORDER_FORGET) {
        if (attempt->ended)
            g_tree_remove(crew->attempts, &order->attempt);
    } else if (order->kind == ORDER_LAUNCH) {
        return;
    } else if (attempt->orders && (order->kind == ORDER_CANCEL || order->kind == ORDER_PREEMPT)) {
        g_queue_remove(&crew->held, attempt);
        write_off(crew, attempt, JOB_CANCELLED, "");
    } else if (attempt->orders) {
        wire_put_order(attempt->orders, order, nullptr);
    } else if (keeper && keeper->channel) {
        wire_put_order(keeper->channel->out, order, nullptr);
        flush_watched(crew->epoll, keeper->channel, &keeper->awaits_room);
    }
    release_held(crew);
}

static void hear(Crew *crew, Keeper *keeper)
{
    flush_watched(crew->epoll, keeper->channel, &keeper->awaits_room);
    if (!channel_fill(keeper->channel)) {
        dismiss(crew, keeper);
        return;
    }
    Bytes body;
    Report report;
    while (keeper->attempt && channel_next(keeper->channel, &body, nullptr) &&
           wire_get_report(body, &report, nullptr)) {
        record(crew, keeper->attempt, &report);
        if (report.kind == REPORT_ENDED) {
            keeper->attempt = nullptr;
            keeper->idle_since = elapsed_now();
            g_queue_push_head(&crew->idle, keeper);
        }
    }
}

void crew_serve(Crew *crew, int fd)
{
    Keeper *keeper = g_hash_table_lookup(crew->listening, GINT_TO_POINTER(fd));
    if (keeper)
        hear(crew, keeper);
    release_held(crew);
}

/* The runner is a subreaper too, so what a killed keeper leaves becomes its children. */
static bool kill_strays(const Crew *crew)
{
    bool found = false;
    g_autoptr(GArray) children = processes_children(getpid());
    for (guint i = 0; i < children->len; i++) {
        pid_t child = PID_AT(children, i);
        if (g_hash_table_contains(crew->keepers, GINT_TO_POINTER(child)))
            continue;
        g_autoptr(GArray) below = processes_below(child);
        kill(child, SIGKILL);
        processes_signal(below, SIGKILL);
        found = true;
    }
    return found;
}

static void bury_dead(Crew *crew)
{
    for (const GList *link = crew->dead.head; link; link = link->next)
        cgroup_tree_prune(&crew->home->cgroups, ((const Keeper *)link->data)->pid);
    if (!crew->dead.head || kill_strays(crew))
        return;
    for (Keeper *keeper; (keeper = g_queue_pop_head(&crew->dead)); g_free(keeper)) {
        g_autofree char *script = home_script_path(crew->home, keeper->attempt->id);
        g_autofree char *hosts = runner_hosts_path(crew->home->folder, keeper->attempt->id);
        unlink(script);
        unlink(hosts);
        write_off(crew, keeper->attempt, JOB_LOST, "the process that watched it was killed");
    }
    release_held(crew);
}

static void note_gone(Crew *crew, Keeper *keeper)
{
    if (keeper->channel)
        hear(crew, keeper); /* its last words */
    dismiss(crew, keeper);
    g_hash_table_remove(crew->keepers, GINT_TO_POINTER(keeper->pid));
    if (keeper->attempt)
        g_queue_push_tail(&crew->dead, keeper);
    else
        g_free(keeper);
}

/* False if there is no child to wait for, or with WNOHANG none that has changed. */
static bool reap_one(Crew *crew, int options)
{
    int status;
    pid_t pid = waitpid(-1, &status, options | WUNTRACED);
    Keeper *keeper = g_hash_table_lookup(crew->keepers, GINT_TO_POINTER(pid));
    if (keeper && WIFSTOPPED(status))
        kill(pid, SIGCONT); /* stopped, it would enforce nothing */
    else if (keeper)
        note_gone(crew, keeper);
    return pid > 0;
}

void crew_reap(Crew *crew)
{
    while (reap_one(crew, WNOHANG))
        continue;
    bury_dead(crew);
    release_held(crew);
}

void crew_tick(Crew *crew)
{
    Time long_ago = elapsed_now() - RETIRE_AFTER;
    for (Keeper *keeper;
         (keeper = g_queue_peek_tail(&crew->idle)) && keeper->idle_since < long_ago;)
        dismiss(crew, keeper);
    bury_dead(crew);
}

static gboolean tell_attempt(void *, void *value, void *frames)
{
    const Attempt *attempt = value;
    wire_put_report(frames, &(Report){.kind = REPORT_KNOWN, .attempt = attempt->id});
    g_byte_array_append(frames, attempt->reports->data, attempt->reports->len);
    return false;
}

void crew_report_to(Crew *crew, GByteArray *frames)
{
    crew->listener = frames;
    if (frames)
        g_tree_foreach(crew->attempts, tell_attempt, frames);
}

bool crew_is_empty(const Crew *crew)
{
    return g_tree_nnodes(crew->attempts) == 0;
}

void crew_free(Crew *crew)
{
    crew->listener = nullptr;
    g_queue_clear(&crew->held);
    g_autoptr(GList) keepers = g_hash_table_get_values(crew->keepers);
    for (const GList *link = keepers; link; link = link->next)
        dismiss(crew, link->data);
    while (reap_one(crew, 0))
        bury_dead(crew);
    g_tree_unref(crew->attempts);
    g_hash_table_unref(crew->keepers);
    g_hash_table_unref(crew->listening);
    g_free(crew);
}
