#include "expr/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <glib.h>
#include <pcre2.h>

enum {
    MOST_BACKTRACKING_KIB = 16 * 1024,
    SUBJECT_BYTES_PER_STEP = 256, /* one item of a pattern can scan the whole subject */
};

struct Matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    int64_t steps;
};

static void *take_from_arena(size_t size, void *arena)
{
    return arena_take(arena, size);
}

static void leave_in_arena(void *, void *)
{
}

const Pattern *pattern_compile(Arena *arena, const char *text, const char *options)
{
    uint32_t flags = PCRE2_AUTO_CALLOUT;
    flags |= strpbrk(options, "iI") ? PCRE2_CASELESS : 0;
    flags |= strpbrk(options, "mM") ? PCRE2_MULTILINE : 0;
    flags |= strpbrk(options, "sS") ? PCRE2_DOTALL : 0;
    flags |= strpbrk(options, "xX") ? PCRE2_EXTENDED : 0;
    pcre2_general_context *memory =
        pcre2_general_context_create(take_from_arena, leave_in_arena, arena);
    int code;
    size_t offset;
    return (const Pattern *)pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, flags, &code,
                                          &offset, pcre2_compile_context_create(memory));
}

/* PCRE2 calls this before each item of a pattern. */
static int count_step(pcre2_callout_block *block, void *data)
{
    Matcher *matcher = data;
    matcher->steps -= 1 + (int64_t)(block->subject_length / SUBJECT_BYTES_PER_STEP);
    return matcher->steps < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

Matcher *matcher_new()
{
    Matcher *matcher = g_new0(Matcher, 1);
    matcher->data = pcre2_match_data_create(1, nullptr);
    matcher->context = pcre2_match_context_create(nullptr);
    pcre2_set_callout(matcher->context, count_step, matcher);
    pcre2_set_heap_limit(matcher->context, MOST_BACKTRACKING_KIB);
    return matcher;
}

void matcher_free(Matcher *matcher)
{
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    g_free(matcher);
}

Value matcher_search(Matcher *matcher, const Pattern *pattern, Value subject, int64_t *steps)
{
    matcher->steps = *steps;
    int outcome = pcre2_match((const pcre2_code *)pattern, (PCRE2_SPTR)subject.text, subject.length,
                              0, 0, matcher->data, matcher->context);
    *steps = outcome == PCRE2_ERROR_HEAPLIMIT ? -1 : matcher->steps;
    return outcome >= PCRE2_ERROR_NOMATCH ? value_boolean(outcome >= 0) : value_error();
}
