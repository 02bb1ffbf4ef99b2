#include "runner/home.h"

#include "runner/processes.h"
#include "runner/system.h"
#include "runner/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD "runner 1" /* the group in the lock file, with its format's version */

enum { RUNNER_BYTE, KEEPERS_BYTE };
enum { RECORD_MAX = 16384, RETRY_PAUSE_US = 20000, EMPTY_LOOKS = 3 };

static bool lock_byte(int fd, int command, off_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(fd, command, &lock) == 0;
}

/* Users pass through to their scripts, but cannot list them. */
static bool make_folder(const char *folder, GError **error)
{
    struct stat status;
    if ((mkdir(folder, 0711) < 0 && errno != EEXIST) || lstat(folder, &status) < 0)
        return fail_errno(error, "cannot make %s", folder);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return fail(error, ROTA_ERROR_DENIED, "%s is not a folder of user %u; move it away", folder,
                    geteuid());
    return true;
}

static bool lock_folder(Home *home, GError **error)
{
    g_autofree char *path = g_build_filename(home->folder, "lock", nullptr);
    home->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (home->lock >= 0 && lock_byte(home->lock, F_SETLK, RUNNER_BYTE))
        return true;
    if (home->lock >= 0 && (errno == EAGAIN || errno == EACCES))
        return fail(error, ROTA_ERROR_REFUSED, "%s has a runner already", home->folder);
    return fail_errno(error, "cannot lock %s", path);
}

Home *home_open(const char *instance, GError **error)
{
    g_autoptr(Home) home = g_new0(Home, 1);
    home->lock = -1;
    home->folder = g_build_filename(instance, RUNNER_FOLDER, nullptr);
    home->socket = g_build_filename(instance, RUNNER_SOCKET, nullptr);
    if (!make_folder(home->folder, error) || !lock_folder(home, error))
        return nullptr;
    return g_steal_pointer(&home);
}

static char *boot_id()
{
    char *id = file_read("/proc/sys/kernel/random", "boot_id");
    return id ? g_strchomp(id) : g_uuid_string_random();
}

/* Never synced: after a power cut it is another boot's, and counts for nothing. */
static bool write_record(const Home *home, bool clean, GError **error)
{
    g_autoptr(GKeyFile) record = g_key_file_new();
    g_autofree char *boot = boot_id();
    g_key_file_set_string(record, RECORD, "boot", boot);
    g_key_file_set_string(record, RECORD, "incarnation", home->incarnation);
    g_key_file_set_boolean(record, RECORD, "clean", clean);
    const char *groups[CONTROL_COUNT];
    size_t count = 0;
    for (Control control = 0; control < CONTROL_COUNT; control++)
        if (home->cgroups.folder[control])
            groups[count++] = home->cgroups.folder[control];
    g_key_file_set_string_list(record, RECORD, "cgroups", groups, count);

    gsize size;
    g_autofree char *text = g_key_file_to_data(record, &size, nullptr);
    if (pwrite(home->lock, text, size, 0) != (ssize_t)size ||
        ftruncate(home->lock, (off_t)size) < 0)
        return fail_errno(error, "cannot write in %s", home->folder);
    return true;
}

/* Empty unless it is from this boot. */
static GKeyFile *read_record(const Home *home)
{
    g_autoptr(GKeyFile) record = g_key_file_new();
    g_autofree char *text = g_malloc(RECORD_MAX);
    ssize_t size = pread(home->lock, text, RECORD_MAX, 0);
    if (size > 0)
        g_key_file_load_from_data(record, text, size, G_KEY_FILE_NONE, nullptr);
    g_autofree char *then = g_key_file_get_string(record, RECORD, "boot", nullptr);
    g_autofree char *now = boot_id();
    return g_strcmp0(then, now) == 0 ? g_steal_pointer(&record) : g_key_file_new();
}

