#include "server/http/events.h"

#include "server/tokens.h"
#include "server/view.h"

#include <inttypes.h>

constexpr Duration HEARTBEAT = 15 * SECOND;
enum { RING_SIZE = 1 << 17, EVENTS_AT_ONCE = 256 };

typedef struct {
    JobRef ref;
    JobState state;
    int32_t exit_code;
} Event;

struct Events {
    Server *server;
    Event *ring;
    int64_t oldest, newest; /* the ring has the events after the one, up to the other */
    GArray *staged;         /* Event */
    GQueue readers;         /* Exchange, whose state is the number of its last event */
    struct event *heartbeat;
};

/* ---- Readers ---- */

static void append_event(GString *piece, int64_t number, const Event *event)
{
    g_string_append_printf(piece,
                           "id: %" PRId64 "\nevent: job\ndata: {\"id\":\"%s\",\"state\":\"%s\"",
                           number, job_ref_text(event->ref).text, job_state_name(event->state));
    if (event->exit_code >= 0)
        g_string_append_printf(piece, ",\"exit_code\":%d", event->exit_code);
    g_string_append(piece, "}\n\n");
}

static void feed(Exchange *reader);

/* With `idle`, sends that if there is nothing else. */
static void feed_or(Exchange *reader, const char *idle)
{
    const Events *events = reader->server->http->events;
    int64_t *last = reader->state;
    if (!token_is_valid(reader->server, reader->session.token)) {
        exchange_hang_up(reader);
        return;
    }
    if (!exchange_is_drained(reader))
        return;
    g_autoptr(GString) piece = g_string_new(nullptr);
    if (*last < events->oldest || *last > events->newest) {
        *last = events->newest;
        g_string_printf(piece, "id: %" PRId64 "\nevent: reset\ndata: {}\n\n", *last);
    }
    for (int count = 0; count < EVENTS_AT_ONCE && *last < events->newest; count++) {
        ++*last;
        append_event(piece, *last, &events->ring[*last % RING_SIZE]);
    }
    if (piece->len == 0 && idle)
        g_string_assign(piece, idle);
    if (piece->len > 0)
        exchange_send(reader, piece, feed);
}

static void feed(Exchange *reader)
{
    feed_or(reader, nullptr);
}

ON_EVENT(on_heartbeat)
{
    Events *events = data;
    for (const GList *link = events->readers.head; link; link = link->next)
        feed_or(link->data, ":\n\n");
    timer_set(events->heartbeat, HEARTBEAT);
}

static void drop_reader(Exchange *reader)
{
    g_queue_remove(&reader->server->http->events->readers, reader);
    exchange_free(reader);
}

void events_serve(Exchange *exchange, const char *after)
{
    Events *events = exchange->server->http->events;
    gint64 last = events->newest;
    if (after && !g_ascii_string_to_signed(after, 10, 0, INT64_MAX, &last, nullptr))
        last = -1;
    exchange->state = g_memdup2(&last, sizeof last);
    exchange->free_state = g_free;
    exchange->on_hang_up = drop_reader;
    g_queue_push_tail(&events->readers, exchange);
    exchange_begin_stream(exchange, "text/event-stream");
    /* An id with no data is no event, but is where the client will resume. */
    g_autofree char *greeting = g_strdup_printf("id: %" PRId64 "\n\n", last);
    feed_or(exchange, greeting);
}

/* ---- The ring ---- */

Events *events_new(Server *server)
{
    Events *events = g_new(Events, 1);
    *events = (Events){
        .server = server,
        .ring = g_new(Event, RING_SIZE),
        .staged = g_array_new(FALSE, FALSE, sizeof(Event)),
        .heartbeat = evtimer_new(server->loop, on_heartbeat, events),
    };
    timer_set(events->heartbeat, HEARTBEAT);

    /* Commits that made no events leave a gap in the numbers, so that no reader
     * passes over them. */
    g_autoptr(json_t) stored = ledger_stored_fact(server->ledger, "events");
    json_int_t newest = 0, commit = 0;
    json_unpack(stored, "{sI sI}", "newest", &newest, "commit", &commit);
    bool has_gap = stored && commit != ledger_serials(server->ledger)->commit - 1;
    events->oldest = events->newest = newest + has_gap;
    return events;
}

void events_free(Events *events)
{
    if (!events)
        return;
    event_free(events->heartbeat);
    g_queue_clear(&events->readers);
    g_array_unref(events->staged);
    g_free(events->ring);
    g_free(events);
}

static void stage_records(Events *events, GHashTable *records)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, records);
    for (const Record *job; g_hash_table_iter_next(&iter, nullptr, (void **)&job);) {
        Event event = {job->ref, view_state(events->server, job),
                       job_state_is_final(job->state) ? record_exit_code(job) : -1};
        g_array_append_val(events->staged, event);
    }
}

void events_stage(Events *events)
{
    Ledger *ledger = events->server->ledger;
    const Changes *changes = ledger_open_changes(ledger);
    stage_records(events, changes->jobs);
    stage_records(events, changes->elements);
    g_array_sort(events->staged, job_ref_compare);
    ledger_put_fact(ledger, "events",
                    json_pack("{sI sI}", "newest", (json_int_t)events->newest + events->staged->len,
                              "commit", (json_int_t)changes->serials.commit));
}

void events_publish(Events *events, bool has_failed)
{
    for (guint i = 0; !has_failed && i < events->staged->len; i++)
        events->ring[++events->newest % RING_SIZE] = g_array_index(events->staged, Event, i);
    events->oldest = MAX(events->oldest, events->newest - RING_SIZE);
    g_array_set_size(events->staged, 0);
    for (const GList *link = events->readers.head; link; link = link->next)
        feed(link->data);
}
