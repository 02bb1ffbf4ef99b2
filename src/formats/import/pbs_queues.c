/* pbs_queues.c - PBS's queues: their limits, who may use them, and the routes between them. */
#include "expr/value.h"
#include "formats/import/pbs.h"

#include <inttypes.h>

static const struct {
    const char *resource; /* also its name in a submit rule */
    const char *for_one_job, *quota, *fallback;
    int64_t unit; /* of that name */
} resources[] = {
    {"walltime", "max_time", nullptr, "default_time", SECOND},
    {"ncpus", "max_job_cpus", "max_cpus", nullptr, 1},
    {"mem", "max_job_mem", "max_mem", "default_mem", 1024},
    {"ngpus", "max_job_gpus", "max_gpus", nullptr, 1},
    {"nodect", "max_job_nodes", nullptr, nullptr, 1},
};

static Entry *take_of(const Entry *object, const char *attribute, const char *resource)
{
    g_autofree char *key = g_strjoin(".", attribute, resource, nullptr);
    return entry_take(object, key);
}

static void put_amount(Draft *draft, json_t *map, const char *key, Entry *entry,
                       const char *resource, const char *text)
{
    int64_t amount;
    if (entry && pbs_amount(draft, entry, resource, text, &amount))
        draft_put(draft, map, key, pbs_amount_to_json(resource, amount), entry);
}

/* ---- Limits, of the server or of a queue ---- */

static json_t *each_user(Draft *draft, json_t *map)
{
    return map == draft->settings ? draft_map(draft_map(map, "users"), "*")
                                  : draft_map(map, "per_user");
}

/* "[u:PBS_GENERIC=4], [u:ann=8], [o:PBS_ALL=100]" */
static void put_limits(Draft *draft, json_t *map, const char *key, Entry *entry,
                       const char *resource)
{
    if (!entry || !strchr(entry->value->str, '[')) {
        put_amount(draft, map, key, entry, resource, nullptr);
        return;
    }
    g_auto(GStrv) items = g_strsplit(entry->value->str, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_regex_split_simple(
            "^\\[\\s*(\\w)\\s*:\\s*\"?(.+?)\"?\\s*=\\s*(\\S+?)\\s*]$", g_strstrip(*item), 0, 0);
        int kind = g_strv_length(parts) > 3 ? *parts[1] : 0;
        if (kind == 'o')
            put_amount(draft, map, key, entry, resource, parts[3]);
        else if (kind == 'u' && g_str_equal(parts[2], "PBS_GENERIC"))
            put_amount(draft, each_user(draft, map), key, entry, resource, parts[3]);
        else if (kind == 'u' && map == draft->settings)
            put_amount(draft, draft_map(draft_map(map, "users"), parts[2]), key, entry, resource,
                       parts[3]);
        else
            draft_leave(draft, entry, "%s: %s", *item,
                        kind == 'u' ? "in a queue, all users have the same quota"
                        : kind      ? "rota has no quotas by group or project"
                                    : "write it like [u:PBS_GENERIC=4]");
    }
}

static void put_quotas(Draft *draft, json_t *map, const Entry *object)
{
    put_limits(draft, map, "max_running", entry_take(object, "max_run"), "");
    put_limits(draft, map, "max_queued", entry_take(object, "max_queued"), "");
    put_amount(draft, map, "max_running", entry_take(object, "max_running"), "", nullptr);
    put_amount(draft, map, "max_queued", entry_take(object, "max_queuable"), "", nullptr);
    json_t *user = each_user(draft, map);
    put_amount(draft, user, "max_running", entry_take(object, "max_user_run"), "", nullptr);
    put_amount(draft, user, "max_queued", entry_take(object, "max_user_queuable"), "", nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        const char *name = resources[i].resource, *key = resources[i].quota;
        if (!key)
            continue;
        put_amount(draft, map, key, take_of(object, "resources_available", name), name, nullptr);
        put_limits(draft, map, key, take_of(object, "max_run_res", name), name);
        put_amount(draft, user, key, take_of(object, "max_user_res", name), name, nullptr);
    }
}

static Duration duration_at(const json_t *map, const char *key)
{
    Duration duration = NO_LIMIT;
    if (json_object_get(map, key))
        duration_parse(string_at(map, key), &duration, nullptr);
    return duration;
}

