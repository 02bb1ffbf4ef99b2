#include "runner/processes.h"

#include "runner/system.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

static ShortText proc_folder(pid_t pid)
{
    ShortText folder;
    g_snprintf(folder.text, sizeof folder.text, "/proc/%d", pid);
    return folder;
}

static char *proc_read(pid_t pid, const char *name)
{
    return file_read(proc_folder(pid).text, name);
}

/* The kernel lists a child under the thread that made it. */
static void append_children(GArray *pids, pid_t parent)
{
    g_autofree char *folder = g_build_filename(proc_folder(parent).text, "task", nullptr);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, nullptr);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *name = g_build_filename(thread, "children", nullptr);
        g_autofree char *text = file_read(folder, name);
        pid_t child;
        for (char *at = text; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
            g_array_append_val(pids, child);
    }
}

GArray *processes_children(pid_t parent)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    append_children(pids, parent);
    return pids;
}

GArray *processes_below(pid_t ancestor)
{
    GArray *pids = processes_children(ancestor);
    for (guint i = 0; i < pids->len; i++)
        append_children(pids, PID_AT(pids, i));
    return pids;
}

GArray *processes_threads(const GArray *pids)
{
    GArray *threads = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < pids->len; i++) {
        g_autofree char *folder =
            g_build_filename(proc_folder(PID_AT(pids, i)).text, "task", nullptr);
        g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
        for (const char *name; entries && (name = g_dir_read_name(entries));)
            g_array_append_vals(threads, &(pid_t){(pid_t)strtol(name, nullptr, 10)}, 1);
    }
    return threads;
}

void processes_signal(const GArray *pids, int signal)
{
    for (guint i = 0; i < pids->len; i++)
        kill(PID_AT(pids, i), signal);
}

typedef enum { UNPREPARED, PERHAPS_PREPARED, PREPARED } Readiness;

static bool mask_has(uint64_t mask, int signal)
{
    return (mask >> (signal - 1)) & 1;
}

static Readiness readiness_for(pid_t pid, int signal)
{
    g_autofree char *status = proc_read(pid, "status");
    uint64_t caught = keyed_number(status, "SigCgt:", 16);
    if (mask_has(caught, signal)) {
        /* With a trap on EXIT bash catches every fatal signal, only to run the trap and die. No
         * script asks for SIGSYS, so that gives it away. */
        g_autofree char *program = g_build_filename(proc_folder(pid).text, "exe", nullptr);
        g_autofree char *target = g_file_read_link(program, nullptr);
        bool is_shell = target && g_str_has_suffix(target, "sh");
        return is_shell && mask_has(caught, SIGSYS) ? PERHAPS_PREPARED : PREPARED;
    }
    /* It may collect the signal: from a signalfd, or in sigwait(), which shows it as unblocked. */
    g_autofree char *waiting_in = proc_read(pid, "wchan");
    if (waiting_in && strstr(waiting_in, "sigtimedwait"))
        return PERHAPS_PREPARED;
    uint64_t blocked = keyed_number(status, "SigBlk:", 16);
    /* One that blocks them all is only in the middle of a fork. */
    return mask_has(blocked, signal) && !mask_has(blocked, SIGSYS) ? PREPARED : UNPREPARED;
}

void processes_warn(const GArray *pids, int signal)
{
    bool heard = false;
    for (Readiness wanted = PREPARED; wanted > UNPREPARED && !heard; wanted--)
        for (guint i = 0; i < pids->len; i++)
            if (readiness_for(PID_AT(pids, i), signal) == wanted)
                heard |= kill(PID_AT(pids, i), signal) == 0;
}

/* 0 if the file cannot be read. */
static int64_t held_memory(pid_t pid, const char *file, const char *anonymous, const char *shared)
{
    g_autofree char *text = proc_read(pid, file);
    return (int64_t)(keyed_number(text, anonymous, 10) + keyed_number(text, shared, 10)) * 1024;
}

static int64_t resident_memory(pid_t pid)
{
    return held_memory(pid, "status", "RssAnon:", "RssShmem:");
}

int64_t processes_memory(const GArray *pids, int64_t exact_above)
{
    int64_t total = 0;
    for (guint i = 0; i < pids->len; i++)
        total += resident_memory(PID_AT(pids, i));
    if (total <= exact_above || pids->len == 1)
        return total;

    total = 0;
    for (guint i = 0; i < pids->len; i++) {
        int64_t share = held_memory(PID_AT(pids, i), "smaps_rollup", "Pss_Anon:", "Pss_Shmem:");
        total += share > 0 ? share : resident_memory(PID_AT(pids, i));
    }
    return total;
}

pid_t processes_first_alive(const GArray *pids, char **name)
{
    pid_t found = PID_AT(pids, 0);
    for (guint i = 0; i < pids->len; i++) {
        g_autofree char *status = proc_read(PID_AT(pids, i), "status");
        if (status && !strstr(status, "\nState:\tZ")) {
            found = PID_AT(pids, i);
            break;
        }
    }
    char *command = proc_read(found, "comm");
    *name = command ? g_strchomp(command) : g_strdup("");
    return found;
}

static bool has_variable(pid_t pid, const char *variable)
{
    g_autofree char *path = g_build_filename(proc_folder(pid).text, "environ", nullptr);
    g_autofree char *environment = nullptr;
    gsize size = 0;
    g_file_get_contents(path, &environment, &size, nullptr);
    for (gsize at = 0; at < size; at += strlen(environment + at) + 1)
        if (g_str_equal(environment + at, variable))
            return true;
    return false;
}

bool processes_kill_tagged(const char *variable)
{
    bool found = false;
    g_autoptr(GDir) all = g_dir_open("/proc", 0, nullptr);
    for (const char *name; all && (name = g_dir_read_name(all));) {
        pid_t pid = (pid_t)strtol(name, nullptr, 10);
        /* Opened before the check, so the signal cannot reach a later holder of the number. */
        int handle = pid > 0 && pid != getpid() ? pidfd_open(pid, 0) : -1;
        if (handle < 0)
            continue;
        if (has_variable(pid, variable) && pidfd_send_signal(handle, SIGKILL, nullptr, 0) == 0) {
            poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, -1);
            found = true;
        }
        close(handle);
    }
    return found;
}
