#include "formats/settings_file.h"

#include "formats/settings_keys.h"
#include "formats/user_file.h"
#include "model/keywords.h"
#include "model/request_fields.h"

#include <string.h>

enum { QUEUES_MAX = 1000 };

/* ---- Policies, at the top or in a queue ---- */

static bool read_preset(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    const Policy *preset = expect_text(value, error) ? policy_find(value->text, error) : NULL;
    bool overridden = loader->options->preset && member == &loader->settings->policy;
    if (preset && !overridden)
        *(Policy *)member = *preset;
    return preset != NULL;
}

static bool read_depth(Loader *loader G_GNUC_UNUSED, const YamlNode *value, void *member,
                       GError **error)
{
    int64_t depth = DEPTH_ALL;
    if (!value_is(value, "all") && !value_whole(value, 0, DEPTH_ALL, &depth, NULL))
        return fail(error, ROTA_ERROR_INVALID, "expected a number of jobs, or 'all'");
    *(int32_t *)member = (int32_t)depth;
    return true;
}

static bool read_when_blocked(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const char *const choices[] = {[BLOCKED_SKIP] = "skip", [BLOCKED_STOP] = "stop", NULL};
    Policy *policy = member;
    int choice;
    if (!value_choice(value, choices, &choice, error))
        return false;
    policy->when_blocked = (BlockedAxis)choice;
    if (policy->backfill_depth > 0)
        warn_at(loader, value->place, "'when_blocked' has no effect unless backfill_depth is 0");
    return true;
}

static bool read_formula(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    Policy *policy = member;
    policy->order = ORDER_SUBMIT; /* the quick lane would pass over the order that was asked for */
    return value_formula(loader, value, value->text, keyword_names, &policy->formula, error);
}

