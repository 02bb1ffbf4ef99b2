/* phrases.h - a few words for each cause of a wait, where there is no room for its sentence. */
#pragma once

#include "base/json.h"

/* Such as "no room". The code itself is the fallback, so a new one shows without a phrase. */
const char *cause_phrase(const char *code);

json_t *cause_phrases_to_json(); /* an object, by code */
