/* run.c - `rota run`: a job that behaves like a command in the foreground.
 *
 * However we end, short of SIGKILL, the job does not outlive us and our files are removed. So
 * signals are read from a descriptor, and every way out passes through run_clear().
 */
#include "cli/run.h"

#include "base/host.h"
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/submission.h"
#include "cli/tail.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { EXIT_SIGNAL = 128, QUIET_WAIT_SECONDS = 1 };

typedef struct {
    Client *client;
    char *id;
    bool has_scratch; /* the output files are ours to remove */
    Tails tails;
    int signal_fd;
    int interrupt; /* the signal that made us cancel the job, or 0 */
} Run;

static void run_clear(Run *run)
{
    if (run->has_scratch) {
        tails_remove_remote(&run->tails);
        g_unlink(run->tails.output.path);
        if (run->tails.errors.path)
            g_unlink(run->tails.errors.path);
    }
    tails_clear(&run->tails);
    close(run->signal_fd);
    g_free(run->id);
    client_free(run->client);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

/* A signal that is ignored, as under nohup, stays ignored. */
static int catch_signals()
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&caught, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &caught, nullptr);
    return signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
}

static int next_signal(const Run *run)
{
    struct signalfd_siginfo signal;
    return read(run->signal_fd, &signal, sizeof signal) > 0 ? (int)signal.ssi_signo : 0;
}

/* On a connection of its own, since ours is waiting. The job may have ended just now. */
static void cancel_job(const Run *run)
{
    g_autoptr(GError) error = nullptr;
    json_decref(client_call_once("cancel", json_pack("{s[s]}", "ids", run->id), &error));
    if (error)
        say("job %s could not be cancelled: %s", run->id, error->message);
}

