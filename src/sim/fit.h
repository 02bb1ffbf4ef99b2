/* fit.h - puts a workload's shapes to a machine that may not be the one they were recorded on. */
#pragma once

#include "engine/engine.h"
#include "formats/workload.h"
#include "model/settings.h"

typedef struct {
    Settings *settings; /* borrowed */
    bool is_pool;       /* its one node stands for all cpus, so a job's nodes do not matter */
} Machine;

/* Replaces the settings' nodes by one pool, in which memory is not counted. */
Machine machine_pool(Settings *settings, int64_t cpus);

int64_t machine_cpus(const Machine *machine);

/* One of the workload's shapes, as the machine takes it. */
typedef struct {
    Shape *shape;         /* after admission; null if it was refused */
    const Reason *reason; /* why it was refused; or null */
    char *refusal;        /* in admission's words */
    ShapeMemo memo;
    const Reason *changes[3]; /* up to the first null */
} Fitted;

/* A Fitted for each of the workload's shapes. Unref it. */
GArray *fit_shapes(const Workload *workload, const Machine *machine);
