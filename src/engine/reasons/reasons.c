/* reasons.c - why a job waits: which causes are looked for, and in what order of weight. */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/dependency.h"
#include "engine/job.h"
#include "engine/plan.h"
#include "engine/quota.h"
#include "engine/reasons/inquiry.h"

const char *cause_code_name(CauseCode code)
{
    static const char *const names[CAUSE_COUNT] = {
        [CAUSE_RESOURCES] = "resources",
        [CAUSE_ORDER] = "order",
        [CAUSE_PROMISE] = "promise",
        [CAUSE_RESERVATION] = "reservation",
        [CAUSE_QUOTA] = "quota",
        [CAUSE_DEPENDENCY] = "dependency",
        [CAUSE_HELD] = "held",
        [CAUSE_NOT_BEFORE] = "not_before",
        [CAUSE_REQUIREMENTS] = "requirements",
        [CAUSE_NODE_DOWN] = "node_down",
    };
    return names[code];
}

/* ---- What keeps a job from being eligible ---- */

static void explain_dependencies(Inquiry *inquiry)
{
    const Job *job = inquiry->job;
    const GArray *parents = (job->array ? job->array->whole : job)->parents;
    int32_t position = MAX(job->position, inquiry->position);
    Culprits culprits = {};
    for (guint i = 0; parents && i < parents->len && (inquiry->out || !culprits.count); i++) {
        const Dependency *on = &g_array_index(parents, Dependency, i);
        JobRef parent = on->parent;
        if (on->kind == AFTER_EACH && job->array && position != NO_POSITION)
            parent.index = array_index_at(&job->array->range, position);
        if (dependency_parent_unfinished(inquiry->engine, parent))
            inquiry_blame(inquiry, &culprits, parent);
    }
    Array *array = job->array;
    if (array && position != NO_POSITION && dependency_awaits_predecessor(array, position))
        inquiry_blame(inquiry, &culprits,
                      (JobRef){job->id, array_index_at(&array->range, position - 1)});
    if (culprits.count > 0)
        inquiry_say(inquiry, CAUSE_DEPENDENCY, "it depends on %s, which %s not ended",
                    culprits_text(&culprits).text, culprits_verb(&culprits, "has", "have"));
}

static void explain_ineligible(Inquiry *inquiry)
{
    if (inquiry->job->held)
        inquiry_say(inquiry, CAUSE_HELD, "it is held until `rota release`");
    explain_dependencies(inquiry);
    if (inquiry->job->not_before > inquiry->engine->now)
        inquiry_say(inquiry, CAUSE_NOT_BEFORE, "it is not to begin for another %s",
                    inquiry_distance(inquiry, inquiry->job->not_before).text);
}

/* ---- What keeps an eligible job from starting ---- */

static void explain_requirements(Inquiry *inquiry)
{
    g_auto(GStrv) sentences =
        matchmaker_explain(inquiry->engine->site.matchmaker, inquiry->class->shape);
    for (char **sentence = sentences; *sentence; sentence++)
        inquiry_say(inquiry, CAUSE_REQUIREMENTS, "%s", *sentence);
}

static bool wants_more(const Inquiry *inquiry)
{
    return inquiry->out || inquiry->first == CAUSE_COUNT;
}

static void explain_eligible(Inquiry *inquiry)
{
    if (inquiry->class->never_fits) {
        if (quota_is_outgrown(inquiry->class))
            explain_quotas(inquiry);
        else
            inquiry_say(inquiry, CAUSE_REQUIREMENTS,
                        "it cannot fit the nodes as they are now set: edit it, or cancel it");
        if (inquiry->out)
            explain_requirements(inquiry);
        return;
    }
    explain_quotas(inquiry);
    explain_reservations(inquiry, true);
    if (wants_more(inquiry))
        explain_drains(inquiry, true);
    if (wants_more(inquiry))
        explain_resources(inquiry);
    if (wants_more(inquiry))
        explain_reservations(inquiry, false);
    if (wants_more(inquiry))
        explain_bookings(inquiry);
    if (wants_more(inquiry))
        explain_drains(inquiry, false);
    if (wants_more(inquiry))
        explain_order(inquiry);
    if (inquiry->out)
        explain_requirements(inquiry);
}

/* ---- The questions ---- */

/* False if there is no such job. */
static bool begin_inquiry(Inquiry *inquiry, Engine *engine, JobRef ref)
{
    const Job *whole = job_find(engine, ref.id), *job = job_find_ref(engine, ref);
    *inquiry = (Inquiry){.engine = engine, .position = NO_POSITION, .first = CAUSE_COUNT};
    if (!whole)
        return false;
    if (!job) {
        inquiry->position = whole->array ? array_position(&whole->array->range, ref.index) : -1;
        if (inquiry->position < 0)
            return false;
    }
    inquiry->job = !job ? whole : job_is_whole_array(job) ? array_foremost(job->array) : job;
    inquiry->class = inquiry->job->class;
    return true;
}

