/* The keys `nodes` and `resources`. */
#include "formats/settings_keys.h"

#include "formats/node_names.h"
#include "model/ads.h"
#include "model/request_fields.h"

#include <inttypes.h>
#include <string.h>

enum { NODE_NAME_MAX = 64, COUNTER_KINDS_MAX = 64 };

/* ---- Counters ---- */

static bool add_counter(Loader *loader, const char *name, const YamlNode *value, void *counters,
                        GError **error)
{
    const GArray *of_cluster = loader->settings->counters;
    if (strpbrk(name, ",= "))
        return fail(error, ROTA_ERROR_INVALID, "a resource's name may not hold ',', '=' or space");
    if (((GArray *)counters)->len == COUNTER_KINDS_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d resources", COUNTER_KINDS_MAX);
    for (guint i = 0; i < of_cluster->len; i++)
        if (g_str_equal(g_array_index(of_cluster, Counter, i).name, name))
            return fail(error, ROTA_ERROR_INVALID,
                        "the cluster as a whole has this resource, so a node cannot");
    Counter counter = {.name = name};
    if (!value_whole(value, 0, COUNTER_AMOUNT_MAX, &counter.amount, error))
        return false;
    g_array_append_val(counters, counter);
    return true;
}

static int compare_counters(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Counter *)a)->name, ((const Counter *)b)->name);
}

static bool read_counters(Loader *loader, const YamlNode *value, GArray *counters, GError **error)
{
    bool sound = read_entries(loader, value, add_counter, counters, error);
    g_array_sort(counters, compare_counters);
    return sound;
}

bool read_cluster_counters(Loader *loader, const YamlNode *value, void *settings, GError **error)
{
    return read_counters(loader, value, ((Settings *)settings)->counters, error);
}

static bool read_node_counters(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    NodeSpec *node = member;
    g_autoptr(GArray) counters = g_array_new(FALSE, FALSE, sizeof(Counter));
    if (!read_counters(loader, value, counters, error))
        return false;
    node->counter_count = (int32_t)counters->len;
    node->counters = g_array_steal(counters, nullptr);
    g_ptr_array_add(loader->settings->blocks, (Counter *)node->counters);
    return true;
}

/* ---- Names ---- */

/* One item of `nodes` on its way to being all the nodes that it names. */
typedef struct {
    Settings *settings;
    GArray *nodes; /* NodeSpec */
    GHashTable *taken;
    NodeSpec node;
    int64_t count; /* 0 unless given */
} Expansion;

static bool add_node(Expansion *expansion, const char *name, GError **error)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-";
    if (!*name || strlen(name) > NODE_NAME_MAX || name[strspn(name, allowed)])
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.100s' is not a node's name: use up to %d letters, digits, '.', '_' and '-'",
                    name, NODE_NAME_MAX);
    NodeSpec node = expansion->node;
    node.name = g_string_chunk_insert(expansion->settings->strings, name);
    if (!g_hash_table_add(expansion->taken, (char *)node.name))
        return fail(error, ROTA_ERROR_INVALID, "there are two nodes named '%s'", node.name);
    g_array_append_val(expansion->nodes, node);
    return true;
}

static bool add_nodes(Expansion *expansion, GError **error)
{
    const char *name = expansion->node.name;
    if (expansion->count > 0 && strchr(name, '['))
        return fail(error, ROTA_ERROR_INVALID, "give a range in the name or a count, not both");
    bool numbered = expansion->count > 1;
    g_autofree char *pattern =
        numbered ? g_strdup_printf("%s[1-%" PRId64 "]", name, expansion->count) : g_strdup(name);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!node_names_expand(pattern, NODES_MAX - expansion->nodes->len, names, error))
        return false;
    for (guint i = 0; i < names->len; i++)
        if (!add_node(expansion, names->pdata[i], error))
            return false;
    return true;
}

/* ---- Nodes ---- */

static bool read_cpus(Loader *, const YamlNode *value, void *member, GError **error)
{
    return value_whole(value, 1, CPUS_MAX, member, error);
}

