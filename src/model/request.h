/* request.h - everything that a submission says about a job.
 *
 * A request knows which of its fields were given, so that one can be laid over another: the
 * command line over a script's directives, those over defaults, an edit over the job. One table of
 * fields drives options, directives and JSON.
 *
 * A Request owns all that it points to, the strings of its shape too. Read its members directly;
 * write them through the functions here, which hold the limits and keep `given` true.
 */
#pragma once

#include "model/job.h"

#include <sys/resource.h>

typedef enum {
    FIELD_CPUS,
    FIELD_MEM,
    FIELD_GPUS,
    FIELD_GPU_MEM,
    FIELD_NODES,
    FIELD_TIME,
    FIELD_RESOURCE,
    FIELD_QUEUE,
    FIELD_ACCOUNT,
    FIELD_RESERVATION,
    FIELD_REQUIRE,
    FIELD_RANK,
    FIELD_ATTR,
    FIELD_HOLDS,
    FIELD_DEADLINE,
    FIELD_PRIORITY,
    FIELD_NAME,
    FIELD_OUTPUT,
    FIELD_ERROR,
    FIELD_DIRECTORY,
    FIELD_SHELL,
    FIELD_IMAGE,
    FIELD_ARRAY,
    FIELD_AFTER, /* these four are in the order of DependencyKind */
    FIELD_AFTER_ANY,
    FIELD_AFTER_FAIL,
    FIELD_AFTER_EACH,
    FIELD_BEGIN,
    FIELD_HOLD,
    FIELD_RETRIES,
    FIELD_RETRY_ON,
    FIELD_SIGNAL,
    FIELD_ON_END,
    FIELD_KEY,
    /* These are in JSON only: they have no option. */
    FIELD_COMMAND,
    FIELD_SCRIPT,
    FIELD_ARGUMENTS,
    FIELD_PROLOGUE,
    FIELD_ENVIRONMENT,
    FIELD_VARIABLES,
    FIELD_ORIGIN,
    FIELD_UMASK,
    FIELD_RLIMITS,
    FIELD_SUBMITTED_FROM,
    FIELD_COUNT,
} Field;

typedef uint64_t FieldSet;
#define FIELD_BIT(field) (UINT64_C(1) << (field))
#define FIELDS_ALL (FIELD_BIT(FIELD_COUNT) - 1)
#define FIELDS_SHAPE (FIELD_BIT(FIELD_PRIORITY + 1) - 1) /* the options that make up the Shape */

enum {
    WORD_LENGTH_MAX = 255,          /* a name, key, queue, account, reservation or counter */
    PATH_LENGTH_MAX = 4095,         /* a path, or the command of --on-end */
    COMMAND_SIZE_MAX = 2 << 20,     /* all arguments together */
    ENVIRONMENT_SIZE_MAX = 2 << 20, /* all variables together */
    SCRIPT_SIZE_MAX = 4 << 20,
    ORIGIN_SIZE_MAX = 128 << 10,
    PROLOGUE_SIZE_MAX = 100 << 10, /* it is one argument, which the kernel holds to 128K */
    DEPENDENCIES_MAX = 1000000,    /* of each kind */
    ATTRIBUTES_MAX = 100,          /* of a job or a node */
    RETRIES_MAX = 10000,
    CPUS_MAX = 100000000, /* on one node, which in a simulation may be a whole machine */
    NODES_MAX = 1000000,
    PRIORITY_MAX = 1000000000, /* either way from 0 */
    DEPENDENCY_KINDS = AFTER_EACH + 1,
};
constexpr int64_t COUNTER_AMOUNT_MAX = 1000000000000;

/* A signal that is sent some time before the limit. */
typedef struct {
    int number; /* 0 for none */
    Duration before;
} WarningSignal;

/* The submitter's soft limits, by RLIMIT_ number. */
typedef struct {
    uint32_t given; /* bit 1 << RLIMIT_... */
    rlim_t soft[RLIM_NLIMITS];
} Rlimits;

/* Pointers are null unless given. */
typedef struct {
    FieldSet given;
    Shape shape;

    char **command;   /* the program and its arguments; or else a script: */
    GBytes *script;   /* its text */
    char **arguments; /* and its arguments */
    bool shell;       /* the command's words are joined by spaces and given to `sh -c` */
    char *prologue;   /* for bash, whose "$@" is what it then execs: the job inherits its work */
    char *name;
    char *directory;
    GBytes *environment; /* "NAME=value", each followed by a NUL; shared between copies */
    int32_t umask;       /* 022 unless given */
    char **variables;    /* more of them, whose values are patterns, as in `output` */
    Rlimits *rlimits;
    char *output, *error; /* paths, as typed */
    char *image;

    ArrayRange array;
    GArray *after[DEPENDENCY_KINDS]; /* JobRef, by DependencyKind */
    Time not_before;                 /* 0 for at once */
    bool hold;
    RetryRules retry;
    WarningSignal signal;
    char *on_end; /* a line for `sh -c` */
    char *key;
    char *origin; /* what a front end keeps with the job; it means nothing to rota */
} Request;

Request *request_new();
Request *request_copy(const Request *request);
void request_free(Request *request); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

static inline bool request_has(const Request *request, Field field)
{
    return request->given & FIELD_BIT(field);
}

/* Takes over each field that `changes` gives. Counters and attributes are replaced by name, all
 * else whole; a command and a script displace each other. The user stays. */
void request_override(Request *request, const Request *changes);

/* Sets a field from text as it would be typed after the option; a flag takes "true" or "false".
 * Dependencies, counters, attributes and retry_on add to what is there. `now` is for `--begin +2h`.
 * The message does not name the field. Not for the five that have a function below. */
bool request_set(Request *request, Field field, const char *text, Time now, GError **error);

/* Releases what the field points to, and marks it as not given. A number keeps its value. */
void request_unset(Request *request, Field field);

/* Each copies its input. `field` is FIELD_COMMAND or FIELD_ARGUMENTS. */
bool request_set_words(Request *request, Field field, const char *const *words, GError **error);
bool request_set_script(Request *request, const char *text, size_t length, GError **error);
bool request_set_environment(Request *request, const char *const *variables, GError **error);
void request_set_rlimits(Request *request, const Rlimits *rlimits);

/* Replaces the fields in FIELDS_SHAPE. Those that are not at their defaults count as given. */
void request_set_shape(Request *request, const Shape *shape);

/* The user is no field: it comes from the kernel or from a workload, never from the request. */
void request_set_user(Request *request, const char *user);

/* The variables as a null-terminated list that points into `environment`, which may be null.
 * Release it with g_free(). */
const char **environment_list(GBytes *environment);

/* Whether the fields make sense together and there is something to run: for a live submission,
 * once all layers are in place. */
bool request_check(const Request *request, GError **error);

/* What must also be true after an edit, and of a workload's job. Admission checks it. */
bool request_check_shape(const Request *request, GError **error);

/* The option's name, such as "after-any"; and the key in JSON, such as "after_any". */
const char *field_option(Field field);
const char *field_key(Field field);
