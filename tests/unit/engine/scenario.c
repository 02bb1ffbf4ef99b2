#include "scenario.h"

#include "engine/restore.h"
#include "formats/settings_file.h"

#include <inttypes.h>
#include <string.h>

static Settings *parse(const char *yaml)
{
    g_autoptr(GError) error = nullptr;
    Settings *settings = settings_parse("scenario", yaml, strlen(yaml), nullptr, nullptr, &error);
    g_assert_no_error(error);
    return settings;
}

static void free_entry(gpointer data)
{
    Entry *entry = data;
    for (int32_t i = -1; i < entry->array.count; i++) {
        Record *record = i < 0 ? &entry->whole : &entry->elements[i];
        g_free(record->seats);
        g_free(record->shape);
    }
    g_free(entry->elements);
    g_free(entry);
}

Scenario *scenario_new(const char *yaml)
{
    Scenario *s = g_new0(Scenario, 1);
    s->settings = parse(yaml);
    s->admission = admission_new(s->settings);
    s->engine = engine_new(s->settings, 0);
    engine_report_rebookings(s->engine);
    s->wake = TIME_NEVER;
    s->entries = g_ptr_array_new_with_free_func(free_entry);
    s->running = g_ptr_array_new();
    s->log = g_string_new(nullptr);
    return s;
}

void scenario_free(Scenario *s)
{
    engine_free(s->engine);
    admission_free(s->admission);
    settings_unref(s->settings);
    g_ptr_array_unref(s->entries);
    g_ptr_array_unref(s->running);
    g_string_free(s->log, TRUE);
    g_free(s);
}

Record *record_of(const Scenario *s, JobRef ref)
{
    Entry *entry = entry_of(s, ref.id);
    return ref.index == NO_INDEX ? &entry->whole
                                 : &entry->elements[array_position(&entry->array, ref.index)];
}

/* ---- Actions ---- */

static void note_start(Scenario *s, Record *record, const Action *action)
{
    const Ask *ask = &entry_of(s, action->ref.id)->ask;
    g_free(record->seats);
    g_free(record->shape);
    record->shape = shape_copy(action->shape);
    record->seats = g_memdup2(action->seats, (size_t)action->shape->nodes * sizeof(Seat));
    referee_check_start(s, record);

    Duration runtime = ask->runtime ? ask->runtime * SECOND : NO_LIMIT;
    if (ask->runtime <= ask->limit || ask->limit == 0)
        runtime = MIN(runtime, record->shape->limit);
    record->state = JOB_RUNNING;
    record->started = s->now;
    record->ends = runtime == NO_LIMIT ? TIME_NEVER : s->now + runtime;
    record->on_promise = record->has_promise;
    g_assert_cmpint(action->on_promise, ==, record->on_promise);
    record->paused = 0;
    record->has_promise = false;
    record->promise = TIME_NEVER;
    record->start_order = ++s->starts;
    record->attempts++;
    g_ptr_array_add(s->running, record);
    for (int32_t i = 0; i < record->shape->nodes; i++)
        g_string_append_printf(s->log, " on %u/%" PRIx64, record->seats[i].node,
                               record->seats[i].cards);
}

static void note_finish(Scenario *s, Record *record, const Action *action)
{
    g_assert_cmpint(record->state, ==, JOB_QUEUED);
    record->state = action->state;
    const Entry *entry = entry_of(s, action->ref.id);
    for (int32_t i = 0; action->ref.index == NO_INDEX && i < entry->array.count; i++) {
        g_assert_cmpint(entry->elements[i].state, !=, JOB_RUNNING);
        if (entry->elements[i].state == JOB_QUEUED)
            entry->elements[i].state = action->rest;
    }
}

static void note_promise(Scenario *s, Record *record, const Action *action)
{
    Promise standing;
    if (action->kind == ACTION_PROMISE) {
        g_assert_cmpint(record->promise, ==, TIME_NEVER);
        record->has_promise = true;
        record->promise = action->promise;
        record->first_promise =
            record->first_promise == TIME_NEVER ? action->promise : record->first_promise;
    } else if (action->kind == ACTION_BREAK) {
        s->breaches++;
        s->last_breach = action->breach;
        record->has_promise = action->on_promise;
        record->promise = TIME_NEVER;
    } else if (!s->is_passing && !engine_promise(s->engine, action->ref, &standing)) {
        record->has_promise = false;
        record->promise = TIME_NEVER;
    }
}

