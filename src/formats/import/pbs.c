/* pbs.c - PBS's order of jobs, fair share, preemption and nodes. Its queues are in pbs_queues.c. */
#include "formats/import/pbs.h"

#include "model/settings.h"

#include <math.h>

typedef struct {
    Draft *draft;
    json_t *top;
    Entry *config, *sched, *server; /* each may be null */
} Import;

/* Keys have moved between sched_config, the scheduler and the server from version to version. */
static Entry *take(const Import *import, const char *key)
{
    Entry *of_config = entry_take(import->config, key);
    Entry *of_server = entry_take(import->server, key);
    Entry *of_sched = entry_take(import->sched, key);
    return of_sched ? of_sched : of_server ? of_server : of_config;
}

static int64_t take_amount(const Import *import, Entry *entry, const char *resource,
                           int64_t fallback)
{
    int64_t amount;
    return entry && pbs_amount(import->draft, entry, resource, nullptr, &amount) ? amount
                                                                                 : fallback;
}

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, nullptr);
    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, nullptr);
}

static bool formula_reads_name(const Import *import, const char *name)
{
    const char *formula = string_at(import->top, "formula");
    return formula && strstr(formula, name);
}

/* ---- The order ---- */

static void put_sort_keys(const Import *import, Entry *entry)
{
    g_autofree char *text = replace(entry->value->str, "\\bfair_share_perc\\b", "fairshare_perc");
    g_auto(GStrv) keys = g_strsplit(text, ",", -1);
    for (char **key = keys; *key; key++) {
        g_auto(GStrv) words = g_regex_split_simple("\\s+", g_strstrip(*key), 0, 0);
        g_autofree char *way = g_ascii_strdown(words[0] && words[1] ? words[1] : "", -1);
        const json_t *before = json_object_get(import->top, "sort");
        json_t *sort = before ? json_deep_copy(before) : json_array();
        json_array_append_new(sort, json_sprintf("%s %s", words[0] ? words[0] : "", way));
        draft_put(import->draft, import->top, "sort", sort, entry);
    }
}

static void put_order(const Import *import)
{
    Entry *formula = take(import, "job_sort_formula"), *keys = take(import, "job_sort_key");
    if (formula) {
        g_autofree char *text =
            replace(formula->value->str, "\\bfair_share_perc\\b", "fairshare_perc");
        draft_put(import->draft, import->top, "formula", json_string(text), formula);
    }
    if (keys)
        put_sort_keys(import, keys);
    take(import, "eligible_time_enable");
}

static bool any_queue_backfills(const Import *import)
{
    g_autoptr(GPtrArray) queues = entry_children(import->draft->read, "queue");
    for (guint i = 0; i < queues->len; i++) {
        const Entry *depth = entry_find(queues->pdata[i], "backfill_depth", nullptr);
        if (depth && g_ascii_strtoll(depth->value->str, nullptr, 10) > 0)
            return true;
    }
    return false;
}

/* Without a sched_config there is no telling, and the policy stays rota's own. */
static bool is_strict(const Import *import)
{
    bool by_old_name = pbs_take_flag(import->config, "strict_fifo");
    return pbs_take_flag(import->config, "strict_ordering") || by_old_name || !import->config;
}

static void put_policy(const Import *import, bool shares)
{
    Entry *given = take(import, "backfill_depth");
    int64_t depth = take_amount(import, given, "", 1);
    if (take(import, "backfill") && !pbs_take_flag(import->config, "backfill"))
        depth = 0;
    bool strict = is_strict(import), stops = strict && depth == 0 && !any_queue_backfills(import);
    if (!strict && given)
        draft_leave(import->draft, given, "PBS does not use it without strict_ordering");
    bool is_sorted =
        json_object_get(import->top, "formula") || json_object_get(import->top, "sort");
    const char *policy = shares                ? "fairshare"
                         : !strict             ? "firstfit"
                         : stops && !is_sorted ? "fcfs"
                                               : "easy";
    if (import->config)
        json_object_set_new(import->top, "policy", json_string(policy));
    else
        json_object_del(import->top, "policy");
    if (strict ? !g_str_equal(policy, "fcfs") && (given || depth == 0) : shares)
        json_object_set_new(import->top, "backfill_depth", json_integer(strict ? depth : 0));
    if (stops && !g_str_equal(policy, "fcfs"))
        json_object_set_new(import->top, "when_blocked", json_string("stop"));

    Entry *wait = take(import, "max_starve");
    if (pbs_take_flag(import->config, "help_starving_jobs"))
        draft_put(import->draft, import->top, "max_starve",
                  draft_duration(take_amount(import, wait, "walltime", DAY)), wait);
    else if (shares)
        json_object_set_new(import->top, "max_starve", json_string("none"));
}

