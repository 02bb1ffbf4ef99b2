/* value.h - what a ClassAd expression evaluates to.
 *
 * A Value is two words, is passed by copy and owns nothing: its text or items belong to the
 * expression, ad or evaluator that they came from.
 */
#pragma once

#include <stdint.h>
#include <string.h>

typedef enum {
    VALUE_UNDEFINED,
    VALUE_ERROR,
    VALUE_BOOLEAN,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_AD,
} ValueType;

typedef struct Value {
    ValueType type;
    uint32_t length; /* bytes of a string, items of a list */
    union {
        int64_t integer; /* a boolean too, as 0 or 1 */
        double real;
        const char *text; /* ends with its only NUL */
        const struct Value *items;
        const struct Scope *scope; /* an ad, with those around it */
    };
} Value;

static inline Value value_undefined()
{
    return (Value){.type = VALUE_UNDEFINED};
}

static inline Value value_error()
{
    return (Value){.type = VALUE_ERROR};
}

static inline Value value_boolean(bool truth)
{
    return (Value){.type = VALUE_BOOLEAN, .integer = truth};
}

static inline Value value_integer(int64_t integer)
{
    return (Value){.type = VALUE_INTEGER, .integer = integer};
}

static inline Value value_real(double real)
{
    return (Value){.type = VALUE_REAL, .real = real};
}

static inline Value value_string(const char *text)
{
    return (Value){.type = VALUE_STRING, .length = (uint32_t)strlen(text), .text = text};
}

static inline Value value_list(const Value *items, size_t count)
{
    return (Value){.type = VALUE_LIST, .length = (uint32_t)count, .items = items};
}

/* Booleans count as numbers. */
static inline bool value_is_number(Value value)
{
    return value.type >= VALUE_BOOLEAN && value.type <= VALUE_REAL;
}

/* `value` must be a number. */
static inline double value_number(Value value)
{
    return value.type == VALUE_REAL ? value.real : (double)value.integer;
}

/* Whether it is a number other than 0, as a requirement must be. */
static inline bool value_is_true(Value value)
{
    return value.type == VALUE_REAL ? value.real != 0 : value_is_number(value) && value.integer;
}

/* "undefined", "error", "boolean", "integer", "real", "string", "list" or "classad". */
const char *value_type_name(ValueType type);

/* An expression for the same value, for the caller to free. */
char *value_to_text(Value value);
