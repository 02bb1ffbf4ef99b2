/* trial.h - what `rota sim`, `compare` and `tune` share: replays set up from the command line, run
 * side by side, and shown. */
#pragma once

#include "cli/command.h"
#include "cli/trial_bar.h"
#include "sim/experiment.h"

#include <jansson.h>

#define OPTION_POOL                                                                                \
    {"cpus", 'c', "N", "one pool of N cpus (default: the settings' nodes, or the log's header)"}

/* One workload under one set of settings. */
typedef struct {
    const char *label; /* borrowed */
    Machine machine;   /* the trial holds a reference to its settings */
    char *settings_text;
    Experiment experiment;
} Trial;

typedef struct {
    int64_t pool_cpus; /* from --cpus; else 0 */
    int shakes;
    bool shows_figures; /* trial_json() and trials_print() need it; true unless it is changed */
    Workload *workload;
    Grouping *grouping;
    int64_t peak_cpus; /* if the machine's size had to be taken from it; else 0 */
    GPtrArray *trials;
} Trials;

static inline Trial *trial_at(const Trials *trials, guint place)
{
    return trials->trials->pdata[place];
}

Trials *trials_new(const Call *call, GError **error);
void trials_free(Trials *trials); /* accepts null */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trials, trials_free)

/* `settings_path` and `preset` may be null. Without a label, the trial takes its policy's name. */
bool trials_add(Trials *trials, const char *label, const char *settings_path, const char *preset,
                GError **error);

/* Reads the workload, and settles each trial's machine. */
bool trials_read(Trials *trials, const char *workload_path, Bar *bar, GError **error);

/* Says so if a machine's size was worked out from the log. For when the bar is gone. */
void trials_note_machine(const Trials *trials);

/* Reads the workload and replays it in each trial, with a progress bar on a terminal. */
bool trials_run(Trials *trials, const char *workload_path, GError **error);

json_t *trial_json(const Trial *trial);

/* A column for each trial, and below it what was skipped or changed. */
void trials_print(const Trials *trials, bool with_group_waits);

/* " ±3%", always as wide. */
ShortText deviation_text(double value, double deviation);
