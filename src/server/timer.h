/* timer.h - the daemon's time: the wall clock as it was at the start, plus the time elapsed since.
 *
 * Setting the system clock therefore moves no limit, promise or timeout. Sleep counts as elapsed.
 */
#pragma once

#include "base/host.h"
#include "base/units.h"

#include <event2/event.h>
#include <time.h>

/* Rounded down, so that the daemon's time is never ahead of the wall clock. */
static inline Time wall_time_at_boot()
{
    struct timespec boot;
    int64_t wall = g_get_real_time();
    clock_gettime(CLOCK_BOOTTIME, &boot);
    return (wall - boot.tv_sec * G_USEC_PER_SEC - boot.tv_nsec / 1000 - 1) / 1000;
}

/* Sets or moves a timer. With 0 it fires once every ready descriptor has had its turn. */
static inline void timer_set(struct event *timer, Duration delay)
{
    delay = MAX(delay, 0);
    event_add(timer, &(struct timeval){delay / SECOND, delay % SECOND * 1000});
}

/* The head of a libevent callback that needs only its `data`. */
#define ON_EVENT(name) static void name(evutil_socket_t, short, void *data)
