#include "sim/tune.h"

#include "formats/settings_file.h"
#include "formats/settings_text.h"

#include <math.h>

enum { SEARCH_PARTS = 2, PARTS = 3, SEARCH_SHAKES = 1, JOBS_MIN = 300 };

/* ---- Limits ---- */

/* Turned so that less is better. */
static double cost_of(const Figure *figure, double value)
{
    return figure->unit == UNIT_SHARE ? -value : value;
}

static bool read_bound(const char *text, Limit *limit, GError **error)
{
    char *suffix;
    FigureUnit unit = limit->figure->unit;
    limit->bound = g_ascii_strtod(text, &suffix);
    limit->is_relative = suffix > text && g_str_equal(suffix, "x");
    if (unit == UNIT_SECONDS && !limit->is_relative) {
        Duration duration = 0;
        bool done = duration_parse(text, &duration, error);
        limit->bound = (double)duration / SECOND;
        return done;
    }
    bool is_percent = unit == UNIT_SHARE && g_str_equal(suffix, "%");
    limit->bound /= is_percent ? 100 : 1;
    double most = unit == UNIT_SHARE && !limit->is_relative ? 1 : 1e12;
    return (suffix > text && (!*suffix || is_percent || limit->is_relative) && limit->bound >= 0 &&
            limit->bound <= most) ||
           fail(error, ROTA_ERROR_INVALID,
                "'%s' is not a bound: write it like %s, or like 1.2x for a multiple of the current "
                "figure",
                text, unit == UNIT_SHARE ? "80%" : "25");
}

bool limit_parse(const char *text, Limit *limit, GError **error)
{
    const char *sign = strpbrk(text, "<>=");
    if (!sign)
        return fail(error, ROTA_ERROR_INVALID, "'%s' is not a limit: write it like max_wait=2d",
                    text);
    g_autofree char *key = g_strstrip(g_strndup(text, (gsize)(sign - text)));
    if (!(limit->figure = figure_find(key, error)))
        return false;
    bool is_floor = limit->figure->unit == UNIT_SHARE;
    if (*sign == (is_floor ? '<' : '>'))
        return fail(error, ROTA_ERROR_INVALID, "%s can only be bounded from %s", key,
                    is_floor ? "below" : "above");
    return read_bound(sign + 1 + strspn(sign + 1, "= "), limit, error);
}

/* By what share of the limit a figure is past it; 0 if it is not. */
static double excess(const Limit *limit, const Metrics *metrics, const Metrics *current)
{
    const Figure *figure = limit->figure;
    double bound = limit->bound * (limit->is_relative ? figure_of(current, figure) : 1);
    double over = cost_of(figure, figure_of(metrics, figure)) - cost_of(figure, bound);
    return MAX(over, 0) / MAX(bound, 1e-3);
}

static const Limit *first_broken(const TuneTask *task, const Metrics *metrics,
                                 const Metrics *current)
{
    for (size_t i = 0; i < task->limit_count; i++)
        if (excess(&task->limits[i], metrics, current) > 0)
            return &task->limits[i];
    return nullptr;
}

/* ---- What may be changed ---- */

static bool heeds_usage(const Policy *policy)
{
    return policy->share == SHARE_FAIR || policy->share == SHARE_PIE ||
           policy->order == ORDER_QUICK || policy->formula;
}

static bool books_some(const Policy *policy)
{
    return policy->backfill_depth > 0 && policy->backfill_depth != DEPTH_ALL;
}

static bool books_some_out_of_order(const Policy *policy)
{
    return books_some(policy) &&
           (heeds_usage(policy) || policy->share != SHARE_NONE || policy->sort_count > 0);
}

/* An hour is added to limits, since a job with none has a walltime of 0. */
static const char *const formulas[] = {
    "eligible_time / (walltime + 3600)",
    "eligible_time / (ncpus * (walltime + 3600))",
    "eligible_time * pow(ncpus, 0.3) / (walltime + 3600)",
    "eligible_time - 2 * walltime",
    "eligible_time - 10 * walltime",
    "eligible_time + 86400 * fairshare_factor - 2 * walltime",
    nullptr,
};

