/* expect.h - what the tests of users' input share. */
#pragma once

#include "formats/request_json.h"
#include "formats/settings_file.h"

#include <string.h>

#define GIB (INT64_C(1) << 30)

/* `pattern` may hold * and ?. */
static inline void assert_matches(const char *text, const char *pattern)
{
    if (!text || !g_pattern_match_simple(pattern, text))
        g_error("expected \"%s\", but got \"%s\"", pattern, text ? text : "(nothing)");
}

static inline void assert_message(const GError *error, const char *pattern)
{
    assert_matches(error ? error->message : nullptr, pattern);
}

/* The JSON is written with ' for ". */
static inline Request *try_request(const char *quoted, GError **error)
{
    g_autofree char *text = g_strdelimit(g_strdup(quoted), "'", '"');
    g_autoptr(json_t) object = json_loads(text, JSON_ALLOW_NUL, nullptr);
    g_assert_nonnull(object);
    return request_from_json(object, nullptr, 0, error);
}

static inline Request *request_of(const char *quoted)
{
    g_autoptr(GError) error = nullptr;
    Request *request = try_request(quoted, &error);
    g_assert_no_error(error);
    return request;
}

static inline void assert_request(const Request *request, FieldSet fields, const char *quoted)
{
    g_autoptr(json_t) object = request_to_json(request, fields);
    g_autofree char *text = json_dumps(object, 0);
    g_assert_cmpstr(g_strdelimit(text, "\"", '\''), ==, quoted);
}

static inline Settings *settings_with(const char *yaml, const SettingsOptions *options,
                                      GPtrArray *warnings)
{
    g_autoptr(GError) error = nullptr;
    Settings *settings = settings_parse("rota.yaml", yaml, strlen(yaml), options, warnings, &error);
    g_assert_no_error(error);
    return settings;
}
