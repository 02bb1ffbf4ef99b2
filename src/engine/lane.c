#include "engine/lane.h"

#include "engine/class.h"
#include "engine/order/order.h"
#include "engine/order/quick.h"
#include "engine/promise.h"
#include "engine/quota.h"

static Class *class_in_line(const HeapLink *link)
{
    return HEAP_ITEM(link, Class, in_lane);
}

static Class *class_in_fitting(const HeapLink *link)
{
    return HEAP_ITEM(link, Class, in_fitting);
}

static bool wins_tie_in_line(const HeapLink *a, const HeapLink *b)
{
    return rank_compare(&class_in_line(a)->rank, &class_in_line(b)->rank) < 0;
}

static bool wins_tie_in_fitting(const HeapLink *a, const HeapLink *b)
{
    return rank_compare(&class_in_fitting(a)->rank, &class_in_fitting(b)->rank) < 0;
}

Lane *lane_new(const Policy *policy, int32_t priority, Budget *budget, Calendar *calendar)
{
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){
        .policy = policy,
        .priority = priority,
        .by_place = order_is_by_place(policy),
        .relative = order_is_relative(policy),
        .budget = budget,
        .calendar = calendar,
        .line.wins_tie = wins_tie_in_line,
        .fitting.wins_tie = wins_tie_in_fitting,
        .stage = STAGE_DONE,
    };
    return lane;
}

void lane_free(Lane *lane)
{
    heap_clear(&lane->line);
    heap_clear(&lane->fitting);
    g_free(lane);
}

static Heap *stage_heap(Lane *lane)
{
    return lane->stage == STAGE_TOP ? &lane->line : &lane->fitting;
}

static Class *stage_class(const Lane *lane, const HeapLink *link)
{
    return lane->stage == STAGE_TOP ? class_in_line(link) : class_in_fitting(link);
}

static inline int64_t fresh_key(Engine *engine, const Lane *lane, Class *class)
{
    if (lane->by_place) {
        class->rank.count = 0;
        class->rank.place = heap_least_key(&class->line);
        class->ranked_at = engine->rank_version;
    } else if (class->ranked_at != engine->rank_version) {
        order_rank(engine, class_head(class), lane->stage, &class->rank);
        class->ranked_at = engine->rank_version;
    }
    return rank_key(&class->rank);
}

static void rank_all(Engine *engine, Lane *lane)
{
    Heap *heap = stage_heap(lane);
    for (uint32_t i = 0; i < heap->count; i++)
        heap->entries[i].key = fresh_key(engine, lane, stage_class(lane, heap->entries[i].link));
    heap_reorder(heap);
    lane->ranked_at = engine->rank_version;
}

static bool might_fit(const Engine *engine, const Class *class, int64_t cpus_free)
{
    return class->width <= cpus_free && class->refused_at != engine->room_version;
}

/* `neck` and `bar` are worked out on first use. */
static inline void gather(Engine *engine, Lane *lane, Class *class, Step *neck, QuickBar *bar)
{
    if (neck->at == TIME_NEVER)
        *neck = calendar_bottleneck(lane->calendar, engine->now);
    if (class->width > neck->free && engine->now + class->length > neck->at)
        class->refused_at = engine->room_version;
    else if (lane->stage != STAGE_QUICK || quick_may_pass(engine, class_head(class), bar))
        heap_push(&lane->fitting, &class->in_fitting, fresh_key(engine, lane, class));
}

static void gather_fitting(Engine *engine, Lane *lane)
{
    int64_t cpus_free = calendar_cpus_free(lane->calendar, engine->now);
    Step neck = {.at = TIME_NEVER};
    QuickBar bar = {};
    if (lane->refused_at == engine->room_version) {
        for (const GList *link = lane->newcomers.head; link; link = link->next) {
            Class *class = link->data;
            if (heap_holds(&class->in_lane) && might_fit(engine, class, cpus_free))
                gather(engine, lane, class, &neck, &bar);
        }
    } else {
        for (uint32_t i = 0; i < lane->line.count && cpus_free > 0; i++) {
            Class *class = class_in_line(lane->line.entries[i].link);
            if (might_fit(engine, class, cpus_free))
                gather(engine, lane, class, &neck, &bar);
        }
    }
    lane->gathered_at = engine->room_version;
    lane->ranked_at = engine->rank_version;
}

/* Every class that is left in its line has been refused. */
static void finish_backfill(Lane *lane)
{
    lane->refused_at = lane->gathered_at;
    while (lane->newcomers.head)
        class_mark_newcomer(lane->newcomers.head->data, false);
}

