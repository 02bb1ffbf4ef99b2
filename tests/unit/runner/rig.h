/* rig.h - a real rota-runner in a throw-away folder, with the test as its daemon. */
#pragma once

#include "runner/link.h"

#include <string.h>

enum { NOBODY = 65534 };

#define MEGABYTE (INT64_C(1) << 20)

/* From a literal in which "\0" parts the strings. */
#define STRINGS(literal) ((Bytes){literal, sizeof(literal)})
#define TEXT(literal) ((Bytes){literal, sizeof(literal) - 1})
#define SHELL(literal) STRINGS("sh\0-c\0" literal)
#define LONG_SLEEP                                                                                 \
    STRINGS("sleep\0"                                                                              \
            "10m")
#define PYTHON(literal) STRINGS("/usr/bin/python3\0-uc\0" literal)

/* Shell code that lasts until rig_write(rig, "gate", ""). */
#define AT_GATE "until [ -e gate ]; do sleep 0.02; done;"

/* Shell code that leaves descendants of every kind, and writes FAMILY_SIZE lines of
 * pids to "pids". */
#define FAMILY                                                                                     \
    "member='echo $$ >> pids; exec sleep 600'; export member;"                                     \
    "sh -c 'sh -c \"$member\"; true' &"                                                            \
    "(setsid sh -c \"$member\" &);"                                                                \
    "setsid sh -c '(setsid sh -c \"$member\" &)';"
enum { FAMILY_SIZE = 3 };

/* All that this connection has heard of an attempt. */
typedef struct {
    bool known, stuck, ended;
    int starts;
    int start_rank; /* among all starts, from 1 */
    Time started_at, ended_at;
    pid_t pid, stuck_pid;
    Outcome outcome;
    char text[512];
} Fate;

enum { RIG_ATTEMPTS_MAX = 5000 };

typedef struct {
    char *folder; /* the instance's, and the jobs' directory */
    const char *cgroups;
    char **environment; /* the runner's */
    uid_t runner_uid;
    rlim_t open_files; /* 0 leaves it alone */
    GPid runner;

    RunnerLink *link;
    bool ready;
    char *incarnation, *memory_by, *cpus_by, *kill_by;
    int cpus;
    GString *gpus; /* a line each */
    int starts;
    AttemptId last_id;
    Fate fates[RIG_ATTEMPTS_MAX];
} Rig;

Rig *rig_new(const char *cgroups); /* starts nothing */
Rig *rig_started(const char *cgroups);
void rig_free(Rig *rig); /* checks that the runner exits well, and leaves nothing */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_start_runner(Rig *rig);
int rig_stop_runner(Rig *rig, int signal); /* returns its wait status */
void rig_connect(Rig *rig, const char *program);
void rig_disconnect(Rig *rig);

/* Takes reports until `*flag` is set. */
void rig_until(Rig *rig, const bool *flag);

Launch rig_job(const Rig *rig, Bytes arguments); /* no limits; output to "out" */
AttemptId rig_launch(Rig *rig, Launch launch);
void rig_order(Rig *rig, Order order);
void rig_cancel(Rig *rig, AttemptId id);
void rig_forget(Rig *rig, AttemptId id);
void rig_set_time(Rig *rig, AttemptId id, Duration time);
const Fate *rig_await_start(Rig *rig, AttemptId id);
const Fate *rig_await_end(Rig *rig, AttemptId id);
const Fate *rig_run(Rig *rig, Launch launch);

/* Files in the folder. What these return lasts until the program ends. */
const char *rig_path(const Rig *rig, const char *name);
const char *rig_read(const Rig *rig, const char *name); /* null if it is missing */
const char *rig_await_lines(const Rig *rig, const char *name, int count);
void rig_write(const Rig *rig, const char *name, const char *text);

void rig_remove_folder(const Rig *rig);

char **rig_cgroups(const Rig *rig); /* the folders of those that the last runner made */
void assert_all_removed(char **paths);

bool is_alive(pid_t pid); /* a zombie is not */
void await_death(pid_t pid);
void assert_all_dead(const char *pids);
pid_t parent_of(pid_t pid);

/* Each marks the test as skipped if it returns true. */
bool skipped_unless(bool condition, const char *reason);
bool skipped_without_root();

/* The build's file that the variable names. */
const char *built(const char *variable);

/* Adds a test once for each value of --cgroups, which is its argument. */
void add_for_each_containment(const char *path, GTestDataFunc test);

#define assert_contains(text, part) g_assert_cmpstr(strstr(text, part) ? (part) : (text), ==, part)

#define assert_state(fate, expected)                                                               \
    g_assert_cmpstr(job_state_name((fate)->outcome.state), ==, job_state_name(expected))
