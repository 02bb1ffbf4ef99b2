#include "model/request.h"

#include "expr/ad_names.h"
#include "model/ads.h"
#include "model/request_fields.h"

#include <string.h>

Request *request_new()
{
    Request blank = {.shape = SHAPE_DEFAULT, .umask = 022};
    return g_memdup2(&blank, sizeof blank);
}

static void clear_counters(Shape *shape)
{
    for (int32_t i = 0; i < shape->counter_count; i++)
        g_free((char *)shape->counters[i].name);
    g_free((Counter *)shape->counters);
    shape->counters = nullptr;
    shape->counter_count = 0;
}

void request_unset(Request *request, Field field)
{
    switch (field_specs[field].kind) {
    case KIND_WORD:
    case KIND_LABEL:
    case KIND_BYTES:
    case KIND_EXPRESSION:
    case KIND_ATTRIBUTES:
        g_clear_pointer(&FIELD_MEMBER(char *, request, field), g_free);
        break;
    case KIND_RLIMITS:
        g_clear_pointer(&request->rlimits, g_free);
        break;
    case KIND_WORDS:
        g_clear_pointer(&FIELD_MEMBER(char **, request, field), g_strfreev);
        break;
    case KIND_SCRIPT:
    case KIND_ENVIRONMENT:
        g_clear_pointer(&FIELD_MEMBER(GBytes *, request, field), g_bytes_unref);
        break;
    case KIND_JOBS:
        g_clear_pointer(&FIELD_MEMBER(GArray *, request, field), g_array_unref);
        break;
    case KIND_COUNTERS:
        clear_counters(&request->shape);
        break;
    default:
        break;
    }
    request->given &= ~FIELD_BIT(field);
}

void request_free(Request *request)
{
    if (!request)
        return;
    for (Field field = 0; field < FIELD_COUNT; field++)
        request_unset(request, field);
    g_free((char *)request->shape.user);
    g_free(request);
}

/* Keeps the list sorted by name. */
static void put_counter(Shape *shape, const char *name, int64_t amount)
{
    Counter *counters = (Counter *)shape->counters;
    int32_t place = 0;
    while (place < shape->counter_count && strcmp(counters[place].name, name) < 0)
        place++;
    if (place == shape->counter_count || !g_str_equal(counters[place].name, name)) {
        shape->counters = counters = g_renew(Counter, counters, shape->counter_count + 1);
        memmove(&counters[place + 1], &counters[place],
                (size_t)(shape->counter_count++ - place) * sizeof(Counter));
        counters[place].name = g_strdup(name);
    }
    counters[place].amount = amount;
}

bool request_set_counter(Request *request, const char *name, int64_t amount, GError **error)
{
    if (!word_check(name, error))
        return false;
    put_counter(&request->shape, name, amount);
    request->given |= FIELD_BIT(FIELD_RESOURCE);
    return request->shape.counter_count <= COUNTERS_MAX ||
           fail(error, ROTA_ERROR_REFUSED, "the most is %d kinds of resource", COUNTERS_MAX);
}

static size_t count_attributes(const char *attrs)
{
    g_autoptr(Ad) ad = ad_parse(attrs, nullptr);
    g_autofree const char **names = ad_names(ad);
    return g_strv_length((char **)names);
}

static bool attributes_check(const char *attrs, GError **error)
{
    return !attrs || (strlen(attrs) <= AD_TEXT_MAX && count_attributes(attrs) <= ATTRIBUTES_MAX) ||
           fail(error, ROTA_ERROR_REFUSED, "the most is %d attributes, of %s together",
                ATTRIBUTES_MAX, size_text(AD_TEXT_MAX).text);
}

bool request_set_attribute(Request *request, const char *name, const char *value, GError **error)
{
    g_autofree char *attrs = ads_add_attribute(request->shape.attrs, name, value, error);
    if (!attrs || !attributes_check(attrs, error))
        return false;
    g_free((char *)request->shape.attrs);
    request->shape.attrs = g_steal_pointer(&attrs);
    request->given |= FIELD_BIT(FIELD_ATTR);
    return true;
}

