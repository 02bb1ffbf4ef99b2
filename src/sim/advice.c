#include "sim/advice.h"

#include "model/request.h"

#include <inttypes.h>
#include <string.h>

enum { OTHER_QUEUES_MAX = 4 };

typedef struct {
    const Engine *engine;
    JobRef ref;
    const Shape *shape;
    Time not_before;
    Admission *admission;
    const char *const *groups;
    GPtrArray *ideas;
} Adviser;

static void idea_free(void *data)
{
    Idea *idea = data;
    g_free(idea->change);
    g_free(idea->command);
    g_free(idea->shape);
    g_free(idea);
}

/* null if an edit to that shape would be refused. */
static Idea *add_edit(const Adviser *adviser, Shape shape, const char *option, const char *value)
{
    bool moves = g_strcmp0(shape.queue, adviser->shape->queue) != 0;
    if (!admit_shape(adviser->admission, &shape, adviser->groups, nullptr) ||
        (moves && !engine_accepts(adviser->engine, &shape, nullptr)))
        return nullptr;
    bool is_plain = value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-")] == '\0';
    g_autofree char *word = is_plain ? g_strdup(value) : g_shell_quote(value);
    Idea *idea = g_new(Idea, 1);
    *idea = (Idea){
        .change = g_strdup_printf("with --%s %s", option, word),
        .command =
            g_strdup_printf("rota edit %s --%s %s", job_ref_text(adviser->ref).text, option, word),
        .shape = shape_copy(&shape),
        .not_before = adviser->not_before,
    };
    g_ptr_array_add(adviser->ideas, idea);
    return idea;
}

static void add_smaller(const Adviser *adviser, Shape shape, const char *option, ShortText value,
                        bool fits_now)
{
    Idea *idea = add_edit(adviser, shape, option, value.text);
    if (idea)
        idea->fits_now = fits_now;
}

static ShortText count_text(int64_t count)
{
    ShortText text;
    g_snprintf(text.text, sizeof text.text, "%" PRId64, count);
    return text;
}

/* A round figure. The gap narrows while its reader types, so some of it is left spare. */
static Duration round_limit(Duration most)
{
    if (most >= 3 * HOUR)
        return (most - MINUTE) / (10 * MINUTE) * (10 * MINUTE);
    if (most >= 5 * MINUTE)
        return (most - MINUTE) / MINUTE * MINUTE;
    return most * 4 / 5 / SECOND * SECOND;
}

static void add_shorter(const Adviser *adviser, Duration fits_now)
{
    Shape shape = *adviser->shape;
    Duration filler = engine_settings(adviser->engine)->max_filler_time;
    shape.limit = fits_now == 0 ? (shape.limit == NO_LIMIT ? filler : round_limit(shape.limit / 2))
                  : fits_now == filler ? filler
                                       : round_limit(MIN(fits_now, shape.limit));
    if (shape.limit > 0)
        add_smaller(adviser, shape, "time", duration_text(shape.limit), fits_now > 0);
}

static void add_narrower(const Adviser *adviser, const FitsNow *fits)
{
    const Shape *asked = adviser->shape;
    Shape shape = *asked;
    shape.cpus = fits->cpus > 0 ? fits->cpus : asked->cpus / 2;
    if (shape.cpus > 0)
        add_smaller(adviser, shape, "cpus", count_text(shape.cpus), fits->cpus > 0);
    shape = *asked;
    shape.nodes = fits->nodes > 0 ? (int32_t)fits->nodes : asked->nodes / 2;
    if (shape.nodes > 0)
        add_smaller(adviser, shape, "nodes", count_text(shape.nodes), fits->nodes > 0);
    shape = *asked;
    shape.gpus = (int32_t)fits->gpus;
    if (shape.gpus > 0)
        add_smaller(adviser, shape, "gpus", count_text(shape.gpus), true);
    shape = *asked;
    ShortText size = size_text(fits->mem); /* rounded down, and that is what would be typed */
    if (fits->mem > 0 && size_parse(size.text, &shape.mem, nullptr))
        add_smaller(adviser, shape, "mem", size, true);
}

static void add_other_queues(const Adviser *adviser)
{
    const Settings *settings = engine_settings(adviser->engine);
    Shape shape = *adviser->shape;
    int tried = 0;
    for (guint i = 0; i < settings->queues->len && tried < OTHER_QUEUES_MAX; i++) {
        shape.queue = g_array_index(settings->queues, QueueSpec, i).name;
        if (g_strcmp0(shape.queue, adviser->shape->queue) != 0)
            tried += add_edit(adviser, shape, "queue", shape.queue) != nullptr;
    }
}

