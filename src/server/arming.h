/* arming.h - lets a stream of very short jobs be launched without a commit before each.
 *
 * An attempt must be on disk before it is launched. So while jobs are ending within moments of
 * their start, each commit also lists attempt ids for the equal jobs next after them, as many as
 * ended in the last 40 ms. This is a guess and decides nothing: a job that is not listed waits for
 * its own commit. After a loss of power the listed jobs may or may not have run, and end as lost.
 */
#pragma once

#include "runner/message.h"
#include "server/state.h"

Arming *arming_new();
void arming_free(Arming *arming);

void arming_note_end(Server *server, const Record *job, Duration run_time);

/* Adds the list to the commit that is about to be made. */
void arming_save(Server *server);

/* Has another commit follow if the last one listed any job, so that no list stands for long. */
void arming_follow_up(Server *server);

/* The listed attempt of a job that is starting, and the commit that first held it; else 0. */
AttemptId arming_take(Server *server, const Record *job, Ticket *ticket);

/* From now on no job that has been listed is launched on the strength of that. */
void arming_cancel(Server *server);

/* At the start: records an attempt for each listed job that has been launched, or may have been. */
void arming_recover(Server *server);
