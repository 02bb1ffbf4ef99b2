/* submit.c - condor_submit: a submit file's jobs as clusters, all submitted or none. */
#include "cli/output.h"
#include "cli/params.h"
#include "cli/submission.h"
#include "cli/view.h"
#include "compat/condor/description.h"
#include "compat/condor/event_log.h"
#include "compat/condor/recipe.h"
#include "formats/condor/submit_file.h"
#include "formats/request_json.h"
#include "formats/user_file.h"
#include "model/request_fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Jobs that follow one another and ask for the same. */
typedef struct {
    Description first;
    json_t *asked;  /* its request, to compare with */
    json_t *varied; /* the names in which a later recipe differs */
    GString *script;
    int64_t number, first_process, count;
    bool has_log;
} Cluster;

typedef struct {
    Request *inheritance;
    char *starter;
    GPtrArray *clusters, *warnings;
} Submission;

static void cluster_free(void *data)
{
    Cluster *cluster = data;
    description_clear(&cluster->first);
    json_decref(cluster->asked);
    json_decref(cluster->varied);
    g_string_free(cluster->script, TRUE);
    g_free(cluster);
}

static void submission_clear(Submission *submission)
{
    request_free(submission->inheritance);
    g_free(submission->starter);
    g_ptr_array_unref(submission->clusters);
    g_ptr_array_unref(submission->warnings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Submission, submission_clear)

static bool joins(Cluster *cluster, const json_t *asked, json_t *recipe, int64_t process)
{
    json_t *first = cluster->first.recipe;
    if (!json_equal(asked, cluster->asked) ||
        g_strcmp0(recipe_get(recipe, "GetEnv"), recipe_get(first, "GetEnv")) != 0)
        return false;
    size_t before = cluster->script->len;
    recipe_script_add(cluster->script, first, process, recipe, cluster->varied);
    bool fits = cluster->script->len <= SCRIPT_SIZE_MAX;
    if (!fits)
        g_string_truncate(cluster->script, before);
    return fits;
}

static bool take_job(Macros *macros, void *data, GError **error)
{
    Submission *submission = data;
    GPtrArray *clusters = submission->clusters;
    g_auto(Description) job = {};
    if (!description_read(&job, macros, submission->inheritance->directory, submission->warnings,
                          error))
        return false;
    g_autoptr(json_t) asked = request_to_json(job.request, FIELDS_ALL);
    bool has_log = recipe_get(job.recipe, "UserLog") != nullptr;
    Cluster *cluster = clusters->len > 0 ? clusters->pdata[clusters->len - 1] : nullptr;
    if (!cluster || !joins(cluster, asked, job.recipe, macros->process)) {
        cluster = g_new(Cluster, 1);
        *cluster = (Cluster){job, g_steal_pointer(&asked), json_object(),
                             recipe_script_new(submission->starter, job.recipe),
                             .first_process = macros->process};
        job = (Description){};
        g_ptr_array_add(clusters, cluster);
    }
    cluster->count++;
    cluster->has_log |= has_log;
    return true;
}

/* ---- A cluster as a request ---- */

static bool is_array(const Cluster *cluster)
{
    return cluster->count > 1 || cluster->first_process > 0;
}

/* The starter opens the files. rota is told of them where it can be, for `rota logs`. */
static bool set_stream(const Cluster *cluster, Field field, const char *key, GError **error)
{
    const char *path = recipe_get(cluster->first.recipe, key);
    bool is_known = path && !strchr(path, '%') && !json_object_get(cluster->varied, key);
    g_autoptr(GString) pattern = g_string_new(is_known ? path : "/dev/null");
    g_string_replace(pattern, CLUSTER_MARK, "%j", 0);
    g_string_replace(pattern, PROCESS_MARK, is_array(cluster) ? "%a" : "0", 0);
    return request_set(cluster->first.request, field, pattern->str, 0, error);
}

static bool set_name(const Cluster *cluster, GError **error)
{
    const char *given = recipe_get(cluster->first.recipe, "JobBatchName");
    g_autofree char *program = g_path_get_basename(recipe_get(cluster->first.recipe, "Cmd"));
    g_autoptr(GString) name = g_string_new(given ? given : program);
    g_string_replace(name, CLUSTER_MARK, "$(Cluster)", 0);
    g_string_replace(name, PROCESS_MARK, "$(Process)", 0);
    return request_set(cluster->first.request, FIELD_NAME, name->str, 0, error);
}

/* Nodes can require and rank by the attributes that all of its jobs have alike. */
static bool set_attributes(const Cluster *cluster, GError **error)
{
    const char *key;
    json_t *value;
    json_object_foreach(cluster->first.recipe, key, value)
    {
        const char *text = json_string_value(value);
        if (*key == '+' && !json_object_get(cluster->varied, key) &&
            !strpbrk(text, CLUSTER_MARK PROCESS_MARK) &&
            !description_set_attribute(cluster->first.request, key + 1, text, error))
            return false;
    }
    return true;
}

/* A cluster with a log is held until its first events are written, so that they come first. */
static bool set_logging(const Submission *submission, Request *request, GError **error)
{
    g_autofree char *home = g_shell_quote(g_get_home_dir());
    g_autofree char *line = g_strdup_printf("HOME=%s %s", home, submission->starter);
    return request_set(request, FIELD_HOLD, "true", 0, error) &&
           request_set(request, FIELD_ON_END, line, 0, error);
}

static json_t *request_of(const Submission *submission, const Cluster *cluster, GError **error)
{
    Request *request = cluster->first.request;
    g_autofree char *range = g_strdup_printf("%" PRId64 "-%" PRId64, cluster->first_process,
                                             cluster->first_process + cluster->count - 1);
    g_auto(GStrv) variables = description_environment(cluster->first.recipe);
    bool sound = request_set_script(request, cluster->script->str, cluster->script->len, error) &&
                 request_set_environment(request, (const char *const *)variables, error) &&
                 (!is_array(cluster) || request_set(request, FIELD_ARRAY, range, 0, error)) &&
                 (!cluster->has_log || set_logging(submission, request, error)) &&
                 set_stream(cluster, FIELD_OUTPUT, "Out", error) &&
                 set_stream(cluster, FIELD_ERROR, "Err", error) && set_name(cluster, error) &&
                 set_attributes(cluster, error);
    return sound ? request_to_json(request, FIELDS_ALL) : nullptr;
}

static json_t *send_clusters(Invocation *call, const Submission *submission, GError **error)
{
    enum { PART_SIZE = 1 << 20 };
    const GPtrArray *clusters = submission->clusters;
    for (guint next = 0;;) {
        g_autoptr(json_t) params =
            submission_params(submission->inheritance, has_switch(call, "dry-run"));
        for (size_t size = 0; size < PART_SIZE && next < clusters->len; next++) {
            json_t *request = request_of(submission, clusters->pdata[next], error);
            if (!request)
                return nullptr;
            size += json_dumpb(request, nullptr, 0, 0);
            json_array_append_new(json_object_get(params, "jobs"), request);
        }
        json_object_set_new(params, "more", json_boolean(next < clusters->len));
        json_t *reply = invocation_ask(call, "submit", g_steal_pointer(&params), error);
        if (!reply || next == clusters->len)
            return reply;
        json_decref(reply);
    }
}

/* ---- After the submission ---- */

static bool log_submission(const Cluster *cluster, GError **error)
{
    g_autoptr(json_t) recipes = recipes_read(cluster->script->str, -1);
    g_autofree char *address = condor_address();
    for (int64_t i = 0; i < cluster->count; i++) {
        CondorId id = {cluster->number, cluster->first_process + i};
        g_autoptr(json_t) recipe = recipe_of(recipes, id.cluster, id.process);
        if (!event_write(recipe, id, EVENT_SUBMITTED, error, "Job submitted from host: %s",
                         address))
            return false;
    }
    return true;
}

/* If a log cannot be written, every job is withdrawn. */
static bool log_and_release(Invocation *call, const Submission *submission, json_t *ids,
                            GError **error)
{
    g_autoptr(json_t) held = json_array();
    for (guint i = 0; i < submission->clusters->len; i++) {
        Cluster *cluster = submission->clusters->pdata[i];
        cluster->number = g_ascii_strtoll(json_string_value(json_array_get(ids, i)), nullptr, 10);
        if (cluster->has_log && !log_submission(cluster, error)) {
            json_decref(invocation_ask(call, "cancel", json_pack("{sO}", "ids", ids), nullptr));
            return false;
        }
        if (cluster->has_log && !flag_at(cluster->asked, "hold"))
            json_array_append(held, json_array_get(ids, i));
    }
    if (json_array_size(held) == 0)
        return true;
    g_autoptr(json_t) reply =
        invocation_ask(call, "release", json_pack("{sO}", "ids", held), error);
    if (!reply)
        g_prefix_error(error, "the jobs were submitted, and may need condor_release: ");
    return reply != nullptr;
}

static void print_clusters(const Invocation *call, const GPtrArray *clusters)
{
    bool is_terse = has_switch(call, "terse"), is_dry = has_switch(call, "dry-run");
    if (!is_terse) {
        fputs(is_dry ? "Dry-Run job(s)" : "Submitting job(s)", stdout);
        for (guint i = 0; i < clusters->len; i++)
            for (int64_t job = 0; job < ((const Cluster *)clusters->pdata[i])->count; job++)
                putchar('.');
        putchar('\n');
    }
    for (guint i = 0; i < clusters->len; i++) {
        const Cluster *cluster = clusters->pdata[i];
        CondorId first = {cluster->number, cluster->first_process};
        CondorId last = {cluster->number, first.process + cluster->count - 1};
        if (is_terse)
            printf("%s - %s\n", condor_id_text(first).text, condor_id_text(last).text);
        else
            printf("%" PRId64 " job(s) %s to cluster %" PRId64 ".\n", cluster->count,
                   is_dry ? "dry-run" : "submitted", cluster->number);
    }
}

/* ---- The command line ---- */

static bool read_file(Invocation *call, Submission *submission, GError **error)
{
    g_autoptr(GPtrArray) before = g_ptr_array_new_null_terminated(1, nullptr, true);
    g_autoptr(GPtrArray) last = g_ptr_array_new_null_terminated(1, g_free, true);
    const char *path = switch_value(call, "file");
    for (char **operand = call->operands; *operand; operand++) {
        if (strchr(*operand, '='))
            g_ptr_array_add(before, *operand);
        else if (path)
            return fail(error, ROTA_ERROR_INVALID, "give one submit file, not also '%s'", *operand);
        else
            path = *operand;
    }
    for (guint i = 0; i < call->switches.given->len; i++) {
        const Given *given = call->switches.given->pdata[i];
        bool is_name = g_str_equal(given->spec->name, "batch-name");
        if (is_name || g_str_equal(given->spec->name, "append"))
            g_ptr_array_add(last,
                            g_strconcat(is_name ? "batch_name = " : "", given->value, nullptr));
    }
    SubmitFile file = {path ? path : "-",
                       (const char *const *)before->pdata,
                       (const char *const *)last->pdata,
                       switch_value(call, "queue"),
                       take_job,
                       submission};
    return submit_file_read(&file, submission->warnings, error);
}

static bool submit(Invocation *call, GError **error)
{
    g_auto(Submission) submission = {.clusters = g_ptr_array_new_with_free_func(cluster_free),
                                     .warnings = g_ptr_array_new_with_free_func(g_free)};
    if (!(submission.inheritance = submission_inheritance(error)) ||
        !(submission.starter = recipe_starter(error)) || !read_file(call, &submission, error))
        return false;
    request_unset(submission.inheritance, FIELD_ENVIRONMENT);
    guint count = submission.clusters->len;
    if (count == 0)
        add_warning(submission.warnings, "the file queues no jobs");
    if (count > 1)
        add_warning(submission.warnings,
                    "the jobs of a cluster must ask for the same, so these make %u clusters",
                    count);
    say_each_warning(submission.warnings);
    if (count == 0)
        return true;
    g_autoptr(json_t) reply = send_clusters(call, &submission, error);
    if (!reply)
        return submission_explain_doubt(error);
    say_warnings(json_object_get(reply, "warnings"));
    json_t *ids = json_object_get(reply, "ids");
    if (ids && !log_and_release(call, &submission, ids, error))
        return false;
    print_clusters(call, submission.clusters);
    return true;
}

static int run_submit(Invocation *call, GError **error)
{
    if (submit(call, error))
        return EXIT_SUCCESS;
    g_prefix_error(error, "ERROR: ");
    return EXIT_FAILURE;
}

const Tool condor_submit_tool = {
    .front_end = "condor",
    .name = "condor_submit",
    .usage = "[OPTION...] [NAME=VALUE...] [FILE]",
    .switches =
        (const Switch[]){
            {"terse"},
            {"append", 'a', VALUE},
            {"batch-name", 0, VALUE},
            {"queue", 'q', VALUE},
            {"file", 0, VALUE},
            {"dry-run", 0, VALUE},
            {"verbose", .ignored = "condor_q -long shows a job"},
            {"debug", .ignored = "there is nothing more to show"},
            {"disable", .ignored = "rota checks only the files to be read"},
            {"spool", .ignored = "files are used where they are"},
            {"interactive", .refused = "use `rota run`"},
            {"name", 0, VALUE, .refused = ONE_POOL},
            {"remote", 0, VALUE, .refused = ONE_POOL},
            {"pool", 0, VALUE, .refused = ONE_POOL},
            {},
        },
    .style = OPTIONS_ONE_DASH,
    .run = run_submit,
};
