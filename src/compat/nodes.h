/* nodes.h - the cluster's nodes, for the commands that list them. */
#pragma once

#include "compat/template.h"
#include "compat/tool.h"

/* What `nodes` gives, each with `host`, `free_cpus`, `free_mem`, `free_gpus` and any `features`. */
json_t *nodes_fetch(Invocation *call, GError **error);

/* null, with an error, if no node has that name or host. */
json_t *nodes_find(const json_t *nodes, const char *name, GError **error);
