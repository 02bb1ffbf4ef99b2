/* chores.h - what is looked after about once a second. */
#pragma once

#include "server/state.h"

void chores_begin(Server *server);
