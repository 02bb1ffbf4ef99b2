#include "formats/node_names.h"

#include "model/request.h"

#include <inttypes.h>

typedef struct {
    int64_t first, last;
    int width;
} Span;

/* Reads "07" or "01-16", up to the ',' or ']' after it. */
static bool read_span(const char **cursor, Span *span)
{
    enum { DIGITS_MAX = 9 };
    const char *first = *cursor;
    size_t first_digits = strspn(first, G_CSET_DIGITS);
    const char *last = first[first_digits] == '-' ? first + first_digits + 1 : first;
    size_t last_digits = strspn(last, G_CSET_DIGITS);
    *span = (Span){g_ascii_strtoll(first, nullptr, 10), g_ascii_strtoll(last, nullptr, 10),
                   (int)first_digits};
    *cursor = last + last_digits;
    return MIN(first_digits, last_digits) > 0 && MAX(first_digits, last_digits) <= DIGITS_MAX &&
           span->first <= span->last && (**cursor == ',' || **cursor == ']');
}

/* How many names the pattern stands for; 0 if it is malformed. */
static double count_names(const char *pattern)
{
    double names = 1;
    for (const char *at = strchr(pattern, '['); at; at = strchr(at, '[')) {
        double numbers = 0;
        for (Span span; *at != ']'; numbers += (double)(span.last - span.first + 1)) {
            at++;
            if (!read_span(&at, &span))
                return 0;
        }
        names *= numbers;
    }
    return names;
}

static void expand(GString *name, const char *pattern, GPtrArray *names)
{
    const char *at = strchrnul(pattern, '[');
    size_t stem = g_string_append_len(name, pattern, at - pattern)->len;
    if (!*at) {
        g_ptr_array_add(names, g_strdup(name->str));
        return;
    }
    const char *rest = strchr(at, ']') + 1;
    Span span;
    for (at++; at < rest && read_span(&at, &span); at++) {
        for (int64_t number = span.first; number <= span.last; number++) {
            g_string_append_printf(g_string_truncate(name, stem), "%0*" PRId64, span.width, number);
            expand(name, rest, names);
        }
    }
}

bool node_names_expand(const char *pattern, size_t room, GPtrArray *names, GError **error)
{
    double count = strlen(pattern) <= PATH_LENGTH_MAX ? count_names(pattern) : 0;
    if (count == 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.100s' is not a range of names: write it like n[01-16] or n[1-4,7]",
                    pattern);
    if (count > (double)room)
        return fail(error, ROTA_ERROR_REFUSED, "too many nodes: the most is %d", NODES_MAX);
    g_autoptr(GString) name = g_string_new(nullptr);
    expand(name, pattern, names);
    return true;
}
