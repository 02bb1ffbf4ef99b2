#include "model/request_fields.h"

#include "base/text.h"
#include "model/ads.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#define AT(member) offsetof(Request, member), sizeof(((Request *)nullptr)->member)

const FieldSpec field_specs[FIELD_COUNT] = {
    [FIELD_CPUS] = {"cpus", "cpus", 'c', KIND_WHOLE, AT(shape.cpus), 1, CPUS_MAX, "N",
                    "Cpus on each node (default 1)"},
    [FIELD_MEM] = {"mem", "mem", 'm', KIND_SIZE, AT(shape.mem), 0, BYTES_MAX, "SIZE",
                   "Memory on each node, such as 4G"},
    [FIELD_GPUS] = {"gpus", "gpus", 'g', KIND_WHOLE, AT(shape.gpus), 0, GPUS_MAX, "N",
                    "GPUs on each node"},
    [FIELD_GPU_MEM] = {"gpu_mem", "gpu-mem", 0, KIND_SIZE, AT(shape.gpu_mem), 0, BYTES_MAX, "SIZE",
                       "Take only this much of each GPU's memory, and share the card"},
    [FIELD_NODES] = {"nodes", "nodes", 'N', KIND_WHOLE, AT(shape.nodes), 1, NODES_MAX, "N",
                     "Number of nodes (default 1)"},
    [FIELD_TIME] = {"time", "time", 't', KIND_DURATION, AT(shape.limit), 1, DURATION_MAX,
                    "DURATION", "Time limit, such as 90s, 1h30m or 01:30:00"},
    [FIELD_RESOURCE] = {"resource", "resource", 0, KIND_COUNTERS, AT(shape), 0, 0, "NAME=N",
                        "An amount of something that the site counts, such as licences"},
    [FIELD_QUEUE] = {"queue", "queue", 'q', KIND_WORD, AT(shape.queue), 1, WORD_LENGTH_MAX, "NAME",
                     "The queue (default: the first)"},
    [FIELD_ACCOUNT] = {"account", "account", 0, KIND_WORD, AT(shape.account), 1, WORD_LENGTH_MAX,
                       "NAME", "The account to charge"},
    [FIELD_RESERVATION] = {"reservation", "reservation", 0, KIND_WORD, AT(shape.reservation), 1,
                           WORD_LENGTH_MAX, "NAME", "Run inside this reservation"},
    [FIELD_REQUIRE] = {"require", "require", 0, KIND_EXPRESSION, AT(shape.require), 1, AD_TEXT_MAX,
                       "EXPR",
                       "Run only on nodes of which this is true, such as 'Arch == \"X86_64\"'"},
    [FIELD_RANK] = {"rank", "rank", 0, KIND_EXPRESSION, AT(shape.rank), 1, AD_TEXT_MAX, "EXPR",
                    "Prefer the nodes for which this is highest, such as Memory"},
    [FIELD_ATTR] = {"attr", "attr", 0, KIND_ATTRIBUTES, AT(shape.attrs), 0, 0, "NAME=VALUE",
                    "An attribute that nodes can require or rank by"},
    [FIELD_HOLDS] = {"holds", "holds", 0, KIND_SIZE, AT(shape.holds), 0, BYTES_MAX, "SIZE",
                     "Memory that an array keeps elsewhere until its last element ends"},
    [FIELD_DEADLINE] = {"deadline", "deadline", 0, KIND_INSTANT, AT(shape.deadline), 0, TIME_MAX,
                        "WHEN", "When it should have ended, such as 6h or '2027-03-01 08:00'"},
    [FIELD_PRIORITY] = {"priority", "priority", 'p', KIND_WHOLE, AT(shape.priority), -PRIORITY_MAX,
                        PRIORITY_MAX, "N", "Order among your own jobs; higher goes first"},
    [FIELD_NAME] = {"name", "name", 'J', KIND_LABEL, AT(name), 1, WORD_LENGTH_MAX, "NAME",
                    "A name to show in listings"},
    [FIELD_OUTPUT] = {"output", "output", 'o', KIND_BYTES, AT(output), 1, PATH_LENGTH_MAX, "PATH",
                      "The file for output (default rota-ID.out)"},
    [FIELD_ERROR] = {"error", "error", 'e', KIND_BYTES, AT(error), 1, PATH_LENGTH_MAX, "PATH",
                     "The file for errors (default: with the output)"},
    [FIELD_DIRECTORY] = {"directory", "directory", 'D', KIND_BYTES, AT(directory), 1,
                         PATH_LENGTH_MAX, "DIR", "Where the job runs (default: here)"},
    [FIELD_SHELL] = {"shell", "shell", 0, KIND_FLAG, AT(shell), 0, 0, nullptr,
                     "Give the command to sh -c"},
    [FIELD_IMAGE] = {"image", "image", 0, KIND_BYTES, AT(image), 1, PATH_LENGTH_MAX, "DIR",
                     "Run with this folder as the root file system"},
    [FIELD_ARRAY] = {"array", "array", 0, KIND_ARRAY, AT(array), 0, 0, "RANGE",
                     "One job for each index: 1-100, or 1-100%10 for ten at a time"},
    [FIELD_AFTER] = {"after", "after", 0, KIND_JOBS, AT(after[AFTER_SUCCESS]), 0, 0, "IDS",
                     "Start once these jobs have succeeded"},
    [FIELD_AFTER_ANY] = {"after_any", "after-any", 0, KIND_JOBS, AT(after[AFTER_ANY]), 0, 0, "IDS",
                         "Start once these jobs have ended in any way"},
    [FIELD_AFTER_FAIL] = {"after_fail", "after-fail", 0, KIND_JOBS, AT(after[AFTER_FAILURE]), 0, 0,
                          "IDS", "Start once these jobs have failed"},
    [FIELD_AFTER_EACH] = {"after_each", "after-each", 0, KIND_JOBS, AT(after[AFTER_EACH]), 0, 0,
                          "IDS", "Start each element once that of these arrays has succeeded"},
    [FIELD_BEGIN] = {"begin", "begin", 0, KIND_INSTANT, AT(not_before), 0, TIME_MAX, "WHEN",
                     "Start no sooner than this, such as +2h or '2027-03-01 08:00'"},
    [FIELD_HOLD] = {"hold", "hold", 0, KIND_FLAG, AT(hold), 0, 0, nullptr, "Wait until released"},
    [FIELD_RETRIES] = {"retries", "retries", 0, KIND_WHOLE, AT(retry.retries), 0, RETRIES_MAX, "N",
                       "Try again up to N times after a failure"},
    [FIELD_RETRY_ON] = {"retry_on", "retry-on", 0, KIND_CAUSES, AT(retry), 0, 0, "CAUSES",
                        "Retry only on these exit codes or states, such as 75,100-110,lost"},
    [FIELD_SIGNAL] = {"signal", "signal", 0, KIND_SIGNAL, AT(signal), 0, 0, "SIG@DURATION",
                      "Send a signal this long before the time limit, such as USR1@2m"},
    [FIELD_ON_END] = {"on_end", "on-end", 0, KIND_BYTES, AT(on_end), 1, PATH_LENGTH_MAX, "COMMAND",
                      "A shell command to run when the job has ended"},
    [FIELD_KEY] = {"key", "key", 0, KIND_WORD, AT(key), 1, WORD_LENGTH_MAX, "KEY",
                   "Sending the same key again gives the first job, not a second"},
    [FIELD_COMMAND] = {.key = "command", .kind = KIND_WORDS, AT(command)},
    [FIELD_SCRIPT] = {.key = "script", .kind = KIND_SCRIPT, AT(script)},
    [FIELD_ARGUMENTS] = {.key = "arguments", .kind = KIND_WORDS, AT(arguments)},
    [FIELD_PROLOGUE] = {.key = "prologue", .kind = KIND_BYTES, AT(prologue), 1, PROLOGUE_SIZE_MAX},
    [FIELD_ENVIRONMENT] = {.key = "environment", .kind = KIND_ENVIRONMENT, AT(environment)},
    [FIELD_VARIABLES] = {.key = "variables", .kind = KIND_WORDS, AT(variables)},
    [FIELD_ORIGIN] = {.key = "origin", .kind = KIND_BYTES, AT(origin), 1, ORIGIN_SIZE_MAX},
    [FIELD_UMASK] = {.key = "umask", .kind = KIND_OCTAL, AT(umask), 0, 0777},
    [FIELD_RLIMITS] = {.key = "rlimits", .kind = KIND_RLIMITS, AT(rlimits)},
    [FIELD_SUBMITTED_FROM] = {.key = "submitted_from",
                              .kind = KIND_WHOLE,
                              AT(shape.submitted_from),
                              1,
                              INT64_C(1) << 50},
};

