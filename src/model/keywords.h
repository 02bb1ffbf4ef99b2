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
    KEYWORD_HELD_MEM,  /* of an array's running elements, and its --holds */
    KEYWORD_TIME_LEFT, /* estimated run time, summed over what is left of it; 0 if unknown */
    KEYWORD_COUNT,
    KEYWORD_FIXED_COUNT = KEYWORD_ELIGIBLE_TIME,
} Keyword;

extern const char *const keyword_names[KEYWORD_COUNT + 1];
extern const char *const fixed_keyword_names[KEYWORD_FIXED_COUNT + 1];

/* What `preempt_when` can read, under HTCondor's names where it has them. */
typedef enum {
    DISPLACING_SUBMITTER_PRIO,
    DISPLACING_REMOTE_PRIO,
    DISPLACING_SUBMITTER_IN_USE,
    DISPLACING_REMOTE_IN_USE,
    DISPLACING_SUBMITTER,
    DISPLACING_REMOTE_USER,
    DISPLACING_RUN_TIME,
    DISPLACING_COUNT,
} DisplacingKeyword;

extern const char *const displacing_keyword_names[DISPLACING_COUNT + 1];

/* Fills the first KEYWORD_FIXED_COUNT inputs, which then borrow the shape's strings. */
void keywords_fill(FormulaInput *inputs, const Shape *shape, int32_t queue_priority);
