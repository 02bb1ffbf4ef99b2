/* journal_replay.c - tells a new engine what a journal says, and holds its decisions against it.
 *
 * The engine asserts that its caller makes sense, so each line is first checked against its state.
 */
#include "engine/survey.h"
#include "formats/request_json.h"
#include "formats/settings_file.h"
#include "sim/journal.h"

constexpr uint64_t ID_MAX = UINT64_C(1) << 39;

typedef struct {
    Engine *engine;
    json_t *answer;  /* the line that the engine's latest pass or action would have left */
    int64_t untaken; /* the latest pass's decisions, which last only until the next event */
    JournalTotals *totals;
    Time began;
} Replayer;

/* A line, with the fields that many kinds have. */
typedef struct {
    json_t *line;
    Input input;
    JobStatus status; /* of its job, if `is_known` */
    bool is_known;
} Event;

static char *text_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value ? bytes_from_json(value, nullptr, nullptr) : nullptr;
}

static bool job_at(const json_t *object, JobRef *ref)
{
    const char *text = string_at(object, "job");
    return text && job_ref_parse(text, ref, nullptr) && ref->id < ID_MAX;
}

static bool is_within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

static bool is_time(Time time)
{
    return is_within(time, 0, TIME_MAX);
}

static Request *read_shape(const json_t *line, GError **error)
{
    g_autofree char *user = text_at(line, "user");
    Request *request =
        user ? request_from_json(json_object_get(line, "request"), nullptr, 0, error) : nullptr;
    if (request) {
        request_set_user(request, user);
        request->shape.submitted_from = (JobId)integer_at(line, "inside");
    }
    return request;
}

static Settings *read_settings(const json_t *line, GError **error)
{
    g_autofree char *text = text_at(line, "settings");
    const json_t *it = json_object_get(line, "machine");
    NodeSpec machine = {.cpus = CLAMP(integer_at(it, "cpus"), 1, CPUS_MAX),
                        .mem = MAX(integer_at(it, "mem"), 0),
                        .gpus = (int32_t)CLAMP(integer_at(it, "gpus"), 0, GPUS_MAX),
                        .gpu_mem = CLAMP(integer_at(it, "gpu_mem"), 0, BYTES_MAX),
                        .attrs = string_at(it, "attrs")};
    SettingsOptions options = {.machine = it ? &machine : nullptr,
                               .shared = integer_at(line, "shared")};
    return text ? settings_parse("its settings", text, strlen(text), &options, nullptr, error)
                : nullptr;
}

static char **read_names(const json_t *list)
{
    if (!list)
        return nullptr;
    char **names = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++) {
        char *name = bytes_from_json(json_array_get(list, i), nullptr, nullptr);
        names[i] = name ? name : g_strdup("");
    }
    return names;
}

/* null unless there is one for each of the job's nodes, and all of those exist. */
static Seat *read_seats(const Engine *engine, const Event *event)
{
    const json_t *list = json_object_get(event->line, "seats");
    const GArray *nodes = engine_settings(engine)->nodes;
    size_t count = json_array_size(list);
    if (!event->is_known || count != (size_t)event->status.shape->nodes || count > nodes->len)
        return nullptr;
    g_autofree Seat *seats = g_new(Seat, count);
    for (size_t i = 0; i < count; i++) {
        json_int_t node, cards;
        if (json_unpack(json_array_get(list, i), "[II]", &node, &cards) < 0 ||
            !is_within(node, 0, (int64_t)nodes->len - 1))
            return nullptr;
        seats[i] = (Seat){(uint32_t)node, (uint64_t)cards};
    }
    return g_steal_pointer(&seats);
}

/* ---- Lines. Each is false if one makes no sense, with an error if there is more to say. ---- */

static bool read_prerequisite(const json_t *object, const Submission *child, Prerequisite *after,
                              GPtrArray *owned)
{
    int64_t kind = integer_at(object, "kind"), state = integer_at(object, "state");
    *after = (Prerequisite){.on.kind = (DependencyKind)kind, .outcome = (JobState)state};
    const json_t *elements = json_object_get(object, "elements");
    size_t count = 0;
    uint8_t *states = elements ? (uint8_t *)bytes_from_json(elements, &count, nullptr) : nullptr;
    g_ptr_array_add(owned, states);
    after->element_outcomes = states;
    for (size_t i = 0; states && i < count; i++)
        state = MAX(state, states[i]);
    return job_at(object, &after->on.parent) && after->on.parent.id < child->id &&
           is_within(kind, 0, child->array.count > 0 ? AFTER_EACH : AFTER_FAILURE) &&
           is_within(state, 0, JOB_STATE_COUNT - 1) &&
           (!states || count == (size_t)child->array.count);
}

