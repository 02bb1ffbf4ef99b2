#include "runner/cpus.h"

#include "runner/system.h"

#include <hwloc.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

struct CpuPool {
    hwloc_topology_t topology;
    hwloc_bitmap_t free;
    hwloc_bitmap_t scratch;
    unsigned turn; /* breaks ties, so that a machine's runners do not all begin at its first cpu */
};

CpuPool *cpu_pool_new(GError **error)
{
    g_autoptr(CpuPool) pool = g_new0(CpuPool, 1);
    /* The plugins are for devices, and would load their drivers' libraries. */
    g_setenv("HWLOC_PLUGINS_PATH", "", true);
    if (hwloc_topology_init(&pool->topology) < 0 ||
        hwloc_topology_set_flags(pool->topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) < 0 ||
        hwloc_topology_load(pool->topology) < 0) {
        fail_errno(error, "cannot read the machine's topology");
        return nullptr;
    }
    pool->free = hwloc_bitmap_alloc();
    pool->scratch = hwloc_bitmap_alloc();
    if (hwloc_get_cpubind(pool->topology, pool->scratch, 0) == 0)
        hwloc_topology_restrict(pool->topology, pool->scratch, 0);
    hwloc_bitmap_copy(pool->free, hwloc_topology_get_topology_cpuset(pool->topology));
    pool->turn = getpid();
    return g_steal_pointer(&pool);
}

void cpu_pool_free(CpuPool *pool)
{
    if (!pool)
        return;
    if (pool->topology)
        hwloc_topology_destroy(pool->topology);
    hwloc_bitmap_free(pool->free);
    hwloc_bitmap_free(pool->scratch);
    g_free(pool);
}

int cpu_pool_size(const CpuPool *pool)
{
    return hwloc_bitmap_weight(hwloc_topology_get_topology_cpuset(pool->topology));
}

static int free_in(CpuPool *pool, hwloc_obj_t part)
{
    hwloc_bitmap_and(pool->scratch, pool->free, part->cpuset);
    return hwloc_bitmap_weight(pool->scratch);
}

/* The part with the most free cores, then cpus: jobs share a core only when they must. */
static hwloc_obj_t emptiest_child(CpuPool *pool, hwloc_obj_t parent)
{
    hwloc_obj_t best = nullptr;
    int64_t most = -1;
    for (unsigned i = 0; i < parent->arity; i++) {
        hwloc_obj_t child = parent->children[(pool->turn + i) % parent->arity];
        int64_t room = free_in(pool, child); /* which leaves them in `scratch` */
        if (room > 0)
            room += (int64_t)INT32_MAX * hwloc_get_nbobjs_inside_cpuset_by_type(
                                             pool->topology, pool->scratch, HWLOC_OBJ_CORE);
        if (room > most) {
            best = child;
            most = room;
        }
    }
    return best;
}

/* Using up one part before the next keeps a job in as few of them as it can be. */
static void take_from(CpuPool *pool, hwloc_obj_t part, int count, GString *list)
{
    if (part->arity == 0) {
        hwloc_bitmap_clr(pool->free, part->os_index);
        g_string_append_printf(list, "%s%u", list->len > 0 ? "," : "", part->os_index);
        return;
    }
    while (count > 0) {
        hwloc_obj_t child = emptiest_child(pool, part);
        int share = MIN(count, free_in(pool, child));
        take_from(pool, child, share, list);
        count -= share;
    }
}

char *cpu_pool_take(CpuPool *pool, int count)
{
    GString *list = g_string_new("");
    if (count > 0 && count <= hwloc_bitmap_weight(pool->free))
        take_from(pool, hwloc_get_root_obj(pool->topology), count, list);
    return g_string_free(list, false);
}

/* The next cpu of a list, or -1. */
static int next_cpu(const char **list)
{
    if (**list == '\0')
        return -1;
    char *end;
    int cpu = (int)strtol(*list, &end, 10);
    *list = end + (*end == ',');
    return cpu;
}

void cpu_pool_return(CpuPool *pool, const char *list)
{
    for (int cpu; (cpu = next_cpu(&list)) >= 0;)
        hwloc_bitmap_set(pool->free, cpu);
}

bool cpus_bind(pid_t thread, const char *list, GError **error)
{
    cpu_set_t sets[8] = {}; /* 8192 cpus, the most that Linux is built for */
    const char *rest = list;
    for (int cpu; (cpu = next_cpu(&rest)) >= 0;)
        CPU_SET_S(cpu, sizeof sets, sets);
    return sched_setaffinity(thread, sizeof sets, sets) == 0 ||
           fail_errno(error, "cannot bind to cpus %s", list);
}
