/* output.h - data to stdout, messages to stderr. Users' text is made printable on its way out. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* "rota: ..." on stderr, or "qsub: ...". The message may have several lines. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on stdout. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Quoted if a shell would otherwise change it. */
void append_shell_word(GString *out, const char *word);

/* Takes the reference. Indented on a terminal, one line in a pipe. */
void print_json(json_t *value);

/* The exit status: `status`, or a failure if stdout could not be written. */
int finish_output(int status);

/* What we print is UTF-8 whatever the locale; libraries that measure text need to be told. */
void use_utf8();
