/* access.c - `rota token` and `rota audit`. */
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/client.h"

#include <stdio.h>

static void say_how_to_use(Client *client, const json_t *token)
{
    g_autoptr(json_t) status = client_call(client, "status", nullptr, nullptr);
    const char *url = string_at(status, "http");
    say("this is token %s, which cannot be shown again; --json gives AWS keys too",
        string_at(token, "id"));
    if (!url)
        say("HTTP is off: put `http: {listen: \"127.0.0.1:8470\"}` in %s, and 'rota server reload'",
            client_instance(client)->settings);
}

static bool create(Call *call, GError **error)
{
    g_autoptr(json_t) params = json_pack("{sb}", "read_only", call_has(call, "read-only"));
    if (call->operands[1])
        json_object_set_new(params, "name", text_to_json(call->operands[1]));
    Duration lasts = 0;
    if (call_has(call, "expires") && !duration_parse(call_value(call, "expires"), &lasts, error))
        return blame_usage(error, "expires");
    if (call_has(call, "expires"))
        json_object_set_new(params, "expires_in", json_real((double)lasts / SECOND));
    g_autoptr(Client) client = client_open(error);
    g_autoptr(json_t) token =
        client ? client_call(client, "create_token", json_incref(params), error) : nullptr;
    if (token && call_has(call, "json")) {
        print_json(json_incref(token));
    } else if (token) {
        print_line("%s", string_at(token, "token"));
        say_how_to_use(client, token);
    }
    return token != nullptr;
}

static bool print_list(const Call *call, json_t *taken, const Item *columns, const char *if_empty)
{
    g_autoptr(json_t) list = taken;
    if (list && call_has(call, "json"))
        print_json(json_incref(list));
    else if (list && !print_table(columns, list))
        say("%s", if_empty);
    return list != nullptr;
}

static bool list(Call *call, GError **error)
{
    static const Item columns[] = {
        {"ID", "id", word_plain, COLUMN_LEFT},
        {"NAME", "name", word_plain, COLUMN_CUT},
        {"USER", "user", word_plain, COLUMN_LEFT},
        {"CREATED", "created", word_instant, COLUMN_WRAP},
        {"EXPIRES", "expires", word_instant, COLUMN_WRAP},
        {"READ-ONLY", "read_only", word_plain, COLUMN_LEFT},
        {},
    };
    return print_list(call, client_call_once("tokens", nullptr, error), columns,
                      "there are no tokens; 'rota token create' makes one");
}

static bool revoke_one(Call *call, GError **error)
{
    if (!call->operands[1])
        return fail_usage(error, "expected the ID of the token to revoke");
    json_t *params = json_pack("{so}", "token_id", text_to_json(call->operands[1]));
    g_autoptr(json_t) reply = client_call_once("revoke_token", params, error);
    return reply != nullptr;
}

static bool run_token(Call *call, GError **error)
{
    static const Verb verbs[] = {{"create", create}, {"list", list}, {"revoke", revoke_one}, {}};
    bool describes_one = call->options->len > (guint)call_has(call, "json");
    if (describes_one && g_strcmp0(call->operands[0], "create") != 0)
        return fail_usage(error, "those options go with 'rota token create'");
    return call->operand_count == 0 ? list(call, error) : call_verb(call, verbs, error);
}

const Command token_command = {
    .name = "token",
    .operands = "[list] | create [NAME] | revoke ID",
    .summary = "make, list and revoke tokens for HTTP",
    .details = "A token acts as you. Administrators see and may revoke everybody's.\n\n"
               "  curl -H \"Authorization: Bearer $(rota token create)\" 127.0.0.1:8470/v1/jobs\n"
               "  rota token create prometheus --read-only",
    .options =
        (const Option[]){
            {"expires", 0, "DURATION", "how long it lasts (default: until it is revoked)"},
            {"read-only", 0, nullptr, "it can change nothing"},
            OPTION_JSON,
            {},
        },
    .most_operands = 2,
    .run = run_token,
};

/* ---- The audit trail ---- */

static void word_stamp(GString *out, const json_t *entry, const char *key, const Clock *clock)
{
    g_autoptr(GDateTime) stamp = g_date_time_new_from_iso8601(string_at(entry, key), nullptr);
    if (stamp)
        g_string_append(out, instant_text(g_date_time_to_unix(stamp) * SECOND, clock->zone).text);
}

static void word_details(GString *out, const json_t *entry, const char *key, const Clock *clock)
{
    g_autofree char *params = json_dumps(json_object_get(entry, key), JSON_REAL_PRECISION(15));
    if (json_object_size(json_object_get(entry, key)) > 0)
        g_string_append_printf(out, "%s ", params);
    if (json_array_size(json_object_get(entry, "jobs")) > 0)
        word_plain(g_string_append(out, "jobs "), entry, "jobs", clock);
    if (string_at(entry, "error"))
        word_plain(g_string_append(out, "refused: "), entry, "error", clock);
}

static bool run_audit(Call *call, GError **error)
{
    static const Item columns[] = {
        {"TIME", "time", word_stamp, COLUMN_LEFT},
        {"USER", "user", word_plain, COLUMN_LEFT},
        {"ACT", "method", word_plain, COLUMN_LEFT},
        {"DETAILS", "params", word_details, COLUMN_WRAP},
        {},
    };
    int64_t last = 50;
    if (!call_integer(call, "last", 1, NO_LIMIT, &last, error))
        return false;
    json_t *entries =
        client_call_once("audit", json_pack("{sI}", "limit", (json_int_t)last), error);
    return print_list(call, entries, columns, "no administrator has done anything yet");
}

const Command audit_command = {
    .name = "audit",
    .summary = "list what administrators have done, newest first",
    .options = (const Option[]){{"last", 'n', "N", "the newest N (default 50)"}, OPTION_JSON, {}},
    .run = run_audit,
};
