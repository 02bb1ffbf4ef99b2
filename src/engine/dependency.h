/* dependency.h - jobs that wait for other jobs.
 *
 * An ending leaves a notice for each child, and notices are delivered from a list, so a chain of
 * any length is skipped without recursion.
 */
#pragma once

#include "engine/state.h"

/* From a parent to a child, which may have left the engine since. */
typedef struct {
    JobId child;
    int64_t child_serial;
    DependencyKind kind;
} Edge;

GArray *dependency_notices_new();

/* Ties a new job to its parents, and lets it step in. It may be skipped, and so freed, at once. */
void dependency_attach(Engine *engine, Job *child, const Prerequisite *after, size_t count);

/* Follows again those of the array's parents that were rerun after they had left the engine. */
void dependency_refollow(Engine *engine, const Array *array);

/* Whether the element must wait for the same element of another array. */
bool dependency_awaits_element(const Engine *engine, const Array *array, int32_t position);
bool dependency_awaits_predecessor(const Array *array, int32_t position); /* in a chain */

/* False if the parent has ended, or the engine does not know it. */
bool dependency_parent_unfinished(const Engine *engine, JobRef parent);

void dependency_announce(Engine *engine, const GArray *edges, JobRef parent, JobState outcome);
void dependency_announce_element(Engine *engine, Array *array, int32_t position, JobState outcome);
void dependency_announce_rest(Engine *engine, Array *array, JobState outcome);

void dependency_deliver(Engine *engine);
