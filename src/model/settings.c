#include "model/settings.h"

#include "base/text.h"

const char *const rule_target_names[RULE_TARGET_COUNT + 1] = {
    "queue", "account", "time", "cpus", "mem", "gpus", "nodes", "priority",
};

static void clear_queue(gpointer queue)
{
    g_strfreev(((QueueSpec *)queue)->allowed);
}

Settings *settings_new()
{
    Settings *settings = g_new(Settings, 1);
    *settings = (Settings){
        .strings = g_string_chunk_new(256),
        .formulas = g_ptr_array_new_with_free_func((GDestroyNotify)formula_free),
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .nodes = g_array_new(FALSE, TRUE, sizeof(NodeSpec)),
        .counters = g_array_new(FALSE, TRUE, sizeof(Counter)),
        .queues = g_array_new(FALSE, TRUE, sizeof(QueueSpec)),
        .policy = *policy_default(),
        .preemption = {.min_share_timeout = NO_LIMIT,
                       .fair_share_timeout = NO_LIMIT,
                       .fair_share_threshold = 0.5,
                       .preemptable = true,
                       .notice = NO_LIMIT},
        .max_boost = 6 * HOUR,
        .priority_factors = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free),
        .quota = QUOTA_NONE,
        .user_quotas = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free),
        .account_quotas = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free),
        .shares = g_array_new(FALSE, TRUE, sizeof(ShareSpec)),
        .unknown_shares = 1,
        .half_life = DAY,
        .max_filler_time = HOUR,
        .submit_rules = g_array_new(FALSE, TRUE, sizeof(SubmitRule)),
        .submit_hook_timeout = 5 * SECOND,
        .http = {.max_body = 4 << 20, .max_connections = 1024, .timeout = 30 * SECOND},
        .history_age = 30 * DAY,
        .history_count = 1000000,
    };
    g_atomic_ref_count_init(&settings->references);
    g_array_set_clear_func(settings->queues, clear_queue);
    settings_add_queue(settings, "main");
    ShareSpec root = {.name = "", .parent = -1, .shares = 1};
    g_array_append_val(settings->shares, root);
    return settings;
}

Settings *settings_ref(Settings *settings)
{
    g_atomic_ref_count_inc(&settings->references);
    return settings;
}

void settings_unref(Settings *settings)
{
    if (!settings || !g_atomic_ref_count_dec(&settings->references))
        return;
    g_strfreev(settings->submit_hook);
    g_clear_pointer(&settings->cluster.login, g_hash_table_unref);
    g_clear_pointer(&settings->aws_images, g_hash_table_unref);
    g_array_unref(settings->submit_rules);
    g_array_unref(settings->shares);
    g_hash_table_unref(settings->priority_factors);
    g_hash_table_unref(settings->account_quotas);
    g_hash_table_unref(settings->user_quotas);
    g_array_unref(settings->queues);
    g_array_unref(settings->counters);
    g_array_unref(settings->nodes);
    g_ptr_array_unref(settings->blocks);
    g_ptr_array_unref(settings->formulas);
    g_string_chunk_free(settings->strings);
    g_free(settings);
}

QueueSpec *settings_add_queue(Settings *settings, const char *name)
{
    QueueSpec queue = {
        .name = g_string_chunk_insert(settings->strings, name),
        .parent = -1,
        .weight = 1,
        .preemption = settings->preemption,
        .policy = settings->policy,
        .quota = QUOTA_NONE,
        .user_quota = QUOTA_NONE,
        .default_time = NO_LIMIT,
        .max_time = NO_LIMIT,
        .default_mem = NO_LIMIT,
        .max_job_cpus = NO_LIMIT,
        .max_job_mem = NO_LIMIT,
        .max_job_gpus = NO_LIMIT,
        .max_job_nodes = NO_LIMIT,
    };
    g_array_append_val(settings->queues, queue);
    return &g_array_index(settings->queues, QueueSpec, settings->queues->len - 1);
}

const QueueSpec *settings_queue(const Settings *settings, const char *name)
{
    for (guint i = 0; i < settings->queues->len; i++) {
        const QueueSpec *queue = &g_array_index(settings->queues, QueueSpec, i);
        if (!queue->has_children && (!name || g_str_equal(queue->name, name)))
            return queue;
    }
    return nullptr;
}

const QueueSpec *settings_find_queue(const Settings *settings, const char *name, GError **error)
{
    const QueueSpec *queue = settings_queue(settings, name);
    if (queue || !name)
        return queue;
    g_autofree const char **names = g_new0(const char *, (gsize)settings->queues->len + 1);
    for (guint i = 0, count = 0; i < settings->queues->len; i++)
        if (!g_array_index(settings->queues, QueueSpec, i).has_children)
            names[count++] = g_array_index(settings->queues, QueueSpec, i).name;
    fail_unknown(error, "queue", name, names);
    return nullptr;
}

static const void *own_or_common(GHashTable *table, const char *name)
{
    const void *own = g_hash_table_lookup(table, name);
    return own ? own : g_hash_table_lookup(table, "*");
}

const Quota *settings_quota(GHashTable *quotas, const char *name)
{
    return own_or_common(quotas, name);
}

double settings_priority_factor(const Settings *settings, const char *name)
{
    const double *factor = own_or_common(settings->priority_factors, name);
    return factor ? *factor : 1;
}

bool settings_weigh_queues(const Settings *settings)
{
    for (guint i = 0; i < settings->queues->len; i++) {
        const QueueSpec *queue = &g_array_index(settings->queues, QueueSpec, i);
        const Preemption *terms = &queue->preemption;
        if (queue->has_children || queue->weight != 1 || policy_weighs_holdings(&queue->policy) ||
            (queue->min[AMOUNT_CPUS] | queue->min[AMOUNT_MEM] | queue->min[AMOUNT_GPUS]) ||
            terms->fair_share_timeout != NO_LIMIT)
            return true;
    }
    return false;
}

bool settings_have_node(const Settings *settings, const char *name)
{
    for (guint i = 0; i < settings->nodes->len; i++)
        if (g_str_equal(g_array_index(settings->nodes, NodeSpec, i).name, name))
            return true;
    return false;
}

bool settings_have_login(const Settings *settings, const char *name)
{
    return settings->cluster.login && g_hash_table_contains(settings->cluster.login, name);
}
