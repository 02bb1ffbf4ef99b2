#include "server/values.h"

#include "model/request_fields.h"
#include "server/node.h"

#include <math.h>

json_t *ref_to_json(JobRef ref)
{
    return json_string_nocheck(job_ref_text(ref).text);
}

json_t *refs_to_json(const GArray *refs)
{
    json_t *list = json_array();
    for (guint i = 0; i < refs->len; i++)
        json_array_append_new(list, ref_to_json(g_array_index(refs, JobRef, i)));
    return list;
}

bool ref_from_json(const json_t *value, JobRef *ref, GError **error)
{
    if (json_is_string(value))
        return job_ref_parse(json_string_value(value), ref, error);
    if (!json_is_integer(value) || json_integer_value(value) < 1)
        return fail(error, ROTA_ERROR_INVALID, "expected a job's id, such as 7 or \"7.3\"");
    *ref = JOB_REF((JobId)json_integer_value(value));
    return true;
}

GArray *refs_from_json(const json_t *list, GError **error)
{
    if (!json_is_array(list)) {
        set_error(error, ROTA_ERROR_INVALID, "expected 'ids', a list of job ids");
        return nullptr;
    }
    g_autoptr(GArray) refs = g_array_new(FALSE, FALSE, sizeof(JobRef));
    g_array_set_size(refs, (guint)json_array_size(list));
    for (guint i = 0; i < refs->len; i++)
        if (!ref_from_json(json_array_get(list, i), &g_array_index(refs, JobRef, i), error))
            return nullptr;
    return g_steal_pointer(&refs);
}

json_t *duration_to_json(Duration duration)
{
    if (duration == NO_LIMIT)
        return json_null();
    return duration % SECOND == 0 ? json_integer(duration / SECOND)
                                  : json_real((double)duration / SECOND);
}

json_t *bound_to_json(int64_t amount)
{
    return amount == NO_LIMIT ? json_null() : json_integer(amount);
}

json_t *instant_to_json(const Server *server, Time instant)
{
    return instant == TIME_NEVER ? json_null()
                                 : json_real((double)(instant + server->clock_step) / SECOND);
}

Time instant_from_wall(const Server *server, Time wall)
{
    return wall == 0 ? 0 : MAX(wall - server->clock_step, 0);
}

bool instant_from_json(const Server *server, const json_t *value, Time *instant, GError **error)
{
    if (!value)
        return true;
    double milliseconds = round(json_number_value(value) * SECOND);
    if (!json_is_number(value) || milliseconds < 0 || milliseconds > (double)TIME_MAX)
        return fail(error, ROTA_ERROR_INVALID, "expected an instant in Unix seconds");
    *instant = instant_from_wall(server, (Time)milliseconds);
    return true;
}

json_t *words_to_json(char *const *words)
{
    json_t *list = words ? json_array() : json_null();
    for (; words && *words; words++)
        json_array_append_new(list, text_to_json(*words));
    return list;
}

bool words_from_json(const json_t *list, char ***words, GError **error)
{
    if (!list)
        return true;
    if (json_array_size(list) == 0)
        return fail(error, ROTA_ERROR_INVALID, "expected a list of one name or more");
    g_auto(GStrv) read = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!(read[i] = bytes_from_json(json_array_get(list, i), nullptr, error)) ||
            !word_check(read[i], error))
            return false;
    *words = g_steal_pointer(&read);
    return true;
}

bool node_index_find(const Server *server, const char *name, uint32_t *index)
{
    const Node *node = node_find(server, name);
    *index = node ? node->index : 0;
    return node && node->is_listed;
}

json_t *seats_to_json(const Server *server, const Seat *seats, int32_t count)
{
    json_t *stored = json_object();
    for (int32_t i = 0; i < count; i++)
        json_object_set_new(stored, server_node(server, seats[i].node)->name,
                            json_integer((json_int_t)seats[i].cards));
    return stored;
}

Seat *seats_from_json(const Server *server, json_t *stored, int32_t count)
{
    if (json_object_size(stored) != (size_t)count)
        return nullptr;
    g_autofree Seat *seats = g_new(Seat, count);
    Seat *seat = seats;
    for (void *at = json_object_iter(stored); at; at = json_object_iter_next(stored, at), seat++) {
        if (!node_index_find(server, json_object_iter_key(at), &seat->node))
            return nullptr;
        int32_t cards = server_node(server, seat->node)->gpus;
        seat->cards = (uint64_t)json_integer_value(json_object_iter_value(at));
        seat->cards &= cards < GPUS_MAX ? (UINT64_C(1) << cards) - 1 : UINT64_MAX;
    }
    return g_steal_pointer(&seats);
}

json_t *state_counts_to_json(const int32_t counts[JOB_STATE_COUNT])
{
    json_t *object = json_object();
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (counts[state] > 0)
            json_object_set_new(object, job_state_name(state), json_integer(counts[state]));
    return object;
}