static bool anything_might_fit(const Engine *engine)
{
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Lane *lane = engine->site.lanes->pdata[i];
        int64_t cpus_free = calendar_cpus_free(lane->calendar, engine->now);
        for (uint32_t j = 0; j < lane->line.count && cpus_free > 0; j++)
            if (might_fit(engine, class_in_line(lane->line.entries[j].link), cpus_free))
                return true;
    }
    return false;
}

static void enter_top(Engine *engine, Lane *lane)
{
    if (lane->policy->order == ORDER_QUICK)
        promises_plan(engine, lane);
    if (lane->by_place)
        return;
    /* Ranking costs the length of the line, so skip it if nothing could come of it. */
    if (lane_has_free_promise(lane) || anything_might_fit(engine))
        rank_all(engine, lane);
    else
        lane->stage = STAGE_DONE;
}

void lane_enter(Engine *engine, Lane *lane, Stage stage)
{
    heap_remove_all(&lane->fitting);
    lane->stage = stage;
    if (lane->policy->order == ORDER_QUICK)
        engine->rank_version++; /* it ranks each stage in its own way */
    if (stage == STAGE_TOP)
        enter_top(engine, lane);
    else if (stage != STAGE_DONE)
        gather_fitting(engine, lane);
}

void lane_open(Engine *engine, Lane *lane)
{
    lane_enter(engine, lane, lane->policy->order == ORDER_QUICK ? STAGE_QUICK : STAGE_TOP);
}

Class *lane_best(Engine *engine, Lane *lane)
{
    while (lane->stage != STAGE_DONE) {
        Heap *heap = stage_heap(lane);
        if (heap->count == 0 && lane->stage == STAGE_QUICK) {
            lane_enter(engine, lane, STAGE_TOP);
            continue;
        }
        if (heap->count == 0) {
            if (lane->stage == STAGE_BACKFILL)
                finish_backfill(lane);
            lane->stage = STAGE_DONE;
            break;
        }
        if (lane->relative && lane->ranked_at != engine->rank_version)
            rank_all(engine, lane);
        /* Otherwise ranks only worsen within a pass, so it is enough that the best is fresh. */
        HeapLink *link = heap_least(heap);
        Class *best = stage_class(lane, link);
        if (best->ranked_at == engine->rank_version)
            return best;
        int64_t key = fresh_key(engine, lane, best);
        if (lane->by_place && key == heap_least_key(heap))
            return best;
        heap_rekey(heap, link, key);
    }
    return nullptr;
}

bool lane_awaits(const Lane *lane, const Class *class)
{
    return class->lane == lane &&
           heap_holds(lane->stage == STAGE_TOP ? &class->in_lane : &class->in_fitting);
}

void lane_pass_over(Engine *engine, Class *class)
{
    Lane *lane = class->lane;
    if (heap_holds(&class->in_fitting)) {
        heap_remove(&lane->fitting, &class->in_fitting);
    } else if (heap_holds(&class->in_lane)) {
        heap_remove(&lane->line, &class->in_lane);
        g_ptr_array_add(engine->set_aside, class);
    }
}

bool lane_class_precedes(const Class *a, const Class *b)
{
    const Lane *one = a->lane, *other = b->lane;
    int by_weight = one->branch && other->branch ? branch_compare(one->branch, other->branch) : 0;
    if (by_weight != 0)
        return by_weight < 0;
    bool comparable =
        one == other || (!one->own_order && !other->own_order &&
                         (one->policy->order != ORDER_QUICK || one->stage == other->stage));
    return comparable ? rank_compare(&a->rank, &b->rank) < 0 : a->rank.place < b->rank.place;
}

static bool outweighs(const Lane *other, const Lane *lane)
{
    return other->branch && other->budget != lane->budget && other->priority == lane->priority &&
           branch_compare(other->branch, lane->branch) < 0;
}

bool lane_is_outweighed(const Engine *engine, const Lane *lane)
{
    if (!lane->branch)
        return false;
    for (const GList *link = engine->promises.head; link; link = link->next)
        if (outweighs(((const Booking *)link->data)->job->class->lane, lane))
            return true;
    for (guint i = 0; i < engine->plans->len; i++)
        if (outweighs(g_array_index(engine->plans, Plan, i).job->class->lane, lane))
            return true;
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Lane *other = engine->site.lanes->pdata[i];
        if (other->line.count > 0 && outweighs(other, lane) &&
            !quota_exceeded(class_in_line(heap_least(&other->line)), engine->now))
            return true;
    }
    return false;
}
