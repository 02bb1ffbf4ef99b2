#include "sim/whatif.h"

#include <inttypes.h>
#include <string.h>

/* One pass cannot be cut short, and its cost grows faster than the number of its bookings. */
enum { BOOKINGS_MAX = 3000, NODES_IN_ALL_MAX = 100000 };

static bool find_node(const Settings *settings, const char *name, uint32_t *node, GError **error)
{
    for (*node = 0; *node < settings->nodes->len; ++*node)
        if (g_str_equal(g_array_index(settings->nodes, NodeSpec, *node).name, name))
            return true;
    return fail(error, ROTA_ERROR_NOT_FOUND, "there is no node '%s': `rota nodes` lists them",
                name);
}

bool whatif_add_nodes(Settings *settings, const char *like, int64_t count, GError **error)
{
    uint32_t model = 0;
    if (like && !find_node(settings, like, &model, error))
        return false;
    if (count < 0 || count > NODES_IN_ALL_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "from 1 to %d nodes can be added", NODES_IN_ALL_MAX);
    NodeSpec node = g_array_index(settings->nodes, NodeSpec, model);
    for (int64_t i = 1; i <= count; i++) {
        g_autofree char *name = g_strdup_printf("added+%" PRId64, i);
        node.name = g_string_chunk_insert(settings->strings, name);
        g_array_append_val(settings->nodes, node);
    }
    return true;
}

/* ---- Making the change ---- */

static int32_t deepest(const Settings *settings)
{
    int32_t depth = 0;
    for (guint i = 0; i < settings->queues->len; i++)
        depth = MAX(depth, g_array_index(settings->queues, QueueSpec, i).policy.backfill_depth);
    return depth;
}

static bool configure(Engine *engine, Settings *settings, GError **error)
{
    int32_t depth = deepest(settings);
    if (MIN(depth, engine_job_count(engine)) > BOOKINGS_MAX &&
        depth > deepest(engine_settings(engine)))
        return fail(error, ROTA_ERROR_REFUSED,
                    "booking every job of a queue this long is more than whatif will work out: "
                    "try --backfill-depth %d or less",
                    BOOKINGS_MAX);
    if (settings->nodes->len > MAX(NODES_IN_ALL_MAX, engine_settings(engine)->nodes->len))
        return fail(error, ROTA_ERROR_REFUSED, "whatif takes at most %d nodes", NODES_IN_ALL_MAX);
    return engine_configure(engine, settings, true, error);
}

static bool set_drained(Engine *engine, char **names, bool drained, GError **error)
{
    for (char **name = names; name && *name; name++) {
        uint32_t node;
        if (!find_node(engine_settings(engine), *name, &node, error))
            return false;
        if (drained)
            engine_drain(engine, node, true, nullptr);
        else
            engine_resume(engine, node);
    }
    return true;
}

static bool remove_nodes(Engine *engine, int64_t count, GError **error)
{
    int64_t removed = 0;
    for (uint32_t node = engine_settings(engine)->nodes->len; node-- > 0 && removed < count;)
        if (!engine_node_status(engine, node).drained)
            removed += engine_drain(engine, node, true, nullptr);
    return removed >= count ||
           fail(error, ROTA_ERROR_REFUSED, "cannot take %" PRId64 " nodes away: %" PRId64 " in use",
                count, removed);
}

static bool submit_extra(Engine *engine, Admission *admission, const Change *change, GError **error)
{
    Shape shape = *change->job;
    if (!admit_shape(admission, &shape, change->groups, error) ||
        !engine_accepts(engine, &shape, error)) {
        g_prefix_error(error, "the extra job would be refused: ");
        return false;
    }
    engine_submit(engine, &(Submission){.id = IMAGINED_ID,
                                        .shape = &shape,
                                        .submitted = engine_now(engine),
                                        .array = change->array});
    return true;
}