/* Layers can add up to too much, which request_check_shape() refuses. */
static void lay_attributes_over(Shape *shape, const char *attrs)
{
    g_autofree char *before = (char *)shape->attrs;
    if (!before) {
        shape->attrs = g_strdup(attrs);
        return;
    }
    g_autoptr(Ad) ad = ad_parse(before, nullptr);
    g_autoptr(Ad) layer = ad_parse(attrs, nullptr);
    g_autofree const char **names = ad_names(layer);
    for (const char **name = names; *name; name++) {
        g_autofree char *text = expr_to_text(ad_lookup(layer, *name));
        ad_set_expression(ad, *name, text, nullptr, nullptr);
    }
    shape->attrs = ad_to_text(ad);
}

static void copy_field(Request *to, const Request *from, Field field)
{
    const FieldSpec *spec = &field_specs[field];
    if (spec->kind != KIND_COUNTERS && spec->kind != KIND_ATTRIBUTES)
        request_unset(to, field);
    switch (spec->kind) {
    case KIND_WORD:
    case KIND_LABEL:
    case KIND_BYTES:
    case KIND_EXPRESSION:
        FIELD_MEMBER(char *, to, field) = g_strdup(FIELD_MEMBER(char *, from, field));
        break;
    case KIND_ATTRIBUTES:
        lay_attributes_over(&to->shape, from->shape.attrs);
        break;
    case KIND_RLIMITS:
        request_set_rlimits(to, from->rlimits);
        break;
    case KIND_WORDS:
        FIELD_MEMBER(char **, to, field) = g_strdupv(FIELD_MEMBER(char **, from, field));
        break;
    case KIND_SCRIPT:
    case KIND_ENVIRONMENT:
        FIELD_MEMBER(GBytes *, to, field) = g_bytes_ref(FIELD_MEMBER(GBytes *, from, field));
        break;
    case KIND_JOBS:
        FIELD_MEMBER(GArray *, to, field) = g_array_copy(FIELD_MEMBER(GArray *, from, field));
        break;
    case KIND_COUNTERS:
        for (int32_t i = 0; i < from->shape.counter_count; i++)
            put_counter(&to->shape, from->shape.counters[i].name, from->shape.counters[i].amount);
        break;
    case KIND_CAUSES:
        to->retry.states = from->retry.states;
        memcpy(to->retry.exit_codes, from->retry.exit_codes, sizeof to->retry.exit_codes);
        break;
    default:
        memcpy((char *)to + spec->offset, (const char *)from + spec->offset, spec->size);
    }
    to->given |= FIELD_BIT(field);
}

void request_override(Request *request, const Request *changes)
{
    if (request_has(changes, FIELD_COMMAND)) {
        request_unset(request, FIELD_SCRIPT);
        request_unset(request, FIELD_ARGUMENTS);
    }
    if (request_has(changes, FIELD_SCRIPT))
        request_unset(request, FIELD_COMMAND);
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (request_has(changes, field))
            copy_field(request, changes, field);
}

Request *request_copy(const Request *request)
{
    Request *copy = request_new();
    request_override(copy, request);
    request_set_user(copy, request->shape.user);
    return copy;
}

static bool holds_default(const Request *request, const Request *blank, Field field)
{
    const FieldSpec *spec = &field_specs[field];
    if (spec->kind == KIND_COUNTERS)
        return request->shape.counter_count == 0;
    return memcmp((const char *)request + spec->offset, (const char *)blank + spec->offset,
                  spec->size) == 0;
}

void request_set_shape(Request *request, const Shape *shape)
{
    /* `shape` may borrow from the request, so the new fields are copied before the old go. */
    const Request blank = {.shape = SHAPE_DEFAULT}, source = {.shape = *shape};
    Request fresh = blank;
    for (Field field = 0; FIELD_BIT(field) & FIELDS_SHAPE; field++)
        if (!holds_default(&source, &blank, field))
            copy_field(&fresh, &source, field);
    for (Field field = 0; FIELD_BIT(field) & FIELDS_SHAPE; field++)
        request_unset(request, field);
    fresh.shape.user = request->shape.user;
    fresh.shape.submitted_from = request->shape.submitted_from;
    request->shape = fresh.shape;
    request->given |= fresh.given;
}