static const struct {
    const char *key;
    const char *const *values; /* that the search tries; presets are where it starts */
    bool (*matters)(const Policy *policy);
} knobs[] = {
    {"policy", nullptr, nullptr},
    {"backfill_depth", (const char *const[]){"1", "2", "4", "16", nullptr}, books_some},
    {"formula", formulas, books_some},
    {"max_starve", (const char *const[]){"4h", "1d", "3d", "none", nullptr},
     books_some_out_of_order},
    {"sort", nullptr, nullptr},
    {"when_blocked", nullptr, nullptr},
    {"half_life", (const char *const[]){"4h", "1d", "7d", nullptr}, heeds_usage},
};
enum { KNOB_COUNT = G_N_ELEMENTS(knobs), KNOB_POLICY = 0, KNOB_HALF_LIFE = KNOB_COUNT - 1 };

/* For each knob a value, "" to take the key out, or null to leave it as it is. */
typedef struct {
    const char *values[KNOB_COUNT];
} Choice;

/* ---- The search ---- */

typedef struct {
    Choice choice;
    char *text;
    Machine machine; /* holds a reference to its settings */
    Experiment parts[PARTS];
    double excess, cost;
    bool is_expanded;
} Candidate;

typedef struct {
    const TuneTask *task;
    Workload *parts[PARTS];
    GPtrArray *candidates; /* the first is the current settings */
    guint replayed;        /* how many of them */
    atomic_ullong *progress;
} Search;

static void candidate_free(gpointer data)
{
    Candidate *candidate = data;
    settings_unref(candidate->machine.settings);
    g_free(candidate->text);
    g_free(candidate);
}

static Candidate *candidate_at(const Search *search, guint place)
{
    return search->candidates->pdata[place];
}

/* `changes` may be null. */
static char *text_of_choice(const TuneTask *task, const Choice *choice, GString *changes)
{
    GString *text = g_string_new(task->text);
    for (size_t i = 0; i < KNOB_COUNT; i++) {
        const char *value = choice->values[i];
        gsize length = text->len;
        if (value)
            settings_text_set(text, knobs[i].key, *value ? value : nullptr);
        if (changes && value && *value)
            g_string_append_printf(changes, "%s%s: %s", changes->len ? ", " : "", knobs[i].key,
                                   value);
        else if (changes && text->len < length)
            g_string_append_printf(changes, "%sno %s", changes->len ? ", " : "", knobs[i].key);
    }
    return g_string_free(text, FALSE);
}

/* Passes over a choice that has been made before, or that there is no try left for. */
static bool propose(Search *search, Choice choice, GError **error)
{
    const TuneTask *task = search->task;
    g_autofree char *text = text_of_choice(task, &choice, nullptr);
    for (guint i = 0; i < search->candidates->len; i++)
        if (g_str_equal(candidate_at(search, i)->text, text))
            return true;
    if (search->candidates->len > (guint)task->tries)
        return true;
    Settings *settings = settings_parse(task->path, text, strlen(text), nullptr, nullptr, nullptr);
    if (!settings)
        return fail(error, ROTA_ERROR_INVALID,
                    "cannot change the policy in %s: begin each top-level key on a line of its "
                    "own, and put no anchor in the policy's keys",
                    task->path);
    Candidate *candidate = g_new(Candidate, 1);
    *candidate =
        (Candidate){.choice = choice, .text = g_steal_pointer(&text), .machine.settings = settings};
    if (task->machine->is_pool)
        candidate->machine = machine_pool(settings, machine_cpus(task->machine));
    for (size_t i = 0; i < PARTS; i++)
        candidate->parts[i] =
            (Experiment){.workload = search->parts[i],
                         .machine = &candidate->machine,
                         .shakes = i < SEARCH_PARTS ? SEARCH_SHAKES : SHAKES_DEFAULT};
    g_ptr_array_add(search->candidates, candidate);
    return true;
}

