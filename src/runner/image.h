/* image.h - the bubblewrap command that runs a job with a folder as its root. */
#pragma once

#include "runner/message.h"

/* Where a job's script is, inside an image. */
#define IMAGE_SCRIPT "/dev/rota-script"

/* Appends all that comes before the job's own command. Runs as the user, in the job's directory.
 * `script` is the path of its script, or null. The strings are for an exec, and are never freed. */
bool image_command(const Launch *launch, const char *script, GPtrArray *argv, GError **error);
