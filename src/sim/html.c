/* html.c - gathers the page's data. web/types.d.ts says what each member means. */
#include "sim/html.h"

#include "base/json.h"
#include "base/text.h"
#include "sim/report.h"
#include "web/page.h"

static json_t *printable_json(const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");
    return json_string(printable);
}

static json_t *seconds_json(Duration time)
{
    return time % SECOND == 0 ? json_integer(time / SECOND) : json_real((double)time / SECOND);
}

/* Takes the array. */
static json_t *lines_json(GArray *lines)
{
    json_t *pairs = json_array();
    for (guint i = 0; i < lines->len; i++) {
        const ReportLine *line = &g_array_index(lines, ReportLine, i);
        if (!line->is_dull)
            json_array_append_new(pairs, json_pack("[ss]", line->label, line->text.text));
    }
    g_array_unref(lines);
    return pairs;
}

static json_t *notes_json(const Tally *tally)
{
    json_t *notes = json_array();
    for (const TallyEntry *entry = tally->entries; entry && entry < tally->entries + tally->count;
         entry++) {
        g_autofree char *text = tally_entry_text(entry);
        json_array_append_new(notes, json_sprintf("%s: %" G_GINT64_FORMAT " %s",
                                                  entry->reason->skips ? "Skipped" : "Changed",
                                                  entry->count, text));
    }
    return notes;
}

static json_t *shapes_json(const Replay *replay)
{
    json_t *shapes = json_array();
    for (guint i = 0; i < replay->fitted->len; i++) {
        const Shape *shape = g_array_index(replay->fitted, Fitted, i).shape;
        shape = shape ? shape : &SHAPE_DEFAULT; /* no job has it, but it keeps the others' places */
        json_array_append_new(shapes,
                              json_pack("{so so sI so}", "user", printable_json(shape->user),
                                        "queue", printable_json(shape->queue), "cpus",
                                        (json_int_t)shape_total_cpus(shape), "limit",
                                        seconds_json(shape->limit == NO_LIMIT ? 0 : shape->limit)));
    }
    return shapes;
}

static void add_job(json_t *columns, const Replay *replay, uint32_t place, Time previous_submit)
{
    const Row *row = &replay->rows[place];
    const WorkloadJob *job = workload_job(replay->workload, row->job);
    g_autofree char *id = workload_row_id(job, place);
    const struct {
        const char *key;
        json_t *value;
    } cells[] = {
        {"id", printable_json(id)},
        {"name", printable_json(job->name)},
        {"shape", json_integer(job->shape)},
        {"state", json_integer(row->state)},
        {"gap", seconds_json(job->submit - previous_submit)},
        {"wait", seconds_json(row->start - job->submit)},
        {"length", seconds_json(row->end - row->start)},
        {"promised",
         seconds_json(row->promised == TIME_NEVER ? -SECOND : row->promised - job->submit)},
        {"recorded",
         seconds_json(job->recorded_wait == NOT_RECORDED ? -SECOND : job->recorded_wait)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        json_array_append_new(json_object_get(columns, cells[i].key), cells[i].value);
}

static void add_stretch(json_t *stretches, uint32_t shown_row, Time start, Time end)
{
    json_array_append_new(stretches, json_pack("[Ioo]", (json_int_t)shown_row, seconds_json(start),
                                               seconds_json(end)));
}

/* The page has only the rows that ran. */
static void add_jobs(json_t *data, const Replay *replay)
{
    json_t *columns = json_pack("{s[] s[] s[] s[] s[] s[] s[] s[] s[]}", "id", "name", "shape",
                                "state", "gap", "wait", "length", "promised", "recorded");
    json_t *stretches = json_array();
    g_autofree uint32_t *shown_rows = g_new0(uint32_t, replay->workload->rows);
    Time submit = 0;
    for (uint32_t place = 0, shown = 0; place < replay->workload->rows; place++) {
        const Row *row = &replay->rows[place];
        if (row->attempts == 0)
            continue;
        add_job(columns, replay, place, submit);
        submit = workload_job(replay->workload, row->job)->submit;
        if (row->is_split)
            add_stretch(stretches, shown, row->last_start, row->end);
        shown_rows[place] = shown++;
    }
    for (guint i = 0; i < replay->earlier_stretches->len; i++) {
        const Stretch *stretch = &g_array_index(replay->earlier_stretches, Stretch, i);
        add_stretch(stretches, shown_rows[stretch->row], stretch->start, stretch->end);
    }
    json_object_set_new(data, "jobs", columns);
    json_object_set_new(data, "stretches", stretches);
}

void html_write(const Replay *replay, const Metrics *metrics, const char *workload_name,
                const char *settings_name, FILE *out)
{
    json_t *states = json_array();
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        json_array_append_new(states, json_string(job_state_name(state)));
    json_t *recorded = metrics->recorded.jobs > 0
                           ? lines_json(report_recorded_lines(&metrics->recorded))
                           : json_array();
    g_autoptr(json_t) data =
        json_pack("{so so sI sb so so so so so}", "workload", printable_json(workload_name),
                  "settings", printable_json(settings_name), "cpus", (json_int_t)replay->cpus,
                  "dated", replay->workload->is_history, "figures",
                  lines_json(report_lines(replay, metrics)), "recorded", recorded, "notes",
                  notes_json(&replay->tally), "shapes", shapes_json(replay), "states", states);
    add_jobs(data, replay);
    page_write_report(data, out);
}
