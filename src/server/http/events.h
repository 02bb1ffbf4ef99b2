/* events.h - the stream of changes to jobs, as server-sent events.
 *
 * An event is published once its change is on disk. All readers share one ring, and each is given
 * more only when it has taken what it was given. So one that stalls costs no memory or time; when
 * it falls off the ring, it is told so. Numbers go on from one daemon to the next.
 */
#pragma once

#include "server/http/connection.h"

Events *events_new(Server *server);
void events_free(Events *events); /* accepts null */

/* For the commit that is about to be written, and then when that is over. */
void events_stage(Events *events);
void events_publish(Events *events, bool has_failed);

/* `after` is the id of the last event that the client has, or null to begin with the next. */
void events_serve(Exchange *exchange, const char *after);