const char *field_option(Field field)
{
    return field_specs[field].option;
}

const char *field_key(Field field)
{
    return field_specs[field].key;
}

bool field_for_option(const char *word, Field *field, GError **error)
{
    bool is_long = g_str_has_prefix(word, "--");
    const char *name = word + (is_long ? 2 : 1);
    const char *options[FIELD_COUNT + 1] = {nullptr};
    for (*field = 0; field_specs[*field].option; ++*field) {
        const FieldSpec *spec = &field_specs[*field];
        if (is_long ? g_str_equal(name, spec->option) : *name && !name[1] && *name == spec->letter)
            return true;
        options[*field] = spec->option;
    }
    const char *closest = text_closest(name, options);
    if (closest)
        return fail(error, ROTA_ERROR_INVALID, "unknown option '%.100s': did you mean '--%s'?",
                    word, closest);
    return fail(error, ROTA_ERROR_INVALID, "unknown option '%.100s': see 'rota submit --help'",
                word);
}

/* ---- Numbers ---- */

int64_t field_number(const Request *request, Field field)
{
    return field_specs[field].size == sizeof(int32_t) ? FIELD_MEMBER(int32_t, request, field)
                                                      : FIELD_MEMBER(int64_t, request, field);
}

static ShortText number_text(FieldKind kind, int64_t number)
{
    if (kind == KIND_SIZE)
        return size_text(number);
    if (kind == KIND_DURATION)
        return duration_text(number);
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%" PRId64,
               kind == KIND_INSTANT ? number / SECOND : number);
    return out;
}

