/* whatif.c - `rota whatif`: the live queue's future under a change, beside its future without. */
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/client.h"
#include "formats/request_json.h"
#include "formats/settings_file.h"
#include "formats/user_file.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- The question ---- */

/* Options that stand for `--set KEY=`. */
static const char *const shorthands[][2] = {
    {"policy", "policy"}, {"backfill-depth", "backfill_depth"}, {"formula", "formula"}};

static bool put_assignments(json_t *params, const Call *call, GError **error)
{
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < call->options->len; i++) {
        const GivenOption *given = &g_array_index(call->options, GivenOption, i);
        json_t *text =
            g_str_equal(given->option->name, "set") ? text_to_json(given->value) : nullptr;
        if (text && !strchr(given->value, '=')) {
            json_decref(text);
            return fail_usage(error, "--set: write KEY=VALUE, such as backfill_depth=3");
        }
        for (size_t j = 0; j < G_N_ELEMENTS(shorthands) && !text; j++) {
            if (g_str_equal(given->option->name, shorthands[j][0])) {
                g_autofree char *whole = g_strconcat(shorthands[j][1], "=", given->value, nullptr);
                text = text_to_json(whole);
            }
        }
        json_array_append_new(list, text); /* it passes over null */
    }
    if (json_array_size(list) > 0)
        json_object_set(params, "set", list);
    return true;
}

static bool put_settings(json_t *params, const Call *call, GError **error)
{
    const char *path = call_value(call, "config");
    g_autoptr(GString) text = path ? user_file_read(path, SETTINGS_SIZE_MAX, error) : nullptr;
    if (text) {
        json_object_set_new(params, "settings", bytes_to_json(text->str, text->len));
        json_object_set_new(params, "settings_name", json_string(path));
    }
    return (!path || text) && put_assignments(params, call, error);
}

static bool put_count(json_t *params, const Call *call, const char *option, const char *key,
                      GError **error)
{
    int64_t count = 0;
    if (!call_integer(call, option, 1, NODES_MAX, &count, error))
        return false;
    if (count > 0)
        json_object_set_new(params, key, json_integer(count));
    return true;
}

static bool put_cluster(json_t *params, const Call *call, GError **error)
{
    static const char *const lists[] = {"drain", "resume", "cancel"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_object_set_new(params, lists[i], members_given(call, lists[i]));
    put_text(params, call, "like");
    if (call_has(call, "like") && !call_has(call, "add-nodes"))
        return fail_usage(error, "--like goes with --add-nodes");
    return put_count(params, call, "add-nodes", "add_nodes", error) &&
           put_count(params, call, "remove-nodes", "remove_nodes", error);
}

static bool put_job(json_t *params, const Call *call, GError **error)
{
    g_autoptr(Request) request = request_from_options(call, error);
    if (request && (request->given || call_has(call, "user")))
        json_object_set_new(params, "job", request_to_json(request, FIELDS_ALL));
    put_text(params, call, "user");
    return request != nullptr;
}

static json_t *question(const Call *call, GError **error)
{
    g_autoptr(json_t) params = json_object();
    if (!put_settings(params, call, error) || !put_cluster(params, call, error) ||
        !put_job(params, call, error))
        return nullptr;
    Duration steady = 0;
    bool is_sound =
        json_object_size(params) > 0 ||
        fail_usage(error, "say what is to change, as in: rota whatif --policy fairshare");
    if (is_sound && call_has(call, "steady"))
        is_sound = duration_parse(call_value(call, "steady"), &steady, error) ||
                   blame_usage(error, "steady");
    json_object_set_new(params, "steady", json_real((double)steady / SECOND));
    return is_sound && put_count(params, call, "limit", "limit", error) ? g_steal_pointer(&params)
                                                                        : nullptr;
}

/* ---- The answer ---- */

static void add_waits(Table *table, const json_t *account, const char *key)
{
    Duration before = time_at(json_object_get(account, "before"), key);
    Duration after = time_at(json_object_get(account, "after"), key);
    if (before == NO_LIMIT)
        table_add(table, nullptr);
    else
        table_addf(table, "%s -> %s", span_text(before).text, span_text(after).text);
}

static void add_account(Table *table, const char *name, const json_t *it)
{
    table_add(table, name);
    table_addf(table, "%" PRId64, integer_at(it, "jobs"));
    table_addf(table, "%" PRId64, integer_at(it, "sooner"));
    table_addf(table, "%" PRId64, integer_at(it, "later"));
    add_waits(table, it, "mean_wait");
    add_waits(table, it, "max_wait");
}

static void print_accounts(const json_t *reply)
{
    static const Column columns[] = {{"USER", COLUMN_LEFT},      {"JOBS", COLUMN_RIGHT},
                                     {"SOONER", COLUMN_RIGHT},   {"LATER", COLUMN_RIGHT},
                                     {"MEAN WAIT", COLUMN_LEFT}, {"LONGEST WAIT", COLUMN_LEFT}};
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    const json_t *users = json_object_get(reply, "users");
    for (size_t i = 0; i < json_array_size(users); i++)
        add_account(table, string_at(json_array_get(users, i), "user"), json_array_get(users, i));
    if (json_array_size(users) > 1)
        add_account(table, "(all)", reply);
    putchar('\n');
    table_print(table);
}

static void add_start(Table *table, Time start, Time now)
{
    if (start == TIME_NEVER || start - now < SECOND)
        table_add(table, start == TIME_NEVER ? "never" : "now");
    else
        table_addf(table, "in %s", span_text(start - now).text);
}

static void print_shifts(const json_t *reply, const char *key, const char *title)
{
    static const Column columns[] = {{"ID", COLUMN_LEFT},       {"NAME", COLUMN_CUT},
                                     {"USER", COLUMN_LEFT},     {"CPUS", COLUMN_RIGHT},
                                     {"AS IT IS", COLUMN_LEFT}, {"CHANGED", COLUMN_LEFT}};
    const json_t *jobs = json_object_get(reply, key);
    if (json_array_size(jobs) == 0)
        return;
    g_autoptr(Table) table = table_new(columns, G_N_ELEMENTS(columns));
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        table_add(table, string_at(job, "id"));
        table_add(table, string_at(job, "name"));
        table_add(table, string_at(job, "user"));
        table_addf(table, "%" PRId64, integer_at(job, "cpus"));
        add_start(table, time_at(job, "before"), time_at(reply, "now"));
        add_start(table, time_at(job, "after"), time_at(reply, "now"));
    }
    printf("\n%s:\n", title);
    table_print(table);
}

