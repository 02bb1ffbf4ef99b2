/* printer.h - values and trees back to text that parses to the same. Private to this folder. */
#pragma once

#include "expr/value.h"

/* As value_to_text, but spaced, and with reals spelt, as HTCondor's string() has them. */
char *print_for_builtin(Value value);
