/* tree.h - the fair-share tree: who is owed what, and who has used how much.
 *
 * Running jobs are charged continuously and usage decays continuously, so the answer does not
 * depend on when passes happen. Whoever is not in the settings becomes a child of the root.
 */
#pragma once

#include "engine/inspect.h"

typedef struct ShareTree ShareTree;
typedef struct ShareNode ShareNode;

ShareTree *share_tree_new(const Settings *settings, Time now); /* borrows the settings */
void share_tree_free(ShareTree *tree);                         /* accepts null */

/* Takes over usage, by name, from a tree at the same time; but not its running jobs. */
void share_tree_inherit(ShareTree *tree, const ShareTree *previous);

void share_tree_advance(ShareTree *tree, Time now);
ShareNode *share_tree_leaf(ShareTree *tree, const char *name);

/* `rate` is charged for each second in between. */
void share_start(ShareTree *tree, ShareNode *leaf, double rate);
void share_stop(ShareTree *tree, ShareNode *leaf, double rate);

/* Usage from the past: a lump as it stood at `as_of`, or a rate since `since`. */
void share_add_usage(ShareTree *tree, ShareNode *leaf, double usage, Time as_of);
void share_add_running(ShareTree *tree, ShareNode *leaf, double rate, Time since);

/* A charge for what a pass has just started or booked, which lasts until share_drop_charges(). */
void share_charge(ShareTree *tree, ShareNode *leaf, double usage);
void share_drop_charges(ShareTree *tree);

/* Usage over share at each level from the root down. Of two leaves, the one with the lower term at
 * the first level where they differ is the more deserving. Returns how many terms there are. */
int32_t share_terms(const ShareTree *tree, const ShareNode *leaf, double terms[SHARE_DEPTH_MAX]);

/* The leaf's part of all usage, as if its share were an ordinary one: doubled for half the share,
 * but at most 1. A charge raises its own leaf's part and lowers no other. */
double share_part(const ShareTree *tree, const ShareNode *leaf);

/* Its share of the whole, over its priority factor. */
double share_weight(const ShareNode *leaf);

/* HTCondor's effective priority: the rate of usage, smoothed and at least 0.5, over the weight. */
double share_priority(const ShareTree *tree, const ShareNode *leaf);

/* For so long at least, neither its priority nor an idle leaf's changes by more than `part`. */
Duration share_time_to_drift(const ShareTree *tree, const ShareNode *leaf, double part);

/* The cpus that a leaf holds now. */
void share_hold(ShareTree *tree, ShareNode *leaf, int64_t cpus);
int64_t share_held(const ShareNode *leaf);
const GList *share_holders(const ShareTree *tree); /* the leaves that hold any */

/* The sum of 1 / priority over the leaves that hold cpus, and then over others, each once. */
double share_pie_begin(ShareTree *tree);
double share_pie_add(const ShareTree *tree, ShareNode *leaf, int64_t width);
int64_t share_narrowest(const ShareNode *leaf); /* of the widths that it was added with */

ShareStatus share_status(const ShareTree *tree, const ShareNode *node);
GArray *share_tree_report(const ShareTree *tree);
