#include "server/studies.h"

enum { WAITING_MAX = 64, WAITING_MAX_OF_ONE_USER = 16 };

struct Studies {
    GQueue desks[DESK_COUNT]; /* Study; the first is being worked on */
};

Studies *studies_new()
{
    return g_new0(Studies, 1);
}

void studies_free(Studies *studies)
{
    g_free(studies);
}

static void work(void *data)
{
    Study *study = data;
    study->work(study);
    g_clear_pointer(&study->snapshot, engine_free);
}

static void start(Study *study);

static void done(void *data)
{
    Study *study = data;
    GQueue *desk = &study->server->studies->desks[study->desk];
    g_queue_pop_head(desk);
    if (desk->length > 0)
        start(g_queue_peek_head(desk));
    study->done(study);
}

static void start(Study *study)
{
    Server *server = study->server;
    study->passes = engine_pass_count(server->engine);
    study->is_hurried = server->is_stopping;
    if (!study->snapshot)
        study->snapshot = engine_copy(server->engine);
    engine_advance(study->snapshot, server_now(server));
    background_run(server->background, work, done, study);
}

bool studies_begin(Desk desk, Study *study, GError **error)
{
    GQueue *waiting = &study->server->studies->desks[desk];
    guint of_caller = 0;
    for (const GList *link = waiting->head; link && study->call; link = link->next)
        of_caller += ((const Study *)link->data)->call->session->caller.uid ==
                     study->call->session->caller.uid;
    /* One that brings its snapshot holds a whole engine while it waits. */
    bool is_heavy = study->snapshot && engine_job_count(study->snapshot) > SHORT_QUEUE_MAX;
    if (waiting->length >= (is_heavy ? 2 : WAITING_MAX) || of_caller >= WAITING_MAX_OF_ONE_USER)
        return fail(error, ROTA_ERROR_REFUSED,
                    "the daemon is working on as many such questions as it will: ask again soon");
    study->desk = desk;
    g_queue_push_tail(waiting, study);
    if (waiting->length == 1)
        start(study);
    return true;
}

static bool is_spent(void *data)
{
    CpuBudget *budget = data;
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    int64_t now = used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
    if (budget->ends == 0)
        budget->ends = now + budget->most * 1000;
    return now >= budget->ends;
}

Allowance study_allowance(const Study *study, CpuBudget *budget, Duration most)
{
    *budget = (CpuBudget){.most = study->is_hurried ? 0 : most};
    return (Allowance){is_spent, budget};
}
