#include "expr/builtin.h"

#include "expr/operators.h"

static Value is_type(const Call *call)
{
    return value_boolean(call->args[0].type == (ValueType)call->variant);
}

static Value if_then_else(const Call *call)
{
    return evaluate_choice(call->evaluator, call->expr, call->scope);
}

static Value current_time(const Call *call)
{
    return call->evaluator->time;
}

static Value real_power(const Call *call)
{
    return operate_arithmetic(DIALECT_FORMULA, SYMBOL_POWER, call->args[0], call->args[1]);
}

#define ANY BUILTIN_ANY_COUNT
#define PLAIN ARGS_AS_THEY_ARE
#define UNDEFINED ARGS_UNDEFINED_WINS
#define ERROR ARGS_ERROR_WINS
#define LAZY ARGS_LAZY
#define BOTH DIALECT_BOTH
#define CLASSAD DIALECT_CLASSAD
#define FORMULA DIALECT_FORMULA

static const Builtin builtins[] = {
    {"abs", 1, 1, "", UNDEFINED, builtin_math, MATH_ABS, FORMULA},
    {"ceil", 1, 1, "", UNDEFINED, builtin_math, MATH_CEIL, FORMULA},
    {"exp", 1, 1, "", UNDEFINED, builtin_math, MATH_EXP, FORMULA},
    {"fabs", 1, 1, "", UNDEFINED, builtin_math, MATH_ABS, FORMULA},
    {"floor", 1, 1, "", UNDEFINED, builtin_math, MATH_FLOOR, FORMULA},
    {"log", 1, 2, "", UNDEFINED, builtin_math, MATH_LOG, FORMULA},
    {"log2", 1, 1, "", UNDEFINED, builtin_math, MATH_LOG2, FORMULA},
    {"log10", 1, 1, "", UNDEFINED, builtin_math, MATH_LOG10, FORMULA},
    {"sqrt", 1, 1, "", UNDEFINED, builtin_math, MATH_SQRT, FORMULA},
    {"pow", 2, 2, "", PLAIN, real_power, 0, FORMULA},
    {"min", 1, ANY, "", UNDEFINED, builtin_summary, SUMMARY_MIN, FORMULA},
    {"max", 1, ANY, "", UNDEFINED, builtin_summary, SUMMARY_MAX, FORMULA},

    {"ifThenElse", 3, 3, "", LAZY, if_then_else, 0, BOTH},
    {"time", 0, 0, "", PLAIN, current_time, 0, CLASSAD},
    {"isUndefined", 1, 1, "", PLAIN, is_type, VALUE_UNDEFINED, BOTH},
    {"isError", 1, 1, "", PLAIN, is_type, VALUE_ERROR, BOTH},
    {"isBoolean", 1, 1, "", PLAIN, is_type, VALUE_BOOLEAN, BOTH},
    {"isInteger", 1, 1, "", PLAIN, is_type, VALUE_INTEGER, CLASSAD},
    {"isReal", 1, 1, "", PLAIN, is_type, VALUE_REAL, CLASSAD},
    {"isString", 1, 1, "", PLAIN, is_type, VALUE_STRING, BOTH},
    {"isList", 1, 1, "", PLAIN, is_type, VALUE_LIST, BOTH},
    {"isClassAd", 1, 1, "", PLAIN, is_type, VALUE_AD, CLASSAD},

    {"bool", 1, 1, "", UNDEFINED, builtin_bool, 0, BOTH},
    {"real", 1, 1, "", UNDEFINED, builtin_real, 0, BOTH},
    {"int", 1, 1, "", UNDEFINED, builtin_round, ROUND_TO_ZERO, BOTH},
    {"floor", 1, 1, "", PLAIN, builtin_round, ROUND_DOWN, CLASSAD},
    {"ceiling", 1, 1, "", PLAIN, builtin_round, ROUND_UP, BOTH},
    {"round", 1, 1, "", PLAIN, builtin_round, ROUND_TO_EVEN, BOTH},
    {"pow", 2, 2, "", PLAIN, builtin_pow, 0, CLASSAD},
    {"quantize", 2, 2, "", PLAIN, builtin_quantize, 0, BOTH},
    {"sum", 1, 1, "l", UNDEFINED, builtin_summary, SUMMARY_SUM, BOTH},
    {"avg", 1, 1, "l", UNDEFINED, builtin_summary, SUMMARY_AVG, BOTH},
    {"min", 1, 1, "l", UNDEFINED, builtin_summary, SUMMARY_MIN, CLASSAD},
    {"max", 1, 1, "l", UNDEFINED, builtin_summary, SUMMARY_MAX, CLASSAD},

    {"string", 1, 1, "", PLAIN, builtin_strcat, 0, BOTH},
    {"strcat", 0, ANY, "", PLAIN, builtin_strcat, 0, BOTH},
    {"join", 0, ANY, "", PLAIN, builtin_join, 0, BOTH},
    {"toUpper", 1, 1, "", PLAIN, builtin_change_case, true, BOTH},
    {"toLower", 1, 1, "", PLAIN, builtin_change_case, false, BOTH},
    {"substr", 2, 3, "sii", UNDEFINED, builtin_substr, 0, BOTH},
    {"strcmp", 2, 2, "", UNDEFINED, builtin_strcmp, false, BOTH},
    {"stricmp", 2, 2, "", UNDEFINED, builtin_strcmp, true, BOTH},
    {"regexp", 2, 3, "sss", ERROR, builtin_regexp, 0, BOTH},
    {"regexpMember", 2, 3, "sls", ERROR, builtin_regexp, 0, BOTH},
    {"versioncmp", 2, 2, "", UNDEFINED, builtin_versioncmp, 0, BOTH},
    {"versionGE", 2, 2, "", UNDEFINED, builtin_version_test, SYMBOL_AT_LEAST, BOTH},
    {"versionGT", 2, 2, "", UNDEFINED, builtin_version_test, SYMBOL_GREATER, BOTH},
    {"versionLE", 2, 2, "", UNDEFINED, builtin_version_test, SYMBOL_AT_MOST, BOTH},
    {"versionLT", 2, 2, "", UNDEFINED, builtin_version_test, SYMBOL_LESS, BOTH},
    {"versionEQ", 2, 2, "", UNDEFINED, builtin_version_test, SYMBOL_EQUAL, BOTH},
    {"version_in_range", 3, 3, "", PLAIN, builtin_version_in_range, 0, BOTH},

    {"split", 1, 2, "ss", PLAIN, builtin_split, 0, BOTH},
    {"splitUserName", 1, 1, "s", PLAIN, builtin_split_name, 0, BOTH},
    {"splitSlotName", 1, 1, "s", PLAIN, builtin_split_name, 1, BOTH},
    {"stringListMember", 2, 3, "", PLAIN, builtin_string_list_member, false, BOTH},
    {"stringListIMember", 2, 3, "", PLAIN, builtin_string_list_member, true, BOTH},
    {"stringListSize", 1, 2, "ss", PLAIN, builtin_string_list_size, 0, BOTH},
    {"stringListSum", 1, 2, "ss", PLAIN, builtin_string_list_summary, SUMMARY_SUM, BOTH},
    {"stringListAvg", 1, 2, "ss", PLAIN, builtin_string_list_summary, SUMMARY_AVG, BOTH},
    {"stringListMin", 1, 2, "ss", PLAIN, builtin_string_list_summary, SUMMARY_MIN, BOTH},
    {"stringListMax", 1, 2, "ss", PLAIN, builtin_string_list_summary, SUMMARY_MAX, BOTH},
    {"stringListsIntersect", 2, 3, "sss", ERROR, builtin_string_lists_intersect, 0, BOTH},
    {"stringListSubsetMatch", 2, 3, "", PLAIN, builtin_string_list_subset, false, BOTH},
    {"stringListISubsetMatch", 2, 3, "", PLAIN, builtin_string_list_subset, true, BOTH},

    {"size", 1, 1, "", UNDEFINED, builtin_size, 0, BOTH},
    {"member", 2, 2, ".l", UNDEFINED, builtin_member, SYMBOL_EQUAL, BOTH},
    {"identicalMember", 2, 2, "", PLAIN, builtin_member, SYMBOL_IS, BOTH},
    {"anyCompare", 3, 3, "", PLAIN, builtin_compare_each, false, BOTH},
    {"allCompare", 3, 3, "", PLAIN, builtin_compare_each, true, BOTH},
    {"evalInEachContext", 2, 2, "", LAZY, builtin_each_context, false, CLASSAD},
    {"countMatches", 2, 2, "", LAZY, builtin_each_context, true, CLASSAD},
};

