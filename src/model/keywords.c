#include "model/keywords.h"

#define FIXED_NAMES                                                                                \
    "ncpus", "mem", "ngpus", "nodect", "walltime", "job_priority", "queue_priority", "user",       \
        "account", "queue"

const char *const fixed_keyword_names[KEYWORD_FIXED_COUNT + 1] = {FIXED_NAMES};
const char *const keyword_names[KEYWORD_COUNT + 1] = {
    FIXED_NAMES, "eligible_time", "fairshare_factor", "fairshare_perc", "fairshare_tree_usage",
    "held_mem",  "time_left",
};
const char *const displacing_keyword_names[DISPLACING_COUNT + 1] = {
    "SubmitterUserPrio",        "RemoteUserPrio", "SubmitterUserResourcesInUse",
    "RemoteUserResourcesInUse", "SubmitterUser",  "RemoteUser",
    "TotalJobRunTime",
};

void keywords_fill(FormulaInput *inputs, const Shape *shape, int32_t queue_priority)
{
    double nodes = shape->nodes;
    double walltime = shape->limit == NO_LIMIT ? 0 : (double)shape->limit / SECOND;
    inputs[KEYWORD_NCPUS] = (FormulaInput){.number = (double)shape->cpus * nodes};
    inputs[KEYWORD_MEM] = (FormulaInput){.number = (double)shape->mem / 1024 * nodes};
    inputs[KEYWORD_NGPUS] = (FormulaInput){.number = shape->gpus * nodes};
    inputs[KEYWORD_NODECT] = (FormulaInput){.number = nodes};
    inputs[KEYWORD_WALLTIME] = (FormulaInput){.number = walltime};
    inputs[KEYWORD_JOB_PRIORITY] = (FormulaInput){.number = shape->priority};
    inputs[KEYWORD_QUEUE_PRIORITY] = (FormulaInput){.number = queue_priority};
    inputs[KEYWORD_USER] = (FormulaInput){.text = shape->user};
    inputs[KEYWORD_ACCOUNT] = (FormulaInput){.text = shape->account ? shape->account : ""};
    inputs[KEYWORD_QUEUE] = (FormulaInput){.text = shape->queue ? shape->queue : ""};
}
