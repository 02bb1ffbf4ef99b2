#include "model/admission.h"

#include "model/keywords.h"
#include "model/match.h"
#include "model/node_kinds.h"
#include "model/request_fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdckdint.h>

struct Admission {
    Settings *settings;
    NodeKinds *kinds;
    Matchmaker *matchmaker;
    GStringChunk *accounts; /* those that rules have named */
    bool has_quotas;        /* for users or accounts */
};

Admission *admission_new(Settings *settings)
{
    Admission *admission = g_new(Admission, 1);
    *admission = (Admission){
        .settings = settings_ref(settings),
        .kinds = node_kinds_new(settings),
        .matchmaker = matchmaker_new(settings),
        .accounts = g_string_chunk_new(64),
        .has_quotas = g_hash_table_size(settings->user_quotas) > 0 ||
                      g_hash_table_size(settings->account_quotas) > 0,
    };
    return admission;
}

void admission_free(Admission *admission)
{
    if (!admission)
        return;
    g_string_chunk_free(admission->accounts);
    matchmaker_free(admission->matchmaker);
    node_kinds_free(admission->kinds);
    settings_unref(admission->settings);
    g_free(admission);
}

/* Points the shape at the settings' own copy of the name. */
static const QueueSpec *enter_queue(const Settings *settings, Shape *shape, const char *name,
                                    GError **error)
{
    const QueueSpec *queue = settings_find_queue(settings, name, error);
    if (queue)
        shape->queue = queue->name;
    return queue;
}

/* ---- Submit rules ---- */

static bool set_name(Admission *admission, Shape *shape, RuleTarget target, const char *name,
                     GError **error)
{
    if (!name)
        return fail(error, ROTA_ERROR_REFUSED, "the result is not a string");
    if (target == RULE_QUEUE)
        return enter_queue(admission->settings, shape, name, error) != nullptr;
    if (*name && !word_check(name, error))
        return false;
    shape->account = *name ? g_string_chunk_insert_const(admission->accounts, name) : nullptr;
    return true;
}

/* Goes through a request's field, which knows the range. */
static bool set_amount(Shape *shape, RuleTarget target, double value, GError **error)
{
    static const struct {
        Field field;
        double unit;
    } amounts[RULE_TARGET_COUNT] = {
        [RULE_TIME] = {FIELD_TIME, SECOND}, [RULE_CPUS] = {FIELD_CPUS, 1},
        [RULE_MEM] = {FIELD_MEM, 1024},     [RULE_GPUS] = {FIELD_GPUS, 1},
        [RULE_NODES] = {FIELD_NODES, 1},    [RULE_PRIORITY] = {FIELD_PRIORITY, 1},
    };
    if (isnan(value))
        return fail(error, ROTA_ERROR_REFUSED, "the result is not a number");
    double rounded = round(value * amounts[target].unit);
    /* As `walltime` reads 0 for a job with no limit, `walltime * 2` leaves it with none. */
    int64_t amount =
        target == RULE_TIME && rounded == 0 ? NO_LIMIT : (int64_t)CLAMP(rounded, -0x1p62, 0x1p62);
    Request scratch = {.shape = *shape};
    if (!field_set_number(&scratch, amounts[target].field, amount, error))
        return false;
    *shape = scratch.shape;
    return true;
}

static int64_t amount_of(const Shape *shape, RuleTarget target)
{
    return (int64_t[RULE_TARGET_COUNT]){
        [RULE_TIME] = shape->limit, [RULE_CPUS] = shape->cpus,   [RULE_MEM] = shape->mem,
        [RULE_GPUS] = shape->gpus,  [RULE_NODES] = shape->nodes, [RULE_PRIORITY] = shape->priority,
    }[target];
}

/* An edit must not add the same 10 to a priority again. `before` is the job until the edit. */
static bool was_set_already(const Settings *settings, const SubmitRule *rule, RuleTarget target,
                            const Shape *shape, const FormulaInput *inputs, const Shape *before)
{
    const QueueSpec *queue = before ? settings_queue(settings, before->queue) : nullptr;
    if (!queue || amount_of(shape, target) != amount_of(before, target))
        return false;
    FormulaInput earlier[KEYWORD_FIXED_COUNT];
    keywords_fill(earlier, before, queue->priority);
    return (!rule->condition || fabs(formula_number(rule->condition, earlier)) > 0) &&
           formula_number(rule->set[target], earlier) == formula_number(rule->set[target], inputs);
}

static bool set_fields(Admission *admission, const SubmitRule *rule, const FormulaInput *inputs,
                       Shape *shape, const Shape *before, GError **error)
{
    for (RuleTarget target = 0; target < RULE_TARGET_COUNT; target++) {
        const Formula *value = rule->set[target];
        bool is_name = target == RULE_QUEUE || target == RULE_ACCOUNT;
        if (!value ||
            (!is_name && was_set_already(admission->settings, rule, target, shape, inputs, before)))
            continue;
        g_autofree char *name = is_name ? formula_string(value, inputs) : nullptr;
        if (is_name ? !set_name(admission, shape, target, name, error)
                    : !set_amount(shape, target, formula_number(value, inputs), error)) {
            g_prefix_error(error, "a submit rule cannot set %s to '%s' for this job: ",
                           rule_target_names[target], formula_source(value));
            return false;
        }
    }
    return true;
}

