/* settings.h - what a site has decided: nodes, queues, policies, shares, quotas and rules.
 *
 * Settings are counted references, and never change once an engine holds them. Strings live in
 * `strings`; formulas in `formulas`.
 */
#pragma once

#include "model/policy.h"
#include "model/shape.h"

#define LOCAL_NODE "local" /* the name of the machine that the daemon runs on */

typedef struct {
    const char *name;
    int64_t cpus;
    int64_t mem;     /* NO_LIMIT: not counted */
    int64_t gpu_mem; /* of each card; 0 if unknown, and then cards are not shared */
    int32_t gpus;
    int32_t counter_count;
    const Counter *counters;
    const char *require, *rank; /* ClassAd expressions about a job, or null */
    const char *attrs;          /* see ads.h; or null */
    bool is_elastic;            /* it is borrowed when it is needed */
} NodeSpec;

/* Each is NO_LIMIT unless set. All but max_queued hold jobs back; that one refuses them. */
typedef struct {
    int64_t max_running;
    int64_t max_queued; /* unfinished jobs; an array counts as one */
    int64_t max_cpus, max_mem, max_gpus;
} Quota;

#define QUOTA_NONE ((Quota){NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT})

/* What the tree of queues shares out. Memory is in bytes. */
typedef enum { AMOUNT_CPUS, AMOUNT_MEM, AMOUNT_GPUS, AMOUNT_COUNT } Amount;

typedef enum { VICTIM_REQUEUE, VICTIM_SUSPEND, VICTIM_CANCEL } VictimFate;

/* The site's terms, which a queue inherits from its parent and may override. */
typedef struct {
    /* For a queue's waiting jobs. A timeout is NO_LIMIT unless set. */
    const Formula *when; /* over displacing_keyword_names; null: a priority over 20% better */
    Duration min_share_timeout, fair_share_timeout;
    double fair_share_threshold; /* the part of its fair share under which a queue is starved */
    /* For its running jobs. */
    bool preemptable;
    VictimFate fate;
    Duration retirement; /* run time that nobody can take away */
    Duration notice;     /* from SIGTERM to SIGKILL; NO_LIMIT for the site's kill_grace */
} Preemption;

enum { QUEUE_DEPTH_MAX = 6 }; /* levels in the tree of queues */

typedef struct {
    const char *name;  /* in full: "parent.child" */
    int32_t parent;    /* an earlier queue, or -1 */
    bool has_children; /* then it takes no jobs */
    double weight;
    int64_t min[AMOUNT_COUNT]; /* its most is its quota */
    Preemption preemption;

    int32_t priority; /* higher first, before anything else */
    Policy policy;    /* the site's, with the queue's overrides */
    bool own_order;   /* it overrides how jobs are ranked or what a blocked one stops */
    bool own_depth;   /* it overrides the depth, and so counts its bookings apart */
    Quota quota;      /* on the queue as a whole, with those beneath it */
    Quota user_quota; /* on each user's jobs in the queue */

    /* For one job; NO_LIMIT unless set. Sizes are totals, but default_mem is for each node. */
    Duration default_time, max_time;
    int64_t default_mem, max_job_cpus, max_job_mem, max_job_gpus, max_job_nodes;
    bool require_time;
    char **allowed; /* users and @groups who may submit; null for everybody */
} QueueSpec;

/* A node of the fair-share tree. Parents come first; the root is entry 0. */
typedef struct {
    const char *name;
    int32_t parent; /* -1 for the root */
    double shares;
} ShareSpec;

enum { SHARE_DEPTH_MAX = 8 }; /* levels below the root */

typedef enum { SHARE_BY_USER, SHARE_BY_ACCOUNT, SHARE_BY_QUEUE } ShareEntity;

/* What a submit rule can set. */
typedef enum {
    RULE_QUEUE,
    RULE_ACCOUNT,
    RULE_TIME,
    RULE_CPUS,
    RULE_MEM,
    RULE_GPUS,
    RULE_NODES,
    RULE_PRIORITY,
    RULE_TARGET_COUNT,
} RuleTarget;

extern const char *const rule_target_names[RULE_TARGET_COUNT + 1];

/* Formulas are over the fixed keywords, and give values in the keywords' units. */
typedef struct {
    const Formula *condition;              /* null: always */
    const char *refusal;                   /* the message; null if the rule sets fields instead */
    const Formula *set[RULE_TARGET_COUNT]; /* null leaves the field alone */
} SubmitRule;

