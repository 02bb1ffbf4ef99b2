/* pattern.h - regular expressions whose work is counted. Private to this folder.
 *
 * This calls PCRE2 itself, since GRegex cannot bound a search: PCRE's own match limit starts again
 * at each position in the subject.
 */
#pragma once

#include "expr/arena.h"
#include "expr/value.h"

typedef struct Pattern Pattern;
typedef struct Matcher Matcher; /* working memory for one search after another */

/* The arena owns the result. null if it is malformed. Options are the letters i, m, s and x. */
const Pattern *pattern_compile(Arena *arena, const char *text, const char *options);

Matcher *matcher_new();
void matcher_free(Matcher *matcher);

/* A boolean. The work comes off `*steps`; if they run out it leaves them negative: error. */
Value matcher_search(Matcher *matcher, const Pattern *pattern, Value subject, int64_t *steps);
