/* settings_amend.h - the text of settings with one key set to something else. */
#pragma once

#include "model/settings.h"

/* `assignment` is KEY=VALUE. The value is YAML if it opens with a bracket, a brace or a quote, and
 * else is taken as it stands; an empty one takes the key away. A key inside others is written with
 * dots, and an item of a list by its name: `queues.urgent.priority=5`. The text that comes back has
 * lost its comments and layout, and has not been checked as settings. */
char *settings_amend(const char *text, const char *assignment, GError **error);
