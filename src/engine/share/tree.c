/* Usage is stored inflated by e^(decay * (now - origin)) instead of being deflated as time goes
 * by, so that moving the clock costs one exponential and not one for each node. */
#include "engine/share/tree.h"

#include <math.h>

constexpr double LARGEST_EXPONENT = 100.0;
constexpr double LEAST_PRIORITY = 0.5;

struct ShareNode {
    char *name;
    ShareNode *parent;
    GPtrArray *children; /* null for a leaf */
    int32_t depth;
    double shares, children_shares;
    double weight; /* in proportion to its share of the whole, whoever joins the root later */

    double inflated_usage; /* as of when the tree's `growth` was `growth_then` */
    double growth_then;
    double rate;
    int64_t running;

    double charge;
    uint64_t charge_round;

    double factor;
    double inflated_floor; /* what lifted its priority to the least when it last began to run */
    int64_t held;
    GList in_holders;
    uint64_t pie_round;
    int64_t narrowest; /* in that round */
};

struct ShareTree {
    const Settings *settings;
    GQueue holders; /* leaves */
    uint64_t pie_round;
    GPtrArray *nodes; /* the root is first */
    GHashTable *leaves;
    int32_t depth;
    double decay; /* per second */
    Time origin, now;
    double growth; /* the inflation, less 1 */
    uint64_t charge_round;
};

static double seconds(Duration duration)
{
    return (double)duration / SECOND;
}

static void free_node(gpointer data)
{
    ShareNode *node = data;
    if (node->children)
        g_ptr_array_unref(node->children);
    g_free(node->name);
    g_free(node);
}

static ShareNode *add_node(ShareTree *tree, ShareNode *parent, const char *name, double shares)
{
    ShareNode *node = g_new(ShareNode, 1);
    *node = (ShareNode){.name = g_strdup(name), .parent = parent, .shares = shares};
    node->weight = shares;
    node->factor = settings_priority_factor(tree->settings, name);
    node->in_holders.data = node;
    g_ptr_array_add(tree->nodes, node);
    if (parent) {
        if (!parent->children)
            parent->children = g_ptr_array_new();
        g_ptr_array_add(parent->children, node);
        parent->children_shares += shares;
        parent->factor = 1;
        node->depth = parent->depth + 1;
        tree->depth = MAX(tree->depth, node->depth);
    }
    return node;
}

static double part_of_parent(const ShareNode *node)
{
    return node->shares > 0 ? node->shares / node->parent->children_shares : 0;
}

static double inflated_usage(const ShareTree *tree, const ShareNode *node)
{
    return node->inflated_usage + node->rate * (tree->growth - node->growth_then) / tree->decay;
}

static double usage_of(const ShareTree *tree, const ShareNode *node)
{
    double charge = node->charge_round == tree->charge_round ? node->charge : 0;
    return inflated_usage(tree, node) / (1 + tree->growth) + charge;
}

ShareTree *share_tree_new(const Settings *settings, Time now)
{
    ShareTree *tree = g_new(ShareTree, 1);
    *tree = (ShareTree){
        .nodes = g_ptr_array_new_with_free_func(free_node),
        .leaves = g_hash_table_new(g_str_hash, g_str_equal),
        .depth = 1,
        .settings = settings,
        .decay = G_LN2 / seconds(CLAMP(settings->half_life, 1, DURATION_MAX)),
        .origin = now,
        .now = now,
    };
    for (guint i = 0; i < settings->shares->len; i++) {
        const ShareSpec *spec = &g_array_index(settings->shares, ShareSpec, i);
        add_node(tree, i > 0 ? tree->nodes->pdata[spec->parent] : nullptr, spec->name,
                 spec->shares);
    }
    for (guint i = 1; i < tree->nodes->len; i++) {
        ShareNode *node = tree->nodes->pdata[i];
        if (node->depth > 1)
            node->weight = node->parent->weight * part_of_parent(node);
        if (!node->children)
            g_hash_table_insert(tree->leaves, node->name, node);
    }
    return tree;
}

