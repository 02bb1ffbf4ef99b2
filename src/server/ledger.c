#include "server/ledger.h"

#include "server/log.h"

#include <mimalloc.h>
#include <unistd.h>

constexpr int64_t LAZY_COMMIT_DELAY = 15; /* when nobody waits; short enough for arming.h */
constexpr int64_t FAILED_COMMIT_DELAY = 250;
enum { LARGE_BATCH = 10000 }; /* records, whose memory is worth handing back */

typedef struct {
    Ticket ticket;
    CommitHandler *handler;
    void *data;
} Waiter;

struct Ledger {
    Store *store;
    Background *background;
    LedgerHooks hooks;

    Changes open;
    Changes sealed;      /* being written, so nobody changes it; empty unless `is_writing` */
    GHashTable *running; /* JobRef to Record, as committed: these will soon be wanted again */
    bool is_dirty, is_demanded, is_writing;
    GError *write_error; /* the writing thread's */
    GError *failure;
    Serials saved;

    GHashTable *unsaved_keys; /* "UID KEY" to JobId */
    GQueue waiters;           /* Waiter, by ticket */
    struct event *commit_timer, *rest;
};

/* ---- Committing ---- */

static void schedule_commit(Ledger *ledger)
{
    if (ledger->is_dirty && !ledger->is_writing)
        timer_set(ledger->commit_timer, ledger->is_demanded ? 0
                                        : ledger->failure   ? FAILED_COMMIT_DELAY
                                                            : LAZY_COMMIT_DELAY);
}

void ledger_touch(Ledger *ledger)
{
    if (ledger->is_dirty)
        return;
    ledger->is_dirty = true;
    schedule_commit(ledger);
}

static gboolean is_job_after(void *, void *id, void *last)
{
    return GPOINTER_TO_SIZE(id) > *(JobId *)last;
}

static gboolean is_job_up_to(void *key, void *id, void *last)
{
    return !is_job_after(key, id, last);
}

static void move_missing(GHashTable *from, GHashTable *to)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, from);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        if (!g_hash_table_contains(to, key)) {
            g_hash_table_iter_steal(&iter);
            g_hash_table_insert(to, key, value);
        }
    }
}

static void fold_back(Ledger *ledger)
{
    move_missing(ledger->sealed.jobs, ledger->open.jobs);
    move_missing(ledger->sealed.elements, ledger->open.elements);
    move_missing(ledger->sealed.requests, ledger->open.requests);
    move_missing(ledger->sealed.texts, ledger->open.texts);
    move_missing(ledger->sealed.facts, ledger->open.facts);
    move_missing(ledger->sealed.cleared, ledger->open.cleared);
    ledger->is_dirty = true;
    ledger->is_demanded = false;
}

static void keep_running(Ledger *ledger, GHashTable *committed)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, committed);
    for (Record *record; g_hash_table_iter_next(&iter, nullptr, (void **)&record);) {
        if (record->state == JOB_STARTING || record->state == JOB_RUNNING) {
            g_hash_table_iter_steal(&iter);
            g_hash_table_replace(ledger->running, &record->ref, record);
        } else {
            g_hash_table_remove(ledger->running, &record->ref);
        }
    }
}

static void note_outcome(Ledger *ledger)
{
    if (ledger->write_error && !ledger->failure)
        log_line("cannot save, and so refusing new jobs: %s", ledger->write_error->message);
    else if (!ledger->write_error && ledger->failure)
        log_line("saving works again");
    g_clear_error(&ledger->failure);
    ledger->failure = g_steal_pointer(&ledger->write_error);
}

static void write_sealed(void *data)
{
    Ledger *ledger = data;
    store_commit(ledger->store, &ledger->sealed, &ledger->write_error);
}

