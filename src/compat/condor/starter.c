/* starter.c - the parent of a job from condor_submit, on its node and as its owner.
 *
 * Given a cluster's script, it sets up what its own recipe asks for, runs the program, writes the
 * events, and ends as the program did. Given nothing, it is the cluster's `on_end`.
 */
#include "base/text.h"
#include "cli/output.h"
#include "compat/condor/event_log.h"
#include "compat/condor/recipe.h"
#include "compat/condor/sandbox.h"
#include "formats/condor/submit_file.h"
#include "formats/user_file.h"
#include "model/request.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126 };

/* Every process of a job is told to stop, so the starter need only note it. */
static volatile sig_atomic_t is_evicted;

static void on_term(int)
{
    is_evicted = true;
}

static int64_t number_in(const char *text)
{
    return text ? g_ascii_strtoll(text, nullptr, 10) : 0;
}

static bool redirect(int target, const char *path, GError **error)
{
    int flags = target == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
    int fd = open(path ? path : "/dev/null", flags | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "cannot open %s: %s", path, g_strerror(errno));
    dup2(fd, target);
    close(fd);
    return true;
}

static bool open_files(const json_t *recipe, GError **error)
{
    const char *folder = recipe_get(recipe, "Iwd");
    return redirect(STDERR_FILENO, recipe_get(recipe, "Err"), error) &&
           redirect(STDOUT_FILENO, recipe_get(recipe, "Out"), error) &&
           redirect(STDIN_FILENO, recipe_get(recipe, "In"), error) &&
           (chdir(folder) == 0 ||
            fail(error, ROTA_ERROR_SYSTEM, "cannot enter %s: %s", folder, g_strerror(errno)));
}

static char **make_environment(const json_t *recipe, const char *folder, const char *scratch)
{
    static const char *const thread_counts[] = {"CUBACORES",
                                                "GOMAXPROCS",
                                                "JULIA_NUM_THREADS",
                                                "MKL_NUM_THREADS",
                                                "NUMEXPR_NUM_THREADS",
                                                "OMP_NUM_THREADS",
                                                "OMP_THREAD_LIMIT",
                                                "OPENBLAS_NUM_THREADS",
                                                "PYTHON_CPU_COUNT",
                                                "ROOT_MAX_THREADS",
                                                "TF_LOOP_PARALLEL_ITERATIONS",
                                                "TF_NUM_THREADS"};
    const char *const facts[][2] = {
        {"BATCH_SYSTEM", "HTCondor"},
        {"_CONDOR_SLOT", "slot1"},
        {"_CONDOR_JOB_IWD", folder},
        {"PWD", folder},
        {"_CONDOR_SCRATCH_DIR", scratch},
        {"TMPDIR", scratch},
        {"TMP", scratch},
        {"TEMP", scratch},
    };
    char **variables = g_get_environ();
    for (size_t i = 0; g_getenv("ROTA_CPUS") && i < G_N_ELEMENTS(thread_counts); i++)
        variables = g_environ_setenv(variables, thread_counts[i], g_getenv("ROTA_CPUS"), FALSE);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        variables = g_environ_setenv(variables, facts[i][0], facts[i][1], TRUE);
    const char *own = recipe_get(recipe, "Environment");
    g_auto(GStrv) pairs = condor_split_environment(own ? own : "", nullptr);
    for (char **pair = pairs; pairs && *pair; pair++) {
        g_auto(GStrv) sides = g_strsplit(*pair, "=", 2);
        variables = g_environ_setenv(variables, sides[0], sides[1], TRUE);
    }
    return variables;
}

static bool run_program(const json_t *recipe, const Sandbox *sandbox, CondorId id, int *status,
                        struct rusage *usage, GError **error)
{
    const char *text = recipe_get(recipe, "Arguments");
    g_auto(GStrv) arguments = condor_split_arguments(text ? text : "", error);
    if (!arguments)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, recipe_get(recipe, "Cmd"));
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    const char *folder = sandbox->brought ? sandbox->folder : recipe_get(recipe, "Iwd");
    g_auto(GStrv) variables = make_environment(recipe, folder, sandbox->folder);
    g_autofree char *address = condor_address();
    GPid child;
    if (!event_write(recipe, id, EVENT_EXECUTING, error, "Job executing on host: %s", address) ||
        !g_spawn_async(folder, words, variables,
                       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN, nullptr, nullptr,
                       &child, error))
        return false;
    if (is_evicted) /* before there was a child to hear of it */
        kill(child, SIGTERM);
    return wait4(child, status, 0, usage) == child ||
           fail(error, ROTA_ERROR_SYSTEM, "cannot wait for the job: %s", g_strerror(errno));
}

