/* draft.h - what the importers share: the settings that were read, and those being written.
 *
 * A reader makes a tree of entries. A translation takes those that it knows, and puts values into
 * a tree of JSON that has the shape of rota.yaml. What nobody took is listed at the end.
 */
#pragma once

#include "base/units.h"
#include "formats/import/import.h"

typedef struct Entry Entry;
struct Entry {
    char *key;   /* "weight", or "queue" */
    char *name;  /* "workq", of one that has a name; else null */
    char *place; /* "FILE:LINE" */
    GString *value;
    Entry *parent;
    GPtrArray *children; /* in the order in which they first came */
    GHashTable *index;
    bool taken;
    const char *fault; /* why it was not taken, if that is its value */
};

typedef struct {
    Entry *read;
    json_t *settings;
    json_t *remarks;
} Draft;

Draft draft_make();
void draft_clear(Draft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

/* ---- Entries. A null parent has no children. ---- */

/* The child of that key and name, which is made if there is none. */
Entry *entry_add(Entry *parent, const char *key, const char *name, const char *path, size_t line);
Entry *entry_find(const Entry *parent, const char *key, const char *name);
Entry *entry_take(const Entry *parent, const char *key);
void entry_take_all(Entry *entry);

/* The children that have this key. Unref it. */
GPtrArray *entry_children(const Entry *parent, const char *key);

/* ---- Remarks. Each takes the entry, with all beneath it if it is left. ---- */

void draft_leave(Draft *draft, Entry *entry, const char *why, ...) G_GNUC_PRINTF(3, 4);
void draft_differs(Draft *draft, Entry *entry, const char *how, ...) G_GNUC_PRINTF(3, 4);

/* ---- Writing ---- */

/* Sets `key` and takes over `value`, if rota.yaml accepts that at its top or in a queue. Else it
 * leaves `from`, for the reason that the reader of rota.yaml gives. */
bool draft_put(Draft *draft, json_t *map, const char *key, json_t *value, Entry *from);

/* Whether `map`, which it takes over, would load as a rota.yaml. If not, it leaves `from`. */
bool draft_accepts(Draft *draft, json_t *map, Entry *from);

/* The mapping or the list under `key`, which is made if there is none. Empty mappings are not
 * written. */
json_t *draft_map(json_t *map, const char *key);
json_t *draft_list(json_t *map, const char *key);

json_t *draft_size(int64_t bytes); /* exact, unlike size_text() */
json_t *draft_duration(Duration duration);

/* Why entries are left, by a pattern for their keys. The first that fits counts. */
typedef struct {
    const char *pattern; /* a regular expression; null ends a table */
    const char *why;
} Excuse;

json_t *draft_finish(Draft *draft, const Excuse *excuses, GError **error);
