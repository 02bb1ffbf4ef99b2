/* Builtins that make numbers. */
#include "expr/builtin.h"

#include "expr/operators.h"

/* A number, or the one that a string begins with, as a real; else error. */
static Value to_real(Value value)
{
    if (value_is_number(value))
        return value_real(value_number(value));
    if (value.type != VALUE_STRING)
        return value_error();
    char *end;
    double real = g_ascii_strtod(value.text, &end);
    return end == value.text ? value_error() : value_real(real);
}

Value builtin_real(const Call *call)
{
    return to_real(call->args[0]);
}

Value builtin_bool(const Call *call)
{
    Value value = call->args[0];
    if (value.type != VALUE_STRING)
        return operate_truth(value);
    if (g_ascii_strcasecmp(value.text, "true") == 0)
        return value_boolean(true);
    return g_ascii_strcasecmp(value.text, "false") == 0 ? value_boolean(false) : value_undefined();
}

Value builtin_round(const Call *call)
{
    static double (*const roundings[])(double) = {
        [ROUND_TO_ZERO] = trunc, [ROUND_DOWN] = floor, [ROUND_UP] = ceil, [ROUND_TO_EVEN] = rint};
    if (call->args[0].type == VALUE_INTEGER)
        return call->args[0];
    Value value = to_real(call->args[0]);
    if (value.type != VALUE_REAL)
        return value;
    double whole = roundings[call->variant](value.real);
    return whole >= -0x1p63 && whole < 0x1p63 ? value_integer((int64_t)whole) : value_error();
}

Value builtin_pow(const Call *call)
{
    Value base = call->args[0], exponent = call->args[1];
    if (base.type == VALUE_INTEGER && exponent.type == VALUE_INTEGER && exponent.integer >= 0) {
        uint64_t result = 1, square = (uint64_t)base.integer;
        for (int64_t bits = exponent.integer; bits > 0; bits /= 2, square *= square)
            result *= bits % 2 ? square : 1;
        return value_integer((int64_t)result);
    }
    base = to_real(base);
    exponent = to_real(exponent);
    if (base.type != VALUE_REAL || exponent.type != VALUE_REAL)
        return value_error();
    return value_real(pow(base.real, exponent.real));
}

static Value next_multiple(Value value, Value step)
{
    Value real = to_real(value), real_step = to_real(step);
    if (real.type != VALUE_REAL || real_step.type != VALUE_REAL)
        return value_error();
    if (real_step.real == 0)
        return value;
    if (value.type != VALUE_INTEGER || step.type != VALUE_INTEGER)
        return value_real(ceil(real.real / real_step.real) * real_step.real);
    uint64_t padded = (uint64_t)value.integer + (uint64_t)step.integer - 1;
    Value count = operate_on_integers(SYMBOL_DIVIDE, (int64_t)padded, step.integer);
    return operate_on_integers(SYMBOL_TIMES, count.integer, step.integer);
}

Value builtin_quantize(const Call *call)
{
    Value value = call->args[0], steps = call->args[1];
    if (steps.type != VALUE_LIST)
        return next_multiple(value, steps);
    Value real = to_real(value);
    if (real.type != VALUE_REAL)
        return real;
    for (size_t i = 0; i < steps.length; i++) {
        Value step = to_real(steps.items[i]);
        if (step.type != VALUE_REAL)
            return step;
        if (step.real >= real.real)
            return steps.items[i];
    }
    return steps.length ? next_multiple(value, steps.items[steps.length - 1]) : value;
}

Value builtin_math(const Call *call)
{
    static double (*const functions[])(double) = {
        [MATH_ABS] = fabs, [MATH_CEIL] = ceil, [MATH_EXP] = exp,     [MATH_FLOOR] = floor,
        [MATH_LOG] = log,  [MATH_LOG2] = log2, [MATH_LOG10] = log10, [MATH_SQRT] = sqrt,
    };
    if (!value_is_number(call->args[0]) || !value_is_number(call->args[call->count - 1]))
        return value_error();
    Value result = formula_real(functions[call->variant](value_number(call->args[0])));
    if (call->count == 1)
        return result;
    Value log_of_base = formula_real(log(value_number(call->args[1])));
    return operate_arithmetic(DIALECT_FORMULA, SYMBOL_DIVIDE, result, log_of_base);
}

static Value combine(int summary, Value a, Value b)
{
    if (summary == SUMMARY_SUM || summary == SUMMARY_AVG)
        return operate_arithmetic(DIALECT_CLASSAD, SYMBOL_PLUS, a, b);
    Symbol beats = summary == SUMMARY_MIN ? SYMBOL_LESS : SYMBOL_GREATER;
    Value best = value_is_true(operate_comparison(beats, b, a)) ? b : a;
    return a.type == VALUE_REAL || b.type == VALUE_REAL ? to_real(best) : best;
}

Value builtin_summarize(int summary, const Value *items, size_t count)
{
    Value result = value_undefined();
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (items[i].type == VALUE_UNDEFINED)
            continue;
        if (!value_is_number(items[i]))
            return value_error();
        result = used++ ? combine(summary, result, items[i]) : items[i];
    }
    if (used == 0)
        return summary == SUMMARY_SUM || summary == SUMMARY_AVG ? value_integer(0) : result;
    if (summary != SUMMARY_AVG)
        return result;
    return operate_arithmetic(DIALECT_CLASSAD, SYMBOL_DIVIDE, result, value_real((double)used));
}

Value builtin_summary(const Call *call)
{
    Value first = call->args[0];
    if (call->count == 1 && first.type == VALUE_LIST)
        return builtin_summarize(call->variant, first.items, first.length);
    return builtin_summarize(call->variant, call->args, call->count);
}
