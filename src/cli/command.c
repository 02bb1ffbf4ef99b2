#include "cli/command.h"

#include "base/text.h"
#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Option help_option = {"help", 'h', NULL, "show this help"};

typedef struct {
    const Command *command;
    GArray *known; /* Option */
    GOptionContext *context;
    Call call;
} Parser;

static const GivenOption *last_given(const Call *call, const char *name)
{
    for (guint i = call->options->len; i-- > 0;) {
        const GivenOption *given = &g_array_index(call->options, GivenOption, i);
        if (g_str_equal(given->option->name, name))
            return given;
    }
    return NULL;
}

bool call_has(const Call *call, const char *option)
{
    return last_given(call, option) != NULL;
}

const char *call_value(const Call *call, const char *option)
{
    const GivenOption *given = last_given(call, option);
    return given ? given->value : NULL;
}

bool call_integer(const Call *call, const char *option, int64_t least, int64_t most,
                  int64_t *number, GError **error)
{
    const char *text = call_value(call, option);
    if (text && !g_ascii_string_to_signed(text, 10, least, most, number, NULL))
        return fail_usage(error,
                          "--%s: '%s' is not a whole number from %" G_GINT64_FORMAT
                          " to %" G_GINT64_FORMAT,
                          option, text, least, most);
    return true;
}

bool blame_usage(GError **error, const char *option)
{
    if (option)
        g_prefix_error(error, "--%s: ", option);
    (*error)->domain = G_OPTION_ERROR;
    (*error)->code = G_OPTION_ERROR_FAILED;
    return false;
}

/* The option that a word such as "--cpus", "--cpus=4", "-c" or "-c4" names, or NULL. */
static const Option *find_option(const Parser *parser, const char *word)
{
    if (word[0] != '-' || !word[1])
        return NULL;
    size_t length = strcspn(word + 2, "=");
    for (guint i = 0; i < parser->known->len; i++) {
        const Option *option = &g_array_index(parser->known, Option, i);
        if (word[1] == '-'
                ? strlen(option->name) == length && !memcmp(option->name, word + 2, length)
                : option->letter == word[1])
            return option;
    }
    return NULL;
}

static gboolean record_option(const char *word, const char *value, void *data,
                              GError **error G_GNUC_UNUSED)
{
    Parser *parser = data;
    GivenOption given = {find_option(parser, word), g_strdup(value)};
    g_array_append_val(parser->call.options, given);
    return TRUE;
}

static void given_option_clear(void *given)
{
    g_free(((GivenOption *)given)->value);
}

static void parser_init(Parser *parser, const Command *command)
{
    parser->command = command;
    parser->call = (Call){.options = g_array_new(FALSE, FALSE, sizeof(GivenOption)),
                          .failure_status = EXIT_FAILURE};
    g_array_set_clear_func(parser->call.options, given_option_clear);

    parser->known = g_array_new(FALSE, FALSE, sizeof(Option));
    for (const Option *option = command->options; option && option->name; option++)
        g_array_append_vals(parser->known, option, 1);
    g_array_append_vals(parser->known, &help_option, 1);

    /* G_OPTION_FLAG_FILENAME keeps a value's bytes from being converted for the locale. */
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, parser->known->len + 1);
    for (guint i = 0; i < parser->known->len; i++) {
        const Option *option = &g_array_index(parser->known, Option, i);
        int flags = option->placeholder ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG;
        entries[i] = (GOptionEntry){option->name,          option->letter, flags,
                                    G_OPTION_ARG_CALLBACK, record_option,  option->help,
                                    option->placeholder};
    }
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, parser, NULL);
    g_option_group_add_entries(group, entries);
    parser->context = g_option_context_new(command->operands);
    g_option_context_set_main_group(parser->context, group);
    g_option_context_set_help_enabled(parser->context, FALSE);
    g_option_context_set_strict_posix(parser->context, command->takes_command_line);
}

