/* reservations.h - the methods for reservations, which are stored in the form that clients see. */
#pragma once

#include "server/state.h"

void reservations_restore(Server *server);
void reservations_save(Server *server);
