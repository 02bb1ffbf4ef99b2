#include "engine/share/queues.h"

#include "engine/share/apportion.h"

#include <math.h>

struct Branch {
    const QueueTree *tree;
    const QueueSpec *spec; /* null for the root */
    Branch *parent;
    GPtrArray *children;
    int32_t depth;
    GHashTable *tenants; /* by their ShareNode */

    double held[AMOUNT_COUNT];
    double fair[AMOUNT_COUNT], steady[AMOUNT_COUNT];
    bool has_waiting, was_active;
    Time starved_since[OWED_COUNT];
};

struct Tenant {
    Branch *branch;
    const ShareNode *user;
    double held[AMOUNT_COUNT];
};

struct QueueTree {
    const Settings *settings;
    double total[AMOUNT_COUNT]; /* 0 for what is not counted */
    bool is_apportioned;
    guint count;
    Branch branches[]; /* in the order of the settings' queues, then the root */
};

static Branch *root_of(QueueTree *tree)
{
    return &tree->branches[tree->count];
}

QueueTree *queue_tree_new(const Settings *settings)
{
    guint count = settings->queues->len;
    QueueTree *tree = g_malloc0(sizeof *tree + ((size_t)count + 1) * sizeof(Branch));
    tree->settings = settings;
    tree->count = count;
    for (guint i = 0; i < settings->nodes->len; i++) {
        const NodeSpec *node = &g_array_index(settings->nodes, NodeSpec, i);
        tree->total[AMOUNT_CPUS] += (double)node->cpus;
        tree->total[AMOUNT_MEM] += node->mem == NO_LIMIT ? 0 : (double)node->mem;
        tree->total[AMOUNT_GPUS] += node->gpus;
    }
    for (guint i = 0; i <= count; i++)
        tree->branches[i] = (Branch){
            .tree = tree,
            .children = g_ptr_array_new(),
            .tenants = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free),
            .starved_since = {TIME_NEVER, TIME_NEVER},
        };
    for (guint i = 0; i < count; i++) {
        Branch *branch = &tree->branches[i];
        branch->spec = &g_array_index(settings->queues, QueueSpec, i);
        branch->parent =
            branch->spec->parent < 0 ? root_of(tree) : &tree->branches[branch->spec->parent];
        branch->depth = branch->parent->depth + 1;
        g_ptr_array_add(branch->parent->children, branch);
    }
    return tree;
}

void queue_tree_free(QueueTree *tree)
{
    for (guint i = 0; tree && i <= tree->count; i++) {
        g_ptr_array_unref(tree->branches[i].children);
        g_hash_table_unref(tree->branches[i].tenants);
    }
    g_free(tree);
}

void queue_tree_inherit(QueueTree *tree, const QueueTree *previous)
{
    for (const Branch *old = previous->branches; old->spec; old++) {
        Branch *branch = queue_tree_find(tree, old->spec->name);
        for (Owed owed = 0; branch && owed < OWED_COUNT; owed++)
            branch->starved_since[owed] = old->starved_since[owed];
    }
}

Branch *queue_tree_branch(QueueTree *tree, const QueueSpec *queue)
{
    return &tree->branches[queue - &g_array_index(tree->settings->queues, QueueSpec, 0)];
}

Branch *queue_tree_find(QueueTree *tree, const char *name)
{
    for (guint i = 0; i < tree->count; i++)
        if (g_str_equal(tree->branches[i].spec->name, name))
            return &tree->branches[i];
    return nullptr;
}

Tenant *queue_tree_tenant(QueueTree *tree, const QueueSpec *queue, const ShareNode *user)
{
    Branch *branch = queue_tree_branch(tree, queue);
    Tenant *tenant = g_hash_table_lookup(branch->tenants, user);
    if (!tenant) {
        tenant = g_new(Tenant, 1);
        *tenant = (Tenant){.branch = branch, .user = user};
        g_hash_table_insert(branch->tenants, (ShareNode *)user, tenant);
    }
    return tenant;
}

