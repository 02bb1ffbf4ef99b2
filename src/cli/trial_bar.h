/* trial_bar.h - a progress bar for reading and replaying, drawn only on a terminal.
 *
 * It has a thread of its own, so that a replay never reads a clock.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>

typedef struct {
    atomic_uint percent_read;
    atomic_ullong done, total; /* rows to replay; the total is 0 while the workload is read */
    GAsyncQueue *stop;
    GThread *drawing;
} Bar;

Bar *bar_new(const char *workload_path);
void bar_free(Bar *bar); /* wipes it off the screen */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bar, bar_free)