static bool propose_presets(Search *search, GError **error)
{
    Choice bare = {{nullptr}};
    if (!propose(search, bare, error))
        return false;
    for (size_t i = 0; i < KNOB_HALF_LIFE; i++)
        bare.values[i] = "";
    static const char *const usual[] = {USUAL_PRESETS};
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        bare.values[KNOB_POLICY] = usual[i];
        if (!propose(search, bare, error))
            return false;
    }
    return true;
}

/* Those that differ in one knob. */
static bool propose_neighbours(Search *search, const Candidate *centre, GError **error)
{
    for (size_t i = 0; i < KNOB_COUNT; i++) {
        if (!knobs[i].values || !knobs[i].matters(&centre->machine.settings->policy))
            continue;
        for (const char *const *value = knobs[i].values; *value; value++) {
            Choice choice = centre->choice;
            choice.values[i] = *value;
            if (!propose(search, choice, error))
                return false;
        }
    }
    return true;
}

/* Settings under which fewer jobs run would look better than they are. */
static bool loses_jobs(const Experiment *experiment, const Experiment *current)
{
    return experiment->metrics.jobs < current->metrics.jobs;
}

static void score(const TuneTask *task, Candidate *candidate, const Candidate *current)
{
    for (size_t i = 0; i < SEARCH_PARTS; i++) {
        const Experiment *part = &candidate->parts[i];
        candidate->cost += cost_of(task->aim, figure_of(&part->mean, task->aim));
        for (size_t j = 0; j < task->limit_count; j++)
            candidate->excess += excess(&task->limits[j], &part->mean, &current->parts[i].mean);
        if (loses_jobs(part, &current->parts[i]))
            candidate->excess = INFINITY;
    }
}

static void replay_proposals(Search *search)
{
    g_autoptr(GPtrArray) experiments = g_ptr_array_new();
    for (guint i = search->replayed; i < search->candidates->len; i++)
        for (size_t part = 0; part < SEARCH_PARTS; part++)
            g_ptr_array_add(experiments, &candidate_at(search, i)->parts[part]);
    experiments_run((Experiment **)experiments->pdata, experiments->len, search->progress);
    for (; search->replayed < search->candidates->len; search->replayed++)
        score(search->task, candidate_at(search, search->replayed), candidate_at(search, 0));
}

/* Nearest to the limits, and then best by the aim. Of equals the first, which changes least. */
static Candidate *best_candidate(const Search *search, bool only_unexpanded)
{
    Candidate *best = nullptr;
    for (guint i = 0; i < search->candidates->len; i++) {
        Candidate *other = candidate_at(search, i);
        if (only_unexpanded && other->is_expanded)
            continue;
        if (!best || other->excess < best->excess ||
            (other->excess == best->excess && other->cost < best->cost))
            best = other;
    }
    return best;
}

/* Best first. A candidate that scores exactly as the centre is the centre in other words. */
static bool run_search(Search *search, GError **error)
{
    if (!propose_presets(search, error))
        return false;
    replay_proposals(search);
    for (Candidate *centre; (centre = best_candidate(search, true));) {
        if (!propose_neighbours(search, centre, error))
            return false;
        replay_proposals(search);
        for (guint i = 0; i < search->candidates->len; i++) {
            Candidate *other = candidate_at(search, i);
            other->is_expanded |= other->cost == centre->cost && other->excess == centre->excess;
        }
    }
    return true;
}

/* ---- Judging ---- */

static Showing showing_of(const Candidate *candidate)
{
    const Experiment *last = &candidate->parts[SEARCH_PARTS];
    Showing showing = {.mean = last->mean, .deviation = last->deviation};
    for (const Figure *figure = figures; figure < figures + FIGURE_COUNT; figure++)
        for (size_t i = 0; i < SEARCH_PARTS; i++)
            G_STRUCT_MEMBER(double, &showing.searched, figure->offset) +=
                figure_of(&candidate->parts[i].mean, figure) / SEARCH_PARTS;
    return showing;
}

