/* template.h - the daemon's JSON objects in another scheduler's layouts, which are held as text.
 *
 * `{key}` stands for an object's value, and `{attempt.signal}` for one inside it. `{key:STYLE}`
 * words a number (see the table in template.c), and `{key|text}` gives text for a missing value.
 */
#pragma once

#include "base/json.h"

/* Appends to `out`, with users' text made printable. False if a value is missing and has no text
 * to stand in for it. */
bool template_fill(GString *out, const char *template, const json_t *object);

void template_print(const char *template, const json_t *object);

/* These set a key for templates to read. Given null, they leave the object as it is. */
void put(json_t *object, const char *key, json_t *value); /* takes over the reference */
void put_string(json_t *object, const char *key, const char *text);
void put_same(json_t *object, const char *key, const char *other_key);
void put_filled(json_t *object, const char *key, const char *template);

/* Joins the templates of a null-terminated list, but for those that miss a value. */
void put_parts(json_t *object, const char *key, const char *const *templates);
