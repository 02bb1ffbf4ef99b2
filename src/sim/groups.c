#include "sim/groups.h"

enum { WIDTH_CLASSES = 12 }; /* each reaches four times as far as the one before */

static const struct {
    Duration below;
    const char *name;
} lengths[] = {
    {MINUTE, "under 1m"},   {10 * MINUTE, "1m to 10m"}, {HOUR, "10m to 1h"},
    {6 * HOUR, "1h to 6h"}, {DAY, "6h to 1d"},          {NO_LIMIT, "1d or more"},
};

static guint widest_of(guint width_class)
{
    return 1U << (2 * width_class);
}

static guint width_class_of(int64_t cpus)
{
    guint class = 0;
    while (class < WIDTH_CLASSES - 1 && cpus > widest_of(class))
        class += 1;
    return class;
}

static guint length_class_of(Duration runtime)
{
    guint class = 0;
    while (runtime >= lengths[class].below)
        class += 1;
    return class;
}

static char *width_name(guint class)
{
    if (class == 0)
        return g_strdup("1 cpu");
    if (class == WIDTH_CLASSES - 1)
        return g_strdup_printf("over %u cpus", widest_of(class - 1));
    return g_strdup_printf("%u to %u cpus", widest_of(class - 1) + 1, widest_of(class));
}

static const char *user_of(const Workload *workload, guint shape)
{
    return ((const Shape *)workload->shapes->pdata[shape])->user;
}

static guint number_of(GHashTable *numbers, const char *user)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, user));
}

static int busiest_first(gconstpointer a, gconstpointer b, gpointer rows)
{
    guint first = number_of(rows, a), second = number_of(rows, b);
    return first != second ? (first < second) - (first > second) : strcmp(a, b);
}

static void add_users(Grouping *grouping, const Workload *workload)
{
    g_autofree guint *rows_of_shape = g_new0(guint, workload->shapes->len);
    for (guint i = 0; i < workload->jobs->len; i++)
        rows_of_shape[workload_job(workload, i)->shape] +=
            workload_job_rows(workload_job(workload, i));
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < workload->shapes->len; i++) {
        const char *user = user_of(workload, i);
        g_hash_table_insert(rows, (gpointer)user,
                            GUINT_TO_POINTER(number_of(rows, user) + rows_of_shape[i]));
    }
    g_autoptr(GList) users =
        g_list_sort_with_data(g_hash_table_get_keys(rows), busiest_first, rows);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (const GList *user = users; user; user = user->next) {
        g_hash_table_insert(places, user->data, GUINT_TO_POINTER(grouping->names->len));
        g_ptr_array_add(grouping->names, g_strdup(user->data));
    }
    for (guint i = 0; i < workload->shapes->len; i++)
        grouping->user_of_shape[i] = number_of(places, user_of(workload, i));
}

Grouping *grouping_new(const Workload *workload)
{
    Grouping *grouping = g_new(Grouping, 1);
    *grouping = (Grouping){.names = g_ptr_array_new_with_free_func(g_free),
                           .user_of_shape = g_new(guint, workload->shapes->len),
                           .width_of_shape = g_new(guint, workload->shapes->len)};
    for (guint i = 0; i < workload->shapes->len; i++)
        grouping->width_of_shape[i] = width_class_of(shape_total_cpus(workload->shapes->pdata[i]));
    for (guint i = 0; i < WIDTH_CLASSES; i++)
        g_ptr_array_add(grouping->names, width_name(i));
    grouping->first[BY_LENGTH] = grouping->names->len;
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++)
        g_ptr_array_add(grouping->names, g_strdup(lengths[i].name));
    grouping->first[BY_USER] = grouping->names->len;
    add_users(grouping, workload);
    grouping->first[AXIS_COUNT] = grouping->names->len;
    return grouping;
}

void grouping_free(Grouping *grouping)
{
    if (!grouping)
        return;
    g_free(grouping->user_of_shape);
    g_free(grouping->width_of_shape);
    g_ptr_array_unref(grouping->names);
    g_free(grouping);
}

GroupMetrics *groups_measure(const Grouping *grouping, const Replay *replay)
{
    const Workload *workload = replay->workload;
    GroupMetrics *groups = g_new0(GroupMetrics, grouping->names->len);
    double all_cpu_time = 0;
    for (const Row *row = replay->rows; row < replay->rows + workload->rows; row++) {
        if (row->attempts == 0)
            continue;
        const WorkloadJob *job = workload_job(workload, row->job);
        double wait = (double)(row->start - job->submit) / SECOND;
        Duration ran = replay_ran(replay, row);
        double slowdown = bounded_slowdown(row->end - job->submit, ran);
        double cpu_time =
            (double)ran / SECOND * (double)shape_total_cpus(replay_shape(replay, job));
        all_cpu_time += cpu_time;
        const guint places[AXIS_COUNT] = {
            grouping->width_of_shape[job->shape],
            grouping->first[BY_LENGTH] + length_class_of(job->runtime),
            grouping->user_of_shape[job->shape],
        };
        for (Axis axis = 0; axis < AXIS_COUNT; axis++) {
            GroupMetrics *group = &groups[places[axis]];
            group->jobs++;
            group->mean_wait += wait;
            group->max_wait = MAX(group->max_wait, wait);
            group->mean_bounded_slowdown += slowdown;
            group->cpu_time += cpu_time;
        }
    }
    for (guint i = 0; i < workload->shapes->len; i++)
        account_add(&groups[grouping->user_of_shape[i]].account, &replay->accounts[i]);
    for (guint i = 0; i < grouping->names->len; i++) {
        groups[i].share = all_cpu_time > 0 ? groups[i].cpu_time / all_cpu_time : 0;
        groups[i].mean_wait /= (double)MAX(groups[i].jobs, 1);
        groups[i].mean_bounded_slowdown /= (double)MAX(groups[i].jobs, 1);
    }
    return groups;
}
