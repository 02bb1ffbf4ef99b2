#include "compat/condor/condor.h"

#include "cli/view.h"
#include "compat/condor/recipe.h"

#include <inttypes.h>

CondorId condor_id_of(const json_t *job)
{
    JobRef ref = JOB_REF(0);
    job_ref_parse(string_at(job, "id"), &ref, nullptr);
    return (CondorId){(int64_t)ref.id, ref.index == NO_INDEX ? 0 : ref.index};
}

ShortText condor_id_text(CondorId id)
{
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%" PRId64 ".%" PRId64, id.cluster, id.process);
    return out;
}

Status status_named(const char *state)
{
    static const struct {
        const char *state;
        Status status;
    } statuses[] = {
        {"queued", STATUS_IDLE},      {"blocked", STATUS_IDLE},    {"held", STATUS_HELD},
        {"starting", STATUS_RUNNING}, {"running", STATUS_RUNNING}, {"succeeded", STATUS_COMPLETED},
        {"failed", STATUS_COMPLETED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (g_strcmp0(state, statuses[i].state) == 0)
            return statuses[i].status;
    return STATUS_REMOVED;
}

Status status_of(const json_t *job)
{
    return status_named(string_at(job, "state"));
}

Selector selector_parse(const char *operand)
{
    JobRef ref;
    if (job_ref_parse(operand, &ref, nullptr))
        return (Selector){{(int64_t)ref.id, ref.index == NO_INDEX ? -1 : ref.index}, nullptr};
    return (Selector){.user = operand};
}

void job_names(const json_t *job, JobNames *names)
{
    CondorId id = condor_id_of(job);
    names->id = condor_id_text(id);
    g_snprintf(names->cluster.text, sizeof names->cluster.text, "%" PRId64, id.cluster);
    names->all[0] = names->id.text;
    names->all[1] = names->cluster.text;
    names->all[2] = string_at(job, "user");
}

typedef struct {
    GHashTable *wanted; /* operands; null takes every job */
    JobHandler *handler;
    void *data;
} Gathering;

static bool gather(const json_t *job, void *data)
{
    const Gathering *gathering = data;
    JobNames names;
    job_names(job, &names);
    for (size_t i = 0; i < G_N_ELEMENTS(names.all); i++)
        if (!gathering->wanted || g_hash_table_contains(gathering->wanted, names.all[i]))
            return gathering->handler(job, gathering->data);
    return true;
}

bool condor_each_job(Invocation *call, Among among, char **operands, const char *user,
                     JobHandler *handler, void *data, GError **error)
{
    if (!invocation_client(call, error))
        return false;
    json_t *params = json_pack("{sb s[ssssssssssssss]}", "expand", true, "fields", "id", "name",
                               "user", "account", "state", "priority", "cpus", "mem", "gpus",
                               "submitted", "started", "ended", "exit_code", "suspended");
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(json_t) clusters = json_array();
    g_autoptr(GHashTable) named = g_hash_table_new(nullptr, nullptr);
    bool names_users = false;
    for (char **operand = operands; *operand; operand++) {
        Selector selector = selector_parse(*operand);
        g_hash_table_add(wanted, *operand);
        names_users |= selector.user != nullptr;
        if (!selector.user && g_hash_table_add(named, GSIZE_TO_POINTER(selector.id.cluster)))
            json_array_append_new(clusters, json_integer(selector.id.cluster));
    }
    if (*operands && !names_users)
        json_object_set(params, "ids", clusters);
    if (!*operands && user)
        json_object_set_new(params, "user", json_string(user));
    if (among == AMONG_ALL)
        json_object_set_new(params, "all", json_true());
    Gathering gathering = {*operands ? wanted : nullptr, handler, data};
    return listing_jobs(call->client, among == AMONG_FINISHED ? "history" : "list", params, gather,
                        &gathering, error);
}

static bool append_job(const json_t *job, void *jobs)
{
    return json_array_append(jobs, (json_t *)job) == 0;
}

json_t *condor_jobs(Invocation *call, char **operands, const char *user, bool all, GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    return condor_each_job(call, all ? AMONG_ALL : AMONG_UNFINISHED, operands, user, append_job,
                           jobs, error)
               ? g_steal_pointer(&jobs)
               : nullptr;
}

void details_clear(Details *details)
{
    json_decref(details->shown);
    json_decref(details->recipes);
    *details = (Details){};
}

json_t *details_recipe(Details *details, Invocation *call, CondorId id)
{
    if (details->cluster != id.cluster) {
        details_clear(details);
        details->cluster = id.cluster;
        details->shown =
            invocation_ask(call, "show", json_pack("{sI}", "id", (json_int_t)id.cluster), nullptr);
        details->recipes = recipes_read(string_at(details->shown, "script"), -1);
    }
    return recipe_of(details->recipes, id.cluster, id.process);
}

static bool is_in_word(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_';
}

bool mentions(const char *expression, const char *name)
{
    for (const char *at = expression; *name && (at = strcasestr(at, name)); at++)
        if ((at == expression || !is_in_word(at[-1])) && !is_in_word(at[strlen(name)]))
            return true;
    return false;
}
