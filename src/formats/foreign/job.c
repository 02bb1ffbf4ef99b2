/* job.c - the options that PBS and Slurm have in common. */
#include "formats/foreign/job.h"

#include "expr/value.h"
#include "formats/user_file.h"
#include "model/request_fields.h"
#include "model/settings.h"

#include <inttypes.h>

enum { SPARSE_ARRAY_MAX = 10000 };

ForeignJob foreign_job_make(Request *request, const Request *own, Time now, Ask *ask,
                            GPtrArray *warnings)
{
    return (ForeignJob){.request = request,
                        .own = own,
                        .now = now,
                        .ask = ask,
                        .warnings = warnings,
                        .folded = 1,
                        .exports = g_ptr_array_new_with_free_func(g_free),
                        .prologue = g_string_new(nullptr)};
}

void foreign_job_clear(ForeignJob *job)
{
    g_free(job->output);
    g_free(job->error);
    g_free(job->input);
    g_free(job->shell);
    g_free(job->join);
    g_free(job->indices);
    g_ptr_array_unref(job->exports);
    json_decref(job->pbs_resources);
    g_string_free(job->prologue, TRUE);
}

bool foreign_job_read(ForeignJob *job, const Dialect *dialect, const Switches *switches,
                      GError **error)
{
    g_autoptr(GHashTable) last_uses = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < switches->given->len; i++) {
        Given *given = switches->given->pdata[i];
        g_hash_table_insert(last_uses, (void *)given->spec, given);
    }
    for (guint i = 0; i < switches->given->len; i++) {
        const Given *given = switches->given->pdata[i];
        const Switch *spec = given->spec;
        bool counts = spec->adds_up || g_hash_table_lookup(last_uses, spec) == given;
        if (counts && spec->translate && !spec->translate(job, given, error)) {
            g_autofree char *option = switch_spelling(spec);
            g_prefix_error(error, "%s%s: ", given->where, option);
            return false;
        }
    }
    return !dialect->gather || dialect->gather(job, error);
}

bool foreign_field(ForeignJob *job, const Given *given, GError **error)
{
    return request_set(job->request, (Field)given->spec->target,
                       given->value ? given->value : "true", job->now, error);
}

bool foreign_count(ForeignJob *job, const Given *given, GError **error)
{
    return whole_parse(given->value, 1, NODES_MAX, &JOB_MEMBER(int64_t, job, given), error);
}

bool foreign_flag(ForeignJob *job, const Given *given, GError **)
{
    JOB_MEMBER(bool, job, given) = true;
    return true;
}

bool foreign_text(ForeignJob *job, const Given *given, GError **error)
{
    g_free(JOB_MEMBER(char *, job, given));
    JOB_MEMBER(char *, job, given) = g_strdup(given->value);
    return *given->value || fail(error, ROTA_ERROR_INVALID, "it may not be empty");
}

/* ---- Arrays ---- */

