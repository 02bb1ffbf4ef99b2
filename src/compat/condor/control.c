/* control.c - condor_rm, condor_hold and condor_release. */
#include "base/host.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/view.h"
#include "compat/condor/event_log.h"
#include "compat/condor/job_ad.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *method, *verb, *done;
    EventCode event;
} Action;

typedef struct {
    Invocation *call;
    const Action *action;
    Report report;
    Details details;
    GPtrArray *changed; /* jobs, as they were before */
    bool forces;        /* -forcex, which is for a job that has been removed already */
} Control;

static bool applies(const Control *control, Status status)
{
    if (control->action->event == EVENT_RELEASED)
        return status == STATUS_HELD;
    return !status_is_final(status);
}

/* An administrator writes in nobody else's log: a cluster's `on_end` does that. */
static void log_changes(Control *control, const GPtrArray *jobs)
{
    g_autoptr(json_t) logged = json_array();
    g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const Action *action = control->action;
    for (guint i = 0; i < jobs->len; i++) {
        const json_t *job = jobs->pdata[i];
        CondorId id = condor_id_of(job);
        bool is_own = g_strcmp0(string_at(job, "user"), own_user_name()) == 0;
        g_autoptr(json_t) recipe =
            is_own ? details_recipe(&control->details, control->call, id) : nullptr;
        if (!json_object_get(recipe, "UserLog"))
            continue;
        if (action->event != EVENT_ABORTED) {
            event_write(recipe, id, action->event, nullptr,
                        "Job was %s.\n\tvia condor_%s (by user %s)%s", action->done, action->verb,
                        own_user_name(), action->event == EVENT_HELD ? "\n\tCode 1 Subcode 0" : "");
            continue;
        }
        if (status_of(job) == STATUS_RUNNING)
            json_array_append(logged, json_object_get(job, "id"));
        if (clusters->len == 0 || g_array_index(clusters, int64_t, clusters->len - 1) != id.cluster)
            g_array_append_val(clusters, id.cluster);
    }
    if (json_array_size(logged) > 0) /* for the starter's event to come first */
        json_decref(invocation_ask(control->call, "wait",
                                   json_pack("{sO si}", "ids", logged, "timeout", 15), nullptr));
    for (guint i = 0; i < clusters->len; i++)
        event_logs_complete(control->call, g_array_index(clusters, int64_t, i), nullptr);
}

/* Whether it was done to all of the jobs. The daemon's reasons are said. Where they are all that
 * their clusters have, one id a cluster will do. */
static bool change(Control *control, const GPtrArray *jobs, bool are_whole, GError **error)
{
    g_autoptr(json_t) ids = json_array();
    int64_t last = 0;
    for (guint i = 0; i < jobs->len; i++) {
        int64_t cluster = condor_id_of(jobs->pdata[i]).cluster;
        if (!are_whole)
            json_array_append(ids, json_object_get(jobs->pdata[i], "id"));
        else if (cluster != last)
            json_array_append_new(ids, json_integer(cluster));
        last = cluster;
    }
    bool removes = control->action->event == EVENT_ABORTED;
    const char *reason = removes ? switch_value(control->call, "reason") : nullptr;
    json_t *params = json_pack("{sO so}", "ids", ids, "reason", text_to_json(reason));
    g_autoptr(json_t) reply = invocation_ask(control->call, control->action->method, params, error);
    const json_t *errors = json_object_get(reply, "errors");
    g_autoptr(GHashTable) failed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(errors); i++) {
        say("%s", string_at(json_array_get(errors, i), "message"));
        g_hash_table_add(failed, (char *)string_at(json_array_get(errors, i), "id"));
    }
    for (guint i = 0; reply && i < jobs->len; i++) {
        JobNames names;
        job_names(jobs->pdata[i], &names);
        if (!g_hash_table_contains(failed, names.id.text) &&
            !g_hash_table_contains(failed, names.cluster.text))
            g_ptr_array_add(control->changed, jobs->pdata[i]);
    }
    return reply && json_array_size(errors) == 0;
}

/* "in cluster 7", and so on. */
static char *group_words(const Control *control, const Selector *selector)
{
    const GPtrArray *constraints = control->report.constraints;
    if (selector && selector->user)
        return g_strdup_printf(" of user \"%s\"", selector->user);
    if (selector)
        return g_strdup_printf(" in cluster %" PRId64, selector->id.cluster);
    return constraints->len == 0
               ? g_strdup("")
               : g_strdup_printf(" matching constraint (%s)",
                                 ((const Projection *)constraints->pdata[0])->text);
}

static bool names_one_job(const Selector *selector)
{
    return selector && !selector->user && selector->id.process >= 0;
}