static void note_displacement(Scenario *s, Record *record, const Action *action)
{
    referee_check_victim(s, record, action);
    s->preemptions++;
    record->displacements++;
    if (action->kind == ACTION_SUSPEND) {
        record->suspended = true;
        record->suspended_at = s->now;
        record->time_left = record->ends == TIME_NEVER ? NO_LIMIT : record->ends - s->now;
        record->ends = TIME_NEVER;
    } else {
        record->preempted = true;
        record->ends = MIN(record->ends, s->now + action->notice);
    }
    record->cancelled = action->state == JOB_CANCELLED;
}

static void note_resumption(const Scenario *s, Record *record)
{
    g_assert_true(record->suspended);
    record->suspended = false;
    record->paused += s->now - record->suspended_at;
    if (!record->cancelled)
        record->ends = record->time_left == NO_LIMIT ? TIME_NEVER : s->now + record->time_left;
}

void take_actions(Scenario *s)
{
    s->pass_due = true;
    for (Action action; engine_next_action(s->engine, &action);) {
        Record *record = record_of(s, action.ref);
        g_string_append_printf(s->log, "\n%" PRId64 " %d %s", s->now, action.kind,
                               job_ref_text(action.ref).text);
        if (action.kind == ACTION_START) {
            note_start(s, record, &action);
        } else if (action.kind == ACTION_FINISH) {
            note_finish(s, record, &action);
        } else if (action.kind == ACTION_KILL) {
            record->cancelled = true;
            record->ends = s->now;
        } else if (action.kind == ACTION_PREEMPT || action.kind == ACTION_SUSPEND) {
            note_displacement(s, record, &action);
        } else if (action.kind == ACTION_RESUME) {
            note_resumption(s, record);
        } else if (action.kind == ACTION_RETRY) {
            record->retries_used++;
        } else if (action.kind != ACTION_UNBLOCK) {
            note_promise(s, record, &action);
        }
    }
}

/* ---- Events ---- */

Shape ask_shape(const Ask *ask)
{
    return (Shape){
        .user = ask->user ? ask->user : "ann",
        .account = ask->account,
        .queue = ask->queue,
        .reservation = ask->reservation,
        .cpus = MAX(ask->cpus, 1),
        .nodes = MAX(ask->nodes, 1),
        .mem = ask->mem,
        .gpus = ask->gpus,
        .gpu_mem = ask->gpu_mem,
        .limit = ask->limit ? ask->limit * SECOND : NO_LIMIT,
        .priority = ask->priority,
        .require = ask->require,
        .rank = ask->rank,
        .attrs = ask->attrs,
        .holds = ask->holds,
        .deadline = ask->deadline * SECOND,
        .submitted_from = ask->inside,
        .counter_count = ask->counter.name != nullptr,
        .counters = &ask->counter,
    };
}

static void hand_over(const Scenario *s, Engine *engine, JobId id, const Shape *shape, bool held)
{
    const Entry *entry = entry_of(s, id);
    const Ask *ask = &entry->ask;
    Prerequisite after[PARENTS_MAX];
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    size_t count = 0;
    for (; count < PARENTS_MAX && ask->after[count].parent.id; count++) {
        const Dependency *on = &ask->after[count];
        const Entry *parent = entry_of(s, on->parent.id);
        uint8_t *outcomes = g_malloc((size_t)parent->array.count + 1);
        for (int32_t i = 0; i < parent->array.count; i++)
            outcomes[i] = (uint8_t)parent->elements[i].state;
        g_ptr_array_add(owned, outcomes);
        after[count] = (Prerequisite){*on, record_of(s, on->parent)->state, outcomes};
    }
    engine_submit(engine, &(Submission){
                              .id = id,
                              .shape = shape,
                              .held = held,
                              .submitted = entry->submitted,
                              .not_before = ask->begin * SECOND,
                              .array = entry->array,
                              .retry = &(RetryRules){.retries = ask->retries},
                              .retries_used = entry->whole.retries_used,
                              .after = after,
                              .after_count = count,
                          });
}

static Record new_record(JobRef ref)
{
    return (Record){.ref = ref,
                    .state = JOB_QUEUED,
                    .started = TIME_NEVER,
                    .first_promise = TIME_NEVER,
                    .promise = TIME_NEVER};
}

