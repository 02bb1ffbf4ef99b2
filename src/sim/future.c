#include "sim/future.h"

#include "base/heap.h"

/* The clock stops here, so that no sum of times can overflow. */
#define LAST_TIME (100 * TIME_MAX)

typedef struct {
    HeapLink link;
    JobRef ref;
    int64_t cpus;
    bool is_preempted;
} Run;

typedef struct {
    Engine *engine;
    const Play *play;
    Future *future;
    Time began, now;
    Heap running;      /* Run, by its end */
    GPtrArray *orders; /* Shape: what owners are about to submit again */
    JobId last_imagined;
    int64_t busy_cpus, elements;
    double work; /* cpu-milliseconds since it began */
    bool has_reached_goal;
} Player;

static void begin_run(Player *player, JobRef ref, const Shape *shape, Time end, bool is_preempted)
{
    Run *run = g_new(Run, 1);
    *run = (Run){.ref = ref, .cpus = shape_total_cpus(shape), .is_preempted = is_preempted};
    player->busy_cpus += run->cpus;
    heap_push(&player->running, &run->link, end);
}

static void end_runs(Player *player)
{
    while (player->running.count > 0 && heap_least_key(&player->running) <= player->now) {
        g_autofree Run *run = HEAP_ITEM(heap_least(&player->running), Run, link);
        heap_remove(&player->running, &run->link);
        player->busy_cpus -= run->cpus;
        if (run->is_preempted)
            engine_requeue(player->engine, run->ref);
        else
            engine_end(player->engine, run->ref, JOB_SUCCEEDED, 0);
    }
}

static void note_start(Player *player, const Action *action)
{
    JobRef ref = action->ref, goal = player->play->goal;
    begin_run(player, ref, action->shape, engine_assumed_end(player->engine, ref), false);
    if (ref.id <= IMAGINED_ID)
        g_array_append_vals(player->future->starts, &(Estimate){.ref = ref, .start = player->now},
                            1);
    player->elements += ref.index != NO_INDEX;
    player->has_reached_goal |=
        ref.id == goal.id && (goal.index == NO_INDEX || goal.index == ref.index);
    if (player->now < player->play->steady_until && ref.index == NO_INDEX && ref.id != IMAGINED_ID)
        g_ptr_array_add(player->orders, shape_copy(action->shape));
}

/* These actions are too rare for an index of the runs to pay. */
static void change_end(Player *player, const Action *action)
{
    for (uint32_t i = 0; i < player->running.count; i++) {
        HeapEntry entry = player->running.entries[i];
        Run *run = HEAP_ITEM(entry.link, Run, link);
        if (run->ref.id != action->ref.id || run->ref.index != action->ref.index)
            continue;
        Time end = action->kind == ACTION_KILL ? player->now
                   : action->kind == ACTION_PREEMPT
                       ? MIN(entry.key, player->now + action->notice)
                       : engine_assumed_end(player->engine, action->ref);
        run->is_preempted |= action->kind == ACTION_PREEMPT && end < entry.key;
        heap_rekey(&player->running, entry.link, end);
        return;
    }
}

static void take_actions(Player *player)
{
    for (Action action; engine_next_action(player->engine, &action);) {
        bool displaces = action.kind == ACTION_PREEMPT || action.kind == ACTION_SUSPEND;
        if (action.kind == ACTION_START)
            note_start(player, &action);
        else if (displaces || action.kind == ACTION_RESUME || action.kind == ACTION_KILL)
            change_end(player, &action);
        player->future->preemptions += displaces;
        player->future->promises_broken += action.kind == ACTION_BREAK;
    }
}

static void submit_orders(Player *player)
{
    for (guint i = 0; i < player->orders->len; i++) {
        Shape shape = *(const Shape *)player->orders->pdata[i];
        const QueueSpec *queue = settings_queue(engine_settings(player->engine), shape.queue);
        shape.queue = queue ? shape.queue : nullptr;
        /* Whoever had a job in a queue is taken to be allowed another. */
        bool is_closed = queue && queue->allowed;
        if ((is_closed || admit_shape(player->play->admission, &shape, nullptr, nullptr)) &&
            engine_accepts(player->engine, &shape, nullptr))
            engine_submit(player->engine, &(Submission){.id = ++player->last_imagined,
                                                        .shape = &shape,
                                                        .submitted = player->now});
    }
    g_ptr_array_set_size(player->orders, 0);
}

static bool is_cut_short(const Player *player, Time next)
{
    const Play *play = player->play;
    return player->has_reached_goal || next > (play->horizon ? play->horizon : LAST_TIME) ||
           (play->most_elements && player->elements >= play->most_elements) ||
           allowance_is_spent(play->allowance);
}

static void run_clock(Player *player)
{
    for (;;) {
        end_runs(player);
        submit_orders(player);
        Time next = engine_pass(player->engine);
        take_actions(player);
        next = MIN(next, heap_least_key(&player->running));
        player->future->is_complete = next == TIME_NEVER;
        if (player->orders->len > 0)
            next = MIN(next, player->now + 1);
        if (next == TIME_NEVER || is_cut_short(player, next))
            return;
        player->work += (double)player->busy_cpus * (double)(next - player->now);
        player->now = next;
        engine_advance(player->engine, next);
    }
}