/* A copy of an instance's folder has its record too, but no right to its processes. */
static char *name_for(const Home *home, const char *prefix, const char *incarnation)
{
    struct stat status = {};
    fstat(home->lock, &status);
    return g_strdup_printf("%s%s-%jx.%jx", prefix, incarnation, (uintmax_t)status.st_dev,
                           (uintmax_t)status.st_ino);
}

#define TAG_PREFIX "ROTA_RUNNER_TAG="
#define CGROUP_PREFIX "rota-"

/* Processes are left only if keepers were killed together with their runner. */
static void clear_leftovers(const Home *home, GKeyFile *record, const char *incarnation)
{
    g_autofree char *name = name_for(home, CGROUP_PREFIX, incarnation);
    g_auto(GStrv) groups = g_key_file_get_string_list(record, RECORD, "cgroups", nullptr, nullptr);
    for (char **group = groups; group && *group; group++)
        while (g_str_has_suffix(*group, name) && !cgroup_destroy(*group))
            g_usleep(RETRY_PAUSE_US);

    g_autofree char *tag = name_for(home, TAG_PREFIX, incarnation);
    /* A process that is in the middle of an exec shows no environment, so one look
     * is not enough. */
    for (int empty = 0; empty < EMPTY_LOOKS; g_usleep(RETRY_PAUSE_US))
        empty = processes_kill_tagged(tag) ? 0 : empty + 1;
}

static void remove_scripts(const Home *home)
{
    g_autoptr(GDir) entries = g_dir_open(home->folder, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(home->folder, name, nullptr);
        if (g_str_has_prefix(name, RUNNER_FILE_PREFIX))
            unlink(path);
    }
}

bool home_take_over(Home *home, CgroupChoice cgroups, GError **error)
{
    if (!lock_byte(home->lock, F_OFD_SETLK, KEEPERS_BYTE)) {
        g_message("waiting for the jobs of the last runner to be gone");
        if (!lock_byte(home->lock, F_OFD_SETLKW, KEEPERS_BYTE))
            return fail_errno(error, "cannot lock %s", home->folder);
    }
    g_autoptr(GKeyFile) record = read_record(home);
    g_autofree char *last = g_key_file_get_string(record, RECORD, "incarnation", nullptr);
    bool clean = last && g_key_file_get_boolean(record, RECORD, "clean", nullptr);
    if (last && !clean)
        clear_leftovers(home, record, last);
    remove_scripts(home);

    home->incarnation = clean ? g_steal_pointer(&last) : g_uuid_string_random();
    home->tag = name_for(home, TAG_PREFIX, home->incarnation);
    g_autofree char *name = name_for(home, CGROUP_PREFIX, home->incarnation);
    cgroup_tree_make(&home->cgroups, cgroups, name);
    return write_record(home, false, error);
}

void home_mark_clean(Home *home)
{
    write_record(home, true, nullptr); /* if it fails, the next one is merely more careful */
}

void home_free(Home *home)
{
    if (!home)
        return;
    cgroup_tree_remove(&home->cgroups);
    if (home->lock >= 0)
        close(home->lock);
    g_free(home->folder);
    g_free(home->socket);
    g_free(home->incarnation);
    g_free(home->tag);
    g_free(home);
}

bool home_is_deleted(const Home *home)
{
    struct stat status;
    return fstat(home->lock, &status) == 0 && status.st_nlink == 0;
}

char *home_script_path(const Home *home, AttemptId attempt)
{
    return g_strdup_printf("%s/" RUNNER_FILE_PREFIX "%" G_GUINT64_FORMAT, home->folder, attempt);
}

bool home_write_file(const char *path, Bytes bytes, uid_t owner, GError **error)
{
    Bytes rest = bytes;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    for (ssize_t count; fd >= 0 && rest.size > 0 && (count = write(fd, rest.data, rest.size)) > 0;)
        rest = (Bytes){rest.data + count, rest.size - count};
    bool written = (fd >= 0 && rest.size == 0 && fchown(fd, owner, -1) == 0) ||
                   fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return written;
}
