#include "engine/class.h"

#include "engine/array.h"
#include "engine/quota.h"
#include "engine/reasons/waits.h"
#include "engine/site.h"
#include "model/keywords.h"

#include <math.h>

enum { IDLE_CLASSES_KEPT = 1024 };

static guint hash_class(gconstpointer data)
{
    const Class *class = data;
    return shape_hash(class->shape) + (class->array ? (guint)class->array->id : 0);
}

static gboolean same_class(gconstpointer a, gconstpointer b)
{
    const Class *one = a, *other = b;
    return one->array == other->array && shape_equal(one->shape, other->shape);
}

static void free_class(gpointer data)
{
    Class *class = data;
    heap_clear(&class->line);
    match_unref(class->match);
    g_free(class->demand.claims);
    g_free(class->shape);
    g_free(class->meter);
    g_free(class);
}

GHashTable *class_table_new()
{
    return g_hash_table_new_full(hash_class, same_class, free_class, nullptr);
}

static void free_owner(gpointer data)
{
    g_free(((Owner *)data)->name);
    g_free(data);
}

GHashTable *owner_table_new()
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_owner);
}

Owner *owner_find(Engine *engine, const char *name)
{
    Owner *owner = g_hash_table_lookup(engine->owners, name);
    if (!owner) {
        owner = g_new0(Owner, 1);
        owner->name = g_strdup(name);
        owner->last_turn = TIME_NEVER;
        g_hash_table_insert(engine->owners, owner->name, owner);
    }
    return owner;
}

/* False if the site has no such counter. */
static bool demand_counter(const Engine *engine, Demand *demand, const Counter *counter)
{
    const GArray *shared = engine->settings->counters;
    for (guint i = 0; i < shared->len; i++) {
        if (g_str_equal(g_array_index(shared, Counter, i).name, counter->name)) {
            demand_claim(demand, (Claim){.line = &engine->site.counters[i],
                                         .amount = counter->amount,
                                         .name = counter->name});
            return true;
        }
    }
    int32_t resource = calendar_resource(engine->site.calendar, counter->name);
    if (resource >= 0)
        demand->needs[demand->need_count++] = (Need){resource, counter->amount};
    return resource >= 0;
}

bool class_suits_node(const Engine *engine, const Class *class, uint32_t node)
{
    return !isnan(class_node_rank(class, node)) &&
           calendar_node_suits(engine->site.calendar, node, &class->demand);
}

static bool enough_nodes_suit(const Engine *engine, const Class *class)
{
    int32_t suited = 0, wanted = class->demand.nodes;
    for (uint32_t node = 0; node < engine->settings->nodes->len && suited < wanted; node++)
        suited += class_suits_node(engine, class, node);
    return suited == wanted;
}

static void bind_demand(Engine *engine, Class *class)
{
    const Shape *shape = class->shape;
    Demand *demand = &class->demand;
    g_free(demand->claims);
    *demand = (Demand){.nodes = shape->nodes, .gpus = shape->gpus, .gpu_mem = shape->gpu_mem};
    demand->needs[demand->need_count++] = (Need){RESOURCE_CPUS, shape->cpus};
    if (shape->mem > 0)
        demand->needs[demand->need_count++] = (Need){RESOURCE_MEM, shape->mem};
    bool counters_exist = true;
    for (int32_t i = 0; i < shape->counter_count; i++)
        counters_exist &= demand_counter(engine, demand, &shape->counters[i]);
    match_unref(class->match);
    class->match = matchmaker_match(engine->site.matchmaker, shape);
    if (class->match) {
        demand->choices = class->match->nodes;
        demand->choice_count = class->match->count;
    }
    class->never_fits = !counters_exist || !enough_nodes_suit(engine, class);
    quota_bind(engine, class);
}

static const char *share_entity(const Settings *settings, const Class *class)
{
    if (settings->share_by == SHARE_BY_QUEUE)
        return class->queue->name;
    if (settings->share_by == SHARE_BY_ACCOUNT && class->shape->account)
        return class->shape->account;
    return class->shape->user;
}

static double usage_rate(const Settings *settings, const Class *class)
{
    if (!settings->usage)
        return (double)class->width;
    FormulaInput inputs[KEYWORD_FIXED_COUNT];
    keywords_fill(inputs, class->shape, class->queue->priority);
    double rate = formula_number(settings->usage, inputs);
    return rate > 0 ? MIN(rate, 1e100) : 0; /* far from overflow, however long it is summed */
}

