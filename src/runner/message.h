/* message.h - what a daemon tells a runner (orders) and what it hears back (reports).
 *
 * Messages are plain views: they own nothing. One that was received points into the channel's
 * buffer, and lasts until the next read.
 */
#pragma once

#include "model/job.h"

#include <sys/resource.h>

/* Chosen by the daemon: not 0, and never used twice in an instance. */
typedef uint64_t AttemptId;

typedef struct {
    const char *data;
    size_t size;
} Bytes;

typedef struct {
    int32_t resource;    /* RLIMIT_NOFILE and so on */
    uint64_t soft, hard; /* each is lowered to the runner's hard limit */
} ResourceLimit;

/* Strings are bytes, in any encoding. null means the same as "". */
typedef struct {
    bool in_order; /* held until the in_order launch before it has exec'd or failed */

    /* Each a run of NUL-terminated strings. Of several variables with one name the last counts, so
     * a job's own (ROTA_JOB_ID...) can be appended to the submitter's. The runner itself sets
     * two: CUDA_VISIBLE_DEVICES, to `gpus`, and ROTA_RUNNER_TAG. */
    Bytes arguments, environment;
    Bytes script; /* if not empty it is run, and the arguments after the first are passed to it */

    Bytes hosts; /* if not empty, it is in the file at runner_hosts_path() while the job runs */

    const char *directory; /* absolute */
    const char *output;    /* absolute, or from `directory`; appended to; "" discards */
    const char *errors;    /* the same, but "" joins `output` */
    const char *image;     /* a folder to run in as the root, through bubblewrap */
    const char *prologue;  /* bash runs it, and then execs the job */
    const char *gpus;      /* UUIDs joined by commas; "" for none */

    uint32_t uid, gid; /* a root runner takes the other groups from the user database */
    uint32_t umask;
    bool private_output; /* a new output file is for its owner alone, whatever the umask */
    int32_t limit_count;
    ResourceLimit limits[RLIM_NLIMITS];

    int32_t cpus;        /* bound to so many, if so many are unbound; 0 does not bind */
    int64_t mem;         /* or NO_LIMIT */
    Duration time;       /* from the exec, or NO_LIMIT */
    Duration grace;      /* from SIGTERM to SIGKILL */
    int32_t warn_signal; /* 0 for none */
    Duration warn_before;

    const char *cpu_list; /* "0,1,4": the runner's choice, for its keeper. Ignored from a daemon */
} Launch;

typedef enum {
    /* Harmless twice, until it is forgotten. A command to run on a job's end is one more launch,
     * with an id of its own, no cpus and a time limit. */
    ORDER_LAUNCH,
    ORDER_CANCEL,   /* SIGTERM, then SIGKILL after the grace; one still held is never launched */
    ORDER_SET_TIME, /* the limit becomes `launch.time`, still counted from the exec */
    ORDER_FORGET,   /* its end is stored */
    ORDER_PREEMPT,  /* a cancel, with `launch.grace` in place of its own */
    ORDER_SUSPEND,  /* it is frozen, its limit stands still, and its cpus are free for others */
    ORDER_RESUME,   /* on whichever cpus are free by then. Both are harmless twice */
    /* For no attempt. At the instant `launch.time`, of the clock in reports, every attempt is
     * killed and lost, and none is launched until a later lease. Before the first there is no such
     * instant. A keeper is passed this order when it has come. */
    ORDER_LEASE,
    ORDER_KIND_COUNT,
} OrderKind;

/* Any but a launch is ignored if the runner does not know the attempt. */
typedef struct {
    OrderKind kind;
    AttemptId attempt;
    Launch launch;
} Order;

/* A connection begins with, in this order: a GPU for each card; for each attempt that is not
 * forgotten a KNOWN, then again every report made about it; and READY. */
typedef enum {
    REPORT_GPU,
    REPORT_KNOWN,
    REPORT_READY,
    REPORT_STARTED, /* its exec succeeded `at` that time; in_order launches report in order */
    REPORT_STUCK, /* process `pid`, named `text`, outlives SIGKILL; ENDED follows once it is gone */
    REPORT_ENDED, /* every process of it is gone. Without a STARTED before it, it never ran */
    REPORT_KIND_COUNT,
} ReportKind;

typedef struct {
    const char *uuid, *name;
    int64_t mem;
} GpuInfo;

typedef struct {
    /* If this is the one that a launch was sent to, and the attempt was not KNOWN, then it was
     * never launched (or was forgotten), and may be sent again. If it differs, an attempt that was
     * not KNOWN is lost, and none of its processes is left. It changes only when a runner or the
     * machine went down uncleanly. */
    const char *incarnation;
    int32_t cpus; /* usable. If the node is set to have more, launch with `cpus` 0 */
    int64_t mem;
    /* How each is enforced, for people: "cgroup v2", "cgroup v1", "polling", "affinity"... */
    const char *memory_by, *cpus_by, *kill_by;
} NodeInfo;

typedef struct {
    JobState state;    /* succeeded, failed, timed_out, out_of_memory, cancelled or lost */
    int32_t exit_code; /* as a shell gives it; -1 if it is lost, or no exec was tried */
    int32_t signal;    /* or 0 */
    bool node_fault;   /* it could not be launched, and any other job would have fared the same */
    Duration cpu_time;
    int64_t peak_mem;
} Outcome;

typedef struct {
    ReportKind kind;
    AttemptId attempt;
    Time at;          /* CLOCK_BOOTTIME, which nobody can set. In READY it is the present */
    const char *text; /* ENDED: why, with the path or the limit, if there is more to say; or "" */
    int32_t pid;      /* STARTED: the main process. STUCK */
    Outcome outcome;  /* ENDED */
    GpuInfo gpu;      /* GPU */
    NodeInfo node;    /* READY */
} Report;
