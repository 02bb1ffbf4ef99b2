/* flights.h - attempts, from the decision to start one until the runner may forget it.
 *
 * A launch is sent only when its attempt is on disk, and in the order of the decisions. The runner
 * is told to forget an attempt only when its end is on disk. So after a crash of either side, each
 * attempt is known to the runner, or was never launched, or belongs to a runner that is gone.
 */
#pragma once

#include "runner/message.h"
#include "server/state.h"

Flights *flights_new(void);
void flights_free(Flights *flights);

/* Queues the launch of a job's latest attempt, for once `ticket` is saved. */
void flights_add(Server *server, const Record *job, Ticket ticket, bool in_order);

/* The same for the command that follows its end. */
void flights_add_end_command(Server *server, const Record *job);

/* One that an earlier daemon has sent, or may have. */
void flights_adopt(Server *server, JobRef ref, AttemptId attempt, bool is_end_command);

/* Sends the orders that are due. True if a job ended instead, so that a pass is needed. */
bool flights_send(Server *server);

/* The jobs whose launches have not been sent wait again. */
void flights_recall(Server *server);

/* Tells the runner to end the job, or else its time limit and whether it is suspended. */
void flights_update(Server *server, const Record *job);

/* For a preemption, which a daemon that had not saved it would take for a cancellation. */
void flights_update_when_saved(Server *server, const Record *job);

void flights_hear(Server *server, const Report *report);

/* Settles every attempt by what a runner said when the link was opened. */
void flights_reconcile(Server *server);

/* Whether the runner would know every launch that was sent. Until flights_reconcile(). */
bool flights_have_same_runner(Server *server);

/* A list of {job, pid}. */
json_t *flights_stuck(const Server *server);
