/* formula.h - ClassAd expressions over a fixed list of names, as a site's settings use them.
 *
 * Names are bound to slots when the text is compiled, so a misspelt name or function is an error
 * then, and evaluation looks nothing up. The dialect is PBS's where the two differ: every number
 * is real, so `/` is real division, and `**`, sqrt, log, exp, fabs and ceil exist.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct Formula Formula;

/* A name's value: text if `text` is set, else a number. NAN stands for undefined. */
typedef struct {
    double number;
    const char *text;
} FormulaInput;

/* `names` ends with null and is matched without regard to case. On failure `*column`, if given,
 * is where in `text` the fault lies, counted from 1; the message does not repeat it. */
Formula *formula_compile(const char *text, const char *const *names, size_t *column,
                         GError **error);
void formula_free(Formula *formula); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Formula, formula_free)

const char *formula_source(const Formula *formula);
bool formula_reads(const Formula *formula, size_t name_index);

/* `inputs` has one entry for each name. True is 1; NAN if the result is not a finite number. */
double formula_number(const Formula *formula, const FormulaInput *inputs);

/* The result if it is a string, for the caller to free; else null. */
char *formula_string(const Formula *formula, const FormulaInput *inputs);
