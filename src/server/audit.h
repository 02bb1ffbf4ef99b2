/* audit.h - the trail of what administrators did, and of tokens made and revoked.
 *
 * It is a file of its own in the log's format, which is only ever appended to.
 */
#pragma once

#include "server/call.h"

/* One of `result` and `error` is set. */
void audit_call(const Call *call, const char *method, const json_t *result, const GError *error);