bool field_set_number(Request *request, Field field, int64_t number, GError **error)
{
    const FieldSpec *spec = &field_specs[field];
    bool unlimited = spec->kind == KIND_DURATION && number == NO_LIMIT;
    if (!unlimited && (number < spec->least || number > spec->most))
        return fail(error, ROTA_ERROR_INVALID, "it must be from %s to %s",
                    number_text(spec->kind, spec->least).text,
                    number_text(spec->kind, spec->most).text);
    if (spec->size == sizeof(int32_t))
        FIELD_MEMBER(int32_t, request, field) = (int32_t)number;
    else
        FIELD_MEMBER(int64_t, request, field) = number;
    request->given |= FIELD_BIT(field);
    return true;
}

bool whole_parse(const char *text, int64_t least, int64_t most, int64_t *number, GError **error)
{
    return g_ascii_string_to_signed(text, 10, least, most, number, nullptr) ||
           fail(error, ROTA_ERROR_INVALID,
                "'%.100s' is not a whole number from %" PRId64 " to %" PRId64, text, least, most);
}

static bool parse_instant(const FieldSpec *spec, const char *text, Time now, Time *instant,
                          GError **error)
{
    bool is_deadline = spec == &field_specs[FIELD_DEADLINE];
    *instant = 0;
    if (is_deadline && g_ascii_strcasecmp(text, "none") == 0)
        return true;
    if (is_deadline && duration_parse(text, instant, nullptr)) {
        *instant += now;
        return true;
    }
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    return instant_parse(text, now, zone, instant, error);
}

