#include "engine/quota.h"

#include "engine/array.h"

#include <inttypes.h>

enum { QUOTA_RESOURCES = 4 };

struct QuotaPool {
    char *whose;
    int64_t submissions;
    Timeline lines[QUOTA_RESOURCES];
};

/* Whose jobs a quota counts. */
typedef struct {
    const Quota *quota;
    const char *kind, *name;
    const char *queue; /* if it counts only those in one */
} Scope;

static void find_scopes(const Settings *settings, const Shape *shape, const QueueSpec *queue,
                        Scope scopes[QUOTA_SCOPES])
{
    const Quota *of_account =
        shape->account ? settings_quota(settings->account_quotas, shape->account) : nullptr;
    scopes[0] = (Scope){&settings->quota, "the", "site", nullptr};
    scopes[1] = (Scope){&queue->quota, "queue", queue->name, nullptr};
    scopes[2] = (Scope){&queue->user_quota, "user", shape->user, queue->name};
    scopes[3] =
        (Scope){settings_quota(settings->user_quotas, shape->user), "user", shape->user, nullptr};
    scopes[4] = (Scope){of_account, "account", shape->account, nullptr};
    for (int i = 5; i < QUOTA_SCOPES; i++) {
        queue = queue && queue->parent >= 0
                    ? &g_array_index(settings->queues, QueueSpec, queue->parent)
                    : nullptr;
        scopes[i] = queue ? (Scope){&queue->quota, "queue", queue->name, nullptr} : (Scope){};
    }
}

static bool limits_anything(const Quota *quota)
{
    return quota && (quota->max_running & quota->max_queued & quota->max_cpus & quota->max_mem &
                     quota->max_gpus) != NO_LIMIT;
}

static char *scope_text(const Scope *scope)
{
    return g_strconcat(scope->kind, " ", scope->name, scope->queue ? " in queue " : nullptr,
                       scope->queue, nullptr);
}

static void free_pool(gpointer data)
{
    QuotaPool *pool = data;
    for (int i = 0; i < QUOTA_RESOURCES; i++)
        timeline_clear(&pool->lines[i]);
    g_free(pool->whose);
    g_free(pool);
}

GHashTable *quota_table_new()
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_pool);
}

void demand_claim(Demand *demand, Claim claim)
{
    demand->claims = g_renew(Claim, demand->claims, demand->claim_count + 1);
    demand->claims[demand->claim_count++] = claim;
}

static QuotaPool *claim_scope(Engine *engine, Class *class, const Scope *scope)
{
    g_autofree char *whose = scope_text(scope);
    QuotaPool *pool = g_hash_table_lookup(engine->site.quotas, whose);
    if (!pool) {
        pool = g_new0(QuotaPool, 1);
        pool->whose = g_steal_pointer(&whose);
        g_hash_table_insert(engine->site.quotas, pool->whose, pool);
    }
    const Shape *shape = class->shape;
    const struct {
        const char *name;
        int64_t most, amount;
    } rows[QUOTA_RESOURCES] = {
        {"max_running", scope->quota->max_running, 1},
        {"max_cpus", scope->quota->max_cpus, class->width},
        {"max_mem", scope->quota->max_mem,
         MIN(shape->mem, NO_LIMIT / 2 / shape->nodes) * shape->nodes},
        {"max_gpus", scope->quota->max_gpus, (int64_t)shape->gpus * shape->nodes},
    };
    for (int i = 0; i < QUOTA_RESOURCES; i++) {
        if (rows[i].most == NO_LIMIT || rows[i].amount == 0)
            continue;
        if (!pool->lines[i].steps)
            timeline_init(&pool->lines[i], rows[i].most);
        demand_claim(&class->demand,
                     (Claim){&pool->lines[i], rows[i].amount, rows[i].name, pool->whose,
                             rows[i].most, !g_str_equal(scope->kind, "user")});
    }
    pool->submissions += class->submissions;
    return pool;
}

