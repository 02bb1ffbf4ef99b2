/* order.h - who is next: a job's rank under its lane's policy. */
#pragma once

#include "engine/state.h"

void order_rank(Engine *engine, const Job *job, Stage stage, Rank *rank);

static inline void rank_add(Rank *rank, TermKind kind, double term)
{
    rank->kinds[rank->count] = (uint8_t)kind;
    rank->terms[rank->count++] = term;
}

/* Negative if `a` goes first. */
int rank_compare(const Rank *a, const Rank *b);

/* An integer that sorts as the rank's first term does. */
int64_t rank_key(const Rank *rank);

/* Whether the policy ranks by place alone. */
bool order_is_by_place(const Policy *policy);

/* Whether starting one owner's job can improve another's rank, rather than only worsen its own. */
bool order_is_relative(const Policy *policy);

/* formula.c: appends the terms of the policy's formula and sort keys. */
void formula_rank(Engine *engine, const Job *job, Rank *rank);

/* Fills the KEYWORD_COUNT `inputs` with all that `formula` reads of the job. */
void formula_inputs(Engine *engine, const Job *job, const Formula *formula, FormulaInput *inputs);

/* pie.c: HTCondor's slices. pie_cut() comes before anything else in a pass. */
constexpr double PIE_CRUMB = 1e-6; /* a slice of exactly 15 may come out a hair to either side */
void pie_cut(Engine *engine);
double pie_slice(const Engine *engine, const ShareNode *user); /* in cpus */
void pie_rank(const Engine *engine, const Class *class, Rank *rank);

/* boost.c: `endtime` and `deadline`. The term is infinite for a job that is not boosted. */
static inline bool order_boosts(const Policy *policy)
{
    return policy->order >= ORDER_ENDTIME && !policy->formula;
}

double boost_term(Engine *engine, const Job *job);
/* Keeps that order among the jobs of an owner who has spent their allowance, but behind others'. */
double boost_tie_term(Engine *engine, const Job *job);
void boost_note_start(Engine *engine, Booking *booking);
void boost_settle(const Engine *engine, const Booking *booking);
