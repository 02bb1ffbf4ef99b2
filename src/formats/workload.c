#include "formats/workload.h"

#include "base/table_memory.h"

static const Reason out_of_order = {"out_of_order",
                                    "were listed after a later job, and were sorted", false};

Workload *workload_new()
{
    Workload *workload = g_new(Workload, 1);
    *workload = (Workload){
        .jobs = g_array_new(FALSE, FALSE, sizeof(WorkloadJob)),
        .shapes = g_ptr_array_new_with_free_func(g_free),
        .outages = g_array_new(FALSE, FALSE, sizeof(Outage)),
        .strings = g_string_chunk_new(65536),
        .shape_places = g_hash_table_new((GHashFunc)shape_hash, shapes_alike),
    };
    return workload;
}

void workload_free(Workload *workload)
{
    if (!workload)
        return;
    for (guint i = 0; i < workload->jobs->len; i++)
        g_free(workload_job(workload, i)->details);
    g_hash_table_unref(workload->shape_places);
    g_string_chunk_free(workload->strings);
    tally_clear(&workload->tally);
    g_ptr_array_unref(workload->shapes);
    g_array_unref(workload->outages);
    g_array_unref(workload->jobs);
    g_free(workload);
}

char *workload_row_id(const WorkloadJob *job, uint32_t place)
{
    int64_t index = workload_job_index(job, place - job->first_row);
    return index == NO_INDEX ? g_strdup(job->id)
                             : g_strdup_printf("%s.%" G_GINT64_FORMAT, job->id, index);
}

static uint32_t intern_shape(Workload *workload, const Shape *shape)
{
    /* Equal jobs often come in a row. */
    const WorkloadJob *last =
        workload->jobs->len > 0 ? workload_job(workload, workload->jobs->len - 1) : nullptr;
    if (last && shape_equal(workload->shapes->pdata[last->shape], shape))
        return last->shape;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(workload->shape_places, shape));
    if (place == 0) {
        Shape *copy = shape_copy(shape);
        g_ptr_array_add(workload->shapes, copy);
        place = workload->shapes->len;
        g_hash_table_insert(workload->shape_places, copy, GUINT_TO_POINTER(place));
    }
    return place - 1;
}

/* Room that is not used costs nothing, and saves moving the table as it grows. */
static void expect_a_long_log(GArray *jobs)
{
    enum { FIRST_JOBS = 1000, USUAL_JOBS = 500000 };
    if (jobs->len != FIRST_JOBS)
        return;
    g_array_set_size(g_array_set_size(jobs, USUAL_JOBS), FIRST_JOBS);
    table_memory_advise(jobs->data, USUAL_JOBS * sizeof(WorkloadJob));
}

bool workload_add(Workload *workload, WorkloadJob job, const Shape *shape, GError **error)
{
    expect_a_long_log(workload->jobs);
    job.id = g_string_chunk_insert(workload->strings, job.id);
    if (job.name)
        job.name = g_string_chunk_insert_const(workload->strings, job.name);
    job.shape = intern_shape(workload, shape);
    g_array_append_val(workload->jobs, job);
    workload->rows += workload_job_rows(&job);
    return workload->rows <= WORKLOAD_ROWS_MAX ||
           fail(error, ROTA_ERROR_REFUSED,
                "a workload may have %d jobs and array elements at most: replay it in parts",
                WORKLOAD_ROWS_MAX);
}

static int by_submit(gconstpointer a, gconstpointer b)
{
    Time first = ((const WorkloadJob *)a)->submit, second = ((const WorkloadJob *)b)->submit;
    return (first > second) - (first < second);
}

static int by_submit_then_id(gconstpointer a, gconstpointer b)
{
    int order = by_submit(a, b);
    return order ? order : strverscmp(((const WorkloadJob *)a)->id, ((const WorkloadJob *)b)->id);
}

static void sort_jobs(Workload *workload)
{
    if (workload->is_history) {
        g_array_sort(workload->jobs, by_submit_then_id);
        return;
    }
    int64_t misplaced = 0;
    Time latest = 0;
    for (guint i = 0; i < workload->jobs->len; i++) {
        misplaced += workload_job(workload, i)->submit < latest;
        latest = MAX(latest, workload_job(workload, i)->submit);
    }
    if (misplaced > 0) {
        tally_add(&workload->tally, &out_of_order, misplaced);
        g_array_sort(workload->jobs, by_submit); /* stable */
    }
}

#define AMBIGUOUS G_MAXUINT

/* Each id to its job's place from 1, or to AMBIGUOUS. */
static GHashTable *places_by_id(const Workload *workload)
{
    GHashTable *places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < workload->jobs->len; i++) {
        const char *id = workload_job(workload, i)->id;
        guint place = g_hash_table_contains(places, id) ? AMBIGUOUS : i + 1;
        g_hash_table_insert(places, (gpointer)id, GUINT_TO_POINTER(place));
    }
    return places;
}

static ArrayRange array_of(const WorkloadJob *job)
{
    return job->details ? job->details->array : (ArrayRange){};
}

/* "7.3" is the job of that id if there is one, and else element 3 of job 7. */
static guint find_parent(GHashTable *places, const char *id, int64_t *index)
{
    *index = NO_INDEX;
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, id));
    const char *dot = strrchr(id, '.');
    if (place > 0 || !dot || !g_ascii_string_to_signed(dot + 1, 10, 0, G_MAXINT64, index, nullptr))
        return place;
    g_autofree char *array_id = g_strndup(id, (gsize)(dot - id));
    return GPOINTER_TO_UINT(g_hash_table_lookup(places, array_id));
}

