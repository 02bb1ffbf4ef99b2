#include "formats/request_json.h"

#include "base/text.h"
#include "expr/ad_names.h"
#include "model/request_fields.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>

static const char *const rlimit_names[RLIM_NLIMITS + 1] = {
    [RLIMIT_CPU] = "cpu",           [RLIMIT_FSIZE] = "fsize",
    [RLIMIT_DATA] = "data",         [RLIMIT_STACK] = "stack",
    [RLIMIT_CORE] = "core",         [RLIMIT_RSS] = "rss",
    [RLIMIT_NPROC] = "nproc",       [RLIMIT_NOFILE] = "nofile",
    [RLIMIT_MEMLOCK] = "memlock",   [RLIMIT_AS] = "as",
    [RLIMIT_LOCKS] = "locks",       [RLIMIT_SIGPENDING] = "sigpending",
    [RLIMIT_MSGQUEUE] = "msgqueue", [RLIMIT_NICE] = "nice",
    [RLIMIT_RTPRIO] = "rtprio",     [RLIMIT_RTTIME] = "rttime",
};

/* ---- Reading ---- */

static bool is_whole(const json_t *value)
{
    double number = json_number_value(value);
    return json_is_number(value) && number == floor(number) && fabs(number) < 0x1p53;
}

/* A whole number stands for its digits, as in ["sleep", 5] or "account": 1234. */
static char *scalar_text(const json_t *value, GError **error)
{
    if (is_whole(value))
        return g_strdup_printf("%" PRId64, (int64_t)json_number_value(value));
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return bytes_from_json(value, nullptr, error);
}

static bool read_text(Request *request, Field field, const json_t *value, Time now, GError **error)
{
    g_autofree char *text = scalar_text(value, error);
    return text && request_set(request, field, text, now, error);
}

static bool read_number(Request *request, Field field, const json_t *value, Time now,
                        GError **error)
{
    FieldKind kind = field_specs[field].kind;
    if (json_is_string(value))
        return read_text(request, field, value, now, error);
    if (kind == KIND_OCTAL)
        return fail(error, ROTA_ERROR_INVALID, "expected a string such as \"022\"");
    if (!json_is_number(value))
        return fail(error, ROTA_ERROR_INVALID, "expected a number");
    double number = json_number_value(value);
    if (kind == KIND_WHOLE && number != floor(number))
        return fail(error, ROTA_ERROR_INVALID, "%g is not a whole number", number);
    number = kind == KIND_DURATION || kind == KIND_INSTANT ? round(number * SECOND) : ceil(number);
    return field_set_number(request, field, (int64_t)CLAMP(number, -0x1p62, 0x1p62), error);
}

/* A list of items, or one item, or one string of items with commas between them. */
static bool read_list(Request *request, Field field, const json_t *value, Time now, GError **error)
{
    if (!json_is_array(value))
        return read_text(request, field, value, now, error);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!read_text(request, field, json_array_get(value, i), now, error))
            return false;
    return true;
}

static bool read_counters(Request *request, json_t *object, GError **error)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        g_autofree char *text = scalar_text(value, nullptr);
        int64_t amount;
        if (!text)
            return fail(error, ROTA_ERROR_INVALID, "expected a whole number for '%.100s'", name);
        if (!whole_parse(text, 0, COUNTER_AMOUNT_MAX, &amount, error) ||
            !request_set_counter(request, name, amount, error))
            return false;
    }
    return true;
}

/* As it would be typed after "NAME=". */
static char *attribute_text(const json_t *value, GError **error)
{
    if (json_is_string(value))
        return value_to_text(value_string(json_string_value(value)));
    if (json_is_number(value) || json_is_boolean(value))
        return json_dumps(value, JSON_ENCODE_ANY);
    const json_t *expression = json_object_get(value, "expression");
    g_autofree char *text = expression ? bytes_from_json(expression, nullptr, nullptr) : nullptr;
    if (text)
        return g_strconcat("(", text, ")", nullptr);
    set_error(error, ROTA_ERROR_INVALID,
              "expected a string, a number, true, false or {\"expression\": \"...\"}");
    return nullptr;
}

