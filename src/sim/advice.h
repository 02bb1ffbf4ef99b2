/* advice.h - what would start a waiting job sooner.
 *
 * Ideas are guesses, and cost nothing. Each becomes a suggestion only if a snapshot on which it is
 * carried out, and which is then played forward, starts the job sooner than one that is left alone.
 */
#pragma once

#include "sim/future.h"

typedef struct {
    char *change;  /* "with --time 40m" */
    char *command; /* "rota edit 7 --time 40m" */
    /* What the command does to the engine: it releases the job, or else it edits it. */
    bool releases;
    Shape *shape; /* as admitted */
    Time not_before;

    bool fits_now; /* there is room for it now, so it is quick to check */
    Time start;    /* once it has been checked */
} Idea;

/* Idea, the likeliest first. `groups` are the owner's, as for admission. Unref it. */
GPtrArray *advice_ideas(const Engine *engine, JobRef ref, const Explanation *why, Time not_before,
                        Admission *admission, const char *const *groups);

/* Keeps the ideas that help, the earliest start first. False if the allowance ran out before all
 * had been checked; those are dropped too. */
bool advice_check(GPtrArray *ideas, const Engine *snapshot, JobRef ref, const Allowance *allowance);

/* False if the engine refuses. */
bool idea_carry_out(const Idea *idea, Engine *engine, JobRef ref);