static bool make_change(Engine *engine, Admission *admission, const Change *change, GError **error)
{
    if ((change->settings && !configure(engine, change->settings, error)) ||
        !set_drained(engine, change->resume, false, error) ||
        !set_drained(engine, change->drain, true, error) ||
        !remove_nodes(engine, change->fewer_nodes, error))
        return false;
    for (guint i = 0; change->cancel && i < change->cancel->len; i++)
        if (!engine_cancel(engine, g_array_index(change->cancel, JobRef, i), error))
            return false;
    return !change->job || submit_extra(engine, admission, change, error);
}

/* ---- Comparing ---- */

Duration shift_delay(const Shift *shift)
{
    Duration delay = shift->after - shift->before; /* neither is negative */
    return ABS(delay) < SECOND ? 0 : delay;
}

static void count_wait(Waiting *waiting, Time start, bool is_in_both, Time now)
{
    waiting->never += start == TIME_NEVER;
    if (!is_in_both)
        return;
    waiting->total_wait += (double)(start - now);
    waiting->longest_wait = MAX(waiting->longest_wait, start - now);
}

static void count_shift(Impact *account, const Shift *shift, Time now)
{
    bool is_in_both = shift->before != TIME_NEVER && shift->after != TIME_NEVER;
    account->jobs++;
    account->in_both += is_in_both;
    account->sooner += shift_delay(shift) < 0;
    account->later += shift_delay(shift) > 0;
    count_wait(&account->before, shift->before, is_in_both, now);
    count_wait(&account->after, shift->after, is_in_both, now);
}

static int by_user(const void *a, const void *b)
{
    return strcmp(((const Impact *)a)->user, ((const Impact *)b)->user);
}

static void close_accounts(Comparison *it)
{
    g_autoptr(GHashTable) places = g_hash_table_new(nullptr, nullptr); /* names are interned */
    for (guint i = 0; i < it->shifts->len; i++) {
        const Shift *shift = &g_array_index(it->shifts, Shift, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, shift->user));
        if (place == 0) {
            place = g_array_append_vals(it->users, &(Impact){.user = shift->user}, 1)->len;
            g_hash_table_insert(places, (void *)shift->user, GUINT_TO_POINTER(place));
        }
        count_shift(&g_array_index(it->users, Impact, place - 1), shift, it->now);
        count_shift(&it->all, shift, it->now);
    }
    g_array_sort(it->users, by_user);
}

static int by_id(const void *a, const void *b)
{
    JobId one = ((const Shift *)a)->ref.id, other = ((const Shift *)b)->ref.id;
    return (one > other) - (one < other);
}

/* A blank Shift for each job that still waits after the change, by id. */
static GArray *list_waiting(const Engine *engine, Comparison *it)
{
    g_autoptr(GArray) waiting = engine_survey(engine, false);
    GArray *blanks = g_array_sized_new(FALSE, FALSE, sizeof(Shift), waiting->len);
    for (guint i = 0; i < waiting->len; i++) {
        const Surveyed *job = &g_array_index(waiting, Surveyed, i);
        Shift blank = {job->ref, g_string_chunk_insert_const(it->names, job->shape->user),
                       shape_total_cpus(job->shape), TIME_NEVER, TIME_NEVER};
        if (job->ref.id == IMAGINED_ID)
            continue;
        g_array_append_val(blanks, blank);
        it->unplayed += job->count;
    }
    g_array_sort(blanks, by_id);
    return blanks;
}

/* Takes the next start of one future, if it is that of `wanted`. */
static Time take_start(const Future *future, guint *next, const Estimate *wanted)
{
    bool is_there = *next < future->starts->len &&
                    estimate_compare(&g_array_index(future->starts, Estimate, *next), wanted) == 0;
    return is_there ? g_array_index(future->starts, Estimate, (*next)++).start : TIME_NEVER;
}

