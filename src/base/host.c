#include "base/host.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

Duration time_since_boot()
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

char *user_name_of(uid_t uid)
{
    const struct passwd *entry = getpwuid(uid);
    return entry ? g_utf8_make_valid(entry->pw_name, -1) : g_strdup_printf("%u", uid);
}

const char *own_user_name()
{
    static char *name;
    if (g_once_init_enter(&name))
        g_once_init_leave(&name, user_name_of(getuid()));
    return name;
}

char *random_hex(size_t length)
{
    char *digits = g_malloc0(length + 1);
    for (size_t i = 0; i < length; i++)
        digits[i] = "0123456789abcdef"[arc4random_uniform(16)];
    return digits;
}

bool private_file_write(const char *path, const char *data, size_t length, GError **error)
{
    chmod(path, 0600); /* GLib may give the new file the mode of the one that it replaces */
    return g_file_set_contents_full(path, data, (gssize)length,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}
