/* tally.h - how many of a workload's jobs were skipped or changed, and why.
 *
 * A zeroed Tally is empty. Each module names its own reasons, as static constants.
 */
#pragma once

#include "base/units.h"

typedef struct {
    const char *code; /* its key in JSON */
    const char *text; /* follows a count: "12 had no run time" */
    bool skips;       /* else the job is kept, but changed */
} Reason;

typedef struct {
    const Reason *reason;
    int64_t count;
    char *example; /* or null */
} TallyEntry;

typedef struct {
    TallyEntry *entries; /* in the order in which they were first met */
    size_t count;
} Tally;

void tally_clear(Tally *tally);

/* The entry lasts until the next call. The caller may give it an example, which it then owns. */
TallyEntry *tally_add(Tally *tally, const Reason *reason, int64_t count);

/* What follows the count, with the example; safe to print. */
char *tally_entry_text(const TallyEntry *entry);

void tally_add_all(Tally *tally, const Tally *other);
int64_t tally_skipped(const Tally *tally);