static void add_ideas_for_eligible(const Adviser *adviser, const Explanation *why)
{
    add_shorter(adviser, why->fits_now.limit);
    add_narrower(adviser, &why->fits_now);
    add_other_queues(adviser);
    Shape shape = *adviser->shape;
    shape.require = "true";
    Idea *idea = adviser->shape->require ? add_edit(adviser, shape, "require", "true") : nullptr;
    if (idea) {
        g_free(idea->change);
        idea->change = g_strdup("without its --require");
    }
    shape = *adviser->shape;
    shape.priority++;
    if (why->standing.position > 1 && shape.priority <= PRIORITY_MAX)
        add_edit(adviser, shape, "priority", count_text(shape.priority).text);
}

static void add_release(const Adviser *adviser)
{
    Idea *idea = g_new(Idea, 1);
    *idea =
        (Idea){.change = g_strdup("once released"),
               .command = g_strconcat("rota release ", job_ref_text(adviser->ref).text, nullptr),
               .releases = true};
    g_ptr_array_add(adviser->ideas, idea);
}

GPtrArray *advice_ideas(const Engine *engine, JobRef ref, const Explanation *why, Time not_before,
                        Admission *admission, const char *const *groups)
{
    GPtrArray *ideas = g_ptr_array_new_with_free_func(idea_free);
    JobStatus status;
    if (why->causes->len == 0 || !engine_status(engine, ref, &status) ||
        (status.state == JOB_RUNNING && !status.counts))
        return ideas;
    Adviser adviser = {engine, ref, status.shape, not_before, admission, groups, ideas};
    CauseCode first = g_array_index(why->causes, Cause, 0).code;
    if (first == CAUSE_HELD) {
        add_release(&adviser);
    } else if (first == CAUSE_NOT_BEFORE) {
        adviser.not_before = engine_now(engine);
        add_edit(&adviser, *status.shape, "begin", "now");
    } else if (first != CAUSE_DEPENDENCY) {
        add_ideas_for_eligible(&adviser, why);
    }
    return ideas;
}

bool idea_carry_out(const Idea *idea, Engine *engine, JobRef ref)
{
    return idea->releases ? engine_release(engine, ref, nullptr)
                          : engine_edit(engine, ref, idea->shape, idea->not_before, false, nullptr);
}

/* ---- Checking ---- */

typedef struct {
    const Engine *snapshot;
    JobRef ref;
    const Allowance *allowance;
    bool is_cut_short;
} Trial;

/* The start with the idea, if any, carried out; TIME_NEVER if there is none by `horizon`. `reached`
 * is a time that the start is known not to be before. */
static Time try_out(Trial *trial, const Idea *idea, Time horizon, Time *reached)
{
    *reached = engine_now(trial->snapshot);
    if (allowance_is_spent(trial->allowance)) {
        trial->is_cut_short = true;
        return TIME_NEVER;
    }
    g_autoptr(Engine) engine = engine_copy(trial->snapshot);
    if (idea && !idea_carry_out(idea, engine, trial->ref))
        return TIME_NEVER;
    g_autoptr(Future) future = future_play(
        engine, &(Play){.allowance = trial->allowance, .goal = trial->ref, .horizon = horizon});
    Time start = future_start(future, trial->ref).start;
    *reached = future->is_complete ? start : MIN(start, future->reached);
    trial->is_cut_short |= start == TIME_NEVER && allowance_is_spent(trial->allowance);
    return start;
}

static int by_start(const void *a, const void *b)
{
    Time one = (*(Idea *const *)a)->start, other = (*(Idea *const *)b)->start;
    return (one > other) - (one < other);
}

/* Less than a second sooner, or a twentieth of the wait, is not worth an edit. */
static Time latest_useful(Time unchanged, Time now)
{
    if (unchanged == TIME_NEVER)
        return TIME_NEVER - 1;
    return MAX(unchanged - MAX(SECOND, (unchanged - now) / 20), now);
}

bool advice_check(GPtrArray *ideas, const Engine *snapshot, JobRef ref, const Allowance *allowance)
{
    Trial trial = {snapshot, ref, allowance, false};
    Time now = engine_now(snapshot), unchanged = now, reached;
    guint undecided = 0;
    /* The quick ones come first, in case there is no time for more. */
    for (guint i = 0; i < ideas->len; i++) {
        Idea *idea = ideas->pdata[i];
        idea->start = idea->fits_now ? try_out(&trial, idea, MAX(now, 1), &reached) : TIME_NEVER;
        idea->start = idea->start == now ? now : TIME_NEVER;
        undecided += idea->start == TIME_NEVER;
    }
    if (undecided > 0)
        try_out(&trial, nullptr, 0, &unchanged);
    Time latest = latest_useful(unchanged, now);
    for (guint i = ideas->len; i-- > 0;) {
        Idea *idea = ideas->pdata[i];
        if (idea->start == TIME_NEVER)
            idea->start = try_out(&trial, idea, CLAMP(latest, 1, 100 * TIME_MAX), &reached);
        if (idea->start > latest)
            g_ptr_array_remove_index(ideas, i);
    }
    g_ptr_array_sort(ideas, by_start);
    return !trial.is_cut_short;
}
