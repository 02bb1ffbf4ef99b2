/* command.h - what a command of `rota` is: a description as data, and a function.
 *
 * A new command is one file that defines a Command, and one row in commands.c. Parsing, help and
 * suggestions all come from the description.
 */
#pragma once

#include "model/request.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    const char *name;        /* long, without its dashes; null ends a list */
    char letter;             /* or 0 */
    const char *placeholder; /* for the value, in help; null if it takes none */
    const char *help;
} Option;

#define OPTION_JSON {"json", 0, nullptr, "print JSON"}

typedef struct {
    const Option *option;
    char *value; /* null if the option takes none */
} GivenOption;

typedef struct Command Command;

/* One use of a command. Values and operands are the bytes that were typed, whatever the locale. */
typedef struct {
    const Command *command;
    GArray *options; /* GivenOption, in the order given */
    char **operands; /* null-terminated */
    int operand_count;
    bool after_dashes;  /* `--` ended the options */
    int failure_status; /* the exit status if the command returns false; 1 unless it changes it */
} Call;

constexpr int ANY_NUMBER = INT_MAX;

struct Command {
    const char *name;
    const char *operands; /* as help shows them: "ID..." */
    const char *summary;  /* one line, in lower case */
    const char *details;  /* paragraphs and examples for --help; or null */
    const Option *options;
    FieldSet request_fields; /* more options, from the table of a request's fields */
    int least_operands, most_operands;
    bool takes_command_line; /* options end at the first operand */
    bool dashed_operands;    /* a word such as -7+2 is an operand, not an unknown option */

    /* False on failure, with `error` set unless there is nothing more to say. */
    bool (*run)(Call *call, GError **error);
};

bool call_has(const Call *call, const char *option);

/* The last value given for `option`, or null. */
const char *call_value(const Call *call, const char *option);

/* Leaves `number` as it is if the option was not given. */
bool call_integer(const Call *call, const char *option, int64_t least, int64_t most,
                  int64_t *number, GError **error);

/* What a command such as `server` does, by its first operand. A null name ends a list. */
typedef struct {
    const char *name;
    bool (*run)(Call *call, GError **error);
} Verb;

bool call_verb(Call *call, const Verb *verbs, GError **error);

/* `return fail_usage(error, ...);` makes the program exit with EXIT_USAGE. */
#define fail_usage(error, ...)                                                                     \
    (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, __VA_ARGS__), false)

/* Turns an error that is set into one of usage, naming `option` unless that is null. False. */
bool blame_usage(GError **error, const char *option);

/* Option: all that it takes, in the order of its help. */
GArray *command_options(const Command *command);

/* Parses `words`, which follow the command's name, and runs it. Returns the exit status. */
int command_run(const Command *command, char **words);
