/* Estimates, suggestions, records of waits and journals, each held against what then happens in a
 * random world. That every waiting job has a cause is the referee's check, after every pass. */
#include "sim/advice.h"
#include "sim/journal.h"
#include "sim/whatif.h"
#include "steps.h"
#include "world.h"

#include <glib/gstdio.h>
#include <unistd.h>

enum { STEPS = 40 };

static World *busy_world(guint32 seed)
{
    World *world = world_new(seed, WORLD_PUNCTUAL);
    for (int step = 0; step < STEPS; step++)
        world_step(world);
    run_until(world->s, (int)(world->s->now / SECOND));
    return world;
}

static void note_first_start(void *starts, const Engine *engine, const Input *input)
{
    if (!input->action || input->action->kind != ACTION_START)
        return;
    Estimate start = {.ref = input->action->ref, .start = engine_now(engine)};
    g_array_append_val((GArray *)starts, start);
}

/* Runs the scenario to its end, and returns every start from now on, in order. */
static GArray *real_starts(Scenario *s)
{
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(Estimate));
    engine_set_witness(s->engine, note_first_start, starts);
    take_actions(s);
    run_until_idle(s);
    return starts;
}

static Time first_start(const GArray *starts, JobRef ref)
{
    for (guint i = 0; i < starts->len; i++) {
        const Estimate *it = &g_array_index(starts, Estimate, i);
        if (it->ref.id == ref.id && (ref.index == NO_INDEX || ref.index == it->ref.index))
            return it->start;
    }
    return TIME_NEVER;
}

static void test_estimates_come_true(gconstpointer seed)
{
    g_autoptr(World) world = busy_world(GPOINTER_TO_UINT(seed));
    g_autoptr(Engine) snapshot = engine_copy(world->s->engine);
    g_autoptr(Future) future = future_estimate_all(snapshot, &(Play){});
    g_autoptr(GArray) starts = real_starts(world->s);
    g_assert_true(future->is_complete);
    for (JobId id = 1; id <= world->s->entries->len; id++) {
        const Entry *entry = entry_of(world->s, id);
        for (int32_t i = -1; i < entry->array.count; i++) {
            JobRef ref = i < 0 ? JOB_REF(id) : entry->elements[i].ref;
            g_assert_cmpint(future_start(future, ref).start, ==, first_start(starts, ref));
        }
    }
}

static GPtrArray *suggestions_for(Scenario *s, JobId id)
{
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(id));
    if (!why)
        return g_ptr_array_new();
    GPtrArray *ideas = advice_ideas(s->engine, JOB_REF(id), why,
                                    entry_of(s, id)->ask.begin * SECOND, s->admission, nullptr);
    g_assert_true(advice_check(ideas, s->engine, JOB_REF(id), nullptr));
    return ideas;
}

/* In the same world, made again from its seed. `idea` may be null. */
static Time start_with(guint32 seed, JobId id, const Idea *idea)
{
    g_autoptr(World) world = busy_world(seed);
    if (idea) {
        g_assert_true(idea_carry_out(idea, world->s->engine, JOB_REF(id)));
        Ask *ask = &entry_of(world->s, id)->ask;
        ask->begin = idea->releases ? ask->begin : (int)(idea->not_before / SECOND);
    }
    g_autoptr(GArray) starts = real_starts(world->s);
    return first_start(starts, JOB_REF(id));
}

static int suggestions_applied;

static void test_suggestions_keep_their_word(gconstpointer data)
{
    guint32 seed = GPOINTER_TO_UINT(data);
    g_autoptr(World) world = busy_world(seed);
    guint count = world->s->entries->len;
    for (guint i = 0; i < count; i++) {
        JobId id = (seed + i) % count + 1;
        g_autoptr(GPtrArray) ideas = suggestions_for(world->s, id);
        Time unchanged = ideas->len > 0 ? start_with(seed, id, nullptr) : 0;
        for (guint j = 0; j < ideas->len; j++) {
            const Idea *idea = ideas->pdata[j];
            g_test_message("%s", idea->command);
            g_assert_cmpint(start_with(seed, id, idea), ==, idea->start);
            g_assert_cmpint(idea->start, <, unchanged);
            suggestions_applied++;
        }
        if (ideas->len > 0)
            return;
    }
}

static void test_there_were_suggestions()
{
    if (suggestions_applied == 0 && g_getenv("ROTA_SEEDS"))
        g_test_skip("those seeds gave none");
    else
        g_assert_cmpint(suggestions_applied, >, 0);
}

static void check_wait(void *data, const Engine *engine, const Input *input)
{
    const Scenario *s = data;
    if (!input->action || input->action->kind != ACTION_START)
        return;
    JobRef ref = input->action->ref;
    WaitRecord record;
    g_assert_true(engine_wait_record(engine, ref, &record));
    Duration sum = 0;
    for (CauseCode code = 0; code < CAUSE_COUNT; code++) {
        g_assert_cmpint(record.held[code], >=, 0);
        sum += record.held[code];
    }
    const Record *job = record_of(s, ref);
    g_test_message("job %s, attempt %d", job_ref_text(ref).text, job->attempts + 1);
    g_assert_cmpint(sum, ==,
                    s->now - (job->attempts > 0 ? job->ends : entry_of(s, ref.id)->submitted));
    g_assert_cmpint(sum, ==, record.until - record.since);
}

static void test_causes_add_up_to_the_wait(gconstpointer seed)
{
    g_autoptr(World) world = world_new(GPOINTER_TO_UINT(seed), WORLD_ONE_ENGINE);
    engine_keep_waits(world->s->engine);
    engine_set_witness(world->s->engine, check_wait, world->s);
    for (int step = 0; step < STEPS; step++)
        world_step(world);
    run_until_idle(world->s);
}

