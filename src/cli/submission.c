#include "cli/submission.h"

#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "formats/request_json.h"
#include "formats/script.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Somebody who forgot the `--` is shown the line that they meant. */
static void suggest_dashes(const Call *call, GError **error)
{
    g_autofree char *program = g_find_program_in_path(call->operands[0]);
    if (!program || g_file_test(call->operands[0], G_FILE_TEST_EXISTS))
        return;
    g_autoptr(GString) line = g_string_new(nullptr);
    for (char **word = call->operands; *word; word++)
        append_shell_word(g_string_append_c(line, ' '), *word);
    g_autoptr(GError) cause = g_steal_pointer(error);
    set_error(error, ROTA_ERROR_INVALID,
              "%s\nto run a program rather than a script, put -- before it: rota %s --%s",
              cause->message, call->command->name, line->str);
}

static Request *request_from_script(const Call *call, const Request *options, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    ScriptReading reading = {
        .now = time_now(), .warnings = warnings, .ask = client_call_once, .options = options};
    g_autoptr(Request) request = script_load(call->operands[0], &reading, error);
    for (guint i = 0; i < warnings->len; i++)
        say("warning: %s", (const char *)warnings->pdata[i]);
    if (reading.waits)
        say("warning: the script asks its submitter to wait, which only qsub and sbatch do");
    if (!request)
        suggest_dashes(call, error);
    if (!request || (call->operand_count > 1 &&
                     !request_set_words(request, FIELD_ARGUMENTS,
                                        (const char *const *)call->operands + 1, error)))
        return nullptr;
    return g_steal_pointer(&request);
}

Request *submission_request(const Call *call, GError **error)
{
    g_autoptr(Request) options = request_from_options(call, error);
    if (!options)
        return nullptr;
    if (call->operand_count == 0) {
        (void)fail_usage(error, "nothing to run: give a SCRIPT, or -- COMMAND [ARGUMENT...]");
        return nullptr;
    }
    if (call->after_dashes || options->shell)
        return request_set_words(options, FIELD_COMMAND, (const char *const *)call->operands, error)
                   ? g_steal_pointer(&options)
                   : nullptr;
    return request_from_script(call, options, error);
}

static Rlimits own_rlimits()
{
    Rlimits rlimits = {};
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (getrlimit(resource, &limit) == 0) {
            rlimits.given |= 1U << resource;
            rlimits.soft[resource] = limit.rlim_cur;
        }
    }
    return rlimits;
}

Request *submission_inheritance(GError **error)
{
    g_autofree char *directory = get_current_dir_name();
    if (!directory) {
        set_error(error, ROTA_ERROR_SYSTEM, "cannot name the current directory (%s): cd to another",
                  g_strerror(errno));
        return nullptr;
    }
    mode_t mask = umask(0);
    umask(mask);
    g_autofree char *octal = g_strdup_printf("%04o", mask);
    Rlimits rlimits = own_rlimits();

    g_autoptr(Request) request = request_new();
    request_set_rlimits(request, &rlimits);
    bool done = request_set(request, FIELD_DIRECTORY, directory, 0, error) &&
                request_set(request, FIELD_UMASK, octal, 0, error) &&
                request_set_environment(request, (const char *const *)environ, error);
    return done ? g_steal_pointer(&request) : nullptr;
}

bool submission_anchor(Request *request, const Request *inheritance, GError **error)
{
    if (!request->directory || g_path_is_absolute(request->directory))
        return true;
    g_autofree char *whole = g_build_filename(inheritance->directory, request->directory, nullptr);
    return request_set(request, FIELD_DIRECTORY, whole, 0, error);
}

json_t *submission_params(const Request *defaults, bool dry_run)
{
    json_t *params = json_pack("{s[] so sb}", "jobs", "defaults",
                               request_to_json(defaults, FIELDS_ALL), "dry_run", dry_run);
    put_inside(params);
    return params;
}

bool submission_explain_doubt(GError **error)
{
    if (!g_error_matches(*error, CLIENT_ERROR, CLIENT_ERROR_CUT_OFF))
        return false;
    g_autoptr(GError) cause = g_steal_pointer(error);
    return fail(error, ROTA_ERROR_SYSTEM,
                "%s\nthe submission may have been stored: look with 'rota ls --all'. With --key, "
                "it is safe to send one again",
                cause->message);
}

json_t *submission_send(Client *client, Request *request, bool dry_run, GError **error)
{
    g_autoptr(Request) inheritance = submission_inheritance(error);
    if (!inheritance || !submission_anchor(request, inheritance, error))
        return nullptr;
    json_t *params = submission_params(inheritance, dry_run);
    json_array_append_new(json_object_get(params, "jobs"), request_to_json(request, FIELDS_ALL));
    json_t *reply = client_call(client, "submit", params, error);
    if (!reply)
        submission_explain_doubt(error);
    say_warnings(json_object_get(reply, "warnings"));
    return reply;
}