static int compare_indices(const void *a, const void *b)
{
    int64_t one = *(const int64_t *)a, other = *(const int64_t *)b;
    return (one > other) - (one < other);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static bool collect_indices(const char *list, GArray *indices, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(list, ",", -1);
    for (char **part = parts; *part; part++) {
        ArrayRange range;
        if (!array_range_parse(*part, &range, error))
            return false;
        if (indices->len + range.count > SPARSE_ARRAY_MAX)
            return fail(error, ROTA_ERROR_REFUSED, "a list may have %d indices: use one range",
                        SPARSE_ARRAY_MAX);
        for (int32_t i = 0; i < range.count; i++)
            g_array_append_vals(indices, &(int64_t){array_index_at(&range, i)}, 1);
    }
    g_array_sort(indices, compare_indices);
    return true;
}

/* rota's arrays are ranges. A list becomes the least range that covers it, and the prologue ends
 * the elements that were not asked for. */
static bool cover_list(ForeignJob *job, const Given *given, GError **error)
{
    size_t length = strcspn(given->value, "%");
    g_autofree char *list = g_strndup(given->value, length);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!collect_indices(list, indices, error))
        return false;
    g_autoptr(GString) wanted = g_string_new(" ");
    int64_t first = indices->len ? g_array_index(indices, int64_t, 0) : 0, last = -1, step = 0;
    for (guint i = 0; i < indices->len; i++) {
        job->index_count += g_array_index(indices, int64_t, i) != last;
        last = g_array_index(indices, int64_t, i);
        step = common_divisor(last - first, step);
        g_string_append_printf(wanted, "%" PRId64 " ", last);
    }
    g_autofree char *range = g_strdup_printf("%" PRId64 "-%" PRId64 ":%" PRId64 "%s", first, last,
                                             MAX(step, 1), given->value + length);
    if (!request_set(job->request, FIELD_ARRAY, range, 0, error))
        return false;
    if (job->request->array.count == job->index_count)
        return true;
    if (job->request->array.count > SPARSE_ARRAY_MAX)
        return fail(error, ROTA_ERROR_REFUSED, "the indices lie too far apart: submit each range");
    add_warning(
        job->warnings,
        "%sthe array is queued as %s, and the elements that are not in the list end at once",
        given->where, range);
    job->indices = g_strdup(wanted->str);
    return true;
}

bool foreign_array(ForeignJob *job, const Given *given, GError **error)
{
    g_clear_pointer(&job->indices, g_free);
    job->index_count = 0;
    job->is_torque_array = given->spec->letter == 't';
    g_autoptr(GString) bare = g_string_new(given->value);
    g_string_replace(bare, "[", "", 1);
    g_string_replace(bare, "]", "", 1);
    if (strchr(bare->str, ','))
        return cover_list(job, &(Given){given->spec, bare->str, given->where}, error);
    return request_set(job->request, FIELD_ARRAY, bare->str, 0, error);
}

/* ---- Dependencies ---- */

bool foreign_ref_parse(const char *text, JobRef *ref, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "^([0-9]+)(?|_([0-9]+)|\\[([0-9]*)\\])?(?:[.@][A-Za-z].*)?\\z", text, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 2)
        return fail(error, ROTA_ERROR_INVALID, "'%.100s' is not a job id", text);
    g_autofree char *own =
        g_strconcat(parts[1], parts[2] && *parts[2] ? "." : nullptr, parts[2], nullptr);
    return job_ref_parse(own, ref, error);
}

static const struct {
    const char *name;
    Field field;
} dependency_kinds[] = {
    {"afterok", FIELD_AFTER},         {"afterokarray", FIELD_AFTER},
    {"afterany", FIELD_AFTER_ANY},    {"afteranyarray", FIELD_AFTER_ANY},
    {"afternotok", FIELD_AFTER_FAIL}, {"afternotokarray", FIELD_AFTER_FAIL},
    {"aftercorr", FIELD_AFTER_EACH},
};

static bool add_dependency(ForeignJob *job, const char *clause, GError **error)
{
    if (g_str_equal(clause, "singleton")) {
        job->singleton = true;
        return true;
    }
    g_auto(GStrv) words = g_strsplit(clause, ":", -1);
    bool is_bare = g_ascii_isdigit(*clause);
    Field field = is_bare ? FIELD_AFTER_ANY : FIELD_COUNT;
    for (size_t i = 0; *words && i < G_N_ELEMENTS(dependency_kinds); i++)
        if (g_ascii_strcasecmp(*words, dependency_kinds[i].name) == 0)
            field = dependency_kinds[i].field;
    if (field == FIELD_COUNT || !words[!is_bare])
        return fail(error, ROTA_ERROR_REFUSED,
                    "'%.100s' cannot be honoured: use afterok, afterany, afternotok or aftercorr, "
                    "and a job's id",
                    clause);
    for (char **word = words + !is_bare; *word; word++) {
        JobRef ref;
        if (!foreign_ref_parse(*word, &ref, error) ||
            !request_set(job->request, field, job_ref_text(ref).text, 0, error))
            return false;
    }
    return true;
}