void share_tree_inherit(ShareTree *tree, const ShareTree *previous)
{
    for (guint i = 1; i < previous->nodes->len; i++) {
        const ShareNode *old = previous->nodes->pdata[i];
        if (old->children || (usage_of(previous, old) == 0 && old->inflated_floor == 0))
            continue;
        ShareNode *leaf = share_tree_leaf(tree, old->name);
        share_add_usage(tree, leaf, usage_of(previous, old), tree->now);
        leaf->inflated_floor = old->inflated_floor / (1 + previous->growth) * (1 + tree->growth);
    }
}

void share_tree_free(ShareTree *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->leaves);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

/* What a rate comes to over `elapsed`, decaying as it goes. */
static double accrued(const ShareTree *tree, double rate, Duration elapsed)
{
    return rate * -expm1(-tree->decay * seconds(elapsed)) / tree->decay;
}

void share_tree_advance(ShareTree *tree, Time now)
{
    double exponent = tree->decay * seconds(now - tree->origin);
    if (exponent > LARGEST_EXPONENT) {
        double left = exp(-tree->decay * seconds(now - tree->now));
        for (guint i = 0; i < tree->nodes->len; i++) {
            ShareNode *node = tree->nodes->pdata[i];
            node->inflated_usage =
                usage_of(tree, node) * left + accrued(tree, node->rate, now - tree->now);
            node->inflated_floor *= left / (1 + tree->growth);
            node->growth_then = 0;
        }
        tree->origin = now;
        exponent = 0;
    }
    tree->now = now;
    tree->growth = exp(exponent) - 1;
}

ShareNode *share_tree_leaf(ShareTree *tree, const char *name)
{
    ShareNode *leaf = g_hash_table_lookup(tree->leaves, name);
    if (!leaf) {
        leaf = add_node(tree, tree->nodes->pdata[0], name, tree->settings->unknown_shares);
        g_hash_table_insert(tree->leaves, leaf->name, leaf);
    }
    return leaf;
}

static void change_rate(const ShareTree *tree, ShareNode *leaf, double rate, int jobs)
{
    for (ShareNode *node = leaf; node; node = node->parent) {
        node->inflated_usage = inflated_usage(tree, node);
        node->growth_then = tree->growth;
        node->running += jobs;
        /* Fractions need not cancel exactly. */
        node->rate = node->running > 0 ? node->rate + jobs * rate : 0;
    }
}

static double inflated_priority(const ShareTree *tree, const ShareNode *leaf)
{
    return inflated_usage(tree, leaf) * tree->decay + leaf->inflated_floor;
}

void share_start(ShareTree *tree, ShareNode *leaf, double rate)
{
    if (leaf->running == 0)
        leaf->inflated_floor +=
            MAX(0, LEAST_PRIORITY * (1 + tree->growth) - inflated_priority(tree, leaf));
    change_rate(tree, leaf, rate, 1);
}

void share_stop(ShareTree *tree, ShareNode *leaf, double rate)
{
    change_rate(tree, leaf, rate, -1);
}

void share_add_usage(ShareTree *tree, ShareNode *leaf, double usage, Time as_of)
{
    double inflated = usage * exp(tree->decay * seconds(MIN(as_of, tree->now) - tree->origin));
    leaf->inflated_floor = MAX(0, leaf->inflated_floor - inflated * tree->decay);
    for (ShareNode *node = leaf; node; node = node->parent)
        node->inflated_usage += inflated;
}

void share_add_running(ShareTree *tree, ShareNode *leaf, double rate, Time since)
{
    share_add_usage(tree, leaf, accrued(tree, rate, MAX(tree->now - since, 0)), tree->now);
}

void share_charge(ShareTree *tree, ShareNode *leaf, double usage)
{
    for (ShareNode *node = leaf; node; node = node->parent) {
        node->charge = usage + (node->charge_round == tree->charge_round ? node->charge : 0);
        node->charge_round = tree->charge_round;
    }
}

void share_drop_charges(ShareTree *tree)
{
    tree->charge_round++;
}

static double usage_over_weight(const ShareTree *tree, const ShareNode *node)
{
    return node->weight > 0 ? usage_of(tree, node) / share_weight(node) : INFINITY;
}

int32_t share_terms(const ShareTree *tree, const ShareNode *leaf, double terms[SHARE_DEPTH_MAX])
{
    for (const ShareNode *node = leaf; node->parent; node = node->parent)
        terms[node->depth - 1] = usage_over_weight(tree, node);
    for (int32_t level = leaf->depth; level < tree->depth; level++)
        terms[level] = terms[level - 1];
    return tree->depth;
}

