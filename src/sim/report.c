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
static void append_text(GString *csv, const char *text)
{
    if (is_plain(text)) {
        g_string_append(csv, text);
        return;
    }
    g_autofree char *printable = text_printable(text);
    char first = printable[strspn(printable, " ")];
    bool is_formula = first && strchr("=+-@", first) &&
                      !g_ascii_string_to_signed(text, 10, G_MININT64, -1, NULL, NULL);
    g_autoptr(GString) cell = g_string_new(printable);
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(csv, "\"%s%s\"", is_formula ? "'" : "", cell->str);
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

static void append_id(GString *csv, const WorkloadJob *job, uint32_t position)
{
    if (!job->details || job->details->array.count == 0) {
        append_text(csv, job->id);
        return;
    }
    g_autofree char *id = g_strdup_printf("%s.%" G_GINT64_FORMAT, job->id,
                                          array_index_at(&job->details->array, (int32_t)position));
    append_text(csv, id);
}

static void append_row(GString *csv, const Replay *replay, const WorkloadJob *job,
                       uint32_t position)
{
    const Row *row = &replay->rows[job->first_row + position];
    const Shape *shape = replay_shape(replay, job);
    append_id(csv, job, position);
    g_string_append_c(csv, ',');
    append_text(csv, shape->user);
    g_string_append_c(csv, ',');
    append_text(csv, shape->queue);

    char numbers[256], *end = numbers;
    end = write_time(end, job->submit);
    end = write_time(end, row->start);
    end = write_time(end, row->end);
    end = write_count(end, shape_total_cpus(shape));
    end = write_time(end, row->promised);
    end = write_count(end, row->attempts);
    *end++ = ',';
    end = stpcpy(end, job_state_name(row->state));
    *end++ = '\n';
    g_string_append_len(csv, numbers, end - numbers);
}

void report_jobs(const Replay *replay, FILE *out)
{
    enum { BLOCK = 65536 };
    g_autoptr(GString) csv =
        g_string_new("id,user,queue,submit,start,end,cpus,promised_start,attempts,state\n");
    for (guint place = 0; place < replay->workload->jobs->len; place++) {
        const WorkloadJob *job = workload_job(replay->workload, place);
        for (uint32_t i = 0; i < workload_job_rows(job); i++) {
            if (replay->rows[job->first_row + i].attempts > 0)
                append_row(csv, replay, job, i);
            if (csv->len >= BLOCK) {
                fwrite(csv->str, 1, csv->len, out);
                g_string_truncate(csv, 0);
            }
        }
    }
    fwrite(csv->str, 1, csv->len, out);
}
