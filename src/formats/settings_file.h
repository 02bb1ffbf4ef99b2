/* settings_file.h - rota.yaml to Settings. docs/settings.md is the reference for its keys.
 *
 * Errors and warnings begin with "FILE:LINE:COLUMN: ". The order of keys never matters.
 */
#pragma once

#include "model/settings.h"

enum { SETTINGS_SIZE_MAX = 4 << 20 };

/* Zeroed, or null in its place, it gives the file as it stands with a simulation's defaults. */
typedef struct {
    const char *preset; /* in place of the file's `policy` */
    /* This machine as detected; its name is not read. With it the defaults are those of a daemon:
     * the one node `local`, and time for jobs to start and to die. Without it and without `nodes`
     * in the file, the settings have no node, and the caller adds its own. */
    const NodeSpec *machine;
    bool shared; /* the instance serves many users */
} SettingsOptions;

/* A null `path` gives the defaults. Warnings are added to `warnings`, which may be null, as
 * strings for g_free(). */
Settings *settings_load(const char *path, const SettingsOptions *options, GPtrArray *warnings,
                        GError **error);
Settings *settings_parse(const char *path, const char *text, size_t length,
                         const SettingsOptions *options, GPtrArray *warnings, GError **error);
