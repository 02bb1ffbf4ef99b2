#include "server/log.h"

#include "base/text.h"

#include <stdio.h>

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_printable(text);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%F %T%z");
    fprintf(stderr, "%s %s\n", stamp, line);
}
