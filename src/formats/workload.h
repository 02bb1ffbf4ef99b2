/* workload.h - jobs to replay, with when each arrives and how long it really runs.
 *
 * A Workload knows nothing of the machine that it will be replayed on, and never changes once it
 * is read, so several simulations can share one. It owns all that it points to.
 */
#pragma once

#include "formats/tally.h"
#include "model/job.h"

#include <stdatomic.h>

enum { WORKLOAD_ROWS_MAX = 50000000 }; /* jobs and elements */

typedef struct {
    const char *parent_id; /* as the file has it */
    Dependency on; /* the parent's id is its place in `jobs`, from 1; it is an earlier job */
} WorkloadDependency;

constexpr double PROGRESS_UNTOLD = 0.0;
constexpr double PROGRESS_TRUE = -1.0;

/* What few jobs have. */
typedef struct {
    Time not_before;
    ArrayRange array;
    RetryRules retry;
    bool held;
    int exit_code;   /* of every attempt that ends within its limit */
    double progress; /* what it says that it has done, up to 1; or one of the two above */
    size_t line;
    size_t after_count;
    WorkloadDependency after[];
} JobDetails;

constexpr int64_t NOT_RECORDED = -1;

typedef struct {
    const char *id;   /* as the file has it; not always unique */
    const char *name; /* or null */
    Time submit;
    Duration recorded_wait; /* how long it waited where the log was made; or NOT_RECORDED */
    Duration runtime;       /* may pass the limit */
    JobDetails *details;    /* or null */
    uint32_t shape;         /* index into `shapes` */
    uint32_t first_row;     /* of a table that has a row for each job or element, in order */
} WorkloadJob;

/* A node is down for [start, end). The end may be TIME_NEVER. */
typedef struct {
    const char *node;
    Time start, end;
} Outage;

typedef struct {
    GArray *jobs;      /* WorkloadJob, in submit order, then in the order of the file */
    GPtrArray *shapes; /* Shape, each once, as asked for: before admission */
    GArray *outages;   /* Outage */
    uint32_t rows;
    int64_t cpus;    /* of the machine that the log is from; 0 if it does not say */
    bool is_log;     /* of a real site, whose nodes and queues may not be those of the replay */
    bool is_history; /* a log that is not in submit order, but whose ids are */
    Tally tally;     /* what the reader dropped or changed */

    GStringChunk *strings;
    GHashTable *shape_places; /* Shape to its index + 1 */
} Workload;

/* Reads a file, or standard input for "-", plain or gzipped. The format is told by the content.
 * `percent` says how far it is, for another thread to read. */
Workload *workload_read(const char *path, atomic_uint *percent, GError **error);

/* The same jobs with other submit times, one for each; TIME_NEVER leaves a job out, along with
 * dependencies on it. No job may come before its parent. `source` must outlive the result. */
Workload *workload_retimed(const Workload *source, const Time *submits);

/* The most cpus that were busy at once by the log's own start times; 0 if it has none. */
int64_t workload_peak_cpus(const Workload *workload);

void workload_free(Workload *workload); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)

static inline const WorkloadJob *workload_job(const Workload *workload, size_t place)
{
    return &g_array_index(workload->jobs, WorkloadJob, place);
}

static inline bool workload_job_is_array(const WorkloadJob *job)
{
    return job->details && job->details->array.count > 0;
}

static inline uint32_t workload_job_rows(const WorkloadJob *job)
{
    return workload_job_is_array(job) ? (uint32_t)job->details->array.count : 1;
}

/* Of the element in the job's row `position`, from 0; NO_INDEX if it is no array. */
static inline int64_t workload_job_index(const WorkloadJob *job, uint32_t position)
{
    return workload_job_is_array(job) ? array_index_at(&job->details->array, (int32_t)position)
                                      : NO_INDEX;
}

/* The id of the job or element in row `place` of the table. */
char *workload_row_id(const WorkloadJob *job, uint32_t place);

/* ---- For readers ---- */

Workload *workload_new();

/* Copies the id, the name and the shape, and takes the details even if it fails. */
bool workload_add(Workload *workload, WorkloadJob job, const Shape *shape, GError **error);

/* Once all are added: puts the jobs in order, numbers their rows and finds their parents. On
 * failure `line` is that of the job at fault. */
bool workload_finish(Workload *workload, size_t *line, GError **error);
