/* Builtins that build, compare and search strings. */
#include "expr/builtin.h"

#include "expr/operators.h"
#include "expr/printer.h"

/* Undefined and error stay as they are. */
static Value to_string(Evaluator *evaluator, Value value)
{
    if (value.type == VALUE_STRING || value.type == VALUE_UNDEFINED || value.type == VALUE_ERROR)
        return value;
    g_autofree char *text = print_for_builtin(value);
    return evaluator_copy_text(evaluator, text, strlen(text));
}

/* Passes over undefined items; if there are only those, so is the result. */
static Value join_items(Evaluator *evaluator, Value separator, const Value *items, size_t count)
{
    Value *parts = evaluator_take(evaluator, count * sizeof *parts);
    if (!parts)
        return value_error();
    size_t used = 0, size = 1;
    for (size_t i = 0; i < count; i++) {
        if (items[i].type == VALUE_UNDEFINED)
            continue;
        parts[used] = to_string(evaluator, items[i]);
        if (parts[used].type == VALUE_ERROR)
            return value_error();
        size += parts[used].length + (used > 0 ? separator.length : 0);
        used++;
    }
    if (used == 0 && count > 0)
        return value_undefined();

    char *text = evaluator_take(evaluator, size), *end = text;
    if (!text)
        return value_error();
    for (size_t i = 0; i < used; i++)
        end = g_stpcpy(i > 0 ? g_stpcpy(end, separator.text) : end, parts[i].text);
    return value_string(text);
}

Value builtin_strcat(const Call *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i].type == VALUE_UNDEFINED || call->args[i].type == VALUE_ERROR)
            return call->args[i];
    return join_items(call->evaluator, value_string(""), call->args, call->count);
}

Value builtin_join(const Call *call)
{
    if (call->count == 0)
        return value_string("");
    Value last = call->args[call->count - 1];
    bool listed = call->count <= 2 && last.type == VALUE_LIST;
    Value separator =
        listed && call->count == 1 ? value_string("") : to_string(call->evaluator, call->args[0]);
    if (separator.type == VALUE_UNDEFINED && call->count > 1)
        separator = value_string("");
    if (separator.type != VALUE_STRING)
        return separator;
    if (listed)
        return join_items(call->evaluator, separator, last.items, last.length);
    return join_items(call->evaluator, separator, call->args + 1, call->count - 1);
}

Value builtin_change_case(const Call *call)
{
    Value string = to_string(call->evaluator, call->args[0]);
    if (string.type != VALUE_STRING)
        return string;
    char *text = evaluator_take(call->evaluator, string.length + 1);
    if (!text)
        return value_error();
    gchar (*change)(gchar) = call->variant ? g_ascii_toupper : g_ascii_tolower;
    for (size_t i = 0; i < string.length; i++)
        text[i] = change(string.text[i]);
    return value_string(text);
}

Value builtin_substr(const Call *call)
{
    int64_t size = call->args[0].length, offset = call->args[1].integer;
    offset = offset < 0 ? MAX(size + offset, 0) : MIN(offset, size);
    int64_t rest = size - offset, length = call->count > 2 ? call->args[2].integer : rest;
    length = length < 0 ? MAX(rest + length, 0) : MIN(length, rest);
    return evaluator_copy_text(call->evaluator, call->args[0].text + offset, (size_t)length);
}

/* -1, 0 or 1. */
static Value order_as_strings(const Call *call, int (*compare)(const char *, const char *), Value a,
                              Value b)
{
    a = to_string(call->evaluator, a);
    b = to_string(call->evaluator, b);
    if (a.type != VALUE_STRING || b.type != VALUE_STRING)
        return value_error();
    int order = compare(a.text, b.text);
    return value_integer((order > 0) - (order < 0));
}

Value builtin_strcmp(const Call *call)
{
    return order_as_strings(call, call->variant ? g_ascii_strcasecmp : strcmp, call->args[0],
                            call->args[1]);
}

Value builtin_versioncmp(const Call *call)
{
    return order_as_strings(call, strverscmp, call->args[0], call->args[1]);
}

static Value test_versions(const Call *call, Symbol test, Value a, Value b)
{
    return operate_comparison(test, order_as_strings(call, strverscmp, a, b), value_integer(0));
}

Value builtin_version_test(const Call *call)
{
    return test_versions(call, call->variant, call->args[0], call->args[1]);
}

Value builtin_version_in_range(const Call *call)
{
    Value version = call->args[0], low = call->args[1], high = call->args[2];
    if (low.type == VALUE_UNDEFINED || high.type == VALUE_UNDEFINED)
        return value_undefined();
    Value above = test_versions(call, SYMBOL_AT_LEAST, version, low);
    Value below = test_versions(call, SYMBOL_AT_MOST, version, high);
    if (above.type != VALUE_BOOLEAN || below.type != VALUE_BOOLEAN)
        return value_error();
    return value_boolean(above.integer && below.integer);
}

static const Pattern *pattern_for(const Call *call)
{
    if (call->expr->call.pattern)
        return call->expr->call.pattern;
    Arena *arena = &call->evaluator->arena;
    size_t before = arena->used;
    const Pattern *pattern =
        pattern_compile(arena, call->args[0].text, call->count > 2 ? call->args[2].text : "");
    size_t steps = call->args[0].length + (arena->used - before) / EXPR_BYTES_PER_STEP;
    return evaluator_spend(call->evaluator, steps) ? pattern : nullptr;
}

/* The subject is a string or a list of them. */
Value builtin_regexp(const Call *call)
{
    Evaluator *evaluator = call->evaluator;
    Value subjects =
        call->args[1].type == VALUE_LIST ? call->args[1] : value_list(call->args + 1, 1);
    const Pattern *pattern = pattern_for(call);
    if (!evaluator->matcher)
        evaluator->matcher = matcher_new();

    Value result = value_boolean(false);
    for (size_t i = 0; i < subjects.length; i++) {
        Value subject = subjects.items[i];
        if (subject.type == VALUE_UNDEFINED) {
            result = subject;
            continue;
        }
        if (!pattern || subject.type != VALUE_STRING)
            return value_error();
        Value found = matcher_search(evaluator->matcher, pattern, subject, &evaluator->steps);
        if (found.type == VALUE_ERROR || found.integer)
            return found;
    }
    return result;
}