/* ---- Fair share ---- */

static void put_entity(const Import *import)
{
    static const char *const entities[][2] = {
        {"euser", "user"}, {"Account_Name", "account"}, {"queue", "queue"}};
    Entry *entity = take(import, "fairshare_entity");
    for (size_t i = 0; entity && i < G_N_ELEMENTS(entities); i++) {
        if (g_ascii_strcasecmp(entity->value->str, entities[i][0]) == 0) {
            json_object_set_new(import->top, "share_by", json_string(entities[i][1]));
            return;
        }
    }
    if (entity)
        draft_leave(import->draft, entity, "rota shares by user, account or queue");
}

/* PBS's expression gives the usage so far, and rota's what is added in a second. */
static void put_usage(const Import *import)
{
    Entry *entry = take(import, "fairshare_usage_res");
    if (!entry)
        return;
    g_autofree char *held = replace(entry->value->str, "\\bcput\\b", "ncpus*walltime");
    g_autofree char *bare = replace(held, "\\s*(?<!\\*)\\*\\s*walltime\\b(?!\\s*\\*\\*)", "");
    g_autofree char *rate = replace(bare, "\\bwalltime\\b", "1");
    if (g_str_equal(rate, held))
        draft_leave(import->draft, entry, "rota charges by the second, and this has no time in it");
    else if (draft_put(import->draft, import->top, "usage", json_string(rate), entry) &&
             !g_str_equal(held, entry->value->str))
        draft_differs(import->draft, entry, "cpus are charged while held, whether busy or not");
}

static void put_half_life(const Import *import)
{
    Entry *old = take(import, "half_life"), *period = take(import, "fairshare_decay_time");
    Entry *given = take(import, "fairshare_decay_factor");
    double factor = given ? g_ascii_strtod(given->value->str, nullptr) : 0.5;
    if (!(factor > 0 && factor < 1)) {
        draft_leave(import->draft, given, "it must be between 0 and 1");
        factor = 0.5;
    }
    period = period ? period : old;
    double seconds = (double)take_amount(import, period, "walltime", DAY) / SECOND / -log2(factor);
    if (period || given)
        draft_put(import->draft, import->top, "half_life",
                  draft_duration(llround(MIN(seconds, (double)DURATION_MAX / SECOND)) * SECOND),
                  period ? period : given);
}

/* Where an entity stands in the tree that is being written. */
typedef struct {
    json_t *siblings;
    int depth;
} Standing;

static json_t *members_of(const Standing *standing, const char *name)
{
    json_t *group = json_object_get(standing->siblings, name);
    if (!json_is_object(group)) {
        group = json_pack("{sO}", "shares", group);
        json_object_set_new(standing->siblings, name, group);
    }
    return draft_map(group, "members");
}

static void put_tree(const Import *import, const Entry *file)
{
    g_autoptr(GHashTable) placed = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
    for (guint i = 0; i < file->children->len; i++) {
        Entry *entity = file->children->pdata[i];
        g_auto(GStrv) fields = g_strsplit(entity->value->str, " ", 2);
        const Standing *parent = g_hash_table_lookup(placed, fields[0]);
        int64_t shares;
        entity->taken = true;
        if (!parent && !g_str_equal(fields[0], "root")) {
            draft_leave(import->draft, entity, "its parent is not on an earlier line");
        } else if (parent && parent->depth == SHARE_DEPTH_MAX) {
            draft_leave(import->draft, entity, "the most is %d levels of shares", SHARE_DEPTH_MAX);
        } else if (pbs_amount(import->draft, entity, "", fields[1], &shares)) {
            Standing own = {parent ? members_of(parent, fields[0])
                                   : draft_map(import->top, "shares"),
                            parent ? parent->depth + 1 : 1};
            json_object_set_new(own.siblings, entity->name, json_integer(shares));
            g_hash_table_insert(placed, entity->name, g_memdup2(&own, sizeof own));
        }
    }
}

