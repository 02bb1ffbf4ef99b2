/* link.h - a daemon's connection to the runner of its instance.
 *
 * Only opening blocks. Watch the descriptor for reading always, and for writing while
 * runner_link_flush() says that there is more. When the link fails, free it and open another: the
 * runner then says again all that it knows. Orders of an older link are never carried out after
 * that.
 */
#pragma once

#include "runner/message.h"

typedef struct RunnerLink RunnerLink;

/* Connects to the runner of `folder`. If there is none and `program` (the path of rota-runner) is
 * not null, starts a personal one, which is not the caller's child. */
RunnerLink *runner_link_open(const char *folder, const char *program, GError **error);
RunnerLink *runner_link_new(int fd);     /* takes a socket that leads to one by another way */
void runner_link_free(RunnerLink *link); /* accepts null; jobs keep running */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunnerLink, runner_link_free)

int runner_link_fd(const RunnerLink *link);

/* Queues a copy of `order`. Fails only if it is over the size limit of 64M. */
bool runner_link_send(RunnerLink *link, const Order *order, GError **error);

/* Writes what the socket takes. True if more is left. A failure shows in the next receive. */
bool runner_link_flush(RunnerLink *link);

/* `report` lasts for the call. The handler may send and flush, but not free the link. */
typedef void ReportHandler(const Report *report, void *data);

/* Hands over the reports that have arrived. Fails if the runner is gone or
 * speaks another version. */
bool runner_link_receive(RunnerLink *link, ReportHandler *handler, void *data, GError **error);
