/* landing.h - what an attempt's start and end do to its job's record, and to the engine. */
#pragma once

#include "runner/message.h"
#include "server/state.h"

/* How one part of an attempt ended. */
typedef struct {
    const char *node;
    bool never_ran; /* and the job is not at fault */
    Outcome outcome;
    Time at;
    char *text; /* or null */
} Ending;

void landing_note_start(Server *server, JobRef ref, Time at);
void landing_note_stuck(Node *node, JobRef ref, const Report *report);

/* `endings` has one for each of the job's nodes. An attempt that never ran leaves no trace, and its
 * job waits again. */
void landing_note_end(Server *server, JobRef ref, const Ending *endings, int32_t count,
                      bool was_stuck);
