#include "cli/tail.h"

#include "cli/remote.h"
#include "cli/view.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

Tails tails_make(const char *output, const char *errors, bool follow)
{
    return (Tails){
        .output = {.path = g_strdup(output), .fd = -1},
        .errors = {.path = g_strcmp0(errors, output) == 0 ? nullptr : g_strdup(errors), .fd = -1},
        .changes_fd = follow ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1,
    };
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

void tails_clear(Tails *tails)
{
    g_free(tails->job);
    client_free(tails->client);
    g_free(tails->output.path);
    g_free(tails->errors.path);
    close_if_open(tails->output.fd);
    close_if_open(tails->errors.fd);
    close_if_open(tails->changes_fd);
}

static bool fail_to_read(const Tail *tail, GError **error)
{
    return fail(error, ROTA_ERROR_SYSTEM, "cannot read %s: %s", tail->path, g_strerror(errno));
}

/* Copies only what is there now, so that a job that writes without pause cannot hold us here. */
static bool tail_copy(Tail *tail, int changes_fd, FILE *to, GError **error)
{
    if (tail->path && tail->fd < 0) {
        tail->fd = open(tail->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (tail->fd < 0 && errno != ENOENT)
            return fail_to_read(tail, error);
        if (tail->fd >= 0 && changes_fd >= 0)
            inotify_add_watch(changes_fd, tail->path, IN_MODIFY);
    }
    struct stat file;
    if (tail->fd < 0 || fstat(tail->fd, &file) < 0 || !S_ISREG(file.st_mode))
        return true;
    if (file.st_size < tail->start) /* it was truncated */
        tail->start = 0;

    char block[64 << 10];
    for (ssize_t count = 1; count > 0 && tail->start < file.st_size; tail->start += count) {
        count = pread(tail->fd, block, sizeof block, tail->start);
        if (count < 0)
            return fail_to_read(tail, error);
        if (fwrite(block, 1, (size_t)count, to) < (size_t)count || fflush(to) != 0) {
            clearerr(to);
            return fail(error, ROTA_ERROR_SYSTEM, "cannot write the job's output: %s",
                        g_strerror(errno));
        }
    }
    return true;
}

void tails_set_job(Tails *tails, const Instance *instance, const char *id)
{
    if (instance->is_agent || g_file_test(instance->cluster, G_FILE_TEST_IS_DIR))
        tails->job = g_strdup(id);
}

/* Gives null with no error if the daemon is away, unless it `is_patient`. */
static json_t *ask_node(Tails *tails, bool is_patient, bool removes, GError **error)
{
    g_autoptr(GError) failure = nullptr;
    json_t *params = json_pack("{ss so sb}", "id", tails->job, "have",
                               remote_have((int64_t[]){tails->output.start, tails->errors.start}),
                               "remove", removes);
    if (!tails->client)
        tails->client = is_patient ? client_open_patiently() : client_open_if_running(nullptr);
    if (is_patient)
        return remote_call(tails->client, "tail", params, error);
    json_t *answer =
        tails->client ? client_call(tails->client, "tail", json_incref(params), &failure) : nullptr;
    json_decref(params);
    if (!answer)
        g_clear_pointer(&tails->client, client_free);
    if (failure && failure->domain != CLIENT_ERROR)
        g_propagate_error(error, g_steal_pointer(&failure));
    return answer;
}

void tails_remove_remote(Tails *tails)
{
    if (tails->is_remote)
        json_decref(ask_node(tails, false, true, nullptr));
}

static bool copy_from_node(Tails *tails, bool all, bool *is_here, GError **error)
{
    int64_t until = g_get_monotonic_time() + G_USEC_PER_SEC;
    for (bool goes_on = true; goes_on;) {
        g_autoptr(json_t) answer = ask_node(tails, all, false, error);
        int64_t have[] = {tails->output.start, tails->errors.start};
        if (*error || !remote_print(answer, have, error))
            return false;
        tails->output.start = have[0];
        tails->errors.start = have[1];
        tails->is_remote |= flag_at(answer, "found");
        *is_here = flag_at(answer, "here") && !tails->is_remote;
        goes_on = flag_at(answer, "more") && (all || g_get_monotonic_time() < until);
    }
    return true;
}

bool tails_copy(Tails *tails, bool all, GError **error)
{
    bool is_here = !tails->job;
    if (tails->job && !copy_from_node(tails, all, &is_here, error))
        return false;
    char events[4096];
    while (tails->changes_fd >= 0 &&
           read(tails->changes_fd, events, sizeof events) == sizeof events)
        continue;
    return !is_here || (tail_copy(&tails->output, tails->changes_fd, stdout, error) &&
                        tail_copy(&tails->errors, tails->changes_fd, stderr, error));
}
