/* operators.h - what the operators make of values. Private to this folder.
 *
 * They are inline because they are most of the work of a match. Integers wrap on overflow.
 */
#pragma once

#include "expr/symbol.h"
#include "expr/value.h"

#include <glib.h>
#include <math.h>

/* The result for operands of the wrong type: error comes before undefined, and that before the
 * mismatch. */
static inline Value operate_mismatch(Value a, Value b)
{
    bool undefined = a.type == VALUE_UNDEFINED || b.type == VALUE_UNDEFINED;
    bool error = a.type == VALUE_ERROR || b.type == VALUE_ERROR;
    return undefined && !error ? value_undefined() : value_error();
}

/* A boolean, undefined or error. */
static inline Value operate_truth(Value value)
{
    if (G_LIKELY(value.type <= VALUE_BOOLEAN))
        return value;
    return value_is_number(value) ? value_boolean(value_is_true(value)) : value_error();
}

static inline Value operate_on_integers(Symbol symbol, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (symbol) {
    case SYMBOL_PLUS:
        return value_integer((int64_t)(x + y));
    case SYMBOL_MINUS:
        return value_integer((int64_t)(x - y));
    case SYMBOL_TIMES:
        return value_integer((int64_t)(x * y));
    case SYMBOL_DIVIDE: /* the processor traps on INT64_MIN / -1 */
        return b == 0 ? value_error() : value_integer(b == -1 ? (int64_t)-x : a / b);
    case SYMBOL_REMAINDER:
        return b == 0 ? value_error() : value_integer(b == -1 ? 0 : a % b);
    case SYMBOL_BIT_OR:
        return value_integer(a | b);
    case SYMBOL_BIT_XOR:
        return value_integer(a ^ b);
    case SYMBOL_BIT_AND:
        return value_integer(a & b);
    case SYMBOL_SHIFT_LEFT:
        return value_integer((int64_t)(x << (y % 64)));
    case SYMBOL_SHIFT_RIGHT:
        return value_integer(a >> (a < 0 ? CLAMP(b, 0, 63) : b & 63));
    default:
        return value_integer((int64_t)(x >> (y % 64)));
    }
}

static inline double operate_on_reals(Symbol symbol, double a, double b)
{
    switch (symbol) {
    case SYMBOL_PLUS:
        return a + b;
    case SYMBOL_MINUS:
        return a - b;
    case SYMBOL_TIMES:
        return a * b;
    case SYMBOL_DIVIDE:
        return a / b;
    case SYMBOL_FLOOR_DIVIDE:
        return floor(a / b);
    case SYMBOL_POWER:
        return pow(a, b);
    default: { /* as in PBS, a remainder has the sign of the divisor */
        double rest = fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    }
}

/* In a formula, whatever is not finite is an error, so that max() cannot hide a division by 0. */
static inline Value formula_real(double real)
{
    return isfinite(real) ? value_real(real) : value_error();
}

static inline Value operate_arithmetic(Dialect dialect, Symbol symbol, Value a, Value b)
{
    if (!value_is_number(a) || !value_is_number(b))
        return operate_mismatch(a, b);
    if (dialect == DIALECT_FORMULA)
        return formula_real(operate_on_reals(symbol, value_number(a), value_number(b)));
    if (a.type != VALUE_REAL && b.type != VALUE_REAL)
        return operate_on_integers(symbol, a.integer, b.integer);
    if (symbol == SYMBOL_REMAINDER)
        return value_error();
    double result = operate_on_reals(symbol, value_number(a), value_number(b));
    return result == INFINITY ? value_error() : value_real(result);
}

static inline Value operate_bitwise(Symbol symbol, Value a, Value b)
{
    if (a.type != VALUE_INTEGER || b.type != VALUE_INTEGER)
        return operate_mismatch(a, b);
    return operate_on_integers(symbol, a.integer, b.integer);
}

static inline Value operate_unary(Dialect dialect, Symbol symbol, Value value)
{
    if (symbol == SYMBOL_NOT) {
        value = operate_truth(value);
        return value.type == VALUE_BOOLEAN ? value_boolean(!value.integer) : value;
    }
    if (symbol == SYMBOL_BIT_NOT)
        return operate_bitwise(SYMBOL_BIT_XOR, value, value_integer(-1));
    if (value.type == VALUE_REAL)
        return symbol == SYMBOL_MINUS ? value_real(-value.real) : value;
    if (value.type == VALUE_BOOLEAN && dialect == DIALECT_CLASSAD)
        return value_error();
    return operate_arithmetic(dialect, symbol, value_integer(0), value);
}

/* `same` is what to give if they are identical. */
static inline Value operate_identity(Value a, Value b, bool same)
{
    if (a.type != b.type)
        return value_boolean(!same);
    if (a.type == VALUE_LIST || a.type == VALUE_AD)
        return value_error();
    if (a.type == VALUE_STRING)
        return value_boolean((strcmp(a.text, b.text) == 0) == same);
    if (a.type == VALUE_REAL)
        return value_boolean((a.real == b.real) == same);
    return value_boolean((!value_is_number(a) || a.integer == b.integer) == same);
}

static inline Value operate_comparison(Symbol symbol, Value a, Value b)
{
    enum { UNORDERED = 1, BELOW = 2, SAME = 4, ABOVE = 8 };
    static const uint8_t accepted[] = {
        [SYMBOL_EQUAL] = SAME,    [SYMBOL_UNEQUAL] = BELOW | ABOVE | UNORDERED,
        [SYMBOL_LESS] = BELOW,    [SYMBOL_AT_MOST] = BELOW | SAME,
        [SYMBOL_GREATER] = ABOVE, [SYMBOL_AT_LEAST] = ABOVE | SAME,
    };
    if (symbol == SYMBOL_IS || symbol == SYMBOL_ISNT)
        return operate_identity(a, b, symbol == SYMBOL_IS);

    int order;
    if (a.type == VALUE_STRING && b.type == VALUE_STRING) {
        int sign = g_ascii_strcasecmp(a.text, b.text);
        order = sign < 0 ? BELOW : sign > 0 ? ABOVE : SAME;
    } else if (!value_is_number(a) || !value_is_number(b)) {
        return operate_mismatch(a, b);
    } else if (a.type != VALUE_REAL && b.type != VALUE_REAL) {
        order = a.integer < b.integer ? BELOW : a.integer > b.integer ? ABOVE : SAME;
    } else {
        double x = value_number(a), y = value_number(b);
        order = x < y ? BELOW : x > y ? ABOVE : x == y ? SAME : UNORDERED;
    }
    return value_boolean(accepted[symbol] & order);
}

/* The integer that a real stands for, if it is whole; any other value as it is. */
static inline Value operate_narrow(Value value)
{
    bool whole = value.type == VALUE_REAL && fabs(value.real) <= 0x1p53 &&
                 value.real == (double)(int64_t)value.real;
    return whole ? value_integer((int64_t)value.real) : value;
}
