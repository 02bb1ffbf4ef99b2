/* array.h - arrays, which cost one Job and a byte an element until elements need more.
 *
 * The whole array stands in line for its lowest ready element. An element is set *apart*, as a Job
 * of its own, when it starts, is booked or is named by a user; until then it is *together* with the
 * array and shares its state.
 */
#pragma once

#include "engine/estimate.h"

typedef enum {
    CELL_READY,
    CELL_WAITING, /* for the same element of another array */
    CELL_APART,
    CELL_ENDED, /* plus its JobState */
} Cell;

struct Array {
    JobId id;
    Job *whole;
    ArrayRange range;
    uint8_t *cells;
    int32_t together, ready; /* the second are among the first */
    int32_t lowest_ready;
    bool rest_ended; /* those together have ended, as `rest` */
    JobState rest;
    int32_t ended[JOB_STATE_COUNT];
    int32_t counts[JOB_STATE_COUNT]; /* as array_count_states() last left them */
    GHashTable *apart;               /* Job, by position */
    GHashTable *element_children;    /* a GArray of Edge, by position */
    GArray *followers;               /* Edge: the arrays that depend on it element by element */
    Timeline throttle;

    TrackRecord record;
    Tenant *holder; /* whom `holds` bytes are counted against, from the first start on */
    int64_t holds;
};

Array *array_new(Job *whole, const ArrayRange *range, bool follows_another);
void array_free(Array *array);

static inline Job *array_apart(const Array *array, int32_t position)
{
    return g_hash_table_lookup(array->apart, GINT_TO_POINTER(position));
}

static inline bool array_holds_together(const Array *array, int32_t position)
{
    return array->cells[position] < CELL_APART && !array->rest_ended;
}

/* Counts its --holds against its owner, unless that is done, or no longer. */
void array_begin_holding(Array *array);
void array_end_holding(Array *array);

/* The elements that are apart, by position. Unref it. */
GPtrArray *array_elements_apart(const Array *array);

JobState array_element_state(const Array *array, int32_t position);
const int32_t *array_count_states(Array *array);

/* Makes a waiting Job of an element that is together with the array, or has ended. */
Job *array_set_apart(Engine *engine, Array *array, int32_t position);

/* A job as it is, or the next element of a whole array. */
Job *array_next_of(Engine *engine, Job *job);

void array_element_ready(Engine *engine, Array *array, int32_t position);

/* These two free the array when nothing is left of it. */
void array_element_ended(Engine *engine, Array *array, int32_t position, JobState state,
                         JobRef culprit);
void array_end_rest(Engine *engine, Array *array, JobState state, JobRef culprit);

/* What stands for the array when it is asked about: the element that waits and is most likely to
 * start next, or else the whole. */
Job *array_foremost(const Array *array);