/* Whether jobs go by fair share. */
static bool put_fair_share(const Import *import)
{
    bool is_on = pbs_take_flag(import->config, "fair_share");
    bool takes_turns = pbs_take_flag(import->config, "round_robin");
    Entry *file = entry_take(import->draft->read, "resource_group");
    if (takes_turns && !is_on) {
        json_object_set_new(import->top, "share_by", json_string("queue"));
        draft_differs(import->draft, take(import, "round_robin"),
                      "queues take turns by their usage, and not by a count of jobs");
        return true;
    }
    if (takes_turns)
        draft_leave(import->draft, take(import, "round_robin"), "fair share takes its place");
    if (is_on && json_object_get(import->top, "formula"))
        draft_differs(import->draft, take(import, "fair_share"),
                      "the formula replaces it, and can read fairshare_factor");
    if (!is_on && !file && !formula_reads_name(import, "fairshare_"))
        return false;
    put_entity(import);
    put_usage(import);
    put_half_life(import);
    Entry *unknown = take(import, "unknown_shares");
    int64_t shares = take_amount(import, unknown, "", -1);
    if (shares >= 0 &&
        draft_put(import->draft, import->top, "unknown_shares", json_integer(shares), unknown))
        draft_differs(import->draft, unknown, "each unknown user gets so many, not all together");
    if (file)
        put_tree(import, file);
    return is_on;
}

/* ---- What a queue has to do with the order ---- */

/* The priority from which a queue's jobs preempt; NO_LIMIT if none do. */
static int64_t express_priority(const Import *import)
{
    Entry *levels = take(import, "preempt_prio");
    int64_t least = take_amount(import, take(import, "preempt_queue_prio"), "", 150);
    if (!pbs_take_flag(import->config, "preemptive_sched"))
        return NO_LIMIT;
    if (levels && g_regex_match_simple("fairshare|softlimits|starving", levels->value->str, 0, 0))
        draft_leave(import->draft, levels, "of these levels only express_queue is carried over");
    return !levels || strstr(levels->value->str, "express_queue") ? least : NO_LIMIT;
}

static void put_fate(const Import *import, Entry *order)
{
    const char *first = order ? strpbrk(order->value->str, "SRD") : nullptr;
    const char *fate = !first || *first == 'S' ? "suspend" : *first == 'R' ? "requeue" : "cancel";
    json_object_set_new(import->top, "when_preempted", json_string(fate));
    if (order && strpbrk(order->value->str, G_CSET_DIGITS))
        draft_differs(import->draft, order, "the first way is used, however long a job has run");
}

static void put_queue_depth(const Import *import, json_t *map, Entry *entry)
{
    int64_t depth = take_amount(import, entry, "", -1);
    if (depth >= 0 && !is_strict(import))
        draft_leave(import->draft, entry, "PBS does not use it without strict_ordering");
    else if (depth >= 0 && draft_put(import->draft, map, entry->key, json_integer(depth), entry) &&
             depth == 0)
        json_object_set_new(map, "when_blocked", json_string("stop"));
}

