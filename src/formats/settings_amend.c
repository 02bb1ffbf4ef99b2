#include "formats/settings_amend.h"

#include "base/json.h"
#include "formats/yaml_tree.h"

#include <string.h>

/* What is still to be done beneath a node: the keys that lead to the place, and what goes there. */
typedef struct {
    char *const *path;     /* null if nothing is */
    const YamlNode *value; /* null to take the key away */
} Amendment;

static const YamlNode nothing = {.kind = YAML_EMPTY, .text = ""};

static bool write_node(GString *out, const YamlNode *node, Amendment amendment, GError **error);

/* Plain where it was and still can be, since an attribute that is quoted is a string. */
static void write_text(GString *out, const YamlNode *node)
{
    const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.+-";
    if (!node->is_quoted && strlen(node->text) > 0 && !g_str_equal(node->text, "-") &&
        node->text[strspn(node->text, plain)] == '\0') {
        g_string_append(out, node->text);
        return;
    }
    g_autoptr(json_t) string = json_string(node->text);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append(out, node->is_quoted ? "" : "! "); /* YAML's tag for "as if plain" */
    g_string_append(out, quoted ? quoted : "\"\"");
}

static bool write_member(GString *out, const YamlNode *key, const YamlNode *value,
                         Amendment amendment, GError **error)
{
    if (amendment.path && !amendment.path[0] && !amendment.value)
        return true;
    if (key) {
        write_text(out, key);
        g_string_append(out, ": ");
    }
    bool is_written = write_node(out, value, amendment, error);
    g_string_append(out, ",\n");
    return is_written;
}

static bool write_members(GString *out, const YamlNode *node, Amendment amendment, GError **error)
{
    bool is_list = node->kind == YAML_LIST, is_found = !amendment.path;
    Amendment rest = {amendment.path ? amendment.path + 1 : nullptr, amendment.value};
    g_string_append(out, is_list ? "[" : "{");
    for (size_t i = 0; node->kind != YAML_EMPTY && i < node->count; i++) {
        const YamlNode *name = is_list ? yaml_lookup(node->items[i], "name") : node->keys[i];
        bool is_it = amendment.path && name && g_str_equal(name->text, amendment.path[0]);
        is_found |= is_it;
        if (!write_member(out, is_list ? nullptr : name, node->items[i],
                          is_it ? rest : (Amendment){}, error))
            return false;
    }
    if (!is_found && is_list)
        return fail(error, ROTA_ERROR_NOT_FOUND,
                    "the settings list nothing with the name '%s' there", amendment.path[0]);
    if (!is_found && !write_member(out, &(YamlNode){.kind = YAML_TEXT, .text = amendment.path[0]},
                                   &nothing, rest, error))
        return false;
    g_string_append(out, is_list ? "]" : "}");
    return true;
}

static bool write_node(GString *out, const YamlNode *node, Amendment amendment, GError **error)
{
    if (amendment.path && !amendment.path[0])
        return !amendment.value || write_node(out, amendment.value, (Amendment){}, error);
    if (node->kind == YAML_TEXT && amendment.path)
        return write_members(out, &nothing, amendment, error);
    if (node->kind == YAML_TEXT)
        write_text(out, node);
    else if (node->kind != YAML_EMPTY || amendment.path)
        return write_members(out, node, amendment, error);
    return true;
}

char *settings_amend(const char *text, const char *assignment, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(assignment, "=", 2);
    if (g_strv_length(sides) != 2 || !*g_strstrip(sides[0])) {
        set_error(error, ROTA_ERROR_INVALID, "write KEY=VALUE, such as backfill_depth=3");
        return nullptr;
    }
    const char *value = g_strstrip(sides[1]);
    bool is_yaml = *value && strchr("[{'\"", *value);
    Place fault;
    g_autoptr(YamlTree) tree = yaml_tree_parse(text, strlen(text), &fault, error);
    g_autoptr(YamlTree) given =
        tree && is_yaml ? yaml_tree_parse(value, strlen(value), &fault, error) : nullptr;
    if (!tree || (is_yaml && !given))
        return nullptr;

    g_auto(GStrv) path = g_strsplit(sides[0], ".", YAML_DEPTH_MAX);
    YamlNode plain = {.kind = YAML_TEXT, .text = value};
    Amendment amendment = {path, given ? yaml_tree_root(given) : *value ? &plain : nullptr};
    g_autoptr(GString) out = g_string_new(nullptr);
    return write_node(out, yaml_tree_root(tree), amendment, error)
               ? g_string_free(g_steal_pointer(&out), FALSE)
               : nullptr;
}
