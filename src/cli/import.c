/* import.c - `rota import`: another scheduler's settings as a rota.yaml. */
#include "formats/import/import.h"
#include "cli/command.h"
#include "cli/output.h"

#include <stdio.h>
#include <unistd.h>

static void append_remarks(GString *text, const json_t *remarks, bool carried, const char *heading)
{
    size_t index;
    const json_t *remark;
    json_array_foreach(remarks, index, remark)
    {
        if (json_is_true(json_object_get(remark, "carried")) != carried)
            continue;
        if (heading)
            g_string_append_printf(text, "%s\n", g_steal_pointer(&heading));
        g_string_append_printf(text, "  %s: %s: %s\n", string_at(remark, "place"),
                               string_at(remark, "setting"), string_at(remark, "why"));
    }
}

/* The remarks stay with the file as comments, and are also shown if the file is not. */
static void print_import(const json_t *result)
{
    const json_t *remarks = json_object_get(result, "remarks");
    g_autoptr(GString) list = g_string_new(nullptr);
    append_remarks(list, remarks, true, "Carried over, with a difference:");
    append_remarks(list, remarks, false, "Not carried over:");
    fputs(string_at(result, "yaml"), stdout);
    if (list->len == 0)
        return;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(list->str), "\n", -1);
    putchar('\n');
    for (char **line = lines; *line; line++)
        print_line("# %s", *line);
    if (!isatty(STDOUT_FILENO))
        say("%s", list->str);
}

static bool run_importer(Call *call, json_t *(*import)(const ImportInput *, GError **),
                         GError **error)
{
    ImportInput input = {.paths = (const char *const *)call->operands + 1};
    const char *mem = call_value(call, "mem");
    if (!*input.paths)
        return fail_usage(error, "name the files to import");
    if (!call_integer(call, "cpus", 1, G_MAXINT32, &input.cpus, error))
        return false;
    if (mem && !size_parse(mem, &input.mem, error))
        return blame_usage(error, "mem");
    g_autoptr(json_t) result = import(&input, error);
    if (result && call_has(call, "json"))
        print_json(json_incref(result));
    else if (result)
        print_import(result);
    return result != nullptr;
}

static bool run_pbs(Call *call, GError **error)
{
    if (call_has(call, "cpus") || call_has(call, "mem"))
        return fail_usage(error, "--cpus and --mem are for yarn");
    return run_importer(call, import_pbs, error);
}

static bool run_yarn(Call *call, GError **error)
{
    return run_importer(call, import_yarn, error);
}

static bool run_import(Call *call, GError **error)
{
    return call_verb(call, (const Verb[]){{"pbs", run_pbs}, {"yarn", run_yarn}, {}}, error);
}

const Command import_command = {
    .name = "import",
    .operands = "pbs|yarn PATH...",
    .summary = "print a site's PBS or YARN settings as a rota.yaml",
    .details = "What it cannot carry over is listed, with the reason. '-' is standard input.\n\n"
               "  qmgr -c 'print server' | rota import pbs - sched_config resource_group\n"
               "  rota import yarn fair-scheduler.xml yarn-site.xml > rota.yaml",
    .options = (const Option[]){{"cpus", 0, "N", "the cluster's vcores, for YARN's percentages"},
                                {"mem", 0, "SIZE", "and its memory"},
                                OPTION_JSON,
                                {}},
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = run_import,
};
