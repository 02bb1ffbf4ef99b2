/* future.h - plays a snapshot of the engine forward, to see when the jobs that wait would start.
 *
 * It makes no decision. Every job succeeds, and ends when engine_assumed_end() says. Nobody
 * submits, cancels or releases anything.
 */
#pragma once

#include "engine/survey.h"
#include "model/admission.h"

/* A bound on work, which is asked before each pass and each copy. */
typedef struct {
    bool (*is_spent)(void *data);
    void *data;
} Allowance;

static inline bool allowance_is_spent(const Allowance *allowance)
{
    return allowance && allowance->is_spent(allowance->data);
}

/* Jobs that are made up have ids from here on, and so come after all real ones. */
constexpr uint64_t IMAGINED_ID = UINT64_C(1) << 38;

/* Zeroed, it plays until nothing more can start. */
typedef struct {
    const Allowance *allowance;
    JobRef goal;           /* if its id is not 0, the play ends when this job starts */
    Time horizon;          /* if not 0, no later pass is made */
    int64_t most_elements; /* if not 0, no more of arrays' elements are played */
    /* Until then, whenever a job other than an element starts, its owner submits one like it. */
    Time steady_until;
    Admission *admission; /* for those */
} Play;

typedef struct {
    JobRef ref;
    Time start;
    double per_index; /* above 0 if it stands for the later elements of its array too */
    bool is_rough;
} Estimate;

typedef struct {
    GArray *starts;   /* Estimate of each job's and element's next start, by id and index */
    Time reached;     /* by the last pass */
    bool is_complete; /* what has no start here would never start */
    int64_t promises_broken, preemptions;
} Future;

/* Leaves the engine where the play ended. It may have actions that have not been taken. */
Future *future_play(Engine *engine, const Play *play);
void future_free(Future *future); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Future, future_free)

/* The same, and if it is cut short, the jobs that are still queued get a rough start: as if they
 * went by queue priority and then in submit order, at the pace of the part that was played. */
Future *future_estimate_all(Engine *engine, const Play *play);

/* Its `start` is TIME_NEVER if there is none. An array's is that of its first element to start. */
Estimate future_start(const Future *future, JobRef ref);

int estimate_compare(const void *a, const void *b); /* by id and index */
