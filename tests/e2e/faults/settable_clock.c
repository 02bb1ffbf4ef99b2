/* Preloaded, it moves the time of day by as many seconds as the file $CLOCK_STEP_FILE says. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static time_t step()
{
    char digits[32] = "";
    const char *path = getenv("CLOCK_STEP_FILE");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, digits, sizeof digits - 1);
    close(fd);
    return length > 0 ? strtol(digits, nullptr, 10) : 0;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)
        tp->tv_sec += step();
    return status;
}

int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
    int status = (int)syscall(SYS_gettimeofday, tv, tz);
    tv->tv_sec += step();
    return status;
}