/* What is wrong with a dependency of the job at `child`, from 1; null if nothing is. */
static const char *dependency_fault(const Workload *workload, guint child, const Dependency *on)
{
    if (on->parent.id == 0)
        return "is not in the workload: add that job, or remove the dependency";
    if (on->parent.id == AMBIGUOUS)
        return "is the id of several jobs: give each its own";
    if (on->parent.id >= child)
        return "is not submitted before this job: give it an earlier submit time or line";
    ArrayRange own = array_of(workload_job(workload, child - 1));
    ArrayRange parents = array_of(workload_job(workload, on->parent.id - 1));
    if (on->parent.index != NO_INDEX &&
        (parents.count == 0 || array_position(&parents, on->parent.index) < 0))
        return "is not an element of that job: check its array";
    if (on->kind == AFTER_EACH &&
        (on->parent.index != NO_INDEX || own.count == 0 || own.count != parents.count ||
         own.first != parents.first || own.step != parents.step))
        return "is not an array with the same indexes as this job, as after_each needs";
    return nullptr;
}

static bool find_parents(const Workload *workload, GHashTable *places, guint child, GError **error)
{
    JobDetails *details = workload_job(workload, child - 1)->details;
    for (size_t i = 0; i < details->after_count; i++) {
        WorkloadDependency *after = &details->after[i];
        after->on.parent.id = find_parent(places, after->parent_id, &after->on.parent.index);
        const char *fault = dependency_fault(workload, child, &after->on);
        if (fault)
            return fail(error, ROTA_ERROR_INVALID, "the parent '%.100s' %s", after->parent_id,
                        fault);
    }
    return true;
}

bool workload_finish(Workload *workload, size_t *line, GError **error)
{
    sort_jobs(workload);
    g_autoptr(GHashTable) places = nullptr;
    uint32_t row = 0;
    for (guint i = 0; i < workload->jobs->len; i++) {
        WorkloadJob *job = &g_array_index(workload->jobs, WorkloadJob, i);
        job->first_row = row;
        row += workload_job_rows(job);
        if (!job->details || job->details->after_count == 0)
            continue;
        if (!places)
            places = places_by_id(workload);
        *line = job->details->line;
        if (!find_parents(workload, places, i + 1, error))
            return false;
    }
    return true;
}

static int by_new_submit(gconstpointer a, gconstpointer b, gpointer submits)
{
    Time first = ((Time *)submits)[*(const guint *)a],
         second = ((Time *)submits)[*(const guint *)b];
    return (first > second) - (first < second);
}

/* `places` has each job's new place from 1, or 0. */
static JobDetails *details_moved(const JobDetails *source, const guint *places)
{
    JobDetails *details =
        g_memdup2(source, sizeof *source + source->after_count * sizeof *source->after);
    details->after_count = 0;
    for (size_t i = 0; i < source->after_count; i++) {
        WorkloadDependency after = source->after[i];
        after.on.parent.id = places[after.on.parent.id - 1];
        if (after.on.parent.id > 0)
            details->after[details->after_count++] = after;
    }
    return details;
}

Workload *workload_retimed(const Workload *source, const Time *submits)
{
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(guint), source->jobs->len);
    for (guint i = 0; i < source->jobs->len; i++)
        if (submits[i] != TIME_NEVER)
            g_array_append_val(order, i);
    g_array_sort_with_data(order, by_new_submit, (gpointer)submits); /* stable */

    Workload *workload = workload_new();
    g_ptr_array_unref(workload->shapes);
    workload->shapes = g_ptr_array_ref(source->shapes);
    workload->is_log = source->is_log;
    g_array_append_vals(workload->outages, source->outages->data, source->outages->len);
    g_array_set_size(workload->jobs, order->len);
    g_autofree guint *places = g_new0(guint, source->jobs->len);
    for (guint i = 0; i < order->len; i++) {
        guint old = g_array_index(order, guint, i);
        places[old] = i + 1; /* NOLINT(*ArrayBound): `order` holds indexes of `source` */
        WorkloadJob job = *workload_job(source, old);
        job.submit = submits[old];
        job.first_row = workload->rows;
        if (job.details)
            job.details = details_moved(job.details, places);
        workload->rows += workload_job_rows(&job);
        g_array_index(workload->jobs, WorkloadJob, i) = job;
    }
    return workload;
}

typedef struct {
    Time time;
    int64_t cpus;
} Step;

/* Ends go before the starts of the same instant. */
static int by_time(gconstpointer a, gconstpointer b)
{
    const Step *first = a, *second = b;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    return (first->cpus > second->cpus) - (first->cpus < second->cpus);
}

int64_t workload_peak_cpus(const Workload *workload)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
    for (guint i = 0; i < workload->jobs->len; i++) {
        const WorkloadJob *job = workload_job(workload, i);
        if (job->recorded_wait == NOT_RECORDED)
            continue;
        Time start = job->submit + job->recorded_wait;
        int64_t cpus = MIN(shape_total_cpus(workload->shapes->pdata[job->shape]), G_MAXINT32);
        g_array_append_vals(steps, ((Step[]){{start, cpus}, {start + MAX(job->runtime, 1), -cpus}}),
                            2);
    }
    g_array_sort(steps, by_time);
    int64_t busy = 0, peak = 0;
    for (guint i = 0; i < steps->len; i++) {
        busy += g_array_index(steps, Step, i).cpus;
        peak = MAX(peak, busy);
    }
    return peak;
}