static bool read_count(Loader *, const YamlNode *value, void *member, GError **error)
{
    return value_whole(value, 1, NODES_MAX, member, error);
}

static bool read_gpus(Loader *, const YamlNode *value, void *member, GError **error)
{
    int64_t gpus;
    if (!value_whole(value, 0, GPUS_MAX, &gpus, error))
        return false;
    *(int32_t *)member = (int32_t)gpus;
    return true;
}

static bool read_wish(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (!expect_text(value, error))
        return false;
    size_t column = 1;
    g_autoptr(Expr) parsed = expr_parse(value->text, &column, error);
    if (!parsed)
        return blame_in_text(loader, value, column, error);
    *(const char **)member = g_string_chunk_insert_const(loader->settings->strings, value->text);
    return ads_check_expression(value->text, error);
}

static bool add_attribute(Loader *, const char *name, const YamlNode *value, void *data,
                          GError **error)
{
    char **attrs = data;
    if (!expect_text(value, error))
        return false;
    g_autofree char *before = *attrs;
    g_autofree char *string = value->is_quoted ? value_to_text(value_string(value->text)) : nullptr;
    *attrs = ads_add_attribute(before, name, string ? string : value->text, error);
    return *attrs != nullptr;
}

static bool read_attributes(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    g_autofree char *attrs = nullptr;
    if (value->count > ATTRIBUTES_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d attributes", ATTRIBUTES_MAX);
    if (!read_entries(loader, value, add_attribute, &attrs, error))
        return false;
    *(const char **)member =
        attrs ? g_string_chunk_insert_const(loader->settings->strings, attrs) : nullptr;
    return true;
}

static const Key node_keys[] = {
    {"name", read_word, offsetof(Expansion, node.name)},
    {"count", read_count, offsetof(Expansion, count)},
    {"cpus", read_cpus, offsetof(Expansion, node.cpus)},
    {"mem", read_size_bound, offsetof(Expansion, node.mem)},
    {"gpus", read_gpus, offsetof(Expansion, node.gpus)},
    {"gpu_mem", read_size, offsetof(Expansion, node.gpu_mem)},
    {"resources", read_node_counters, offsetof(Expansion, node)},
    {"attrs", read_attributes, offsetof(Expansion, node.attrs)},
    {"require", read_wish, offsetof(Expansion, node.require)},
    {"rank", read_wish, offsetof(Expansion, node.rank)},
    {"elastic", read_flag, offsetof(Expansion, node.is_elastic)},
    {},
};

static bool read_node(Loader *loader, const YamlNode *item, void *data, GError **error)
{
    Expansion *expansion = data;
    const YamlNode *name = yaml_lookup(item, "name");
    const char *stem = name ? name->text : yaml_lookup(item, "count") ? "n" : LOCAL_NODE;
    const NodeSpec *machine = loader->settings->machine;
    bool is_local = machine && g_str_equal(stem, LOCAL_NODE);
    expansion->node = is_local ? *machine : (NodeSpec){.mem = NO_LIMIT};
    expansion->node.name = stem;
    expansion->count = 0;
    if (!read_keys(loader, item, SECTIONS({node_keys, expansion}), error))
        return false;
    if (expansion->node.cpus == 0)
        return fail(error, ROTA_ERROR_INVALID, "node '%s' needs 'cpus'", stem);
    return add_nodes(expansion, error) || blame(loader, (name ? name : item)->place, error);
}

bool read_nodes(Loader *loader, const YamlNode *value, void *settings, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    Expansion expansion = {settings, ((Settings *)settings)->nodes, .taken = taken};
    return read_items(loader, value, read_node, &expansion, error);
}

static bool read_pattern(Loader *loader, const YamlNode *item, void *data, GError **error)
{
    Expansion *expansion = data;
    return read_word(loader, item, &expansion->node.name, error) && add_nodes(expansion, error);
}

bool read_node_names(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    GHashTable *names = *(GHashTable **)member = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(NodeSpec));
    Expansion expansion = {loader->settings, nodes, .taken = names};
    return read_items(loader, value, read_pattern, &expansion, error);
}