static void put_priorities(const Import *import)
{
    bool by_queue = pbs_take_flag(import->config, "by_queue") ||
                    pbs_take_flag(import->config, "round_robin") || !import->config;
    int64_t express = express_priority(import);
    Entry *order = take(import, "preempt_order");
    bool preempts = false;
    size_t index;
    json_t *map;
    json_array_foreach(json_object_get(import->top, "queues"), index, map)
    {
        const Entry *queue = entry_find(import->draft->read, "queue", string_at(map, "name"));
        put_queue_depth(import, map, entry_take(queue, "backfill_depth"));
        Entry *entry = entry_take(queue, "priority");
        gint64 priority;
        if (!entry)
            continue;
        if (!g_ascii_string_to_signed(entry->value->str, 10, G_MININT, G_MAXINT, &priority,
                                      nullptr)) {
            draft_leave(import->draft, entry, "it is not a whole number");
            continue;
        }
        bool orders = by_queue || priority >= express;
        if (!orders && !formula_reads_name(import, "queue_priority"))
            draft_leave(import->draft, entry, "PBS does not use it without by_queue");
        else if (draft_put(import->draft, map, "priority", json_integer(priority), entry) &&
                 !orders)
            draft_differs(import->draft, entry, "it also comes before the formula");
        if (priority >= express)
            json_object_set_new(map, "preempt", json_pack("[s]", "queue"));
        preempts |= priority >= express;
    }
    if (preempts)
        put_fate(import, order);
}

/* ---- Nodes and resources ---- */

/* The name in "resources_available.NAME", if it is not one that rota has a key for. */
static const char *own_resource(const Entry *entry)
{
    static const char prefix[] = "resources_available.";
    return !entry->taken && g_str_has_prefix(entry->key, prefix) ? entry->key + strlen(prefix)
                                                                 : nullptr;
}

static bool is_consumed(const Entry *definition)
{
    const Entry *flags = entry_find(definition, "flag", nullptr);
    return flags && strpbrk(flags->value->str, "nfq");
}

static json_t *attribute_value(const char *text)
{
    gint64 number;
    if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &number, nullptr))
        return json_integer(number);
    bool is_true = g_ascii_strcasecmp(text, "true") == 0;
    return is_true || g_ascii_strcasecmp(text, "false") == 0 ? json_boolean(is_true)
                                                             : json_string(text);
}

/* Of a node, or of the server. `defined` has each `create resource` by its name in lower case. */
static void put_own_resources(const Import *import, json_t *map, const Entry *object,
                              GHashTable *defined)
{
    for (guint i = 0; object && i < object->children->len; i++) {
        Entry *entry = object->children->pdata[i];
        const char *name = own_resource(entry);
        const Entry *definition = name ? g_hash_table_lookup(defined, name) : nullptr;
        json_t *value = name ? attribute_value(entry->value->str) : nullptr;
        bool counts = json_is_integer(value) && is_consumed(definition);
        if (counts || (name && map != import->top && !is_consumed(definition))) {
            json_object_set(draft_map(map, counts ? "resources" : "attrs"),
                            definition ? definition->name : name, value);
            entry->taken = true;
        }
        json_decref(value);
    }
}

static void put_node(const Import *import, Entry *node, GHashTable *defined)
{
    static const char *const figures[][3] = {
        {"pcpus", "cpus", ""},
        {"np", "cpus", ""},
        {"resources_available.ncpus", "cpus", ""},
        {"resources_available.mem", "mem", "mem"},
        {"gpus", "gpus", ""},
        {"resources_available.ngpus", "gpus", ""},
    };
    static const char *const bookkeeping[] = {"mom",
                                              "port",
                                              "state",
                                              "ntype",
                                              "status",
                                              "resources_available.host",
                                              "sharing",
                                              "resv_enable",
                                              "resources_available.vnode",
                                              "resources_available.vmem"};
    g_autofree char *stem = replace(node->name, "]", "");
    g_autoptr(json_t) map = json_pack("{ss}", "name", g_strdelimit(stem, "[", '-'));
    node->taken = true;
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        int64_t amount = take_amount(import, entry_take(node, figures[i][0]), figures[i][2], -1);
        if (amount >= 0)
            json_object_set_new(map, figures[i][1], pbs_amount_to_json(figures[i][2], amount));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bookkeeping); i++)
        entry_take(node, bookkeeping[i]);
    put_own_resources(import, map, node, defined);
    if (!draft_accepts(import->draft, json_pack("{s[O]}", "nodes", map), node))
        return;
    json_array_append(draft_list(import->top, "nodes"), map);
    Entry *state = entry_find(node, "state", nullptr);
    if (state && strstr(state->value->str, "offline"))
        draft_leave(import->draft, state, "take the node out of use with `rota drain`");
}

