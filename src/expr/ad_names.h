/* ad_names.h - going through an ad's attributes. */
#pragma once

#include "expr/expr.h"

/* In the order of their first definition, and then null. The ad owns the names:
 * g_free() the list. */
const char **ad_names(const Ad *ad);