static void on_written(void *data)
{
    Ledger *ledger = data;
    bool is_large = g_hash_table_size(ledger->sealed.jobs) > LARGE_BATCH;
    note_outcome(ledger);
    if (ledger->failure) {
        fold_back(ledger);
    } else {
        ledger->saved = ledger->sealed.serials;
        keep_running(ledger, ledger->sealed.jobs);
        keep_running(ledger, ledger->sealed.elements);
        g_hash_table_foreach_remove(ledger->unsaved_keys, is_job_up_to, &ledger->saved.job);
    }
    store_rest(ledger->store); /* later reads must see what leaves memory now */
    changes_clear(&ledger->sealed);
    changes_init(&ledger->sealed);
    ledger->is_writing = false;
    schedule_commit(ledger);

    /* A failure answers all who wait by now; handlers may add others. */
    guint count = ledger->waiters.length;
    ledger->hooks.after_commit(ledger->hooks.data, ledger->failure);
    for (; count > 0; count--) {
        const Waiter *first = g_queue_peek_head(&ledger->waiters);
        if (!ledger->failure && !ledger_is_saved(ledger, first->ticket))
            break;
        g_autofree Waiter *waiter = g_queue_pop_head(&ledger->waiters);
        waiter->handler(waiter->data, ledger->failure);
    }
    if (is_large)
        mi_collect(true);
}

ON_EVENT(on_commit_timer)
{
    Ledger *ledger = data;
    ledger->hooks.before_commit(ledger->hooks.data);
    Changes empty = ledger->sealed;
    ledger->sealed = ledger->open;
    ledger->open = empty;
    ledger->open.serials = ledger->sealed.serials;
    ledger->open.serials.commit++;
    ledger->is_dirty = ledger->is_demanded = false;
    ledger->is_writing = true;
    background_run(ledger->background, write_sealed, on_written, ledger);
}

Ticket ledger_ticket(const Ledger *ledger)
{
    return ledger->open.serials.commit - !ledger->is_dirty;
}

bool ledger_is_saved(const Ledger *ledger, Ticket ticket)
{
    return ticket <= ledger->saved.commit;
}

static void hurry(Ledger *ledger, Ticket ticket)
{
    if (ledger->is_demanded || (ledger->is_writing && ticket <= ledger->sealed.serials.commit))
        return;
    ledger->is_demanded = true;
    schedule_commit(ledger);
}

bool ledger_demand(Ledger *ledger, Ticket ticket)
{
    if (ledger_is_saved(ledger, ticket))
        return true;
    if (!ledger->failure) /* else asking again after each failure would spin */
        hurry(ledger, ticket);
    return false;
}

void ledger_when_saved(Ledger *ledger, CommitHandler *handler, void *data)
{
    Waiter waiter = {ledger_ticket(ledger), handler, data};
    if (ledger_is_saved(ledger, waiter.ticket)) {
        handler(data, nullptr);
        return;
    }
    g_queue_push_tail(&ledger->waiters, g_memdup2(&waiter, sizeof waiter));
    hurry(ledger, waiter.ticket);
}

const GError *ledger_failure(const Ledger *ledger)
{
    return ledger->failure;
}

/* ---- Opening ---- */

ON_EVENT(on_rest)
{
    store_rest(data);
}

Ledger *ledger_open(const char *folder, Lead *lead, struct event_base *loop, Background *background,
                    LedgerHooks hooks, Damage *damage, GError **error)
{
    Serials serials;
    Store *store = store_open(folder, lead, &serials, damage, error);
    if (!store)
        return nullptr;
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){
        .store = store,
        .background = background,
        .hooks = hooks,
        .saved = serials,
        .running = g_hash_table_new_full(job_ref_hash, job_ref_equal, nullptr,
                                         (GDestroyNotify)record_free),
        .unsaved_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
        .commit_timer = evtimer_new(loop, on_commit_timer, ledger),
        .rest = event_new(loop, -1, 0, on_rest, store),
    };
    changes_init(&ledger->open);
    changes_init(&ledger->sealed);
    ledger->open.serials = serials;
    ledger->open.serials.commit++;
    return ledger;
}

