#include "expr/evaluator.h"

#include "expr/builtin.h"
#include "expr/operators.h"

static bool give_up(Evaluator *evaluator, const char *why)
{
    if (!evaluator->failure)
        evaluator->failure = why;
    evaluator->steps = -1;
    return false;
}

bool evaluator_spend(Evaluator *evaluator, size_t steps)
{
    evaluator->steps -= (int64_t)steps;
    return evaluator->steps >= 0 ||
           give_up(evaluator, "the expression takes too many steps, or too much memory");
}

void *evaluator_take(Evaluator *evaluator, size_t size)
{
    if (!evaluator_spend(evaluator, size / EXPR_BYTES_PER_STEP + 1))
        return nullptr;
    return arena_take(&evaluator->arena, size);
}

Value evaluator_copy_text(Evaluator *evaluator, const char *text, size_t length)
{
    char *copy = evaluator_take(evaluator, length + 1);
    return copy ? value_string(memcpy(copy, text, length)) : value_error();
}

/* Leaves are most of a tree, and are spared the call. */
static inline Value operand(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    return expr->kind == NODE_CONSTANT ? expr->constant : evaluate(evaluator, expr, scope);
}

inline Value evaluate_tree(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    if (!evaluator_spend(evaluator, expr->cost))
        return value_error();
    if (expr->kind == NODE_CONSTANT)
        return expr->constant;
    if (evaluator->depth + expr->height > EXPR_MAX_DEPTH) {
        give_up(evaluator, "attributes refer to each other in a circle, or too deeply");
        return value_error();
    }
    evaluator->depth += expr->height;
    Value value = evaluate(evaluator, expr, scope);
    evaluator->depth -= expr->height;
    return value;
}

/* Looks in `*scope`, which may be null, and then outwards, and leaves it where the name is. */
static inline const Expr *climb(Evaluator *evaluator, const Name *name, const Scope **scope)
{
    for (const Scope *at = *scope; at; at = at->parent, evaluator->steps--) {
        const Attribute *attribute = *ad_slot(at->ad, name, &evaluator->steps);
        if (attribute) {
            *scope = at;
            return attribute->expr;
        }
        if (evaluator->steps < 0)
            break;
    }
    return nullptr;
}

inline const Expr *evaluator_resolve(Evaluator *evaluator, const Expr *reference,
                                     const Scope **scope)
{
    if (reference->kind != NODE_TARGET_NAME) {
        const Expr *own = climb(evaluator, &reference->name, scope);
        if (own || reference->kind == NODE_MY_NAME || (*scope)->parent)
            return own;
    }
    *scope = (*scope)->target;
    return climb(evaluator, &reference->name, scope);
}

static Value whole_ad(Evaluator *evaluator, const Scope *scope)
{
    if (!scope)
        return value_undefined();
    if (!evaluator_spend(evaluator, scope->ad->cost))
        return value_error();
    return (Value){.type = VALUE_AD, .scope = scope};
}

static Value missing_name(Evaluator *evaluator, Meaning meaning, const Scope *scope)
{
    switch (meaning) {
    case MEANING_MY:
        return whole_ad(evaluator, scope);
    case MEANING_TARGET:
        return whole_ad(evaluator, scope->target);
    case MEANING_PARENT:
        return whole_ad(evaluator, scope->parent);
    case MEANING_ROOT:
        for (; scope->parent; evaluator->steps--)
            scope = scope->parent;
        return whole_ad(evaluator, scope);
    case MEANING_TIME:
        return evaluator->time;
    default:
        return value_undefined();
    }
}

static Value evaluate_reference(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    const Scope *home = scope;
    const Expr *found = evaluator_resolve(evaluator, expr, &home);
    if (!found)
        return missing_name(evaluator, expr->meaning, scope);
    return evaluate_tree(evaluator, found, home);
}

