/* cluster.c - `rota nodes`, `queues` and `shares`, and taking nodes out of use and back. */
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/client.h"

#include <inttypes.h>
#include <stdio.h>

/* The command's name is the method's. */
static json_t *print_list(const Call *call, const Item *columns, const char *if_empty,
                          GError **error)
{
    json_t *list = client_call_once(call->command->name, nullptr, error);
    if (list && call_has(call, "json"))
        print_json(json_incref(list));
    else if (list && !print_table(columns, list))
        say("%s", if_empty);
    return list;
}

/* "3/4": what is in use of what there is. */
static void word_use(GString *out, const json_t *node, const char *key, const Clock *)
{
    g_autofree char *used_key = g_strconcat("used_", key, nullptr);
    int64_t used = integer_at(node, used_key), all = integer_at(node, key);
    if (all > 0 && g_str_equal(key, "mem"))
        g_string_printf(out, "%s/%s", used > 0 ? size_text(used).text : "0", size_text(all).text);
    else if (all > 0)
        g_string_printf(out, "%" PRId64 "/%" PRId64, used, all);
}

static void word_trouble(GString *out, const json_t *node, const char *key, const Clock *clock)
{
    word_plain(out, node, key, clock);
    const json_t *stuck = json_object_get(node, "stuck");
    for (size_t i = 0; i < json_array_size(stuck); i++) {
        const json_t *process = json_array_get(stuck, i);
        g_string_append_printf(out, "%sprocess %" PRId64 " of job %s will not die",
                               out->len > 0 ? "; " : "", integer_at(process, "pid"),
                               string_at(process, "job"));
    }
}

static bool run_nodes(Call *call, GError **error)
{
    static const Item columns[] = {
        {"NODE", "name", word_plain, COLUMN_LEFT},
        {"STATE", "state", word_plain, COLUMN_LEFT},
        {"JOBS", "jobs", word_plain, COLUMN_RIGHT},
        {"CPUS", "cpus", word_use, COLUMN_RIGHT},
        {"MEMORY", "mem", word_use, COLUMN_RIGHT},
        {"GPUS", "gpus", word_use, COLUMN_RIGHT},
        {"ENFORCES", "enforces", word_plain, COLUMN_WRAP},
        {"NOTE", "reason", word_trouble, COLUMN_WRAP},
        {},
    };
    g_autoptr(json_t) list = print_list(call, columns, "there are no nodes", error);
    return list != nullptr;
}

static void word_queue_name(GString *out, const json_t *queue, const char *key, const Clock *clock)
{
    word_plain(out, queue, key, clock);
    g_string_append(out, flag_at(queue, "default") ? "*" : "");
}

static void word_amounts(GString *out, const json_t *queue, const char *key, const Clock *)
{
    const json_t *amounts = json_object_get(queue, key);
    g_string_printf(out, "%" PRId64 " cpus", integer_at(amounts, "cpus"));
    if (integer_at(amounts, "mem") > 0)
        g_string_append_printf(out, ", %s", size_text(integer_at(amounts, "mem")).text);
    if (integer_at(amounts, "gpus") > 0)
        g_string_append_printf(out, ", %" PRId64 " GPUs", integer_at(amounts, "gpus"));
}

static const Item weighed_columns[] = {
    {"QUEUE", "name", word_plain, COLUMN_LEFT},
    {"WEIGHT", "weight", word_plain, COLUMN_RIGHT},
    {"MINIMUM", "min", word_amounts, COLUMN_LEFT},
    {"HOLDS", "held", word_amounts, COLUMN_LEFT},
    {"FAIR SHARE", "fair_share", word_amounts, COLUMN_LEFT},
    {"IF ALL ARE BUSY", "steady_share", word_amounts, COLUMN_LEFT},
    {},
};

