#include "server/chores.h"

#include "server/cluster.h"
#include "server/listener.h"
#include "server/log.h"

#define KEPT_AT_LEAST (2 * SECOND) /* for whoever waited for it, and wants to look */
#define CLEARING_PAUSE INT64_C(50)
enum { CLEARED_AT_ONCE = 1000 };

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

static void notice_clock_step(Server *server)
{
    Duration step = g_get_real_time() / 1000 - server_now(server);
    if (ABS(step - server->clock_step) < SECOND)
        return;
    log_line("the clock was set %s by %s; limits and promises follow elapsed time",
             step > server->clock_step ? "forward" : "back",
             duration_text(ABS(step - server->clock_step) / SECOND * SECOND).text);
    server->clock_step = step;
}

ON_EVENT(on_chores)
{
    Server *server = data;
    if (!listener_is_reachable(server->listener)) {
        log_line("the socket has been deleted");
        server_stop(server);
        return;
    }
    notice_clock_step(server);
    /* The loop's timers stand still while the machine sleeps. */
    if (cluster_try_node_again(server) || server_now(server) >= server->wake)
        server_turn(server);
    bool has_more = clear_old_jobs(server, 1) && clear_old_jobs(server, CLEARED_AT_ONCE);
    timer_set(server->chores, has_more ? CLEARING_PAUSE : SECOND);
}

void chores_begin(Server *server)
{
    server->chores = evtimer_new(server->loop, on_chores, server);
    timer_set(server->chores, SECOND);
}
