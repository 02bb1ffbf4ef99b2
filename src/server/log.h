/* log.h - the daemon's log, which is its standard error: a JSON object on each line.
 *
 * Lines are ASCII, so nothing in them can steer a terminal.
 */
#pragma once

#include "base/json.h"

/* A line with `time`, `event` and then `fields`, which it takes. */
char *log_entry(const char *event, json_t *fields);

void log_event(const char *event, json_t *fields);

/* The event "note", with a `message`. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
