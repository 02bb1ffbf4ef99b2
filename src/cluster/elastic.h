/* elastic.h - nodes that come and go: borrowed when jobs would start on them, given back when idle.
 *
 * Which nodes to ask for is the engine's answer: a copy of it makes one pass with the absent
 * elastic nodes in use. A node's own end is a maintenance window, so no job is placed past it.
 */
#pragma once

#include "server/state.h"

typedef struct Elastic Elastic;
typedef void Dismissal(void *data, Node *node); /* tells the node's agent to go */

Elastic *elastic_new(Server *server, Dismissal *dismiss, void *data);
void elastic_free(Elastic *elastic);

/* Any node's agent has joined, and will stay for `left`, which may be NO_LIMIT. */
void elastic_note_arrival(Elastic *elastic, Node *node, Duration left);

void elastic_tick(Elastic *elastic);