/* ---- The last event ---- */

static void append_usage(GString *text, const struct rusage *usage, const char *span)
{
    const struct rusage none = {};
    for (int is_local = 0; is_local < 2; is_local++) {
        const struct rusage *shown = is_local ? &none : usage;
        for (int is_system = 0; is_system < 2; is_system++) {
            long seconds = is_system ? shown->ru_stime.tv_sec : shown->ru_utime.tv_sec;
            g_string_append_printf(text, "%s %ld %02ld:%02ld:%02ld",
                                   is_system ? ", Sys" : "\n\t\tUsr", seconds / 86400,
                                   seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
        }
        g_string_append_printf(text, "  -  %s %s Usage", span, is_local ? "Local" : "Remote");
    }
}

static void append_bytes(GString *text, const char *span)
{
    g_string_append_printf(text, "\n\t0  -  %s Bytes Sent By Job\n\t0  -  %s Bytes Received By Job",
                           span, span);
}

static void append_ending(GString *text, int status)
{
    if (WIFEXITED(status))
        g_string_append_printf(text, "\n\t(1) Normal termination (return value %d)",
                               WEXITSTATUS(status));
    else
        g_string_append_printf(text, "\n\t(0) Abnormal termination (signal %d)\n\t(0) No core file",
                               WTERMSIG(status));
}

static bool will_be_retried(const json_t *recipe, int status)
{
    bool is_last_code =
        WIFEXITED(status) && WEXITSTATUS(status) == number_in(recipe_get(recipe, "RetryUntil"));
    return status != 0 && !is_last_code &&
           number_in(g_getenv("ROTA_RETRIES_USED")) <
               number_in(recipe_get(recipe, "JobMaxRetries"));
}

static bool log_ending(const json_t *recipe, CondorId id, int status, const struct rusage *usage,
                       GError **error)
{
    bool is_over = !is_evicted && !will_be_retried(recipe, status);
    g_autoptr(GString) text =
        g_string_new(is_over ? "Job terminated." : "Job was evicted.\n\t(0) ");
    if (is_over) {
        append_ending(text, status);
        append_usage(text, usage, "Run");
        append_usage(text, usage, "Total");
        append_bytes(text, "Run");
        append_bytes(text, "Total");
    } else {
        g_string_append(text, is_evicted ? "CPU times" : "Job terminated and was requeued");
        append_usage(text, usage, "Run");
        append_bytes(text, "Run");
        if (!is_evicted)
            append_ending(text, status);
    }
    return event_write(recipe, id, is_over ? EVENT_TERMINATED : EVENT_EVICTED, error, "%s",
                       text->str);
}

static bool see_through(json_t *recipe, CondorId id, int *status, GError **error)
{
    g_auto(Sandbox) sandbox = {};
    struct rusage usage;
    return open_files(recipe, error) && sandbox_open(&sandbox, recipe, error) &&
           run_program(recipe, &sandbox, id, status, &usage, error) &&
           (is_evicted || sandbox_return_output(&sandbox, recipe, error)) &&
           log_ending(recipe, id, *status, &usage, error);
}

static int end_like(int status)
{
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}

static int run_starter(Invocation *call, GError **error)
{
    CondorId id = {number_in(g_getenv("ROTA_JOB_ID")), number_in(g_getenv("ROTA_ARRAY_INDEX"))};
    if (!*call->operands)
        return !event_logs_complete(call, id.cluster, error);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_term, .sa_flags = SA_RESTART}, nullptr);
    g_autoptr(GString) script = user_file_read(*call->operands, SCRIPT_SIZE_MAX, error);
    g_autoptr(json_t) recipes = script ? recipes_read(script->str, id.process) : nullptr;
    g_autoptr(json_t) recipe = recipe_of(recipes, id.cluster, id.process);
    if (!recipe_get(recipe, "Cmd") || !recipe_get(recipe, "Iwd")) {
        if (script)
            set_error(error, ROTA_ERROR_INVALID, "the script is not from this condor_submit");
        return CANNOT_RUN;
    }
    int status = 0;
    if (see_through(recipe, id, &status, error))
        return end_like(status);
    g_autofree char *cause = text_printable((*error)->message);
    event_write(recipe, id, EVENT_EXCEPTION, nullptr, "Shadow exception!\n\t%s", cause);
    return CANNOT_RUN;
}

const Tool condor_starter_tool = {
    .front_end = "condor", .name = "condor_starter", .usage = "[SCRIPT]", .run = run_starter};
