#include "cluster/shell.h"

#include <glib.h>

enum { COMPLAINT_MAX = 500 };

char *shell_complaint(const char *command, char **environment)
{
    char *argv[] = {"timeout", "-s", "KILL", "60s", "/bin/sh", "-c", (char *)command, NULL};
    g_autofree char *output = NULL, *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (g_spawn_sync(NULL, argv, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &errors,
                     &status, &error) &&
        g_spawn_check_wait_status(status, &error))
        return NULL;
    const char *text = errors && *errors ? errors : output && *output ? output : error->message;
    return g_utf8_make_valid(text, (gssize)MIN(strcspn(text, "\n"), COMPLAINT_MAX));
}
