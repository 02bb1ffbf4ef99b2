/* turn.c - the waiting jobs that come before this one: by a booking, or by their rank. */
#include "engine/class.h"
#include "engine/job.h"
#include "engine/plan.h"
#include "engine/promise.h"
#include "engine/reasons/inquiry.h"

/* Jobs that hold bookings of one kind. */
typedef struct {
    Culprits crossing; /* over room that the job could use now */
    Culprits earlier;  /* in the room that it waits for, before its own turn */
    bool holds_place;  /* one of the first has no clock time */
} Holders;

static bool shares_a_claim(const Class *class, const Class *other)
{
    for (int32_t i = 0; i < class->demand.claim_count; i++)
        if (class_claims(other, class->demand.claims[i].line))
            return true;
    return false;
}

static bool crosses(const Inquiry *inquiry, const Job *other, Time start, const Seat *seats)
{
    const Class *class = inquiry->class;
    bool is_filler = class->shape->limit <= inquiry->engine->settings->max_filler_time;
    if (other->class->lane->calendar != class->lane->calendar ||
        (start >= TIME_FAR ? is_filler : start >= inquiry->engine->now + class->length))
        return false;
    for (int32_t i = 0; i < other->class->demand.nodes; i++)
        if (seats[i].node < inquiry->engine->settings->nodes->len &&
            inquiry_node_has_room(inquiry, seats[i].node))
            return true;
    return shares_a_claim(class, other->class);
}

static void weigh_booking(const Inquiry *inquiry, Holders *holders, const Job *other, Time start,
                          const Seat *seats)
{
    if (other == inquiry->job)
        return;
    if (crosses(inquiry, other, start, seats)) {
        inquiry_blame(inquiry, &holders->crossing, job_ref(other));
        holders->holds_place |= start >= TIME_FAR;
    } else if (inquiry->out && start < inquiry->start &&
               inquiry_shares_node(inquiry, other, seats)) {
        inquiry_blame(inquiry, &holders->earlier, job_ref(other));
    }
}

static void word_promises(Inquiry *inquiry, const Holders *holders)
{
    const char *endless =
        inquiry->class->length == LENGTH_ENDLESS ? "it has no time limit, so " : "";
    if (holders->crossing.count > 0 && holders->holds_place)
        inquiry_say(
            inquiry, CAUSE_PROMISE,
            "%sit may not use the room that is held for %s: only jobs with a limit of %s or "
            "less may (max_filler_time)",
            endless, culprits_text(&holders->crossing).text,
            duration_text(inquiry->engine->settings->max_filler_time).text);
    else if (holders->crossing.count > 0)
        inquiry_say(inquiry, CAUSE_PROMISE,
                    "%sstarting it now could delay the start promised to %s", endless,
                    culprits_text(&holders->crossing).text);
    if (holders->earlier.count > 0)
        inquiry_say(inquiry, CAUSE_PROMISE, "the room that it waits for is first promised to %s",
                    culprits_text(&holders->earlier).text);
}

static void word_plans(Inquiry *inquiry, const Holders *holders)
{
    const Culprits *crossing = &holders->crossing, *earlier = &holders->earlier;
    if (crossing->count > 0)
        inquiry_say(inquiry, CAUSE_ORDER, "%sstarting it now could delay %s, which %s ahead of it",
                    inquiry->class->length == LENGTH_ENDLESS ? "it has no time limit, so " : "",
                    culprits_text(crossing).text, culprits_verb(crossing, "is", "are"));
    if (earlier->count > 0)
        inquiry_say(inquiry, CAUSE_ORDER, "the room that it waits for is first booked for %s",
                    culprits_text(earlier).text);
}

static void word_seizures(Inquiry *inquiry, const Holders *holders)
{
    const Culprits *it = holders->crossing.count > 0 ? &holders->crossing : &holders->earlier;
    if (it->count > 0)
        inquiry_say(inquiry, CAUSE_ORDER,
                    "room is kept for %s, which %s preempted others to get it",
                    culprits_text(it).text, culprits_verb(it, "has", "have"));
}

