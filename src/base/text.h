/* text.h - helpers for words that come from users. */
#pragma once

#include "base/error.h"

/* The entry of the null-terminated `known` that `word` is most likely a slip for, or null. */
const char *text_closest(const char *word, const char *const *known);

/* A copy that is valid UTF-8 and cannot steer a terminal: control characters, direction
 * overrides and stray bytes become visible escapes. */
char *text_printable(const char *text);

/* Fails with "unknown KIND 'word'", and the closest known word or else a list of them. */
bool fail_unknown(GError **error, const char *kind, const char *word, const char *const *known);
