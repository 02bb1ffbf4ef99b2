#include "expr/formula.h"

#include "expr/evaluator.h"
#include "expr/source.h"

#include <math.h>

struct Formula {
    const Expr *expr;
    const char *source;
    bool *reads; /* one for each name */
    size_t name_count;
    Arena arena;
};

Formula *formula_compile(const char *text, const char *const *names, size_t *column, GError **error)
{
    g_autoptr(Formula) formula = g_new0(Formula, 1);
    while (names[formula->name_count])
        formula->name_count++;
    formula->reads = arena_take(&formula->arena, formula->name_count * sizeof(bool));
    Parser parser = {
        .lexer.dialect = DIALECT_FORMULA,
        .arena = &formula->arena,
        .inputs = names,
        .inputs_read = formula->reads,
    };
    formula->expr = source_compile(&parser, text, column, error);
    if (!formula->expr)
        return nullptr;
    formula->source = arena_copy_text(&formula->arena, text, strlen(text));
    return g_steal_pointer(&formula);
}

void formula_free(Formula *formula)
{
    if (formula)
        arena_clear(&formula->arena);
    g_free(formula);
}

const char *formula_source(const Formula *formula)
{
    return formula->source;
}

bool formula_reads(const Formula *formula, size_t name_index)
{
    return name_index < formula->name_count && formula->reads[name_index];
}

double formula_number(const Formula *formula, const FormulaInput *inputs)
{
    Evaluator evaluator = {.dialect = DIALECT_FORMULA, .inputs = inputs};
    Value value = evaluator_run(&evaluator, formula->expr, nullptr);
    evaluator_clear(&evaluator);
    return value_is_number(value) && isfinite(value_number(value)) ? value_number(value) : NAN;
}

char *formula_string(const Formula *formula, const FormulaInput *inputs)
{
    Evaluator evaluator = {.dialect = DIALECT_FORMULA, .inputs = inputs};
    Value value = evaluator_run(&evaluator, formula->expr, nullptr);
    char *text = value.type == VALUE_STRING ? g_strdup(value.text) : nullptr;
    evaluator_clear(&evaluator);
    return text;
}
