/* job.h - a job as PBS or Slurm describes it, on its way to being a Request.
 *
 * Each dialect's table of options fills in a ForeignJob. What they have in common is worked out
 * here, once: nodes from tasks, files from patterns, the environment, and the prologue that sets
 * the variables which are not known until the job starts.
 */
#pragma once

#include "base/json.h"
#include "formats/foreign/switches.h"
#include "model/request.h"

/* A call to the daemon, which takes over `params`. */
typedef json_t *Ask(const char *method, json_t *params, GError **error);

/* Amounts are 0, and texts null, if they were not given. */
struct ForeignJob {
    Request *request;
    const Request *own; /* what was said in rota's own terms, which wins */
    Time now;
    GPtrArray *warnings;
    Ask *ask; /* null if there is no daemon: the job is then not fitted to the cluster */

    int64_t nodes, most_nodes, tasks, tasks_per_node, tasks_per_gpu, threads;
    int64_t cpus_per_node, cpus_per_task, cpus_per_gpu, least_cpus;
    int64_t mem_per_node, mem_per_cpu, mem_per_gpu, mem_total;
    int64_t gpus_per_node, gpus_per_task, gpus_total;
    bool all_cpus, all_mem; /* of each node */
    bool may_fold;          /* several of `nodes` may be on one host */
    bool must_fold;
    int64_t folded; /* how many of them are, on each */

    char *output, *error, *input; /* patterns as Slurm writes them */
    bool is_torque_array;         /* its files are named otherwise */
    bool appends, singleton, waits, inherits;
    char *join;    /* "oe", "eo" or "n" */
    char *shell;   /* for a script with no #! line */
    char *indices; /* " 1 5 7 ", if the array has gaps */
    int64_t index_count;
    GPtrArray *exports;    /* "NAME=value", or "NAME" for the submitter's value */
    json_t *pbs_resources; /* [value, where], by name */
    GString *prologue;
};

typedef struct {
    const char *marker; /* "#PBS" */
    const Switch *switches;
    bool (*gather)(ForeignJob *job, GError **error); /* after its options; may be null */
    bool (*finish)(ForeignJob *job, GError **error); /* its defaults and variables */
} Dialect;

extern const Dialect pbs_dialect, slurm_dialect;
extern const Switch pbs_switches[], slurm_switches[];

ForeignJob foreign_job_make(Request *request, const Request *own, Time now, Ask *ask,
                            GPtrArray *warnings);
void foreign_job_clear(ForeignJob *job); /* leaves the request */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ForeignJob, foreign_job_clear)

bool foreign_job_read(ForeignJob *job, const Dialect *dialect, const Switches *switches,
                      GError **error);

/* ---- For the dialects ---- */

#define JOB_AT(member) offsetof(ForeignJob, member)
#define JOB_MEMBER(Type, job, given) (*(Type *)(void *)((char *)(job) + (given)->spec->target))

Translation foreign_field; /* the value, or "true", as rota reads that Field */
Translation foreign_count, foreign_flag, foreign_text;
Translation foreign_array; /* "1-9:2%4", "1,5,10-20" */

/* "7", "7_3", "7[3].server" or "7[].server". */
bool foreign_ref_parse(const char *text, JobRef *ref, GError **error);

/* "afterok:7:8,afterany:9", in place of any before. */
bool foreign_depend(ForeignJob *job, const char *text, GError **error);

/* Whole numbers joined by colons, the last of them in `unit`. */
bool foreign_clock(const char *text, Duration unit, Duration *duration);

/* The next time that the local clock shows this time of day. */
bool foreign_time_of_day(const char *clock, Time now, Time *instant, GError **error);

bool foreign_rerunnable(ForeignJob *job, bool may_rerun, GError **error);
bool foreign_require(ForeignJob *job, const char *clause, GError **error);
bool foreign_require_hosts(ForeignJob *job, const GPtrArray *hosts, bool wanted, GError **error);

/* "A,B=x,C='y,z'" */
void foreign_export(ForeignJob *job, const char *list);

/* A variable whose value is `text`; or is what the shell makes of the formatted words, in double
 * quotes. There $rota_hosts is the job's nodes, with commas between, and $rota_host is this one. */
void foreign_variable(ForeignJob *job, const char *name, const char *text);
void foreign_late_variable(ForeignJob *job, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The steps of a dialect's `finish`: first this, then its variables, and last foreign_seal(). */
bool foreign_shape(ForeignJob *job, GError **error);
bool foreign_seal(ForeignJob *job, GError **error);

/* The job's variables, before its prologue; null if they are just its submitter's. */
char **foreign_environment(const ForeignJob *job);

/* ---- Values that the commands read too ---- */

/* Scripts connect to the nodes that they are told of, so `local` goes by this host's name. */
const char *foreign_host(const char *node);

bool pbs_size_parse(const char *text, int64_t *bytes, GError **error);
bool pbs_duration_parse(const char *text, Duration *duration, GError **error);
Translation pbs_add_resources;
bool pbs_read_resources(ForeignJob *job, GError **error);

bool slurm_duration_parse(const char *text, Duration *duration, GError **error);
bool slurm_instant_parse(const char *text, Time now, Time *instant, GError **error);
GPtrArray *slurm_hosts_parse(const char *list, GError **error); /* "n[01-03],gpu1" */

#define PBS_SERVER "rota"
#define PBS_VERSION "23.06.06"
#define SLURM_VERSION "22.05.8"
#define NO_MAIL_REASON "rota sends no mail; #ROTA --on-end can run a command that does"
constexpr int64_t MEBIBYTE = INT64_C(1) << 20;

static inline int64_t divide_up(int64_t amount, int64_t parts)
{
    return (amount + parts - 1) / parts;
}
