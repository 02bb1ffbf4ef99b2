/* definitions.h - named bodies with revisions, which each user may keep for a front end.
 *
 * A user's are one stored list, oldest first, of {serial, name, revision, active, size, body}.
 * Neither the list nor an entry ever changes in place, so a commit on another thread may share
 * them.
 */
#pragma once

#include "server/state.h"

/* With a `revision` of 0, the latest that is active. null if there is none. */
json_t *definition_find(const json_t *definitions, const char *name, json_int_t revision);