/* One of the lists may be at its end. */
static const Estimate *first_of_either(const GArray *ones, guint i, const GArray *others, guint j)
{
    const Estimate *one = &g_array_index(ones, Estimate, i);
    const Estimate *other = &g_array_index(others, Estimate, j);
    return j == others->len || (i < ones->len && estimate_compare(one, other) < 0) ? one : other;
}

static void pair_starts(Comparison *it, GArray *blanks, const Future *before, const Future *after)
{
    for (guint i = 0, j = 0; i < before->starts->len || j < after->starts->len;) {
        const Estimate *next = first_of_either(before->starts, i, after->starts, j);
        Shift shift = {.ref = next->ref,
                       .before = take_start(before, &i, next),
                       .after = take_start(after, &j, next)};
        guint found;
        if (!g_array_binary_search(blanks, &shift, by_id, &found) ||
            (shift.before == TIME_NEVER && !before->is_complete) ||
            (shift.after == TIME_NEVER && !after->is_complete))
            continue;
        shift.user = g_array_index(blanks, Shift, found).user;
        shift.cpus = g_array_index(blanks, Shift, found).cpus;
        g_array_append_val(it->shifts, shift);
    }
}

Comparison *whatif_compare(Engine *snapshot, const Change *change, const Allowance allowances[2],
                           GError **error)
{
    Settings *present = (Settings *)engine_settings(snapshot); /* only its count changes */
    g_autoptr(Admission) old_rules = admission_new(present);
    g_autoptr(Admission) new_rules = admission_new(change->settings ? change->settings : present);
    g_autoptr(Engine) changed = engine_copy(snapshot);
    if (!make_change(changed, new_rules, change, error))
        return nullptr;

    Comparison *it = g_new(Comparison, 1);
    *it = (Comparison){.now = engine_now(snapshot),
                       .shifts = g_array_new(FALSE, FALSE, sizeof(Shift)),
                       .users = g_array_new(FALSE, FALSE, sizeof(Impact)),
                       .names = g_string_chunk_new(256)};
    g_autoptr(GArray) blanks = list_waiting(changed, it);
    Time until = change->steady > 0 ? it->now + change->steady : 0;
    g_autoptr(Future) before = future_play(
        snapshot, &(Play){&allowances[0], .steady_until = until, .admission = old_rules});
    g_autoptr(Future) after = future_play(
        changed, &(Play){&allowances[1], .steady_until = until, .admission = new_rules});
    pair_starts(it, blanks, before, after);
    close_accounts(it);
    it->is_complete = before->is_complete && after->is_complete;
    it->unplayed = it->is_complete ? 0 : MAX(it->unplayed - it->all.jobs, 0);
    it->job_start = future_start(after, JOB_REF(IMAGINED_ID)).start;
    it->promises_broken = MAX(after->promises_broken - before->promises_broken, 0);
    it->preemptions_before = before->preemptions;
    it->preemptions_after = after->preemptions;
    return it;
}

static int by_falling_size(const void *a, const void *b)
{
    Duration one = ABS(shift_delay(a)), other = ABS(shift_delay(b));
    return (one < other) - (one > other);
}

void comparison_keep_largest(Comparison *comparison, guint most)
{
    g_autoptr(GArray) all = comparison->shifts;
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    comparison->shifts = g_array_new(FALSE, FALSE, sizeof(Shift));
    g_array_sort(all, by_falling_size);
    guint kept[2] = {};
    for (guint i = 0; i < all->len; i++) {
        const Shift *shift = &g_array_index(all, Shift, i);
        bool is_later = shift_delay(shift) > 0;
        if (shift_delay(shift) != 0 && kept[is_later] < most &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(2 * shift->ref.id + is_later))) {
            g_array_append_val(comparison->shifts, *shift);
            kept[is_later]++;
        }
    }
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    g_array_unref(comparison->shifts);
    g_array_unref(comparison->users);
    g_string_chunk_free(comparison->names);
    g_free(comparison);
}
