/* condor.h - what HTCondor's commands share: rota's jobs as clusters and processes.
 *
 * The element 7.3 of an array is the job 7.3 here too. Any other job of rota's, 7, is 7.0.
 */
#pragma once

#include "client/listing.h"
#include "compat/tool.h"
#include "model/job.h"

#define ONE_POOL "rota has one pool, which ROTA_HOME chooses"

typedef struct {
    int64_t cluster, process;
} CondorId;

CondorId condor_id_of(const json_t *job);
ShortText condor_id_text(CondorId id);

typedef enum {
    STATUS_IDLE = 1,
    STATUS_RUNNING,
    STATUS_REMOVED,
    STATUS_COMPLETED,
    STATUS_HELD
} Status;

Status status_named(const char *state);
Status status_of(const json_t *job);

static inline bool status_is_final(Status status)
{
    return status == STATUS_REMOVED || status == STATUS_COMPLETED;
}

/* An operand: "7", "7.3", or else a user's name. */
typedef struct {
    CondorId id; /* its process is -1 for a whole cluster */
    const char *user;
} Selector;

Selector selector_parse(const char *operand);

/* The operands that name a job. */
typedef struct {
    ShortText id, cluster;
    const char *all[3];
} JobNames;

void job_names(const json_t *job, JobNames *names);

typedef enum { AMONG_UNFINISHED, AMONG_ALL, AMONG_FINISHED /* newest first */ } Among;

/* The jobs and elements that any of `operands` names, or if there are none those of `user`, who
 * may be null for everybody. The handler must not use the call's connection. */
bool condor_each_job(Invocation *call, Among among, char **operands, const char *user,
                     JobHandler *handler, void *data, GError **error);

/* The same as an array. With `all` it has finished ones too. */
json_t *condor_jobs(Invocation *call, char **operands, const char *user, bool all, GError **error);

/* What the daemon knows of a cluster beyond a listing; it keeps the last that was asked for. */
typedef struct {
    int64_t cluster;
    json_t *shown;   /* the job in full; others' have no request or script */
    json_t *recipes; /* null if condor_submit did not make it */
} Details;

void details_clear(Details *details);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Details, details_clear)

/* The job's recipe, or null. */
json_t *details_recipe(Details *details, Invocation *call, CondorId id);

/* Whether `name` stands in an expression as a word, in any case. */
bool mentions(const char *expression, const char *name);
