/* log.h - the daemon's log, which is its standard error. */
#pragma once

#include <glib.h>

/* One line, with the time before it and nothing in it that could steer a terminal. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