static bool parse_number(const FieldSpec *spec, const char *text, Time now, int64_t *number,
                         GError **error)
{
    switch (spec->kind) {
    case KIND_SIZE:
        return size_parse(text, number, error);
    case KIND_DURATION:
        *number = NO_LIMIT;
        return g_ascii_strcasecmp(text, "none") == 0 || duration_parse(text, number, error);
    case KIND_INSTANT:
        return parse_instant(spec, text, now, number, error);
    case KIND_OCTAL:
        return g_ascii_string_to_signed(text, 8, spec->least, spec->most, number, nullptr) ||
               fail(error, ROTA_ERROR_INVALID, "'%.100s' is not a mask such as 022", text);
    default:
        return whole_parse(text, spec->least, spec->most, number, error);
    }
}

/* ---- Texts ---- */

static bool length_check(const char *text, int64_t most, GError **error)
{
    if (!*text)
        return fail(error, ROTA_ERROR_INVALID, "it may not be empty");
    return (int64_t)strlen(text) <= most ||
           fail(error, ROTA_ERROR_REFUSED, "it has %zu bytes, and the most is %" PRId64,
                strlen(text), most);
}

bool word_check(const char *word, GError **error)
{
    if (!length_check(word, WORD_LENGTH_MAX, error))
        return false;
    g_autofree char *printable = text_printable(word);
    return g_str_equal(word, printable) ||
           fail(error, ROTA_ERROR_INVALID, "'%s' holds a control character or is not UTF-8",
                printable);
}

static bool set_text(Request *request, Field field, const char *text, GError **error)
{
    const FieldSpec *spec = &field_specs[field];
    g_autofree char *copy = spec->kind == KIND_LABEL ? g_utf8_make_valid(text, -1) : g_strdup(text);
    if (spec->kind == KIND_WORD ? !word_check(copy, error) : !length_check(copy, spec->most, error))
        return false;
    g_free(FIELD_MEMBER(char *, request, field));
    FIELD_MEMBER(char *, request, field) = g_steal_pointer(&copy);
    return true;
}

static bool set_attribute(Request *request, const char *text, GError **error)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return fail(error, ROTA_ERROR_INVALID, "'%.100s' has no value: write %.100s=true", text,
                    text);
    g_autofree char *name = g_strstrip(g_strndup(text, (size_t)(equals - text)));
    g_autofree char *value = g_strstrip(g_strdup(equals + 1));
    return request_set_attribute(request, name, value, error);
}

/* ---- Lists, whose items are separated by commas ---- */

static bool add_counter(Request *request, Field, char *item, GError **error)
{
    char *equals = strchr(item, '=');
    if (!equals)
        return fail(error, ROTA_ERROR_INVALID, "'%.100s' has no amount: write %.100s=1", item,
                    item);
    *equals = '\0';
    int64_t amount;
    return whole_parse(equals + 1, 0, COUNTER_AMOUNT_MAX, &amount, error) &&
           request_set_counter(request, item, amount, error);
}

