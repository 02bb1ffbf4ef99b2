/* pool.c - condor_status and condor_userprio. */
#include "cli/output.h"
#include "cli/view.h"
#include "client/listing.h"
#include "compat/condor/report.h"
#include "expr/ad_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- condor_status: a node is one partitionable slot, which has what is free of it ---- */

typedef enum { SLOT_OWNER, SLOT_CLAIMED, SLOT_UNCLAIMED, SLOT_DRAINED, SLOT_STATES } SlotState;

static const char *const state_names[SLOT_STATES] = {"Owner", "Claimed", "Unclaimed", "Drained"};

static SlotState state_of(const json_t *node)
{
    const char *state = string_at(node, "state");
    if (!g_str_equal(state, "up"))
        return g_str_equal(state, "drained") ? SLOT_DRAINED : SLOT_OWNER;
    return integer_at(node, "used_cpus") < integer_at(node, "cpus") ? SLOT_UNCLAIMED : SLOT_CLAIMED;
}

static json_t *slot_ad(const json_t *node)
{
    static const struct {
        const char *free, *total, *key, *used;
        int shift;
    } amounts[] = {{"Cpus", "TotalCpus", "cpus", "used_cpus", 0},
                   {"Memory", "TotalMemory", "mem", "used_mem", 20},
                   {"Gpus", "TotalGpus", "gpus", "used_gpus", 0}};
    json_t *ad = json_object();
    ad_put_string(ad, "Name", string_at(node, "name"));
    ad_put_string(ad, "Machine", string_at(node, "name"));
    ad_put_string(ad, "OpSys", "LINUX");
    ad_put_string(ad, "State", state_names[state_of(node)]);
    ad_put_string(ad, "Activity", integer_at(node, "jobs") > 0 ? "Busy" : "Idle");
    ad_put_expression(ad, "PartitionableSlot", "true");
    ad_put_expression(ad, "Start", string_at(node, "require"));
    ad_put_expression(ad, "Rank", string_at(node, "rank"));
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++) {
        int64_t total = integer_at(node, amounts[i].key);
        ad_put_integer(ad, amounts[i].total, total >> amounts[i].shift);
        ad_put_integer(ad, amounts[i].free,
                       MAX(0, total - integer_at(node, amounts[i].used)) >> amounts[i].shift);
    }
    g_autoptr(Ad) own =
        string_at(node, "attrs") ? ad_parse(string_at(node, "attrs"), nullptr) : nullptr;
    g_autofree const char **names = own ? ad_names(own) : nullptr;
    for (const char **name = names; names && *name; name++) {
        g_autofree char *text = expr_to_text(ad_lookup(own, *name));
        ad_put_expression(ad, *name, text);
    }
    return ad;
}