static bool run_queues(Call *call, GError **error)
{
    static const Item columns[] = {
        {"QUEUE", "name", word_queue_name, COLUMN_LEFT},
        {"PRIO", "priority", word_plain, COLUMN_RIGHT},
        {"POLICY", "policy", word_plain, COLUMN_LEFT},
        {"DEPTH", "backfill_depth", word_plain, COLUMN_RIGHT},
        {"DEFAULT", "default_time", word_duration, COLUMN_RIGHT},
        {"MAX", "max_time", word_duration, COLUMN_RIGHT},
        {"RUNNING", "running", word_plain, COLUMN_RIGHT},
        {"WAITING", "waiting", word_plain, COLUMN_RIGHT},
        {"PROMISED", "promises", word_plain, COLUMN_RIGHT},
        {},
    };
    g_autoptr(json_t) list = print_list(call, columns, "there are no queues", error);
    if (json_object_get(json_array_get(list, 0), "weight") && !call_has(call, "json")) {
        putchar('\n');
        print_table(weighed_columns, list);
    }
    return list != nullptr;
}

static void word_tree_name(GString *out, const json_t *share, const char *key, const Clock *clock)
{
    for (int64_t depth = integer_at(share, "depth"); depth > 1; depth--)
        g_string_append(out, "  ");
    word_plain(out, share, key, clock);
}

static void word_percent(GString *out, const json_t *share, const char *key, const Clock *)
{
    g_string_printf(out, "%.1f%%", 100 * json_number_value(json_object_get(share, key)));
}

static void word_usage(GString *out, const json_t *share, const char *key, const Clock *)
{
    g_string_printf(out, "%.0f", json_number_value(json_object_get(share, key)));
}

static bool run_shares(Call *call, GError **error)
{
    static const Item columns[] = {
        {"NAME", "name", word_tree_name, COLUMN_LEFT},
        {"SHARES", "shares", word_plain, COLUMN_RIGHT},
        {"DUE", "perc", word_percent, COLUMN_RIGHT},
        {"USED", "tree_usage", word_percent, COLUMN_RIGHT},
        {"USAGE", "usage", word_usage, COLUMN_RIGHT},
        {"FACTOR", "factor", word_plain, COLUMN_RIGHT},
        {"PRIORITY", "priority", word_plain, COLUMN_RIGHT},
        {},
    };
    g_autoptr(json_t) list =
        print_list(call, columns, "no shares are set, and nobody has run a job yet", error);
    return list != nullptr;
}

static bool change_nodes(Call *call, GError **error)
{
    json_t *nodes = json_array();
    for (char **operand = call->operands; *operand; operand++) {
        g_autoptr(json_t) names = members_of(*operand);
        json_array_extend(nodes, names);
    }
    json_t *params = json_pack("{so}", "nodes", nodes);
    put_text(params, call, "reason");
    put_flag(params, call, "force");
    g_autoptr(json_t) reply = client_call_once(call->command->name, params, error);
    return reply != nullptr;
}

const Command nodes_command = {
    .name = "nodes",
    .summary = "list the nodes, what is in use, and which limits are enforced",
    .options = (const Option[]){OPTION_JSON, {}},
    .run = run_nodes,
};

const Command queues_command = {
    .name = "queues",
    .summary = "list the queues, with their policies and limits",
    .details =
        "A * marks the default queue. DEPTH is how many blocked jobs are booked; DEFAULT and\n"
        "MAX are time limits.",
    .options = (const Option[]){OPTION_JSON, {}},
    .run = run_queues,
};

const Command shares_command = {
    .name = "shares",
    .summary = "show the fair-share tree, and who has used what",
    .details =
        "USAGE is in cpu-seconds unless the settings say otherwise, and decays with the\n"
        "half-life. FACTOR is 0.5 for somebody who has used just what is due, and higher for\n"
        "the more deserving. PRIORITY is what `matchmaker` goes by; lower is better.",
    .options = (const Option[]){OPTION_JSON, {}},
    .run = run_shares,
};

const Command drain_command = {
    .name = "drain",
    .operands = "NODE...",
    .summary = "start no more jobs on nodes",
    .details = "Jobs that are running there finish. For a time known ahead, see 'rota reserve'.",
    .options =
        (const Option[]){
            {"reason", 'r', "TEXT", "shown by 'rota nodes'"},
            {"force", 0, nullptr, "even if that breaks a promise"},
            {},
        },
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = change_nodes,
};

const Command resume_command = {
    .name = "resume",
    .operands = "NODE...",
    .summary = "take drained or failed nodes back into use",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = change_nodes,
};
