#include "formats/yaml_tree.h"

#include <string.h>
#include <yaml.h>

enum { NODE_SIZE = 16 }; /* what a node counts towards the expanded size, besides its text */

struct YamlTree {
    const char *text, *end;
    GPtrArray *blocks; /* the nodes and all that they point to */
    const YamlNode *root;
};

typedef struct {
    YamlTree *tree;
    yaml_parser_t parser;
    yaml_event_t event;  /* the latest */
    GHashTable *anchors; /* only of finished nodes, so that none can hold itself */
    size_t expanded_size;
    Place *fault;
} Builder;

static void *keep(YamlTree *tree, void *block)
{
    g_ptr_array_add(tree->blocks, block);
    return block;
}

static Place place_of(yaml_mark_t mark)
{
    return (Place){mark.line + 1, mark.column + 1};
}

static const char *step(const char *at, Place *place)
{
    if (*at == '\n')
        *place = (Place){place->line + 1, 1};
    else
        place->column += ((unsigned char)*at & 0xc0) != 0x80; /* columns count characters */
    return at + 1;
}

static const char *text_at(const YamlTree *tree, Place wanted)
{
    const char *at = tree->text;
    Place place = {1, 1};
    while (at < tree->end && (place.line < wanted.line || place.column < wanted.column))
        at = step(at, &place);
    while (at < tree->end && ((unsigned char)*at & 0xc0) == 0x80)
        at++;
    return at;
}

/* The slips that people make most often get a remedy. */
static const char *syntax_remedy(const YamlTree *tree, Place place)
{
    const char *at = text_at(tree, place);
    if (g_strstr_len(tree->text, at - tree->text, ":\xc2\xa0"))
        return ": a colon before this is followed by a no-break space, which must be a plain one";
    if (at == tree->end)
        return "";
    if (*at == '\t')
        return ": indent with spaces, not tabs";
    if (*at == '[' || *at == '@' || (at > tree->text && at[-1] == '*'))
        return ": put a value that holds [, @ or * in quotes";
    return "";
}

static bool advance(Builder *builder, GError **error)
{
    const yaml_parser_t *parser = &builder->parser;
    const YamlTree *tree = builder->tree;
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event)) {
        *builder->fault = place_of(builder->event.start_mark);
        return true;
    }
    if (parser->error == YAML_READER_ERROR) {
        *builder->fault = (Place){1, 1};
        for (const char *at = tree->text; at < tree->text + parser->problem_offset;)
            at = step(at, builder->fault);
        return fail(error, ROTA_ERROR_INVALID, "%s: save the file as UTF-8 text", parser->problem);
    }
    *builder->fault = place_of(parser->problem_mark);
    g_autofree char *context = parser->context
                                   ? g_strdup_printf(" %s that begins on line %zu", parser->context,
                                                     parser->context_mark.line + 1)
                                   : g_strdup("");
    return fail(error, ROTA_ERROR_INVALID, "not valid YAML: %s%s%s", parser->problem, context,
                syntax_remedy(tree, *builder->fault));
}

static bool grow(Builder *builder, size_t size, GError **error)
{
    builder->expanded_size += size;
    return builder->expanded_size <= YAML_EXPANDED_MAX ||
           fail(error, ROTA_ERROR_REFUSED, "with its aliases written out, the file is over %dM",
                YAML_EXPANDED_MAX >> 20);
}

static YamlNode *new_node(YamlTree *tree, Place place)
{
    YamlNode node = {.kind = YAML_EMPTY, .place = place, .text = ""};
    return keep(tree, g_memdup2(&node, sizeof node));
}

