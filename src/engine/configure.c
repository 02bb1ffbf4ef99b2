/* configure.c - new settings, and nodes taken out of use, under jobs that are already there. */
#include "engine/job.h"
#include "engine/repair.h"
#include "engine/site.h"

/* For each present node, its index in `settings` or NO_NODE. */
static uint32_t *map_nodes(const Engine *engine, const Settings *settings)
{
    g_autoptr(GHashTable) index = site_index_nodes(settings);
    const GArray *nodes = engine->settings->nodes;
    uint32_t *map = g_new0(uint32_t, nodes->len + 1);
    for (guint i = 0; i < nodes->len; i++) {
        guint found =
            GPOINTER_TO_UINT(g_hash_table_lookup(index, g_array_index(nodes, NodeSpec, i).name));
        map[i] = found > 0 ? found - 1 : NO_NODE;
    }
    return map;
}

/* Adds the address of every seat of the bookings to `seats`, and returns that. */
static GPtrArray *list_seats(const Heap *bookings, GPtrArray *seats)
{
    for (uint32_t i = 0; i < bookings->count; i++) {
        Booking *booking = HEAP_ITEM(bookings->entries[i].link, Booking, link);
        for (int32_t j = 0; j < booking->job->class->demand.nodes; j++)
            g_ptr_array_add(seats, &booking->seats[j]);
    }
    return seats;
}

static bool running_jobs_keep_nodes(const Engine *engine, const uint32_t *map, GError **error)
{
    for (guint i = 0; i < engine->settings->nodes->len; i++)
        if (map[i] == NO_NODE && engine->site.nodes[i].jobs > 0)
            return fail(error, ROTA_ERROR_REFUSED,
                        "node %s is not in the new settings, but jobs are running on it: drain it "
                        "and let them end first",
                        g_array_index(engine->settings->nodes, NodeSpec, i).name);
    return true;
}

bool engine_configure(Engine *engine, Settings *settings, bool force, GError **error)
{
    WITNESS(engine, INPUT_CONFIGURE, .settings = settings, .force = force);
    g_autofree uint32_t *map = map_nodes(engine, settings);
    if (!running_jobs_keep_nodes(engine, map, error))
        return false;
    repair_begin(engine);

    g_autoptr(Settings) old_settings = engine->settings;
    g_autofree bool *old_drained = engine->drained;
    engine->settings = settings_ref(settings);
    engine->drained = g_new0(bool, settings->nodes->len + 1);
    for (guint i = 0; i < old_settings->nodes->len; i++)
        if (map[i] != NO_NODE)
            engine->drained[map[i]] = old_drained[i];

    g_autoptr(GPtrArray) seats =
        list_seats(&engine->due, list_seats(&engine->running, g_ptr_array_new()));
    g_autofree uint32_t *old_nodes = g_new(uint32_t, seats->len + 1);
    for (guint i = 0; i < seats->len; i++) {
        Seat *seat = seats->pdata[i];
        old_nodes[i] = seat->node;
        seat->node = seat->node == NO_NODE ? NO_NODE : map[seat->node];
    }
    site_rebuild(engine);
    if (repair_finish(engine, BREACH_FORCED, force, error))
        return true;

    for (guint i = 0; i < seats->len; i++)
        ((Seat *)seats->pdata[i])->node = old_nodes[i];
    settings_unref(engine->settings);
    g_free(engine->drained);
    engine->settings = g_steal_pointer(&old_settings);
    engine->drained = g_steal_pointer(&old_drained);
    site_rebuild(engine);
    repair_finish(engine, BREACH_DOWNTIME, true, nullptr);
    return false;
}

bool engine_drain(Engine *engine, uint32_t node, bool force, GError **error)
{
    WITNESS(engine, INPUT_DRAIN, .number = node, .force = force);
    if (engine->drained[node])
        return true;
    repair_begin(engine);
    engine->drained[node] = true;
    if (repair_finish(engine, BREACH_FORCED, force, error))
        return true;
    engine->drained[node] = false;
    repair_finish(engine, BREACH_DOWNTIME, true, nullptr);
    return false;
}

void engine_resume(Engine *engine, uint32_t node)
{
    WITNESS(engine, INPUT_RESUME, .number = node);
    engine->drained[node] = false;
    engine_room_freed(engine);
}
