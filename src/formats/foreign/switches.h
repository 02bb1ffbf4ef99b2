/* switches.h - other schedulers' options, from a command line or a directive.
 *
 * A table says which there are, and which of them rota ignores or refuses. They are read as by
 * getopt_long(), so `--opt=v`, `--opt v`, `-o v`, `-ov` and unique prefixes all work.
 */
#pragma once

#include "base/error.h"

/* A row leaves out the columns that it has no use for. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

typedef struct ForeignJob ForeignJob;
typedef struct Switch Switch;

typedef struct {
    const Switch *spec;
    char *value; /* null if it has none */
    char *where; /* "job.sh:3: " of a directive; "" if it was typed */
} Given;

/* The message does not name the option. */
typedef bool Translation(ForeignJob *job, const Given *given, GError **error);

typedef enum { NO_VALUE, VALUE, MAYBE_VALUE } Takes;

/* A row with neither a name nor a letter ends a table. */
struct Switch {
    const char *name;
    int letter;
    Takes takes;
    Translation *translate; /* for those that describe a job */
    size_t target;          /* what it sets: a Field, or an offset in ForeignJob */
    bool adds_up;           /* else only its last use counts */
    const char *ignored;    /* why it has no effect; that is said once */
    const char *refused;    /* why it cannot be honoured */
};

typedef enum {
    OPTIONS_FIRST,    /* they end at the first operand */
    OPTIONS_ANYWHERE, /* they may follow operands */
    OPTIONS_ONE_DASH, /* the same, and long ones need only one dash */
} SwitchStyle;

typedef struct {
    const Switch *table;
    GPtrArray *given; /* Given, in order */
} Switches;

Switches switches_make(const Switch *table);
void switches_clear(Switches *switches);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Switches, switches_clear)

/* Adds the options among `words`, and returns the other words. Messages begin with `where`. */
char **switches_read(Switches *switches, const char *const *words, SwitchStyle style,
                     const char *where, GPtrArray *warnings, GError **error);

/* Adds an option that the table has, by its whole name. */
void switches_add(Switches *switches, const char *name, const char *value, const char *where);

/* Moves those of `earlier` to the front. */
void switches_put_first(Switches *switches, Switches *earlier);

/* The last use of an option, by its name or its letter; or null. */
const Given *switches_find(const Switches *switches, const char *option);
const char *switches_value(const Switches *switches, const char *option);

char *switch_spelling(const Switch *spec); /* "--time", or "-l" if it has no name */
