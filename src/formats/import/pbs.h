/* pbs.h - the parts of the importer for PBS, and of no use outside it. */
#pragma once

#include "formats/import/draft.h"

/* Adds a sched_config, a resource_group or qmgr's commands to `root`, whose children are:
 *
 *   sched_config                         its keys
 *   server, sched                        their attributes, with keys in lower case
 *   queue NAME, node NAME, resource NAME the same; a list has commas between its items
 *   resource_group                       an `entity NAME` for each line, whose value is
 *                                        "PARENT SHARES"
 *
 * Sort keys are joined by commas. A key that holds only outside prime time ends in " non_prime". */
bool pbs_read_file(Entry *root, const char *path, GError **error);

/* Takes the entry, and says whether it is there and true. */
bool pbs_take_flag(const Entry *parent, const char *key);

/* The entry's value, or `text` in its place, as a count, a size or a duration: by the resource
 * that it is of. False, with a remark, if it is none. */
bool pbs_amount(Draft *draft, Entry *entry, const char *resource, const char *text,
                int64_t *amount);
json_t *pbs_amount_to_json(const char *resource, int64_t amount);

void pbs_put_queues(Draft *draft, const Entry *server); /* with limits, access and routes */
