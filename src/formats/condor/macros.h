/* macros.h - the names and values of an HTCondor submit file, and their expansion.
 *
 * Names ignore case. A cluster has no number until it is submitted, so $(Cluster) expands to a
 * mark, for which the number is put later. So does $(Process), which keeps the jobs of
 * `queue 10000` alike.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define CLUSTER_MARK "\x01"
#define PROCESS_MARK "\x02"

enum {
    MACRO_COUNT_MAX = 10000,
    MACRO_DEPTH_MAX = 32,
    MACRO_WORK_MAX = 4 << 20,      /* bytes looked at to expand one value */
    MACRO_ALL_WORK_MAX = 256 << 20 /* and for all of them together */
};

typedef struct {
    char *name;  /* "MY.Name" for "+Name" */
    char *value; /* null once it is unset */
    char *place; /* "FILE:LINE" */
    bool is_used;
} Macro;

typedef struct {
    GPtrArray *all; /* Macro, in the order of their first definition */
    GHashTable *by_name;
    int64_t process; /* of the job that is being made */
    size_t work, all_work;
} Macros;

Macros macros_make();
void macros_clear(Macros *macros);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Macros, macros_clear)

/* A $(name) in its own value stands for the value before. */
bool macros_define(Macros *macros, const char *name, const char *value, const char *place,
                   GError **error);

/* For a name that the reader sets itself, which nobody has to use. */
void macros_provide(Macros *macros, const char *name, const char *value, const char *place);

Macro *macros_find(const Macros *macros, const char *name); /* null if it is not set */

/* With marks, and without white space at its ends. */
char *macros_expand(Macros *macros, const char *text, GError **error);

/* A copy with numbers for the marks. */
char *marks_replace(const char *text, int64_t cluster, int64_t process);

/* The same for what is needed before the submission, so that $(Cluster) is an error. */
char *macros_settle(const Macros *macros, const char *text, GError **error);

/* The value of `text` as an expression, in which a macro's name stands for nothing. */
bool macros_number(const Macros *macros, const char *text, double *number, GError **error);
