/* hook.h - the site's submit hook, which runs off the loop, once for each request.
 *
 * It reads the request as JSON, with `user` and without the environment. Exit 0 accepts the job,
 * with the changes of the JSON object that it prints, if any. Anything else refuses it.
 */
#pragma once

#include "server/state.h"

/* `passed` is how many requests were accepted before `error`, or all of them if that is null. */
typedef void HookHandler(void *data, size_t passed, const GError *error);

/* Changes `requests`, which nobody may touch until `handler`. With no hook that is called now. */
void hook_run(Server *server, GPtrArray *requests, HookHandler *handler, void *data);