static bool read_attributes(Request *request, json_t *object, GError **error)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        g_autofree char *text = attribute_text(value, error);
        if (!text || !request_set_attribute(request, name, text, error)) {
            g_prefix_error(error, "'%.100s': ", name);
            return false;
        }
    }
    return true;
}

static char **read_strings(const json_t *list, GError **error)
{
    if (!json_is_array(list)) {
        set_error(error, ROTA_ERROR_INVALID, "expected a list of strings, one for each word");
        return nullptr;
    }
    g_auto(GStrv) strings = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++) {
        strings[i] = scalar_text(json_array_get(list, i), error);
        if (!strings[i]) {
            g_prefix_error(error, "item %zu: ", i + 1);
            return nullptr;
        }
    }
    return g_steal_pointer(&strings);
}

static char **read_variables(json_t *object, GError **error)
{
    g_auto(GStrv) variables = g_new0(char *, json_object_size(object) + 1);
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        g_autofree char *text = nullptr;
        if (!*name || strchr(name, '='))
            set_error(error, ROTA_ERROR_INVALID, "not the name of a variable");
        else
            text = scalar_text(value, error);
        if (!text) {
            g_prefix_error(error, "'%.100s': ", name);
            return nullptr;
        }
        variables[count++] = g_strconcat(name, "=", text, nullptr);
    }
    return g_steal_pointer(&variables);
}

static bool read_words(Request *request, Field field, const json_t *value, GError **error)
{
    g_auto(GStrv) words = read_strings(value, error);
    return words && request_set_words(request, field, (const char *const *)words, error);
}

/* {"NAME": "value"}, or ["NAME=value"], which can hold any environment that there is. */
static bool read_environment(Request *request, json_t *value, GError **error)
{
    g_auto(GStrv) variables =
        json_is_object(value) ? read_variables(value, error) : read_strings(value, error);
    return variables && request_set_environment(request, (const char *const *)variables, error);
}

static bool read_script(Request *request, const json_t *value, GError **error)
{
    size_t length;
    g_autofree char *text = bytes_from_json(value, &length, error);
    return text && request_set_script(request, text, length, error);
}

static bool read_rlimits(Request *request, json_t *object, GError **error)
{
    if (!json_is_object(object))
        return fail(error, ROTA_ERROR_INVALID, "expected an object such as {\"nofile\": 1024}");
    Rlimits rlimits = {};
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        size_t which = 0;
        while (rlimit_names[which] && !g_str_equal(rlimit_names[which], name))
            which++;
        if (!rlimit_names[which])
            return fail_unknown(error, "limit", name, rlimit_names);
        bool unlimited = g_strcmp0(json_string_value(value), "unlimited") == 0;
        if (!unlimited && !(json_is_integer(value) && json_integer_value(value) >= 0))
            return fail(error, ROTA_ERROR_INVALID, "'%s' must be a number or \"unlimited\"", name);
        rlimits.soft[which] = unlimited ? RLIM_INFINITY : (rlim_t)json_integer_value(value);
        rlimits.given |= 1U << which;
    }
    request_set_rlimits(request, &rlimits);
    return true;
}

static bool read_field(Request *request, Field field, json_t *value, Time now, GError **error)
{
    switch (field_specs[field].kind) {
    case KIND_FLAG:
        if (!json_is_boolean(value))
            return fail(error, ROTA_ERROR_INVALID, "expected true or false");
        return request_set(request, field, json_is_true(value) ? "true" : "false", now, error);
    case KIND_WHOLE:
    case KIND_SIZE:
    case KIND_DURATION:
    case KIND_INSTANT:
    case KIND_OCTAL:
        return read_number(request, field, value, now, error);
    case KIND_COUNTERS:
        return json_is_object(value) ? read_counters(request, value, error)
                                     : read_list(request, field, value, now, error);
    case KIND_ATTRIBUTES:
        return json_is_object(value) ? read_attributes(request, value, error)
                                     : read_list(request, field, value, now, error);
    case KIND_JOBS:
    case KIND_CAUSES:
        return read_list(request, field, value, now, error);
    case KIND_WORDS:
        return read_words(request, field, value, error);
    case KIND_SCRIPT:
        return read_script(request, value, error);
    case KIND_ENVIRONMENT:
        return read_environment(request, value, error);
    case KIND_RLIMITS:
        return read_rlimits(request, value, error);
    default:
        return read_text(request, field, value, now, error);
    }
}