static void tell(const Control *control, const Selector *selector, bool is_found, bool is_done)
{
    const Action *action = control->action;
    const char *done = control->forces ? "removed locally (remote state unknown)" : action->done;
    bool is_one = names_one_job(selector);
    g_autofree char *group = group_words(control, selector);
    g_autofree char *words = text_printable(group);
    fflush(stdout);
    if (is_one && is_done)
        printf("Job %s %s\n", condor_id_text(selector->id).text, done);
    else if (is_one)
        fprintf(stderr, "\nJob %s not %s\n", condor_id_text(selector->id).text,
                !is_found                         ? "found"
                : action->event == EVENT_RELEASED ? "held to be released"
                                                  : action->done);
    else if (is_done)
        printf("All jobs%s have been %s\n", words, done);
    else
        fprintf(stderr, "\nCouldn't find/%s all jobs%s\n", action->verb, words);
}

/* The selector is null where there are no operands, and `jobs` if it names none. */
static bool act_on(Control *control, const json_t *jobs, const Selector *selector, GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    bool is_found = false, is_settled = false;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        Status status = status_of(job);
        if (!report_add_job(&control->report, control->call, &control->details, job))
            continue;
        is_found |= !status_is_final(status);
        if (control->action->event == EVENT_HELD ? status == STATUS_HELD
                                                 : control->forces && status_is_final(status))
            is_settled = true;
        else if (applies(control, status))
            g_ptr_array_add(chosen, job);
    }
    bool are_whole = !names_one_job(selector) && control->report.constraints->len == 0 &&
                     control->report.limit == NO_LIMIT;
    bool is_done = chosen->len > 0 ? change(control, chosen, are_whole, error) : is_settled;
    if (!*error)
        tell(control, selector, is_found, is_done);
    return is_done;
}

/* Lists of jobs, by each operand that names them. */
static json_t *by_operand(const json_t *jobs)
{
    json_t *lists = json_object();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        JobNames names;
        job_names(json_array_get(jobs, i), &names);
        for (size_t n = 0; n < G_N_ELEMENTS(names.all); n++) {
            if (!json_object_get(lists, names.all[n]))
                json_object_set_new(lists, names.all[n], json_array());
            json_array_append(json_object_get(lists, names.all[n]), json_array_get(jobs, i));
        }
    }
    return lists;
}

static int run_action(Invocation *call, const Action *action, GError **error)
{
    static const Switch own[] = {{"all"},
                                 {"forcex"},
                                 {"reason", 0, VALUE},
                                 {"name", 0, VALUE, .refused = ONE_POOL},
                                 {"pool", 0, VALUE, .refused = ONE_POOL},
                                 {}};
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    Control control = {.call = call, .action = action, .changed = changed};
    bool sound = report_begin(&control.report, call, own, error);
    if (sound && !*call->operands && !has_switch(call, "all") &&
        control.report.constraints->len == 0)
        sound = fail(error, ROTA_ERROR_INVALID, "name jobs or a user, or give -constraint or -all");
    if (action->event != EVENT_ABORTED && has_switch(call, "reason"))
        say("warning: -reason is ignored: rota keeps one only for a removal");
    control.forces = action->event == EVENT_ABORTED && has_switch(call, "forcex");
    g_autoptr(json_t) jobs =
        sound ? condor_jobs(call, call->operands, own_user_name(), control.forces, error) : nullptr;
    sound = jobs && (*call->operands || act_on(&control, jobs, nullptr, error));
    g_autoptr(json_t) lists = jobs && *call->operands ? by_operand(jobs) : nullptr;
    for (char **operand = call->operands; jobs && !*error && *operand; operand++) {
        Selector selector = selector_parse(*operand);
        sound &= act_on(&control, json_object_get(lists, *operand), &selector, error);
    }
    log_changes(&control, changed);
    details_clear(&control.details);
    report_clear(&control.report);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_remove(Invocation *call, GError **error)
{
    return run_action(call, &(Action){"cancel", "remove", "marked for removal", EVENT_ABORTED},
                      error);
}

static int run_hold(Invocation *call, GError **error)
{
    return run_action(call, &(Action){"hold", "hold", "held", EVENT_HELD}, error);
}

static int run_release(Invocation *call, GError **error)
{
    return run_action(call, &(Action){"release", "release", "released", EVENT_RELEASED}, error);
}

#define WHICH_JOBS "ID... | USER | -constraint EXPR | -all"

const Tool condor_rm_tool = {.front_end = "condor",
                             .name = "condor_rm",
                             .usage = "[-forcex] " WHICH_JOBS,
                             .run = run_remove};
const Tool condor_hold_tool = {
    .front_end = "condor", .name = "condor_hold", .usage = WHICH_JOBS, .run = run_hold};
const Tool condor_release_tool = {
    .front_end = "condor", .name = "condor_release", .usage = WHICH_JOBS, .run = run_release};
