/* why.h - the causes of a wait, as clients see them. */
#pragma once

#include "server/call.h"

json_t *why_cause(CauseCode code, const char *text);

/* `explanation` is the engine's of the job, and may be null. */
json_t *why_causes(const Call *call, const Record *job, const Explanation *explanation);
