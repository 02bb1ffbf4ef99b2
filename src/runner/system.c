#include "runner/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

Time elapsed_now()
{
    return g_get_monotonic_time() / 1000;
}

bool fail_errno(GError **error, const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, ROTA_ERROR_SYSTEM, "%s: %s", what, cause);
}

char *file_read(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    char *text = nullptr;
    g_file_get_contents(path, &text, nullptr, nullptr);
    return text;
}

bool file_write(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) >= 0;
    close(fd);
    return written;
}

uint64_t keyed_number(const char *text, const char *key, int base)
{
    for (const char *at = text; at && (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return g_ascii_strtoull(at + strlen(key), nullptr, base);
    return 0;
}

void close_all_but(int one, int other)
{
    int last = MAX(MAX(one, other), STDERR_FILENO);
    for (int fd = STDERR_FILENO + 1; fd < last; fd++)
        if (fd != one && fd != other)
            close(fd);
    closefrom(last + 1);
}
