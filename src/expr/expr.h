/* expr.h - the ClassAd language: expressions, ads, and their evaluation.
 *
 * Pure: no clock, no I/O, no global state. Evaluation changes only the Evaluator, so threads may
 * share expressions and ads if each has an Evaluator of its own. Names ignore case.
 */
#pragma once

#include "base/error.h"
#include "expr/value.h"

enum {
    EXPR_MAX_TEXT = 1024 * 1024,  /* bytes of an expression or an ad */
    EXPR_MAX_NESTING = 200,       /* brackets and prefix operators inside one another */
    EXPR_MAX_HEIGHT = 2000,       /* operators applied to one another's results */
    EXPR_MAX_ATTRIBUTES = 10000,  /* in the text of one ad */
    EXPR_MAX_DEPTH = 4000,        /* summed heights of the attributes under evaluation */
    EXPR_MAX_STEPS = 1024 * 1024, /* of one evaluation */
    EXPR_BYTES_PER_STEP = 16,     /* so the limit on steps bounds memory too */
};

typedef struct Expr Expr;
typedef struct Ad Ad;
typedef struct Evaluator Evaluator;

/* On failure `*column`, if given, is where in `text` the fault lies, in characters from 1. */
Expr *expr_parse(const char *text, size_t *column, GError **error);
void expr_free(Expr *expr); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expr, expr_free)

char *expr_to_text(const Expr *expr);

/* The operands of the outermost `&&`s, or else the expression itself. It owns them. Unref it. */
GPtrArray *expr_clauses(const Expr *expr);

Ad *ad_new();
/* Reads `[a = 1; b = 2]`, or lines of `Name = expression`. An error gives line and column. */
Ad *ad_parse(const char *text, GError **error);
void ad_free(Ad *ad); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ad, ad_free)

/* These copy their arguments, and replace an attribute of the same name; its memory is held until
 * the ad is freed. `value` may not be an ad or hold one. */
void ad_set(Ad *ad, const char *name, Value value);
bool ad_set_expression(Ad *ad, const char *name, const char *text, size_t *column, GError **error);

/* The attribute's expression, which the ad owns, or null. */
const Expr *ad_lookup(const Ad *ad, const char *name);
char *ad_to_text(const Ad *ad);

/* Working memory for one evaluation after another. Once warm, it seldom allocates. */
Evaluator *evaluator_new();
void evaluator_free(Evaluator *evaluator); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evaluator, evaluator_free)

/* What time() and CurrentTime give, in seconds since the epoch. Until set, they are undefined. */
void evaluator_set_time(Evaluator *evaluator, int64_t seconds);

/* Evaluates `expr` as if it were an attribute of `my`. Either ad may be null. The result lasts
 * until the evaluator is next used, or the expression or an ad is freed. */
Value expr_evaluate(Evaluator *evaluator, const Expr *expr, const Ad *my, const Ad *target);

/* Why the last evaluation was given up, with error as its result, or null if it was not. */
const char *evaluator_failure(const Evaluator *evaluator);

/* Whether each ad has Requirements that are true of the other. */
bool ads_match(Evaluator *evaluator, const Ad *one, const Ad *other);
