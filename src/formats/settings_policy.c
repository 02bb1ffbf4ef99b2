/* The keys of policy and preemption, which stand at the top or in a queue. */
#include "formats/settings_keys.h"

#include "model/keywords.h"

#include <string.h>

static bool read_preset(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    const Policy *preset = expect_text(value, error) ? policy_find(value->text, error) : nullptr;
    bool overridden = loader->options->preset && member == &loader->settings->policy;
    if (preset && !overridden)
        *(Policy *)member = *preset;
    return preset != nullptr;
}

static bool read_depth(Loader *, const YamlNode *value, void *member, GError **error)
{
    int64_t depth = DEPTH_ALL;
    if (!value_is(value, "all") && !value_whole(value, 0, DEPTH_ALL, &depth, nullptr))
        return fail(error, ROTA_ERROR_INVALID, "expected a number of jobs, or 'all'");
    *(int32_t *)member = (int32_t)depth;
    return true;
}

static bool read_when_blocked(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static const char *const choices[] = {
        [BLOCKED_SKIP] = "skip", [BLOCKED_STOP] = "stop", nullptr};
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

static bool read_ground(Loader *, const YamlNode *value, void *member, GError **error)
{
    static const char *const choices[] = {"rank", "priority", "queue", nullptr};
    static const PreemptFor grounds[] = {PREEMPT_RANK, PREEMPT_PRIORITY, PREEMPT_QUEUE};
    int choice;
    if (!value_choice(value, choices, &choice, error))
        return false;
    *(uint32_t *)member |= grounds[choice];
    return true;
}

static bool read_grounds(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    bool is_on = false;
    *(uint32_t *)member = 0;
    if (value->kind == YAML_EMPTY || read_flag(loader, value, &is_on, nullptr) ||
        value_is(value, "none"))
        return (!is_on && value->kind != YAML_EMPTY) ||
               fail(error, ROTA_ERROR_INVALID,
                    "say for what, like [rank, priority, queue], or write false");
    return read_items(loader, value, read_ground, member, error);
}

const Key policy_keys[] = {
    {"policy", read_preset, 0},
    {"backfill_depth", read_depth, offsetof(Policy, backfill_depth)},
    {"promises", read_flag, offsetof(Policy, promises)},
    {"when_blocked", read_when_blocked, 0},
    {"formula", read_formula, 0},
    {"sort", read_sort, 0},
    {"max_starve", read_time_bound, offsetof(Policy, max_starve)},
    {"preempt", read_grounds, offsetof(Policy, preempt_for)},
    {},
};

/* Whoever names a preset to try expects to see just that. */
void warn_of_overrides(Loader *loader, const YamlNode *map, const Key *keys)
{
    for (const Key *key = keys; loader->options->preset && key->name; key++)
        if (yaml_lookup(map, key->name))
            warn_at(loader, yaml_lookup(map, key->name)->place,
                    "this '%s' still applies on top of the policy '%s'", key->name,
                    loader->options->preset);
}

/* ---- The terms of preemption ---- */

static bool read_when(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return value_formula(loader, value, value->text, displacing_keyword_names, member, error);
}

static bool read_timeout(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    *(Duration *)member = NO_LIMIT;
    return value_is(value, "none") || read_duration(loader, value, member, error);
}

static bool read_threshold(Loader *, const YamlNode *value, void *member, GError **error)
{
    return value_decimal(value, 0, 1, member, error);
}

static bool read_fate(Loader *, const YamlNode *value, void *member, GError **error)
{
    static const char *const choices[] = {[VICTIM_REQUEUE] = "requeue",
                                          [VICTIM_SUSPEND] = "suspend",
                                          [VICTIM_CANCEL] = "cancel",
                                          nullptr};
    int choice;
    bool sound = value_choice(value, choices, &choice, error);
    *(VictimFate *)member = (VictimFate)choice;
    return sound;
}

const Key preemption_keys[] = {
    {"preempt_when", read_when, offsetof(Preemption, when)},
    {"min_share_timeout", read_timeout, offsetof(Preemption, min_share_timeout)},
    {"fair_share_timeout", read_timeout, offsetof(Preemption, fair_share_timeout)},
    {"fair_share_threshold", read_threshold, offsetof(Preemption, fair_share_threshold)},
    {"preemptable", read_flag, offsetof(Preemption, preemptable)},
    {"when_preempted", read_fate, offsetof(Preemption, fate)},
    {"retirement", read_duration, offsetof(Preemption, retirement)},
    {"preempt_notice", read_duration, offsetof(Preemption, notice)},
    {},
};

/* ---- Terms that nothing heeds ---- */

static bool heeds_priority(const QueueSpec *queue)
{
    return queue->policy.preempt_for & PREEMPT_PRIORITY;
}

static bool has_minimum(const QueueSpec *queue)
{
    return queue->min[AMOUNT_CPUS] || queue->min[AMOUNT_MEM] || queue->min[AMOUNT_GPUS];
}

static bool heeds_fair_share(const QueueSpec *queue)
{
    return queue->preemption.fair_share_timeout != NO_LIMIT;
}

static bool preempts(const QueueSpec *queue)
{
    return queue->policy.preempt_for || heeds_fair_share(queue) ||
           queue->preemption.min_share_timeout != NO_LIMIT;
}

static bool boosts(const QueueSpec *queue)
{
    return queue->policy.order == ORDER_ENDTIME || queue->policy.order == ORDER_DEADLINE;
}

static bool any_queue(const Settings *settings, guint first, guint end,
                      bool (*has)(const QueueSpec *))
{
    for (guint i = first; i < MIN(end, settings->queues->len); i++)
        if (has(&g_array_index(settings->queues, QueueSpec, i)))
            return true;
    return false;
}

void warn_of_idle_terms(Loader *loader, const QueueScope *scope)
{
    static const struct {
        const char *key;
        bool (*is_heeded_by)(const QueueSpec *queue);
        bool by_any; /* of the site's queues, and not only those that the key stands over */
        const char *need;
    } terms[] = {
        {"preempt_when", heeds_priority, false, "'preempt' has 'priority'"},
        {"min_share_timeout", has_minimum, true, "a queue has min_cpus, min_mem or min_gpus"},
        {"fair_share_threshold", heeds_fair_share, false, "'fair_share_timeout' is set"},
        {"when_preempted", preempts, true, "something preempts"},
        {"retirement", preempts, true, "something preempts"},
        {"preempt_notice", preempts, true, "something preempts"},
        {"max_boost", boosts, true, "a policy is endtime or deadline"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        const YamlNode *given = yaml_lookup(scope->map, terms[i].key);
        guint first = terms[i].by_any ? 0 : scope->first,
              end = terms[i].by_any ? G_MAXUINT : scope->end;
        if (given && !any_queue(loader->settings, first, end, terms[i].is_heeded_by))
            warn_at(loader, given->place, "'%s' has no effect unless %s", terms[i].key,
                    terms[i].need);
    }
}
