#include "formats/settings_text.h"

void settings_text_set(GString *text, const char *key, const char *value)
{
    if (g_str_has_prefix(text->str, "\xef\xbb\xbf"))
        g_string_erase(text, 0, 3);
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');

    /* A value runs on over lines that are indented or list items, even past blanks and comments. */
    g_autofree char *pattern = g_strdup_printf(
        "^[\"']?%s[\"']?[ \\t]*:.*\\n(?:(?:[ \\t]*+(?:#.*)?\\r?\\n)*+(?:[ \\t]|- ).*\\n)*+", key);
    g_autoptr(GRegex) entry =
        g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    int start, end;
    if (g_regex_match(entry, text->str, 0, &match) &&
        g_match_info_fetch_pos(match, 0, &start, &end))
        g_string_erase(text, start, end - start);
    if (value)
        g_string_append_printf(text, "%s: %s\n", key, value);
}
