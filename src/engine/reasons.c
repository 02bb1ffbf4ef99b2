/* reasons.c - why a job waits, read from the calendar and the lines that the last pass left. */
#include "engine/array.h"
#include "engine/booking.h"
#include "engine/class.h"
#include "engine/dependency.h"
#include "engine/job.h"
#include "engine/plan.h"
#include "engine/promise.h"
#include "engine/quota.h"

#include <inttypes.h>

enum { BLOCKERS_MAX = 100, NAMED_MAX = 5 };

typedef struct {
    Engine *engine;
    const Job *job;
    const Class *class;
    int32_t position; /* if it is an element that is together with its array, which is `job` */
    Explanation *out; /* NULL when only the first cause is wanted */
    CauseCode first;  /* CAUSE_COUNT until there is one */
} Inquiry;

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

static G_GNUC_PRINTF(3, 4) void say(Inquiry *inquiry, CauseCode code, const char *format, ...)
{
    if (inquiry->first == CAUSE_COUNT)
        inquiry->first = code;
    if (!inquiry->out)
        return;
    va_list arguments;
    va_start(arguments, format);
    Cause cause = {code, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(inquiry->out->causes, cause);
}

/* Jobs that one cause names. */
typedef struct {
    int64_t count;
    JobRef named[NAMED_MAX];
} Culprits;

static void blame(const Inquiry *inquiry, Culprits *culprits, JobRef ref)
{
    if (culprits->count++ < NAMED_MAX)
        culprits->named[culprits->count - 1] = ref;
    GArray *blockers = inquiry->out ? inquiry->out->blockers : NULL;
    if (!blockers || blockers->len == BLOCKERS_MAX)
        return;
    for (guint i = 0; i < blockers->len; i++)
        if (g_array_index(blockers, JobRef, i).id == ref.id &&
            g_array_index(blockers, JobRef, i).index == ref.index)
            return;
    g_array_append_val(blockers, ref);
}

/* "job 7", "jobs 7 and 9", "jobs 1, 2, 3, 4, 5 and 20 more". */
static char *culprits_text(const Culprits *culprits)
{
    GString *text = g_string_new(culprits->count == 1 ? "job " : "jobs ");
    for (int64_t i = 0; i < MIN(culprits->count, NAMED_MAX); i++)
        g_string_append_printf(text, "%s%s",
                               i == 0                     ? ""
                               : i + 1 == culprits->count ? " and "
                                                          : ", ",
                               job_ref_text(culprits->named[i]).text);
    if (culprits->count > NAMED_MAX)
        g_string_append_printf(text, " and %" PRId64 " more", culprits->count - NAMED_MAX);
    return g_string_free(text, FALSE);
}

static ShortText distance(const Inquiry *inquiry, Time at)
{
    Duration ahead = MAX(at - inquiry->engine->now, 0);
    return duration_text((ahead + SECOND - 1) / SECOND * SECOND);
}

/* ---- What keeps a job from being eligible ---- */

static void explain_dependencies(Inquiry *inquiry)
{
    const Job *job = inquiry->job;
    const GArray *parents = (job->array ? job->array->whole : job)->parents;
    int32_t position = MAX(job->position, inquiry->position);
    Culprits culprits = {0};
    for (guint i = 0; parents && i < parents->len && (inquiry->out || !culprits.count); i++) {
        const Dependency *on = &g_array_index(parents, Dependency, i);
        JobRef parent = on->parent;
        if (on->kind == AFTER_EACH && job->array && position != NO_POSITION)
            parent.index = array_index_at(&job->array->range, position);
        if (dependency_parent_unfinished(inquiry->engine, parent))
            blame(inquiry, &culprits, parent);
    }
    g_autofree char *names = culprits_text(&culprits);
    if (culprits.count > 0)
        say(inquiry, CAUSE_DEPENDENCY, "it depends on %s, which %s not ended", names,
            culprits.count == 1 ? "has" : "have");
}

static void explain_ineligible(Inquiry *inquiry)
{
    if (inquiry->job->held)
        say(inquiry, CAUSE_HELD, "it is held until `rota release`");
    explain_dependencies(inquiry);
    if (inquiry->job->not_before > inquiry->engine->now)
        say(inquiry, CAUSE_NOT_BEFORE, "it is not to begin for another %s",
            distance(inquiry, inquiry->job->not_before).text);
}

/* ---- What keeps an eligible job from starting ---- */

static void explain_quotas(Inquiry *inquiry)
{
    const Demand *demand = &inquiry->class->demand;
    for (const Claim *claim = demand->claims; claim < demand->claims + demand->claim_count; claim++)
        if (claim_exceeds_quota(claim, inquiry->engine->now))
            say(inquiry, CAUSE_QUOTA, "running jobs leave too little of the %s quota of %s",
                claim->name, claim->quota_of);
}

static bool node_suits(const Inquiry *inquiry, uint32_t node)
{
    return class_suits_node(inquiry->engine, inquiry->class, node);
}

static bool node_has_room(const Inquiry *inquiry, uint32_t node)
{
    const Calendar *calendar = inquiry->class->lane->calendar;
    const Demand *demand = &inquiry->class->demand;
    Time now = inquiry->engine->now;
    for (const Need *need = demand->needs; need < demand->needs + demand->need_count; need++)
        if (calendar_free_at(calendar, node, need->resource, now) < need->amount)
            return false;
    return !inquiry->engine->drained[node] && node_suits(inquiry, node) &&
           calendar_cards_free(calendar, node, demand->gpu_mem, now) >= demand->gpus;
}

static void explain_requirements(Inquiry *inquiry)
{
    g_auto(GStrv) sentences =
        matchmaker_explain(inquiry->engine->site.matchmaker, inquiry->class->shape);
    for (char **sentence = sentences; *sentence; sentence++)
        say(inquiry, CAUSE_REQUIREMENTS, "%s", *sentence);
}

static void explain_drains(Inquiry *inquiry, bool only_if_decisive)
{
    const GArray *nodes = inquiry->engine->settings->nodes;
    int32_t open = 0, drained = 0;
    const char *name = NULL;
    for (uint32_t node = 0; node < nodes->len; node++) {
        if (!node_suits(inquiry, node))
            continue;
        open += !inquiry->engine->drained[node];
        if (inquiry->engine->drained[node] && drained++ == 0)
            name = g_array_index(nodes, NodeSpec, node).name;
    }
    if (drained == 0 || only_if_decisive != (open < inquiry->class->demand.nodes))
        return;
    if (drained == 1)
        say(inquiry, CAUSE_NODE_DOWN, "node %s would suit it, but is drained", name);
    else
        say(inquiry, CAUSE_NODE_DOWN, "%s and %d more nodes would suit it, but are drained", name,
            drained - 1);
}

static void explain_reservations(Inquiry *inquiry, bool under_way)
{
    const Engine *engine = inquiry->engine;
    bool is_inside = inquiry->class->lane->calendar != engine->site.calendar;
    for (guint i = 0; i < engine->reservations->len; i++) {
        const Reserved *reserved = &g_array_index(engine->reservations, Reserved, i);
        const Reservation *it = reserved->reservation;
        const char *kind = it->users ? "reservation" : "maintenance window";
        bool begun = it->start <= engine->now, touches = false;
        for (guint j = 0; j < reserved->nodes->len && !touches && !is_inside; j++)
            touches = node_suits(inquiry, g_array_index(reserved->nodes, uint32_t, j));
        bool runs_past = engine->now + inquiry->class->length > (is_inside ? it->end : it->start);

        if (reserved->lane == inquiry->class->lane && under_way && !begun)
            say(inquiry, CAUSE_RESERVATION, "its reservation '%s' begins in %s", it->name,
                distance(inquiry, it->start).text);
        else if (reserved->lane == inquiry->class->lane && under_way && runs_past)
            say(inquiry, CAUSE_RESERVATION,
                "it could outlast its reservation '%s', which ends in %s", it->name,
                distance(inquiry, it->end).text);
        else if (touches && under_way && begun)
            say(inquiry, CAUSE_RESERVATION, "%s '%s' holds room that it could use, for another %s",
                kind, it->name, distance(inquiry, it->end).text);
        else if (touches && !under_way && !begun && runs_past)
            say(inquiry, CAUSE_RESERVATION, "it could run into %s '%s', which begins in %s", kind,
                it->name, distance(inquiry, it->start).text);
    }
}

static bool shares_a_node(const Booking *a, const Booking *b)
{
    for (int32_t i = 0; i < a->job->class->demand.nodes; i++)
        for (int32_t j = 0; j < b->job->class->demand.nodes; j++)
            if (a->seats[i].node == b->seats[j].node)
                return true;
    return false;
}

static gint by_end(gconstpointer a, gconstpointer b)
{
    const Booking *one = *(Booking *const *)a, *other = *(Booking *const *)b;
    if (one->end != other->end)
        return one->end < other->end ? -1 : 1;
    return one->job->place < other->job->place ? -1 : 1;
}

/* The running jobs that its promise waits for, or without one, those on nodes that would suit. */
static Culprits blame_running(const Inquiry *inquiry)
{
    const Heap *running = &inquiry->engine->running;
    const Booking *own = inquiry->job->booking;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (uint32_t i = 0; i < running->count && inquiry->out; i++) {
        Booking *booking = HEAP_ITEM(running->entries[i].link, Booking, link);
        if (own ? booking->end <= own->start && shares_a_node(booking, own)
                : node_suits(inquiry, booking->seats[0].node))
            g_ptr_array_add(found, booking);
    }
    g_ptr_array_sort(found, by_end);
    Culprits culprits = {0};
    for (guint i = 0; i < found->len; i++)
        blame(inquiry, &culprits, job_ref(((Booking *)found->pdata[i])->job));
    return culprits;
}

static void append_shortage(GString *text, const char *name, int64_t needed, int64_t most_free)
{
    const char *joint = text->len > 0 ? ", and " : "";
    most_free = MAX(most_free, 0);
    if (most_free >= needed)
        return;
    if (g_str_equal(name, "memory"))
        g_string_append_printf(text, "%s%s of memory, of which %s is free", joint,
                               size_text(needed).text, size_text(most_free).text);
    else
        g_string_append_printf(text, "%s%" PRId64 " of the %s, of which %" PRId64 " %s free", joint,
                               needed, name, most_free, most_free == 1 ? "is" : "are");
}

/* What no open node has enough of just now. */
static void append_node_shortages(const Inquiry *inquiry, GString *text)
{
    const Engine *engine = inquiry->engine;
    const Calendar *calendar = inquiry->class->lane->calendar;
    const Demand *demand = &inquiry->class->demand;
    for (int32_t i = 0; i <= demand->need_count; i++) {
        const Need *need = i < demand->need_count ? &demand->needs[i] : NULL;
        int64_t most = 0;
        for (uint32_t node = 0; node < engine->settings->nodes->len; node++)
            if (!engine->drained[node] && node_suits(inquiry, node))
                most = MAX(
                    most, need ? calendar_free_at(calendar, node, need->resource, engine->now)
                               : calendar_cards_free(calendar, node, demand->gpu_mem, engine->now));
        append_shortage(text, need ? calendar_resource_name(calendar, need->resource) : "GPUs",
                        need ? need->amount : demand->gpus, most);
    }
    if (text->len > 0 && engine->settings->nodes->len > 1)
        g_string_append(text, " on the emptiest node");
}

static void explain_resources(Inquiry *inquiry)
{
    const Engine *engine = inquiry->engine;
    const Demand *demand = &inquiry->class->demand;
    int32_t with_room = 0;
    for (uint32_t node = 0; node < engine->settings->nodes->len && with_room < demand->nodes;
         node++)
        with_room += node_has_room(inquiry, node);

    g_autoptr(GString) lacks = g_string_new(NULL);
    if (with_room == 0 && demand->nodes == 1)
        append_node_shortages(inquiry, lacks);
    if (with_room < demand->nodes && lacks->len == 0)
        g_string_printf(lacks, "room on %d of the nodes, and %d %s it", demand->nodes, with_room,
                        with_room == 1 ? "has" : "have");
    for (const Claim *claim = demand->claims; claim < demand->claims + demand->claim_count; claim++)
        if (!claim->quota_of)
            append_shortage(lacks, claim->name, claim->amount,
                            timeline_free_at(claim->line, engine->now));
    if (lacks->len == 0 || engine->running.count == 0)
        return;
    say(inquiry, CAUSE_RESOURCES, "it needs %s", lacks->str);

    Culprits culprits = blame_running(inquiry);
    g_autofree char *names = culprits_text(&culprits);
    if (inquiry->job->booking && inquiry->job->booking->start >= TIME_FAR && culprits.count > 0)
        say(inquiry, CAUSE_RESOURCES,
            "it is promised its place after %s, but no time, since not every job ahead of it has "
            "a time limit",
            names);
}

static bool share_a_claim(const Demand *a, const Demand *b)
{
    for (int32_t i = 0; i < a->claim_count; i++)
        for (int32_t j = 0; j < b->claim_count; j++)
            if (a->claims[i].line == b->claims[j].line)
                return true;
    return false;
}

/* Whether another job's booking lies across room that this one could use now. */
static bool is_in_the_way(const Inquiry *inquiry, const Job *other, Time start, const Seat *seats)
{
    const Class *class = inquiry->class;
    bool is_filler = class->shape->limit <= inquiry->engine->settings->max_filler_time;
    if (other == inquiry->job || other->class->lane->calendar != class->lane->calendar ||
        (start >= TIME_FAR ? is_filler : start >= inquiry->engine->now + class->length))
        return false;
    for (int32_t i = 0; i < other->class->demand.nodes; i++)
        if (node_has_room(inquiry, seats[i].node))
            return true;
    return share_a_claim(&class->demand, &other->class->demand);
}

static void explain_bookings(Inquiry *inquiry)
{
    const Engine *engine = inquiry->engine;
    Culprits promised = {0}, planned = {0};
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Booking *booking = link->data;
        if (is_in_the_way(inquiry, booking->job, booking->start, booking->seats))
            blame(inquiry, &promised, job_ref(booking->job));
    }
    for (guint i = 0; i < engine->plans->len; i++) {
        const Plan *plan = &g_array_index(engine->plans, Plan, i);
        if (is_in_the_way(inquiry, plan->job, plan->start, plan_seats(engine, plan)))
            blame(inquiry, &planned, job_ref(plan->job));
    }
    g_autofree char *holders = culprits_text(&promised), *better = culprits_text(&planned);
    if (promised.count > 0)
        say(inquiry, CAUSE_PROMISE, "starting it now could delay the start promised to %s%s",
            holders, inquiry->class->length == LENGTH_ENDLESS ? ", as it has no time limit" : "");
    if (planned.count > 0)
        say(inquiry, CAUSE_ORDER, "starting it now could delay %s, which %s ahead of it", better,
            planned.count == 1 ? "is" : "are");
}

