#include "engine/dependency.h"

#include "engine/array.h"
#include "engine/control.h"
#include "engine/job.h"

/* For AFTER_EACH, a parent with no index stands for all that the child holds together. */
typedef struct {
    Edge edge;
    JobRef parent;
    JobState outcome;
} Notice;

GArray *dependency_notices_new()
{
    return g_array_new(FALSE, FALSE, sizeof(Notice));
}

static void leave_notice(Engine *engine, Edge edge, JobRef parent, JobState outcome)
{
    Notice notice = {edge, parent, outcome};
    g_array_append_val(engine->notices, notice);
}

static Job *child_of(const Engine *engine, Edge edge)
{
    Job *child = job_find(engine, edge.child);
    return child && child->serial == edge.child_serial ? child : nullptr;
}

static JobRef element_ref(const Array *array, int32_t position)
{
    return (JobRef){array->id, array_index_at(&array->range, position)};
}

/* The state of a parent that the engine knows; else `otherwise`. */
static JobState parent_state(const Engine *engine, JobRef parent, JobState otherwise)
{
    const Job *job = job_find(engine, parent.id);
    if (!job || parent.index == NO_INDEX)
        return job ? job->state : otherwise;
    int32_t position = job->array ? array_position(&job->array->range, parent.index) : -1;
    return position < 0 ? otherwise : array_element_state(job->array, position);
}

bool dependency_parent_unfinished(const Engine *engine, JobRef parent)
{
    return !job_state_is_final(parent_state(engine, parent, JOB_SUCCEEDED));
}

bool dependency_awaits_predecessor(const Array *array, int32_t position)
{
    return array->range.max_running == ARRAY_CHAIN && position > 0 &&
           !job_state_is_final(array_element_state(array, position - 1));
}

bool dependency_awaits_element(const Engine *engine, const Array *array, int32_t position)
{
    if (dependency_awaits_predecessor(array, position))
        return true;
    const GArray *parents = array->whole->parents;
    for (guint i = 0; parents && i < parents->len; i++) {
        const Dependency *on = &g_array_index(parents, Dependency, i);
        JobRef element = {on->parent.id, array_index_at(&array->range, position)};
        if (on->kind == AFTER_EACH && dependency_parent_unfinished(engine, element))
            return true;
    }
    return false;
}

static void add_edge(Job *parent, JobRef ref, Edge edge)
{
    GArray **edges = edge.kind == AFTER_EACH ? &parent->array->followers : &parent->children;
    GArray *of_element = nullptr;
    gpointer position = nullptr;
    if (ref.index != NO_INDEX) {
        position = GINT_TO_POINTER(array_position(&parent->array->range, ref.index));
        of_element = g_hash_table_lookup(parent->array->element_children, position);
        edges = &of_element;
    }
    if (!*edges) {
        *edges = g_array_new(FALSE, FALSE, sizeof(Edge));
        if (of_element)
            g_hash_table_insert(parent->array->element_children, position, of_element);
    }
    g_array_append_val(*edges, edge);
}

/* Tells a new array of each element of a parent that has ended already. */
static void catch_up(Engine *engine, Edge edge, ArrayRange range, const Prerequisite *after)
{
    for (int32_t position = 0; position < range.count; position++) {
        JobRef element = {after->on.parent.id, array_index_at(&range, position)};
        JobState stored =
            after->element_outcomes ? (JobState)after->element_outcomes[position] : after->outcome;
        JobState state = parent_state(engine, element, stored);
        if (job_state_is_final(state)) {
            leave_notice(engine, edge, element, state);
            dependency_deliver(engine);
        }
    }
}

void dependency_attach(Engine *engine, Job *child, const Prerequisite *after, size_t count)
{
    Edge edge = {child->id, child->serial, AFTER_SUCCESS};
    child->parents = g_array_sized_new(FALSE, FALSE, sizeof(Dependency), (guint)count);
    for (size_t i = 0; i < count; i++) {
        const Dependency *on = &after[i].on;
        JobState state = parent_state(engine, on->parent, after[i].outcome);
        edge.kind = on->kind;
        g_array_append_val(child->parents, *on);
        bool unfinished = dependency_parent_unfinished(engine, on->parent);
        if (unfinished)
            add_edge(job_find(engine, on->parent.id), on->parent, edge);
        if (on->kind == AFTER_EACH || (!unfinished && dependency_met(on->kind, state)))
            continue;
        child->unmet++;
        child->eligible = 0;
        if (!unfinished)
            leave_notice(engine, edge, on->parent, state);
    }
    ArrayRange range = child->array ? child->array->range : (ArrayRange){};
    job_step_in(engine, child);
    dependency_deliver(engine);
    edge.kind = AFTER_EACH;
    for (size_t i = 0; i < count; i++)
        if (after[i].on.kind == AFTER_EACH)
            catch_up(engine, edge, range, &after[i]);
}

static bool has_edge_to(const GArray *edges, const Job *child)
{
    for (guint i = 0; i < edges->len; i++)
        if (g_array_index(edges, Edge, i).child_serial == child->serial)
            return true;
    return false;
}

