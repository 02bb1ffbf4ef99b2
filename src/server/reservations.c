#include "server/reservations.h"

#include "model/request_fields.h"
#include "server/call.h"
#include "server/values.h"

static json_t *reservation_to_json(const Server *server, const Reservation *reservation)
{
    return json_pack("{ss so so so* so* sI sI si}", "name", reservation->name, "start",
                     instant_to_json(server, reservation->start), "end",
                     instant_to_json(server, reservation->end), "nodes",
                     words_to_json(reservation->nodes), "users", words_to_json(reservation->users),
                     "cpus", (json_int_t)reservation->cpus, "mem", (json_int_t)reservation->mem,
                     "gpus", reservation->gpus);
}

static json_t *all_to_json(const Server *server)
{
    g_autoptr(GPtrArray) all = engine_reservations(server->engine);
    json_t *list = json_array();
    for (guint i = 0; i < all->len; i++)
        json_array_append_new(list, reservation_to_json(server, all->pdata[i]));
    return list;
}

static char *unused_name(const Server *server)
{
    g_autoptr(GPtrArray) all = engine_reservations(server->engine);
    guint64 highest = 0, number;
    for (guint i = 0; i < all->len; i++) {
        const char *name = ((const Reservation *)all->pdata[i])->name;
        if (*name == 'r' && g_ascii_string_to_unsigned(name + 1, 10, 0, G_MAXINT, &number, nullptr))
            highest = MAX(highest, number);
    }
    return g_strdup_printf("r%" G_GUINT64_FORMAT, highest + 1);
}

static json_t *given(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? nullptr : value;
}

static Reservation *reservation_from_json(const Server *server, const json_t *object,
                                          GError **error)
{
    const char *name = json_string_value(given(object, "name"));
    json_int_t gpus = json_integer_value(given(object, "gpus"));
    g_autoptr(Reservation) read = g_new(Reservation, 1);
    *read = (Reservation){
        .name = name ? g_strdup(name) : unused_name(server),
        .start = server_now(server),
        .cpus = json_integer_value(given(object, "cpus")),
        .mem = json_integer_value(given(object, "mem")),
        .gpus = (int32_t)gpus,
    };
    bool is_in_range = read->cpus >= 0 && read->cpus <= CPUS_MAX && read->mem >= 0 &&
                       read->mem <= BYTES_MAX && gpus >= 0 && gpus <= GPUS_MAX;
    return (is_in_range || fail(error, ROTA_ERROR_INVALID, "cpus, mem or gpus is out of range")) &&
                   word_check(read->name, error) &&
                   instant_from_json(server, given(object, "start"), &read->start, error) &&
                   instant_from_json(server, given(object, "end"), &read->end, error) &&
                   words_from_json(given(object, "nodes"), &read->nodes, error) &&
                   words_from_json(given(object, "users"), &read->users, error)
               ? g_steal_pointer(&read)
               : nullptr;
}

void reservations_restore(Server *server)
{
    g_autoptr(json_t) list = ledger_stored_fact(server->ledger, "reservations");
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autoptr(Reservation) each =
            reservation_from_json(server, json_array_get(list, i), nullptr);
        if (each)
            engine_reserve(server->engine, each, true, nullptr); /* refused if it has ended */
    }
}

void reservations_save(Server *server)
{
    ledger_put_fact(server->ledger, "reservations", all_to_json(server));
}

json_t *method_reservations(Call *call, GError **error)
{
    return call_params(call, error, "{}") ? all_to_json(call->server) : nullptr;
}

json_t *method_reserve(Call *call, GError **error)
{
    Server *server = call->server;
    const char *name;
    json_t *value;
    json_int_t amount;
    int force = false;
    g_autoptr(Reservation) reservation =
        call_params(call, error, "{s?s s?o so s?o s?o s?I s?I s?I s?b}", "name", &name, "start",
                    &value, "end", &value, "nodes", &value, "users", &value, "cpus", &amount, "mem",
                    &amount, "gpus", &amount, "force", &force)
            ? reservation_from_json(server, call->params, error)
            : nullptr;
    if (!reservation || !engine_reserve(server->engine, reservation, force, error))
        return nullptr;
    reservations_save(server);
    return reservation_to_json(server, reservation);
}

json_t *method_unreserve(Call *call, GError **error)
{
    const char *name = nullptr;
    if (!call_params(call, error, "{ss}", "name", &name) ||
        !engine_unreserve(call->server->engine, name, error))
        return nullptr;
    reservations_save(call->server);
    return json_object();
}