/* FIELD_COUNT if there is none. */
static Field field_for_key(const char *key)
{
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (*field_specs[field].key == *key && g_str_equal(field_specs[field].key, key))
            return field;
    return g_str_equal(key, "attrs") ? FIELD_ATTR : FIELD_COUNT; /* as a node's are called */
}

static bool fail_unknown_key(const char *key, const char *const *other_keys, GError **error)
{
    if (g_str_equal(key, "user"))
        return fail(error, ROTA_ERROR_INVALID,
                    "a request cannot set 'user': a job belongs to whoever submits it");
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (Field field = 0; field < FIELD_COUNT; field++)
        g_ptr_array_add(known, (char *)field_key(field));
    for (size_t i = 0; other_keys && other_keys[i]; i++)
        g_ptr_array_add(known, (char *)other_keys[i]);
    g_ptr_array_add(known, nullptr);
    return fail_unknown(error, "key", key, (const char *const *)known->pdata);
}

static bool read_object(Request *request, json_t *object, const char *const *other_keys, Time now,
                        GError **error)
{
    if (!json_is_object(object))
        return fail(error, ROTA_ERROR_INVALID, "a request must be a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (other_keys && g_strv_contains(other_keys, key))
            continue;
        Field field = field_for_key(key);
        if (field == FIELD_COUNT)
            return fail_unknown_key(key, other_keys, error);
        if (!json_is_null(value) && !read_field(request, field, value, now, error)) {
            g_prefix_error(error, "'%s': ", key);
            return false;
        }
    }
    return true;
}

Request *request_from_json(const json_t *object, const char *const *other_keys, Time now,
                           GError **error)
{
    g_autoptr(Request) request = request_new();
    if (!read_object(request, (json_t *)object, other_keys, now, error))
        return nullptr;
    return g_steal_pointer(&request);
}

/* ---- Writing ---- */

static json_t *seconds_to_json(int64_t milliseconds)
{
    if (milliseconds == NO_LIMIT)
        return json_string("none");
    return milliseconds % SECOND == 0 ? json_integer(milliseconds / SECOND)
                                      : json_real((double)milliseconds / SECOND);
}

static json_t *strings_to_json(const char *const *strings)
{
    json_t *list = json_array();
    for (; *strings; strings++)
        json_array_append_new(list, text_to_json(*strings));
    return list;
}

static json_t *counters_to_json(const Shape *shape)
{
    json_t *object = json_object();
    for (int32_t i = 0; i < shape->counter_count; i++)
        json_object_set_new(object, shape->counters[i].name,
                            json_integer(shape->counters[i].amount));
    return object;
}

/* A plain value is spelt the same in both languages, if it has no escapes. */
static json_t *attributes_to_json(const char *attrs)
{
    json_t *object = json_object();
    g_autoptr(Ad) ad = ad_parse(attrs, nullptr);
    g_autofree const char **names = ad_names(ad);
    for (const char **name = names; *name; name++) {
        g_autofree char *text = expr_to_text(ad_lookup(ad, *name));
        g_autoptr(json_t) plain = strchr(text, '\\') || strchr("[{n", *text)
                                      ? nullptr
                                      : json_loads(text, JSON_DECODE_ANY, nullptr);
        json_object_set_new(object, *name,
                            plain ? g_steal_pointer(&plain)
                                  : json_pack("{so}", "expression", text_to_json(text)));
    }
    return object;
}

static json_t *array_to_json(const ArrayRange *range)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    g_string_printf(text, "%" PRId64 "-%" PRId64, range->first,
                    array_index_at(range, range->count - 1));
    if (range->step > 1)
        g_string_append_printf(text, ":%" PRId32, range->step);
    if (range->max_running > 0)
        g_string_append_printf(text, "%%%" PRId32, range->max_running);
    else if (range->max_running == ARRAY_CHAIN)
        g_string_append(text, "%chain");
    return json_string(text->str);
}

