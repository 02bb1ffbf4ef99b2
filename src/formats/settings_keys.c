#include "formats/settings_keys.h"

#include "base/text.h"
#include "formats/user_file.h"
#include "model/keywords.h"
#include "model/request_fields.h"

#include <string.h>

enum { WARNINGS_MAX = 100 };

bool blame(Loader *loader, Place place, GError **error)
{
    if (!loader->blamed)
        g_prefix_error(error, "%s:%zu:%zu: ", loader->path, place.line, place.column);
    loader->blamed = true;
    return false;
}

static bool blame_key(Loader *loader, const char *key, const YamlNode *value, GError **error)
{
    if (!loader->blamed)
        g_prefix_error(error, "%s: ", key);
    return blame(loader, value->place, error);
}

void warn_at(Loader *loader, Place place, const char *format, ...)
{
    if (!loader->warnings || loader->warnings->len >= WARNINGS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *warning =
        g_strdup_printf("%s:%zu:%zu: %s", loader->path, place.line, place.column, text);
    /* An alias has its anchor's keys read again. */
    if (!g_ptr_array_find_with_equal_func(loader->warnings, warning, g_str_equal, nullptr))
        g_ptr_array_add(loader->warnings, g_steal_pointer(&warning));
}

static bool expect_map(const YamlNode *value, GError **error)
{
    if (value->kind == YAML_TEXT)
        return fail(error, ROTA_ERROR_INVALID, "expected 'key: value' pairs, not '%.100s'",
                    value->text);
    return value->kind != YAML_LIST ||
           fail(error, ROTA_ERROR_INVALID, "expected 'key: value' pairs, not a list");
}

static bool key_check(Loader *loader, const YamlNode *key, const Section *sections, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const Section *section = sections; section->keys; section++) {
        for (const Key *row = section->keys; row->name; row++) {
            g_ptr_array_add(known, (char *)row->name);
            if (g_str_equal(row->name, key->text))
                return true;
        }
    }
    g_ptr_array_add(known, nullptr);
    if (strpbrk(key->text, ":="))
        return fail_at(loader, key, error, "'%.100s' is no key: write 'key: value', with a space",
                       key->text);
    fail_unknown(error, "key", key->text, (const char *const *)known->pdata);
    return blame(loader, key->place, error);
}

bool read_keys(Loader *loader, const YamlNode *map, const Section *sections, GError **error)
{
    if (!expect_map(map, error))
        return false;
    for (size_t i = 0; i < map->count; i++)
        if (!key_check(loader, map->keys[i], sections, error))
            return false;
    for (const Section *section = sections; section->keys; section++) {
        for (const Key *row = section->keys; row->name; row++) {
            const YamlNode *value = yaml_lookup(map, row->name);
            if (value && !row->read(loader, value, (char *)section->target + row->offset, error))
                return blame_key(loader, row->name, value, error);
        }
    }
    return true;
}

bool read_entries(Loader *loader, const YamlNode *map, EntryReader *read, void *data,
                  GError **error)
{
    if (!expect_map(map, error))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        const char *name;
        if (!read_word(loader, map->keys[i], &name, error))
            return blame(loader, map->keys[i]->place, error);
        if (!read(loader, name, map->items[i], data, error))
            return blame_key(loader, name, map->items[i], error);
    }
    return true;
}

bool read_items(Loader *loader, const YamlNode *list, KeyReader *read, void *data, GError **error)
{
    if (list->kind == YAML_MAP)
        return fail(error, ROTA_ERROR_INVALID, "expected a list: begin each item with '- '");
    for (size_t i = 0; i < list->count; i++)
        if (!read(loader, list->items[i], data, error))
            return blame(loader, list->items[i]->place, error);
    return true;
}

bool expect_text(const YamlNode *value, GError **error)
{
    return value->kind == YAML_TEXT ||
           fail(error, ROTA_ERROR_INVALID, "%s",
                value->kind == YAML_EMPTY ? "it has no value" : "expected a single value");
}

