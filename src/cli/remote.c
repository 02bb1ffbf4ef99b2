#include "cli/remote.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

enum { REOPEN_PAUSE_US = 100000 };

char *own_job_id(GError **error)
{
    const char *id = g_getenv("ROTA_JOB_ID");
    if (!id)
        set_error(error, ROTA_ERROR_REFUSED, "this works only inside a job");
    return id ? g_strjoin(".", id, g_getenv("ROTA_ARRAY_INDEX"), nullptr) : nullptr;
}

Client *client_open_patiently()
{
    Client *client;
    while (!(client = client_open_if_running(nullptr)))
        g_usleep(REOPEN_PAUSE_US);
    return client;
}

json_t *remote_call(Client *client, const char *method, json_t *params, GError **error)
{
    g_autoptr(json_t) held = params;
    for (Sideline sideline = {{-1, -1}, .tick_ms = -1};;) {
        json_t *answer = client_await(client, method, json_incref(held), &sideline, error);
        if (!json_object_get(answer, "again"))
            return answer;
        json_decref(answer);
    }
}

json_t *remote_have(const int64_t have[2])
{
    return json_pack("[II]", (json_int_t)have[0], (json_int_t)have[1]);
}

bool remote_print(const json_t *answer, int64_t have[2], GError **error)
{
    const json_t *data = json_object_get(answer, "data");
    for (size_t i = 0; i < MIN(json_array_size(data), 2); i++) {
        FILE *to = i == 0 ? stdout : stderr;
        size_t size = 0;
        g_autofree char *bytes = bytes_from_json(json_array_get(data, i), &size, error);
        if (!bytes)
            return false;
        if (fwrite(bytes, 1, size, to) < size || fflush(to) != 0) {
            clearerr(to);
            return fail(error, ROTA_ERROR_SYSTEM, "cannot write the job's output: %s",
                        g_strerror(errno));
        }
        have[i] = json_integer_value(json_array_get(json_object_get(answer, "have"), i));
    }
    return true;
}

int shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
