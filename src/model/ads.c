#include "model/ads.h"

#include <string.h>

constexpr int64_t MEBIBYTE = INT64_C(1) << 20;

static bool size_check(const char *text, GError **error)
{
    return strlen(text) <= AD_TEXT_MAX ||
           fail(error, ROTA_ERROR_REFUSED, "it has %zu bytes, and the most is %s", strlen(text),
                size_text(AD_TEXT_MAX).text);
}

bool ads_check_expression(const char *text, GError **error)
{
    if (!size_check(text, error))
        return false;
    size_t column = 0;
    g_autoptr(Expr) expr = expr_parse(text, &column, error);
    if (!expr)
        g_prefix_error(error, "column %zu: ", column);
    return expr != nullptr;
}

static Ad *own_attributes(const char *attrs)
{
    Ad *ad = attrs ? ad_parse(attrs, nullptr) : nullptr;
    return ad ? ad : ad_new();
}

static bool is_expression(const char *value)
{
    if (*value && strchr("\"({[", *value))
        return true;
    return g_regex_match_simple("^(true|false|-?(0|[1-9][0-9]*)(\\.[0-9]+)?(e[-+]?[0-9]+)?)$",
                                value, G_REGEX_CASELESS, 0);
}

char *ads_add_attribute(const char *attrs, const char *name, const char *value, GError **error)
{
    bool is_name = g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", name, 0, 0);
    if (!is_name || g_ascii_strcasecmp(name, "Requirements") == 0 ||
        g_ascii_strcasecmp(name, "Rank") == 0) {
        set_error(error, ROTA_ERROR_INVALID, "'%s' cannot name an attribute: use %s", name,
                  is_name ? "require or rank" : "letters, digits and _");
        return nullptr;
    }
    g_autoptr(Ad) ad = own_attributes(attrs);
    if (!is_expression(value))
        ad_set(ad, name, value_string(value));
    else if (!ads_check_expression(value, error) ||
             !ad_set_expression(ad, name, value, nullptr, error))
        return nullptr;
    g_autofree char *text = ad_to_text(ad);
    g_autoptr(Ad) again = size_check(text, error) ? ad_parse(text, error) : nullptr;
    return again ? g_steal_pointer(&text) : nullptr;
}

typedef struct {
    const char *name;
    Value value;
} Fact;

static Value text_or_undefined(const char *text)
{
    return text ? value_string(text) : value_undefined();
}

static Value mebibytes_up(int64_t bytes)
{
    return value_integer((bytes + MEBIBYTE - 1) / MEBIBYTE);
}

/* A job has no Cpus, Memory or Gpus, so that those names alone always mean the node's. */
static GArray *job_facts(const Shape *shape)
{
    const Fact facts[] = {
        {"Owner", value_string(shape->user)},
        {"User", value_string(shape->user)},
        {"AcctGroup", text_or_undefined(shape->account)},
        {"Queue", text_or_undefined(shape->queue)},
        {"JobPrio", value_integer(shape->priority)},
        {"RequestCpus", value_integer(shape->cpus)},
        {"RequestMemory", mebibytes_up(shape->mem)},
        {"RequestGpus", value_integer(shape->gpus)},
        {"MachineCount", value_integer(shape->nodes)},
        {"AllowedExecuteDuration",
         shape->limit == NO_LIMIT ? value_undefined() : value_integer(shape->limit / SECOND)},
    };
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Fact)), facts, G_N_ELEMENTS(facts));
}

bool ads_check_job(const Shape *shape, GError **error)
{
    g_autoptr(Ad) own = own_attributes(shape->attrs);
    g_autoptr(GArray) facts = job_facts(shape);
    for (guint i = 0; i < facts->len; i++)
        if (ad_lookup(own, g_array_index(facts, Fact, i).name))
            return fail(error, ROTA_ERROR_REFUSED,
                        "the attribute %s is set by rota: choose another name for --attr",
                        g_array_index(facts, Fact, i).name);
    return true;
}

static void set_wishes(Ad *ad, const char *require, const char *rank)
{
    if (!ad_set_expression(ad, "Requirements", require ? require : "true", nullptr, nullptr))
        ad_set(ad, "Requirements", value_error());
    if (!ad_set_expression(ad, "Rank", rank ? rank : "0", nullptr, nullptr))
        ad_set(ad, "Rank", value_error());
}

Ad *ads_of_job(const Shape *shape)
{
    Ad *ad = own_attributes(shape->attrs);
    for (int32_t i = 0; i < shape->counter_count; i++) {
        g_autofree char *name = g_strconcat("Request", shape->counters[i].name, nullptr);
        ad_set(ad, name, value_integer(shape->counters[i].amount));
    }
    g_autoptr(GArray) facts = job_facts(shape);
    for (guint i = 0; i < facts->len; i++)
        ad_set(ad, g_array_index(facts, Fact, i).name, g_array_index(facts, Fact, i).value);
    set_wishes(ad, shape->require, shape->rank);
    return ad;
}

/* What the settings say of a node wins over what rota knows. */
static void set_default(Ad *ad, const char *name, Value value)
{
    if (!ad_lookup(ad, name))
        ad_set(ad, name, value);
}

Ad *ads_of_node(const NodeSpec *node)
{
    Value memory = node->mem == NO_LIMIT ? value_undefined() : value_integer(node->mem / MEBIBYTE);
    const Fact facts[] = {
        {"Name", value_string(node->name)},
        {"Machine", value_string(node->name)},
        {"OpSys", value_string("LINUX")},
        {"Cpus", value_integer(node->cpus)},
        {"TotalCpus", value_integer(node->cpus)},
        {"Memory", memory},
        {"TotalMemory", memory},
        {"Gpus", value_integer(node->gpus)},
        {"TotalGpus", value_integer(node->gpus)},
        {"GPUs_GlobalMemoryMb",
         node->gpu_mem > 0 ? value_integer(node->gpu_mem / MEBIBYTE) : value_undefined()},
    };
    Ad *ad = own_attributes(node->attrs);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        set_default(ad, facts[i].name, facts[i].value);
    for (int32_t i = 0; i < node->counter_count; i++)
        set_default(ad, node->counters[i].name, value_integer(node->counters[i].amount));
    set_wishes(ad, node->require, node->rank);
    return ad;
}