static void put_nodes(const Import *import)
{
    g_autoptr(GHashTable) defined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GPtrArray) definitions = entry_children(import->draft->read, "resource");
    for (guint i = 0; i < definitions->len; i++) {
        Entry *definition = definitions->pdata[i];
        g_hash_table_insert(defined, g_ascii_strdown(definition->name, -1), definition);
        entry_take_all(definition);
    }
    put_own_resources(import, import->top, import->server, defined);
    g_autoptr(GPtrArray) nodes = entry_children(import->draft->read, "node");
    for (guint i = 0; i < nodes->len; i++)
        put_node(import, nodes->pdata[i], defined);
}

/* ---- The rest ---- */

static void put_history(const Import *import)
{
    Entry *entry = take(import, "job_history_duration");
    Duration age = take_amount(import, entry, "walltime", -1);
    take(import, "job_history_enable");
    if (age >= 0)
        draft_put(import->draft, import->top, "keep_history",
                  json_pack("{so}", "age", draft_duration(age)), entry);
}

/* A switch that is off needs no remark, nor a key that is the same outside prime time. */
static void take_the_idle(Entry *object)
{
    for (guint i = 0; object && i < object->children->len; i++) {
        Entry *entry = object->children->pdata[i];
        g_autofree char *key = g_strndup(entry->key, strcspn(entry->key, " "));
        const Entry *prime = entry_find(object, key, nullptr);
        bool is_off = g_ascii_strcasecmp(entry->value->str, "false") == 0;
        if (prime && prime != entry ? g_ascii_strcasecmp(prime->value->str, entry->value->str) == 0
                                    : is_off && !g_str_equal(key, "scheduling"))
            entry->taken = true;
    }
}

static const Excuse excuses[] = {
    {"prime|holiday", "rota has no prime time"},
    {"^dedicated", "maintenance windows are made with `rota reserve`"},
    {"_soft", "rota has no soft limits"},
    {"^max_(group|project)", "rota has no quotas by group or project"},
    {"^(max_queued_res|queued_jobs_threshold)", "rota bounds only the number of unfinished jobs"},
    {"^job_sort_formula_threshold", "a submit rule can refuse such jobs"},
    {"^(fairshare_|unknown_shares|half_life|resource_group)", "fair share does not use it"},
    {"^(resources_|default_chunk|max_\\w+_res)", "rota has no such default or bound"},
    {"^(managers|operators|acl_roots)", "see admin_group and allow_root"},
    {"^acl_host", "rota does not restrict hosts"},
    {"^(node_sort_key|smp_cluster_dist|node_group)", "jobs choose among nodes with --rank"},
    {"^hook", "see submit_rules and submit_hook"},
    {"^(scheduler_iteration|sched_cycle_length|max_job_check)", "rota makes a pass at each change"},
    {"^scheduling", "rota always schedules"},
    {"^mail", "rota sends no mail"},
    {"^kill_delay", "kill_grace is for all queues"},
    {"^resources$", "rota checks every resource that it counts"},
    {},
};

json_t *import_pbs(const ImportInput *input, GError **error)
{
    g_auto(Draft) draft = draft_make();
    for (const char *const *path = input->paths; *path; path++)
        if (!pbs_read_file(draft.read, *path, error))
            return nullptr;
    if (draft.read->children->len == 0) {
        set_error(error, ROTA_ERROR_INVALID, "%s has no settings", input->paths[0]);
        return nullptr;
    }
    Import import = {&draft, draft.settings, entry_take(draft.read, "sched_config"),
                     entry_take(draft.read, "sched"), entry_take(draft.read, "server")};
    json_object_set_new(import.top, "policy", json_null()); /* keeps the first line for it */
    put_order(&import);
    put_policy(&import, put_fair_share(&import));
    put_history(&import);
    pbs_put_queues(&draft, import.server);
    put_priorities(&import);
    put_nodes(&import);
    for (guint i = 0; i < draft.read->children->len; i++)
        take_the_idle(draft.read->children->pdata[i]);
    return draft_finish(&draft, excuses, error);
}
