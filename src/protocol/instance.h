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
    bool is_agent;  /* it is a node of a cluster, and no client may start it */
    char *folder;
    char *settings; /* need not exist */
    char *socket;
    char *system_mark; /* its presence makes the folder a system instance's */
    char *agent_mark;  /* the same for a node's */
    char *cluster;     /* the folder that `rota cluster init` writes */
    char *state;
    char *log;
} Instance;

/* ROTA_HOME's; else the system's, if its settings or its folder exist; else the user's own. */
Instance *instance_find();

/* ROTA_HOME's or else the system's, as a system instance whether or not it is set up yet. */
Instance *instance_for_system();

void instance_free(Instance *instance); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instance, instance_free)

/* The output of `rota run` goes to files that begin so. On whichever node they are made, they are
 * private, and are removed once they have been read. */
#define SCRATCH_PREFIX "rota-run-"
bool is_scratch_file(const char *path); /* accepts null */

/* The path of another of rota's programs. */
char *program_beside_us(const char *name, GError **error);
