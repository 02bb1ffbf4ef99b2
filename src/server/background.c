#include "server/background.h"

#include <sys/eventfd.h>
#include <unistd.h>

struct Background {
    GThreadPool *pool;
    GAsyncQueue *finished;
    int bell;
    struct event *on_bell;
    int unfinished;
};

typedef struct {
    TaskStep *work, *done;
    void *data;
} Task;

static void run_task(void *task_data, void *data)
{
    Task *task = task_data;
    Background *background = data;
    task->work(task->data);
    g_async_queue_push(background->finished, task);
    eventfd_write(background->bell, 1);
}

static void finish_task(Background *background, Task *task)
{
    background->unfinished--;
    task->done(task->data);
    g_free(task);
}

ON_EVENT(on_bell)
{
    Background *background = data;
    eventfd_t rings;
    eventfd_read(background->bell, &rings);
    for (Task *task; (task = g_async_queue_try_pop(background->finished));)
        finish_task(background, task);
}

Background *background_new(struct event_base *loop)
{
    Background *background = g_new0(Background, 1);
    background->pool = g_thread_pool_new(run_task, background, -1, FALSE, nullptr);
    background->finished = g_async_queue_new();
    background->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    background->on_bell =
        event_new(loop, background->bell, EV_READ | EV_PERSIST, on_bell, background);
    event_add(background->on_bell, nullptr);
    return background;
}

void background_free(Background *background)
{
    if (!background)
        return;
    while (background->unfinished > 0)
        finish_task(background, g_async_queue_pop(background->finished));
    g_thread_pool_free(background->pool, FALSE, TRUE);
    g_async_queue_unref(background->finished);
    event_free(background->on_bell);
    close(background->bell);
    g_free(background);
}

void background_run(Background *background, TaskStep *work, TaskStep *done, void *data)
{
    Task *task = g_new(Task, 1);
    *task = (Task){work, done, data};
    background->unfinished++;
    g_thread_pool_push(background->pool, task, nullptr);
}
