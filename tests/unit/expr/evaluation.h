/* evaluation.h - from the text of an expression to the text of its value. */
#pragma once

#include "expr/expr.h"

/* The ads may be null. An evaluation that was given up gives its reason. */
static inline char *evaluate_text(const char *text, const char *my_text, const char *target_text)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(Ad) my = my_text ? ad_parse(my_text, &error) : nullptr;
    g_assert_no_error(error);
    g_autoptr(Ad) target = target_text ? ad_parse(target_text, &error) : nullptr;
    g_assert_no_error(error);
    g_autoptr(Expr) expr = expr_parse(text, nullptr, &error);
    g_assert_no_error(error);

    g_autoptr(Evaluator) evaluator = evaluator_new();
    Value value = expr_evaluate(evaluator, expr, my, target);
    if (!evaluator_failure(evaluator))
        return value_to_text(value);
    g_assert_cmpint(value.type, ==, VALUE_ERROR);
    return g_strdup(evaluator_failure(evaluator));
}

static inline void assert_gives(const char *text, const char *my, const char *target,
                                const char *expected)
{
    g_autofree char *result = evaluate_text(text, my, target);
    if (!g_str_equal(result, expected))
        g_error("%.200s gave %.200s, not %s", text, result, expected);
}
