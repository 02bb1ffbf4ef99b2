#include "engine/order/order.h"

#include "engine/order/quick.h"
#include "model/keywords.h"

#include <string.h>

/* For terms that have been written in place. */
static void count_terms(Rank *rank, TermKind kind, int32_t count)
{
    while (count-- > 0)
        rank->kinds[rank->count++] = (uint8_t)kind;
}

/* Between users by what they hold, and then between one user's arrays in the same way. */
static void holdings_rank(Engine *engine, const Job *job, Rank *rank)
{
    const Class *class = job->class;
    const Policy *policy = class->lane->policy;
    if (order_boosts(policy))
        rank_add(rank, TERM_BOOST, boost_term(engine, job));
    tenant_terms(engine->site.queues, class->tenant, policy->share, rank->terms + rank->count);
    count_terms(rank, TERM_HOLDING, AMOUNT_COUNT);
    if (order_boosts(policy))
        rank_add(rank, TERM_BOOST, boost_tie_term(engine, job));
    if (policy->sort_count == 0)
        rank_add(rank, TERM_ARRAY_CPUS, class->array ? (double)(class->running * class->width) : 0);
}

static void share_rank(Engine *engine, const Job *job, Rank *rank)
{
    ShareAxis share = job->class->lane->policy->share;
    if (share == SHARE_FAIR)
        count_terms(rank, TERM_USAGE, share_terms(engine->shares, job->class->share, rank->terms));
    else if (share == SHARE_PIE)
        pie_rank(engine, job->class, rank);
    else
        holdings_rank(engine, job, rank);
}

void order_rank(Engine *engine, const Job *job, Stage stage, Rank *rank)
{
    const Policy *policy = job->class->lane->policy;
    rank->place = job->place;
    rank->count = 0;
    if (policy->share != SHARE_NONE && !policy->formula)
        share_rank(engine, job, rank);
    if (policy->formula || policy->sort_count > 0)
        formula_rank(engine, job, rank);
    else if (policy->order == ORDER_QUICK)
        quick_rank(engine, job, stage, rank);
}

int rank_compare(const Rank *a, const Rank *b)
{
    for (int32_t i = 0; i < MIN(a->count, b->count); i++)
        if (a->terms[i] != b->terms[i])
            return a->terms[i] < b->terms[i] ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

int64_t rank_key(const Rank *rank)
{
    if (rank->count == 0)
        return rank->place;
    int64_t bits;
    memcpy(&bits, &rank->terms[0], sizeof bits);
    return bits < 0 ? INT64_MIN - bits : bits; /* sign and magnitude to two's complement */
}

bool order_is_by_place(const Policy *policy)
{
    return policy->share == SHARE_NONE && policy->order == ORDER_SUBMIT && !policy->formula &&
           policy->sort_count == 0;
}

static bool reads_usage(const Formula *formula)
{
    return formula && (formula_reads(formula, KEYWORD_FAIRSHARE_FACTOR) ||
                       formula_reads(formula, KEYWORD_FAIRSHARE_TREE_USAGE));
}

bool order_is_relative(const Policy *policy)
{
    for (int32_t i = 0; i < policy->sort_count; i++)
        if (reads_usage(policy->sort[i].value))
            return true;
    return reads_usage(policy->formula);
}