static Value select_from(Evaluator *evaluator, Value from, const Name *name)
{
    if (from.type == VALUE_AD) {
        const Expr *found = climb(evaluator, name, &from.scope);
        return found ? evaluate_tree(evaluator, found, from.scope) : value_undefined();
    }
    if (from.type != VALUE_LIST)
        return from.type == VALUE_UNDEFINED ? from : value_error();
    Value *items = evaluator_take(evaluator, from.length * sizeof *items);
    if (!items)
        return value_error();
    evaluator->depth++; /* lists inside lists use the stack too */
    for (size_t i = 0; i < from.length && evaluator_spend(evaluator, name->words); i++)
        items[i] = select_from(evaluator, from.items[i], name);
    evaluator->depth--;
    return value_list(items, from.length);
}

static Value evaluate_select(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    return select_from(evaluator, evaluate(evaluator, expr->operands[0], scope), &expr->name);
}

static Value evaluate_index(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value from = operand(evaluator, expr->operands[0], scope);
    Value index = operand(evaluator, expr->operands[1], scope);
    if (evaluator->dialect == DIALECT_FORMULA)
        index = operate_narrow(index);
    if (from.type == VALUE_LIST && index.type == VALUE_INTEGER)
        return (uint64_t)index.integer < from.length ? from.items[index.integer] : value_error();
    if (from.type != VALUE_AD || index.type != VALUE_STRING)
        return operate_mismatch(from, index);

    if (!evaluator_spend(evaluator, 2 * index.length / EXPR_BYTES_PER_STEP + 1))
        return value_error();
    Name name = name_make(&evaluator->arena, index.text, index.length);
    const Attribute *attribute = *ad_slot(from.scope->ad, &name, &evaluator->steps);
    return attribute ? evaluate_tree(evaluator, attribute->expr, from.scope) : value_undefined();
}

static Value evaluate_constant(Evaluator *, const Expr *expr, const Scope *)
{
    return expr->constant;
}

static Value evaluate_input(Evaluator *evaluator, const Expr *expr, const Scope *)
{
    const FormulaInput *input = &evaluator->inputs[expr->input];
    if (!input->text)
        return isnan(input->number) ? value_undefined() : value_real(input->number);
    Value text = value_string(input->text);
    return evaluator_spend(evaluator, text.length / EXPR_BYTES_PER_STEP) ? text : value_error();
}

static Value evaluate_unary(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value value = operand(evaluator, expr->operands[0], scope);
    return operate_unary(evaluator->dialect, expr->symbol, value);
}

static Value evaluate_arithmetic(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value left = operand(evaluator, expr->operands[0], scope);
    Value right = operand(evaluator, expr->operands[1], scope);
    return operate_arithmetic(evaluator->dialect, expr->symbol, left, right);
}

static Value evaluate_comparison(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value left = operand(evaluator, expr->operands[0], scope);
    return operate_comparison(expr->symbol, left, operand(evaluator, expr->operands[1], scope));
}

static Value evaluate_bitwise(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value left = operand(evaluator, expr->operands[0], scope);
    return operate_bitwise(expr->symbol, left, operand(evaluator, expr->operands[1], scope));
}

static Value evaluate_logic(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    int64_t decisive = expr->symbol == SYMBOL_OR;
    Value left = operate_truth(operand(evaluator, expr->operands[0], scope));
    if (left.type == VALUE_ERROR || (left.type == VALUE_BOOLEAN && left.integer == decisive))
        return left;
    Value right = operate_truth(operand(evaluator, expr->operands[1], scope));
    return right.type == VALUE_BOOLEAN && right.integer != decisive ? left : right;
}

static Value evaluate_default(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value value = operand(evaluator, expr->operands[0], scope);
    return value.type == VALUE_UNDEFINED ? operand(evaluator, expr->operands[1], scope) : value;
}

Value evaluate_choice(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value condition = operate_truth(operand(evaluator, expr->operands[0], scope));
    if (condition.type != VALUE_BOOLEAN)
        return condition;
    return operand(evaluator, expr->operands[condition.integer ? 1 : 2], scope);
}