static void parser_clear(Parser *parser)
{
    g_option_context_free(parser->context);
    g_array_unref(parser->known);
    g_array_unref(parser->call.options);
    g_strfreev(parser->call.operands);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

/* Replaces GOption's complaint about a long option with one that suggests a known option. */
static void suggest_option(const Parser *parser, char **words, GError **error)
{
    while (*words && (!g_str_has_prefix(*words, "--") || find_option(parser, *words)))
        words++;
    if (!*words || !strstr((*error)->message, *words))
        return;
    g_auto(GStrv) names = g_new0(char *, parser->known->len + 1);
    for (guint i = 0; i < parser->known->len; i++)
        names[i] = g_strdup(g_array_index(parser->known, Option, i).name);
    g_autofree char *name = g_strndup(*words + 2, strcspn(*words + 2, "="));
    const char *closest = text_closest(name, (const char *const *)names);
    if (closest) {
        g_clear_error(error);
        (void)fail_usage(error, "unknown option --%s: did you mean --%s?", name, closest);
    }
}

/* The words before any `--`, as an argv for GOption, which needs "-c4" spelt "--cpus=4". */
static char **option_words(const Parser *parser, char **words)
{
    char **argv = g_new0(char *, g_strv_length(words) + 2);
    argv[0] = g_strdup("rota");
    for (size_t i = 0; words[i] && !g_str_equal(words[i], "--"); i++) {
        const char *word = words[i];
        const Option *option = find_option(parser, word);
        bool glued = option && option->placeholder && word[1] != '-' && word[2];
        argv[i + 1] = glued ? g_strdup_printf("--%s=%s", option->name, word + 2) : g_strdup(word);
    }
    return argv;
}

static bool parse(Parser *parser, char **words, GError **error)
{
    g_auto(GStrv) argv = option_words(parser, words);
    char **dashes = words + g_strv_length(argv) - 1;
    if (!g_option_context_parse_strv(parser->context, &argv, error)) {
        (*error)->message[0] = g_ascii_tolower((*error)->message[0]);
        if ((*error)->code == G_OPTION_ERROR_UNKNOWN_OPTION)
            suggest_option(parser, words, error);
        return false;
    }

    Call *call = &parser->call;
    guint left = g_strv_length(argv) - 1;
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    if (parser->command->takes_command_line && left > 0) {
        g_strv_builder_addv(operands, (const char **)(dashes - left));
    } else {
        g_strv_builder_addv(operands, (const char **)argv + 1);
        if (*dashes)
            g_strv_builder_addv(operands, (const char **)dashes + 1);
    }
    call->after_dashes = *dashes && left == 0;
    call->operands = g_strv_builder_end(operands);
    call->operand_count = (int)g_strv_length(call->operands);
    return true;
}

static bool check_operands(const Command *command, const Call *call, GError **error)
{
    if (call->operand_count < command->least_operands)
        return fail_usage(error, "expected %s", command->operands);
    if (call->operand_count > command->most_operands)
        return fail_usage(error, "did not expect '%s'", call->operands[command->most_operands]);
    return true;
}

static void print_help(const Parser *parser)
{
    const Command *command = parser->command;
    g_autofree char *program = g_strconcat("rota ", command->name, NULL);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    summary[0] = g_ascii_toupper(summary[0]);
    g_set_prgname(program);
    g_option_context_set_summary(parser->context, summary);
    g_option_context_set_description(parser->context, command->details);
    use_utf8();
    g_autofree char *help = g_option_context_get_help(parser->context, TRUE, NULL);
    puts(g_strchomp(help));
}

int command_run(const Command *command, char **words)
{
    g_autoptr(GError) error = NULL;
    g_auto(Parser) parser;
    parser_init(&parser, command);
    Call *call = &parser.call;

    bool parsed = parse(&parser, words, &error);
    if (parsed && call_has(call, "help")) {
        print_help(&parser);
        return EXIT_SUCCESS;
    }
    if (parsed && check_operands(command, call, &error) && command->run(call, &error))
        return EXIT_SUCCESS;

    if (error)
        say("%s", error->message);
    if (!error || error->domain != G_OPTION_ERROR)
        return call->failure_status;
    say("see 'rota %s --help'", command->name);
    return EXIT_USAGE;
}
