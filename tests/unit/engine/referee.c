/* referee.c - what must hold whatever the policy, worked out the slow and obvious way. */
#include "scenario.h"

#include "model/ads.h"

static const NodeSpec *node_spec(const Scenario *s, uint32_t node)
{
    return &g_array_index(s->settings->nodes, NodeSpec, node);
}

static const Seat *seat_on(const Record *record, uint32_t node)
{
    for (int32_t i = 0; i < record->shape->nodes; i++)
        if (record->seats[i].node == node)
            return &record->seats[i];
    return nullptr;
}

static int64_t asked_of(const Shape *shape, const char *counter)
{
    return counter_amount(shape->counters, (size_t)shape->counter_count, counter);
}

static bool both_accept(const Shape *shape, const NodeSpec *node)
{
    if (!shape->require && !node->require)
        return true;
    g_autoptr(Evaluator) evaluator = evaluator_new();
    g_autoptr(Ad) job = ads_of_job(shape), machine = ads_of_node(node);
    return ads_match(evaluator, job, machine);
}

void referee_check_start(const Scenario *s, const Record *record)
{
    const Ask *ask = &entry_of(s, record->ref.id)->ask;
    g_assert_cmpint(record->state, ==, JOB_QUEUED);
    g_assert_cmpint(s->now, <=, record->promise);
    g_assert_cmpint(s->now, >=, ask->begin * SECOND);
    g_assert_cmpint(record->attempts, ==, record->retries_used + record->requeues);
    for (int i = 0; i < PARENTS_MAX && ask->after[i].parent.id; i++) {
        Dependency on = ask->after[i];
        if (on.kind == AFTER_EACH)
            on.parent.index = record->ref.index;
        JobState outcome = state_of(s, on.parent);
        g_assert_true(job_state_is_final(outcome) && dependency_met(on.kind, outcome));
    }
    for (int32_t i = 0; i < record->shape->nodes; i++) {
        const Seat *seat = &record->seats[i];
        g_assert_true(seat_on(record, seat->node) == seat);
        g_assert_cmpint(__builtin_popcountll(seat->cards), ==, record->shape->gpus);
        g_assert_cmpuint(seat->cards >> node_spec(s, seat->node)->gpus, ==, 0);
        g_assert_false(engine_node_status(s->engine, seat->node).drained);
        g_assert_true(both_accept(record->shape, node_spec(s, seat->node)));
    }
}

void referee_check_victim(const Scenario *s, const Record *record, const Action *action)
{
    const QueueSpec *queue = settings_queue(s->settings, record->shape->queue);
    const QueueSpec *winner =
        settings_queue(s->settings, entry_of(s, action->culprit.id)->ask.queue);
    g_assert_cmpint(record->state, ==, JOB_RUNNING);
    g_assert_false(record->on_promise || record->preempted || record->suspended);
    g_assert_true(queue->preemption.preemptable);
    g_assert_cmpint(record->start_order, <=, s->starts_before_pass);
    enum { LOOP = 20 }; /* a job that is displaced so often is caught in one */
    g_assert_cmpint(record->displacements, <, LOOP);
    g_assert_cmpint(queue->priority, <=, winner->priority);
    g_assert_cmpint(s->now - record->started, >=, queue->preemption.retirement);
}

/* The cpus of the node that reservations under way keep from the jobs outside them. */
static int64_t cpus_reserved(const Scenario *s, const NodeSpec *node, const char *only)
{
    g_autoptr(GPtrArray) reservations = engine_reservations(s->engine);
    int64_t cpus = 0;
    for (guint i = 0; i < reservations->len; i++) {
        const Reservation *it = reservations->pdata[i];
        if (it->start <= s->now && (!only || g_str_equal(only, it->name)) &&
            (!it->nodes || g_strv_contains((const char *const *)it->nodes, node->name)))
            cpus += it->cpus ? MIN(it->cpus, node->cpus) : node->cpus;
    }
    return cpus;
}

