/* The key `submit_rules`. A value to set is an expression, or a plain value that becomes one. */
#include "formats/settings_keys.h"

#include "model/keywords.h"

#include <string.h>

static bool is_plain_word(const char *text)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-";
    return !text[strspn(text, allowed)] && !g_strv_contains(fixed_keyword_names, text);
}

static bool compile_word(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    g_autoptr(GString) literal = g_string_new(value->text);
    g_string_replace(literal, "\\", "\\\\", 0);
    g_string_replace(literal, "\"", "\\\"", 0);
    g_string_append_c(g_string_prepend_c(literal, '"'), '"');
    return value_formula(loader, value, literal->str, fixed_keyword_names, member, error);
}

static bool read_queue(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    if (!expect_text(value, error))
        return false;
    if (!is_plain_word(value->text) && !settings_queue(loader->settings, value->text))
        return read_fixed_formula(loader, value, member, error);
    return settings_find_queue(loader->settings, value->text, error) &&
           compile_word(loader, value, member, error);
}

static bool read_account(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return is_plain_word(value->text) ? compile_word(loader, value, member, error)
                                      : read_fixed_formula(loader, value, member, error);
}

/* What holds only digits and letters and begins with a digit is meant as an amount, with a unit. */
static bool read_amount(Loader *loader, const YamlNode *value, KeyReader *read, double unit,
                        void *member, GError **error)
{
    int64_t amount;
    bool is_amount = g_ascii_isdigit(*value->text) && is_plain_word(value->text);
    if (!read(loader, value, &amount, is_amount ? error : nullptr))
        return !is_amount && read_fixed_formula(loader, value, member, error);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(text, sizeof text, (double)amount / unit);
    return value_formula(loader, value, text, fixed_keyword_names, member, error);
}

static bool read_time(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_amount(loader, value, read_period, SECOND, member, error);
}

static bool read_mem(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    return read_amount(loader, value, read_size, 1024, member, error);
}

static bool read_set(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    static KeyReader *const readers[RULE_TARGET_COUNT] = {
        [RULE_QUEUE] = read_queue,
        [RULE_ACCOUNT] = read_account,
        [RULE_TIME] = read_time,
        [RULE_MEM] = read_mem,
    };
    Key keys[RULE_TARGET_COUNT + 1] = {{}};
    for (size_t target = 0; target < RULE_TARGET_COUNT; target++)
        keys[target] =
            (Key){rule_target_names[target], readers[target] ? readers[target] : read_fixed_formula,
                  target * sizeof(Formula *)};
    return read_keys(loader, value, SECTIONS({keys, member}), error);
}

static bool read_message(Loader *loader, const YamlNode *value, void *member, GError **error)
{
    char *message = g_string_chunk_insert(loader->settings->strings, value->text);
    *(const char **)member = g_strstrip(message);
    return (*message && expect_text(value, nullptr)) ||
           fail(error, ROTA_ERROR_INVALID, "expected the message that the user will see");
}

static const Key rule_keys[] = {
    {"if", read_fixed_formula, offsetof(SubmitRule, condition)},
    {"refuse", read_message, offsetof(SubmitRule, refusal)},
    {"set", read_set, offsetof(SubmitRule, set)},
    {},
};

static bool read_rule(Loader *loader, const YamlNode *item, void *rules, GError **error)
{
    enum { RULES_MAX = 1000 };
    SubmitRule rule = {};
    if (((GArray *)rules)->len == RULES_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "too many rules: the most is %d", RULES_MAX);
    if (!read_keys(loader, item, SECTIONS({rule_keys, &rule}), error))
        return false;
    const YamlNode *set = yaml_lookup(item, "set");
    if ((rule.refusal != nullptr) == (set && set->count > 0))
        return fail(error, ROTA_ERROR_INVALID, "a rule needs either 'refuse' or 'set'");
    g_array_append_val(rules, rule);
    return true;
}

bool read_submit_rules(Loader *loader, const YamlNode *value, void *settings, GError **error)
{
    return read_items(loader, value, read_rule, ((Settings *)settings)->submit_rules, error);
}