static bool attend(void *data, GError **error)
{
    Run *run = data;
    int signal = next_signal(run);
    if (signal && run->interrupt)
        return fail(error, ROTA_ERROR_SYSTEM, "not waiting for job %s to end", run->id);
    if (signal) {
        run->interrupt = signal;
        cancel_job(run);
    }
    return tails_copy(&run->tails, false, error);
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static char *scratch_path(const char *folder)
{
    g_autofree char *secret = random_hex(32);
    return g_strconcat(folder, "/" SCRATCH_PREFIX, secret, nullptr);
}

/* Output and errors share a file if ours do, so that they come in the order they were written. */
static bool use_scratch_files(Run *run, Request *request, GError **error)
{
    g_autofree char *folder = g_canonicalize_filename(g_get_tmp_dir(), nullptr);
    /* Nobody can guess the names, so they are also safe to make on the job's node. */
    g_autofree char *output = scratch_path(folder), *errors = scratch_path(folder);
    run->has_scratch = true;
    bool apart = !request->error && !is_same_file(STDOUT_FILENO, STDERR_FILENO);
    run->tails = tails_make(output, apart ? errors : nullptr, true);
    return request_set(request, FIELD_OUTPUT, output, 0, error) &&
           (!apart || request_set(request, FIELD_ERROR, errors, 0, error)) &&
           g_file_set_contents_full(output, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, error) &&
           (!apart ||
            g_file_set_contents_full(errors, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, error));
}

/* A job appends to its files, and what they held before is not its output. */
static off_t size_before(const Request *request, const char *path)
{
    g_autofree char *directory =
        g_canonicalize_filename(request->directory ? request->directory : ".", nullptr);
    g_autofree char *whole = path ? g_canonicalize_filename(path, directory) : nullptr;
    struct stat file;
    return whole && stat(whole, &file) == 0 ? file.st_size : 0;
}

static bool names_many_files(const Request *request, const char *path)
{
    g_autoptr(GString) pattern = g_string_new(path);
    g_string_replace(pattern, "%%", "", 0);
    return (request->array.count > 0 && strstr(pattern->str, "%a")) ||
           (request->retry.retries > 0 && strstr(pattern->str, "%r"));
}

static bool start(Run *run, Request *request, GError **error)
{
    if (request->output &&
        (names_many_files(request, request->output) || names_many_files(request, request->error)))
        return fail(error, ROTA_ERROR_REFUSED,
                    "this cannot follow a file for each element or attempt: leave %%a and %%r out "
                    "of the path, or use 'rota submit' and 'rota logs -f'");
    if (!request->output && !use_scratch_files(run, request, error))
        return false;
    off_t output_start = size_before(request, request->output);
    off_t errors_start = size_before(request, request->error);
    g_autoptr(json_t) reply = submission_send(run->client, request, false, error);
    if (!reply)
        return false;
    run->id = g_strdup(json_string_value(json_array_get(json_object_get(reply, "ids"), 0)));
    if (run->has_scratch)
        return true;

    g_autoptr(json_t) job =
        client_call(run->client, "show", json_pack("{ss}", "id", run->id), error);
    if (!job)
        return false;
    g_autofree char *output = bytes_from_json(json_object_get(job, "output"), nullptr, nullptr);
    g_autofree char *errors = bytes_from_json(json_object_get(job, "error"), nullptr, nullptr);
    run->tails = tails_make(output, errors, true);
    run->tails.output.start = output_start;
    run->tails.errors.start = errors_start;
    return true;
}

/* Without a word, a job that is kept waiting would look like a program that hangs. */
static bool explain_wait(Run *run, const Sideline *sideline, GError **error)
{
    json_t *params =
        json_pack("{s[s] ss si}", "ids", run->id, "until", "start", "timeout", QUIET_WAIT_SECONDS);
    g_autoptr(json_t) reply = client_await(run->client, "wait", params, sideline, error);
    if (!flag_at(reply, "timed_out"))
        return reply != nullptr;
    g_autoptr(json_t) why = client_await(
        run->client, "why", json_pack("{ss sb}", "id", run->id, "suggest", false), sideline, error);
    const json_t *cause = json_array_get(json_object_get(why, "causes"), 0);
    if (cause) {
        g_auto(Clock) clock = clock_read();
        g_autoptr(GString) start = g_string_new(nullptr);
        word_job_start(start, why, nullptr, &clock);
        say("job %s is waiting: %s%s%s", run->id, string_at(cause, "text"),
            start->len > 0 ? "\nits start is " : "", start->str);
    }
    return why != nullptr;
}

/* Returns the job as it ended. */
static json_t *follow(Run *run, GError **error)
{
    Sideline sideline = {.fds = {run->tails.changes_fd, run->signal_fd},
                         .tick_ms = TAIL_TICK_MS,
                         .attend = attend,
                         .on_absence = say_daemon_is_away,
                         .data = run};
    tails_set_job(&run->tails, client_instance(run->client), run->id);
    if (!explain_wait(run, &sideline, error))
        return nullptr;
    g_autoptr(json_t) reply =
        client_await(run->client, "wait", json_pack("{s[s]}", "ids", run->id), &sideline, error);
    if (!reply || !tails_copy(&run->tails, true, error))
        return nullptr;
    return client_await(run->client, "show", json_pack("{ss}", "id", run->id), &sideline, error);
}

/* We cannot follow the job any further. Returns the exit status. */
static int abandon(Run *run, GError **error)
{
    if (run->interrupt)
        return EXIT_SIGNAL + run->interrupt;
    if (run->id)
        cancel_job(run);
    if (next_signal(run) != SIGPIPE)
        return EXIT_FAILURE;
    g_clear_error(error); /* a reader that has seen enough, such as `head`, is no fault */
    return EXIT_SIGNAL + SIGPIPE;
}

int run_in_foreground(Request *request, GError **error)
{
    Client *client = client_open(error);
    if (!client)
        return EXIT_FAILURE;
    g_auto(Run) run = {.client = client,
                       .tails = tails_make(nullptr, nullptr, false),
                       .signal_fd = catch_signals()};
    g_autoptr(json_t) job = start(&run, request, error) ? follow(&run, error) : nullptr;
    if (!job)
        return abandon(&run, error);
    JobState state = state_of(job);
    int exit_code = (int)integer_at(job, "exit_code");
    bool speaks_for_itself = state == JOB_FAILED && exit_code != 0 && !string_at(job, "note");
    if (state != JOB_SUCCEEDED && !speaks_for_itself)
        say_outcome(job);
    if (run.interrupt)
        return EXIT_SIGNAL + run.interrupt;
    return state == JOB_SUCCEEDED ? EXIT_SUCCESS : MAX(exit_code, EXIT_FAILURE);
}

static bool run_job(Call *call, GError **error)
{
    g_autoptr(Request) request = submission_request(call, error);
    if (request)
        call->failure_status = run_in_foreground(request, error);
    return request && call->failure_status == EXIT_SUCCESS;
}

const Command run_command = {
    .name = "run",
    .operands = "SCRIPT [ARGUMENT...] | -- COMMAND [ARGUMENT...]",
    .summary = "queue a job, show its output, and exit as it did",
    .details =
        "Ctrl-C cancels the job. Its output is kept only if -o names a file, and its standard\n"
        "input is empty.\n\n"
        "  rota run -c 8 -t 10m -- make -j8 check",
    .request_fields = FIELDS_ALL,
    .most_operands = ANY_NUMBER,
    .takes_command_line = true,
    .run = run_job,
};