static bool add_parent(Request *request, Field field, char *item, GError **error)
{
    JobRef parent;
    if (!job_ref_parse(item, &parent, error))
        return false;
    if (field == FIELD_AFTER_EACH && parent.index != NO_INDEX)
        return fail(error, ROTA_ERROR_INVALID, "'%s' is one element: name the whole array", item);
    GArray **parents = &FIELD_MEMBER(GArray *, request, field);
    if (!*parents)
        *parents = g_array_new(FALSE, FALSE, sizeof(JobRef));
    if ((*parents)->len == DEPENDENCIES_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the most is %d jobs", DEPENDENCIES_MAX);
    g_array_append_val(*parents, parent);
    return true;
}

static bool add_exit_codes(RetryRules *rules, char *range, GError **error)
{
    char *dash = strchr(range, '-');
    if (dash)
        *dash = '\0';
    int64_t first, last;
    if (!whole_parse(range, 1, 255, &first, error) ||
        !whole_parse(dash ? dash + 1 : range, first, 255, &last, error))
        return false;
    for (int64_t code = first; code <= last; code++)
        rules->exit_codes[code / 64] |= UINT64_C(1) << code % 64;
    return true;
}

static bool add_cause(Request *request, Field, char *item, GError **error)
{
    if (g_ascii_isdigit(*item))
        return add_exit_codes(&request->retry, item, error);
    const char *causes[JOB_STATE_COUNT + 1] = {nullptr};
    size_t count = 0;
    for (JobState state = JOB_SUCCEEDED; state < JOB_STATE_COUNT; state++) {
        if (!dependency_met(AFTER_FAILURE, state))
            continue;
        causes[count++] = job_state_name(state);
        if (g_ascii_strcasecmp(item, job_state_name(state)) == 0) {
            request->retry.states |= 1U << state;
            return true;
        }
    }
    return fail_unknown(error, "cause", item, causes);
}

static bool add_each(Request *request, Field field, const char *text,
                     bool (*add)(Request *, Field, char *, GError **), GError **error)
{
    g_autofree char *copy = g_strdup(text);
    for (char *rest = copy; rest;)
        if (!add(request, field, g_strstrip(strsep(&rest, ",")), error))
            return false;
    return true;
}

/* ---- The rest ---- */

static bool set_flag(bool *flag, const char *text, GError **error)
{
    *flag = g_ascii_strcasecmp(text, "true") == 0;
    return *flag || g_ascii_strcasecmp(text, "false") == 0 ||
           fail(error, ROTA_ERROR_INVALID, "'%.100s' is neither true nor false", text);
}

static int signal_number(const char *name)
{
    int64_t number;
    if (whole_parse(name, 1, NSIG - 1, &number, nullptr))
        return (int)number;
    name += g_ascii_strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    for (int known = 1; known < NSIG; known++)
        if (sigabbrev_np(known) && g_ascii_strcasecmp(name, sigabbrev_np(known)) == 0)
            return known;
    return 0;
}

static bool set_signal(WarningSignal *warning, const char *text, GError **error)
{
    const char *at = strchr(text, '@');
    g_autofree char *name = at ? g_strndup(text, (size_t)(at - text)) : nullptr;
    WarningSignal parsed = {.number = name ? signal_number(name) : 0};
    if (parsed.number == 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.100s' is not a signal and a time before the limit, such as USR1@2m", text);
    if (parsed.number == SIGKILL || parsed.number == SIGSTOP)
        return fail(error, ROTA_ERROR_INVALID, "no program can catch %s: try USR1 or TERM", name);
    if (!duration_parse(at + 1, &parsed.before, error))
        return false;
    *warning = parsed;
    return true;
}

static bool parse_field(Request *request, Field field, const char *text, Time now, GError **error)
{
    int64_t number;
    switch (field_specs[field].kind) {
    case KIND_FLAG:
        return set_flag(&FIELD_MEMBER(bool, request, field), text, error);
    case KIND_WHOLE:
    case KIND_SIZE:
    case KIND_DURATION:
    case KIND_INSTANT:
    case KIND_OCTAL:
        return parse_number(&field_specs[field], text, now, &number, error) &&
               field_set_number(request, field, number, error);
    case KIND_WORD:
    case KIND_LABEL:
    case KIND_BYTES:
        return set_text(request, field, text, error);
    case KIND_EXPRESSION:
        return ads_check_expression(text, error) && set_text(request, field, text, error);
    case KIND_ATTRIBUTES:
        return set_attribute(request, text, error);
    case KIND_COUNTERS:
        return add_each(request, field, text, add_counter, error);
    case KIND_JOBS:
        return add_each(request, field, text, add_parent, error);
    case KIND_CAUSES:
        return add_each(request, field, text, add_cause, error);
    case KIND_ARRAY:
        return array_range_parse(text, &request->array, error);
    case KIND_SIGNAL:
        return set_signal(&request->signal, text, error);
    default:
        g_assert_not_reached();
    }
}

bool request_set(Request *request, Field field, const char *text, Time now, GError **error)
{
    if (!parse_field(request, field, text, now, error))
        return false;
    request->given |= FIELD_BIT(field);
    return true;
}