bool foreign_depend(ForeignJob *job, const char *text, GError **error)
{
    if (strchr(text, '?'))
        return fail(error, ROTA_ERROR_REFUSED,
                    "'?' cannot be honoured: a job waits for all that it depends on");
    for (Field field = FIELD_AFTER; field <= FIELD_AFTER_EACH; field++)
        request_unset(job->request, field);
    g_auto(GStrv) clauses = g_strsplit(text, ",", -1);
    for (char **clause = clauses; *clause; clause++)
        if (!add_dependency(job, *clause, error))
            return false;
    return true;
}

/* ---- Times ---- */

bool foreign_clock(const char *text, Duration unit, Duration *duration)
{
    g_auto(GStrv) fields = g_strsplit(text, ":", -1);
    guint count = g_strv_length(fields);
    *duration = 0;
    for (guint i = count; i-- > 0; unit *= unit == HOUR ? 24 : 60) {
        int64_t number;
        if (unit > DAY || !g_ascii_isdigit(*fields[i]) ||
            !whole_parse(fields[i], 0, DURATION_MAX / unit, &number, nullptr))
            return false;
        *duration += number * unit;
    }
    return count > 0;
}

bool foreign_time_of_day(const char *clock, Time now, Time *instant, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    *instant = now;
    for (Time day = now; *instant <= now; day += DAY) {
        g_autofree char *text = g_strdup_printf("%.10s %s", instant_text(day, zone).text, clock);
        if (!instant_parse(text, now, zone, instant, error))
            return false;
    }
    return true;
}

/* ---- The rest ---- */

bool foreign_rerunnable(ForeignJob *job, bool may_rerun, GError **error)
{
    job->request->retry = (RetryRules){};
    request_unset(job->request, FIELD_RETRIES);
    request_unset(job->request, FIELD_RETRY_ON);
    return !may_rerun || (request_set(job->request, FIELD_RETRIES, "1", 0, error) &&
                          request_set(job->request, FIELD_RETRY_ON, "lost", 0, error));
}

bool foreign_require(ForeignJob *job, const char *clause, GError **error)
{
    const char *before = job->request->shape.require;
    g_autofree char *all = g_strconcat(clause, before ? " && " : nullptr, before, nullptr);
    return request_set(job->request, FIELD_REQUIRE, all, 0, error);
}

const char *foreign_host(const char *node)
{
    if (!g_str_equal(node, LOCAL_NODE))
        return node;
    g_autofree char *name = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));
    return g_intern_string(name);
}

bool foreign_require_hosts(ForeignJob *job, const GPtrArray *hosts, bool wanted, GError **error)
{
    g_autoptr(GString) clause = g_string_new(wanted ? "" : "!");
    g_string_append(clause, "member(TARGET.Name, {");
    for (guint i = 0; i < hosts->len; i++) {
        g_autofree char *name = value_to_text(value_string(hosts->pdata[i]));
        g_string_append_printf(clause, "%s%s", i ? ", " : "", name);
        if (g_str_equal(hosts->pdata[i], foreign_host(LOCAL_NODE)))
            g_string_append(clause, ", \"" LOCAL_NODE "\"");
    }
    return foreign_require(job, g_string_append(clause, "})")->str, error);
}

void foreign_export(ForeignJob *job, const char *list)
{
    g_autoptr(GString) item = g_string_new(nullptr);
    int quote = 0;
    for (const char *at = list;; at++) {
        if (!*at || (*at == ',' && !quote)) {
            if (*g_strchug(item->str))
                g_ptr_array_add(job->exports, g_strdup(item->str));
            g_string_truncate(item, 0);
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = quote ? 0 : (guchar)*at;
        } else {
            g_string_append_c(item, *at);
        }
        if (!*at)
            return;
    }
}
