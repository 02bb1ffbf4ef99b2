/* cpus.h - the cpus that this process may use, and which attempt each is bound to. */
#pragma once

#include "runner/message.h"

#include <sys/types.h>

typedef struct CpuPool CpuPool;

/* Loads the machine's topology, or the one that hwloc's variables describe. */
CpuPool *cpu_pool_new(GError **error);
void cpu_pool_free(CpuPool *pool); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuPool, cpu_pool_free)

int cpu_pool_size(const CpuPool *pool);

/* Takes `count` free cpus that lie close together, whole cores first, and lists them: "0,1,4".
 * The list is empty if there are not so many. */
char *cpu_pool_take(CpuPool *pool, int count);
void cpu_pool_return(CpuPool *pool, const char *list);

/* Binds a thread, or with 0 the caller, to a list that is not empty. */
bool cpus_bind(pid_t thread, const char *list, GError **error);
