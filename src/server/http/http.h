/* http.h - the daemon's HTTP listener, as the rest of the daemon sees it.
 *
 * It only carries calls to the method table. docs/http.md describes it.
 */
#pragma once

#include "server/state.h"

/* Once the ledger is open. It listens only after http_configure(). */
Http *http_new(Server *server);
void http_free(Http *http); /* once no call can be answered any more; accepts null */

/* Brings it into line with the settings. If that cannot be done it has a sentence about it, and
 * may have stopped listening: scheduling does not depend on a free port. */
void http_configure(Http *http);
const char *http_trouble(const Http *http); /* or null */
const char *http_url(const Http *http);     /* null unless it listens */

/* For the event stream. */
void http_commit_begins(Http *http);
void http_commit_ends(Http *http, bool has_failed);