/* The job that must start before this one may, if there is one. */
static JobRef job_ahead(const Inquiry *inquiry)
{
    const Job *job = inquiry->job;
    const Class *class = inquiry->class;
    JobRef stopper = class->lane->stopper;
    if (stopper.id != 0 && job_find_ref(inquiry->engine, stopper) != job)
        return stopper;
    const GList *previous = job->booking ? job->booking->in_class.prev : class->promised.tail;
    if (previous && promise_keeps_class_order(class))
        return job_ref(((const Booking *)previous->data)->job);
    return !job->booking && class_head(class) != job ? job_ref(class_head(class)) : JOB_REF(0);
}

static void explain_order(Inquiry *inquiry)
{
    JobRef ahead = job_ahead(inquiry);
    Culprits culprits = {0};
    if (ahead.id != 0) {
        blame(inquiry, &culprits, ahead);
        say(inquiry, CAUSE_ORDER, "job %s is ahead of it and must start first",
            job_ref_text(ahead).text);
    } else if (inquiry->first == CAUSE_COUNT) {
        say(inquiry, CAUSE_ORDER, "it is waiting for its turn");
    }
}

static bool wants_more(const Inquiry *inquiry)
{
    return inquiry->out || inquiry->first == CAUSE_COUNT;
}

static void explain_eligible(Inquiry *inquiry)
{
    if (inquiry->class->never_fits) {
        say(inquiry, CAUSE_REQUIREMENTS,
            "it cannot fit the nodes as they are now set: edit it, or cancel it");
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
    explain_order(inquiry);
    if (inquiry->out)
        explain_requirements(inquiry);
}

/* The longest limit, in whole seconds, with which the job would fit now; 0 if none. */
static Duration longest_limit_now(const Inquiry *inquiry)
{
    Engine *engine = inquiry->engine;
    JobRef stopper = inquiry->class->lane->stopper;
    if (stopper.id != 0 && job_find_ref(engine, stopper) != inquiry->job)
        return 0;
    Shape shape = *inquiry->class->shape;
    Class class = *inquiry->class;
    class.shape = &shape;
    int64_t fits = 0, too_long = (MIN(shape.limit, DURATION_MAX) + SECOND - 1) / SECOND;
    while (fits + 1 < too_long) {
        int64_t seconds = fits + (too_long - fits) / 2;
        shape.limit = seconds * SECOND;
        class.length = shape.limit + engine->settings->kill_grace + engine->settings->launch_slack;
        *(booking_fits_now(engine, &class, inquiry->job->booking) ? &fits : &too_long) = seconds;
    }
    return fits * SECOND;
}

/* False if there is no such job. */
static bool begin_inquiry(Inquiry *inquiry, Engine *engine, JobRef ref)
{
    const Job *whole = job_find(engine, ref.id), *job = job_find_ref(engine, ref);
    *inquiry = (Inquiry){.engine = engine, .position = NO_POSITION, .first = CAUSE_COUNT};
    if (!job && whole && whole->array)
        inquiry->position = array_position(&whole->array->range, ref.index);
    if (!job && (!whole || inquiry->position < 0))
        return false;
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

Explanation *engine_explain(Engine *engine, JobRef ref)
{
    Inquiry inquiry;
    if (!begin_inquiry(&inquiry, engine, ref))
        return NULL;
    Explanation *out = inquiry.out = g_new0(Explanation, 1);
    out->causes = g_array_new(FALSE, FALSE, sizeof(Cause));
    out->blockers = g_array_new(FALSE, FALSE, sizeof(JobRef));
    g_array_set_clear_func(out->causes, clear_cause);
    if (subject_is_eligible(&inquiry)) {
        explain_eligible(&inquiry);
        out->limit_to_start_now = longest_limit_now(&inquiry);
    } else if (subject_state(&inquiry) <= JOB_QUEUED) {
        explain_ineligible(&inquiry);
    }
    return out;
}

void explanation_free(Explanation *explanation)
{
    if (!explanation)
        return;
    g_array_unref(explanation->causes);
    g_array_unref(explanation->blockers);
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
