/* state.h - the engine's data, shared by its files and by nothing outside them.
 *
 * A job that may start stands in its class's line, and a class with such jobs stands in its lane's
 * line. A promised or running job is in no line: it has a Booking, which is in the calendar.
 */
#pragma once

#include "base/heap.h"
#include "engine/calendar/calendar.h"
#include "engine/input.h"
#include "engine/order/history.h"
#include "engine/share/queues.h"
#include "engine/share/tree.h"
#include "model/match.h"

typedef struct Array Array;
typedef struct Booking Booking;
typedef struct Class Class;
typedef struct Job Job;
typedef struct Wait Wait;

/* A job's place in submit order is its id, then its position in its array. */
enum { POSITION_BITS = 24 };
constexpr int32_t NO_POSITION = -1;

/* A plain job, a whole array, or an element that has been set apart from its array. */
struct Job {
    JobId id;
    int64_t place;
    Class *class;
    Booking *booking; /* while it is promised or running */
    Array *array;     /* of an array or an element */
    int32_t position; /* of an element; else NO_POSITION */
    HeapLink link;    /* in its class's line, or among the engine's sleepers */
    Time not_before;
    /* While it is eligible, the time on its class's clock from which that counts; otherwise how
     * long it has been so. */
    Time eligible;
    JobState state;
    bool held, cancelled, sleeping;
    bool displaced;   /* it has been preempted */
    uint8_t seizures; /* how often it has preempted, up to SEIZURES_MAX */
    int32_t retries_used;
    int32_t unmet;     /* dependencies */
    int64_t serial;    /* tells it from an earlier job of the same id, before a rerun */
    RetryRules *retry; /* elements use their array's */
    GArray *parents;   /* Dependency */
    GArray *children;  /* Edge */
    Wait *wait;        /* see reasons/waits.h; or null */
};

/* Room in the calendar. While its job waits it is a promise, unless it was seized. */
struct Booking {
    Job *job;
    Time start, end;
    HeapLink link; /* among the engine's promises by start, or its running jobs by end */
    Time promised; /* TIME_NEVER while it has no clock time */
    Time overdue_since;
    double forecast; /* of its run time, when it started; infinite if there was none */
    int64_t serial;
    Duration projected; /* its whole run time by the progress that it last reported, or 0 */
    Time resumes;       /* until then a suspended job leaves its cpus to others; else 0 */
    Time suspended_at;
    Duration boost_advance; /* the run time charged to its owner's allowance; 0 unless boosted */
    uint64_t started_in;    /* the number of that pass */
    bool seized;     /* by preemption: kept like a promise, but neither counted nor announced */
    bool on_promise; /* it started on one, and so cannot be preempted */
    bool preempted, suspended;
    bool is_held; /* it counts in its owner's and its queue's holdings */
    GList in_order, in_class;
    Seat seats[];
};

/* A booking that lasts from one pass to the next. */
typedef struct {
    Job *job;
    Time start, end;
    guint first_seat; /* in the engine's plan_seats */
} Plan;

/* What a term of a rank stands for, so that it can be explained. */
typedef enum {
    TERM_SCORE,
    TERM_USAGE,
    TERM_SLICE,
    TERM_USER_PRIORITY,
    TERM_BOOST,
    TERM_HOLDING,
    TERM_ARRAY_CPUS,
    TERM_FORMULA,
    TERM_SORT_KEY,
    TERM_KIND_COUNT,
} TermKind;

/* Lower terms go first, and then the earlier place. */
typedef struct {
    int32_t count;
    int64_t place;
    double terms[SHARE_DEPTH_MAX + SORT_KEYS_MAX];
    uint8_t kinds[SHARE_DEPTH_MAX + SORT_KEYS_MAX]; /* TermKind */
} Rank;

/* Runs for one cause at a time, and keeps a total for each. */
typedef struct {
    Duration totals[CAUSE_COUNT]; /* up to `since` */
    CauseCode cause;
    Time since;
    bool is_set;
} Meter;

/* Meets the waiting classes in turn, for as long as its credit lasts. */
typedef struct {
    bool is_on;
    int64_t credit, next, left;
    uint64_t version; /* the rank_version at which `left` was all of them */
} WaitKeeper;

/* The bookings that one `backfill_depth` allows. */
typedef struct {
    int32_t depth;
    int32_t promised, planned;
    bool helped_last; /* the latest promise went to a starving job */
} Budget;

typedef enum {
    STAGE_QUICK,    /* short jobs go first, around promises only */
    STAGE_TOP,      /* the best jobs start or are booked */
    STAGE_BACKFILL, /* the rest start where they fit */
    STAGE_DONE,
} Stage;

/* The queues that share a priority and a policy, or one reservation. */
typedef struct {
    const Policy *policy;
    int32_t priority;
    bool own_order; /* its ranks cannot be compared with another lane's */
    bool by_place;  /* ranks are places, so its line stays in order between passes */
    bool relative;  /* see order_is_relative() */
    Budget *budget;
    Calendar *calendar;
    const Branch *branch; /* its one queue, if queues share by weight; else null */
    Heap line;            /* of classes */
    Heap fitting;         /* during a pass: those that may fit now */
    /* Since room_version was `refused_at`, only `newcomers` to its line can have come to fit. */
    uint64_t refused_at, gathered_at;
    GQueue newcomers;
    Stage stage;
    uint64_t ranked_at;          /* the rank_version at which all its classes were last ranked */
    const Timeline *uncontested; /* a quota that none of its jobs could use, in this pass: */
    uint64_t uncontested_in;
    JobRef stopper; /* under BLOCKED_STOP: where the last pass stopped; id 0 if it did not */
} Lane;