void class_bind(Engine *engine, Class *class)
{
    const Settings *settings = engine->settings;
    const Shape *shape = class->shape;
    const QueueSpec *queue = settings_queue(settings, shape->queue);
    class->queue = queue ? queue : settings_queue(settings, nullptr);
    class->lane = site_lane(engine, class->queue, shape->reservation);
    class->share = share_tree_leaf(engine->shares, share_entity(settings, class));
    class->tenant = queue_tree_tenant(engine->site.queues, class->queue, class->share);
    class->usage_rate = usage_rate(settings, class);
    class->length = shape->limit == NO_LIMIT
                        ? LENGTH_ENDLESS
                        : MAX(1, shape->limit + settings->kill_grace + settings->launch_slack);
    bind_demand(engine, class);
    class_update_clock(class, engine->now);
    class_update_lane(class);
}

static void admit(Engine *engine, Job *job, Class *class)
{
    engine->idle_classes -= class->members++ == 0;
    job->class = class;
    if (job->position == NO_POSITION)
        quota_count_submission(class, 1);
}

void class_join(Engine *engine, Job *job, const Shape *shape)
{
    Class wanted; /* only its key is read, and it is too large to clear for every job */
    wanted.shape = (Shape *)shape;
    wanted.array = job->array;
    Class *class = g_hash_table_lookup(engine->classes, &wanted);
    if (!class) {
        class = g_new(Class, 1);
        *class = (Class){
            .width = shape_total_cpus(shape),
            .shape = shape_copy(shape),
            .array = job->array,
            .owner = owner_find(engine, shape->user),
            .in_owner.data = class,
            .paused_since = TIME_NEVER,
            .last_served = TIME_NEVER,
        };
        class_bind(engine, class);
        g_hash_table_add(engine->classes, class);
        engine->idle_classes++;
    }
    admit(engine, job, class);
}

void class_join_by_memo(Engine *engine, Job *job, const Shape *shape, ShapeMemo *memo)
{
    if (memo->class && memo->epoch == engine->class_epoch) {
        admit(engine, job, memo->class);
        return;
    }
    class_join(engine, job, shape);
    *memo = (ShapeMemo){job->class, engine->class_epoch};
}

void class_leave(Engine *engine, Job *job)
{
    if (engine->waits.is_on)
        waits_leave(engine, job);
    Class *class = g_steal_pointer(&job->class);
    if (job->position == NO_POSITION)
        quota_count_submission(class, -1);
    if (--class->members > 0)
        return;
    if (class->array)
        g_hash_table_remove(engine->classes, class);
    else if (++engine->idle_classes > IDLE_CLASSES_KEPT + g_hash_table_size(engine->classes) / 2)
        class_drop_idle(engine);
}

static gboolean is_idle(gpointer class, gpointer, gpointer)
{
    return ((Class *)class)->members == 0;
}

void class_drop_idle(Engine *engine)
{
    g_hash_table_foreach_remove(engine->classes, is_idle, nullptr);
    engine->idle_classes = 0;
    engine->class_epoch++;
}

void class_mark_newcomer(Class *class, bool is_new)
{
    if (is_new == (class->as_newcomer.data != nullptr))
        return;
    class->as_newcomer.data = is_new ? class : nullptr;
    (is_new ? g_queue_push_tail_link : g_queue_unlink)(&class->lane->newcomers,
                                                       &class->as_newcomer);
}

void class_update_lane(Class *class)
{
    Lane *lane = class->lane;
    if (class->line.count == 0) {
        if (heap_holds(&class->in_lane))
            heap_remove(&lane->line, &class->in_lane);
        if (heap_holds(&class->in_fitting))
            heap_remove(&lane->fitting, &class->in_fitting);
        class_mark_newcomer(class, false);
    } else if (!heap_holds(&class->in_lane)) {
        heap_push(&lane->line, &class->in_lane, heap_least_key(&class->line));
        class_mark_newcomer(class, true);
    } else if (lane->by_place) {
        heap_rekey(&lane->line, &class->in_lane, heap_least_key(&class->line));
    }
}

void class_line_add(Class *class, Job *job)
{
    if (class->line.count == 0) {
        g_queue_push_tail_link(&class->owner->waiting, &class->in_owner);
        class->owner->prioritised += class->shape->priority != 0;
    }
    heap_push(&class->line, &job->link, job->place);
    if (class_head(class) == job)
        class_update_lane(class);
}

void class_line_remove(Class *class, Job *job)
{
    heap_remove(&class->line, &job->link);
    if (class->line.count == 0) {
        g_queue_unlink(&class->owner->waiting, &class->in_owner);
        class->owner->prioritised -= class->shape->priority != 0;
    }
    class_update_lane(class);
}

void class_update_clock(Class *class, Time now)
{
    if (quota_exceeded(class, now)) {
        class->paused_since = MIN(class->paused_since, now);
    } else if (class->paused_since != TIME_NEVER) {
        class->paused += now - class->paused_since;
        class->paused_since = TIME_NEVER;
    }
}
