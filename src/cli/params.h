/* params.h - what was typed, as the parameters of a call to the daemon.
 *
 * Each put_ function sets the key of the option's name if the option was given, and makes a bad
 * value an error of usage.
 */
#pragma once

#include "base/json.h"
#include "cli/command.h"
#include "model/request.h"

void put_flag(json_t *params, const Call *call, const char *option);
void put_text(json_t *params, const Call *call, const char *option);
bool put_instant(json_t *params, const Call *call, const char *option, GError **error);

/* The operands, each an id or several joined by commas, as `ids`; nothing if there are none. */
bool put_ids(json_t *params, const Call *call, GError **error);

/* The same for a command that needs either ids or `--all`. */
bool put_ids_or_all(json_t *params, const Call *call, GError **error);

/* `{"id": ...}` for the only operand. */
json_t *id_params(const Call *call, GError **error);

/* The job that we are running in, if any, as `inside`. */
void put_inside(json_t *params);

/* The members of "a,b" as a JSON array. */
json_t *members_of(const char *list);
const char *member_text(const json_t *members, size_t index); /* "?" if it is not UTF-8 */

/* Those of every use of `option` together; null if it was not given. */
json_t *members_given(const Call *call, const char *option);

/* A request with what the options of the command's `request_fields` give. */
Request *request_from_options(const Call *call, GError **error);