static void check_node(const Scenario *s, uint32_t node)
{
    const NodeSpec *spec = node_spec(s, node);
    int64_t cpus = 0, outside = 0, mem = 0, counters[COUNTERS_MAX] = {}, cards[GPUS_MAX] = {};
    for (guint i = 0; i < s->running->len; i++) {
        const Record *record = s->running->pdata[i];
        const Shape *shape = record->shape;
        const Seat *seat = seat_on(record, node);
        if (!seat)
            continue;
        cpus += record->suspended ? 0 : shape->cpus;
        outside += shape->reservation || record->suspended ? 0 : shape->cpus;
        mem += shape->mem;
        if (shape->reservation && record->started == s->now)
            g_assert_cmpint(shape->cpus, <=, cpus_reserved(s, spec, shape->reservation));
        for (int32_t j = 0; j < spec->counter_count; j++)
            counters[j] += asked_of(shape, spec->counters[j].name);
        for (int32_t card = 0; card < spec->gpus; card++)
            if (seat->cards >> card & 1)
                cards[card] += shape->gpu_mem ? shape->gpu_mem : MAX(spec->gpu_mem, 1);
    }
    g_assert_cmpint(cpus, ==, engine_node_status(s->engine, node).cpus);
    g_assert_cmpint(cpus, <=, spec->cpus);
    g_assert_cmpint(mem, <=, spec->mem);
    g_assert_true(s->was_forced || outside + cpus_reserved(s, spec, nullptr) <= spec->cpus);
    for (int32_t j = 0; j < spec->counter_count; j++)
        g_assert_cmpint(counters[j], <=, spec->counters[j].amount);
    for (int32_t card = 0; card < spec->gpus; card++)
        g_assert_cmpint(cards[card], <=, MAX(spec->gpu_mem, 1));
}

static void check_cluster_counters(const Scenario *s)
{
    for (guint i = 0; i < s->settings->counters->len; i++) {
        const Counter *counter = &g_array_index(s->settings->counters, Counter, i);
        int64_t used = 0;
        for (guint j = 0; j < s->running->len; j++)
            used += asked_of(((Record *)s->running->pdata[j])->shape, counter->name);
        g_assert_cmpint(used, <=, counter->amount);
    }
}

static void check_quotas_of(const Scenario *s, const Record *record)
{
    const Shape *shape = record->shape;
    int64_t of_user = 0, cpus_in_queue = 0, of_array = 0;
    for (guint i = 0; i < s->running->len; i++) {
        const Record *other = s->running->pdata[i];
        of_user += g_str_equal(other->shape->user, shape->user);
        of_array += other->ref.id == record->ref.id;
        if (g_str_equal(other->shape->queue, shape->queue))
            cpus_in_queue += shape_total_cpus(other->shape);
    }
    const Quota *user = settings_quota(s->settings->user_quotas, shape->user);
    const QueueSpec *queue = settings_queue(s->settings, shape->queue);
    int32_t throttle = entry_of(s, record->ref.id)->array.max_running;
    g_assert_true(!user || of_user <= user->max_running);
    g_assert_true(!queue || cpus_in_queue <= queue->quota.max_cpus);
    g_assert_true(throttle <= 0 || of_array <= throttle);
}

static void check_waiting(Scenario *s, const Record *record)
{
    JobStatus status;
    g_assert_true(engine_status(s->engine, record->ref, &status));
    if (job_state_is_final(status.state))
        return; /* it ended with the rest of its array */
    g_assert_cmpint(status.has_promise, ==, record->has_promise);
    g_assert_cmpint(status.promised_start, ==, record->promise);
    g_assert_cmpint(status.planned_start, <=, record->promise);
    g_assert_cmpint(record->promise, >, s->now);

    g_autoptr(Explanation) why = engine_explain(s->engine, record->ref);
    g_assert_cmpuint(why->causes->len, >, 0);
}

void referee_check_state(Scenario *s)
{
    for (uint32_t node = 0; node < s->settings->nodes->len; node++)
        check_node(s, node);
    check_cluster_counters(s);
    for (guint i = 0; i < s->running->len && !s->was_forced; i++)
        check_quotas_of(s, s->running->pdata[i]);

    enum { WAITING_CHECKED = 40 }; /* of the oldest, so that long queues stay quick to test */
    int checked = 0;
    for (JobId id = 1; id <= s->entries->len && checked < WAITING_CHECKED; id++) {
        const Entry *entry = entry_of(s, id);
        int promises = 0;
        for (int32_t i = 0; i < MAX(entry->array.count, 1) && checked < WAITING_CHECKED; i++) {
            const Record *record = entry->array.count ? &entry->elements[i] : &entry->whole;
            if (record->state == JOB_QUEUED) {
                check_waiting(s, record);
                promises += record->has_promise;
                checked++;
            }
        }
        g_assert_cmpint(promises, <=, 1);
    }
}
