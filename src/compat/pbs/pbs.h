/* pbs.h - what PBS's commands share. */
#pragma once

#include "compat/jobs.h"
#include "formats/foreign/job.h"

/* PBS's commands exit with its error numbers, modulo 256. */
enum {
    PBS_USAGE = 2,
    PBS_JOB_FINISHED = 35,
    PBS_UNKNOWN_JOB = 153,
    PBS_UNAUTHORIZED = 159,
    PBS_ILLEGAL_VALUE = 166,
    PBS_WRONG_STATE = 168,
    PBS_UNKNOWN_QUEUE = 170,
    PBS_OVER_LIMITS = 188,
};

/* Whether ROTA_PBS_FLAVOR asks for Torque's ways where they clash with those of PBS Pro. */
bool is_torque();

/* Adds `job_id`, `code`, `exit_status`, `chunk` and the other keys of the tables in words.c to a
 * job from jobs_search(). */
void pbs_describe_job(json_t *job);

/* A row with no name ends a table. */
typedef struct {
    const char *name;  /* "Resource_List.ncpus" */
    const char *value; /* a template; the row is left out if a value is missing */
} Attribute;

extern const Attribute pbs_job_attributes[];

/* The attributes that `object` has, as text by name. */
json_t *pbs_attributes(const Attribute *table, const json_t *object);

void pbs_print_attributes(json_t *attributes, int indent);

/* With dotted names nested, and numbers unquoted. */
json_t *pbs_nested(json_t *attributes);

/* Prints `members` under `key`, with the lines that PBS puts above them. */
void pbs_print_json(const char *key, json_t *members);

/* False, with an error, if -F names a format other than JSON. */
bool pbs_wants_json(const Invocation *call, bool *wants_json, GError **error);

/* `qstat -Q` and `qstat -B`. */
int pbs_report_queues(Invocation *call, GError **error);
int pbs_report_server(Invocation *call, GError **error);
