/* policy.h - a policy is a choice on independent axes; a preset is a named row of choices. */
#pragma once

#include "base/units.h"
#include "expr/formula.h"

/* Whose turn it is. */
typedef enum {
    SHARE_NONE,
    SHARE_FAIR,     /* the most deserving in the fair-share tree */
    SHARE_PIE,      /* by user priority, each up to a slice in inverse ratio to it */
    SHARE_DOMINANT, /* the user who now holds least of their dominant resource, in the queue */
    SHARE_MEMORY,   /* the user who now holds least memory, in the queue */
} ShareAxis;

/* Which job goes first where shares, formula and sort keys leave a tie. */
typedef enum {
    ORDER_SUBMIT,
    ORDER_QUICK, /* promises by age and usage; the room around them by predicted run time */
    /* These two boost some jobs past the share axis, within their owners' `max_boost`. */
    ORDER_ENDTIME,  /* arrays that hold most memory for their remaining work */
    ORDER_DEADLINE, /* the earliest deadline that can still be met */
} OrderAxis;

/* What a job that cannot start means for those behind it, when the depth is 0. */
typedef enum {
    BLOCKED_SKIP,
    BLOCKED_STOP,
} BlockedAxis;

constexpr int32_t DEPTH_ALL = INT32_MAX;
enum { SORT_KEYS_MAX = 4 };

typedef struct {
    const Formula *value; /* over keyword_names */
    bool high_first;
} SortKey;

/* For what a waiting job may displace a running one: bits of a set. */
typedef enum {
    PREEMPT_RANK = 1 << 0,     /* the node ranks it higher */
    PREEMPT_PRIORITY = 1 << 1, /* its user's priority is better; see `preempt_when` */
    PREEMPT_QUEUE = 1 << 2,    /* its queue's priority is higher */
} PreemptFor;

/* Formulas belong to the Settings that hold the policy. */
typedef struct {
    const char *preset;
    ShareAxis share;
    OrderAxis order;
    BlockedAxis when_blocked;
    int32_t backfill_depth; /* how many blocked jobs are booked */
    bool promises;          /* false: bookings last for one pass only */
    Duration max_starve;    /* past this wait a job is first in line for a promise; or NO_LIMIT */
    const Formula *formula; /* over keyword_names, higher first; replaces `share`. Or null */
    SortKey sort[SORT_KEYS_MAX];
    int32_t sort_count;
    uint32_t preempt_for; /* PreemptFor */
} Policy;

typedef struct {
    Policy policy;
    const char *summary;
} Preset;

extern const Preset presets[];
extern const size_t preset_count;

const Policy *policy_default();
const Policy *policy_find(const char *preset, GError **error);

/* Whether it shares by what is held now, as the tree of queues does. */
static inline bool policy_weighs_holdings(const Policy *policy)
{
    return policy->share == SHARE_DOMINANT || policy->share == SHARE_MEMORY;
}

/* Nothing passes, so `--priority` is refused and jobs are launched one after another. */
static inline bool policy_is_exact(const Policy *policy)
{
    return policy->when_blocked == BLOCKED_STOP && policy->backfill_depth == 0 &&
           policy->share == SHARE_NONE && policy->order == ORDER_SUBMIT && !policy->formula &&
           policy->sort_count == 0;
}
