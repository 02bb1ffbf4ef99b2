/* commands.h - the table of commands, and the way into them. */
#pragma once

/* The whole of `rota`: finds the command that argv names and runs it. Returns the exit status. */
int commands_main(char **argv);
