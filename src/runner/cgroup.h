/* cgroup.h - control groups, version 2 or 1, where they can be written.
 *
 * A runner makes one group beneath its own in each hierarchy that it uses (a CgroupTree), and each
 * keeper one beneath that for its attempts (a Cgroup). Nothing else is changed, except that a
 * runner alone in a delegated group hands that group's controllers down.
 */
#pragma once

#include "runner/message.h"

#include <sys/types.h>

typedef enum { CGROUPS_NONE, CGROUPS_V1, CGROUPS_ANY } CgroupChoice;
typedef enum { CONTROL_KILL, CONTROL_MEMORY, CONTROL_CPUS, CONTROL_COUNT } Control;

typedef struct {
    char *folder[CONTROL_COUNT]; /* null where there is none. Version 2 has one for all */
    bool is_v2[CONTROL_COUNT];
} CgroupTree;

void cgroup_tree_make(CgroupTree *tree, CgroupChoice choice, const char *name);
void cgroup_tree_remove(CgroupTree *tree);

/* Removes what a keeper that was killed has left. */
void cgroup_tree_prune(const CgroupTree *tree, pid_t keeper);

/* "cgroup v2", "cgroup v1" or `otherwise`. */
const char *cgroup_tree_describe(const CgroupTree *tree, Control control, const char *otherwise);

/* Kills whatever is in a group or below it, and removes them. False while it must
 * be tried again. */
bool cgroup_destroy(const char *folder);

/* The tightest limit on this process's memory, or NO_LIMIT. */
int64_t cgroup_own_memory_limit();

typedef struct Cgroup Cgroup;

Cgroup *cgroup_new(const CgroupTree *tree); /* makes nothing yet; `tree` must outlive it */
void cgroup_free(Cgroup *group);

/* An attempt is prepare, fork, enter (in the child), and release once it is empty. */
bool cgroup_prepare(Cgroup *group, int64_t mem, const char *cpu_list, GError **error);
pid_t cgroup_fork(Cgroup *group);
bool cgroup_enter(const Cgroup *group, GError **error);
void cgroup_release(Cgroup *group);

bool cgroup_limits_memory(const Cgroup *group);
bool cgroup_killed_for_memory(const Cgroup *group);

/* False if the attempt has no group that can be frozen. */
bool cgroup_freeze(const Cgroup *group, bool frozen);

/* Moves an attempt that is bound to other cpus. */
void cgroup_rebind(Cgroup *group, const char *cpu_list);

/* Kills all that is in it at one stroke, which no fork can outrun. */
void cgroup_kill(Cgroup *group);
