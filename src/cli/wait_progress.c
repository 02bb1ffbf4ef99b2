#include "cli/wait_progress.h"

#include "base/host.h"
#include "base/text.h"
#include "cli/job_view.h"
#include "cli/meter.h"
#include "cli/params.h"
#include "client/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { METER_WIDTH = 20 };

struct Progress {
    json_t *params;
    gint64 began, due; /* on the monotonic clock */
    int64_t total;
};

typedef struct {
    int64_t waiting, running, ended;
    GString *news; /* of the first job that waits */
} Count;

Progress *progress_new(json_t *ids)
{
    if (!terminal_can_redraw(STDERR_FILENO))
        return nullptr;
    Progress *progress = g_new0(Progress, 1);
    progress->params = ids ? json_pack("{sO sb}", "ids", ids, "all", true)
                           : json_pack("{so}", "user", text_to_json(own_user_name()));
    json_object_set_new(
        progress->params, "fields",
        members_of("state,counts,cause,note,promised_start,planned_start,rough_estimate"));
    progress->began = progress->due = g_get_monotonic_time();
    return progress;
}

void progress_free(Progress *progress)
{
    if (!progress)
        return;
    fputs("\r\033[K", stderr);
    json_decref(progress->params);
    g_free(progress);
}

static bool count_job(const json_t *job, void *data)
{
    Count *count = data;
    const json_t *counts = json_object_get(job, "counts");
    JobState own = state_of(job);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        int64_t *kind = state <= JOB_QUEUED         ? &count->waiting
                        : job_state_is_final(state) ? &count->ended
                                                    : &count->running;
        *kind += counts ? integer_at(counts, job_state_name(state)) : state == own;
    }
    if (count->news->len == 0 && own <= JOB_QUEUED && !counts) {
        g_auto(Clock) clock = clock_read();
        word_job_news(count->news, job, "note", &clock);
    }
    return true;
}

static void draw(Progress *progress, const Count *count)
{
    int64_t unfinished = count->waiting + count->running;
    int64_t total = MAX(progress->total, unfinished + count->ended);
    progress->total = total;
    Duration waited = (g_get_monotonic_time() - progress->began) / G_USEC_PER_SEC * SECOND;
    g_autofree char *news = text_printable(count->news->str);
    g_autofree char *words = g_strdup_printf(
        " %" PRId64 "/%" PRId64 " ended, %" PRId64 " running, %" PRId64 " waiting, %s%s%s",
        total - unfinished, total, count->running, count->waiting, span_text(waited).text,
        *news ? "; " : "", news);
    int columns = terminal_size(STDERR_FILENO).ws_col, width = MIN(METER_WIDTH, columns / 6);
    g_autofree char *cut =
        g_utf8_substring(words, 0, CLAMP(columns - width - 3, 0, g_utf8_strlen(words, -1)));
    g_autoptr(GString) line = g_string_new("\r");
    append_meter(line, STDERR_FILENO, (double)(total - unfinished) / (double)MAX(total, 1), width);
    fprintf(stderr, "%s%s\033[K\r", line->str, cut);
}

void progress_update(Progress *progress)
{
    gint64 now = g_get_monotonic_time();
    if (!progress || now < progress->due || now - progress->began < PROGRESS_TICK_MS * 1000L)
        return;
    g_autoptr(Client) client = client_open_if_running(nullptr);
    g_autoptr(GString) news = g_string_new(nullptr);
    Count count = {.news = news};
    if (client &&
        listing_jobs(client, "list", json_copy(progress->params), count_job, &count, nullptr))
        draw(progress, &count);
    progress->due = now + pause_after_look(now, PROGRESS_TICK_MS) * 1000;
}