void dependency_refollow(Engine *engine, const Array *array)
{
    const Job *child = array->whole;
    for (guint i = 0; child->parents && i < child->parents->len; i++) {
        const Dependency *on = &g_array_index(child->parents, Dependency, i);
        Job *parent = on->kind == AFTER_EACH ? job_find(engine, on->parent.id) : nullptr;
        if (parent && !has_edge_to(parent->array->followers, child))
            add_edge(parent, on->parent, (Edge){child->id, child->serial, AFTER_EACH});
    }
}

void dependency_announce(Engine *engine, const GArray *edges, JobRef parent, JobState outcome)
{
    for (guint i = 0; i < edges->len; i++)
        leave_notice(engine, g_array_index(edges, Edge, i), parent, outcome);
}

static void announce_to_children(Engine *engine, Array *array, int32_t position, JobState outcome)
{
    const GArray *edges = g_hash_table_lookup(array->element_children, GINT_TO_POINTER(position));
    if (edges) {
        dependency_announce(engine, edges, element_ref(array, position), outcome);
        g_hash_table_remove(array->element_children, GINT_TO_POINTER(position));
    }
}

void dependency_announce_element(Engine *engine, Array *array, int32_t position, JobState outcome)
{
    announce_to_children(engine, array, position, outcome);
    dependency_announce(engine, array->followers, element_ref(array, position), outcome);
    if (array->range.max_running == ARRAY_CHAIN && position + 1 < array->range.count)
        leave_notice(engine, (Edge){array->id, array->whole->serial, AFTER_EACH},
                     element_ref(array, position), outcome);
}

/* If all that the follower holds together is doomed, one notice does for it. */
static void announce_rest_to(Engine *engine, const Array *array, Edge edge, JobState outcome)
{
    const Job *child = child_of(engine, edge);
    if (!child)
        return;
    int32_t doomed = 0;
    for (int32_t position = 0; position < array->range.count; position++)
        doomed +=
            array_holds_together(array, position) && array_holds_together(child->array, position);
    bool as_one = doomed == child->array->together;
    for (int32_t position = 0; position < array->range.count; position++)
        if (array_holds_together(array, position) &&
            !(as_one && array_holds_together(child->array, position)))
            leave_notice(engine, edge, element_ref(array, position), outcome);
    if (as_one)
        leave_notice(engine, edge, JOB_REF(array->id), outcome);
}

void dependency_announce_rest(Engine *engine, Array *array, JobState outcome)
{
    g_autoptr(GList) positions = g_hash_table_get_keys(array->element_children);
    for (const GList *item = positions; item; item = item->next)
        if (array_holds_together(array, GPOINTER_TO_INT(item->data)))
            announce_to_children(engine, array, GPOINTER_TO_INT(item->data), outcome);
    for (guint i = 0; i < array->followers->len; i++)
        announce_rest_to(engine, array, g_array_index(array->followers, Edge, i), outcome);
}

static void deliver_to_element(Engine *engine, Array *array, const Notice *notice)
{
    bool is_from_predecessor = notice->parent.id == array->id;
    int32_t position = array_position(&array->range, notice->parent.index) + is_from_predecessor;
    Job *element = array_apart(array, position);
    if (element ? element->state == JOB_RUNNING : !array_holds_together(array, position))
        return;
    if (!dependency_met(AFTER_EACH, notice->outcome)) {
        control_end_waiting(engine, element ? element : array_set_apart(engine, array, position),
                            JOB_SKIPPED, notice->parent);
    } else if (dependency_awaits_element(engine, array, position)) {
        return;
    } else if (!element) {
        array_element_ready(engine, array, position);
    } else if (element->unmet > 0) {
        job_step_out(engine, element);
        element->unmet = 0;
        job_step_in(engine, element);
    }
}

static void deliver(Engine *engine, const Notice *notice)
{
    Job *child = child_of(engine, notice->edge);
    if (!child)
        return;
    if (notice->edge.kind == AFTER_EACH && notice->parent.index == NO_INDEX) {
        array_end_rest(engine, child->array, JOB_SKIPPED, notice->parent);
    } else if (notice->edge.kind == AFTER_EACH) {
        deliver_to_element(engine, child->array, notice);
    } else if (!dependency_met(notice->edge.kind, notice->outcome)) {
        control_end_waiting(engine, child, JOB_SKIPPED, notice->parent);
    } else if (--child->unmet == 0) {
        engine_emit(engine, (Action){.kind = ACTION_UNBLOCK, .ref = job_ref(child)});
        control_reconsider(engine, child);
    }
}

void dependency_deliver(Engine *engine)
{
    if (engine->notices->len == 0)
        return;
    for (guint i = 0; i < engine->notices->len; i++) {
        Notice notice = g_array_index(engine->notices, Notice, i); /* the list may move */
        deliver(engine, &notice);
    }
    g_array_set_size(engine->notices, 0);
}
