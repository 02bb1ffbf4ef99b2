/* description.h - one job of a submit file in rota's terms. docs/condor.md lists the commands. */
#pragma once

#include "base/json.h"
#include "formats/condor/macros.h"
#include "model/request.h"

typedef struct {
    Request *request; /* what scheduling reads, which the jobs of a cluster must share */
    json_t *recipe;   /* the rest; see recipe.h */
} Description;

void description_clear(Description *description);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)

/* Relative paths start at `folder`. Errors and warnings name the line. */
bool description_read(Description *description, Macros *macros, const char *folder,
                      GPtrArray *warnings, GError **error);

bool description_set_attribute(Request *request, const char *name, const char *expression,
                               GError **error);

/* The environment that the recipe's "GetEnv" asks for. */
char **description_environment(const json_t *recipe);
