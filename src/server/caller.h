/* caller.h - who is at the other end of a connection, as the kernel says. */
#pragma once

#include "server/state.h"

typedef struct {
    uid_t uid;
    gid_t gid;
    char *name;   /* the uid's digits if it has no name */
    GArray *gids; /* gid_t: every group of the calling process */
    Node *node;   /* whose agent says all this; null if our own kernel does */
} Caller;

bool caller_identify(Caller *caller, int socket);
void caller_clear(Caller *caller);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Caller, caller_clear)

/* Somebody who is not calling, with the groups that the user database gives them. */
void caller_impersonate(Caller *caller, const char *name, uid_t uid, gid_t gid);

/* Root, the daemon's own user, and on a system instance the members of `admin_group`. */
bool caller_is_admin(const Caller *caller, const Server *server);

/* The names of their groups for admission, or null if no queue asks. */
char **caller_groups(const Caller *caller, const Settings *settings);

/* Fails if this instance runs no job as `uid`. */
bool instance_runs_as(const Server *server, uid_t uid, GError **error);
