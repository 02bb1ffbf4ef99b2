/* settings_text.h - changes the text of a rota.yaml, and keeps its comments and layout. */
#pragma once

#include <glib.h>

/* Removes the top-level `key` with its value, and appends "key: value" unless `value` is null. It
 * sees only a key that begins a line, so the caller must load the result to be sure of it. */
void settings_text_set(GString *text, const char *key, const char *value);
