/* step.h - what srun does inside a job: it starts tasks on the job's nodes, and waits for them. */
#pragma once

#include "compat/slurm/slurm.h"

/* `asked` is what srun's options give. Returns the highest exit status of a task. */
int step_run(const Invocation *call, const ForeignJob *asked, GError **error);

/* Where each task runs. */
typedef struct {
    char **nodes;  /* the job's, by rota's names */
    GArray *seats; /* guint, an index in `nodes`, for each task; those of a node are together */
    int lock;      /* holds the cpus of an exclusive step; or -1 */
} Seating;

void seating_clear(Seating *seating);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Seating, seating_clear)

/* With --exclusive or --exact, waits until other such steps leave enough cpus. */
bool seating_make(Seating *seating, const Invocation *call, const ForeignJob *asked,
                  GError **error);
