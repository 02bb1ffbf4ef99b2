/* server.c - `rota server` and `rota backup`: the daemon itself. */
#include "base/host.h"
#include "cli/output.h"
#include "cli/params.h"
#include "cli/view.h"
#include "client/client.h"

#include <glib/gstdio.h>

static const SheetLine status_sheet[] = {
    {"Process", "pid", word_plain},      {"Version", "version", word_plain},
    {"Started", "started", word_moment}, {"Shared", "system", word_plain},
    {"Folder", "folder", word_plain},    {"Settings", "settings", word_plain},
    {"Policy", "policy", word_plain},    {"Running", "running", word_plain},
    {"Waiting", "waiting", word_plain},  {},
};

static bool is_absence(const GError *error)
{
    return error && error->domain == CLIENT_ERROR;
}

static bool print_status(const Call *call, Client *client, GError **error)
{
    g_autoptr(json_t) status = client_call(client, "status", nullptr, error);
    if (status && call_has(call, "json")) {
        print_json(json_incref(status));
    } else if (status) {
        print_sheet(status_sheet, status);
        say_warnings(json_object_get(status, "warnings"));
    }
    return status != nullptr;
}

static bool start(Call *call, GError **error)
{
    g_autoptr(Client) client = client_open(error);
    return client && print_status(call, client, error);
}

static bool status(Call *call, GError **error)
{
    g_autoptr(Client) client = client_open_if_running(error);
    if (is_absence(*error) && call_has(call, "json"))
        print_json(json_pack("{sn}", "pid"));
    return client && print_status(call, client, error);
}

static bool stop(Call *call, GError **error)
{
    g_autoptr(Client) client = client_open_if_running(error);
    g_autoptr(json_t) reply = client ? client_call(client, "stop", nullptr, error) : nullptr;
    if (!client && is_absence(*error)) {
        g_clear_error(error);
        say("no daemon was running");
        reply = json_pack("{sn}", "pid");
    } else if (reply) {
        size_t length = 0;
        client_receive(client, &length, nullptr); /* the connection closes when it has gone */
    }
    if (reply && call_has(call, "json"))
        print_json(json_incref(reply));
    return reply != nullptr;
}

static bool reload(Call *call, GError **error)
{
    json_t *params = json_object();
    put_flag(params, call, "force");
    g_autoptr(json_t) reply = client_call_once("reload", params, error);
    say_warnings(json_object_get(reply, "warnings"));
    if (reply && call_has(call, "json"))
        print_json(json_incref(reply));
    else if (reply)
        say("the new settings are in force");
    return reply != nullptr;
}

static bool run_server(Call *call, GError **error)
{
    static const Verb verbs[] = {
        {"start", start}, {"stop", stop}, {"status", status}, {"reload", reload}, {}};
    if (call_has(call, "force") && !g_str_equal(call->operands[0], "reload"))
        return fail_usage(error, "--force goes with reload");
    return call_verb(call, verbs, error);
}

const Command server_command = {
    .name = "server",
    .operands = "start | stop | status | reload",
    .summary = "control the daemon",
    .details =
        "A personal daemon starts by itself on first use, and starting it twice is harmless.\n"
        "Stopping it leaves jobs running. Status exits 1 if none is running. Reload reads\n"
        "rota.yaml again, and keeps the old settings if the new ones are bad.",
    .options =
        (const Option[]){
            {"force", 0, nullptr, "reload even if that breaks a promise"},
            OPTION_JSON,
            {},
        },
    .least_operands = 1,
    .most_operands = 1,
    .run = run_server,
};

/* The copy holds every job's environment, so it is private, and it is whole or not there. */
static bool copy_privately(const char *from, const char *to, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, FALSE, error);
    return file && private_file_write(to, g_mapped_file_get_contents(file),
                                      g_mapped_file_get_length(file), error);
}

static bool run_backup(Call *call, GError **error)
{
    const char *target = call->operands[0];
    GStatBuf existing;
    if (g_lstat(target, &existing) == 0 && !S_ISREG(existing.st_mode))
        return fail(error, ROTA_ERROR_REFUSED, "%s is not a plain file: name the file to write",
                    target);
    if (g_file_test(target, G_FILE_TEST_EXISTS) && !call_has(call, "force"))
        return fail(error, ROTA_ERROR_REFUSED, "%s exists: --force replaces it", target);

    g_autoptr(Client) client = client_open(error); /* the daemon's copy lasts while this is open */
    g_autoptr(json_t) reply = client ? client_call(client, "backup", nullptr, error) : nullptr;
    g_autofree char *copy =
        reply ? bytes_from_json(json_object_get(reply, "path"), nullptr, error) : nullptr;
    if (!copy)
        return false;
    bool done = copy_privately(copy, target, error);
    if (done && call_has(call, "json"))
        print_json(json_pack("{so}", "path", text_to_json(target)));
    return done;
}

const Command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .summary = "copy the database while jobs run on",
    .options =
        (const Option[]){{"force", 0, nullptr, "replace FILE if it exists"}, OPTION_JSON, {}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_backup,
};
