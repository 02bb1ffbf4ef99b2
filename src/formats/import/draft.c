#include "formats/import/draft.h"

#include "base/text.h"
#include "formats/settings_file.h"

#include <inttypes.h>
#include <yaml.h>

/* ---- Entries ---- */

static void entry_free(void *data)
{
    Entry *entry = data;
    g_ptr_array_unref(entry->children);
    g_clear_pointer(&entry->index, g_hash_table_unref);
    g_string_free(entry->value, TRUE);
    g_free(entry->place);
    g_free(entry->name);
    g_free(entry->key);
    g_free(entry);
}

static Entry *entry_new(Entry *parent, const char *key, const char *name)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.key = g_strdup(key),
                     .name = g_strdup(name),
                     .value = g_string_new(nullptr),
                     .parent = parent,
                     .children = g_ptr_array_new_with_free_func(entry_free)};
    return entry;
}

Entry *entry_find(const Entry *parent, const char *key, const char *name)
{
    g_autofree char *both = g_strjoin(" ", key, name, nullptr);
    return parent && parent->index ? g_hash_table_lookup(parent->index, both) : nullptr;
}

Entry *entry_add(Entry *parent, const char *key, const char *name, const char *path, size_t line)
{
    Entry *entry = entry_find(parent, key, name);
    if (entry)
        return entry;
    entry = entry_new(parent, key, name);
    entry->place = g_strdup_printf("%s:%zu", path, line);
    if (!parent->index)
        parent->index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_hash_table_insert(parent->index, g_strjoin(" ", key, name, nullptr), entry);
    g_ptr_array_add(parent->children, entry);
    return entry;
}

Entry *entry_take(const Entry *parent, const char *key)
{
    Entry *entry = entry_find(parent, key, nullptr);
    if (entry)
        entry->taken = true;
    return entry;
}

void entry_take_all(Entry *entry)
{
    entry->taken = true;
    for (guint i = 0; i < entry->children->len; i++)
        entry_take_all(entry->children->pdata[i]);
}

GPtrArray *entry_children(const Entry *parent, const char *key)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; parent && i < parent->children->len; i++)
        if (g_str_equal(((Entry *)parent->children->pdata[i])->key, key))
            g_ptr_array_add(found, parent->children->pdata[i]);
    return found;
}

Draft draft_make()
{
    return (Draft){entry_new(nullptr, "", nullptr), json_object(), json_array()};
}

void draft_clear(Draft *draft)
{
    entry_free(draft->read);
    json_decref(draft->settings);
    json_decref(draft->remarks);
}

/* ---- Remarks ---- */

static json_t *printable(const char *text)
{
    g_autofree char *safe = text_printable(text);
    return json_string(safe);
}

/* "queue workq: max_run = [g:lab=3]" */
static json_t *describe(const Entry *entry)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    if (entry->parent->name)
        g_string_printf(text, "%s %s: ", entry->parent->key, entry->parent->name);
    g_string_append(text, entry->key);
    if (entry->name)
        g_string_append_printf(text, " %s", entry->name);
    g_autofree char *value = g_strstrip(g_strndup(entry->value->str, 100));
    if (*value)
        g_string_append_printf(text, " = %s", value);
    return printable(text->str);
}

G_GNUC_PRINTF(4, 0)
static void remark(Draft *draft, Entry *entry, bool carried, const char *format, va_list arguments)
{
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    entry->taken = true;
    json_array_append_new(draft->remarks,
                          json_pack("{so so so sb}", "place", printable(entry->place), "setting",
                                    describe(entry), "why", printable(why), "carried", carried));
}

void draft_leave(Draft *draft, Entry *entry, const char *why, ...)
{
    va_list arguments;
    va_start(arguments, why);
    remark(draft, entry, false, why, arguments);
    va_end(arguments);
    entry_take_all(entry);
}

void draft_differs(Draft *draft, Entry *entry, const char *how, ...)
{
    va_list arguments;
    va_start(arguments, how);
    remark(draft, entry, true, how, arguments);
    va_end(arguments);
}

static void leave_the_rest(Draft *draft, Entry *entry, const Excuse *excuses)
{
    if (entry->fault && !entry->taken)
        draft_leave(draft, entry, "%s", entry->fault);
    const Excuse *excuse = excuses;
    while (!entry->taken && excuse->pattern &&
           !g_regex_match_simple(excuse->pattern, entry->key, G_REGEX_RAW, 0))
        excuse++;
    if (!entry->taken)
        draft_leave(draft, entry, "%s", excuse->why ? excuse->why : "rota has no such setting");
    for (guint i = 0; i < entry->children->len; i++)
        leave_the_rest(draft, entry->children->pdata[i], excuses);
}

/* ---- YAML ---- */

