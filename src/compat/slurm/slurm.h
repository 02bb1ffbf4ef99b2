/* slurm.h - what Slurm's commands share: its words for jobs and nodes, and its columns. */
#pragma once

#include "compat/jobs.h"
#include "formats/foreign/job.h"

#define MIN_JOB_AGE 300 /* seconds for which squeue knows a job that has ended */
#define NO_CLUSTERS {"clusters", 'M', VALUE} /* there is only the one */

/* Adds `job_id`, `code` and `status` (its state, short and long), `reason`, `where`, `node_list`,
 * `exit`, `tres`, `start` and `end` to a job from jobs_search(). */
void slurm_describe_job(json_t *job);

/* Adds `code` and `status`. */
void slurm_describe_node(json_t *node);

/* Adds to `ids` those of "7,8_3,9_[1-4]". */
bool slurm_ids_add(json_t *ids, const char *list, GError **error);

/* "PD,running" or "all" as the short codes, with commas between. */
char *slurm_states_parse(const char *list, GError **error);

/* "n1,n2,n3" as "n[1-3]". */
char *slurm_hosts_text(const char *hosts);

/* ---- Columns ---- */

/* A row with no name ends a table. */
typedef struct {
    const char *name;
    const char *header; /* null if it is the name */
    const char *value;  /* a template */
    char letter;
    bool needs_details; /* see JobSearch's `in_full` */
    int width;          /* sacct's, which is negative for text on the left */
} Fact;

typedef struct {
    const Fact *column; /* null if the cell is only its suffix */
    int width;          /* 0 for that of the value */
    bool on_right;
    char *suffix;
} Cell;

typedef struct {
    GArray *cells;
    bool marks_cuts; /* a value that is too wide ends in + */
    bool needs_details;
} Layout;

Layout layout_make();
void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

const Fact *column_find(const Fact *columns, const char *name, GError **error);
void layout_add(Layout *layout, const Fact *column, int width, bool on_right, const char *suffix);

/* What --Format gives ("JobID:8,Name"), or else --format ("%.8i %j"), or else `usual`. */
bool layout_read(Layout *layout, const Fact *columns, const Invocation *call, const char *usual,
                 GError **error);

/* With no object, the header. */
void layout_fill(GString *line, const Layout *layout, const json_t *object);
void layout_print(const Layout *layout, const json_t *object);

void print_date_line(); /* what --long puts above the header */
