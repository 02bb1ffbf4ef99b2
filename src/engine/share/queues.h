/* queues.h - the tree of queues: what each queue, and each user in it, holds now and is owed.
 *
 * Unlike the fair-share tree it has no memory. Turns follow from holdings alone; fair shares are
 * worked out only for preemption and for display.
 */
#pragma once

#include "engine/share/tree.h"

typedef struct QueueTree QueueTree;
typedef struct Branch Branch; /* a queue */
typedef struct Tenant Tenant; /* a leaf of the fair-share tree, in one queue */

QueueTree *queue_tree_new(const Settings *settings); /* borrows the settings */
void queue_tree_free(QueueTree *tree);               /* accepts null */

/* Takes over the clocks of starvation, by name. */
void queue_tree_inherit(QueueTree *tree, const QueueTree *previous);

Branch *queue_tree_branch(QueueTree *tree, const QueueSpec *queue);
Branch *queue_tree_find(QueueTree *tree, const char *name); /* null if there is none */
Tenant *queue_tree_tenant(QueueTree *tree, const QueueSpec *queue, const ShareNode *user);

/* Whether `other` is the branch, or beneath it. */
bool branch_covers(const Branch *branch, const Branch *other);

/* Adds a job's resources to the holdings of the tenant and its queues; -1 takes them off. */
void tenant_hold(Tenant *tenant, const Shape *shape, int change);

/* Memory that the tenant keeps elsewhere. Its queue is not charged for that. */
void tenant_keep(Tenant *tenant, int64_t bytes);

/* Of two tenants of a queue, the one with the lower terms goes first. */
void tenant_terms(const QueueTree *tree, const Tenant *tenant, ShareAxis by,
                  double terms[AMOUNT_COUNT]);

/* Negative if it is `a`'s turn, judged where their paths part; 0 on a tie. */
int branch_compare(const Branch *a, const Branch *b);

/* ---- Fair shares ---- */

/* Mark each queue that has waiting jobs, then divide the cluster. That also starts or stops each
 * queue's clocks of starvation. */
void branch_mark_waiting(Branch *branch);
void queue_tree_apportion(QueueTree *tree, Time now);

typedef enum { OWED_MIN, OWED_FAIR, OWED_COUNT } Owed;

/* Since when it has had jobs waiting and held less than it is owed; TIME_NEVER if it has not. For
 * OWED_FAIR that is its threshold's part of its fair share. */
Time branch_starved_since(const Branch *branch, Owed owed);

/* Whether it can give up a job to `taker`, which is owed so. So must each queue above it that is
 * not above `taker` too. */
bool branch_can_spare(const Branch *branch, const Shape *shape, const Branch *taker, Owed owed);

void branch_report(const Branch *branch, QueueStatus *status);
