/* schema.h - the tables, as a list of steps from an empty database. Private to the store.
 *
 * A database's version is the number of steps that it has had. A step that has been released is
 * never changed: add another. Steps are written for SQLite, and postgres.c adapts them.
 */
#pragma once

#include "store/database.h"

extern const char *const schema_steps[]; /* ends with null */

/* Refuses a version that has had more steps than there are. */
bool schema_is_known(int64_t version, const char *const *steps, GError **error);

/* Takes the missing steps, all or none. */
bool schema_upgrade(Database *database, const char *const *steps, GError **error);

/* The outcomes of cleared jobs are kept in rows of this many letters, one for each id. */
enum { OUTCOMES_PER_ROW = 256 };
#define OUTCOME_LETTERS "-----SFTMCKL" /* by JobState */
