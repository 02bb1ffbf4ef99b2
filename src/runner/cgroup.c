#include "runner/cgroup.h"

#include "runner/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const controllers[CONTROL_COUNT] = {"freezer", "memory", "cpuset"};

static bool list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit_set(list ? list : "", ", \n", -1);
    return g_strv_contains((const char *const *)words, word);
}

/* Where the hierarchy shows `path`. A container may have only a part of it mounted. */
static char *find_mounted(const char *controller, const char *path)
{
    g_autofree char *text = file_read("/proc/self", "mountinfo");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *kind = strstr(*line, controller ? " - cgroup " : " - cgroup2 ");
        if (!kind || (controller && !list_has(kind, controller)))
            continue;
        g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
        g_autofree char *root = g_strcompress(fields[3]);
        g_autofree char *mount_point = g_strcompress(fields[4]);
        if (g_str_has_prefix(path, root))
            return g_build_filename(mount_point, path + strlen(root), nullptr);
    }
    return nullptr;
}

/* This process's group in a version 1 controller's hierarchy, or for null in version 2's. */
static char *find_own(const char *controller)
{
    g_autofree char *text = file_read("/proc/self", "cgroup");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (controller ? list_has(fields[1], controller) : *fields[1] == '\0'))
            return find_mounted(controller, fields[2]);
    }
    return nullptr;
}

static bool file_allows(const char *folder, const char *name, int mode)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    return access(path, mode) == 0;
}

/* A version 1 cpuset takes no process until it has cpus and memory nodes. */
static void inherit_cpuset(const char *parent, const char *folder)
{
    static const char *const names[] = {"cpuset.cpus", "cpuset.mems"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *value = file_read(parent, names[i]);
        if (value)
            file_write(folder, names[i], value);
    }
}

static char *make_group(const char *parent, const char *name, bool is_v1_cpuset)
{
    g_autofree char *folder = g_build_filename(parent, name, nullptr);
    if (mkdir(folder, 0755) < 0 && errno != EEXIST)
        return nullptr;
    if (is_v1_cpuset)
        inherit_cpuset(parent, folder);
    return g_steal_pointer(&folder);
}

/* Only a group with no process of its own can hand a controller down, so the runner steps aside. */
static void hand_down(const char *own, const char *folder)
{
    g_autofree char *members = file_read(own, "cgroup.procs");
    g_autofree char *alone = g_strdup_printf("%d\n", getpid());
    g_autofree char *offered = file_read(own, "cgroup.controllers");
    if (g_strcmp0(members, alone) != 0 || !list_has(offered, "memory"))
        return;
    g_autofree char *aside = make_group(folder, "runner", false);
    if (aside && file_write(aside, "cgroup.procs", "0")) {
        file_write(own, "cgroup.subtree_control", "+memory");
        file_write(own, "cgroup.subtree_control", "+cpuset");
    }
}

static void make_v2(CgroupTree *tree, const char *name)
{
    g_autofree char *own = find_own(nullptr);
    if (!own || !file_allows(own, "cgroup.procs", W_OK))
        return;
    g_autofree char *folder = make_group(own, name, false);
    if (!folder)
        return;
    hand_down(own, folder);
    for (Control control = 0; control < CONTROL_COUNT; control++) {
        g_autofree char *enable = g_strconcat("+", controllers[control], nullptr);
        if (control == CONTROL_KILL || file_write(folder, "cgroup.subtree_control", enable)) {
            tree->folder[control] = g_strdup(folder);
            tree->is_v2[control] = true;
        }
    }
}

void cgroup_tree_make(CgroupTree *tree, CgroupChoice choice, const char *name)
{
    *tree = (CgroupTree){};
    if (choice == CGROUPS_ANY)
        make_v2(tree, name);
    for (Control control = 0; choice != CGROUPS_NONE && control < CONTROL_COUNT; control++) {
        g_autofree char *own = tree->folder[control] ? nullptr : find_own(controllers[control]);
        if (own)
            tree->folder[control] = make_group(own, name, control == CONTROL_CPUS);
    }
}

/* Removes a group and those below it, as far as they are empty. */
static bool remove_groups(const char *folder)
{
    if (rmdir(folder) == 0 || errno != EBUSY)
        return true;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, nullptr);
        remove_groups(path); /* a plain file is ENOTDIR */
    }
    return rmdir(folder) == 0;
}

void cgroup_tree_remove(CgroupTree *tree)
{
    for (Control control = 0; control < CONTROL_COUNT; control++) {
        if (tree->folder[control])
            remove_groups(tree->folder[control]);
        g_clear_pointer(&tree->folder[control], g_free);
    }
}

