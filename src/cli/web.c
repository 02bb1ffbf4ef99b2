/* web.c - `rota web`: opens the page, logged in. */
#include "base/host.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/client.h"

#include <unistd.h>

/* Every user can read a program's arguments, and the link logs in whoever follows it first. So the
 * browser is given a private file that leads there. */
static char *write_signpost(const char *url)
{
    const char *folder = g_get_user_runtime_dir();
    g_autofree char *path = g_build_filename(folder, "rota-web.html", nullptr);
    g_autofree char *text = g_markup_printf_escaped(
        "<!doctype html><title>rota</title><meta http-equiv=\"refresh\" content=\"0;url=%s\">\n",
        url);
    g_mkdir_with_parents(folder, 0700);
    return private_file_write(path, text, strlen(text), nullptr)
               ? g_filename_to_uri(path, nullptr, nullptr)
               : nullptr;
}

static bool open_in_browser(const char *url)
{
    const char *program = g_getenv("BROWSER");
    if (!program && !g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY"))
        return false;
    g_autofree char *signpost = write_signpost(url);
    g_autofree char *quoted = g_shell_quote(signpost ? signpost : "");
    g_autofree char *line = g_strjoin(" ", program ? program : "xdg-open", quoted, nullptr);
    g_auto(GStrv) words = nullptr;
    return signpost && g_shell_parse_argv(line, nullptr, &words, nullptr) &&
           g_spawn_async(nullptr, words, nullptr,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         nullptr, nullptr, nullptr, nullptr);
}

static bool run_web(Call *call, GError **error)
{
    g_autoptr(json_t) reply = client_call_once("web", nullptr, error);
    if (!reply)
        return false;
    if (call_has(call, "json")) {
        print_json(json_incref(reply));
        return true;
    }
    const char *url = string_at(reply, "url");
    print_line("%s", url);
    bool is_opened = !call_has(call, "no-open") && open_in_browser(url);
    say("%sopen this link within ten minutes; it logs in once",
        is_opened ? "if no page appears, " : "");
    return true;
}

const Command web_command = {
    .name = "web",
    .summary = "open the calendar and the queue in a browser",
    .details = "It prints a link that logs you in, and opens it with $BROWSER or xdg-open. On a\n"
               "personal instance it turns HTTP on, on loopback, until the daemon stops. From\n"
               "another machine, forward the link's port: ssh -L PORT:127.0.0.1:PORT HOST",
    .options = (const Option[]){{"no-open", 0, nullptr, "only print the link"}, OPTION_JSON, {}},
    .run = run_web,
};