static Value evaluate_list(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Value *items = evaluator_take(evaluator, expr->count * sizeof *items);
    if (!items)
        return value_error();
    for (size_t i = 0; i < expr->count; i++)
        items[i] = operand(evaluator, expr->operands[i], scope);
    return value_list(items, expr->count);
}

static Value evaluate_ad(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    Scope *inner = evaluator_take(evaluator, sizeof *inner);
    if (!inner)
        return value_error();
    *inner = (Scope){expr->ad, scope, scope->target};
    return (Value){.type = VALUE_AD, .scope = inner};
}

inline Value evaluate(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    static Value (*const by_kind[])(Evaluator *, const Expr *, const Scope *) = {
        [NODE_CONSTANT] = evaluate_constant,
        [NODE_INPUT] = evaluate_input,
        [NODE_NAME] = evaluate_reference,
        [NODE_MY_NAME] = evaluate_reference,
        [NODE_TARGET_NAME] = evaluate_reference,
        [NODE_SELECT] = evaluate_select,
        [NODE_INDEX] = evaluate_index,
        [NODE_UNARY] = evaluate_unary,
        [NODE_ARITHMETIC] = evaluate_arithmetic,
        [NODE_COMPARISON] = evaluate_comparison,
        [NODE_BITWISE] = evaluate_bitwise,
        [NODE_LOGIC] = evaluate_logic,
        [NODE_DEFAULT] = evaluate_default,
        [NODE_CHOICE] = evaluate_choice,
        [NODE_CALL] = builtin_call,
        [NODE_LIST] = evaluate_list,
        [NODE_AD] = evaluate_ad,
    };
    return by_kind[expr->kind](evaluator, expr, scope);
}

Value evaluator_run(Evaluator *evaluator, const Expr *expr, const Scope *scope)
{
    evaluator->steps = EXPR_MAX_STEPS;
    evaluator->failure = nullptr;
    Value value = evaluate_tree(evaluator, expr, scope);
    return evaluator_spend(evaluator, 0) ? value : value_error();
}

Value expr_evaluate(Evaluator *evaluator, const Expr *expr, const Ad *my, const Ad *target)
{
    static Attribute *const no_attribute = nullptr;
    static const Ad empty = {.slots = (Attribute **)&no_attribute};

    arena_rewind(&evaluator->arena);
    Scope *sides = arena_take(&evaluator->arena, 2 * sizeof *sides); /* a result may be one */
    sides[0] = (Scope){my ? my : &empty, .target = target ? &sides[1] : nullptr};
    sides[1] = (Scope){target, .target = &sides[0]};
    return evaluator_run(evaluator, expr, &sides[0]);
}

static bool accepts(Evaluator *evaluator, const Ad *my, const Ad *target)
{
    return my->requirements &&
           value_is_true(expr_evaluate(evaluator, my->requirements, my, target));
}

bool ads_match(Evaluator *evaluator, const Ad *one, const Ad *other)
{
    evaluator->failure = nullptr;
    return accepts(evaluator, one, other) && accepts(evaluator, other, one);
}

Evaluator *evaluator_new()
{
    Evaluator *evaluator = g_new0(Evaluator, 1);
    evaluator->dialect = DIALECT_CLASSAD;
    return evaluator;
}

void evaluator_clear(Evaluator *evaluator)
{
    if (evaluator->arena.newest)
        arena_clear(&evaluator->arena);
    g_clear_pointer(&evaluator->matcher, matcher_free);
}

void evaluator_free(Evaluator *evaluator)
{
    if (evaluator)
        evaluator_clear(evaluator);
    g_free(evaluator);
}

void evaluator_set_time(Evaluator *evaluator, int64_t seconds)
{
    evaluator->time = value_integer(seconds);
}

const char *evaluator_failure(const Evaluator *evaluator)
{
    return evaluator->failure;
}