/* Each rule sees the job as the rules before it left it. */
static bool run_rules(Admission *admission, Shape *shape, const Shape *before, GError **error)
{
    const Settings *settings = admission->settings;
    for (guint i = 0; i < settings->submit_rules->len; i++) {
        const SubmitRule *rule = &g_array_index(settings->submit_rules, SubmitRule, i);
        FormulaInput inputs[KEYWORD_FIXED_COUNT];
        keywords_fill(inputs, shape, settings_queue(settings, shape->queue)->priority);
        double holds = rule->condition ? formula_number(rule->condition, inputs) : 1;
        /* A rule that cannot be worked out must not let through what it is there to stop. */
        if (isnan(holds))
            return fail(error, ROTA_ERROR_REFUSED,
                        "the submit rule '%s' is neither true nor false for this job: tell the "
                        "administrator",
                        formula_source(rule->condition));
        if (holds != 0 && rule->refusal)
            return fail(error, ROTA_ERROR_REFUSED, "%s", rule->refusal);
        if (holds != 0 && !set_fields(admission, rule, inputs, shape, before, error))
            return false;
    }
    return true;
}

/* ---- The queue's rules ---- */

static const QueueSpec *parent_of(const Settings *settings, const QueueSpec *queue)
{
    return queue->parent >= 0 ? &g_array_index(settings->queues, QueueSpec, queue->parent)
                              : nullptr;
}

static bool access_check(const QueueSpec *queue, const char *user, const char *const *groups,
                         GError **error)
{
    if (!queue->allowed)
        return true;
    for (char **entry = queue->allowed; *entry; entry++)
        if (**entry == '@' ? groups && g_strv_contains(groups, *entry + 1)
                           : g_str_equal(*entry, user))
            return true;
    g_autofree char *list = g_strjoinv(", ", queue->allowed);
    return fail(error, ROTA_ERROR_DENIED,
                "%s may not submit to queue '%s', which is open to %.200s", user, queue->name,
                *list ? list : "nobody");
}

static bool settle_time(const QueueSpec *queue, Shape *shape, GError **error)
{
    if (shape->limit == NO_LIMIT && queue->require_time)
        return fail(error, ROTA_ERROR_REFUSED,
                    "queue '%s' needs a time limit on every job: add one, such as --time 1h",
                    queue->name);
    if (shape->limit == NO_LIMIT)
        shape->limit = MIN(queue->default_time, queue->max_time);
    return shape->limit <= queue->max_time ||
           fail(error, ROTA_ERROR_REFUSED, "the job asks for %s, and queue '%s' allows at most %s",
                duration_text(shape->limit).text, queue->name, duration_text(queue->max_time).text);
}

/* A bound on a job's totals, and whose it is. */
typedef struct {
    int64_t cpus, mem, gpus;
    const char *owner; /* with the name after it */
    const char *name;
} Ceiling;

enum { CEILINGS_MAX = 5 + QUEUE_DEPTH_MAX };

static size_t add_quota(Ceiling *ceiling, const Quota *quota, const char *owner, const char *name)
{
    if (!quota || (quota->max_cpus & quota->max_mem & quota->max_gpus) == NO_LIMIT)
        return 0;
    *ceiling = (Ceiling){quota->max_cpus, quota->max_mem, quota->max_gpus, owner, name};
    return 1;
}

static size_t find_ceilings(const Admission *admission, const QueueSpec *queue, const Shape *shape,
                            Ceiling found[CEILINGS_MAX])
{
    const Settings *settings = admission->settings;
    Quota one_job = {.max_cpus = queue->max_job_cpus,
                     .max_mem = queue->max_job_mem,
                     .max_gpus = queue->max_job_gpus};
    size_t count = add_quota(found, &one_job, "the most for one job in queue ", queue->name);
    for (const QueueSpec *over = queue; over; over = parent_of(settings, over))
        count += add_quota(found + count, &over->quota, "the quota of queue ", over->name);
    count +=
        add_quota(found + count, &queue->user_quota, "each user's quota in queue ", queue->name);
    count += add_quota(found + count, &settings->quota, "the quota of all jobs together", "");
    if (!admission->has_quotas)
        return count;
    count += add_quota(found + count, settings_quota(settings->user_quotas, shape->user),
                       "the quota of user ", shape->user);
    if (shape->account)
        count += add_quota(found + count, settings_quota(settings->account_quotas, shape->account),
                           "the quota of account ", shape->account);
    return count;
}

