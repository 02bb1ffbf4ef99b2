#include "compat/aws/operation.h"

#include <math.h>

enum { NAME_LENGTH_MAX = 128 };

/* Null means absent. */
static void drop_nulls(json_t *object)
{
    for (void *at = json_object_iter(object), *next; at; at = next) {
        next = json_object_iter_next(object, at);
        if (json_is_null(json_object_iter_value(at)))
            json_object_del(object, json_object_iter_key(at));
    }
}

bool aws_unpack(json_t *object, const char *where, GError **error, const char *format, ...)
{
    json_error_t fault;
    drop_nulls(object);
    va_list arguments;
    va_start(arguments, format);
    int status = json_vunpack_ex(object, &fault, 0, format, arguments);
    va_end(arguments);
    return status == 0 || fail(error, ROTA_ERROR_INVALID, "%s: %s", where, fault.text);
}

json_t *aws_arn(const Operation *operation, const char *kind, const char *name)
{
    return json_sprintf("arn:aws:batch:%s:000000000000:%s/%s", operation->region, kind, name);
}

const char *aws_name_in(const char *name_or_arn)
{
    const char *slash = g_str_has_prefix(name_or_arn, "arn:") ? strchr(name_or_arn, '/') : nullptr;
    return slash ? slash + 1 : name_or_arn;
}

bool aws_check_name(const char *name, const char *what, GError **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-");
    return (length > 0 && length <= NAME_LENGTH_MAX && !name[length]) ||
           fail(error, ROTA_ERROR_INVALID, "%s takes 1 to %d letters, digits, '-' and '_'", what,
                NAME_LENGTH_MAX);
}

bool aws_matches(const char *pattern, const char *text)
{
    return g_str_has_suffix(pattern, "*") ? strncmp(pattern, text, strlen(pattern) - 1) == 0
                                          : g_str_equal(pattern, text);
}

json_t *aws_id_to_rota(const char *id)
{
    g_autofree char *text = g_strdelimit(g_strdup(aws_name_in(id ? id : "")), ":", '.');
    return job_ref_parse(text, &(JobRef){}, nullptr) ? json_string(text) : nullptr;
}

json_t *aws_id_from_rota(const char *id)
{
    g_autofree char *text = g_strdelimit(g_strdup(id), ".", ':');
    return json_string(text);
}

json_t *aws_instant(const json_t *instant)
{
    return json_is_number(instant) ? json_integer(llround(json_number_value(instant) * SECOND))
                                   : nullptr;
}
