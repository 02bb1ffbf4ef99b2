#include "compat/tool.h"

#include "cli/output.h"
#include "compat/condor/recipe.h"
#include "formats/foreign/job.h"

#include <stdio.h>
#include <stdlib.h>

extern const Tool condor_submit_tool, condor_q_tool, condor_history_tool, condor_rm_tool;
extern const Tool condor_hold_tool, condor_release_tool, condor_status_tool, condor_userprio_tool;
extern const Tool condor_starter_tool;
extern const Tool qsub_tool, qstat_tool, qselect_tool, qdel_tool, qhold_tool, qrls_tool;
extern const Tool qalter_tool, pbsnodes_tool;
extern const Tool sbatch_tool, srun_tool, squeue_tool, scancel_tool, sacct_tool, sinfo_tool;
extern const Tool scontrol_tool;

static const Tool *const tools[] = {
    /* clang-format off */
    &qsub_tool,
    &qstat_tool,
    &qselect_tool,
    &qdel_tool,
    &qhold_tool,
    &qrls_tool,
    &qalter_tool,
    &pbsnodes_tool,
    &sbatch_tool,
    &condor_submit_tool,
    &condor_q_tool,
    &condor_history_tool,
    &condor_rm_tool,
    &condor_hold_tool,
    &condor_release_tool,
    &condor_status_tool,
    &condor_userprio_tool,
    &srun_tool,
    &squeue_tool,
    &scancel_tool,
    &sacct_tool,
    &sinfo_tool,
    &scontrol_tool,
    /* clang-format on */
};

/* Clients choose what to send by these. */
static const char *const versions[][2] = {
    {"pbs", "pbs_version = " PBS_VERSION},
    {"slurm", "slurm " SLURM_VERSION},
};

Client *invocation_client(Invocation *call, GError **error)
{
    if (!call->client)
        call->client = client_open(error);
    return call->client;
}

json_t *invocation_ask(Invocation *call, const char *method, json_t *params, GError **error)
{
    g_autoptr(json_t) held = params;
    return invocation_client(call, error)
               ? client_call(call->client, method, g_steal_pointer(&held), error)
               : nullptr;
}

void say_each_warning(const GPtrArray *warnings)
{
    for (guint i = 0; i < warnings->len; i++)
        say("warning: %s", (const char *)warnings->pdata[i]);
}

static void print_help(const Tool *tool)
{
    printf("Usage: %s %s\n\nThis is rota's %s. It takes these options:\n", tool->name, tool->usage,
           tool->name);
    for (const Switch *spec = tool->switches; spec && (spec->name || spec->letter); spec++) {
        g_autofree char *letter = spec->letter ? g_strdup_printf("-%c ", spec->letter) : nullptr;
        if (!spec->refused)
            printf("  %s%s%s%s%s%s\n", letter ? letter : "", spec->name ? "--" : "",
                   spec->name ? spec->name : "", spec->name && spec->takes == VALUE ? "=" : "",
                   spec->takes == VALUE ? "VALUE" : "", spec->ignored ? " (ignored)" : "");
    }
}

/* False if `word` asks for neither help nor the version. */
static bool answer_inquiry(const Tool *tool, const char *word)
{
    if (g_str_equal(word, "--help")) {
        print_help(tool);
        return true;
    }
    bool wants_version = g_str_equal(word, "--version") ||
                         (g_str_equal(word, "-V") && g_str_equal(tool->front_end, "slurm"));
    for (size_t i = 0; wants_version && i < G_N_ELEMENTS(versions); i++)
        if (g_str_equal(versions[i][0], tool->front_end))
            return puts(versions[i][1]) >= 0;
    return false;
}

static bool read_words(const Tool *tool, char **words, Invocation *call, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    call->operands = tool->switches ? switches_read(&call->switches, (const char *const *)words,
                                                    tool->style, "", warnings, error)
                                    : g_strdupv(words);
    say_each_warning(warnings);
    if (!call->operands)
        return false;
    guint before = g_strv_length(words) - g_strv_length(call->operands);
    call->has_dashes = before > 0 && g_str_equal(words[before - 1], "--");
    return true;
}

static int run_tool(const Tool *tool, char **words)
{
    if (*words && !words[1] && answer_inquiry(tool, *words))
        return EXIT_SUCCESS;
    bool is_slurm = g_str_equal(tool->front_end, "slurm");
    Invocation call = {.switches = switches_make(tool->switches)};
    g_autoptr(GError) error = nullptr;
    int status = tool->usage_status;
    if (read_words(tool, words, &call, &error))
        status = tool->run(&call, &error);
    if (error)
        say("%s%s", is_slurm ? "error: " : "", error->message);
    switches_clear(&call.switches);
    g_strfreev(call.operands);
    client_free(call.client);
    return MAX(status, error != nullptr);
}

static int dispatch(char **argv)
{
    g_autofree char *name = g_path_get_basename(*argv);
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        if (g_str_equal(tools[i]->name, name))
            return run_tool(tools[i], argv + 1);
    if (g_strcmp0(argv[1], STARTER_OPTION) == 0)
        return run_tool(&condor_starter_tool, argv + 2);
    if (g_strcmp0(argv[1], "--links") != 0) {
        say("this program is run through its links, which 'rota env' puts on the PATH");
        return 2;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        printf("%s/%s\n", tools[i]->front_end, tools[i]->name);
    return EXIT_SUCCESS;
}

int tools_main(char **argv)
{
    return finish_output(dispatch(argv));
}
