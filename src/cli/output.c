#include "cli/output.h"

#include "base/text.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    fflush(stdout);
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *line = text_printable(lines[i]);
        fprintf(stderr, "%s%s\n", i == 0 ? "rota: " : "      ", line);
    }
}

void print_json(json_t *value)
{
    /* 15 digits keep the milliseconds of an instant, and print 0.1 as 0.1. */
    size_t layout = isatty(STDOUT_FILENO) ? JSON_INDENT(2) | JSON_ENSURE_ASCII : JSON_COMPACT;
    json_dumpf(value, stdout, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}

void use_utf8(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}