const Builtin *builtin_find(const char *name, Dialect dialect)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if ((builtins[i].dialects & dialect) && g_ascii_strcasecmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return nullptr;
}

const char **builtin_names(Dialect dialect)
{
    const char **names = g_new0(const char *, G_N_ELEMENTS(builtins) + 1);
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(builtins); i++)
        if (builtins[i].dialects & dialect)
            names[count++] = builtins[i].name;
    return names;
}

static bool has_type(Value value, char letter)
{
    return letter == '.' || (letter == 's' && value.type == VALUE_STRING) ||
           (letter == 'i' && value.type == VALUE_INTEGER) ||
           (letter == 'l' && value.type == VALUE_LIST);
}

static Value check_and_run(const Builtin *builtin, const Call *call)
{
    bool undefined = false, error = false;
    for (size_t i = 0; i < call->count; i++) {
        undefined |= call->args[i].type == VALUE_UNDEFINED;
        error |= call->args[i].type == VALUE_ERROR;
    }
    if (undefined && builtin->rule != ARGS_AS_THEY_ARE)
        return error && builtin->rule == ARGS_ERROR_WINS ? value_error() : value_undefined();
    for (size_t i = 0; i < call->count && builtin->types[i]; i++)
        if (!has_type(call->args[i], builtin->types[i]))
            return value_error();
    return builtin->run(call);
}

Value builtin_call(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    const Builtin *builtin = expr->call.builtin;
    if (!builtin)
        return value_error();
    Call call = {evaluator, expr, scope, nullptr, expr->count, builtin->variant};
    if (builtin->rule == ARGS_LAZY)
        return builtin->run(&call);

    Value few[4];
    Value *args = few;
    if (call.count > G_N_ELEMENTS(few))
        args = evaluator_take(evaluator, call.count * sizeof *args);
    if (!args)
        return value_error();
    /* A formula has only reals. Whole ones go in as integers, for substr and strcat. */
    bool formula = evaluator->dialect == DIALECT_FORMULA;
    for (size_t i = 0; i < call.count; i++) {
        Value value = evaluate(evaluator, expr->operands[i], scope);
        args[i] = formula ? operate_narrow(value) : value;
    }
    if (evaluator->steps < 0)
        return value_error();
    call.args = args;
    Value result = check_and_run(builtin, &call);
    return formula && result.type == VALUE_INTEGER ? value_real((double)result.integer) : result;
}