JobId try_submit(Scenario *s, Ask ask, GError **error)
{
    Shape shape = ask_shape(&ask);
    if (!admit_shape(s->admission, &shape, nullptr, error) ||
        !engine_accepts(s->engine, &shape, error))
        return 0;
    Entry *entry = g_new0(Entry, 1);
    g_ptr_array_add(s->entries, entry);
    JobId id = s->entries->len;
    *entry = (Entry){.ask = ask, .submitted = s->now, .whole = new_record(JOB_REF(id))};
    g_assert_true(!ask.array || array_range_parse(ask.array, &entry->array, nullptr));
    entry->elements = g_new(Record, entry->array.count);
    for (int32_t i = 0; i < entry->array.count; i++)
        entry->elements[i] = new_record((JobRef){id, array_index_at(&entry->array, i)});
    hand_over(s, s->engine, id, &shape, ask.held);
    take_actions(s);
    return id;
}

JobId submit(Scenario *s, Ask ask)
{
    g_autoptr(GError) error = nullptr;
    JobId id = try_submit(s, ask, &error);
    g_assert_no_error(error);
    return id;
}

static void end_attempt(Scenario *s, Record *record)
{
    bool fails = entry_of(s, record->ref.id)->ask.fails && record->ref.index % 2 != 0;
    g_assert_true(g_ptr_array_remove(s->running, record));
    record->state = JOB_QUEUED;
    record->requeues += record->preempted;
    if (record->preempted)
        engine_requeue(s->engine, record->ref);
    else
        engine_end(s->engine, record->ref, fails ? JOB_FAILED : JOB_SUCCEEDED, fails);
    record->preempted = record->suspended = false;
    take_actions(s);
}

void end_job(Scenario *s, JobId id)
{
    end_attempt(s, record_of(s, JOB_REF(id)));
}

bool reload(Scenario *s, const char *yaml, bool force)
{
    g_autoptr(Settings) settings = parse(yaml);
    bool accepted = engine_configure(s->engine, settings, force, nullptr);
    if (accepted) {
        settings_unref(s->settings);
        s->settings = settings_ref(settings);
        admission_free(s->admission);
        s->admission = admission_new(settings);
    }
    take_actions(s);
    return accepted;
}

/* ---- Restarting ---- */

static void restore_job(const Scenario *s, Engine *engine, JobId id)
{
    const Entry *entry = entry_of(s, id);
    JobStatus status;
    g_assert_true(engine_status(s->engine, JOB_REF(id), &status));
    hand_over(s, engine, id, status.shape, status.state == JOB_HELD);
    for (int32_t i = 0; i < entry->array.count; i++) {
        const Record *element = &entry->elements[i];
        g_assert_true(engine_status(s->engine, element->ref, &status));
        if (status.state != JOB_BLOCKED || element->retries_used > 0)
            engine_restore_element(engine, element->ref, status.state, element->retries_used);
    }
}

static gint by_serial(gconstpointer a, gconstpointer b, gpointer engine)
{
    Promise one, other;
    engine_promise(engine, (*(Record *const *)a)->ref, &one);
    engine_promise(engine, (*(Record *const *)b)->ref, &other);
    return one.serial < other.serial ? -1 : 1;
}

static void restore_promises(const Scenario *s, Engine *engine)
{
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    for (JobId id = 1; id <= s->entries->len; id++) {
        Entry *entry = entry_of(s, id);
        for (int32_t i = -1; i < entry->array.count; i++)
            if ((i < 0 ? &entry->whole : &entry->elements[i])->has_promise)
                g_ptr_array_add(holders, i < 0 ? &entry->whole : &entry->elements[i]);
    }
    g_ptr_array_sort_with_data(holders, by_serial, s->engine);
    for (guint i = 0; i < holders->len; i++) {
        JobRef ref = ((Record *)holders->pdata[i])->ref;
        Promise promise;
        g_assert_true(engine_promise(s->engine, ref, &promise));
        engine_restore_promise(engine, ref, &promise);
    }
}