static int add_text(yaml_document_t *document, const char *text, bool quoted)
{
    return yaml_document_add_scalar(document, nullptr, (const yaml_char_t *)text, -1,
                                    quoted ? YAML_SINGLE_QUOTED_SCALAR_STYLE
                                           : YAML_ANY_SCALAR_STYLE);
}

/* libyaml quotes what its syntax needs, but not what would be read as another type. */
static int add_string(yaml_document_t *document, const char *text)
{
    static const char *const typed[] = {"", "~", "<<", "null", "true", "false", nullptr};
    g_autofree char *lower = g_ascii_strdown(text, -1);
    char *end;
    g_ascii_strtod(text, &end);
    return add_text(document, text, !*end || *text == '(' || g_strv_contains(typed, lower));
}

static bool is_blank(json_t *value)
{
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member)
    {
        if (!is_blank(member))
            return false;
    }
    return json_is_object(value);
}

static bool fits_a_line(const json_t *value, int depth)
{
    enum { WIDTH = 100 };
    return depth > 0 && json_dumpb(value, nullptr, 0, JSON_COMPACT) + 2 * (size_t)depth <= WIDTH;
}

static int add_value(yaml_document_t *document, json_t *value, int depth)
{
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_object(value)) {
        int map = yaml_document_add_mapping(document, nullptr,
                                            fits_a_line(value, depth) ? YAML_FLOW_MAPPING_STYLE
                                                                      : YAML_BLOCK_MAPPING_STYLE);
        json_object_foreach(value, key, member)
        {
            if (!is_blank(member))
                yaml_document_append_mapping_pair(document, map, add_string(document, key),
                                                  add_value(document, member, depth + 1));
        }
        return map;
    }
    if (json_is_array(value)) {
        bool is_flow = !json_is_object(json_array_get(value, 0));
        int list = yaml_document_add_sequence(
            document, nullptr, is_flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
        json_array_foreach(value, index, member)
        {
            yaml_document_append_sequence_item(document, list,
                                               add_value(document, member, depth + 1));
        }
        return list;
    }
    if (json_is_string(value))
        return add_string(document, json_string_value(value));
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    return add_text(document, text, false);
}

static int append_output(void *text, unsigned char *buffer, size_t size)
{
    return g_string_append_len(text, (const char *)buffer, (gssize)size) != nullptr;
}

/* The text of `settings`, if it loads. */
static GString *to_yaml(json_t *settings, GError **error)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    yaml_document_t document;
    yaml_document_initialize(&document, nullptr, nullptr, nullptr, true, true);
    add_value(&document, settings, 0);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_output, text);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document);
    yaml_emitter_delete(&emitter);

    g_autoptr(Settings) loaded = settings_parse("", text->str, text->len, nullptr, nullptr, error);
    return loaded ? g_steal_pointer(&text) : nullptr;
}

/* ---- Writing ---- */

static const char *past_the_place(const GError *error)
{
    return error->message + strspn(error->message, ": " G_CSET_DIGITS);
}

bool draft_accepts(Draft *draft, json_t *map, Entry *from)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(GString) text = to_yaml(map, &error);
    json_decref(map);
    if (!text)
        draft_leave(draft, from, "%s", past_the_place(error));
    return text != nullptr;
}

bool draft_put(Draft *draft, json_t *map, const char *key, json_t *value, Entry *from)
{
    g_autoptr(json_t) owned = value;
    json_t *trial = json_pack("{sO}", key, value);
    if (map != draft->settings) {
        json_object_update_missing_new(trial, json_pack("{ss}", "name", "trial"));
        trial = json_pack("{s[o]}", "queues", trial);
    }
    return draft_accepts(draft, trial, from) && json_object_set(map, key, owned) == 0;
}

json_t *draft_map(json_t *map, const char *key)
{
    if (!json_object_get(map, key))
        json_object_set_new(map, key, json_object());
    return json_object_get(map, key);
}

json_t *draft_list(json_t *map, const char *key)
{
    if (!json_object_get(map, key))
        json_object_set_new(map, key, json_array());
    return json_object_get(map, key);
}

json_t *draft_size(int64_t bytes)
{
    const char *unit = "BKMGTP";
    for (; bytes > 0 && bytes % 1024 == 0 && unit[1]; unit++)
        bytes /= 1024;
    return json_sprintf("%" PRId64 "%c", bytes, *unit);
}

json_t *draft_duration(Duration duration)
{
    return json_string(duration_text(duration).text);
}

json_t *draft_finish(Draft *draft, const Excuse *excuses, GError **error)
{
    draft->read->taken = true;
    leave_the_rest(draft, draft->read, excuses);
    g_autoptr(GError) fault = nullptr;
    g_autoptr(GString) text = to_yaml(draft->settings, &fault);
    if (text)
        return json_pack("{ss sO}", "yaml", text->str, "remarks", draft->remarks);
    set_error(error, ROTA_ERROR_REFUSED, "rota.yaml cannot hold these settings: %s",
              past_the_place(fault));
    return nullptr;
}