bool branch_covers(const Branch *branch, const Branch *other)
{
    while (other && other != branch)
        other = other->parent;
    return other != nullptr;
}

static void add_shape(double amounts[AMOUNT_COUNT], const Shape *shape, int change)
{
    double nodes = (double)change * shape->nodes;
    amounts[AMOUNT_CPUS] += nodes * (double)shape->cpus;
    amounts[AMOUNT_MEM] += nodes * (double)shape->mem;
    amounts[AMOUNT_GPUS] += nodes * shape->gpus;
}

void tenant_hold(Tenant *tenant, const Shape *shape, int change)
{
    add_shape(tenant->held, shape, change);
    for (Branch *branch = tenant->branch; branch->spec; branch = branch->parent)
        add_shape(branch->held, shape, change);
}

void tenant_keep(Tenant *tenant, int64_t bytes)
{
    tenant->held[AMOUNT_MEM] += (double)bytes;
}

/* ---- Whose turn it is ---- */

static void put_larger_first(double *a, double *b)
{
    double larger = MAX(*a, *b);
    *b = MIN(*a, *b);
    *a = larger;
}

/* What is held for the weight: memory first, or the largest part of the cluster first. */
static void weigh(const QueueTree *tree, const double held[AMOUNT_COUNT], double weight,
                  ShareAxis by, double terms[AMOUNT_COUNT])
{
    static const Amount order[AMOUNT_COUNT] = {AMOUNT_MEM, AMOUNT_CPUS, AMOUNT_GPUS};
    for (int i = 0; i < AMOUNT_COUNT; i++) {
        double total = by == SHARE_MEMORY ? 1 : tree->total[order[i]];
        terms[i] = weight <= 0 ? INFINITY : total > 0 ? held[order[i]] / total / weight : 0;
    }
    if (by == SHARE_MEMORY)
        return;
    put_larger_first(&terms[0], &terms[1]);
    put_larger_first(&terms[1], &terms[2]);
    put_larger_first(&terms[0], &terms[1]);
}

void tenant_terms(const QueueTree *tree, const Tenant *tenant, ShareAxis by,
                  double terms[AMOUNT_COUNT])
{
    weigh(tree, tenant->held, share_weight(tenant->user), by, terms);
}

/* The largest part that `held` is of any amount in `due`; infinite if nothing is due. */
static double part_of(const double held[AMOUNT_COUNT], const double due[AMOUNT_COUNT])
{
    double part = -1;
    for (int i = 0; i < AMOUNT_COUNT; i++)
        if (due[i] > 0)
            part = MAX(part, held[i] / due[i]);
    return part < 0 ? INFINITY : part;
}

static double part_of_min(const Branch *branch, const double held[AMOUNT_COUNT])
{
    const int64_t *min = branch->spec->min;
    return part_of(held, (double[]){(double)min[0], (double)min[1], (double)min[2]});
}

static int compare_siblings(const Branch *a, const Branch *b)
{
    const Branch *parent = a->parent;
    ShareAxis by = (parent->spec ? &parent->spec->policy : &a->tree->settings->policy)->share;
    double one[1 + AMOUNT_COUNT] = {MIN(part_of_min(a, a->held), 1)};
    double other[1 + AMOUNT_COUNT] = {MIN(part_of_min(b, b->held), 1)};
    weigh(a->tree, a->held, a->spec->weight, by, one + 1);
    weigh(a->tree, b->held, b->spec->weight, by, other + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(one); i++)
        if (one[i] != other[i])
            return one[i] < other[i] ? -1 : 1;
    return 0;
}