double share_part(const ShareTree *tree, const ShareNode *leaf)
{
    const ShareNode *root = tree->nodes->pdata[0];
    double ordinary = root->children_shares / root->children->len;
    double burden = 0;
    for (const ShareNode *node = leaf; node->parent; node = node->parent)
        burden += usage_over_weight(tree, node);
    double own = burden * ordinary / leaf->depth;
    double all = inflated_usage(tree, root) / (1 + tree->growth);
    return own == 0 ? 0 : own < all ? own / all : 1;
}

double share_weight(const ShareNode *leaf)
{
    return leaf->weight / leaf->factor;
}

double share_priority(const ShareTree *tree, const ShareNode *leaf)
{
    double real = MAX(LEAST_PRIORITY, inflated_priority(tree, leaf) / (1 + tree->growth));
    return leaf->weight > 0 ? real / share_weight(leaf) : INFINITY;
}

Duration share_time_to_drift(const ShareTree *tree, const ShareNode *leaf, double part)
{
    double real = MAX(LEAST_PRIORITY, inflated_priority(tree, leaf) / (1 + tree->growth));
    double pace = MAX(leaf->rate / real - 1, 1) * tree->decay; /* an idle leaf's is the decay */
    return (Duration)(part / pace * SECOND);
}

void share_hold(ShareTree *tree, ShareNode *leaf, int64_t cpus)
{
    if (leaf->held == 0)
        g_queue_push_tail_link(&tree->holders, &leaf->in_holders);
    leaf->held += cpus;
    if (leaf->held == 0)
        g_queue_unlink(&tree->holders, &leaf->in_holders);
}

int64_t share_held(const ShareNode *leaf)
{
    return leaf->held;
}

const GList *share_holders(const ShareTree *tree)
{
    return tree->holders.head;
}

double share_pie_begin(ShareTree *tree)
{
    double sum = 0;
    tree->pie_round++;
    for (const GList *link = tree->holders.head; link; link = link->next)
        sum += share_pie_add(tree, link->data, NO_LIMIT);
    return sum;
}

double share_pie_add(const ShareTree *tree, ShareNode *leaf, int64_t width)
{
    bool is_counted = leaf->pie_round == tree->pie_round;
    leaf->narrowest = is_counted ? MIN(leaf->narrowest, width) : width;
    leaf->pie_round = tree->pie_round;
    return is_counted ? 0 : 1 / share_priority(tree, leaf);
}

int64_t share_narrowest(const ShareNode *leaf)
{
    return leaf->narrowest;
}

/* The node's part of all usage, drawn towards its parent's in proportion to its share of that. */
static double tree_usage(const ShareTree *tree, const ShareNode *node)
{
    double all = usage_of(tree, tree->nodes->pdata[0]);
    double own = all > 0 ? usage_of(tree, node) / all : 0;
    if (node->depth == 1)
        return own;
    return own + (tree_usage(tree, node->parent) - own) * part_of_parent(node);
}

ShareStatus share_status(const ShareTree *tree, const ShareNode *node)
{
    const ShareNode *root = tree->nodes->pdata[0];
    ShareStatus status = {
        .name = node->name,
        .depth = node->depth,
        .is_leaf = !node->children,
        .shares = node->shares,
        .usage = usage_of(tree, node),
        .perc = node->weight > 0 ? node->weight / root->children_shares : 0,
        .tree_usage = tree_usage(tree, node),
        .priority = share_priority(tree, node),
    };
    status.factor = status.perc > 0 ? exp2(-status.tree_usage / status.perc) : 0;
    return status;
}

static void report_below(const ShareTree *tree, const ShareNode *node, GArray *report)
{
    for (guint i = 0; node->children && i < node->children->len; i++) {
        ShareStatus status = share_status(tree, node->children->pdata[i]);
        g_array_append_val(report, status);
        report_below(tree, node->children->pdata[i], report);
    }
}

GArray *share_tree_report(const ShareTree *tree)
{
    GArray *report = g_array_new(FALSE, FALSE, sizeof(ShareStatus));
    report_below(tree, tree->nodes->pdata[0], report);
    return report;
}