static bool read_array(json_t *list, ArrayRange *range)
{
    json_int_t first = 0;
    bool is_sound =
        !list || (json_unpack(list, "[Iiii]", &first, &range->step, &range->count,
                              &range->max_running) == 0 &&
                  is_within(first, 0, INT64_MAX / 2) && range->step > 0 &&
                  is_within(range->count, 1, ARRAY_COUNT_MAX) && range->max_running >= ARRAY_CHAIN);
    range->first = first;
    return is_sound;
}

static bool replay_submit(Engine *engine, const Event *event, const Shape *shape)
{
    RetryRules retry = {};
    uint64_t *codes = retry.exit_codes;
    json_unpack(json_object_get(event->line, "retry"), "[iiIIII]", &retry.retries, &retry.states,
                &codes[0], &codes[1], &codes[2], &codes[3]);
    const json_t *list = json_object_get(event->line, "after");
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    g_autofree Prerequisite *after = g_new(Prerequisite, json_array_size(list));
    Submission it = {
        .id = event->input.ref.id,
        .shape = shape,
        .held = integer_at(event->line, "held"),
        .submitted = integer_at(event->line, "submitted"),
        .not_before = event->input.time,
        .retry = &retry,
        .retries_used = (int32_t)event->input.number,
        .after = after,
        .after_count = json_array_size(list),
    };
    bool is_sound = it.id != 0 && event->input.ref.index == NO_INDEX && !event->is_known &&
                    is_time(it.submitted) &&
                    read_array(json_object_get(event->line, "array"), &it.array);
    for (size_t i = 0; is_sound && i < it.after_count; i++)
        is_sound = read_prerequisite(json_array_get(list, i), &it, &after[i], owned);
    if (is_sound)
        engine_submit(engine, &it);
    return is_sound;
}

static bool replay_with_shape(Engine *engine, const Event *event, GError **error)
{
    const Input *it = &event->input;
    g_autoptr(Request) request = read_shape(event->line, error);
    if (!request)
        return false;
    if (it->kind == INPUT_SUBMIT)
        return replay_submit(engine, event, &request->shape);
    if (it->kind == INPUT_EDIT)
        engine_edit(engine, it->ref, &request->shape, it->time, it->force, nullptr);
    else
        engine_restore_run_time(engine, &request->shape, it->time);
    return true;
}

static bool replay_reserve(Engine *engine, const Event *event)
{
    const json_t *object = json_object_get(event->line, "reservation");
    g_autoptr(Reservation) it = g_new(Reservation, 1);
    *it = (Reservation){
        .name = text_at(object, "name"),
        .start = integer_at(object, "start"),
        .end = integer_at(object, "end"),
        .nodes = read_names(json_object_get(object, "nodes")),
        .users = read_names(json_object_get(object, "users")),
        .cpus = CLAMP(integer_at(object, "cpus"), 0, CPUS_MAX),
        .mem = CLAMP(integer_at(object, "mem"), 0, BYTES_MAX),
        .gpus = (int32_t)CLAMP(integer_at(object, "gpus"), 0, INT32_MAX),
    };
    if (!it->name || !is_time(it->start) || !is_within(it->end, 0, 2 * TIME_MAX))
        return false;
    engine_reserve(engine, it, event->input.force, nullptr);
    return true;
}

static bool replay_booking(Engine *engine, const Event *event)
{
    const Input *it = &event->input;
    g_autofree Seat *seats = read_seats(engine, event);
    if (it->kind == INPUT_RESTORE_PROMISE) {
        engine_restore_promise(
            engine, it->ref,
            &(Promise){it->number, integer_at(event->line, "promised"), it->time, seats});
        return true;
    }
    int flags[4];
    if (!seats || event->status.state > JOB_QUEUED || event->status.counts ||
        event->status.has_promise ||
        json_unpack(json_object_get(event->line, "flags"), "[iiii]", &flags[0], &flags[1],
                    &flags[2], &flags[3]) < 0)
        return false;
    engine_restore_running(engine, it->ref,
                           &(Running){it->time, seats, flags[0], flags[1], flags[2], flags[3],
                                      integer_at(event->line, "killed_at")});
    return true;
}

