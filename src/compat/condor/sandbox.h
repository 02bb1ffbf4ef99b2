/* sandbox.h - a job's scratch folder, and with `should_transfer_files = YES` what goes
 * in and out. */
#pragma once

#include "base/json.h"

typedef struct {
    char *folder;
    GHashTable *brought; /* the state of each file when the job began; null without transfer */
    bool is_kept;        /* it has output that could not be returned */
} Sandbox;

/* Relative paths start at the current directory. It may change the recipe's "Cmd". */
bool sandbox_open(Sandbox *sandbox, json_t *recipe, GError **error);
bool sandbox_return_output(Sandbox *sandbox, const json_t *recipe, GError **error);
void sandbox_clear(Sandbox *sandbox); /* removes the folder */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sandbox, sandbox_clear)
