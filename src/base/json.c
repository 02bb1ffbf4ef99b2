#include "base/json.h"

#include <math.h>

#include <string.h>

json_t *bytes_to_json(const char *bytes, size_t length)
{
    if (length == 0 || g_utf8_validate_len(bytes, length, nullptr))
        return json_stringn_nocheck(length ? bytes : "", length);
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes, length);
    return json_pack("{ss}", "base64", encoded);
}

json_t *text_to_json(const char *text)
{
    return text ? bytes_to_json(text, strlen(text)) : json_null();
}

/* GLib skips what is not base64, so the text must be what the bytes encode to. */
static char *decode_base64(const char *encoded, size_t *length)
{
    g_autofree char *bytes = g_strdup(encoded);
    *length = 0;
    if (strlen(bytes) > 1)
        g_base64_decode_inplace(bytes, length);
    bytes[*length] = '\0';
    g_autofree char *again = g_base64_encode((const guchar *)bytes, *length);
    return g_str_equal(again, encoded) ? g_steal_pointer(&bytes) : nullptr;
}

char *bytes_from_json(const json_t *value, size_t *length, GError **error)
{
    const char *encoded = json_string_value(json_object_get(value, "base64"));
    size_t size = json_string_length(value);
    g_autofree char *bytes = nullptr;
    if (json_is_string(value))
        bytes = g_memdup2(json_string_value(value), size + 1);
    else if (encoded && json_object_size(value) == 1)
        bytes = decode_base64(encoded, &size);

    if (!bytes || (!length && strlen(bytes) != size)) {
        set_error(error, ROTA_ERROR_INVALID, "%s",
                  bytes     ? "it may not hold a NUL byte"
                  : encoded ? "it is not valid base64"
                            : "expected a string");
        return nullptr;
    }
    if (length)
        *length = size;
    return g_steal_pointer(&bytes);
}

const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

Time time_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? llround(json_number_value(value) * SECOND) : TIME_NEVER;
}
