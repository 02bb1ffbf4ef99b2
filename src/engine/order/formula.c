/* formula.c - the orders that a site writes: a formula, and sort keys to break its ties. */
#include "engine/estimate.h"
#include "engine/job.h"
#include "engine/order/order.h"
#include "model/keywords.h"

#include <math.h>

void formula_inputs(Engine *engine, const Job *job, const Formula *formula, FormulaInput *inputs)
{
    keywords_fill(inputs, job->class->shape, job->class->queue->priority);
    inputs[KEYWORD_ELIGIBLE_TIME].number = (double)job_eligible_time(engine, job) / SECOND;
    if (formula_reads(formula, KEYWORD_FAIRSHARE_FACTOR) ||
        formula_reads(formula, KEYWORD_FAIRSHARE_PERC) ||
        formula_reads(formula, KEYWORD_FAIRSHARE_TREE_USAGE)) {
        ShareStatus share = share_status(engine->shares, job->class->share);
        inputs[KEYWORD_FAIRSHARE_FACTOR].number = share.factor;
        inputs[KEYWORD_FAIRSHARE_PERC].number = share.perc;
        inputs[KEYWORD_FAIRSHARE_TREE_USAGE].number = share.tree_usage;
    }
    if (formula_reads(formula, KEYWORD_HELD_MEM) || formula_reads(formula, KEYWORD_TIME_LEFT)) {
        Outlook outlook = estimate_for_pass(engine, job);
        inputs[KEYWORD_HELD_MEM].number = outlook.held / 1024;
        inputs[KEYWORD_TIME_LEFT].number = outlook.time_left / SECOND;
    }
}

static double evaluate(Engine *engine, const Job *job, const Formula *formula)
{
    FormulaInput inputs[KEYWORD_COUNT] = {};
    formula_inputs(engine, job, formula, inputs);
    double value = formula_number(formula, inputs);
    return isnan(value) ? 0 : value; /* as PBS counts a division by zero */
}

void formula_rank(Engine *engine, const Job *job, Rank *rank)
{
    const Policy *policy = job->class->lane->policy;
    if (policy->formula)
        rank_add(rank, TERM_FORMULA, -evaluate(engine, job, policy->formula));
    for (int32_t i = 0; i < policy->sort_count; i++) {
        double value = evaluate(engine, job, policy->sort[i].value);
        rank_add(rank, TERM_SORT_KEY, policy->sort[i].high_first ? -value : value);
    }
}