void restart(Scenario *s)
{
    Engine *engine = engine_new(s->settings, s->now);
    engine_report_rebookings(engine);
    for (uint32_t node = 0; node < s->settings->nodes->len; node++)
        if (engine_node_status(s->engine, node).drained)
            g_assert_true(engine_drain(engine, node, true, nullptr));
    g_autoptr(GPtrArray) reservations = engine_reservations(s->engine);
    for (guint i = 0; i < reservations->len; i++)
        engine_reserve(engine, reservations->pdata[i], true, nullptr);
    for (JobId id = 1; id <= s->entries->len; id++)
        if (!job_state_is_final(entry_of(s, id)->whole.state))
            restore_job(s, engine, id);
    for (guint i = 0; i < s->running->len; i++) {
        const Record *record = s->running->pdata[i];
        Time paused = record->paused + (record->suspended ? s->now - record->suspended_at : 0);
        engine_restore_running(engine, record->ref,
                               &(Running){record->started + paused, record->seats,
                                          record->cancelled, record->preempted, record->suspended,
                                          record->on_promise, record->ends});
    }
    restore_promises(s, engine);
    g_autoptr(GArray) shares = engine_shares(s->engine);
    for (guint i = 0; i < shares->len; i++) {
        const ShareStatus *share = &g_array_index(shares, ShareStatus, i);
        if (share->is_leaf)
            engine_restore_usage(engine, share->name, share->usage, s->now);
    }
    for (Action repeated; engine_next_action(engine, &repeated);)
        g_assert_true(repeated.kind == ACTION_FINISH || repeated.kind == ACTION_UNBLOCK);
    engine_free(s->engine);
    s->engine = engine;
    s->pass_due = true;
}

/* ---- The clock ---- */

static Record *next_to_end(const Scenario *s)
{
    Record *next = nullptr;
    for (guint i = 0; i < s->running->len; i++)
        if (!next || ((Record *)s->running->pdata[i])->ends < next->ends)
            next = s->running->pdata[i];
    return next;
}

static void pass_if_due(Scenario *s)
{
    if (!s->pass_due)
        return;
    s->starts_before_pass = s->starts;
    s->wake = engine_pass(s->engine);
    g_assert_cmpint(s->wake, >, s->now);
    s->is_passing = true;
    take_actions(s);
    s->is_passing = s->pass_due = false;
    referee_check_state(s);
}

static void move_to(Scenario *s, Time now)
{
    s->pass_due |= now >= s->wake;
    s->now = now;
    engine_advance(s->engine, now);
    while (s->running->len > 0 && next_to_end(s)->ends <= now)
        end_attempt(s, next_to_end(s));
}

static void run_before(Scenario *s, Time until)
{
    while (s->now < until) {
        move_to(s, s->now);
        pass_if_due(s);
        Time next = MIN(s->wake, s->running->len > 0 ? next_to_end(s)->ends : TIME_NEVER);
        if (MIN(next, until) == TIME_NEVER)
            return;
        move_to(s, MIN(next, until));
    }
}

void run_up_to(Scenario *s, int seconds)
{
    run_before(s, seconds * SECOND);
    move_to(s, s->now);
}

void run_until(Scenario *s, int seconds)
{
    run_up_to(s, seconds);
    while (s->pass_due) {
        pass_if_due(s);
        move_to(s, s->now); /* a victim with no notice goes at once */
    }
}

void run_until_idle(Scenario *s)
{
    run_before(s, TIME_NEVER);
}

/* ---- Questions ---- */

static int whole_seconds(Time time)
{
    return time == TIME_NEVER ? NOT_YET : (int)(time / SECOND);
}

int started_at(const Scenario *s, JobId id)
{
    return whole_seconds(record_of(s, JOB_REF(id))->started);
}

int promised_at(const Scenario *s, JobId id)
{
    return whole_seconds(record_of(s, JOB_REF(id))->first_promise);
}

JobState state_of(const Scenario *s, JobRef ref)
{
    JobStatus status;
    return engine_status(s->engine, ref, &status) ? status.state : record_of(s, ref)->state;
}

void assert_waits_for(Scenario *s, JobId id, CauseCode code, const char *words)
{
    g_autoptr(Explanation) why = engine_explain(s->engine, JOB_REF(id));
    g_autoptr(GString) said = g_string_new(nullptr);
    for (guint i = 0; i < why->causes->len; i++) {
        const Cause *cause = &g_array_index(why->causes, Cause, i);
        if (cause->code == code && strstr(cause->text, words))
            return;
        g_string_append_printf(said, "\n%s: %s", cause_code_name(cause->code), cause->text);
    }
    g_error("no %s cause with '%s' among:%s", cause_code_name(code), words, said->str);
}
