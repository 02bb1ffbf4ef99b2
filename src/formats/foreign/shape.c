/* shape.c - tasks, chunks and totals as rota's equal nodes. */
#include "formats/foreign/job.h"

#include "model/request_fields.h"

#include <stdckdint.h>

typedef struct {
    int64_t count, cpus, mem; /* the figures are those of the one with most cpus */
} Hardware;

static bool survey(const ForeignJob *job, Hardware *hardware, GError **error)
{
    g_autoptr(json_t) nodes = job->ask("nodes", nullptr, error);
    bool wants_gpus = job->gpus_per_node || job->gpus_per_task || job->gpus_total;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (wants_gpus && integer_at(node, "gpus") == 0)
            continue;
        hardware->count++;
        if (integer_at(node, "cpus") > hardware->cpus)
            *hardware =
                (Hardware){hardware->count, integer_at(node, "cpus"), integer_at(node, "mem")};
    }
    return nodes != nullptr;
}

/* Too much is as good as any figure that a request may not have. */
static int64_t times(int64_t amount, int64_t count)
{
    int64_t product;
    return ckd_mul(&product, amount, count) ? INT64_MAX / 2 : product;
}

static int64_t first_given(int64_t one, int64_t other)
{
    return one ? one : other;
}

/* Tasks that name no number of nodes stay on one for as long as they fit. */
static int64_t count_nodes(const ForeignJob *job, const Hardware *hardware)
{
    int64_t least = MAX(job->nodes, 1);
    if (!job->tasks)
        return least;
    int64_t room = first_given(job->tasks_per_node, hardware->cpus / MAX(job->cpus_per_task, 1));
    int64_t most = job->nodes ? MAX(job->most_nodes, least) : job->tasks;
    int64_t needed = room ? divide_up(job->tasks, room) : 1;
    return MIN(CLAMP(needed, least, most), job->tasks);
}

static bool set_amount(ForeignJob *job, Field field, int64_t amount, GError **error)
{
    if (amount == 0 || field_set_number(job->request, field, amount, error))
        return true;
    g_prefix_error(error, "the job's %s: ", field_key(field));
    return false;
}

bool foreign_shape(ForeignJob *job, GError **error)
{
    Hardware hardware = {};
    bool may_spread = job->tasks > 1 && (!job->nodes || job->most_nodes > job->nodes);
    bool needs_survey =
        job->all_cpus || job->all_mem || may_spread || (job->may_fold && job->nodes > 1);
    if (needs_survey && job->ask && !survey(job, &hardware, error))
        return false;

    int64_t nodes = count_nodes(job, &hardware);
    int64_t tasks = job->tasks ? divide_up(job->tasks, nodes) : MAX(job->tasks_per_node, 1);
    int64_t gpus = first_given(first_given(job->gpus_per_node, times(job->gpus_per_task, tasks)),
                               divide_up(job->gpus_total, nodes));
    int64_t cpus = first_given(first_given(job->cpus_per_node, times(job->cpus_per_gpu, gpus)),
                               times(tasks, MAX(job->cpus_per_task, 1)));
    int64_t mem =
        first_given(first_given(job->mem_per_node, divide_up(job->mem_total, nodes)),
                    first_given(times(job->mem_per_cpu, cpus), times(job->mem_per_gpu, gpus)));

    if (job->must_fold)
        job->folded = nodes;
    else if (job->may_fold && hardware.count > 0)
        job->folded = divide_up(nodes, hardware.count);
    cpus = MAX(times(cpus, job->folded), MAX(job->all_cpus ? hardware.cpus : 0, job->least_cpus));
    mem = job->all_mem ? hardware.mem : times(mem, job->folded);
    if (!set_amount(job, FIELD_NODES, divide_up(nodes, job->folded), error) ||
        !set_amount(job, FIELD_CPUS, cpus, error) || !set_amount(job, FIELD_MEM, mem, error) ||
        !set_amount(job, FIELD_GPUS, times(gpus, job->folded), error))
        return false;
    request_override(job->request, job->own);
    if (request_has(job->own, FIELD_ARRAY))
        g_clear_pointer(&job->indices, g_free);
    return true;
}
