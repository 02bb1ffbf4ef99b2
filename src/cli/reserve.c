/* reserve.c - `rota reserve`: maintenance windows and advance reservations. */
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/client.h"

#include <inttypes.h>

static void word_full_instant(GString *out, const json_t *reservation, const char *key,
                              const Clock *clock)
{
    g_string_append(out, instant_text(time_at(reservation, key), clock->zone).text);
}

static void word_length(GString *out, const json_t *reservation, const char *key, const Clock *)
{
    g_string_append(out, span_text(time_at(reservation, key) - time_at(reservation, "start")).text);
}

static void word_users(GString *out, const json_t *reservation, const char *key, const Clock *clock)
{
    word_plain(out, reservation, key, clock);
    g_string_append(out, out->len > 0 ? "" : "maintenance");
}

static void word_room(GString *out, const json_t *reservation, const char *key, const Clock *clock)
{
    int64_t cpus = integer_at(reservation, "cpus"), gpus = integer_at(reservation, "gpus");
    if (cpus > 0)
        g_string_append_printf(out, "cpus=%" PRId64 " ", cpus);
    if (integer_at(reservation, "mem") > 0)
        g_string_append_printf(out, "mem=%s ", size_text(integer_at(reservation, "mem")).text);
    if (gpus > 0)
        g_string_append_printf(out, "gpus=%" PRId64 " ", gpus);
    g_string_append(out, out->len > 0 ? "on " : "");
    word_plain(out, reservation, key, clock);
    g_string_append(out, json_array_size(json_object_get(reservation, key)) ? "" : "all nodes");
}

static const Item columns[] = {
    {"NAME", "name", word_plain, COLUMN_LEFT},
    {"START", "start", word_full_instant, COLUMN_LEFT},
    {"END", "end", word_full_instant, COLUMN_LEFT},
    {"LASTS", "end", word_length, COLUMN_RIGHT},
    {"FOR", "users", word_users, COLUMN_WRAP},
    {"TAKES", "nodes", word_room, COLUMN_WRAP},
    {},
};

static bool list(Call *call, GError **error)
{
    g_autoptr(json_t) reservations = client_call_once("reservations", nullptr, error);
    if (reservations && call_has(call, "json"))
        print_json(json_incref(reservations));
    else if (reservations && !print_table(columns, reservations))
        say("nothing is reserved; 'rota reserve --help' shows how");
    return reservations != nullptr;
}

static bool put_span(json_t *params, const Call *call, GError **error)
{
    if (call_has(call, "end") == call_has(call, "duration"))
        return fail_usage(error, "give either --end or --duration");
    json_object_set_new(params, "start", json_real((double)time_now() / SECOND));
    if (!put_instant(params, call, "start", error) || !put_instant(params, call, "end", error))
        return false;
    if (call_has(call, "end"))
        return true;
    Duration length = 0;
    if (!duration_parse(call_value(call, "duration"), &length, error))
        return blame_usage(error, "duration");
    json_object_set_new(params, "end",
                        json_real((double)(time_at(params, "start") + length) / SECOND));
    return true;
}

static bool put_room(json_t *params, const Call *call, GError **error)
{
    int64_t cpus = 0, mem = 0, gpus = 0;
    if (!call_integer(call, "cpus", 1, CPUS_MAX, &cpus, error) ||
        !call_integer(call, "gpus", 1, GPUS_MAX, &gpus, error))
        return false;
    if (call_has(call, "mem") && !size_parse(call_value(call, "mem"), &mem, error))
        return blame_usage(error, "mem");
    json_object_update_new(params, json_pack("{sI sI sI so* so*}", "cpus", (json_int_t)cpus, "mem",
                                             (json_int_t)mem, "gpus", (json_int_t)gpus, "nodes",
                                             members_given(call, "nodes"), "users",
                                             members_given(call, "users")));
    return true;
}

static bool add(Call *call, GError **error)
{
    g_autoptr(json_t) params = json_object();
    if (!put_span(params, call, error) || !put_room(params, call, error))
        return false;
    if (call->operands[1])
        json_object_set_new(params, "name", text_to_json(call->operands[1]));
    put_flag(params, call, "force");
    g_autoptr(json_t) reservation = client_call_once("reserve", json_incref(params), error);
    if (!reservation)
        return false;
    if (call_has(call, "json")) {
        print_json(json_incref(reservation));
        return true;
    }
    g_autoptr(json_t) added = json_pack("[O]", reservation);
    return print_table(columns, added);
}

static bool delete_one(Call *call, GError **error)
{
    if (!call->operands[1])
        return fail_usage(error, "expected the NAME to delete");
    json_t *params = json_pack("{so}", "name", text_to_json(call->operands[1]));
    g_autoptr(json_t) reply = client_call_once("unreserve", params, error);
    return reply != nullptr;
}

static bool run_reserve(Call *call, GError **error)
{
    static const Verb verbs[] = {{"add", add}, {"list", list}, {"delete", delete_one}, {}};
    bool describes_one = call->options->len > (guint)call_has(call, "json");
    if (describes_one && g_strcmp0(call->operands[0], "add") != 0)
        return fail_usage(error, "those options go with 'rota reserve add'");
    return call->operand_count == 0 ? list(call, error) : call_verb(call, verbs, error);
}

const Command reserve_command = {
    .name = "reserve",
    .operands = "[list] | add [NAME] | delete NAME",
    .summary = "set room aside for maintenance, or for some users",
    .details =
        "Without --users it is a maintenance window, in which nothing runs. With them, those\n"
        "users submit into it with --reservation NAME. It takes its nodes whole unless\n"
        "--cpus, --mem or --gpus says how much of each.\n\n"
        "  rota reserve add upgrade --start '2027-03-01 08:00' --duration 4h\n"
        "  rota reserve add class --start +1d --duration 2h --users ann,bob --cpus 8",
    .options =
        (const Option[]){
            {"start", 0, "WHEN", "such as +2h or '2027-03-01 08:00' (default: now)"},
            {"end", 0, "WHEN", "when it ends; or else"},
            {"duration", 0, "DURATION", "how long it lasts"},
            {"nodes", 0, "NAMES", "these nodes (default: all)"},
            {"users", 0, "NAMES", "who may run in it"},
            {"cpus", 'c', "N", "cpus on each node"},
            {"mem", 'm', "SIZE", "memory on each node"},
            {"gpus", 'g', "N", "GPUs on each node"},
            {"force", 0, nullptr, "even if it breaks a promise or overlaps a running job"},
            OPTION_JSON,
            {},
        },
    .most_operands = 2,
    .run = run_reserve,
};
