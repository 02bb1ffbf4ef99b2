#include "cli/trial_bar.h"

#include "cli/meter.h"

#include <stdio.h>
#include <unistd.h>

static gpointer draw(gpointer data)
{
    enum { WIDTH = 40, FIRST_DELAY = 500000, PERIOD = 100000 /* microseconds */ };
    Bar *bar = data;
    if (g_async_queue_timeout_pop(bar->stop, FIRST_DELAY))
        return nullptr;
    do {
        unsigned long long total = atomic_load(&bar->total), done = atomic_load(&bar->done);
        unsigned percent = total > 0 ? (unsigned)(100 * MIN(done, total) / total)
                                     : atomic_load(&bar->percent_read);
        g_autofree char *filled = g_strnfill(percent * WIDTH / 100, '#');
        fprintf(stderr, "\r%-9s [%-*s] %3u%%", total > 0 ? "replaying" : "reading", WIDTH, filled,
                percent);
    } while (!g_async_queue_timeout_pop(bar->stop, PERIOD));
    fputs("\r\033[K", stderr);
    return nullptr;
}

Bar *bar_new(const char *workload_path)
{
    Bar *bar = g_new0(Bar, 1);
    bar->stop = g_async_queue_new();
    bool is_typed = g_str_equal(workload_path, "-") && isatty(STDIN_FILENO);
    if (terminal_can_redraw(STDERR_FILENO) && !is_typed)
        bar->drawing = g_thread_new("progress", draw, bar);
    return bar;
}

void bar_free(Bar *bar)
{
    if (bar->drawing) {
        g_async_queue_push(bar->stop, bar);
        g_thread_join(bar->drawing);
    }
    g_async_queue_unref(bar->stop);
    g_free(bar);
}
