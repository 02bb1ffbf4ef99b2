#include "model/node_kinds.h"

#include "base/text.h"

#include <inttypes.h>

typedef struct {
    const NodeSpec *node; /* the first of them */
    int64_t count;
} Kind;

struct NodeKinds {
    const Settings *settings;
    GArray *kinds;       /* Kind */
    GHashTable *counted; /* the names of all counters, the nodes' and the cluster's */
};

guint node_hash(gconstpointer data)
{
    const NodeSpec *node = data;
    uint64_t hash = (uint64_t)node->cpus * 1000003 + (uint64_t)node->mem + (uint64_t)node->gpus;
    for (int32_t i = 0; i < node->counter_count; i++)
        hash = hash * 31 + (uint64_t)node->counters[i].amount;
    hash += node->attrs ? g_str_hash(node->attrs) : 0;
    hash +=
        (node->require ? g_str_hash(node->require) : 0) + (node->rank ? g_str_hash(node->rank) : 0);
    return (guint)((hash + (uint64_t)node->gpu_mem) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

gboolean nodes_alike(gconstpointer first, gconstpointer second)
{
    const NodeSpec *a = first, *b = second;
    if (a->cpus != b->cpus || a->mem != b->mem || a->gpus != b->gpus || a->gpu_mem != b->gpu_mem ||
        a->counter_count != b->counter_count || g_strcmp0(a->attrs, b->attrs) != 0 ||
        g_strcmp0(a->require, b->require) != 0 || g_strcmp0(a->rank, b->rank) != 0)
        return FALSE;
    for (int32_t i = 0; i < a->counter_count; i++)
        if (a->counters[i].amount != b->counters[i].amount ||
            !g_str_equal(a->counters[i].name, b->counters[i].name))
            return FALSE;
    return TRUE;
}

NodeKinds *node_kinds_new(const Settings *settings)
{
    NodeKinds *kinds = g_new(NodeKinds, 1);
    *kinds = (NodeKinds){settings, g_array_new(FALSE, FALSE, sizeof(Kind)),
                         g_hash_table_new(g_str_hash, g_str_equal)};
    g_autoptr(GHashTable) places = g_hash_table_new(node_hash, nodes_alike); /* to index + 1 */
    for (guint i = 0; i < settings->nodes->len; i++) {
        NodeSpec *node = &g_array_index(settings->nodes, NodeSpec, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, node));
        if (place == 0) {
            g_array_append_val(kinds->kinds, ((Kind){node, 0}));
            place = kinds->kinds->len;
            g_hash_table_insert(places, node, GUINT_TO_POINTER(place));
            for (int32_t j = 0; j < node->counter_count; j++)
                g_hash_table_add(kinds->counted, (char *)node->counters[j].name);
        }
        g_array_index(kinds->kinds, Kind, place - 1).count++;
    }
    for (guint i = 0; i < settings->counters->len; i++)
        g_hash_table_add(kinds->counted,
                         (char *)g_array_index(settings->counters, Counter, i).name);
    return kinds;
}

void node_kinds_free(NodeKinds *kinds)
{
    g_hash_table_unref(kinds->counted);
    g_array_unref(kinds->kinds);
    g_free(kinds);
}

Figures figures_text(int64_t asked, int64_t most, const char *unit)
{
    Figures out;
    size_t room = sizeof out.asked.text;
    if (unit) {
        g_snprintf(out.asked.text, room, "%" PRId64 " %s%s", asked, unit, asked == 1 ? "" : "s");
        g_snprintf(out.most.text, room, "%" PRId64, most);
    } else if (g_str_equal(size_text(asked).text, size_text(most).text)) {
        g_snprintf(out.asked.text, room, "%" PRId64 " bytes of memory", asked);
        g_snprintf(out.most.text, room, "%" PRId64, most);
    } else {
        g_snprintf(out.asked.text, room, "%s of memory", size_text(asked).text);
        out.most = size_text(most);
    }
    return out;
}

/* What a job needs of each node, or what a node has of the same things. */
enum { CPUS, MEM, GPUS, GPU_MEM, FIRST_COUNTER };

typedef struct {
    int64_t amounts[FIRST_COUNTER + COUNTERS_MAX];
    const char *names[FIRST_COUNTER + COUNTERS_MAX]; /* of the counters */
    size_t count;
} Needs;

static const Counter *cluster_counter(const Settings *settings, const char *name)
{
    for (guint i = 0; i < settings->counters->len; i++)
        if (g_str_equal(g_array_index(settings->counters, Counter, i).name, name))
            return &g_array_index(settings->counters, Counter, i);
    return nullptr;
}

static void find_needs(const Settings *settings, const Shape *shape, Needs *needs)
{
    needs->amounts[CPUS] = shape->cpus;
    needs->amounts[MEM] = shape->mem;
    needs->amounts[GPUS] = shape->gpus;
    needs->amounts[GPU_MEM] = shape->gpu_mem;
    needs->count = FIRST_COUNTER;
    for (int32_t i = 0; i < shape->counter_count; i++) {
        if (cluster_counter(settings, shape->counters[i].name))
            continue;
        needs->names[needs->count] = shape->counters[i].name;
        needs->amounts[needs->count++] = shape->counters[i].amount;
    }
}

static int64_t node_has(const NodeSpec *node, const Needs *needs, size_t which)
{
    const int64_t fixed[FIRST_COUNTER] = {node->cpus, node->mem, node->gpus, node->gpu_mem};
    return which < FIRST_COUNTER
               ? fixed[which]
               : counter_amount(node->counters, (size_t)node->counter_count, needs->names[which]);
}

static bool node_suits(const NodeSpec *node, const Needs *needs)
{
    for (size_t which = 0; which < needs->count; which++)
        if (node_has(node, needs, which) < needs->amounts[which])
            return false;
    return true;
}

bool node_is_large_enough(const Settings *settings, const NodeSpec *node, const Shape *shape)
{
    Needs needs;
    find_needs(settings, shape, &needs);
    return node_suits(node, &needs);
}

int64_t node_kinds_fair_mem(const NodeKinds *kinds, const Shape *shape)
{
    enum { GRAIN = 1 << 20 };
    Needs needs;
    find_needs(kinds->settings, shape, &needs);
    int64_t least = NO_LIMIT;
    for (guint i = 0; i < kinds->kinds->len; i++) {
        const NodeSpec *node = g_array_index(kinds->kinds, Kind, i).node;
        if (node->mem != NO_LIMIT && node_suits(node, &needs))
            least = MIN(least, node->mem / node->cpus);
    }
    /* Whole mebibytes for each cpu, so that jobs which fill the cpus also fit the memory. */
    return least == NO_LIMIT ? 0 : (least < GRAIN ? least : least / GRAIN * GRAIN) * shape->cpus;
}

/* ---- Saying why a job does not fit ---- */

static Figures need_figures(const Needs *needs, size_t which, int64_t most)
{
    const char *unit = which == CPUS ? "cpu" : which == MEM || which == GPU_MEM ? nullptr : "GPU";
    return figures_text(needs->amounts[which], most, unit);
}

/* Such as "4 cpus", "2 of 'scratch'" or "8G of memory on a GPU". */
static void append_need(GString *text, const Needs *needs, size_t which, int64_t most)
{
    if (which >= FIRST_COUNTER)
        g_string_append_printf(text, "%" PRId64 " of '%s'", needs->amounts[which],
                               needs->names[which]);
    else
        g_string_append_printf(text, "%s%s", need_figures(needs, which, most).asked.text,
                               which == GPU_MEM ? " on a GPU" : "");
}

static char *describe(const Needs *needs)
{
    GString *text = g_string_new(nullptr);
    for (size_t which = 0; which < needs->count; which++) {
        if (needs->amounts[which] == 0)
            continue;
        g_string_append(text, text->len ? " and " : "");
        append_need(text, needs, which, 0);
    }
    return g_string_free(text, FALSE);
}

/* The most of one thing on any node that has enough of the things before `settled`. */
static int64_t most_on_a_node(const NodeKinds *kinds, const Needs *needs, size_t which,
                              size_t settled)
{
    Needs earlier = *needs;
    earlier.count = settled;
    int64_t most = 0;
    for (guint i = 0; i < kinds->kinds->len; i++) {
        const NodeSpec *node = g_array_index(kinds->kinds, Kind, i).node;
        if (node_suits(node, &earlier))
            most = MAX(most, node_has(node, needs, which));
    }
    return most;
}

static bool refuse_need(const Needs *needs, size_t which, int64_t most, GError **error)
{
    g_autoptr(GString) asked = g_string_new(nullptr);
    append_need(asked, needs, which, most);
    if (which == GPU_MEM && most == 0)
        return fail(error, ROTA_ERROR_REFUSED,
                    "the job asks for %s, and no card's memory is known, so none can be shared: "
                    "leave out --gpu-mem",
                    asked->str);
    return fail(error, ROTA_ERROR_REFUSED, "the job asks for %s, and the largest %s has %s",
                asked->str, which == GPU_MEM ? "card" : "node",
                need_figures(needs, which, most).most.text);
}

/* No node suits the job. */
static bool refuse_needs(const NodeKinds *kinds, const Needs *needs, GError **error)
{
    for (size_t which = 0; which < needs->count; which++) {
        int64_t most = most_on_a_node(kinds, needs, which, 0);
        if (most < needs->amounts[which])
            return refuse_need(needs, which, most, error);
    }
    Needs met = *needs;
    met.count = 1;
    while (most_on_a_node(kinds, needs, met.count, met.count) >= needs->amounts[met.count])
        met.count++;
    int64_t most = most_on_a_node(kinds, needs, met.count, met.count);
    g_autofree char *others = describe(&met);
    g_autoptr(GString) lacking = g_string_new(nullptr);
    append_need(lacking, needs, met.count, most);
    return fail(error, ROTA_ERROR_REFUSED,
                "no single node has all that the job asks for: it asks for %s, and nodes with %s "
                "have at most %s",
                lacking->str, others, need_figures(needs, met.count, most).most.text);
}

static bool counters_check(const NodeKinds *kinds, const Shape *shape, GError **error)
{
    for (int32_t i = 0; i < shape->counter_count; i++) {
        const Counter *asked = &shape->counters[i];
        const Counter *total = cluster_counter(kinds->settings, asked->name);
        if (total && asked->amount > total->amount)
            return fail(error, ROTA_ERROR_REFUSED,
                        "the job asks for %" PRId64 " of '%s', and the cluster has %" PRId64,
                        asked->amount, asked->name, total->amount);
        if (!g_hash_table_contains(kinds->counted, asked->name)) {
            g_autofree gpointer *names = g_hash_table_get_keys_as_array(kinds->counted, nullptr);
            return fail_unknown(error, "resource", asked->name, (const char *const *)names);
        }
    }
    return true;
}

bool node_kinds_fit(const NodeKinds *kinds, const Shape *shape, GError **error)
{
    if (!counters_check(kinds, shape, error))
        return false;
    Needs needs;
    find_needs(kinds->settings, shape, &needs);
    int64_t suitable = 0;
    for (guint i = 0; i < kinds->kinds->len; i++) {
        const Kind *kind = &g_array_index(kinds->kinds, Kind, i);
        suitable += node_suits(kind->node, &needs) ? kind->count : 0;
        if (suitable >= shape->nodes)
            return true;
    }
    if (suitable == 0)
        return refuse_needs(kinds, &needs, error);
    g_autofree char *each = describe(&needs);
    return fail(error, ROTA_ERROR_REFUSED,
                "the job asks for %" PRId32 " nodes with %s each, and there %s only %" PRId64,
                shape->nodes, each, suitable == 1 ? "is" : "are", suitable);
}