static bool total_check(const Shape *shape, int64_t on_each, int64_t most, const char *unit,
                        const Ceiling *ceiling, GError **error)
{
    if (on_each <= most / shape->nodes)
        return true;
    int64_t total;
    if (ckd_mul(&total, on_each, shape->nodes))
        total = INT64_MAX;
    Figures figures = figures_text(total, most, unit);
    return fail(error, ROTA_ERROR_REFUSED, "the job asks for %s in all, and %s%s is %s",
                figures.asked.text, ceiling->owner, ceiling->name, figures.most.text);
}

/* A default never takes a job over a ceiling. */
static int64_t default_mem(const Admission *admission, const QueueSpec *queue, const Shape *shape,
                           const Ceiling *ceilings, size_t count)
{
    int64_t mem = queue->default_mem;
    if (mem == NO_LIMIT)
        mem = admission->settings->shared ? node_kinds_fair_mem(admission->kinds, shape) : 0;
    for (size_t i = 0; i < count; i++)
        mem = MIN(mem, ceilings[i].mem / shape->nodes);
    return mem;
}

static bool settle_size(const Admission *admission, const QueueSpec *queue, Shape *shape,
                        GError **error)
{
    Ceiling ceilings[CEILINGS_MAX];
    size_t count = find_ceilings(admission, queue, shape, ceilings);
    if (shape->mem == 0)
        shape->mem = default_mem(admission, queue, shape, ceilings, count);
    if (shape->nodes > queue->max_job_nodes)
        return fail(error, ROTA_ERROR_REFUSED,
                    "the job asks for %" PRId32 " nodes, and queue '%s' allows at most %" PRId64,
                    shape->nodes, queue->name, queue->max_job_nodes);
    for (const Ceiling *ceiling = ceilings; ceiling < ceilings + count; ceiling++)
        if (!total_check(shape, shape->cpus, ceiling->cpus, "cpu", ceiling, error) ||
            !total_check(shape, shape->mem, ceiling->mem, nullptr, ceiling, error) ||
            !total_check(shape, shape->gpus, ceiling->gpus, "GPU", ceiling, error))
            return false;
    return true;
}

static bool admit(Admission *admission, Shape *shape, const Shape *before,
                  const char *const *groups, GError **error)
{
    const Settings *settings = admission->settings;
    if (shape->gpu_mem > 0 && shape->gpus == 0)
        shape->gpus = 1;
    const QueueSpec *queue = enter_queue(settings, shape, shape->queue, error);
    if (!queue || !run_rules(admission, shape, before, error))
        return false;
    if (shape->gpus == 0)
        shape->gpu_mem = 0;
    if (shape->queue != queue->name)
        queue = settings_queue(settings, shape->queue);
    g_assert(queue); /* a rule has entered it */
    if (shape->priority != 0 && policy_is_exact(&queue->policy))
        return fail(error, ROTA_ERROR_REFUSED,
                    "queue '%s' runs jobs in exactly the order they were submitted, so it takes no "
                    "--priority",
                    queue->name);
    for (const QueueSpec *over = queue; over; over = parent_of(settings, over))
        if (!access_check(over, shape->user, groups, error))
            return false;
    return settle_time(queue, shape, error) && settle_size(admission, queue, shape, error) &&
           node_kinds_fit(admission->kinds, shape, error) &&
           matchmaker_admits(admission->matchmaker, shape, error);
}

/* ---- Requests ---- */

static bool signal_check(WarningSignal warning, Duration limit, GError **error)
{
    if (warning.number == 0)
        return true;
    if (limit == NO_LIMIT)
        return fail(error, ROTA_ERROR_REFUSED,
                    "--signal comes before the time limit, and the job has none: add --time");
    return warning.before < limit ||
           fail(error, ROTA_ERROR_REFUSED,
                "--signal would come %s before a limit of only %s, so before the job starts",
                duration_text(warning.before).text, duration_text(limit).text);
}

bool admit_shape(Admission *admission, Shape *shape, const char *const *groups, GError **error)
{
    return admit(admission, shape, nullptr, groups, error);
}

bool admit_request(Admission *admission, Request *request, const char *const *groups,
                   GError **error)
{
    return admit_edit(admission, request, nullptr, groups, error);
}

bool admit_edit(Admission *admission, Request *request, const Shape *before,
                const char *const *groups, GError **error)
{
    /* Layers of counters can add up to too many, and leave amounts of 0. */
    Counter counters[COUNTERS_MAX];
    Shape shape = request->shape;
    shape.counters = counters;
    shape.counter_count = 0;
    for (int32_t i = 0; i < request->shape.counter_count; i++) {
        if (request->shape.counters[i].amount == 0)
            continue;
        if (shape.counter_count == COUNTERS_MAX)
            return fail(error, ROTA_ERROR_REFUSED, "a job may ask for at most %d kinds of resource",
                        COUNTERS_MAX);
        counters[shape.counter_count++] = request->shape.counters[i];
    }
    if (!request_check_shape(request, error) || !admit(admission, &shape, before, groups, error) ||
        !signal_check(request->signal, shape.limit, error))
        return false;
    request_set_shape(request, &shape);
    return true;
}