static bool fill_text(Builder *builder, YamlNode *node, GError **error)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", nullptr};
    const char *text = (const char *)builder->event.data.scalar.value;
    if (strlen(text) != builder->event.data.scalar.length)
        return fail(error, ROTA_ERROR_INVALID, "a value may not hold a NUL");
    node->is_quoted = builder->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE &&
                      !builder->event.data.scalar.plain_implicit;
    if (!node->is_quoted && g_strv_contains(nulls, text))
        return true;
    node->kind = YAML_TEXT;
    node->text = keep(builder->tree, g_strdup(text));
    node->items = keep(builder->tree, g_memdup2(&node, sizeof(YamlNode *)));
    node->count = 1;
    return grow(builder, strlen(text), error);
}

/* The entries of a map as it is being built. */
typedef struct {
    GPtrArray *keys, *values;
    GHashTable *seen; /* a key's text to its node */
} Entries;

/* The earlier key of the same text, if there is one, and then nothing is added. */
static const YamlNode *add_entry(Entries *entries, const YamlNode *key, const YamlNode *value)
{
    const YamlNode *earlier = g_hash_table_lookup(entries->seen, key->text);
    if (!earlier) {
        g_hash_table_insert(entries->seen, (char *)key->text, (YamlNode *)key);
        g_ptr_array_add(entries->keys, (YamlNode *)key);
        g_ptr_array_add(entries->values, (YamlNode *)value);
    }
    return earlier;
}

static bool merge(Entries *entries, const YamlNode *source)
{
    for (size_t i = 0; source->kind == YAML_MAP && i < source->count; i++)
        add_entry(entries, source->keys[i], source->items[i]);
    for (size_t i = 0; source->kind == YAML_LIST && i < source->count; i++)
        if (source->items[i]->kind != YAML_MAP || !merge(entries, source->items[i]))
            return false;
    return source->kind == YAML_MAP || source->kind == YAML_LIST;
}

/* `children` are keys and values by turns. */
static bool add_entries(Entries *entries, const GPtrArray *children, Place *fault, GError **error)
{
    for (guint i = 0; i < children->len; i += 2) {
        const YamlNode *key = children->pdata[i];
        *fault = key->place;
        if (key->kind != YAML_TEXT)
            return fail(error, ROTA_ERROR_INVALID, "a key must be a word");
        const YamlNode *earlier = g_str_equal(key->text, "<<")
                                      ? nullptr
                                      : add_entry(entries, key, children->pdata[i + 1]);
        if (earlier)
            return fail(error, ROTA_ERROR_INVALID, "'%.100s' is given twice: first on line %zu",
                        key->text, earlier->place.line);
    }
    for (guint i = 0; i < children->len; i += 2) {
        const YamlNode *key = children->pdata[i];
        *fault = key->place;
        if (g_str_equal(key->text, "<<") && !merge(entries, children->pdata[i + 1]))
            return fail(error, ROTA_ERROR_INVALID, "'<<' takes a mapping, or a list of them");
    }
    return true;
}

static bool fill_map(Builder *builder, YamlNode *node, const GPtrArray *children, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    Entries entries = {g_ptr_array_new(), g_ptr_array_new(), seen};
    bool sound = add_entries(&entries, children, builder->fault, error);
    node->count = entries.keys->len;
    node->keys = keep(builder->tree, g_ptr_array_free(entries.keys, FALSE));
    node->items = keep(builder->tree, g_ptr_array_free(entries.values, FALSE));
    return sound;
}

static const YamlNode *build(Builder *builder, int depth, GError **error);

static bool fill_collection(Builder *builder, YamlNode *node, int depth, GError **error)
{
    if (depth == YAML_DEPTH_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "nested more than %d deep", YAML_DEPTH_MAX);
    node->kind = builder->event.type == YAML_MAPPING_START_EVENT ? YAML_MAP : YAML_LIST;
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (;;) {
        if (!advance(builder, error))
            return false;
        yaml_event_type_t type = builder->event.type;
        if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT)
            break;
        const YamlNode *child = build(builder, depth + 1, error);
        if (!child)
            return false;
        g_ptr_array_add(children, (YamlNode *)child);
    }
    if (node->kind == YAML_MAP)
        return fill_map(builder, node, children, error);
    node->count = children->len;
    node->items = keep(builder->tree, g_ptr_array_steal(children, nullptr));
    return true;
}