static void print_if_changed(const json_t *reply, const char *key, const char *label)
{
    int64_t before = integer_at(json_object_get(reply, "before"), key);
    int64_t after = integer_at(json_object_get(reply, "after"), key);
    if (before != after)
        printf("%s: %" PRId64 " -> %" PRId64 ".\n", label, before, after);
}

static void print_verdict(const json_t *reply)
{
    int64_t jobs = integer_at(reply, "jobs"), unplayed = integer_at(reply, "unplayed");
    int64_t sooner = integer_at(reply, "sooner"), later = integer_at(reply, "later");
    Time start = time_at(json_object_get(reply, "job"), "start"), now = time_at(reply, "now");
    if (json_object_get(reply, "job") && start == TIME_NEVER)
        puts(flag_at(reply, "complete") ? "The extra job would never start."
                                        : "The extra job would not start in the time played.");
    else if (json_object_get(reply, "job") && start - now < SECOND)
        puts("The extra job would start now.");
    else if (json_object_get(reply, "job"))
        printf("The extra job would start in %s.\n", span_text(start - now).text);

    if (jobs + unplayed == 0)
        puts("No job is waiting that could start, so none gains or loses.");
    else
        printf("Of %" PRId64 " waiting job%s, %" PRId64 " would start sooner, %" PRId64
               " later, and %" PRId64 " at the same time.\n",
               jobs, jobs == 1 ? "" : "s", sooner, later, jobs - sooner - later);
    if (unplayed > 0)
        printf("%" PRId64 " more are left out: there was not time to play the queue to its end.\n",
               unplayed);
    print_if_changed(reply, "never", "Jobs that would never start");
    print_if_changed(reply, "preemptions", "Preemptions");
    if (integer_at(reply, "promises_broken") > 0)
        printf("Promises that it would break, with --force: %" PRId64 ".\n",
               integer_at(reply, "promises_broken"));
}

static void print_comparison(const json_t *reply, const char *steady)
{
    print_verdict(reply);
    if (integer_at(reply, "sooner") + integer_at(reply, "later") > 0)
        print_accounts(reply);
    print_shifts(reply, "gainers", "Who gains most");
    print_shifts(reply, "losers", "Who loses most");
    puts("\nThese are estimates, and nothing was changed. Jobs are taken to run to their limits,");
    if (steady)
        print_line("and for %s each one that starts is followed by another like it.", steady);
    else
        puts("and no more to arrive: with --steady 1d they keep coming for a day.");
}

static bool run_whatif(Call *call, GError **error)
{
    json_t *params = question(call, error);
    g_autoptr(json_t) reply = params ? client_call_once("whatif", params, error) : nullptr;
    if (!reply)
        return false;
    say_warnings(json_object_get(reply, "warnings"));
    if (call_has(call, "json"))
        print_json(json_incref(reply));
    else
        print_comparison(reply, call_value(call, "steady"));
    return true;
}

const Command whatif_command = {
    .name = "whatif",
    .summary = "show who would gain and lose by a change, without making it",
    .details = "It plays the live queue forward twice: as it is, and with the change. The options\n"
               "of a job, such as --cpus and --time, describe an extra job.\n\n"
               "  rota whatif --backfill-depth 3 --formula 'ncpus * 3600 + eligible_time'\n"
               "  rota whatif --policy fairshare --set shares.ann=2 --steady 1d\n"
               "  rota whatif --config new.yaml\n"
               "  rota whatif --add-nodes 2\n"
               "  rota whatif -c 8 -t 4h -q urgent",
    .request_fields = FIELDS_SHAPE | FIELD_BIT(FIELD_ARRAY),
    .options =
        (const Option[]){
            {"config", 0, "FILE", "these settings, in place of the daemon's"},
            {"policy", 0, "NAME", "another preset"},
            {"backfill-depth", 0, "N", "book room for so many blocked jobs, or all"},
            {"formula", 0, "EXPR", "rank jobs by this, highest first"},
            {"set", 0, "KEY=VALUE", "any key, such as queues.main.max_cpus=8; empty to unset"},
            {"add-nodes", 0, "N", "so many more nodes, like the first"},
            {"like", 0, "NODE", "or like this one"},
            {"remove-nodes", 0, "N", "drain the last N nodes that are in use"},
            {"drain", 0, "NODE,...", "drain these"},
            {"resume", 0, "NODE,...", "return these to use"},
            {"cancel", 0, "ID,...", "cancel these jobs"},
            {"user", 'u', "NAME", "the extra job's owner, if you are an administrator"},
            {"steady", 0, "DURATION", "for so long, follow each job that starts with one like it"},
            {"limit", 'n', "N", "list so many of the jobs that gain and lose (10)"},
            OPTION_JSON,
            {},
        },
    .run = run_whatif,
};