typedef struct {
    const char *host; /* null: HTTP is off */
    int port;
    const char *certificate, *key; /* absolute paths, or null for no TLS */
    int64_t max_body, max_connections;
    Duration timeout; /* for a whole request to arrive, and for a reader to take anything */
} HttpSettings;

typedef enum { PROVIDER_NONE, PROVIDER_SLURM, PROVIDER_PBS, PROVIDER_COMMAND } Provider;

/* Where elastic nodes come from. */
typedef struct {
    Provider provider;
    const char *options, *command; /* shell text, or null */
    Duration walltime;             /* to ask for, or NO_LIMIT */
    Duration idle;                 /* after so long without a job, a node is given back */
    Duration patience;             /* after so long, one that has not come is asked for again */
} ElasticSpec;

typedef struct {
    const char *nats; /* HOST:PORT; null if there is no cluster */
    Duration lease;
    GHashTable *login;        /* the names of the nodes that vouch for any caller, or null */
    const char *health_check; /* shell text, or null */
    Duration health_every;
    ElasticSpec elastic;
} ClusterSpec;

typedef struct {
    gatomicrefcount references;
    GStringChunk *strings;
    GPtrArray *formulas;
    GPtrArray *blocks; /* freed with the settings: the counters of nodes */

    GArray *nodes;    /* NodeSpec */
    GArray *counters; /* Counter: those of the cluster as a whole, such as licences */
    GArray *queues;   /* QueueSpec; at least one, and the first without children is the default */
    Policy policy;
    Preemption preemption;
    Duration max_boost; /* of the whole cluster's time, for each user; see OrderAxis */

    Quota quota;                /* on all jobs together */
    GHashTable *user_quotas;    /* name or "*" to Quota; see settings_quota() */
    GHashTable *account_quotas; /* the same */

    GArray *shares;        /* ShareSpec; at least the root */
    double unknown_shares; /* of each one who is not in the tree, as a child of the root */
    ShareEntity share_by;
    const Formula *usage; /* charged for each second of running, over fixed keywords; null: ncpus */
    Duration half_life;
    GHashTable *priority_factors; /* name or "*" to double; see settings_priority_factor() */

    Duration kill_grace;   /* from SIGTERM to SIGKILL */
    Duration launch_slack; /* from a decision to the exec */
    Duration max_filler_time;

    GArray *submit_rules; /* SubmitRule, in the order in which they are tried */
    bool shared;          /* many users: a job that asks for no memory gets its cpus' part */

    /* These mean nothing to a simulation. */
    char **submit_hook; /* a program and its arguments, or null */
    Duration submit_hook_timeout;
    const char *admin_group; /* or null */
    bool allow_root;
    bool record_events;
    HttpSettings http;
    GHashTable *aws_images; /* from a name to its root folder, or "" for the host; or null */
    Duration history_age;   /* how long finished jobs are kept, or NO_LIMIT */
    int64_t history_count;  /* how many of them, or NO_LIMIT */
    ClusterSpec cluster;
    const char *store; /* the URL of a PostgreSQL database; null for SQLite */

    /* What they were read from, so that they can be amended or recorded; else null. */
    const char *source;
    const NodeSpec *machine;
} Settings;

/* The defaults of a simulation, with one queue and no node yet. */
Settings *settings_new();
Settings *settings_ref(Settings *settings);
void settings_unref(Settings *settings); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_unref)

/* Appends a queue with the site's policy and no limits. The pointer lasts until the next one. */
QueueSpec *settings_add_queue(Settings *settings, const char *name);

/* null if no queue of that name takes jobs; the default queue if `name` is null. */
const QueueSpec *settings_queue(const Settings *settings, const char *name);

/* The same, with an error that suggests a name. */
const QueueSpec *settings_find_queue(const Settings *settings, const char *name, GError **error);

/* The entry for `name` in a table of quotas, else the one for "*", else null. */
const Quota *settings_quota(GHashTable *quotas, const char *name);

/* What a user's usage is multiplied by: 1 unless set. */
double settings_priority_factor(const Settings *settings, const char *name);

bool settings_have_node(const Settings *settings, const char *name);
bool settings_have_login(const Settings *settings, const char *name);

/* Whether queues of one priority share by weight, rather than their jobs standing in one line. */
bool settings_weigh_queues(const Settings *settings);
