/* Preloaded, it keeps beside each file that is synced a copy, FILE.synced, of all that a loss of
 * power would be sure to leave. Syncing takes a little while, so that power can fail meanwhile. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int fdatasync(int fildes)
{
    char link[32], path[PATH_MAX] = "", partial[PATH_MAX + 16], synced[PATH_MAX + 16];
    struct stat file;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fildes);
    if (fstat(fildes, &file) < 0 || !S_ISREG(file.st_mode) ||
        readlink(link, path, sizeof path - 1) < 0)
        return 0;
    snprintf(partial, sizeof partial, "%s.partial", path);
    snprintf(synced, sizeof synced, "%s.synced", path);
    usleep(2000);
    int copy = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    for (off_t at = 0; sendfile(copy, fildes, &at, (size_t)file.st_size) > 0;)
        continue;
    close(copy);
    return rename(partial, synced);
}

int fsync(int fd)
{
    return fdatasync(fd);
}