bool value_is(const YamlNode *value, const char *word)
{
    return g_ascii_strcasecmp(value->text, word) == 0;
}

bool value_whole(const YamlNode *value, int64_t least, int64_t most, int64_t *number,
                 GError **error)
{
    return expect_text(value, error) && whole_parse(value->text, least, most, number, error);
}

bool value_choice(const YamlNode *value, const char *const *choices, int *index, GError **error)
{
    for (*index = 0; choices[*index]; ++*index)
        if (value_is(value, choices[*index]))
            return true;
    return expect_text(value, error) && fail_unknown(error, "value", value->text, choices);
}

bool value_formula(Loader *loader, const YamlNode *value, const char *text,
                   const char *const *names, const Formula **formula, GError **error)
{
    if (!expect_text(value, error))
        return false;
    size_t column = 1;
    Formula *compiled = formula_compile(text, names, &column, error);
    if (!compiled)
        return blame_in_text(loader, value, column, error);
    g_ptr_array_add(loader->settings->formulas, compiled);
    *formula = compiled;
    return true;
}

bool value_decimal(const YamlNode *value, double least, double most, double *number, GError **error)
{
    char *end;
    *number = g_ascii_strtod(value->text, &end);
    return (end > value->text && !*end && *number >= least && *number <= most) ||
           fail(error, ROTA_ERROR_INVALID, "expected a number from %.15g to %.15g", least, most);
}

bool read_weight(Loader *, const YamlNode *value, void *member, GError **error)
{
    return value_decimal(value, 0, 1e9, member, error);
}

bool blame_in_text(Loader *loader, const YamlNode *value, size_t column, GError **error)
{
    size_t offset =
        (size_t)(g_utf8_offset_to_pointer(value->text, (glong)column - 1) - value->text);
    return blame(loader, yaml_tree_place(loader->tree, value, offset), error);
}

bool read_fixed_formula(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return value_formula(loader, value, value->text, fixed_keyword_names, member, error);
}

bool read_flag(Loader *, const YamlNode *value, void *member, GError **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", nullptr};
    int index;
    if (!value_choice(value, words, &index, nullptr))
        return fail(error, ROTA_ERROR_INVALID, "expected true or false");
    *(bool *)member = index % 2;
    return true;
}

bool read_word(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (!expect_text(value, error) || !word_check(value->text, error))
        return false;
    *(const char **)member = g_string_chunk_insert_const(loader->settings->strings, value->text);
    return true;
}

static bool add_text(Loader *, const YamlNode *value, void *builder, GError **error)
{
    g_strv_builder_add(builder, value->text);
    return expect_text(value, error);
}

bool read_words(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (!read_items(loader, value, add_text, builder, error))
        return false;
    *(char ***)member = g_strv_builder_end(builder);
    return true;
}

static bool is_unbounded(const YamlNode *value, void *member)
{
    *(int64_t *)member = NO_LIMIT;
    return value_is(value, "none") || value_is(value, "unlimited");
}

static bool nonzero_check(const void *member, GError **error)
{
    return *(const int64_t *)member > 0 || fail(error, ROTA_ERROR_INVALID, "it must be above 0");
}

bool read_duration(Loader *, const YamlNode *value, void *member, GError **error)
{
    return expect_text(value, error) && duration_parse(value->text, member, error);
}

bool read_period(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_duration(loader, value, member, error) && nonzero_check(member, error);
}

bool read_time_bound(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return is_unbounded(value, member) || read_period(loader, value, member, error);
}

bool read_size(Loader *, const YamlNode *value, void *member, GError **error)
{
    return expect_text(value, error) && size_parse(value->text, member, error);
}

bool read_size_bound(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return is_unbounded(value, member) ||
           (read_size(loader, value, member, error) && nonzero_check(member, error));
}

bool read_bound(Loader *, const YamlNode *value, void *member, GError **error)
{
    return is_unbounded(value, member) || value_whole(value, 0, COUNTER_AMOUNT_MAX, member, error);
}

bool read_nonzero_bound(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_bound(loader, value, member, error) && nonzero_check(member, error);
}
