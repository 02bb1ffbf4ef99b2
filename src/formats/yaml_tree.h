/* yaml_tree.h - one YAML document as a tree whose nodes know their place in the file.
 *
 * libyaml's own loader has no bound on nesting or on what aliases expand to, and lets a repeated
 * key pass. This one refuses all three, and carries out merges (`<<: *base`).
 */
#pragma once

#include "base/error.h"

enum {
    YAML_DEPTH_MAX = 32,
    YAML_EXPANDED_MAX = 32 << 20, /* about the size of the text, were its aliases written out */
};

typedef struct {
    size_t line, column; /* from 1 */
} Place;

typedef enum { YAML_EMPTY, YAML_TEXT, YAML_LIST, YAML_MAP } YamlKind;

typedef struct YamlNode YamlNode;
struct YamlNode {
    YamlKind kind;
    bool is_quoted; /* a text that is not written plain */
    Place place;
    const char *text; /* "" for all but YAML_TEXT */
    /* A list's items or a map's values, with `keys` beside them. A text is a list of itself. */
    const YamlNode **items, **keys;
    size_t count;
    size_t expanded_size;
};

typedef struct YamlTree YamlTree;

/* Borrows `text`. On failure `*fault` is the place; the message does not repeat it. */
YamlTree *yaml_tree_parse(const char *text, size_t length, Place *fault, GError **error);
void yaml_tree_free(YamlTree *tree); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlTree, yaml_tree_free)

const YamlNode *yaml_tree_root(const YamlTree *tree);

/* Where byte `offset` of a node's text stands in the file, through quotes, escapes and folds. */
Place yaml_tree_place(const YamlTree *tree, const YamlNode *node, size_t offset);

/* The value for `key`; null if there is none, or if `map` is no map. */
const YamlNode *yaml_lookup(const YamlNode *map, const char *key);
