/* trial_print.c - the results of trials, for people. */
#include "base/text.h"
#include "cli/table.h"
#include "cli/trial.h"
#include "sim/report.h"

#include <inttypes.h>
#include <stdio.h>

#define NO_DEVIATION "      "

ShortText deviation_text(double value, double deviation)
{
    double percent = value > 0 ? 100 * deviation / value : 0;
    ShortText out = {NO_DEVIATION};
    if (percent >= 0.5)
        g_snprintf(out.text, sizeof out.text, "%*s±%.0f%%", 1 + (percent < 9.5) + (percent < 99.5),
                   "", MIN(percent, 999));
    return out;
}

static void add_cell(Table *table, const Trials *trials, const char *text, double value,
                     double deviation)
{
    table_addf(table, "%s%s", text,
               trials->shakes > 0 ? deviation_text(value, deviation).text : "");
}

static void add_bare_row(Table *table, const Trials *trials, const char *label)
{
    table_add(table, label);
    for (guint i = 0; i < trials->trials->len; i++)
        table_add(table, "");
}

static void add_heading(Table *table, const Trials *trials, const char *heading)
{
    add_bare_row(table, trials, "");
    add_bare_row(table, trials, heading);
}

static GArray *lines_of(const Experiment *experiment, bool recorded)
{
    return recorded ? report_recorded_lines(&experiment->metrics.recorded)
                    : report_lines(experiment->replay, &experiment->metrics);
}

static bool is_dull_in_all(const Trials *trials, bool recorded, guint row)
{
    for (guint i = 0; i < trials->trials->len; i++) {
        g_autoptr(GArray) lines = lines_of(&trial_at(trials, i)->experiment, recorded);
        if (!g_array_index(lines, ReportLine, row).is_dull)
            return false;
    }
    return true;
}

static void add_lines(Table *table, const Trials *trials, bool recorded)
{
    g_autoptr(GArray) first = lines_of(&trial_at(trials, 0)->experiment, recorded);
    for (guint row = 0; row < first->len; row++) {
        if (is_dull_in_all(trials, recorded, row))
            continue;
        table_addf(table, "%s%s", recorded ? "  " : "",
                   g_array_index(first, ReportLine, row).label);
        for (guint i = 0; i < trials->trials->len; i++) {
            const Experiment *experiment = &trial_at(trials, i)->experiment;
            g_autoptr(GArray) lines = lines_of(experiment, recorded);
            const ReportLine *line = &g_array_index(lines, ReportLine, row);
            const Figure *figure = line->figure;
            add_cell(table, trials, line->text.text,
                     figure ? figure_of(&experiment->metrics, figure) : 0,
                     figure ? figure_of(&experiment->deviation, figure) : 0);
        }
    }
}

static void add_group(Table *table, const Trials *trials, guint group, bool shows_share)
{
    int64_t jobs = 0;
    for (guint i = 0; i < trials->trials->len; i++)
        jobs = MAX(jobs, trial_at(trials, i)->experiment.groups[group].jobs);
    if (jobs == 0)
        return;
    table_addf(table, "  %s (%" PRId64 ")", (const char *)trials->grouping->names->pdata[group],
               jobs);
    for (guint i = 0; i < trials->trials->len; i++) {
        const Experiment *experiment = &trial_at(trials, i)->experiment;
        const GroupMetrics *metrics = &experiment->groups[group];
        if (shows_share)
            add_cell(table, trials, figure_text(UNIT_SHARE, metrics->share).text, 0, 0);
        else
            add_cell(table, trials,
                     metrics->jobs > 0 ? figure_text(UNIT_SECONDS, metrics->mean_wait).text : "-",
                     metrics->mean_wait, experiment->group_deviations[group]);
    }
}

static void add_groups(Table *table, const Trials *trials, Axis axis, bool shows_share)
{
    enum { USERS_SHOWN = 6 };
    static const char *const headings[AXIS_COUNT] = {"mean wait by width (jobs)",
                                                     "mean wait by run time", "mean wait by user"};
    guint first = trials->grouping->first[axis], end = trials->grouping->first[axis + 1];
    guint shown = axis == BY_USER ? MIN(end, first + USERS_SHOWN) : end;
    add_heading(table, trials, shows_share ? "share of cpu time (jobs)" : headings[axis]);
    for (guint group = first; group < shown; group++)
        add_group(table, trials, group, shows_share);
    g_autofree char *rest = g_strdup_printf("  %u more in --json", end - shown);
    if (shown < end)
        add_bare_row(table, trials, rest);
}

static void print_figures(const Trials *trials, bool with_group_waits)
{
    guint count = trials->trials->len;
    g_autofree Column *columns = g_new(Column, count + 1);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    columns[0] = (Column){"", COLUMN_LEFT};
    for (guint i = 0; i < count; i++) {
        g_autofree char *label = text_printable(trial_at(trials, i)->label);
        g_ptr_array_add(labels,
                        g_strconcat(label, trials->shakes > 0 ? NO_DEVIATION : "", nullptr));
        columns[i + 1] = (Column){labels->pdata[i], COLUMN_RIGHT};
    }
    g_autoptr(Table) table = table_new(columns, count + 1);
    add_lines(table, trials, false);
    if (trial_at(trials, 0)->experiment.metrics.recorded.jobs > 0) {
        add_heading(table, trials, "against the log's own starts");
        add_lines(table, trials, true);
    }
    for (Axis axis = 0; axis < AXIS_COUNT && with_group_waits; axis++)
        add_groups(table, trials, axis, false);
    /* When all jobs run, shares are the same under any policy. */
    const guint *first = trials->grouping->first;
    if (!with_group_waits && first[BY_USER + 1] - first[BY_USER] > 1)
        add_groups(table, trials, BY_USER, true);
    table_print(table);
    if (trials->shakes > 0)
        printf("\n± is the standard deviation over %d replays, with arrivals slightly shaken.\n",
               trials->shakes + 1);
}

static void describe_entries(GString *text, const Tally *tally, bool skips)
{
    const char *heading = skips ? "Skipped:\n" : "Changed:\n";
    for (size_t i = 0; i < tally->count; i++) {
        const TallyEntry *entry = &tally->entries[i];
        if (entry->reason->skips != skips)
            continue;
        g_autofree char *words = tally_entry_text(entry);
        g_string_append_printf(text, "%s%9" PRId64 "  %s\n", heading, entry->count, words);
        heading = "";
    }
}

static char *describe_tally(const Tally *tally)
{
    GString *text = g_string_new(nullptr);
    describe_entries(text, tally, true);
    describe_entries(text, tally, false);
    return g_string_free(text, FALSE);
}

/* Once if it is the same for all trials, as it is unless their machines or limits differ. */
static void print_tallies(const GPtrArray *trials)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    bool all_same = true;
    for (guint i = 0; i < trials->len; i++) {
        g_ptr_array_add(texts,
                        describe_tally(&((Trial *)trials->pdata[i])->experiment.replay->tally));
        all_same &= g_str_equal(texts->pdata[i], texts->pdata[0]);
    }
    for (guint i = 0; i < (all_same ? 1 : trials->len); i++) {
        const char *text = texts->pdata[i];
        g_autofree char *label = text_printable(((Trial *)trials->pdata[i])->label);
        if (*text && all_same)
            printf("\n%s", text);
        else if (*text)
            printf("\nUnder %s\n%s", label, text);
    }
}

void trials_print(const Trials *trials, bool with_group_waits)
{
    print_figures(trials, with_group_waits);
    print_tallies(trials->trials);
}
