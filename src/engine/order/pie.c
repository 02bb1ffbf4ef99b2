/* pie.c - HTCondor's negotiation as a rank.
 *
 * In the first spin, users go in order of priority, each up to their slice. Later spins are made
 * as fine as they can be: the next job is that of the user who is furthest under their part. So
 * rounding leaves nothing idle, and what one user cannot use is shared by the others in ratio.
 */
#include "engine/order/order.h"

void pie_cut(Engine *engine)
{
    double sum = share_pie_begin(engine->shares);
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Heap *line = &((const Lane *)engine->site.lanes->pdata[i])->line;
        for (uint32_t j = 0; j < line->count; j++)
            sum += share_pie_add(engine->shares,
                                 HEAP_ITEM(line->entries[j].link, Class, in_lane)->share);
    }
    for (const GList *link = engine->promises.head; link; link = link->next)
        sum += share_pie_add(engine->shares, ((const Booking *)link->data)->job->class->share);
    engine->site.pie = sum;
}

static double slice_for(const Engine *engine, double priority)
{
    return engine->site.pie > 0 ? (double)engine->site.cpus / priority / engine->site.pie : 0;
}

double pie_slice(const Engine *engine, const ShareNode *user)
{
    return slice_for(engine, share_priority(engine->shares, user));
}

void pie_rank(const Engine *engine, const Class *class, Rank *rank)
{
    double priority = share_priority(engine->shares, class->share);
    double held = (double)share_held(class->share);
    /* A slice of exactly 15 may come out a hair under it. */
    bool in_first_spin = held + 1 <= slice_for(engine, priority) + 1e-6;
    rank_add(rank, TERM_SLICE, in_first_spin ? -1 / priority : (held + 0.5) * priority);
    rank_add(rank, TERM_USER_PRIORITY, priority);
}
