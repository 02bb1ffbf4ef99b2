/* instance.h - where an instance keeps its files.
 *
 *             ROTA_HOME     the system's          a user's own
 *   settings  rota.yaml     /etc/rota/rota.yaml   $XDG_CONFIG_HOME/rota/rota.yaml
 *   folder    .             /var/lib/rota         $XDG_STATE_HOME/rota/HOST
 *
 * The folder holds the socket, and `state`, which only the daemon may enter. A user's socket is not
 * in XDG_RUNTIME_DIR, which goes at logout while jobs run on. Finding an instance creates nothing.
 */
#pragma once

#include "base/error.h"

/* Paths are absolute. */
typedef struct {
    bool is_system; /* it serves many users, and no client may start it */
    char *folder;
    char *settings; /* need not exist */
    char *socket;
    char *system_mark; /* its presence makes the folder a system instance's */
    char *state;
    char *log;
} Instance;

/* ROTA_HOME's; else the system's, if its settings or its folder exist; else the user's own. */
Instance *instance_find(void);

/* ROTA_HOME's or else the system's, as a system instance whether or not it is set up yet. */
Instance *instance_for_system(void);

void instance_free(Instance *instance); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instance, instance_free)
