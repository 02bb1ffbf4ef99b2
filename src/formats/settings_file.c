#include "formats/settings_file.h"

#include "formats/settings_keys.h"
#include "formats/user_file.h"

#include <string.h>

/* ---- Shares ---- */

/* The group whose members are being read. */
typedef struct {
    GHashTable *taken;
    int32_t index;
    int depth;
    double shares;
} Group;

static KeyReader read_members;

static bool read_member(Loader *loader, const char *name, const YamlNode *value, void *data,
                        GError **error)
{
    static const Key group_keys[] = {
        {"shares", read_weight, offsetof(Group, shares)},
        {"members", read_members, 0},
        {},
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

static bool read_shares(Loader *loader, const YamlNode *value, void *, GError **error)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    return read_members(loader, value, &(Group){.taken = taken}, error);
}

static bool read_share_by(Loader *, const YamlNode *value, void *member, GError **error)
{
    static const char *const choices[] = {[SHARE_BY_USER] = "user",
                                          [SHARE_BY_ACCOUNT] = "account",
                                          [SHARE_BY_QUEUE] = "queue",
                                          nullptr};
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
        return g_shell_parse_argv(value->text, nullptr, words, nullptr) ||
               fail(error, ROTA_ERROR_INVALID, "it is empty, or a quote is not closed");
    return read_words(loader, value, member, error);
}

static bool read_hook(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const Key hook_keys[] = {
        {"command", read_command, offsetof(Settings, submit_hook)},
        {"timeout", read_period, offsetof(Settings, submit_hook_timeout)},
        {},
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
        {},
    };
    return read_keys(loader, value, SECTIONS({history_keys, member}), error);
}

/* ---- The file ---- */

static const Key site_keys[] = {
    {"resources", read_cluster_counters, 0},
    {"nodes", read_nodes, 0},
    {"queues", read_queues, 0},
    {"submit_rules", read_submit_rules, 0},
    {"share_by", read_share_by, offsetof(Settings, share_by)},
    {"users", read_owners, offsetof(Settings, user_quotas)},
    {"accounts", read_owners, offsetof(Settings, account_quotas)},
    {"shares", read_shares, 0},
    {"unknown_shares", read_weight, offsetof(Settings, unknown_shares)},
    {"usage", read_fixed_formula, offsetof(Settings, usage)},
    {"half_life", read_period, offsetof(Settings, half_life)},
    {"max_boost", read_duration, offsetof(Settings, max_boost)},
    {"kill_grace", read_duration, offsetof(Settings, kill_grace)},
    {"launch_slack", read_duration, offsetof(Settings, launch_slack)},
    {"max_filler_time", read_duration, offsetof(Settings, max_filler_time)},
    {"submit_hook", read_hook, 0},
    {"admin_group", read_word, offsetof(Settings, admin_group)},
    {"allow_root", read_flag, offsetof(Settings, allow_root)},
    {"record_events", read_flag, offsetof(Settings, record_events)},
    {"keep_history", read_history, 0},
    {"cluster", read_cluster, 0},
    {"store", read_store, 0},
    {"aws", read_aws, offsetof(Settings, aws_images)},
    {"http", read_http, offsetof(Settings, http)},
    {},
};

static bool apply_options(Settings *settings, const SettingsOptions *options, GError **error)
{
    const Policy *policy = options->preset ? policy_find(options->preset, error) : policy_default();
    if (!policy)
        return false;
    settings->policy = *policy;
    settings->shared = options->shared;
    if (options->machine) {
        NodeSpec *machine = g_memdup2(options->machine, sizeof *machine);
        machine->attrs =
            machine->attrs ? g_string_chunk_insert(settings->strings, machine->attrs) : nullptr;
        g_ptr_array_add(settings->blocks, machine);
        settings->machine = machine;
        settings->kill_grace = 10 * SECOND;
        settings->launch_slack = SECOND;
    }
    return true;
}

static bool read_file(Loader *loader, const YamlNode *root, GError **error)
{
    Settings *settings = loader->settings;
    loader->queue_defaults = *settings_queue(settings, nullptr);
    if (!read_keys(loader, root,
                   SECTIONS({policy_keys, &settings->policy},
                            {preemption_keys, &settings->preemption},
                            {job_keys, &loader->queue_defaults}, {quota_keys, &settings->quota},
                            {site_keys, settings}),
                   error))
        return blame(loader, root->place, error);
    warn_of_overrides(loader, root, policy_keys + 1);
    warn_of_unused_default(loader, root, &loader->queue_defaults);

    if (!yaml_lookup(root, "queues"))
        read_queues(loader, &(YamlNode){.kind = YAML_EMPTY}, settings, nullptr);
    warn_of_idle_terms(loader, &(QueueScope){root, 0, settings->queues->len});
    for (guint i = 0; i < loader->scopes->len; i++)
        warn_of_idle_terms(loader, &g_array_index(loader->scopes, QueueScope, i));
    if (settings->nodes->len == 0 && loader->settings->machine) {
        NodeSpec local = *loader->settings->machine;
        local.name = LOCAL_NODE;
        g_array_append_val(settings->nodes, local);
    }
    return true;
}

Settings *settings_parse(const char *path, const char *text, size_t length,
                         const SettingsOptions *options, GPtrArray *warnings, GError **error)
{
    const SettingsOptions plain = {};
    g_autoptr(Settings) settings = settings_new();
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(QueueScope));
    Loader loader = {.path = path,
                     .options = options ? options : &plain,
                     .warnings = warnings,
                     .settings = settings,
                     .scopes = scopes};
    if (!apply_options(settings, loader.options, error))
        return nullptr;
    settings->source = g_string_chunk_insert_len(settings->strings, text, (gssize)length);
    Place fault = {1, 1};
    g_autoptr(YamlTree) tree = yaml_tree_parse(text, length, &fault, error);
    loader.tree = tree;
    bool sound =
        tree ? read_file(&loader, yaml_tree_root(tree), error) : blame(&loader, fault, error);
    return sound ? g_steal_pointer(&settings) : nullptr;
}

Settings *settings_load(const char *path, const SettingsOptions *options, GPtrArray *warnings,
                        GError **error)
{
    g_autoptr(GString) text =
        path ? user_file_read(path, SETTINGS_SIZE_MAX, error) : g_string_new(nullptr);
    return text ? settings_parse(path, text->str, text->len, options, warnings, error) : nullptr;
}
