#include "cli/meter.h"

#include <math.h>
#include <unistd.h>

struct winsize terminal_size(int fd)
{
    struct winsize size = {};
    ioctl(fd, TIOCGWINSZ, &size);
    return size.ws_col > 0 && size.ws_row > 0 ? size : (struct winsize){.ws_row = 24, .ws_col = 80};
}

bool terminal_can_redraw(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void append_meter(GString *out, int fd, double share, int width)
{
    const char *no_colour = g_getenv("NO_COLOR");
    bool is_coloured = terminal_can_redraw(fd) && !(no_colour && *no_colour);
    long full = lround(CLAMP(share, 0, 1) * width);
    g_string_append(out, is_coloured ? "[\033[32m" : "[");
    for (int i = 0; i < full; i++)
        g_string_append_c(out, '#');
    g_string_append(out, is_coloured ? "\033[m" : "");
    for (long i = full; i < width; i++)
        g_string_append_c(out, '.');
    g_string_append_c(out, ']');
}

Duration pause_after_look(gint64 began, Duration least)
{
    return MAX(least, 20 * (g_get_monotonic_time() - began) / 1000);
}
