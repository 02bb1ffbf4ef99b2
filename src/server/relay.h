/* relay.h - questions to a job's helpers on its nodes: `rota exec`, and output from afar.
 *
 * A helper is `rota attend`, which a runner has started as the job's owner. It calls `attend` for a
 * question and `reply` with the answer. Nothing here is stored: each question is harmless twice,
 * and one that goes unanswered for a moment is handed back to be asked again.
 */
#pragma once

#include "server/state.h"

Relay *relay_new();
void relay_free(Relay *relay);
