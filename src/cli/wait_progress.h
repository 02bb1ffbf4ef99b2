/* wait_progress.h - the line that `rota wait` keeps up to date, if its errors go to a terminal. */
#pragma once

#include "base/json.h"

enum { PROGRESS_TICK_MS = 250 };

typedef struct Progress Progress;

/* `ids` is null for all of the caller's jobs. The result is null if there is no terminal. */
Progress *progress_new(json_t *ids);
void progress_free(Progress *progress); /* takes the line away; accepts null */

void progress_update(Progress *progress); /* if it is time to; accepts null */
