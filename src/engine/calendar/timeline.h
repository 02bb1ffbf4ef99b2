/* timeline.h - how much of one resource is free, over time.
 *
 * Spans are [start, end), so back-to-back jobs never overlap. The past is forgotten as it goes by.
 *
 * A job with no limit has no clock time at which it ends, so it ends in the *far* time, from
 * TIME_FAR on. That is only an order: first this job ends, then that one. A booking that starts
 * there holds a place ("after jobs 7 and 9 end") by the same arithmetic as any other.
 */
#pragma once

#include "base/units.h"

constexpr Time TIME_FAR = INT64_C(1) << 61;
constexpr Time TIME_LAST = TIME_NEVER - 1;
/* It outlasts every far time, and can be added to one. */
constexpr Duration LENGTH_ENDLESS = INT64_C(1) << 62;

typedef struct {
    Time at;
    int64_t free; /* until the next step */
} Step;

/* Invariant: neighbours differ in `free`, and steps[count] is a sentinel at TIME_NEVER. */
typedef struct {
    Step *steps;
    uint32_t count;
    uint32_t forgotten; /* steps of the allocation that lie before `steps` */
    uint32_t room;
} Timeline;

typedef struct {
    Time now;
    Time start, end;
} Span;

void timeline_init(Timeline *line, int64_t capacity);
void timeline_clear(Timeline *line);

/* Adds `amount`, which is negative to take it, over the part of the span that is still to come.
 * False if that leaves less than nothing somewhere in the span. */
bool timeline_add(Timeline *line, Span span, int64_t amount);

int64_t timeline_free_at(const Timeline *line, Time at);
bool timeline_equal(const Timeline *a, const Timeline *b, Time from);

typedef struct {
    Time from, latest; /* the start lies in [from, latest] */
    Duration length;
    Time until; /* nothing is needed from here on, whatever the length */
} Window;

/* The first start at which `amount` is free for the whole length; TIME_NEVER if none. */
Time timeline_earliest(const Timeline *line, int64_t amount, const Window *window);

/* The first step at which the least is free, from `from` until the far time. */
Step timeline_lowest(const Timeline *line, Time from);

/* How much of what no endless job holds is kept for the places booked before `before`. */
int64_t timeline_kept(const Timeline *line, Time before);
