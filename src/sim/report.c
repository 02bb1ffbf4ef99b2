#include "sim/report.h"

#include "base/text.h"
#include "formats/decimal.h"

static json_t *tally_json(const Tally *tally, bool skips)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < tally->count; i++) {
        const TallyEntry *entry = &tally->entries[i];
        if (entry->reason->skips == skips)
            json_object_set_new(counts, entry->reason->code, json_integer(entry->count));
    }
    return counts;
}

json_t *figures_json(const Metrics *metrics)
{
    json_t *object = json_object();
    for (const Figure *figure = figures; figure < figures + FIGURE_COUNT; figure++)
        json_object_set_new(object, figure->key, json_real(figure_of(metrics, figure)));
    return object;
}

json_t *account_json(const Account *account)
{
    return json_pack("{sf sI sI}", "held_mem_time", account->held_mem_time, "deadlines",
                     (json_int_t)account->deadlines, "deadlines_missed",
                     (json_int_t)account->deadlines_missed);
}

static json_t *recorded_json(const Recorded *recorded)
{
    if (recorded->jobs == 0)
        return json_null();
    return json_pack("{sI sf sf sf sf sf sf}", "jobs", (json_int_t)recorded->jobs, "mean_wait",
                     recorded->mean_wait, "max_wait", recorded->max_wait, "mean_bounded_slowdown",
                     recorded->mean_bounded_slowdown, "mean_start_error",
                     recorded->mean_start_error, "within_minute", recorded->within_minute,
                     "within_hour", recorded->within_hour);
}

json_t *report_json(const Replay *replay, const Metrics *metrics)
{
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"cpus", json_integer(replay->cpus)},
        {"jobs", json_integer(metrics->jobs)},
        {"skipped", json_integer(metrics->skipped)},
        {"wide_jobs", json_integer(metrics->wide_jobs)},
        {"promises_made", json_integer(replay->promises_made)},
        {"promises_broken", json_integer(replay->promises_broken)},
        {"preemptions", json_integer(replay->preemptions)},
        {"work_lost", json_real(replay->work_lost)},
        {"skipped_by_reason", tally_json(&replay->tally, true)},
        {"changed_by_reason", tally_json(&replay->tally, false)},
        {"recorded", recorded_json(&metrics->recorded)},
    };
    json_t *report = figures_json(metrics);
    json_object_update_new(report, account_json(&metrics->account));
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(report, members[i].key, members[i].value);
    return report;
}

/* ---- For people ---- */

static void add_line(GArray *lines, const char *label, FigureUnit unit, double value)
{
    ReportLine line = {.label = label, .text = figure_text(unit, value)};
    g_array_append_val(lines, line);
}

static void add_rare_line(GArray *lines, const char *label, FigureUnit unit, double value,
                          bool applies)
{
    add_line(lines, label, unit, value);
    g_array_index(lines, ReportLine, lines->len - 1).is_dull = !applies;
}

GArray *report_lines(const Replay *replay, const Metrics *metrics)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(ReportLine));
    add_line(lines, "cpus", UNIT_COUNT, (double)replay->cpus);
    add_line(lines, "jobs run", UNIT_COUNT, (double)metrics->jobs);
    add_line(lines, "jobs skipped", UNIT_COUNT, (double)metrics->skipped);
    for (const Figure *figure = figures; figure < figures + FIGURE_COUNT; figure++) {
        add_line(lines, figure->label, figure->unit, figure_of(metrics, figure));
        g_array_index(lines, ReportLine, lines->len - 1).figure = figure;
    }
    add_line(lines, "promises made", UNIT_COUNT, (double)replay->promises_made);
    add_line(lines, "promises broken", UNIT_COUNT, (double)replay->promises_broken);
    const Account *account = &metrics->account;
    add_rare_line(lines, "preemptions", UNIT_COUNT, (double)replay->preemptions,
                  replay->preemptions > 0);
    add_rare_line(lines, "work lost", UNIT_CPU_SECONDS, replay->work_lost, replay->work_lost > 0);
    add_rare_line(lines, "memory held", UNIT_BYTE_SECONDS, account->held_mem_time,
                  account->held_mem_time > 0);
    add_rare_line(lines, "deadlines", UNIT_COUNT, (double)account->deadlines,
                  account->deadlines > 0);
    add_rare_line(lines, "deadlines missed", UNIT_COUNT, (double)account->deadlines_missed,
                  account->deadlines > 0);
    return lines;
}

GArray *report_recorded_lines(const Recorded *recorded)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(ReportLine));
    add_line(lines, "real mean wait", UNIT_SECONDS, recorded->mean_wait);
    add_line(lines, "real longest wait", UNIT_SECONDS, recorded->max_wait);
    add_line(lines, "real mean bounded slowdown", UNIT_RATIO, recorded->mean_bounded_slowdown);
    add_line(lines, "mean error of a start", UNIT_SECONDS, recorded->mean_start_error);
    add_line(lines, "starts within a minute", UNIT_SHARE, recorded->within_minute);
    add_line(lines, "starts within an hour", UNIT_SHARE, recorded->within_hour);
    return lines;
}

