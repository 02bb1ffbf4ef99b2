#include "cli/command.h"

#include "base/text.h"
#include "cli/output.h"
#include "model/request_fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Option help_option = {"help", 'h', nullptr, "show this help"};

typedef struct {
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
    return nullptr;
}

bool call_has(const Call *call, const char *option)
{
    return last_given(call, option) != nullptr;
}

const char *call_value(const Call *call, const char *option)
{
    const GivenOption *given = last_given(call, option);
    return given ? given->value : nullptr;
}

bool call_integer(const Call *call, const char *option, int64_t least, int64_t most,
                  int64_t *number, GError **error)
{
    const char *text = call_value(call, option);
    if (text && !g_ascii_string_to_signed(text, 10, least, most, number, nullptr))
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

bool call_verb(Call *call, const Verb *verbs, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, nullptr, TRUE);
    for (const Verb *verb = verbs; verb->name; verb++) {
        if (g_str_equal(verb->name, call->operands[0]))
            return verb->run(call, error);
        g_ptr_array_add(names, (char *)verb->name);
    }
    fail_unknown(error, "action", call->operands[0], (const char *const *)names->pdata);
    return blame_usage(error, nullptr);
}

/* The option that a word such as "--cpus", "--cpus=4", "-c" or "-c4" names, or null. */
static const Option *find_option(const Parser *parser, const char *word)
{
    if (word[0] != '-' || !word[1])
        return nullptr;
    size_t length = strcspn(word + 2, "=");
    for (guint i = 0; i < parser->known->len; i++) {
        const Option *option = &g_array_index(parser->known, Option, i);
        if (word[1] == '-'
                ? strlen(option->name) == length && !memcmp(option->name, word + 2, length)
                : option->letter == word[1])
            return option;
    }
    return nullptr;
}

static gboolean record_option(const char *word, const char *value, void *data, GError **)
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

GArray *command_options(const Command *command)
{
    GArray *known = g_array_new(FALSE, FALSE, sizeof(Option));
    for (Field field = 0; field < FIELD_COMMAND; field++) {
        const FieldSpec *spec = &field_specs[field];
        Option option = {spec->option, spec->letter, spec->placeholder, spec->help};
        if (command->request_fields & FIELD_BIT(field))
            g_array_append_val(known, option);
    }
    for (const Option *option = command->options; option && option->name; option++)
        g_array_append_vals(known, option, 1);
    g_array_append_vals(known, &help_option, 1);
    return known;
}

static void parser_init(Parser *parser, const Command *command)
{
    parser->call = (Call){.command = command,
                          .options = g_array_new(FALSE, FALSE, sizeof(GivenOption)),
                          .failure_status = EXIT_FAILURE};
    g_array_set_clear_func(parser->call.options, given_option_clear);

    parser->known = command_options(command);

    /* G_OPTION_FLAG_FILENAME keeps a value's bytes from being converted for the locale. */
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, parser->known->len + 1);
    for (guint i = 0; i < parser->known->len; i++) {
        const Option *option = &g_array_index(parser->known, Option, i);
        int flags = option->placeholder ? G_OPTION_FLAG_FILENAME : G_OPTION_FLAG_NO_ARG;
        entries[i] = (GOptionEntry){option->name,          option->letter, flags,
                                    G_OPTION_ARG_CALLBACK, record_option,  option->help,
                                    option->placeholder};
    }
    GOptionGroup *group = g_option_group_new(nullptr, nullptr, nullptr, parser, nullptr);
    g_option_group_add_entries(group, entries);
    parser->context = g_option_context_new(command->operands);
    g_option_context_set_main_group(parser->context, group);
    g_option_context_set_help_enabled(parser->context, FALSE);
}

static void parser_clear(Parser *parser)
{
    g_option_context_free(parser->context);
    g_array_unref(parser->known);
    g_array_unref(parser->call.options);
    g_free(parser->call.operands);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

static bool fail_unknown_option(const Parser *parser, const char *word, GError **error)
{
    g_autofree const char **names = g_new0(const char *, parser->known->len + 1);
    for (guint i = 0; i < parser->known->len; i++)
        names[i] = g_array_index(parser->known, Option, i).name;
    g_autofree char *typed = g_strndup(word, strcspn(word, "="));
    const char *closest = text_closest(typed + strspn(typed, "-"), names);
    return closest ? fail_usage(error, "unknown option %s: did you mean --%s?", typed, closest)
                   : fail_usage(error, "unknown option %s", typed);
}

static bool is_operand(const Parser *parser, const char *word)
{
    if (word[0] != '-' || !word[1])
        return true;
    if (!parser->call.command->dashed_operands)
        return false;
    return word[1] == '-' ? !g_ascii_isalpha(word[2]) : word[2] || !find_option(parser, word);
}

/* Keeps the operands from GOption, which would drop or keep a `--` depending on what follows it,
 * and spells "-c4" as "--cpus=4" for it. */
static bool split_words(Parser *parser, char **words, GStrvBuilder *options, GPtrArray *operands,
                        GError **error)
{
    for (; *words && !g_str_equal(*words, "--"); words++) {
        const char *word = *words;
        if (is_operand(parser, word)) {
            if (parser->call.command->takes_command_line)
                break;
            g_ptr_array_add(operands, *words);
            continue;
        }
        const Option *option = find_option(parser, word);
        if (!option)
            return fail_unknown_option(parser, word, error);
        const char *rest = word[1] == '-' ? word + strcspn(word, "=") : word + 2;
        if (!option->placeholder && *rest == '=')
            return fail_usage(error, "--%s takes no value", option->name);
        if (option->placeholder && !*rest && !words[1])
            return fail_usage(error, "--%s needs a value: %s", option->name, option->placeholder);
        g_autofree char *whole =
            option->placeholder ? g_strconcat("--", option->name, "=",
                                              *rest ? rest + (*rest == '=') : *++words, nullptr)
                                : g_strdup(word);
        g_strv_builder_add(options, whole);
    }
    parser->call.after_dashes = *words && g_str_equal(*words, "--");
    for (words += parser->call.after_dashes; *words; words++)
        g_ptr_array_add(operands, *words);
    return true;
}

static bool parse(Parser *parser, char **words, GError **error)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_autoptr(GPtrArray) operands = g_ptr_array_new_null_terminated(1, nullptr, TRUE);
    g_strv_builder_add(options, "rota");
    if (!split_words(parser, words, options, operands, error))
        return false;
    parser->call.operand_count = (int)operands->len;
    parser->call.operands = (char **)g_ptr_array_steal(operands, nullptr);
    g_auto(GStrv) argv = g_strv_builder_end(options);
    return g_option_context_parse_strv(parser->context, &argv, error);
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
    const Command *command = parser->call.command;
    g_autofree char *program = g_strconcat("rota ", command->name, nullptr);
    g_autofree char *summary = g_strconcat(command->summary, ".", nullptr);
    summary[0] = g_ascii_toupper(summary[0]);
    g_set_prgname(program);
    g_option_context_set_summary(parser->context, summary);
    g_option_context_set_description(parser->context, command->details);
    use_utf8();
    g_autofree char *help = g_option_context_get_help(parser->context, TRUE, nullptr);
    puts(g_strchomp(help));
}

int command_run(const Command *command, char **words)
{
    g_autoptr(GError) error = nullptr;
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
