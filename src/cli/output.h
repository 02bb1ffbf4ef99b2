/* output.h - data to stdout, messages to stderr. Users' text is made printable on its way out. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* "rota: ..." on stderr. The message may have several lines. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Takes the reference. Indented on a terminal, one line in a pipe. */
void print_json(json_t *value);

/* What we print is UTF-8 whatever the locale; libraries that measure text need to be told. */
void use_utf8(void);
