#include "server/batch.h"

#include "formats/request_json.h"
#include "server/jobs.h"
#include "server/values.h"

enum {
    BATCH_COUNT_MAX = 1000000,
    BATCH_SIZE_MAX = 512 << 20, /* of all that one user has on the way */
    ITEM_SIZE = 256,            /* counted for each job, beside its text */
};

typedef struct {
    Record *record;
    StoredRequest *stored;
    Request *request; /* only if it has dependencies or retries */
} Item;

struct Batch {
    Session *session;
    Request *defaults;
    Packer *packer;
    GArray *items;
    size_t size;
};

static void item_clear(void *data)
{
    Item *item = data;
    record_free(item->record);
    stored_request_free(item->stored);
    request_free(item->request);
}

Batch *batch_new(Session *session)
{
    Batch *batch = g_new(Batch, 1);
    *batch =
        (Batch){session, request_new(), packer_new(), g_array_new(FALSE, FALSE, sizeof(Item)), 0};
    g_array_set_clear_func(batch->items, item_clear);
    return batch;
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    *batch->session->batched_size -= batch->size;
    request_free(batch->defaults);
    packer_free(batch->packer);
    g_array_unref(batch->items);
    g_free(batch);
}

size_t batch_count(const Batch *batch)
{
    return batch->items->len;
}

void batch_set_defaults(Batch *batch, Request *defaults)
{
    request_free(batch->defaults);
    batch->defaults = defaults;
}

Request *batch_read(const Batch *batch, const json_t *object, const Server *server, GError **error)
{
    g_autoptr(Request) own =
        request_from_json(object, nullptr, server_now(server) + server->clock_step, error);
    if (!own)
        return nullptr;
    Request *request = request_copy(batch->defaults);
    request_override(request, own);
    request_set_user(request, batch->session->caller.name);
    return request;
}

static char *default_name(const Request *request)
{
    if (!request->command)
        return g_strdup("script");
    const char *start =
        request->command[0] + (request->shell ? strspn(request->command[0], " \t\n") : 0);
    g_autofree char *word = g_strndup(start, strcspn(start, request->shell ? " \t\n;" : ""));
    g_autofree char *name = g_path_get_basename(word);
    return g_utf8_make_valid(name, (gssize)MIN(strlen(name), WORD_LENGTH_MAX));
}

static Record *make_record(const Server *server, const Request *request)
{
    g_autofree char *name = request->name ? nullptr : default_name(request);
    Record *record = record_new(JOB_REF(0), &request->shape, name ? name : request->name, 0);
    record->held = request->hold;
    record->blocked =
        request->after[AFTER_SUCCESS] || request->after[AFTER_ANY] || request->after[AFTER_FAILURE];
    record->may_retry = request->retry.retries > 0;
    record->has_end_command = request->on_end != nullptr;
    record->not_before = instant_from_wall(server, request->not_before);
    record->shape->deadline = instant_from_wall(server, request->shape.deadline);
    record->array = request->array;
    return record;
}

bool batch_add(Batch *batch, Server *server, Request *request, const char *const *groups,
               GError **error)
{
    if (batch->items->len == BATCH_COUNT_MAX || *batch->session->batched_size > BATCH_SIZE_MAX)
        return fail(error, ROTA_ERROR_REFUSED,
                    "at most 1,000,000 jobs or 512M can be submitted at once: send several "
                    "batches in turn, or use --array");
    if (!request_check(request, error) || !admit_request(server->admission, request, groups, error))
        return false;
    if (!request->directory || !g_path_is_absolute(request->directory))
        return fail(error, ROTA_ERROR_INVALID, "a job needs a 'directory', as an absolute path");

    Item item = {make_record(server, request), packer_pack(batch->packer, request), nullptr};
    item.stored->uid = batch->session->caller.uid;
    item.stored->gid = batch->session->caller.gid;
    if (item.record->blocked || item.record->may_retry || request->after[AFTER_EACH])
        item.request = request_copy(request);
    g_array_append_val(batch->items, item);
    size_t size = packer_size(batch->packer) + (size_t)batch->items->len * ITEM_SIZE;
    *batch->session->batched_size += size - batch->size;
    batch->size = size;
    return true;
}

