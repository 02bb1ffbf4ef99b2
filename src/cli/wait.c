/* wait.c - `rota wait`: blocks until jobs have ended. */
#include "cli/job_view.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/wait_progress.h"
#include "client/client.h"

enum { MOST_TOLD = 10 };

typedef struct {
    json_t *params;
    gint64 deadline; /* on the monotonic clock; or 0 */
    Progress *progress;
} Vigil;

/* The daemon keeps the time, so a wait that is sent again must carry what is left of it. */
static bool attend(void *data, GError **error)
{
    Vigil *vigil = data;
    progress_update(vigil->progress);
    if (!vigil->deadline)
        return true;
    double left = (double)(vigil->deadline - g_get_monotonic_time()) / G_USEC_PER_SEC;
    json_object_set_new(vigil->params, "timeout", json_real(MAX(left, 0)));
    return left > -1 || fail(error, ROTA_ERROR_SYSTEM, "the time is up, and the daemon is away");
}

static void say_failures(const json_t *reply)
{
    const json_t *unsuccessful = json_object_get(reply, "unsuccessful");
    for (size_t i = 0; i < MIN(json_array_size(unsuccessful), MOST_TOLD); i++)
        say_outcome(json_array_get(unsuccessful, i));
    if (json_array_size(unsuccessful) > MOST_TOLD)
        say("more did not succeed: see 'rota history'");

    g_autoptr(GString) held = g_string_new(nullptr);
    word_plain(held, reply, "held", nullptr);
    if (held->len > 0)
        say("only jobs that are held, or depend on held ones, remain: %.200s%s\n"
            "'rota release ID' lets one run",
            held->str, held->len > 200 ? "..." : "");
    if (flag_at(reply, "timed_out"))
        say("the time is up, and jobs are still unfinished");
}

static bool run_wait(Call *call, GError **error)
{
    g_autoptr(json_t) params = json_object();
    if (!put_ids_or_all(params, call, error))
        return false;
    put_flag(params, call, "all");
    put_inside(params);
    if (call_has(call, "start"))
        json_object_set_new(params, "until", json_string("start"));

    Vigil vigil = {.params = params};
    Sideline sideline = {.fds = {-1, -1},
                         .tick_ms = -1,
                         .on_absence = say_daemon_is_away,
                         .attend = attend,
                         .data = &vigil};
    if (call_has(call, "timeout")) {
        Duration longest = 0;
        if (!duration_parse(call_value(call, "timeout"), &longest, error))
            return blame_usage(error, "timeout");
        vigil.deadline = g_get_monotonic_time() + longest * 1000;
        attend(&vigil, nullptr);
    }
    vigil.progress = progress_new(json_object_get(params, "ids"));
    sideline.tick_ms = vigil.progress ? PROGRESS_TICK_MS : -1;
    g_autoptr(Client) client = client_open(error);
    g_autoptr(json_t) reply =
        client ? client_await(client, "wait", json_incref(params), &sideline, error) : nullptr;
    progress_free(vigil.progress);
    if (reply && call_has(call, "json"))
        print_json(json_incref(reply));
    else
        say_failures(reply);
    return flag_at(reply, "succeeded");
}

const Command wait_command = {
    .name = "wait",
    .operands = "ID... | --all",
    .summary = "wait until jobs have ended",
    .details = "Exits 0 only if they all succeeded. It rides out a restart of the daemon.",
    .options =
        (const Option[]){
            {"all", 'a', nullptr, "all your unfinished jobs; exits 1 if only held ones remain"},
            {"start", 0, nullptr, "only until they have started"},
            {"timeout", 0, "DURATION", "give up after so long, and exit 1"},
            OPTION_JSON,
            {},
        },
    .most_operands = ANY_NUMBER,
    .run = run_wait,
};
