/* pie.c - HTCondor's negotiation as a rank.
 *
 * In the first spin, users go in order of priority, each up to their slice. Later spins are made
 * as fine as they can be: the next job is that of the user who is furthest under their part. So
 * rounding leaves nothing idle, and what one user cannot use is shared by the others in ratio.
 */
#include "engine/order/order.h"

static double add_claimant(const Engine *engine, const Class *class)
{
    return share_pie_add(engine->shares, class->share, class->width);
}

void pie_cut(Engine *engine)
{
    double sum = share_pie_begin(engine->shares);
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Heap *line = &((const Lane *)engine->site.lanes->pdata[i])->line;
        for (uint32_t j = 0; j < line->count; j++)
            sum += add_claimant(engine, HEAP_ITEM(line->entries[j].link, Class, in_lane));
    }
    for (const GList *link = engine->promises.head; link; link = link->next)
        sum += add_claimant(engine, ((const Booking *)link->data)->job->class);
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
    /* The same for all of a user's jobs, so that they keep their order. */
    double next = (double)CLAMP(share_narrowest(class->share), 1, class->width);
    /* A user's first job may round their slice up. */
    bool in_first_spin = (held > 0 ? held + next : 1) <= slice_for(engine, priority) + PIE_CRUMB;
    rank_add(rank, TERM_SLICE, in_first_spin ? -1 / priority : (held + next / 2) * priority);
    rank_add(rank, TERM_USER_PRIORITY, priority);
}