static json_t *jobs_to_json(const GArray *jobs)
{
    json_t *list = json_array();
    for (guint i = 0; i < jobs->len; i++)
        json_array_append_new(list, json_string(job_ref_text(g_array_index(jobs, JobRef, i)).text));
    return list;
}

static json_t *causes_to_json(const RetryRules *rules)
{
    json_t *list = json_array();
    for (int code = 0; code < 256; code++)
        if (rules->exit_codes[code / 64] >> code % 64 & 1)
            json_array_append_new(list, json_integer(code));
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (rules->states >> state & 1)
            json_array_append_new(list, json_string(job_state_name(state)));
    return list;
}

static json_t *signal_to_json(WarningSignal warning)
{
    const char *name = sigabbrev_np(warning.number);
    ShortText before = duration_text(warning.before);
    return name ? json_sprintf("%s@%s", name, before.text)
                : json_sprintf("%d@%s", warning.number, before.text);
}

static json_t *rlimits_to_json(const Rlimits *rlimits)
{
    json_t *object = json_object();
    for (size_t which = 0; rlimit_names[which]; which++) {
        rlim_t soft = rlimits->soft[which];
        if (rlimits->given >> which & 1)
            json_object_set_new(object, rlimit_names[which],
                                soft > INT64_MAX ? json_string("unlimited")
                                                 : json_integer((json_int_t)soft));
    }
    return object;
}

static json_t *field_to_json(const Request *request, Field field)
{
    switch (field_specs[field].kind) {
    case KIND_FLAG:
        return json_boolean(FIELD_MEMBER(bool, request, field));
    case KIND_WHOLE:
    case KIND_SIZE:
        return json_integer(field_number(request, field));
    case KIND_DURATION:
    case KIND_INSTANT:
        return seconds_to_json(field_number(request, field));
    case KIND_OCTAL:
        return json_sprintf("%03o", (unsigned)field_number(request, field));
    case KIND_WORD:
    case KIND_LABEL:
    case KIND_BYTES:
    case KIND_EXPRESSION:
        return text_to_json(FIELD_MEMBER(char *, request, field));
    case KIND_ATTRIBUTES:
        return attributes_to_json(request->shape.attrs);
    case KIND_COUNTERS:
        return counters_to_json(&request->shape);
    case KIND_ARRAY:
        return array_to_json(&request->array);
    case KIND_JOBS:
        return jobs_to_json(FIELD_MEMBER(GArray *, request, field));
    case KIND_CAUSES:
        return causes_to_json(&request->retry);
    case KIND_SIGNAL:
        return signal_to_json(request->signal);
    case KIND_WORDS:
        return strings_to_json(FIELD_MEMBER(const char **, request, field));
    case KIND_SCRIPT:
        return bytes_to_json(g_bytes_get_data(request->script, nullptr),
                             g_bytes_get_size(request->script));
    case KIND_ENVIRONMENT: {
        g_autofree const char **variables = environment_list(request->environment);
        return strings_to_json(variables);
    }
    case KIND_RLIMITS:
        return rlimits_to_json(request->rlimits);
    }
    g_assert_not_reached();
}

json_t *request_to_json(const Request *request, FieldSet fields)
{
    json_t *object = json_object();
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (fields & request->given & FIELD_BIT(field))
            json_object_set_new_nocheck(object, field_key(field), field_to_json(request, field));
    return object;
}

/* ---- JSON Lines ---- */

json_t *json_line_parse(const LineReader *reader, const Line *line, GError **error)
{
    json_error_t fault;
    g_autoptr(json_t) object = json_loadb(line->text, line->length, JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(object))
        return g_steal_pointer(&object);
    const char *cause = object                     ? "this is a list"
                        : strchr(line->text, '\r') ? "a line ends with a carriage return alone"
                        : json_error_code(&fault) == json_error_null_character
                            ? "a string may not hold a NUL"
                            : fault.text;
    set_error(error, ROTA_ERROR_INVALID, "%s:%zu:%d: %s; each line must be one JSON object",
              line_reader_name(reader), line->number, object ? 1 : MAX(fault.column, 1), cause);
    return nullptr;
}
