/* actions.h - records what the engine has decided, and passes it on. */
#pragma once

#include "server/state.h"

/* Must follow any event before the loop runs again, so that each commit holds a whole state. */
void actions_carry_out(Server *server);
