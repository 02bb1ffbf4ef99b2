/* room.c - the room that a job lacks, and who has it: running jobs, reservations and drains. */
#include "engine/class.h"
#include "engine/job.h"
#include "engine/reasons/inquiry.h"

#include <inttypes.h>

static bool node_suits(const Inquiry *inquiry, uint32_t node)
{
    return class_suits_node(inquiry->engine, inquiry->class, node);
}

/* Of `need`, or of GPUs if that is null. */
static int64_t free_on(const Inquiry *inquiry, uint32_t node, const Need *need)
{
    const Calendar *calendar = inquiry->class->lane->calendar;
    Time now = inquiry->engine->now;
    return need ? calendar_free_at(calendar, node, need->resource, now)
                : calendar_cards_free(calendar, node, inquiry->class->demand.gpu_mem, now);
}

bool inquiry_node_has_room(const Inquiry *inquiry, uint32_t node)
{
    const Demand *demand = &inquiry->class->demand;
    for (const Need *need = demand->needs; need < demand->needs + demand->need_count; need++)
        if (free_on(inquiry, node, need) < need->amount)
            return false;
    return !inquiry->engine->drained[node] && node_suits(inquiry, node) &&
           free_on(inquiry, node, nullptr) >= demand->gpus;
}

/* ---- Drains and reservations ---- */

void explain_drains(Inquiry *inquiry, bool only_if_decisive)
{
    const GArray *nodes = inquiry->engine->settings->nodes;
    int32_t open = 0, drained = 0;
    const char *name = nullptr;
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
        inquiry_say(inquiry, CAUSE_NODE_DOWN, "node %s would suit it, but is drained or down",
                    name);
    else
        inquiry_say(inquiry, CAUSE_NODE_DOWN,
                    "%s and %d more nodes would suit it, but are drained or down", name,
                    drained - 1);
}

static void explain_own_reservation(Inquiry *inquiry, const Reservation *it)
{
    Time now = inquiry->engine->now;
    if (it->start > now)
        inquiry_say(inquiry, CAUSE_RESERVATION, "its reservation '%s' begins in %s", it->name,
                    inquiry_distance(inquiry, it->start).text);
    else if (now + inquiry->class->length > it->end)
        inquiry_say(inquiry, CAUSE_RESERVATION,
                    "it could outlast its reservation '%s', which ends in %s", it->name,
                    inquiry_distance(inquiry, it->end).text);
}

static void explain_other_reservation(Inquiry *inquiry, const Reserved *reserved)
{
    const Reservation *it = reserved->reservation;
    const char *kind = it->users ? "reservation" : "maintenance window";
    Time now = inquiry->engine->now;
    bool touches = false;
    for (guint i = 0; i < reserved->nodes->len && !touches; i++)
        touches = node_suits(inquiry, g_array_index(reserved->nodes, uint32_t, i));
    if (touches && it->start <= now)
        inquiry_say(inquiry, CAUSE_RESERVATION,
                    "%s '%s' holds room that it could use, for another %s", kind, it->name,
                    inquiry_distance(inquiry, it->end).text);
    else if (touches && now + inquiry->class->length > it->start)
        inquiry_say(inquiry, CAUSE_RESERVATION, "it %scould run into %s '%s', which begins in %s",
                    inquiry->class->length == LENGTH_ENDLESS ? "has no time limit, so it " : "",
                    kind, it->name, inquiry_distance(inquiry, it->start).text);
}

void explain_reservations(Inquiry *inquiry, bool under_way)
{
    const Engine *engine = inquiry->engine;
    const Lane *lane = inquiry->class->lane;
    for (guint i = 0; i < engine->reservations->len; i++) {
        const Reserved *reserved = &g_array_index(engine->reservations, Reserved, i);
        if (reserved->lane == lane && under_way)
            explain_own_reservation(inquiry, reserved->reservation);
        else if (lane->calendar == engine->site.calendar &&
                 under_way == (reserved->reservation->start <= engine->now))
            explain_other_reservation(inquiry, reserved);
    }
}

