/* trial_print.c - the results of trials, for people. */
#include "base/json.h"
#include "base/text.h"
#include "cli/table.h"
#include "cli/trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void add_count(Table *table, const json_t *value)
{
    table_addf(table, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static void add_number(Table *table, const json_t *value)
{
    table_addf(table, "%.2f", json_number_value(value));
}

static void add_percent(Table *table, const json_t *value)
{
    table_addf(table, "%.1f%%", 100 * json_number_value(value));
}

/* In no more than two units. */
static void add_duration(Table *table, const json_t *value)
{
    double exact = json_number_value(value) * SECOND;
    Duration grain = exact >= DAY ? HOUR : exact >= HOUR ? MINUTE : exact >= MINUTE ? SECOND : 10;
    table_add(table, duration_text(llround(exact / (double)grain) * grain).text);
}

/* The table shows what the JSON has, so that the two cannot differ. */
static const struct {
    const char *label, *key;
    void (*add)(Table *table, const json_t *value);
} figures[] = {
    {"cpus", "cpus", add_count},
    {"jobs run", "jobs", add_count},
    {"jobs skipped", "skipped", add_count},
    {"mean wait", "mean_wait", add_duration},
    {"99th percentile wait", "p99_wait", add_duration},
    {"longest wait", "max_wait", add_duration},
    {"mean wait of wide jobs", "wide_mean_wait", add_duration},
    {"mean bounded slowdown", "mean_bounded_slowdown", add_number},
    {"utilization", "utilization", add_percent},
    {"makespan", "makespan", add_duration},
    {"promises made", "promises_made", add_count},
    {"promises broken", "promises_broken", add_count},
};

static void print_figures(const GPtrArray *trials)
{
    g_autofree Column *columns = g_new(Column, trials->len + 1);
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) reports = json_array();
    columns[0] = (Column){"", COLUMN_LEFT};
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = trials->pdata[i];
        g_ptr_array_add(labels, text_printable(trial->label));
        columns[i + 1] = (Column){labels->pdata[i], COLUMN_RIGHT};
        json_array_append_new(reports, trial_json(trial));
    }
    g_autoptr(Table) table = table_new(columns, trials->len + 1);
    for (size_t row = 0; row < G_N_ELEMENTS(figures); row++) {
        table_add(table, figures[row].label);
        for (guint i = 0; i < trials->len; i++)
            figures[row].add(table, json_object_get(json_array_get(reports, i), figures[row].key));
    }
    table_print(table);
}

static void describe_entries(GString *text, const Tally *tally, bool skips)
{
    const char *heading = skips ? "Skipped:\n" : "Changed:\n";
    for (size_t i = 0; i < tally->count; i++) {
        const TallyEntry *entry = &tally->entries[i];
        if (entry->reason->skips != skips)
            continue;
        g_string_append_printf(text, "%s%9" PRId64 "  %s", heading, entry->count,
                               entry->reason->text);
        if (entry->example) {
            g_autofree char *example = text_printable(entry->example);
            g_string_append_printf(text, " (%s)", example);
        }
        g_string_append_c(text, '\n');
        heading = "";
    }
}

static char *describe_tally(const Tally *tally)
{
    GString *text = g_string_new(NULL);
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
        g_ptr_array_add(texts, describe_tally(&((Trial *)trials->pdata[i])->replay->tally));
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

void trials_print(const Trials *trials)
{
    print_figures(trials->trials);
    print_tallies(trials->trials);
}
