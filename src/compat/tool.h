/* tool.h - another scheduler's command, such as qsub: a description as data, and a function.
 *
 * One program, rota-compat, is all of them, by the name of the link that it is called through. A
 * new one is a Tool and a row in tools.c, from which its link follows. Tools only translate.
 */
#pragma once

#include "client/client.h"
#include "formats/foreign/switches.h"

typedef struct {
    Switches switches;
    char **operands; /* null-terminated */
    bool has_dashes; /* `--` came before them all */
    Client *client;  /* see invocation_client() */
} Invocation;

typedef struct {
    const char *front_end; /* as `rota env` names it */
    const char *name;
    const char *usage;      /* what follows the name */
    const Switch *switches; /* null leaves every word an operand */
    SwitchStyle style;
    int usage_status; /* for a wrong option; 1 if it is left out */

    /* Returns the exit status. An error that it sets is shown, and makes that at least 1. */
    int (*run)(Invocation *call, GError **error);
} Tool;

/* Connects on first use. */
Client *invocation_client(Invocation *call, GError **error);

/* A call to the daemon, which takes over `params`. */
json_t *invocation_ask(Invocation *call, const char *method, json_t *params, GError **error);

/* By an option's name or letter. */
static inline bool has_switch(const Invocation *call, const char *option)
{
    return switches_find(&call->switches, option) != nullptr;
}

static inline const char *switch_value(const Invocation *call, const char *option)
{
    return switches_value(&call->switches, option);
}

void say_each_warning(const GPtrArray *warnings);

int tools_main(char **argv);