static const YamlNode *follow_alias(Builder *builder, GError **error)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    const YamlNode *node = g_hash_table_lookup(builder->anchors, name);
    if (!node)
        set_error(error, ROTA_ERROR_INVALID, "no anchor &%.100s comes before this alias", name);
    return node && grow(builder, node->expanded_size, error) ? node : nullptr;
}

/* The node that begins with the latest event. */
static const YamlNode *build(Builder *builder, int depth, GError **error)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder, error);
    bool is_text = event->type == YAML_SCALAR_EVENT;
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    g_autofree char *anchor = g_strdup((char *)(is_text  ? event->data.scalar.anchor
                                                : is_map ? event->data.mapping_start.anchor
                                                         : event->data.sequence_start.anchor));
    size_t size_before = builder->expanded_size;
    YamlNode *node = new_node(builder->tree, place_of(event->start_mark));
    if (!grow(builder, NODE_SIZE, error) ||
        !(is_text ? fill_text(builder, node, error) : fill_collection(builder, node, depth, error)))
        return nullptr;
    node->expanded_size = builder->expanded_size - size_before;
    if (anchor)
        g_hash_table_insert(builder->anchors, g_steal_pointer(&anchor), node);
    return node;
}

static bool build_stream(Builder *builder, GError **error)
{
    YamlTree *tree = builder->tree;
    tree->root = new_node(tree, (Place){1, 1});
    while (advance(builder, error)) {
        if (builder->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const YamlNode *root = advance(builder, error) ? build(builder, 0, error) : nullptr;
        if (!root)
            return false;
        *builder->fault = root->place;
        if (root->kind != YAML_EMPTY && tree->root->kind != YAML_EMPTY)
            return fail(error, ROTA_ERROR_INVALID, "a second document: remove the --- before it");
        tree->root = root->kind == YAML_EMPTY ? tree->root : root;
    }
    return false;
}

YamlTree *yaml_tree_parse(const char *text, size_t length, Place *fault, GError **error)
{
    size_t mark = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; /* has no column */
    g_autoptr(YamlTree) tree = g_new(YamlTree, 1);
    *tree = (YamlTree){text + mark, text + length, g_ptr_array_new_with_free_func(g_free), nullptr};
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    Builder builder = {.tree = tree, .anchors = anchors, .fault = fault};
    yaml_parser_initialize(&builder.parser);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)tree->text, length - mark);
    bool sound = build_stream(&builder, error);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return sound ? g_steal_pointer(&tree) : nullptr;
}

void yaml_tree_free(YamlTree *tree)
{
    if (!tree)
        return;
    g_ptr_array_unref(tree->blocks);
    g_free(tree);
}

const YamlNode *yaml_tree_root(const YamlTree *tree)
{
    return tree->root;
}

/* Whatever the style of a value, its visible characters stand in the file in the same order. */
Place yaml_tree_place(const YamlTree *tree, const YamlNode *node, size_t offset)
{
    Place place = node->place, found = place;
    const char *at = text_at(tree, place);
    if (at < tree->end && (*at == '|' || *at == '>'))
        while (at < tree->end && *at != '\n')
            at = step(at, &place);
    else if (at < tree->end && (*at == '"' || *at == '\''))
        at = step(at, &place);

    for (size_t i = 0; i <= offset && node->text[i]; i++) {
        if (g_ascii_isspace(node->text[i]))
            continue;
        while (at < tree->end && *at != node->text[i])
            at = step(at, &place);
        if (at == tree->end)
            return node->place;
        found = place;
        at = step(at, &place);
        found = i < offset ? place : found;
    }
    return found;
}

const YamlNode *yaml_lookup(const YamlNode *map, const char *key)
{
    for (size_t i = 0; map->kind == YAML_MAP && i < map->count; i++)
        if (g_str_equal(map->keys[i]->text, key))
            return map->items[i];
    return nullptr;
}