static bool replay_for_job(Engine *engine, const Event *event)
{
    const Input *it = &event->input;
    bool is_running = event->is_known && event->status.seats && !event->status.counts;
    if (it->kind == INPUT_END && is_running && job_state_is_final(it->state))
        engine_end(engine, it->ref, it->state, (int)it->number);
    else if (it->kind == INPUT_REQUEUE && is_running)
        engine_requeue(engine, it->ref);
    else if (it->kind == INPUT_WITHDRAW && !is_running)
        engine_withdraw(engine, it->ref.id);
    else if (it->kind == INPUT_RESTORE_ELEMENT && !is_running && it->ref.index != NO_INDEX)
        engine_restore_element(engine, it->ref, it->state, (int32_t)it->number);
    else if (it->kind == INPUT_PROGRESS)
        engine_progress(engine, it->ref, it->amount, nullptr);
    else if (it->kind == INPUT_CANCEL)
        engine_cancel(engine, it->ref, nullptr);
    else if (it->kind == INPUT_HOLD)
        engine_hold(engine, it->ref, nullptr);
    else if (it->kind == INPUT_RELEASE)
        engine_release(engine, it->ref, nullptr);
    else if (it->kind == INPUT_RERUN_ELEMENT)
        engine_rerun_element(engine, it->ref, nullptr);
    else
        return false;
    return true;
}

static bool replay_for_site(Engine *engine, const Event *event)
{
    const Input *it = &event->input;
    g_autofree char *name = text_at(event->line, "name");
    bool is_node = is_within(it->number, 0, (int64_t)engine_settings(engine)->nodes->len - 1);
    if (it->kind == INPUT_ADVANCE)
        engine_advance(engine, it->time);
    else if (it->kind == INPUT_DRAIN && is_node)
        engine_drain(engine, (uint32_t)it->number, it->force, nullptr);
    else if (it->kind == INPUT_RESUME && is_node)
        engine_resume(engine, (uint32_t)it->number);
    else if (it->kind == INPUT_UNRESERVE && name)
        engine_unreserve(engine, name, nullptr);
    else if (it->kind == INPUT_RESTORE_USAGE && name)
        engine_restore_usage(engine, name, it->amount, it->time);
    else if (it->kind == INPUT_REPORT_REBOOKINGS)
        engine_report_rebookings(engine);
    else
        return false;
    return true;
}

static void hear_answer(void *data, const Engine *engine, const Input *input)
{
    Replayer *replayer = data;
    if (input->kind == INPUT_PASS || input->kind == INPUT_ACTION)
        replayer->answer = journal_line(engine, input);
}

static bool replay_settings(Replayer *replayer, const Event *event, GError **error)
{
    g_autoptr(Settings) settings = read_settings(event->line, error);
    if (!settings || (event->input.kind == INPUT_NEW) != (replayer->engine == nullptr))
        return false;
    if (replayer->engine) {
        engine_configure(replayer->engine, settings, event->input.force, nullptr);
        return true;
    }
    replayer->began = event->input.time;
    replayer->engine = engine_new(settings, event->input.time);
    engine_set_witness(replayer->engine, hear_answer, replayer);
    return true;
}

static bool replay_decision(Replayer *replayer, const Event *event, GError **error)
{
    Action action = {.kind = ACTION_KILL};
    if (event->input.kind == INPUT_PASS)
        engine_pass(replayer->engine);
    else
        engine_next_action(replayer->engine, &action);
    g_autoptr(json_t) answer = g_steal_pointer(&replayer->answer);
    replayer->untaken =
        event->input.kind == INPUT_PASS ? event->input.number : replayer->untaken - 1;
    replayer->totals->passes += event->input.kind == INPUT_PASS;
    replayer->totals->decisions += event->input.kind == INPUT_ACTION;
    replayer->totals->starts += action.kind == ACTION_START;
    if (json_equal(answer, event->line))
        return true;
    g_autofree char *recorded = json_dumps(event->line, JSON_COMPACT);
    g_autofree char *replayed = answer ? json_dumps(answer, JSON_COMPACT) : nullptr;
    return fail(error, ROTA_ERROR_REFUSED,
                "the replay decides differently\n  recorded: %s\n  replayed: %s", recorded,
                replayed ? replayed : "nothing");
}

