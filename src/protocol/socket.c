#include "protocol/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int close_and_fail(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* `attach` is bind() or connect(). An address holds 107 bytes, so a longer path is reached through
 * a descriptor of its folder. */
static int socket_at(const char *path, typeof(&connect) attach)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int folder_fd = -1;
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *name = g_path_get_basename(path);
        folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder_fd < 0)
            return -1;
        g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder_fd,
                   name);
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && attach(fd, (struct sockaddr *)&address, sizeof address) < 0)
        fd = close_and_fail(fd);
    if (folder_fd >= 0)
        close_and_fail(folder_fd);
    return fd;
}

int socket_connect(const char *path)
{
    return socket_at(path, connect);
}

int socket_listen(const char *path, mode_t mode)
{
    unlink(path);
    int fd = socket_at(path, bind);
    if (fd >= 0 && (chmod(path, mode) < 0 || listen(fd, SOMAXCONN) < 0))
        return close_and_fail(fd);
    return fd;
}
