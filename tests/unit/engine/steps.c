#include "steps.h"

#include "engine/restore.h"

#include <string.h>

void submit_many(Scenario *s, int count, Ask ask)
{
    for (int i = 0; i < count; i++)
        submit(s, ask);
}

void submit_stream(Scenario *s, Ask ask, int gap, int until)
{
    for (int at = (int)(s->now / SECOND); at < until; at += gap) {
        run_up_to(s, at);
        submit(s, ask);
    }
}

void cancel(Scenario *s, JobRef ref)
{
    g_assert_true(engine_cancel(s->engine, ref, nullptr));
    take_actions(s);
}

void hold(Scenario *s, JobRef ref)
{
    g_assert_true(engine_hold(s->engine, ref, nullptr));
    take_actions(s);
}

void release(Scenario *s, JobRef ref)
{
    g_assert_true(engine_release(s->engine, ref, nullptr));
    take_actions(s);
}

void resume(Scenario *s, uint32_t node)
{
    engine_resume(s->engine, node);
    take_actions(s);
}

void unreserve(Scenario *s, const char *name)
{
    g_assert_true(engine_unreserve(s->engine, name, nullptr));
    take_actions(s);
}

void give_usage(Scenario *s, const char *name, double usage)
{
    engine_restore_usage(s->engine, name, usage, s->now);
}

void stay_down_until(Scenario *s, int seconds)
{
    s->now = seconds * SECOND;
    engine_advance(s->engine, s->now);
    s->pass_due = true;
}

static const char *outcome(Scenario *s, bool accepted, const GError *error)
{
    g_assert_true(accepted == (error == nullptr));
    take_actions(s);
    return accepted ? nullptr : g_intern_string(error->message);
}

const char *refusal_of(Scenario *s, Ask ask)
{
    g_autoptr(GError) error = nullptr;
    bool accepted = try_submit(s, ask, &error) != 0;
    return outcome(s, accepted, error);
}

const char *edit(Scenario *s, JobId id, Ask ask, bool force)
{
    g_autoptr(GError) error = nullptr;
    Shape shape = ask_shape(&ask);
    bool accepted = admit_shape(s->admission, &shape, nullptr, &error) &&
                    engine_edit(s->engine, JOB_REF(id), &shape, ask.begin * SECOND, force, &error);
    Entry *entry = entry_of(s, id);
    if (accepted)
        entry->ask = ask;
    if (accepted && entry->whole.state == JOB_RUNNING)
        entry->whole.ends = entry->whole.started + shape.limit;
    return outcome(s, accepted, error);
}

const char *drain(Scenario *s, uint32_t node, bool force)
{
    g_autoptr(GError) error = nullptr;
    bool accepted = engine_drain(s->engine, node, force, &error);
    return outcome(s, accepted, error);
}

const char *reserve(Scenario *s, Reservation reservation, bool force)
{
    g_autoptr(GError) error = nullptr;
    bool accepted = engine_reserve(s->engine, &reservation, force, &error);
    s->was_forced |= force;
    return outcome(s, accepted, error);
}

void assert_refused(const char *refusal, const char *words)
{
    if (!refusal || !strstr(refusal, words))
        g_error("expected a refusal with '%s', got: %s", words, refusal ? refusal : "none");
}

JobStatus status_of(const Scenario *s, JobRef ref)
{
    JobStatus status;
    g_assert_true(engine_status(s->engine, ref, &status));
    return status;
}

int running_for(const Scenario *s, const char *user)
{
    int count = 0;
    for (guint i = 0; i < s->running->len; i++) {
        const Record *record = s->running->pdata[i];
        count += g_str_equal(record->shape->user, user) && !record->suspended;
    }
    return count;
}

const char *node_of(const Scenario *s, JobId id)
{
    const Record *record = record_of(s, JOB_REF(id));
    g_assert_nonnull(record->seats);
    return g_array_index(s->settings->nodes, NodeSpec, record->seats[0].node).name;
}

bool has_promise(const Scenario *s, JobId id)
{
    return status_of(s, JOB_REF(id)).has_promise;
}

int planned_at(const Scenario *s, JobId id)
{
    Time start = status_of(s, JOB_REF(id)).planned_start;
    return start == TIME_NEVER ? NOT_YET : (int)(start / SECOND);
}

int limit_to_start_now(Scenario *s, JobId id)
{
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(id));
    return (int)(why->fits_now.limit / SECOND);
}

ShareStatus share_of(Scenario *s, const char *name)
{
    g_autoptr(GArray) shares = engine_shares(s->engine);
    for (guint i = 0; i < shares->len; i++)
        if (g_str_equal(g_array_index(shares, ShareStatus, i).name, name))
            return g_array_index(shares, ShareStatus, i);
    g_error("%s is not in the tree of shares", name);
}

static const char *refs_text(const GArray *refs)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    for (guint i = 0; i < refs->len; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "",
                               job_ref_text(g_array_index(refs, JobRef, i)).text);
    return g_intern_string(text->str);
}

static gint by_start(gconstpointer a, gconstpointer b, gpointer s)
{
    return record_of(s, *(const JobRef *)a)->start_order -
           record_of(s, *(const JobRef *)b)->start_order;
}

const char *start_order(const Scenario *s)
{
    g_autoptr(GArray) refs = g_array_new(FALSE, FALSE, sizeof(JobRef));
    for (JobId id = 1; id <= s->entries->len; id++) {
        const Entry *entry = entry_of(s, id);
        for (int32_t i = -1; i < entry->array.count; i++) {
            const Record *record = i < 0 ? &entry->whole : &entry->elements[i];
            if (record->attempts > 0)
                g_array_append_val(refs, record->ref);
        }
    }
    g_array_sort_with_data(refs, by_start, (Scenario *)s);
    return refs_text(refs);
}

const char *blockers_of(Scenario *s, JobId id)
{
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(id));
    return refs_text(why->blockers);
}