static bool read_sort_key(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    Policy *policy = member;
    const char *space = strrchr(value->text, ' ');
    bool high = space && g_ascii_strcasecmp(space, " high") == 0;
    if (!high && !(space && g_ascii_strcasecmp(space, " low") == 0))
        return fail(error, ROTA_ERROR_INVALID,
                    "a sort key ends with 'high' or 'low', as in 'ncpus high'");
    if (policy->sort_count == SORT_KEYS_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d sort keys", SORT_KEYS_MAX);
    SortKey *key = &policy->sort[policy->sort_count++];
    key->high_first = high;
    policy->order = ORDER_SUBMIT;
    g_autofree char *text = g_strndup(value->text, (size_t)(space - value->text));
    return value_formula(loader, value, text, keyword_names, &key->value, error);
}

static bool read_sort(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    ((Policy *)member)->sort_count = 0;
    return read_items(loader, value, read_sort_key, member, error);
}

static const Key policy_keys[] = {
    {"policy", read_preset, 0},
    {"backfill_depth", read_depth, offsetof(Policy, backfill_depth)},
    {"promises", read_flag, offsetof(Policy, promises)},
    {"when_blocked", read_when_blocked, 0},
    {"formula", read_formula, 0},
    {"sort", read_sort, 0},
    {"max_starve", read_time_bound, offsetof(Policy, max_starve)},
    {0},
};

/* Whoever names a preset to try expects to see just that. */
static void warn_of_overrides(Loader *loader, const YamlNode *map, const Key *keys)
{
    for (const Key *key = keys; loader->options->preset && key->name; key++)
        if (yaml_lookup(map, key->name))
            warn_at(loader, yaml_lookup(map, key->name)->place,
                    "this '%s' still applies on top of the policy '%s'", key->name,
                    loader->options->preset);
}

/* ---- Quotas ---- */

static const Key quota_keys[] = {
    {"max_running", read_nonzero_bound, offsetof(Quota, max_running)},
    {"max_queued", read_bound, offsetof(Quota, max_queued)},
    {"max_cpus", read_nonzero_bound, offsetof(Quota, max_cpus)},
    {"max_mem", read_size_bound, offsetof(Quota, max_mem)},
    {"max_gpus", read_bound, offsetof(Quota, max_gpus)},
    {0},
};

static bool read_quota(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_keys(loader, value, SECTIONS({quota_keys, member}), error);
}

/* An entry starts from "*", so that naming somebody lifts no bound by accident. */
static bool read_owner(Loader *loader, const char *name, const YamlNode *value, void *quotas,
                       GError **error)
{
    static const Key owner_keys[] = {{.name = "priority_factor"}, {0}};
    if (g_hash_table_contains(quotas, name))
        return true;
    const Quota *everybody = settings_quota(quotas, name);
    Quota *quota = g_memdup2(everybody ? everybody : &QUOTA_NONE, sizeof(Quota));
    g_hash_table_insert(quotas, (char *)name, quota);
    return read_keys(loader, value, SECTIONS({quota_keys, quota}, {owner_keys, quota}), error);
}

static bool read_owners(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    GHashTable *quotas = *(GHashTable **)member;
    const YamlNode *everybody = yaml_lookup(value, "*");
    if (everybody && !read_owner(loader, "*", everybody, quotas, error))
        return blame(loader, everybody->place, error);
    return read_entries(loader, value, read_owner, quotas, error);
}

/* ---- Queues ---- */

static bool read_default_time(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    QueueSpec *queue = member;
    queue->require_time = false; /* a queue's own default takes the place of the site's demand */
    if (!read_time_bound(loader, value, &queue->default_time, error))
        return false;
    return queue->default_time == NO_LIMIT || queue->default_time <= queue->max_time ||
           fail(error, ROTA_ERROR_INVALID, "it is longer than max_time, which is %s",
                duration_text(queue->max_time).text);
}

/* What one job gets and may ask for. At the top, these are the defaults of every queue. */
static const Key job_keys[] = {
    {"max_time", read_time_bound, offsetof(QueueSpec, max_time)},
    {"default_time", read_default_time, 0},
    {"require_time", read_flag, offsetof(QueueSpec, require_time)},
    {"default_mem", read_size_bound, offsetof(QueueSpec, default_mem)},
    {"max_job_cpus", read_nonzero_bound, offsetof(QueueSpec, max_job_cpus)},
    {"max_job_mem", read_size_bound, offsetof(QueueSpec, max_job_mem)},
    {"max_job_gpus", read_bound, offsetof(QueueSpec, max_job_gpus)},
    {"max_job_nodes", read_nonzero_bound, offsetof(QueueSpec, max_job_nodes)},
    {0},
};

static void warn_of_unused_default(Loader *loader, const YamlNode *map, const QueueSpec *queue)
{
    const YamlNode *given = yaml_lookup(map, "default_time");
    if (given && queue->require_time && queue->default_time != NO_LIMIT)
        warn_at(loader, given->place, "'default_time' has no effect beside 'require_time: true'");
}

static bool read_priority(Loader *loader G_GNUC_UNUSED, const YamlNode *value, void *member,
                          GError **error)
{
    int64_t priority;
    if (!value_whole(value, -PRIORITY_MAX, PRIORITY_MAX, &priority, error))
        return false;
    *(int32_t *)member = (int32_t)priority;
    return true;
}

static bool read_people(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    for (size_t i = 0; i < value->count; i++)
        if (strpbrk(value->items[i]->text, ",*"))
            return fail_at(loader, value->items[i], error,
                           "'%.100s' is no user or group: write a list such as [ann, \"@physics\"]",
                           value->items[i]->text);
    return read_words(loader, value, member, error);
}

static const Key queue_keys[] = {
    {"name", read_word, offsetof(QueueSpec, name)},
    {"priority", read_priority, offsetof(QueueSpec, priority)},
    {"per_user", read_quota, offsetof(QueueSpec, user_quota)},
    {"allowed", read_people, offsetof(QueueSpec, allowed)},
    {0},
};

static QueueSpec *add_queue(Loader *loader, const char *name)
{
    QueueSpec *queue = settings_add_queue(loader->settings, name);
    QueueSpec filled = loader->queue_defaults;
    filled.name = queue->name;
    filled.policy = queue->policy;
    *queue = filled;
    return queue;
}

static bool read_queue(Loader *loader, const YamlNode *item, void *member, GError **error)
{
    Settings *settings = member;
    const YamlNode *name = yaml_lookup(item, "name");
    if (name && settings_queue(settings, name->text))
        return fail_at(loader, name, error, "there are two queues named '%s'", name->text);
    if (settings->queues->len == QUEUES_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "too many queues: the most is %d", QUEUES_MAX);
    QueueSpec *queue = add_queue(loader, "");
    if (!read_keys(loader, item,
                   SECTIONS({queue_keys, queue}, {policy_keys, &queue->policy}, {job_keys, queue},
                            {quota_keys, &queue->quota}),
                   error))
        return false;
    queue->own_depth = yaml_lookup(item, "policy") || yaml_lookup(item, "backfill_depth");
    queue->own_order = yaml_lookup(item, "policy") || yaml_lookup(item, "formula") ||
                       yaml_lookup(item, "sort") || yaml_lookup(item, "when_blocked") ||
                       yaml_lookup(item, "max_starve");
    warn_of_overrides(loader, item, policy_keys);
    warn_of_unused_default(loader, item, queue);
    return name || fail(error, ROTA_ERROR_INVALID, "a queue needs a 'name'");
}

static bool read_queues(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (value->count > 0)
        g_array_set_size(((Settings *)member)->queues, 0);
    return read_items(loader, value, read_queue, member, error);
}

/* ---- Shares ---- */

/* The group whose members are being read. */
typedef struct {
    GHashTable *taken;
    int32_t index;
    int depth;
    double shares;
} Group;

static bool read_weight(Loader *loader G_GNUC_UNUSED, const YamlNode *value, void *member,
                        GError **error)
{
    char *end;
    double weight = g_ascii_strtod(value->text, &end);
    *(double *)member = weight;
    return (end > value->text && !*end && weight >= 0 && weight <= 1e9) ||
           fail(error, ROTA_ERROR_INVALID, "expected a number of shares, from 0 to 1000000000");
}

static KeyReader read_members;

static bool read_member(Loader *loader, const char *name, const YamlNode *value, void *data,
                        GError **error)
{
    static const Key group_keys[] = {
        {"shares", read_weight, offsetof(Group, shares)},
        {"members", read_members, 0},
        {0},
    };
    const Group *parent = data;
    GArray *tree = loader->settings->shares;
    Group own = {parent->taken, (int32_t)tree->len, parent->depth + 1, 1};
    if (own.depth > SHARE_DEPTH_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d levels of shares", SHARE_DEPTH_MAX);
    if (!g_hash_table_add(own.taken, (char *)name))
        return fail(error, ROTA_ERROR_INVALID, "a name may stand only once in the tree of shares");
    g_array_append_val(tree, ((ShareSpec){.name = name, .parent = parent->index}));
    bool sound = value->kind == YAML_TEXT
                     ? read_weight(loader, value, &own.shares, error)
                     : read_keys(loader, value, SECTIONS({group_keys, &own}), error);
    g_array_index(tree, ShareSpec, own.index).shares = own.shares;
    return sound;
}

static bool read_equal_member(Loader *loader, const YamlNode *item, void *group, GError **error)
{
    const YamlNode nothing = {.kind = YAML_EMPTY};
    const char *name;
    return read_word(loader, item, &name, error) &&
           read_member(loader, name, &nothing, group, error);
}

static bool read_members(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return value->kind == YAML_LIST ? read_items(loader, value, read_equal_member, member, error)
                                    : read_entries(loader, value, read_member, member, error);
}

static bool read_shares(Loader *loader, const YamlNode *value, void *member G_GNUC_UNUSED,
                        GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    return read_members(loader, value, &(Group){.taken = taken}, error);
}

static bool read_share_by(Loader *loader G_GNUC_UNUSED, const YamlNode *value, void *member,
                          GError **error)
{
    static const char *const choices[] = {
        [SHARE_BY_USER] = "user", [SHARE_BY_ACCOUNT] = "account", [SHARE_BY_QUEUE] = "queue", NULL};
    int choice;
    bool sound = value_choice(value, choices, &choice, error);
    *(ShareEntity *)member = (ShareEntity)choice;
    return sound;
}

/* ---- The daemon's own ---- */

/* A list of words, or one line that is split as a shell would split it. */
static bool read_command(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    char ***words = member;
    if (value->kind == YAML_TEXT)
        return g_shell_parse_argv(value->text, NULL, words, NULL) ||
               fail(error, ROTA_ERROR_INVALID, "it is empty, or a quote is not closed");
    return read_words(loader, value, member, error);
}

static bool read_hook(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key hook_keys[] = {
        {"command", read_command, offsetof(Settings, submit_hook)},
        {"timeout", read_period, offsetof(Settings, submit_hook_timeout)},
        {0},
    };
    Settings *settings = member;
    if (value->kind == YAML_MAP ? !read_keys(loader, value, SECTIONS({hook_keys, settings}), error)
                                : !read_command(loader, value, &settings->submit_hook, error))
        return false;
    return (settings->submit_hook && settings->submit_hook[0]) ||
           fail(error, ROTA_ERROR_INVALID, "it needs a 'command'");
}

static bool read_history(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key history_keys[] = {
        {"age", read_time_bound, offsetof(Settings, history_age)},
        {"count", read_bound, offsetof(Settings, history_count)},
        {0},
    };
    return read_keys(loader, value, SECTIONS({history_keys, member}), error);
}

/* ---- The file ---- */

static const Key site_keys[] = {
    {"resources", read_cluster_counters, 0},
    {"nodes", read_nodes, 0},
    {"queues", read_queues, 0},
    {"submit_rules", read_submit_rules, 0},
    {"users", read_owners, offsetof(Settings, user_quotas)},
    {"accounts", read_owners, offsetof(Settings, account_quotas)},
    {"shares", read_shares, 0},
    {"share_by", read_share_by, offsetof(Settings, share_by)},
    {"unknown_shares", read_weight, offsetof(Settings, unknown_shares)},
    {"usage", read_fixed_formula, offsetof(Settings, usage)},
    {"half_life", read_period, offsetof(Settings, half_life)},
    {"kill_grace", read_duration, offsetof(Settings, kill_grace)},
    {"launch_slack", read_duration, offsetof(Settings, launch_slack)},
    {"max_filler_time", read_duration, offsetof(Settings, max_filler_time)},
    {"submit_hook", read_hook, 0},
    {"admin_group", read_word, offsetof(Settings, admin_group)},
    {"allow_root", read_flag, offsetof(Settings, allow_root)},
    {"keep_history", read_history, 0},
    {.name = "http"},
    {0},
};

static bool apply_options(Settings *settings, const SettingsOptions *options, GError **error)
{
    const Policy *policy = options->preset ? policy_find(options->preset, error) : policy_default();
    if (!policy)
        return false;
    settings->policy = *policy;
    settings->shared = options->shared;
    if (options->machine) {
        settings->kill_grace = 10 * SECOND;
        settings->launch_slack = SECOND;
    }
    return true;
}

static bool read_file(Loader *loader, const YamlNode *root, GError **error)
{
    Settings *settings = loader->settings;
    loader->queue_defaults = *settings_queue(settings, NULL);
    if (!read_keys(loader, root,
                   SECTIONS({policy_keys, &settings->policy}, {job_keys, &loader->queue_defaults},
                            {quota_keys, &settings->quota}, {site_keys, settings}),
                   error))
        return blame(loader, root->place, error);
    warn_of_overrides(loader, root, policy_keys + 1);
    warn_of_unused_default(loader, root, &loader->queue_defaults);

    const YamlNode *queues = yaml_lookup(root, "queues");
    if (!queues || queues->count == 0) {
        g_array_set_size(settings->queues, 0);
        add_queue(loader, loader->queue_defaults.name);
    }
    if (settings->nodes->len == 0 && loader->options->machine) {
        NodeSpec local = *loader->options->machine;
        local.name = LOCAL_NODE;
        g_array_append_val(settings->nodes, local);
    }
    return true;
}

Settings *settings_parse(const char *path, const char *text, size_t length,
                         const SettingsOptions *options, GPtrArray *warnings, GError **error)
{
    const SettingsOptions plain = {0};
    g_autoptr(Settings) settings = settings_new();
    Loader loader = {.path = path,
                     .options = options ? options : &plain,
                     .warnings = warnings,
                     .settings = settings};
    if (!apply_options(settings, loader.options, error))
        return NULL;
    Place fault = {1, 1};
    g_autoptr(YamlTree) tree = yaml_tree_parse(text, length, &fault, error);
    loader.tree = tree;
    bool sound =
        tree ? read_file(&loader, yaml_tree_root(tree), error) : blame(&loader, fault, error);
    return sound ? g_steal_pointer(&settings) : NULL;
}

Settings *settings_load(const char *path, const SettingsOptions *options, GPtrArray *warnings,
                        GError **error)
{
    g_autoptr(GString) text =
        path ? user_file_read(path, SETTINGS_SIZE_MAX, error) : g_string_new(NULL);
    return text ? settings_parse(path, text->str, text->len, options, warnings, error) : NULL;
}
