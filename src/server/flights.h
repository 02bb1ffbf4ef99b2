/* flights.h - attempts, from the decision to start one until its runners may forget it.
 *
 * A launch is sent only when its attempt is on disk. A runner is told to forget an attempt only
 * when its end is on disk. So after a crash of either side, each attempt is known to the runner, or
 * was never launched, or belongs to a runner that is gone.
 *
 * An attempt has a part on each of its nodes. The first runs the job's command, and is launched
 * only once the helpers on all the others have started. When any part ends the rest are ended, and
 * the attempt is over when all are gone.
 */
#pragma once

#include "runner/message.h"
#include "server/state.h"

Flights *flights_new();
void flights_free(Flights *flights);

/* Queues the launch of a job's latest attempt, for once `ticket` is saved. */
void flights_add(Server *server, const Record *job, Ticket ticket, bool in_order);

/* The latest attempt, which an earlier daemon has sent, or may have. */
void flights_adopt(Server *server, const Record *job);

/* Either of those, for the command that follows a job's end. */
void flights_add_end_command(const Record *job, Node *node, bool is_adopted);

/* Nothing is stored of a reader, which goes by itself when it is idle. */
AttemptId flights_add_reader(const Record *job, Node *node);

/* Sends the orders that are due. True if a job ended instead, so that a pass is needed. */
bool flights_send(Server *server);

/* The jobs whose launches have not been sent wait again: all of them, or those on one node. */
void flights_recall(Server *server, const Node *node);

/* Tells the runners to end the job, or else its time limit and whether it is suspended. */
void flights_update(Server *server, const Record *job);

/* For a preemption, which a daemon that had not saved it would take for a cancellation. */
void flights_update_when_saved(Server *server, const Record *job);

/* A node is heard only about its own parts. */
void flights_hear(Node *node, const Report *report);

/* Settles the node's parts by what its runner said when the link was opened. */
void flights_reconcile(Node *node);

/* Once nothing that was sent to the node can be running any more. */
void flights_lose(Node *node);

/* At the start, for the nodes that have not been heard yet. They may know attempts that the
 * database does not, so ids go on from the clock; and after damage their silence about one proves
 * nothing. */
void flights_doubt_runners(Server *server);

/* A list of {job, pid}. */
json_t *flights_stuck(const Node *node);