void ledger_close(Ledger *ledger)
{
    g_autoptr(GError) stopped = nullptr;
    set_error(&stopped, ROTA_ERROR_SYSTEM, "the daemon is stopping");
    for (Waiter *waiter; (waiter = g_queue_pop_head(&ledger->waiters)); g_free(waiter))
        waiter->handler(waiter->data, stopped);
    event_free(ledger->commit_timer);
    event_free(ledger->rest);
    changes_clear(&ledger->open);
    changes_clear(&ledger->sealed);
    g_hash_table_unref(ledger->running);
    g_hash_table_unref(ledger->unsaved_keys);
    g_clear_error(&ledger->failure);
    store_close(ledger->store);
    g_free(ledger);
}

const Store *ledger_store(const Ledger *ledger)
{
    return ledger->store;
}

const Changes *ledger_open_changes(const Ledger *ledger)
{
    return &ledger->open;
}

Serials *ledger_serials(Ledger *ledger)
{
    return &ledger->open.serials;
}

JobId ledger_last_saved_job(const Ledger *ledger)
{
    return (JobId)ledger->saved.job;
}

/* ---- Reading ---- */

/* Follows every read of the store, and passes its result through. */
static void *checked(Ledger *ledger, void *result)
{
    const GError *fault = store_fault(ledger->store);
    if (fault) {
        log_line("%s; stopping, so that the next start can salvage it", fault->message);
        _exit(1);
    }
    event_active(ledger->rest, 0, 0);
    return result;
}

static void *lookup_either(GHashTable *open, GHashTable *sealed, const void *key)
{
    void *value = g_hash_table_lookup(open, key);
    return value ? value : g_hash_table_lookup(sealed, key);
}

static const Record *unsaved_record(const Ledger *ledger, JobRef ref)
{
    return lookup_either(changes_records(&ledger->open, ref), changes_records(&ledger->sealed, ref),
                         &ref);
}

/* A final state, or else 0. */
static JobState unsaved_outcome(const Ledger *ledger, JobId id)
{
    return GPOINTER_TO_INT(lookup_either(ledger->open.cleared, ledger->sealed.cleared, &id));
}

static Record *derive_element(Ledger *ledger, JobRef ref)
{
    g_autoptr(Record) array = ledger_record(ledger, JOB_REF(ref.id));
    if (!array || array->array.count == 0 || array_position(&array->array, ref.index) < 0)
        return nullptr;
    Record *element = record_new(ref, array->shape, array->name, array->submitted);
    element->state = array->rest;
    element->ended = array->ended;
    element->note = array->rest == JOB_CANCELLED ? g_strdup(array->note) : nullptr;
    element->held = array->held;
    element->not_before = array->not_before;
    return element;
}

Record *ledger_record(Ledger *ledger, JobRef ref)
{
    if (unsaved_outcome(ledger, ref.id))
        return nullptr;
    const Record *known = unsaved_record(ledger, ref);
    if (known || (known = g_hash_table_lookup(ledger->running, &ref)))
        return record_copy(known);
    Record *stored = checked(ledger, store_record(ledger->store, ref));
    return stored || ref.index == NO_INDEX ? stored : derive_element(ledger, ref);
}

StoredRequest *ledger_request(Ledger *ledger, JobId id)
{
    const StoredRequest *unsaved =
        lookup_either(ledger->open.requests, ledger->sealed.requests, &id);
    return unsaved ? stored_request_copy(unsaved)
                   : checked(ledger, store_request(ledger->store, id));
}

char *ledger_text(Ledger *ledger, const char *digest)
{
    const char *unsaved = lookup_either(ledger->open.texts, ledger->sealed.texts, digest);
    return unsaved ? g_strdup(unsaved) : checked(ledger, store_text(ledger->store, digest));
}

json_t *ledger_stored_fact(Ledger *ledger, const char *name)
{
    return checked(ledger, store_fact(ledger->store, name));
}

static char *key_name(int64_t uid, const char *key)
{
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", uid, key);
}

JobId ledger_job_with_key(Ledger *ledger, int64_t uid, const char *key)
{
    g_autofree char *name = key_name(uid, key);
    JobId id = GPOINTER_TO_SIZE(g_hash_table_lookup(ledger->unsaved_keys, name));
    if (!id)
        id = store_job_with_key(ledger->store, uid, key);
    checked(ledger, nullptr);
    return unsaved_outcome(ledger, id) ? 0 : id;
}

