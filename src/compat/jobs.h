/* jobs.h - finds jobs for the commands that list or change them, and works out what they show.
 *
 * Beside the protocol's keys, a job is handed over with:
 *
 *     number, index    the parts of its id; `index` is "3-9%2" if it `is_folded`
 *     attempt          its last one
 *     hosts, host      the names of its nodes, with commas between; and the first
 *     total_cpus, total_mem, total_gpus, elapsed, left, restarts
 *     uid, gid, group  and the listing's `details`, if the search is `in_full`
 */
#pragma once

#include "compat/template.h"
#include "compat/tool.h"
#include "model/job.h"

typedef enum {
    ARRAYS_WHOLE,
    ARRAYS_AND_ELEMENTS,
    ELEMENTS_ONLY,
    ELEMENTS_FOLDED, /* those that wait for the same reason are one job */
} ArrayView;

typedef struct {
    json_t *ids; /* these are found even if they have ended; null for all jobs */
    const char *users, *queues, *accounts, *names; /* lists with commas between; null for any */
    Time ended_since;                              /* TIME_NEVER for no job that has ended */
    ArrayView arrays;
    bool only_running, in_full;
    void (*take)(json_t *job, void *data); /* in the order of ids; it may add keys */
    void *data;
    size_t known; /* comes back as the number of jobs that the daemon named */
} JobSearch;

bool jobs_search(Invocation *call, JobSearch *search, GError **error);

bool job_has_ended(const json_t *job);
bool is_listed(const char *list, const char *word); /* true too if `list` is null */

/* Calls `method` on `ids`, with `changes` unless that is null. Returns a list of {id, message}
 * for the jobs that it failed on, with `state` and `user` added to those that exist. */
json_t *jobs_change(Invocation *call, const char *method, json_t *ids, json_t *changes,
                    GError **error);

/* Adds to a list with commas between. */
void append_listed(GString *list, const char *word);
