#include "server/caller.h"

#include "base/host.h"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

bool caller_identify(Caller *caller, int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    *caller = (Caller){
        .uid = peer.uid,
        .gid = peer.gid,
        .name = user_name_of(peer.uid),
        .gids = g_array_new(FALSE, TRUE, sizeof(gid_t)),
    };
    size = 0;
    getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, &peer, &size); /* for the size */
    g_array_set_size(caller->gids, size / sizeof(gid_t));
    if (size > 0 && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, caller->gids->data, &size) < 0)
        g_array_set_size(caller->gids, 0);
    g_array_append_val(caller->gids, peer.gid);
    return true;
}

void caller_impersonate(Caller *caller, const char *name, uid_t uid, gid_t gid)
{
    *caller = (Caller){uid, gid, g_strdup(name), .gids = g_array_new(FALSE, TRUE, sizeof(gid_t))};
    int count = 0;
    while (getgrouplist(name, gid, (gid_t *)(void *)caller->gids->data, &count) < 0)
        g_array_set_size(caller->gids, (guint)count);
    g_array_set_size(caller->gids, (guint)count);
}

void caller_clear(Caller *caller)
{
    g_clear_pointer(&caller->name, g_free);
    g_clear_pointer(&caller->gids, g_array_unref);
}

bool caller_is_admin(const Caller *caller, const Server *server)
{
    if (caller->uid == 0 || caller->uid == getuid())
        return true;
    const char *name = server->instance->is_system ? server->settings->admin_group : nullptr;
    const struct group *admins = name ? getgrnam(name) : nullptr;
    for (guint i = 0; admins && i < caller->gids->len; i++)
        if (g_array_index(caller->gids, gid_t, i) == admins->gr_gid)
            return true;
    return false;
}

char **caller_groups(const Caller *caller, const Settings *settings)
{
    bool is_asked = false;
    for (guint i = 0; i < settings->queues->len; i++)
        is_asked |= g_array_index(settings->queues, QueueSpec, i).allowed != nullptr;
    if (!is_asked)
        return nullptr;

    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < caller->gids->len; i++) {
        const struct group *group = getgrgid(g_array_index(caller->gids, gid_t, i));
        if (group)
            g_strv_builder_add(names, group->gr_name);
    }
    return g_strv_builder_end(names);
}

bool instance_runs_as(const Server *server, uid_t uid, GError **error)
{
    if (!server->instance->is_system)
        return uid == getuid() ||
               fail(error, ROTA_ERROR_DENIED, "a personal instance runs only its owner's jobs");
    return uid != 0 || server->settings->allow_root ||
           fail(error, ROTA_ERROR_DENIED,
                "this instance runs no job as root: submit as another user, or set `allow_root: "
                "true` in %s",
                server->instance->settings);
}
