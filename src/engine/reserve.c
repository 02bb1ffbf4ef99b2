#include "engine/reserve.h"

#include "engine/control.h"
#include "engine/dependency.h"
#include "engine/job.h"
#include "engine/repair.h"
#include "engine/site.h"

#include <math.h>

static Reserved *reserved_at(const Engine *engine, guint index)
{
    return &g_array_index(engine->reservations, Reserved, index);
}

static void clear_reserved(gpointer data)
{
    Reserved *reserved = data;
    reservation_free(reserved->reservation);
    calendar_free(reserved->calendar);
    if (reserved->nodes)
        g_array_unref(reserved->nodes);
}

GArray *reserve_list_new()
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Reserved));
    g_array_set_clear_func(list, clear_reserved);
    return list;
}

/* The indexes of its nodes, each once, leaving out names that are not in the settings. */
static GArray *find_nodes(const Settings *settings, const Reservation *reservation)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = reservation->nodes; name && *name; name++)
        g_hash_table_add(named, *name);
    for (uint32_t node = 0; node < settings->nodes->len; node++)
        if (!reservation->nodes ||
            g_hash_table_contains(named, g_array_index(settings->nodes, NodeSpec, node).name))
            g_array_append_val(nodes, node);
    return nodes;
}

void reserve_build(Engine *engine)
{
    Site *site = &engine->site;
    for (guint i = 0; i < engine->reservations->len; i++) {
        Reserved old = *reserved_at(engine, i), *reserved = reserved_at(engine, i);
        *reserved = (Reserved){.reservation = g_steal_pointer(&old.reservation)};
        clear_reserved(&old);

        reserved->nodes = find_nodes(engine->settings, reserved->reservation);
        if (reserved->reservation->users) {
            reserved->calendar = calendar_new_empty(site->calendar);
            reserved->lane = site_add_lane(site, &engine->settings->policy, INT32_MAX, nullptr,
                                           reserved->calendar);
        }
        for (guint j = 0; j < reserved->nodes->len; j++)
            site->reservations_collide |= !calendar_set_aside(
                site->calendar, reserved->calendar, g_array_index(reserved->nodes, uint32_t, j),
                reserved->reservation, engine->now);
    }
}

bool reserve_pass_on_overdrafts(Engine *engine)
{
    bool found = false;
    for (guint i = 0; i < engine->reservations->len; i++) {
        const Reserved *it = reserved_at(engine, i);
        Span span = {engine->now, it->reservation->start, it->reservation->end};
        for (guint j = 0; it->calendar && j < it->nodes->len; j++)
            found |= calendar_pass_on_overdraft(engine->site.calendar, it->calendar,
                                                g_array_index(it->nodes, uint32_t, j), span);
    }
    return found;
}

const Reserved *reserve_find(const Engine *engine, const char *name)
{
    for (guint i = 0; i < engine->reservations->len; i++)
        if (g_str_equal(reserved_at(engine, i)->reservation->name, name))
            return reserved_at(engine, i);
    return nullptr;
}

static bool fail_unknown_reservation(const char *name, GError **error)
{
    return fail(error, ROTA_ERROR_NOT_FOUND,
                "there is no reservation '%s': `rota reserve` lists those there are", name);
}

static bool node_has_room(const Calendar *inner, uint32_t node, const Shape *shape, Time at)
{
    for (int32_t i = 0; i < shape->counter_count; i++) {
        const Counter *need = &shape->counters[i];
        int32_t resource = calendar_resource(inner, need->name);
        if (resource >= 0 && calendar_free_at(inner, node, resource, at) < need->amount)
            return false;
    }
    return calendar_free_at(inner, node, RESOURCE_CPUS, at) >= shape->cpus &&
           calendar_free_at(inner, node, RESOURCE_MEM, at) >= shape->mem &&
           calendar_cards_free(inner, node, shape->gpu_mem, at) >= shape->gpus;
}

/* Whether it would fit if the reservation were empty. */
static bool fits_inside(const Engine *engine, const Reserved *reserved, const Shape *shape)
{
    g_autoptr(Calendar) outer = calendar_new(engine->settings->nodes, engine->drained);
    g_autoptr(Calendar) inner = calendar_new_empty(outer);
    Time start = MAX(engine->now, reserved->reservation->start);
    Match *match = matchmaker_match(engine->site.matchmaker, shape);
    int32_t suited = 0;
    for (guint i = 0; i < reserved->nodes->len; i++) {
        uint32_t node = g_array_index(reserved->nodes, uint32_t, i);
        calendar_set_aside(outer, inner, node, reserved->reservation, engine->now);
        suited +=
            node_has_room(inner, node, shape, start) && !(match && isnan(match->node_rank[node]));
    }
    match_unref(match);
    return suited >= shape->nodes;
}

