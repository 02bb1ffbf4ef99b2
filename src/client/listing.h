/* listing.h - the pages of `list` and `history`, each asked for while the one before is in use. */
#pragma once

#include "client/client.h"

/* `jobs` is the text of a JSON array's members, without its brackets, and is not empty. A handler
 * returns false if it wants no more; the client is then fit only to be freed. */
typedef bool PageHandler(const char *jobs, size_t length, void *data);

/* Hands over each page unparsed, so that a caller who prints JSON pays only for copying it. */
bool listing_pages(Client *client, const char *method, json_t *params, PageHandler *handler,
                   void *data, GError **error);

/* `job` lasts for the call. */
typedef bool JobHandler(const json_t *job, void *data);

bool listing_jobs(Client *client, const char *method, json_t *params, JobHandler *handler,
                  void *data, GError **error);
