/* seating.c - which of a job's nodes a step's tasks run on. */
#include "compat/slurm/step.h"

#include "model/request_fields.h"
#include "model/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { TASKS_MAX = 100000, RETRY_MICROSECONDS = 100000 };

typedef struct {
    GArray *open; /* guint: the nodes that may be used */
    int64_t tasks, nodes, cpus_per_task, cpus_per_node;
} Demand;

void seating_clear(Seating *seating)
{
    g_strfreev(seating->nodes);
    g_clear_pointer(&seating->seats, g_array_unref);
    if (seating->lock >= 0)
        close(seating->lock);
}

static int64_t number_in(const char *variable, int64_t otherwise)
{
    int64_t number;
    return g_getenv(variable) && whole_parse(g_getenv(variable), 1, CPUS_MAX, &number, nullptr)
               ? number
               : otherwise;
}

static bool names_node(GPtrArray *hosts, const char *node)
{
    return g_ptr_array_find_with_equal_func(hosts, node, g_str_equal, nullptr) ||
           g_ptr_array_find_with_equal_func(hosts, foreign_host(node), g_str_equal, nullptr);
}

static bool find_open_nodes(const Seating *seating, const Invocation *call, GArray *open,
                            GError **error)
{
    const char *wanted = switch_value(call, "nodelist"), *shunned = switch_value(call, "exclude");
    g_autoptr(GPtrArray) in = slurm_hosts_parse(wanted ? wanted : "", error);
    g_autoptr(GPtrArray) out = in ? slurm_hosts_parse(shunned ? shunned : "", error) : nullptr;
    for (guint i = 0; out && seating->nodes[i]; i++)
        if ((!wanted || names_node(in, seating->nodes[i])) && !names_node(out, seating->nodes[i]))
            g_array_append_val(open, i);
    return out &&
           (open->len >= MAX(in->len, 1) ||
            fail(error, ROTA_ERROR_REFUSED, "Requested node configuration is not available"));
}

/* What the options leave open comes from the job. */
static bool read_demand(Demand *demand, const Invocation *call, const ForeignJob *asked,
                        GError **error)
{
    int64_t open = demand->open->len;
    demand->cpus_per_node = number_in("ROTA_CPUS", 1);
    demand->cpus_per_task = MAX(asked->cpus_per_task, 1);
    demand->nodes = asked->nodes ? asked->nodes : open;
    int64_t usual = number_in("SLURM_NTASKS_PER_NODE", 0) * demand->nodes;
    demand->tasks = asked->tasks            ? asked->tasks
                    : asked->tasks_per_node ? asked->tasks_per_node * demand->nodes
                    : usual && asked->nodes ? usual
                                            : number_in("SLURM_NTASKS", demand->nodes);
    if (demand->nodes > open)
        return fail(error, ROTA_ERROR_REFUSED, "Only allocated %d nodes asked for %d", (int)open,
                    (int)demand->nodes);
    if (asked->tasks_per_node && !asked->nodes)
        demand->nodes = MIN(divide_up(demand->tasks, asked->tasks_per_node), open);
    demand->nodes = MIN(demand->nodes, demand->tasks);
    bool fits =
        divide_up(demand->tasks, demand->nodes) * demand->cpus_per_task <= demand->cpus_per_node;
    return (demand->tasks <= TASKS_MAX && (fits || has_switch(call, "overcommit"))) ||
           fail(error, ROTA_ERROR_REFUSED, "More processors requested than permitted");
}

/* ---- Exclusive steps. Each cpu of each job is a byte of one file, and is held by a lock, which
 * the kernel lets go however srun ends. ---- */

static bool lock_bytes(int fd, short type, int64_t start, int64_t count)
{
    enum { BITS_FOR_A_JOB = 30 };
    const char *tag =
        g_getenv("ROTA_RUNNER_TAG") ? g_getenv("ROTA_RUNNER_TAG") : g_getenv("ROTA_JOB_ID");
    struct flock lock = {.l_type = type,
                         .l_start = ((off_t)g_str_hash(tag) << BITS_FOR_A_JOB) + start,
                         .l_len = count};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool hold_cpus(int fd, const Demand *demand, guint node, int64_t cpus)
{
    int64_t first = node * demand->cpus_per_node;
    for (int64_t cpu = 0; cpus > 0 && cpu < demand->cpus_per_node; cpu++)
        cpus -= lock_bytes(fd, F_WRLCK, first + cpu, 1);
    if (cpus > 0)
        lock_bytes(fd, F_UNLCK, first, demand->cpus_per_node);
    return cpus == 0;
}

static bool open_lock(Seating *seating, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "rota", nullptr);
    g_autofree char *path = g_build_filename(folder, "steps", nullptr);
    g_mkdir_with_parents(folder, 0700);
    seating->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return seating->lock >= 0 ||
           fail(error, ROTA_ERROR_SYSTEM, "cannot open %s: %s", path, g_strerror(errno));
}

/* Spreads the tasks as evenly as they go. False if other steps hold the cpus. */
static bool try_seats(Seating *seating, const Demand *demand)
{
    int64_t used = 0;
    g_array_set_size(seating->seats, 0);
    for (guint i = 0; i < demand->open->len && used < demand->nodes; i++) {
        guint node = g_array_index(demand->open, guint, i);
        int64_t tasks = demand->tasks / demand->nodes + (used < demand->tasks % demand->nodes);
        int64_t cpus = MIN(tasks * demand->cpus_per_task, demand->cpus_per_node);
        if (seating->lock >= 0 && !hold_cpus(seating->lock, demand, node, cpus))
            continue;
        for (used++; tasks > 0; tasks--)
            g_array_append_val(seating->seats, node);
    }
    if (used < demand->nodes)
        lock_bytes(seating->lock, F_UNLCK, 0, 0);
    return used == demand->nodes;
}

bool seating_make(Seating *seating, const Invocation *call, const ForeignJob *asked, GError **error)
{
    *seating = (Seating){
        .nodes = g_strsplit(g_getenv("ROTA_NODES") ? g_getenv("ROTA_NODES") : LOCAL_NODE, ",", -1),
        .seats = g_array_new(FALSE, FALSE, sizeof(guint)),
        .lock = -1};
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
    Demand demand = {.open = open};
    bool is_exclusive = (has_switch(call, "exclusive") || has_switch(call, "exact")) &&
                        !has_switch(call, "overlap");
    if (!find_open_nodes(seating, call, open, error) || !read_demand(&demand, call, asked, error) ||
        (is_exclusive && !open_lock(seating, error)))
        return false;
    while (!try_seats(seating, &demand))
        g_usleep((gulong)g_random_int_range(RETRY_MICROSECONDS / 2, RETRY_MICROSECONDS));
    return true;
}
