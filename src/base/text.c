#include "base/text.h"

#include <string.h>

enum { LONGEST_WORD = 63 };

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            size_t gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(gap, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

const char *text_closest(const char *word, const char *const *known)
{
    size_t length = strnlen(word, LONGEST_WORD);
    size_t least = length / 3 + 2;
    const char *closest = nullptr;
    for (; *known; known++) {
        size_t known_length = strnlen(*known, LONGEST_WORD);
        size_t distance = edit_distance(word, length, *known, known_length);
        /* "memory" for "mem" and "walltime" for "time" are far in edits but near in meaning. */
        if (MIN(length, known_length) >= 3 && (strstr(word, *known) || strstr(*known, word)))
            distance = MIN(distance, 2);
        if (distance < least && distance < MAX(length, known_length)) {
            least = distance;
            closest = *known;
        }
    }
    return closest;
}

static bool steers_terminal(gunichar c)
{
    bool sets_direction = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return g_unichar_iscntrl(c) || sets_direction;
}

char *text_printable(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    while (*text) {
        if (g_ascii_isprint(*text)) {
            g_string_append_c(out, *text++);
            continue;
        }
        gunichar c = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(c) || steers_terminal(c)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        } else {
            g_string_append_unichar(out, c);
            text = g_utf8_next_char(text);
        }
    }
    return g_string_free(out, FALSE);
}

bool fail_unknown(GError **error, const char *kind, const char *word, const char *const *known)
{
    enum { MOST_LISTED = 40 };
    g_autoptr(GString) hint = g_string_new(nullptr);
    const char *closest = text_closest(word, known);
    if (closest)
        g_string_printf(hint, ": did you mean '%s'?", closest);
    for (size_t i = 0; !closest && known[i] && i <= MOST_LISTED; i++)
        g_string_append_printf(hint, "%s%s", i == 0 ? ": the choices are " : ", ",
                               i < MOST_LISTED ? known[i] : "...");
    return fail(error, ROTA_ERROR_INVALID, "unknown %s '%.100s'%s", kind, word, hint->str);
}