static void put_job_limits(Draft *draft, json_t *map, const Entry *object)
{
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        const char *name = resources[i].resource, *fallback = resources[i].fallback;
        put_amount(draft, map, resources[i].for_one_job, take_of(object, "resources_max", name),
                   name, nullptr);
        if (fallback)
            put_amount(draft, map, fallback, take_of(object, "resources_default", name), name,
                       nullptr);
    }
    put_amount(draft, map, "default_mem", take_of(object, "default_chunk", "mem"), "mem", nullptr);
    Duration most =
        duration_at(json_object_get(map, "max_time") ? map : draft->settings, "max_time");
    if (json_object_get(map, "default_time") && duration_at(map, "default_time") > most) {
        json_object_del(map, "default_time");
        draft_leave(draft, take_of(object, "resources_default", "walltime"),
                    "it is longer than the maximum");
    }
    static const char *const ones[] = {"default_chunk.ncpus", "resources_default.ncpus",
                                       "resources_default.nodect", "resources_default.nodes"};
    for (size_t i = 0; i < G_N_ELEMENTS(ones); i++) {
        Entry *entry = entry_find(object, ones[i], nullptr);
        if (entry && g_str_equal(entry->value->str, "1"))
            entry->taken = true;
    }
}

/* ---- Access ---- */

/* The list that is in force, or null. One that is switched on and empty lets nobody in. */
static Entry *take_list(const Entry *object, const char *flag, const char *key)
{
    Entry *list = entry_take(object, key);
    return !pbs_take_flag(object, flag) ? nullptr : list ? list : entry_take(object, flag);
}

static json_t *names_in(Draft *draft, Entry *list, const char *prefix)
{
    g_autoptr(json_t) names = json_array();
    if (g_str_has_suffix(list->key, "_enable"))
        return g_steal_pointer(&names);
    g_auto(GStrv) items = g_strsplit(list->value->str, ",", -1);
    bool is_open = false;
    for (char **item = items; *item; item++) {
        g_strstrip(*item);
        char *name = *item + (**item == '+'), *host = strchrnul(name, '@');
        if (*name == '-') {
            draft_leave(draft, list, "%s: a queue lists only those who may use it", *item);
            continue;
        }
        if (*host && !g_str_equal(host, "@*"))
            draft_differs(draft, list, "%s: from any host", *item);
        *host = '\0';
        is_open |= g_str_equal(name, "*");
        if (*name)
            json_array_append_new(names, json_sprintf("%s%s", prefix, name));
    }
    return is_open ? nullptr : g_steal_pointer(&names);
}

static void put_access(Draft *draft, json_t *map, Entry *queue, const Entry *server)
{
    Entry *lists[] = {
        take_list(queue, "acl_user_enable", "acl_users"),
        take_list(queue, "acl_group_enable", "acl_groups"),
        take_list(server, "acl_user_enable", "acl_users"),
    };
    json_t *allowed = nullptr;
    Entry *from = queue;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (lists[i] && allowed) {
            draft_leave(draft, lists[i], "queue %s has one list, and takes %s", queue->name,
                        from->key);
        } else if (lists[i]) {
            from = lists[i];
            allowed = names_in(draft, from, i == 1 ? "@" : "");
        }
    }
    bool is_sound = !allowed || draft_put(draft, map, "allowed", allowed, from);
    bool is_enabled = pbs_take_flag(queue, "enabled"), is_started = pbs_take_flag(queue, "started");
    if (!is_enabled || !is_started)
        draft_differs(draft, queue, "it is not %s, so it takes no jobs",
                      is_enabled ? "started" : "enabled");
    if (!is_sound || !is_enabled || !is_started)
        json_object_set_new(map, "allowed", json_array());
}

/* ---- Submit rules ---- */

static bool is_route(const Entry *queue)
{
    const Entry *type = entry_take(queue, "queue_type");
    return type && g_ascii_tolower(*type->value->str) == 'r';
}

static GString *condition_for(const Entry *queue)
{
    g_autofree char *name = value_to_text(value_string(queue->name));
    GString *condition = g_string_new("queue =?= ");
    return g_string_append(condition, name);
}

static void add_rule(Draft *draft, const GString *condition, const char *action, json_t *value)
{
    json_array_append_new(draft_list(draft->settings, "submit_rules"),
                          json_pack("{ss so}", "if", condition->str, action, value));
}

/* "(mem == 0 || mem >= 1024)". As in PBS, a job passes a minimum for a time or memory that it does
 * not ask for. null if the queue has no such bound. */
static char *bound_test(Draft *draft, const Entry *queue, size_t resource, bool is_minimum)
{
    const char *name = resources[resource].resource;
    Entry *entry = take_of(queue, is_minimum ? "resources_min" : "resources_max", name);
    int64_t amount;
    if (!entry || !pbs_amount(draft, entry, name, nullptr, &amount))
        return nullptr;
    amount /= resources[resource].unit;
    if (is_minimum && resources[resource].fallback)
        return g_strdup_printf("(%s == 0 || %s >= %" PRId64 ")", name, name, amount);
    return g_strdup_printf("%s %s %" PRId64, name, is_minimum ? ">=" : "<=", amount);
}

