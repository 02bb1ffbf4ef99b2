/* journal.h - a record of all that one engine was told and decided, and its replay on another.
 *
 * It is JSON Lines, one Input a line. The first line has the format's version and the settings as
 * text. Times are the engine's milliseconds. No command, script, path or environment is in it.
 */
#pragma once

#include "base/json.h"
#include "engine/input.h"

enum { JOURNAL_VERSION = 1 };

/* In the daemon's `state` folder: that of its latest run, or of the run `age` before that. */
char *journal_path(const char *state, int age);

json_t *journal_line(const Engine *engine, const Input *input);

typedef struct {
    int64_t events, passes, decisions, starts;
    Duration span;
    bool was_cut; /* its last line is unfinished, as after a crash, and was left out */
} JournalTotals;

/* Told of each decision that the replay has confirmed. */
typedef void DecisionHandler(void *data, Time now, const json_t *line);

/* Fails, naming the line, at the first decision that comes out differently. */
bool journal_replay(const char *path, DecisionHandler *handler, void *data, JournalTotals *totals,
                    GError **error);

/* ---- Shared by the writer and the replay ---- */

extern const char *const input_names[INPUT_KIND_COUNT];