static Player begin_play(Engine *engine, const Play *play)
{
    Player player = {
        .engine = engine,
        .play = play,
        .future = g_new0(Future, 1),
        .began = engine_now(engine),
        .now = engine_now(engine),
        .orders = g_ptr_array_new_with_free_func(g_free),
        .last_imagined = IMAGINED_ID,
    };
    player.future->starts = g_array_new(FALSE, FALSE, sizeof(Estimate));
    g_autoptr(GArray) running = engine_survey(engine, true);
    for (guint i = 0; i < running->len; i++) {
        const Surveyed *job = &g_array_index(running, Surveyed, i);
        bool is_going = job->cancelled || job->preempted;
        begin_run(&player, job->ref, job->shape,
                  is_going ? player.now : engine_assumed_end(engine, job->ref), job->preempted);
    }
    return player;
}

int estimate_compare(const void *a, const void *b)
{
    JobRef one = ((const Estimate *)a)->ref, other = ((const Estimate *)b)->ref;
    if (one.id != other.id)
        return one.id < other.id ? -1 : 1;
    return (one.index > other.index) - (one.index < other.index);
}

static Future *end_play(Player *player)
{
    for (uint32_t i = 0; i < player->running.count; i++)
        g_free(HEAP_ITEM(player->running.entries[i].link, Run, link));
    heap_clear(&player->running);
    g_ptr_array_unref(player->orders);
    player->future->reached = player->now;

    /* The sort is stable, so of a job that is preempted and starts again, the first start stays. */
    GArray *starts = player->future->starts;
    g_array_sort(starts, estimate_compare);
    Estimate *all = (Estimate *)(void *)starts->data;
    guint kept = 0;
    for (guint i = 0; i < starts->len; i++)
        if (kept == 0 || estimate_compare(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
    g_array_set_size(starts, kept);
    return player->future;
}

Future *future_play(Engine *engine, const Play *play)
{
    Player player = begin_play(engine, play);
    run_clock(&player);
    return end_play(&player);
}

static int by_queue_and_age(const void *a, const void *b)
{
    const Surveyed *one = a, *other = b;
    if (one->queue_priority != other->queue_priority)
        return one->queue_priority > other->queue_priority ? -1 : 1;
    return estimate_compare(&(Estimate){.ref = one->ref}, &(Estimate){.ref = other->ref});
}

static void extrapolate(const Player *player)
{
    Duration played = player->now - player->began;
    double pace = MAX(played > 0 ? player->work / (double)played : (double)player->busy_cpus, 1);
    double at = (double)MAX(MIN(heap_least_key(&player->running), LAST_TIME), player->now);
    at = at < (double)LAST_TIME ? at : (double)player->now;
    g_autoptr(GArray) waiting = engine_survey(player->engine, false);
    g_array_sort(waiting, by_queue_and_age);
    for (guint i = 0; i < waiting->len; i++) {
        const Surveyed *job = &g_array_index(waiting, Surveyed, i);
        if (job->state != JOB_QUEUED || !job->can_fit)
            continue;
        double each = (double)engine_assumed_run_time(player->engine, job->shape) *
                      (double)shape_total_cpus(job->shape) / pace;
        Estimate rough = {job->ref, MAX((Time)MIN(at, (double)LAST_TIME), job->not_before),
                          job->step > 0 ? each / job->step : 0, true};
        g_array_append_val(player->future->starts, rough);
        at += each * job->count;
    }
}

Future *future_estimate_all(Engine *engine, const Play *play)
{
    Player player = begin_play(engine, play);
    run_clock(&player);
    if (!player.future->is_complete)
        extrapolate(&player);
    return end_play(&player);
}

void future_free(Future *future)
{
    if (!future)
        return;
    g_array_unref(future->starts);
    g_free(future);
}

/* The first entry that is not before `ref`. */
static guint search(const GArray *starts, JobRef ref)
{
    guint low = 0, high = starts->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (estimate_compare(&g_array_index(starts, Estimate, middle), &(Estimate){.ref = ref}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Estimate future_start(const Future *future, JobRef ref)
{
    const Estimate *all = (const Estimate *)(void *)future->starts->data;
    guint first = search(future->starts, ref);
    Estimate best = {.ref = ref, .start = TIME_NEVER};
    if (ref.index == NO_INDEX) {
        for (guint i = first; i < future->starts->len && all[i].ref.id == ref.id; i++)
            best = all[i].start < best.start ? all[i] : best;
        return best;
    }
    if (first < future->starts->len && estimate_compare(&all[first], &best) == 0)
        return all[first];
    const Estimate *before = first > 0 ? &all[first - 1] : nullptr;
    if (before && before->ref.id == ref.id && before->per_index > 0) {
        double later = before->per_index * (double)(ref.index - before->ref.index);
        best = (Estimate){ref, before->start + (Time)MIN(later, (double)LAST_TIME), 0, true};
    }
    return best;
}
