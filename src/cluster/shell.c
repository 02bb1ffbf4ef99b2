#include "cluster/shell.h"

#include <glib.h>

enum { COMPLAINT_MAX = 500 };

char *shell_complaint(const char *command, char **environment)
{
    char *argv[] = {"timeout", "-s", "KILL", "60s", "/bin/sh", "-c", (char *)command, nullptr};
    g_autofree char *output = nullptr, *errors = nullptr;
    g_autoptr(GError) error = nullptr;
    int status = 0;
    if (g_spawn_sync(nullptr, argv, environment, G_SPAWN_SEARCH_PATH, nullptr, nullptr, &output,
                     &errors, &status, &error) &&
        g_spawn_check_wait_status(status, &error))
        return nullptr;
    const char *text = errors && *errors ? errors : output && *output ? output : error->message;
    return g_utf8_make_valid(text, (gssize)MIN(strcspn(text, "\n"), COMPLAINT_MAX));
}
