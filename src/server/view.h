/* view.h - jobs as clients see them. */
#pragma once

#include "server/call.h"

/* A choice among the keys of a job. */
typedef uint32_t ViewKeys;
#define VIEW_ALL_KEYS UINT32_MAX

/* Leaves `keys` alone if `names` is null. */
bool view_keys_from_json(const json_t *names, ViewKeys *keys, GError **error);

JobState view_state(const Server *server, const Record *job);
json_t *view_job(const Call *call, const Record *job, ViewKeys keys);

/* What only its owner and administrators may see. */
void view_add_request(json_t *object, const Record *job, const Request *request, FieldSet left_out);

/* In full, with no id, and with why it would wait. */
json_t *view_dry_run(const Call *call, const Record *job);
