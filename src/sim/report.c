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

json_t *report_json(const Replay *replay, const Metrics *metrics)
{
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"cpus", json_integer(replay->cpus)},
        {"jobs", json_integer(metrics->jobs)},
        {"skipped", json_integer(metrics->skipped)},
        {"mean_wait", json_real(metrics->mean_wait)},
        {"p99_wait", json_real(metrics->p99_wait)},
        {"max_wait", json_real(metrics->max_wait)},
        {"wide_jobs", json_integer(metrics->wide_jobs)},
        {"wide_mean_wait", json_real(metrics->wide_mean_wait)},
        {"mean_bounded_slowdown", json_real(metrics->mean_bounded_slowdown)},
        {"utilization", json_real(metrics->utilization)},
        {"makespan", json_real(metrics->makespan)},
        {"promises_made", json_integer(replay->promises_made)},
        {"promises_broken", json_integer(replay->promises_broken)},
        {"preemptions", json_integer(0)}, /* the engine has no action that preempts */
        {"skipped_by_reason", tally_json(&replay->tally, true)},
        {"changed_by_reason", tally_json(&replay->tally, false)},
    };
    json_t *report = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(report, members[i].key, members[i].value);
    return report;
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
                      !g_ascii_string_to_signed(text, 10, G_MININT64, -1, NULL, NULL);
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

static void put_id(Csv *csv, const WorkloadJob *job, int64_t index)
{
    if (index == NO_INDEX && is_plain(job->id)) {
        put_text(csv, job->id);
        return;
    }
    g_autofree char *id = index == NO_INDEX
                              ? g_strdup(job->id)
                              : g_strdup_printf("%s.%" G_GINT64_FORMAT, job->id, index);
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
        *cells = g_strconcat(",", user, ",", queue, NULL);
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
    put_id(csv, job, workload_job_index(job, place - job->first_row));
    put_owner(csv, job);
    char *end = write_time(csv->end, job->submit);
    end = write_time(end, row->start);
    end = write_time(end, row->end);
    end = write_count(end, shape_total_cpus(replay_shape(csv->replay, job)));
    end = write_time(end, row->promised);
    end = write_count(end, row->attempts);
    *end++ = ',';
    end = stpcpy(end, job_state_name(row->state));
    *end++ = '\n';
    csv->end = end;
}

void report_jobs(const Replay *replay, FILE *out)
{
    g_autofree char **owner_cells = g_new0(char *, replay->fitted->len);
    Csv csv = {.replay = replay, .owner_cells = owner_cells, .out = out, .end = csv.block};
    put_text(&csv, "id,user,queue,submit,start,end,cpus,promised_start,attempts,state\n");
    for (uint32_t place = 0; place < replay->workload->rows; place++)
        if (replay->rows[place].attempts > 0)
            put_row(&csv, place);
    flush_block(&csv);
    for (guint i = 0; i < replay->fitted->len; i++)
        g_free(owner_cells[i]);
}
