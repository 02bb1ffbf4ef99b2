/* The keys `queues`, `users` and `accounts`, and the limits and quotas that they hold. */
#include "formats/settings_keys.h"

#include "model/request_fields.h"

#include <string.h>

enum { QUEUES_MAX = 1000 };

/* ---- Quotas ---- */

const Key quota_keys[] = {
    {"max_running", read_nonzero_bound, offsetof(Quota, max_running)},
    {"max_queued", read_bound, offsetof(Quota, max_queued)},
    {"max_cpus", read_nonzero_bound, offsetof(Quota, max_cpus)},
    {"max_mem", read_size_bound, offsetof(Quota, max_mem)},
    {"max_gpus", read_bound, offsetof(Quota, max_gpus)},
    {},
};

static bool read_quota(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_keys(loader, value, SECTIONS({quota_keys, member}), error);
}

typedef struct {
    const char *name;
    ShareEntity kind;
} Owner;

static bool read_factor(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    const Owner *owner = member;
    double factor;
    if (!value_decimal(value, 1e-6, 1e12, &factor, error))
        return false;
    if (owner->kind == loader->settings->share_by)
        g_hash_table_insert(loader->settings->priority_factors, (char *)owner->name,
                            g_memdup2(&factor, sizeof factor));
    else
        warn_at(loader, value->place,
                "'priority_factor' has no effect here unless share_by is '%s'",
                owner->kind == SHARE_BY_USER ? "user" : "account");
    return true;
}

/* An entry starts from "*", so that naming somebody lifts no bound by accident. */
static bool read_owner(Loader *loader, const char *name, const YamlNode *value, void *quotas,
                       GError **error)
{
    static const Key owner_keys[] = {{"priority_factor", read_factor, 0}, {}};
    if (g_hash_table_contains(quotas, name))
        return true;
    const Quota *everybody = settings_quota(quotas, name);
    Quota *quota = g_memdup2(everybody ? everybody : &QUOTA_NONE, sizeof(Quota));
    g_hash_table_insert(quotas, (char *)name, quota);
    Owner owner = {name,
                   quotas == loader->settings->user_quotas ? SHARE_BY_USER : SHARE_BY_ACCOUNT};
    return read_keys(loader, value, SECTIONS({quota_keys, quota}, {owner_keys, &owner}), error);
}

bool read_owners(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    GHashTable *quotas = *(GHashTable **)member;
    const YamlNode *everybody = yaml_lookup(value, "*");
    if (everybody && !read_owner(loader, "*", everybody, quotas, error))
        return blame(loader, everybody->place, error);
    return read_entries(loader, value, read_owner, quotas, error);
}

/* ---- Queues ---- */

static bool read_default_time(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    QueueSpec *queue = member;
    queue->require_time = false; /* a queue's own default takes the place of the site's demand */
    if (!read_time_bound(loader, value, &queue->default_time, error))
        return false;
    return queue->default_time == NO_LIMIT || queue->default_time <= queue->max_time ||
           fail(error, ROTA_ERROR_INVALID, "it is longer than max_time, which is %s",
                duration_text(queue->max_time).text);
}

/* What one job gets and may ask for. At the top, these are the defaults of every queue. */
const Key job_keys[] = {
    {"max_time", read_time_bound, offsetof(QueueSpec, max_time)},
    {"default_time", read_default_time, 0},
    {"require_time", read_flag, offsetof(QueueSpec, require_time)},
    {"default_mem", read_size_bound, offsetof(QueueSpec, default_mem)},
    {"max_job_cpus", read_nonzero_bound, offsetof(QueueSpec, max_job_cpus)},
    {"max_job_mem", read_size_bound, offsetof(QueueSpec, max_job_mem)},
    {"max_job_gpus", read_bound, offsetof(QueueSpec, max_job_gpus)},
    {"max_job_nodes", read_nonzero_bound, offsetof(QueueSpec, max_job_nodes)},
    {},
};

void warn_of_unused_default(Loader *loader, const YamlNode *map, const QueueSpec *queue)
{
    const YamlNode *given = yaml_lookup(map, "default_time");
    if (given && queue->require_time && queue->default_time != NO_LIMIT)
        warn_at(loader, given->place, "'default_time' has no effect beside 'require_time: true'");
}

static bool read_priority(Loader *, const YamlNode *value, void *member, GError **error)
{
    int64_t priority;
    if (!value_whole(value, -PRIORITY_MAX, PRIORITY_MAX, &priority, error))
        return false;
    *(int32_t *)member = (int32_t)priority;
    return true;
}

static bool read_people(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    for (size_t i = 0; i < value->count; i++)
        if (strpbrk(value->items[i]->text, ",*"))
            return fail_at(loader, value->items[i], error,
                           "'%.100s' is no user or group: write a list such as [ann, \"@physics\"]",
                           value->items[i]->text);
    return read_words(loader, value, member, error);
}

static bool read_amount(Loader *, const YamlNode *value, void *member, GError **error)
{
    return value_whole(value, 0, COUNTER_AMOUNT_MAX, member, error);
}

/* For a key that is read apart, because that moves the queue or names it. */
static bool read_later(Loader *, const YamlNode *, void *, GError **)
{
    return true;
}

static const Key queue_keys[] = {
    {"name", read_word, offsetof(QueueSpec, name)},
    {"priority", read_priority, offsetof(QueueSpec, priority)},
    {"per_user", read_quota, offsetof(QueueSpec, user_quota)},
    {"allowed", read_people, offsetof(QueueSpec, allowed)},
    {"weight", read_weight, offsetof(QueueSpec, weight)},
    {"min_cpus", read_amount, offsetof(QueueSpec, min[AMOUNT_CPUS])},
    {"min_mem", read_size, offsetof(QueueSpec, min[AMOUNT_MEM])},
    {"min_gpus", read_amount, offsetof(QueueSpec, min[AMOUNT_GPUS])},
    {"queues", read_later, 0},
    {},
};