static bool replay_event(Replayer *replayer, const Event *event, GError **error)
{
    if (replayer->untaken > 0 && event->input.kind != INPUT_ACTION)
        return false;
    switch (event->input.kind) {
    case INPUT_NEW:
    case INPUT_CONFIGURE:
        return replay_settings(replayer, event, error);
    case INPUT_PASS:
    case INPUT_ACTION:
        return replay_decision(replayer, event, error);
    case INPUT_SUBMIT:
    case INPUT_EDIT:
    case INPUT_RESTORE_RUN_TIME:
        return replay_with_shape(replayer->engine, event, error);
    case INPUT_RESERVE:
        return replay_reserve(replayer->engine, event);
    case INPUT_RESTORE_RUNNING:
    case INPUT_RESTORE_PROMISE:
        return replay_booking(replayer->engine, event);
    default:
        return event->input.ref.id ? replay_for_job(replayer->engine, event)
                                   : replay_for_site(replayer->engine, event);
    }
}

static bool read_event(const Replayer *replayer, Event *event)
{
    const char *name = string_at(event->line, "event");
    int64_t state = integer_at(event->line, "state");
    Input *it = &event->input;
    *it = (Input){.time = integer_at(event->line, "time"),
                  .state = (JobState)state,
                  .number = integer_at(event->line, "number"),
                  .amount = json_number_value(json_object_get(event->line, "amount")),
                  .force = integer_at(event->line, "force")};
    while (it->kind < INPUT_KIND_COUNT && g_strcmp0(input_names[it->kind], name) != 0)
        it->kind++;
    if (!job_at(event->line, &it->ref))
        it->ref = JOB_REF(0);
    event->is_known = replayer->engine && engine_status(replayer->engine, it->ref, &event->status);
    return it->kind < INPUT_KIND_COUNT && is_within(state, 0, JOB_STATE_COUNT - 1) &&
           (is_time(it->time) || it->kind == INPUT_PASS ||
            (it->kind == INPUT_RESTORE_PROMISE && it->time == TIME_NEVER));
}

static bool replay_line(Replayer *replayer, json_t *line, GError **error)
{
    int64_t version = integer_at(line, "version");
    if (!replayer->engine && version == 0)
        return fail(
            error, ROTA_ERROR_INVALID,
            "this is not a record of a daemon's events; to replay a workload, use rota sim");
    if (!replayer->engine && version != JOURNAL_VERSION)
        return fail(error, ROTA_ERROR_REFUSED,
                    "this record is of version %" G_GINT64_FORMAT
                    ", and this rota reads version %d",
                    version, JOURNAL_VERSION);
    Event event = {.line = line};
    g_autoptr(GError) fault = nullptr;
    if (read_event(replayer, &event) && (replayer->engine || event.input.kind == INPUT_NEW) &&
        replay_event(replayer, &event, &fault))
        return true;
    if (fault)
        g_propagate_error(error, g_steal_pointer(&fault));
    else
        set_error(error, ROTA_ERROR_INVALID,
                  "this event cannot follow from those before it: the record has been changed");
    return false;
}

static bool replay_lines(Replayer *replayer, LineReader *reader, DecisionHandler *handler,
                         void *data, GError **error)
{
    JournalTotals *totals = replayer->totals;
    for (Line text; line_reader_next(reader, &text); totals->events++) {
        g_autoptr(GError) fault = nullptr;
        g_autoptr(json_t) line = json_line_parse(reader, &text, &fault);
        totals->was_cut = !line && replayer->engine && !line_reader_next(reader, &text);
        if (totals->was_cut)
            break;
        if (!line) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        if (!replay_line(replayer, line, error))
            return line_reader_blame(reader, error);
        totals->span = engine_now(replayer->engine) - replayer->began;
        if (handler && json_object_get(line, "action"))
            handler(data, engine_now(replayer->engine), line);
    }
    return line_reader_finish(reader, error) &&
           (replayer->engine ||
            fail(error, ROTA_ERROR_INVALID, "%s is empty", line_reader_name(reader)));
}

bool journal_replay(const char *path, DecisionHandler *handler, void *data, JournalTotals *totals,
                    GError **error)
{
    *totals = (JournalTotals){};
    g_autoptr(LineReader) reader = line_reader_open(path, error);
    Replayer replayer = {.totals = totals};
    bool is_same = reader && replay_lines(&replayer, reader, handler, data, error);
    engine_free(replayer.engine);
    return is_same;
}
