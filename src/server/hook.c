#include "server/hook.h"

#include "formats/request_json.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIELDS_OF_HOOK (FIELDS_SHAPE | FIELD_BIT(FIELD_NAME))
enum { STREAMS = 3, ANSWER_SIZE_MAX = 64 << 10 };

typedef struct {
    Settings *settings;
    GPtrArray *requests;
    size_t passed;
    GError *error;
    HookHandler *handler;
    void *data;
} HookRun;

/* In a session of its own, so that all that it starts can be killed with it. */
static pid_t spawn_hook(char **argv, const int streams[STREAMS])
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < STREAMS; i++)
        posix_spawn_file_actions_adddup2(&files, streams[i], i);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = -1;
    int cause = posix_spawnp(&pid, argv[0], &files, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = cause;
    return cause == 0 ? pid : -1;
}

/* False if it had to be killed. */
static bool await_hook(pid_t pid, Duration timeout, int *status)
{
    struct pollfd end = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    Duration deadline = time_since_boot() + MIN(timeout, DAY);
    int ready;
    do
        ready = poll(&end, 1, (int)MAX(deadline - time_since_boot(), 0));
    while (ready < 0 && time_since_boot() < deadline);
    close(end.fd);
    if (ready <= 0)
        kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, status, 0));
    return ready > 0;
}

static char *read_answer(int fd)
{
    char *text = g_malloc(ANSWER_SIZE_MAX + 1);
    ssize_t length = pread(fd, text, ANSWER_SIZE_MAX, 0);
    text[MAX(length, 0)] = '\0';
    return g_strstrip(text);
}

static bool apply_answer(Request *request, const char *answer, GError **error)
{
    if (!*answer)
        return true;
    g_autoptr(json_t) object = json_loads(answer, 0, nullptr);
    g_autoptr(Request) changes =
        request_from_json(object, nullptr, g_get_real_time() / 1000, error);
    if (changes && !(changes->given & ~FIELDS_OF_HOOK)) {
        request_override(request, changes);
        return true;
    }
    if (changes)
        set_error(error, ROTA_ERROR_SYSTEM, "it may change only the name and what is scheduled");
    g_prefix_error(error, "the submit hook's answer is wrong, so tell the administrator: ");
    return false;
}

static bool consult(const Settings *settings, Request *request, const int streams[STREAMS],
                    GError **error)
{
    g_autoptr(json_t) job = request_to_json(request, FIELDS_ALL & ~FIELD_BIT(FIELD_ENVIRONMENT));
    json_object_set_new(job, "user", json_string(request->shape.user));
    g_autofree char *text = json_dumps(job, JSON_COMPACT);
    pid_t pid = pwrite(streams[STDIN_FILENO], text, strlen(text), 0) < 0
                    ? -1
                    : spawn_hook(settings->submit_hook, streams);
    if (pid < 0)
        return fail(error, ROTA_ERROR_SYSTEM, "cannot run the submit hook %s: %s",
                    settings->submit_hook[0], g_strerror(errno));
    int status = 0;
    if (!await_hook(pid, settings->submit_hook_timeout, &status))
        return fail(
            error, ROTA_ERROR_SYSTEM,
            "the submit hook did not answer within %s: try again, or tell the administrator",
            duration_text(settings->submit_hook_timeout).text);
    g_autofree char *answer = read_answer(streams[status == 0 ? STDOUT_FILENO : STDERR_FILENO]);
    return status == 0 ? apply_answer(request, answer, error)
                       : fail(error, ROTA_ERROR_REFUSED, "the submit hook refused the job%s%.2000s",
                              *answer ? ": " : "", answer);
}

static void run_all(void *data)
{
    HookRun *run = data;
    while (run->passed < run->requests->len && !run->error) {
        int streams[STREAMS];
        for (int i = 0; i < STREAMS; i++)
            streams[i] = memfd_create("hook", MFD_CLOEXEC);
        run->passed +=
            consult(run->settings, run->requests->pdata[run->passed], streams, &run->error);
        for (int i = 0; i < STREAMS; i++)
            close(streams[i]);
    }
}

static void on_done(void *data)
{
    g_autofree HookRun *run = data;
    run->handler(run->data, run->passed, run->error);
    g_clear_error(&run->error);
    settings_unref(run->settings);
}

void hook_run(Server *server, GPtrArray *requests, HookHandler *handler, void *data)
{
    if (!server->settings->submit_hook) {
        handler(data, requests->len, nullptr);
        return;
    }
    HookRun run = {settings_ref(server->settings), requests, .handler = handler, .data = data};
    background_run(server->background, run_all, on_done, g_memdup2(&run, sizeof run));
}