/* The queue or the site whose `queues` are being read. */
typedef struct {
    int32_t index; /* -1 for the site */
    int depth;
    bool sets_preempt; /* it does, or one above it */
} Parent;

static QueueSpec *queue_at(const Loader *loader, int32_t index)
{
    return &g_array_index(loader->settings->queues, QueueSpec, index);
}

/* A parent's quota and access list are not copied: they bind its children where they stand. */
static QueueSpec *add_queue(Loader *loader, int32_t parent)
{
    Settings *settings = loader->settings;
    QueueSpec queue = parent >= 0 ? *queue_at(loader, parent) : loader->queue_defaults;
    if (parent < 0) {
        queue.policy = settings->policy;
        queue.preemption = settings->preemption;
    }
    queue.parent = parent;
    queue.has_children = false;
    queue.weight = 1;
    memset(queue.min, 0, sizeof queue.min);
    queue.quota = QUOTA_NONE;
    queue.allowed = nullptr;
    g_array_append_val(settings->queues, queue);
    return queue_at(loader, (int32_t)settings->queues->len - 1);
}

static bool name_queue(Loader *loader, QueueSpec *queue, const YamlNode *item, GError **error)
{
    const YamlNode *name = yaml_lookup(item, "name");
    if (!name)
        return fail(error, ROTA_ERROR_INVALID, "a queue needs a 'name'");
    if (queue->parent >= 0) {
        g_autofree char *whole =
            g_strconcat(queue_at(loader, queue->parent)->name, ".", queue->name, nullptr);
        if (!word_check(whole, error))
            return blame(loader, name->place, error);
        queue->name = g_string_chunk_insert(loader->settings->strings, whole);
    }
    for (const QueueSpec *other = queue_at(loader, 0); other < queue; other++)
        if (g_str_equal(other->name, queue->name))
            return fail_at(loader, name, error, "there are two queues named '%s'", queue->name);
    return true;
}

static bool minimum_check(Loader *loader, const QueueSpec *queue, const YamlNode *item,
                          GError **error)
{
    static const char *const keys[AMOUNT_COUNT] = {"min_cpus", "min_mem", "min_gpus"};
    for (const QueueSpec *over = queue; over;
         over = over->parent >= 0 ? queue_at(loader, over->parent) : nullptr) {
        const int64_t most[AMOUNT_COUNT] = {over->quota.max_cpus, over->quota.max_mem,
                                            over->quota.max_gpus};
        for (Amount amount = 0; amount < AMOUNT_COUNT; amount++)
            if (queue->min[amount] > most[amount])
                return fail_at(loader, yaml_lookup(item, keys[amount]), error,
                               "%s: it is more than max%s of queue '%s'", keys[amount],
                               strchr(keys[amount], '_'), over->name);
    }
    return true;
}

static bool read_own_keys(Loader *loader, const YamlNode *item, const Parent *parent,
                          GError **error)
{
    QueueSpec *queue = add_queue(loader, parent->index);
    uint32_t inherited_grounds = queue->policy.preempt_for;
    if (!read_keys(loader, item,
                   SECTIONS({queue_keys, queue}, {policy_keys, &queue->policy},
                            {preemption_keys, &queue->preemption}, {job_keys, queue},
                            {quota_keys, &queue->quota}),
                   error))
        return false;
    if (parent->sets_preempt && !yaml_lookup(item, "preempt"))
        queue->policy.preempt_for = inherited_grounds; /* which its own preset has replaced */
    queue->own_depth |= yaml_lookup(item, "policy") || yaml_lookup(item, "backfill_depth");
    queue->own_order |= yaml_lookup(item, "policy") || yaml_lookup(item, "formula") ||
                        yaml_lookup(item, "sort") || yaml_lookup(item, "when_blocked") ||
                        yaml_lookup(item, "max_starve");
    warn_of_overrides(loader, item, policy_keys);
    warn_of_unused_default(loader, item, queue);
    return name_queue(loader, queue, item, error) && minimum_check(loader, queue, item, error);
}

static bool read_queue(Loader *loader, const YamlNode *item, void *data, GError **error)
{
    const Parent *parent = data;
    const GArray *queues = loader->settings->queues;
    Parent own = {(int32_t)queues->len, parent->depth + 1,
                  parent->sets_preempt || yaml_lookup(item, "preempt")};
    if (queues->len == QUEUES_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "too many queues: the most is %d", QUEUES_MAX);
    if (own.depth > QUEUE_DEPTH_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d levels of queues", QUEUE_DEPTH_MAX);
    if (!read_own_keys(loader, item, parent, error))
        return false;
    const YamlNode *children = yaml_lookup(item, "queues");
    if (children && !read_items(loader, children, read_queue, &own, error))
        return blame(loader, children->place, error);
    queue_at(loader, own.index)->has_children = children && children->count > 0;
    g_array_append_val(loader->scopes, ((QueueScope){item, (guint)own.index, queues->len}));
    return true;
}

bool read_queues(Loader *loader, const YamlNode *value, void *settings, GError **error)
{
    g_array_set_size(((Settings *)settings)->queues, 0);
    if (value->count == 0)
        add_queue(loader, -1);
    Parent site = {.index = -1,
                   .sets_preempt = yaml_lookup(yaml_tree_root(loader->tree), "preempt")};
    return read_items(loader, value, read_queue, &site, error);
}