static const Limit *first_broken_anywhere(const TuneTask *task, const Candidate *candidate,
                                          const Candidate *current)
{
    const Limit *broken = nullptr;
    for (size_t i = 0; i < PARTS && !broken; i++)
        broken = first_broken(task, &candidate->parts[i].mean, &current->parts[i].mean);
    return broken;
}

static bool gains_more_than_luck(const Figure *aim, const Experiment *found,
                                 const Experiment *current)
{
    double gain = cost_of(aim, figure_of(&current->mean, aim) - figure_of(&found->mean, aim));
    return gain > hypot(figure_of(&found->deviation, aim), figure_of(&current->deviation, aim));
}

static Tuning *judge(const Search *search)
{
    const TuneTask *task = search->task;
    Candidate *current = candidate_at(search, 0), *found = best_candidate(search, false);
    g_assert(current && found);
    Experiment *last[] = {&found->parts[SEARCH_PARTS], &current->parts[SEARCH_PARTS]};
    experiments_run(last, found == current ? 1 : 2, search->progress);

    GString *changes = g_string_new(nullptr);
    Tuning *tuning = g_new(Tuning, 1);
    *tuning = (Tuning){
        .tried = (int)search->candidates->len - 1,
        .judged_jobs = search->parts[SEARCH_PARTS]->rows,
        .searched_jobs = task->workload->rows - search->parts[SEARCH_PARTS]->rows,
        .text = text_of_choice(task, &found->choice, changes),
        .current = showing_of(current),
        .found = showing_of(found),
        .broken = first_broken_anywhere(task, found, current),
    };
    tuning->changes = g_string_free(changes, FALSE);
    bool found_is_fit = !tuning->broken && !loses_jobs(last[0], last[1]);
    if (first_broken_anywhere(task, current, current))
        tuning->verdict = found_is_fit ? TUNE_BETTER : TUNE_INFEASIBLE;
    else if (found == current)
        tuning->verdict = TUNE_NO_BETTER;
    else if (found_is_fit && gains_more_than_luck(task->aim, last[0], last[1]))
        tuning->verdict = TUNE_BETTER;
    else
        tuning->verdict = TUNE_UNCONFIRMED;
    return tuning;
}

static Workload *workload_part(const Workload *workload, uint64_t part)
{
    guint count = workload->jobs->len;
    g_autofree Time *submits = g_new(Time, count);
    for (guint i = 0; i < count; i++)
        submits[i] =
            (uint64_t)i * PARTS / count == part ? workload_job(workload, i)->submit : TIME_NEVER;
    return workload_retimed(workload, submits);
}

uint64_t tune_work(const TuneTask *task)
{
    int runs = (task->tries + 1) * SEARCH_PARTS * (SEARCH_SHAKES + 1) + 2 * (SHAKES_DEFAULT + 1);
    return (uint64_t)runs * task->workload->rows / PARTS;
}

Tuning *tune_run(const TuneTask *task, atomic_ullong *progress, GError **error)
{
    if (task->workload->jobs->len < JOBS_MIN) {
        set_error(error, ROTA_ERROR_REFUSED,
                  "the workload has %u jobs, and a search on fewer than %d finds only luck: give a "
                  "longer one",
                  task->workload->jobs->len, JOBS_MIN);
        return nullptr;
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)workload_free);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    Search search = {.task = task, .candidates = candidates, .progress = progress};
    for (size_t i = 0; i < PARTS; i++)
        g_ptr_array_add(parts, search.parts[i] = workload_part(task->workload, i));
    return run_search(&search, error) ? judge(&search) : nullptr;
}

void tuning_free(Tuning *tuning)
{
    if (!tuning)
        return;
    g_free(tuning->text);
    g_free(tuning->changes);
    g_free(tuning);
}