static JobState subject_state(const Inquiry *inquiry)
{
    const Job *job = inquiry->job;
    if (inquiry->position != NO_POSITION)
        return array_element_state(job->array, inquiry->position);
    return job_is_whole_array(job) && job->array->together == 0 ? JOB_RUNNING : job->state;
}

static bool subject_is_eligible(const Inquiry *inquiry)
{
    return subject_state(inquiry) == JOB_QUEUED && !inquiry->job->sleeping;
}

static void clear_cause(gpointer cause)
{
    g_free(((Cause *)cause)->text);
}

static void clear_term(gpointer term)
{
    g_free(((Term *)term)->text);
}

/* Sets the start for which the job waits, and returns the nodes of that start. */
static bool *find_awaited_room(Inquiry *inquiry)
{
    Engine *engine = inquiry->engine;
    const Booking *own = inquiry->job->booking;
    const Plan *plan = own ? nullptr : plan_of(engine, inquiry->job);
    inquiry->start = own    ? own->start
                     : plan ? plan->start
                            : booking_find(engine, inquiry->class, nullptr, engine->now);
    const Seat *seats = own ? own->seats : plan ? plan_seats(engine, plan) : engine->seats;
    guint count = engine->settings->nodes->len;
    bool *is_seated = g_new0(bool, count + 1);
    for (int32_t i = 0; i < inquiry->class->demand.nodes && inquiry->start != TIME_NEVER; i++)
        is_seated[MIN(seats[i].node, count)] = true;
    for (uint32_t node = 0; node < count && inquiry->start == TIME_NEVER; node++)
        is_seated[node] = !engine->drained[node] && class_suits_node(engine, inquiry->class, node);
    return is_seated;
}

static void explain_suspension(Inquiry *inquiry)
{
    const Booking *own = inquiry->job->booking;
    if (own->resumes < MIN(own->end, TIME_FAR))
        inquiry_say(inquiry, CAUSE_RESOURCES,
                    "it was suspended to lend its cpus to another job, and resumes within %s",
                    inquiry_distance(inquiry, own->resumes).text);
    else
        inquiry_say(inquiry, CAUSE_RESOURCES,
                    "it was suspended to lend its cpus to another job, and resumes when they are "
                    "free again");
}

Explanation *engine_explain(Engine *engine, JobRef ref)
{
    Inquiry inquiry;
    if (!begin_inquiry(&inquiry, engine, ref))
        return nullptr;
    Explanation *out = inquiry.out = g_new0(Explanation, 1);
    out->causes = g_array_new(FALSE, FALSE, sizeof(Cause));
    out->blockers = g_array_new(FALSE, FALSE, sizeof(JobRef));
    g_array_set_clear_func(out->causes, clear_cause);
    out->standing.terms = g_array_new(FALSE, FALSE, sizeof(Term));
    g_array_set_clear_func(out->standing.terms, clear_term);
    if (subject_is_eligible(&inquiry)) {
        g_autofree bool *is_seated = inquiry.is_seated = find_awaited_room(&inquiry);
        explain_eligible(&inquiry);
        explain_smaller_requests(&inquiry);
    } else if (subject_state(&inquiry) <= JOB_QUEUED) {
        explain_ineligible(&inquiry);
    } else if (inquiry.job->booking && inquiry.job->booking->suspended) {
        explain_suspension(&inquiry);
    }
    return out;
}

void explanation_free(Explanation *explanation)
{
    if (!explanation)
        return;
    g_array_unref(explanation->causes);
    g_array_unref(explanation->blockers);
    g_array_unref(explanation->standing.terms);
    g_free(explanation->standing.basis);
    g_free(explanation);
}

CauseCode engine_main_cause(Engine *engine, JobRef ref)
{
    Inquiry inquiry;
    if (!begin_inquiry(&inquiry, engine, ref))
        return CAUSE_ORDER;
    if (!subject_is_eligible(&inquiry)) {
        JobState state = subject_state(&inquiry);
        return state == JOB_HELD     ? CAUSE_HELD
               : state == JOB_QUEUED ? CAUSE_NOT_BEFORE
                                     : CAUSE_DEPENDENCY;
    }
    /* Equal jobs without a promise wait for the same thing. */
    Class *class = inquiry.job->class;
    bool is_shared = !inquiry.job->booking;
    if (is_shared && class->main_cause_at == engine->rank_version)
        return class->main_cause;
    explain_eligible(&inquiry);
    if (is_shared) {
        class->main_cause = inquiry.first;
        class->main_cause_at = engine->rank_version;
    }
    return inquiry.first;
}