static void print_slot(json_t *ad)
{
    static const char *const names[] = {"Name", "OpSys", "Arch", "State", "Activity", "Memory"};
    g_auto(GStrv) cells = g_new0(char *, G_N_ELEMENTS(names) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        cells[i] =
            g_shell_unquote(string_at(ad, names[i]) ? string_at(ad, names[i]) : "[?]", nullptr);
    print_line("%-18s %-10s %-6s %-9s %-8s  0.000 %6s  0+00:00:00", cells[0], cells[1], cells[2],
               cells[3], cells[4], cells[5]);
}

static bool is_wanted(const Invocation *call, const json_t *node)
{
    return (!*call->operands ||
            g_strv_contains((const char *const *)call->operands, string_at(node, "name"))) &&
           (!has_switch(call, "available") || state_of(node) == SLOT_UNCLAIMED) &&
           (!has_switch(call, "claimed") || integer_at(node, "jobs") > 0);
}

static int run_status(Invocation *call, GError **error)
{
    static const Switch own[] = {{"total"},
                                 {"available"},
                                 {"claimed"},
                                 {"compact"},
                                 {"startd"},
                                 {"wide"},
                                 {"pool", 0, VALUE, .refused = ONE_POOL},
                                 {}};
    g_auto(Report) report = {};
    g_autoptr(json_t) nodes = report_begin(&report, call, own, error)
                                  ? invocation_ask(call, "nodes", nullptr, error)
                                  : nullptr;
    bool lists = report.form == REPORT_TABLE && !has_switch(call, "total");
    int counts[SLOT_STATES] = {};
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        g_autoptr(json_t) ad = slot_ad(node);
        if (!is_wanted(call, node) || !report_add(&report, string_at(node, "name"), ad))
            continue;
        counts[state_of(node)]++;
        if (lists && report.count == 1)
            puts("Name               OpSys      Arch   State     Activity LoadAv Mem    "
                 "ActvtyTime\n");
        if (lists)
            print_slot(ad);
    }
    report_end(&report);
    if (report.form == REPORT_TABLE && report.count > 0)
        printf("\n               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill "
               "BkIdle\n\n         Total %5" PRId64 " %5d %7d %9d       0          0 %6d        0"
               "      0\n",
               report.count, counts[SLOT_OWNER], counts[SLOT_CLAIMED], counts[SLOT_UNCLAIMED],
               counts[SLOT_DRAINED]);
    return nodes ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Tool condor_status_tool = {
    .front_end = "condor",
    .name = "condor_status",
    .usage = "[-total] [-available] [-claimed] " REPORT_USAGE " [NODE...]",
    .run = run_status,
};

/* ---- condor_userprio ---- */

#define USUAL_FACTOR 1000 /* HTCondor's factor for a user who has rota's 1 */

static int by_priority(const void *one, const void *other)
{
    double first = json_number_value(json_object_get(*(json_t *const *)one, "priority"));
    double second = json_number_value(json_object_get(*(json_t *const *)other, "priority"));
    return (first > second) - (first < second);
}

static bool add_cpus(const json_t *job, void *in_use)
{
    const char *user = string_at(job, "user");
    json_object_set_new(in_use, user,
                        json_integer(integer_at(in_use, user) +
                                     integer_at(job, "cpus") * integer_at(job, "nodes")));
    return true;
}

static void print_users(Report *report, const GPtrArray *users, const json_t *in_use)
{
    static const char rule[] = "------------------ ------------ --------- ------ ------------";
    bool is_table = report->form == REPORT_TABLE;
    if (is_table)
        printf("Last Priority Update: %s\n"
               "                    Effective   Priority  Wghted Total Usage\n"
               "User Name            Priority    Factor   In Use (wghted-hrs)\n%s\n",
               condor_date_text(time_now()).text, rule);
    for (guint i = 0; i < users->len; i++) {
        const json_t *user = users->pdata[i];
        const char *name = string_at(user, "name");
        double priority = USUAL_FACTOR * json_number_value(json_object_get(user, "priority"));
        double factor = USUAL_FACTOR * json_number_value(json_object_get(user, "priority_factor"));
        double usage = json_number_value(json_object_get(user, "usage"));
        g_autoptr(json_t) ad = json_pack("{so so so}", "Priority", json_sprintf("%f", priority),
                                         "PriorityFactor", json_sprintf("%f", factor),
                                         "WeightedAccumulatedUsage", json_sprintf("%f", usage));
        ad_put_string(ad, "Name", name);
        ad_put_integer(ad, "WeightedResourcesUsed", integer_at(in_use, name));
        if (report_add(report, name, ad) && is_table)
            print_line("%-18s %12.2f %9.2f %6" PRId64 " %12.2f", name, priority, factor,
                       integer_at(in_use, name), usage / 3600);
    }
    report_end(report);
    if (is_table)
        printf("%s\nNumber of users: %" PRId64 "\n", rule, report->count);
}

#define IN_SETTINGS "set priority_factor under users in rota.yaml"

static int run_userprio(Invocation *call, GError **error)
{
    static const Switch own[] = {{"all"},
                                 {"allusers"},
                                 {"most"},
                                 {"flat"},
                                 {"setfactor", .refused = IN_SETTINGS},
                                 {"setprio", .refused = IN_SETTINGS},
                                 {"resetusage", .refused = "usage fades by half_life"},
                                 {"pool", 0, VALUE, .refused = ONE_POOL},
                                 {}};
    g_auto(Report) report = {};
    g_autoptr(json_t) shares = report_begin(&report, call, own, error)
                                   ? invocation_ask(call, "shares", nullptr, error)
                                   : nullptr;
    g_autoptr(json_t) in_use = json_object();
    if (!shares || !listing_jobs(call->client, "list",
                                 json_pack("{sb s[s] s[sss]}", "expand", true, "states", "running",
                                           "fields", "user", "cpus", "nodes"),
                                 add_cpus, in_use, error))
        return EXIT_FAILURE;
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(shares); i++)
        if (flag_at(json_array_get(shares, i), "leaf"))
            g_ptr_array_add(users, json_array_get(shares, i));
    g_ptr_array_sort(users, by_priority);
    print_users(&report, users, in_use);
    return EXIT_SUCCESS;
}

const Tool condor_userprio_tool = {
    .front_end = "condor", .name = "condor_userprio", .usage = REPORT_USAGE, .run = run_userprio};
