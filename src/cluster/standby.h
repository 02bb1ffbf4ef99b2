/* standby.h - a controller that waits for its turn to lead. */
#pragma once

#include "protocol/instance.h"
#include "store/store.h"

/* Tells callers what it is doing until it has won `lead`. False if it was told to stop, or, with
 * `error`, if it cannot listen. */
bool stand_by(const Instance *instance, Lead *lead, void (*on_listening)(void *data), void *data,
              GError **error);
