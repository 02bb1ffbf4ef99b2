#include "cli/output.h"

#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    fflush(stdout);
    const char *name = program_invocation_short_name;
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        g_autofree char *line = text_printable(lines[i]);
        fprintf(stderr, "%*s%s%s\n", (int)strlen(name), i == 0 ? name : "", i == 0 ? ": " : "  ",
                line);
    }
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    puts(printable);
}

void append_shell_word(GString *out, const char *word)
{
    bool is_plain =
        *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_")];
    g_autofree char *quoted = is_plain ? nullptr : g_shell_quote(word);
    g_string_append(out, is_plain ? word : quoted);
}

void print_json(json_t *value)
{
    /* 15 digits keep the milliseconds of an instant, and print 0.1 as 0.1. */
    size_t layout = isatty(STDOUT_FILENO) ? JSON_INDENT(2) | JSON_ENSURE_ASCII : JSON_COMPACT;
    json_dumpf(value, stdout, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(value);
}

int finish_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    say("cannot write the output: %s", g_strerror(errno));
    return MAX(status, 1);
}

void use_utf8()
{
    setlocale(LC_CTYPE, "C.UTF-8");
}
