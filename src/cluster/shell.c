#include "cluster/shell.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPLAINT_MAX = 500 };

/* Closes the file, and lets no process that still has it add more. */
static char *take_first_line(int file)
{
    char text[COMPLAINT_MAX + 1] = "";
    fcntl(file, F_ADD_SEALS, F_SEAL_GROW);
    bool has_text = pread(file, text, COMPLAINT_MAX, 0) > 0;
    close(file);
    return has_text ? g_utf8_make_valid(text, (gssize)strcspn(text, "\n")) : nullptr;
}

/* It writes to files, since a child that it leaves running would keep a pipe open. */
char *shell_complaint(const char *command, char **environment)
{
    char *argv[] = {"timeout", "-s", "KILL", "60s", "/bin/sh", "-c", (char *)command, nullptr};
    int output = memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int errors = memfd_create("errors", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    g_autoptr(GError) error = nullptr;
    GPid pid;
    if (g_spawn_async_with_fds(nullptr, argv, environment,
                               G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, nullptr, nullptr,
                               &pid, -1, output, errors, &error)) {
        int status = W_EXITCODE(1, 0);
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
        g_spawn_check_wait_status(status, &error);
    }
    g_autofree char *said = take_first_line(output), *complaint = take_first_line(errors);
    return error ? g_strdup(complaint ? complaint : said ? said : error->message) : nullptr;
}
