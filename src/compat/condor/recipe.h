/* recipe.h - what sets the jobs of one cluster apart, carried in the script of rota's job.
 *
 * A cluster is one job of rota's, or an array whose indexes are the process numbers. Its script is
 * run by the starter, and has a line `PROCESS NAME VALUE` for each value that is not as in the
 * first job. In memory a recipe is a JSON object of strings, which are bytes and need not be
 * UTF-8. They are named as in HTCondor's job ads; "+Name" is a user's attribute, as an expression.
 */
#pragma once

#include "base/json.h"

#define STARTER_OPTION "--condor-starter"

/* The command line that calls the starter, for a shell. */
char *recipe_starter(GError **error);

GString *recipe_script_new(const char *starter, json_t *first);

/* Also adds the names of the values that differ to the keys of `varied`. */
void recipe_script_add(GString *script, json_t *first, int64_t process, json_t *recipe,
                       json_t *varied);

/* All that a script says, or with `only` not negative just what that process needs. null if it is
 * not the script of a cluster. */
json_t *recipes_read(const char *script, int64_t only);

/* With numbers in the place of marks. null if `recipes` is. */
json_t *recipe_of(json_t *recipes, int64_t cluster, int64_t process);

void recipe_set(json_t *recipe, const char *name, const char *value);
const char *recipe_get(const json_t *recipe, const char *name); /* null if it is unset or empty */