static void write_line(void *text, const Engine *engine, const Input *input)
{
    g_autoptr(json_t) line = journal_line(engine, input);
    g_autofree char *dump = json_dumps(line, JSON_COMPACT);
    g_string_append_printf(text, "%s\n", dump);
}

/* The referee asks about every waiting job, so this also shows that questions change nothing. */
static void test_a_journal_replays(gconstpointer seed)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    g_autoptr(World) world = world_new(GPOINTER_TO_UINT(seed), WORLD_ONE_ENGINE);
    engine_keep_waits(world->s->engine);
    engine_set_witness(world->s->engine, write_line, text);
    engine_report_rebookings(world->s->engine);
    for (int step = 0; step < STEPS; step++)
        world_step(world);
    run_until_idle(world->s);

    g_autofree char *path = nullptr;
    int file = g_file_open_tmp(nullptr, &path, nullptr);
    g_assert_cmpint(write(file, text->str, text->len), ==, (gssize)text->len);
    close(file);
    g_autoptr(GError) error = nullptr;
    JournalTotals totals;
    journal_replay(path, nullptr, nullptr, &totals, &error);
    g_unlink(path);
    g_assert_no_error(error);
    g_assert_cmpint(totals.starts, ==, world->s->starts);
}

/* ---- When the allowance runs out ---- */

static bool count_down(void *left)
{
    return --*(int *)left < 0;
}

static void test_a_play_that_is_cut_short_gives_rough_starts()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(2) "policy: easy");
    submit_many(s, 40, (Ask){.limit = 100});
    JobId array = submit(s, (Ask){.limit = 100, .array = "0-198:2"});
    JobId held = submit(s, (Ask){.limit = 100, .held = true});
    run_until(s, 0);
    int passes = 3;
    g_autoptr(Engine) snapshot = engine_copy(s->engine);
    g_autoptr(Future) future =
        future_estimate_all(snapshot, &(Play){.allowance = &(Allowance){count_down, &passes}});
    g_assert_false(future->is_complete);
    g_assert_false(future_start(future, JOB_REF(8)).is_rough);
    g_assert_cmpint(future_start(future, JOB_REF(held)).start, ==, TIME_NEVER);

    run_until_idle(s);
    const JobRef rough[] = {JOB_REF(9), JOB_REF(40), {array, 0}, {array, 198}};
    for (size_t i = 0; i < G_N_ELEMENTS(rough); i++) {
        Estimate estimate = future_start(future, rough[i]);
        g_assert_true(estimate.is_rough);
        g_assert_cmpint(ABS(estimate.start - record_of(s, rough[i])->started), <, 100 * SECOND);
    }
}

static void test_what_was_not_checked_is_not_suggested()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(4) "policy: easy");
    submit(s, (Ask){.cpus = 3, .limit = 1000});
    JobId wide = submit(s, (Ask){.cpus = 4, .limit = 100});
    run_until(s, 0);
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(wide));
    g_autoptr(GPtrArray) ideas =
        advice_ideas(s->engine, JOB_REF(wide), why, 0, s->admission, nullptr);
    g_assert_cmpuint(ideas->len, >, 0);
    int none = 0;
    g_assert_false(advice_check(ideas, s->engine, JOB_REF(wide), &(Allowance){count_down, &none}));
    g_assert_cmpuint(ideas->len, ==, 0);
}

static void test_whatif_leaves_out_what_it_could_not_play()
{
    g_autoptr(Scenario) s = scenario_new(NODES(2, 1) "policy: easy");
    submit_many(s, 20, (Ask){.limit = 100});
    run_until(s, 0);
    int passes[2] = {100, 4};
    Allowance allowances[2] = {{count_down, &passes[0]}, {count_down, &passes[1]}};
    g_autoptr(Engine) snapshot = engine_copy(s->engine);
    g_autoptr(Comparison) it =
        whatif_compare(snapshot, &(Change){.fewer_nodes = 1}, allowances, nullptr);
    g_assert_false(it->is_complete);
    g_assert_cmpint(it->all.jobs, ==, 4);
    g_assert_cmpint(it->unplayed, ==, 14);
    g_assert_cmpint(it->all.after.never, ==, 0);
}

static void test_a_job_with_no_limit_is_taken_to_run_as_its_owners_did()
{
    g_autoptr(Scenario) s = scenario_new(ONE_NODE(1) "policy: easy");
    submit_many(s, 6, (Ask){.runtime = 100});
    run_until(s, 0);
    g_assert_cmpint(engine_assumed_end(s->engine, JOB_REF(1)), ==, HOUR);
    run_until(s, 410);
    g_assert_cmpint(ABS(engine_assumed_end(s->engine, JOB_REF(5)) - 500 * SECOND), <, 10 * SECOND);
    run_until(s, 490);
    g_assert_cmpint(engine_assumed_end(s->engine, JOB_REF(5)), ==, 580 * SECOND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    add_seed_tests("estimates", "1-100", test_estimates_come_true);
    add_seed_tests("suggestions", "1-60", test_suggestions_keep_their_word);
    ADD_TEST("suggestions", there_were_suggestions);
    add_seed_tests("waits", "1-100", test_causes_add_up_to_the_wait);
    add_seed_tests("journal", "1-60", test_a_journal_replays);
    ADD_TEST("future", a_play_that_is_cut_short_gives_rough_starts);
    ADD_TEST("future", what_was_not_checked_is_not_suggested);
    ADD_TEST("future", whatif_leaves_out_what_it_could_not_play);
    ADD_TEST("future", a_job_with_no_limit_is_taken_to_run_as_its_owners_did);
    return g_test_run();
}