static bool check_parent(Server *server, const Record *child, DependencyKind kind, JobRef parent,
                         GError **error)
{
    JobState state;
    bool is_known = jobs_state(server, parent, &state);
    if (is_known && kind != AFTER_EACH)
        return true;
    g_autoptr(Record) array = jobs_find(server, parent, error);
    if (!array) {
        g_prefix_error(error, "cannot wait for job %s: ", job_ref_text(parent).text);
        return false;
    }
    const ArrayRange *ours = &child->array, *theirs = &array->array;
    return (ours->count == theirs->count && ours->first == theirs->first &&
            (ours->step == theirs->step || ours->count == 1)) ||
           fail(error, ROTA_ERROR_REFUSED,
                "--after-each needs an array with the same indexes, and job %s is not one",
                job_ref_text(parent).text);
}

static bool note_parents(Server *server, Item *item, GError **error)
{
    for (int kind = 0; item->request && kind < DEPENDENCY_KINDS; kind++) {
        const GArray *parents = item->request->after[kind];
        for (guint i = 0; parents && i < parents->len; i++) {
            JobRef parent = g_array_index(parents, JobRef, i);
            if (!check_parent(server, item->record, kind, parent, error))
                return false;
            if (!item->stored->parents)
                item->stored->parents = g_array_new(FALSE, FALSE, sizeof(JobId));
            g_array_append_val(item->stored->parents, parent.id);
        }
    }
    return true;
}

/* Returns its id, or 0. */
static JobId enter_item(Server *server, Item *item, Time now, GError **error)
{
    Record *record = item->record;
    if (!note_parents(server, item, error) || !engine_accepts(server->engine, record->shape, error))
        return 0;
    JobId id = record->ref.id = item->stored->id = (JobId)++ledger_serials(server->ledger)->job;
    record->submitted = now;
    record->blocked = jobs_enter(server, record, item->request);
    ledger_put_record(server->ledger, g_steal_pointer(&item->record));
    ledger_put_request(server->ledger, g_steal_pointer(&item->stored));
    return id;
}

void batch_erase(Server *server, JobId last)
{
    ledger_drop_jobs_after(server->ledger, last);
    ledger_serials(server->ledger)->job = (int64_t)last;
}

json_t *batch_enter(Batch *batch, Server *server, size_t *culprit, GError **error)
{
    const Serials *serials = ledger_serials(server->ledger);
    JobId last = (JobId)serials->job;
    Time now = server_now(server);
    g_autoptr(json_t) ids = json_array();
    g_autoptr(json_t) repeated = json_array();
    for (*culprit = 0; *culprit < batch->items->len; ++*culprit) {
        Item *item = &g_array_index(batch->items, Item, *culprit);
        const StoredRequest *stored = item->stored;
        JobId id = stored->key ? ledger_job_with_key(server->ledger, stored->uid, stored->key) : 0;
        if (id) {
            json_array_append_new(repeated, ref_to_json(JOB_REF(id)));
        } else if (!(id = enter_item(server, item, now, error))) {
            for (JobId newest = (JobId)serials->job; newest > last; newest--)
                engine_withdraw(server->engine, newest);
            batch_erase(server, last);
            return nullptr;
        }
        json_array_append_new(ids, ref_to_json(JOB_REF(id)));
    }
    packer_hand_over(batch->packer, server->ledger);
    if (json_array_size(repeated) > 0)
        ledger_drop_jobs_after(server->ledger, (JobId)serials->job); /* texts that nothing uses */
    return json_pack("{sO sO}", "ids", ids, "repeated", repeated);
}
