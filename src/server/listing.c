/* listing.c - the methods `list` and `history`: a bounded amount of work for each page. */
#include "protocol/rpc.h"
#include "server/forecast.h"
#include "server/values.h"
#include "server/view.h"

enum { LOOKS_PER_PAGE = 2000, LOOKS_PER_REQUEST = 6, IDS_AT_A_TIME = 128 };
constexpr FieldSet BULKY_FIELDS =
    FIELD_BIT(FIELD_COMMAND) | FIELD_BIT(FIELD_SCRIPT) | FIELD_BIT(FIELD_ENVIRONMENT);

typedef struct {
    Call *call;
    Search search;
    GArray *ids; /* JobRef, in the order of the listing; null for no such filter */
    const char *user, *queue, *account, *name;
    uint32_t states;
    Time since, until;
    int expand, newest_first, with_origins, with_details;
    json_int_t limit;
    ViewKeys keys;

    /* The cursor: the job that was last dealt with, or with `ids` how many were; and how many
     * elements of the next. */
    json_int_t done, elements_done;
    json_t *jobs;
    int looks;
} Listing;

static void listing_clear(Listing *listing)
{
    g_clear_pointer(&listing->ids, g_array_unref);
    json_decref(listing->jobs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static bool is_or_any(const char *wanted, const char *value)
{
    return !wanted || g_strcmp0(wanted, value) == 0;
}

static bool matches(const Listing *listing, const Record *job)
{
    const Shape *shape = job->shape;
    if (!is_or_any(listing->user, shape->user) || !is_or_any(listing->queue, shape->queue) ||
        !is_or_any(listing->account, shape->account) ||
        (listing->name && !g_pattern_match_simple(listing->name, job->name)))
        return false;
    JobState state = view_state(listing->call->server, job);
    Time when = job_state_is_final(state) ? job->ended : job->submitted;
    return listing->states >> state & 1 && when >= listing->since && when <= listing->until;
}

static bool is_full(const Listing *listing)
{
    return (json_int_t)json_array_size(listing->jobs) >= listing->limit ||
           listing->looks >= LOOKS_PER_PAGE;
}

static void offer(Listing *listing, const Record *job)
{
    listing->looks++;
    if (!matches(listing, job))
        return;
    const Call *call = listing->call;
    json_t *view = view_job(call, job, listing->keys);
    json_array_append_new(listing->jobs, view);
    g_auto(LoadedRequest) loaded = {};
    if (!(listing->with_origins || listing->with_details) || !call_controls(call, job) ||
        !request_load(call->server->loader, job->ref.id, &loaded, nullptr))
        return;
    listing->looks += LOOKS_PER_REQUEST;
    if (listing->with_origins)
        json_object_set_new(view, "origin", text_to_json(loaded.request->origin));
    if (listing->with_details)
        view_add_request(view, job, loaded.request, BULKY_FIELDS);
}

/* Saves reading its record. A job that is starting counts as running in the engine. */
static bool waits_unwanted(const Listing *listing, JobRef ref)
{
    JobStatus status;
    return (~listing->states & (1U << JOB_HELD | 1U << JOB_BLOCKED | 1U << JOB_QUEUED)) &&
           engine_status(listing->call->server->engine, ref, &status) && !status.counts &&
           status.state <= JOB_QUEUED && !(listing->states >> status.state & 1);
}

/* False if the page filled before it was done with. */
static bool visit(Listing *listing, JobRef ref)
{
    Ledger *ledger = listing->call->server->ledger;
    if (is_full(listing))
        return false;
    g_autoptr(Record) job = waits_unwanted(listing, ref) ? nullptr : ledger_record(ledger, ref);
    if (!job || !is_or_any(listing->user, job->shape->user)) {
        listing->looks++;
        listing->elements_done = 0;
        return true;
    }
    int32_t count = listing->expand ? job->array.count : 0;
    if (count == 0)
        offer(listing, job);
    for (; listing->elements_done < count; listing->elements_done++) {
        if (is_full(listing))
            return false;
        int32_t done = (int32_t)listing->elements_done;
        int32_t position = listing->newest_first ? count - 1 - done : done;
        g_autoptr(Record) element =
            ledger_record(ledger, (JobRef){ref.id, array_index_at(&job->array, position)});
        offer(listing, element);
    }
    listing->elements_done = 0;
    return true;
}

/* True if there is no more. */
static bool fill_page(Listing *listing)
{
    if (listing->ids) {
        while (listing->done < listing->ids->len &&
               visit(listing, g_array_index(listing->ids, JobRef, listing->done)))
            listing->done++;
        return listing->done >= listing->ids->len;
    }
    Search search = listing->newest_first && listing->search != SEARCH_HISTORY ? SEARCH_NEWEST
                                                                               : listing->search;
    for (;;) {
        int64_t from = listing->newest_first && !listing->done ? INT64_MAX : listing->done;
        g_autoptr(GArray) ids =
            ledger_search(listing->call->server->ledger, search, from, 0, IDS_AT_A_TIME);
        for (guint i = 0; i < ids->len; i++) {
            /* The cursor is put right beside it, so that it tells whose elements were counted. */
            json_int_t id = (json_int_t)g_array_index(ids, JobId, i);
            json_int_t beside = listing->newest_first ? id + 1 : id - 1;
            if (listing->done != beside)
                listing->elements_done = 0;
            listing->done = beside;
            if (!visit(listing, JOB_REF((JobId)id)))
                return false;
            listing->done = id;
        }
        if (ids->len < IDS_AT_A_TIME)
            return true;
    }
}

static int compare_falling(const void *a, const void *b)
{
    return job_ref_compare(b, a);
}

static bool read_states(Listing *listing, const json_t *names, GError **error)
{
    g_auto(GStrv) words = nullptr;
    if (!words_from_json(names, &words, error))
        return false;
    uint32_t final = UINT32_MAX << JOB_SUCCEEDED;
    listing->states = words ? 0 : UINT32_MAX;
    for (char **word = words; word && *word; word++) {
        JobState state;
        if (!job_state_parse(*word, &state, error))
            return false;
        listing->states |= 1U << state;
    }
    if (listing->search != SEARCH_ALL)
        listing->states &= listing->search == SEARCH_HISTORY ? final : ~final;
    return true;
}

static bool read_listing(Listing *listing, GError **error)
{
    Call *call = listing->call;
    json_t *ids = nullptr, *states = nullptr, *since = nullptr, *until = nullptr, *fields = nullptr,
           *cursor = nullptr;
    int all = false;
    if (!call_params(
            call, error, "{s?o s?s s?s s?s s?s s?o s?o s?o s?b s?b s?I s?o s?o s?b s?b s?b}", "ids",
            &ids, "user", &listing->user, "queue", &listing->queue, "account", &listing->account,
            "name", &listing->name, "states", &states, "since", &since, "until", &until, "all",
            &all, "expand", &listing->expand, "limit", &listing->limit, "fields", &fields, "cursor",
            &cursor, "newest_first", &listing->newest_first, "origins", &listing->with_origins,
            "details", &listing->with_details))
        return false;
    listing->newest_first |= listing->search == SEARCH_HISTORY;
    if (cursor && (json_unpack(cursor, "[II!]", &listing->done, &listing->elements_done) < 0 ||
                   listing->done < 0 || listing->elements_done < 0))
        return fail(error, ROTA_ERROR_INVALID, "that cursor is not from a reply");
    listing->limit = CLAMP(listing->limit, 1, RPC_PAGE_MAX);
    if (all && listing->search == SEARCH_UNFINISHED)
        listing->search = SEARCH_ALL;
    if (ids && !(listing->ids = refs_from_json(ids, error)))
        return false;
    if (ids)
        g_array_sort(listing->ids, listing->newest_first ? compare_falling : job_ref_compare);
    return read_states(listing, states, error) &&
           instant_from_json(call->server, since, &listing->since, error) &&
           instant_from_json(call->server, until, &listing->until, error) &&
           view_keys_from_json(fields, &listing->keys, error);
}

static json_t *list_page(Call *call, Search search, GError **error)
{
    g_auto(Listing) listing = {call,
                               search,
                               .until = TIME_NEVER,
                               .limit = RPC_PAGE_MAX,
                               .keys = VIEW_ALL_KEYS,
                               .jobs = json_array()};
    if (!read_listing(&listing, error))
        return nullptr;
    json_t *cursor =
        fill_page(&listing) ? json_null() : json_pack("[II]", listing.done, listing.elements_done);
    return json_pack("{so sO}", "cursor", cursor, "jobs",
                     listing.jobs); /* clients rely on this order */
}

json_t *method_list(Call *call, GError **error)
{
    return forecast_defers_listing(call, method_list) ? nullptr
                                                      : list_page(call, SEARCH_UNFINISHED, error);
}

json_t *method_history(Call *call, GError **error)
{
    return list_page(call, SEARCH_HISTORY, error);
}
