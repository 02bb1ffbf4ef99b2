/* json.h - bytes in JSON, which holds only Unicode.
 *
 * Bytes that are valid UTF-8 without a NUL travel as a string, and all others as
 * {"base64": "..."}, so that whatever goes in comes out again.
 */
#pragma once

#include "base/error.h"
#include "base/units.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *bytes_to_json(const char *bytes, size_t length);
json_t *text_to_json(const char *text); /* JSON's null for null */

/* A copy with a NUL after it, for the caller to free. If `length` is null, a NUL inside is
 * refused. */
char *bytes_from_json(const json_t *value, size_t *length, GError **error);

/* What an object has under `key`; null, 0, false or TIME_NEVER if it has nothing. */
const char *string_at(const json_t *object, const char *key);
int64_t integer_at(const json_t *object, const char *key);
bool flag_at(const json_t *object, const char *key);
Time time_at(const json_t *object, const char *key); /* an instant or a duration */
