/* rota eval - try out a ClassAd expression, with no daemon. */
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "expr/expr.h"
#include "formats/user_file.h"

#include <math.h>
#include <stdio.h>

static Ad *read_ad_file(const char *path, GError **error)
{
    g_autoptr(GString) text = user_file_read(path, EXPR_MAX_TEXT, error);
    if (!text)
        return nullptr;
    Ad *ad = nullptr;
    if (strlen(text->str) < text->len)
        set_error(error, ROTA_ERROR_INVALID, "it holds a NUL byte: save it as UTF-8 text");
    else
        ad = ad_parse(text->str, error);
    if (!ad)
        g_prefix_error(error, "%s: ", path);
    return ad;
}

/* Leaves `*ad` as it is if the option was not given. */
static bool read_ad(const Call *call, const char *option, Ad **ad, GError **error)
{
    const char *given = call_value(call, option);
    if (!given)
        return true;
    bool is_text = !*given || (strpbrk(given, "[=") && !g_file_test(given, G_FILE_TEST_EXISTS));
    *ad = is_text ? ad_parse(given, error) : read_ad_file(given, error);
    return *ad || (is_text && blame_usage(error, option));
}

static Expr *read_expression(const char *text, GError **error)
{
    size_t column;
    Expr *expr = expr_parse(text, &column, error);
    if (!expr) {
        g_prefix_error(error, "column %zu: ", column);
        blame_usage(error, nullptr);
    }
    return expr;
}

/* For what JSON has no form of. */
static json_t *as_expression(Value value)
{
    g_autofree char *text = value_to_text(value);
    return text_to_json(text);
}

static json_t *describe(Value value);

static json_t *value_to_json(Value value)
{
    switch (value.type) {
    case VALUE_BOOLEAN:
        return json_boolean(value.integer);
    case VALUE_INTEGER:
        return json_integer(value.integer);
    case VALUE_REAL:
        return isfinite(value.real) ? json_real(value.real) : as_expression(value);
    case VALUE_STRING:
        return text_to_json(value.text);
    case VALUE_LIST: {
        json_t *items = json_array();
        for (size_t i = 0; i < value.length; i++)
            json_array_append_new(items, describe(value.items[i]));
        return items;
    }
    case VALUE_AD:
        return as_expression(value);
    default:
        return json_null();
    }
}

static json_t *describe(Value value)
{
    return json_pack("{s:s, s:o}", "type", value_type_name(value.type), "value",
                     value_to_json(value));
}

static bool run_eval(Call *call, GError **error)
{
    g_autoptr(Expr) expr = read_expression(call->operands[0], error);
    g_autoptr(Ad) my = nullptr;
    g_autoptr(Ad) target = nullptr;
    if (!expr || !read_ad(call, "my", &my, error) || !read_ad(call, "target", &target, error))
        return false;

    g_autoptr(Evaluator) evaluator = evaluator_new();
    evaluator_set_time(evaluator, g_get_real_time() / G_USEC_PER_SEC);
    Value value = expr_evaluate(evaluator, expr, my, target);
    if (call_has(call, "json")) {
        print_json(describe(value));
    } else {
        g_autofree char *text = value_to_text(value);
        g_autofree char *printable = text_printable(text);
        puts(printable);
    }
    if (evaluator_failure(evaluator))
        say("%s", evaluator_failure(evaluator));
    return true;
}

const Command eval_command = {
    .name = "eval",
    .operands = "EXPR",
    .summary = "work out a ClassAd expression",
    .details =
        "An AD is text such as '[Cpus = 4; Arch = \"X86_64\"]', or a file that holds that or\n"
        "lines of Name = value; - is standard input.\n\n"
        "Example:\n"
        "  rota eval 'TARGET.Cpus >= Want' --my '[Want = 2]' --target '[Cpus = 4]'",
    .options =
        (const Option[]){
            {"my", 0, "AD", "the ad that holds the expression"},
            {"target", 0, "AD", "the ad that it is matched against"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .dashed_operands = true,
    .run = run_eval,
};