/* ---- Running jobs ---- */

static bool lacks_counter(const Inquiry *inquiry, const Claim *claim)
{
    return !claim->quota_of && timeline_free_at(claim->line, inquiry->engine->now) < claim->amount;
}

static bool holds_scarce(const Inquiry *inquiry, const Booking *booking, uint32_t node)
{
    const Demand *wanted = &inquiry->class->demand, *held = &booking->job->class->demand;
    for (const Need *need = wanted->needs; need < wanted->needs + wanted->need_count; need++)
        for (int32_t i = booking->suspended; i < held->need_count; i++) /* cpus come first */
            if (held->needs[i].resource == need->resource &&
                free_on(inquiry, node, need) < need->amount)
                return true;
    return held->gpus > 0 && free_on(inquiry, node, nullptr) < wanted->gpus;
}

/* Whether the job's earliest room waits for this one to give back something that is short. */
static bool is_in_the_way(const Inquiry *inquiry, const Booking *booking, const void *)
{
    const Class *class = inquiry->class, *other = booking->job->class;
    if (booking->end > inquiry->start)
        return false;
    for (int32_t i = 0; i < class->demand.claim_count; i++)
        if (lacks_counter(inquiry, &class->demand.claims[i]) &&
            class_claims(other, class->demand.claims[i].line))
            return true;
    for (int32_t i = 0; i < other->demand.nodes; i++)
        if (other->lane->calendar == class->lane->calendar &&
            inquiry->is_seated[booking->seats[i].node] &&
            holds_scarce(inquiry, booking, booking->seats[i].node))
            return true;
    return false;
}

static void append_shortage(GString *text, const char *name, int64_t needed, int64_t spare)
{
    if (spare >= needed)
        return;
    g_string_append(text, text->len > 0 ? "; it needs " : "it needs ");
    bool is_memory = g_str_equal(name, "memory");
    if (is_memory)
        g_string_append_printf(text, "%s of memory", size_text(needed).text);
    else
        g_string_append_printf(text, "%" PRId64 " %s", needed,
                               needed > 1                  ? name
                               : g_str_equal(name, "cpus") ? "cpu"
                               : g_str_equal(name, "GPUs") ? "GPU"
                                                           : name);
    if (spare <= 0)
        g_string_append(text, ", and none is free");
    else if (is_memory)
        g_string_append_printf(text, ", and only %s is free", size_text(spare).text);
    else
        g_string_append_printf(text, ", and only %" PRId64 " %s free", spare,
                               spare == 1 ? "is" : "are");
}

/* What no open node has enough of just now. */
static void append_node_shortages(const Inquiry *inquiry, GString *text)
{
    const Engine *engine = inquiry->engine;
    const Demand *demand = &inquiry->class->demand;
    for (int32_t i = 0; i <= demand->need_count; i++) {
        const Need *need = i < demand->need_count ? &demand->needs[i] : nullptr;
        int64_t most = 0;
        for (uint32_t node = 0; node < engine->settings->nodes->len; node++)
            if (!engine->drained[node] && node_suits(inquiry, node))
                most = MAX(most, free_on(inquiry, node, need));
        append_shortage(
            text, need ? calendar_resource_name(engine->site.calendar, need->resource) : "GPUs",
            need ? need->amount : demand->gpus, most);
    }
    if (text->len > 0 && engine->settings->nodes->len > 1)
        g_string_append(text, " on the emptiest node that suits it");
}

