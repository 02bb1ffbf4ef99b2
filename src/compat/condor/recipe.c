#include "compat/condor/recipe.h"

#include "formats/condor/macros.h"

#include <inttypes.h>

#define FORMAT_LINE "# HTCondor cluster, format 1\n"
#define EVERY_PROCESS "*"

void recipe_set(json_t *recipe, const char *name, const char *value)
{
    json_object_set_new(recipe, name, json_string_nocheck(value));
}

const char *recipe_get(const json_t *recipe, const char *name)
{
    const char *value = string_at(recipe, name);
    return value && *value ? value : nullptr;
}

char *recipe_starter(GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    g_autofree char *quoted = program ? g_shell_quote(program) : nullptr;
    return quoted ? g_strconcat(quoted, " " STARTER_OPTION, nullptr) : nullptr;
}

static void add_line(GString *script, const char *process, const char *name, const json_t *value)
{
    g_autofree char *escaped = g_strescape(value ? json_string_value(value) : "", "\"");
    g_string_append_printf(script, "%s %s %s\n", process, name, escaped);
}

GString *recipe_script_new(const char *starter, json_t *first)
{
    GString *script = g_string_new(nullptr);
    g_string_printf(script, "#!/usr/bin/env -S %s\n" FORMAT_LINE, starter);
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at))
        add_line(script, EVERY_PROCESS, json_object_iter_key(at), json_object_iter_value(at));
    return script;
}

void recipe_script_add(GString *script, json_t *first, int64_t process, json_t *recipe,
                       json_t *varied)
{
    char number[24];
    g_snprintf(number, sizeof number, "%" PRId64, process);
    json_t *const sides[] = {recipe, first};
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        for (void *at = json_object_iter(sides[i]); at; at = json_object_iter_next(sides[i], at)) {
            const char *name = json_object_iter_key(at);
            const json_t *own = json_object_get(recipe, name);
            if (sides[i] == first ? own != nullptr : json_equal(own, json_object_get(first, name)))
                continue;
            add_line(script, number, name, own);
            json_object_set(varied, name, json_true());
        }
    }
}

json_t *recipes_read(const char *script, int64_t only)
{
    const char *line = script ? strchr(script, '\n') : nullptr;
    if (!line || !g_str_has_prefix(line + 1, FORMAT_LINE))
        return nullptr;
    json_t *recipes = json_pack("{s{}}", EVERY_PROCESS);
    line += 1 + strlen(FORMAT_LINE);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        if (only >= 0 && *line != *EVERY_PROCESS && g_ascii_strtoll(line, nullptr, 10) != only)
            continue;
        g_autofree char *text = g_strndup(line, (size_t)(end - line));
        g_auto(GStrv) fields = g_strsplit(text, " ", 3);
        if (g_strv_length(fields) < 3)
            continue;
        if (!json_object_get(recipes, fields[0]))
            json_object_set_new(recipes, fields[0], json_object());
        g_autofree char *value = g_strcompress(fields[2]);
        recipe_set(json_object_get(recipes, fields[0]), fields[1], value);
    }
    return recipes;
}

json_t *recipe_of(json_t *recipes, int64_t cluster, int64_t process)
{
    if (!recipes)
        return nullptr;
    g_autofree char *number = g_strdup_printf("%" PRId64, process);
    g_autoptr(json_t) marked = json_copy(json_object_get(recipes, EVERY_PROCESS));
    json_object_update(marked, json_object_get(recipes, number));
    json_t *recipe = json_object();
    for (void *at = json_object_iter(marked); at; at = json_object_iter_next(marked, at)) {
        g_autofree char *value =
            marks_replace(json_string_value(json_object_iter_value(at)), cluster, process);
        if (*value)
            recipe_set(recipe, json_object_iter_key(at), value);
    }
    return recipe;
}
