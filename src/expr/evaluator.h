/* evaluator.h - the walk over a tree, and the budget that bounds it. Private to this folder.
 *
 * Invariant: whatever makes a value pays for its size, by a node's cost or through
 * evaluator_take. So a builtin that is linear in its arguments need count nothing more.
 * Once an evaluation is given up, every request for steps is refused and the walk unwinds.
 */
#pragma once

#include "expr/formula.h"
#include "expr/pattern.h"
#include "expr/tree.h"

/* An ad in its place. */
typedef struct Scope {
    const Ad *ad;
    const struct Scope *parent; /* null unless it is nested */
    const struct Scope *target; /* null if there is none */
} Scope;

struct Evaluator {
    int64_t steps; /* left to spend */
    uint32_t depth;
    Dialect dialect;
    const FormulaInput *inputs;
    const char *failure;
    Value time;
    Arena arena;      /* of one evaluation */
    Matcher *matcher; /* made on first use */
};

/* Evaluates `expr` from the start of the budget. */
Value evaluator_run(Evaluator *evaluator, const Expr *expr, const Scope *scope);
void evaluator_clear(Evaluator *evaluator);

/* Evaluates a part of a tree that has been paid for. */
Value evaluate(Evaluator *evaluator, const Expr *expr, const Scope *scope);
/* Pays for a tree, and evaluates it. */
Value evaluate_tree(Evaluator *evaluator, const Expr *expr, const Scope *scope);
/* Evaluates the second or the third operand of `expr`, as its first decides. */
Value evaluate_choice(Evaluator *evaluator, const Expr *expr, const Scope *scope);

/* The expression that a plain reference stands for, with `*scope` moved to its ad; or null. */
const Expr *evaluator_resolve(Evaluator *evaluator, const Expr *reference, const Scope **scope);

/* These fail (false, null, error) when the budget is spent. */
bool evaluator_spend(Evaluator *evaluator, size_t steps);
void *evaluator_take(Evaluator *evaluator, size_t size);
Value evaluator_copy_text(Evaluator *evaluator, const char *text, size_t length);
