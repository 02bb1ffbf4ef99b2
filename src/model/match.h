/* match.h - which nodes a job may use, by both sides' requirements, and which it gets first.
 *
 * Ads do not change while a job waits, so a shape is matched once, and against each kind of node
 * once. Nodes that differ only in name are one kind, unless an expression asks for the name.
 */
#pragma once

#include "model/settings.h"

typedef struct Matchmaker Matchmaker;

Matchmaker *matchmaker_new(const Settings *settings); /* borrows the settings */
void matchmaker_free(Matchmaker *matchmaker);

bool matchmaker_nodes_rank(const Matchmaker *matchmaker); /* whether any has a rank */

/* Nodes that match and are large enough. */
typedef struct {
    uint32_t count;
    uint32_t *nodes;   /* by the node's rank of the job, the job's of the node, then in order */
    double *node_rank; /* of the job, for every node; NAN if it is not among `nodes` */
} Match;

/* null if neither the job nor any node has a requirement or a rank. Shapes that fare alike on every
 * node share one. */
Match *matchmaker_match(Matchmaker *matchmaker, const Shape *shape);
void match_unref(Match *match); /* accepts null */

/* Fails, with the clauses at fault, if too few nodes match. */
bool matchmaker_admits(Matchmaker *matchmaker, const Shape *shape, GError **error);

/* A sentence for each clause that rules out nodes which are large enough, naming them. */
GStrv matchmaker_explain(Matchmaker *matchmaker, const Shape *shape);
