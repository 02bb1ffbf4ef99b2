/* rota-runner - starts and watches the jobs of one instance. */
#include "base/text.h"
#include "runner/runner.h"

#include <pwd.h>
#include <unistd.h>

static bool parse_cgroups(const char *word, CgroupChoice *choice, GError **error)
{
    static const char *const words[] = {
        [CGROUPS_NONE] = "none", [CGROUPS_V1] = "v1", [CGROUPS_ANY] = "any", nullptr};
    for (*choice = 0; words[*choice]; (*choice)++)
        if (g_str_equal(words[*choice], word))
            return true;
    return fail_unknown(error, "kind of cgroups", word, words);
}

static bool parse_user(const char *name, uid_t *uid, GError **error)
{
    const struct passwd *user = getpwnam(name);
    if (!user)
        return fail(error, ROTA_ERROR_NOT_FOUND, "there is no user '%s'", name);
    *uid = user->pw_uid;
    return true;
}

/* Leaves the folder in argv[1]. */
static bool parse_options(int argc, char **argv, RunnerOptions *options, GError **error)
{
    gboolean personal = false;
    g_autofree char *user = nullptr;
    g_autofree char *cgroups = nullptr;
    const GOptionEntry entries[] = {
        {"daemon-user", 0, 0, G_OPTION_ARG_STRING, &user,
         "Take orders from this user (default: the runner's own)", "NAME"},
        {"cgroups", 0, 0, G_OPTION_ARG_STRING, &cgroups,
         "Which cgroups to use where they are writable (default: any)", "any|v1|none"},
        {"personal", 0, 0, G_OPTION_ARG_NONE, &personal,
         "Go into the background, and exit when there is no daemon and no job", nullptr},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("FOLDER");
    g_option_context_set_summary(context,
                                 "Starts and watches the jobs of the rota instance in FOLDER.");
    g_option_context_add_main_entries(context, entries, nullptr);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (argc != 2)
        return fail(error, ROTA_ERROR_INVALID, "name one instance's folder; see --help");
    *options =
        (RunnerOptions){.daemon_uid = geteuid(), .cgroups = CGROUPS_ANY, .personal = personal};
    return (!user || parse_user(user, &options->daemon_uid, error)) &&
           (!cgroups || parse_cgroups(cgroups, &options->cgroups, error));
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    RunnerOptions options;
    if (!parse_options(argc, argv, &options, &error)) {
        g_printerr("rota-runner: %s\n", error->message);
        return 2;
    }
    g_autofree char *instance = g_canonicalize_filename(argv[1], nullptr);
    options.instance = instance;
    if (runner_run(&options, &error))
        return 0;
    /* Of two that are started on demand, it does not matter which one runs. */
    if (options.personal && g_error_matches(error, ROTA_ERROR, ROTA_ERROR_REFUSED))
        return 0;
    g_printerr("rota-runner: %s\n", error->message);
    return 1;
}
