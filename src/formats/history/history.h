/* history.h - what the readers of schedulers' accounting records share.
 *
 * A reader only translates a record into a PastJob. The rules for missing and contradictory
 * figures are here, once for all of them, and in docs/workloads.md.
 */
#pragma once

#include "base/json.h"
#include "formats/workload.h"

/* Text is borrowed, and null or empty if unknown. Amounts are totals, and 0 if unknown. */
typedef struct {
    const char *id, *name, *user, *account, *queue;
    Time submit, start, end; /* 0 if it is unknown, or has not happened */
    Time eligible;           /* when its holds and dependencies were over */
    Duration runtime;        /* NOT_RECORDED: from the start to the end */
    Duration limit;
    int64_t nodes, cpus, mem, gpus;
    bool unfinished, failed;
} PastJob;

#define PAST_JOB_EMPTY ((PastJob){.runtime = NOT_RECORDED})

extern const Reason history_never_ran, history_unfinished;

/* Why the job cannot be replayed; null if it can. */
const Reason *history_unusable(const PastJob *past);

/* Adds the job, or counts why not. */
bool history_add(Workload *workload, const PastJob *past, GError **error);

/* The same for a job as `rota history --json` prints it. */
bool history_add_own(Workload *workload, const json_t *job, GError **error);

/* ---- Values as logs spell them. Empty text leaves the result as it is. ---- */

bool history_count(const char *text, int64_t *count, GError **error);

/* Unix seconds. */
bool history_instant(const char *text, Time *instant, GError **error);

/* [D-]HH:MM:SS, MM:SS, or a number of `bare_unit`. */
bool history_duration(const char *text, Duration bare_unit, Duration *duration, GError **error);

/* "4gb", "62.50G", or a number of `bare_unit` bytes. */
bool history_size(const char *text, int64_t bare_unit, int64_t *bytes, GError **error);
