/* shell.h - the site's own commands: a health check, or a request for a node. */
#pragma once

/* Blocks for a minute at most. null if the command succeeded, else the first line that it wrote.
 * With no `environment` it gets ours. */
char *shell_complaint(const char *command, char **environment);
