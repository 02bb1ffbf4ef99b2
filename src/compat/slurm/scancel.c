#include "base/host.h"
#include "cli/job_view.h"
#include "cli/output.h"
#include "compat/slurm/slurm.h"

typedef struct {
    const char *states;
    json_t *ids;
} Choice;

static void choose(json_t *job, void *data)
{
    Choice *choice = data;
    slurm_describe_job(job);
    if (!job_has_ended(job) && is_listed(choice->states, string_at(job, "code")))
        json_array_append(choice->ids, json_object_get(job, "id"));
}

/* A job that is unknown or has ended is as good as cancelled. */
static int cancel(Invocation *call, json_t *ids, GError **error)
{
    g_autoptr(json_t) faults = jobs_change(call, "cancel", ids, nullptr, error);
    int status = 0;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const json_t *fault = json_array_get(faults, i);
        if (string_at(fault, "state") && !job_has_ended(fault)) {
            say("error: Kill job error on job id %s: %s", string_at(fault, "id"),
                string_at(fault, "message"));
            status = 1;
        }
    }
    return status;
}

static int run_scancel(Invocation *call, GError **error)
{
    const char *signal = switch_value(call, "signal"), *wanted = switch_value(call, "state");
    if (signal && !g_regex_match_simple("^((SIG)?(KILL|TERM)|9|15)$", signal,
                                        G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return !fail(error, ROTA_ERROR_REFUSED,
                     "--signal cannot be honoured: rota sends only TERM and KILL, to end a job");
    g_autoptr(json_t) named = *call->operands ? json_array() : nullptr;
    for (char **word = call->operands; *word; word++)
        if (!slurm_ids_add(named, *word, error))
            return 1;
    g_autofree char *states = wanted ? slurm_states_parse(wanted, error) : nullptr;
    g_autoptr(json_t) chosen = json_array();
    JobSearch search = {
        .ids = named,
        .users = has_switch(call, "me") ? own_user_name() : switch_value(call, "user"),
        .queues = switch_value(call, "partition"),
        .accounts = switch_value(call, "account"),
        .names = switch_value(call, "n"),
        .ended_since = TIME_NEVER,
        .arrays = wanted ? ELEMENTS_ONLY : ARRAYS_WHOLE,
        .take = choose,
        .data = &(Choice){states, chosen},
    };
    if (!wanted && !search.users && !search.queues && !search.accounts && !search.names)
        return named ? cancel(call, named, error)
                     : !fail(error, ROTA_ERROR_INVALID, "No job identification provided");
    if ((wanted && !states) || !jobs_search(call, &search, error))
        return 1;
    return cancel(call, chosen, error);
}

const Tool scancel_tool = {
    .front_end = "slurm",
    .name = "scancel",
    .usage = "[OPTION...] [ID...]",
    .switches =
        (const Switch[]){
            {"account", 'A', VALUE},
            {"batch", 'b'},
            NO_CLUSTERS,
            {"full", 'f'},
            {"jobname", 'n', VALUE},
            {"me"},
            {"name", 'n', VALUE},
            {"partition", 'p', VALUE},
            {"quiet", 'Q'},
            {"signal", 's', VALUE},
            {"state", 't', VALUE},
            {"user", 'u', VALUE},
            {},
        },
    .style = OPTIONS_ANYWHERE,
    .run = run_scancel,
};
