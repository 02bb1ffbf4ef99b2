/* import.h - another scheduler's settings as the text of a rota.yaml.
 *
 * The text always loads. Whatever was read is either in it, or has a remark, or is a switch that
 * was off. docs/import.md says what maps to what.
 */
#pragma once

#include "base/json.h"

enum { IMPORT_FILE_MAX = 16 << 20 };

typedef struct {
    const char *const *paths; /* ends with null; "-" is standard input */
    int64_t cpus, mem;        /* of the whole cluster, for percentages; 0 if unknown */
} ImportInput;

/* Each gives {"yaml", "remarks": [{"place", "setting", "why", "carried"}]}. A setting that is
 * `carried` is in the text, but does not mean quite the same. */
json_t *import_pbs(const ImportInput *input, GError **error);
json_t *import_yarn(const ImportInput *input, GError **error);