/* ---- CSV ---- */

static bool is_plain(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!g_ascii_isalnum(*c) && *c != '_' && *c != '.' && (*c != '-' || c == text))
            return false;
    return true;
}

/* A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first. */
static char *cell_text(const char *text)
{
    if (is_plain(text))
        return g_strdup(text);
    g_autofree char *printable = text_printable(text);
    char first = printable[strspn(printable, " ")];
    bool is_formula = first && strchr("=+-@", first) &&
                      !g_ascii_string_to_signed(text, 10, G_MININT64, -1, nullptr, nullptr);
    g_autoptr(GString) cell = g_string_new(printable);
    g_string_replace(cell, "\"", "\"\"", 0);
    return g_strdup_printf("\"%s%s\"", is_formula ? "'" : "", cell->str);
}

/* Rows are put together in a block of our own: stdio would lock and check for each cell. */
typedef struct {
    const Replay *replay;
    char **owner_cells; /* ",user,queue" of each shape, once it has been met */
    FILE *out;
    char *end;
    char block[64 << 10];
} Csv;

enum { NUMBERS_ROOM = 256 }; /* always left in the block after text, for the rest of the row */

static void flush_block(Csv *csv)
{
    fwrite(csv->block, 1, (size_t)(csv->end - csv->block), csv->out);
    csv->end = csv->block;
}

static void put_text(Csv *csv, const char *text)
{
    size_t length = strlen(text);
    if (length + NUMBERS_ROOM <= (size_t)(csv->block + sizeof csv->block - csv->end)) {
        csv->end = mempcpy(csv->end, text, length);
    } else {
        flush_block(csv);
        fputs(text, csv->out);
    }
}

static void put_id(Csv *csv, const WorkloadJob *job, uint32_t place)
{
    if (!workload_job_is_array(job) && is_plain(job->id)) {
        put_text(csv, job->id);
        return;
    }
    g_autofree char *id = workload_row_id(job, place);
    g_autofree char *cell = cell_text(id);
    put_text(csv, cell);
}

static void put_owner(Csv *csv, const WorkloadJob *job)
{
    char **cells = &csv->owner_cells[job->shape];
    if (!*cells) {
        const Shape *shape = replay_shape(csv->replay, job);
        g_autofree char *user = cell_text(shape->user);
        g_autofree char *queue = cell_text(shape->queue);
        *cells = g_strconcat(",", user, ",", queue, nullptr);
    }
    put_text(csv, *cells);
}

/* After a comma: seconds, with no more decimals than they need. Nothing for TIME_NEVER. */
static char *write_time(char *out, Time time)
{
    *out++ = ',';
    if (time == TIME_NEVER)
        return out;
    out = decimal_write(out, time / SECOND);
    int64_t rest = time % SECOND;
    if (rest > 0)
        *out++ = '.';
    for (; rest > 0; rest = rest * 10 % SECOND)
        *out++ = (char)('0' + rest * 10 / SECOND);
    return out;
}

static char *write_count(char *out, int64_t count)
{
    *out++ = ',';
    return decimal_write(out, count);
}

static void put_row(Csv *csv, uint32_t place)
{
    const Row *row = &csv->replay->rows[place];
    const WorkloadJob *job = workload_job(csv->replay->workload, row->job);
    put_id(csv, job, place);
    put_owner(csv, job);
    char *end = write_time(csv->end, job->submit);
    end = write_time(end, row->start);
    end = write_time(end, row->end);
    end = write_count(end, shape_total_cpus(replay_shape(csv->replay, job)));
    end = write_time(end, row->promised);
    end = write_count(end, row->attempts);
    *end++ = ',';
    end = stpcpy(end, job_state_name(row->state));
    *end++ = ',';
    csv->end = end;
    if (job->name) {
        g_autofree char *name = cell_text(job->name);
        put_text(csv, name);
    }
    *csv->end++ = '\n';
}

void report_jobs(const Replay *replay, FILE *out)
{
    g_autofree char **owner_cells = g_new0(char *, replay->fitted->len);
    Csv csv = {.replay = replay, .owner_cells = owner_cells, .out = out, .end = csv.block};
    put_text(&csv, "id,user,queue,submit,start,end,cpus,promised_start,attempts,state,name\n");
    for (uint32_t place = 0; place < replay->workload->rows; place++)
        if (replay->rows[place].attempts > 0)
            put_row(&csv, place);
    flush_block(&csv);
    for (guint i = 0; i < replay->fitted->len; i++)
        g_free(owner_cells[i]);
}