static void add_route(Draft *draft, const Entry *route, const Entry *destination)
{
    g_autoptr(GString) condition = condition_for(route);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(resources); i++) {
        g_autofree char *test = bound_test(draft, destination, i / 2, i % 2 == 0);
        if (test)
            g_string_append_printf(condition, " && %s", test);
    }
    add_rule(draft, condition, "set", json_pack("{ss}", "queue", destination->name));
}

static void add_routes(Draft *draft, const Entry *route, const json_t *maps)
{
    Entry *list = entry_take(route, "route_destinations");
    g_auto(GStrv) names = g_strsplit(list ? list->value->str : "", ",", -1);
    for (char **name = names; *name; name++) {
        const Entry *destination = entry_find(draft->read, "queue", g_strstrip(*name));
        const json_t *map = json_object_get(maps, *name);
        const json_t *allowed = json_object_get(map, "allowed");
        if (!map || is_route(destination))
            draft_leave(draft, list, "%s is not an execution queue of this server", *name);
        else if (json_array_size(allowed) > 0)
            draft_leave(draft, list, "a rule cannot route to %s by who may use it", *name);
        else if (!allowed)
            add_route(draft, route, destination);
    }
    g_autoptr(GString) condition = condition_for(route);
    add_rule(draft, condition, "refuse",
             json_sprintf("the job fits none of the queues that %s leads to", route->name));
}

static void add_minimums(Draft *draft, const Entry *queue)
{
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        g_autofree char *test = bound_test(draft, queue, i, true);
        if (!test)
            continue;
        const Entry *least = take_of(queue, "resources_min", resources[i].resource);
        g_autoptr(GString) condition = condition_for(queue);
        g_string_append_printf(condition, *test == '(' ? " && !%s" : " && !(%s)", test);
        add_rule(draft, condition, "refuse",
                 json_sprintf("queue %s is for jobs with at least %s = %s", queue->name,
                              resources[i].resource, least->value->str));
    }
}

/* A job is given the default for GPUs before its minimum is looked at. */
static void add_defaults(Draft *draft, const Entry *queue)
{
    Entry *entry = take_of(queue, "resources_default", "ngpus");
    int64_t gpus;
    if (!entry || !pbs_amount(draft, entry, "ngpus", nullptr, &gpus) || gpus == 0)
        return;
    g_autoptr(GString) condition = condition_for(queue);
    add_rule(draft, g_string_append(condition, " && ngpus == 0"), "set",
             json_pack("{sI}", "gpus", (json_int_t)gpus));
}

/* Each rule sees the job as those before it left it, so their order is that of a job's way. */
static void put_rules(Draft *draft, const GPtrArray *queues, const json_t *maps)
{
    for (guint i = 0; i < queues->len; i++) {
        const Entry *queue = queues->pdata[i];
        g_autoptr(GString) condition = condition_for(queue);
        if (pbs_take_flag(queue, "from_route_only"))
            add_rule(draft, condition, "refuse",
                     json_sprintf("queue %s takes jobs only from a routing queue", queue->name));
    }
    for (guint i = 0; i < queues->len; i++)
        if (is_route(queues->pdata[i]))
            add_routes(draft, queues->pdata[i], maps);
    for (guint i = 0; i < queues->len; i++) {
        if (is_route(queues->pdata[i]))
            continue;
        add_defaults(draft, queues->pdata[i]);
        add_minimums(draft, queues->pdata[i]);
    }
}

/* A job has left a routing queue before any limit or list is looked at. */
static void check_route(Draft *draft, json_t *map, Entry *queue)
{
    if (json_object_get(map, "allowed"))
        draft_leave(draft, entry_find(queue, "queue_type", nullptr),
                    "who may use a routing queue is not checked: only its destinations are");
    json_object_del(map, "allowed");
}

void pbs_put_queues(Draft *draft, const Entry *server)
{
    put_job_limits(draft, draft->settings, server);
    put_quotas(draft, draft->settings, server);
    Entry *first = entry_take(server, "default_queue");
    if (first && !entry_find(draft->read, "queue", first->value->str))
        draft_leave(draft, first, "there is no such queue");

    g_autoptr(GPtrArray) queues = entry_children(draft->read, "queue");
    g_autoptr(json_t) maps = json_object();
    for (guint i = 0; i < queues->len; i++) {
        Entry *queue = queues->pdata[i];
        g_autoptr(json_t) map = json_object();
        queue->taken = true;
        if (!draft_put(draft, map, "name", json_string(queue->name), queue))
            continue;
        json_object_set(maps, queue->name, map);
        json_t *list = draft_list(draft->settings, "queues");
        bool is_default = first && g_str_equal(first->value->str, queue->name);
        json_array_insert(list, is_default ? 0 : json_array_size(list), map);
        put_access(draft, map, queue, server);
        if (is_route(queue)) {
            check_route(draft, map, queue);
        } else {
            put_job_limits(draft, map, queue);
            put_quotas(draft, map, queue);
        }
    }
    put_rules(draft, queues, maps);
}