static char *shortage_text(const Inquiry *inquiry, int32_t with_room)
{
    const Demand *demand = &inquiry->class->demand;
    GString *text = g_string_new(nullptr);
    if (with_room == 0 && demand->nodes == 1)
        append_node_shortages(inquiry, text);
    if (with_room == 0 && demand->nodes > 1)
        g_string_printf(text, "it needs room on %d nodes, and none has it", demand->nodes);
    else if (with_room < demand->nodes && demand->nodes > 1)
        g_string_printf(text, "it needs room on %d nodes, and %d %s it", demand->nodes, with_room,
                        with_room == 1 ? "has" : "have");
    else if (with_room == 0 && text->len == 0)
        g_string_append(text, "no one node has all that it needs free");
    for (int32_t i = 0; i < demand->claim_count; i++)
        if (!demand->claims[i].quota_of)
            append_shortage(text, demand->claims[i].name, demand->claims[i].amount,
                            timeline_free_at(demand->claims[i].line, inquiry->engine->now));
    return g_string_free(text, FALSE);
}

static bool is_overdue(const Engine *engine, const Booking *booking)
{
    const Class *class = booking->job->class;
    return booking->overdue_since != TIME_NEVER ||
           (!booking->suspended && engine->now - booking->start > class->length);
}

/* What is out of the ordinary about the jobs in the way. */
static void word_holders(Inquiry *inquiry, const GPtrArray *holders, const Culprits *all)
{
    Culprits overdue = {}, endless = {}, leaving = {};
    for (guint i = 0; i < holders->len; i++) {
        const Booking *booking = holders->pdata[i];
        if (is_overdue(inquiry->engine, booking))
            culprits_add(&overdue, job_ref(booking->job));
        else if (booking->preempted || booking->job->cancelled)
            culprits_add(&leaving, job_ref(booking->job));
        else if (booking->job->class->length == LENGTH_ENDLESS)
            culprits_add(&endless, job_ref(booking->job));
    }
    if (overdue.count > 0)
        inquiry_say(inquiry, CAUSE_RESOURCES, "%s %s time limit, and %s not stopped",
                    culprits_text(&overdue).text,
                    culprits_verb(&overdue, "is past its", "are past their"),
                    culprits_verb(&overdue, "has", "have"));
    if (leaving.count > 0)
        inquiry_say(inquiry, CAUSE_RESOURCES, "%s %s been told to stop, and may take a moment",
                    culprits_text(&leaving).text, culprits_verb(&leaving, "has", "have"));
    if (!inquiry->job->booking || inquiry->start < TIME_FAR || overdue.count > 0)
        return;
    inquiry_say(inquiry, CAUSE_RESOURCES,
                "it is promised its place after %s, but no time, since %s %s no time limit",
                culprits_text(all).text,
                endless.count > 0 ? culprits_text(&endless).text : "a job ahead of it",
                endless.count > 1 ? "have" : "has");
}

void explain_resources(Inquiry *inquiry)
{
    const Engine *engine = inquiry->engine;
    const Demand *demand = &inquiry->class->demand;
    int32_t with_room = 0;
    for (uint32_t node = 0; node < engine->settings->nodes->len && with_room < demand->nodes;
         node++)
        with_room += inquiry_node_has_room(inquiry, node);
    bool lacks = with_room < demand->nodes;
    for (int32_t i = 0; i < demand->claim_count; i++)
        lacks |= lacks_counter(inquiry, &demand->claims[i]);
    bool is_explained = inquiry->first != CAUSE_COUNT;
    if (!lacks || engine->running.count == 0 || !inquiry_note(inquiry, CAUSE_RESOURCES))
        return;

    g_autoptr(GPtrArray) holders = inquiry_running(inquiry, is_in_the_way, nullptr);
    g_autofree char *shortage = shortage_text(inquiry, with_room);
    if (holders->len == 0) {
        if (!is_explained) /* else a drain or a reservation has taken the room */
            inquiry_say(inquiry, CAUSE_RESOURCES, "%s", shortage);
        return;
    }
    Culprits all = inquiry_blame_all(inquiry, holders);
    inquiry_say(inquiry, CAUSE_RESOURCES, "%s: it waits for %s to end", shortage,
                culprits_text(&all).text);
    word_holders(inquiry, holders, &all);
}
