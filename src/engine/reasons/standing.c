/* standing.c - where a job ranks, and by what. The ranks are order_rank()'s: this
 * only words them. */
#include "engine/class.h"
#include "engine/job.h"
#include "engine/lane.h"
#include "engine/order/order.h"
#include "engine/reasons/inquiry.h"
#include "model/keywords.h"

#include <math.h>

const char *order_basis(const Policy *policy)
{
    static const char *const by_share[] = {
        [SHARE_NONE] = "submit order",
        [SHARE_FAIR] = "fair share",
        [SHARE_PIE] = "user priority",
        [SHARE_DOMINANT] = "what each user holds",
        [SHARE_MEMORY] = "the memory that each user holds",
    };
    static const char *const by_order[] = {
        [ORDER_QUICK] = "age, length and usage",
        [ORDER_ENDTIME] = "memory held for the work left, then what each user holds",
        [ORDER_DEADLINE] = "deadline, then what each user holds",
    };
    if (policy->formula)
        return "the formula";
    if (policy->sort_count > 0 && policy->share == SHARE_NONE)
        return "the sort keys";
    return policy->order != ORDER_SUBMIT ? by_order[policy->order] : by_share[policy->share];
}

/* ---- Its terms ---- */

static G_GNUC_PRINTF(4, 5) void add_term(const Inquiry *inquiry, const char *name, double value,
                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Term term = {name, value, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(inquiry->out->standing.terms, term);
}

/* Whole when it is large, since an exponent would hide small differences. */
static ShortText figure(double value)
{
    ShortText text;
    bool is_long = fabs(value) >= 1000 && fabs(value) < 1e15;
    g_ascii_formatd(text.text, sizeof text.text, is_long ? "%.0f" : "%.4g", value + 0.0);
    return text;
}

static void add_formula(const Inquiry *inquiry, const char *name, const Formula *formula,
                        double value, bool high_first)
{
    FormulaInput inputs[KEYWORD_COUNT] = {};
    formula_inputs(inquiry->engine, inquiry->job, formula, inputs);
    g_autoptr(GString) read = g_string_new(nullptr);
    for (size_t i = 0; i < KEYWORD_COUNT; i++)
        if (formula_reads(formula, i))
            g_string_append_printf(read, "%s%s %s", read->len > 0 ? ", " : ", from ",
                                   keyword_names[i],
                                   inputs[i].text ? inputs[i].text : figure(inputs[i].number).text);
    add_term(inquiry, name, value, "%s `%s` is %s%s (%s first)", name, formula_source(formula),
             figure(value).text, read->str, high_first ? "higher" : "lower");
}

static void add_boost(const Inquiry *inquiry, double value)
{
    bool by_deadline = inquiry->class->lane->policy->order == ORDER_DEADLINE;
    if (isinf(value))
        add_term(inquiry, "boost", value,
                 "it is not boosted: that takes %s, and what is left of "
                 "its owner's max_boost",
                 by_deadline ? "a deadline that can still be met"
                             : "an array that holds memory and is on course to end soon");
    else if (by_deadline)
        add_term(inquiry, "boost", value, "its deadline is in %s (earlier first)",
                 inquiry_distance(inquiry, (Time)value).text);
    else
        add_term(inquiry, "boost", -value,
                 "it holds %s for each second of the cluster's work that it has left (more first)",
                 size_text((int64_t)MIN(-value * SECOND, (double)BYTES_MAX)).text);
}

static void add_holding(const Inquiry *inquiry, double value)
{
    const char *user = share_status(inquiry->engine->shares, inquiry->class->share).name;
    if (inquiry->class->lane->policy->share == SHARE_MEMORY)
        add_term(inquiry, "holding", value,
                 "%s holds %s of memory in the queue, when divided by their share (less first)",
                 user, size_text((int64_t)MIN(value, (double)BYTES_MAX)).text);
    else
        add_term(inquiry, "holding", value,
                 "the largest part of the cluster that %s holds in the queue, divided by their "
                 "share, is %s (less first)",
                 user, figure(value).text);
}

static void add_pie_turn(const Inquiry *inquiry, double value)
{
    const ShareNode *user = inquiry->class->share;
    add_term(inquiry, "slice", value, "%s holds %s cpus of a slice of %s, and so is %s",
             share_status(inquiry->engine->shares, user).name,
             figure((double)share_held(user)).text, figure(pie_slice(inquiry->engine, user)).text,
             value < 0 ? "served in the first spin" : "served after those who are within theirs");
}

static void add_usage(const Inquiry *inquiry, double value, int32_t level)
{
    ShareStatus share = share_status(inquiry->engine->shares, inquiry->class->share);
    if (level + 1 < share.depth)
        add_term(
            inquiry, "usage", value,
            "the usage of its group at level %d of the share tree, divided by its share, is %s "
            "(lower first)",
            level + 1, figure(value).text);
    else if (level + 1 == share.depth)
        add_term(inquiry, "usage", value,
                 "the usage of %s (%s), divided by their share, is %s (lower first)", share.name,
                 figure(share.usage).text, figure(value).text);
}

/* `nth` counts the terms of the same kind before it. */
static void add_rank_term(const Inquiry *inquiry, TermKind kind, double value, int32_t nth)
{
    const Policy *policy = inquiry->class->lane->policy;
    if (kind == TERM_USAGE)
        add_usage(inquiry, value, nth);
    else if (kind == TERM_SLICE)
        add_pie_turn(inquiry, value);
    else if (kind == TERM_USER_PRIORITY)
        add_term(inquiry, "user_priority", value, "its user's priority is %s (lower first)",
                 figure(value).text);
    else if (kind == TERM_FORMULA)
        add_formula(inquiry, "formula", policy->formula, -value, true);
    else if (kind == TERM_SORT_KEY)
        add_formula(inquiry, "sort", policy->sort[nth].value,
                    policy->sort[nth].high_first ? -value : value, policy->sort[nth].high_first);
    else if (nth > 0)
        return; /* the rest of a kind only break its ties */
    else if (kind == TERM_BOOST)
        add_boost(inquiry, value);
    else if (kind == TERM_HOLDING)
        add_holding(inquiry, value);
    else if (kind == TERM_ARRAY_CPUS && inquiry->class->array)
        add_term(inquiry, "array_cpus", value, "its array holds %s cpus (fewer first)",
                 figure(value).text);
    else if (kind == TERM_SCORE && isinf(value))
        add_term(inquiry, "score", -value,
                 "its owner is a newcomer, and so is first in line for the next promise");
    else if (kind == TERM_SCORE)
        add_term(
            inquiry, "score", -value,
            "its score for the next promise is %s (higher first): it has been free to start "
            "for %s, and its owner's usage is %s",
            figure(-value).text,
            duration_text(job_eligible_time(inquiry->engine, inquiry->job) / SECOND * SECOND).text,
            figure(share_status(inquiry->engine->shares, inquiry->class->share).usage).text);
}

static void add_terms(const Inquiry *inquiry, const Rank *rank)
{
    const QueueSpec *queue = inquiry->class->queue;
    const GPtrArray *lanes = inquiry->engine->site.lanes;
    if (((const Lane *)lanes->pdata[0])->priority !=
        ((const Lane *)lanes->pdata[lanes->len - 1])->priority)
        add_term(inquiry, "queue_priority", queue->priority,
                 "queue %s has priority %d (higher first)", queue->name, queue->priority);
    if (inquiry->class->lane->branch)
        add_term(inquiry, "queue_weight", queue->weight,
                 "queue %s has weight %s: the queue that holds least for its weight goes first",
                 queue->name, figure(queue->weight).text);
    int32_t seen[TERM_KIND_COUNT] = {};
    for (int32_t i = 0; i < rank->count; i++)
        add_rank_term(inquiry, rank->kinds[i], rank->terms[i], seen[rank->kinds[i]]++);
    if (inquiry->class->shape->priority != 0)
        add_term(inquiry, "priority", inquiry->class->shape->priority,
                 "its --priority of %d orders it among its owner's jobs",
                 inquiry->class->shape->priority);
}

/* ---- Its position ---- */

typedef struct {
    Engine *engine;
    const Job *job;
    Class own, other; /* stand-ins, so that the ranks that the pass keeps are left alone */
    Culprits ahead;
    bool by_queue; /* some job is ahead for its queue's sake */
} Count;

/* Keeps the earliest few, so that the names do not depend on the order of a heap. */
static void count_ahead(Count *count, JobRef ref)
{
    Culprits *ahead = &count->ahead;
    int64_t at = MIN(ahead->count, NAMED_MAX);
    for (ahead->count++; at > 0 && ahead->named[at - 1].id > ref.id; at--)
        if (at < NAMED_MAX)
            ahead->named[at] = ahead->named[at - 1];
    if (at < NAMED_MAX)
        ahead->named[at] = ref;
}

static bool precedes(Count *count, const Job *other)
{
    const Lane *own = count->own.lane, *lane = count->other.lane = other->class->lane;
    if (other == count->job)
        return false;
    bool is_ahead = lane->priority > own->priority;
    if (lane->priority == own->priority) {
        order_rank(count->engine, other, STAGE_TOP, &count->other.rank);
        is_ahead = lane_class_precedes(&count->other, &count->own);
    }
    if (is_ahead) {
        count_ahead(count, job_ref(other));
        count->by_queue |= lane->priority > own->priority || lane->branch != own->branch;
    }
    return is_ahead;
}

/* Equal jobs keep their order, so nothing beneath one that comes later in the heap is ahead. */
static void count_in_line(Count *count, const Heap *line, uint32_t at)
{
    if (at >= line->count || !precedes(count, HEAP_ITEM(line->entries[at].link, Job, link)))
        return;
    count_in_line(count, line, 2 * at + 1);
    count_in_line(count, line, 2 * at + 2);
}

Culprits explain_standing(Inquiry *inquiry)
{
    Engine *engine = inquiry->engine;
    Lane *own = inquiry->class->lane;
    Standing *standing = &inquiry->out->standing;
    Count count = {engine, inquiry->job, .own.lane = own};
    order_rank(engine, inquiry->job, STAGE_TOP, &count.own.rank);
    for (guint i = 0; i < engine->site.lanes->len; i++) {
        const Lane *lane = engine->site.lanes->pdata[i];
        for (uint32_t j = 0; j < lane->line.count && lane->calendar == own->calendar; j++) {
            const Class *class = HEAP_ITEM(lane->line.entries[j].link, Class, in_lane);
            standing->of += class->line.count;
            count_in_line(&count, &class->line, 0);
        }
    }
    Culprits unpromised = count.ahead;
    for (const GList *link = engine->promises.head; link; link = link->next) {
        const Job *holder = ((const Booking *)link->data)->job;
        if (holder->class->lane->calendar == own->calendar) {
            standing->of++;
            precedes(&count, holder);
        }
    }
    standing->position = count.ahead.count + 1;
    standing->basis =
        g_strconcat(count.by_queue ? "queue, and then by " : "", order_basis(own->policy), nullptr);
    add_terms(inquiry, &count.own.rank);
    return unpromised;
}
