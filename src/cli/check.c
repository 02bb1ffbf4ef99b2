/* check.c - `rota check`: reads settings or a job script as they would be read for real. */
#include "cli/command.h"
#include "cli/job_view.h"
#include "cli/output.h"
#include "formats/request_json.h"
#include "formats/script.h"
#include "formats/settings_file.h"
#include "formats/user_file.h"
#include "protocol/instance.h"

#include <stdio.h>
#include <unistd.h>

static bool is_script(const char *path, const GString *text)
{
    if (g_regex_match_simple("\\.ya?ml$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return false;
    return g_regex_match_simple("\\.(sh|bash|pbs|sbatch|slurm)$", path, G_REGEX_RAW, 0) ||
           g_regex_match_simple("^(\xef\xbb\xbf)?[ \t]*#(!|ROTA\\b|PBS\\b|SBATCH\\b)", text->str,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool check_script(const Call *call, const char *path, const GString *text,
                         GPtrArray *warnings, GError **error)
{
    g_autoptr(Request) request =
        script_parse(path, text->str, text->len,
                     &(ScriptReading){.now = time_now(), .warnings = warnings}, error);
    if (!request)
        return false;
    if (!request_check(request, error)) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    if (call_has(call, "json")) {
        print_json(request_to_json(request, FIELDS_ALL));
        return true;
    }
    g_autoptr(json_t) asked = request_to_json(request, FIELDS_ALL);
    g_autoptr(GString) options = g_string_new(nullptr);
    g_auto(Clock) clock = clock_read();
    append_options(options, asked, FIELDS_ALL, &clock);
    print_line("%s is a sound job script: %s", path,
               options->len > 0 ? options->str : "no options");
    return true;
}

/* A node `local` that leaves figures out gets them from the daemon; these stand in for them. */
static bool check_settings(const Call *call, const char *path, const GString *text,
                           GPtrArray *warnings, GError **error)
{
    g_autoptr(Instance) instance = instance_find();
    NodeSpec machine = {.cpus = g_get_num_processors(),
                        .mem = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    SettingsOptions options = {.machine = &machine, .shared = instance->is_system};
    g_autoptr(Settings) settings =
        settings_parse(path, text->str, text->len, &options, warnings, error);
    if (!settings)
        return false;
    guint nodes = settings->nodes->len, queues = settings->queues->len;
    if (call_has(call, "json"))
        print_json(json_pack("{ss si si}", "policy", settings->policy.preset, "nodes", (int)nodes,
                             "queues", (int)queues));
    else
        print_line("%s is sound: %u node%s, %u queue%s, policy %s.", path, nodes,
                   nodes == 1 ? "" : "s", queues, queues == 1 ? "" : "s", settings->policy.preset);
    return true;
}

static bool run_check(Call *call, GError **error)
{
    g_autoptr(Instance) instance = instance_find();
    const char *path = call->operand_count > 0 ? call->operands[0] : instance->settings;
    g_autoptr(GString) text =
        user_file_read(path, MAX((size_t)SETTINGS_SIZE_MAX, (size_t)SCRIPT_SIZE_MAX), error);
    if (!text)
        return false;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    bool sound =
        (is_script(path, text) ? check_script : check_settings)(call, path, text, warnings, error);
    for (guint i = 0; i < warnings->len; i++)
        say("warning: %s", (const char *)warnings->pdata[i]);
    return sound;
}

const Command check_command = {
    .name = "check",
    .operands = "[FILE]",
    .summary = "check settings or a job script, with no daemon",
    .details =
        "With no FILE, it checks this instance's rota.yaml. A file that is not named *.yaml is\n"
        "a script if it has a #!, #ROTA, #PBS or #SBATCH line or is named *.sh. For a script,\n"
        "--json prints the request that it makes.",
    .options = (const Option[]){OPTION_JSON, {}},
    .most_operands = 1,
    .run = run_check,
};
