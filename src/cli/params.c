#include "cli/params.h"

#include "cli/view.h"

void put_flag(json_t *params, const Call *call, const char *option)
{
    if (call_has(call, option))
        json_object_set_new(params, option, json_true());
}

void put_text(json_t *params, const Call *call, const char *option)
{
    if (call_has(call, option))
        json_object_set_new(params, option, text_to_json(call_value(call, option)));
}

/* "-2h" is two hours ago. */
bool put_instant(json_t *params, const Call *call, const char *option, GError **error)
{
    const char *text = call_value(call, option);
    if (!text)
        return true;
    g_auto(Clock) clock = clock_read();
    Time instant = clock.now;
    Duration ago = 0;
    if (*text == '-' ? !duration_parse(text + 1, &ago, error)
                     : !instant_parse(text, clock.now, clock.zone, &instant, error))
        return blame_usage(error, option);
    json_object_set_new(params, option, json_real((double)MAX(instant - ago, 0) / SECOND));
    return true;
}

static json_t *id_to_json(const char *text, GError **error)
{
    JobRef ref;
    if (job_ref_parse(text, &ref, error))
        return json_string(job_ref_text(ref).text);
    blame_usage(error, nullptr);
    return nullptr;
}

bool put_ids(json_t *params, const Call *call, GError **error)
{
    g_autoptr(json_t) ids = json_array();
    for (char **operand = call->operands; *operand; operand++) {
        g_autoptr(json_t) members = members_of(*operand);
        for (size_t i = 0; i < json_array_size(members); i++)
            if (json_array_append_new(ids, id_to_json(member_text(members, i), error)) < 0)
                return false;
    }
    if (call->operand_count > 0)
        json_object_set(params, "ids", ids);
    return true;
}

bool put_ids_or_all(json_t *params, const Call *call, GError **error)
{
    if (call_has(call, "all") == (call->operand_count > 0))
        return fail_usage(error, "give either the ids of jobs or --all");
    return put_ids(params, call, error);
}

json_t *id_params(const Call *call, GError **error)
{
    return json_pack("{so}", "id", id_to_json(call->operands[0], error));
}

void put_inside(json_t *params)
{
    const char *id = g_getenv("ROTA_JOB_ID");
    JobRef ref;
    if (id && job_ref_parse(id, &ref, nullptr))
        json_object_set_new(params, "inside", json_string(id));
}

json_t *members_of(const char *list)
{
    /* What an unset variable leaves must be a bad name, and not a list of none, which means all. */
    json_t *array = json_array();
    g_auto(GStrv) members = g_strsplit(*list ? list : ",", ",", -1);
    for (char **member = members; *member; member++)
        json_array_append_new(array, text_to_json(g_strstrip(*member)));
    return array;
}

const char *member_text(const json_t *members, size_t index)
{
    const char *text = json_string_value(json_array_get(members, index));
    return text ? text : "?";
}

json_t *members_given(const Call *call, const char *option)
{
    json_t *all = call_has(call, option) ? json_array() : nullptr;
    for (guint i = 0; i < call->options->len; i++) {
        const GivenOption *given = &g_array_index(call->options, GivenOption, i);
        if (g_str_equal(given->option->name, option)) {
            g_autoptr(json_t) members = members_of(given->value);
            json_array_extend(all, members);
        }
    }
    return all;
}

Request *request_from_options(const Call *call, GError **error)
{
    g_autoptr(Request) request = request_new();
    Time now = time_now();
    for (guint i = 0; i < call->options->len; i++) {
        const GivenOption *given = &g_array_index(call->options, GivenOption, i);
        for (Field field = 0; field < FIELD_COMMAND; field++) {
            if (!(call->command->request_fields & FIELD_BIT(field)) ||
                !g_str_equal(field_option(field), given->option->name))
                continue;
            if (!request_set(request, field, given->value ? given->value : "true", now, error)) {
                blame_usage(error, given->option->name);
                return nullptr;
            }
        }
    }
    return g_steal_pointer(&request);
}
