#include "cli/commands.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>

extern const Command submit_command, run_command, wait_command, logs_command;
extern const Command ls_command, history_command, show_command, why_command;
extern const Command cancel_command, hold_command, release_command, edit_command, rerun_command;
extern const Command progress_command;
extern const Command exec_command, attend_command, cluster_command;
extern const Command nodes_command, queues_command, shares_command, drain_command, resume_command;
extern const Command reserve_command, server_command, backup_command, check_command;
extern const Command sim_command, compare_command, tune_command, generate_command;
extern const Command eval_command, whatif_command, replay_command;
extern const Command top_command, web_command, token_command, audit_command;
extern const Command import_command;
extern const Command env_command;
static const Command help_command;

/* In the order of `rota help`. A row with a heading opens a group. */
static const struct {
    const Command *command;
    const char *heading;
} rows[] = {
    /* clang-format off */
    {&submit_command, "Run jobs"},
    {&run_command, nullptr},
    {&wait_command, nullptr},
    {&exec_command, nullptr},
    {&ls_command, "Look at jobs"},
    {&why_command, nullptr},
    {&show_command, nullptr},
    {&logs_command, nullptr},
    {&history_command, nullptr},
    {&top_command, nullptr},
    {&web_command, nullptr},
    {&cancel_command, "Change jobs"},
    {&hold_command, nullptr},
    {&release_command, nullptr},
    {&edit_command, nullptr},
    {&rerun_command, nullptr},
    {&progress_command, nullptr},
    {&nodes_command, "The cluster"},
    {&queues_command, nullptr},
    {&shares_command, nullptr},
    {&reserve_command, nullptr},
    {&drain_command, nullptr},
    {&resume_command, nullptr},
    {&server_command, nullptr},
    {&backup_command, nullptr},
    {&cluster_command, nullptr},
    {&token_command, nullptr},
    {&audit_command, nullptr},
    {&sim_command, "Simulate"},
    {&whatif_command, nullptr},
    {&compare_command, nullptr},
    {&tune_command, nullptr},
    {&generate_command, nullptr},
    {&replay_command, nullptr},
    {&check_command, "Tools"},
    {&import_command, nullptr},
    {&eval_command, nullptr},
    {&env_command, nullptr},
    {&attend_command, nullptr},
    {&help_command, nullptr},
    /* clang-format on */
};

static const Command *find_command(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(rows) + 1] = {};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        names[i] = rows[i].command->name;
        if (g_str_equal(names[i], name))
            return rows[i].command;
    }
    fail_unknown(error, "command", name, names);
    blame_usage(error, nullptr);
    return nullptr;
}

static void print_overview(FILE *stream)
{
    fputs("rota - a batch scheduler that keeps its promises and shows its reasons\n\n"
          "Usage: rota COMMAND [OPTION...] [ARGUMENT...]\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].heading)
            fprintf(stream, "\n%s:\n", rows[i].heading);
        fprintf(stream, "  %-10s%s\n", rows[i].command->name, rows[i].command->summary);
    }
    fputs("\nTo begin: rota run -- echo hello\n", stream);
}

/* The manual page and the completions are made from this. */
static json_t *command_to_json(const Command *command)
{
    g_autoptr(GArray) known = command_options(command);
    json_t *options = json_array();
    for (guint i = 0; i < known->len; i++) {
        const Option *option = &g_array_index(known, Option, i);
        json_array_append_new(options, json_pack("{ss ss ss ss}", "name", option->name, "letter",
                                                 (char[]){option->letter, '\0'}, "value",
                                                 option->placeholder ? option->placeholder : "",
                                                 "help", option->help));
    }
    return json_pack("{ss ss ss ss so}", "name", command->name, "operands",
                     command->operands ? command->operands : "", "summary", command->summary,
                     "details", command->details ? command->details : "", "options", options);
}

static bool run_help(Call *call, GError **error)
{
    const Command *one = call->operand_count > 0 ? find_command(call->operands[0], error) : nullptr;
    if (*error)
        return false;
    if (call_has(call, "json")) {
        json_t *list = json_array();
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
            if (!one || one == rows[i].command)
                json_array_append_new(list, command_to_json(rows[i].command));
        print_json(list);
    } else if (one) {
        command_run(one, (char *[]){"--help", nullptr});
    } else {
        print_overview(stdout);
    }
    return true;
}

static const Command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .summary = "list the commands, or explain one",
    .options = (const Option[]){OPTION_JSON, {}},
    .most_operands = 1,
    .run = run_help,
};

static int dispatch(char **words)
{
    if (!*words) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(*words, "--version")) {
        puts("rota " ROTA_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = g_str_equal(*words, "--help") || g_str_equal(*words, "-h");
    g_autoptr(GError) error = nullptr;
    const Command *command = find_command(wants_help ? "help" : *words, &error);
    if (command)
        return command_run(command, words + 1);
    say("%s", error->message);
    return EXIT_USAGE;
}

int commands_main(char **argv)
{
    return finish_output(dispatch(argv + 1));
}
