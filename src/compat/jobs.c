#include "compat/jobs.h"

#include "cli/job_view.h"
#include "cli/params.h"
#include "client/listing.h"
#include "formats/foreign/job.h"

#include <grp.h>
#include <inttypes.h>
#include <pwd.h>

typedef struct {
    JobSearch *search;
    Time now;
    json_t *identities; /* by user, since looking one up reads files or asks a server */
    GError *fault;

    json_t *unfinished; /* kept back, to be merged with the jobs that have ended */
    size_t merged;

    json_t *fold; /* the first of the elements that are being folded */
    GString *indices;
    int64_t first, last; /* of the run of indices that is not yet written */
} Walk;

static void walk_clear(Walk *walk)
{
    json_decref(walk->identities);
    json_decref(walk->unfinished);
    json_decref(walk->fold);
    g_string_free(walk->indices, TRUE);
    g_clear_error(&walk->fault);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

bool job_has_ended(const json_t *job)
{
    return job_state_is_final(state_of(job));
}

bool is_listed(const char *list, const char *word)
{
    size_t length = word ? strlen(word) : 0;
    for (const char *at = list; at && word && (at = strstr(at, word)) && *at; at++)
        if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return !list;
}

void append_listed(GString *list, const char *word)
{
    g_string_append(list->len > 0 ? g_string_append_c(list, ',') : list, word);
}

static JobRef ref_of(const json_t *job)
{
    JobRef ref = {};
    job_ref_parse(string_at(job, "id"), &ref, nullptr);
    return ref;
}

/* ---- Keys of our own ---- */

static void add_amounts(json_t *job, Time now)
{
    int64_t nodes = integer_at(job, "nodes");
    put(job, "total_cpus", json_integer(nodes * integer_at(job, "cpus")));
    if (integer_at(job, "mem"))
        put(job, "total_mem", json_integer(nodes * integer_at(job, "mem")));
    if (integer_at(job, "gpus"))
        put(job, "total_gpus", json_integer(nodes * integer_at(job, "gpus")));
    Time started = time_at(job, "started"), limit = time_at(job, "time");
    bool has_run = started != TIME_NEVER && state_of(job) >= JOB_STARTING;
    Duration elapsed = has_run ? MAX(MIN(time_at(job, "ended"), now) - started, 0) : 0;
    if (has_run)
        put(job, "elapsed", json_integer(elapsed / SECOND));
    if (limit != NO_LIMIT)
        put(job, "left", json_integer(MAX(limit - elapsed, 0) / SECOND));
}

static void add_attempt(json_t *job)
{
    const json_t *attempts = json_object_get(job, "attempts");
    size_t earlier = json_array_size(attempts);
    bool has_one = earlier > 0 && state_of(job) >= JOB_STARTING;
    put(job, "restarts", json_integer((json_int_t)(earlier - has_one)));
    if (!has_one)
        return;
    json_t *attempt = json_array_get(attempts, earlier - 1);
    const json_t *nodes = json_object_get(attempt, "nodes");
    g_autoptr(GString) hosts = g_string_new(nullptr);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        append_listed(hosts, foreign_host(member_text(nodes, i)));
        if (i == 0)
            put_string(job, "host", hosts->str);
    }
    put_string(job, "hosts", hosts->str);
    put(job, "attempt", json_incref(attempt));
}

static json_t *identity_of(const char *name)
{
    const struct passwd *user = getpwnam(name);
    if (!user)
        return json_object();
    json_t *identity =
        json_pack("{sI sI}", "uid", (json_int_t)user->pw_uid, "gid", (json_int_t)user->pw_gid);
    const struct group *group = getgrgid(user->pw_gid);
    put_string(identity, "group", group ? group->gr_name : nullptr);
    return identity;
}

static void add_identity(Walk *walk, json_t *job)
{
    const char *name = string_at(job, "user");
    if (name && !json_object_get(walk->identities, name))
        put(walk->identities, name, identity_of(name));
    json_object_update(job, json_object_get(walk->identities, name));
}

static void hand_over(Walk *walk, json_t *job)
{
    JobRef ref = ref_of(job);
    put(job, "number", json_integer((json_int_t)ref.id));
    if (ref.index != NO_INDEX && !json_object_get(job, "index"))
        put(job, "index", json_sprintf("%" PRId64, ref.index));
    add_amounts(job, walk->now);
    add_attempt(job);
    if (walk->search->in_full)
        add_identity(walk, job);
    walk->search->take(job, walk->search->data);
}

/* ---- Arrays ---- */

static void end_run(Walk *walk)
{
    g_string_append_printf(walk->indices, "%s%" PRId64, walk->indices->len ? "," : "", walk->first);
    if (walk->last > walk->first)
        g_string_append_printf(walk->indices, "-%" PRId64, walk->last);
}

static void end_fold(Walk *walk, const char *throttle)
{
    g_autoptr(json_t) fold = g_steal_pointer(&walk->fold);
    if (!fold)
        return;
    end_run(walk);
    put_string(fold, "index", g_string_append(walk->indices, throttle)->str);
    put(fold, "is_folded", json_true());
    g_string_truncate(walk->indices, 0);
    hand_over(walk, fold);
}

