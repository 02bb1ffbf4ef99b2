/* values.h - ids, instants and seats to and from JSON.
 *
 * Clients speak of instants by the wall clock, which is `clock_step` ahead of the daemon's time.
 */
#pragma once

#include "server/state.h"

json_t *ref_to_json(JobRef ref);
json_t *refs_to_json(const GArray *refs);
bool ref_from_json(const json_t *value, JobRef *ref, GError **error);
GArray *refs_from_json(const json_t *list, GError **error); /* JobRef */

json_t *duration_to_json(Duration duration);
json_t *bound_to_json(int64_t amount); /* null for NO_LIMIT */
json_t *instant_to_json(const Server *server, Time instant);
Time instant_from_wall(const Server *server, Time wall); /* 0 stays 0 */

/* Leaves `instant` alone if `value` is null. */
bool instant_from_json(const Server *server, const json_t *value, Time *instant, GError **error);

json_t *words_to_json(char *const *words); /* null for null */

/* Leaves `words` alone if `list` is null. */
bool words_from_json(const json_t *list, char ***words, GError **error);

/* False if the settings have no such node. */
bool node_index_find(const Server *server, const char *name, uint32_t *index);

/* Seats are stored by name, since a node's index does not outlast the settings. */
json_t *seats_to_json(const Server *server, const Seat *seats, int32_t count);
Seat *seats_from_json(const Server *server, json_t *stored,
                      int32_t count); /* null if one is gone */

/* The states that have any, by name. */
json_t *state_counts_to_json(const int32_t counts[JOB_STATE_COUNT]);
