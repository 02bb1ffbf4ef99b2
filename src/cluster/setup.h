/* setup.h - `rota cluster init`: nats-server's settings, and a credential for each member. */
#pragma once

#include "protocol/instance.h"

/* Writes the folder `cluster` from the instance's settings. Credentials that exist keep their keys;
 * a node that has left the settings loses its credential and its rights. */
bool setup_cluster(const Instance *instance, GError **error);
