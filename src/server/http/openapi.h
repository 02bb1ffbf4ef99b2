/* openapi.h - the API's description, made from the tables of methods, routes and request fields. */
#pragma once

#include "base/json.h"

/* `methods` is the result of the method of that name. */
json_t *openapi_describe(const json_t *methods);
