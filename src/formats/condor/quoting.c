/* quoting.c - HTCondor's two ways to write a list of words. The new one is in double quotes. */
#include "formats/condor/submit_file.h"

#include <string.h>

static void end_word(GStrvBuilder *words, GString *word, bool *is_begun)
{
    if (*is_begun)
        g_strv_builder_add(words, word->str);
    g_string_truncate(word, 0);
    *is_begun = false;
}

/* Single quotes group, and a quote of either kind is doubled to stand for itself. */
static char **split_new(const char *text, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(nullptr);
    bool in_group = false, is_begun = false;
    const char *at = text + 1;
    for (; *at && (*at != '"' || at[1] == '"'); at++) {
        if (g_ascii_isspace(*at) && !in_group) {
            end_word(words, word, &is_begun);
            continue;
        }
        is_begun = true;
        if (*at == '"' || (*at == '\'' && in_group && at[1] == '\''))
            g_string_append_c(word, *at++);
        else if (*at == '\'')
            in_group = !in_group;
        else
            g_string_append_c(word, *at);
    }
    end_word(words, word, &is_begun);
    if (*at && !at[1] && !in_group)
        return g_strv_builder_end(words);
    set_error(error, ROTA_ERROR_INVALID, "%s",
              *at && at[1] ? "text follows the closing double quote: write \"\" for one inside"
                           : "a quote is not closed");
    return nullptr;
}

char **condor_split_arguments(const char *text, GError **error)
{
    if (*text == '"')
        return split_new(text, error);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(nullptr);
    bool is_begun = false;
    for (const char *at = text; *at; at++) {
        if (*at == '"') {
            set_error(error, ROTA_ERROR_INVALID,
                      "a double quote must be written \\\", unless the whole value is in them");
            return nullptr;
        }
        if (g_ascii_isspace(*at)) {
            end_word(words, word, &is_begun);
        } else {
            at += *at == '\\' && at[1] == '"';
            is_begun = g_string_append_c(word, *at) != nullptr;
        }
    }
    end_word(words, word, &is_begun);
    return g_strv_builder_end(words);
}

char **condor_split_environment(const char *text, GError **error)
{
    g_auto(GStrv) parts = *text == '"' ? split_new(text, error) : g_strsplit(text, ";", -1);
    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();
    for (char **part = parts; parts && *part; part++) {
        if (!*g_strchug(*part))
            continue;
        if (**part == '=' || !strchr(*part, '=')) {
            set_error(error, ROTA_ERROR_INVALID, "'%.60s' is not NAME=value", *part);
            return nullptr;
        }
        g_strv_builder_add(pairs, *part);
    }
    return parts ? g_strv_builder_end(pairs) : nullptr;
}
