/* node_kinds.h - the nodes of a cluster with equal ones counted together, to tell at once whether
 * a job could start on it if it were empty, and if not, why. */
#pragma once

#include "model/settings.h"

typedef struct NodeKinds NodeKinds;

/* For a table of NodeSpec in which nodes that differ only in name are one. */
guint node_hash(gconstpointer data);
gboolean nodes_alike(gconstpointer first, gconstpointer second);

bool node_is_large_enough(const Settings *settings, const NodeSpec *node, const Shape *shape);

NodeKinds *node_kinds_new(const Settings *settings); /* borrows the settings */
void node_kinds_free(NodeKinds *kinds);

/* A refusal gives what the job asks for and what there is. */
bool node_kinds_fit(const NodeKinds *kinds, const Shape *shape, GError **error);

/* The memory that goes with the job's cpus on the poorest node that it could use; or 0. */
int64_t node_kinds_fair_mem(const NodeKinds *kinds, const Shape *shape);

/* An amount and the bound that it is over, for a message. */
typedef struct {
    ShortText asked, most;
} Figures;

/* "73 cpus" and "72" for the unit "cpu"; with no unit, "8G of memory" and "4G", or exact bytes if
 * the two would look alike. */
Figures figures_text(int64_t asked, int64_t most, const char *unit);