static ShortText group_name(pid_t keeper)
{
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "keeper-%d", keeper);
    return name;
}

void cgroup_tree_prune(const CgroupTree *tree, pid_t keeper)
{
    for (Control control = 0; control < CONTROL_COUNT; control++) {
        if (!tree->folder[control])
            continue;
        g_autofree char *folder =
            g_build_filename(tree->folder[control], group_name(keeper).text, nullptr);
        cgroup_destroy(folder);
    }
}

const char *cgroup_tree_describe(const CgroupTree *tree, Control control, const char *otherwise)
{
    if (!tree->folder[control])
        return otherwise;
    return tree->is_v2[control] ? "cgroup v2" : "cgroup v1";
}

static void kill_listed(const char *folder)
{
    g_autofree char *members = file_read(folder, "cgroup.procs");
    pid_t pid;
    for (char *at = members; at && (pid = (pid_t)strtol(at, &at, 10)) > 0;)
        kill(pid, SIGKILL);

    g_autoptr(GDir) entries = members ? g_dir_open(folder, 0, nullptr) : nullptr;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, nullptr);
        kill_listed(path);
    }
}

static bool freeze_group(const char *folder, bool frozen)
{
    return file_write(folder, "cgroup.freeze", frozen ? "1" : "0") ||
           file_write(folder, "freezer.state", frozen ? "FROZEN" : "THAWED");
}

static void kill_group(const char *folder)
{
    if (file_write(folder, "cgroup.kill", "1"))
        return;
    /* Frozen, they can neither fork nor free their numbers for strangers. */
    freeze_group(folder, true);
    kill_listed(folder);
    freeze_group(folder, false);
}

bool cgroup_destroy(const char *folder)
{
    kill_group(folder);
    return remove_groups(folder);
}

int64_t cgroup_own_memory_limit()
{
    uint64_t limit = NO_LIMIT;
    g_autofree char *v1 = find_own("memory");
    g_autofree char *figures = v1 ? file_read(v1, "memory.stat") : nullptr;
    uint64_t bytes = keyed_number(figures, "hierarchical_memory_limit ", 10);
    if (bytes > 0)
        limit = MIN(limit, bytes);

    g_autofree char *v2 = find_own(nullptr);
    for (char *slash; v2 && (slash = strrchr(v2, '/')); *slash = '\0') {
        g_autofree char *text = file_read(v2, "memory.max");
        bytes = keyed_number(text, "", 10); /* "max" reads as 0 */
        if (bytes > 0)
            limit = MIN(limit, bytes);
    }
    return (int64_t)limit;
}

/* Making a group costs more than starting a process, so an empty one is kept for the next attempt,
 * unless it was killed or had its memory counted. */
struct Cgroup {
    const CgroupTree *tree;
    char *folder[CONTROL_COUNT]; /* those that are made */
    bool in_use[CONTROL_COUNT];  /* by this attempt */
    char *cpu_list;              /* as last written */
    bool killed;
    bool born_inside; /* the child began in the version 2 group */
};

Cgroup *cgroup_new(const CgroupTree *tree)
{
    Cgroup *group = g_new0(Cgroup, 1);
    group->tree = tree;
    return group;
}

/* Removes a control's group, which in version 2 is that of the others too. */
static void drop_group(Cgroup *group, Control dropped)
{
    const bool *is_v2 = group->tree->is_v2;
    if (group->folder[dropped])
        remove_groups(group->folder[dropped]);
    for (Control control = 0; control < CONTROL_COUNT; control++) {
        if (control != dropped && !(is_v2[control] && is_v2[dropped]))
            continue;
        g_clear_pointer(&group->folder[control], g_free);
        if (control == CONTROL_CPUS)
            g_clear_pointer(&group->cpu_list, g_free);
    }
}

void cgroup_free(Cgroup *group)
{
    for (Control control = 0; control < CONTROL_COUNT; control++)
        drop_group(group, control);
    g_free(group);
}

static bool limit_memory(const Cgroup *group, int64_t mem, GError **error)
{
    const char *folder = group->folder[CONTROL_MEMORY];
    bool is_v2 = group->tree->is_v2[CONTROL_MEMORY];
    g_autofree char *bytes = g_strdup_printf("%" G_GINT64_FORMAT, mem);
    if (!file_write(folder, is_v2 ? "memory.max" : "memory.limit_in_bytes", bytes))
        return fail_errno(error, "cannot limit the memory of %s", folder);
    /* These are missing where swap is not accounted. */
    file_write(folder, is_v2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes",
               is_v2 ? "0" : bytes);
    return true;
}

