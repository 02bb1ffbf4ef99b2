/* quick.h - the order of `balanced`. docs/balanced.md has its rules and how they were tuned.
 *
 * No constant here is a length of time: each is a ratio, to the site's typical run or to another
 * of a job's own times.
 */
#pragma once

#include "engine/state.h"

/* Appends the job's terms: in STAGE_TOP for whose turn it is, else for who fills free room. */
void quick_rank(const Engine *engine, const Job *job, Stage stage, Rank *rank);

void quick_note_start(Engine *engine, Booking *booking);

/* What it takes to go ahead of all the jobs in a lane whose promises leave a margin. */
typedef struct {
    bool is_known;
    double most_cost;   /* 0 if there are none, so that nothing passes */
    const Owner *owner; /* of them all; null if they have several */
} QuickBar;

/* `bar` starts zeroed. It costs a search, and is good until a job starts or is booked. */
bool quick_may_pass(Engine *engine, const Job *job, QuickBar *bar);

/* How much later than `planned`, its earliest start, the job is promised. */
Duration quick_margin(const Engine *engine, const Job *job, Time planned);
