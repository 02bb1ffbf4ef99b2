/* agent.h - what runs on each node: it joins the node's runner and its users to the controller.
 *
 * It keeps no state and reads no order, so it can be killed at any moment. Jobs belong to the
 * runner, which also holds the lease.
 */
#pragma once

#include "base/units.h"
#include "protocol/instance.h"

typedef struct Agent Agent;

typedef struct {
    const char *credential; /* a file to join with; null if the instance has joined before */
    const char *runner;     /* the program, if it is ours to start */
    Duration lifetime;      /* or NO_LIMIT */
} AgentOptions;

/* The caller holds the instance's lock, and keeps both arguments alive. */
Agent *agent_new(const Instance *instance, const AgentOptions *options, GError **error);
void agent_free(Agent *agent); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agent, agent_free)

/* Until a signal, its lifetime, or the controller ends it. Jobs keep running. */
void agent_run(Agent *agent);
