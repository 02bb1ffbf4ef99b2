/* Preloaded, it makes the time of day leap back and forth by days between any two readings. */
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static time_t leap(long nanoseconds)
{
    return (nanoseconds / 1000 % 7 - 3) * 86400;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int status = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)
        tp->tv_sec += leap(tp->tv_nsec);
    return status;
}

int gettimeofday(struct timeval *restrict tv, void *restrict tz)
{
    int status = (int)syscall(SYS_gettimeofday, tv, tz);
    tv->tv_sec += leap(tv->tv_usec * 1000);
    return status;
}
