/* background.h - work that would block the loop, on threads.
 *
 * `work` runs on another thread and may touch only what `data` owns; `done` then runs on the loop.
 */
#pragma once

#include "server/timer.h"

typedef struct Background Background;
typedef void TaskStep(void *data);

Background *background_new(struct event_base *loop);
void background_free(Background *background); /* finishes every task first; accepts null */
void background_run(Background *background, TaskStep *work, TaskStep *done, void *data);