int branch_compare(const Branch *a, const Branch *b)
{
    while (a->parent != b->parent) {
        if (a->depth > b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? 0 : compare_siblings(a, b);
}

/* ---- Fair shares ---- */

void branch_mark_waiting(Branch *branch)
{
    for (; branch->spec; branch = branch->parent)
        branch->has_waiting = true;
}

static Portion portion_of(const Branch *branch, Amount amount, int64_t unit)
{
    const Quota *quota = &branch->spec->quota;
    const int64_t most[AMOUNT_COUNT] = {quota->max_cpus, quota->max_mem, quota->max_gpus};
    int64_t min = branch->spec->min[amount] / unit;
    return (Portion){branch->spec->weight, min, MAX(min, most[amount] / unit), 0};
}

/* Hands `total` down to the branch's children: to all of them if `steady`, else the active ones. */
static void divide(Branch *branch, Amount amount, double total, bool steady)
{
    int64_t unit = amount == AMOUNT_MEM ? 1 << 20 : 1;
    (steady ? branch->steady : branch->fair)[amount] = total;
    guint count = branch->children->len;
    if (count == 0)
        return;
    g_autofree Portion *portions = g_new0(Portion, count);
    for (guint i = 0; i < count; i++) {
        const Branch *child = branch->children->pdata[i];
        if (steady || child->was_active)
            portions[i] = portion_of(child, amount, unit);
    }
    apportion(portions, count, (int64_t)(total / (double)unit));
    for (guint i = 0; i < count; i++)
        divide(branch->children->pdata[i], amount, (double)portions[i].share * (double)unit,
               steady);
}

static bool holds_too_little(const Branch *branch, Owed owed)
{
    if (owed == OWED_MIN)
        return part_of_min(branch, branch->held) < 1;
    return part_of(branch->held, branch->fair) < branch->spec->preemption.fair_share_threshold;
}

void queue_tree_apportion(QueueTree *tree, Time now)
{
    bool changed = !tree->is_apportioned;
    for (Branch *branch = tree->branches; branch < root_of(tree); branch++) {
        bool is_active = branch->has_waiting || branch->held[AMOUNT_CPUS] > 0;
        changed |= is_active != branch->was_active;
        branch->was_active = is_active;
    }
    for (Amount amount = 0; changed && amount < AMOUNT_COUNT; amount++) {
        divide(root_of(tree), amount, tree->total[amount], false);
        if (!tree->is_apportioned)
            divide(root_of(tree), amount, tree->total[amount], true);
    }
    tree->is_apportioned = true;
    for (Branch *branch = tree->branches; branch < root_of(tree); branch++) {
        for (Owed owed = 0; owed < OWED_COUNT; owed++)
            branch->starved_since[owed] = branch->has_waiting && holds_too_little(branch, owed)
                                              ? MIN(branch->starved_since[owed], now)
                                              : TIME_NEVER;
        branch->has_waiting = false;
    }
}

Time branch_starved_since(const Branch *branch, Owed owed)
{
    return holds_too_little(branch, owed) ? branch->starved_since[owed] : TIME_NEVER;
}

static bool keeps_its_due(const Branch *branch, const Shape *shape, Owed owed)
{
    double left[AMOUNT_COUNT] = {branch->held[0], branch->held[1], branch->held[2]};
    add_shape(left, shape, -1);
    return (owed == OWED_FAIR ? part_of(left, branch->fair) : part_of_min(branch, left)) >= 1;
}

/* A minimum is a guarantee, so for it a queue over its fair share may fall as far as its own. */
bool branch_can_spare(const Branch *branch, const Shape *shape, const Branch *taker, Owed owed)
{
    if (branch == taker || part_of(branch->held, branch->fair) <= 1)
        return false;
    for (; !branch_covers(branch, taker); branch = branch->parent)
        if (!keeps_its_due(branch, shape, owed))
            return false;
    return true;
}

void branch_report(const Branch *branch, QueueStatus *status)
{
    for (int i = 0; i < AMOUNT_COUNT; i++) {
        status->held[i] = (int64_t)MIN(branch->held[i], 0x1p62);
        status->fair_share[i] = (int64_t)MIN(branch->fair[i], 0x1p62);
        status->steady_share[i] = (int64_t)MIN(branch->steady[i], 0x1p62);
    }
}
