/* api.h - rota's own API and page: from a request to a call, and from its answer to a reply.
 *
 * A token counts only in the Authorization header. A browser adds none by itself, and no reply
 * allows another origin, so no other site's page can act for a user.
 */
#pragma once

#include "server/http/exchange.h"

void api_serve(Exchange *exchange);
void api_refuse(Exchange *exchange, int status, const char *message);

/* A request with the home folder and the few variables of a login, since a client over HTTP has no
 * directory or environment to pass on. */
json_t *api_surroundings(const Exchange *exchange);