bool reserve_accepts(const Engine *engine, const Shape *shape, GError **error)
{
    const Reserved *reserved = reserve_find(engine, shape->reservation);
    if (!reserved)
        return fail_unknown_reservation(shape->reservation, error);
    const Reservation *reservation = reserved->reservation;
    if (!reservation->users ||
        !g_strv_contains((const char *const *)reservation->users, shape->user))
        return fail(error, ROTA_ERROR_DENIED, "reservation '%s' is not for %s", reservation->name,
                    shape->user);
    Duration left = reservation->end - MAX(engine->now, reservation->start) -
                    engine->settings->kill_grace - engine->settings->launch_slack;
    if (shape->limit > left)
        return fail(error, ROTA_ERROR_REFUSED,
                    "the job's time limit is %s, but reservation '%s' has room for %s at most: "
                    "give a shorter --time",
                    duration_text(shape->limit).text, reservation->name,
                    duration_text(MAX(left, 0) / SECOND * SECOND).text);
    if (!fits_inside(engine, reserved, shape))
        return fail(error, ROTA_ERROR_REFUSED,
                    "the job is larger than reservation '%s', or its nodes do not suit: `rota "
                    "reserve` shows what it has",
                    reservation->name);
    return true;
}

static bool check_reservation(const Engine *engine, const Reservation *reservation, bool force,
                              GError **error)
{
    if (reserve_find(engine, reservation->name))
        return fail(error, ROTA_ERROR_REFUSED, "there is already a reservation '%s'",
                    reservation->name);
    if (reservation->end <= MAX(reservation->start, engine->now))
        return fail(error, ROTA_ERROR_INVALID,
                    "a reservation must end after it starts, and after now");
    g_autoptr(GHashTable) index = site_index_nodes(engine->settings);
    for (char **name = reservation->nodes; name && *name && !force; name++)
        if (!g_hash_table_contains(index, *name))
            return fail(error, ROTA_ERROR_NOT_FOUND, "there is no node '%s'", *name);
    return true;
}

static bool check_collisions(const Engine *engine, const Job *overdrawn, GError **error)
{
    if (engine->site.reservations_collide)
        return fail(error, ROTA_ERROR_REFUSED,
                    "that room is already reserved then: choose another time or other nodes");
    if (overdrawn)
        return fail(error, ROTA_ERROR_REFUSED,
                    "job %s may still be running there then: start later, or add --force",
                    job_ref_text(job_ref(overdrawn)).text);
    return true;
}

static void remove_at(Engine *engine, guint index)
{
    g_array_remove_index(engine->reservations, index);
    site_rebuild(engine);
    repair_finish(engine, BREACH_DOWNTIME, true, nullptr);
}

bool engine_reserve(Engine *engine, const Reservation *reservation, bool force, GError **error)
{
    WITNESS(engine, INPUT_RESERVE, .reservation = reservation, .force = force);
    if (!check_reservation(engine, reservation, force, error))
        return false;
    repair_begin(engine);
    guint index = engine->reservations->len;
    Reserved reserved = {.reservation = reservation_copy(reservation)};
    g_array_append_val(engine->reservations, reserved);
    const Job *overdrawn = site_rebuild(engine);
    if ((force || check_collisions(engine, overdrawn, error)) &&
        repair_finish(engine, BREACH_FORCED, force, error))
        return true;
    remove_at(engine, index);
    return false;
}

/* An element may have been moved there on its own. */
static void add_parts_in(GArray *refs, Job *job, const Lane *lane)
{
    g_autoptr(GPtrArray) parts = job->array ? control_parts(job) : nullptr;
    if (job->class->lane == lane)
        g_array_append_val(refs, JOB_REF(job->id));
    else
        for (guint i = 0; parts && i < parts->len; i++)
            if (((Job *)parts->pdata[i])->class->lane == lane)
                g_array_append_vals(refs, (JobRef[]){job_ref(parts->pdata[i])}, 1);
}

static void cancel_waiting_for(Engine *engine, const Reserved *reserved)
{
    g_autoptr(GArray) refs = g_array_new(FALSE, FALSE, sizeof(JobRef));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->jobs);
    for (gpointer job; reserved->lane && g_hash_table_iter_next(&iterator, nullptr, &job);)
        add_parts_in(refs, job, reserved->lane);
    g_array_sort(refs, job_ref_compare);
    for (guint i = 0; i < refs->len; i++) {
        Job *job = job_find_ref(engine, g_array_index(refs, JobRef, i));
        if (job)
            control_end_waiting(engine, job, JOB_CANCELLED, JOB_REF(0));
    }
    dependency_deliver(engine);
}

static void end_reservation(Engine *engine, guint index)
{
    cancel_waiting_for(engine, reserved_at(engine, index));
    repair_begin(engine);
    remove_at(engine, index);
}

bool engine_unreserve(Engine *engine, const char *name, GError **error)
{
    WITNESS(engine, INPUT_UNRESERVE, .name = name);
    const Reserved *reserved = reserve_find(engine, name);
    if (!reserved)
        return fail_unknown_reservation(name, error);
    end_reservation(engine, (guint)(reserved - reserved_at(engine, 0)));
    return true;
}

void reserve_before_pass(Engine *engine)
{
    for (guint i = engine->reservations->len; i-- > 0;) {
        const Reserved *reserved = reserved_at(engine, i);
        if (reserved->reservation->end <= engine->now)
            end_reservation(engine, i);
        else if (reserved->lane)
            engine->room_version++; /* it may have begun */
    }
}

Time reserve_next_edge(const Engine *engine)
{
    Time next = TIME_NEVER;
    for (guint i = 0; i < engine->reservations->len; i++) {
        const Reservation *reservation = reserved_at(engine, i)->reservation;
        next = MIN(next, reservation->start > engine->now ? reservation->start : reservation->end);
    }
    return next;
}
