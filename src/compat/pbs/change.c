/* change.c - qdel, qhold, qrls and qalter. Each changes what jobs it can, in silence. */
#include "base/host.h"
#include "cli/output.h"
#include "cli/view.h"
#include "compat/pbs/pbs.h"
#include "formats/request_json.h"

static int report_fault(const json_t *fault, const char *operand)
{
    if (!string_at(fault, "state")) {
        say("Unknown Job Id %s", operand);
        return PBS_UNKNOWN_JOB;
    }
    if (job_has_ended(fault)) {
        say("Job has finished %s", operand);
        return PBS_JOB_FINISHED;
    }
    bool is_own = g_strcmp0(string_at(fault, "user"), own_user_name()) == 0;
    say("%s %s: %s", is_own ? "Request invalid for state of job" : "Unauthorized Request", operand,
        string_at(fault, "message"));
    return is_own ? PBS_WRONG_STATE : PBS_UNAUTHORIZED;
}

/* The ids of the operands, and in `operands` each as it was typed. */
static json_t *read_ids(const Invocation *call, json_t *operands, GError **error)
{
    g_autoptr(json_t) ids = json_array();
    for (char **operand = call->operands; *operand; operand++) {
        JobRef ref;
        if (!foreign_ref_parse(*operand, &ref, error))
            return nullptr;
        json_array_append_new(ids, json_string(job_ref_text(ref).text));
        put(operands, job_ref_text(ref).text,
            json_sprintf("%.*s." PBS_SERVER, (int)strcspn(*operand, ".@"), *operand));
    }
    if (*call->operands)
        return g_steal_pointer(&ids);
    set_error(error, ROTA_ERROR_INVALID, "give the id of a job");
    return nullptr;
}

static int change_jobs(Invocation *call, const char *method, json_t *changes, GError **error)
{
    g_autoptr(json_t) operands = json_object();
    g_autoptr(json_t) ids = read_ids(call, operands, error);
    if (!ids)
        return PBS_USAGE;
    g_autoptr(json_t) faults = jobs_change(call, method, ids, changes, error);
    int status = 0;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        status = report_fault(fault, string_at(operands, string_at(fault, "id")));
    }
    return status;
}

static int run_qdel(Invocation *call, GError **error)
{
    return change_jobs(call, "cancel", nullptr, error);
}

static int run_qhold(Invocation *call, GError **error)
{
    return change_jobs(call, "hold", nullptr, error);
}

static int run_qrls(Invocation *call, GError **error)
{
    return change_jobs(call, "release", nullptr, error);
}

/* What the options change, which for `-l mem=` or `-l walltime=` is nothing else. */
static bool read_changes(Invocation *call, Request *request, GError **error)
{
    for (guint i = 0; i < call->switches.given->len; i++) {
        const Switch *spec = ((const Given *)call->switches.given->pdata[i])->spec;
        if (!spec->ignored && !strchr("AalmNPpq", spec->letter))
            return fail(error, ROTA_ERROR_REFUSED, "-%c cannot be changed: submit the job again",
                        spec->letter);
    }
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Request) none = request_new();
    g_auto(ForeignJob) job =
        foreign_job_make(request, none, time_now(), client_call_once, warnings);
    bool is_read = foreign_job_read(&job, &pbs_dialect, &call->switches, error);
    say_each_warning(warnings);
    if (!is_read || !foreign_shape(&job, error))
        return false;
    if ((job.cpus_per_node && job.nodes) || job.tasks)
        return true;
    if (job.mem_per_cpu && !job.cpus_per_node)
        return fail(error, ROTA_ERROR_REFUSED, "give nodes or ncpus along with pmem");
    if (!job.all_cpus && !job.cpus_per_node)
        request_unset(request, FIELD_CPUS);
    request_unset(request, FIELD_NODES);
    return true;
}

static void find_wide_job(json_t *job, void *found)
{
    *(bool *)found |= integer_at(job, "nodes") > 1;
}

/* A total is shared among a job's nodes, and one edit serves all the jobs. */
static bool check_totals(Invocation *call, const Request *request, GError **error)
{
    if (request_has(request, FIELD_NODES) ||
        !(request->given & (FIELD_BIT(FIELD_CPUS) | FIELD_BIT(FIELD_MEM) | FIELD_BIT(FIELD_GPUS))))
        return true;
    g_autoptr(json_t) operands = json_object();
    g_autoptr(json_t) ids = read_ids(call, operands, error);
    bool is_wide = false;
    JobSearch search = {.ids = ids, .take = find_wide_job, .data = &is_wide};
    return ids && jobs_search(call, &search, error) &&
           (!is_wide ||
            fail(error, ROTA_ERROR_REFUSED, "a job has several nodes: give all of its -l select"));
}

static int run_qalter(Invocation *call, GError **error)
{
    g_autoptr(Request) request = request_new();
    if (!read_changes(call, request, error) || !check_totals(call, request, error))
        return PBS_ILLEGAL_VALUE;
    g_autoptr(json_t) changes = request_to_json(request, FIELDS_ALL);
    return request->given ? change_jobs(call, "edit", changes, error) : 0;
}

#define CHANGE_TOOL(tool, options)                                                                 \
    const Tool tool##_tool = {.front_end = "pbs",                                                  \
                              .name = #tool,                                                       \
                              .usage = "[OPTION...] ID...",                                        \
                              .switches = (options),                                               \
                              .style = OPTIONS_ANYWHERE,                                           \
                              .usage_status = PBS_USAGE,                                           \
                              .run = run_##tool}

static const Switch delete_switches[] = {
    {nullptr, 'W', VALUE, .ignored = "a job gets TERM, and KILL after kill_grace"},
    {nullptr, 'x', .ignored = "a job's record is kept"},
    {},
};
static const Switch hold_switches[] = {{nullptr, 'h', VALUE}, {}}; /* there is one kind of hold */

CHANGE_TOOL(qdel, delete_switches);
CHANGE_TOOL(qhold, hold_switches);
CHANGE_TOOL(qrls, hold_switches);
CHANGE_TOOL(qalter, pbs_switches);
