#include "server/chores.h"

#include "server/cluster.h"
#include "server/listener.h"
#include "server/log.h"

#include <mimalloc.h>

constexpr Duration KEPT_AT_LEAST = 2 * SECOND; /* for whoever waited for it, and wants to look */
constexpr int64_t CLEARING_PAUSE = 50;
enum { CLEARED_AT_ONCE = 1000, ENDS_PER_TRIM = 20000 };

/* True if there may be more. */
static bool clear_old_jobs(Server *server, int64_t most)
{
    const Settings *settings = server->settings;
    Time now = server_now(server);
    g_autoptr(GArray) ids =
        ledger_search(server->ledger, SEARCH_EXPIRED,
                      ledger_serials(server->ledger)->end - settings->history_count,
                      now - settings->history_age, most);
    for (guint i = 0; i < ids->len; i++)
        if (!ledger_clear_job(server->ledger, g_array_index(ids, JobId, i), now - KEPT_AT_LEAST))
            return false;
    return ids->len == most;
}

/* The allocator would keep for ever what a long queue once needed. */
static void hand_back_memory(Server *server)
{
    int64_t ends = ledger_serials(server->ledger)->end;
    if (ends - server->ends_at_trim < ENDS_PER_TRIM ||
        !ledger_is_saved(server->ledger, ledger_ticket(server->ledger)))
        return;
    server->ends_at_trim = ends;
    mi_collect(true);
}

ON_EVENT(on_chores)
{
    Server *server = data;
    if (!listener_is_reachable(server->listener)) {
        log_line("the socket has been deleted");
        server_stop(server);
        return;
    }
    server_read_clocks(server);
    /* The loop's timers stand still while the machine sleeps. */
    if (cluster_try_nodes_again(server) || server_now(server) >= server->wake)
        server_turn(server);
    hand_back_memory(server);
    bool has_more = clear_old_jobs(server, 1) && clear_old_jobs(server, CLEARED_AT_ONCE);
    timer_set(server->chores, has_more ? CLEARING_PAUSE : SECOND);
}

void chores_begin(Server *server)
{
    server->chores = evtimer_new(server->loop, on_chores, server);
    timer_set(server->chores, SECOND);
}
