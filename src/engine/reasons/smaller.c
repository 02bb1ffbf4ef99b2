/* smaller.c - how much less a job would have to ask for, to fit into the room that is free now. */
#include "engine/booking.h"
#include "engine/job.h"
#include "engine/reasons/inquiry.h"

/* Gives a stand-in for the job's class another amount of one thing. */
typedef void Resize(const Engine *engine, Class *class, int64_t amount);

static void resize_limit(const Engine *engine, Class *class, int64_t seconds)
{
    class->shape->limit = seconds * SECOND;
    class->length =
        class->shape->limit + engine->settings->kill_grace + engine->settings->launch_slack;
}

static void resize_cpus(const Engine *, Class *class, int64_t cpus)
{
    class->demand.needs[RESOURCE_CPUS].amount = cpus;
}

static void resize_mem(const Engine *, Class *class, int64_t mebibytes)
{
    class->demand.needs[RESOURCE_MEM].amount = mebibytes << 20;
}

static void resize_gpus(const Engine *, Class *class, int64_t gpus)
{
    class->demand.gpus = (int32_t)gpus;
}

static void resize_nodes(const Engine *, Class *class, int64_t nodes)
{
    class->demand.nodes = (int32_t)nodes;
}

/* The most, below `asked`, with which the job would fit now; 0 if there is none. */
static int64_t most_that_fits(const Inquiry *inquiry, Resize *resize, int64_t asked)
{
    Shape shape = *inquiry->class->shape;
    Class class = *inquiry->class;
    class.shape = &shape;
    int64_t fits = 0, too_much = asked;
    while (fits + 1 < too_much) {
        int64_t amount = fits + (too_much - fits) / 2;
        resize(inquiry->engine, &class, amount);
        bool has_room = booking_fits_now(inquiry->engine, &class, inquiry->job->booking);
        *(has_room ? &fits : &too_much) = amount;
    }
    return fits;
}

void explain_smaller_requests(const Inquiry *inquiry)
{
    JobRef stopper = inquiry->class->lane->stopper;
    if (stopper.id != 0 && job_find_ref(inquiry->engine, stopper) != inquiry->job)
        return;
    const Shape *shape = inquiry->class->shape;
    int64_t seconds = (MIN(shape->limit, DURATION_MAX) + SECOND - 1) / SECOND;
    inquiry->out->fits_now = (FitsNow){
        .limit = most_that_fits(inquiry, resize_limit, seconds) * SECOND,
        .cpus = most_that_fits(inquiry, resize_cpus, shape->cpus),
        .mem = most_that_fits(inquiry, resize_mem, shape->mem >> 20) << 20,
        .gpus = most_that_fits(inquiry, resize_gpus, shape->gpus),
        .nodes = most_that_fits(inquiry, resize_nodes, shape->nodes),
    };
}
