#include "engine/site.h"

#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/lane.h"
#include "engine/preempt/grounds.h"
#include "engine/quota.h"
#include "engine/reserve.h"

void site_clear(Site *site)
{
    if (!site->calendar)
        return;
    for (guint i = 0; i < site->counter_count; i++)
        timeline_clear(&site->counters[i]);
    g_free(site->counters);
    g_hash_table_unref(site->quotas);
    g_ptr_array_unref(site->lanes);
    g_ptr_array_unref(site->budgets);
    g_free(site->lane_of_queue);
    g_free(site->nodes);
    matchmaker_free(site->matchmaker);
    queue_tree_free(site->queues);
    calendar_free(site->calendar);
    *site = (Site){};
}

static Budget *add_budget(Site *site, const Policy *policy)
{
    Budget *budget = g_new0(Budget, 1);
    budget->depth = policy->backfill_depth;
    g_ptr_array_add(site->budgets, budget);
    return budget;
}

Lane *site_add_lane(Site *site, const Policy *policy, int32_t priority, Budget *budget,
                    Calendar *calendar)
{
    Lane *lane = lane_new(policy, priority, budget ? budget : add_budget(site, policy), calendar);
    guint position = 0;
    while (position < site->lanes->len &&
           ((Lane *)site->lanes->pdata[position])->priority >= priority)
        position++;
    g_ptr_array_insert(site->lanes, (gint)position, lane);
    site->has_pie |= policy->share == SHARE_PIE || (policy->preempt_for & PREEMPT_PRIORITY);
    site->counts_holdings |= site->has_pie || site->weighs_queues || policy_weighs_holdings(policy);
    site->reads_past |= site->has_pie || !lane->by_place;
    site->preempts |= policy->preempt_for != 0;
    return lane;
}

/* Queues that override nothing share a lane with the others of their priority. */
static Lane *shared_lane(const Site *site, const QueueSpec *queues, guint index)
{
    const QueueSpec *queue = &queues[index];
    for (guint i = 0; i < index && !queue->own_order && !queue->own_depth; i++)
        if (!queues[i].own_order && !queues[i].own_depth && queues[i].priority == queue->priority &&
            queues[i].policy.preempt_for == queue->policy.preempt_for)
            return site->lane_of_queue[i];
    return nullptr;
}

static void add_queue_lanes(Site *site, const Settings *settings)
{
    const QueueSpec *queues = &g_array_index(settings->queues, QueueSpec, 0);
    Budget *common = add_budget(site, &settings->policy);
    for (guint i = 0; i < settings->queues->len; i++) {
        if (queues[i].has_children)
            continue;
        Lane *lane = site->weighs_queues ? nullptr : shared_lane(site, queues, i);
        if (!lane)
            lane = site_add_lane(site, &queues[i].policy, queues[i].priority,
                                 queues[i].own_depth ? nullptr : common, site->calendar);
        lane->own_order = queues[i].own_order || site->weighs_queues;
        lane->branch = site->weighs_queues ? queue_tree_branch(site->queues, &queues[i]) : nullptr;
        site->preempts |= site->weighs_queues && grounds_has_timeout(&queues[i]);
        site->lane_of_queue[i] = lane;
    }
}

static void make_site(Engine *engine)
{
    const Settings *settings = engine->settings;
    Site *site = &engine->site;
    *site = (Site){
        .calendar = calendar_new(settings->nodes, engine->drained),
        .counters = g_new(Timeline, settings->counters->len),
        .counter_count = settings->counters->len,
        .quotas = quota_table_new(),
        .budgets = g_ptr_array_new_with_free_func(g_free),
        .lanes = g_ptr_array_new_with_free_func((GDestroyNotify)lane_free),
        .lane_of_queue = g_new0(Lane *, settings->queues->len),
        .matchmaker = matchmaker_new(settings),
        .queues = queue_tree_new(settings),
        .weighs_queues = settings_weigh_queues(settings),
        .bounds_queued = quota_bounds_queued(settings),
        .nodes = g_new0(NodeUse, settings->nodes->len),
    };
    for (guint i = 0; i < settings->counters->len; i++)
        timeline_init(&site->counters[i], g_array_index(settings->counters, Counter, i).amount);
    for (guint i = 0; i < settings->nodes->len; i++)
        site->cpus += g_array_index(settings->nodes, NodeSpec, i).cpus;
    add_queue_lanes(site, settings);
    engine->seats = g_renew(Seat, engine->seats, settings->nodes->len);
    reserve_build(engine);
}

Lane *site_lane(const Engine *engine, const QueueSpec *queue, const char *reservation)
{
    const Reserved *reserved = reservation ? reserve_find(engine, reservation) : nullptr;
    if (reserved && reserved->lane)
        return reserved->lane;
    return engine->site
        .lane_of_queue[queue - &g_array_index(engine->settings->queues, QueueSpec, 0)];
}

static void rebind_classes(Engine *engine)
{
    class_drop_idle(engine);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->classes);
    for (gpointer key; g_hash_table_iter_next(&iterator, &key, nullptr);) {
        Class *class = key;
        if (class->array) {
            timeline_clear(&class->array->throttle);
            timeline_init(&class->array->throttle, MAX(class->array->range.max_running, 0));
        }
        class->in_lane = (HeapLink){};
        class->as_newcomer = (GList){};
        class_bind(engine, class);
        if (class->array && class->array->whole->class == class &&
            g_steal_pointer(&class->array->holder))
            array_begin_holding(class->array);
    }
    for (const GList *link = engine->promises.head; link; link = link->next) {
        Booking *booking = link->data;
        booking->job->class->lane->budget->promised += !booking->seized;
        booking->is_held = false;
        booking_hold(engine, booking, booking->seized);
    }
}

const Job *site_rebuild(Engine *engine)
{
    ShareTree *old_shares = engine->shares;
    QueueTree *old_queues = g_steal_pointer(&engine->site.queues);
    engine->shares = share_tree_new(engine->settings, engine->now);
    site_clear(&engine->site);
    make_site(engine);
    if (old_shares && old_queues) {
        share_tree_inherit(engine->shares, old_shares);
        queue_tree_inherit(engine->site.queues, old_queues);
    }
    share_tree_free(old_shares);
    queue_tree_free(old_queues);
    rebind_classes(engine);
    engine->room_version++;

    const Job *overdrawn = nullptr;
    engine->places = 0;
    for (uint32_t i = 0; i < engine->running.count; i++) {
        Booking *booking = HEAP_ITEM(engine->running.entries[i].link, Booking, link);
        booking->is_held = false;
        booking_count(engine, booking, 1);
        if ((booking_take(engine, booking) & OVER_ROOM) && !overdrawn)
            overdrawn = booking->job;
    }
    engine->site.reservations_are_short = reserve_pass_on_overdrafts(engine);
    return overdrawn;
}

GHashTable *site_index_nodes(const Settings *settings)
{
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < settings->nodes->len; i++)
        g_hash_table_insert(index, (char *)g_array_index(settings->nodes, NodeSpec, i).name,
                            GUINT_TO_POINTER(i + 1));
    return index;
}
