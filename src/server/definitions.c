#include "server/definitions.h"

#include "model/request_fields.h"
#include "server/call.h"

enum { BODY_SIZE_MAX = 24 << 10, ENTRY_SIZE = 200, ACTIVE_SIZE_MAX = 2 << 20, INACTIVE_KEPT = 200 };

static char *fact_name(const char *user)
{
    return g_strconcat("definitions of ", user, nullptr);
}

/* It is the server's, and lasts until the loop next runs. */
static json_t *definitions_of(Server *server, const char *user)
{
    server->definitions = server->definitions ? server->definitions : json_object();
    if (!json_object_get(server->definitions, user)) {
        g_autofree char *name = fact_name(user);
        json_t *stored = ledger_stored_fact(server->ledger, name);
        json_object_set_new(server->definitions, user, stored ? stored : json_array());
    }
    return json_object_get(server->definitions, user);
}

static bool is_named(const json_t *entry, const char *name)
{
    return g_str_equal(string_at(entry, "name"), name);
}

json_t *definition_find(const json_t *definitions, const char *name, json_int_t revision)
{
    for (size_t i = json_array_size(definitions); i-- > 0;) {
        json_t *entry = json_array_get(definitions, i);
        if (is_named(entry, name) &&
            (revision ? integer_at(entry, "revision") == revision : flag_at(entry, "active")))
            return entry;
    }
    return nullptr;
}

/* Takes `list`. */
static void save(Call *call, json_t *list)
{
    size_t inactive = 0;
    for (size_t i = json_array_size(list); i-- > 0;)
        if (!flag_at(json_array_get(list, i), "active") && ++inactive > INACTIVE_KEPT)
            json_array_remove(list, i);
    g_autofree char *name = fact_name(call->session->caller.name);
    json_object_set(call->server->definitions, call->session->caller.name, list);
    ledger_put_fact(call->server->ledger, name, list);
}

json_t *method_definitions(Call *call, GError **error)
{
    return call_params(call, error, "{}")
               ? json_incref(definitions_of(call->server, call->session->caller.name))
               : nullptr;
}

static bool check_room(const json_t *list, json_int_t size, GError **error)
{
    if (size > BODY_SIZE_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "a job definition may take at most 24K");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (flag_at(entry, "active"))
            size += integer_at(entry, "size") + ENTRY_SIZE;
    }
    return size <= ACTIVE_SIZE_MAX ||
           fail(error, ROTA_ERROR_REFUSED,
                "your active job definitions take 2M, which is the most: deregister some");
}

json_t *method_define(Call *call, GError **error)
{
    const char *name = nullptr;
    json_t *body = nullptr, *list = definitions_of(call->server, call->session->caller.name);
    if (!call_params(call, error, "{ss so}", "name", &name, "body", &body) ||
        !word_check(name, error))
        return nullptr;
    json_int_t size = (json_int_t)json_dumpb(body, nullptr, 0, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!check_room(list, size, error))
        return nullptr;
    json_int_t latest = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (is_named(json_array_get(list, i), name))
            latest = integer_at(json_array_get(list, i), "revision");
    json_int_t serial = integer_at(json_array_get(list, json_array_size(list) - 1), "serial") + 1;
    json_t *entry = json_pack("{sI ss sI sb sI sO}", "serial", serial, "name", name, "revision",
                              latest + 1, "active", true, "size", size, "body", body);
    list = json_copy(list);
    json_array_append(list, entry);
    save(call, list);
    return entry;
}

json_t *method_undefine(Call *call, GError **error)
{
    const char *name = nullptr;
    json_int_t revision = 0;
    if (!call_params(call, error, "{ss sI}", "name", &name, "revision", &revision))
        return nullptr;
    json_t *list = definitions_of(call->server, call->session->caller.name);
    json_t *entry = revision > 0 ? definition_find(list, name, revision) : nullptr;
    if (!entry) {
        set_error(error, ROTA_ERROR_NOT_FOUND,
                  "you have no job definition %.200s:%" JSON_INTEGER_FORMAT, name, revision);
        return nullptr;
    }
    json_t *inactive = json_copy(entry);
    json_object_set_new(inactive, "active", json_false());
    size_t place = 0;
    while (json_array_get(list, place) != entry)
        place++;
    list = json_copy(list);
    json_array_set_new(list, place, inactive);
    save(call, list);
    return json_object();
}
