/* request_json.h - requests to and from JSON objects.
 *
 * Keys are the long options with underscores. A number is seconds or bytes, and text is read as it
 * would be after the option; null counts as not given. What is not UTF-8 travels as base/json.h
 * says. A request that is written and read again is the same request, but for its user.
 */
#pragma once

#include "base/json.h"
#include "formats/lines.h"
#include "model/request.h"

/* An unknown key is an error, unless it is in `other_keys`, which ends with null or is null. */
Request *request_from_json(const json_t *object, const char *const *other_keys, Time now,
                           GError **error);

/* Those of `fields` that were given. */
json_t *request_to_json(const Request *request, FieldSet fields);

/* One line of a JSON Lines file. An error names the file, line and column. */
json_t *json_line_parse(const LineReader *reader, const Line *line, GError **error);
