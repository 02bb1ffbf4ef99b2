#include "engine/calendar/timeline.h"

#include <string.h>

void timeline_init(Timeline *line, int64_t capacity)
{
    *line = (Timeline){.steps = g_new(Step, 4), .count = 1, .room = 4};
    line->steps[0] = (Step){INT64_MIN, capacity};
    line->steps[1] = (Step){TIME_NEVER, 0};
}

void timeline_clear(Timeline *line)
{
    if (line->steps)
        g_free(line->steps - line->forgotten);
    *line = (Timeline){};
}

static inline Step *step_at(const Timeline *line, Time at)
{
    Step *step = line->steps;
    if (step[1].at > at)
        return step;
    for (uint32_t count = line->count; count > 1; count -= count / 2)
        step += step[count / 2].at <= at ? count / 2 : 0;
    return step;
}

int64_t timeline_free_at(const Timeline *line, Time at)
{
    return step_at(line, at)->free;
}

bool timeline_equal(const Timeline *a, const Timeline *b, Time from)
{
    const Step *ours = step_at(a, from), *theirs = step_at(b, from);
    ptrdiff_t count = a->steps + a->count - ours;
    return ours->free == theirs->free && count == b->steps + b->count - theirs &&
           memcmp(ours + 1, theirs + 1, (size_t)(count - 1) * sizeof(Step)) == 0;
}

/* Drops the past, and makes room for two more steps and the sentinel. */
static void prepare(Timeline *line, Time now)
{
    while (line->steps[1].at <= now) {
        line->steps++;
        line->count--;
        line->forgotten++;
    }
    line->steps[0].at = now;
    if (line->forgotten + line->count + 3 <= line->room)
        return;
    Step *base = line->steps - line->forgotten;
    memmove(base, line->steps, (line->count + 1) * sizeof(Step));
    line->room = MAX(line->room, 2 * (line->count + 3));
    line->steps = g_renew(Step, base, line->room);
    line->forgotten = 0;
}

static void insert_step(Timeline *line, Step *position, Step step)
{
    memmove(position + 1, position, (size_t)(line->steps + ++line->count - position) * sizeof step);
    *position = step;
}

static void remove_step(Timeline *line, Step *step)
{
    memmove(step, step + 1, (size_t)(line->steps + line->count-- - step) * sizeof *step);
}

bool timeline_add(Timeline *line, Span span, int64_t amount)
{
    Time start = MAX(span.start, span.now);
    if (start >= span.end || amount == 0)
        return true;
    prepare(line, span.now);

    Step *first = step_at(line, start);
    if (first->at < start) {
        insert_step(line, first + 1, (Step){start, first->free});
        first++;
    }
    Step *after = first;
    int64_t signs = 0;
    for (; after->at < span.end; after++)
        signs |= after->free += amount;

    if (after->at > span.end)
        insert_step(line, after, (Step){span.end, after[-1].free - amount});
    else if (after->free == after[-1].free)
        remove_step(line, after);
    if (first > line->steps && first->free == first[-1].free)
        remove_step(line, first);
    return signs >= 0;
}

Time timeline_earliest(const Timeline *line, int64_t amount, const Window *window)
{
    Time start = window->from;
    const Step *step = step_at(line, start);
    while (start <= window->latest) {
        Time end = MIN(start + window->length, window->until);
        while (step->at < end && step->free >= amount)
            step++;
        if (step->at >= end)
            return start;
        do
            step++;
        while (step->at <= window->latest && step->free < amount);
        start = step->at;
    }
    return TIME_NEVER;
}

Step timeline_lowest(const Timeline *line, Time from)
{
    const Step *step = step_at(line, from), *lowest = step;
    for (; step->at < TIME_FAR; step++)
        if (step->free < lowest->free)
            lowest = step;
    return *lowest;
}

int64_t timeline_kept(const Timeline *line, Time before)
{
    const Step *step = step_at(line, TIME_FAR);
    int64_t unheld = step->free, least = unheld;
    for (; step->at < before; step++)
        least = MIN(least, step->free);
    return unheld - least;
}
