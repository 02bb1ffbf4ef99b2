/* batch.h - jobs that are submitted together: checked one by one, and queued all or none. */
#pragma once

#include "server/call.h"

Batch *batch_new(Session *session);
void batch_free(Batch *batch); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

size_t batch_count(const Batch *batch);

/* What later requests are laid over. Takes `defaults`. */
void batch_set_defaults(Batch *batch, Request *defaults);

/* The caller's request, whole. */
Request *batch_read(const Batch *batch, const json_t *object, const Server *server, GError **error);

/* Admits the request, which it may change. `groups` is as for admission. */
bool batch_add(Batch *batch, Server *server, Request *request, const char *const *groups,
               GError **error);

/* Gives the jobs ids, and puts them in the engine and the ledger. The result has `ids` and
 * `repeated`. On failure nothing has changed, and `culprit` is the place of the job at fault. */
json_t *batch_enter(Batch *batch, Server *server, size_t *culprit, GError **error);

/* Undoes batch_enter() in the ledger alone; `last` is the newest job from before. */
void batch_erase(Server *server, JobId last);
