/* shape.h - the part of a job that scheduling sees. Jobs of equal shape are interchangeable.
 *
 * A Shape borrows its strings and counters; shape_copy() makes one that holds its own.
 */
#pragma once

#include "base/units.h"

typedef uint64_t JobId; /* from 1; 0 is no job */

/* An amount of something that the site names, such as scratch disks or licences. */
typedef struct {
    const char *name;
    int64_t amount;
} Counter;

enum {
    COUNTERS_MAX = 8, /* kinds of counter in one job */
    GPUS_MAX = 64,    /* on one node */
};

typedef struct {
    const char *user;
    const char *account;     /* or null */
    const char *queue;       /* null means the first, until admission names it */
    const char *reservation; /* or null */
    const char *require;     /* these two are ClassAd expressions about a node, or null */
    const char *rank;
    const char *attrs;    /* see ads.h; or null */
    int64_t cpus;         /* on each node, as are mem and gpus */
    int64_t mem;          /* bytes; 0 asks for none and is uncapped */
    int64_t gpu_mem;      /* bytes on each card, which is then shared; 0 takes whole cards */
    Duration limit;       /* or NO_LIMIT */
    int64_t holds;        /* bytes that an array keeps elsewhere until its last element ends */
    Time deadline;        /* when its owner wants it to have ended, or 0 */
    JobId submitted_from; /* the job inside which this one was submitted, or 0 */
    int32_t gpus;
    int32_t nodes;
    int32_t priority; /* among the owner's jobs; higher first */
    int32_t counter_count;
    const Counter *counters; /* sorted by name; per node unless the counter is the cluster's */
} Shape;

#define SHAPE_DEFAULT ((Shape){.cpus = 1, .nodes = 1, .limit = NO_LIMIT})

static inline int64_t shape_total_cpus(const Shape *shape)
{
    return shape->cpus * shape->nodes;
}

guint shape_hash(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);
gboolean shapes_alike(gconstpointer a, gconstpointer b); /* the same, for a GHashTable */

/* One block, with its strings and counters inside: release it with g_free(). */
Shape *shape_copy(const Shape *shape);

/* The amount of `name` in a list of counters; 0 if it is not there. */
int64_t counter_amount(const Counter *counters, size_t count, const char *name);