static bool take_element(const json_t *element, void *data)
{
    Walk *walk = data;
    if (walk->search->arrays != ELEMENTS_FOLDED || state_of(element) > JOB_QUEUED ||
        (walk->fold && state_of(walk->fold) != state_of(element))) {
        hand_over(walk, (json_t *)element);
        return true;
    }
    int64_t index = ref_of(element).index;
    bool opens_run = !walk->fold || index != walk->last + 1;
    if (!walk->fold)
        walk->fold = json_incref((json_t *)element);
    else if (opens_run)
        end_run(walk);
    walk->first = opens_run ? index : walk->first;
    walk->last = index;
    return true;
}

static json_t *states_wanted(const JobSearch *search)
{
    return search->only_running ? members_of("starting,running") : nullptr;
}

static void take_array(Walk *walk, json_t *array)
{
    ArrayView view = walk->search->arrays;
    const json_t *counts = json_object_get(array, "counts");
    if (view == ELEMENTS_FOLDED && json_object_size(counts) == 1 && state_of(array) <= JOB_QUEUED) {
        put_string(array, "index", string_at(array, "array"));
        put(array, "is_folded", json_true());
        view = ARRAYS_WHOLE;
    }
    if (view <= ARRAYS_AND_ELEMENTS)
        hand_over(walk, array);
    g_autoptr(Client) client = view != ARRAYS_WHOLE ? client_open(&walk->fault) : nullptr;
    g_autoptr(json_t) params =
        json_pack("{s[s] sb sb sb so*}", "ids", string_at(array, "id"), "all", true, "expand", true,
                  "details", walk->search->in_full, "states", states_wanted(walk->search));
    if (client &&
        listing_jobs(client, "list", json_incref(params), take_element, walk, &walk->fault))
        end_fold(walk, strchrnul(string_at(array, "array"), '%'));
}

/* ---- Listings ---- */

static bool take_job(const json_t *job, void *data)
{
    Walk *walk = data;
    const JobSearch *search = walk->search;
    walk->search->known++;
    if (!is_listed(search->users, string_at(job, "user")) ||
        !is_listed(search->queues, string_at(job, "queue")) ||
        !is_listed(search->accounts, string_at(job, "account")) ||
        !is_listed(search->names, string_at(job, "name")))
        return true;
    if (json_object_get(job, "array"))
        take_array(walk, (json_t *)job);
    else
        hand_over(walk, (json_t *)job);
    return !walk->fault;
}

static bool keep_back(const json_t *job, void *jobs)
{
    return json_array_append(jobs, (json_t *)job) == 0;
}

/* Hands over those below `id`. One that has it has ended between the two listings. */
static bool catch_up(Walk *walk, JobId id)
{
    for (const json_t *job;
         (job = json_array_get(walk->unfinished, walk->merged)) && ref_of(job).id <= id;
         walk->merged++)
        if (ref_of(job).id < id && !take_job(job, walk))
            return false;
    return true;
}

static bool take_ended(const json_t *job, void *walk)
{
    return catch_up(walk, ref_of(job).id) && take_job(job, walk);
}

static bool list_both(Walk *walk, Client *client, json_t *params, GError **error)
{
    walk->unfinished = json_array();
    if (!listing_jobs(client, "list", json_copy(params), keep_back, walk->unfinished, error))
        return false;
    json_t *states = json_array();
    for (JobState state = JOB_SUCCEEDED; state < JOB_STATE_COUNT; state++)
        json_array_append_new(states, json_string(job_state_name(state)));
    json_object_update_new(params, json_pack("{sb so sI}", "all", true, "states", states, "since",
                                             (json_int_t)(walk->search->ended_since / SECOND)));
    if (!listing_jobs(client, "list", json_incref(params), take_ended, walk, error))
        return false;
    if (!walk->fault)
        catch_up(walk, UINT64_MAX);
    return true;
}

bool jobs_search(Invocation *call, JobSearch *search, GError **error)
{
    Client *client = invocation_client(call, error);
    if (!client)
        return false;
    g_auto(Walk) walk = {.search = search,
                         .now = time_now(),
                         .identities = json_object(),
                         .indices = g_string_new(nullptr)};
    g_autoptr(json_t) params =
        json_pack("{sO* sb sb so*}", "ids", search->ids, "details", search->in_full, "all",
                  search->ids != nullptr, "states", states_wanted(search));
    if (!search->ids && search->users && !strchr(search->users, ','))
        put_string(params, "user", search->users);
    bool is_done = search->ids || search->ended_since == TIME_NEVER
                       ? listing_jobs(client, "list", json_incref(params), take_job, &walk, error)
                       : list_both(&walk, client, params, error);
    if (!is_done || !walk.fault)
        return is_done;
    g_propagate_error(error, g_steal_pointer(&walk.fault));
    return false;
}

/* ---- Changes ---- */

json_t *jobs_change(Invocation *call, const char *method, json_t *ids, json_t *changes,
                    GError **error)
{
    g_autoptr(json_t) reply =
        invocation_ask(call, method, json_pack("{sO sO*}", "ids", ids, "changes", changes), error);
    json_t *faults = json_object_get(reply, "errors");
    for (size_t i = 0; i < json_array_size(faults); i++) {
        json_t *fault = json_array_get(faults, i);
        g_autoptr(json_t) job =
            invocation_ask(call, "show", json_pack("{ss}", "id", string_at(fault, "id")), nullptr);
        put_string(fault, "state", string_at(job, "state"));
        put_string(fault, "user", string_at(job, "user"));
    }
    return json_incref(faults);
}
