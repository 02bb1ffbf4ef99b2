#include "sim/fit.h"

#include "model/admission.h"

static const Reason too_wide = {"too_wide", "were wider than the machine", true};
static const Reason refused = {"refused", "were refused by the settings", true};
static const Reason rounded_up = {"rounded_up", "got more cpus, to spread evenly over nodes",
                                  false};
static const Reason queue_unknown = {
    "queue_unknown", "were in a queue that the settings lack, and went to the default one", false};
static const Reason gpus_ignored = {"gpus_ignored", "had GPUs, which a pool does not count", false};

Machine machine_pool(Settings *settings, int64_t cpus)
{
    NodeSpec pool = {.name = "pool", .cpus = cpus, .mem = NO_LIMIT};
    g_array_set_size(settings->nodes, 0);
    g_array_append_val(settings->nodes, pool);
    return (Machine){.settings = settings, .is_pool = true};
}

int64_t machine_cpus(const Machine *machine)
{
    int64_t cpus = 0;
    for (guint i = 0; i < machine->settings->nodes->len; i++)
        cpus += g_array_index(machine->settings->nodes, NodeSpec, i).cpus;
    return cpus;
}

typedef struct {
    const Workload *workload;
    const Machine *machine;
    int64_t cpus;
    GArray *node_cpus; /* int64_t, largest first */
    Admission *admission;
} Fitter;

static int largest_first(gconstpointer a, gconstpointer b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first < second) - (first > second);
}

static void flatten(Shape *shape)
{
    shape->cpus *= shape->nodes;
    shape->mem = shape->mem > BYTES_MAX / shape->nodes ? BYTES_MAX : shape->mem * shape->nodes;
    shape->gpus = (int32_t)MIN((int64_t)shape->gpus * shape->nodes, G_MAXINT32);
    shape->nodes = 1;
}

static int64_t part_of(int64_t total, int64_t parts)
{
    return (total + parts - 1) / parts;
}

static bool has_room(const GArray *node_cpus, int64_t nodes, int64_t cpus_on_each)
{
    return nodes <= node_cpus->len && cpus_on_each <= g_array_index(node_cpus, int64_t, nodes - 1);
}

/* Over the fewest equal parts that fit. If none do, the shape is left whole, to be refused. */
static void spread(Shape *shape, const GArray *node_cpus)
{
    flatten(shape);
    for (guint nodes = 1; nodes <= node_cpus->len; nodes++) {
        if (has_room(node_cpus, nodes, part_of(shape->cpus, nodes))) {
            shape->cpus = part_of(shape->cpus, nodes);
            shape->mem = part_of(shape->mem, nodes);
            shape->gpus = (int32_t)part_of(shape->gpus, nodes);
            shape->nodes = (int32_t)nodes;
            return;
        }
    }
}

/* A log's jobs were made for another site, and are bent to this one rather than refused. */
static void adapt(const Fitter *fitter, Shape *shape, const Reason **changes)
{
    int64_t asked = shape_total_cpus(shape);
    if (shape->queue && !settings_queue(fitter->machine->settings, shape->queue)) {
        shape->queue = nullptr;
        *changes++ = &queue_unknown;
    }
    if (fitter->machine->is_pool && shape->gpus > 0) {
        shape->gpus = 0;
        *changes = &gpus_ignored;
    } else if (!has_room(fitter->node_cpus, shape->nodes, shape->cpus)) {
        spread(shape, fitter->node_cpus);
        *changes = shape_total_cpus(shape) > asked ? &rounded_up : nullptr;
    }
}

static Fitted fit_shape(const Fitter *fitter, Shape shape)
{
    int64_t asked = shape_total_cpus(&shape);
    if (asked > fitter->cpus)
        return (Fitted){
            .reason = &too_wide,
            .refusal = g_strdup_printf("it asks for %" G_GINT64_FORMAT
                                       " cpus, and the machine has %" G_GINT64_FORMAT,
                                       asked, fitter->cpus),
        };
    if (fitter->machine->is_pool)
        flatten(&shape);
    Fitted fitted = {};
    if (fitter->workload->is_log)
        adapt(fitter, &shape, fitted.changes);

    g_autoptr(GError) error = nullptr;
    if (!admit_shape(fitter->admission, &shape, nullptr, &error))
        return (Fitted){.reason = &refused, .refusal = g_strdup(error->message)};
    fitted.shape = shape_copy(&shape);
    return fitted;
}

static void clear_fitted(gpointer fitted)
{
    g_free(((Fitted *)fitted)->shape);
    g_free(((Fitted *)fitted)->refusal);
}

GArray *fit_shapes(const Workload *workload, const Machine *machine)
{
    const GArray *nodes = machine->settings->nodes;
    g_autoptr(GArray) node_cpus = g_array_sized_new(FALSE, FALSE, sizeof(int64_t), nodes->len);
    for (guint i = 0; i < nodes->len; i++)
        g_array_append_val(node_cpus, g_array_index(nodes, NodeSpec, i).cpus);
    g_array_sort(node_cpus, largest_first);
    g_autoptr(Admission) admission = admission_new(machine->settings);
    Fitter fitter = {workload, machine, machine_cpus(machine), node_cpus, admission};

    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(Fitted), workload->shapes->len);
    g_array_set_clear_func(all, clear_fitted);
    for (guint i = 0; i < workload->shapes->len; i++) {
        Fitted fitted = fit_shape(&fitter, *(const Shape *)workload->shapes->pdata[i]);
        g_array_append_val(all, fitted);
    }
    return all;
}
