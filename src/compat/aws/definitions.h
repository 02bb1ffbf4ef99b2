/* definitions.h - job definitions, which the daemon keeps for each user. */
#pragma once

#include "compat/aws/operation.h"

/* `wanted` is NAME, NAME:REVISION or an ARN; with no revision, the latest that is active. The entry
 * is borrowed from `definitions`. */
json_t *definition_named(const json_t *definitions, const char *wanted, GError **error);

char *definition_full_name(const json_t *entry); /* NAME:REVISION */