bool ledger_outcome(Ledger *ledger, JobId id, JobState *state)
{
    *state = unsaved_outcome(ledger, id);
    bool is_known = *state || store_outcome(ledger->store, id, state);
    checked(ledger, nullptr);
    return is_known;
}

static void overlay_states(GHashTable *elements, const Record *array, uint8_t *states)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, elements);
    for (Record *element; g_hash_table_iter_next(&iter, nullptr, (void **)&element);)
        if (element->ref.id == array->ref.id)
            states[array_position(&array->array, element->ref.index)] = (uint8_t)element->state;
}

uint8_t *ledger_element_states(Ledger *ledger, const Record *array, uint8_t absent)
{
    uint8_t *states = g_malloc((size_t)array->array.count);
    memset(states, absent, (size_t)array->array.count);
    store_element_states(ledger->store, array, states);
    overlay_states(ledger->sealed.elements, array, states);
    overlay_states(ledger->open.elements, array, states);
    return checked(ledger, states);
}

GArray *ledger_search(Ledger *ledger, Search search, int64_t a, int64_t b, int64_t limit)
{
    return checked(ledger, store_search(ledger->store, search, a, b, limit));
}

/* ---- Changing ---- */

void ledger_put_record(Ledger *ledger, Record *record)
{
    g_hash_table_replace(changes_records(&ledger->open, record->ref), &record->ref, record);
    ledger_touch(ledger);
}

Record *ledger_edit(Ledger *ledger, JobRef ref)
{
    Record *record = g_hash_table_lookup(changes_records(&ledger->open, ref), &ref);
    if (!record && (record = ledger_record(ledger, ref)))
        ledger_put_record(ledger, record);
    return record;
}

void ledger_put_request(Ledger *ledger, StoredRequest *request)
{
    g_hash_table_replace(ledger->open.requests, &request->id, request);
    if (request->key)
        g_hash_table_insert(ledger->unsaved_keys, key_name(request->uid, request->key),
                            GSIZE_TO_POINTER(request->id));
    ledger_touch(ledger);
}

void ledger_put_text(Ledger *ledger, const char *digest, char *text)
{
    g_hash_table_insert(ledger->open.texts, g_strdup(digest), text);
    ledger_touch(ledger);
}

void ledger_put_fact(Ledger *ledger, const char *name, json_t *fact)
{
    g_hash_table_insert(ledger->open.facts, g_strdup(name), fact);
    ledger_touch(ledger);
}

bool ledger_clear_job(Ledger *ledger, JobId id, Time ended_by)
{
    if (unsaved_outcome(ledger, id))
        return true;
    g_autoptr(Record) record = ledger_record(ledger, JOB_REF(id));
    if (!record || record->ended > ended_by || unsaved_record(ledger, JOB_REF(id)))
        return false;
    g_hash_table_insert(ledger->open.cleared, g_memdup2(&id, sizeof id),
                        GINT_TO_POINTER(record->state));
    ledger_touch(ledger);
    return true;
}

/* For the tables whose keys begin with a JobId. */
static gboolean is_key_after(void *key, void *, void *last)
{
    return *(JobId *)key > *(JobId *)last;
}

static gboolean is_missing_from(void *key, void *, void *set)
{
    return !g_hash_table_contains(set, key);
}

void ledger_drop_jobs_after(Ledger *ledger, JobId last)
{
    Changes *open = &ledger->open;
    g_hash_table_foreach_remove(open->jobs, is_key_after, &last);
    g_hash_table_foreach_remove(open->elements, is_key_after, &last);
    g_hash_table_foreach_remove(open->requests, is_key_after, &last);
    g_hash_table_foreach_remove(ledger->unsaved_keys, is_job_after, &last);

    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, open->requests);
    for (StoredRequest *request; g_hash_table_iter_next(&iter, nullptr, (void **)&request);) {
        g_hash_table_add(used, request->surroundings);
        if (request->script)
            g_hash_table_add(used, request->script);
    }
    g_hash_table_foreach_remove(open->texts, is_missing_from, used);
}
