#include "server/log.h"

#include <stdio.h>

char *log_entry(const char *event, json_t *fields)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%FT%T.%f%:z");
    g_autoptr(json_t) entry = json_pack("{ss ss}", "time", stamp, "event", event);
    json_object_update_new(entry, fields);
    g_autofree char *text = json_dumps(entry, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    return g_strconcat(text, "\n", nullptr);
}

void log_event(const char *event, json_t *fields)
{
    g_autofree char *line = log_entry(event, fields);
    fputs(line, stderr);
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(text, -1);
    log_event("note", json_pack("{ss}", "message", message));
}
