/* event_log.h - HTCondor's job event log, which tools watch to learn that a job has ended.
 *
 * It is written as its owner: by condor_submit, by the starter, and by the commands that change
 * jobs. What none of them sees, such as a time limit, is made up for by event_logs_complete().
 */
#pragma once

#include "compat/condor/condor.h"

typedef enum {
    EVENT_SUBMITTED = 0,
    EVENT_EXECUTING = 1,
    EVENT_EVICTED = 4,
    EVENT_TERMINATED = 5,
    EVENT_EXCEPTION = 7,
    EVENT_ABORTED = 9,
    EVENT_HELD = 12,
    EVENT_RELEASED = 13,
} EventCode;

/* Appends to the log that `recipe` names; true if it names none or is null. The text may go on in
 * lines that begin with a tab. */
bool event_write(const json_t *recipe, CondorId id, EventCode code, GError **error,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Gives a last event to each finished job of the caller's cluster that lacks one. */
bool event_logs_complete(Invocation *call, int64_t cluster, GError **error);

/* As HTCondor writes a daemon's address. Nothing listens there. */
char *condor_address();
