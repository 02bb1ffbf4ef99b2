/* crew.h - the runner's attempts, and the keepers that run them.
 *
 * An attempt is known from its launch order until it is forgotten, and every report about it is
 * kept so long. Keepers are forked as needed and used again. Nothing here blocks.
 */
#pragma once

#include "runner/cpus.h"
#include "runner/home.h"
#include "runner/wire.h"

typedef struct Crew Crew;

/* Watches its keepers' channels in `epoll`, with the descriptor as the event's data. */
Crew *crew_new(const Home *home, CpuPool *cpus, int epoll);

/* Kills the attempts that are left, and waits until they are gone. */
void crew_free(Crew *crew);

/* Appends all that is known to `frames`, and later reports as they come. null stops that. */
void crew_report_to(Crew *crew, GByteArray *frames);

void crew_obey(Crew *crew, Order *order);
void crew_serve(Crew *crew, int fd); /* for an event on a descriptor that may be a keeper's */
void crew_reap(Crew *crew);          /* on SIGCHLD */
void crew_tick(Crew *crew);          /* about once a second */

/* Kills the attempts if the lease has run out. Returns how soon to call it again at the latest. */
Duration crew_keep_lease(Crew *crew);

bool crew_is_empty(const Crew *crew); /* no attempt is known */

/* Flushes `channel`, and has `epoll` watch it for room while there is more to write. */
void flush_watched(int epoll, Channel *channel, bool *awaits_room);