void request_set_user(Request *request, const char *user)
{
    char *copy = g_strdup(user);
    g_free((char *)request->shape.user);
    request->shape.user = copy;
}

static bool size_check(const char *what, size_t size, size_t most, GError **error)
{
    return size <= most || fail(error, ROTA_ERROR_REFUSED, "%s has %zu bytes, and the most is %s",
                                what, size, size_text((int64_t)most).text);
}

bool request_set_words(Request *request, Field field, const char *const *words, GError **error)
{
    size_t size = 0;
    for (size_t i = 0; words[i]; i++)
        size += strlen(words[i]) + 1;
    if (!size_check(field == FIELD_VARIABLES ? "'variables'" : "the command line", size,
                    COMMAND_SIZE_MAX, error))
        return false;
    char **copy = g_strdupv((char **)words);
    request_unset(request, field);
    FIELD_MEMBER(char **, request, field) = copy;
    request->given |= FIELD_BIT(field);
    return true;
}

bool request_set_script(Request *request, const char *text, size_t length, GError **error)
{
    if (!size_check("the script", length, SCRIPT_SIZE_MAX, error))
        return false;
    request_unset(request, FIELD_SCRIPT);
    request->script = g_bytes_new(text, length);
    request->given |= FIELD_BIT(FIELD_SCRIPT);
    return true;
}

bool request_set_environment(Request *request, const char *const *variables, GError **error)
{
    g_autoptr(GString) block = g_string_new(nullptr);
    for (; *variables; variables++)
        g_string_append_len(block, *variables, (gssize)strlen(*variables) + 1);
    if (!size_check("the environment", block->len, ENVIRONMENT_SIZE_MAX, error))
        return false;
    request_unset(request, FIELD_ENVIRONMENT);
    request->environment = g_string_free_to_bytes(g_steal_pointer(&block));
    request->given |= FIELD_BIT(FIELD_ENVIRONMENT);
    return true;
}

void request_set_rlimits(Request *request, const Rlimits *rlimits)
{
    request_unset(request, FIELD_RLIMITS);
    request->rlimits = g_memdup2(rlimits, sizeof *rlimits);
    request->given |= FIELD_BIT(FIELD_RLIMITS);
}

const char **environment_list(GBytes *environment)
{
    size_t size = 0;
    const char *block = environment ? g_bytes_get_data(environment, &size) : nullptr;
    GPtrArray *list = g_ptr_array_new();
    for (size_t at = 0; at < size; at += strlen(block + at) + 1)
        g_ptr_array_add(list, (char *)block + at);
    g_ptr_array_add(list, nullptr);
    return (const char **)g_ptr_array_free(list, FALSE);
}

bool request_check(const Request *request, GError **error)
{
    const char *fault = nullptr;
    if (request->command && request->script)
        fault = "a job has a command or a script, not both";
    else if (!request->script && !(request->command && request->command[0]))
        fault = "there is nothing to run: give a command or a script";
    else if (request->command && !*request->command[0])
        fault = "the command's first word is empty";
    else if (request->command && request->arguments)
        fault = "'arguments' are for a script: a command holds its own";
    else if (request->script && request->shell)
        fault = "--shell is for a command: a script names its shell in its #! line";
    else if (request->after[AFTER_EACH] && request->array.count == 0)
        fault = "--after-each is for an array: add --array, or use --after";
    else if (request_has(request, FIELD_RETRY_ON) && !request_has(request, FIELD_RETRIES))
        fault = "--retry-on needs --retries, to say how often";
    return !fault || fail(error, ROTA_ERROR_INVALID, "%s", fault);
}

bool request_check_shape(const Request *request, GError **error)
{
    if (request->shape.holds > 0 && request->array.count == 0)
        return fail(error, ROTA_ERROR_INVALID,
                    "--holds is for an array: add --array, or use --mem");
    return attributes_check(request->shape.attrs, error);
}