void quota_bind(Engine *engine, Class *class)
{
    Scope scopes[QUOTA_SCOPES];
    find_scopes(engine->settings, class->shape, class->queue, scopes);
    class->quota_count = 0;
    for (int i = 0; i < QUOTA_SCOPES; i++)
        if (limits_anything(scopes[i].quota))
            class->quotas[class->quota_count++] = claim_scope(engine, class, &scopes[i]);
    if (class->array && class->array->range.max_running > 0)
        demand_claim(&class->demand, (Claim){&class->array->throttle, 1, "%N", "its array",
                                             class->array->range.max_running, false});
    engine->site.has_quotas |= class->demand.claim_count > 0;
}

void quota_count_submission(Class *class, int change)
{
    class->submissions += change;
    for (int32_t i = 0; i < class->quota_count; i++)
        class->quotas[i]->submissions += change;
}

static gboolean bounds_queued(gpointer, gpointer quota, gpointer)
{
    return ((const Quota *)quota)->max_queued != NO_LIMIT;
}

bool quota_bounds_queued(const Settings *settings)
{
    for (guint i = 0; i < settings->queues->len; i++) {
        const QueueSpec *queue = &g_array_index(settings->queues, QueueSpec, i);
        if (queue->quota.max_queued != NO_LIMIT || queue->user_quota.max_queued != NO_LIMIT)
            return true;
    }
    return settings->quota.max_queued != NO_LIMIT ||
           g_hash_table_find(settings->user_quotas, bounds_queued, nullptr) ||
           g_hash_table_find(settings->account_quotas, bounds_queued, nullptr);
}

bool quota_accepts(const Engine *engine, const Shape *shape, GError **error)
{
    if (!engine->site.bounds_queued)
        return true;
    Scope scopes[QUOTA_SCOPES];
    const QueueSpec *queue = settings_queue(engine->settings, shape->queue);
    find_scopes(engine->settings, shape, queue ? queue : settings_queue(engine->settings, nullptr),
                scopes);
    for (const Scope *scope = scopes; scope < scopes + QUOTA_SCOPES; scope++) {
        if (!scope->quota || scope->quota->max_queued == NO_LIMIT)
            continue;
        g_autofree char *whose = scope_text(scope);
        const QuotaPool *pool = g_hash_table_lookup(engine->site.quotas, whose);
        if ((pool ? pool->submissions : 0) >= scope->quota->max_queued)
            return fail(error, ROTA_ERROR_REFUSED,
                        "%s may have no more than %" PRId64
                        " unfinished jobs (max_queued): submit again when some have ended",
                        whose, scope->quota->max_queued);
    }
    return true;
}

bool quota_exceeded(const Class *class, Time now)
{
    for (int32_t i = 0; i < class->demand.claim_count; i++)
        if (claim_exceeds_quota(&class->demand.claims[i], now))
            return true;
    return false;
}

bool quota_is_outgrown(const Class *class)
{
    const Demand *demand = &class->demand;
    for (int32_t i = 0; i < demand->claim_count; i++)
        if (demand->claims[i].quota_of && demand->claims[i].amount > demand->claims[i].most)
            return true;
    return false;
}

static bool could_take(const Class *class, const Timeline *line, int64_t left)
{
    for (int32_t i = 0; i < class->demand.claim_count; i++)
        if (class->demand.claims[i].line == line)
            return class->demand.claims[i].amount <= left;
    return false;
}

/* Whether a waiting job of the lane is small enough for what is left of the quota. */
static bool is_contested(const Engine *engine, Lane *lane, const Timeline *quota)
{
    int64_t left = timeline_free_at(quota, engine->now);
    if (left <= 0 || (lane->uncontested == quota && lane->uncontested_in == engine->passes))
        return false;
    for (uint32_t i = 0; i < lane->line.count; i++)
        if (could_take(HEAP_ITEM(lane->line.entries[i].link, Class, in_lane), quota, left))
            return true;
    lane->uncontested = quota;
    lane->uncontested_in = engine->passes;
    return false;
}

bool quota_bars_booking(const Engine *engine, const Class *class)
{
    for (int32_t i = 0; i < class->demand.claim_count; i++) {
        const Claim *claim = &class->demand.claims[i];
        if (claim_exceeds_quota(claim, engine->now) &&
            !(claim->is_shared && is_contested(engine, class->lane, claim->line)))
            return true;
    }
    return false;
}
