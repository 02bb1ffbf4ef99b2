#include "client/listing.h"

#include "protocol/rpc.h"

#include <string.h>

/* The protocol fixes a page's layout: the cursor first and the jobs last. */
#define CURSOR_OPENING "\"result\":{\"cursor\":"
#define JOBS_OPENING ",\"jobs\":["
#define JOBS_CLOSING "]}}"

enum { JOBS_PER_PAGE = 100 }; /* more would not stay in the daemon's cache */

typedef struct {
    json_t *cursor;
    const char *jobs;
    size_t length;
} Page;

static bool page_split(const char *line, size_t length, Page *page, GError **error)
{
    const char *cursor = memmem(line, length, CURSOR_OPENING, strlen(CURSOR_OPENING));
    const char *jobs = memmem(line, length, JOBS_OPENING, strlen(JOBS_OPENING));
    if (cursor && jobs > cursor) {
        cursor += strlen(CURSOR_OPENING);
        page->cursor = json_loadb(cursor, (size_t)(jobs - cursor), JSON_DECODE_ANY, nullptr);
        page->jobs = jobs + strlen(JOBS_OPENING);
        page->length = (size_t)(line + length - page->jobs) - strlen(JOBS_CLOSING);
    }
    if (page->cursor)
        return true;
    g_autoptr(json_t) result = rpc_reply_parse(line, length, nullptr, error);
    return result ? fail(error, ROTA_ERROR_SYSTEM, "the daemon's reply is not a page of jobs")
                  : false;
}

bool listing_pages(Client *client, const char *method, json_t *params, PageHandler *handler,
                   void *data, GError **error)
{
    g_autoptr(json_t) query = params;
    json_object_update_missing_new(query, json_pack("{si}", "limit", JOBS_PER_PAGE));
    if (!client_send(client, method, json_incref(query), error))
        return false;
    for (bool more = true; more;) {
        size_t length = 0;
        const char *line = client_receive(client, &length, error);
        Page page = {};
        if (!line || !page_split(line, length, &page, error))
            return false;
        more = !json_is_null(page.cursor);
        json_object_set_new(query, "cursor", page.cursor);
        if (more && !client_send(client, method, json_incref(query), error))
            return false;
        if (page.length > 0 && !handler(page.jobs, page.length, data))
            break;
    }
    return true;
}

typedef struct {
    JobHandler *handler;
    void *data;
} JobReader;

/* One job at a time, so that the few that are parsed stay in the cache. */
static bool parse_page(const char *jobs, size_t length, void *data)
{
    const JobReader *reader = data;
    json_error_t end;
    for (size_t at = 0; at < length; at += (size_t)end.position + 1) {
        g_autoptr(json_t) job = json_loadb(jobs + at, length - at, JSON_DISABLE_EOF_CHECK, &end);
        g_assert(job);
        if (!reader->handler(job, reader->data))
            return false;
    }
    return true;
}

bool listing_jobs(Client *client, const char *method, json_t *params, JobHandler *handler,
                  void *data, GError **error)
{
    return listing_pages(client, method, params, parse_page, &(JobReader){handler, data}, error);
}
