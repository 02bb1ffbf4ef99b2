/* ads.h - jobs and nodes as ClassAds, under HTCondor's attribute names.
 *
 * A job's or node's own attributes are kept as the text of an ad, so that equal ones are equal
 * strings. Whatever makes a Shape or a NodeSpec checks its texts with the first two functions.
 */
#pragma once

#include "expr/expr.h"
#include "model/settings.h"

enum { AD_TEXT_MAX = 64 << 10 }; /* bytes in a requirement, a rank, or all attributes together */

/* Whether `text` will do as a `require` or a `rank`. An error gives the column. */
bool ads_check_expression(const char *text, GError **error);

/* A copy of `attrs`, which may be null, with one attribute set. A number, true, false, and what
 * starts with a quote or a bracket are expressions; any other value is a string. */
char *ads_add_attribute(const char *attrs, const char *name, const char *value, GError **error);

/* Fails if an attribute of the job's own would pass it off as another, such as Owner. */
bool ads_check_job(const Shape *shape, GError **error);

Ad *ads_of_job(const Shape *shape);
Ad *ads_of_node(const NodeSpec *node);