static void explain_resumptions(Inquiry *inquiry)
{
    const GPtrArray *suspended = inquiry->engine->suspended;
    Culprits owed = {};
    for (guint i = 0; i < suspended->len; i++) {
        const Booking *booking = suspended->pdata[i];
        if (crosses(inquiry, booking->job, booking->resumes, booking->seats))
            inquiry_blame(inquiry, &owed, job_ref(booking->job));
    }
    if (owed.count > 0)
        inquiry_say(inquiry, CAUSE_ORDER, "starting it now could keep suspended %s from resuming",
                    culprits_text(&owed).text);
}

void explain_bookings(Inquiry *inquiry)
{
    const Engine *engine = inquiry->engine;
    Holders promised = {}, seized = {}, planned = {};
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Booking *booking = link->data;
        weigh_booking(inquiry, booking->seized ? &seized : &promised, booking->job, booking->start,
                      booking->seats);
        if (!inquiry->out && promised.crossing.count > 0)
            break;
    }
    for (guint i = 0; i < engine->plans->len; i++) {
        const Plan *plan = &g_array_index(engine->plans, Plan, i);
        /* A holder's plan is for an earlier start, and is news only if its promise is not. */
        const Booking *promise = plan->job->booking;
        if (!promise || (!crosses(inquiry, plan->job, promise->start, promise->seats) &&
                         crosses(inquiry, plan->job, plan->start, plan_seats(engine, plan))))
            weigh_booking(inquiry, &planned, plan->job, plan->start, plan_seats(engine, plan));
    }
    word_promises(inquiry, &promised);
    word_seizures(inquiry, &seized);
    word_plans(inquiry, &planned);
    explain_resumptions(inquiry);
}

/* The job that must start before this one may, and the rule that says so; else null. */
static const char *job_ahead(const Inquiry *inquiry, JobRef *ahead)
{
    const Job *job = inquiry->job;
    const Class *class = inquiry->class;
    *ahead = class->lane->stopper;
    if (ahead->id != 0 && job_find_ref(inquiry->engine, *ahead) != job)
        return "no job passes another under this policy";
    const GList *previous = job->booking ? job->booking->in_class.prev : class->promised.tail;
    if (previous && promise_keeps_class_order(class))
        *ahead = job_ref(((const Booking *)previous->data)->job);
    else if (!job->booking && class_head(class) != job)
        *ahead = job_ref(class_head(class));
    else
        return nullptr;
    return "equal jobs of one user start in order";
}

static void explain_own_priorities(Inquiry *inquiry)
{
    const Class *own = inquiry->class;
    Culprits preferred = {};
    for (const GList *link = own->owner->waiting.head; link && own->owner->prioritised > 0;
         link = link->next) {
        const Class *class = link->data;
        if (class->queue == own->queue && class->shape->priority > own->shape->priority)
            culprits_add(&preferred, job_ref(class_head(class)));
    }
    if (preferred.count > 0)
        inquiry_say(inquiry, CAUSE_ORDER, "its owner gave %s a higher --priority",
                    culprits_text(&preferred).text);
}

void explain_order(Inquiry *inquiry)
{
    JobRef ahead;
    Culprits culprits = {};
    const char *rule = job_ahead(inquiry, &ahead);
    if (rule) {
        inquiry_blame(inquiry, &culprits, ahead);
        inquiry_say(inquiry, CAUSE_ORDER, "job %s is ahead of it and must start first: %s",
                    job_ref_text(ahead).text, rule);
    }
    Culprits better = inquiry->out ? explain_standing(inquiry) : (Culprits){};
    if (inquiry->out && !inquiry->job->booking) {
        explain_own_priorities(inquiry);
        if (better.count > (rule != nullptr))
            inquiry_say(inquiry, CAUSE_ORDER, "%s %s before it by %s", culprits_text(&better).text,
                        culprits_verb(&better, "comes", "come"), inquiry->out->standing.basis);
    }
    if (inquiry->first == CAUSE_COUNT)
        inquiry_say(inquiry, CAUSE_ORDER, "it is waiting for its turn");
}