typedef struct {
    char *name;
    History history;
    Time last_turn;      /* when a job of theirs last started from the top; or TIME_NEVER */
    GQueue waiting;      /* classes with jobs in line */
    int32_t prioritised; /* how many of them have a priority */
    double boost_spent;  /* in milliseconds of the whole cluster, as of `boost_spent_at` */
    Time boost_spent_at;
} Owner;

typedef struct QuotaPool QuotaPool;
enum { QUOTA_SCOPES = 4 + QUEUE_DEPTH_MAX };

/* Jobs of one shape. One refusal covers them all, and they start in order of place. */
struct Class {
    HeapLink in_lane, in_fitting;
    int64_t width;       /* cpus in all */
    Duration length;     /* of a booking; it follows from the settings */
    uint64_t refused_at; /* the room_version at which it last could not start */
    uint64_t ranked_at;  /* the rank_version of `rank` */
    uint64_t tried_at;   /* the room_version at which its first `nodes_full` had no room */
    uint32_t nodes_full;
    GQueue promised; /* bookings, oldest first */
    Heap line;       /* of jobs, by place */
    Rank rank;

    GList as_newcomer; /* its data is null unless it is one */

    Shape *shape;
    Array *array; /* an array's elements have a class to themselves */
    Owner *owner;
    GList in_owner;
    int64_t members, running;
    int64_t submissions; /* members that are not elements */

    /* Its clock stands still while it is over quota. */
    Duration paused;
    Time paused_since;
    Time last_served; /* on that clock */
    Evidence evidence;
    Meter *meter; /* or null */
    CauseCode main_cause;
    uint64_t main_cause_at; /* the rank_version at which it was found */

    /* What follows from the settings. */
    Lane *lane;
    const QueueSpec *queue;
    ShareNode *share;
    Tenant *tenant;
    Match *match; /* or null */
    double usage_rate;
    bool never_fits;
    Demand demand;
    int32_t quota_count;
    QuotaPool *quotas[QUOTA_SCOPES];
};

typedef struct {
    Reservation *reservation;
    GArray *nodes;      /* uint32_t */
    Calendar *calendar; /* of the jobs inside it; null for maintenance */
    Lane *lane;
} Reserved;

typedef struct {
    int64_t cpus, mem;
    int32_t jobs;
    int32_t card_users[GPUS_MAX];
} NodeUse;

/* Everything that is made from the settings and the reservations, and made again
 * when they change. */
typedef struct {
    Calendar *calendar;
    Timeline *counters; /* the cluster's */
    guint counter_count;
    GHashTable *quotas; /* QuotaPool, by whose it is */
    GPtrArray *budgets;
    GPtrArray *lanes; /* by falling priority */
    Lane **lane_of_queue;
    NodeUse *nodes;
    Matchmaker *matchmaker;
    QueueTree *queues;
    int64_t cpus;
    double pie; /* in this pass: the sum of 1 / priority over the users who have jobs */
    bool has_quotas, bounds_queued, has_pie, weighs_queues, preempts;
    bool counts_holdings, reads_past; /* some policy reads them; or usage or run times */
    bool reservations_collide;
    bool reservations_are_short; /* of room that an overdue job, or force, has left to outsiders */
} Site;

struct Engine {
    Time now;
    Settings *settings;
    bool *drained;        /* for each node */
    GArray *reservations; /* Reserved, oldest first */
    Site site;
    ShareTree *shares;
    Pace pace;

    GHashTable *jobs;    /* by id */
    GHashTable *classes; /* a set */
    GHashTable *owners;  /* by name */
    guint idle_classes;
    uint64_t class_epoch; /* rises when idle classes are dropped */
    Heap sleepers;        /* jobs, by not_before */
    GArray *notices;      /* of endings, that dependent jobs have yet to get */

    Heap running;         /* bookings, by end */
    Heap due;             /* promises, by start */
    GQueue promises;      /* in the order they were made */
    GPtrArray *suspended; /* bookings, oldest first */
    GArray *plans, *plan_seats;
    int64_t places;  /* promises and plans that start in the far time */
    int64_t overdue; /* running jobs that have outlived their booking */
    Time far_clock;  /* the latest far time in use */
    bool sweep_due;  /* room has been freed since the promises were swept */
    bool repair_due; /* the promises are out of the calendar; see repair.h */

    uint64_t room_version; /* rises whenever a refused job might fit */
    uint64_t rank_version; /* rises whenever a rank might change */
    uint64_t passes;
    Time preempt_wake; /* when a preemption that the last pass refused may be allowed */
    int64_t serial;
    int64_t serial_before_pass;
    GPtrArray *set_aside; /* classes out of their lane's line for this pass */
    Seat *seats;          /* where the latest search found room */

    Action *actions;
    size_t action_count, action_room, actions_taken;
    bool report_rebookings, is_lean;
    WaitKeeper waits;
    Witness *witness;
    void *witness_data;
};

/* The first line of each function that changes the engine: its InputKind, then its arguments. */
#define WITNESS(engine, ...)                                                                       \
    ((engine)->witness                                                                             \
         ? (engine)->witness((engine)->witness_data, engine, &(Input){.kind = __VA_ARGS__})        \
         : (void)0)

static inline void engine_emit(Engine *engine, Action action)
{
    if (engine->action_count == engine->action_room) {
        engine->action_room = 2 * engine->action_room + 16;
        engine->actions = g_renew(Action, engine->actions, engine->action_room);
    }
    engine->actions[engine->action_count++] = action;
}

static inline bool engine_records_past(const Engine *engine)
{
    return !engine->is_lean || engine->site.reads_past;
}

static inline void engine_room_freed(Engine *engine)
{
    engine->room_version++;
    engine->sweep_due = true;
}
