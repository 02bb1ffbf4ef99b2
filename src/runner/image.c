#include "runner/image.h"

#include "runner/system.h"

#include <glob.h>
#include <string.h>

static void add(GPtrArray *argv, const char *option, const char *from, const char *to)
{
    const char *words[] = {option, from, to};
    for (size_t i = 0; i < G_N_ELEMENTS(words) && words[i]; i++)
        g_ptr_array_add(argv, g_strdup(words[i]));
}

static bool lies_below(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* The image is read-only, so no mount point could be made in it for the job's directory. Instead
 * the folders on the way there are rebuilt in memory, entry by entry. */
static bool bind_entries(const Launch *launch, const char *inside, GPtrArray *argv, GError **error)
{
    static const char *const replaced[] = {"/dev", "/proc", "/sys", "/tmp", nullptr};
    g_autofree char *folder = g_build_filename(launch->image, inside, nullptr);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    if (!entries)
        return fail_errno(error, "cannot read the image %s", folder);

    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *from = g_build_filename(folder, name, nullptr);
        g_autofree char *to = g_build_filename(inside, name, nullptr);
        g_autofree char *target = g_file_read_link(from, nullptr);
        if (g_strv_contains(replaced, to) || g_str_equal(to, launch->directory))
            continue;
        if (target)
            add(argv, "--symlink", target, to);
        else if (!lies_below(launch->directory, to))
            add(argv, "--ro-bind", from, to);
        else if (!bind_entries(launch, to, argv, error))
            return false;
    }
    return true;
}

static void bind_gpus(GPtrArray *argv)
{
    glob_t devices;
    if (glob("/dev/nvidia*", 0, nullptr, &devices) != 0)
        return;
    for (size_t i = 0; i < devices.gl_pathc; i++)
        add(argv, "--dev-bind", devices.gl_pathv[i], devices.gl_pathv[i]);
    globfree(&devices);
}

bool image_command(const Launch *launch, const char *script, GPtrArray *argv, GError **error)
{
    char *program = g_find_program_in_path("bwrap");
    if (!program)
        return fail(error, ROTA_ERROR_SYSTEM,
                    "cannot run in the image %s: bwrap is missing; install bubblewrap on this node",
                    launch->image);
    if (g_str_equal(launch->directory, "/"))
        return fail(error, ROTA_ERROR_REFUSED,
                    "the directory / would hide the image %s; submit from another", launch->image);
    g_ptr_array_add(argv, program);
    if (!bind_entries(launch, "/", argv, error))
        return false;
    add(argv, "--unshare-pid", "--unshare-ipc", nullptr);
    add(argv, "--proc", "/proc", nullptr);
    add(argv, "--dev", "/dev", nullptr);
    add(argv, "--tmpfs", "/tmp", nullptr);
    add(argv, "--ro-bind-try", "/sys", "/sys");
    if (*launch->gpus)
        bind_gpus(argv);
    if (script)
        add(argv, "--ro-bind", script, IMAGE_SCRIPT);
    add(argv, "--bind", launch->directory, launch->directory);
    add(argv, "--chdir", launch->directory, "--");
    return true;
}
