#include "engine/priority.h"

#include "engine/array.h"
#include "engine/class.h"
#include "engine/lane.h"

/* Where the site ranks jobs by what they ask for, a turn is good only for the same request. */
static bool may_borrow(const Class *class, const Class *turn)
{
    const Policy *policy = turn->lane->policy;
    if (!lane_awaits(turn->lane, class) || class->queue != turn->queue)
        return false;
    Shape but_for_priority = *class->shape;
    but_for_priority.priority = turn->shape->priority;
    return (!policy->formula && policy->sort_count == 0) ||
           shape_equal(&but_for_priority, turn->shape);
}

Class *priority_borrower(Class *turn)
{
    if (turn->owner->prioritised == 0)
        return turn;
    Class *best = turn;
    for (const GList *link = turn->owner->waiting.head; link; link = link->next) {
        Class *class = link->data;
        int32_t priority = class->shape->priority, to_beat = best->shape->priority;
        bool is_older = best != turn && class_head(class)->place < class_head(best)->place;
        if ((priority > to_beat || (priority == to_beat && is_older)) && may_borrow(class, turn))
            best = class;
    }
    return best;
}

void priority_repay(Engine *engine, Class *turn, const Job *job)
{
    /* Under the pie, places win no turns, so the lender need not fall behind its equals. */
    const Policy *policy = turn->lane->policy;
    if (policy->share == SHARE_PIE && !policy->formula)
        return;
    if (job->class == turn || job->place < class_head(turn)->place)
        return;
    Job *lender = array_next_of(engine, class_head(turn));
    lender->place = job->place;
    heap_rekey(&turn->line, &lender->link, lender->place);
    class_update_lane(turn);
}
