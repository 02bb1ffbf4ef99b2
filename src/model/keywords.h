/* keywords.h - the names that formulas, sort keys, submit rules and usage expressions can read.
 *
 * Amounts are the job's totals over its nodes. As in PBS, sizes are in KiB, times are in seconds,
 * and what a job did not ask for is 0.
 */
#pragma once

#include "expr/formula.h"
#include "model/shape.h"

typedef enum {
    KEYWORD_NCPUS,
    KEYWORD_MEM,
    KEYWORD_NGPUS,
    KEYWORD_NODECT,
    KEYWORD_WALLTIME,
    KEYWORD_JOB_PRIORITY,
    KEYWORD_QUEUE_PRIORITY,
    KEYWORD_USER,
    KEYWORD_ACCOUNT,
    KEYWORD_QUEUE,
    /* These change while a job waits, so only an order can read them. */
    KEYWORD_ELIGIBLE_TIME,
    KEYWORD_FAIRSHARE_FACTOR,
    KEYWORD_FAIRSHARE_PERC,
    KEYWORD_FAIRSHARE_TREE_USAGE,
    KEYWORD_COUNT,
    KEYWORD_FIXED_COUNT = KEYWORD_ELIGIBLE_TIME,
} Keyword;

extern const char *const keyword_names[KEYWORD_COUNT + 1];
extern const char *const fixed_keyword_names[KEYWORD_FIXED_COUNT + 1];

/* Fills the first KEYWORD_FIXED_COUNT inputs, which then borrow the shape's strings. */
void keywords_fill(FormulaInput *inputs, const Shape *shape, int32_t queue_priority);
