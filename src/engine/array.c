#include "engine/array.h"

#include "engine/class.h"
#include "engine/dependency.h"
#include "engine/job.h"

#include <string.h>

Array *array_new(Job *whole, const ArrayRange *range, bool follows_another)
{
    int32_t ready = follows_another ? 0 : range->max_running == ARRAY_CHAIN ? 1 : range->count;
    Array *array = g_new(Array, 1);
    *array = (Array){
        .id = whole->id,
        .whole = whole,
        .range = *range,
        .cells = g_malloc0((size_t)range->count),
        .together = range->count,
        .ready = ready,
        .apart = g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)job_free),
        .element_children =
            g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref),
        .followers = g_array_new(FALSE, FALSE, sizeof(Edge)),
    };
    memset(array->cells + ready, CELL_WAITING, (size_t)(range->count - ready));
    timeline_init(&array->throttle, MAX(range->max_running, 0));
    return array;
}

void array_free(Array *array)
{
    timeline_clear(&array->throttle);
    g_array_unref(array->followers);
    g_hash_table_unref(array->element_children);
    g_hash_table_unref(array->apart);
    g_free(array->cells);
    g_free(array);
}

void array_begin_holding(Array *array)
{
    if (array->holder)
        return;
    array->holder = array->whole->class->tenant;
    array->holds = array->whole->class->shape->holds;
    tenant_keep(array->holder, array->holds);
}

void array_end_holding(Array *array)
{
    if (array->holder)
        tenant_keep(g_steal_pointer(&array->holder), -array->holds);
}

static gint by_position(gconstpointer a, gconstpointer b)
{
    return (*(Job *const *)a)->position - (*(Job *const *)b)->position;
}

GPtrArray *array_elements_apart(const Array *array)
{
    GPtrArray *elements = g_ptr_array_sized_new(g_hash_table_size(array->apart));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, array->apart);
    for (gpointer element; g_hash_table_iter_next(&iterator, nullptr, &element);)
        g_ptr_array_add(elements, element);
    g_ptr_array_sort(elements, by_position);
    return elements;
}

static JobState waiting_cell_state(const Array *array)
{
    return array->whole->held ? JOB_HELD : JOB_BLOCKED;
}

JobState array_element_state(const Array *array, int32_t position)
{
    uint8_t cell = array->cells[position];
    if (cell >= CELL_ENDED)
        return (JobState)(cell - CELL_ENDED);
    if (cell == CELL_APART)
        return array_apart(array, position)->state;
    if (array->rest_ended)
        return array->rest;
    return cell == CELL_READY ? array->whole->state : waiting_cell_state(array);
}

const int32_t *array_count_states(Array *array)
{
    memcpy(array->counts, array->ended, sizeof array->counts);
    array->counts[array->whole->state] += array->ready;
    array->counts[waiting_cell_state(array)] += array->together - array->ready;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, array->apart);
    for (gpointer element; g_hash_table_iter_next(&iterator, nullptr, &element);)
        array->counts[((Job *)element)->state]++;
    return array->counts;
}

static void set_lowest_ready(Array *array, int32_t position)
{
    array->lowest_ready = position;
    array->whole->place = (int64_t)array->id << POSITION_BITS | position;
}

static void leave_the_whole(Engine *engine, Array *array, int32_t position)
{
    array->together--;
    if (array->cells[position] != CELL_READY)
        return;
    job_step_out(engine, array->whole);
    if (--array->ready > 0 && position == array->lowest_ready) {
        const uint8_t *next = memchr(array->cells + position + 1, CELL_READY,
                                     (size_t)(array->range.count - position - 1));
        set_lowest_ready(array, (int32_t)(next - array->cells));
    }
    job_step_in(engine, array->whole);
}

Job *array_set_apart(Engine *engine, Array *array, int32_t position)
{
    const Job *whole = array->whole;
    Job *element = g_new(Job, 1);
    *element = (Job){
        .id = array->id,
        .place = (int64_t)array->id << POSITION_BITS | position,
        .array = array,
        .position = position,
        .not_before = whole->not_before,
        .eligible = job_eligible_time(engine, whole),
        .held = whole->held,
        .unmet = dependency_awaits_element(engine, array, position),
    };
    /* First, so that the class never looks empty: it would lose its turn in this pass. */
    class_join(engine, element, whole->class->shape);
    job_step_in(engine, element);
    if (array_holds_together(array, position))
        leave_the_whole(engine, array, position);
    else
        array->ended[array_element_state(array, position)]--;
    array->cells[position] = CELL_APART;
    g_hash_table_insert(array->apart, GINT_TO_POINTER(position), element);
    return element;
}

Job *array_next_of(Engine *engine, Job *job)
{
    return job_is_whole_array(job) ? array_set_apart(engine, job->array, job->array->lowest_ready)
                                   : job;
}

void array_element_ready(Engine *engine, Array *array, int32_t position)
{
    if (array->cells[position] != CELL_WAITING)
        return;
    job_step_out(engine, array->whole);
    array->cells[position] = CELL_READY;
    if (array->ready++ == 0 || position < array->lowest_ready)
        set_lowest_ready(array, position);
    job_step_in(engine, array->whole);
}

static void finish_if_empty(Engine *engine, Array *array, JobRef culprit)
{
    if (array->together > 0 || g_hash_table_size(array->apart) > 0)
        return;
    job_step_out(engine, array->whole);
    job_finish(engine, array->whole, array_state(array->ended), culprit);
}

void array_element_ended(Engine *engine, Array *array, int32_t position, JobState state,
                         JobRef culprit)
{
    array->cells[position] = (uint8_t)(CELL_ENDED + state);
    array->ended[state]++;
    dependency_announce_element(engine, array, position, state);
    finish_if_empty(engine, array, culprit);
}

void array_end_rest(Engine *engine, Array *array, JobState state, JobRef culprit)
{
    if (array->together > 0) {
        dependency_announce_rest(engine, array, state);
        job_step_out(engine, array->whole);
        array->ended[state] += array->together;
        array->together = array->ready = 0;
        array->rest = state;
        array->rest_ended = true;
    }
    finish_if_empty(engine, array, culprit);
}

Job *array_foremost(const Array *array)
{
    Job *foremost = array->together > 0 ? array->whole : nullptr;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, array->apart);
    for (gpointer value; g_hash_table_iter_next(&iterator, nullptr, &value);) {
        Job *element = value;
        if (element->state == JOB_RUNNING)
            continue;
        if (element->booking)
            return element;
        if (!foremost || (job_is_eligible(element) &&
                          (!job_is_eligible(foremost) || element->place < foremost->place)))
            foremost = element;
    }
    return foremost ? foremost : array->whole;
}