static bool limit_cpus(Cgroup *group, const char *cpu_list, GError **error)
{
    if (g_strcmp0(group->cpu_list, cpu_list) == 0)
        return true;
    if (!file_write(group->folder[CONTROL_CPUS], "cpuset.cpus", cpu_list))
        return fail_errno(error, "cannot give cpus %s to %s", cpu_list,
                          group->folder[CONTROL_CPUS]);
    g_free(group->cpu_list);
    group->cpu_list = g_strdup(cpu_list);
    return true;
}

bool cgroup_prepare(Cgroup *group, int64_t mem, const char *cpu_list, GError **error)
{
    const CgroupTree *tree = group->tree;
    const bool wanted[CONTROL_COUNT] = {true, mem != NO_LIMIT, *cpu_list != '\0'};
    /* A group that has served before may hold an earlier attempt's memory, or its cpus. */
    if (wanted[CONTROL_MEMORY])
        drop_group(group, CONTROL_MEMORY);
    if (!wanted[CONTROL_CPUS] && group->cpu_list)
        drop_group(group, CONTROL_CPUS);

    for (Control control = 0; control < CONTROL_COUNT; control++) {
        if (!wanted[control] || !tree->folder[control])
            continue;
        if (!group->folder[control])
            group->folder[control] = make_group(tree->folder[control], group_name(getpid()).text,
                                                control == CONTROL_CPUS && !tree->is_v2[control]);
        if (!group->folder[control])
            return fail_errno(error, "cannot make a cgroup in %s", tree->folder[control]);
        group->in_use[control] = true;
    }
    return (!group->in_use[CONTROL_MEMORY] || limit_memory(group, mem, error)) &&
           (!group->in_use[CONTROL_CPUS] || limit_cpus(group, cpu_list, error));
}

/* Moving a process between version 2 groups takes a lock on every fork of the machine, and
 * milliseconds; starting it in place takes neither. Containers may forbid the call. */
pid_t cgroup_fork(Cgroup *group)
{
    int fd = group->tree->is_v2[CONTROL_KILL]
                 ? open(group->folder[CONTROL_KILL], O_PATH | O_CLOEXEC)
                 : -1;
    if (fd >= 0) {
        struct clone_args arguments = {
            .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = fd};
        group->born_inside = true;
        pid_t pid = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
        close(fd);
        if (pid >= 0)
            return pid;
    }
    group->born_inside = false;
    return fork();
}

bool cgroup_enter(const Cgroup *group, GError **error)
{
    for (Control control = 0; control < CONTROL_COUNT; control++) {
        bool is_v2 = group->tree->is_v2[control];
        if (!group->in_use[control] || (is_v2 && group->born_inside))
            continue;
        /* "tasks" moves only the calling thread, and so does without that lock. */
        if (!file_write(group->folder[control], is_v2 ? "cgroup.procs" : "tasks", "0"))
            return fail_errno(error, "cannot enter the cgroup %s", group->folder[control]);
    }
    return true;
}

void cgroup_release(Cgroup *group)
{
    if (group->in_use[CONTROL_MEMORY])
        drop_group(group, CONTROL_MEMORY);
    if (group->killed)
        drop_group(group, CONTROL_KILL);
    group->killed = false;
    memset(group->in_use, 0, sizeof group->in_use);
}

bool cgroup_limits_memory(const Cgroup *group)
{
    return group->in_use[CONTROL_MEMORY];
}

bool cgroup_killed_for_memory(const Cgroup *group)
{
    if (!group->in_use[CONTROL_MEMORY])
        return false;
    bool is_v2 = group->tree->is_v2[CONTROL_MEMORY];
    g_autofree char *events =
        file_read(group->folder[CONTROL_MEMORY], is_v2 ? "memory.events" : "memory.oom_control");
    return keyed_number(events, "oom_kill ", 10) > 0;
}

bool cgroup_freeze(const Cgroup *group, bool frozen)
{
    return group->in_use[CONTROL_KILL] && freeze_group(group->folder[CONTROL_KILL], frozen);
}

void cgroup_rebind(Cgroup *group, const char *cpu_list)
{
    if (group->in_use[CONTROL_CPUS])
        limit_cpus(group, cpu_list, nullptr);
}

void cgroup_kill(Cgroup *group)
{
    if (group->in_use[CONTROL_KILL])
        kill_group(group->folder[CONTROL_KILL]);
    group->killed = true;
}
