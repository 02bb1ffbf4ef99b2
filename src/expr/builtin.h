/* builtin.h - the functions of the language. Private to this folder.
 *
 * The table in builtin.c says what each takes, and a function runs only with such arguments.
 */
#pragma once

#include "expr/evaluator.h"

enum { BUILTIN_ANY_COUNT = EXPR_MAX_TEXT };

typedef struct {
    Evaluator *evaluator;
    const Expr *expr;
    const Scope *scope;
    const Value *args; /* null if the builtin is lazy */
    size_t count;
    int variant;
} Call;

typedef enum {
    ARGS_AS_THEY_ARE,    /* undefined is a type like any other */
    ARGS_UNDEFINED_WINS, /* any undefined argument makes the result undefined */
    ARGS_ERROR_WINS,     /* the same, unless another is error */
    ARGS_LAZY,           /* the builtin evaluates them */
} ArgumentRule;

typedef Value BuiltinFunction(const Call *call);

struct Builtin {
    const char *name;
    unsigned least, most; /* arguments */
    const char *types;    /* of the first arguments: string, integer, list, or . for any */
    ArgumentRule rule;
    BuiltinFunction *run;
    int variant; /* tells apart the builtins that share `run` */
    Dialect dialects;
};

const Builtin *builtin_find(const char *name, Dialect dialect);
const char **builtin_names(Dialect dialect); /* ends with null; free only the array */
Value builtin_call(Evaluator *evaluator, const Expr *expr, const Scope *scope);

/* builtin_numbers.c */
enum { ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP, ROUND_TO_EVEN };
enum { MATH_ABS, MATH_CEIL, MATH_EXP, MATH_FLOOR, MATH_LOG, MATH_LOG2, MATH_LOG10, MATH_SQRT };
enum { SUMMARY_SUM, SUMMARY_AVG, SUMMARY_MIN, SUMMARY_MAX };
BuiltinFunction builtin_bool, builtin_real, builtin_round, builtin_pow, builtin_quantize,
    builtin_math, builtin_summary;
Value builtin_summarize(int summary, const Value *items, size_t count);

/* builtin_strings.c */
BuiltinFunction builtin_strcat, builtin_join, builtin_change_case, builtin_substr, builtin_strcmp,
    builtin_versioncmp, builtin_version_test, builtin_version_in_range, builtin_regexp;

/* builtin_splitting.c */
BuiltinFunction builtin_split, builtin_split_name, builtin_string_list_member,
    builtin_string_list_size, builtin_string_list_summary, builtin_string_lists_intersect,
    builtin_string_list_subset;

/* builtin_lists.c */
BuiltinFunction builtin_size, builtin_member, builtin_compare_each, builtin_each_context;
