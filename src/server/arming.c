#include "server/arming.h"

#include "server/node.h"
#include "server/values.h"

constexpr int64_t WINDOW = 40; /* with the delay of two commits, still under 100 ms */
enum { STREAMS_MAX = 32, SEARCH_PER_JOB = 16 };

/* Equal jobs that have been ending quickly. */
typedef struct {
    Shape *shape;
    JobRef last;
    int32_t step; /* between elements; 0 for plain jobs */
    GQueue ends;  /* Time, oldest first */
} Stream;

typedef struct {
    JobRef ref;
    AttemptId attempt;
    Ticket ticket;
} Armed;

struct Arming {
    GPtrArray *streams;
    GHashTable *armed; /* by JobRef; each has been in every list since its ticket */
    bool has_listed;   /* the latest list was not empty */
};

static void stream_free(void *data)
{
    Stream *stream = data;
    g_queue_clear(&stream->ends);
    g_free(stream->shape);
    g_free(stream);
}

static GHashTable *armed_table_new()
{
    return g_hash_table_new_full(job_ref_hash, job_ref_equal, g_free, nullptr);
}

Arming *arming_new()
{
    Arming *arming = g_new(Arming, 1);
    *arming = (Arming){g_ptr_array_new_with_free_func(stream_free), armed_table_new(), true};
    return arming;
}

void arming_free(Arming *arming)
{
    g_ptr_array_unref(arming->streams);
    g_hash_table_unref(arming->armed);
    g_free(arming);
}

/* Its seat must go without saying. */
static bool can_be_armed(const Server *server, const Shape *shape)
{
    return !server_has_cluster(server) && shape->gpus == 0 && shape->nodes == 1;
}

static Stream *find_stream(Server *server, const Record *job)
{
    GPtrArray *streams = server->arming->streams;
    bool is_element = job->ref.index != NO_INDEX;
    for (guint i = 0; i < streams->len; i++) {
        Stream *stream = streams->pdata[i];
        if (is_element ? stream->last.id == job->ref.id
                       : stream->step == 0 && shape_equal(stream->shape, job->shape))
            return stream;
    }
    if (streams->len == STREAMS_MAX)
        return nullptr;
    g_autoptr(Record) array =
        is_element ? ledger_record(server->ledger, JOB_REF(job->ref.id)) : nullptr;
    Stream *stream = g_new(Stream, 1);
    *stream =
        (Stream){shape_copy(job->shape), job->ref, array ? array->array.step : 0, G_QUEUE_INIT};
    g_ptr_array_add(streams, stream);
    return stream;
}

void arming_note_end(Server *server, const Record *job, Duration run_time)
{
    Stream *stream = run_time < WINDOW / 2 && can_be_armed(server, job->shape)
                         ? find_stream(server, job)
                         : nullptr;
    if (!stream)
        return;
    stream->last = job->ref;
    g_queue_push_tail(&stream->ends, GSIZE_TO_POINTER(server_now(server)));
}

static void arm_stream(Server *server, const Stream *stream, GHashTable *armed)
{
    JobRef ref = stream->last;
    guint wanted = stream->ends.length;
    for (guint left = wanted * SEARCH_PER_JOB; wanted > 0 && left > 0; left--) {
        ref = stream->step ? (JobRef){ref.id, ref.index + stream->step} : JOB_REF(ref.id + 1);
        JobStatus status;
        if (!engine_status(server->engine, ref, &status) || status.state != JOB_QUEUED ||
            status.counts || !shape_equal(status.shape, stream->shape))
            continue;
        Armed *entry = g_hash_table_lookup(server->arming->armed, &ref);
        Armed fresh = {ref, 0, ledger_ticket(server->ledger)};
        if (!entry)
            fresh.attempt = (AttemptId)++ledger_serials(server->ledger)->attempt;
        g_hash_table_add(armed, g_memdup2(entry ? entry : &fresh, sizeof fresh));
        wanted--;
    }
}

void arming_save(Server *server)
{
    Arming *arming = server->arming;
    if (arming->streams->len == 0 && !arming->has_listed)
        return;
    GHashTable *armed = armed_table_new();
    Time oldest = server_standstill(server) ? TIME_NEVER : server_now(server) - WINDOW;
    for (guint i = arming->streams->len; i-- > 0;) {
        Stream *stream = arming->streams->pdata[i];
        while (stream->ends.head && (Time)GPOINTER_TO_SIZE(stream->ends.head->data) < oldest)
            g_queue_pop_head(&stream->ends);
        if (stream->ends.head)
            arm_stream(server, stream, armed);
        else
            g_ptr_array_remove_index_fast(arming->streams, i);
    }
    g_hash_table_unref(arming->armed);
    arming->armed = armed;
    arming->has_listed = g_hash_table_size(armed) > 0;

    json_t *list = json_object();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, armed);
    for (Armed *entry; g_hash_table_iter_next(&iter, (void **)&entry, nullptr);)
        json_object_set_new(list, job_ref_text(entry->ref).text,
                            json_integer((json_int_t)entry->attempt));
    ledger_put_fact(server->ledger, "armed", list);
}

void arming_follow_up(Server *server)
{
    if (server->arming->has_listed)
        ledger_touch(server->ledger);
}

AttemptId arming_take(Server *server, const Record *job, Ticket *ticket)
{
    const Armed *entry = g_hash_table_lookup(server->arming->armed, &job->ref);
    if (!entry || !can_be_armed(server, job->shape))
        return 0;
    AttemptId attempt = entry->attempt;
    *ticket = entry->ticket;
    g_hash_table_remove(server->arming->armed, &job->ref);
    return attempt;
}

void arming_cancel(Server *server)
{
    g_hash_table_remove_all(server->arming->armed);
    arming_follow_up(server);
}

void arming_recover(Server *server)
{
    g_autoptr(json_t) list = ledger_stored_fact(server->ledger, "armed");
    bool is_same_runner = node_has_same_runner(server->node);
    for (void *at = json_object_iter(list); at; at = json_object_iter_next(list, at)) {
        AttemptId attempt = (AttemptId)json_integer_value(json_object_iter_value(at));
        JobRef ref;
        if ((is_same_runner &&
             !g_hash_table_contains(server->node->known, GSIZE_TO_POINTER(attempt))) ||
            !job_ref_parse(json_object_iter_key(at), &ref, nullptr))
            continue;
        Record *job = ledger_edit(server->ledger, ref);
        if (job && job->state == JOB_QUEUED)
            record_begin_attempt(job, attempt, json_pack("{si}", LOCAL_NODE, 0));
    }
}
