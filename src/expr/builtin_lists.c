/* Builtins that look through lists. */
#include "expr/builtin.h"

#include "expr/operators.h"

Value builtin_size(const Call *call)
{
    Value value = call->args[0];
    if (value.type == VALUE_AD)
        return value_integer(value.scope->ad->count);
    bool has_length = value.type == VALUE_STRING || value.type == VALUE_LIST;
    return has_length ? value_integer(value.length) : value_error();
}

Value builtin_member(const Call *call)
{
    Value wanted = call->args[0], list = call->args[1];
    if (list.type == VALUE_UNDEFINED)
        return list;
    if (list.type != VALUE_LIST || wanted.type == VALUE_LIST || wanted.type == VALUE_AD ||
        (wanted.type == VALUE_ERROR && call->variant == SYMBOL_EQUAL))
        return value_error();
    for (size_t i = 0; i < list.length; i++)
        if (value_is_true(operate_comparison(call->variant, list.items[i], wanted)))
            return value_boolean(true);
    return value_boolean(false);
}

/* SYMBOL_COUNT if there is none. */
static Symbol comparison_spelt(const char *text)
{
    if (g_str_equal(text, "is"))
        return SYMBOL_IS;
    if (g_str_equal(text, "isnt"))
        return SYMBOL_ISNT;
    Symbol symbol = 0;
    while (symbol < SYMBOL_COUNT && !(symbols[symbol].node == NODE_COMPARISON &&
                                      g_str_equal(text, symbols[symbol].spelling)))
        symbol++;
    return symbol;
}

/* The variant is true if every item must pass, and false if one will do. */
Value builtin_compare_each(const Call *call)
{
    Value spelling = call->args[0], list = call->args[1];
    if (spelling.type == VALUE_UNDEFINED)
        return spelling;
    Symbol symbol = spelling.type == VALUE_STRING ? comparison_spelt(spelling.text) : SYMBOL_COUNT;
    if (symbol == SYMBOL_COUNT)
        return value_error();
    if (list.type != VALUE_LIST)
        return list.type == VALUE_UNDEFINED ? list : value_error();
    for (size_t i = 0; i < list.length; i++) {
        Value result = operate_comparison(symbol, list.items[i], call->args[2]);
        if (result.type == VALUE_ERROR)
            return result;
        if (result.type == VALUE_UNDEFINED)
            return value_boolean(false);
        if (result.integer != call->variant)
            return result;
    }
    return value_boolean(call->variant);
}

/* A reference to an attribute stands for that attribute's expression, not for its value. */
static const Expr *expression_to_apply(const Call *call)
{
    const Expr *expr = call->expr->operands[0];
    if (expr->kind != NODE_NAME && expr->kind != NODE_MY_NAME && expr->kind != NODE_TARGET_NAME)
        return expr;
    const Scope *scope = call->scope;
    const Expr *found = evaluator_resolve(call->evaluator, expr, &scope);
    return found ? found : expr;
}

/* The variant is true to count the results that are true, and false to list them all. */
Value builtin_each_context(const Call *call)
{
    Value ads = evaluate(call->evaluator, call->expr->operands[1], call->scope);
    if (ads.type == VALUE_UNDEFINED)
        return call->variant ? value_integer(0) : ads;
    if (ads.type != VALUE_LIST)
        return value_error();
    Value *results = evaluator_take(call->evaluator, ads.length * sizeof *results);
    if (!results)
        return value_error();

    const Expr *expr = expression_to_apply(call);
    int64_t matches = 0;
    for (size_t i = 0; i < ads.length; i++) {
        Value ad = ads.items[i];
        if (ad.type == VALUE_AD)
            results[i] = evaluate_tree(call->evaluator, expr, ad.scope);
        else
            results[i] = ad.type == VALUE_UNDEFINED ? ad : value_error();
        matches += value_is_true(results[i]);
    }
    return call->variant ? value_integer(matches) : value_list(results, ads.length);
}
